//! Picks the guess, the precision and the table for one coding from its samples.

use super::effort::{Effort, spaced};
use crate::delta::codec_layout::{Encoding, WordSpec};
use crate::delta::coding::Coding;
use crate::delta::context::Block;
use crate::delta::masks::{MaskList, UNLISTED};
use crate::delta::residual::{Token, Whole, float_symbol, float_token, integer_token, untoken};
use crate::delta::rule::{Guess, Rule};
use crate::huffman::{Lengths, SYMBOLS, for_each_seen};

/// What a symbol seen in the samples costs beyond them, in bits: the future will not match them exactly.
const OVERFIT_BITS: f32 = 4.0;
/// What a listed mask costs beyond the samples, in bits.
const MASK_OVERFIT_BITS: f32 = 3.0;
/// A mask is listed if at least one sample in this many has it.
const RAREST_MASK: u32 = 400;
/// About what a patch spends on each symbol of a table: its gap, and 3 bits of length.
const LISTING_BITS: f32 = 6.0;
/// About what a patch spends on a table before its symbols: its place, guess, precision, count and escape.
const TABLE_BITS: f32 = 28.0;
/// About what a patch spends on a word's predictors.
const PREDICTION_BITS: f32 = 30.0;
/// Masks are coded whole, so one bit of them costs only this share of what it would alone.
const MASK_SHARE: f32 = 0.6;
/// A table that could not save this much is not tried.
const LEAST_STAKE: f32 = 150.0;
/// Samples enough to tell the guesses apart.
const TRIAL_SAMPLES: usize = 160;
/// About the instructions that it takes to find a code's lengths, and to build its tables.
const LENGTHS_WORK: usize = 4000;
const TABLE_WORK: usize = 4000;

/// One word that a mask names, with the old one and its predicted guess.
#[derive(Clone, Copy, Default)]
pub struct WordSample {
    pub row: u32,
    pub word: u32,
    pub old: u32,
    pub hinted: u32,
}

/// A better coding, and the bits that it saves, net of sending it.
pub struct Improvement {
    pub coding: Coding,
    pub saved_bits: f32,
}

#[inline(always)]
pub fn token(spec: &WordSpec, rule: &Rule, word: u32, guess: u32) -> Token {
    match spec.encoding {
        Encoding::Float => float_token(Whole, rule, word, guess),
        Encoding::Gridded(grid) => float_token(grid, rule, word, guess),
        _ => integer_token(rule, word, guess),
    }
}

/// The symbols of some samples under one rule.
struct Census {
    counts: [u32; SYMBOLS],
    raw_bits: u32,
}

impl Census {
    async fn new(
        effort: &Effort,
        spec: &WordSpec,
        guess: Guess,
        precision: u8,
        samples: &[WordSample],
    ) -> Box<Self> {
        let mut census = Box::new(Self { counts: [0; SYMBOLS], raw_bits: 0 });
        let rule = Rule::new(guess, precision, spec.range);
        effort
            .for_each(
                samples,
                36,
                #[inline(always)]
                |_, sample: &WordSample| {
                    let guessed = if guess == Guess::Hinted { sample.hinted } else { sample.old & rule.kept };
                    let token = token(spec, &rule, sample.word, guessed);
                    census.counts[usize::from(token.symbol)] += 1;
                    census.raw_bits += token.raw_bits;
                },
            )
            .await;
        census
    }

    fn bits(&self, lengths: &Lengths) -> f32 {
        (lengths.cost(&self.counts) + u64::from(self.raw_bits)) as f32
    }

    /// The estimated bits at the best precision up to `finest`, at which it was taken; and that precision.
    /// `symbol_bits` is charged for each symbol used.
    #[inline(always)]
    fn best(&self, finest: u32, merging: usize, total: usize, symbol_bits: f32) -> (f32, u32) {
        let mut used = [0u8; SYMBOLS];
        let mut count = 0;
        for_each_seen(&self.counts, |symbol, _| {
            used[count] = symbol as u8;
            count += 1;
        });
        let mut least = f32::MAX;
        let mut best = 0;
        let log_total = log2(total as u32);
        for precision in [finest, finest / 2, 0].into_iter().take(finest.min(2) as usize + 1) {
            let mut bits = self.raw_bits as f32;
            let mut class = usize::MAX;
            let mut in_class = 0;
            // No code is shorter than a bit.
            let cost = |seen: u32| {
                if seen == 0 { 0.0 } else { seen as f32 * (log_total - log2(seen)).max(1.0) + symbol_bits }
            };
            for &symbol in &used[..count] {
                let seen = self.counts[usize::from(symbol)];
                let mut merged = SYMBOLS + usize::from(symbol);
                if usize::from(symbol) < merging && precision != finest {
                    let (value, raw_bits) = untoken(symbol, finest, 0);
                    let token = Token::of(value, precision);
                    bits += (seen * (token.raw_bits - raw_bits)) as f32;
                    merged = token.symbol.into();
                }
                if merged != class {
                    bits += cost(in_class);
                    class = merged;
                    in_class = 0;
                }
                in_class += seen;
            }
            bits += cost(in_class);
            if bits < least {
                least = bits;
                best = precision;
            }
        }
        (least, best)
    }
}

