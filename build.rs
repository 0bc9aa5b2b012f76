//! With the `generate-header` feature, writes the C header into OUT_DIR. A test compares it with the committed one.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    #[cfg(feature = "generate-header")]
    for (folder, name) in [("src/ffi", "snapwire.h"), ("src/classic/ffi", "snapwire_classic.h")] {
        generate(folder, name);
    }
}

#[cfg(feature = "generate-header")]
fn generate(folder: &str, name: &str) {
    println!("cargo::rerun-if-changed={folder}");
    let text =
        |file: &str| std::fs::read_to_string(format!("{folder}/{file}")).expect("a part of the header");
    let mut config = cbindgen::Config {
        language: cbindgen::Language::C,
        no_includes: true,
        cpp_compat: true,
        usize_is_size_t: true,
        line_length: 110,
        style: cbindgen::Style::Both,
        documentation_style: cbindgen::DocumentationStyle::C99,
        ..Default::default()
    };
    // No function names these, so cbindgen would leave them out.
    config.export.include = ["snw_q3_entity", "snw_q3_player", "snw_q3_command"].map(String::from).into();
    let out = std::path::Path::new(&std::env::var_os("OUT_DIR").expect("cargo sets OUT_DIR")).join(name);
    let builder = cbindgen::Builder::new().with_config(config).with_src(format!("{folder}/mod.rs"));
    let mut generated = Vec::new();
    builder.generate().expect("cbindgen parses the FFI source").write(&mut generated);
    let modules = text("mod.rs");
    let topics: Vec<_> = modules
        .lines()
        .skip_while(|line| !line.starts_with("// The topics"))
        .filter_map(|line| line.strip_prefix("mod ")?.strip_suffix(';'))
        .map(|module| layout::Source {
            rust: text(&format!("{module}.rs")),
            macros: std::fs::read_to_string(format!("{folder}/{module}.h")).ok(),
        })
        .collect();
    let (contents, body) = layout::arrange(&String::from_utf8_lossy(&generated), &topics);
    let opening = text("opening.h").replace("// @CONTENTS@\n", &contents);
    std::fs::write(out, [opening, body, text("closing.h")].join("\n")).expect("OUT_DIR is writable");
}

/// cbindgen sorts declarations by kind. This sorts them by topic: one for each module, in the source's order.
#[cfg(feature = "generate-header")]
mod layout {
    const WIDTH: usize = 110;

    /// These leave their topics to open the header.
    const FIRST_PROGRAM: &[&str] = &[
        "snw_server_create",
        "snw_server_poll",
        "snw_server_set",
        "snw_server_commit",
        "snw_server_destroy",
        "snw_client_create",
        "snw_client_poll",
        "snw_client_frame",
        "snw_client_command",
        "snw_client_entities",
        "snw_client_read",
        "snw_client_destroy",
    ];

    /// One module, whose first line is its topic's heading.
    pub struct Source {
        pub rust: String,
        /// The C file of the module's name, with macros that cbindgen cannot make.
        pub macros: Option<String>,
    }

    struct Declaration {
        name: String,
        comment: String,
        code: String,
    }

    struct Topic<'a> {
        title: &'a str,
        declarations: Vec<Declaration>,
        macros: Option<&'a str>,
    }

    /// Gives the contents list and the declarations.
    pub fn arrange(generated: &str, sources: &[Source]) -> (String, String) {
        let mut left = parse(generated);
        let mut take =
            |name: &str| left.iter().position(|found| found.name == name).map(|at| left.remove(at));
        let declarations: Vec<_> = FIRST_PROGRAM.iter().filter_map(|name| take(name)).collect();
        let mut topics = Vec::new();
        if !declarations.is_empty() {
            topics.push(Topic { title: "The calls of a first program", declarations, macros: None });
        }
        for source in sources {
            let heading = source.rust.lines().next().unwrap_or_default();
            let items = source.rust.lines().filter(|line| line.starts_with("pub "));
            topics.push(Topic {
                title: heading.trim_start_matches("//! ").trim_end_matches('.'),
                declarations: items.filter_map(|line| take(names(line).next()?)).collect(),
                macros: source.macros.as_deref(),
            });
        }
        if let Some(stray) = left.first() {
            panic!("{} is in no topic of the header", stray.name);
        }

        let mut contents = String::from("// Contents\n//\n");
        let mut body = String::from("#ifdef __cplusplus\nextern \"C\" {\n#endif\n\n");
        body += &forward_declarations(&topics);
        for (number, topic) in (1..).zip(&topics) {
            contents += &format!("//   {number:2}. {}\n", topic.title);
            body += &format!("// ---- {number}. {}\n\n", topic.title);
            for declaration in &topic.declarations {
                body += &format!("{}{}\n", declaration.comment, declaration.code);
            }
            if let Some(macros) = topic.macros {
                body += &format!("{macros}\n");
            }
        }
        (contents, body + "#ifdef __cplusplus\n}  // extern \"C\"\n#endif\n")
    }

    /// The library's names in a piece of C or Rust.
    fn names(code: &str) -> impl Iterator<Item = &str> {
        code.split(|letter: char| !letter.is_alphanumeric() && letter != '_')
            .filter(|word| word.starts_with("snw_") || word.starts_with("SNW_"))
    }

    /// cbindgen puts an empty line after each declaration, and none within one.
    fn parse(generated: &str) -> Vec<Declaration> {
        let declaration = |block: &str| {
            let text = fill_comments(block);
            let comment: String =
                text.split_inclusive('\n').take_while(|line| line.starts_with("//")).collect();
            let code = text[comment.len()..].to_owned();
            // A function's name stands before its parameters, and any other declaration's comes first.
            let name =
                match code.split_once('(').filter(|_| !code.starts_with('#') && !code.starts_with("typedef"))
                {
                    Some((head, _)) => names(head).last(),
                    None => names(&code).next(),
                }?
                .to_owned();
            Some(Declaration { name, comment, code })
        };
        generated.trim().split("\n\n").filter_map(declaration).collect()
    }

    /// Declares each struct that is pointed at before its own topic.
    fn forward_declarations(topics: &[Topic<'_>]) -> String {
        let all: Vec<_> = topics.iter().flat_map(|topic| &topic.declarations).collect();
        let mut lines = String::new();
        for (index, declaration) in all.iter().enumerate() {
            let pointer = format!("struct {} *", declaration.name);
            if all[..index].iter().any(|earlier| earlier.code.contains(&pointer)) {
                lines += &format!("struct {};\n", declaration.name);
            }
        }
        if lines.is_empty() { lines } else { format!("// Each is described under its topic.\n{lines}\n") }
    }

    fn fill_comments(block: &str) -> String {
        let mut out = String::new();
        let mut comment = String::new();
        for line in block.trim_start_matches('\n').lines() {
            let code = line.trim_start();
            if let Some(text) = code.strip_prefix("//") {
                comment += if text.is_empty() { "\n" } else { text };
                continue;
            }
            out += &fill(&std::mem::take(&mut comment), &line[..line.len() - code.len()]);
            out += &format!("{line}\n");
        }
        out
    }

    fn fill(comment: &str, indent: &str) -> String {
        let paragraph = |text: &str| {
            let mut lines = vec![format!("{indent}//")];
            for word in text.split_whitespace() {
                match lines.last_mut().filter(|line| line.len() + word.len() < WIDTH) {
                    Some(line) => *line += &format!(" {word}"),
                    None => lines.push(format!("{indent}// {word}")),
                }
            }
            lines.join("\n") + "\n"
        };
        comment.lines().map(paragraph).collect::<Vec<_>>().join(&format!("{indent}//\n"))
    }
}
