//! The states that a trainer has been shown, by context.

use std::collections::BTreeMap;

use super::effort::Effort;
use crate::delta::basis::{Basis, Origin};
use crate::delta::codec_layout::{CodecLayout, CodecLayoutId};
use crate::delta::guess::Elapsed;
use crate::delta::model::FRAMING_TABLES;
use crate::huffman::SYMBOLS;

/// The states of one context that are kept, which bounds the time that it takes to fit.
const MAX_ROWS: usize = 1500;
/// All that are kept take no more words than this.
const MAX_WORDS: usize = 2 << 20;

/// What freeing a row counts as. Its memory is cold, and there is no hurry.
pub const FREEING_WORK: usize = 2000;

/// One state with its basis. Rotations have their largest part last, as their codings see them.
#[derive(Default)]
pub struct Row {
    origin: Option<Origin>,
    elapsed: Elapsed,
    /// The state, then its baseline, and then the state before that if there is one.
    words: Vec<u32>,
    width: usize,
}

impl Row {
    fn set(&mut self, codec_layout: &CodecLayout, basis: &Basis<'_>, new: &[u32]) {
        let states = [new, basis.old, basis.older];
        let states = &states[..if basis.origin == Origin::Steady { 3 } else { 2 }];
        self.origin = Some(basis.origin);
        self.elapsed = basis.elapsed;
        self.width = codec_layout.words();
        self.words.clear();
        self.words.reserve_exact(states.len() * self.width);
        for state in states {
            self.words.extend_from_slice(&state[..self.width]);
        }
        for rotation in &codec_layout.rotations {
            for state in self.words.chunks_exact_mut(self.width) {
                state.swap(rotation.largest(basis.old), rotation.last());
            }
        }
    }

    #[inline(always)]
    pub fn state(&self) -> &[u32] {
        &self.words[..self.width]
    }

    #[inline(always)]
    pub fn old(&self) -> &[u32] {
        &self.words[self.width..2 * self.width]
    }

    /// A word in the state, in its baseline and before that.
    #[inline(always)]
    pub fn history(&self, word: usize) -> [u32; 3] {
        [word, self.width + word, self.words.len() - self.width + word].map(|index| self.words[index])
    }

    pub fn time(&self) -> i64 {
        self.elapsed.time
    }

    #[inline(always)]
    pub fn origin(&self) -> Origin {
        self.origin.unwrap_or(Origin::Defaults)
    }

    #[inline(always)]
    pub fn basis(&self) -> Basis<'_> {
        let older = &self.words[self.words.len() - self.width..];
        Basis { origin: self.origin(), old: self.old(), older, elapsed: self.elapsed }
    }

    /// The low byte of the word that would select its context.
    #[inline(always)]
    pub fn kind(&self, kind_word: usize) -> u8 {
        (if self.origin().sends_kind() { self.state() } else { self.old() })[kind_word] as u8
    }
}

/// States of one origin and kind: the newest that the earlier rounds left room for.
#[derive(Default)]
pub struct Ring {
    pub rows: Vec<Row>,
    pub seen: usize,
    /// How many rows have given way to newer ones, oldest first.
    replaced: usize,
    /// The rows of the earlier rounds.
    earlier: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct RingKey {
    pub codec_layout: u16,
    pub origin: Origin,
    pub kind: u8,
}

pub struct Samples {
    pub rings: BTreeMap<RingKey, Ring>,
    pub framing: Box<[[u32; SYMBOLS]; FRAMING_TABLES]>,
    words: usize,
}

impl Default for Samples {
    fn default() -> Self {
        Self { rings: BTreeMap::new(), framing: Box::new([[0; SYMBOLS]; FRAMING_TABLES]), words: 0 }
    }
}

impl Samples {
    /// No samples yet, with the room that these leave.
    pub fn successor(&self) -> Self {
        let after = |ring: &Ring| Ring { earlier: ring.earlier + ring.rows.len(), ..Ring::default() };
        let rings = self.rings.iter().map(|(key, ring)| (*key, after(ring))).collect();
        Self { rings, words: self.words, ..Self::default() }
    }

    /// Takes over the samples of a later round.
    pub async fn absorb(&mut self, later: Samples, effort: &Effort) {
        for (key, Ring { mut rows, seen, .. }) in later.rings {
            effort.spend(200 + 12 * rows.len()).await;
            if !rows.is_empty() || self.rings.contains_key(&key) {
                let ring = self.rings.entry(key).or_default();
                ring.seen += seen;
                ring.rows.append(&mut rows);
            }
        }
        effort.spend(1000).await;
        for (counts, later) in self.framing.as_flattened_mut().iter_mut().zip(later.framing.as_flattened()) {
            *counts += later;
        }
    }

    pub fn add(
        &mut self,
        id: CodecLayoutId,
        codec_layout: &CodecLayout,
        kind: u32,
        basis: &Basis<'_>,
        new: &[u32],
    ) {
        let key = RingKey { codec_layout: id.0, origin: basis.origin, kind: kind as u8 };
        let ring = self.rings.entry(key).or_default();
        if ring.earlier + ring.rows.len() < MAX_ROWS && self.words < MAX_WORDS {
            self.words += 3 * codec_layout.words();
            ring.rows.push(Row::default());
            ring.rows.last_mut().expect("it was just pushed").set(codec_layout, basis, new);
        } else if let Some(index) = ring.replaced.checked_rem(ring.rows.len()) {
            ring.rows[index].set(codec_layout, basis, new);
            ring.replaced += 1;
        }
        ring.seen += 1;
    }
}
