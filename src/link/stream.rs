//! A reliable, ordered lane of messages, cut into chunks that each fit a datagram.

use std::collections::VecDeque;

use super::Lane;
use super::flight::Fate;
use super::frames::FrameWriter;
use super::resend::{MAX_COPIES, Reorder, Resend};

/// Numbers start just below their wrap on the wire, so that every connection exercises it.
pub const FIRST_NUMBER: u64 = (1 << NUMBER_BITS) - 8;
pub const NUMBER_BITS: u32 = 24;
pub const SMALL_MESSAGE: usize = 256;

/// Byte buffers for reuse, so that steady traffic allocates nothing.
#[derive(Default)]
pub struct Spares(Vec<Vec<u8>>);

impl Spares {
    const MOST: usize = 256;
    const LARGEST: usize = 2048;

    pub fn filled(&mut self, bytes: &[u8]) -> Vec<u8> {
        let mut buffer = self.0.pop().unwrap_or_else(|| Vec::with_capacity(SMALL_MESSAGE));
        buffer.clear();
        buffer.extend_from_slice(bytes);
        buffer
    }

    pub fn recycle(&mut self, buffer: Vec<u8>) {
        if (1..=Self::LARGEST).contains(&buffer.capacity()) && self.0.len() < Self::MOST {
            self.0.push(buffer);
        }
    }
}

pub struct Chunk {
    pub bytes: Vec<u8>,
    /// Whether it ends its message.
    pub last: bool,
}

/// What one lane may hold.
#[derive(Clone, Copy)]
pub struct StreamLimits {
    /// Chunks that the receiver keeps out of order.
    pub window: usize,
    pub largest_incoming: usize,
    /// Messages up to this size are repeated without waiting for a loss.
    pub small: usize,
    /// Whole messages, and their bytes, that wait for the engine before datagrams are refused.
    pub waiting: usize,
    pub waiting_bytes: usize,
}

pub struct Stream {
    limits: StreamLimits,
    pub outgoing: Resend<Chunk>,
    outgoing_bytes: usize,
    pub incoming: Reorder<Chunk>,
    partial: Vec<u8>,
    waiting: VecDeque<Vec<u8>>,
    waiting_bytes: usize,
    /// Set when the peer sent a message over the limit.
    pub overrun: bool,
}

impl Stream {
    pub fn new(limits: StreamLimits) -> Self {
        Self {
            limits,
            outgoing: Resend::new(FIRST_NUMBER, limits.window),
            outgoing_bytes: 0,
            incoming: Reorder::new(FIRST_NUMBER, limits.window),
            partial: Vec::new(),
            waiting: VecDeque::new(),
            waiting_bytes: 0,
            overrun: false,
        }
    }

    pub fn set_largest_incoming(&mut self, bytes: usize) {
        self.limits.largest_incoming = bytes;
    }

    /// Bytes queued and not yet acked.
    pub fn outgoing_bytes(&self) -> usize {
        self.outgoing_bytes
    }

    /// Queues the message `head` + `body`; `head` is shorter than a chunk.
    pub fn send(&mut self, head: &[u8], body: &[u8], chunk_size: usize, spares: &mut Spares) {
        let total = head.len() + body.len();
        self.outgoing_bytes += total;
        let (start, rest) = body.split_at(body.len().min(chunk_size - head.len()));
        let mut bytes = spares.filled(head);
        bytes.extend_from_slice(start);
        self.outgoing.push(
            Chunk { bytes, last: rest.is_empty() },
            if total <= self.limits.small { MAX_COPIES } else { 1 },
        );
        for (index, piece) in rest.chunks(chunk_size).enumerate() {
            self.outgoing
                .push(Chunk { bytes: spares.filled(piece), last: (index + 1) * chunk_size >= rest.len() }, 1);
        }
    }

    /// Writes the most pressing chunks that fit into the datagram `sequence`.
    pub fn write(
        &mut self,
        lane: Lane,
        repeats: bool,
        sequence: u64,
        frames: &mut FrameWriter<'_, '_>,
        numbers: &mut Vec<u64>,
    ) {
        self.outgoing.candidates(repeats, numbers);
        for &number in numbers.iter() {
            if !self
                .outgoing
                .get(number)
                .is_some_and(|chunk| frames.piece(Some(lane as usize), number, chunk.last, &chunk.bytes))
            {
                break;
            }
            self.outgoing.mark_sent(number, sequence);
        }
    }

    #[inline]
    pub fn on_fate(&mut self, fate: &Fate, spares: &mut Spares) {
        self.outgoing.on_fate(fate, |chunk| {
            self.outgoing_bytes -= chunk.bytes.len();
            spares.recycle(chunk.bytes);
        });
    }

    /// Whether a datagram with this chunk can be accepted.
    pub fn admits(&self, number: u64) -> bool {
        let room = self.waiting.len() < self.limits.waiting && self.waiting_bytes < self.limits.waiting_bytes;
        self.incoming.admits(number) && (room || !self.incoming.is_new(number))
    }

    pub fn receive(&mut self, number: u64, last: bool, bytes: &[u8], spares: &mut Spares) {
        if self.overrun || !self.incoming.is_new(number) {
            return;
        }
        self.incoming.insert(number, Chunk { bytes: spares.filled(bytes), last });
        while let Some(mut chunk) = self.incoming.pop() {
            if self.partial.len() + chunk.bytes.len() > self.limits.largest_incoming {
                self.overrun = true;
                return;
            }
            if self.partial.is_empty() {
                std::mem::swap(&mut self.partial, &mut chunk.bytes);
            } else {
                self.partial.extend_from_slice(&chunk.bytes);
            }
            spares.recycle(chunk.bytes);
            if chunk.last {
                self.waiting_bytes += self.partial.len();
                self.waiting.push_back(std::mem::take(&mut self.partial));
            }
        }
    }

    #[inline]
    pub fn peek(&self) -> Option<&[u8]> {
        self.waiting.front().map(Vec::as_slice)
    }

    #[inline]
    pub fn take(&mut self) -> Option<Vec<u8>> {
        self.waiting.pop_front().inspect(|message| self.waiting_bytes -= message.len())
    }
}
