//! An engine's two arrays for a bulk read: entity numbers, and their structs.

use crate::error::{Result, ensure};

pub struct Listing<'a> {
    numbers: &'a mut [u32],
    states: &'a mut [u8],
    stride: usize,
    size: usize,
    count: usize,
}

impl<'a> Listing<'a> {
    /// The structs have `size` bytes and lie `stride` apart.
    pub fn new(numbers: &'a mut [u32], states: &'a mut [u8], stride: usize, size: usize) -> Result<Self> {
        ensure!(stride >= size, Buffer, "the type's struct has {size} bytes, and the stride is {stride}");
        Ok(Self { numbers, states, stride, size, count: 0 })
    }

    /// Counts an entity. If both arrays have room for it, lists it and gives its struct.
    #[inline]
    pub fn push(&mut self, entity: u32) -> Option<&mut [u8]> {
        let index = self.count;
        self.count += 1;
        let number = self.numbers.get_mut(index)?;
        let state = self.states.get_mut(index.checked_mul(self.stride)?..)?.get_mut(..self.size)?;
        *number = entity;
        Some(state)
    }

    pub fn count(&self) -> usize {
        self.count
    }
}
