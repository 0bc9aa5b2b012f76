//! The sending end of a reliable channel: a stream of bytes in segments, each within one message.

use std::collections::VecDeque;

use super::buffers::ByteQueue;
use super::departure::Departure;
use super::limits::FIRST_OFFSET;
use crate::link::acks::PacketOutcome;
use crate::link::channel::Channel;
use crate::link::frames::{FrameWriter, SegmentHead};
use crate::link::liveness::Watchdog;
use crate::time::{MILLISECOND, Micros};

/// Messages up to this size travel in several copies on a lossy link, without waiting for a loss.
const SMALL_MESSAGE: usize = 256;
/// A shorter piece is not worth its frame.
pub const LEAST_CUT: usize = 32;
/// Copies closer together than this would be lost together.
pub const COPY_SPACING: Micros = 4 * MILLISECOND;

#[derive(Clone, Copy, PartialEq)]
enum State {
    Unsent,
    /// Of its latest copy.
    InFlight {
        sequence: u64,
        sent_at: Micros,
        copies_left: u8,
    },
    Lost,
    Acked,
}

#[derive(Clone, Copy)]
struct Segment {
    offset: u64,
    length: usize,
    starts_message: bool,
    ends_message: bool,
    state: State,
}

impl Segment {
    fn end(&self) -> u64 {
        self.offset + self.length as u64
    }
}

/// Bytes that a datagram carried. Segments are only ever cut, so these are always whole segments.
struct Carried {
    sequence: u64,
    offsets: std::ops::Range<u64>,
    is_acked: bool,
}

pub struct Sender {
    channel: Channel,
    /// From the oldest unacked byte on, which is at `front`.
    bytes: ByteQueue,
    front: u64,
    segments: VecDeque<Segment>,
    /// Segments from this index on have never been sent.
    first_unsent: usize,
    messages: usize,
    lost_bytes: usize,
    /// Segments with copies left.
    repeating: usize,
    /// The peer takes bytes before this offset.
    credit: u64,
    /// In sending order.
    carried: VecDeque<Carried>,
    watchdog: Watchdog,
}

impl Sender {
    pub fn new(channel: Channel) -> Self {
        Self {
            channel,
            bytes: ByteQueue::default(),
            front: FIRST_OFFSET,
            segments: VecDeque::new(),
            first_unsent: 0,
            messages: 0,
            lost_bytes: 0,
            repeating: 0,
            credit: FIRST_OFFSET + channel.window().bytes,
            carried: VecDeque::new(),
            watchdog: Watchdog::default(),
        }
    }

    pub fn queued_messages(&self) -> usize {
        self.messages
    }

    #[inline]
    pub fn queued_bytes(&self) -> usize {
        self.bytes.len()
    }

    #[inline]
    fn end(&self) -> u64 {
        self.front + self.bytes.len() as u64
    }

    #[inline]
    pub fn unsent_bytes(&self) -> usize {
        self.segments.get(self.first_unsent).map_or(0, |segment| (self.end() - segment.offset) as usize)
    }

    /// New bytes that the window lets out.
    #[inline]
    fn sendable_bytes(&self) -> usize {
        match self.segments.get(self.first_unsent) {
            Some(segment) if self.first_unsent < self.channel.window().segments => {
                self.end().min(self.credit).saturating_sub(segment.offset) as usize
            }
            _ => 0,
        }
    }

    /// Bytes that are lost, or new and may be sent.
    #[inline]
    pub fn urgent_bytes(&self) -> usize {
        self.lost_bytes + self.sendable_bytes()
    }

    #[inline]
    pub fn has_repeats(&self) -> bool {
        self.repeating > 0
    }

    pub fn is_stuck(&self) -> bool {
        self.watchdog.has_tripped()
    }

    /// Whether its oldest bytes keep getting lost, and wait for another try.
    pub fn is_struggling(&self) -> bool {
        self.watchdog.is_suspicious() && self.segments.front().is_some_and(|first| first.state == State::Lost)
    }

    pub fn credit(&self) -> u64 {
        self.credit
    }

    pub fn raise_credit(&mut self, offset: u64) {
        // An honest peer never allows more than a window past what it has.
        self.credit = self.credit.max(offset.min(self.end() + self.channel.window().bytes));
    }

    /// Queues the message `head` + `body`, which is not empty.
    pub fn push(&mut self, head: &[u8], body: &[u8]) {
        self.segments.push_back(Segment {
            offset: self.end(),
            length: head.len() + body.len(),
            starts_message: true,
            ends_message: true,
            state: State::Unsent,
        });
        self.bytes.push(head);
        self.bytes.push(body);
        self.messages += 1;
    }

    fn set_state(&mut self, index: usize, state: State) {
        let segment = &mut self.segments[index];
        let repeats = |state| matches!(state, State::InFlight { copies_left: 1.., .. });
        let lost = |state| if state == State::Lost { segment.length } else { 0 };
        self.repeating = self.repeating + usize::from(repeats(state)) - usize::from(repeats(segment.state));
        self.lost_bytes = self.lost_bytes + lost(state) - lost(segment.state);
        segment.state = state;
    }

