//! Where a word is expected to be, given its rate or the passing of time.
//!
//! Both sides must get the same bits in any FPU mode. So every floating-point operation here is
//! exact (products of 24-bit mantissas, scaling by powers of two, truncation), and the rest is integer.

use crate::bits::rarely;
use crate::schema::{Field, Layout, Number, wide};

/// Guesses are worked out in units of 2^-20.
pub const FRACTION: u32 = 20;
const ONE: f64 = (1u64 << FRACTION) as f64;

/// [`Elapsed::trend`] counts in 256ths.
pub const TREND_ONE: u16 = 256;

/// What hints and predictors know of a version, beside its baseline's words.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Elapsed {
    /// Since the baseline.
    pub micros: i64,
    /// The version's game time.
    pub time: i64,
    /// The low bits of the version's tick.
    pub tick: u16,
    /// The time since the baseline, over that between the state before it and it.
    pub trend: u16,
    /// The number of the entity that is the baseline, if that is another.
    pub source: u32,
}

impl Elapsed {
    /// For a state that belongs to no tick.
    pub fn micros(micros: i64) -> Self {
        Self { micros, ..Self::default() }
    }

    /// For a version whose baseline is of the game time `since`, or with 0 the defaults.
    #[inline(always)]
    pub fn between(since: i64, time: i64, tick: u16) -> Self {
        Self { micros: time.wrapping_sub(since), time, tick, trend: 0, source: 0 }
    }

    /// Seconds in units of 2^-28; or none, past the time for which a rate says anything.
    #[inline(always)]
    fn seconds(self) -> i64 {
        const PER_MICROSECOND: i64 = (1 << 60) / 1_000_000;
        const LONGEST: u64 = 4_000_000;
        if self.micros as u64 > LONGEST { 0 } else { (self.micros * PER_MICROSECOND) >> 32 }
    }

    /// The way gone between two rates, whose mean is exact under constant acceleration.
    #[inline(always)]
    fn travelled(self, old_rate: i64, new_rate: i64) -> i64 {
        ((i128::from(old_rate.wrapping_add(new_rate)) * i128::from(self.seconds())) >> 24) as i64
    }
}

/// Keeps the top 24 bits of the mantissa, so that a product of two such numbers is exact.
#[inline(always)]
pub fn narrow(value: f64) -> f64 {
    f64::from_bits(value.to_bits() & !((1 << 29) - 1))
}

/// A quotient that no rounding mode alters: one of 24-bit numbers is exact or far from a 24-bit boundary.
pub fn quotient(dividend: f64, divisor: f64) -> f64 {
    narrow(narrow(dividend) / narrow(divisor))
}

/// The `f32` in `word` times 2^`fraction`, cut to an integer; or 0 if it is not below 2^`bits`.
#[inline(always)]
#[allow(unsafe_code)]
pub fn truncate(word: u32, bits: u32, fraction: u32) -> i64 {
    assert!(bits + fraction < 63);
    if word << 1 >= (127 + bits) << 24 {
        rarely();
        return 0;
    }
    // Scales by the exponent alone. Zero and subnormals come out wrong, but far below 1 all the same.
    let scaled = f32::from_bits(word + (fraction << 23));
    // SAFETY: NaNs, infinities and magnitudes from 2^bits up have returned. So `scaled` is finite and below
    // 2^(bits + fraction), which the assertion keeps within an i64.
    unsafe { scaled.to_int_unchecked() }
}

fn step(field: &Field) -> f64 {
    if field.is_stepped() { field.step } else { 1.0 }
}

/// By how many of its raw units a field changes in a second, for each raw unit of its rate.
pub fn per_second(field: &Field, rate: &Field) -> f64 {
    narrow(quotient(step(rate), step(field)) * narrow(field.rate_scale))
}

#[derive(Clone, Copy, Debug)]
enum HintSource {
    /// The version's tick.
    Tick,
    /// Units per microsecond, times 2^52.
    Time(i64),
    /// The word of an `f32` rate of an `f32` value: the common case, with no scale.
    SingleRate(u16),
    /// A rate's word, and what turns its raw value into 2^-15 of this word's units per second.
    Rate { first_word: u16, number: Raw, scale: f64 },
}

/// A [`Number`] with its step left out.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Raw {
    Word,
    Wide,
    Single,
    Double,
}

impl Raw {
    fn of(field: &Field) -> Self {
        match Number::of(field) {
            Number::Signed | Number::Unsigned | Number::Stepped(_) => Self::Word,
            Number::WideSigned | Number::WideUnsigned => Self::Wide,
            Number::Single => Self::Single,
            Number::Double => Self::Double,
        }
    }

    #[inline(always)]
    fn narrowed(self, words: &[u32], word_index: usize) -> f64 {
        match self {
            Self::Single => f32::from_bits(words[word_index]).into(),
            Self::Word | Self::Wide => narrow((words[word_index] as i32).into()),
            Self::Double => narrow(f64::from_bits(wide(words, word_index))),
        }
    }
}

