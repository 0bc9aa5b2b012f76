//! Each entity as the engine has staged it, and the commits that turn that into versions.

use std::collections::VecDeque;

use super::changes::ChangeLog;
use super::look_alikes::{LookAlikes, MAX_SEARCHES};
use super::stored_entity::{StagedEntity, StoredEntity};
use super::variants::{Commit, Variants};
use super::versions::{NEVER, NO_VERSION, Version, Versions};
use crate::delta::{CodecLayoutId, StatePool, StateRef, copy_state, same_fields, same_state};
use crate::entity_map::EntityMap;
use crate::error::Result;
use crate::protocol::Protocol;
use crate::protocol::record::age_of;
use crate::protocol::timeline::{TickTime, Timeline};
use crate::schema::{Binding, Layout, OWN_WORDS, VECTOR, entity_word};

/// The last states of so many destroyed entities stay baselines past the history, since a number's next entity is often
/// the same thing again.
const KEPT_DEAD: usize = 1024;

/// What is staged for the next commit, and the versions that earlier commits made.
#[derive(Default)]
pub struct VersionStore {
    pub(super) pool: StatePool,
    versions: Versions,
    entities: EntityMap<StoredEntity>,
    variants: Variants,
    changes: ChangeLog,
    /// By type.
    look_alikes: Vec<LookAlikes>,
    timeline: Timeline,
    at: TickTime,
    previous_tick: u64,
    /// The tick since which game time has advanced by the last commit's interval.
    even_since: u64,
    /// The entities that the next commit looks at.
    dirty: Vec<u32>,
    /// Each destroyed entity's tick and number, oldest first.
    destroyed: VecDeque<(u64, u32)>,
    /// Whether a number that seems new may have been in use.
    has_forgotten: bool,
}

/// What the commits made.
impl VersionStore {
    /// The last commit.
    #[inline]
    pub fn at(&self) -> &TickTime {
        &self.at
    }

    /// The number of the commit before the last.
    #[inline]
    pub fn previous_tick(&self) -> u64 {
        self.previous_tick
    }

    /// How many ticks up to the last commit were as long as it.
    #[inline]
    pub fn even_age(&self) -> u16 {
        age_of(self.even_since, self.at.tick)
    }

    #[inline]
    pub fn timeline(&self) -> &Timeline {
        &self.timeline
    }

    #[inline]
    pub fn changes(&self) -> &ChangeLog {
        &self.changes
    }

    #[inline(always)]
    pub fn variants(&self) -> &Variants {
        &self.variants
    }

    #[inline(always)]
    pub fn version(&self, version: u32) -> &Version {
        &self.versions[version]
    }

    /// The version that had this index at `tick`, unless it has been freed.
    #[inline(always)]
    pub fn surviving(&self, version: u32, tick: u64) -> Option<&Version> {
        // One that was freed, or whose place was reused, has a later tick.
        self.versions.get(version).filter(|version| version.tick <= tick)
    }

    #[inline(always)]
    pub fn words(&self, version: u32) -> &[u32] {
        self.pool.get(self.version(version).state)
    }

    /// The public or full version of an entity that was live at the last commit.
    #[inline(always)]
    pub fn newest(&self, entity: u32, full: bool) -> u32 {
        self.entities[entity].newest[usize::from(full)]
    }

    /// The full version of every entity that was live at the last commit, in no order.
    pub fn live(&self) -> impl Iterator<Item = (u32, u32)> {
        let live = self.entities.iter().filter(|(_, stored)| stored.is_live);
        live.map(|(entity, stored)| (entity, stored.newest[1]))
    }

    /// The entity numbers that are in use or were within the history, in no order.
    pub fn numbers(&self) -> impl Iterator<Item = u32> {
        self.entities.iter().map(|(entity, _)| entity)
    }

    /// Whether the last commit destroyed an entity of this number.
    pub fn has_just_destroyed(&self, entity: u32) -> bool {
        self.entities.get(entity).is_some_and(|stored| stored.destroyed_at == self.at.tick)
    }

    /// What the entity of a version was to the same audience at an earlier tick of its life, within the history.
    #[inline(always)]
    pub fn version_before(&self, mut index: u32, tick: u64) -> u32 {
        loop {
            let version = self.version(index);
            if version.tick <= tick {
                return index;
            }
            index = version.previous[usize::from(version.codec_layout.is_private())];
        }
    }

