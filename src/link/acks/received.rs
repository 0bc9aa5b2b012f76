//! The peer's datagrams that have arrived, and the acks that it is owed.

use super::ack::HEADER_ACK_BITS;
use super::window::{SeenWindow, WINDOW};
use crate::time::Micros;

/// Each arrival is acked in this many datagrams, so that losing some of them loses no ack.
const ACK_COPIES: usize = 4;
/// A gap this far behind the newest datagram counts as a loss rather than a reordering.
const REORDERING: u64 = 4;
const MAX_OLDER_WORDS: u64 = (WINDOW - 1 - HEADER_ACK_BITS as u64) / 32;

pub struct ReceivedPackets {
    seen: SeenWindow,
    newest_at: Micros,
    /// For each of the last datagrams sent, oldest first: every arrival up to here was acked in it.
    reported: [u64; ACK_COPIES],
    /// Datagrams that await their first ack, and the reliable bytes in them.
    owed: u32,
    owed_bytes: usize,
    loss: f32,
}

impl ReceivedPackets {
    pub fn new(now: Micros, first: u64) -> Self {
        Self {
            seen: SeenWindow::new(first),
            newest_at: now,
            reported: [first - 1; ACK_COPIES],
            owed: 0,
            owed_bytes: 0,
            loss: 0.0,
        }
    }

    #[inline]
    pub fn newest(&self) -> u64 {
        self.seen.newest()
    }

    /// When the newest arrived.
    #[inline]
    pub fn newest_at(&self) -> Micros {
        self.newest_at
    }

    #[inline]
    pub fn is_new(&self, sequence: u64) -> bool {
        self.seen.is_new(sequence)
    }

    /// The smoothed share of the peer's datagrams that were lost.
    pub fn loss(&self) -> f32 {
        self.loss
    }

    #[inline]
    pub fn owed(&self) -> u32 {
        self.owed
    }

    #[inline]
    pub fn owed_bytes(&self) -> usize {
        self.owed_bytes
    }

    #[inline]
    pub fn insert(&mut self, now: Micros, sequence: u64) {
        if sequence == self.seen.newest() + 1 {
            self.seen.insert(sequence);
            self.judge(sequence - 1);
            self.newest_at = now;
        } else {
            self.insert_out_of_turn(now, sequence);
        }
    }

    /// Counts whether the datagram that `sequence` puts beyond reordering was lost.
    #[inline]
    fn judge(&mut self, sequence: u64) {
        let lost = self.seen.is_new(sequence - REORDERING);
        self.loss += (f32::from(u8::from(lost)) - self.loss) / 64.0;
    }

    #[inline(never)]
    fn insert_out_of_turn(&mut self, now: Micros, sequence: u64) {
        let before = self.seen.newest();
        self.seen.insert(sequence);
        for passed in (before..sequence).take(64) {
            self.judge(passed);
        }
        if sequence > before {
            self.newest_at = now;
            return;
        }
        // The peer may have given it up; acking it lets the peer undo that.
        for reported in &mut self.reported {
            *reported = (*reported).min(sequence - 1);
        }
    }

    /// Notes that the peer waits for an ack of the datagram just inserted.
    #[inline]
    pub fn owe(&mut self) {
        self.owed += 1;
    }

    /// Notes the reliable bytes of that datagram.
    pub fn owe_bytes(&mut self, reliable_bytes: usize) {
        self.owed_bytes += reliable_bytes;
    }

    #[inline]
    pub fn header_bits(&self) -> u16 {
        self.seen.bits_back_from(self.newest() - 1) as u16 & ((1 << HEADER_ACK_BITS) - 1)
    }

    /// Whether a header alone names every arrival that still needs an ack.
    #[inline]
    pub fn fit_in_header(&self) -> bool {
        self.newest() - self.reported[0] <= 1 + u64::from(HEADER_ACK_BITS)
    }

    /// How many words of older acks the next datagram should have beside its header's.
    #[inline]
    pub fn older_words(&self) -> usize {
        let beyond_header = (self.newest() - self.reported[0]).saturating_sub(1 + u64::from(HEADER_ACK_BITS));
        beyond_header.div_ceil(32).min(MAX_OLDER_WORDS) as usize
    }

    /// Whether a datagram with so many older words leaves out an arrival that has never been acked.
    #[inline]
    pub fn omits_news(&self, older_words: usize) -> bool {
        let unreported = (self.newest() - self.reported[ACK_COPIES - 1]).min(WINDOW - 32);
        unreported > 1 + u64::from(HEADER_ACK_BITS) + 32 * older_words as u64
    }

    pub fn older_word(&self, index: usize) -> u32 {
        self.seen.bits_back_from(self.newest() - 1 - u64::from(HEADER_ACK_BITS) - 32 * index as u64)
    }

    /// Notes a datagram that went out with so many older words.
    #[inline]
    pub fn on_reported(&mut self, older_words: usize) {
        if self.fit_in_header() || older_words >= self.older_words() {
            let [_, second, third, fourth] = self.reported;
            self.reported = [second, third, fourth, self.newest()];
            self.owed = 0;
            self.owed_bytes = 0;
        }
    }
}
