//! How fast large transfers go: a window that grows while the path shows no queue, as in LEDBAT (RFC 6817), and that
//! ignores random loss.

use crate::link::acks::{PacketOutcome, RoundTrip};
use crate::link::limits::KEEP_ALIVE_INTERVAL;
use crate::time::{MILLISECOND, Micros, SECOND};

/// The queue that a transfer may add to the path, unless jitter would hide so little.
const TARGET: Micros = 30 * MILLISECOND;
const LEAST_WINDOW: f64 = 1500.0;
/// Bytes a second that a long path gets even if its round trips are too noisy to let the window grow.
const LEAST_RATE: f64 = 6000.0;
/// About what the acks of one datagram can name.
const MOST_WINDOW: f64 = 1e6;
/// The fewest pieces to a window.
const PIECES: usize = 6;
/// How much slower a window regains a size that met a queue. At full speed it would overshoot each time.
const CAUTION: f64 = 4.0;
/// This much more loss than the path's own is taken for a full queue too short to show as delay.
const HEAVY_LOSS: f32 = 0.3;
/// A queue that the least window does not drain in this time is a longer route.
const REBASE_AFTER: Micros = 2 * SECOND;
/// How far the spacing of datagrams is made up for, even if the engine calls more often.
const LEAST_CATCH_UP: Micros = 20 * MILLISECOND;

pub struct TransferWindow {
    window: f64,
    /// The largest window that has met a queue beyond the target.
    crowded: f64,
    in_flight: usize,
    /// The least round trip since the transfer began, and the latest few.
    base: Micros,
    latest: [Micros; 4],
    /// The longest that recent datagrams waited at the peer for their acks.
    ack_wait: Micros,
    /// When the window fell to its least with a queue that has not drained since.
    floored_since: Option<Micros>,
    next_send: Micros,
}

impl Default for TransferWindow {
    fn default() -> Self {
        Self {
            window: LEAST_WINDOW,
            crowded: 0.0,
            in_flight: 0,
            base: Micros::MAX,
            latest: [0; 4],
            ack_wait: 0,
            floored_since: None,
            next_send: Micros::MIN,
        }
    }
}

impl TransferWindow {
    pub fn restart(&mut self) {
        *self = Self { in_flight: self.in_flight, latest: self.latest, ..Self::default() };
    }

    /// When the next datagram may go, if no ack comes first.
    #[inline]
    pub fn opens_at(&self) -> Micros {
        if (self.in_flight as f64) < self.window { self.next_send } else { Micros::MAX }
    }

    #[inline]
    pub fn is_open(&self, now: Micros) -> bool {
        now >= self.opens_at()
    }

    #[inline]
    pub fn in_flight(&self) -> usize {
        self.in_flight
    }

    pub fn largest_piece(&self) -> usize {
        self.window as usize / PIECES
    }

    #[inline]
    pub fn on_round_trip(&mut self, sample: Micros) {
        let [_, second, third, fourth] = self.latest;
        self.latest = [second, third, fourth, sample];
        self.base = self.base.min(sample);
    }

    /// Spreads a window over most of a round trip.
    pub fn on_sent(&mut self, now: Micros, bytes: usize, round_trip: Micros, since_last_turn: Micros) {
        let spacing = (0.8 * round_trip as f64 * bytes as f64 / self.window) as Micros;
        self.in_flight += bytes;
        self.next_send = self.next_send.max(now - since_last_turn.max(LEAST_CATCH_UP)) + spacing;
    }

    /// Takes a datagram's first outcome.
    pub fn on_outcome(
        &mut self,
        now: Micros,
        outcome: &PacketOutcome,
        round_trip: &RoundTrip,
        excess_loss: f32,
    ) {
        let in_use = self.in_flight as f64 >= self.window / 2.0;
        self.in_flight = self.in_flight.saturating_sub(outcome.cost.into());
        let recent = self.latest.into_iter().min().unwrap_or(0);
        let queue = recent.saturating_sub(self.base).max(0);
        let target = TARGET.max(3 * round_trip.jitter() - TARGET);
        if queue > target {
            self.crowded = self.crowded.max(self.window);
        }
        let gain = match (1.0 - queue as f64 / target as f64).max(-1.0) / 2.0 {
            _ if !outcome.acked && excess_loss > HEAVY_LOSS => -1.0,
            _ if !outcome.acked => 0.0,
            gain if gain < 0.0 => gain,
            _ if !in_use => 0.0,
            gain if self.window <= self.crowded => gain / CAUTION,
            gain => gain,
        };
        // A peer with little rate of its own acks seldom. Bytes that wait there for an ack are in no queue.
        let slowest = self.latest.into_iter().max().unwrap_or(0);
        if outcome.acked {
            let waited = (now - outcome.sent_at - slowest).clamp(0, 2 * KEEP_ALIVE_INTERVAL);
            self.ack_wait = waited.max(self.ack_wait - self.ack_wait / 8);
        }
        let turnaround = self.base.min(recent) + self.ack_wait;
        let least = LEAST_WINDOW.max(LEAST_RATE * turnaround as f64 / SECOND as f64);
        self.window = (self.window + gain * f64::from(outcome.cost)).max(least).min(MOST_WINDOW);
        // The least window wavers with the acks, so only a queue that has drained ends the wait.
        if queue <= target {
            self.floored_since = None;
        } else if self.window <= least {
            self.floored_since.get_or_insert(now);
        }
        if self.floored_since.is_some_and(|since| now - since >= REBASE_AFTER) {
            self.base = recent;
            self.crowded = 0.0;
        }
    }
}
