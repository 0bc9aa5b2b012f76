//! The entities and their recent versions, stored once for all clients.

use std::collections::VecDeque;

use crate::delta::{CodecLayoutId, StatePool, StateRef, copy_state, same_fields, same_state};
use crate::error::Result;
use crate::protocol::Protocol;
use crate::protocol::timeline::{TickTime, Timeline};
use crate::schema::{Binding, OWN_WORDS, VECTOR, entity_word};

pub const NO_VERSION: u32 = u32::MAX;
pub const NEVER: u64 = u64::MAX;
/// Ticks whose times are kept: enough for any record that can still be acked.
pub const TIMELINE_SPAN: u64 = 1024;

/// One state of one entity, as one audience sees it.
#[derive(Clone, Copy)]
pub struct Version {
    /// Its commit tick; [`NEVER`] once it is freed.
    pub tick: u64,
    pub replaced: u64,
    pub state: StateRef,
    pub codec_layout: CodecLayoutId,
    pub entity: u32,
    /// The entity's public and full version before this one, if those have not been freed since.
    previous: [u32; 2],
}

/// An entity's current version for one audience.
#[derive(Clone, Copy)]
pub struct Track {
    pub tick: u64,
    pub version: u32,
    /// Counts the versions made before it in its tick.
    pub ordinal: u32,
    pub codec_layout: CodecLayoutId,
    pub generation: u16,
    /// For how many ticks in a row before its own the entity got a version of this codec layout.
    pub run: u16,
}

const NO_TRACK: Track =
    Track { tick: 0, version: NO_VERSION, ordinal: 0, codec_layout: CodecLayoutId(0), generation: 0, run: 0 };

/// An entity number as the engine has left it since the last commit.
#[derive(Clone, Copy)]
pub struct StagedEntity {
    pub type_index: Option<u16>,
    pub generation: u16,
    pub teleports: u16,
    /// Whether a commit has seen the entity, and given it its generation.
    pub is_born: bool,
    /// The milliseconds by which clients show it late.
    pub lag: i8,
    /// Whether its type's send interval does not hold for it.
    is_exempt: bool,
    dirty: bool,
    pending: Option<StateRef>,
    /// The newest public and full version, which outlive the entity for rewinding.
    newest: [u32; 2],
}

const EMPTY: StagedEntity = StagedEntity {
    type_index: None,
    generation: 0,
    teleports: 0,
    is_born: false,
    lag: 0,
    is_exempt: false,
    dirty: false,
    pending: None,
    newest: [NO_VERSION; 2],
};

/// The generation after `last`: the tick of birth, which costs almost no bits. It moves on by less than a
/// quarter of its range, so that close successors always differ.
fn successor(last: u16, tick: u64) -> u16 {
    if (1..1 << 14).contains(&(tick as u16).wrapping_sub(last)) { tick as u16 } else { last.wrapping_add(1) }
}

/// Which of 64 entities got a version in the last tick in which any did, and the tick before that.
#[derive(Clone, Copy, Default)]
struct ChangedEntities {
    entities: u64,
    tick: u64,
    earlier_tick: u64,
}

/// What is staged for the next commit, and the versions that earlier commits made.
#[derive(Default)]
pub struct VersionStore {
    pub(super) pool: StatePool,
    versions: Vec<Version>,
    /// Each entity's public and full track; they are one if the type has no private fields.
    tracks: Vec<[Track; 2]>,
    pub(super) staged: Vec<StagedEntity>,
    timeline: Timeline,
    at: TickTime,
    ordinals: u32,
    changes: Vec<ChangedEntities>,
    dirty: Vec<u32>,
    free_versions: Vec<u32>,
    /// Replaced versions, oldest first.
    retired: VecDeque<u32>,
}

impl VersionStore {
    /// The last commit.
    #[inline]
    pub fn at(&self) -> &TickTime {
        &self.at
    }

