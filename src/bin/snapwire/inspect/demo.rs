//! Reads Quake 3's demos. Each valid snapshot is a tick, counted from 1.

use std::collections::BTreeMap;
use std::path::Path;

use snapwire::Type;
use snapwire::classic::{self, Snapshot};

use super::item::{Item, ItemSource, Summary, What};
use crate::demo::{Reading, level_name, schema};
use crate::outcome::Outcome;
use crate::value::Value;

pub struct DemoSource {
    reading: Reading,
    reads_fields: bool,
    types: Vec<Type>,
    /// By entity.
    states: BTreeMap<u32, Vec<u8>>,
    summary: Summary,
}

impl DemoSource {
    pub fn open(path: &Path, reads_fields: bool) -> Outcome<Self> {
        let reading = Reading::open(path)?;
        let types = schema::types();
        let summary = Summary { format: "quake3", kind: "client", ..Summary::of(&types) };
        Ok(Self { reading, reads_fields, types, states: BTreeMap::new(), summary })
    }

    fn snapshot(&mut self, snapshot: &Snapshot) -> Vec<What> {
        let mut found = vec![What::Snapshot {
            sequence: u64::from(snapshot.sequence as u32),
            time: schema::time(snapshot),
            bytes: snapshot.bits.div_ceil(8) as u32,
            deferred: snapshot.flags & 1 != 0,
        }];
        let item = |event, entity, fields| {
            let type_name = self.types[schema::type_of(entity)].name.clone();
            What::Entity { event, entity, type_name, fields }
        };
        let mut gone = std::mem::take(&mut self.states);
        for (entity, state) in schema::states(snapshot) {
            let before = gone.remove(&entity);
            let index = schema::type_of(entity);
            self.summary.types[index].spawns += u64::from(before.is_none());
            if self.reads_fields && before.as_deref() != Some(state) {
                let changed = self.types[index].fields.iter().filter(|field| {
                    before.as_ref().is_none_or(|before| before[field.span()] != state[field.span()])
                });
                let fields = changed.map(|field| (field.name.clone(), Value::of(field, state))).collect();
                found.push(item(if before.is_some() { "change" } else { "spawn" }, entity, fields));
            }
            self.states.insert(entity, state.into());
        }
        // A demo does not tell an entity's end from its leaving the view.
        found.extend(gone.into_keys().map(|entity| item("out_of_view", entity, Vec::new())));
        self.summary.most_entities = self.summary.most_entities.max(self.states.len());
        found
    }
}

impl ItemSource for DemoSource {
    fn progress(&self) -> (u64, u64) {
        (self.reading.offset(), self.reading.tally.file_bytes)
    }

    fn read(&mut self, items: &mut Vec<Item>) -> Outcome<bool> {
        let Some(item) = self.reading.next() else { return Ok(false) };
        let table = |key, text: &str| What::Table { key, data: text.into() };
        let found = match &item {
            classic::Item::Gamestate(gamestate) => {
                self.states.clear();
                let texts = (0..).zip(&gamestate.config_strings).filter(|(_, text)| !text.is_empty());
                let level = self.summary.begin_level(level_name(gamestate).into());
                [level].into_iter().chain(texts.map(|(key, text)| table(key, text))).collect()
            }
            classic::Item::Command(_, text) => {
                vec![What::Message { reliable: true, data: text.as_str().into() }]
            }
            classic::Item::ConfigString(key, text) => vec![table(*key, text)],
            classic::Item::Snapshot(snapshot) => self.snapshot(snapshot),
            _ => Vec::new(),
        };
        self.summary.table_values +=
            found.iter().filter(|what| matches!(what, What::Table { .. })).count() as u64;
        // The rest comes before the snapshot that it belongs to.
        let tick = self.reading.tally.snapshots + u64::from(!matches!(item, classic::Item::Snapshot(_)));
        items.extend(found.into_iter().map(|what| Item { tick, what }));
        Ok(true)
    }

    fn finish(self: Box<Self>) -> Outcome<Summary> {
        let tally = self.reading.tally;
        Ok(Summary {
            first_tick: tally.snapshots.min(1),
            last_tick: tally.snapshots,
            ticks: tally.snapshots,
            tick_interval: tally.tick_interval(),
            duration: tally.duration,
            file_bytes: tally.file_bytes,
            fault: tally.fault(),
            demo: Some(tally),
            ..self.summary
        })
    }
}
