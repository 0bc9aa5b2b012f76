//! Each entity's recent records in tick order: versions and removals.

use std::collections::VecDeque;

use crate::delta::{CodecLayoutId, StatePool, StateRef};
use crate::entity_map::{EntityIndex, Index, NO_INDEX};
use crate::entity_set::EntitySet;
use crate::schema::VECTOR;
use crate::time::Micros;

/// Whether an entry is a version of its entity, or which kind of removal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EntryKind {
    InView,
    OutOfView,
    Destroyed,
}

/// Whether a version is the one that its entity was finished with.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LastState {
    No,
    /// It is, and the engine has yet to get it.
    Untold,
    Told,
}

/// All that a version's bits depended on beside the version, so that a repeat of them need not be decoded.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct BodyKey {
    /// The low bits of its baseline's tick, and of the model's number.
    pub baseline_tick: u32,
    pub model: u16,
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
    pub body_key: BodyKey,
    /// The length of those bits; 0 if it is not known.
    pub body_bits: u16,
    pub codec_layout: CodecLayoutId,
    pub generation: u16,
    pub kind: EntryKind,
    pub last_state: LastState,
}

impl Entry {
    #[inline(always)]
    pub fn new(tick: u64, last: u64, time: Micros, kind: EntryKind) -> Self {
        Self {
            tick,
            last,
            time,
            state: StateRef::default(),
            older: NO_INDEX,
            newer: NO_INDEX,
            body_key: BodyKey::default(),
            body_bits: 0,
            codec_layout: CodecLayoutId(0),
            generation: 0,
            kind,
            last_state: LastState::No,
        }
    }

