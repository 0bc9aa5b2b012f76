//! One state against another: the change mask, then each changed lane.

use super::guess::Elapsed;
use super::model::{Coding, Model, ShapeModel};
use super::residual::{Token, Whole, float_word, integer_residual, integer_word, untoken};
use super::shape::{BLOCK, LaneSpec, Shape, Spelling};
use super::vector::Cpu;
use crate::bits::{BitReader, BitWriter};
use crate::error::{Malformed, Parsed};
use crate::schema::{VECTOR, entity_lane};

/// How a body is coded. The caller carries it beside the bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Form {
    /// The same entity as the baseline, changed.
    #[default]
    Continued = 0,
    /// Another entity or kind than the baseline: its kind comes first.
    Fresh = 1,
    /// No bits: the state is the baseline.
    Same = 2,
    /// Every lane uncoded, when coding would be longer.
    Raw = 3,
}

impl Form {
    pub const BITS: u32 = 2;

    #[inline(always)]
    pub fn from_bits(bits: u64) -> Self {
        [Self::Continued, Self::Fresh, Self::Same, Self::Raw][bits as usize & 3]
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
        let position = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        position
    })
}

impl Coder<'_> {
    /// The form of `new` against a baseline, or against the defaults if there is none.
    #[inline(always)]
    pub fn form(&self, old: Option<&[u32]>, new: &[u32]) -> Form {
        let kept = |old: &[u32], lane: usize| old[lane] == new[lane];
        match old {
            Some(old) if kept(old, entity_lane::GENERATION) && self.shape.kind_lane.is_none_or(|lane| kept(old, lane)) => {
                Form::Continued
            }
            _ => Form::Fresh,
        }
    }

    /// The lanes of one block that the body must spell.
    #[inline(always)]
    pub fn block_mask(&self, block: usize, form: Form, old: &[u32], new: &[u32]) -> u64 {
        let lanes = block * BLOCK..new.len().min((block + 1) * BLOCK);
        let mask = self.cpu.changes(&old[lanes.clone()], &new[lanes]);
        match self.shape.kind_lane {
            Some(lane) if form == Form::Fresh && lane / BLOCK == block => mask & !(1 << (lane % BLOCK)),
            _ => mask,
        }
    }

    /// Writes `new` in `form`, which is [`Form::Continued`] or [`Form::Fresh`], or in a shorter form that it returns.
    #[inline(always)]
    pub fn encode(&self, form: Form, old: &[u32], new: &[u32], elapsed: Elapsed, writer: &mut BitWriter<'_>) -> Form {
        let (mark, start) = (writer.mark(), writer.len());
        let changed = self.encode_with(form, old, new, elapsed, writer, |_, _| ());
        if !changed && form == Form::Continued {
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
        form
    }

    /// Tells `written` each lane and the writer's length before and after it. Returns whether any lane changed.
    #[inline(always)]
    pub fn encode_with(
        &self,
        form: Form,
        old: &[u32],
        new: &[u32],
        elapsed: Elapsed,
        writer: &mut BitWriter<'_>,
        mut written: impl FnMut(usize, std::ops::Range<usize>),
    ) -> bool {
        let Self { shape, model, .. } = *self;
        let put = |writer: &mut BitWriter<'_>, coding: Coding, token: Token| {
            model.encoder(coding.table).put_with(writer, token.symbol, token.raw, token.raw_bits);
        };
        if let (Form::Fresh, Some(lane)) = (form, shape.kind_lane) {
            let (coding, start) = (self.tables.kind, writer.len());
            let value = integer_residual(shape.lanes[lane].range, new[lane], 0, true);
            put(writer, coding, Token::of(value, coding.precision.into()));
            written(lane, start..writer.len());
        }
        let codings = self.tables.context(shape, form == Form::Fresh, shape.kind_lane.map_or(0, |lane| new[lane]));
        let mut changed = false;
        for block in 0..new.len().div_ceil(BLOCK) {
            let mask = self.block_mask(block, form, old, new);
            let summary = summarise(mask);
            changed |= summary != 0;
            model.encoder(codings[shape.summary_coding(block)].table).put(writer, summary);
            for byte in set_bits(summary.into()) {
                let coding = codings[shape.mask_coding(block * VECTOR + byte)];
                model.encoder(coding.table).put(writer, (mask >> (8 * byte)) as u8);
            }
            for lane in set_bits(mask).map(|bit| block * BLOCK + bit) {
                let (spec, coding, start) = (&shape.lanes[lane], codings[lane], writer.len());
                match spec.token(coding, new[lane], spec.guess(coding.guess, lane, old, new, elapsed)) {
                    Some(token) => put(writer, coding, token),
                    None if spec.range.mask == 1 => {}
                    None => writer.put(new[lane].into(), spec.range.bits()),
                }
                written(lane, start..writer.len());
            }
        }
        changed
    }

    /// Fills `new`. Whatever the bits say, every lane ends up within its range.
    #[inline(always)]
    pub fn decode(&self, form: Form, old: &[u32], new: &mut [u32], elapsed: Elapsed, reader: &mut BitReader<'_>) -> Parsed<()> {
        let Self { shape, model, .. } = *self;
        super::copy_state(old, new);
        match (form, shape.kind_lane) {
            (Form::Same, _) => return Ok(()),
            (Form::Raw, _) => {
                for (lane, word) in shape.lanes.iter().zip(new) {
                    *word = lane.range.wrap(reader.take(lane.range.bits()) as u32);
                }
                return Ok(());
            }
            (Form::Fresh, Some(lane)) => {
                let coding = self.tables.kind;
                let symbol = model.decoder(coding.table).take(reader);
                let (value, used) = untoken(symbol, coding.precision.into(), reader.peek());
                reader.skip(used);
                new[lane] = shape.lanes[lane].range.wrap(value);
            }
            _ => {}
        }
        let codings = self.tables.context(shape, form == Form::Fresh, shape.kind_lane.map_or(0, |lane| new[lane]));
        for block in 0..new.len().div_ceil(BLOCK) {
            let summary = model.decoder(codings[shape.summary_coding(block)].table).take(reader);
            let mut mask = 0;
            for byte in set_bits(summary.into()) {
                let coding = codings.get(shape.mask_coding(block * VECTOR + byte)).ok_or(Malformed)?;
                mask |= u64::from(model.decoder(coding.table).take(reader)) << (8 * byte);
            }
            for lane in set_bits(mask).map(|bit| block * BLOCK + bit) {
                let (spec, coding) = (shape.lanes.get(lane).ok_or(Malformed)?, codings[lane]);
                let guess = spec.guess(coding.guess, lane, old, new, elapsed);
                new[lane] = self.decode_lane(spec, coding, guess, reader);
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn decode_lane(&self, spec: &LaneSpec, coding: Coding, guess: u32, reader: &mut BitReader<'_>) -> u32 {
        let (bits, precision) = (reader.peek(), coding.precision.into());
        let (symbol, length) = self.model.decoder(coding.table).symbol(bits);
        let (word, used) = match spec.spelling {
            Spelling::Float => float_word(Whole, symbol, guess, precision, bits >> length),
            Spelling::Integer => {
                let (residual, used) = untoken(symbol, precision, bits >> length);
                (integer_word(spec.range, residual, guess, coding.guess.is_xor()), used)
            }
            Spelling::Gridded(grid) => float_word(grid, symbol, guess, precision, bits >> length),
            Spelling::Toggle => return spec.range.wrap(guess ^ 1),
            Spelling::Opaque => return reader.take(spec.range.bits()) as u32,
        };
        reader.skip(length + used);
        word
    }
}
