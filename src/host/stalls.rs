//! Spells in which a simulated link delivers nothing.

use crate::error::{Result, ensure};
use crate::random::Random;
use crate::settings::check_range;
use crate::time::{Micros, SECOND};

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
        let (length, spacing) = (self.length, self.period());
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
    use crate::time::MILLISECOND;
    use crate::{Address, Conditions, Simulator};

    const STALLS: Stalls = Stalls::new(200 * MILLISECOND, 2 * SECOND);

    /// Sends a datagram each millisecond for a minute. Gives when each arrived, and when it was sent.
    fn arrivals(conditions: Conditions, stalls: Stalls, seed: u64) -> Vec<(Micros, Micros)> {
        let mut link = Simulator::new(conditions);
        link.set_stalls(stalls, seed);
        for now in (0..60_000).map(|step| step * MILLISECOND) {
            link.push(now, Address::default(), &now.to_le_bytes());
        }
        let sent = |bytes: &[u8]| Micros::from_le_bytes(bytes.try_into().unwrap());
        std::iter::from_fn(|| link.pop(Micros::MAX).map(|(at, _, bytes)| (at, sent(bytes)))).collect()
    }

    fn stall_ends(arrivals: &[(Micros, Micros)]) -> Vec<Micros> {
        let silences = arrivals.windows(2).filter(|pair| pair[1].0 - pair[0].0 >= STALLS.length);
        silences.map(|pair| pair[1].0).collect()
    }

    #[test]
    fn a_stall_loses_nothing_and_ends_in_the_order_of_sending() {
        let jittery = Conditions { delay: 5000, jitter: 5000, ..Conditions::default() };
        let arrivals = arrivals(jittery, STALLS, 1);
        let ends = stall_ends(&arrivals);
        assert_eq!((arrivals.len(), ends.len()), (60_000, 30));
        assert!(ends.windows(2).any(|pair| (pair[1] - pair[0] - STALLS.spacing).abs() > SECOND / 2));
        for end in ends {
            let held: Vec<_> = arrivals.iter().filter(|(at, _)| *at == end).collect();
            assert!(held.is_sorted() && (190..=210).contains(&held.len()));
        }
    }

    #[test]
    fn only_their_own_seed_places_stalls() {
        let other = Conditions { delay: 3000, loss: 0.2, seed: 9, ..Conditions::default() };
        let ends = |conditions, seed| stall_ends(&arrivals(conditions, STALLS, seed));
        assert_eq!(ends(Conditions::default(), 1), ends(other, 1));
        assert_ne!(ends(other, 1), ends(other, 2));
    }

    #[test]
    fn stalls_leave_the_other_faults_alone() {
        let bad = Conditions { jitter: 9000, loss: 0.1, burst: 3.0, duplicate: 0.1, ..Conditions::default() };
        let mut expected = arrivals(bad, Stalls::default(), 1);
        expected.iter_mut().for_each(|(at, _)| *at = STALLS.release(1, *at));
        expected.sort();
        assert_eq!(arrivals(bad, STALLS, 1), expected);
    }

    #[test]
    fn a_stall_is_shorter_than_its_spacing() {
        for (length, spacing) in [(-1, 0), (0, -1), (SECOND, SECOND), (DEFAULT_SPACING, 0)] {
            assert!(Stalls::new(length, spacing).check().is_err());
        }
        assert!(Stalls::new(SECOND, 0).check().is_ok());
    }
}
