//! Turns each entity's records into spawn, out-of-view and destroyed events that always pair up.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::store::{EntityStore, Entry, EntryKind};

/// An engine that polls leaves a few changes waiting for each entity, and a burst fits in the spare. More than
/// that means that nobody polls, and the queue must not grow without bound.
const WATCHED_PER_ENTITY: usize = 4;
const WATCHED_SPARE: usize = 65536;

/// An entity as the engine was last told of it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct EntityIdentity {
    /// The server's type index.
    pub type_index: u16,
    pub generation: u16,
}

/// An entity came into view, left it or was destroyed.
pub struct SpawnEvent {
    pub entity: u32,
    pub tick: u64,
    pub identity: EntityIdentity,
    pub kind: EntryKind,
}

/// A spawn that replaces an entity also tells of that one's removal.
#[derive(Clone, Copy)]
pub enum ChangeKind {
    Spawn,
    Removal,
}

#[derive(Default)]
pub struct SpawnEvents {
    /// For each kind of change, the ticks at which an entity may have had one.
    watched: [BinaryHeap<Reverse<(u64, u32)>>; 2],
    reported: Vec<Option<EntityIdentity>>,
    /// Events have been given up to this tick; a late record is judged as of it.
    through: u64,
}

impl SpawnEvents {
    /// Takes over what `earlier` has told the engine, after a jump to `tick` in a recording.
    pub fn take_over(&mut self, earlier: Self, tick: u64) {
        let told = (0..).zip(&earlier.reported).filter(|(_, identity)| identity.is_some());
        self.watched[ChangeKind::Removal as usize].extend(told.map(|(entity, _)| Reverse((0, entity))));
        self.reported = earlier.reported;
        self.through = tick;
    }

    /// Notes an entry that was just stored.
    #[inline(always)]
    pub fn watch(&mut self, store: &EntityStore, entity: u32, index: u32) {
        let entry = store.get(index);
        if !store.older(entry).is_some_and(|older| older.is_same_entity(entry)) {
            self.push(store, entry, entity);
        }
        if let Some(newer) = store.newer(entry).filter(|newer| !newer.is_same_entity(entry)) {
            self.push(store, newer, entity);
        }
    }

    fn push(&mut self, store: &EntityStore, entry: &Entry, entity: u32) {
        let change = if entry.is_version() { ChangeKind::Spawn } else { ChangeKind::Removal };
        let watched = &mut self.watched[change as usize];
        if watched.len() > WATCHED_PER_ENTITY * store.entity_list().len() + WATCHED_SPARE {
            // Nobody polls. Keep one item for each entity, and skip to the present.
            self.through = watched.drain().fold(self.through, |latest, Reverse((tick, _))| latest.max(tick));
            watched.extend(store.entity_list().iter().map(|&entity| Reverse((0, entity))));
        }
        watched.push(Reverse((entry.tick, entity)));
    }

    /// The earliest tick that may have such a change to tell of.
    #[inline]
    pub fn next_tick(&self, change: ChangeKind) -> Option<u64> {
        self.watched[change as usize].peek().map(|Reverse((tick, _))| *tick)
    }

    /// Looks into that tick; with `None` it had nothing more. Records before `horizon` may be gone.
    #[inline]
    pub fn take(&mut self, change: ChangeKind, store: &EntityStore, horizon: u64) -> Option<SpawnEvent> {
        let watched = &mut self.watched[change as usize];
        let Reverse((tick, entity)) = *watched.peek()?;
        self.through = self.through.max(tick).max(horizon);
        if self.reported.len() <= entity as usize {
            self.reported.resize(entity as usize + 1, None);
        }
        let entry = store.at(entity, self.through);
        let present = entry.filter(|entry| entry.is_version());
        let present = present.map(|entry| EntityIdentity {
            type_index: entry.codec_layout.type_index() as u16,
            generation: entry.generation,
        });
        let reported = &mut self.reported[entity as usize];
        let tick = entry.map_or(tick, |entry| entry.tick);
        match (*reported, present) {
            (Some(identity), _) if present != Some(identity) => {
                *reported = None;
                let left = entry.is_some_and(|entry| entry.kind == EntryKind::OutOfView);
                let kind = if left { EntryKind::OutOfView } else { EntryKind::Destroyed };
                Some(SpawnEvent { entity, tick, identity, kind })
            }
            (None, Some(identity)) => {
                *reported = present;
                Some(SpawnEvent { entity, tick, identity, kind: EntryKind::InView })
            }
            _ => {
                watched.pop();
                None
            }
        }
    }
}
