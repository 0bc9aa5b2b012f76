//! Learnt ways to work a word out from its baseline, the time and the words decoded before it.
//!
//! Both sides must get the same bits in any FPU mode, so all arithmetic here is integer or exact.

use super::basis::Basis;
use super::codec_layout::{CodecLayout, Encoding, WordSpec};
use super::guess::{FRACTION, TREND_ONE, moved_single, truncate};
use super::scale::{SCALE_FRACTION, Scale};
use crate::bits::{BitReader, BitWriter};
use crate::error::{Malformed, Parsed};

/// A longer time than this, in any unit, is taken for none: it is a jump or a rest.
const LONGEST_SPAN: i64 = 4_000_000;
/// Shares count in eighths.
pub const WHOLE_SHARE: u8 = 8;
/// A rate's value counts in units of 2^-16.
const RATE_FRACTION: u32 = 16;

/// Another word of the state, with what it takes to read it as a number.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Operand {
    word: u16,
    unused_bits: u8,
    is_float: bool,
}

impl Operand {
    pub fn new(word: usize, spec: &WordSpec) -> Self {
        let is_float = !matches!(spec.encoding, Encoding::Integer | Encoding::Toggle);
        Self { word: word as u16, unused_bits: spec.range.mask.leading_zeros() as u8, is_float }
    }

    #[inline(always)]
    pub fn word(self) -> usize {
        self.word.into()
    }

    /// An integer's change, the short way round its range.
    #[inline(always)]
    pub fn change(self, from: &[u32], to: &[u32]) -> i64 {
        let difference = to[self.word()].wrapping_sub(from[self.word()]);
        ((difference << self.unused_bits) as i32 >> self.unused_bits).into()
    }

    #[inline(always)]
    fn rate(self, state: &[u32]) -> i64 {
        let word = state[self.word()];
        if self.is_float {
            truncate(word, 31, RATE_FRACTION)
        } else {
            i64::from(word as i32) << RATE_FRACTION
        }
    }
}

/// A `clock` is the word whose change is the time that has passed; without one, that is game time in microseconds.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(u8)]
pub enum Method {
    /// The offset alone.
    Constant,
    /// What the field's declared hint gives.
    Hinted,
    /// Another word's new value.
    Copy(Operand),
    /// The number of the entity that is the baseline.
    Source,
    /// The game time in another unit.
    Time(Scale),
    /// The old value, moved on evenly.
    Timer { scale: Scale, clock: Option<Operand> },
    /// The old value, moved on by a blend of a rate's old and new values.
    Rate { rate: Operand, old_share: u8, scale: Scale, clock: Option<Operand> },
    /// The old value, moved on by a share of its own last change.
    Trend { share: u8, clock: Option<Operand> },
    /// The largest part of a quaternion, from the other three.
    Sphere,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Predictor {
    pub method: Method,
    /// Added to the bits of the result, unless the method moves the old value.
    pub offset: u32,
    /// Whether a float that has moved is rounded to a whole number.
    pub is_whole: bool,
}

impl From<Method> for Predictor {
    fn from(method: Method) -> Self {
        Self { method, offset: 0, is_whole: false }
    }
}

/// What a word's coding predicts. With neither, it is expected to stay, and its guess is as its rule says.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Prediction {
    /// The word's value unless the mask names it.
    pub expected: Option<Predictor>,
    /// What a hinted rule codes it against if the mask names it, in place of the declared hint.
    pub guessed: Option<Predictor>,
}

/// The time that has passed since the baseline.
#[inline(always)]
pub fn span(clock: Option<Operand>, basis: &Basis<'_>, new: &[u32]) -> i64 {
    let span = match clock {
        Some(clock) => clock.change(basis.old, new),
        None => basis.elapsed.micros,
    };
    if span.unsigned_abs() <= LONGEST_SPAN as u64 { span } else { 0 }
}

