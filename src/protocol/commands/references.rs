//! The last commands of recent datagrams, which later ones are coded against.

use std::collections::VecDeque;
use std::ops::Range;

use super::CommandList;
use crate::delta::{StatePool, StateRef, copy_state};

/// How many datagrams back a reference may lie: a second at the usual packet rate.
pub const MAX_DISTANCE: u64 = 64;
/// The server keeps so many more, for datagrams that were overtaken. One that is later still counts as lost.
const LATENESS: u64 = 32;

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

    #[inline]
    pub(super) fn get(&self, sequence: u64) -> Option<Reference<'_>> {
        let kept = self.kept.get(self.place(sequence)).filter(|kept| kept.sequence == sequence)?;
        let words = self.pool.get(kept.words);
        Some(Reference { sequence, model: kept.model, numbers: kept.numbers.clone(), words })
    }

    pub fn add_sent(&mut self, list: &CommandList) {
        self.add(list, 0);
    }

    pub fn add_received(&mut self, list: &CommandList) {
        self.add(list, LATENESS);
    }

    fn add(&mut self, list: &CommandList, lateness: u64) {
        let Some(Reference { sequence, model, numbers, words }) = list.as_reference() else { return };
        let state = self.pool.allocate(words.len());
        copy_state(words, self.pool.get_mut(state));
        self.kept.insert(self.place(sequence), Kept { sequence, model, numbers, words: state });
        // A client's reference never moves back.
        let reach = if list.distance == 0 { MAX_DISTANCE } else { list.distance };
        let newest = self.kept.back().map_or(sequence, |kept| kept.sequence);
        let oldest = sequence.saturating_sub(reach).max(newest.saturating_sub(MAX_DISTANCE));
        while let Some(kept) = self.kept.front().filter(|kept| kept.sequence + lateness < oldest) {
            self.pool.release(kept.words);
            self.kept.pop_front();
        }
    }
}
