//! Memory for canonical states: one arena, with a free list for each size.

use super::vector::prefetch;
use crate::schema::VECTOR;

/// Cache lines of a released state to ask for: all of a state of up to 128 words, and the start of a larger one.
const PREFETCHED_LINES: usize = 8;

/// Where a state lies in a [`StatePool`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct StateRef {
    /// Both in vectors.
    start: u32,
    length: u16,
}

impl StateRef {
    #[inline(always)]
    fn range(self) -> std::ops::Range<usize> {
        let start = self.start as usize * VECTOR;
        start..start + usize::from(self.length) * VECTOR
    }
}

#[derive(Default)]
pub struct StatePool {
    words: Vec<u32>,
    free: Vec<Vec<u32>>,
}

impl StatePool {
    /// Room for a state of `words` words, holding whatever it held before.
    #[inline]
    pub fn allocate(&mut self, words: usize) -> StateRef {
        let length = words / VECTOR;
        let start = self.free.get_mut(length).and_then(Vec::pop).unwrap_or_else(|| self.grow(length));
        StateRef { start, length: length as u16 }
    }

    fn grow(&mut self, length: usize) -> u32 {
        if self.free.len() <= length {
            self.free.resize_with(length + 1, Vec::new);
        }
        let start = self.words.len();
        self.words.resize(start + length * VECTOR, 0);
        (start / VECTOR) as u32
    }

    #[inline]
    pub fn release(&mut self, state: StateRef) {
        if state.length != 0 {
            // It was last used a whole history ago, and is the next to be written.
            self.words[state.range()].iter().step_by(2 * VECTOR).take(PREFETCHED_LINES).for_each(prefetch);
            self.free[usize::from(state.length)].push(state.start);
        }
    }

    #[inline(always)]
    pub fn get(&self, state: StateRef) -> &[u32] {
        &self.words[state.range()]
    }

    #[inline(always)]
    pub fn get_mut(&mut self, state: StateRef) -> &mut [u32] {
        &mut self.words[state.range()]
    }

    /// One state to read and another to write.
    #[inline(always)]
    pub fn pair(&mut self, read: StateRef, write: StateRef) -> (&[u32], &mut [u32]) {
        let [read, write] =
            self.words.get_disjoint_mut([read.range(), write.range()]).expect("two states never overlap");
        (read, write)
    }

    /// The bytes that the arena has grown to.
    pub fn bytes(&self) -> usize {
        size_of_val(self.words.as_slice())
    }
}