    #[inline]
    pub fn timeline(&self) -> &Timeline {
        &self.timeline
    }

    #[inline]
    pub fn versions(&self) -> &[Version] {
        &self.versions
    }

    /// Each entity's public and full track.
    #[inline]
    pub fn tracks(&self) -> &[[Track; 2]] {
        &self.tracks
    }

    /// How many versions the last commit made.
    #[inline]
    pub fn ordinals(&self) -> u32 {
        self.ordinals
    }

    /// The entities that the next commit looks at.
    #[inline]
    pub fn dirty(&self) -> &[u32] {
        &self.dirty
    }

    #[inline]
    pub fn type_of(&self, entity: u32) -> Option<usize> {
        self.staged.get(entity as usize)?.type_index.map(usize::from)
    }

    #[inline(always)]
    pub fn words(&self, version: u32) -> &[u32] {
        self.pool.get(self.versions[version as usize].state)
    }

    /// The entity's public or full version at `tick`, and the one after it.
    #[inline(always)]
    pub fn versions_at(&self, entity: u32, full: bool, tick: u64) -> Option<(u32, Option<&Version>)> {
        let mut index = self.staged.get(entity as usize)?.newest[usize::from(full)];
        let mut later = None::<&Version>;
        loop {
            // A link may lead to a version that was freed, or whose place another has taken.
            let before = later.map_or(NEVER, |later| later.tick);
            let version = self
                .versions
                .get(index as usize)
                .filter(|version| version.entity == entity && version.tick < before)?;
            if version.tick <= tick {
                return (tick < version.replaced).then_some((index, later));
            }
            index = version.previous[usize::from(full)];
            later = Some(version);
        }
    }

    /// Of the entities from `64 * word` on, at least those that have got a version after `tick`.
    #[inline(always)]
    pub fn changed_since(&self, word: u32, tick: u64) -> u64 {
        match self.changes[word as usize] {
            changes if changes.tick <= tick => 0,
            changes if changes.earlier_tick <= tick => changes.entities,
            _ => u64::MAX,
        }
    }

    /// The full state that the next commit would store, the library's own words aside.
    #[inline]
    pub fn latest(&self, entity: u32) -> Option<&[u32]> {
        let staged = self.staged.get(entity as usize).filter(|staged| staged.type_index.is_some())?;
        Some(staged.pending.map_or_else(|| self.words(staged.newest[1]), |state| self.pool.get(state)))
    }

    /// The full state as of the last commit, if the entity existed then.
    #[inline]
    pub fn committed(&self, entity: u32) -> Option<&[u32]> {
        let staged = self.staged.get(entity as usize).filter(|staged| staged.is_born)?;
        Some(self.words(staged.newest[1]))
    }

    /// Converts an engine's struct without touching the world. The caller stages or releases the result.
    #[inline(always)]
    pub fn convert(&mut self, binding: &Binding, words: usize, state: &[u8]) -> Result<StateRef> {
        let converted = self.pool.allocate(words);
        let target = self.pool.get_mut(converted);
        target[words - VECTOR..].fill(0);
        binding.gather(state, target).inspect_err(|_| self.pool.release(converted))?;
        Ok(converted)
    }

    /// Whether staging `state` would change nothing.
    #[inline(always)]
    pub fn holds(&self, entity: u32, type_index: usize, state: StateRef) -> bool {
        self.type_of(entity) == Some(type_index)
            && self.latest(entity).is_some_and(|latest| same_fields(latest, self.pool.get(state)))
    }

    /// Marks an entity for the next commit.
    #[inline(always)]
    pub fn touch(&mut self, entity: u32) -> &mut StagedEntity {
        if self.staged.len() <= entity as usize {
            crate::bits::rarely();
            self.staged.resize(entity as usize + 1, EMPTY);
            self.tracks.resize(entity as usize + 1, [NO_TRACK; 2]);
            self.changes.resize(entity as usize / 64 + 1, ChangedEntities::default());
        }
        let staged = &mut self.staged[entity as usize];
        if !std::mem::replace(&mut staged.dirty, true) {
            self.dirty.push(entity);
        }
        staged
    }

