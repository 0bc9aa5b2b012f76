//! Codes the words of a block that have predictors.

use super::basis::Basis;
use super::codec_layout::{BLOCK, Encoding};
use super::context::{Block, PredictedGuess, PredictedWord};
use super::residual::Whole;
use crate::bits::{BitReader, BitWriter, SPLICE_PADDING, set_bits};
use crate::huffman::MAX_CODE_BITS;

/// The bytes that hold any block's predicted words, until they can follow its mask.
pub const PREDICTED_BYTES: usize = BLOCK * (MAX_CODE_BITS as usize + 32) / 8 + SPLICE_PADDING;

impl Block {
    /// A predicted word's coding, and the word that it is for.
    #[inline(always)]
    fn predicted_at(&self, place: usize, old: &[u32]) -> (&PredictedWord, usize) {
        let predicted = &self.predicted[(self.predicted_set & !(u64::MAX << place)).count_ones() as usize];
        let word_index = match &predicted.spec.rotation {
            None => self.first + place,
            Some(rotation) => rotation.word_at(self.first + place, old),
        };
        (predicted, word_index)
    }

    /// Writes the predicted words that are not as expected, given all that `changed`. Returns their bits of the mask.
    #[inline(always)]
    pub fn write_predicted(
        &self,
        changed: u64,
        basis: &Basis<'_>,
        new: &[u32],
        writer: &mut BitWriter<'_>,
    ) -> u64 {
        let basis = &basis.cut_to(new.len());
        let mut misses = 0;
        for &pass in &self.passes {
            for place in set_bits(pass & (changed | self.always_predicted)) {
                let (predicted @ PredictedWord { spec, step, .. }, word_index) =
                    self.predicted_at(place, basis.old);
                let word = new[word_index];
                let old = basis.old[word_index];
                let expected = match &predicted.expected {
                    Some(expected) => expected.predict(spec, word_index, basis, new),
                    None => old,
                };
                if word == expected {
                    continue;
                }
                let guess = match &predicted.guess {
                    PredictedGuess::Plain => step.plain_guess(old),
                    PredictedGuess::Expected => expected,
                    PredictedGuess::Own(own) => own.predict(spec, word_index, basis, new),
                };
                misses |= 1 << place;
                match spec.encoding {
                    Encoding::Float => step.write_float(Whole, word, guess, writer),
                    Encoding::Gridded(grid) => step.write_float(grid, word, guess, writer),
                    _ => step.write_integer(word, guess, writer),
                }
            }
        }
        misses
    }

    /// `passed` gets each word that was read.
    #[inline(always)]
    pub fn read_predicted(
        &self,
        mask: u64,
        basis: &Basis<'_>,
        new: &mut [u32],
        reader: &mut BitReader<'_>,
        mut passed: impl FnMut(usize, &BitReader<'_>),
    ) {
        let basis = &basis.cut_to(new.len());
        for &pass in &self.passes {
            for place in set_bits(pass & (mask | self.always_predicted)) {
                let (predicted @ PredictedWord { spec, step, .. }, word_index) =
                    self.predicted_at(place, basis.old);
                let is_missed = mask >> place & 1 == 1;
                let predictor = match &predicted.guess {
                    PredictedGuess::Own(own) if is_missed => Some(own),
                    PredictedGuess::Plain if is_missed => None,
                    _ if predicted.expected.is_none() => continue,
                    _ => predicted.expected.as_ref(),
                };
                let guess = match predictor {
                    Some(predictor) => predictor.predict(spec, word_index, basis, new),
                    None => step.plain_guess(basis.old[word_index]),
                };
                if !is_missed {
                    new[word_index] = guess;
                    continue;
                }
                new[word_index] = match spec.encoding {
                    Encoding::Float => step.read_float(Whole, guess, reader),
                    Encoding::Gridded(grid) => step.read_float(grid, guess, reader),
                    _ => step.read_integer(guess, reader),
                };
                passed(word_index, reader);
            }
        }
    }
}
