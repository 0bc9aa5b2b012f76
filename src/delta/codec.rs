//! One state against another: for each block the change mask, then its changed lanes.

use super::guess::Elapsed;
use super::model::{Block, Model, Origin, ShapeModel, Step};
use super::residual::{Token, Whole, float_token, float_word, integer_token, integer_word};
use super::shape::{BLOCK, Shape, Spelling};
use super::vector::Cpu;
use crate::bits::{BitReader, BitWriter};
use crate::error::{Malformed, Parsed, require};
use crate::huffman::Decoder;
use crate::schema::entity_lane;

/// How a body is coded. The caller carries it beside the bits, with whether there is a baseline.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Form {
    /// Changes to the baseline, or to the defaults.
    #[default]
    Changed = 0,
    /// The same, where the baseline is the slot's earlier occupant.
    Succeeded = 1,
    /// No bits: the state is the baseline.
    Same = 2,
    /// Every lane uncoded, when coding would be longer.
    Raw = 3,
}

impl Form {
    pub const BITS: u32 = 2;

    #[inline(always)]
    pub fn from_bits(bits: u64) -> Self {
        [Self::Changed, Self::Succeeded, Self::Same, Self::Raw][bits as usize & 3]
    }
}

/// A shape with its part of a model.
#[derive(Clone, Copy)]
pub struct Coder<'a> {
    pub cpu: Cpu,
    pub shape: &'a Shape,
    pub model: &'a Model,
    pub tables: &'a ShapeModel,
}

/// The bytes of `mask` that are not zero, one bit each.
#[inline(always)]
pub fn summarise(mask: u64) -> u8 {
    const LOW: u64 = 0x7f7f_7f7f_7f7f_7f7f;
    let tops = (((mask & LOW) + LOW) | mask) & !LOW;
    ((tops >> 7).wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8
}

/// The positions of the set bits, rising.
#[inline(always)]
pub fn set_bits(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let position = std::num::NonZeroU64::new(mask)?.trailing_zeros();
        mask &= mask - 1;
        Some(position as usize)
    })
}

impl Shape {
    #[inline(always)]
    pub fn kind(&self, state: &[u32]) -> u32 {
        self.kind_lane.map_or(0, |lane| state[lane])
    }

    /// What an entity's state is best coded against, given the baseline that the peer has.
    #[inline(always)]
    pub fn origin(&self, baseline: Option<&[u32]>, new: &[u32]) -> Origin {
        match baseline {
            Some(old) if old[entity_lane::GENERATION] == new[entity_lane::GENERATION] => Origin::Itself,
            Some(old) if self.kind(old) == self.kind(new) => Origin::Predecessor,
            _ => Origin::Defaults,
        }
    }

    /// The lanes from `first` on, up to a block of them, that a body must spell.
    #[inline(always)]
    pub fn changes(&self, cpu: Cpu, origin: Origin, first: usize, old: &[u32], new: &[u32]) -> u64 {
        let mask = cpu.changes(&old[first..], &new[first..new.len().min(first + BLOCK)]);
        match self.kind_lane {
            Some(lane) if origin == Origin::Defaults && lane / BLOCK == first / BLOCK => {
                mask & !(1 << (lane % BLOCK))
            }
            _ => mask,
        }
    }
}

