//! The live entities: their states, controllers, groups and places.

use super::attributes::{Attributes, Controllers, EntityAttributes};
use super::immediate::ImmediateMode;
use super::rewind::{Rewound, rewind, rewind_many};
use super::store::VersionStore;
use super::stored_entity::StagedEntity;
use crate::delta::{CodecLayoutId, StateRef};
use crate::error::{Result, ensure, error};
use crate::listing::Listing;
use crate::protocol::timeline::TickTime;
use crate::protocol::{MAX_CONTROLLED, Protocol};
use crate::schema::{Binding, FlippableQuaternions, MAX_CIRCLES, UNCHECKED};
use crate::server::client_id::ClientId;
use crate::server::config::ServerConfig;
use crate::settings::check_range;
use crate::time::Micros;
use crate::visibility::{Map, Place, Position, Scene, Viewer, Viewpoint, check_position};

/// The entities of a bulk call.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub enum Slots<'a> {
    /// Consecutive entity numbers from this one on, and how many.
    Range(u32, usize),
    /// These entities.
    List(&'a [u32]),
}

impl Slots<'_> {
    pub(crate) fn len(&self) -> usize {
        match *self {
            Self::Range(_, count) => count,
            Self::List(entities) => entities.len(),
        }
    }

    #[inline]
    pub(crate) fn get(&self, index: usize) -> u32 {
        match *self {
            Self::Range(first, _) => {
                u32::try_from(index).map_or(u32::MAX, |index| first.saturating_add(index))
            }
            Self::List(entities) => entities[index],
        }
    }
}

