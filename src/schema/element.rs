//! One field's values between the engine's bytes and canonical words.

use super::field::{Field, Overflow};
use super::layout::Number;
use super::scalar::{Class, FloatFormat};
use super::state::{wide, words_as_bytes, words_as_bytes_mut};
use crate::error::{Result, ensure, error};

/// A field that both sides declare: where this build keeps it, and what the wire makes of it.
#[derive(Clone, Debug)]
pub struct Matched {
    /// The server's declaration with this build's offset and storage type.
    pub field: Field,
    pub first_word: usize,
}

impl Matched {
    /// Whether the bytes of the field are its words, so that a plain copy converts them.
    pub fn is_verbatim(&self) -> bool {
        let field = &self.field;
        let clamped = field.overflow == Overflow::Clamp;
        !field.is_stepped() && !clamped && field.scalar.size() == 4 * field.stride()
    }

    pub fn gather(&self, state: &[u8], words: &mut [u32]) -> Result<()> {
        let field = &self.field;
        let bytes = &state[field.span()];
        let words = &mut words[self.first_word..self.first_word + field.word_count()];
        if field.scalar.is_blob() {
            return gather_blob(field, bytes, words);
        }
        for (element, target) in
            bytes.chunks_exact(field.scalar.size()).zip(words.chunks_exact_mut(field.stride()))
        {
            let stored = load(element);
            let value = match field.scalar.class() {
                Class::Bool => u64::from(stored != 0),
                _ if field.is_stepped() => fit(field, count_steps(field, stored)?)?,
                Class::Float(_) | Class::Quaternion => stored,
                Class::Signed => fit(field, sign_extend(stored, 8 * element.len() as u32).into())?,
                Class::Unsigned | Class::Text | Class::Opaque => fit(field, stored.into())?,
            };
            target[0] = value as u32;
            if let Some(high) = target.get_mut(1) {
                *high = (value >> 32) as u32;
            }
        }
        Ok(())
    }

    pub fn scatter(&self, words: &[u32], state: &mut [u8]) {
        let field = &self.field;
        let bytes = &mut state[field.span()];
        if field.scalar.is_blob() {
            let source = &words_as_bytes(&words[self.first_word..])[..bytes.len()];
            bytes.copy_from_slice(source);
            if field.scalar.class() == Class::Text
                && let Some(last) = bytes.last_mut()
            {
                // A peer's string must end, whatever it sent.
                *last = 0;
            }
            return;
        }
        let number = Number::of(field);
        for (index, element) in bytes.chunks_exact_mut(field.scalar.size()).enumerate() {
            let word_index = self.first_word + index * field.stride();
            let stored = match number {
                Number::Stepped(_) => stepped_bits(field, words[word_index] as i32),
                Number::Signed => i64::from(words[word_index] as i32) as u64,
                Number::Unsigned | Number::Single => words[word_index].into(),
                Number::WideSigned | Number::WideUnsigned | Number::Double => wide(words, word_index),
            };
            store(element, stored);
        }
    }
}