/// How a word with a declared rate or time unit moves.
#[derive(Clone, Copy, Debug)]
pub struct Hint {
    source: HintSource,
    own: Raw,
    /// Whether the word is the upper half of a 64-bit value.
    upper: bool,
}

impl Hint {
    /// A generation is usually the tick of the entity's birth.
    pub const BIRTH: Self = Self { source: HintSource::Tick, own: Raw::Word, upper: false };

    /// The hint for the word that lies `index` words into `field`.
    pub fn of(layout: &Layout, field: &Field, index: usize) -> Option<Self> {
        let source = match layout.rate_of(field) {
            Some((rate, first))
                if (Raw::of(rate), Raw::of(field), field.rate_scale) == (Raw::Single, Raw::Single, 1.0) =>
            {
                HintSource::SingleRate((first + index) as u16)
            }
            Some((rate, first)) => HintSource::Rate {
                first_word: (first + index / field.stride() * rate.stride()) as u16,
                number: Raw::of(rate),
                scale: per_second(field, rate) * 32768.0,
            },
            None if field.time_unit == 0 => return None,
            None => {
                let steps_per_unit = (quotient(1.0, step(field)) * ONE) as i128;
                HintSource::Time(((steps_per_unit << 32) / i128::from(field.time_unit)) as i64)
            }
        };
        Some(Self { source, own: Raw::of(field), upper: index % field.stride() == 1 })
    }

    /// An integer word that gains `units` every `microseconds`.
    pub fn clock(units: i64, microseconds: i64) -> Self {
        let source = HintSource::Time(((i128::from(units) << 52) / i128::from(microseconds)) as i64);
        Self { source, own: Raw::Word, upper: false }
    }

    /// The word of the rate, if both it and the value are plain `f32`s. Then [`carried_single`] is the guess.
    pub fn single_rate(self) -> Option<u16> {
        if let HintSource::SingleRate(rate) = self.source { Some(rate) } else { None }
    }

    pub fn is_birth(self) -> bool {
        matches!(self.source, HintSource::Tick)
    }

    /// The words whose new values the guess reads.
    pub fn rate_words(self) -> std::ops::Range<usize> {
        match self.source {
            HintSource::Tick | HintSource::Time(_) => 0..0,
            HintSource::SingleRate(rate) => rate.into()..usize::from(rate) + 1,
            HintSource::Rate { first_word, number, .. } => {
                first_word.into()..usize::from(first_word) + 1 + usize::from(number == Raw::Double)
            }
        }
    }

    /// The expected word. `new` need only be final in the words before this one.
    #[inline(always)]
    pub fn guess(&self, word_index: usize, old: &[u32], new: &[u32], elapsed: Elapsed) -> u32 {
        let change = match self.source {
            HintSource::Tick => return elapsed.tick.into(),
            HintSource::SingleRate(rate) => {
                return carried_single(
                    old[word_index],
                    old[usize::from(rate)],
                    new[usize::from(rate)],
                    elapsed,
                );
            }
            HintSource::Time(scale) => ((i128::from(elapsed.micros) * i128::from(scale)) >> 32) as i64,
            HintSource::Rate { first_word, number, scale } => {
                let rate = |words| (number.narrowed(words, first_word.into()) * scale) as i64;
                elapsed.travelled(rate(old), rate(new))
            }
        };
        let whole = change.wrapping_add(1 << (FRACTION - 1)) >> FRACTION;
        let half = |value: u64| if self.upper { (value >> 32) as u32 } else { value as u32 };
        let pair = || wide(old, word_index - usize::from(self.upper));
        match self.own {
            Raw::Single => moved_single(old[word_index], change),
            Raw::Word => old[word_index].wrapping_add(whole as u32),
            Raw::Wide => half(pair().wrapping_add_signed(whole)),
            Raw::Double => match f64::from_bits(pair()) {
                value if change != 0 && value.abs() < (1u64 << 30) as f64 => {
                    half(wrap_to_double(((value * ONE) as i64).wrapping_add(change)).to_bits())
                }
                _ => old[word_index],
            },
        }
    }
}

/// Where an `f32` has got to, given its `f32` rate then and now.
#[inline(always)]
pub fn carried_single(old: u32, old_rate: u32, new_rate: u32, elapsed: Elapsed) -> u32 {
    if old_rate | new_rate == 0 {
        return old;
    }
    moved_single(old, elapsed.travelled(truncate(old_rate, 40, 15), truncate(new_rate, 40, 15)))
}

#[inline(always)]
pub fn moved_single(old: u32, change: i64) -> u32 {
    let moved = wrap_to_double(truncate(old, 30, FRACTION).wrapping_add(change));
    if change == 0 { old } else { (narrow(moved) as f32).to_bits() }
}

/// Cuts a fixed-point number to 53 bits, which convert exactly.
#[inline(always)]
fn wrap_to_double(fixed: i64) -> f64 {
    (fixed << 11 >> 11) as f64 * (1.0 / ONE)
}
