//! Turns each slot's records into spawn, out-of-view and destroyed events that always pair up.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::store::{Entry, Presence, Store};

/// An entity as the engine was last told of it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Identity {
    /// The server's type index.
    pub type_index: u16,
    pub generation: u16,
}

pub struct Announcement {
    pub slot: u32,
    pub tick: u64,
    pub identity: Identity,
    pub presence: Presence,
}

/// A spawn that replaces an entity also tells of that one's removal.
#[derive(Clone, Copy)]
pub enum Change {
    Spawn,
    Removal,
}

#[derive(Default)]
pub struct Announcer {
    /// For each kind of change, the ticks at which a slot may have had one.
    watched: [BinaryHeap<Reverse<(u64, u32)>>; 2],
    announced: Vec<Option<Identity>>,
    /// Events have been given up to this tick; a late record is judged as of it.
    through: u64,
}

impl Announcer {
    /// Takes over what `earlier` has told the engine, after a jump to `tick` in a recording.
    pub fn succeed(&mut self, earlier: Self, tick: u64) {
        let told = (0..).zip(&earlier.announced).filter(|(_, identity)| identity.is_some());
        self.watched[Change::Removal as usize].extend(told.map(|(slot, _)| Reverse((0, slot))));
        (self.announced, self.through) = (earlier.announced, tick);
    }

    /// Notes an entry that was just stored.
    #[inline(always)]
    pub fn watch(&mut self, store: &Store, slot: u32, index: u32) {
        let entry = store.get(index);
        if !store.older(entry).is_some_and(|older| older.is_same_entity(entry)) {
            self.push(store, entry, slot);
        }
        if let Some(newer) = store.newer(entry).filter(|newer| !newer.is_same_entity(entry)) {
            self.push(store, newer, slot);
        }
    }

    fn push(&mut self, store: &Store, entry: &Entry, slot: u32) {
        let change = if entry.is_version() { Change::Spawn } else { Change::Removal };
        let watched = &mut self.watched[change as usize];
        if watched.len() > 4 * store.slots.len() + 65536 {
            // Nobody polls. Keep one item a slot, and skip to the present.
            self.through = watched.drain().fold(self.through, |latest, Reverse((tick, _))| latest.max(tick));
            watched.extend(store.slots.iter().map(|&slot| Reverse((0, slot))));
        }
        watched.push(Reverse((entry.tick, slot)));
    }

    /// The earliest tick that may have such a change to tell of.
    #[inline]
    pub fn next_tick(&self, change: Change) -> Option<u64> {
        self.watched[change as usize].peek().map(|Reverse((tick, _))| *tick)
    }

    /// Looks into that tick; with `None` it had nothing more. Records before `horizon` may be gone.
    #[inline]
    pub fn take(&mut self, change: Change, store: &Store, horizon: u64) -> Option<Announcement> {
        let watched = &mut self.watched[change as usize];
        let Reverse((tick, slot)) = *watched.peek()?;
        self.through = self.through.max(tick).max(horizon);
        if self.announced.len() <= slot as usize {
            self.announced.resize(slot as usize + 1, None);
        }
        let entry = store.at(slot, self.through);
        let present = entry.filter(|entry| entry.is_version());
        let present = present.map(|entry| Identity {
            type_index: entry.codec_layout.type_index() as u16,
            generation: entry.generation,
        });
        let announced = &mut self.announced[slot as usize];
        let tick = entry.map_or(tick, |entry| entry.tick);
        match (*announced, present) {
            (Some(identity), _) if present != Some(identity) => {
                *announced = None;
                let left = entry.is_some_and(|entry| entry.presence == Presence::OutOfView);
                let presence = if left { Presence::OutOfView } else { Presence::Destroyed };
                Some(Announcement { slot, tick, identity, presence })
            }
            (None, Some(identity)) => {
                *announced = present;
                Some(Announcement { slot, tick, identity, presence: Presence::InView })
            }
            _ => {
                watched.pop();
                None
            }
        }
    }
}
