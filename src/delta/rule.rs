//! The choice of what a changed word is coded against.

use crate::schema::WordRange;

/// What a changed word is coded against.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Guess {
    /// The distance from the old value.
    #[default]
    Old = 0,
    /// The bits that differ from the old value.
    Xor = 1,
    /// The distance from zero.
    Zero = 2,
    /// The value itself.
    Plain = 3,
    /// The distance from where the word's rate or the clock has taken the old value.
    Hinted = 4,
}

impl Guess {
    pub const ALL: [Self; 5] = [Self::Old, Self::Xor, Self::Zero, Self::Plain, Self::Hinted];
}

/// How a word and its guess become a token, worked out for the inner loops.
#[derive(Clone, Copy, Debug)]
pub struct Rule {
    /// The bits of the old value that an unhinted guess keeps.
    pub kept: u32,
    pub range: WordRange,
    /// The bits of a word above its range.
    pub unused_bits: u8,
    pub precision: u8,
    pub xor: bool,
}

impl Rule {
    pub fn new(guess: Guess, precision: u8, range: WordRange) -> Self {
        let kept = if matches!(guess, Guess::Zero | Guess::Plain) { 0 } else { u32::MAX };
        let unused_bits = range.mask.leading_zeros() as u8;
        Self { kept, range, unused_bits, precision, xor: matches!(guess, Guess::Xor | Guess::Plain) }
    }
}
