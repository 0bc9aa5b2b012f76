//! The entities of one leaf, laid out for testing eight distances at a time.

use super::lanes::{LANES, at_most};
use super::{Position, distance_squared};
use crate::bits::set_bits;

pub const CAPACITY: usize = 64;

#[repr(C, align(64))]
pub struct Bucket {
    coordinates: [[f32; CAPACITY]; 3],
    entities: [u32; CAPACITY],
    len: usize,
}

impl Bucket {
    pub(super) const EMPTY: Self =
        Self { coordinates: [[0.0; CAPACITY]; 3], entities: [0; CAPACITY], len: 0 };

    pub(super) fn len(&self) -> usize {
        self.len
    }

    pub(super) fn entity(&self, slot: usize) -> u32 {
        self.entities[slot]
    }

    #[inline(always)]
    pub(super) fn position(&self, slot: usize) -> Position {
        let [x, y, z] = &self.coordinates;
        [x[slot], y[slot], z[slot]]
    }

    #[inline(always)]
    pub(super) fn set_position(&mut self, slot: usize, position: Position) {
        for (coordinates, value) in self.coordinates.iter_mut().zip(position) {
            coordinates[slot] = value;
        }
    }

    /// Gives the entity's slot.
    pub(super) fn push(&mut self, entity: u32, position: Position) -> usize {
        let slot = self.len;
        self.entities[slot] = entity;
        self.set_position(slot, position);
        self.len += 1;
        slot
    }

    /// Gives the entity that takes over the slot, if any does.
    pub(super) fn swap_remove(&mut self, slot: usize) -> Option<u32> {
        self.len -= 1;
        self.entities[slot] = self.entities[self.len];
        self.set_position(slot, self.position(self.len));
        (slot < self.len).then_some(self.entities[slot])
    }

    /// One bit for each slot whose entity is within `radius` of `centre`.
    #[inline(always)]
    pub fn within(&self, centre: Position, radius: f32) -> u64 {
        let mut slots = 0;
        for first in (0..CAPACITY).step_by(LANES) {
            if first >= self.len {
                break;
            }
            let mut squares = [0.0; LANES];
            for (lane, square) in squares.iter_mut().enumerate() {
                *square = distance_squared(centre, self.position(first + lane));
            }
            slots |= at_most(&squares, radius * radius) << first;
        }
        // The slots past the end hold old positions.
        slots & u64::MAX.unbounded_shr((CAPACITY - self.len) as u32)
    }

    #[inline(always)]
    pub fn entities(&self, slots: u64) -> impl Iterator<Item = u32> {
        set_bits(slots).map(|slot| self.entities[slot])
    }
}
