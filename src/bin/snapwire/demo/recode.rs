//! Plays a demo's match from a snapwire server to a client, which records it.

use std::collections::VecDeque;
use std::path::Path;

use serde_json::{Value, json};
use snapwire::classic::{Item, Snapshot};
use snapwire::{Delivery, ErrorKind, Micros, Recipients, ServerConfig};

use super::reading::{DemoTally, Reading, level_name};
use super::schema;
use crate::coding::pair::Pair;
use crate::outcome::Outcome;
use crate::terminal::progress;

/// The oldest base that a demo can have, in ticks.
const OLDEST_BASE: Micros = 32;
/// Enough exchanges for all that is queued to cross and be acked.
const SETTLING_TICKS: usize = 64;

pub struct Comparison {
    pub tally: DemoTally,
    file_bytes: u64,
    snapshot_bytes: u64,
    /// The mean, in ticks.
    ack_delay: f64,
}

impl Comparison {
    pub fn json(&self) -> Value {
        let tally = &self.tally;
        json!({
            "snapshots": tally.snapshots,
            "tick_interval": tally.tick_interval() as f64 / 1e6,
            "ack_delay": self.ack_delay * tally.tick_interval() as f64 / 1e6,
            "quake3": { "file_bytes": tally.file_bytes, "snapshot_bytes": tally.snapshot_bytes() },
            "snapwire": { "file_bytes": self.file_bytes, "snapshot_bytes": self.snapshot_bytes },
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
        let delay = self.ack_delay;
        vec![
            (
                "match",
                format!("{} snapshots, {:.1} a second", tally.snapshots, 1e6 / tally.tick_interval() as f64),
            ),
            ("files", both(tally.file_bytes, self.file_bytes)),
            ("counted", "each whole file; snapwire's also has its schema and keyframes for seeking".into()),
            ("snapshots", both(tally.snapshot_bytes(), self.snapshot_bytes)),
            (
                "counted",
                "players and entities, without packet headers; snapwire's with its model transfers".into(),
            ),
            ("ack delay", format!("that of each snapshot in the demo, {delay:.1} ticks on average")),
        ]
    }
}

/// Makes a new recording. After a failure, the caller removes it.
pub fn convert(demo: &Path, recording: &Path) -> Outcome<Comparison> {
    let mut reading = Reading::open(demo)?;
    reading.by_ref().for_each(drop);
    let tally = reading.tally;
    if tally.snapshots == 0 {
        let cause = tally.fault().map_or(String::new(), |fault| format!(": {fault}"));
        return Err(format!("{} has no whole snapshot{cause}", demo.display()).into());
    }
    // Models travel as messages do, so the snapshots are counted in a second session that carries nothing else.
    let mut whole = Recoding::new(tally.tick_interval())?;
    let mut bare = Recoding::new(tally.tick_interval())?;
    let bar = progress("converting", tally.snapshots);
    let mut recording_due = Some(recording);
    let mut reading = Reading::open(demo)?;
    let mut delay = 1;
    let mut delays = 0;
    let mut sequences = VecDeque::new();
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
                // In snapshots, since a message that was lost or had none is no tick here.
                let base = snapshot.sequence.wrapping_sub(snapshot.distance.into());
                let age = sequences.iter().position(|&sequence| sequence == base);
                delay = age.map_or(delay, |age| age as Micros + 1);
                sequences.push_front(snapshot.sequence);
                sequences.truncate(OLDEST_BASE as usize);
                delays += delay;
                whole.send(&snapshot, delay).and_then(|()| bare.send(&snapshot, delay))?;
                bar.inc(1);
            }
            _ => {}
        }
    }
    whole.settle()?;
    whole.pair.client.stop_recording()?;
    let file_bytes = recording.metadata()?.len();
    let ack_delay = delays as f64 / tally.snapshots as f64;
    Ok(Comparison { tally, file_bytes, snapshot_bytes: bare.bytes()?, ack_delay })
}

struct Recoding {
    pair: Pair,
    tick_interval: Micros,
    joining_bytes: u64,
}

impl Recoding {
    fn new(tick_interval: Micros) -> Outcome<Self> {
        let mut config = ServerConfig::default();
        config.types = schema::types();
        config.max_entities = schema::PLAYER_ENTITY + 1;
        config.tick_rate = 1e6 / tick_interval as f64;
        config.timeout = config.timeout.max(2 * OLDEST_BASE * tick_interval);
        Ok(Self { pair: Pair::new(config, 0)?, tick_interval, joining_bytes: 0 })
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

    /// The server has heard no ack newer than that of `delay` ticks ago.
    fn send(&mut self, snapshot: &Snapshot, delay: Micros) -> Outcome {
        let pair = &mut self.pair;
        let mut entities = Vec::new();
        pair.round_trip = OLDEST_BASE * self.tick_interval;
        pair.hear(delay * self.tick_interval)?;
        for (entity, state) in schema::states(snapshot) {
            pair.server.set(entity, schema::type_of(entity), state)?;
            entities.push(entity);
        }
        let id = pair.id()?;
        pair.server.set_visible(id, &entities)?;
        pair.commit(schema::time(snapshot))?;
        match pair.server.stats(id)?.deferred {
            0 => Ok(()),
            _ => Err(format!("the snapshot at {} ms does not fit a tick", snapshot.time).into()),
        }
    }
}
