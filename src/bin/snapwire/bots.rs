//! `snapwire bots`.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use serde_json::json;
use snapwire::{Client, ClientConfig, ClientEvent, ClientState, Micros, Reason, Stats};

use crate::arguments::{address, seconds};
use crate::outcome::Outcome;
use crate::terminal::{print_json, print_rows, progress};

/// Short, since an ack that waits to be polled counts toward the round trip.
const POLL_INTERVAL: Duration = Duration::from_millis(2);
const LEAVING: Duration = Duration::from_secs(2);

/// Loads a server with clients that send default commands
///
/// They take the server's types, so they join any game. It exits with 1 unless all joined and stayed.
#[derive(clap::Args)]
pub struct Options {
    /// A server of your own, as HOST:PORT
    #[arg(value_parser = address)]
    address: String,
    /// The number of clients, each with its own socket
    #[arg(short = 'n', long, default_value_t = 16, value_parser = clap::value_parser!(u32).range(1..=16384))]
    count: u32,
    /// How long to run, joining included
    #[arg(long, default_value = "10", value_parser = seconds)]
    seconds: Duration,
    /// The server's public key, as keygen prints it
    #[arg(long, value_name = "HEX", value_parser = key)]
    server_key: Option<[u8; 32]>,
    /// For a server that does not encrypt
    #[arg(long, conflicts_with = "server_key")]
    plaintext: bool,
    /// What each client hands the server's engine on joining
    #[arg(long, value_name = "TEXT")]
    join_data: Option<String>,
    /// Prints JSON
    #[arg(long)]
    json: bool,
}

fn key(text: &str) -> Result<[u8; 32], &'static str> {
    let digits: Option<Vec<u32>> = text.chars().map(|digit| digit.to_digit(16)).collect();
    let digits = digits.filter(|digits| digits.len() == 64).ok_or("expected 64 hexadecimal digits")?;
    Ok(std::array::from_fn(|at| (digits[2 * at] << 4 | digits[2 * at + 1]) as u8))
}

struct Bot {
    client: Client,
    command: Vec<u8>,
    next_command: Micros,
    joined: bool,
    /// As of its last moment in the game.
    stats: Stats,
    ending: Option<(Reason, String)>,
}

impl Bot {
    fn new(config: &ClientConfig) -> snapwire::Result<Self> {
        let client = Client::new(config)?;
        let stats = Stats::default();
        Ok(Self { client, command: Vec::new(), next_command: 0, joined: false, stats, ending: None })
    }

    fn play(&mut self) -> snapwire::Result<()> {
        while let Some(event) = self.client.poll()? {
            match event {
                ClientEvent::Level if self.client.status().state == ClientState::Loading => {
                    // A bot loads nothing, so it claims whatever the level lists.
                    let contents = self.client.level()?.contents.clone();
                    self.client.ready(&contents)?;
                }
                ClientEvent::Ready => {
                    let declared = self.client.types()?.1;
                    self.command = declared.defaults.clone().unwrap_or_else(|| vec![0; declared.size]);
                    self.joined = true;
                }
                ClientEvent::Disconnected(reason) => {
                    self.ending = Some((reason, String::from_utf8_lossy(self.client.event_data()).into()));
                }
                _ => {}
            }
        }
        let status = self.client.status();
        let now = self.client.clock();
        if matches!(status.state, ClientState::Loading | ClientState::Playing) {
            self.stats = self.client.stats();
        }
        if status.state == ClientState::Playing && now >= self.next_command {
            self.next_command = self.next_command.max(now - status.tick_interval) + status.tick_interval;
            match self.client.command(&self.command, None) {
                // An overloaded server is a result, not a reason to stop.
                Err(error) if error.kind() != snapwire::ErrorKind::Full => return Err(error),
                _ => {}
            }
        }
        Ok(())
    }
}

pub fn run(options: &Options) -> Outcome {
    let mut config = ClientConfig::default();
    config.address = Some(options.address.clone());
    config.manual_ready = true;
    config.server_key = options.server_key;
    config.plaintext = options.plaintext;
    config.join_data = options.join_data.clone().unwrap_or_default().into();
    let start = |number| Bot::new(&config).map_err(|error| format!("bot {number}: {error}"));
    let mut bots = (1..=options.count).map(start).collect::<Result<Vec<_>, _>>()?;

    let started = Instant::now();
    let bar = progress("Playing", options.seconds.as_millis() as u64);
    while started.elapsed() < options.seconds && bots.iter().any(|bot| bot.ending.is_none()) {
        for bot in &mut bots {
            bot.play()?;
        }
        bar.set_position(started.elapsed().as_millis() as u64);
        std::thread::sleep(POLL_INTERVAL);
    }
    let elapsed = started.elapsed().as_secs_f64();
    leave(&mut bots);
    bar.finish_and_clear();
    print(&bots, elapsed, options.json)?;
    match bots.iter().filter(|bot| !bot.joined || bot.ending.is_some()).count() {
        0 => Ok(()),
        failed => Err(format!("{failed} of {} bots did not join, or did not stay", bots.len()).into()),
    }
}

