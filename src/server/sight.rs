//! The engine's calls on who sees what.

use super::{ClientId, ServerCore};
use crate::error::Result;
use crate::visibility::View;

impl ServerCore {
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