/// Whom the visibility rules may show an entity to.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Audience<'a> {
    /// All but these; at first, all.
    Except(&'a [ClientId]),
    /// These and no others.
    Only(&'a [ClientId]),
}

/// Every entity's states, attributes and place, which are made and destroyed together.
pub struct EntityRegistry {
    store: VersionStore,
    scene: Scene,
    attributes: Attributes,
    /// Those to remove after the next commit. Some may have been removed already.
    finished: Vec<u32>,
    bindings: Vec<Binding>,
    has_references: bool,
    immediate: Option<ImmediateMode>,
    /// By type.
    flippable: Vec<FlippableQuaternions>,
    /// The states of a bulk call, until all are known to be valid.
    converted: Vec<(u32, StateRef)>,
    /// Those that a rewind of all looks at.
    numbers: Vec<u32>,
    max_entities: u32,
    fits_as_effect: Vec<bool>,
}

impl EntityRegistry {
    pub fn new(protocol: &Protocol, config: &ServerConfig) -> Result<Self> {
        let types = config.types.iter().zip(&protocol.schema.entities);
        let bindings: Vec<_> = types.map(|(own, layout)| Binding::new(own, layout)).collect::<Result<_>>()?;
        Ok(Self {
            store: VersionStore::default(),
            scene: Scene::default(),
            attributes: Attributes::default(),
            finished: Vec::new(),
            has_references: bindings.iter().any(|binding| !binding.links.is_empty()),
            bindings,
            immediate: config.immediate.then(ImmediateMode::default),
            flippable: protocol.schema.entities.iter().map(FlippableQuaternions::of).collect(),
            converted: Vec::new(),
            numbers: Vec::new(),
            max_entities: protocol.rules.max_entities,
            fits_as_effect: protocol
                .schema
                .entities
                .iter()
                .map(|layout| Protocol::fits_as_effect(layout, config.datagram_size as usize))
                .collect(),
        })
    }

    #[inline]
    pub fn store(&self) -> &VersionStore {
        &self.store
    }

    #[inline]
    pub fn scene(&self) -> &Scene {
        &self.scene
    }

    #[inline]
    pub fn attributes(&self, entity: u32) -> &EntityAttributes {
        self.attributes.get(entity)
    }

    /// Turns what was staged into versions.
    #[inline(always)]
    pub(super) fn commit(&mut self, protocol: &Protocol, at: TickTime) {
        if self.has_references {
            self.store.link_references(&self.bindings, at.tick);
        }
        self.store.commit(protocol, at);
    }

    /// Destroys every entity, and the map.
    pub(super) fn clear(&mut self, controllers: &mut impl Controllers) -> Result<()> {
        self.scene.set_map(&Map::default())?;
        for entity in Vec::from_iter(self.store.staged_entities()) {
            self.destroy(entity, controllers);
        }
        Ok(())
    }

    pub(super) fn rewind(
        &self,
        protocol: &Protocol,
        entity: u32,
        time: Micros,
        state: Option<&mut [u8]>,
    ) -> Result<Rewound> {
        rewind(protocol, &self.store, &self.bindings, entity, time, state)
    }

    pub(super) fn rewind_many(
        &mut self,
        protocol: &Protocol,
        type_index: usize,
        time: Micros,
        among: Option<&[u32]>,
        listing: &mut Listing<'_>,
    ) {
        if among.is_none() {
            self.numbers.clear();
            self.numbers.extend(self.store.numbers());
            self.numbers.sort_unstable();
        }
        let entities = among.unwrap_or(&self.numbers);
        rewind_many(protocol, &self.store, &self.bindings, type_index, entities, time, listing);
    }

    /// The size of an entity type's struct.
    #[inline]
    pub fn state_size(&self, type_index: usize) -> Result<usize> {
        let count = self.bindings.len();
        let binding = self.bindings.get(type_index);
        binding
            .map(|binding| binding.struct_size)
            .ok_or_else(|| error!(Argument, "there is no type {type_index}; the server has {count}"))
    }

    #[inline]
    pub fn check_entity(&self, entity: u32) -> Result<()> {
        let limit = self.max_entities;
        ensure!(entity < limit, Limit, "entity {entity} is beyond max_entities ({limit})");
        Ok(())
    }

    /// The type of a live entity.
    #[inline]
    pub fn type_of(&self, entity: u32) -> Result<usize> {
        self.store.type_of(entity).ok_or_else(|| error!(NotFound, "there is no entity {entity}"))
    }

    /// Sets many entities from structs that lie `stride` bytes apart. If any is refused, none is set.
    #[inline]
    pub(super) fn set_many(
        &mut self,
        protocol: &Protocol,
        entities: Slots<'_>,
        type_index: usize,
        states: &[u8],
        stride: usize,
        controllers: &mut impl Controllers,
    ) -> Result<()> {
        let size = self.state_size(type_index)?;
        let Some(last) = entities.len().checked_sub(1) else { return Ok(()) };
        let needed = last.checked_mul(stride).and_then(|start| start.checked_add(size));
        ensure!(
            needed.is_some_and(|needed| needed <= states.len()),
            Argument,
            "the states are shorter than count and stride say"
        );
        if !self.finished.is_empty() {
            (0..=last).try_for_each(|index| self.check_unfinished(entities.get(index)))?;
        }
        let cpu = protocol.cpu;
        let mut converted = std::mem::take(&mut self.converted);
        let result = cpu.tuned(
            #[inline(always)]
            || {
                let words = protocol.schema.entities[type_index].words();
                let mut rising_from = Some(0);
                for index in 0..=last {
                    let entity = entities.get(index);
                    self.check_entity(entity)?;
                    let store = &mut self.store;
                    let state = store
                        .convert(&self.bindings[type_index], words, &states[index * stride..][..size])
                        .map_err(|error| error.within(format_args!("entity {entity}")))?;
                    // Out of order, an entity may be named twice, and then the later state must win.
                    rising_from = rising_from.filter(|&from| entity >= from).map(|_| entity + 1);
                    if rising_from.is_some() && store.holds(entity, type_index, state) {
                        store.pool.release(state);
                    } else {
                        converted.push((entity, state));
                    }
                }
                Ok(())
            },
        );
        if !self.flippable[type_index].is_empty() {
            self.undo_flips(type_index, &converted);
        }
        for (entity, state) in converted.drain(..) {
            if result.is_err() {
                self.store.pool.release(state);
                continue;
            }
            if self.store.type_of(entity) != Some(type_index) {
                self.spawn(entity, controllers);
            }
            self.store.stage(entity, type_index, state);
        }
        self.converted = converted;
        if let Some(immediate) = self.immediate.as_mut().filter(|_| result.is_ok()) {
            immediate.note_set((0..=last).map(|index| entities.get(index)));
        }
        result
    }

    /// Gives converted states the signs that their entities' quaternions have. The commit drops any that are then no news.
    #[inline(never)]
    fn undo_flips(&mut self, type_index: usize, converted: &[(u32, StateRef)]) {
        for &(entity, state) in converted {
            // Prediction compares a controlled entity's words exactly.
            if self.store.type_of(entity) == Some(type_index) && self.attributes(entity).controller.is_none()
            {
                let (previous, state) = self.store.latest_and_converted(entity, state);
                self.flippable[type_index].undo_flips(previous, state);
            }
        }
    }

    fn spawn(&mut self, entity: u32, controllers: &mut impl Controllers) {
        if self.store.type_of(entity).is_some() {
            self.destroy(entity, controllers);
        }
        self.scene.add(entity);
    }

    /// Destroys an entity at the next commit, with all that was said of it. Its number is free at once.
    pub fn remove(&mut self, entity: u32, controllers: &mut impl Controllers) -> Result<()> {
        self.type_of(entity).map(|_| self.destroy(entity, controllers))
    }

    /// Makes an entity's state its last: the next commit stores it, and the one after destroys the entity.
    pub fn finish(&mut self, entity: u32) -> Result<()> {
        self.type_of(entity)?;
        if !std::mem::replace(&mut self.store.touch(entity).is_finished, true) {
            self.finished.push(entity);
        }
        Ok(())
    }

    fn is_finished(&self, entity: u32) -> bool {
        self.store.staged(entity).is_some_and(|staged| staged.is_finished)
    }

    fn check_unfinished(&self, entity: u32) -> Result<()> {
        ensure!(
            !self.is_finished(entity),
            State,
            "entity {entity} is finished; its number is free after the next commit"
        );
        Ok(())
    }

    #[inline]
    pub(super) fn remove_finished(&mut self, controllers: &mut impl Controllers) {
        while let Some(entity) = self.finished.pop() {
            if self.is_finished(entity) {
                self.destroy(entity, controllers);
            }
        }
    }

    fn destroy(&mut self, entity: u32, controllers: &mut impl Controllers) {
        if self.attributes.has(entity) {
            self.assign_controller(entity, None, controllers);
            self.attributes.remove(entity);
        }
        if let Some(immediate) = &mut self.immediate {
            immediate.note_destroyed(entity);
        }
        self.scene.remove(entity);
        self.store.remove(entity);
    }

    /// Says that an entity jumps in this tick, so that nothing blends between its old and new states.
    pub fn teleport(&mut self, entity: u32) -> Result<()> {
        self.type_of(entity)?;
        let staged = self.store.touch(entity);
        staged.teleports = staged.teleports.wrapping_add(1);
        Ok(())
    }

    /// Marks a controlled entity with how late to show it, in milliseconds.
    #[inline]
    pub fn set_lag(&mut self, entity: u32, lag: i8) {
        let store = &mut self.store;
        let Some(&StagedEntity { type_index: Some(type_index), lag: before, .. }) = store.staged(entity)
        else {
            return;
        };
        if lag == before {
            return;
        }
        let blender = &self.bindings[usize::from(type_index)].blender;
        let moves = |words: &[u32]| blender.is_moving(words);
        // At rest it only falls, so that it soon costs no more updates.
        if lag < before || moves(store.latest(entity)) || store.committed(entity).is_some_and(moves) {
            store.touch(entity).lag = lag;
        }
    }

    /// A group, and what a client controls, must show each tick's state.
    fn update_exemption(&mut self, entity: u32) {
        let attributes = self.attributes(entity);
        self.store.touch(entity).is_exempt = attributes.controller.is_some() || attributes.group != 0;
    }

    /// Gives an entity to a client, who sees it privately and predicts it; or to nobody.
    ///
    /// All that a client controls, with their groups, may take at most 31 KiB.
    pub(super) fn set_controller(
        &mut self,
        protocol: &Protocol,
        entity: u32,
        client: Option<ClientId>,
        controllers: &mut impl Controllers,
    ) -> Result<()> {
        self.type_of(entity)?;
        if let Some(client) = client {
            let held = controllers.controlled_by(client)?;
            let has_room = held.entities().len() < MAX_CONTROLLED || held.entities().contains(&entity);
            ensure!(has_room, Limit, "a client controls at most {MAX_CONTROLLED} entities");
        }
        let before = self.assign_controller(entity, client, controllers);
        self.attributes
            .check_unit(protocol, &self.store, entity, controllers)
            .inspect_err(|_| _ = self.assign_controller(entity, before, controllers))
    }

    pub fn assign_controller(
        &mut self,
        entity: u32,
        client: Option<ClientId>,
        controllers: &mut impl Controllers,
    ) -> Option<ClientId> {
        let before = self.attributes.replace_controller(entity, client);
        if before != client {
            self.store.touch(entity).lag = 0;
            self.update_exemption(entity);
        }
        for (client, controls) in [(before, false), (client, true)] {
            if let Some(client) = client {
                controllers.set_control(client, entity, self.scene.occupant(entity), controls);
            }
        }
        before
    }

    /// Puts an entity in a group whose members always arrive together; group 0 is none.
    pub(super) fn set_group(
        &mut self,
        protocol: &Protocol,
        entity: u32,
        group: u32,
        controllers: &impl Controllers,
    ) -> Result<()> {
        self.type_of(entity)?;
        let before = self.assign_group(entity, group);
        self.attributes
            .check_unit(protocol, &self.store, entity, controllers)
            .inspect_err(|_| _ = self.assign_group(entity, before))
    }

    fn assign_group(&mut self, entity: u32, group: u32) -> u32 {
        let before = self.attributes.replace_group(entity, group);
        if before != group {
            self.update_exemption(entity);
        }
        before
    }

    /// Rounds a struct as the wire would, so that the server steps from the values that clients predict from.
    pub(super) fn quantize(
        &mut self,
        protocol: &Protocol,
        type_index: usize,
        state: &mut [u8],
    ) -> Result<()> {
        self.state_size(type_index)?;
        let binding = &self.bindings[type_index];
        let store = &mut self.store;
        binding.check_size(state.len())?;
        let converted = store.convert(binding, protocol.schema.entities[type_index].words(), state)?;
        binding.write_struct(state, UNCHECKED, |plain| binding.scatter(store.pool.get(converted), plain));
        store.pool.release(converted);
        Ok(())
    }

    /// Fills `words` with the state of an effect, and then with its public state if the type has private fields.
    pub(super) fn convert_effect(
        &self,
        protocol: &Protocol,
        tick: u64,
        type_index: usize,
        state: &[u8],
        words: &mut Vec<u32>,
    ) -> Result<()> {
        self.state_size(type_index)?;
        let binding = &self.bindings[type_index];
        let layout = &protocol.schema.entities[type_index];
        binding.check_size(state.len())?;
        ensure!(
            self.fits_as_effect[type_index],
            Limit,
            "type '{}' is too large for an effect, which fits one datagram",
            layout.name()
        );
        words.clear();
        words.resize(layout.words(), 0);
        binding.read_struct(state, words)?;
        binding.links.link(None, words, &|entity| self.store.generation_after(entity, tick));
        if layout.has_private() {
            let public = protocol.codec_layout(CodecLayoutId::new(type_index, false));
            words.extend_from_within(..public.specs.len());
            words.resize(layout.words() + public.words(), 0);
        }
        Ok(())
    }

    /// Replaces the map, with every door closed. Entities and viewpoints keep their cluster and area numbers.
    pub fn set_map(&mut self, map: &Map<'_>) -> Result<()> {
        self.scene.set_map(map)
    }

    /// Opens or closes the door between two areas.
    pub fn set_door(&mut self, area: u32, other_area: u32, open: bool) -> Result<()> {
        self.scene.set_door(area, other_area, open)
    }

    /// Says where an entity is. An entity with no place is seen from anywhere.
    pub fn set_place(&mut self, entity: u32, place: &Place<'_>) -> Result<()> {
        self.type_of(entity)?;
        self.scene.set_place(entity, place).map_err(|error| error.within(format_args!("entity {entity}")))
    }

    /// Changes only the positions of many entities; `position` gives each by its index. If one is refused, none is set.
    pub fn set_positions(&mut self, entities: Slots<'_>, position: impl Fn(usize) -> Position) -> Result<()> {
        for index in 0..entities.len() {
            self.type_of(entities.get(index))?;
            check_position(position(index))?;
        }
        for index in 0..entities.len() {
            self.scene.set_position(entities.get(index), Some(position(index)));
        }
        Ok(())
    }

    pub fn set_viewpoints(&mut self, viewer: &mut Viewer, viewpoints: &[Viewpoint<'_>]) -> Result<()> {
        self.scene.set_viewpoints(viewer, viewpoints)
    }

    /// Limits whom the rules may show an entity to.
    pub fn set_audience(
        &mut self,
        entity: u32,
        audience: Audience<'_>,
        controllers: &impl Controllers,
    ) -> Result<()> {
        self.type_of(entity)?;
        let (Audience::Except(clients) | Audience::Only(clients)) = audience;
        for &client in clients {
            // Refuses a client that does not exist.
            controllers.controlled_by(client)?;
        }
        self.scene.set_audience(
            entity,
            clients.iter().map(|client| client.0),
            matches!(audience, Audience::Except(_)),
        );
        if let Some(immediate) = &mut self.immediate {
            immediate.note_audience(entity);
        }
        Ok(())
    }

    /// Says who gets the fields of one circle of an entity.
    pub fn set_circle(
        &mut self,
        entity: u32,
        circle: u32,
        clients: &[ClientId],
        controllers: &impl Controllers,
    ) -> Result<()> {
        self.type_of(entity)?;
        check_range("circle", circle, 1..=MAX_CIRCLES)?;
        clients.iter().try_for_each(|&client| controllers.controlled_by(client).map(drop))?;
        self.store.variants_mut().0.set_circle(entity, circle, clients);
        Ok(())
    }

    /// Gives one client a state of its own for an entity, or ends that. With `shares_equal` the usual state ends it too.
    pub(super) fn set_for(
        &mut self,
        protocol: &Protocol,
        entity: u32,
        client: ClientId,
        state: Option<&[u8]>,
        shares_equal: bool,
    ) -> Result<()> {
        let type_index = self.type_of(entity)?;
        let binding = &self.bindings[type_index];
        let convert = |state: &[u8]| {
            binding.check_size(state.len())?;
            self.store.convert(binding, protocol.schema.entities[type_index].words(), state)
        };
        let mut converted = state.map(convert).transpose()?;
        if let Some(usual) =
            converted.take_if(|state| shares_equal && self.store.holds(entity, type_index, *state))
        {
            self.store.pool.release(usual);
        }
        let (variants, pool) = self.store.variants_mut();
        if let Some(replaced) = variants.set_state(entity, client, converted) {
            pool.release(replaced);
        }
        Ok(())
    }

    /// In immediate mode: sets an entity as one client is to see it.
    pub(super) fn submit(
        &mut self,
        protocol: &Protocol,
        entity: u32,
        client: ClientId,
        type_index: usize,
        state: &[u8],
        controllers: &mut impl Controllers,
    ) -> Result<()> {
        let immediate =
            self.immediate.as_ref().ok_or_else(|| error!(State, "the server is not in immediate mode"))?;
        controllers.controlled_by(client)?;
        if immediate.is_set(entity) {
            let held = self.type_of(entity)?;
            ensure!(
                held == type_index,
                Argument,
                "entity {entity} has type {held} in this tick, not {type_index}"
            );
            self.set_for(protocol, entity, client, Some(state), true)?;
        } else {
            self.set_many(protocol, Slots::Range(entity, 1), type_index, state, 0, controllers)?;
        }
        if let Some(immediate) = &mut self.immediate {
            immediate.note_client(entity, client);
        }
        Ok(())
    }

    pub fn forget_client(&mut self, client: ClientId) {
        let (variants, pool) = self.store.variants_mut();
        variants.forget_client(client, pool);
    }

    /// In immediate mode, before a commit: gives an entity that was not set in this tick, while there is one.
    #[inline]
    pub fn next_unset(&mut self) -> Option<u32> {
        self.immediate.as_mut()?.next_unset(&mut self.store, &mut self.scene)
    }

    /// Weights an entity for all clients, or for the one whose viewer was looked up. A bad entity or priority is
    /// reported before a failed look-up.
    pub fn set_priority(
        &mut self,
        entity: u32,
        viewer: Option<Result<&mut Viewer>>,
        priority: f32,
    ) -> Result<()> {
        self.type_of(entity)?;
        check_range("priority", priority, 1e-3..=1e3)?;
        match viewer {
            Some(viewer) => viewer?
                .change_override(entity, self.scene.occupant(entity), |entry| entry.priority = priority),
            None => self.attributes.set_priority(entity, priority),
        }
        Ok(())
    }
}
