//! The link's own part of a datagram, after any payload: messages, credit, further acks and signals.

use std::ops::Range;

use super::channel::Channel;
use super::{CloseReason, MAX_DATAGRAM};
use crate::bits::{BitReader, BitWriter, low_bits};
use crate::error::{Malformed, Parsed, require};

mod tag {
    pub const END: u64 = 0;
    pub const SEGMENT: u64 = 1;
    /// A segment that continues the one before it in the datagram.
    pub const NEXT_SEGMENT: u64 = 2;
    pub const UNRELIABLE: u64 = 3;
    /// An unreliable message whose number is near that of the one before it.
    pub const NEAR_UNRELIABLE: u64 = 4;
    pub const OLDER_ACKS: u64 = 5;
    pub const CHALLENGE: u64 = 6;
    pub const RESPONSE: u64 = 7;
    pub const CLOSE: u64 = 8;
    pub const CREDIT: u64 = 9;
    pub const PADDING: u64 = 10;
    pub const PAUSE: u64 = 11;
}

const TAG_BITS: u32 = 4;
const CHANNEL_BITS: u32 = 4;
pub const OFFSET_BITS: u32 = 24;
const LENGTH_BITS: u32 = 11;
/// An unreliable message's length has only so many bits if it fits them. Most do, and each copy pays for it.
const SHORT_LENGTH_BITS: u32 = 5;
/// A step between two numbers that is shorter than this takes fewer bits than a number does.
const NEAR_STEP: u64 = 1024;
const ACK_WORD_COUNT_BITS: u32 = 5;
const SEGMENT_HEAD_BITS: usize = (TAG_BITS + CHANNEL_BITS + OFFSET_BITS + 2 + LENGTH_BITS) as usize;
const UNRELIABLE_HEAD_BITS: usize = (TAG_BITS + OFFSET_BITS + 1 + LENGTH_BITS) as usize;
/// The bytes that its frame and the end tag add to an unreliable message.
pub const UNRELIABLE_OVERHEAD: usize = (UNRELIABLE_HEAD_BITS + TAG_BITS as usize).div_ceil(8);

static_assertions::const_assert!(MAX_DATAGRAM < 1 << LENGTH_BITS);

/// Where some bytes of a reliable channel belong.
#[derive(Clone, Copy, Debug)]
pub struct SegmentHead {
    pub channel: Channel,
    pub offset: u64,
    pub starts_message: bool,
    pub ends_message: bool,
}

/// What reading frames needs to know of the session's channels.
pub trait FrameContext {
    /// The channel that a frame names, if the peer may use it.
    fn named(&self, number: u64) -> Parsed<Channel>;

    /// Each gives the whole number whose low bits a frame has.
    fn widen_offset(&self, channel: Channel, low_bits: u64) -> u64;
    fn widen_credit(&self, channel: Channel, low_bits: u64) -> u64;
    fn widen_unreliable(&self, low_bits: u64) -> Parsed<u64>;

    /// Whether a segment lies within the channel's window.
    fn admits(&self, channel: Channel, offset: u64, length: usize) -> bool;
}

/// Frames that are read but not yet accepted.
#[derive(Default)]
pub struct Frames {
    /// Whether any field may be set. Most datagrams have no frames.
    was_read: bool,
    segments: Vec<(SegmentHead, Range<usize>)>,
    unreliable: Vec<(u64, Range<usize>)>,
    bytes: Vec<u8>,
    credits: Vec<(Channel, u64)>,
    pub(super) older_acks: Vec<u32>,
    pub(super) challenge: Option<u64>,
    pub(super) pause: bool,
    pub(super) is_padded: bool,
    pub response: Option<u64>,
    pub close: Option<CloseReason>,
}

impl Frames {
    #[inline]
    pub(super) fn clear(&mut self) {
        if self.was_read {
            self.forget_all();
        }
    }

    #[inline(never)]
    fn forget_all(&mut self) {
        self.was_read = false;
        self.segments.clear();
        self.unreliable.clear();
        self.bytes.clear();
        self.credits.clear();
        self.older_acks.clear();
        self.challenge = None;
        self.pause = false;
        self.is_padded = false;
        self.response = None;
        self.close = None;
    }

    pub(super) fn segments(&self) -> impl Iterator<Item = (SegmentHead, &[u8])> {
        self.segments.iter().map(|(head, place)| (*head, &self.bytes[place.clone()]))
    }

    pub(super) fn unreliable(&self) -> impl Iterator<Item = (u64, &[u8])> {
        self.unreliable.iter().map(|(number, place)| (*number, &self.bytes[place.clone()]))
    }

    pub(super) fn credits(&self) -> &[(Channel, u64)] {
        &self.credits
    }

    /// Whether there is any message or credit.
    #[inline]
    pub(super) fn concern_channels(&self) -> bool {
        !(self.segments.is_empty() && self.unreliable.is_empty() && self.credits.is_empty())
    }

