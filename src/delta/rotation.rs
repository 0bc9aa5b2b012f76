//! A quantised quaternion, coded as its smallest three parts and what little those leave open of the largest.
//!
//! The last of its four codings is for the part that is largest in the baseline, whichever that is. That part and the
//! last one trade places in the mask and in the codings.

use super::guess::{narrow, quotient};

pub const PARTS: usize = 4;

#[derive(Clone, Copy, Debug)]
pub struct Rotation {
    first: u16,
    /// The squared length of a unit quaternion, in steps.
    norm: u64,
}

impl Rotation {
    pub fn new(first: usize, step: f64) -> Self {
        let radius = narrow(quotient(1.0, step));
        Self { first: first as u16, norm: ((radius * radius) as u64).min(1 << 60) }
    }

    /// Its first word.
    #[inline(always)]
    pub fn first(self) -> usize {
        self.first.into()
    }

    #[inline(always)]
    pub fn last(self) -> usize {
        self.first() + PARTS - 1
    }

    #[inline(always)]
    pub fn largest(self, state: &[u32]) -> usize {
        let parts = &state[self.first()..][..PARTS];
        // Of equals the last wins, so that a state of zeros trades nothing.
        let rank = |part: usize| u64::from((parts[part] as i32).unsigned_abs()) << 2 | part as u64;
        self.first() + (rank(0).max(rank(1)).max(rank(2).max(rank(3))) & 3) as usize
    }

    /// The word that the coding of the word `place` is for.
    #[inline(always)]
    pub fn word_at(self, place: usize, old: &[u32]) -> usize {
        let largest = self.largest(old);
        match place {
            _ if place == self.last() => largest,
            _ if place == largest => self.last(),
            _ => place,
        }
    }

    /// The part at `word_index` that gives the other three of `new` unit length, with the sign that it had.
    #[inline(never)]
    pub fn complete(self, word_index: usize, old: &[u32], new: &[u32]) -> u32 {
        let others = (self.first()..=self.last()).filter(|&other| other != word_index);
        let rest = others
            .fold(self.norm, |rest, other| rest.saturating_sub(i64::from(new[other] as i32).pow(2) as u64));
        let part = (4 * rest).isqrt().div_ceil(2) as u32;
        if (old[word_index] as i32) < 0 { part.wrapping_neg() } else { part }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_largest_part_trades_places_with_the_last_and_follows_from_the_others() {
        let rotation = Rotation::new(1, 0.01);
        let state = [9, 20, -80, 40, 40].map(|part: i32| part as u32);
        assert_eq!([1, 2, 3, 4].map(|place| rotation.word_at(place, &state)), [1, 4, 3, 2]);
        assert_eq!(rotation.complete(2, &state, &state) as i32, -80);
    }
}
