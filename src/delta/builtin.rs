//! The tables that serve before anything is learnt. They follow from a word's width and encoding
//! alone, in integer arithmetic, so both sides build the same ones.

use std::sync::Arc;

use super::codec_layout::{BLOCK, ClockedRate, CodecLayout, Encoding, WordSpec};
use super::coding::{CodeTable, Coding};
use super::context::CodingContext;
use super::predictor::{Method, Operand, Prediction, WHOLE_SHARE};
use super::residual::float_symbol::{FAR, NEAR, ZERO};
use super::rule::Guess;
use super::scale::Scale;
use crate::huffman::{Lengths, SYMBOLS};
use crate::schema::VECTOR;

/// What one built-in table is for.
#[derive(Clone, Copy, PartialEq)]
enum Prior {
    Integer {
        bits: u32,
        hinted: bool,
    },
    Float,
    /// A byte of the change mask, or a block's summary, with this many bits in use.
    Mask {
        bits: usize,
        may_be_zero: bool,
    },
}

impl Prior {
    fn weight(self, symbol: u32) -> u32 {
        match self {
            Self::Integer { bits, .. } if symbol > bits => 0,
            Self::Integer { hinted, .. } if symbol == 0 => 2048 * u32::from(hinted),
            // Small changes are common, and each doubling a little less so.
            Self::Integer { .. } => 65536 / (64 + symbol * symbol),
            Self::Float => float_weight(symbol as u8),
            Self::Mask { bits, .. } if symbol >> bits != 0 => 0,
            Self::Mask { may_be_zero, .. } if symbol == 0 => 8192 * u32::from(may_be_zero),
            // Neighbouring fields change together, and few groups change at once.
            Self::Mask { .. } => {
                let runs = (symbol & !(symbol << 1)).count_ones();
                let changed = symbol.count_ones();
                (16384 >> (2 * runs)) / if changed == 1 { 2 } else { changed }
            }
        }
    }
}

fn float_weight(symbol: u8) -> u32 {
    match symbol {
        ZERO => 600,
        0..=10 => 400,
        11..=13 => 200,
        // Motion keeps the exponent and the top of the mantissa.
        NEAR..FAR => match symbol - NEAR {
            14..=25 => 400,
            8..=13 | 26 => 100,
            _ => 25,
        },
        // Magnitudes from 1 to 4096.
        FAR..ZERO if (30..54).contains(&(symbol - FAR)) => 40,
        _ => 0,
    }
}

/// The built-in tables made so far.
#[derive(Default)]
pub struct BuiltinTables(Vec<(Prior, Arc<CodeTable>)>);

impl BuiltinTables {
    fn coding(&mut self, prior: Prior, guess: Guess) -> Coding {
        let index = self.0.iter().position(|(made, _)| *made == prior).unwrap_or_else(|| {
            let weights: [u32; SYMBOLS] = std::array::from_fn(|symbol| prior.weight(symbol as u32));
            let lengths = Lengths::fit(&weights, 1);
            let table = match prior {
                Prior::Integer { .. } => CodeTable::builtin_for_words(lengths, Encoding::Integer),
                Prior::Float => CodeTable::builtin_for_words(lengths, Encoding::Float),
                Prior::Mask { .. } => CodeTable::builtin(lengths),
            };
            self.0.push((prior, table));
            self.0.len() - 1
        });
        Coding::builtin(Arc::clone(&self.0[index].1), guess)
    }

    pub fn kind_coding(&mut self, codec_layout: &CodecLayout, kind_word: Option<usize>) -> Coding {
        let bits = kind_word.map_or(0, |word_index| codec_layout.specs[word_index].range.bits());
        self.coding(Prior::Integer { bits, hinted: true }, Guess::Plain)
    }

    pub fn context(&mut self, codec_layout: &CodecLayout) -> Arc<CodingContext> {
        let words = codec_layout.specs.iter().enumerate().map(|(word_index, spec)| {
            let hinted = spec.hint.is_some() || spec.ends_rotation(word_index);
            let prior = if let Encoding::Integer = spec.encoding {
                Prior::Integer { bits: spec.range.bits(), hinted }
            } else {
                Prior::Float
            };
            (prior, if hinted { Guess::Hinted } else { Guess::Old })
        });
        let bytes = codec_layout
            .specs
            .chunks(VECTOR)
            .map(|specs| Prior::Mask { bits: specs.len(), may_be_zero: false });
        let summary =
            |specs: &[WordSpec]| Prior::Mask { bits: specs.len().div_ceil(VECTOR), may_be_zero: true };
        let masks =
            bytes.chain(codec_layout.specs.chunks(BLOCK).map(summary)).map(|prior| (prior, Guess::Old));
        let lists = codec_layout
            .specs
            .chunks(BLOCK)
            .map(|_| (Prior::Mask { bits: 0, may_be_zero: true }, Guess::Old));
        let mut codings: Vec<_> =
            words.chain(lists).chain(masks).map(|(prior, guess)| self.coding(prior, guess)).collect();
        codings.push(self.kind_coding(codec_layout, codec_layout.kind_word));
        let mut guess_by = |word_index: usize, method: Method| {
            let prediction = Prediction { expected: None, guessed: Some(method.into()) };
            codings[word_index] = codings[word_index].clone().with_prediction(prediction);
        };
        let operand = |word_index: usize| Operand::new(word_index, &codec_layout.specs[word_index]);
        for &ClockedRate { word, rate, clock, per_million } in &codec_layout.clocked_rates {
            let scale = Scale::of(per_million, 2, 20);
            let clock = Some(operand(clock));
            guess_by(word, Method::Rate { rate: operand(rate), old_share: WHOLE_SHARE / 2, scale, clock });
        }
        for word_index in
            (0..codec_layout.specs.len()).filter(|&word| codec_layout.specs[word].ends_rotation(word))
        {
            guess_by(word_index, Method::Sphere);
        }
        CodingContext::new(codec_layout, codec_layout.kind_word, codings)
            .expect("declared rates form no circle")
    }
}
