//! The first bytes of every datagram, and the two forms of a session's header.

use super::acks::HEADER_ACK_BITS;
use crate::bits::low_bits;
use crate::error::{Malformed, Parsed, require};

/// The first byte. Those outside 0x90 to 0x9f are foreign.
pub mod kind {
    pub const HELLO: u8 = 0x90;
    pub const COOKIE: u8 = 0x91;
    pub const WELCOME: u8 = 0x92;
    pub const REJECT: u8 = 0x93;
    pub const QUERY: u8 = 0x94;
    pub const STATUS: u8 = 0x95;
    /// A part of a session's datagram that is larger than the path carries.
    pub const FRAGMENT: u8 = 0x96;
    /// The server does not know the session.
    pub const RESET: u8 = 0x97;
    /// A datagram of a session, plus the three flags below.
    pub const DATA: u8 = 0x98;
    /// The body starts with a snapshot or with commands.
    pub const PAYLOAD: u8 = 1;
    /// The body ends with the link's own frames.
    pub const FRAMES: u8 = 2;
    /// The header has the short form.
    pub const SHORT: u8 = 4;

    pub fn is_foreign(byte: u8) -> bool {
        byte & 0xf0 != HELLO
    }

    pub fn is_data(byte: u8) -> bool {
        byte & !(PAYLOAD | FRAMES | SHORT) == DATA
    }
}

/// The long header from server to client. Room and rates are reckoned with it, since any datagram may need it.
pub const HEADER_BYTES: usize = 8;
/// A client's header also has its connection id.
pub const CLIENT_HEADER_BYTES: usize = HEADER_BYTES + 4;
/// Where a client's header of either form, and any fragment, has its connection id.
pub const CONNECTION_AT: usize = 4;
pub const UNKNOWN_DELAY: u8 = 255;

/// The long form's sequence and ack.
pub const LONG_BITS: u32 = 16;
/// The short form's fields, which fill three bytes.
pub const SHORT_SEQUENCE_BITS: u32 = 7;
pub const SHORT_ACK_BITS: u32 = 6;
const SHORT_DELAY_BITS: u32 = 7;
const ACK_AT: u32 = 8 + SHORT_SEQUENCE_BITS;
const DELAY_AT: u32 = ACK_AT + SHORT_ACK_BITS;
const GAP_AT: u32 = DELAY_AT + SHORT_DELAY_BITS;

/// The ack word of a clean link: every ack bit, and no ping.
const ALL_ACKED: u16 = (1 << HEADER_ACK_BITS) - 1;
const PING: u16 = 1 << HEADER_ACK_BITS;
/// A short header's gap is 0 for a clean link, one more than the only ack bit that is clear, or this.
const WORD_FOLLOWS: u32 = 15;

/// In a short header that was parsed, `sequence` and `ack` have only the bits that travelled.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PacketHeader {
    pub kind: u8,
    pub sequence: u16,
    /// The newest sequence received.
    pub ack: u16,
    /// Bit `k` acks `ack - 1 - k`.
    pub ack_bits: u16,
    /// Milliseconds since `ack` arrived.
    pub ack_delay: u8,
    /// The sender's acks are overdue, and it asks for them now.
    pub ping: bool,
}

impl PacketHeader {
    /// Whether the peer is sure to widen a short header rightly. It lacks at most the last `unanswered` datagrams, and
    /// has had an ack that is at most `ack_lead` behind this one.
    #[inline]
    pub fn can_be_short(&self, unanswered: u64, ack_lead: u32) -> bool {
        unanswered + 1 < 1 << (SHORT_SEQUENCE_BITS - 1)
            && ack_lead < 1 << SHORT_ACK_BITS
            && self.ack_delay < 1 << SHORT_DELAY_BITS
    }

    #[inline]
    pub fn is_short(&self) -> bool {
        self.kind & kind::SHORT != 0
    }

