//! `snapwire status`.

use snapwire::classic::{Query, info_value, query};
use snapwire::{Micros, ServerStatus};

use crate::arguments::{address, within};
use crate::outcome::Outcome;
use crate::terminal::{print_json, print_rows};

/// Asks a snapwire or Quake 3 server for its name, level and number of players
#[derive(clap::Args)]
pub struct Options {
    /// The server, as HOST:PORT
    #[arg(value_parser = address)]
    address: String,
    /// How long to wait for an answer
    #[arg(long, value_name = "SECONDS", default_value_t = 3.0, value_parser = within(0.001..=60.0))]
    timeout: f64,
    /// Prints JSON
    #[arg(long)]
    json: bool,
}

/// What any kind of server says.
struct Answer {
    protocol: &'static str,
    name: String,
    level: String,
    players: u32,
    max_clients: u32,
    round_trip: f64,
    /// Whether a client of this release can join it. A Quake 3 server is not judged.
    is_compatible: Option<bool>,
}

pub fn run(options: &Options) -> Outcome {
    Ok(print(&ask(options)?, options.json)?)
}

/// Asks in both protocols at once, since a server ignores the one that it does not speak.
fn ask(options: &Options) -> Outcome<Answer> {
    let (sender, answers) = std::sync::mpsc::channel();
    for ask in [ask_snapwire, ask_classic] {
        let sender = sender.clone();
        let address = options.address.clone();
        let timeout = options.timeout * 1e6;
        std::thread::spawn(move || _ = sender.send(ask(&address, timeout as Micros)));
    }
    drop(sender);
    match answers.recv()? {
        Ok(answer) => Ok(answer),
        Err(_) => Ok(answers.recv()??),
    }
}

fn ask_classic(address: &str, timeout: Micros) -> snapwire::Result<Answer> {
    let (info, round_trip) = query(address, Query::Info, timeout)?;
    let value = |key| info_value(info.trim_end(), key).unwrap_or_default();
    Ok(Answer {
        protocol: "classic",
        name: value("hostname").into(),
        level: value("mapname").into(),
        players: value("clients").parse().unwrap_or(0),
        max_clients: value("sv_maxclients").parse().unwrap_or(0),
        round_trip: round_trip as f64 / 1e6,
        is_compatible: None,
    })
}

fn ask_snapwire(address: &str, timeout: Micros) -> snapwire::Result<Answer> {
    let (status, round_trip) = ServerStatus::ask(address, timeout)?;
    Ok(Answer {
        protocol: "snapwire",
        is_compatible: Some(status.is_compatible()),
        name: status.name,
        level: status.level,
        players: status.players.into(),
        max_clients: status.max_clients.into(),
        round_trip: round_trip as f64 / 1e6,
    })
}

fn print(answer: &Answer, json: bool) -> std::io::Result<()> {
    let Answer { protocol, name, level, players, max_clients, round_trip, is_compatible } = answer;
    if json {
        let object = serde_json::json!({
            "protocol": protocol, "name": name, "level": level, "players": players,
            "max_clients": max_clients, "round_trip": round_trip, "compatible": is_compatible,
        });
        return print_json(&mut std::io::stdout(), &object);
    }
    let mut rows = vec![
        ("name", name.clone()),
        ("level", level.clone()),
        ("players", format!("{players} of {max_clients}")),
        ("round trip", format!("{:.1} ms", round_trip * 1e3)),
    ];
    if *is_compatible == Some(false) {
        rows.push(("protocol", "of another release, so this one cannot join".into()));
    }
    print_rows(&mut std::io::stdout(), &rows)
}