    #[inline(always)]
    pub fn is_version(&self) -> bool {
        self.kind == EntryKind::InView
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

/// So many arrivals came when this was the newest tick.
struct Batch {
    tick: u64,
    count: usize,
}

/// A removal that may be its entity's last entry.
struct Departure {
    tick: u64,
    entity: u32,
}

#[derive(Default)]
pub struct EntityStore {
    pool: StatePool,
    entries: Vec<Entry>,
    /// Entries keep their states' memory while they are free, so there is a list for each size in vectors.
    free: Vec<Vec<u32>>,
    /// Each entity's newest entry, which links to the older ones.
    newest: EntityIndex,
    entity_set: EntitySet,
    entity_count: usize,
    /// Entries in the order of their arrival, until they are old enough to drop those before them.
    arrivals: VecDeque<u32>,
    batches: VecDeque<Batch>,
    /// How many arrivals the batches cover.
    batched: usize,
    departures: VecDeque<Departure>,
}

impl EntityStore {
    /// The entities that have entries.
    #[inline]
    pub fn entity_set(&self) -> &EntitySet {
        &self.entity_set
    }

    #[inline]
    pub fn entity_count(&self) -> usize {
        self.entity_count
    }

    #[inline(always)]
    pub fn get(&self, index: u32) -> &Entry {
        &self.entries[index as usize]
    }

    #[inline(always)]
    pub fn get_mut(&mut self, index: u32) -> &mut Entry {
        &mut self.entries[index as usize]
    }

    #[inline(always)]
    pub fn words(&self, entry: &Entry) -> &[u32] {
        self.pool.get(entry.state)
    }

    #[inline(always)]
    pub fn newer(&self, entry: &Entry) -> Option<&Entry> {
        self.entries.get(entry.newer as usize)
    }

    #[inline(always)]
    pub fn older(&self, entry: &Entry) -> Option<&Entry> {
        self.entries.get(entry.older as usize)
    }

    /// The newest entry of an entity that `wanted` accepts.
    #[inline(always)]
    pub fn find(&self, entity: u32, wanted: impl Fn(&Entry) -> bool) -> Option<u32> {
        let mut index = self.newest.get(entity);
        loop {
            let entry = self.entries.get(index as usize)?;
            if wanted(entry) {
                return Some(index);
            }
            index = entry.older;
        }
    }

    /// An entity's entries, oldest first.
    pub fn chain(&self, entity: u32) -> impl Iterator<Item = &Entry> {
        let oldest = self.find(entity, |entry| entry.older == NO_INDEX).map(|index| self.get(index));
        std::iter::successors(oldest, |entry| self.newer(entry))
    }

    /// The record that stood at `tick`.
    #[inline]
    pub fn at(&self, entity: u32, tick: u64) -> Option<&Entry> {
        self.find(entity, |entry| entry.tick <= tick).map(|index| self.get(index))
    }

    #[inline(always)]
    pub fn extend(&mut self, index: u32, last: u64) {
        let entry = self.get_mut(index);
        entry.last = entry.last.max(last);
    }

    /// A free entry with room for a state of so many words. Follow it with `fill`, and then `link` or `release`.
    #[inline(always)]
    pub fn allocate(&mut self, words: usize) -> u32 {
        self.free.get_mut(words / VECTOR).and_then(Vec::pop).unwrap_or_else(|| self.grow(words))
    }

    #[inline(never)]
    fn grow(&mut self, words: usize) -> u32 {
        self.free.resize_with(self.free.len().max(words / VECTOR + 1), Vec::new);
        let state = self.pool.allocate(words);
        self.entries.push(Entry { state, ..Entry::new(0, 0, 0, EntryKind::Destroyed) });
        self.entries.len() as u32 - 1
    }

    /// Sets all of an entry but where its state lies. Returns it, and the pool that holds that state.
    #[inline(always)]
    pub fn fill(&mut self, index: u32, entry: Entry) -> (&mut Entry, &mut StatePool) {
        let place = &mut self.entries[index as usize];
        *place = Entry { state: place.state, ..entry };
        (place, &mut self.pool)
    }

    /// Frees an entry that is in no chain. Returns the one that was before it.
    #[inline(always)]
    pub fn release(&mut self, index: u32) -> u32 {
        let entry = &mut self.entries[index as usize];
        self.pool.prefetch(entry.state);
        self.free[entry.state.vectors()].push(index);
        // `arrivals` may still name it.
        std::mem::replace(&mut entry.older, NO_INDEX)
    }

    /// Links a version that follows the entity's newest, of the same entity. Returns false, and does nothing, for any
    /// other entry.
    #[inline(always)]
    pub fn link_successor(&mut self, entity: u32, index: u32) -> bool {
        let older = self.newest.get(entity);
        let Ok([newest, entry]) = self.entries.get_disjoint_mut([older as usize, index as usize]) else {
            return false;
        };
        let follows =
            newest.tick < entry.tick && newest.is_same_entity(entry) && entry.last_state == LastState::No;
        if follows {
            newest.newer = index;
            entry.older = older;
            self.newest.set(entity, index);
            self.arrivals.push_back(index);
        }
        follows
    }

    /// Puts an entry in its entity's chain. Returns its place, unless that had the tick's record already.
    pub fn link(&mut self, entity: u32, index: u32) -> Option<u32> {
        let entry = *self.get(index);
        let mut newer = NO_INDEX;
        let mut older = self.newest.get(entity);
        if older == NO_INDEX {
            self.entity_set.insert(entity);
            self.entity_count += 1;
        }
        while let Some(held) = self.entries.get(older as usize).filter(|held| held.tick > entry.tick) {
            newer = older;
            older = held.older;
        }
        if let Some(held) = self.entries.get_mut(older as usize).filter(|held| held.tick == entry.tick) {
            // A birth outranks the removal that a last state implies for the same tick.
            let replaces = entry.is_version() && !held.is_version();
            if replaces {
                *held = Entry { older: held.older, newer: held.newer, ..entry };
                self.get_mut(index).state = StateRef::default();
                self.arrivals.push_back(older);
            } else if held.kind == entry.kind {
                held.last = held.last.max(entry.last);
                held.body_key = entry.body_key;
                held.body_bits = entry.body_bits;
            }
            self.release(index);
            return replaces.then_some(older);
        }
        *self.get_mut(index) = Entry { older, newer, ..entry };
        if let Some(older) = self.entries.get_mut(older as usize) {
            older.newer = index;
        }
        match self.entries.get_mut(newer as usize) {
            Some(newer) => newer.older = index,
            None => self.newest.set(entity, index),
        }
        self.arrivals.push_back(index);
        if !entry.is_version() && newer == NO_INDEX {
            self.note_departure(Departure { tick: entry.tick, entity });
        }
        Some(index)
    }

    fn note_departure(&mut self, departure: Departure) {
        // Entities that come and go must not fill the queue while nothing is forgotten.
        if self.departures.len() > 2 * self.entity_count + 64 {
            let Self { departures, entries, newest, .. } = self;
            departures.retain(|it| {
                entries.get(newest.get(it.entity) as usize).is_some_and(|entry| entry.tick == it.tick)
            });
        }
        self.departures.push_back(departure);
    }

    /// Drops what a version at or before `horizon` has replaced. The newest such version stays, as a baseline.
    /// No entry is later than the tick `newest`.
    #[inline(always)]
    pub fn trim(&mut self, newest: u64, horizon: u64) {
        let count = self.arrivals.len() - self.batched;
        if count != 0 {
            self.batches.push_back(Batch { tick: newest, count });
            self.batched += count;
        }
        while let Some(&Batch { count, .. }) = self.batches.front().filter(|batch| batch.tick <= horizon) {
            self.batches.pop_front();
            self.batched -= count;
            for _ in 0..count {
                let Some(index) = self.arrivals.pop_front() else { break };
                self.trim_before(index, horizon);
            }
        }
    }

    #[inline(always)]
    fn trim_before(&mut self, index: u32, horizon: u64) {
        let entry = self.get_mut(index);
        // One that came late may have been freed, and its place taken.
        if entry.tick > horizon {
            return;
        }
        if entry.is_version() {
            let older = std::mem::replace(&mut entry.older, NO_INDEX);
            self.release_from(older);
        } else {
            self.trim_removals_before(index);
        }
    }

    #[inline(always)]
    fn release_from(&mut self, mut index: u32) {
        while index != NO_INDEX {
            index = self.release(index);
        }
    }

    fn trim_removals_before(&mut self, index: u32) {
        let mut older = self.get(index).older;
        while self.entries.get(older as usize).is_some_and(|entry| !entry.is_version()) {
            older = self.release(older);
        }
        self.get_mut(index).older = older;
        if let Some(older) = self.entries.get_mut(older as usize) {
            older.newer = index;
        }
    }

    /// Drops the entities that left before `tick`; of those that only left the view, none unless `all`.
    #[inline(always)]
    pub fn forget(&mut self, tick: u64, all: bool) {
        while let Some(&Departure { tick: left_at, entity }) =
            self.departures.front().filter(|it| it.tick < tick)
        {
            self.departures.pop_front();
            let newest = self.newest.get(entity);
            let is_gone = |entry: &Entry| entry.kind == EntryKind::Destroyed || (all && !entry.is_version());
            if self.entries.get(newest as usize).is_some_and(|entry| entry.tick == left_at && is_gone(entry))
            {
                self.release_from(newest);
                self.newest.set(entity, NO_INDEX);
                self.entity_set.remove(entity);
                self.entity_count -= 1;
            }
        }
    }

    #[inline(always)]
    pub fn bytes(&self) -> usize {
        self.pool.bytes() + size_of_val(self.entries.as_slice())
    }
}
