//! A demo, read past its faults and counted.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::{Value, json};
use snapwire::Micros;
use snapwire::classic::{Demo, Gamestate, Item, Snapshot, Tables, demo_protocol, info_value};

use super::schema;
use super::timing::Step;
use crate::outcome::Outcome;

/// Later faults are only counted.
const FAULTS_NAMED: usize = 3;
/// Quake 3's default, for a demo too short to tell.
const USUAL_INTERVAL: Micros = 50_000;

/// Whether the suffix is a demo's, of any protocol.
pub fn is_named(path: &Path) -> bool {
    demo_protocol(path).is_some() || path.extension().is_some_and(|suffix| suffix.eq_ignore_ascii_case("dm3"))
}

pub fn level_name(gamestate: &Gamestate) -> &str {
    gamestate.config_strings.first().and_then(|info| info_value(info, "mapname")).unwrap_or_default()
}

#[derive(Default)]
pub struct DemoTally {
    pub file_bytes: u64,
    pub snapshots: u64,
    pub duration: Micros,
    pub messages: u64,
    gamestates: u64,
    invalid_snapshots: u64,
    commands: u64,
    entities: u64,
    crc: crc32fast::Hasher,
    snapshot_bits: u64,
    /// How often each time of up to a second lay between two snapshots.
    intervals: BTreeMap<Micros, u64>,
    faults: Vec<String>,
    unnamed_faults: u64,
}

impl DemoTally {
    /// The commonest, since loss and the rate limit leave gaps.
    pub fn tick_interval(&self) -> Micros {
        self.intervals
            .iter()
            .max_by_key(|(_, count)| **count)
            .map_or(USUAL_INTERVAL, |(interval, _)| *interval)
    }

    pub fn fault(&self) -> Option<String> {
        let more = if self.unnamed_faults > 0 {
            format!("; and {} more", self.unnamed_faults)
        } else {
            String::new()
        };
        (!self.faults.is_empty()).then(|| self.faults.join("; ") + &more)
    }

    fn note(&mut self, fault: String) {
        if self.faults.len() < FAULTS_NAMED { self.faults.push(fault) } else { self.unnamed_faults += 1 }
    }

    fn crc32(&self) -> String {
        format!("{:08x}", self.crc.clone().finalize())
    }

    pub fn snapshot_bytes(&self) -> u64 {
        self.snapshot_bits.div_ceil(8)
    }

    pub fn json(&self) -> Value {
        json!({
            "messages": self.messages, "gamestates": self.gamestates, "snapshots": self.snapshots,
            "invalid_snapshots": self.invalid_snapshots, "commands": self.commands, "entities": self.entities,
            "crc32": self.crc32(), "snapshot_bytes": self.snapshot_bytes(),
        })
    }

    pub fn rows(&self) -> Vec<(&'static str, String)> {
        let Self {
            messages, gamestates, snapshots, invalid_snapshots, commands, entities, file_bytes, ..
        } = self;
        vec![
            ("messages", format!("{messages} (gamestates: {gamestates}, commands: {commands})")),
            (
                "snapshots",
                format!("{snapshots} with {entities} entities in all, and {invalid_snapshots} with no base"),
            ),
            ("bytes", format!("{file_bytes} in the file, {} of players and entities", self.snapshot_bytes())),
            ("crc32", self.crc32()),
        ]
    }
}

/// Yields what is whole. The tally is complete once it has ended.
pub struct Reading {
    demo: Demo,
    /// Of the level's last snapshot.
    time: Option<Micros>,
    /// What led to the last snapshot.
    pub step: Step,
    pub tally: DemoTally,
}

impl Reading {
    pub fn open(path: &Path) -> Outcome<Self> {
        let demo = Demo::open(path, &Tables::default())?;
        Ok(Self {
            demo,
            time: None,
            step: Step::Jump,
            tally: DemoTally { file_bytes: path.metadata()?.len(), ..DemoTally::default() },
        })
    }

    pub fn offset(&self) -> u64 {
        self.demo.offset()
    }

    fn count(&mut self, snapshot: &Snapshot) {
        let tally = &mut self.tally;
        let time = schema::time(snapshot);
        tally.snapshots += 1;
        tally.entities += (snapshot.entities.len() / self.demo.codec().tables().entity.size) as u64;
        tally.snapshot_bits += snapshot.bits as u64;
        for bytes in [&snapshot.time.to_le_bytes()[..], &snapshot.player, &snapshot.entities] {
            tally.crc.update(bytes);
        }
        self.step = Step::between(self.time.replace(time), time);
        let interval = self.step.length();
        tally.duration = tally.duration.saturating_add(interval);
        if (1..=1_000_000).contains(&interval) {
            *tally.intervals.entry(interval).or_default() += 1;
        }
    }
}

impl Iterator for Reading {
    type Item = Item;

    fn next(&mut self) -> Option<Item> {
        loop {
            let found = self.demo.next_item();
            let number = self.demo.messages();
            let end = self.offset();
            self.tally.messages = number;
            match &found {
                Ok(Some(Item::Gamestate(_))) => {
                    self.tally.gamestates += 1;
                    self.time = None;
                }
                Ok(Some(Item::Command(..))) => self.tally.commands += 1,
                Ok(Some(Item::Snapshot(snapshot))) => self.count(snapshot),
                Ok(Some(Item::InvalidSnapshot(_))) => {
                    self.tally.invalid_snapshots += 1;
                    self.tally
                        .note(format!("message {number}, before byte {end}: its snapshot's base is missing"));
                }
                Ok(None) if end == self.tally.file_bytes => {
                    self.tally
                        .note(format!("after message {number}, at byte {end}: the demo has no end marker"));
                }
                Ok(_) => {}
                Err(error) => self.tally.note(error.message().into()),
            }
            if let Ok(item) = found {
                return item;
            }
        }
    }
}
