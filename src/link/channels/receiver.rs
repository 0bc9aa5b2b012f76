//! The receiving end of a reliable channel: segments in any order go in, and whole messages come out, each once.

use std::collections::VecDeque;

use super::buffers::{ByteQueue, Spares};
use super::limits::FIRST_OFFSET;
use crate::link::acks::PacketOutcome;
use crate::link::channel::Channel;
use crate::link::frames::{FrameWriter, SegmentHead};

/// Bytes that came before some earlier ones.
struct EarlySegment {
    offset: u64,
    end: u64,
    starts_message: bool,
    ends_message: bool,
    /// `None` once its message has been delivered out of order.
    bytes: Option<Vec<u8>>,
}

#[derive(Clone, Copy, PartialEq)]
enum CreditState {
    Acked,
    InFlight(u64),
    Lost,
}

pub struct Receiver {
    channel: Channel,
    largest: usize,
    /// Every byte before this has arrived.
    next: u64,
    /// In order, and never overlapping.
    held: VecDeque<EarlySegment>,
    /// The start of the message that `next` lies in.
    partial: Vec<u8>,
    /// Whole messages, back to back.
    ready: ByteQueue,
    ready_lengths: VecDeque<u32>,
    /// The peer has been told that it may send the bytes before this offset.
    credit: u64,
    credit_state: CreditState,
    is_overrun: bool,
}

impl Receiver {
    pub fn new(channel: Channel, largest: usize) -> Self {
        Self {
            channel,
            largest,
            next: FIRST_OFFSET,
            held: VecDeque::new(),
            partial: Vec::new(),
            ready: ByteQueue::default(),
            ready_lengths: VecDeque::new(),
            credit: FIRST_OFFSET + channel.window().bytes,
            credit_state: CreditState::Acked,
            is_overrun: false,
        }
    }

    pub fn set_largest(&mut self, bytes: usize) {
        self.largest = bytes;
    }

    /// Whether the peer has sent a message over the limit.
    pub fn is_overrun(&self) -> bool {
        self.is_overrun
    }

    pub fn next_offset(&self) -> u64 {
        self.next
    }

    /// Whether a datagram with this segment can be accepted. Cutting lost segments again can leave more of them here
    /// than the sender has in flight.
    pub fn admits(&self, offset: u64, length: usize) -> bool {
        let has_room = offset <= self.next || self.held.len() < 2 * self.channel.window().segments;
        has_room && offset.saturating_add(length as u64) <= self.credit
    }

    /// Takes the bytes of an admitted segment that have not come before.
    pub fn receive(&mut self, head: SegmentHead, bytes: &[u8], spares: &mut Spares) {
        let end = head.offset + bytes.len() as u64;
        let mut offset = head.offset.max(self.next);
        while offset < end && !self.is_overrun {
            let index = self.held.partition_point(|held| held.end <= offset);
            let following = self.held.get(index);
            if let Some(covering) = following.filter(|held| held.offset <= offset) {
                offset = covering.end;
                continue;
            }
            let gap_end = following.map_or(end, |held| held.offset.min(end));
            let piece = &bytes[(offset - head.offset) as usize..(gap_end - head.offset) as usize];
            let ends_message = head.ends_message && gap_end == end;
            if offset == self.next {
                self.append(piece, ends_message);
                self.next = gap_end;
                self.append_held(spares);
            } else {
                let starts_message = head.starts_message && offset == head.offset;
                let bytes = Some(spares.filled(piece));
                self.held.insert(
                    index,
                    EarlySegment { offset, end: gap_end, starts_message, ends_message, bytes },
                );
                if self.channel == Channel::UNORDERED {
                    self.deliver_early(index, spares);
                }
            }
            offset = gap_end.max(self.next);
        }
    }

    fn append(&mut self, bytes: &[u8], ends_message: bool) {
        let length = self.partial.len() + bytes.len();
        if length > self.largest {
            self.is_overrun = true;
        } else if ends_message {
            self.ready.push(&std::mem::take(&mut self.partial));
            self.ready.push(bytes);
            self.ready_lengths.push_back(length as u32);
        } else {
            self.partial.extend_from_slice(bytes);
        }
    }

    fn append_held(&mut self, spares: &mut Spares) {
        while self.held.front().is_some_and(|held| held.offset == self.next)
            && let Some(held) = self.held.pop_front()
        {
            self.next = held.end;
            if let Some(bytes) = held.bytes {
                self.append(&bytes, held.ends_message);
                spares.recycle(bytes);
            }
        }
    }