impl Coder<'_> {
    /// Writes `new` against `old`, which is the defaults if `origin` says so.
    #[inline(always)]
    pub fn encode(
        &self,
        origin: Origin,
        old: &[u32],
        new: &[u32],
        elapsed: Elapsed,
        writer: &mut BitWriter<'_>,
    ) -> Form {
        let (mark, start) = (writer.mark(), writer.len());
        let changed = self.encode_with(origin, old, new, elapsed, writer, |_, _| ());
        if !changed && origin == Origin::Itself {
            writer.rewind(mark);
            return Form::Same;
        }
        if writer.len() - start > self.shape.raw_bits {
            writer.rewind(mark);
            for (lane, &word) in self.shape.lanes.iter().zip(new) {
                writer.put((word & lane.range.mask).into(), lane.range.bits());
            }
            return Form::Raw;
        }
        if origin == Origin::Predecessor { Form::Succeeded } else { Form::Changed }
    }

    /// Tells `written` each lane and its bits. Returns whether any lane changed.
    #[inline(always)]
    pub fn encode_with(
        &self,
        origin: Origin,
        old: &[u32],
        new: &[u32],
        elapsed: Elapsed,
        writer: &mut BitWriter<'_>,
        mut written: impl FnMut(usize, usize),
    ) -> bool {
        let (shape, encoders) = (self.shape, self.model.encoders.as_slice());
        let mut put = |writer: &mut BitWriter<'_>, lane: usize, step: &Step, token: Token| {
            let start = writer.len();
            encoders[usize::from(step.table)].put_with(writer, token.symbol, token.raw, token.raw_bits);
            written(lane, writer.len() - start);
        };
        if let (Origin::Defaults, Some(lane)) = (origin, shape.kind_lane) {
            let step = Step::new(self.tables.kind, shape.lanes[lane].range);
            put(writer, lane, &step, integer_token(&step, new[lane], 0));
        }
        let context =
            self.tables.context(origin, shape.kind(if origin == Origin::Defaults { new } else { old }));
        let mut any = 0;
        for (first, block) in (0..).step_by(BLOCK).zip(&context.blocks) {
            let mask = shape.changes(self.cpu, origin, first, old, new);
            let summary = summarise(mask);
            any |= summary;
            encoders[usize::from(block.summary_table)].put(writer, summary);
            for byte in set_bits(summary.into()) {
                encoders[usize::from(block.mask_tables[byte])].put(writer, (mask >> (8 * byte)) as u8);
            }
            let steps = &block.steps[..];
            let (olds, news) = (&old[first..][..steps.len()], &new[first..][..steps.len()]);
            for lane in set_bits(mask & block.integers) {
                let step = &steps[lane];
                put(writer, first + lane, step, integer_token(step, news[lane], olds[lane] & step.kept));
            }
            for lane in set_bits(mask & block.floats) {
                let step = &steps[lane];
                put(writer, first + lane, step, float_token(Whole, step, news[lane], olds[lane] & step.kept));
            }
            for lane in set_bits(mask & !(block.integers | block.floats)) {
                let (step, spec) = (&steps[lane], &shape.lanes[first + lane]);
                let guess = match &spec.hint {
                    Some(hint) if block.hinted >> lane & 1 == 1 => {
                        hint.guess(first + lane, old, new, elapsed)
                    }
                    _ => olds[lane] & step.kept,
                };
                match spec.token(step, news[lane], guess) {
                    Some(token) => put(writer, first + lane, step, token),
                    None if step.range.mask == 1 => {}
                    None => writer.put(news[lane].into(), step.range.bits()),
                }
            }
        }
        any != 0
    }

    /// Fills `new` from a baseline, or from the defaults. Whatever the bits say, every lane ends up within its range.
    #[inline(always)]
    pub fn decode(
        &self,
        form: Form,
        baseline: Option<&[u32]>,
        new: &mut [u32],
        elapsed: Elapsed,
        reader: &mut BitReader<'_>,
    ) -> Parsed<()> {
        let (shape, decoders) = (self.shape, self.model.decoders.as_slice());
        let old = baseline.unwrap_or(&shape.defaults);
        super::copy_state(old, new);
        let origin = match (form, baseline) {
            (Form::Changed, Some(_)) => Origin::Itself,
            (Form::Succeeded, Some(_)) => Origin::Predecessor,
            (Form::Changed, None) => Origin::Defaults,
            (Form::Succeeded, None) => return Err(Malformed),
            (Form::Same, _) => return Ok(()),
            (Form::Raw, _) => {
                for (lane, word) in shape.lanes.iter().zip(new) {
                    *word = lane.range.wrap(reader.take(lane.range.bits()) as u32);
                }
                return Ok(());
            }
        };
        if let (Origin::Defaults, Some(lane)) = (origin, shape.kind_lane) {
            let step = Step::new(self.tables.kind, shape.lanes[lane].range);
            new[lane] = take(decoders, &step, reader, |symbol, bits| integer_word(&step, symbol, 0, bits));
        }
        let context = self.tables.context(origin, shape.kind(new));
        for (first, block) in (0..).step_by(BLOCK).zip(&context.blocks) {
            let mut mask = 0;
            for byte in set_bits(decoders[usize::from(block.summary_table)].take(reader).into()) {
                mask |= u64::from(decoders[usize::from(block.mask_tables[byte])].take(reader)) << (8 * byte);
            }
            let steps = &block.steps[..];
            let words = &mut new[first..][..steps.len()];
            for lane in set_bits(mask & block.integers) {
                let step = &steps[lane];
                words[lane] = take(decoders, step, reader, |symbol, bits| {
                    integer_word(step, symbol, words[lane] & step.kept, bits)
                });
            }
            for lane in set_bits(mask & block.floats) {
                let step = &steps[lane];
                words[lane] = take(decoders, step, reader, |symbol, bits| {
                    float_word(Whole, step, symbol, words[lane] & step.kept, bits)
                });
            }
            for lane in set_bits(mask & !(block.integers | block.floats)) {
                require(lane < steps.len())?;
                new[first + lane] = self.decode_other(block, first, lane, old, new, elapsed, reader);
            }
        }
        Ok(())
    }

    #[inline(always)]
    #[allow(clippy::too_many_arguments)]
    fn decode_other(
        &self,
        block: &Block,
        first: usize,
        lane: usize,
        old: &[u32],
        new: &[u32],
        elapsed: Elapsed,
        reader: &mut BitReader<'_>,
    ) -> u32 {
        let (step, spec, decoders) =
            (&block.steps[lane], &self.shape.lanes[first + lane], &self.model.decoders);
        let guess = match &spec.hint {
            Some(hint) if block.hinted >> lane & 1 == 1 => hint.guess(first + lane, old, new, elapsed),
            _ => old[first + lane] & step.kept,
        };
        if let Spelling::Float = spec.spelling {
            return take(decoders, step, reader, |symbol, bits| float_word(Whole, step, symbol, guess, bits));
        }
        match spec.spelling {
            Spelling::Gridded(grid) => {
                take(decoders, step, reader, |symbol, bits| float_word(grid, step, symbol, guess, bits))
            }
            Spelling::Toggle => step.range.wrap(old[first + lane] ^ 1),
            Spelling::Opaque => reader.take(step.range.bits()) as u32,
            _ => take(decoders, step, reader, |symbol, bits| integer_word(step, symbol, guess, bits)),
        }
    }
}

/// Reads a symbol. `word` gets it with the bits after it, and returns the word and how many it used.
#[inline(always)]
fn take(
    decoders: &[Decoder],
    step: &Step,
    reader: &mut BitReader<'_>,
    word: impl FnOnce(u8, u64) -> (u32, u32),
) -> u32 {
    let bits = reader.peek();
    let (symbol, length) = decoders[usize::from(step.table)].symbol(bits);
    let (word, used) = word(symbol, bits >> length);
    reader.skip(length + used);
    word
}
