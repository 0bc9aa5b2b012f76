//! What each symbol of a word's code stands for, so that a decoder looks it up instead of working it out.

use super::codec_layout::Encoding;
use super::residual::float_symbol::{FAR, FAR_EXPONENTS, GRID_PRECISION, NEAR, ZERO};
use super::residual::{MANTISSA, Reading, untoken};
use crate::bits::low_bits;
use crate::huffman::SYMBOLS;

/// A token's value is `base` with `raw_bits` low bits from the stream.
struct Meaning {
    base: u32,
    raw_bits: u8,
    reading: Reading,
}

impl Meaning {
    const fn word(base: u32, raw_bits: u32) -> Self {
        Self { base, raw_bits: raw_bits as u8, reading: Reading::Word }
    }

    const fn class(symbol: u8, precision: u32, reading: Reading) -> Self {
        let (base, raw_bits) = untoken(symbol, precision, 0);
        Self { base, raw_bits: raw_bits as u8, reading }
    }

    const fn float(symbol: u8, precision: u32) -> Self {
        match symbol {
            ..NEAR => Self::class(symbol, precision, Reading::Points),
            NEAR..FAR => Self::class(symbol - NEAR, 0, Reading::Residual),
            FAR..ZERO => {
                let class = (symbol - FAR) as u32;
                Self::word(class << 31 | ((class >> 1) + FAR_EXPONENTS.start) << MANTISSA, MANTISSA)
            }
            ZERO.. => Self::word(0, 0),
        }
    }
}

/// The meaning of every symbol. All codes of one encoding and precision share it, so it stays in the cache.
pub struct Alphabet {
    bases: [u32; SYMBOLS],
    raw_masks: [u32; SYMBOLS],
    raw_bits: [u8; SYMBOLS],
    readings: [Reading; SYMBOLS],
}

/// By precision. At the last, every symbol is its own value.
static INTEGERS: [Alphabet; 8] = Alphabet::by_precision(false);
static FLOATS: [Alphabet; GRID_PRECISION as usize + 1] = Alphabet::by_precision(true);

impl Alphabet {
    const BLANK: Self =
        Self { bases: [0; _], raw_masks: [0; _], raw_bits: [0; _], readings: [Reading::Word; _] };

    const fn by_precision<const COUNT: usize>(is_float: bool) -> [Self; COUNT] {
        let mut alphabets = [Self::BLANK; COUNT];
        let mut index = 0;
        while index < COUNT * SYMBOLS {
            let precision = index / SYMBOLS;
            let symbol = index % SYMBOLS;
            let meaning = if is_float {
                Meaning::float(symbol as u8, precision as u32)
            } else {
                Meaning::class(symbol as u8, precision as u32, Reading::Residual)
            };
            let alphabet = &mut alphabets[precision];
            alphabet.bases[symbol] = meaning.base;
            alphabet.raw_masks[symbol] = low_bits(meaning.raw_bits as u32) as u32;
            alphabet.raw_bits[symbol] = meaning.raw_bits;
            alphabet.readings[symbol] = meaning.reading;
            index += 1;
        }
        alphabets
    }

    /// For masks and framing, whose symbols have no raw bits.
    pub fn plain() -> &'static Self {
        &INTEGERS[INTEGERS.len() - 1]
    }

    /// `precision` is at most the finest that the encoding allows.
    pub fn of(encoding: Encoding, precision: u8) -> &'static Self {
        match encoding {
            Encoding::Integer => &INTEGERS[usize::from(precision)],
            Encoding::Float | Encoding::Gridded(_) => &FLOATS[usize::from(precision)],
            Encoding::Toggle | Encoding::Opaque => Self::plain(),
        }
    }

    #[inline(always)]
    pub fn raw_bits(&self, symbol: u8) -> u32 {
        self.raw_bits[usize::from(symbol)].into()
    }

    /// How to read a token, and its value. The token is the lowest `length` of `bits`, so its raw bits end there.
    #[inline(always)]
    pub fn value(&self, symbol: usize, bits: u64, length: usize) -> (Reading, u32) {
        let raw = (bits >> (length - usize::from(self.raw_bits[symbol]))) as u32 & self.raw_masks[symbol];
        (self.readings[symbol], self.bases[symbol] | raw)
    }
}

#[cfg(test)]
mod tests {
    use super::super::residual::{Token, Whole, float_token, float_word};
    use super::super::rule::{Guess, Rule};
    use super::*;
    use crate::schema::WordRange;
    use proptest::prelude::*;

    #[test]
    fn a_plain_symbol_has_no_raw_bits() {
        assert!((0..=255).all(|symbol| Alphabet::plain().raw_bits(symbol) == 0));
    }

    fn floats() -> impl Strategy<Value = u32> {
        let whole = (-5000..5000).prop_map(|whole| (whole as f32).to_bits());
        prop_oneof![any::<u32>(), Just(0), whole, (-5000.0..5000f32).prop_map(f32::to_bits)]
    }

    proptest! {
        #![proptest_config(crate::seeded(2048))]

        #[test]
        fn a_meaning_undoes_a_float_token(word in floats(), guess in floats(), precision in 0..=2u8) {
            let rule = Rule::new(Guess::Old, precision, WordRange::FULL);
            let Token { symbol, raw, raw_bits } = float_token(Whole, &rule, word, guess);
            let alphabet = Alphabet::of(Encoding::Float, precision);
            let (reading, value) = alphabet.value(symbol.into(), raw.into(), raw_bits as usize);
            prop_assert_eq!(alphabet.raw_bits(symbol), raw_bits);
            prop_assert_eq!(float_word(Whole, reading, value, guess), word);
        }
    }
}
