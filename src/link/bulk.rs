//! How fast large transfers go: a window that grows while the path shows no queue, and ignores random loss.

use super::flight::Fate;
use crate::time::{MILLISECOND, Micros};

/// The queue that a transfer may add to the path.
const TARGET: f64 = 30.0 * MILLISECOND as f64;
const WINDOWS: (f64, f64) = (1500.0, 1e6);
/// The fewest pieces to a window.
const PIECES: usize = 6;
/// How much slower a window regains a size that met a queue. At full speed it would overshoot each time.
const CAUTION: f64 = 4.0;
/// Loss beyond this is taken for a full queue too short to show as delay.
const HEAVY_LOSS: f32 = 0.3;

pub struct BulkWindow {
    window: f64,
    /// The largest window that has met a queue beyond the target.
    crowded: f64,
    in_flight: usize,
    /// The least round trip since the transfer began, and the latest few.
    base: Micros,
    latest: [Micros; 4],
    pub next_send: Micros,
}

impl BulkWindow {
    pub fn new() -> Self {
        Self {
            window: WINDOWS.0,
            crowded: 0.0,
            in_flight: 0,
            base: Micros::MAX,
            latest: [0; 4],
            next_send: Micros::MIN,
        }
    }

    pub fn restart(&mut self) {
        *self = Self { in_flight: self.in_flight, latest: self.latest, ..Self::new() };
    }

    pub fn is_open(&self) -> bool {
        (self.in_flight as f64) < self.window
    }

    /// The largest piece that holds a slow path for only a small part of a round trip.
    pub fn largest_piece(&self) -> usize {
        self.window as usize / PIECES
    }

    #[inline]
    pub fn on_round_trip(&mut self, sample: Micros) {
        let [_, second, third, fourth] = self.latest;
        (self.latest, self.base) = ([second, third, fourth, sample], self.base.min(sample));
    }

    /// Spreads a window over most of a round trip. An engine that calls rarely may catch up a little.
    pub fn on_sent(&mut self, now: Micros, bytes: usize, round_trip: Micros) {
        let spacing = (0.8 * round_trip as f64 * bytes as f64 / self.window) as Micros;
        self.in_flight += bytes;
        self.next_send = self.next_send.max(now - 20 * MILLISECOND) + spacing;
    }

    /// Takes a datagram's first fate.
    pub fn on_fate(&mut self, fate: &Fate, loss: f32) {
        let in_use = self.in_flight as f64 >= self.window / 2.0;
        self.in_flight = self.in_flight.saturating_sub(fate.bytes.into());
        let queue = self.latest.into_iter().min().unwrap_or(0).saturating_sub(self.base).max(0) as f64;
        if queue > TARGET {
            self.crowded = self.crowded.max(self.window);
        }
        let gain = match (1.0 - queue / TARGET).max(-1.0) / 2.0 {
            _ if loss > HEAVY_LOSS && !fate.acked => -1.0,
            gain if fate.acked && gain < 0.0 => gain,
            gain if fate.acked && in_use && self.window <= self.crowded => gain / CAUTION,
            gain if fate.acked && in_use => gain,
            _ => 0.0,
        };
        self.window = (self.window + gain * f64::from(fate.bytes)).clamp(WINDOWS.0, WINDOWS.1);
    }
}