/// Within 0.01 of the logarithm, and the same on every platform.
#[inline(always)]
fn log2(count: u32) -> f32 {
    let bits = (count as f32).to_bits();
    let fraction = (bits & 0x7f_ffff) as f32 / 8_388_608.0;
    (bits >> 23) as f32 - 127.0 + fraction + 0.346 * fraction * (1.0 - fraction)
}

/// The bits that it takes to say which `count` of `total` have something.
#[inline(always)]
pub fn entropy(count: u32, total: u32) -> f32 {
    let part = |count: u32| count as f32 * (log2(total) - log2(count.max(1)));
    part(count) + part(total - count)
}

/// What a new coding has to beat.
pub struct Stakes {
    /// What the samples take with the coding that is held, and the census of that if it is of the same samples.
    held_bits: f32,
    held: Option<(Guess, u8, Box<Census>)>,
    /// How many times the traffic to come exceeds the samples.
    horizon: f32,
    /// What the patch spends beside the table's symbols.
    fixed_bits: f32,
}

impl Stakes {
    pub async fn of(
        effort: &Effort,
        held: &Coding,
        spec: &WordSpec,
        samples: &[WordSample],
        horizon: f32,
    ) -> Self {
        let census = Census::new(effort, spec, held.guess, held.precision, samples).await;
        effort.spend(700).await;
        let fixed_bits = TABLE_BITS + held.prediction.as_ref().map_or(0.0, |_| PREDICTION_BITS);
        let held_bits = census.bits(&held.table.lengths);
        Self { held_bits, held: Some((held.guess, held.precision, census)), horizon, fixed_bits }
    }

    /// Notes that the new coding has other predictors, which miss in `after` of the `rows` and not in `before`.
    pub fn change_prediction(&mut self, before: usize, after: usize, rows: usize) {
        self.held_bits +=
            MASK_SHARE * (entropy(before as u32, rows as u32) - entropy(after as u32, rows as u32));
        self.held = None;
        self.fixed_bits = TABLE_BITS + PREDICTION_BITS;
    }

    pub fn bits_to_come(&self) -> f32 {
        self.held_bits * self.horizon
    }

    /// Whether any table could pay, and by enough to be worth the time. No code is shorter than a bit.
    fn are_worth_trying(&self, samples: usize) -> bool {
        (self.held_bits - samples as f32 - 2.0 * OVERFIT_BITS) * self.horizon > self.fixed_bits + LEAST_STAKE
    }

    /// The code for a census, if it pays, and what it saves.
    async fn lengths(&self, effort: &Effort, census: &Census, samples: usize) -> Option<(Lengths, f32)> {
        effort.spend(LENGTHS_WORK).await;
        // Among many samples, a symbol seen once is not worth listing.
        let lengths = Lengths::fit_compact(&census.counts, if samples > 100 { 2 } else { 1 });
        let symbols = lengths.symbols() as f32;
        let bits = census.bits(&lengths) + OVERFIT_BITS * symbols;
        let saved = (self.held_bits - bits) * self.horizon - (self.fixed_bits + LISTING_BITS * symbols);
        if saved <= 0.0 {
            return None;
        }
        effort.spend(TABLE_WORK).await;
        Some((lengths, saved))
    }
}

/// The guesses to try for a word: all that suit it, or `only` one.
pub fn guesses(spec: &WordSpec, is_predicted: bool, only: Option<Guess>) -> Vec<Guess> {
    let plain: &[Guess] = match spec.encoding {
        Encoding::Integer => &[Guess::Old, Guess::Plain, Guess::Xor],
        _ => &[Guess::Old, Guess::Zero],
    };
    only.map_or_else(
        || plain.iter().copied().chain(is_predicted.then_some(Guess::Hinted)).collect(),
        |only| vec![only],
    )
}

