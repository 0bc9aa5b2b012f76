//! The plain reads: unblended states with their times.

use super::catalog::{Catalog, Known};
use super::replica::Replica;
use super::store::Entry;
use crate::error::{Result, error};
use crate::protocol::sampling::Sampling;
use crate::schema::{Layout, MAX_LANES};
use crate::time::Micros;

/// What is known of the state that a read gave.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct EntityInfo {
    /// An index into the client's types.
    pub type_index: usize,
    /// Differs between the successive occupants of a slot.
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
    pub(super) catalog: &'a Catalog,
    pub(super) replica: &'a Replica,
}

impl<'a> Entities<'a> {
    /// The version that stood at `tick`, if this build knows its type.
    #[inline]
    pub(super) fn version(&self, slot: u32, tick: u64) -> Option<(&'a Entry, &'a Known)> {
        let entry = self.replica.store.at(slot, tick).filter(|entry| entry.is_version())?;
        Some((entry, self.catalog.known[entry.codec_layout.type_index()].as_ref()?))
    }

    #[inline]
    pub(super) fn expect(&self, slot: u32, tick: u64) -> Result<(&'a Entry, &'a Known)> {
        self.version(slot, tick).ok_or_else(|| error!(const NotFound, "the entity is not in view"))
    }

    #[inline(always)]
    pub(super) fn sampling(&self, entry: &Entry) -> Sampling {
        Sampling::of(&self.catalog.protocol, entry.codec_layout, self.replica.store.words(entry), entry.tick)
    }

    /// The last tick at which a version is known to have stood.
    #[inline]
    pub(super) fn known_through(&self, entry: &Entry) -> u64 {
        let next = self.replica.store.newer(entry).map_or(u64::MAX, |newer| newer.tick);
        entry.last.max(self.replica.complete.before(next)).min(next - 1)
    }

    #[inline]
    pub(super) fn info(&self, slot: u32, entry: &Entry, known: &Known) -> EntityInfo {
        self.info_through(slot, entry, known, self.known_through(entry))
    }

    /// As [`Entities::info`], for a caller that has [`Entities::known_through`] already.
    #[inline(always)]
    pub(super) fn info_through(
        &self,
        slot: u32,
        entry: &Entry,
        known: &Known,
        known_tick: u64,
    ) -> EntityInfo {
        // A send interval may be keeping back a change of the last few ticks.
        let known_tick = (known_tick + 1).saturating_sub(self.sampling(entry).window()).max(entry.tick);
        EntityInfo {
            type_index: known.index,
            generation: entry.generation,
            teleports: self.replica.store.teleports(entry) as u16,
            tick: entry.tick,
            time: entry.time,
            known_tick,
            known_time: self.replica.timeline.time_of(known_tick),
            private: entry.codec_layout.is_private(),
            controlled: self.replica.authority.controlled.entities().contains(&slot),
            predicted: false,
            extrapolated: false,
        }
    }

    /// Runs `with` on the version's full state: lanes that its audience lacks have their defaults.
    #[inline(always)]
    pub(super) fn with_words<R>(&self, entry: &Entry, with: impl FnOnce(&[u32]) -> R) -> R {
        let (layout, words) = (
            &self.catalog.protocol.schema.entities[entry.codec_layout.type_index()],
            self.replica.store.words(entry),
        );
        if entry.codec_layout.is_private() || !layout.has_private() {
            with(words)
        } else {
            with_defaults(layout, words, with)
        }
    }

    #[inline]
    fn copy(&self, slot: u32, entry: &Entry, known: &Known, state: Option<&mut [u8]>) -> EntityInfo {
        if let Some(state) = state {
            self.with_words(entry, |words| known.binding.scatter(words, state));
        }
        self.info(slot, entry, known)
    }

    /// The newest state of an entity. Without `state`, only what is known of it.
    #[inline]
    pub fn latest(&self, slot: u32, state: Option<&mut [u8]>) -> Result<EntityInfo> {
        let (entry, known) = self.expect(slot, u64::MAX)?;
        known.binding.check_room(state.as_deref())?;
        Ok(self.copy(slot, entry, known, state))
    }

    /// The states at or before a game time, and after it. With no later state of the same entity, both are the earlier.
    pub fn pair(&self, slot: u32, time: Micros, states: [Option<&mut [u8]>; 2]) -> Result<[EntityInfo; 2]> {
        let tick = self
            .replica
            .timeline
            .tick_at(time)
            .ok_or_else(|| error!(const NotFound, "the time is before the history"))?;
        let (from, known) = self.expect(slot, tick)?;
        states.iter().try_for_each(|state| known.binding.check_room(state.as_deref()))?;
        let to = self.replica.store.newer(from).filter(|to| to.is_same_entity(from)).unwrap_or(from);
        let [first, second] = states;
        Ok([self.copy(slot, from, known, first), self.copy(slot, to, known, second)])
    }

    /// Calls `each` with the slot of every entity that is in view as of the newest records, in rising order.
    pub fn for_each_latest(&self, mut each: impl FnMut(u32)) {
        self.replica
            .store
            .known
            .for_each(|slot| self.version(slot, u64::MAX).into_iter().for_each(|_| each(slot)));
    }
}

/// Out of line, so that other reads do not set up its large stack frame.
#[inline(never)]
fn with_defaults<R>(layout: &Layout, public: &[u32], with: impl FnOnce(&[u32]) -> R) -> R {
    let fill = |full: &mut [u32]| {
        full[..layout.words()].copy_from_slice(&layout.defaults);
        full[..layout.public_lanes].copy_from_slice(&public[..layout.public_lanes]);
        with(&full[..layout.words()])
    };
    if layout.words() <= 64 { fill(&mut [0; 64]) } else { fill(&mut [0; MAX_LANES]) }
}
