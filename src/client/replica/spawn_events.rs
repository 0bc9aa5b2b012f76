//! Turns each entity's records into spawn, out-of-view and destroyed events that always pair up.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::store::{EntityStore, Entry, EntryKind, LastState};
use crate::entity_map::EntityMap;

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
    /// The entry that a destroyed entity was finished with.
    pub last_state: Option<u32>,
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
    reported: EntityMap<EntityIdentity>,
    /// Events have been given up to this tick; a late record is judged as of it.
    through: u64,
    /// Lives that ended before this tick were skipped on purpose.
    skipped_to: u64,
}

impl SpawnEvents {
    /// Takes over what `earlier` has told the engine, after a jump to `tick` in a recording.
    pub fn take_over(&mut self, earlier: Self, tick: u64) {
        let told = earlier.reported.iter().map(|(entity, _)| Reverse((0, entity)));
        self.watched[ChangeKind::Removal as usize].extend(told);
        self.reported = earlier.reported;
        self.through = tick;
        self.skipped_to = tick;
    }

    /// Notes an entry that was just stored.
    pub fn watch(&mut self, store: &EntityStore, entity: u32, index: u32) {
        let entry = store.get(index);
        if entry.last_state == LastState::Untold
            || !store.older(entry).is_some_and(|older| older.is_same_entity(entry))
        {
            self.push(store, entry, entity);
        }
        if let Some(newer) = store.newer(entry).filter(|newer| !newer.is_same_entity(entry)) {
            self.push(store, newer, entity);
        }
    }

    fn push(&mut self, store: &EntityStore, entry: &Entry, entity: u32) {
        let change = if entry.is_version() { ChangeKind::Spawn } else { ChangeKind::Removal };
        let watched = &mut self.watched[change as usize];
        if watched.len() > WATCHED_PER_ENTITY * (store.entity_count() + self.reported.len()) + WATCHED_SPARE {
            // Nobody polls. Keep one item for each entity, and skip to the present.
            self.through = watched.drain().fold(self.through, |latest, Reverse((tick, _))| latest.max(tick));
            self.skipped_to = self.through;
            store.entity_set().for_each(|entity| watched.push(Reverse((0, entity))));
            watched.extend(self.reported.iter().map(|(entity, _)| Reverse((0, entity))));
        }
        watched.push(Reverse((entry.tick, entity)));
    }

    /// The earliest tick that may have such a change to tell of.
    #[inline]
    pub fn next_tick(&self, change: ChangeKind) -> Option<u64> {
        self.watched[change as usize].peek().map(|Reverse((tick, _))| *tick)
    }

    /// The versions whose spawns the engine has yet to poll, in no order.
    pub fn unreported<'a>(&self, store: &'a EntityStore) -> impl Iterator<Item = (u32, &'a Entry)> {
        self.watched[ChangeKind::Spawn as usize].iter().filter_map(|&Reverse((tick, entity))| {
            let entry = store.at(entity, tick).filter(|entry| entry.is_version())?;
            (self.reported.get(entity) != Some(&EntityIdentity::of(entry))).then_some((entity, entry))
        })
    }

    /// Looks into that tick; with `None` it had nothing more. Records before `horizon` may be gone.
    #[inline]
    pub fn take(&mut self, change: ChangeKind, store: &mut EntityStore, horizon: u64) -> Option<SpawnEvent> {
        let watched = &mut self.watched[change as usize];
        let Reverse((watched_tick, entity)) = *watched.peek()?;
        self.through = self.through.max(watched_tick).max(horizon);
        let reported = self.reported.get(entity).copied();
        let entry = store.at(entity, self.through);
        // A last state is told however late it comes, and so needs its spawn.
        let is_missed =
            |entry: &&Entry| entry.last_state == LastState::Untold && entry.tick > self.skipped_to;
        let missed = || {
            let first = store.at(entity, watched_tick).or_else(|| store.chain(entity).next());
            let later = std::iter::successors(first, |entry| store.newer(entry));
            later.take_while(|entry| entry.tick <= self.through).find(is_missed)
        };
        let shown = if reported.is_none() { missed().or(entry) } else { entry };
        let present = shown.filter(|entry| entry.is_version()).map(EntityIdentity::of);
        let tick = shown.map_or(watched_tick, |entry| entry.tick);
        match (reported, present) {
            (Some(identity), _) if present != Some(identity) => {
                self.reported.remove(entity);
                let left = entry.is_some_and(|entry| entry.kind == EntryKind::OutOfView);
                let last_state = take_last_state(store, entity, identity, self.through);
                let kind =
                    if left && last_state.is_none() { EntryKind::OutOfView } else { EntryKind::Destroyed };
                Some(SpawnEvent { entity, tick, identity, kind, last_state })
            }
            (None, Some(identity)) => {
                self.reported.get_or_insert_with(entity, || identity);
                Some(SpawnEvent { entity, tick, identity, kind: EntryKind::InView, last_state: None })
            }
            _ => {
                watched.pop();
                None
            }
        }
    }
}

impl EntityIdentity {
    fn of(version: &Entry) -> Self {
        Self { type_index: version.codec_layout.type_index() as u16, generation: version.generation }
    }
}

/// The entity's newest version through `tick`, if it was finished with it.
fn take_last_state(store: &mut EntityStore, entity: u32, identity: EntityIdentity, tick: u64) -> Option<u32> {
    let is_its_own =
        |entry: &Entry| entry.tick <= tick && entry.is_version() && EntityIdentity::of(entry) == identity;
    let index =
        store.find(entity, is_its_own).filter(|&index| store.get(index).last_state != LastState::No)?;
    store.get_mut(index).last_state = LastState::Told;
    Some(index)
}