    #[inline]
    pub(super) fn reliable_bytes(&self) -> usize {
        self.segments.iter().map(|(_, place)| place.len()).sum()
    }

    #[inline(never)]
    pub(super) fn read(&mut self, channels: &impl FrameContext, reader: &mut BitReader<'_>) -> Parsed<()> {
        self.was_read = true;
        loop {
            match reader.take(TAG_BITS) {
                tag::END => return Ok(()),
                tag::SEGMENT => {
                    let channel = channels.named(reader.take(CHANNEL_BITS))?;
                    let offset = channels.widen_offset(channel, reader.take(OFFSET_BITS));
                    self.read_segment(channels, channel, offset, reader)?;
                }
                tag::NEXT_SEGMENT => {
                    let (previous, place) = self.segments.last().ok_or(Malformed)?;
                    self.read_segment(
                        channels,
                        previous.channel,
                        previous.offset + place.len() as u64,
                        reader,
                    )?;
                }
                tag::UNRELIABLE => {
                    let number = channels.widen_unreliable(reader.take(OFFSET_BITS))?;
                    self.read_unreliable(number, reader)?;
                }
                tag::NEAR_UNRELIABLE => {
                    let (previous, _) = self.unreliable.last().ok_or(Malformed)?;
                    let step = reader.signed();
                    require(step.unsigned_abs() < NEAR_STEP)?;
                    self.read_unreliable((previous + 1).checked_add_signed(step).ok_or(Malformed)?, reader)?;
                }
                tag::OLDER_ACKS if self.older_acks.is_empty() => {
                    let count = reader.take(ACK_WORD_COUNT_BITS);
                    self.older_acks.extend(
                        (0..count).map(|_| if reader.flag() { u32::MAX } else { reader.take(32) as u32 }),
                    );
                }
                tag::CHALLENGE => self.challenge = Some(reader.wide()),
                tag::RESPONSE => self.response = Some(reader.wide()),
                tag::CLOSE if self.close.is_none() => self.close = Some(CloseReason::read(reader)?),
                tag::CREDIT => {
                    let channel = channels.named(reader.take(CHANNEL_BITS))?;
                    self.credits.push((channel, channels.widen_credit(channel, reader.take(OFFSET_BITS))));
                }
                tag::PADDING => {
                    self.read_bytes(LENGTH_BITS, reader)?;
                    self.is_padded = true;
                }
                tag::PAUSE => self.pause = true,
                _ => return Err(Malformed),
            }
            reader.check()?;
        }
    }

    fn read_bytes(&mut self, length_bits: u32, reader: &mut BitReader<'_>) -> Parsed<Range<usize>> {
        let start = self.bytes.len();
        let length = reader.take(length_bits) as usize;
        reader.bytes(length, &mut self.bytes)?;
        Ok(start..self.bytes.len())
    }

    fn read_segment(
        &mut self,
        channels: &impl FrameContext,
        channel: Channel,
        offset: u64,
        reader: &mut BitReader<'_>,
    ) -> Parsed<()> {
        let head =
            SegmentHead { channel, offset, starts_message: reader.flag(), ends_message: reader.flag() };
        let place = self.read_bytes(LENGTH_BITS, reader)?;
        require(!place.is_empty() && channels.admits(channel, offset, place.len()))?;
        self.segments.push((head, place));
        Ok(())
    }

    fn read_unreliable(&mut self, number: u64, reader: &mut BitReader<'_>) -> Parsed<()> {
        let length_bits = if reader.flag() { SHORT_LENGTH_BITS } else { LENGTH_BITS };
        let place = self.read_bytes(length_bits, reader)?;
        self.unreliable.push((number, place));
        Ok(())
    }
}

/// Writes frames while they fit.
pub struct FrameWriter<'a, 'b> {
    writer: &'a mut BitWriter<'b>,
    limit: usize,
    wrote: bool,
    /// What the short forms would continue.
    next_segment: Option<(Channel, u64)>,
    next_unreliable: Option<u64>,
}

impl<'a, 'b> FrameWriter<'a, 'b> {
    /// `limit` is in bits, for the whole body.
    #[inline]
    pub fn new(writer: &'a mut BitWriter<'b>, limit: usize) -> Self {
        Self { writer, limit, wrote: false, next_segment: None, next_unreliable: None }
    }

    #[inline]
    pub fn set_limit(&mut self, limit: usize) {
        self.limit = limit;
    }

    /// The bits of the body so far, without the end tag.
    #[inline]
    pub fn len(&self) -> usize {
        self.writer.len()
    }

    /// The bytes of the body if it ended here.
    #[inline]
    pub fn body_bytes(&self) -> usize {
        (self.len() + if self.wrote { TAG_BITS as usize } else { 0 }).div_ceil(8)
    }

    fn room(&self) -> usize {
        self.limit.saturating_sub(self.len() + TAG_BITS as usize)
    }

