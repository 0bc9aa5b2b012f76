//! Which of the latest numbers have been seen: the replay window, and the source of acks.

pub const WINDOW: u64 = 1024;

pub struct SeenWindow {
    newest: u64,
    /// A ring, indexed by number.
    seen: [u64; WINDOW as usize / 64],
}

impl SeenWindow {
    /// A window in which all numbers before `first` count as seen.
    pub fn new(first: u64) -> Self {
        Self { newest: first - 1, seen: [u64::MAX; WINDOW as usize / 64] }
    }

    #[inline]
    pub fn newest(&self) -> u64 {
        self.newest
    }

    #[inline]
    fn place(number: u64) -> (usize, u64) {
        ((number % WINDOW / 64) as usize, 1 << (number % 64))
    }

    /// Whether `number` is neither seen nor too old to tell.
    #[inline]
    pub fn is_new(&self, number: u64) -> bool {
        let (word, bit) = Self::place(number);
        number > self.newest || (self.newest - number < WINDOW && self.seen[word] & bit == 0)
    }

    #[inline]
    pub fn insert(&mut self, number: u64) {
        for skipped in (self.newest + 1..number).take(WINDOW as usize) {
            let (word, bit) = Self::place(skipped);
            self.seen[word] &= !bit;
        }
        self.newest = self.newest.max(number);
        let (word, bit) = Self::place(number);
        self.seen[word] |= bit;
    }

    /// Bit `k` tells whether `from - k` was seen; meaningful within the window.
    #[inline]
    pub fn bits_back_from(&self, from: u64) -> u32 {
        let word = Self::place(from).0;
        let earlier = Self::place(from.wrapping_sub(64)).0;
        let pair = u128::from(self.seen[word]) << 64 | u128::from(self.seen[earlier]);
        ((pair >> (from % 64 + 33)) as u32).reverse_bits()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::seeded(64))]

        #[test]
        fn the_window_agrees_with_a_set(steps in prop::collection::vec(prop_oneof![-40..40i64, -1500..1500i64], 0..300)) {
            let first = 100_000;
            let mut window = SeenWindow::new(first);
            let mut seen = std::collections::HashSet::new();
            for step in steps {
                let number = window.newest().wrapping_add_signed(step);
                let expected = number >= first && number + WINDOW > window.newest() && seen.insert(number);
                prop_assert_eq!(window.is_new(number), expected);
                if expected {
                    window.insert(number);
                }
                let newest = window.newest();
                for back in 0..32 {
                    let held = newest - back < first || seen.contains(&(newest - back));
                    prop_assert_eq!(window.bits_back_from(newest) >> back & 1 == 1, held);
                }
            }
        }
    }
}
