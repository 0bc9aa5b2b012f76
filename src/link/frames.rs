//! The link's own part of a datagram, after any payload: chunks, notices, further acks and signals.

use std::ops::Range;

use super::header::ACK_BITS;
use super::stream::NUMBER_BITS;
use super::window::WINDOW;
use super::{Farewell, LANES, Lane, Link, MAX_DATAGRAM};
use crate::bits::{BitReader, BitWriter, low_bits, widen};
use crate::error::{Malformed, Parsed, require};

const TAG_BITS: u32 = 4;
const END: u64 = 0;
/// One tag for each lane, from here.
const CHUNK: u64 = 1;
const NOTICE: u64 = 4;
const MORE_ACKS: u64 = 5;
const CHALLENGE: u64 = 6;
const RESPONSE: u64 = 7;
const CLOSE: u64 = 8;

const LENGTH_BITS: u32 = 11;
const ACK_WORD_COUNT_BITS: u32 = 5;
const MAX_ACK_WORDS: u64 = (WINDOW - 1 - ACK_BITS as u64) / 32;
const PIECE_BITS: usize = (TAG_BITS + NUMBER_BITS + 1 + LENGTH_BITS) as usize;
/// The bytes that one chunk and the end tag add to the chunk's own.
pub const PIECE_OVERHEAD: usize = (PIECE_BITS + TAG_BITS as usize).div_ceil(8);

static_assertions::const_assert!(MAX_DATAGRAM < 1 << LENGTH_BITS && CHUNK + LANES as u64 == NOTICE);

/// A chunk or a notice.
pub struct Piece {
    /// `None` for a notice.
    pub lane: Option<usize>,
    pub number: u64,
    pub last: bool,
    pub bytes: Range<usize>,
}

/// Frames that are read but not yet accepted.
#[derive(Default)]
pub struct Frames {
    pub pieces: Vec<Piece>,
    pub bytes: Vec<u8>,
    pub ack_words: Vec<u32>,
    pub challenge: Option<u64>,
    pub response: Option<u64>,
    pub close: Option<Farewell>,
}

impl Frames {
    #[inline]
    pub fn clear(&mut self) {
        self.pieces.clear();
        self.bytes.clear();
        self.ack_words.clear();
        (self.challenge, self.response, self.close) = (None, None, None);
    }

    pub fn read(&mut self, link: &Link, reader: &mut BitReader<'_>) -> Parsed<()> {
        loop {
            match reader.take(TAG_BITS) {
                END => return Ok(()),
                tag @ CHUNK..=NOTICE => {
                    self.read_piece(link, (tag != NOTICE).then(|| (tag - CHUNK) as usize), reader)?
                }
                MORE_ACKS if self.ack_words.is_empty() => {
                    let count = reader.take(ACK_WORD_COUNT_BITS);
                    self.ack_words.extend((0..count).map(|_| reader.take(32) as u32));
                }
                CHALLENGE => self.challenge = Some(reader.wide()),
                RESPONSE => self.response = Some(reader.wide()),
                CLOSE if self.close.is_none() => self.close = Some(Farewell::read(reader)?),
                _ => return Err(Malformed),
            }
            reader.check()?;
        }
    }

    fn read_piece(&mut self, link: &Link, lane: Option<usize>, reader: &mut BitReader<'_>) -> Parsed<()> {
        require(link.lanes_open || lane == Some(Lane::Control as usize))?;
        let stream = lane.map(|lane| &link.streams[lane]);
        let near = stream.map_or(link.notices.seen.newest(), |stream| stream.incoming.next_number());
        let number = widen(reader.take(NUMBER_BITS), NUMBER_BITS, near);
        require(stream.is_none_or(|stream| stream.admits(number)))?;
        let (last, length, start) = (reader.flag(), reader.take(LENGTH_BITS) as usize, self.bytes.len());
        reader.bytes(length, &mut self.bytes)?;
        self.pieces.push(Piece { lane, number, last, bytes: start..self.bytes.len() });
        Ok(())
    }
}

/// Writes frames while they fit.
pub struct FrameWriter<'a, 'b> {
    writer: &'a mut BitWriter<'b>,
    limit: usize,
    wrote: bool,
}

impl<'a, 'b> FrameWriter<'a, 'b> {
    /// `limit` is in bits, for the whole body.
    #[inline]
    pub fn new(writer: &'a mut BitWriter<'b>, limit: usize) -> Self {
        Self { writer, limit: limit.saturating_sub(TAG_BITS as usize), wrote: false }
    }

    fn room(&self) -> usize {
        self.limit.saturating_sub(self.writer.len())
    }

    fn begin(&mut self, tag: u64, bits: usize) -> bool {
        let fits = bits <= self.room();
        if fits {
            self.wrote = true;
            self.writer.put(tag, TAG_BITS);
        }
        fits
    }

    pub fn piece(&mut self, lane: Option<usize>, number: u64, last: bool, bytes: &[u8]) -> bool {
        let fits = self.begin(lane.map_or(NOTICE, |lane| CHUNK + lane as u64), PIECE_BITS + 8 * bytes.len());
        if fits {
            self.writer.put(number & low_bits(NUMBER_BITS), NUMBER_BITS);
            self.writer.flag(last);
            self.writer.put(bytes.len() as u64, LENGTH_BITS);
            self.writer.bytes(bytes);
        }
        fits
    }

    /// Acks `count` datagrams before those of the header, as far as there is room; `word` gives each 32.
    pub fn more_acks(&mut self, count: u64, word: impl Fn(u64) -> u32) {
        let head = (TAG_BITS + ACK_WORD_COUNT_BITS) as usize;
        let words = count.div_ceil(32).min(MAX_ACK_WORDS).min(self.room().saturating_sub(head) as u64 / 32);
        if words > 0 && self.begin(MORE_ACKS, head) {
            self.writer.put(words, ACK_WORD_COUNT_BITS);
            (0..words).for_each(|index| self.writer.put(word(index).into(), 32));
        }
    }

    fn token(&mut self, tag: u64, token: u64) -> bool {
        let fits = self.begin(tag, TAG_BITS as usize + 64);
        if fits {
            self.writer.wide(token);
        }
        fits
    }

    pub fn challenge(&mut self, token: u64) -> bool {
        self.token(CHALLENGE, token)
    }

    pub fn response(&mut self, token: u64) -> bool {
        self.token(RESPONSE, token)
    }

    pub fn close(&mut self, farewell: &Farewell) {
        if self.begin(CLOSE, TAG_BITS as usize + 16 + 8 * farewell.text.len()) {
            farewell.write(self.writer);
        }
    }

    /// Returns whether there is any frame.
    #[inline]
    pub fn finish(self) -> bool {
        if self.wrote {
            self.writer.put(END, TAG_BITS);
        }
        self.wrote
    }
}
