//! One state against another: for each block the change mask, then its changed words.

use super::basis::{Basis, Origin};
use super::codec_layout::{CodecLayout, Encoding, WordSpec};
use super::context::Block;
use super::guess::{Elapsed, carried_single};
use super::masks::UNLISTED;
use super::model::LayoutModel;
use super::predicted::PREDICTED_BYTES;
use super::residual::Whole;
use super::state::copy_state;
use super::step::CodingStep;
use crate::bits::{BitReader, BitWriter, BitsBelow, rarely, set_bits};
use crate::error::{Malformed, Parsed};
use crate::huffman::Encoder;
use crate::schema::{VECTOR, entity_word};
use crate::vector::Cpu;

/// How a body is coded. The caller carries it beside the bits, with whether there is a baseline.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Form {
    /// Changes to the baseline, or to the defaults.
    #[default]
    Changed = 0,
    /// Changes to the baseline, which is another entity of the same kind.
    Succeeded = 1,
    /// No bits: the state is the baseline.
    Same = 2,
    /// Every word uncoded, when coding would be longer.
    Raw = 3,
}

impl Form {
    pub const BITS: u32 = 2;

    #[inline(always)]
    pub fn from_bits(bits: u64) -> Self {
        match bits & 3 {
            0 => Self::Changed,
            1 => Self::Succeeded,
            2 => Self::Same,
            _ => Self::Raw,
        }
    }
}

/// A codec layout with its part of a model.
#[derive(Clone, Copy)]
pub struct Coder<'a> {
    pub cpu: Cpu,
    pub codec_layout: &'a CodecLayout,
    pub tables: &'a LayoutModel,
}

