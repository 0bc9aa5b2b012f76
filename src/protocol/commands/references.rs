//! The last commands of recent datagrams, which later ones are coded against.

use std::collections::VecDeque;
use std::ops::Range;

use crate::delta::{StatePool, StateRef, copy_state};

/// How many datagrams back a reference may lie: a second at the usual packet rate.
pub const MAX_DISTANCE: u64 = 64;
/// The server keeps the reference of a datagram that is overtaken by so many. One that is later may count as lost.
pub const LATENESS: u64 = 32;

pub struct Reference<'a> {
    pub sequence: u64,
    pub model: u32,
    /// The datagram's last command, after the one before it if the datagram's list had that too.
    pub numbers: Range<u64>,
    pub words: &'a [u32],
}

struct Kept {
    sequence: u64,
    model: u32,
    numbers: Range<u64>,
    words: StateRef,
    /// No later datagram names one before this, since a client's reference never moves back.
    floor: u64,
}

#[derive(Default)]
pub struct CommandReferences {
    pool: StatePool,
    /// In rising order of sequence.
    kept: VecDeque<Kept>,
}

impl CommandReferences {
    /// Where `sequence` is, or belongs.
    #[inline]
    fn place(&self, sequence: u64) -> usize {
        // It is near the end, so this beats a binary search.
        self.kept.iter().rposition(|kept| kept.sequence < sequence).map_or(0, |before| before + 1)
    }

    #[cfg(test)]
    pub(super) fn len(&self) -> usize {
        self.kept.len()
    }

    #[inline]
    pub(super) fn get(&self, sequence: u64) -> Option<Reference<'_>> {
        let kept = self.kept.get(self.place(sequence)).filter(|kept| kept.sequence == sequence)?;
        let words = self.pool.get(kept.words);
        Some(Reference { sequence, model: kept.model, numbers: kept.numbers.clone(), words })
    }

    /// Keeps a datagram that named a reference `distance` back, and forgets those that no datagram can name any more
    /// unless it is overtaken by more than `lateness`.
    pub(super) fn add(&mut self, reference: Reference<'_>, distance: u64, lateness: u64) {
        let Reference { sequence, model, numbers, words } = reference;
        let state = self.pool.allocate(words.len());
        copy_state(words, self.pool.get_mut(state));
        let floor = sequence.saturating_sub(if distance == 0 { MAX_DISTANCE } else { distance });
        self.kept.insert(self.place(sequence), Kept { sequence, model, numbers, words: state, floor });
        let newest = self.kept.back().map_or(sequence, |kept| kept.sequence);
        let settled = self.kept.partition_point(|kept| kept.sequence + lateness <= newest);
        let floor = settled.checked_sub(1).map_or(0, |last| self.kept[last].floor);
        let oldest = floor.max(newest.saturating_sub(MAX_DISTANCE + lateness));
        while let Some(kept) = self.kept.front().filter(|kept| kept.sequence < oldest) {
            self.pool.release(kept.words);
            self.kept.pop_front();
        }
    }
}