    #[inline]
    pub fn stage(&mut self, entity: u32, type_index: usize, state: StateRef) {
        let staged = self.touch(entity);
        staged.type_index = Some(type_index as u16);
        if let Some(superseded) = staged.pending.replace(state) {
            self.pool.release(superseded);
        }
    }

    #[inline]
    pub fn set_lag(&mut self, entity: u32, lag: i8) {
        if self.staged[entity as usize].lag != lag {
            self.touch(entity).lag = lag;
        }
    }

    pub fn set_exempt(&mut self, entity: u32, is_exempt: bool) {
        if self.staged[entity as usize].is_exempt != is_exempt {
            self.touch(entity).is_exempt = is_exempt;
        }
    }

    pub fn remove(&mut self, entity: u32) {
        let staged = self.touch(entity);
        let vacated =
            StagedEntity { generation: staged.generation, dirty: true, newest: staged.newest, ..EMPTY };
        let removed = std::mem::replace(staged, vacated);
        self.pool.release(removed.pending.unwrap_or_default());
    }

    /// Turns what was staged into versions.
    #[inline(always)]
    pub fn commit(&mut self, protocol: &Protocol, at: TickTime) {
        self.at = at;
        self.ordinals = 0;
        self.timeline.insert(at, TIMELINE_SPAN);
        let mut waiting = 0;
        for index in 0..self.dirty.len() {
            let entity = self.dirty[index];
            if self.awaits_interval(protocol, entity) {
                self.dirty[waiting] = entity;
                waiting += 1;
            } else {
                self.commit_entity(protocol, entity);
            }
        }
        self.dirty.truncate(waiting);
        let history = u64::from(protocol.rules.history);
        while let Some(&index) =
            self.retired.front().filter(|&&index| self.versions[index as usize].replaced + history < at.tick)
        {
            let version = &mut self.versions[index as usize];
            version.tick = NEVER;
            self.pool.release(version.state);
            self.free_versions.push(index);
            self.retired.pop_front();
        }
    }

    /// Whether the type's send interval keeps a change for a later commit. It keeps back no spawn, removal or teleport.
    #[inline(always)]
    fn awaits_interval(&self, protocol: &Protocol, entity: u32) -> bool {
        let staged = &self.staged[entity as usize];
        let [public, full] = &self.tracks[entity as usize];
        let Some(type_index) = staged.type_index else { return false };
        let layout = &protocol.schema.entities[usize::from(type_index)];
        let is_recent = |track: &Track| self.at.tick < track.tick + u64::from(layout.declared.send_interval);
        if !is_recent(full) || !staged.is_born || staged.is_exempt {
            return false;
        }
        // A private change must not delay a public one, or others could tell of it.
        let committed = self.words(full.version);
        let public_words = OWN_WORDS..layout.public_words;
        let is_private =
            |state| self.pool.get(state)[public_words.clone()] == committed[public_words.clone()];
        committed[entity_word::TELEPORTS] == u32::from(staged.teleports)
            && (is_recent(public)
                || (committed[entity_word::SHIFT] == 0 && staged.pending.is_none_or(is_private)))
    }