/// The bytes of `mask` that are not zero, one bit each.
#[inline(always)]
pub fn summarise(mask: u64) -> u8 {
    const LOW: u64 = 0x7f7f_7f7f_7f7f_7f7f;
    let tops = (((mask & LOW) + LOW) | mask) & !LOW;
    ((tops >> 7).wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8
}

impl Block {
    /// Calls `put` with each symbol that stands for `mask`.
    #[inline(always)]
    pub fn spell_mask(&self, mask: u64, mut put: impl FnMut(&Encoder, u8)) {
        if let Some(list) = &self.list {
            let symbol = list.masks.symbol(mask);
            put(&list.encoder, symbol);
            if symbol != UNLISTED {
                return;
            }
        }
        let summary = summarise(mask);
        put(&self.summary_table.encoder, summary);
        for byte in set_bits(summary.into()) {
            put(&self.mask_tables[byte % VECTOR].encoder, (mask >> (8 * byte)) as u8);
        }
    }

    #[inline(always)]
    fn read_mask(&self, reader: &mut BitReader<'_>) -> u64 {
        if let Some(list) = &self.list
            && let Some(mask) = list.masks.mask(list.decoder.take(reader))
        {
            return mask;
        }
        let mut mask = 0;
        for byte in set_bits(self.summary_table.decoder.take(reader).into()) {
            mask |= u64::from(self.mask_tables[byte % VECTOR].decoder.take(reader)) << (8 * byte);
        }
        mask
    }
}

impl<'a> Coder<'a> {
    /// What an entity's state is best coded against, given the baseline that the peer has for its number.
    #[inline(always)]
    pub fn against<'s>(&self, baseline: Option<&'s [u32]>, new: &[u32]) -> (Origin, &'s [u32])
    where
        'a: 's,
    {
        // An earlier entity helps only if it is much more alike than the defaults, whose masks are more regular:
        // it must differ in under two fifths as many words.
        let differences =
            |old: &[u32]| old.iter().zip(new).map(|(old, new)| u32::from(old != new)).sum::<u32>();
        let defaults = &self.codec_layout.defaults[..];
        match baseline {
            Some(old) if old[entity_word::GENERATION] == new[entity_word::GENERATION] => {
                (Origin::Itself, old)
            }
            Some(old)
                if self.tables.kind(old) == self.tables.kind(new)
                    && 5 * differences(old) < 2 * differences(defaults) =>
            {
                (Origin::Predecessor, old)
            }
            _ => (Origin::Defaults, defaults),
        }
    }

    #[inline(always)]
    pub fn encode(&self, basis: &Basis<'_>, new: &[u32], writer: &mut BitWriter<'_>) -> Form {
        let origin = basis.origin;
        let mark = writer.mark();
        let start = writer.len();
        let changed = self.encode_words(basis, new, writer);
        if !changed && matches!(origin, Origin::Itself | Origin::Steady) {
            writer.rewind(mark);
            return Form::Same;
        }
        if writer.len() - start > self.codec_layout.raw_bits {
            writer.rewind(mark);
            for (spec, &word) in self.codec_layout.specs.iter().zip(new) {
                writer.put((word & spec.range.mask).into(), spec.range.bits());
            }
            return Form::Raw;
        }
        if matches!(origin, Origin::Predecessor | Origin::Sibling) { Form::Succeeded } else { Form::Changed }
    }

    /// Returns whether any word changed.
    #[inline(always)]
    fn encode_words(&self, basis: &Basis<'_>, new: &[u32], writer: &mut BitWriter<'_>) -> bool {
        let codec_layout = self.codec_layout;
        let Basis { origin, elapsed, .. } = *basis;
        let old = &basis.old[..codec_layout.words()];
        let new = &new[..codec_layout.words()];
        let kind = self.tables.kind(if origin.sends_kind() { new } else { old });
        if origin.sends_kind()
            && let Some(step) = self.tables.kind_step(origin)
        {
            step.write_integer(kind, 0, writer);
        }
        let mut any = 0;
        for block in &self.tables.context(origin, kind).blocks {
            let olds = &old[block.first..block.end];
            let news = &new[block.first..block.end];
            let mut mask = self.cpu.changes(olds, news) & self.tables.spelled(origin, block.first);
            any |= mask;
            let mut predicted;
            let mut predicted_bytes: &[u8] = &[];
            let mut predicted_bits = 0;
            if mask & block.predicted_set | block.always_predicted != 0 {
                predicted = [0; PREDICTED_BYTES];
                let mut writer = BitWriter::new(&mut predicted);
                mask = mask & !block.predicted_set | block.write_predicted(mask, basis, new, &mut writer);
                predicted_bits = writer.len();
                predicted_bytes = &predicted;
            }
            block.spell_mask(
                mask,
                #[inline(always)]
                |table, symbol| table.put(writer, symbol),
            );
            let steps = &block.steps[..];
            let olds = &olds[..steps.len()];
            let news = &news[..steps.len()];
            let changed = BitsBelow::new(mask, steps.len()).expect("padding never changes");
            for word_index in changed.among(block.integers) {
                let step = &steps[word_index];
                step.write_integer(news[word_index], step.plain_guess(olds[word_index]), writer);
            }
            for word_index in changed.among(block.floats) {
                let step = &steps[word_index];
                step.write_float(Whole, news[word_index], step.plain_guess(olds[word_index]), writer);
            }
            for word_index in changed.among(block.others) {
                let step = &steps[word_index];
                let word = news[word_index];
                if let Some(rate) = step.single_rate() {
                    step.write_float(
                        Whole,
                        word,
                        carried_single(olds[word_index], old[rate], new[rate], elapsed),
                        writer,
                    );
                    continue;
                }
                let spec = &codec_layout.specs[block.first + word_index];
                let guess = guess(step, spec, block.first + word_index, old, new, elapsed);
                match spec.encoding {
                    Encoding::Integer => step.write_integer(word, guess, writer),
                    Encoding::Float => step.write_float(Whole, word, guess, writer),
                    Encoding::Gridded(grid) => step.write_float(grid, word, guess, writer),
                    Encoding::Toggle => {}
                    Encoding::Opaque => writer.put(word.into(), step.rule.range.bits()),
                }
            }
            if predicted_bits != 0 {
                writer.splice(predicted_bytes, 0, predicted_bits);
                writer.put(0, 0);
            }
        }
        any != 0
    }

    /// Fills `new`. The basis is as the peer's, but its origin need not say what the form `Succeeded` does.
    /// Whatever the bits say, every word ends up within its range.
    #[inline(always)]
    pub fn decode(
        &self,
        form: Form,
        basis: &Basis<'_>,
        new: &mut [u32],
        reader: &mut BitReader<'_>,
    ) -> Parsed<()> {
        self.decode_with(form, basis, new, reader, |_, _| {})
    }

    /// One copy of [`Coder::encode`] for all callers off the hot path.
    #[inline(never)]
    pub fn encode_apart(&self, basis: &Basis<'_>, new: &[u32], writer: &mut BitWriter<'_>) -> Form {
        self.encode(basis, new, writer)
    }

    /// One copy of [`Coder::decode`] for all callers off the hot path.
    /// `tally` gets each word that was read, or `None` for a mask, with its bits.
    #[inline(never)]
    pub fn decode_apart(
        &self,
        form: Form,
        basis: &Basis<'_>,
        new: &mut [u32],
        reader: &mut BitReader<'_>,
        tally: &mut dyn FnMut(Option<usize>, usize),
    ) -> Parsed<()> {
        let mut before = reader.position();
        self.decode_with(form, basis, new, reader, |word_index, position| {
            tally(word_index, position - std::mem::replace(&mut before, position))
        })
    }

    /// `passed` gets each word, or `None` for a mask, with the reader's position after it.
    #[inline(always)]
    fn decode_with(
        &self,
        form: Form,
        basis: &Basis<'_>,
        new: &mut [u32],
        reader: &mut BitReader<'_>,
        mut passed: impl FnMut(Option<usize>, usize),
    ) -> Parsed<()> {
        let codec_layout = self.codec_layout;
        let elapsed = basis.elapsed;
        let old = &basis.old[..codec_layout.words()];
        let new = &mut new[..codec_layout.words()];
        copy_state(old, new);
        // The usual form is tested first, which spares it a table of jumps.
        let origin = if form == Form::Changed {
            basis.origin
        } else {
            rarely();
            match form {
                Form::Same => return Ok(()),
                Form::Raw => {
                    for (index, (spec, word)) in codec_layout.specs.iter().zip(new).enumerate() {
                        *word = spec.range.wrap(reader.take(spec.range.bits()) as u32);
                        passed(Some(index), reader.position());
                    }
                    return Ok(());
                }
                _ if matches!(basis.origin, Origin::Itself | Origin::Predecessor) => Origin::Predecessor,
                _ if matches!(basis.origin, Origin::Source | Origin::Sibling) => Origin::Sibling,
                _ => return Err(Malformed),
            }
        };
        if origin.sends_kind()
            && let Some((word_index, step)) = self.tables.kind_word.zip(self.tables.kind_step(origin))
        {
            new[word_index] = step.read_integer(0, reader);
            passed(Some(word_index), reader.position());
        }
        for block in &self.tables.context(origin, self.tables.kind(new)).blocks {
            let mask = block.read_mask(reader);
            passed(None, reader.position());
            let steps = &block.steps[..];
            let words = &mut new[block.first..][..steps.len()];
            let changed = BitsBelow::new(mask, steps.len()).ok_or(Malformed)?;
            for word_index in changed.among(block.integers) {
                let step = &steps[word_index];
                words[word_index] = step.read_integer(step.plain_guess(words[word_index]), reader);
                passed(Some(block.first + word_index), reader.position());
            }
            for word_index in changed.among(block.floats) {
                let step = &steps[word_index];
                words[word_index] = step.read_float(Whole, step.plain_guess(words[word_index]), reader);
                passed(Some(block.first + word_index), reader.position());
            }
            for within in changed.among(block.others) {
                let step = &steps[within];
                let word_index = block.first + within;
                new[word_index] = if let Some(rate) = step.single_rate() {
                    step.read_float(
                        Whole,
                        carried_single(old[word_index], old[rate], new[rate], elapsed),
                        reader,
                    )
                } else {
                    let spec = &codec_layout.specs[word_index];
                    let guess = guess(step, spec, word_index, old, new, elapsed);
                    match spec.encoding {
                        Encoding::Integer => step.read_integer(guess, reader),
                        Encoding::Float => step.read_float(Whole, guess, reader),
                        Encoding::Gridded(grid) => step.read_float(grid, guess, reader),
                        Encoding::Toggle => step.rule.range.wrap(old[word_index] ^ 1),
                        Encoding::Opaque => reader.take(step.rule.range.bits()) as u32,
                    }
                };
                passed(Some(word_index), reader.position());
            }
            block.read_predicted(mask, basis, new, reader, |word_index, reader| {
                passed(Some(word_index), reader.position())
            });
        }
        Ok(())
    }
}

#[inline(always)]
fn guess(
    step: &CodingStep,
    spec: &WordSpec,
    word_index: usize,
    old: &[u32],
    new: &[u32],
    elapsed: Elapsed,
) -> u32 {
    match &spec.hint {
        Some(hint) if step.is_hinted() => hint.guess(word_index, old, new, elapsed),
        _ => step.plain_guess(old[word_index]),
    }
}