    /// `bits` includes the tag.
    fn begin(&mut self, tag: u64, bits: usize) -> bool {
        let fits = bits <= self.room();
        if fits {
            self.wrote = true;
            self.writer.put(tag, TAG_BITS);
        }
        fits
    }

    fn put_bytes(&mut self, bytes: &[u8]) {
        self.writer.put(bytes.len() as u64, LENGTH_BITS);
        self.writer.bytes(bytes);
    }

    fn put_place(&mut self, channel: Channel, offset: u64) {
        self.writer.put(channel.index() as u64, CHANNEL_BITS);
        self.writer.put(offset & low_bits(OFFSET_BITS), OFFSET_BITS);
    }

    /// The most bytes that a segment can have.
    pub fn segment_room(&self) -> usize {
        self.room().saturating_sub(SEGMENT_HEAD_BITS) / 8
    }

    /// The caller keeps to [`FrameWriter::segment_room`].
    pub fn segment(&mut self, head: SegmentHead, bytes: &[u8]) {
        let continues = self.next_segment == Some((head.channel, head.offset));
        self.begin(if continues { tag::NEXT_SEGMENT } else { tag::SEGMENT }, 0);
        if !continues {
            self.put_place(head.channel, head.offset);
        }
        self.writer.flag(head.starts_message);
        self.writer.flag(head.ends_message);
        self.put_bytes(bytes);
        self.next_segment = Some((head.channel, head.offset + bytes.len() as u64));
    }

    pub fn unreliable(&mut self, number: u64, bytes: &[u8]) -> bool {
        // Copies follow the new messages, so a step is often back.
        let step = self.next_unreliable.map(|next| number.wrapping_sub(next) as i64);
        let step = step.filter(|step| step.unsigned_abs() < NEAR_STEP);
        let tag = if step.is_some() { tag::NEAR_UNRELIABLE } else { tag::UNRELIABLE };
        if !self.begin(tag, UNRELIABLE_HEAD_BITS + 8 * bytes.len()) {
            return false;
        }
        match step {
            Some(step) => self.writer.signed(step),
            None => self.writer.put(number & low_bits(OFFSET_BITS), OFFSET_BITS),
        }
        let is_short = bytes.len() < 1 << SHORT_LENGTH_BITS;
        self.writer.flag(is_short);
        self.writer.put(bytes.len() as u64, if is_short { SHORT_LENGTH_BITS } else { LENGTH_BITS });
        self.writer.bytes(bytes);
        self.next_unreliable = Some(number + 1);
        true
    }

    pub fn credit(&mut self, channel: Channel, offset: u64) -> bool {
        let fits = self.begin(tag::CREDIT, (TAG_BITS + CHANNEL_BITS + OFFSET_BITS) as usize);
        if fits {
            self.put_place(channel, offset);
        }
        fits
    }

    /// Writes up to `count` words of acks, and returns how many there was room for.
    #[inline]
    pub fn older_acks(&mut self, count: usize, word: impl Fn(usize) -> u32) -> usize {
        let head = (TAG_BITS + ACK_WORD_COUNT_BITS) as usize;
        let count = count.min(self.room().saturating_sub(head) / 33);
        if count > 0 && self.begin(tag::OLDER_ACKS, head) {
            self.writer.put(count as u64, ACK_WORD_COUNT_BITS);
            for index in 0..count {
                let word = word(index);
                self.writer.flag(word == u32::MAX);
                if word != u32::MAX {
                    self.writer.put(word.into(), 32);
                }
            }
        }
        count
    }

    fn token(&mut self, tag: u64, token: u64) -> bool {
        let fits = self.begin(tag, TAG_BITS as usize + 64);
        if fits {
            self.writer.wide(token);
        }
        fits
    }

    pub fn challenge(&mut self, token: u64) {
        self.token(tag::CHALLENGE, token);
    }

    pub fn response(&mut self, token: u64) -> bool {
        self.token(tag::RESPONSE, token)
    }

    pub fn close(&mut self, close_reason: &CloseReason) {
        if self.begin(tag::CLOSE, TAG_BITS as usize + 16 + 8 * close_reason.text.len()) {
            close_reason.write(self.writer);
        }
    }

    pub fn pause(&mut self) {
        self.begin(tag::PAUSE, TAG_BITS as usize);
    }

    /// Fills the body to its limit, which is a whole number of bytes.
    pub fn pad(&mut self) {
        let head = (TAG_BITS + LENGTH_BITS) as usize;
        let length = self.room().saturating_sub(head) / 8;
        if self.begin(tag::PADDING, head) {
            self.put_bytes(&[0; MAX_DATAGRAM][..length]);
        }
    }

    /// Returns whether there is any frame.
    #[inline]
    pub fn finish(self) -> bool {
        if self.wrote {
            self.writer.put(tag::END, TAG_BITS);
        }
        self.wrote
    }
}