    /// Delivers the message around a held segment, if all of it is there.
    fn deliver_early(&mut self, index: usize, spares: &mut Spares) {
        let joins = |before: &EarlySegment, after: &EarlySegment| {
            before.end == after.offset && before.bytes.is_some() && after.bytes.is_some()
        };
        let mut last = index;
        while !self.held[last].ends_message {
            if self.held.get(last + 1).is_none_or(|after| !joins(&self.held[last], after)) {
                return;
            }
            last += 1;
        }
        let mut first = index;
        while !self.held[first].starts_message {
            if first == 0 || !joins(&self.held[first - 1], &self.held[first]) {
                return;
            }
            first -= 1;
        }
        let length = (self.held[last].end - self.held[first].offset) as usize;
        if length > self.largest {
            self.is_overrun = true;
            return;
        }
        for bytes in self.held.range_mut(first..=last).filter_map(|held| held.bytes.take()) {
            self.ready.push(&bytes);
            spares.recycle(bytes);
        }
        self.ready_lengths.push_back(length as u32);
    }

    #[inline]
    pub fn peek(&self) -> Option<&[u8]> {
        self.ready_lengths.front().map(|&length| &self.ready.as_slice()[..length as usize])
    }

    pub fn pop(&mut self) {
        if let Some(length) = self.ready_lengths.pop_front() {
            self.ready.pop(length as usize);
        }
    }

    /// Removes the oldest message if `take` answers it. Where order does not matter, it may answer any.
    pub fn take<T>(&mut self, mut take: impl FnMut(&[u8]) -> Option<T>) -> Option<T> {
        let offered = if self.channel == Channel::UNORDERED { usize::MAX } else { 1 };
        let mut rest = self.ready.as_slice();
        let mut messages =
            self.ready_lengths.iter().take(offered).filter_map(|&length| rest.split_off(..length as usize));
        let (passed, taken) =
            messages.by_ref().enumerate().find_map(|(index, message)| Some((index, take(message)?)))?;
        let passed_bytes: u32 = self.ready_lengths.iter().take(passed).sum();
        self.ready.rotate(passed_bytes as usize);
        self.ready_lengths.rotate_left(passed);
        self.pop();
        Some(taken)
    }

    /// A window past what the engine has taken. A message that is still arriving counts as taken, so it can be larger
    /// than the window.
    fn possible_credit(&self) -> u64 {
        (self.next + self.channel.window().bytes - self.ready.len() as u64).max(self.credit)
    }

    /// Credit is given a quarter of the window at a time.
    pub fn owes_credit(&self) -> bool {
        self.credit_state == CreditState::Lost
            || self.possible_credit() - self.credit >= self.channel.window().bytes / 4
    }

    pub fn has_unacked_credit(&self) -> bool {
        self.credit_state != CreditState::Acked || self.owes_credit()
    }

    /// Returns whether it wrote a frame.
    pub fn write_credit(&mut self, frames: &mut FrameWriter<'_, '_>, sequence: u64) -> bool {
        let credit = self.possible_credit();
        let wrote = self.owes_credit() && frames.credit(self.channel, credit);
        if wrote {
            self.credit = credit;
            self.credit_state = CreditState::InFlight(sequence);
        }
        wrote
    }

    pub fn on_outcome(&mut self, outcome: &PacketOutcome) {
        if self.credit_state == CreditState::InFlight(outcome.sequence) {
            self.credit_state = if outcome.acked { CreditState::Acked } else { CreditState::Lost };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::seeded(128))]

        /// Each message is cut in two different ways, and all the pieces arrive shuffled.
        #[test]
        fn overlapping_pieces_in_any_order_give_each_message_once(
            lengths in prop::collection::vec(1..90usize, 1..20),
            cuts in prop::array::uniform2(1..60usize),
            seed: u64,
            is_ordered: bool,
        ) {
            let channel = if is_ordered { Channel::ordered(3) } else { Channel::UNORDERED };
            let messages: Vec<Vec<u8>> =
                (0..).zip(lengths).map(|(first, length)| (first..).take(length).collect()).collect();
            let mut pieces = Vec::new();
            let mut start = FIRST_OFFSET;
            for message in &messages {
                for cut in cuts {
                    for (index, bytes) in message.chunks(cut).enumerate() {
                        let offset = start + (index * cut) as u64;
                        let ends_message = (index + 1) * cut >= message.len();
                        pieces.push((SegmentHead { channel, offset, starts_message: index == 0, ends_message }, bytes));
                    }
                }
                start += message.len() as u64;
            }
            let mut random = crate::random::Random::new(seed);
            pieces.sort_by_cached_key(|_| random.next());

            let mut receiver = Receiver::new(channel, 90);
            let mut spares = Spares::default();
            let mut taken = Vec::new();
            for (head, bytes) in pieces {
                receiver.receive(head, bytes, &mut spares);
                while let Some(message) = receiver.peek() {
                    taken.push(message.to_vec());
                    receiver.pop();
                }
            }
            if !is_ordered {
                taken.sort();
            }
            prop_assert_eq!(taken, messages);
            prop_assert!(receiver.held.is_empty() && receiver.next == start);
        }
    }
}
