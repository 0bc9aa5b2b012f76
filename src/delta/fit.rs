//! Picks the guess, the precision and the table for one coding from its samples.

use super::codec_layout::{Encoding, WordSpec};
use super::coding::Coding;
use super::context::Block;
use super::masks::{MaskList, UNLISTED};
use super::residual::{Token, Whole, float_symbol, float_token, integer_token, untoken};
use super::rule::{Guess, Rule};
use crate::huffman::{Lengths, SYMBOLS, for_each_seen};

/// What a symbol seen in the samples costs beyond them, in bits: the future will not match them exactly.
const OVERFIT_BITS: f32 = 1.5;
/// What a listed mask costs beyond the samples, in bits.
const MASK_OVERFIT_BITS: f32 = 3.0;
/// A mask is listed if at least one sample in this many has it.
const RAREST_MASK: u32 = 400;
/// About what a patch spends on each symbol of a table: its gap, and 3 bits of length.
const LISTING_BITS: f32 = 6.0;
/// About what a patch spends on a table before its symbols: its place, guess, precision, count and escape.
const TABLE_BITS: f32 = 28.0;
/// Samples enough to tell the guesses apart.
const TRIAL_SAMPLES: usize = 192;

/// One changed word, with the old one and the hinted guess. For a mask or framing symbol, only `word` counts.
#[derive(Clone, Copy, Default)]
pub struct WordSample {
    pub word: u32,
    pub old: u32,
    pub hinted: u32,
}

/// The symbols of some samples under one rule.
struct Census {
    counts: [u32; SYMBOLS],
    raw_bits: u32,
}

impl Census {
    #[inline(always)]
    fn new(spec: Option<&WordSpec>, guess: Guess, precision: u32, samples: &[WordSample]) -> Self {
        let mut census = Self { counts: [0; SYMBOLS], raw_bits: 0 };
        let Some(spec) = spec else {
            for sample in samples {
                census.counts[sample.word as u8 as usize] += 1;
            }
            return census;
        };
        let rule = Rule::new(guess, precision as u8, spec.range);
        let is_hinted = guess == Guess::Hinted;
        let guessed = |sample: &WordSample| if is_hinted { sample.hinted } else { sample.old & rule.kept };
        match spec.encoding {
            Encoding::Integer => census.add(
                samples,
                #[inline(always)]
                |sample| integer_token(&rule, sample.word, guessed(sample)),
            ),
            Encoding::Float => census.add(
                samples,
                #[inline(always)]
                |sample| float_token(Whole, &rule, sample.word, guessed(sample)),
            ),
            Encoding::Gridded(grid) => census.add(
                samples,
                #[inline(always)]
                |sample| float_token(grid, &rule, sample.word, guessed(sample)),
            ),
            Encoding::Toggle | Encoding::Opaque => {}
        }
        census
    }

