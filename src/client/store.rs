//! Each slot's recent records in tick order: versions and removals.

use crate::delta::{CodecLayoutId, StatePool, StateRef, prefetch};
use crate::entity_set::EntitySet;
use crate::schema::entity_lane;
use crate::time::Micros;

const NONE: u32 = u32::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    InView,
    OutOfView,
    Destroyed,
}

#[derive(Clone, Copy)]
pub struct Entry {
    pub tick: u64,
    /// The last tick at which a record said that it stood.
    pub last: u64,
    pub time: Micros,
    pub state: StateRef,
    older: u32,
    newer: u32,
    pub codec_layout: CodecLayoutId,
    pub generation: u16,
    pub presence: Presence,
}

impl Entry {
    #[inline(always)]
    pub fn new(tick: u64, last: u64, time: Micros, presence: Presence) -> Self {
        Self {
            tick,
            last,
            time,
            state: StateRef::default(),
            older: NONE,
            newer: NONE,
            codec_layout: CodecLayoutId(0),
            generation: 0,
            presence,
        }
    }

    #[inline(always)]
    pub fn is_version(&self) -> bool {
        self.presence == Presence::InView
    }

    /// Whether both are versions of one entity.
    #[inline(always)]
    pub fn is_same_entity(&self, other: &Self) -> bool {
        self.is_version()
            && other.is_version()
            && self.generation == other.generation
            && self.codec_layout.type_index() == other.codec_layout.type_index()
    }
}

#[derive(Clone, Copy)]
struct Chain {
    newest: u32,
    oldest: u32,
}

#[derive(Default)]
pub struct Store {
    pub pool: StatePool,
    entries: Vec<Entry>,
    free: Vec<u32>,
    chains: Vec<Chain>,
    /// The slots that have entries, as a set and as a list.
    pub known: EntitySet,
    pub slots: Vec<u32>,
    sweep_at: usize,
}

impl Store {
    #[inline(always)]
    pub fn get(&self, index: u32) -> &Entry {
        &self.entries[index as usize]
    }

    #[inline(always)]
    pub fn words(&self, entry: &Entry) -> &[u32] {
        self.pool.get(entry.state)
    }

    pub fn teleports(&self, entry: &Entry) -> u32 {
        self.words(entry)[entity_lane::TELEPORTS]
    }

    #[inline(always)]
    pub fn newer(&self, entry: &Entry) -> Option<&Entry> {
        self.entries.get(entry.newer as usize)
    }

    #[inline(always)]
    pub fn older(&self, entry: &Entry) -> Option<&Entry> {
        self.entries.get(entry.older as usize)
    }

    /// The newest entry of a slot that `wanted` accepts.
    #[inline(always)]
    pub fn find(&self, slot: u32, wanted: impl Fn(&Entry) -> bool) -> Option<u32> {
        let mut index = self.chains.get(slot as usize)?.newest;
        loop {
            let entry = self.entries.get(index as usize)?;
            if wanted(entry) {
                return Some(index);
            }
            index = entry.older;
        }
    }

    /// A slot's entries, oldest first.
    pub fn chain(&self, slot: u32) -> impl Iterator<Item = &Entry> {
        let oldest = self.entries.get(self.chains[slot as usize].oldest as usize);
        std::iter::successors(oldest, |entry| self.newer(entry))
    }

    /// The record that stood at `tick`.
    #[inline]
    pub fn at(&self, slot: u32, tick: u64) -> Option<&Entry> {
        self.find(slot, |entry| entry.tick <= tick).map(|index| self.get(index))
    }

    #[inline(always)]
    pub fn extend(&mut self, index: u32, last: u64) {
        let entry = &mut self.entries[index as usize];
        entry.last = entry.last.max(last);
    }

    /// Takes over the entry's state. Returns its index, unless the slot had that tick's record already.
    #[inline(always)]
    pub fn insert(&mut self, slot: u32, mut entry: Entry) -> Option<u32> {
        if self.chains.get(slot as usize).is_none_or(|chain| chain.newest == NONE) {
            self.open(slot);
        }
        entry.older = self.find(slot, |held| held.tick <= entry.tick).unwrap_or(NONE);
        entry.newer = match self.entries.get(entry.older as usize) {
            Some(older) if older.tick == entry.tick => {
                self.extend(entry.older, entry.last);
                self.pool.release(entry.state);
                return None;
            }
            Some(older) => older.newer,
            None => self.chains[slot as usize].oldest,
        };
        let index = self.free.pop().unwrap_or(self.entries.len() as u32);
        match self.entries.get_mut(index as usize) {
            Some(place) => *place = entry,
            None => self.entries.push(entry),
        }
        self.relink(slot, entry, index, index);
        Some(index)
    }

    #[cold]
    fn open(&mut self, slot: u32) {
        if self.chains.len() <= slot as usize {
            self.chains.resize(slot as usize + 1, Chain { newest: NONE, oldest: NONE });
        }
        self.known.insert(slot);
        self.slots.push(slot);
    }

    /// Points the neighbours of `entry` at `forward` and `backward`.
    #[inline(always)]
    fn relink(&mut self, slot: u32, entry: Entry, forward: u32, backward: u32) {
        let chain = &mut self.chains[slot as usize];
        *self.entries.get_mut(entry.older as usize).map_or(&mut chain.oldest, |older| &mut older.newer) =
            forward;
        *self.entries.get_mut(entry.newer as usize).map_or(&mut chain.newest, |newer| &mut newer.older) =
            backward;
    }

    /// Drops what a version at or before `horizon` has replaced. The newest version stays, as a baseline.
    #[inline(always)]
    pub fn trim(&mut self, slot: u32, horizon: u64) {
        loop {
            let oldest = self.chains[slot as usize].oldest;
            let first = self.get(oldest);
            let Some(second) = self.newer(first) else { return };
            if second.tick > horizon {
                // The next trim looks at it.
                self.newer(second).into_iter().for_each(prefetch);
                return;
            }
            let doomed = match self.newer(second) {
                _ if second.is_version() || !first.is_version() => oldest,
                Some(third) if third.tick <= horizon => first.newer,
                _ => return,
            };
            let entry = *self.get(doomed);
            self.relink(slot, entry, entry.newer, entry.older);
            self.pool.release(entry.state);
            self.free.push(doomed);
        }
    }

    /// Trims the next slot in turn, for those that get no more records.
    #[inline]
    pub fn sweep(&mut self, horizon: u64) {
        self.sweep_at = if self.sweep_at + 1 < self.slots.len() { self.sweep_at + 1 } else { 0 };
        if let Some(&slot) = self.slots.get(self.sweep_at) {
            self.trim(slot, horizon);
        }
    }

    #[inline(always)]
    pub fn bytes(&self) -> usize {
        self.pool.bytes() + size_of_val(self.entries.as_slice()) + size_of_val(self.chains.as_slice())
    }
}
