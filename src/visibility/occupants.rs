//! Tells apart the entities that have had one number, with nothing kept for a number that is free.

use crate::entity_map::{EntityIndex, Index, NO_INDEX};
use std::collections::VecDeque;

/// The occupant of a number that no entity has.
pub const NO_OCCUPANT: u32 = NO_INDEX;

#[derive(Default)]
pub struct Occupants {
    /// For each live entity, how many were added before it. That wraps, long after any override has been dropped.
    serials: EntityIndex,
    next_serial: u32,
    live: usize,
    /// The latest removals, oldest first. More of them than live entities would be slower to go through than those.
    removed: VecDeque<u32>,
    removals: u64,
}

impl Occupants {
    /// The number is free.
    pub fn add(&mut self, entity: u32) {
        self.serials.set(entity, self.next_serial);
        self.next_serial = (self.next_serial + 1) % NO_OCCUPANT;
        self.live += 1;
    }

    /// The entity is live.
    pub fn remove(&mut self, entity: u32) {
        self.serials.set(entity, NO_OCCUPANT);
        self.live -= 1;
        self.removals += 1;
        while self.removed.len() > self.live {
            self.removed.pop_front();
        }
        self.removed.push_back(entity);
    }

    #[inline(always)]
    pub fn get(&self, entity: u32) -> u32 {
        self.serials.get(entity)
    }

    /// How many entities have ever been removed.
    #[inline(always)]
    pub fn removals(&self) -> u64 {
        self.removals
    }

    /// The entities removed since the count was `removals`; `None` if some are forgotten.
    #[inline(always)]
    pub fn removed_since(&self, removals: u64) -> Option<impl ExactSizeIterator<Item = u32>> {
        let first = (self.removed.len() as u64).checked_sub(self.removals.checked_sub(removals)?)?;
        Some(self.removed.range(first as usize..).copied())
    }
}
