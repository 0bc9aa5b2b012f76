//! The engine's calls on entities: their states, controllers and groups.

use super::{ClientId, ServerCore};
use crate::error::{Result, ensure, error};
use crate::protocol::{MAX_CONTROLLED, Protocol};

/// What the engine has said of a slot's occupant beside its state.
#[derive(Clone, Copy)]
pub struct Settings {
    pub controller: Option<ClientId>,
    /// Zero for none.
    pub group: u32,
    pub priority: f32,
}

const DEFAULT_SETTINGS: Settings = Settings { controller: None, group: 0, priority: 1.0 };

/// The entities of a bulk call.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub enum Slots<'a> {
    /// Consecutive slots from this one on, and how many.
    Range(u32, usize),
    /// These slots.
    List(&'a [u32]),
}

impl Slots<'_> {
    pub(crate) fn len(&self) -> usize {
        match *self {
            Self::Range(_, count) => count,
            Self::List(slots) => slots.len(),
        }
    }

    #[inline]
    pub(crate) fn get(&self, index: usize) -> u32 {
        match *self {
            Self::Range(first, _) => {
                u32::try_from(index).map_or(u32::MAX, |index| first.saturating_add(index))
            }
            Self::List(slots) => slots[index],
        }
    }
}

impl ServerCore {
    /// The size of an entity type's struct.
    #[inline]
    pub fn state_size(&self, type_index: usize) -> Result<usize> {
        let count = self.bindings.len();
        let binding = self.bindings.get(type_index);
        binding
            .map(|binding| binding.size)
            .ok_or_else(|| error!(Argument, "there is no type {type_index}; the server has {count}"))
    }

    #[inline]
    pub(super) fn check_slot(&self, slot: u32) -> Result<()> {
        let limit = self.shared.protocol.rules.max_entities;
        ensure!(slot < limit, Limit, "entity {slot} is beyond max_entities ({limit})");
        Ok(())
    }

    /// The type of a live entity.
    #[inline]
    pub fn type_of(&self, slot: u32) -> Result<usize> {
        self.shared.world.type_of(slot).ok_or_else(|| error!(NotFound, "there is no entity {slot}"))
    }

    /// Creates or updates an entity for the next commit. Another type in the same slot is another entity.
    #[inline]
    pub fn set(&mut self, slot: u32, type_index: usize, state: &[u8]) -> Result<()> {
        self.set_many(Slots::Range(slot, 1), type_index, state, 0)
    }

    /// Sets many entities from structs that lie `stride` bytes apart. If any is refused, none is set.
    #[inline]
    pub fn set_many(
        &mut self,
        slots: Slots<'_>,
        type_index: usize,
        states: &[u8],
        stride: usize,
    ) -> Result<()> {
        let size = self.state_size(type_index)?;
        let Some(last) = slots.len().checked_sub(1) else { return Ok(()) };
        let needed = last.checked_mul(stride).and_then(|start| start.checked_add(size));
        ensure!(
            needed.is_some_and(|needed| needed <= states.len()),
            Argument,
            "the states are shorter than count and stride say"
        );
        let cpu = self.shared.protocol.cpu;
        let mut converted = std::mem::take(&mut self.converted);
        let result = cpu.tuned(
            #[inline(always)]
            || {
                let words = self.shared.protocol.schema.entities[type_index].words();
                let mut rising_from = Some(0);
                for index in 0..=last {
                    let slot = slots.get(index);
                    self.check_slot(slot)?;
                    let world = &mut self.shared.world;
                    let state = world
                        .convert(&self.bindings[type_index], words, &states[index * stride..][..size])
                        .map_err(|error| error.within(format_args!("entity {slot}")))?;
                    // Out of order, a slot may be named twice, and then the later state must win.
                    rising_from = rising_from.filter(|&from| slot >= from).map(|_| slot + 1);
                    if rising_from.is_some() && world.holds(slot, type_index, state) {
                        world.pool.release(state);
                    } else {
                        converted.push((slot, state));
                    }
                }
                Ok(())
            },
        );
        for (slot, state) in converted.drain(..) {
            if result.is_err() {
                self.shared.world.pool.release(state);
                continue;
            }
            if self.shared.world.type_of(slot) != Some(type_index) {
                self.spawn(slot);
            }
            self.shared.world.stage(slot, type_index, state);
        }
        self.converted = converted;
        result
    }

