//! Reads snapwire's own recordings.

use std::collections::BTreeMap;
use std::path::Path;

use snapwire::{Arrival, Client, ClientEvent, EntityChange, Field};

use super::item::{Item, ItemSource, Summary, What};
use crate::coding::footage;
use crate::outcome::Outcome;
use crate::value::Value;

struct ListedEntity {
    type_index: usize,
    /// As last listed; empty before that.
    state: Vec<u8>,
}

pub struct RecordingSource {
    client: Client,
    reads_fields: bool,
    entities: BTreeMap<u32, ListedEntity>,
    /// The lowest and the highest datagram number.
    sequences: Option<(u64, u64)>,
    /// The greatest `elapsed_ticks` of any snapshot so far.
    newest: Option<u64>,
    tick: u64,
    summary: Summary,
}

impl RecordingSource {
    pub fn open(path: &Path, reads_fields: bool) -> Outcome<Self> {
        let client = footage::open(path)?;
        let summary = Summary {
            format: "snapwire",
            kind: if client.playback()?.whole_world { "server" } else { "client" },
            tick_interval: client.status().tick_interval,
            duration: client.playback()?.duration,
            file_bytes: path.metadata()?.len(),
            ..Summary::of(client.types()?.0)
        };
        let tick = client.playback()?.first_tick;
        Ok(Self {
            client,
            reads_fields,
            entities: BTreeMap::new(),
            sequences: None,
            newest: None,
            tick,
            summary,
        })
    }
}

impl ItemSource for RecordingSource {
    fn progress(&self) -> (u64, u64) {
        self.client.playback().map_or((0, 0), |at| (at.position as u64, at.duration as u64))
    }

    fn read(&mut self, items: &mut Vec<Item>) -> Outcome<bool> {
        let arrival = self.client.step()?;
        let follows = arrival.as_ref().is_some_and(|arrival| self.count(arrival, items));
        while let Some(event) = self.client.poll()? {
            self.event(event, items)?;
        }
        self.summary.most_entities = self.summary.most_entities.max(self.entities.len());
        if self.reads_fields {
            let entities = match &arrival {
                Some(arrival) if follows => arrival.slots.clone(),
                // Past damage, a keyframe may have changed any of them.
                _ => self.entities.keys().copied().collect(),
            };
            for entity in entities {
                let fields = self.changed_fields(entity)?;
                if !fields.is_empty() {
                    items.push(self.entity("change", entity, self.entities[&entity].type_index, fields));
                }
            }
        }
        Ok(arrival.is_some())
    }

    fn finish(self: Box<Self>) -> Outcome<Summary> {
        let sent = self.sequences.map_or(0, |(low, high)| (high - low).saturating_add(1));
        let fault = footage::fault(&self.client)?;
        Ok(Summary { lost: sent.saturating_sub(self.summary.datagrams), fault, ..self.summary })
    }
}

impl RecordingSource {
    /// Returns whether the datagram comes straight after the last.
    fn count(&mut self, arrival: &Arrival, items: &mut Vec<Item>) -> bool {
        let &Arrival { sequence, tick, time, bytes, deferred, .. } = arrival;
        let summary = &mut self.summary;
        let (low, high) = self.sequences.unwrap_or((sequence, sequence));
        self.sequences = Some((low.min(sequence), high.max(sequence)));
        summary.datagrams += 1;
        summary.datagram_bytes += u64::from(bytes);
        if tick != 0 && Some(arrival.elapsed_ticks) > self.newest {
            self.newest = Some(arrival.elapsed_ticks);
            summary.first_tick = if summary.ticks == 0 { tick } else { summary.first_tick };
            summary.last_tick = tick;
            summary.ticks += 1;
        }
        if tick != 0 {
            self.tick = tick;
            items.push(Item { tick, what: What::Snapshot { sequence, time, bytes, deferred } });
        }
        sequence.checked_sub(high) == Some(1)
    }

    fn event(&mut self, event: ClientEvent, items: &mut Vec<Item>) -> Outcome {
        let data = self.client.event_data();
        items.push(match event {
            ClientEvent::Level => {
                self.entities.clear();
                Item { tick: self.tick, what: self.summary.begin_level(String::from_utf8_lossy(data).into()) }
            }
            ClientEvent::Message { tick, reliable } => {
                self.summary.messages += 1;
                Item { tick, what: What::Message { reliable, data: data.into() } }
            }
            ClientEvent::Effect { type_index, tick, .. } => {
                self.summary.effects += 1;
                let declared = &self.client.types()?.0[type_index];
                let listed = declared.fields.iter().filter(|_| self.reads_fields);
                let fields = listed.map(|field| (field.name.clone(), Value::of(field, data))).collect();
                Item { tick, what: What::Effect { type_name: declared.name.clone(), fields } }
            }
            ClientEvent::Table { key, tick } => {
                self.summary.table_values += 1;
                Item { tick, what: What::Table { key, data: data.into() } }
            }
            ClientEvent::Spawn(EntityChange { slot: entity, type_index, .. }) => {
                self.summary.types[type_index].spawns += 1;
                self.entities.insert(entity, ListedEntity { type_index, state: Vec::new() });
                let fields = if self.reads_fields { self.changed_fields(entity)? } else { Vec::new() };
                self.entity("spawn", entity, type_index, fields)
            }
            ClientEvent::OutOfView(change) | ClientEvent::Destroyed(change) => {
                self.entities.remove(&change.slot);
                let name = if matches!(event, ClientEvent::Destroyed(_)) { "destroy" } else { "out_of_view" };
                self.entity(name, change.slot, change.type_index, Vec::new())
            }
            _ => return Ok(()),
        });
        Ok(())
    }

    fn entity(
        &self,
        event: &'static str,
        entity: u32,
        type_index: usize,
        fields: Vec<(String, Value)>,
    ) -> Item {
        let type_name = self.summary.types[type_index].name.clone();
        Item { tick: self.tick, what: What::Entity { event, entity, type_name, fields } }
    }

    /// The fields that differ from when the entity was last listed.
    fn changed_fields(&mut self, entity: u32) -> Outcome<Vec<(String, Value)>> {
        let Some(occupant) = self.entities.get_mut(&entity) else { return Ok(Vec::new()) };
        let declared = &self.client.types()?.0[occupant.type_index];
        let mut state = vec![0; declared.size];
        let info = self.client.entities()?.latest(entity, Some(&mut state));
        let Some(info) = info.ok().filter(|info| info.type_index == occupant.type_index) else {
            return Ok(Vec::new());
        };
        let is_news = |field: &&Field| {
            (info.private || !field.private) && occupant.state.get(field.span()) != state.get(field.span())
        };
        let changed = declared.fields.iter().filter(is_news);
        let fields = changed.map(|field| (field.name.clone(), Value::of(field, &state))).collect();
        occupant.state = state;
        Ok(fields)
    }
}
