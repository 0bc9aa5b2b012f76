//! A datagram's way out: with the caller's payload, or the link's own when `pacing` says that one is due.

mod payloads;
mod seal;
mod service;

use super::acks::{Contents, WINDOW};
use super::channels::Departure;
use super::fragments::Cutting;
use super::frames::FrameWriter;
use super::limits::{BASE_SIZE, MAX_FRAGMENTED};
use super::{Link, MAX_DATAGRAM, Outbox};
use crate::bits::{BitWriter, SPLICE_PADDING};
use crate::time::Micros;

/// Transfers leave this many of the window's datagrams to snapshots and messages, and are left as many.
const TRANSFER_HEADROOM: u64 = 64;

/// Where datagrams are built; one for each thread that builds them.
pub struct Outbound {
    pub body: Vec<u8>,
    pub outbox: Outbox,
    /// A sealed datagram that goes in fragments.
    whole: Vec<u8>,
}

impl Default for Outbound {
    fn default() -> Self {
        Self {
            body: vec![0; MAX_DATAGRAM + 2 * SPLICE_PADDING],
            outbox: Outbox::default(),
            whole: Vec::new(),
        }
    }
}

impl Outbound {
    /// Lets the body hold so many bits.
    pub fn make_room(&mut self, bits: usize) {
        self.body.resize(self.body.len().max(bits.div_ceil(8) + 2 * SPLICE_PADDING), 0);
    }
}

/// A client's commands, as its link sees them.
pub trait CommandSource {
    /// Whether one has never been sent, or was lost.
    fn has_urgent(&self) -> bool;

    fn has_repeats(&self) -> bool;

    /// Writes those that fit in `limit` bits into the datagram `sequence`, and at least one.
    fn write(&mut self, sequence: u64, limit: usize, writer: &mut BitWriter<'_>);
}

/// A body that is ready to be sealed.
#[derive(Clone, Copy, Default)]
struct Draft {
    bytes: usize,
    has_frames: bool,
    ping: bool,
    older_ack_words: usize,
    contents: Contents,
}

/// Sizes.
impl Link {
    /// What a datagram costs beside its body, as rates count it.
    #[inline]
    pub fn overhead(&self) -> usize {
        self.overhead.total()
    }

    /// The bits of body that a datagram can have on this path, if it may cost `bytes` in all.
    #[inline]
    pub fn body_bits_within(&self, bytes: usize) -> usize {
        8 * bytes.min(self.path_size.current() + self.overhead.transport).saturating_sub(self.overhead())
    }

    /// The bits of body that something can have if it cannot be cut. On a narrow path it goes in fragments.
    #[inline]
    pub fn largest_body_bits(&self) -> usize {
        8 * (self.datagram_size - self.overhead.envelope)
    }

    /// The bits of body that a server's records can have if they cannot be cut.
    pub fn largest_fragmented_bits(&self) -> usize {
        8 * (MAX_FRAGMENTED - self.overhead.envelope)
    }

    /// Of a datagram that is too long for the path.
    fn cutting(&self, length: usize) -> Cutting {
        let is_large = length > self.datagram_size;
        Cutting::new(length, if is_large { self.path_size.current() } else { BASE_SIZE }, is_large)
    }

    /// What a datagram with this body costs, as rates count it.
    #[inline]
    pub fn cost_of(&self, body_bytes: usize) -> usize {
        let length = body_bytes + self.overhead.envelope;
        if length <= self.path_size.current() {
            return length + self.overhead.transport;
        }
        self.fragmented_cost(length)
    }

    #[inline(never)]
    fn fragmented_cost(&self, length: usize) -> usize {
        let cutting = self.cutting(length);
        cutting.fragments() * (cutting.fragment_size() + self.overhead.transport)
    }

    /// Whether so many more datagrams can go before the peer's acks could no longer name them all.
    #[inline]
    pub fn has_room_for(&self, datagrams: u64) -> bool {
        self.sent.unanswered() + datagrams < WINDOW
    }
}

/// What all datagrams share.
impl Link {
    #[inline]
    fn departure(&self, now: Micros) -> Departure {
        Departure { now, sequence: self.next_sequence(), copies: self.copies() }
    }

    /// Writes what every datagram carries if it has room: a response, credit and older acks.
    #[inline]
    fn write_signals(&mut self, frames: &mut FrameWriter<'_, '_>) -> Draft {
        self.response.take_if(|token| frames.response(*token));
        let resendable = self.channels.write_credits(frames, self.sent.next_sequence());
        let older_ack_words =
            frames.older_acks(self.received.older_words(), |index| self.received.older_word(index));
        Draft {
            older_ack_words,
            contents: Contents { resendable, ..Contents::default() },
            ..Draft::default()
        }
    }
}
