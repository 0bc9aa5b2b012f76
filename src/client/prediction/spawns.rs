//! Predicted spawns, from the step that makes one until the server's entity has taken it over, or has not come.
//!
//! A spawn has a local number at first. Once an entity with its key arrives, that gives its states and is hidden. When
//! the engine polls that entity's spawn event, the local number ends and the server's begins, so only one ever shows.

use crate::client::replica::Entities;
use crate::protocol::MAX_SPAWNS;
use crate::schema::SpawnKey;
use crate::time::{Micros, SECOND};

/// The numbers of predicted spawns start here, above every number that a server can use.
pub const FIRST_LOCAL_ENTITY: u32 = 1 << 30;

/// How long a spawn waits for its entity while ticks are incomplete. It is well over the wait of an overdue record.
const MAX_WAIT: Micros = 2 * SECOND;
/// An entity that took a spawn over is predicted for this long. Then the set's rules decide.
const FOLLOW_TIME: Micros = 10 * SECOND;

/// The entity that has a spawn's key.
#[derive(Clone, Copy)]
pub struct ServerEntity {
    pub entity: u32,
    pub generation: u16,
    pub born_at: u64,
    /// The first rollback tick at which it was gone.
    ended_at: Option<u64>,
}

/// A step, by both of its names.
#[derive(Clone, Copy, Default)]
pub struct StepId {
    pub command: u64,
    pub tick: u64,
}

