//! Finds the word that best tells kinds of entity apart, where the engine has named none.
//!
//! A good one says much about which of the other words change.

use super::effort::{Effort, spaced};
use super::fit::entropy;
use super::samples::Row;
use crate::bits::set_bits;
use crate::delta::basis::{ORIGINS, Origin};
use crate::delta::codec_layout::{BLOCK, CodecLayout, Encoding};
use crate::schema::OWN_WORDS;

const TRIAL_ROWS: usize = 256;
/// Fewer states than this show no kinds.
const LEAST_ROWS: usize = 300;
const MOST_KINDS: usize = 32;
/// What each class of states is charged, and each word that changes in it, since each needs tables of its own.
const CLASS_BITS: f32 = 24.0;
const WORD_BITS: f32 = 2.0;
/// The bits for each state that a word must explain. Words that change together make this an overestimate.
const LEAST_GAIN: f32 = 3.0;
/// Another word must explain this much more to replace the one in use, which throws its tables away.
const REPLACEMENT: f32 = 1.3;

/// Some of the trial's rows.
#[derive(Clone, Copy, Default, PartialEq)]
struct RowSet([u64; TRIAL_ROWS / 64]);

impl RowSet {
    #[inline(always)]
    fn insert(&mut self, row: usize) {
        self.0[row / 64] |= 1 << (row % 64);
    }

    #[inline(always)]
    fn and(&self, other: &Self) -> Self {
        Self(std::array::from_fn(|index| self.0[index] & other.0[index]))
    }

    #[inline(always)]
    fn len(&self) -> u32 {
        self.0.iter().map(|bits| bits.count_ones()).sum()
    }
}

/// The bits that it takes to say which words change, if each class has its own odds.
async fn cost(effort: &Effort, classes: &[RowSet], changes: &[RowSet]) -> f32 {
    let mut bits = 0.0;
    for class in classes.iter().filter(|class| **class != RowSet::default()) {
        bits += CLASS_BITS;
        let rows = class.len();
        effort
            .for_each(
                changes,
                30,
                #[inline(always)]
                |_, changed: &RowSet| {
                    let count = class.and(changed).len();
                    if count != 0 {
                        bits += WORD_BITS + entropy(count, rows);
                    }
                },
            )
            .await;
    }
    bits
}

/// `rows` are in the order of their origins. Returns the word that should select the contexts, which is `held` unless another is clearly better.
pub async fn find(
    effort: &Effort,
    codec_layout: &CodecLayout,
    rows: &[&Row],
    held: Option<usize>,
) -> Option<usize> {
    if rows.len() < LEAST_ROWS {
        return held;
    }
    // Kinds differ most in their births, so each origin gets its share of the trial, however rare it is.
    effort.spend(10 * rows.len()).await;
    let of_origins: Vec<_> = rows.chunk_by(|a, b| a.origin() == b.origin()).collect();
    let rows: Vec<_> =
        of_origins.iter().flat_map(|rows| spaced(rows, TRIAL_ROWS / of_origins.len())).collect();
    let specs = &codec_layout.specs;
    let mut origins = [RowSet::default(); ORIGINS];
    let mut changes = vec![RowSet::default(); specs.len()];
    // Only a word that has had two values can be a kind.
    let mut varies = vec![0u64; specs.len().div_ceil(BLOCK)];
    let cpu = effort.cpu();
    effort
        .for_each(
            &rows,
            220 * varies.len(),
            #[inline(always)]
            |index, row| {
                origins[row.origin() as usize].insert(index);
                for (first, varies) in (0..).step_by(BLOCK).zip(&mut varies) {
                    for bit in set_bits(cpu.changes(&row.old()[first..], &row.state()[first..])) {
                        changes[first + bit].insert(index);
                    }
                    *varies |= cpu.changes(&rows[0].state()[first..], &row.state()[first..]);
                }
            },
        )
        .await;
    // A kind stays as it is in most states that have a baseline of their own.
    let own = [Origin::Itself, Origin::Steady].map(|origin| origins[origin as usize]);
    let is_steady = |word: usize| own.iter().all(|own| 2 * own.and(&changes[word]).len() <= own.len() + 4);
    let may_be_kind = |&word: &usize| {
        let is_number = matches!(specs[word].encoding, Encoding::Integer) && specs[word].rotation.is_none();
        is_number && varies[word / BLOCK] >> (word % BLOCK) & 1 == 1 && is_steady(word)
    };
    effort.spend(60 * specs.len()).await;
    let candidates: Vec<_> = held.into_iter().chain((OWN_WORDS..specs.len()).filter(may_be_kind)).collect();
    changes.retain(|changed| changed.len() >= 3);

    let plain = cost(effort, &origins, &changes).await;
    let mut best = held;
    let mut most = LEAST_GAIN * rows.len() as f32;
    for word in candidates {
        let mut places = [None; 256];
        let mut kinds = Vec::new();
        effort
            .for_each(
                &rows,
                30,
                #[inline(always)]
                |index, row: &&Row| {
                    let place: &mut u8 = places[usize::from(row.kind(word))].get_or_insert_with(|| {
                        kinds.push(RowSet::default());
                        (kinds.len() - 1) as u8
                    });
                    kinds[usize::from(*place)].insert(index);
                },
            )
            .await;
        if kinds.len() <= MOST_KINDS {
            let classes: Vec<_> =
                kinds.iter().flat_map(|kind| origins.map(|origin| origin.and(kind))).collect();
            let gain = (plain - cost(effort, &classes, &changes).await)
                * if held == Some(word) { REPLACEMENT } else { 1.0 };
            if gain > most {
                most = gain;
                best = Some(word);
            }
        }
    }
    best
}
