//! Plays a demo's match from a snapwire server to a client, which records it.

use std::collections::VecDeque;
use std::path::Path;

use serde_json::{Value, json};
use snapwire::classic::{Item, Snapshot};
use snapwire::{Delivery, ErrorKind, Micros, Recipients, ServerConfig};

use super::reading::{DemoTally, Reading, level_name};
use super::schema;
use super::timing::{self, Placement, Step};
use crate::coding::pair::Pair;
use crate::outcome::Outcome;
use crate::terminal::progress;

/// The oldest base that a demo can have, in snapshots.
const OLDEST_BASE: usize = 32;
/// The longest that a server allows. Acks are held back for as long as the demo's were.
const TIMEOUT: Micros = 1_800_000_000;
/// Enough exchanges for all that is queued to cross and be acked.
const SETTLING_TICKS: usize = 64;

pub struct Comparison {
    pub tally: DemoTally,
    file_bytes: u64,
    snapshot_bytes: u64,
    /// The recording's.
    tick_interval: Micros,
    duration: Micros,
    /// The mean, in seconds.
    ack_delay: f64,
}

impl Comparison {
    pub fn json(&self) -> Value {
        let tally = &self.tally;
        json!({
            "snapshots": tally.snapshots,
            "tick_interval": self.tick_interval as f64 / 1e6,
            "ack_delay": self.ack_delay,
            "quake3": {
                "file_bytes": tally.file_bytes, "snapshot_bytes": tally.snapshot_bytes(),
                "duration": tally.duration as f64 / 1e6,
            },
            "snapwire": {
                "file_bytes": self.file_bytes, "snapshot_bytes": self.snapshot_bytes,
                "duration": self.duration as f64 / 1e6,
            },
            "fault": tally.fault(),
        })
    }

    pub fn rows(&self) -> Vec<(&'static str, String)> {
        let both = |theirs: u64, ours: u64| {
            format!(
                "{theirs} bytes in Quake 3, {ours} in snapwire ({:.1}%)",
                100.0 * ours as f64 / theirs as f64
            )
        };
        let tally = &self.tally;
        let delay = 1e3 * self.ack_delay;
        let tick_rate = 1e6 / self.tick_interval as f64;
        let [theirs, ours] = [tally.duration, self.duration].map(|duration| duration as f64 / 1e6);
        vec![
            ("match", format!("{} snapshots, on {tick_rate:.1} ticks a second", tally.snapshots)),
            ("length", format!("{theirs:.1} s in Quake 3, {ours:.1} s in snapwire")),
            ("files", both(tally.file_bytes, self.file_bytes)),
            ("counted", "each whole file; snapwire's also has its schema and keyframes for seeking".into()),
            ("snapshots", both(tally.snapshot_bytes(), self.snapshot_bytes)),
            (
                "counted",
                "players and entities, without packet headers; snapwire's with its model transfers".into(),
            ),
            ("ack delay", format!("that of each snapshot in the demo, {delay:.0} ms on average")),
        ]
    }
}

/// Makes a new recording. After a failure, the caller removes it.
pub fn convert(demo: &Path, recording: &Path) -> Outcome<Comparison> {
    let mut reading = Reading::open(demo)?;
    let mut steps = Vec::new();
    while let Some(item) = reading.next() {
        if matches!(item, Item::Snapshot(_)) {
            steps.push(reading.step);
        }
    }
    let tally = reading.tally;
    if tally.snapshots == 0 {
        let cause = tally.fault().map_or(String::new(), |fault| format!(": {fault}"));
        return Err(format!("{} has no whole snapshot{cause}", demo.display()).into());
    }
    let tick_interval = timing::tick_interval(&steps, tally.tick_interval());
    // Models travel as messages do, so the snapshots are counted in a second session that carries nothing else.
    let mut whole = Recoding::new(tick_interval)?;
    let mut bare = Recoding::new(tick_interval)?;
    let bar = progress("converting", tally.snapshots);
    let mut recording_due = Some(recording);
    let mut reading = Reading::open(demo)?;
    // A demo that is still being written may have grown since it was counted.
    while let Some(item) = reading.next().filter(|_| reading.tally.messages <= tally.messages) {
        match item {
            Item::Gamestate(gamestate) => {
                whole.settle()?;
                for (key, text) in (0..).zip(&gamestate.config_strings) {
                    whole.pair.server.set_table(key, text.as_bytes(), false)?;
                }
                whole.load(level_name(&gamestate))?;
                bare.load("")?;
                if let Some(path) = recording_due.take() {
                    whole.pair.client.start_recording(path)?;
                    bare.joining_bytes = bare.bytes()?;
                }
            }
            Item::ConfigString(key, text) => whole.pair.server.set_table(key, text.as_bytes(), false)?,
            Item::Command(_, text) => whole.say(&text)?,
            Item::Snapshot(snapshot) => {
                whole.send(&snapshot, reading.step)?;
                bare.send(&snapshot, reading.step)?;
                bar.inc(1);
            }
            _ => {}
        }
    }
    whole.settle()?;
    whole.pair.client.stop_recording()?;
    let file_bytes = recording.metadata()?.len();
    let ack_delay = whole.ack_delays as f64 / 1e6 / tally.snapshots as f64;
    let duration = (whole.pair.server.tick() as Micros - 1) * tick_interval;
    Ok(Comparison { tally, file_bytes, snapshot_bytes: bare.bytes()?, tick_interval, duration, ack_delay })
}