impl StepId {
    pub fn index(self, by_tick: bool) -> u64 {
        if by_tick { self.tick } else { self.command }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Outcome {
    Open,
    Confirmed,
    Refused,
}

pub struct Spawn {
    local: u32,
    pub wire_type: usize,
    key: SpawnKey,
    /// The step that made it.
    pub step: StepId,
    /// The rollback tick when it was made. Its entity is born later.
    made_at: u64,
    /// The first rollback tick that had its command.
    applied_at: Option<u64>,
    pub server: Option<ServerEntity>,
    is_told: bool,
    outcome: Outcome,
}

impl Spawn {
    /// The number that the engine knows it by.
    pub fn number(&self) -> u32 {
        self.server.filter(|_| self.outcome == Outcome::Confirmed).map_or(self.local, |server| server.entity)
    }

    pub fn is_alive(&self) -> bool {
        self.outcome != Outcome::Refused && self.server.is_none_or(|server| server.ended_at.is_none())
    }

    fn is_unmatched(&self) -> bool {
        self.outcome == Outcome::Open && self.server.is_none()
    }
}

/// A spawn that the engine has yet to hear of, or of whose refusal.
pub struct SpawnNews {
    pub local: u32,
    pub wire_type: usize,
    pub tick: u64,
    pub is_refused: bool,
}

#[derive(Default)]
pub struct Spawns {
    /// In the order of their steps.
    spawns: Vec<Spawn>,
    made: u32,
    has_news: bool,
    /// The entities that are shown under a local number, with their generations. They rise.
    hidden: Vec<(u32, u16)>,
}

impl Spawns {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.spawns.is_empty()
    }

    pub fn alive(&self) -> impl Iterator<Item = &Spawn> {
        self.spawns.iter().filter(|spawn| spawn.is_alive())
    }

    pub fn server_entities(&self) -> impl Iterator<Item = u32> {
        self.alive().filter_map(|spawn| Some(spawn.server?.entity))
    }

    /// The living spawn that this entity has taken over.
    pub fn of_entity(&self, entity: u32, generation: u16) -> Option<&Spawn> {
        self.alive().find(|it| it.server.is_some_and(|it| (it.entity, it.generation) == (entity, generation)))
    }

    #[inline]
    pub fn hides_any(&self) -> bool {
        !self.hidden.is_empty()
    }

    pub fn hides(&self, entity: u32, generation: u16) -> bool {
        self.hidden.binary_search(&(entity, generation)).is_ok()
    }

    fn list_hidden(&mut self) {
        let open = self.spawns.iter().filter(|spawn| spawn.outcome == Outcome::Open);
        self.hidden.clear();
        self.hidden.extend(open.filter_map(|spawn| spawn.server.map(|it| (it.entity, it.generation))));
        self.hidden.sort_unstable();
    }

    /// The newest spawn with this key.
    pub fn find(&self, wire_type: usize, key: SpawnKey) -> Option<&Spawn> {
        let mut standing = self.spawns.iter().rev().filter(|spawn| spawn.outcome != Outcome::Refused);
        standing.find(|spawn| (spawn.wire_type, spawn.key) == (wire_type, key))
    }

    /// The number of the spawn that is added after so many others, if there is room for it.
    pub fn next_number(&self, others: usize) -> Option<u32> {
        let serial = self.made.wrapping_add(others as u32) % FIRST_LOCAL_ENTITY;
        (self.spawns.len() + others < MAX_SPAWNS).then_some(FIRST_LOCAL_ENTITY + serial)
    }

    pub fn add(&mut self, local: u32, wire_type: usize, key: SpawnKey, step: StepId, made_at: u64) {
        self.made = self.made.wrapping_add(1);
        self.has_news = true;
        self.spawns.push(Spawn {
            local,
            wire_type,
            key,
            step,
            made_at,
            applied_at: None,
            server: None,
            is_told: false,
            outcome: Outcome::Open,
        });
    }

    /// Notes that a replay has made a spawn again. Returns it, unless it is over.
    pub fn repeat(&mut self, number: u32, step: StepId) -> Option<&Spawn> {
        let index = self.spawns.iter().position(|spawn| spawn.number() == number && spawn.is_alive())?;
        let spawn = self.spawns.remove(index);
        self.spawns.push(Spawn { step, ..spawn });
        self.spawns.last()
    }

    /// Joins each spawn to the entity with its key, if that has arrived.
    pub fn match_arrivals(&mut self, entities: Entities<'_>) {
        if !self.spawns.iter().any(Spawn::is_unmatched) {
            return;
        }
        let history = entities.history();
        for (entity, birth) in history.spawn_events().unreported(history.store()) {
            let wire_type = birth.codec_layout.type_index();
            let Some(bound) = entities.bindings().bound(wire_type) else { continue };
            if !bound.comparison.has_key() || self.hides(entity, birth.generation) {
                continue;
            }
            let key = entities.with_words(birth, |words| bound.comparison.key(words));
            let mut open = self.spawns.iter_mut().filter(|it| it.is_unmatched() && it.made_at < birth.tick);
            if let Some(spawn) = open.find(|spawn| (spawn.wire_type, spawn.key) == (wire_type, key)) {
                let generation = birth.generation;
                spawn.server = Some(ServerEntity { entity, generation, born_at: birth.tick, ended_at: None });
                self.list_hidden();
            }
        }
    }

    /// Judges the spawns as of a new rollback point.
    pub fn settle(&mut self, rollback: StepId, entities: Entities<'_>, view_tick: u64) {
        let ticks = |time: Micros| (time / entities.tick_interval()) as u64;
        let complete = entities.history().ticks().newest_complete();
        let tick = rollback.tick;
        self.spawns.retain_mut(|spawn| {
            let is_given_up = match &mut spawn.server {
                None if spawn.step.command > rollback.command => false,
                None => {
                    // A server may make the entity in the tick after the command's.
                    let applied_at = *spawn.applied_at.get_or_insert(tick);
                    complete > applied_at || tick > applied_at + ticks(MAX_WAIT)
                }
                Some(server) => {
                    let version = entities.version(server.entity, tick);
                    if tick >= server.born_at
                        && version.is_none_or(|(it, _)| it.generation != server.generation)
                    {
                        server.ended_at.get_or_insert(tick);
                    }
                    if spawn.outcome == Outcome::Confirmed {
                        return server.ended_at.is_none() && tick <= server.born_at + ticks(FOLLOW_TIME);
                    }
                    // A life that arrives after the view has passed it has no events.
                    server.ended_at.is_some_and(|ended_at| view_tick > ended_at + ticks(MAX_WAIT))
                }
            };
            if is_given_up {
                spawn.outcome = Outcome::Refused;
                self.has_news = true;
            }
            true
        });
        self.list_hidden();
    }

    /// Refuses those that have no entity and that `is_missing` picks.
    pub fn refuse(&mut self, mut is_missing: impl FnMut(&Spawn) -> bool) {
        for spawn in self.spawns.iter_mut().filter(|spawn| spawn.is_unmatched()) {
            if is_missing(spawn) {
                spawn.outcome = Outcome::Refused;
                self.has_news = true;
            }
        }
    }

    /// Gives every spawn up, as when prediction is switched off.
    pub fn abandon(&mut self) {
        self.spawns.retain(|spawn| spawn.outcome != Outcome::Confirmed);
        for spawn in &mut self.spawns {
            spawn.outcome = Outcome::Refused;
        }
        self.has_news = true;
        self.hidden.clear();
    }

    /// Forgets every spawn with no event. Their numbers are not used again.
    pub fn clear(&mut self) {
        self.spawns.clear();
        self.hidden.clear();
    }

    /// Takes the server's number for the spawn that this entity has matched. Returns its local number.
    pub fn confirm(&mut self, entity: u32, generation: u16) -> Option<u32> {
        let mut open = self.spawns.iter_mut().filter(|spawn| spawn.outcome == Outcome::Open);
        let spawn =
            open.find(|it| it.server.is_some_and(|it| (it.entity, it.generation) == (entity, generation)))?;
        spawn.outcome = Outcome::Confirmed;
        let local = spawn.local;
        self.list_hidden();
        Some(local)
    }

    #[inline]
    pub fn take_news(&mut self) -> Option<SpawnNews> {
        if self.has_news { self.find_news() } else { None }
    }

    #[inline(never)]
    fn find_news(&mut self) -> Option<SpawnNews> {
        let index = self.spawns.iter().position(|spawn| !spawn.is_told || spawn.outcome == Outcome::Refused);
        self.has_news = index.is_some();
        let spawn = &mut self.spawns[index?];
        let is_refused = std::mem::replace(&mut spawn.is_told, true);
        let news =
            SpawnNews { local: spawn.local, wire_type: spawn.wire_type, tick: spawn.step.tick, is_refused };
        if is_refused {
            self.spawns.remove(index?);
        }
        Some(news)
    }
}
