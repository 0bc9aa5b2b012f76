//! The plain reads: unblended states with their times.

use super::bindings::{BoundType, TypeBindings};
use super::history::SnapshotHistory;
use super::store::Entry;
use crate::error::{Result, error};
use crate::protocol::sampling::Sampling;
use crate::schema::{Layout, MAX_WORDS};
use crate::time::Micros;

/// What is known of the state that a read gave.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct EntityInfo {
    /// An index into the client's types.
    pub type_index: usize,
    /// Differs between entities that have the same number in turn.
    pub generation: u16,
    /// Counts the entity's teleports.
    pub teleports: u16,
    /// The tick since which the client has seen this state.
    pub tick: u64,
    /// The game time of that tick.
    pub time: Micros,
    /// The tick through which the state is known to have stood.
    pub known_tick: u64,
    /// The game time of that tick.
    pub known_time: Micros,
    /// Whether the state has its private fields.
    pub private: bool,
    /// Whether this client controls the entity.
    pub controlled: bool,
    /// Whether the state is a prediction.
    pub predicted: bool,
    /// Whether the view time is past what is known of the entity.
    pub extrapolated: bool,
}

/// The entities that a client has received.
#[derive(Clone, Copy)]
pub struct Entities<'a> {
    bindings: &'a TypeBindings,
    history: &'a SnapshotHistory,
}

impl<'a> Entities<'a> {
    #[inline]
    pub(super) fn new(bindings: &'a TypeBindings, history: &'a SnapshotHistory) -> Self {
        Self { bindings, history }
    }

    #[inline]
    pub(in crate::client) fn bindings(&self) -> &'a TypeBindings {
        self.bindings
    }

    #[inline]
    pub(in crate::client) fn history(&self) -> &'a SnapshotHistory {
        self.history
    }

    /// The version that stood at `tick`, if this build knows its type.
    #[inline]
    pub(in crate::client) fn version(&self, entity: u32, tick: u64) -> Option<(&'a Entry, &'a BoundType)> {
        let entry = self.history.store().at(entity, tick).filter(|entry| entry.is_version())?;
        Some((entry, self.bindings.bound(entry.codec_layout.type_index())?))
    }

    #[inline]
    pub(in crate::client) fn expect(&self, entity: u32, tick: u64) -> Result<(&'a Entry, &'a BoundType)> {
        self.version(entity, tick).ok_or_else(|| error!(const NotFound, "the entity is not in view"))
    }

    #[inline(always)]
    pub(in crate::client) fn sampling(&self, entry: &Entry) -> Sampling {
        Sampling::of(
            self.bindings.protocol(),
            entry.codec_layout,
            self.history.store().words(entry),
            entry.tick,
        )
    }

    /// The last tick at which a version is known to have stood.
    #[inline]
    pub(in crate::client) fn known_through(&self, entry: &Entry) -> u64 {
        let next = self.history.store().newer(entry).map_or(u64::MAX, |newer| newer.tick);
        entry.last.max(self.history.ticks().before(next)).min(next - 1)
    }

    #[inline]
    pub(in crate::client) fn info(&self, entity: u32, entry: &Entry, bound: &BoundType) -> EntityInfo {
        self.info_through(entity, entry, bound, self.known_through(entry))
    }

    /// What is known of a version that stood through `known_tick`.
    #[inline(always)]
    pub(in crate::client) fn info_through(
        &self,
        entity: u32,
        entry: &Entry,
        bound: &BoundType,
        known_tick: u64,
    ) -> EntityInfo {
        // A send interval may be keeping back a change of the last few ticks.
        let known_tick = (known_tick + 1).saturating_sub(self.sampling(entry).window()).max(entry.tick);
        EntityInfo {
            type_index: bound.index,
            generation: entry.generation,
            teleports: self.history.store().teleports(entry) as u16,
            tick: entry.tick,
            time: entry.time,
            known_tick,
            known_time: self.history.timeline().time_of(known_tick),
            private: entry.codec_layout.is_private(),
            controlled: self.history.command_ack().controlled.entities().contains(&entity),
            predicted: false,
            extrapolated: false,
        }
    }

    /// Runs `with` on the version's full state: words that its audience lacks have their defaults.
    #[inline(always)]
    pub(in crate::client) fn with_words<R>(&self, entry: &Entry, with: impl FnOnce(&[u32]) -> R) -> R {
        let layout = &self.bindings.protocol().schema.entities[entry.codec_layout.type_index()];
        let words = self.history.store().words(entry);
        if entry.codec_layout.is_private() || !layout.has_private() {
            with(words)
        } else {
            with_defaults(layout, words, with)
        }
    }

    #[inline]
    fn copy(&self, entity: u32, entry: &Entry, bound: &BoundType, state: Option<&mut [u8]>) -> EntityInfo {
        if let Some(state) = state {
            self.with_words(entry, |words| bound.binding.scatter(words, state));
        }
        self.info(entity, entry, bound)
    }

    /// The newest state of an entity. Without `state`, only what is known of it.
    #[inline]
    pub fn latest(&self, entity: u32, state: Option<&mut [u8]>) -> Result<EntityInfo> {
        let (entry, bound) = self.expect(entity, u64::MAX)?;
        bound.binding.check_room(state.as_deref())?;
        Ok(self.copy(entity, entry, bound, state))
    }

    /// The states at or before a game time, and after it. With no later state of the same entity, both are the earlier.
    pub fn pair(&self, entity: u32, time: Micros, states: [Option<&mut [u8]>; 2]) -> Result<[EntityInfo; 2]> {
        let tick = self
            .history
            .timeline()
            .tick_at(time)
            .ok_or_else(|| error!(const NotFound, "the time is before the history"))?;
        let (from, bound) = self.expect(entity, tick)?;
        states.iter().try_for_each(|state| bound.binding.check_room(state.as_deref()))?;
        let to = self.history.store().newer(from).filter(|to| to.is_same_entity(from)).unwrap_or(from);
        let [first, second] = states;
        Ok([self.copy(entity, from, bound, first), self.copy(entity, to, bound, second)])
    }

    /// Calls `each` with the number of every entity that is in view as of the newest records, in rising order.
    pub fn for_each_latest(&self, mut each: impl FnMut(u32)) {
        self.history.store().entity_set().for_each(|entity| {
            if self.version(entity, u64::MAX).is_some() {
                each(entity);
            }
        });
    }
}

/// Out of line, so that other reads do not set up its large stack frame.
#[inline(never)]
fn with_defaults<R>(layout: &Layout, public: &[u32], with: impl FnOnce(&[u32]) -> R) -> R {
    let fill = |full: &mut [u32]| {
        full[..layout.words()].copy_from_slice(&layout.defaults);
        full[..layout.public_words].copy_from_slice(&public[..layout.public_words]);
        with(&full[..layout.words()])
    };
    // Most states are small, and need not pay for zeroing the largest.
    if layout.words() <= 64 { fill(&mut [0; 64]) } else { fill(&mut [0; MAX_WORDS]) }
}
