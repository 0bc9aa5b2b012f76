//! Where a lane is expected to be, given its rate or the passing of time.
//!
//! Both sides must get the same bits in any FPU mode. So every floating-point operation here is
//! exact (products of 24-bit mantissas, scaling by powers of two, truncation), and the rest is integer.

use crate::schema::{Field, Layout, Number, wide};

/// Guesses are worked out in units of 2^-20.
const FRACTION: u32 = 20;
const ONE: f64 = (1u64 << FRACTION) as f64;

/// The time between two versions of an entity.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Elapsed(pub i64);

impl Elapsed {
    /// Seconds in units of 2^-28.
    #[inline(always)]
    fn seconds(self) -> i64 {
        const PER_MICROSECOND: i128 = (1 << 60) / 1_000_000;
        ((i128::from(self.0) * PER_MICROSECOND) >> 32) as i64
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

#[derive(Clone, Copy, Debug)]
enum Source {
    /// Units per microsecond, times 2^52.
    Time(i64),
    /// A rate's lane, and what turns its raw value into 2^-15 of this lane's units per second.
    Rate { lane: u16, number: Raw, scale: f64 },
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
    fn narrowed(self, words: &[u32], lane: usize) -> f64 {
        match self {
            Self::Single => f32::from_bits(words[lane]).into(),
            Self::Word | Self::Wide => narrow((words[lane] as i32).into()),
            Self::Double => narrow(f64::from_bits(wide(words, lane))),
        }
    }
}

/// How a lane with a declared rate or time unit moves.
#[derive(Clone, Copy, Debug)]
pub struct Hint {
    source: Source,
    own: Raw,
    /// Whether the lane is the upper half of a 64-bit value.
    upper: bool,
}

impl Hint {
    /// The hint for the lane that lies `index` lanes into `field`.
    pub fn of(layout: &Layout, field: &Field, index: usize) -> Option<Self> {
        let step = |field: &Field| if field.is_stepped() { field.step } else { 1.0 };
        let source = match layout.rate_of(field) {
            Some((rate, first)) => Source::Rate {
                lane: (first + index / field.stride() * rate.stride()) as u16,
                number: Raw::of(rate),
                scale: quotient(step(rate), step(field)) * 32768.0,
            },
            None if field.time_unit == 0 => return None,
            None => {
                let steps_per_unit = (quotient(1.0, step(field)) * ONE) as i128;
                Source::Time(((steps_per_unit << 32) / i128::from(field.time_unit)) as i64)
            }
        };
        Some(Self { source, own: Raw::of(field), upper: index % field.stride() == 1 })
    }

    /// An integer lane that gains `units` every `microseconds`.
    pub fn clock(units: i64, microseconds: i64) -> Self {
        let source = Source::Time(((i128::from(units) << 52) / i128::from(microseconds)) as i64);
        Self { source, own: Raw::Word, upper: false }
    }

    /// The expected word. `new` need only be final in the lanes before this one.
    #[inline(always)]
    pub fn guess(&self, lane: usize, old: &[u32], new: &[u32], elapsed: Elapsed) -> u32 {
        let change = match self.source {
            Source::Time(scale) => ((i128::from(elapsed.0) * i128::from(scale)) >> 32) as i64,
            Source::Rate { lane, number, scale } => {
                // The mean of the two rates is exact under constant acceleration.
                let rate = |words| (number.narrowed(words, lane.into()) * scale) as i64;
                ((i128::from(rate(old).wrapping_add(rate(new))) * i128::from(elapsed.seconds())) >> 24) as i64
            }
        };
        let whole = change.wrapping_add(1 << (FRACTION - 1)) >> FRACTION;
        let half = |value: u64| if self.upper { (value >> 32) as u32 } else { value as u32 };
        let pair = || wide(old, lane - usize::from(self.upper));
        match self.own {
            Raw::Single => advance(f32::from_bits(old[lane]).into(), change)
                .map_or(old[lane], |value| (narrow(value) as f32).to_bits()),
            Raw::Word => old[lane].wrapping_add(whole as u32),
            Raw::Wide => half(pair().wrapping_add_signed(whole)),
            Raw::Double => advance(f64::from_bits(pair()), change).map_or(old[lane], |value| half(value.to_bits())),
        }
    }
}

#[inline(always)]
fn advance(value: f64, change: i64) -> Option<f64> {
    const LIMIT: f64 = (1u64 << 30) as f64;
    // Cut to 53 bits, which convert back exactly.
    let moved = || ((value * ONE) as i64).wrapping_add(change) << 11 >> 11;
    (change != 0 && value.abs() < LIMIT).then(|| moved() as f64 * (1.0 / ONE))
}
