//! The committed headers are the ones that the source generates, and they read as a reference.

const HEADERS: [&str; 2] = ["snapwire.h", "snapwire_classic.h"];

fn path(name: &str) -> String {
    format!("{}/include/{name}", env!("CARGO_MANIFEST_DIR"))
}

/// With the generator, its text: another test may be rewriting the file.
fn header(name: &str) -> String {
    #[cfg(feature = "generate-header")]
    let path = |name| format!("{}/{name}", env!("OUT_DIR"));
    std::fs::read_to_string(path(name)).unwrap()
}

#[cfg(feature = "generate-header")]
#[test]
fn the_header_matches_the_source() {
    for name in HEADERS {
        // `make header` sets this to rewrite the file instead.
        if std::env::var_os("SNAPWIRE_UPDATE_HEADER").is_some() {
            std::fs::write(path(name), header(name)).unwrap();
        }
        let committed = std::fs::read_to_string(path(name)).unwrap();
        assert!(committed == header(name), "include/{name} is out of date: run `make header`");
    }
}

#[test]
fn the_contents_list_names_every_topic_in_order() {
    for name in HEADERS {
        let text = header(name);
        let list = text.lines().skip_while(|&line| line != "// Contents").skip(2);
        let listed: Vec<_> = list.take_while(|&line| line != "//").map(|line| line[2..].trim()).collect();
        let headings: Vec<_> = text.lines().filter_map(|line| line.strip_prefix("// ---- ")).collect();
        assert!(!headings.is_empty(), "{name} has no topics");
        assert_eq!(listed, headings, "in {name}");
    }
}

#[test]
fn every_constant_and_function_has_a_comment_of_its_own() {
    for name in HEADERS {
        let mut previous = "";
        for line in header(name).lines() {
            let is_function =
                line.starts_with(char::is_lowercase) && line.contains('(') && !line.starts_with("template");
            if is_function || line.starts_with("#define SNW_") {
                assert!(previous.starts_with("//"), "{name} has no comment on: {line}");
            }
            if !previous.trim_start().starts_with("//") {
                let leans =
                    ["// The same", "// As snw_"].iter().any(|start| line.trim_start().starts_with(start));
                assert!(!leans, "a comment in {name} leans on another: {line}");
            }
            previous = line;
        }
    }
}