    #[inline(always)]
    fn commit_entity(&mut self, protocol: &Protocol, entity: u32) {
        let staged = &mut self.staged[entity as usize];
        if staged.type_index.is_some()
            && !std::mem::replace(&mut staged.is_born, true)
            && staged.newest[1] != NO_VERSION
        {
            staged.generation = successor(staged.generation, self.at.tick);
        }
        let next = *staged;
        let [public, full] = self.tracks[entity as usize];
        staged.dirty = false;
        staged.pending = None;
        let mut tracks = [NO_TRACK; 2];
        if let Some(type_index) = next.type_index.map(usize::from) {
            let layout = &protocol.schema.entities[type_index];
            let state = next
                .pending
                .unwrap_or_else(|| self.copy_of(self.versions[full.version as usize].state, layout.words()));
            let words = self.pool.get_mut(state);
            words[entity_word::GENERATION] = next.generation.into();
            words[entity_word::TELEPORTS] = next.teleports.into();
            let lifts_interval = next.is_exempt && layout.declared.send_interval > 1;
            let shift = if next.lag == 0 { lifts_interval.into() } else { -i32::from(next.lag) };
            words[entity_word::SHIFT] = shift as u32;
            let new = Track {
                tick: self.at.tick,
                codec_layout: CodecLayoutId::new(type_index, false),
                generation: next.generation,
                ..NO_TRACK
            };
            if layout.has_private() {
                let prefix = self.copy_of(state, protocol.codec_layout(new.codec_layout).words());
                self.pool.get_mut(prefix)[layout.public_words..].fill(0);
                tracks[0] = self.advance(entity, public, new, prefix);
                tracks[1] = self.advance(
                    entity,
                    full,
                    Track { codec_layout: CodecLayoutId::new(type_index, true), ..new },
                    state,
                );
            } else {
                tracks = [self.advance(entity, full, new, state); 2];
            }
            self.staged[entity as usize].newest = tracks.map(|track| track.version);
        }
        if full.version != tracks[1].version {
            self.retire(full.version);
        }
        if public.version != tracks[0].version && public.version != full.version {
            self.retire(public.version);
        }
        self.tracks[entity as usize] = tracks;
    }

    fn copy_of(&mut self, state: StateRef, words: usize) -> StateRef {
        let copy = self.pool.allocate(words);
        let (from, to) = self.pool.pair(state, copy);
        copy_state(from, to);
        copy
    }

    /// The track `new` with a version for `state`, unless `old` has that state already.
    #[inline(always)]
    fn advance(&mut self, entity: u32, old: Track, new: Track, state: StateRef) -> Track {
        if old.version != NO_VERSION
            && old.codec_layout == new.codec_layout
            && same_state(self.words(old.version), self.pool.get(state))
        {
            self.pool.release(state);
            return old;
        }
        let previous = self.staged[entity as usize].newest;
        let version = Version {
            tick: new.tick,
            replaced: NEVER,
            state,
            codec_layout: new.codec_layout,
            entity,
            previous,
        };
        let index = self.free_versions.pop().unwrap_or(self.versions.len() as u32);
        match self.versions.get_mut(index as usize) {
            Some(place) => *place = version,
            None => self.versions.push(version),
        }
        let changes = &mut self.changes[entity as usize / 64];
        if changes.tick != new.tick {
            *changes = ChangedEntities { entities: 0, tick: new.tick, earlier_tick: changes.tick };
        }
        changes.entities |= 1 << (entity % 64);
        self.ordinals += 1;
        let runs_on = old.tick + 1 == new.tick
            && old.version != NO_VERSION
            && (old.codec_layout, old.generation) == (new.codec_layout, new.generation);
        Track {
            version: index,
            ordinal: self.ordinals - 1,
            run: if runs_on { old.run.saturating_add(1) } else { 0 },
            ..new
        }
    }

    #[inline(always)]
    fn retire(&mut self, version: u32) {
        if version != NO_VERSION {
            self.versions[version as usize].replaced = self.at.tick;
            self.retired.push_back(version);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::successor;

    #[test]
    fn a_generation_is_the_tick_of_birth_unless_that_could_repeat_a_recent_one() {
        assert_eq!(successor(0, 900), 900);
        assert_eq!(successor(65_530, 65_540), 4);
        assert_eq!(successor(900, 900 + 65_536), 901);
        assert_eq!(successor(900, 899 + 65_536), 901);
    }
}