    #[inline(always)]
    fn add(&mut self, samples: &[WordSample], token: impl Fn(&WordSample) -> Token) {
        let mut raw_bits = 0;
        for sample in samples {
            let token = token(sample);
            self.counts[usize::from(token.symbol)] += 1;
            raw_bits += token.raw_bits;
        }
        self.raw_bits += raw_bits;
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

/// A better coding than `current` and the bits that it saves, net of sending it, if the traffic to come is
/// `horizon` times the samples. `spec` is `None` for a mask or framing symbol.
#[inline(always)]
pub fn improve(
    current: &Coding,
    spec: Option<&WordSpec>,
    samples: &[WordSample],
    horizon: f32,
) -> Option<(Coding, f32)> {
    let listing = (TABLE_BITS + 2.0 * LISTING_BITS) / horizon;
    let held = Census::new(spec, current.guess, current.precision.into(), samples);
    let held_bits = (current.table.lengths.cost(&held.counts) + u64::from(held.raw_bits)) as f32;
    // No code is shorter than a bit, so this is the most that a new table could save. It must pay for a small one.
    if held_bits - samples.len() as f32 <= listing + 4.0 * OVERFIT_BITS {
        return None;
    }
    let mut guess = current.guess;
    let mut precision = 0;
    if let Some(spec) = spec {
        let finest = spec.finest_precision()?;
        let (guesses, merging): (&[Guess], usize) = match spec.encoding {
            _ if spec.is_kind_alone => (&[Guess::Plain], SYMBOLS),
            Encoding::Integer => (&[Guess::Old, Guess::Plain, Guess::Xor], SYMBOLS),
            _ => (&[Guess::Old, Guess::Zero], float_symbol::NEAR.into()),
        };
        let trial = &samples[samples.len().saturating_sub(TRIAL_SAMPLES)..];
        let mut least = f32::MAX;
        // More samples justify more symbols than the trial alone would.
        let symbol_bits =
            (OVERFIT_BITS + LISTING_BITS / horizon * trial.len() as f32 / samples.len() as f32).max(1.0);
        for &candidate in spec.hint.iter().map(|_| &Guess::Hinted).chain(guesses) {
            let (bits, best) = Census::new(Some(spec), candidate, finest, trial).best(
                finest,
                merging,
                trial.len(),
                symbol_bits,
            );
            if bits < least {
                least = bits;
                guess = candidate;
                precision = best;
            }
        }
    }
    let census = if (guess, precision) == (current.guess, current.precision.into()) {
        held
    } else {
        Census::new(spec, guess, precision, samples)
    };
    // Among many samples, a symbol seen once is not worth listing.
    let lengths = Lengths::fit_compact(&census.counts, if samples.len() > 100 { 2 } else { 1 });
    let symbols = lengths.symbols() as f32;
    let bits = (lengths.cost(&census.counts) + u64::from(census.raw_bits)) as f32 + OVERFIT_BITS * symbols;
    let saved = (held_bits - bits) * horizon - (TABLE_BITS + LISTING_BITS * symbols);
    (saved > 0.0).then(|| (Coding::learnt(spec, guess, precision as u8, lengths, MaskList::default()), saved))
}

/// A better list of masks for a block and the bits that it saves, net of sending it, if the traffic to come is
/// `horizon` times the samples. `seen` has each mask of the samples with its count.
pub fn improve_list(block: &Block, seen: &mut [(u64, u32)], horizon: f32) -> Option<(Coding, f32)> {
    let held = |mask: u64| {
        let mut bits = 0;
        block.spell_mask(mask, |table, symbol| bits += table.code(symbol).1);
        bits
    };
    let least = (seen.iter().map(|(_, count)| count).sum::<u32>() / RAREST_MASK).max(2);
    seen.sort_unstable_by_key(|&(mask, count)| (std::cmp::Reverse(count), mask));
    let masks = MaskList::choose(seen.iter().take_while(|(_, count)| *count >= least).map(|(mask, _)| *mask));
    let mut counts = [0; SYMBOLS];
    let mut held_bits = 0;
    for &(mask, count) in seen.iter() {
        let symbol = masks.symbol(mask);
        counts[usize::from(symbol)] += count;
        // A mask that stays out of the list is spelled as before.
        let before = block.list.as_ref().map(|list| list.encoder.code(list.masks.symbol(mask)).1);
        held_bits += count * if symbol == UNLISTED { before.unwrap_or(0) } else { held(mask) };
    }
    // Masks that the samples missed are spelled too.
    counts[usize::from(UNLISTED)] += least;
    let lengths = Lengths::fit_compact(&counts, 1);
    let symbols = lengths.symbols() as f32;
    let bits = lengths.cost(&counts) as f32 + MASK_OVERFIT_BITS * symbols;
    let saved =
        (held_bits as f32 - bits) * horizon - (TABLE_BITS + LISTING_BITS * symbols + masks.bits() as f32);
    (saved > 0.0 && !masks.is_empty()).then(|| (Coding::learnt(None, Guess::Old, 0, lengths, masks), saved))
}
