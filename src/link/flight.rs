//! The datagrams in flight: acks, losses and the round trip.

use std::collections::VecDeque;

use super::window::WINDOW;
use crate::time::{MILLISECOND, Micros, SECOND};

/// The longest that a peer sits on an ack it owes.
pub const MAX_ACK_DELAY: Micros = 120 * MILLISECOND;
/// A datagram given up for lost is remembered this long, in case its ack is only late.
const LATE_ACK_PATIENCE: Micros = 3 * SECOND;

#[derive(Clone, Copy)]
struct Sent {
    at: Micros,
    bytes: u16,
    acked: bool,
    bulk: bool,
}

/// What became of one datagram.
#[derive(Clone, Copy, Debug)]
pub struct Fate {
    pub sequence: u64,
    pub acked: bool,
    pub bytes: u16,
    pub sent_at: Micros,
    /// Whether it carried a transfer, and this is the first word of it.
    pub bulk: bool,
}

/// Smoothed as in RFC 6298.
#[derive(Clone, Copy, Debug, Default)]
pub struct RoundTrip {
    pub smoothed: Micros,
    pub variation: Micros,
    pub measured: bool,
}

impl RoundTrip {
    fn add(&mut self, sample: Micros) {
        if self.measured {
            self.variation += ((sample - self.smoothed).abs() - self.variation) / 4;
            self.smoothed += (sample - self.smoothed) / 8;
        } else {
            *self = Self { smoothed: sample, variation: sample / 4, measured: true };
        }
    }
}

pub struct Flight {
    sent: VecDeque<Sent>,
    /// The sequence of `sent[0]`.
    first: u64,
    /// Every datagram before this is acked or given up.
    undecided: u64,
    pub newest_acked: u64,
    pub round_trip: RoundTrip,
    /// The smoothed share of datagrams lost.
    pub loss: f32,
}

impl Flight {
    pub fn new(first: u64) -> Self {
        let round_trip =
            RoundTrip { smoothed: 200 * MILLISECOND, variation: 50 * MILLISECOND, measured: false };
        Self {
            sent: VecDeque::new(),
            first,
            undecided: first,
            newest_acked: first - 1,
            round_trip,
            loss: 0.0,
        }
    }

    #[inline]
    pub fn next_sequence(&self) -> u64 {
        self.first + self.sent.len() as u64
    }

    /// Datagrams sent since the newest that was acked.
    #[inline]
    pub fn unanswered(&self) -> u64 {
        self.next_sequence() - 1 - self.newest_acked
    }

    #[inline]
    pub fn on_sent(&mut self, now: Micros, bytes: usize) {
        self.sent.push_back(Sent { at: now, bytes: bytes as u16, acked: false, bulk: false });
    }

    /// Marks the last datagram as one of a transfer.
    pub fn mark_bulk(&mut self) {
        self.sent.back_mut().into_iter().for_each(|sent| sent.bulk = true);
    }

    /// Takes the round trip from the peer's newest ack, if that is news.
    #[inline]
    pub fn measure(&mut self, now: Micros, ack: u64, delay: Micros) -> Option<Micros> {
        let sent =
            self.sent.get(ack.checked_sub(self.first)? as usize).filter(|_| ack > self.newest_acked)?;
        let sample = (now - sent.at - delay).max(0);
        self.round_trip.add(sample);
        Some(sample)
    }

    /// Acks `from - k` for each set bit `k`, oldest first.
    #[inline]
    pub fn acknowledge(&mut self, from: u64, bits: u32, fates: &mut Vec<Fate>) {
        let Some(span) = from.checked_sub(self.first) else { return };
        let mut bits = bits & (u32::MAX >> (31 - span.min(31)));
        while bits != 0 {
            let back = 31 - bits.leading_zeros();
            bits ^= 1 << back;
            let sequence = from - u64::from(back);
            let sent = &mut self.sent[(sequence - self.first) as usize];
            if !std::mem::replace(&mut sent.acked, true) {
                self.newest_acked = self.newest_acked.max(sequence);
                fates.push(Fate {
                    sequence,
                    acked: true,
                    bytes: sent.bytes,
                    sent_at: sent.at,
                    bulk: sent.bulk && sequence >= self.undecided,
                });
            }
        }
    }

    /// When the oldest open datagram counts as lost: soon if a later one was acked, else by time-out.
    #[inline]
    pub fn loss_deadline(&self) -> Option<Micros> {
        let sent = self.sent.get((self.undecided - self.first) as usize)?;
        let RoundTrip { smoothed, variation, .. } = self.round_trip;
        let ack_wait = if self.undecided < self.newest_acked { 20 * MILLISECOND } else { 2 * MAX_ACK_DELAY };
        Some(sent.at + smoothed + 4 * variation + ack_wait)
    }

    /// Gives up on overdue datagrams and forgets settled ones.
    #[inline]
    pub fn settle(&mut self, now: Micros, fates: &mut Vec<Fate>) {
        while let Some(&sent) = self.sent.get((self.undecided - self.first) as usize) {
            if !sent.acked {
                if self.loss_deadline().is_some_and(|deadline| now < deadline) {
                    break;
                }
                fates.push(Fate {
                    sequence: self.undecided,
                    acked: false,
                    bytes: sent.bytes,
                    sent_at: sent.at,
                    bulk: sent.bulk,
                });
            }
            // A time-out alone may mean only that the peer had nothing to say.
            if self.undecided <= self.newest_acked {
                self.loss += (f32::from(u8::from(!sent.acked)) - self.loss) / 64.0;
            }
            self.undecided += 1;
        }
        while self.first < self.undecided
            && self.sent.front().is_some_and(|sent| {
                sent.acked || now - sent.at > LATE_ACK_PATIENCE || self.sent.len() as u64 > 2 * WINDOW
            })
        {
            self.sent.pop_front();
            self.first += 1;
        }
    }
}