    /// Returns the bytes and how many of them count. Only a client gives its `connection`.
    #[inline(always)]
    pub fn to_bytes(self, connection: Option<u32>) -> ([u8; CLIENT_HEADER_BYTES], usize) {
        let word = self.ack_bits | if self.ping { PING } else { 0 };
        let sequence = u32::from(self.sequence);
        let delay = u32::from(self.ack_delay);
        let (fields, tail, tail_bytes) = if self.is_short() {
            let gap = match word ^ ALL_ACKED {
                0 => 0,
                odd if odd.is_power_of_two() => (odd.trailing_zeros() + 1).min(WORD_FOLLOWS),
                _ => WORD_FOLLOWS,
            };
            let fields = (sequence & low_bits(SHORT_SEQUENCE_BITS) as u32) << 8
                | (u32::from(self.ack) & low_bits(SHORT_ACK_BITS) as u32) << ACK_AT
                | delay << DELAY_AT
                | gap << GAP_AT;
            (fields, word.into(), if gap == WORD_FOLLOWS { 2 } else { 0 })
        } else {
            (sequence << 8 | delay << 24, u32::from(word) | u32::from(self.ack) << 16, 4)
        };
        let mut bytes = [0; CLIENT_HEADER_BYTES];
        bytes[..4].copy_from_slice(&(fields | u32::from(self.kind)).to_le_bytes());
        bytes[4..8].copy_from_slice(&connection.unwrap_or(tail).to_le_bytes());
        bytes[8..].copy_from_slice(&tail.to_le_bytes());
        (bytes, tail_at(connection.is_some()) + tail_bytes)
    }

    /// Returns the header and its length.
    #[inline(always)]
    pub fn parse(datagram: &[u8], is_from_client: bool) -> Parsed<(Self, usize)> {
        let at = tail_at(is_from_client);
        // The shortest trailer is as long as the longest tail.
        let tail = u32_at(datagram, at)?;
        let fields = u32_at(datagram, 0)?;
        let kind = fields as u8;
        require(kind::is_data(kind))?;
        let header = |sequence: u32, ack: u32, ack_delay: u32, word: u16| Self {
            kind,
            sequence: sequence as u16,
            ack: ack as u16,
            ack_bits: word & ALL_ACKED,
            ack_delay: ack_delay as u8,
            ping: word & PING != 0,
        };
        if kind & kind::SHORT == 0 {
            return Ok((header(fields >> 8, tail >> 16, fields >> 24, tail as u16), at + 4));
        }
        let (word, length) = match fields >> GAP_AT {
            WORD_FOLLOWS => (tail as u16, at + 2),
            gap => (ALL_ACKED ^ (1 << gap >> 1), at),
        };
        let field = |at: u32, bits: u32| fields >> at & low_bits(bits) as u32;
        let sequence = field(8, SHORT_SEQUENCE_BITS);
        Ok((header(sequence, field(ACK_AT, SHORT_ACK_BITS), field(DELAY_AT, SHORT_DELAY_BITS), word), length))
    }
}

/// Where the fields start that not every header has.
#[inline]
fn tail_at(is_from_client: bool) -> usize {
    CONNECTION_AT + if is_from_client { 4 } else { 0 }
}

#[inline]
fn u32_at(datagram: &[u8], at: usize) -> Parsed<u32> {
    Ok(u32::from_le_bytes(*datagram.get(at..).and_then(<[u8]>::first_chunk).ok_or(Malformed)?))
}

/// The connection that a client's datagram or fragment names.
#[inline]
pub fn connection_id(datagram: &[u8]) -> Parsed<u32> {
    u32_at(datagram, CONNECTION_AT)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_ack_word_survives_both_forms_and_a_single_gap_costs_nothing() {
        let mut shortest = 0;
        for word in 0..=u16::MAX {
            for (form, connection) in [(0, None), (0, Some(7)), (kind::SHORT, None), (kind::SHORT, Some(!7))]
            {
                let is_short = form == kind::SHORT;
                let header = PacketHeader {
                    kind: kind::DATA | form | word as u8 & 3,
                    sequence: word.wrapping_mul(31),
                    ack: word.wrapping_mul(57),
                    ack_bits: word & ALL_ACKED,
                    ack_delay: (word % if is_short { 128 } else { 256 }) as u8,
                    ping: word & PING != 0,
                };
                let (bytes, length) = header.to_bytes(connection);
                let datagram = [&bytes[..length], &[0xa5; 4]].concat();
                let cut = PacketHeader { sequence: header.sequence % 128, ack: header.ack % 64, ..header };
                let expected = if is_short { cut } else { header };
                assert_eq!(
                    PacketHeader::parse(&datagram, connection.is_some()).ok(),
                    Some((expected, length))
                );
                assert!(connection.is_none() || connection_id(&datagram).ok() == connection);
                shortest += usize::from(length == 4);
            }
        }
        assert_eq!(shortest, 15);
    }
}