    /// The entity's public or full version at `tick`, and the one after it.
    #[inline(always)]
    pub fn versions_at(&self, entity: u32, full: bool, tick: u64) -> Option<(u32, Option<&Version>)> {
        let mut index = self.entities.get(entity)?.newest[usize::from(full)];
        let mut later = None::<&Version>;
        loop {
            // A link may lead to a version that was freed, or whose place another has taken.
            let before = later.map_or(NEVER, |later| later.tick);
            let version = self.versions.get(index)?;
            if version.entity != entity || version.tick >= before {
                return None;
            }
            if version.tick <= tick {
                return (tick < version.replaced).then_some((index, later));
            }
            index = version.previous[usize::from(full)];
            later = Some(version);
        }
    }
}

/// What is staged.
impl VersionStore {
    /// A live entity as the engine has left it.
    #[inline(always)]
    pub fn staged(&self, entity: u32) -> Option<&StagedEntity> {
        self.entities.get(entity).map(|stored| &stored.staged).filter(|staged| staged.type_index.is_some())
    }

    /// The entities that the next commit leaves, in no order.
    pub fn staged_entities(&self) -> impl Iterator<Item = u32> {
        self.entities
            .iter()
            .filter(|(_, stored)| stored.staged.type_index.is_some())
            .map(|(entity, _)| entity)
    }

    #[inline(always)]
    pub fn type_of(&self, entity: u32) -> Option<usize> {
        self.entities.get(entity)?.staged.type_index.map(usize::from)
    }

    #[inline(always)]
    fn latest_state(&self, stored: &StoredEntity) -> StateRef {
        stored.staged.pending.unwrap_or_else(|| self.version(stored.newest[1]).state)
    }

    #[inline(always)]
    fn latest_of(&self, stored: &StoredEntity) -> &[u32] {
        self.pool.get(self.latest_state(stored))
    }

    /// The full state that the next commit would store for a live entity, the library's own words aside.
    #[inline]
    pub fn latest(&self, entity: u32) -> &[u32] {
        self.latest_of(&self.entities[entity])
    }

    /// A live entity's latest state to read, and a converted one to change.
    #[inline]
    pub fn latest_and_converted(&mut self, entity: u32, converted: StateRef) -> (&[u32], &mut [u32]) {
        let ([latest], converted) = self.pool.pair([self.latest_state(&self.entities[entity])], converted);
        (latest, converted)
    }

    /// The full state as of the last commit, if the entity existed then and has not been removed.
    #[inline]
    pub fn committed(&self, entity: u32) -> Option<&[u32]> {
        let stored = self.entities.get(entity).filter(|stored| stored.staged.is_born)?;
        Some(self.words(stored.newest[1]))
    }

    /// Converts an engine's struct without touching the world. The caller stages or releases the result.
    #[inline(always)]
    pub fn convert(&mut self, binding: &Binding, words: usize, state: &[u8]) -> Result<StateRef> {
        let converted = self.pool.allocate(words);
        let target = self.pool.get_mut(converted);
        target[words - VECTOR..].fill(0);
        binding.read_struct(state, target).inspect_err(|_| self.pool.release(converted))?;
        Ok(converted)
    }

    /// The generation that an entity will have after the commit of `tick`, unless it is gone by then.
    pub fn generation_after(&self, entity: u32, tick: u64) -> Option<u16> {
        self.entities.get(entity)?.generation_after(tick, self.has_forgotten)
    }

    /// Ties the references of the staged states to the entities that the commit of `tick` will leave.
    #[inline(never)]
    pub fn link_references(&mut self, bindings: &[Binding], tick: u64) {
        let Self { dirty, entities, versions, variants, pool, has_forgotten, .. } = self;
        let generations = |entity| entities.get(entity)?.generation_after(tick, *has_forgotten);
        let mut link = |entity: u32, state: StateRef, previous: Option<u32>| {
            let Some(type_index) = entities[entity].staged.type_index else { return };
            let links = &bindings[usize::from(type_index)].links;
            if let Some(previous) = previous {
                let ([previous], words) = pool.pair([versions[previous].state], state);
                links.link(Some(previous), words, &generations);
            } else {
                links.link(None, pool.get_mut(state), &generations);
            }
        };
        for &entity in &*dirty {
            let stored = &entities[entity];
            if let Some(state) = stored.staged.pending {
                link(entity, state, stored.staged.is_born.then_some(stored.newest[1]));
            }
        }
        variants.for_each_fresh(link);
    }

    /// Whether staging `state` would change nothing.
    #[inline(always)]
    pub fn holds(&self, entity: u32, type_index: usize, state: StateRef) -> bool {
        self.entities.get(entity).is_some_and(|stored| {
            stored.staged.type_index == Some(type_index as u16)
                && same_fields(self.latest_of(stored), self.pool.get(state))
        })
    }

