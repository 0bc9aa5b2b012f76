//! Spells in which a simulated link delivers nothing.

use crate::error::{Result, ensure};
use crate::random::Random;
use crate::settings::check_range;
use crate::time::{Micros, SECOND};

/// That of the Wi-Fi preset.
const DEFAULT_SPACING: Micros = 10 * SECOND;

/// A stalled link holds what is due, and then delivers it all in the order of sending. The default never stalls.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stalls {
    /// Of each stall: up to 60 s, and less than the spacing.
    pub length: Micros,
    /// The mean time from one stall's start to the next, up to an hour; 0 is 10 s.
    pub spacing: Micros,
}

impl Stalls {
    /// Stalls of `length` that start `spacing` apart on average.
    pub const fn new(length: Micros, spacing: Micros) -> Self {
        Self { length, spacing }
    }

    /// Refuses values out of range.
    pub fn check(&self) -> Result<()> {
        check_range("stall_length", self.length, 0..=60 * SECOND)?;
        check_range("stall_spacing", self.spacing, 0..=3600 * SECOND)?;
        let length = self.length;
        let spacing = self.period();
        ensure!(
            length < spacing,
            Argument,
            "stall_length is {length}; it must be below the spacing, {spacing}"
        );
        Ok(())
    }

    fn period(&self) -> Micros {
        if self.spacing == 0 { DEFAULT_SPACING } else { self.spacing }
    }

    /// When a datagram that is due `at` comes out.
    ///
    /// Each period has one stall, at a place that depends only on the seed and the period's number. So two
    /// directions agree without sharing state, and no draw is taken from the other faults.
    pub(super) fn release(&self, seed: u64, at: Micros) -> Micros {
        let period = self.period();
        if self.length <= 0 || self.length >= period {
            return at;
        }
        let place = Random::new(Random::new(seed).next() ^ at.div_euclid(period) as u64).next();
        // From 1, so that a stall never begins at the instant when the last one ends.
        let start = 1 + (place % (period - self.length) as u64) as Micros;
        let into = at.rem_euclid(period) - start;
        if (0..self.length).contains(&into) { at + (self.length - into) } else { at }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stall_is_shorter_than_its_spacing() {
        for (length, spacing) in [(-1, 0), (0, -1), (SECOND, SECOND), (DEFAULT_SPACING, 0)] {
            assert!(Stalls::new(length, spacing).check().is_err());
        }
        assert!(Stalls::new(SECOND, 0).check().is_ok());
    }
}