/// Frees the server's slots now, rather than at its timeout.
fn leave(bots: &mut [Bot]) {
    for bot in bots.iter_mut() {
        bot.client.disconnect("the load test is over");
    }
    let started = Instant::now();
    while started.elapsed() < LEAVING
        && bots.iter().any(|bot| bot.client.status().state != ClientState::Closed)
    {
        for bot in bots.iter_mut() {
            while let Ok(Some(_)) = bot.client.poll() {}
        }
        std::thread::sleep(POLL_INTERVAL);
    }
}

/// Spelled out, since scripts depend on them.
fn reason_name(reason: Reason) -> &'static str {
    match reason {
        Reason::Refused => "refused",
        Reason::Full => "full",
        Reason::Version => "version",
        Reason::Schema => "schema",
        Reason::Content => "content",
        Reason::WrongKey => "wrong_key",
        Reason::TimedOut => "timed_out",
        Reason::Kicked => "kicked",
        Reason::Left => "left",
        Reason::Shutdown => "shutdown",
        Reason::Stuck => "stuck",
        Reason::Reset => "reset",
        _ => "protocol",
    }
}

fn print(bots: &[Bot], seconds: f64, json: bool) -> std::io::Result<()> {
    let players: Vec<Stats> = bots.iter().filter(|bot| bot.joined).map(|bot| bot.stats).collect();
    let total = |figure: fn(&Stats) -> u64| bots.iter().map(|bot| figure(&bot.stats)).sum::<u64>();
    let received = total(|stats| stats.bytes_received);
    let sent = total(|stats| stats.bytes_sent);
    let mean = |share: fn(&Stats) -> f32| {
        let sum: f64 = players.iter().map(|stats| f64::from(share(stats))).sum();
        (!players.is_empty()).then(|| sum / players.len() as f64)
    };
    let loss_in = mean(|stats| stats.loss_in);
    let loss_out = mean(|stats| stats.loss_out);
    let mut trips: Vec<f64> = players.iter().map(|stats| stats.round_trip as f64 / 1e6).collect();
    trips.sort_by(f64::total_cmp);
    let trips = trips.last().map(|&most| [trips[0], trips[trips.len() / 2], most]);
    let mut endings = BTreeMap::new();
    for (reason, text) in bots.iter().filter_map(|bot| bot.ending.as_ref()) {
        *endings.entry((reason_name(*reason), text)).or_insert(0) += 1;
    }

    if json {
        let endings = endings.iter();
        let endings =
            endings.map(|((reason, text), count)| json!({ "reason": reason, "text": text, "count": count }));
        let object = json!({
            "bots": bots.len(), "joined": players.len(), "duration": seconds,
            "bytes_received": received, "bytes_sent": sent, "snapshots": total(|stats| stats.snapshots),
            "round_trip": trips.map(|[min, median, max]| json!({ "min": min, "median": median, "max": max })),
            "loss_in": loss_in, "loss_out": loss_out, "disconnects": endings.collect::<Vec<_>>(),
        });
        return print_json(&mut std::io::stdout(), &object);
    }
    let flow = |bytes| {
        format!(
            "{bytes} bytes, {:.0} a second for each that joined",
            bytes as f64 / seconds / players.len().max(1) as f64
        )
    };
    let mut rows = vec![
        ("joined", format!("{} of {}", players.len(), bots.len())),
        ("duration", format!("{seconds:.1} s")),
        ("received", flow(received)),
        ("sent", flow(sent)),
    ];
    if let (Some(trips), Some(loss_in), Some(loss_out)) = (trips, loss_in, loss_out) {
        let [min, median, max] = trips.map(|trip| trip * 1e3);
        rows.push(("round trip", format!("{median:.1} ms median, from {min:.1} to {max:.1}")));
        rows.push(("loss", format!("{:.1}% in, {:.1}% out", 100.0 * loss_in, 100.0 * loss_out)));
    }
    rows.extend(
        endings.iter().map(|((reason, text), count)| ("disconnected", format!("{count} {reason} {text:?}"))),
    );
    print_rows(&mut std::io::stdout(), &rows)
}