    /// Marks an entity for the next commit.
    #[inline(always)]
    pub fn touch(&mut self, entity: u32) -> &mut StagedEntity {
        let stored = self.entities.get_or_insert_with(entity, || {
            self.changes.add_entity(entity);
            StoredEntity {
                staged: StagedEntity::default(),
                generation: 0,
                dirty: false,
                is_live: false,
                newest: [NO_VERSION; 2],
                destroyed_at: 0,
            }
        });
        if !std::mem::replace(&mut stored.dirty, true) {
            self.dirty.push(entity);
        }
        &mut stored.staged
    }

    #[inline(always)]
    pub fn stage(&mut self, entity: u32, type_index: usize, state: StateRef) {
        let staged = self.touch(entity);
        staged.type_index = Some(type_index as u16);
        if let Some(superseded) = staged.pending.replace(state) {
            self.pool.release(superseded);
        }
    }

    /// The variants to change, and the pool of their states.
    pub(super) fn variants_mut(&mut self) -> (&mut Variants, &mut StatePool) {
        (&mut self.variants, &mut self.pool)
    }

    pub fn remove(&mut self, entity: u32) {
        self.variants.remove(entity, &mut self.pool);
        let removed = std::mem::take(self.touch(entity));
        if let Some(state) = removed.pending {
            self.pool.release(state);
        }
    }
}

/// Commits.
impl VersionStore {
    /// Turns what was staged into versions.
    #[inline(always)]
    pub fn commit(&mut self, protocol: &Protocol, at: TickTime) {
        let history = u64::from(protocol.rules.history);
        if at.extrapolate(self.at.tick) != self.at.time {
            self.even_since = at.tick;
        } else if at.interval != self.at.interval {
            self.even_since = self.at.tick;
        }
        self.versions.begin_commit(at.tick - self.at.tick - 1);
        self.previous_tick = self.at.tick;
        self.at = at;
        self.timeline.insert(at, history + 1);
        self.changes.begin_commit();
        if self.look_alikes.is_empty() {
            self.look_alikes.resize_with(protocol.schema.entities.len(), LookAlikes::default);
        }
        let mut waiting = 0;
        for index in 0..self.dirty.len() {
            let entity = self.dirty[index];
            let stored = &self.entities[entity];
            let layout = stored.staged.type_index.map(|index| &protocol.schema.entities[usize::from(index)]);
            match layout {
                None => self.commit_removal(entity),
                Some(layout) if self.awaits_interval(layout, stored) => {
                    self.dirty[waiting] = entity;
                    waiting += 1;
                }
                Some(layout) => self.commit_state(protocol, layout, entity),
            }
        }
        self.dirty.truncate(waiting);
        if !self.variants.is_idle() {
            self.commit_variants(protocol);
        }
        self.changes.end_commit();
        self.find_sources(protocol);
        let oldest = at.tick.saturating_sub(history);
        self.versions.free_before(oldest, &mut self.pool);
        while self.destroyed.len() > KEPT_DEAD
            && let Some(&(tick, entity)) = self.destroyed.front().filter(|(tick, _)| *tick < oldest)
        {
            self.destroyed.pop_front();
            if let Some(stored) =
                self.entities.get(entity).filter(|it| !it.is_live && it.destroyed_at == tick)
            {
                stored.release_last(&mut self.versions, at.tick);
                self.has_forgotten = true;
                self.forget(entity);
            }
        }
    }

    #[inline(never)]
    fn commit_variants(&mut self, protocol: &Protocol) {
        let Self { variants, entities, versions, pool, changes, at, .. } = self;
        let commit = Commit { protocol, pool, versions, blank: Version::blank(at) };
        variants.commit(
            commit,
            |entity| entities[entity].newest[1],
            |entity| changes.note_version(entity, at.tick, false),
        );
    }

    /// In rising order, so that one birth can be the source of a later one.
    #[inline(always)]
    fn find_sources(&mut self, protocol: &Protocol) {
        let Self { changes, entities, versions, look_alikes, pool, at, .. } = self;
        for &entity in changes.born_or_finished().iter().take(MAX_SEARCHES) {
            let stored = &entities[entity];
            let born = stored.newest[0];
            let id = versions[born].codec_layout;
            if !stored.staged.is_finished {
                let look_alikes = &mut look_alikes[id.type_index()];
                let source = look_alikes.find(protocol.cpu, protocol.codec_layout(id), born, versions, pool);
                versions.set_source(born, source);
                look_alikes.add(born, at.tick);
            }
        }
    }

