//! The first bytes of every datagram.

use crate::error::{Malformed, Parsed};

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
    /// The sender's acks are overdue, and it asks for them now.
    pub const PING: u8 = 4;

    pub fn is_foreign(byte: u8) -> bool {
        byte & 0xf0 != HELLO
    }

    pub fn is_data(byte: u8) -> bool {
        byte & !(PAYLOAD | FRAMES | PING) == DATA
    }
}

/// The header from server to client.
pub const HEADER_BYTES: usize = 8;
/// A client's header ends with its connection id.
pub const CLIENT_HEADER_BYTES: usize = HEADER_BYTES + 4;
pub const UNKNOWN_DELAY: u8 = 255;

#[derive(Clone, Copy, Debug)]
pub struct PacketHeader {
    pub kind: u8,
    pub sequence: u16,
    /// The newest sequence received.
    pub ack: u16,
    /// Bit `k` acks `ack - 1 - k`.
    pub ack_bits: u16,
    /// Milliseconds since `ack` arrived.
    pub ack_delay: u8,
}

impl PacketHeader {
    #[inline]
    pub fn to_bytes(self, connection: u32) -> [u8; CLIENT_HEADER_BYTES] {
        let mut bytes = [self.kind; CLIENT_HEADER_BYTES];
        bytes[1..3].copy_from_slice(&self.sequence.to_le_bytes());
        bytes[3..5].copy_from_slice(&self.ack.to_le_bytes());
        bytes[5..7].copy_from_slice(&self.ack_bits.to_le_bytes());
        bytes[7] = self.ack_delay;
        bytes[8..].copy_from_slice(&connection.to_le_bytes());
        bytes
    }

    #[inline]
    pub fn parse(datagram: &[u8]) -> Parsed<Self> {
        let bytes = datagram
            .first_chunk::<HEADER_BYTES>()
            .filter(|bytes| kind::is_data(bytes[0]))
            .ok_or(Malformed)?;
        let word = |at: usize| u16::from_le_bytes([bytes[at], bytes[at + 1]]);
        Ok(Self { kind: bytes[0], sequence: word(1), ack: word(3), ack_bits: word(5), ack_delay: bytes[7] })
    }
}

/// Where a fragment has its connection id.
pub const FRAGMENT_CONNECTION_AT: usize = 4;

/// The connection that a client's datagram or fragment names.
#[inline]
pub fn connection_id(datagram: &[u8]) -> Parsed<u32> {
    let at = if datagram.first() == Some(&kind::FRAGMENT) { FRAGMENT_CONNECTION_AT } else { HEADER_BYTES };
    Ok(u32::from_le_bytes(*datagram.get(at..).and_then(<[u8]>::first_chunk).ok_or(Malformed)?))
}