struct SentSnapshot {
    /// The demo's number for it.
    sequence: i32,
    /// On the link's clock.
    at: Micros,
}

struct Recoding {
    pair: Pair,
    tick_interval: Micros,
    joining_bytes: u64,
    placement: Placement,
    /// Those that may be a base, newest first.
    sent: VecDeque<SentSnapshot>,
    /// The place in `sent` of the last base. A snapshot that has none is taken to have one as old.
    base_index: usize,
    /// The sum of the bases' ages.
    ack_delays: Micros,
}

impl Recoding {
    fn new(tick_interval: Micros) -> Outcome<Self> {
        let mut config = ServerConfig::default();
        config.types = schema::types();
        config.max_entities = schema::PLAYER_ENTITY + 1;
        config.tick_rate = 1e6 / tick_interval as f64;
        config.timeout = TIMEOUT;
        // Any snapshot may be a base, so the client must be free to ack each.
        config.packet_rate = config.packet_rate.max(config.tick_rate.ceil() as u32);
        Ok(Self {
            pair: Pair::new(config, 0)?,
            tick_interval,
            joining_bytes: 0,
            placement: Placement::new(tick_interval),
            sent: VecDeque::new(),
            base_index: 0,
            ack_delays: 0,
        })
    }

    /// All that was sent since the join, less fixed headers and tags.
    fn bytes(&self) -> Outcome<u64> {
        let stats = self.pair.server.stats(self.pair.id()?)?;
        Ok(stats.bytes_sent - stats.header_bytes - self.joining_bytes)
    }

    fn settle(&mut self) -> Outcome {
        self.pair.round_trip = 0;
        (0..SETTLING_TICKS).try_for_each(|_| self.pair.exchange())
    }

    fn load(&mut self, name: &str) -> Outcome {
        self.pair.round_trip = 0;
        self.sent.clear();
        // A level's name is shorter than a config string may be.
        self.pair.load(&name.chars().take(63).collect::<String>())
    }

    fn say(&mut self, text: &str) -> Outcome {
        let send = |pair: &mut Pair| pair.server.send(Recipients::All, Delivery::Reliable, text.as_bytes());
        match send(&mut self.pair) {
            Err(error) if error.kind() == ErrorKind::Full => {
                self.settle().and_then(|()| Ok(send(&mut self.pair)?))
            }
            sent => Ok(sent?),
        }
    }

    /// Lets the server hear no ack newer than that of the snapshot's base.
    fn hear_acks(&mut self, snapshot: &Snapshot) -> Outcome {
        let now = self.pair.now();
        let base = snapshot.sequence.wrapping_sub(snapshot.distance.into());
        self.base_index = self.sent.iter().position(|sent| sent.sequence == base).unwrap_or(self.base_index);
        let delay = self.sent.get(self.base_index).map_or(self.tick_interval, |sent| now - sent.at);
        self.sent.push_front(SentSnapshot { sequence: snapshot.sequence, at: now });
        self.sent.truncate(OLDEST_BASE);
        self.ack_delays += delay;
        self.pair.round_trip = TIMEOUT;
        self.pair.hear(delay)
    }

    fn send(&mut self, snapshot: &Snapshot, step: Step) -> Outcome {
        self.pair.skip(self.placement.advance(step) - 1)?;
        self.hear_acks(snapshot)?;
        let pair = &mut self.pair;
        let mut entities = Vec::new();
        for (entity, state) in schema::states(snapshot) {
            pair.server.set(entity, schema::type_of(entity), state)?;
            entities.push(entity);
        }
        let id = pair.id()?;
        pair.server.set_visible(id, &entities)?;
        let before = pair.server.stats(id)?;
        pair.commit(schema::time(snapshot))?;
        let after = pair.server.stats(id)?;
        if after.snapshots == before.snapshots || after.deferred != before.deferred {
            return Err(format!("the snapshot at {} ms does not fit a tick", snapshot.time).into());
        }
        Ok(())
    }
}
