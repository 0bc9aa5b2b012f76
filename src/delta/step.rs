//! One changed word to bits and back, given its guess.

use std::sync::Arc;

use super::codec_layout::{Encoding, WordSpec};
use super::coding::{CodeTable, Coding};
use super::guess::Hint;
use super::residual::{Points, Reading, Token, float_token, float_word, integer_token, integer_word};
use super::rule::{Guess, Rule};
use crate::bits::{BitReader, BitWriter};

/// A word's coding, worked out for the inner loops.
pub struct CodingStep {
    pub rule: Rule,
    table: Arc<CodeTable>,
    guessing: Guessing,
}

#[derive(Clone, Copy, PartialEq)]
enum Guessing {
    Plain,
    Hinted,
    /// Hinted, of a Float word whose rate is the `f32` in this word. Most words that move are, so it has a short way.
    SingleRate(u16),
}

impl CodingStep {
    pub fn new(coding: &Coding, spec: &WordSpec) -> Self {
        let guessing = match (spec.hint.and_then(Hint::single_rate), spec.encoding) {
            _ if coding.guess != Guess::Hinted => Guessing::Plain,
            (Some(rate), Encoding::Float) => Guessing::SingleRate(rate),
            _ => Guessing::Hinted,
        };
        Self {
            rule: Rule::new(coding.guess, coding.precision, spec.range),
            table: Arc::clone(&coding.table),
            guessing,
        }
    }

    #[inline(always)]
    pub fn is_hinted(&self) -> bool {
        self.guessing != Guessing::Plain
    }

    /// The word of the rate, if this is a Float word that is guessed from an `f32` rate.
    #[inline(always)]
    pub fn single_rate(&self) -> Option<usize> {
        if let Guessing::SingleRate(rate) = self.guessing { Some(rate.into()) } else { None }
    }

    /// The guess of a word that is not hinted.
    #[inline(always)]
    pub fn plain_guess(&self, old: u32) -> u32 {
        old & self.rule.kept
    }

    #[inline(always)]
    pub fn write_integer(&self, word: u32, guess: u32, writer: &mut BitWriter<'_>) {
        self.write(integer_token(&self.rule, word, guess), writer);
    }

    #[inline(always)]
    pub fn write_float(&self, points: impl Points, word: u32, guess: u32, writer: &mut BitWriter<'_>) {
        self.write(float_token(points, &self.rule, word, guess), writer);
    }

    #[inline(always)]
    fn write(&self, token: Token, writer: &mut BitWriter<'_>) {
        self.table.encoder.put_with(writer, token.symbol, token.raw, token.raw_bits);
    }

    #[inline(always)]
    pub fn read_integer(&self, guess: u32, reader: &mut BitReader<'_>) -> u32 {
        let (_, value) = self.read(reader);
        integer_word(&self.rule, value, guess)
    }

    #[inline(always)]
    pub fn read_float(&self, points: impl Points, guess: u32, reader: &mut BitReader<'_>) -> u32 {
        let (reading, value) = self.read(reader);
        float_word(points, reading, value, guess)
    }

    #[inline(always)]
    fn read(&self, reader: &mut BitReader<'_>) -> (Reading, u32) {
        let CodeTable { decoder, alphabet, .. } = &*self.table;
        let bits = reader.peek();
        let (symbol, length) = decoder.symbol_with(bits, |symbol| alphabet.raw_bits(symbol));
        reader.skip(length as u32);
        alphabet.value(symbol, bits, length)
    }
}