    fn forget(&mut self, entity: u32) {
        self.entities.remove(entity);
        self.changes.forget_entity(entity);
    }

    /// Whether the type's send interval keeps a change for a later commit. It keeps back no spawn, removal or teleport.
    #[inline(always)]
    fn awaits_interval(&self, layout: &Layout, stored: &StoredEntity) -> bool {
        let staged = &stored.staged;
        let interval = u64::from(layout.declared.send_interval);
        if interval == 1 || !staged.is_born || staged.is_exempt || staged.is_finished {
            return false;
        }
        let [public, full] = stored.newest;
        let is_recent = |version| self.at.tick < self.version(version).tick + interval;
        // A private change must not delay a public one, or others could tell of it.
        let committed = self.words(full);
        let public_words = OWN_WORDS..layout.public_words;
        let is_private =
            |state| self.pool.get(state)[public_words.clone()] == committed[public_words.clone()];
        is_recent(full)
            && committed[entity_word::TELEPORTS] == u32::from(staged.teleports)
            && (is_recent(public)
                || (committed[entity_word::SHIFT] == 0 && staged.pending.is_none_or(is_private)))
    }

    fn commit_removal(&mut self, entity: u32) {
        let stored = &mut self.entities[entity];
        stored.dirty = false;
        if stored.is_live {
            stored.end_life(&mut self.versions, self.at.tick);
            self.changes.note_life(entity, false, true, false);
            self.destroyed.push_back((self.at.tick, entity));
        } else if stored.newest[1] == NO_VERSION {
            self.forget(entity);
        }
    }

    /// Gives a new entity its generation, and ends the life of the one that it replaces.
    fn commit_birth(&mut self, entity: u32) {
        let stored = &mut self.entities[entity];
        stored.generation = stored.generation_at_birth(self.at.tick, self.has_forgotten);
        stored.staged.is_born = true;
        self.changes.note_life(entity, true, stored.is_live, stored.staged.is_finished);
        if stored.is_live {
            stored.end_life(&mut self.versions, self.at.tick);
        }
        if stored.newest[1] != NO_VERSION {
            stored.release_last(&mut self.versions, self.at.tick);
        }
    }

    #[inline(always)]
    fn commit_state(&mut self, protocol: &Protocol, layout: &Layout, entity: u32) {
        let staged = self.entities[entity].staged;
        if !staged.is_born {
            self.commit_birth(entity);
        } else if staged.is_finished {
            self.changes.note_life(entity, false, false, true);
        }
        let Self { pool, versions, entities, at, .. } = self;
        let stored = &mut entities[entity];
        let previous = stored.newest;
        let was_live = std::mem::replace(&mut stored.is_live, true);
        stored.dirty = false;
        stored.staged.pending = None;
        let state =
            staged.pending.unwrap_or_else(|| copy_of(pool, versions[previous[1]].state, layout.words()));
        let words = pool.get_mut(state);
        words[entity_word::GENERATION] = stored.generation.into();
        words[entity_word::TELEPORTS] = staged.teleports.into();
        words[entity_word::SHIFT] = staged.shift(layout);

        // The version for `state`, unless the one before has that state already.
        let type_index = staged.type_index.unwrap_or(0).into();
        let mut advance = |pool: &mut StatePool, state: StateRef, full: bool| {
            let before = previous[usize::from(full)];
            if was_live {
                if same_state(pool.get(versions[before].state), pool.get(state)) {
                    pool.release(state);
                    return before;
                }
                versions.retire(before, at.tick);
            }
            let codec_layout = CodecLayoutId::new(type_index, full);
            versions.add(Version { state, codec_layout, entity, previous, ..Version::blank(at) })
        };
        stored.newest = if layout.has_private() {
            let public =
                copy_of(pool, state, protocol.codec_layout(CodecLayoutId::new(type_index, false)).words());
            pool.get_mut(public)[layout.public_words..].fill(0);
            [advance(pool, public, false), advance(pool, state, true)]
        } else {
            [advance(pool, state, false); 2]
        };
        if was_live && stored.newest[0] != previous[0] {
            self.look_alikes[type_index].add(stored.newest[0], at.tick);
        }
        if !was_live || stored.newest[1] != previous[1] {
            self.changes.note_version(entity, at.tick, !was_live || stored.newest[0] != previous[0]);
        }
    }
}

#[inline(always)]
fn copy_of(pool: &mut StatePool, state: StateRef, words: usize) -> StateRef {
    let copy = pool.allocate(words);
    let ([from], to) = pool.pair([state], copy);
    copy_state(from, to);
    copy
}
