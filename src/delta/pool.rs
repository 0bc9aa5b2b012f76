//! Memory for canonical states: one arena, with a free list for each size.

use crate::schema::VECTOR;
use crate::vector::prefetch;

/// Where a state lies in a [`StatePool`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct StateRef {
    /// Both in vectors.
    start: u32,
    length: u16,
}

impl StateRef {
    #[inline(always)]
    pub fn vectors(self) -> usize {
        self.length.into()
    }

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
    #[inline(always)]
    pub fn allocate(&mut self, words: usize) -> StateRef {
        let length = words / VECTOR;
        let start = self.free.get_mut(length).and_then(Vec::pop).unwrap_or_else(|| self.grow(length));
        StateRef { start, length: length as u16 }
    }

    #[inline(never)]
    fn grow(&mut self, length: usize) -> u32 {
        if self.free.len() <= length {
            self.free.resize_with(length + 1, Vec::new);
        }
        let start = self.words.len();
        self.words.resize(start + length * VECTOR, 0);
        (start / VECTOR) as u32
    }

    #[inline(always)]
    pub fn release(&mut self, state: StateRef) {
        self.free[state.vectors()].push(state.start);
    }

    /// Asks for a state of up to 128 words, or the start of a larger one. It is for one that was last used a whole
    /// history ago, and is the next to be written.
    #[inline(always)]
    pub fn prefetch(&self, state: StateRef) {
        let start = self.words.as_ptr().wrapping_add(state.range().start);
        for lines in [0..2, 2..4, 4..8] {
            if state.vectors() <= 2 * lines.start {
                break;
            }
            for line in lines {
                prefetch(start.wrapping_add(2 * VECTOR * line));
            }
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

    /// Some states to read, and another to write.
    #[inline(always)]
    pub fn pair<const COUNT: usize>(
        &mut self,
        read: [StateRef; COUNT],
        write: StateRef,
    ) -> ([&[u32]; COUNT], &mut [u32]) {
        let written = write.range();
        let (before, rest) = self.words.split_at_mut(written.start);
        let (write, after) = rest.split_at_mut(written.len());
        let find = |state: StateRef| {
            let range = state.range();
            if range.start < written.start {
                &before[range]
            } else {
                &after[range.start - written.end..range.end - written.end]
            }
        };
        (read.map(find), write)
    }

    /// The bytes that the arena has grown to.
    pub fn bytes(&self) -> usize {
        size_of_val(self.words.as_slice())
    }
}
