//! Whether the round trip keeps growing, as it does behind a queue that fills. A longer route is one step, and a stall
//! a spike: neither raises the least round trip of three rounds in a row.

use crate::time::{MILLISECOND, Micros};

/// A queue that gains 1% of its input shows only over seconds, so the same test runs on rounds of several lengths,
/// each this many times the one before.
const ROUNDS_PER_SCALE: u32 = 4;
const SCALES: usize = 3;
/// Smaller rises are noise on any path.
const LEAST_RISE: Micros = 3 * MILLISECOND;

#[derive(Clone, Copy)]
struct Scale {
    /// The least round trips of the last four rounds, oldest first.
    minima: [Micros; 4],
    current: Micros,
    shorter_rounds: u32,
}

impl Scale {
    fn is_rising(&self, jitter: Micros) -> bool {
        let total = self.minima[3].saturating_sub(self.minima[0]);
        // A step can straddle two rounds; then the third rise is small beside the whole.
        let least = LEAST_RISE.max(total / 8);
        total > 4 * jitter && self.minima.windows(2).all(|pair| pair[1].saturating_sub(pair[0]) >= least)
    }
}

#[derive(Clone, Copy)]
pub struct QueueTrend {
    scales: [Scale; SCALES],
}

impl Default for QueueTrend {
    fn default() -> Self {
        Self { scales: [Scale { minima: [Micros::MAX; 4], current: Micros::MAX, shorter_rounds: 0 }; SCALES] }
    }
}

impl QueueTrend {
    /// Takes the least round trip of one round. Returns whether it completes a steady rise.
    pub fn add_round(&mut self, least: Micros, jitter: Micros) -> bool {
        let mut least = least;
        for (index, scale) in self.scales.iter_mut().enumerate() {
            scale.current = scale.current.min(least);
            scale.shorter_rounds += 1;
            if index > 0 && scale.shorter_rounds < ROUNDS_PER_SCALE {
                break;
            }
            least = std::mem::replace(&mut scale.current, Micros::MAX);
            scale.shorter_rounds = 0;
            scale.minima.rotate_left(1);
            scale.minima[3] = least;
            if scale.is_rising(jitter) {
                return true;
            }
        }
        false
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn first_alarm(milliseconds: impl Fn(i64) -> i64) -> Option<i64> {
        let mut trend = QueueTrend::default();
        (0..200).find(|&round| trend.add_round(milliseconds(round) * MILLISECOND, MILLISECOND))
    }

    #[test]
    fn a_fast_or_a_slow_rise_is_seen_and_a_step_or_a_spike_is_not() {
        assert_eq!(first_alarm(|round| 50 + 40 * round), Some(3));
        assert!(first_alarm(|round| 50 + round / 2).is_some());
        assert_eq!(first_alarm(|round| 50 + 100 * (round - 20).clamp(0, 2) + 4 * (round % 2)), None);
        assert_eq!(first_alarm(|round| if round % 5 == 0 { 350 } else { 50 }), None);
    }
}