    fn spawn(&mut self, slot: u32) {
        if self.shared.world.type_of(slot).is_some() {
            self.destroy(slot);
        }
        if self.shared.settings.len() <= slot as usize {
            self.shared.settings.resize(slot as usize + 1, DEFAULT_SETTINGS);
        }
        self.shared.scene.add(slot);
    }

    /// Destroys an entity at the next commit, with all that was said of it. Its slot is free at once.
    pub fn remove(&mut self, slot: u32) -> Result<()> {
        self.type_of(slot).map(|_| self.destroy(slot))
    }

    pub(super) fn destroy(&mut self, slot: u32) {
        self.assign_controller(slot, None);
        self.assign_group(slot, 0);
        self.shared.settings[slot as usize] = DEFAULT_SETTINGS;
        self.shared.scene.remove(slot);
        self.shared.world.remove(slot);
    }

    /// Says that an entity jumps in this tick, so that nothing blends between its old and new states.
    pub fn teleport(&mut self, slot: u32) -> Result<()> {
        self.type_of(slot)?;
        let staged = self.shared.world.touch(slot);
        staged.teleports = staged.teleports.wrapping_add(1);
        Ok(())
    }

    /// Marks each moving, controlled entity with how late to show it.
    pub(super) fn correct_skips(&mut self) {
        let (world, tick_interval) = (&mut self.shared.world, self.shared.protocol.rules.tick_interval);
        // An overloaded server's ticks are longer. A stall, or catching up after one, says nothing of that.
        let passed = (self.now - self.shared.committed_at).min(4 * tick_interval);
        self.tick_length = (self.tick_length + (passed - self.tick_length) / 16).max(tick_interval);
        let is_overloaded = self.tick_length > tick_interval + tick_interval / 50;
        let tick_length = if is_overloaded { self.tick_length } else { tick_interval };
        for connection in self.roster.iter_mut() {
            let commanded = connection.inbox.referee.end_tick();
            let lag = connection.inbox.skip_correction.end_tick(commanded, tick_length, tick_interval);
            for &slot in connection.controlled.entities() {
                let Some(type_index) = world.type_of(slot) else { continue };
                let states = [world.latest(slot), world.committed(slot)];
                let moves = states
                    .into_iter()
                    .flatten()
                    .any(|words| self.bindings[type_index].blender.is_moving(words));
                // At rest it only falls, so that it soon costs no more updates.
                world.set_lag(slot, if moves { lag } else { lag.min(world.staged[slot as usize].lag) });
            }
        }
    }

    /// A group, and what a client controls, must show each tick's state.
    fn update_exemption(&mut self, slot: u32) {
        let settings = &self.shared.settings[slot as usize];
        self.shared.world.set_exempt(slot, settings.controller.is_some() || settings.group != 0);
    }

    /// Gives an entity to a client, who sees it privately and predicts it; or to nobody.
    ///
    /// All that a client controls, with their groups, must fit one datagram.
    pub fn set_controller(&mut self, slot: u32, client: Option<ClientId>) -> Result<()> {
        self.type_of(slot)?;
        if let Some(client) = client {
            let held = self.roster.get(client)?.controlled;
            let has_room = held.entities().len() < MAX_CONTROLLED || held.entities().contains(&slot);
            ensure!(has_room, Limit, "a client controls at most {MAX_CONTROLLED} entities");
        }
        let before = self.assign_controller(slot, client);
        self.check_unit(slot).inspect_err(|_| _ = self.assign_controller(slot, before))
    }