pub async fn improve_word(
    effort: &Effort,
    spec: &WordSpec,
    samples: &[WordSample],
    guesses: &[Guess],
    mut stakes: Stakes,
) -> Option<Improvement> {
    let finest = spec.finest_precision().filter(|_| stakes.are_worth_trying(samples.len()))?;
    let merging =
        if matches!(spec.encoding, Encoding::Integer) { SYMBOLS } else { float_symbol::NEAR.into() };
    let trial = spaced(samples, TRIAL_SAMPLES);
    // More samples justify more symbols than the trial alone would.
    let share = trial.len() as f32 / samples.len().max(1) as f32;
    let symbol_bits = (OVERFIT_BITS * share.sqrt() + LISTING_BITS / stakes.horizon * share).max(1.0);
    let mut least = f32::MAX;
    let mut rule = (Guess::Old, 0);
    for &guess in guesses {
        let census = Census::new(effort, spec, guess, finest as u8, &trial).await;
        effort.spend(1500).await;
        let (bits, precision) = effort.cpu().tuned(
            #[inline(always)]
            || census.best(finest, merging, trial.len().max(1), symbol_bits),
        );
        if bits < least {
            least = bits;
            rule = (guess, precision as u8);
        }
    }
    let (guess, precision) = rule;
    let census = match stakes.held.take().filter(|held| (held.0, held.1) == rule) {
        Some((.., census)) => census,
        None => Census::new(effort, spec, guess, precision, samples).await,
    };
    let (lengths, saved_bits) = stakes.lengths(effort, &census, samples.len()).await?;
    Some(Improvement {
        coding: Coding::learnt(Some(spec), guess, precision, lengths, MaskList::default()),
        saved_bits,
    })
}

/// A better table for a mask or framing symbol.
pub async fn improve_plain(
    effort: &Effort,
    held: &Coding,
    counts: &[u32; SYMBOLS],
    horizon: f32,
) -> Option<Improvement> {
    effort.spend(700).await;
    let census = Census { counts: *counts, raw_bits: 0 };
    let samples = counts.iter().sum::<u32>() as usize;
    let stakes =
        Stakes { held_bits: census.bits(&held.table.lengths), held: None, horizon, fixed_bits: TABLE_BITS };
    if samples < 3 || !stakes.are_worth_trying(samples) {
        return None;
    }
    let (lengths, saved_bits) = stakes.lengths(effort, &census, samples).await?;
    Some(Improvement {
        coding: Coding::learnt(None, Guess::Old, 0, lengths, MaskList::default()),
        saved_bits,
    })
}

/// A better list of masks for a block. `seen` has each mask of the samples with its count.
pub async fn improve_list(
    effort: &Effort,
    block: &Block,
    seen: &[(u64, u32)],
    horizon: f32,
) -> Option<Improvement> {
    effort.spend(10 * seen.len()).await;
    let least = (seen.iter().map(|(_, count)| count).sum::<u32>() / RAREST_MASK).max(2);
    let mut common: Vec<_> = seen.iter().copied().filter(|(_, count)| *count >= least).collect();
    effort.spend(500 + 80 * common.len()).await;
    common.sort_unstable_by_key(|&(mask, count)| (std::cmp::Reverse(count), mask));
    let masks = MaskList::choose(common.iter().map(|(mask, _)| *mask));
    let mut counts = [0; SYMBOLS];
    let mut held_bits = 0;
    effort
        .for_each(
            seen,
            70,
            #[inline(always)]
            |_, &(mask, count): &(u64, u32)| {
                let symbol = masks.symbol(mask);
                counts[usize::from(symbol)] += count;
                if symbol != UNLISTED {
                    block.spell_mask(mask, |table, symbol| held_bits += count * table.code(symbol).1);
                } else if let Some(list) = &block.list {
                    // A mask that stays out of the list is spelled as before.
                    held_bits += count * list.encoder.code(list.masks.symbol(mask)).1;
                }
            },
        )
        .await;
    // Masks that the samples missed are spelled too.
    counts[usize::from(UNLISTED)] += least;
    effort.spend(LENGTHS_WORK + 100 * common.len()).await;
    let lengths = Lengths::fit_compact(&counts, 1);
    let symbols = lengths.symbols() as f32;
    let bits = lengths.cost(&counts) as f32 + MASK_OVERFIT_BITS * symbols;
    let saved_bits =
        (held_bits as f32 - bits) * horizon - (TABLE_BITS + LISTING_BITS * symbols + masks.bits() as f32);
    if saved_bits <= 0.0 || masks.is_empty() {
        return None;
    }
    effort.spend(TABLE_WORK + 50 * common.len()).await;
    Some(Improvement { coding: Coding::learnt(None, Guess::Old, 0, lengths, masks), saved_bits })
}
