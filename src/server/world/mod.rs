//! Owns all that is the same for every client: the entities and their history, the level, the keyed table, the effects,
//! and the settings and protocol that they are kept under.
//!
//! In: the engine's states and changes, and the end of each tick. Out: read-only access for whoever builds snapshots,
//! and rewinds. It knows clients only by id, and reaches them only through [`Controllers`].

mod attributes;
mod changes;
mod delta_key;
mod effects;
mod entities;
mod immediate;
mod look_alikes;
mod rewind;
mod schedule;
mod store;
mod stored_entity;
mod table;
mod variants;
mod versions;

pub use attributes::Controllers;
pub use changes::{FreshVersions, LifeEvents};
pub use delta_key::DeltaKey;
pub use effects::{EffectInput, EffectKey, EffectKind, EffectOptions, EffectReach};
pub use entities::{Audience, Slots};
pub use rewind::Rewound;
pub use store::VersionStore;
pub use table::VersionedTable;
pub use versions::{NEVER, NO_SOURCE, NO_VERSION, Version};

use std::sync::Arc;

use crate::error::{Result, ensure};
use crate::listing::Listing;
use crate::protocol::Protocol;
use crate::protocol::control::TableUpdate;
use crate::protocol::level::Level;
use crate::protocol::message::{Delivery, Envelope};
use crate::protocol::tempo::{Tempo, TickSettings};
use crate::protocol::timeline::TickTime;
use crate::server::client_id::ClientId;
use crate::server::config::{ServerConfig, tick_interval_of};
use crate::time::{Micros, check_time};
use crate::visibility::{Scene, check_distance, check_position};
use effects::Effects;
use entities::EntityRegistry;
use schedule::TickSchedule;

/// What every client's snapshot is built from. It is only read while they are built.
pub struct World {
    config: ServerConfig,
    protocol: Protocol,
    schema_bytes: Vec<u8>,
    entities: EntityRegistry,
    table: VersionedTable,
    effects: Effects,
    schedule: TickSchedule,
    level: Arc<Level>,
    epoch: u32,
    starts_level: bool,
    committed_at: Micros,
}

impl World {
    pub fn new(config: &ServerConfig, protocol: Protocol) -> Result<Self> {
        Ok(Self {
            config: config.clone(),
            schema_bytes: protocol.schema.to_bytes(),
            entities: EntityRegistry::new(&protocol, config)?,
            schedule: TickSchedule::new(protocol.rules.tick_interval),
            protocol,
            table: VersionedTable::default(),
            effects: Effects::default(),
            level: Arc::default(),
            epoch: 1,
            starts_level: true,
            committed_at: 0,
        })
    }

    #[inline]
    pub fn config(&self) -> &ServerConfig {
        &self.config
    }

    #[inline]
    pub fn protocol(&self) -> &Protocol {
        &self.protocol
    }

    /// The schema as clients and model files get it.
    #[inline]
    pub fn schema_bytes(&self) -> &[u8] {
        &self.schema_bytes
    }

    #[inline]
    pub fn entities(&self) -> &EntityRegistry {
        &self.entities
    }

    #[inline]
    pub fn entities_mut(&mut self) -> &mut EntityRegistry {
        &mut self.entities
    }

    #[inline]
    pub fn store(&self) -> &VersionStore {
        self.entities.store()
    }

    #[inline]
    pub fn scene(&self) -> &Scene {
        self.entities.scene()
    }

    #[inline]
    pub fn table(&self) -> &VersionedTable {
        &self.table
    }

    #[inline]
    pub fn effects(&self) -> &Effects {
        &self.effects
    }

    #[inline]
    pub fn level(&self) -> &Arc<Level> {
        &self.level
    }

    /// Counts the levels, from 1.
    #[inline]
    pub fn epoch(&self) -> u32 {
        self.epoch
    }

    /// Whether the next commit is a level's first.
    #[inline]
    pub fn starts_level(&self) -> bool {
        self.starts_level
    }

    /// The link's clock at the last commit.
    #[inline]
    pub fn committed_at(&self) -> Micros {
        self.committed_at
    }

    /// The number of the last commit.
    #[inline]
    pub fn tick(&self) -> u64 {
        self.store().at().tick
    }

    /// The number that the next commit will have.
    #[inline]
    pub fn upcoming_tick(&self) -> u64 {
        self.schedule.upcoming()
    }

    #[inline]
    pub fn tick_settings(&self) -> TickSettings {
        self.schedule.settings()
    }

    #[inline]
    pub fn tempo(&self) -> &Tempo {
        self.schedule.tempo()
    }

    /// As of the last commit. That of the protocol's rules stays as it was at first.
    #[inline]
    pub fn tick_interval(&self) -> Micros {
        self.tempo().interval()
    }

    pub fn set_tick(&mut self, number: u64) -> Result<()> {
        self.schedule.renumber(number, (!self.starts_level).then_some(self.tick()))
    }

    pub fn set_tick_rate(&mut self, tick_rate: f64) -> Result<()> {
        self.schedule.set_interval(tick_interval_of(tick_rate)?);
        Ok(())
    }

    #[inline]
    pub fn set_many(
        &mut self,
        entities: Slots<'_>,
        type_index: usize,
        states: &[u8],
        stride: usize,
        controllers: &mut impl Controllers,
    ) -> Result<()> {
        self.entities.set_many(&self.protocol, entities, type_index, states, stride, controllers)
    }

    pub fn set_controller(
        &mut self,
        entity: u32,
        client: Option<ClientId>,
        controllers: &mut impl Controllers,
    ) -> Result<()> {
        self.entities.set_controller(&self.protocol, entity, client, controllers)
    }