/// An element's bytes as a little-endian number.
#[inline]
pub fn load(element: &[u8]) -> u64 {
    match *element {
        [a] => a.into(),
        [a, b] => u16::from_le_bytes([a, b]).into(),
        [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
        _ => u64::from_le_bytes(element.try_into().unwrap_or_default()),
    }
}

#[inline]
pub fn store(element: &mut [u8], value: u64) {
    let bytes = value.to_le_bytes();
    match element.len() {
        1 => element[0] = bytes[0],
        2 => element.copy_from_slice(&bytes[..2]),
        4 => element.copy_from_slice(&bytes[..4]),
        _ => element.copy_from_slice(&bytes),
    }
}

pub fn sign_extend(value: u64, bits: u32) -> i64 {
    (value << (64 - bits)) as i64 >> (64 - bits)
}

/// Rounds half away from zero without a call into the maths library.
#[inline]
pub fn round(value: f64) -> i64 {
    (value + 0.5f64.copysign(value)) as i64
}

/// Rounds to 24 bits of mantissa, ties to even, whatever the FPU's mode.
#[inline(always)]
pub fn round_to_single(value: f64) -> f64 {
    let bits = value.to_bits();
    f64::from_bits((bits + (1 << 28) - 1 + (bits >> 29 & 1)) & !((1 << 29) - 1))
}

/// `count` times the step as the field stores it, whatever the FPU's mode.
#[inline]
fn stepped_bits(field: &Field, count: i32) -> u64 {
    let value = if count == 0 {
        0.0
    } else {
        multiple(field.step, count.unsigned_abs().into()).copysign(count.into())
    };
    let format = field.scalar.float_format();
    format.bits(match format {
        FloatFormat::Single => round_to_single(value),
        FloatFormat::Double => value,
    })
}

/// The product of two positive numbers, rounded to nearest in integer arithmetic.
#[inline]
fn multiple(step: f64, count: u64) -> f64 {
    const MANTISSA: u32 = 52;
    let step = step.to_bits();
    // Doubled, so that there is always a bit to round by.
    let product = 2 * u128::from(step & ((1 << MANTISSA) - 1) | 1 << MANTISSA) * u128::from(count);
    let excess = product.ilog2() - MANTISSA;
    let mantissa = ((product + (1 << (excess - 1)) - 1 + (product >> excess & 1)) >> excess) as u64;
    // The mantissa's leading one, and any carry out of it, add to the exponent.
    let exponent = (step >> MANTISSA) + u64::from(excess) - 2;
    f64::from_bits((exponent << MANTISSA) + mantissa)
}

fn count_steps(field: &Field, stored: u64) -> Result<i128> {
    let value = field.scalar.float_format().value(stored);
    let clamps = field.overflow == Overflow::Clamp && !value.is_nan();
    ensure!(value.is_finite() || clamps, Value, "{value} has no multiple of the step");
    // The division depends on the FPU's mode, so it only says between which two counts to choose.
    let below = ((value.abs() / field.step) as u64).min(1 << 62);
    let count = i128::from(below) + i128::from(value.abs() >= multiple(field.step, 2 * below + 1) / 2.0);
    Ok(if value < 0.0 { -count } else { count })
}

/// Brings an integer into the field's range by its overflow rule.
fn fit(field: &Field, value: i128) -> Result<u64> {
    let bits = field.width();
    let signed = field.scalar.is_signed() || field.is_stepped();
    let least = if signed { -(1i128 << (bits - 1)) } else { 0 };
    let most = least + (1i128 << bits) - 1;
    let fitted = match field.overflow {
        _ if (least..=most).contains(&value) => value,
        Overflow::Wrap => ((value - least) & (most - least)) + least,
        Overflow::Clamp => value.clamp(least, most),
        Overflow::Refuse if field.is_stepped() => {
            return Err(error!(
                Value,
                "{} does not fit {bits} bits of step {}",
                value as f64 * field.step,
                field.step
            ));
        }
        Overflow::Refuse => {
            return Err(error!(Value, "{value} does not fit {bits} bits ({least} to {most})"));
        }
    };
    if field.is_stepped() && fitted.abs() >= 1 << 22 {
        // Here several counts share one f32. Take the one that this f32 gives, so that rounding is idempotent.
        let stored = stepped_bits(field, fitted as i32);
        return Ok(count_steps(field, stored)?.clamp(least, most) as u64);
    }
    Ok(fitted as u64)
}

fn gather_blob(field: &Field, mut bytes: &[u8], words: &mut [u32]) -> Result<()> {
    if field.scalar.class() == Class::Text {
        let end = bytes.iter().position(|&byte| byte == 0);
        ensure!(
            end.is_some() || field.overflow == Overflow::Clamp,
            Value,
            "the string has no terminating zero"
        );
        bytes = &bytes[..end.unwrap_or(bytes.len() - 1)];
    }
    words.fill(0);
    words_as_bytes_mut(words)[..bytes.len()].copy_from_slice(bytes);
    Ok(())
}
