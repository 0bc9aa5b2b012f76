//! Each entity's recent records in tick order: versions and removals.

use crate::delta::{CodecLayoutId, StatePool, StateRef, prefetch};
use crate::entity_set::EntitySet;
use crate::schema::entity_word;
use crate::time::Micros;

const NONE: u32 = u32::MAX;

/// Whether an entry is a version of its entity, or which kind of removal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EntryKind {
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
    pub kind: EntryKind,
}

impl Entry {
    #[inline(always)]
    pub fn new(tick: u64, last: u64, time: Micros, kind: EntryKind) -> Self {
        Self {
            tick,
            last,
            time,
            state: StateRef::default(),
            older: NONE,
            newer: NONE,
            codec_layout: CodecLayoutId(0),
            generation: 0,
            kind,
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

#[derive(Clone, Copy)]
struct Chain {
    newest: u32,
    oldest: u32,
}

#[derive(Default)]
pub struct EntityStore {
    pool: StatePool,
    entries: Vec<Entry>,
    free: Vec<u32>,
    chains: Vec<Chain>,
    /// The entities that have entries, as a set and as a list.
    entity_set: EntitySet,
    entity_list: Vec<u32>,
    sweep_at: usize,
}

impl EntityStore {
    #[inline(always)]
    pub fn pool_mut(&mut self) -> &mut StatePool {
        &mut self.pool
    }

    #[inline]
    pub fn entity_set(&self) -> &EntitySet {
        &self.entity_set
    }

    #[inline]
    pub fn entity_list(&self) -> &[u32] {
        &self.entity_list
    }

    #[inline(always)]
    pub fn get(&self, index: u32) -> &Entry {
        &self.entries[index as usize]
    }

    #[inline(always)]
    pub fn words(&self, entry: &Entry) -> &[u32] {
        self.pool.get(entry.state)
    }

    pub fn teleports(&self, entry: &Entry) -> u32 {
        self.words(entry)[entity_word::TELEPORTS]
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
        let mut index = self.chains.get(entity as usize)?.newest;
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
        let oldest = self.entries.get(self.chains[entity as usize].oldest as usize);
        std::iter::successors(oldest, |entry| self.newer(entry))
    }

    /// The record that stood at `tick`.
    #[inline]
    pub fn at(&self, entity: u32, tick: u64) -> Option<&Entry> {
        self.find(entity, |entry| entry.tick <= tick).map(|index| self.get(index))
    }

    #[inline(always)]
    pub fn extend(&mut self, index: u32, last: u64) {
        let entry = &mut self.entries[index as usize];
        entry.last = entry.last.max(last);
    }

    /// Takes over the entry's state. Returns its index, unless the entity had that tick's record already.
    #[inline(always)]
    pub fn insert(&mut self, entity: u32, mut entry: Entry) -> Option<u32> {
        if self.chains.get(entity as usize).is_none_or(|chain| chain.newest == NONE) {
            self.open(entity);
        }
        entry.older = self.find(entity, |held| held.tick <= entry.tick).unwrap_or(NONE);
        entry.newer = match self.entries.get(entry.older as usize) {
            Some(older) if older.tick == entry.tick => {
                self.extend(entry.older, entry.last);
                self.pool.release(entry.state);
                return None;
            }
            Some(older) => older.newer,
            None => self.chains[entity as usize].oldest,
        };
        let index = self.free.pop().unwrap_or(self.entries.len() as u32);
        match self.entries.get_mut(index as usize) {
            Some(place) => *place = entry,
            None => self.entries.push(entry),
        }
        self.relink(entity, entry, index, index);
        Some(index)
    }

    #[cold]
    fn open(&mut self, entity: u32) {
        if self.chains.len() <= entity as usize {
            self.chains.resize(entity as usize + 1, Chain { newest: NONE, oldest: NONE });
        }
        self.entity_set.insert(entity);
        self.entity_list.push(entity);
    }

    /// Points the neighbours of `entry` at `forward` and `backward`.
    #[inline(always)]
    fn relink(&mut self, entity: u32, entry: Entry, forward: u32, backward: u32) {
        let chain = &mut self.chains[entity as usize];
        *self.entries.get_mut(entry.older as usize).map_or(&mut chain.oldest, |older| &mut older.newer) =
            forward;
        *self.entries.get_mut(entry.newer as usize).map_or(&mut chain.newest, |newer| &mut newer.older) =
            backward;
    }

    /// Drops what a version at or before `horizon` has replaced. The newest version stays, as a baseline.
    #[inline(always)]
    pub fn trim(&mut self, entity: u32, horizon: u64) {
        loop {
            let oldest = self.chains[entity as usize].oldest;
            let first = self.get(oldest);
            let Some(second) = self.newer(first) else { return };
            if second.tick > horizon {
                // The next trim looks at it.
                if let Some(third) = self.newer(second) {
                    prefetch(third);
                }
                return;
            }
            let dropped = match self.newer(second) {
                _ if second.is_version() || !first.is_version() => oldest,
                Some(third) if third.tick <= horizon => first.newer,
                _ => return,
            };
            let entry = *self.get(dropped);
            self.relink(entity, entry, entry.newer, entry.older);
            self.pool.release(entry.state);
            self.free.push(dropped);
        }
    }

    /// Trims the next entity in turn, for those that get no more records.
    #[inline]
    pub fn sweep(&mut self, horizon: u64) {
        self.sweep_at = if self.sweep_at + 1 < self.entity_list.len() { self.sweep_at + 1 } else { 0 };
        if let Some(&entity) = self.entity_list.get(self.sweep_at) {
            self.trim(entity, horizon);
        }
    }

    #[inline(always)]
    pub fn bytes(&self) -> usize {
        self.pool.bytes() + size_of_val(self.entries.as_slice()) + size_of_val(self.chains.as_slice())
    }
}