impl Predictor {
    /// The word at `word_index`, within its range. `new` need only be final in the predictor's operands.
    #[inline(always)]
    pub fn predict(&self, spec: &WordSpec, word_index: usize, basis: &Basis<'_>, new: &[u32]) -> u32 {
        let Basis { old, older, elapsed, .. } = basis;
        let is_integer = matches!(spec.encoding, Encoding::Integer);
        let plus_offset = |word: u32| spec.range.wrap(word.wrapping_add(self.offset));
        // In units of 2^-FRACTION.
        let change = match self.method {
            Method::Rate { rate, old_share, scale, clock } => {
                let new_rate = rate.rate(new);
                let blend =
                    new_rate * i64::from(WHOLE_SHARE) + (rate.rate(old) - new_rate) * i64::from(old_share);
                let factor = span(clock, basis, new).wrapping_mul(scale.fixed());
                let shift = RATE_FRACTION + WHOLE_SHARE.ilog2() + SCALE_FRACTION - FRACTION;
                ((i128::from(blend) * i128::from(factor)) >> shift) as i64
            }
            Method::Trend { share, clock } => {
                let before = match is_integer {
                    true => Operand::new(word_index, spec).change(older, old) << FRACTION,
                    false => {
                        truncate(old[word_index], 30, FRACTION) - truncate(older[word_index], 30, FRACTION)
                    }
                };
                let shared = (before * i64::from(share)) >> WHOLE_SHARE.ilog2();
                match clock {
                    None => shared.wrapping_mul(elapsed.trend.into()) >> TREND_ONE.ilog2(),
                    // It divides last, since a rounded ratio would miss by a share of the whole change.
                    Some(own) => shared
                        .wrapping_mul(span(clock, basis, new))
                        .checked_div(own.change(older, old))
                        .unwrap_or(0),
                }
            }
            Method::Timer { scale, clock } => {
                span(clock, basis, new).wrapping_mul(scale.fixed()) >> (SCALE_FRACTION - FRACTION)
            }
            Method::Constant => return plus_offset(0),
            Method::Copy(other) => return plus_offset(new[other.word()]),
            Method::Source => return plus_offset(elapsed.source),
            Method::Time(scale) => {
                let time = i128::from(elapsed.time) * i128::from(scale.fixed()) + (1 << (SCALE_FRACTION - 1));
                return plus_offset((time >> SCALE_FRACTION) as u32);
            }
            Method::Hinted => {
                return plus_offset(match &spec.hint {
                    Some(hint) => hint.guess(word_index, old, new, *elapsed),
                    None => old[word_index],
                });
            }
            Method::Sphere => {
                return plus_offset(spec.rotation.map_or(0, |it| it.complete(word_index, old, new)));
            }
        };
        let old = old[word_index];
        let rounded = |fixed: i64| fixed.wrapping_add(1 << (FRACTION - 1)) >> FRACTION;
        if is_integer {
            spec.range.wrap(old.wrapping_add(rounded(change) as u32))
        } else if self.is_whole && change != 0 {
            // Cut to 24 bits, which convert exactly.
            ((rounded(truncate(old, 30, FRACTION).wrapping_add(change)) << 40 >> 40) as f32).to_bits()
        } else {
            moved_single(old, change)
        }
    }

    /// The other words whose new values it reads.
    pub fn operands(&self, spec: &WordSpec, word_index: usize) -> impl Iterator<Item = usize> + use<> {
        let word =
            |operand: Option<Operand>| operand.map_or(0..0, |operand| operand.word()..operand.word() + 1);
        let (first, second) = match self.method {
            Method::Constant | Method::Source | Method::Time(_) => (0..0, 0..0),
            Method::Hinted => (spec.hint.map_or(0..0, |hint| hint.rate_words()), 0..0),
            Method::Copy(other) => (word(Some(other)), 0..0),
            Method::Timer { clock, .. } | Method::Trend { clock, .. } => (word(clock), 0..0),
            Method::Rate { rate, clock, .. } => (word(Some(rate)), word(clock)),
            Method::Sphere => (spec.rotation.map_or(0..0, |rotation| rotation.first()..word_index), 0..0),
        };
        first.chain(second)
    }
}