    /// Writes lost segments and then new ones, as far as there is room. Returns whether it wrote any.
    pub fn write_urgent(&mut self, frames: &mut FrameWriter<'_, '_>, departure: Departure) -> bool {
        let before = frames.len();
        let mut index = 0;
        while self.lost_bytes > 0 {
            if self.segments[index].state == State::Lost
                && !self.write_cut(index, usize::MAX, frames, departure)
            {
                return frames.len() > before;
            }
            index += 1;
        }
        while self.sendable_bytes() > 0
            && self.write_cut(self.first_unsent, self.sendable_bytes(), frames, departure)
        {
            self.first_unsent += 1;
        }
        frames.len() > before
    }

    /// Writes as much of a lost or new segment as fits, and at most `most` bytes.
    fn write_cut(
        &mut self,
        index: usize,
        most: usize,
        frames: &mut FrameWriter<'_, '_>,
        departure: Departure,
    ) -> bool {
        let whole = self.segments[index];
        let room = frames.segment_room();
        let length = whole.length.min(most).min(room);
        if length < whole.length.min(most).min(LEAST_CUT) {
            return false;
        }
        if length < whole.length {
            let rest = Segment {
                offset: whole.offset + length as u64,
                length: whole.length - length,
                starts_message: false,
                ..whole
            };
            self.segments[index] = Segment { length, ends_message: false, ..whole };
            self.segments.insert(index + 1, rest);
            self.first_unsent += usize::from(whole.state == State::Lost);
        }
        let is_small = whole.starts_message && length == whole.length && length <= SMALL_MESSAGE;
        self.write(index, if is_small { departure.copies - 1 } else { 0 }, frames, departure);
        true
    }

    /// Writes further copies of small messages, oldest first. Returns whether it wrote any.
    pub fn write_repeats(&mut self, frames: &mut FrameWriter<'_, '_>, departure: Departure) -> bool {
        let before = frames.len();
        let mut left = self.repeating;
        for index in 0..self.first_unsent {
            if left == 0 {
                break;
            }
            let segment = self.segments[index];
            if let State::InFlight { sent_at, copies_left: copies_left @ 1.., .. } = segment.state {
                left -= 1;
                if departure.now - sent_at < COPY_SPACING {
                    continue;
                }
                match segment.length <= frames.segment_room() {
                    true => self.write(index, copies_left - 1, frames, departure),
                    // A copy is a luxury: where there is no room for it, it is not waited for.
                    false => self.forgo_copy(index),
                }
            }
        }
        frames.len() > before
    }

    fn forgo_copy(&mut self, index: usize) {
        if let State::InFlight { sequence, sent_at, copies_left } = self.segments[index].state {
            self.set_state(index, State::InFlight { sequence, sent_at, copies_left: copies_left - 1 });
        }
    }

    fn write(
        &mut self,
        index: usize,
        copies_left: u8,
        frames: &mut FrameWriter<'_, '_>,
        departure: Departure,
    ) {
        let Departure { now, sequence, .. } = departure;
        let segment = self.segments[index];
        let Segment { offset, starts_message, ends_message, .. } = segment;
        let bytes = &self.bytes.as_slice()[(offset - self.front) as usize..][..segment.length];
        frames.segment(SegmentHead { channel: self.channel, offset, starts_message, ends_message }, bytes);
        self.set_state(index, State::InFlight { sequence, sent_at: now, copies_left });
        match self.carried.back_mut() {
            Some(last) if (last.sequence, last.offsets.end) == (sequence, offset) => {
                last.offsets.end = segment.end()
            }
            _ => {
                self.carried.push_back(Carried { sequence, offsets: offset..segment.end(), is_acked: false })
            }
        }
    }

    pub fn on_outcome(&mut self, now: Micros, outcome: &PacketOutcome) {
        let mut place = self.carried.partition_point(|carried| carried.sequence < outcome.sequence);
        while let Some(carried) =
            self.carried.get_mut(place).filter(|carried| carried.sequence == outcome.sequence)
        {
            carried.is_acked = outcome.acked;
            let offsets = carried.offsets.clone();
            self.settle(now, offsets, outcome);
            place += 1;
        }
        while let Some(segment) = self.segments.front().filter(|segment| segment.state == State::Acked) {
            self.messages -= usize::from(segment.ends_message);
            self.front = segment.end();
            self.bytes.pop(segment.length);
            self.segments.pop_front();
            self.first_unsent -= 1;
            self.watchdog.on_progress();
        }
        // A lost datagram is kept while its bytes are wanted, since its ack may yet come. The watchdog bounds how many.
        while self
            .carried
            .front()
            .is_some_and(|carried| carried.is_acked || carried.offsets.end <= self.front)
        {
            self.carried.pop_front();
        }
    }

    fn settle(&mut self, now: Micros, offsets: std::ops::Range<u64>, outcome: &PacketOutcome) {
        let mut index = self.segments.partition_point(|segment| segment.offset < offsets.start);
        while let Some(segment) = self.segments.get(index).filter(|segment| segment.offset < offsets.end) {
            match segment.state {
                _ if outcome.acked => self.set_state(index, State::Acked),
                State::InFlight { sequence, .. } if sequence == outcome.sequence => {
                    self.set_state(index, State::Lost);
                    if index == 0 {
                        self.watchdog.on_loss(now);
                    }
                }
                _ => {}
            }
            index += 1;
        }
    }
}
