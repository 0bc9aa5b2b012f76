//! What a reader finds in a file.

use snapwire::{Field, Type};

use crate::demo::DemoTally;
use crate::outcome::Outcome;
use crate::value::Value;

/// Later levels are only counted, so that memory stays flat.
const MAX_LEVELS: usize = 1000;

pub trait ItemSource {
    /// How far it has come, and of how much.
    fn progress(&self) -> (u64, u64);
    /// Adds the next items. False at the end, which may have items too.
    fn read(&mut self, items: &mut Vec<Item>) -> Outcome<bool>;
    fn finish(self: Box<Self>) -> Outcome<Summary>;
}

pub struct Item {
    pub tick: u64,
    pub what: What,
}

pub enum What {
    /// One datagram; a large tick has several.
    Snapshot {
        sequence: u64,
        time: i64,
        bytes: u32,
        deferred: bool,
    },
    Level {
        name: String,
    },
    /// `event` is `spawn`, `change`, `out_of_view` or `destroy`.
    Entity {
        event: &'static str,
        entity: u32,
        type_name: String,
        fields: Vec<(String, Value)>,
    },
    Effect {
        type_name: String,
        fields: Vec<(String, Value)>,
    },
    Message {
        reliable: bool,
        data: Vec<u8>,
    },
    Table {
        key: u16,
        data: Vec<u8>,
    },
}

#[derive(Default)]
pub struct Summary {
    pub format: &'static str,
    /// `server` or `client`.
    pub kind: &'static str,
    /// The first of `level_count`.
    pub levels: Vec<String>,
    pub level_count: u64,
    pub first_tick: u64,
    pub last_tick: u64,
    /// Those that have a snapshot.
    pub ticks: u64,
    pub tick_interval: i64,
    pub duration: i64,
    pub types: Vec<TypeSummary>,
    pub most_entities: usize,
    pub messages: u64,
    pub effects: u64,
    pub table_values: u64,
    pub file_bytes: u64,
    pub datagrams: u64,
    pub datagram_bytes: u64,
    pub lost: u64,
    pub fault: Option<String>,
    /// A demo has these counts in place of those of messages and datagrams.
    pub demo: Option<DemoTally>,
}

impl Summary {
    pub fn of(types: &[Type]) -> Self {
        let types = types.iter().map(|declared| TypeSummary {
            name: declared.name.clone(),
            fields: declared.fields.clone(),
            spawns: 0,
        });
        Self { types: types.collect(), ..Self::default() }
    }

    pub fn begin_level(&mut self, name: String) -> What {
        self.level_count += 1;
        if self.levels.len() < MAX_LEVELS {
            self.levels.push(name.clone());
        }
        What::Level { name }
    }
}

pub struct TypeSummary {
    pub name: String,
    pub fields: Vec<Field>,
    pub spawns: u64,
}