    pub(super) fn assign_controller(&mut self, slot: u32, client: Option<ClientId>) -> Option<ClientId> {
        let before = std::mem::replace(&mut self.shared.settings[slot as usize].controller, client);
        if before != client {
            self.shared.world.set_lag(slot, 0);
            self.update_exemption(slot);
        }
        for (client, controls) in [(before, false), (client, true)] {
            if let Some(connection) = client.and_then(|client| self.roster.get_mut(client).ok()) {
                if controls {
                    connection.controlled.insert(slot)
                } else {
                    connection.controlled.remove(slot)
                }
                connection.viewer.except(slot, self.shared.scene.occupant(slot), |exception| {
                    exception.controlled = controls
                });
            }
        }
        before
    }

    /// Puts an entity in a group whose members always share a datagram; group 0 is none.
    pub fn set_group(&mut self, slot: u32, group: u32) -> Result<()> {
        self.type_of(slot)?;
        let before = self.assign_group(slot, group);
        self.check_unit(slot).inspect_err(|_| _ = self.assign_group(slot, before))
    }

    fn assign_group(&mut self, slot: u32, group: u32) -> u32 {
        let before = std::mem::replace(&mut self.shared.settings[slot as usize].group, group);
        if before != group {
            self.update_exemption(slot);
        }
        if let Some(members) = self.groups.get_mut(&before) {
            members.retain(|&member| member != slot);
            if members.is_empty() {
                self.groups.remove(&before);
            }
        }
        if group != 0 {
            self.groups.entry(group).or_default().push(slot);
        }
        before
    }

    /// An entity with its group.
    fn companions<'a>(&'a self, slot: &'a u32) -> &'a [u32] {
        self.groups
            .get(&self.shared.settings[*slot as usize].group)
            .map_or(std::slice::from_ref(slot), Vec::as_slice)
    }

    /// Checks that all that must share a datagram with this entity can.
    fn check_unit(&self, slot: u32) -> Result<()> {
        let layouts = &self.shared.protocol.schema.entities;
        let bits = |slot: &u32| {
            self.shared.world.type_of(*slot).map_or(0, |index| Protocol::worst_record_bits(&layouts[index]))
        };
        let check = |what: &str, bits: usize, controlled: usize| {
            let room = Protocol::record_room(self.shared.config.datagram_size as usize, controlled);
            ensure!(
                bits <= room,
                Limit,
                "with entity {slot}, {what} may take {} bytes; a datagram has room for {}",
                bits.div_ceil(8),
                room / 8
            );
            Ok(())
        };
        check("the group", self.companions(&slot).iter().map(bits).sum(), 1)?;
        for client in self
            .companions(&slot)
            .iter()
            .filter_map(|&member| self.shared.settings[member as usize].controller)
        {
            let controlled = self.roster.get(client)?.controlled.entities();
            let counted_already = |index: usize| {
                controlled[..index]
                    .iter()
                    .any(|earlier| self.companions(earlier).contains(&controlled[index]))
            };
            let members = (0..controlled.len())
                .filter(|&index| !counted_already(index))
                .flat_map(|index| self.companions(&controlled[index]));
            check("what the client controls", members.map(bits).sum(), controlled.len())?;
        }
        Ok(())
    }

    /// Rounds a struct as the wire would, so that the server steps from the values that clients predict from.
    pub fn quantize(&mut self, type_index: usize, state: &mut [u8]) -> Result<()> {
        self.state_size(type_index)?;
        let (binding, world) = (&self.bindings[type_index], &mut self.shared.world);
        binding.check_size(state.len())?;
        let converted =
            world.convert(binding, self.shared.protocol.schema.entities[type_index].words(), state)?;
        binding.scatter(world.pool.get(converted), state);
        world.pool.release(converted);
        Ok(())
    }
}