    pub fn set_group(&mut self, entity: u32, group: u32, controllers: &impl Controllers) -> Result<()> {
        self.entities.set_group(&self.protocol, entity, group, controllers)
    }

    pub fn set_for(&mut self, entity: u32, client: ClientId, state: Option<&[u8]>) -> Result<()> {
        self.entities.set_for(&self.protocol, entity, client, state, false)
    }

    pub fn submit(
        &mut self,
        entity: u32,
        client: ClientId,
        type_index: usize,
        state: &[u8],
        controllers: &mut impl Controllers,
    ) -> Result<()> {
        self.entities.submit(&self.protocol, entity, client, type_index, state, controllers)
    }

    pub fn quantize(&mut self, type_index: usize, state: &mut [u8]) -> Result<()> {
        self.entities.quantize(&self.protocol, type_index, state)
    }

    pub fn rewind(&self, entity: u32, time: Micros, state: Option<&mut [u8]>) -> Result<Rewound> {
        let rewound = self.entities.rewind(&self.protocol, entity, time, state)?;
        Ok(Rewound { tick: self.tick_settings().to_engine(rewound.tick), ..rewound })
    }

    pub fn rewind_many(
        &mut self,
        type_index: usize,
        time: Micros,
        among: Option<&[u32]>,
        listing: &mut Listing<'_>,
    ) {
        self.entities.rewind_many(&self.protocol, type_index, time, among, listing);
    }

    /// Starts a level, with no entities, map or effects. The table stays.
    pub fn set_level(&mut self, level: &Level, controllers: &mut impl Controllers) -> Result<()> {
        level.check()?;
        self.entities.clear(controllers)?;
        self.level = Arc::new(level.clone());
        self.epoch += 1;
        self.starts_level = true;
        self.effects.clear();
        Ok(())
    }

    /// Sets a value of the keyed table. Returns the update, unless the key had that value already.
    pub fn set_table<'a>(
        &mut self,
        key: u16,
        value: &'a [u8],
        timed: bool,
    ) -> Result<Option<TableUpdate<'a>>> {
        let update = TableUpdate { key, tick: self.upcoming_tick(), timed, value };
        let before = self.table.last_change();
        self.table.set(update)?;
        Ok((self.table.last_change() != before).then_some(update))
    }

    /// Keeps a message for the clients whose next snapshot finds them within `reach`.
    pub fn add_effect(
        &mut self,
        reach: EffectReach,
        delivery: Delivery,
        envelope: &Envelope<'_>,
    ) -> Result<()> {
        let unborn = self.check_reach(reach)?;
        self.effects.push_message(reach, unborn, delivery, envelope)
    }

    /// Keeps a struct for the clients whose next snapshot finds them within `reach`.
    pub fn add_typed_effect(
        &mut self,
        reach: EffectReach,
        options: EffectOptions<'_>,
        type_index: usize,
        state: &[u8],
    ) -> Result<()> {
        let unborn = self.check_reach(reach)?;
        let tick = self.upcoming_tick();
        self.effects.push_typed(tick, reach, unborn, options, type_index, |words| {
            self.entities.convert_effect(&self.protocol, tick, type_index, state, words)
        })
    }

    /// Returns the entity whose viewers it reaches, if no commit has seen that.
    fn check_reach(&self, reach: EffectReach) -> Result<Option<u32>> {
        let mut unborn = None;
        match reach {
            EffectReach::Viewers(entity) => {
                self.entities.type_of(entity)?;
                unborn = self.store().committed(entity).is_none().then_some(entity);
            }
            EffectReach::Near(position, range) => {
                check_position(position)?;
                check_distance("range", range)?;
            }
            _ => {}
        }
        Ok(unborn)
    }

    /// Gives these clients the effects for the viewers of an entity that no commit will see.
    pub fn list_viewers(&mut self, entity: u32, viewers: &[ClientId]) {
        self.effects.list_viewers(entity, viewers);
    }

    /// After a commit's snapshots, removes the entities that it finished, and drops the effects that are too old
    /// for the next.
    #[inline]
    pub fn begin_next_tick(&mut self, controllers: &mut impl Controllers) {
        self.entities.remove_finished(controllers);
        if !self.effects.is_empty() {
            self.effects.forget_expired(self.schedule.tempo().pace_of(self.tick() + 1));
        }
    }

    /// The tick that a commit at game time `time` would make, if that time is valid.
    #[inline]
    pub fn next_tick(&self, time: Micros, jump: bool) -> Result<TickTime> {
        let before = self.store().at();
        let tick = self.upcoming_tick();
        check_time("game time", time)?;
        if jump || self.starts_level {
            return Ok(TickTime { tick, time, interval: self.tick_interval(), jumped_at: tick });
        }
        ensure!(
            time >= before.time,
            Argument,
            "game time went back from {} to {time} without the jump flag",
            before.time
        );
        let passed = time - before.time;
        let interval = if tick == before.tick + 1 { passed } else { passed / (tick - before.tick) as Micros };
        Ok(TickTime { tick, time, interval, jumped_at: before.jumped_at })
    }

    /// Ends the tick `at`, at `now` on the link's clock. Returns whether the tick rate has changed.
    #[inline]
    pub fn commit(&mut self, at: TickTime, now: Micros) -> bool {
        self.committed_at = now;
        self.starts_level = false;
        let Self { entities, protocol, .. } = self;
        protocol.cpu.tuned(
            #[inline(always)]
            || entities.commit(protocol, at),
        );
        let store = self.entities.store();
        let pace = self.schedule.tempo().pace_of(at.tick);
        if at.tick != store.previous_tick() + 1 {
            self.effects.move_to(at.tick, store.previous_tick());
            self.effects.forget_expired(pace);
        }
        self.effects.on_commit(at, pace, store.changes().life_events());
        self.schedule.on_commit()
    }
}
