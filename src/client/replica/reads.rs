//! The plain reads: unblended states with their times.

use super::bindings::{BoundType, TypeBindings};
use super::history::SnapshotHistory;
use super::store::Entry;
use crate::error::{Result, ensure, error};
use crate::protocol::sampling::Sampling;
use crate::schema::{Layout, entity_word};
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

/// A version with what every read needs of it.
#[derive(Clone, Copy)]
pub(super) struct Version<'a> {
    pub entry: &'a Entry,
    pub words: &'a [u32],
    pub sampling: Sampling,
}

impl Version<'_> {
    /// Whether its words are the full state, with no private ones left out.
    #[inline(always)]
    pub fn is_full(&self, bound: &BoundType) -> bool {
        !bound.has_private || self.entry.codec_layout.is_private()
    }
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

    #[inline(always)]
    pub(in crate::client) fn tick_interval(&self) -> Micros {
        self.history.tempo().interval()
    }

    /// Whether a number shows one entity at both ticks.
    pub(in crate::client) fn is_same_at(&self, entity: u32, tick: u64, other_tick: u64) -> bool {
        let store = self.history.store();
        store
            .at(entity, tick)
            .zip(store.at(entity, other_tick))
            .is_some_and(|(one, other)| one.is_same_entity(other))
    }

    /// Whether no send interval keeps any of its states back.
    pub(in crate::client) fn has_every_tick(&self, entry: &'a Entry, bound: &BoundType) -> bool {
        self.open(entry, bound).sampling.window() == 1
    }

    /// The version that stood at `tick`, if this build knows its type.
    #[inline(always)]
    pub(in crate::client) fn version(&self, entity: u32, tick: u64) -> Option<(&'a Entry, &'a BoundType)> {
        let entry = self.history.store().at(entity, tick).filter(|entry| entry.is_version())?;
        Some((entry, self.bindings.bound(entry.codec_layout.type_index())?))
    }

    #[inline(always)]
    pub(in crate::client) fn expect(&self, entity: u32, tick: u64) -> Result<(&'a Entry, &'a BoundType)> {
        self.version(entity, tick).ok_or_else(|| error!(const NotFound, "the entity is not in view"))
    }

    #[inline(always)]
    pub(super) fn open(&self, entry: &'a Entry, bound: &BoundType) -> Version<'a> {
        let words = self.history.store().words(entry);
        Version { entry, words, sampling: bound.sampling.of(words, entry.tick) }
    }

    /// The last tick at which a version is known to have stood.
    #[inline(always)]
    pub(in crate::client) fn known_through(&self, entry: &Entry) -> u64 {
        let ticks = self.history.ticks();
        match self.history.store().newer(entry) {
            None => entry.last.max(ticks.newest_complete()),
            Some(newer) if entry.last + 1 >= newer.tick => newer.tick - 1,
            Some(newer) => entry.last.max(ticks.before(newer.tick)),
        }
    }

    #[inline]
    pub(in crate::client) fn info(&self, entity: u32, entry: &'a Entry, bound: &BoundType) -> EntityInfo {
        self.info_through(entity, self.open(entry, bound), bound, self.known_through(entry))
    }

    /// What is known of a version that stood through `known_tick`.
    #[inline(always)]
    pub(super) fn info_through(
        &self,
        entity: u32,
        version: Version<'_>,
        bound: &BoundType,
        known_tick: u64,
    ) -> EntityInfo {
        let entry = version.entry;
        // A send interval may be keeping back a change of the last few ticks.
        let known_tick = (known_tick + 1).saturating_sub(version.sampling.window()).max(entry.tick);
        EntityInfo {
            type_index: bound.index,
            generation: entry.generation,
            teleports: version.words[entity_word::TELEPORTS] as u16,
            tick: self.history.tick_settings().to_engine(entry.tick),
            time: entry.time,
            known_tick: self.history.tick_settings().to_engine(known_tick),
            known_time: self.history.timeline().time_of(known_tick),
            private: entry.codec_layout.is_private(),
            controlled: self.is_controlled(entity),
            predicted: false,
            extrapolated: false,
        }
    }

    /// The list is short and in rising order, so this beats `contains`, which sets up for long ones.
    #[inline(always)]
    fn is_controlled(&self, entity: u32) -> bool {
        self.history.command_ack().controlled.entities().iter().find(|&&held| held >= entity) == Some(&entity)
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

    /// The generation of the entity that a number showed at `tick`.
    pub(in crate::client) fn generation_at(&self, entity: u32, tick: u64) -> Option<u16> {
        self.version(entity, tick).map(|(entry, _)| entry.generation)
    }

    /// The state's references are checked as of `tick`.
    #[inline]
    fn copy(
        &self,
        entity: u32,
        entry: &'a Entry,
        bound: &BoundType,
        tick: u64,
        state: Option<&mut [u8]>,
    ) -> EntityInfo {
        if let Some(state) = state {
            bound.binding.write_struct(state, &|other| self.generation_at(other, tick), |plain| {
                self.with_words(entry, |words| bound.binding.scatter(words, plain));
            });
        }
        self.info(entity, entry, bound)
    }

    /// The newest state of an entity. Without `state`, only what is known of it.
    #[inline]
    pub fn latest(&self, entity: u32, state: Option<&mut [u8]>) -> Result<EntityInfo> {
        let (entry, bound) = self.expect(entity, u64::MAX)?;
        bound.binding.check_room(state.as_deref())?;
        Ok(self.copy(entity, entry, bound, u64::MAX, state))
    }

    /// The newest state of an entity, as its plain struct.
    pub(in crate::client) fn latest_plain(
        &self,
        entity: u32,
        plain: Option<&mut [u8]>,
    ) -> Result<EntityInfo> {
        let (entry, bound) = self.expect(entity, u64::MAX)?;
        bound.binding.check_plain_room(plain.as_deref())?;
        if let Some(plain) = plain {
            self.with_words(entry, |words| bound.binding.scatter(words, plain));
        }
        Ok(self.info(entity, entry, bound))
    }

    /// The library's number for one of the engine's ticks.
    fn held_tick(&self, tick: u64) -> Result<u64> {
        let own = self.history.tick_settings().to_library(tick);
        ensure!(own >= self.history.horizon(), NotFound, "tick {tick} is before the history");
        Ok(own)
    }

    /// Calls `each` with the number of every entity that was in view at a tick, in rising order.
    pub fn for_each_at(&self, tick: u64, mut each: impl FnMut(u32)) -> Result<()> {
        let tick = self.held_tick(tick)?;
        self.history.store().entity_set().for_each(|entity| {
            if self.version(entity, tick).is_some() {
                each(entity);
            }
        });
        Ok(())
    }

    /// The state that an entity had at a tick, as far as that has arrived: it is sure if `known_tick` reaches the tick.
    pub fn read_at(&self, entity: u32, tick: u64, state: Option<&mut [u8]>) -> Result<EntityInfo> {
        let tick = self.held_tick(tick)?;
        let (entry, bound) = self.expect(entity, tick)?;
        bound.binding.check_room(state.as_deref())?;
        Ok(self.copy(entity, entry, bound, tick, state))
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
        Ok([
            self.copy(entity, from, bound, tick, first),
            self.copy(entity, to, bound, tick.max(to.tick), second),
        ])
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
    match layout.words() {
        ..=64 => fill(&mut [0; 64]),
        65..=256 => fill(&mut [0; 256]),
        257..=1024 => fill(&mut [0; 1024]),
        words => fill(&mut vec![0; words]),
    }
}
