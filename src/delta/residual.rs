//! A changed word as its distance from a guess: a symbol for the size class, then raw low bits.

use std::hint::select_unpredictable;

use super::guess::{quotient, truncate};
use super::rule::Rule;
use crate::bits::low_bits;
use crate::schema::round_to_single;

/// A symbol and the raw bits after it.
#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub symbol: u8,
    pub raw: u32,
    pub raw_bits: u32,
}

impl Token {
    /// The class keeps the leading one of `value` and `precision` bits after it.
    #[inline(always)]
    pub fn of(value: u32, precision: u32) -> Self {
        // Not `ilog2`: that becomes BSR, which is microcoded on AMD.
        let raw_bits = u32::BITS - (value >> precision >> 1).leading_zeros();
        let symbol = ((raw_bits << precision) + (value >> raw_bits)) as u8;
        Self { symbol, raw: value & low_bits(raw_bits) as u32, raw_bits }
    }

    #[inline(always)]
    fn from(mut self, first_symbol: u8) -> Self {
        self.symbol += first_symbol;
        self
    }
}

/// How a token's value gives a word.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reading {
    /// It is a residual between bit patterns.
    Residual,
    /// It is a distance in points of a float's grid.
    Points,
    /// It is the word.
    Word,
}

/// Undoes [`Token::of`]: the value, and how many of `bits` it used.
#[inline(always)]
pub const fn untoken(symbol: u8, precision: u32, bits: u64) -> (u32, u32) {
    let symbol = symbol as u32;
    let raw_bits = (symbol >> precision).saturating_sub(1) & 31;
    (symbol.wrapping_sub(raw_bits << precision) << raw_bits | (bits & low_bits(raw_bits)) as u32, raw_bits)
}

/// The finest precision at which every value of `bits` bits has a class.
pub fn finest_precision(bits: u32) -> u32 {
    (0..8).rev().find(|&precision| (bits + 1).saturating_sub(precision) << precision <= 256).unwrap_or(0)
}

#[inline(always)]
fn fold(distance: u32) -> u32 {
    distance << 1 ^ (distance as i32 >> 31) as u32
}

#[inline(always)]
fn unfold(folded: u32) -> u32 {
    folded >> 1 ^ (folded & 1).wrapping_neg()
}

/// Codes the short way round the word's range, or the differing bits.
#[inline(always)]
pub fn integer_token(rule: &Rule, word: u32, guess: u32) -> Token {
    let mask = rule.range.mask;
    let distance = word.wrapping_sub(guess);
    let sign = ((distance << rule.unused_bits) as i32 >> 31) as u32;
    Token::of(
        select_unpredictable(rule.xor, word ^ guess, distance << 1 ^ sign) & mask,
        rule.precision.into(),
    )
}

/// Undoes [`integer_token`], given the token's value.
#[inline(always)]
pub fn integer_word(rule: &Rule, value: u32, guess: u32) -> u32 {
    rule.range.wrap(select_unpredictable(rule.xor, guess ^ value, guess.wrapping_add(unfold(value))))
}

/// The symbols of a float word, in four ranges.
pub mod float_symbol {
    /// From 0: the value is on the word's grid; the class of its distance in grid points.
    pub const GRID_PRECISION: u32 = 2;
    /// From here: the class of the distance between bit patterns.
    pub const NEAR: u8 = 104;
    /// From here: the value's own sign and exponent, with the whole mantissa raw.
    pub const FAR: u8 = NEAR + 33;
    pub const FAR_EXPONENTS: std::ops::Range<u32> = 112..160;
    /// The value is plus zero.
    pub const ZERO: u8 = FAR + 2 * (FAR_EXPONENTS.end - FAR_EXPONENTS.start) as u8;
}
use float_symbol::{FAR, FAR_EXPONENTS, NEAR, ZERO};

pub const MANTISSA: u32 = 23;
const MAX_INDEX: i32 = (1 << 24) - 1;

/// The float values that travel as integers.
pub trait Points: Copy {
    /// The point at or next to `word`.
    fn index(self, word: u32) -> i32;
    fn word(self, index: i32) -> u32;
}

/// Whole numbers in an `f32`.
#[derive(Clone, Copy)]
pub struct Whole;

impl Points for Whole {
    #[inline(always)]
    fn index(self, word: u32) -> i32 {
        truncate(word, 24, 0) as i32
    }

    #[inline(always)]
    fn word(self, index: i32) -> u32 {
        (index as f32).to_bits()
    }
}

/// Multiples of a spacing, in an `f32` or in the upper half of an `f64`.
#[derive(Clone, Copy, Debug)]
pub struct FloatGrid {
    spacing: f64,
    inverse: f64,
    double: bool,
}

impl FloatGrid {
    pub fn new(spacing: f64, double: bool) -> Self {
        let spacing = round_to_single(spacing);
        Self { spacing, inverse: quotient(2.0, spacing), double }
    }

    pub fn spacing(self) -> f64 {
        self.spacing
    }
}

impl Points for FloatGrid {
    #[inline(always)]
    fn index(self, word: u32) -> i32 {
        let value =
            if self.double { f64::from_bits(u64::from(word) << 32) } else { f32::from_bits(word).into() };
        let halves = ((value * self.inverse) as i32).clamp(-2 * MAX_INDEX, 2 * MAX_INDEX);
        halves - halves / 2
    }

    #[inline(always)]
    fn word(self, index: i32) -> u32 {
        let value = f64::from(index) * self.spacing;
        if self.double { (value.to_bits() >> 32) as u32 } else { (round_to_single(value) as f32).to_bits() }
    }
}

#[inline(always)]
pub fn float_token(points: impl Points, rule: &Rule, word: u32, guess: u32) -> Token {
    let index = points.index(word);
    if points.word(index) == word {
        let token = Token::of(fold(index.wrapping_sub(points.index(guess)) as u32), rule.precision.into());
        return if word == 0 { Token { symbol: ZERO, raw: 0, raw_bits: 0 } } else { token };
    }
    let distance = fold(word.wrapping_sub(guess));
    let exponent = word >> MANTISSA & 0xff;
    if distance >> (MANTISSA + 2) == 0 || !FAR_EXPONENTS.contains(&exponent) {
        return Token::of(distance, 0).from(NEAR);
    }
    let symbol = FAR + ((exponent - FAR_EXPONENTS.start) << 1 | word >> 31) as u8;
    Token { symbol, raw: word & low_bits(MANTISSA) as u32, raw_bits: MANTISSA }
}

/// Undoes [`float_token`], given the token's value.
#[inline(always)]
pub fn float_word(points: impl Points, reading: Reading, value: u32, guess: u32) -> u32 {
    if reading == Reading::Points {
        return points.word(points.index(guess).wrapping_add(unfold(value) as i32));
    }
    // Which of these two it is depends on the size of the change, which no branch predictor knows.
    select_unpredictable(reading == Reading::Word, value, guess.wrapping_add(unfold(value)))
}
