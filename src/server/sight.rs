//! The engine's calls on who sees what.

use super::{ClientId, ServerCore, Slots};
use crate::entity_set::entities_of;
use crate::error::Result;
use crate::settings::check_range;
use crate::visibility::{Map, Place, Position, View, Viewpoint, check_position};

/// Whom the visibility rules may show an entity to.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Audience<'a> {
    /// All but these; at first, all.
    Except(&'a [ClientId]),
    /// These and no others.
    Only(&'a [ClientId]),
}

impl ServerCore {
    /// Replaces the map, with every door closed. Entities and viewpoints keep their cluster and area numbers.
    pub fn set_map(&mut self, map: &Map<'_>) -> Result<()> {
        self.shared.scene.set_map(map)
    }

    /// Opens or closes the door between two areas.
    pub fn set_door(&mut self, area: u32, other_area: u32, open: bool) -> Result<()> {
        self.shared.scene.set_door(area, other_area, open)
    }

    /// Says where an entity is. An entity with no place is seen from anywhere.
    pub fn set_place(&mut self, slot: u32, place: &Place<'_>) -> Result<()> {
        self.type_of(slot)?;
        self.shared.scene.set_place(slot, place).map_err(|error| error.within(format_args!("entity {slot}")))
    }

    /// Changes only the positions of many entities; `position` gives each by its index. If one is refused, none is set.
    pub fn set_positions(&mut self, slots: Slots<'_>, position: impl Fn(usize) -> Position) -> Result<()> {
        (0..slots.len()).try_for_each(|index| {
            self.type_of(slots.get(index)).and_then(|_| check_position(position(index)))
        })?;
        (0..slots.len())
            .for_each(|index| self.shared.scene.set_position(slots.get(index), Some(position(index))));
        Ok(())
    }

    /// Replaces a client's viewpoints, up to 64. It sees what any of them sees; with none, everything.
    pub fn set_viewpoints(&mut self, client: ClientId, viewpoints: &[Viewpoint<'_>]) -> Result<()> {
        self.shared.scene.set_viewpoints(&mut self.roster.get_mut(client)?.viewer, viewpoints)
    }

    /// Limits whom the rules may show an entity to.
    pub fn set_audience(&mut self, slot: u32, audience: Audience<'_>) -> Result<()> {
        self.type_of(slot)?;
        let (Audience::Except(clients) | Audience::Only(clients)) = audience;
        clients.iter().try_for_each(|&client| self.roster.get(client).map(drop))?;
        self.shared.scene.set_audience(
            slot,
            clients.iter().map(|client| client.0),
            matches!(audience, Audience::Except(_)),
        );
        Ok(())
    }

    /// The slots that a client would see if the tick ended now, in rising order.
    pub fn visible(&mut self, client: ClientId) -> Result<impl Iterator<Item = u32>> {
        let query = &mut self.workers[0].query;
        self.shared.scene.query(&self.roster.get(client)?.viewer, client.0, query);
        Ok(query
            .visible_words
            .iter()
            .flat_map(|visible_bits| entities_of(visible_bits.word as usize, visible_bits.seen)))
    }

    /// Weights an entity, for one client or for all, when a tick exceeds a client's rate.
    pub fn set_priority(&mut self, slot: u32, client: Option<ClientId>, priority: f32) -> Result<()> {
        self.type_of(slot)?;
        check_range("priority", priority, 1e-3..=1e3)?;
        let occupant = self.shared.scene.occupant(slot);
        match client {
            Some(client) => self
                .roster
                .get_mut(client)?
                .viewer
                .except(slot, occupant, |exception| exception.priority = priority),
            None => self.shared.settings[slot as usize].priority = priority,
        }
        Ok(())
    }

    /// Overrides the visibility rules for one client and one entity, while both last.
    pub fn set_view(&mut self, slot: u32, client: ClientId, view: View) -> Result<()> {
        self.type_of(slot)?;
        let occupant = self.shared.scene.occupant(slot);
        self.roster.get_mut(client)?.viewer.except(slot, occupant, |exception| exception.view = view);
        Ok(())
    }

    /// Limits a client to the listed slots, until the next such call.
    pub fn set_visible(&mut self, client: ClientId, slots: &[u32]) -> Result<()> {
        slots.iter().try_for_each(|&slot| self.check_slot(slot))?;
        self.roster.get_mut(client)?.viewer.set_list(slots);
        Ok(())
    }

    /// The same with bit `k % 8` of byte `k / 8` for slot `k`. `None` lifts the limit.
    pub fn set_visible_bits(&mut self, client: ClientId, bits: Option<&[u8]>) -> Result<()> {
        let most = self.shared.protocol.rules.max_entities.div_ceil(8) as usize;
        self.roster.get_mut(client)?.viewer.set_bits(bits.map(|bits| &bits[..bits.len().min(most)]));
        Ok(())
    }
}