/// Predictors in a patch.
impl Predictor {
    const METHOD_BITS: u32 = 4;

    fn write(&self, writer: &mut BitWriter<'_>) {
        let tag = |tag: u64, writer: &mut BitWriter<'_>| writer.put(tag, Self::METHOD_BITS);
        let operand = |operand: Option<Operand>, writer: &mut BitWriter<'_>| {
            writer.number(operand.map_or(0, |operand| u64::from(operand.word) + 1));
        };
        match self.method {
            Method::Constant => tag(0, writer),
            Method::Hinted => tag(1, writer),
            Method::Copy(other) => {
                tag(2, writer);
                operand(Some(other), writer);
            }
            Method::Source => tag(3, writer),
            Method::Time(scale) => {
                tag(4, writer);
                scale.write(writer);
            }
            Method::Timer { scale, clock } => {
                tag(5, writer);
                scale.write(writer);
                operand(clock, writer);
            }
            Method::Rate { rate, old_share, scale, clock } => {
                tag(6, writer);
                operand(Some(rate), writer);
                writer.put(old_share.into(), 4);
                scale.write(writer);
                operand(clock, writer);
            }
            Method::Trend { share, clock } => {
                tag(7, writer);
                writer.put(share.into(), 4);
                operand(clock, writer);
            }
            Method::Sphere => tag(8, writer),
        }
        writer.flag(self.is_whole);
        writer.signed((self.offset as i32).into());
    }

    fn read(codec_layout: &CodecLayout, reader: &mut BitReader<'_>) -> Parsed<Self> {
        let specs = &codec_layout.specs;
        let operand = |reader: &mut BitReader<'_>| -> Parsed<_> {
            Ok(reader.number_to(specs.len())?.checked_sub(1).map(|word| Operand::new(word, &specs[word])))
        };
        let share = |reader: &mut BitReader<'_>| {
            Some(reader.take(4) as u8).filter(|&share| share <= WHOLE_SHARE).ok_or(Malformed)
        };
        let method = match reader.take(Self::METHOD_BITS) {
            0 => Method::Constant,
            1 => Method::Hinted,
            2 => Method::Copy(operand(reader)?.ok_or(Malformed)?),
            3 => Method::Source,
            4 => Method::Time(Scale::read(reader)?),
            5 => Method::Timer { scale: Scale::read(reader)?, clock: operand(reader)? },
            6 => Method::Rate {
                rate: operand(reader)?.ok_or(Malformed)?,
                old_share: share(reader)?,
                scale: Scale::read(reader)?,
                clock: operand(reader)?,
            },
            7 => Method::Trend { share: share(reader)?, clock: operand(reader)? },
            8 => Method::Sphere,
            _ => return Err(Malformed),
        };
        Ok(Self { method, is_whole: reader.flag(), offset: reader.signed() as u32 })
    }
}

impl Prediction {
    pub fn write(&self, writer: &mut BitWriter<'_>) {
        writer.flag(self.guessed.is_some());
        if let Some(guessed) = &self.guessed {
            guessed.write(writer);
        }
        writer.flag(self.expected.is_some());
        if let Some(expected) = &self.expected {
            writer.flag(self.guessed == self.expected);
            if self.guessed != self.expected {
                expected.write(writer);
            }
        }
    }

    pub fn read(codec_layout: &CodecLayout, reader: &mut BitReader<'_>) -> Parsed<Self> {
        let guessed = reader.flag().then(|| Predictor::read(codec_layout, reader)).transpose()?;
        let expected = match reader.flag() {
            false => None,
            true if reader.flag() => guessed,
            true => Some(Predictor::read(codec_layout, reader)?),
        };
        Ok(Self { expected, guessed })
    }
}
