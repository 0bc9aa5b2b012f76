//! The factor between a field and what drives it, in a form that is short to send and exact to apply.

use crate::bits::{BitReader, BitWriter};
use crate::error::{Parsed, require};

/// [`Scale::fixed`] counts in units of 2^-44.
pub const SCALE_FRACTION: u32 = 44;
const MAX_MANTISSA: i64 = 1 << 24;
const MAX_EXPONENT: i64 = 64;
const THOUSANDTHS: u32 = 3;

/// A mantissa times a power of two, over a power of 1,000: the last makes units of time short and exact.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scale {
    mantissa: i32,
    exponent: i8,
    thousandths: u8,
    fixed: i64,
}

impl Scale {
    pub fn new(mantissa: i32, exponent: i32, thousandths: u32) -> Self {
        let exponent = exponent.clamp(-MAX_EXPONENT as i32, 30);
        let scaled = (i128::from(mantissa) << (exponent + MAX_EXPONENT as i32)) / 1000i128.pow(thousandths);
        let fixed = scaled >> (MAX_EXPONENT as u32 - SCALE_FRACTION);
        Self { mantissa, exponent: exponent as i8, thousandths: thousandths as u8, fixed: fixed as i64 }
    }

    /// `value` over a power of 1,000, rounded to so many bits. It takes no arithmetic that an FPU mode could alter.
    pub fn of(value: f64, thousandths: u32, bits: u32) -> Self {
        let mantissa = value.to_bits() & ((1 << 52) - 1) | 1 << 52;
        let rounded = (((mantissa >> (52 - bits)) + 1) >> 1) as i32;
        let exponent = (value.to_bits() >> 52 & 0x7ff) as i32 - 1023 - (bits as i32 - 1);
        let zeros = rounded.trailing_zeros();
        Self::new(if value < 0.0 { -rounded } else { rounded } >> zeros, exponent + zeros as i32, thousandths)
    }

    /// The roundest scale within 2% of an estimate, since engines' units are round.
    pub fn round(estimate: f64) -> Self {
        let error = |scale: &Self| (f64::from(scale.value()) / estimate - 1.0).abs();
        let closest = |(bits, tolerance): (u32, f64)| {
            let forms =
                (0..THOUSANDTHS).map(|power| Self::of(estimate * 1000f64.powi(power as i32), power, bits));
            forms.min_by(|a, b| error(a).total_cmp(&error(b))).filter(|scale| error(scale) < tolerance)
        };
        // An estimate that is all but exact stays so: 60 a second is within 2% of a power of two.
        [(5, 1e-4), (1, 0.02), (5, 0.02)]
            .into_iter()
            .find_map(closest)
            .unwrap_or_else(|| Self::of(estimate, 0, 8))
    }

    /// Scales to try for a rough estimate, the roundest first: a power of 1,000, a power of two, and a close one.
    pub fn around(estimate: f64) -> Vec<Self> {
        let sign = if estimate < 0.0 { -1 } else { 1 };
        let units = (0..THOUSANDTHS).map(|power| Self::new(sign, 0, power));
        let is_near = |scale: &Self| (f64::from(scale.value()) / estimate - 1.0).abs() < 0.25;
        let mut scales: Vec<_> = units.chain([Self::of(estimate, 0, 1)]).filter(is_near).collect();
        scales.push(Self::round(estimate));
        scales.dedup();
        scales
    }

    pub fn value(self) -> f32 {
        self.fixed as f32 / (1u64 << SCALE_FRACTION) as f32
    }

    #[inline(always)]
    pub fn fixed(self) -> i64 {
        self.fixed
    }

    pub fn write(self, writer: &mut BitWriter<'_>) {
        writer.signed(self.mantissa.into());
        writer.signed(self.exponent.into());
        writer.put(self.thousandths.into(), 2);
    }

    pub fn read(reader: &mut BitReader<'_>) -> Parsed<Self> {
        let mantissa = reader.signed();
        let exponent = reader.signed();
        let thousandths = reader.take(2) as u32;
        require((-MAX_MANTISSA..=MAX_MANTISSA).contains(&mantissa) && thousandths < THOUSANDTHS)?;
        require((-MAX_EXPONENT..=MAX_EXPONENT).contains(&exponent))?;
        Ok(Self::new(mantissa as i32, exponent as i32, thousandths))
    }

    /// Its value times `factor`, for people to read.
    pub fn times(self, factor: f64) -> f64 {
        f64::from(self.mantissa)
            * 2f64.powi(self.exponent.into())
            * (factor / 1000f64.powi(self.thousandths.into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_estimate_near_a_round_unit_becomes_that_unit() {
        for (estimate, per_million) in
            [(0.99e-6, 1.0), (-1.01e-3, -1000.0), (1.0 / 255.0, 1e6 / 256.0), (49.9e-6, 50.0)]
        {
            assert_eq!(Scale::round(estimate).times(1e6), per_million);
        }
    }

    #[test]
    fn one_unit_a_tick_is_exact_at_the_usual_tick_rates() {
        for rate in [10, 15, 20, 25, 30, 50, 60, 64, 100, 120, 128].map(f64::from) {
            assert_eq!(Scale::round(1.0 / (1e6 / rate).round()).times(1e6), rate);
        }
    }

    #[test]
    fn any_estimate_is_kept_within_two_percent() {
        for step in 0..2000 {
            let estimate = 1e-9 * 1.0137f64.powi(step) * if step % 2 == 0 { 1.0 } else { -1.0 };
            assert!((Scale::round(estimate).times(1.0) / estimate - 1.0).abs() < 0.021, "{estimate}");
        }
    }
}
