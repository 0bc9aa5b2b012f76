//! Runs the tool, and a server for it to talk to.

use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::Value;
use snapwire::{Content, Field, Level, Scalar, Server, ServerConfig, ServerEvent, Type};

pub struct Run {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Run {
    pub fn lines(&self) -> Vec<Value> {
        self.out.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    pub fn json(&self) -> Value {
        self.lines().pop().unwrap_or_else(|| panic!("no output: {}", self.err))
    }
}

pub fn tool(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_snapwire"));
    command.args(arguments);
    command
}

pub fn run(arguments: &[&str]) -> Run {
    let output = tool(arguments).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Run { code: output.status.code().unwrap(), out: text(output.stdout), err: text(output.stderr) }
}

/// One key of each line of an event.
pub fn column(lines: &[Value], event: &str, key: &str) -> Value {
    lines.iter().filter(|line| line["event"] == event).map(|line| line[key].clone()).collect()
}

/// A path with no file at it.
pub fn scratch(name: &str) -> String {
    let path = format!("{}/cli-{name}", env!("CARGO_TARGET_TMPDIR"));
    _ = std::fs::remove_file(&path);
    path
}

pub fn server(change: impl FnOnce(&mut ServerConfig)) -> Server {
    let mut config = ServerConfig::default();
    config.address = Some("127.0.0.1:0".into());
    config.types = vec![Type::new("crate", 4, vec![Field::new("height", 0, Scalar::F32, 1)])];
    change(&mut config);
    let mut server = Server::new(&config).unwrap();
    let contents = vec![Content { name: "yard.map".into(), digest: [7; 32] }];
    server.set_level(&Level { name: "yard".into(), contents, allows_downloads: false }).unwrap();
    server
}

/// Runs the tool while the server ticks, with the server's address last. Returns the server's events too.
pub fn run_against(server: &mut Server, arguments: &[&str]) -> (Run, Vec<(ServerEvent, Vec<u8>)>) {
    let address = server.local_address().unwrap().to_string();
    let done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        let tool = scope.spawn(|| {
            let output = std::panic::catch_unwind(|| run(&[arguments, &[&address]].concat()));
            done.store(true, Ordering::Relaxed);
            output.unwrap()
        });
        let mut events = Vec::new();
        while !done.load(Ordering::Relaxed) {
            while let Some(event) = server.poll() {
                events.push((event, server.event_data().to_vec()));
            }
            let now = server.clock();
            server.commit(now).unwrap();
            std::thread::sleep(std::time::Duration::from_millis(16));
        }
        (tool.join().unwrap(), events)
    })
}
