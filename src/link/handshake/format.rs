//! What both sides of a handshake agree on: its version, sizes and terms.

use snow::Builder;

use super::reset::ResetToken;
use crate::error::{Malformed, Parsed, require};
use crate::link::header::kind;
use crate::link::limits::DATAGRAM_SIZES;

/// Raised whenever the two ends of a session could no longer understand each other.
pub const PROTOCOL_VERSION: u8 = 2;
pub const MAGIC: [u8; 3] = *b"SNW";
const NOISE: &str = "Noise_NX_25519_AESGCM_BLAKE2s";

/// Kind, magic, version and mode. These and the nonce after them keep their place in every version.
pub const PREAMBLE_BYTES: usize = 6;
pub const NONCE_BYTES: usize = 32;
/// A reply repeats this much of the nonce, which someone off the path cannot know.
pub const ECHO_BYTES: usize = 8;
pub const COOKIE_BYTES: usize = 4 + 16;
/// A hello is padded to exceed every reply.
pub const HELLO_BYTES: usize = 128;

pub fn preamble(plaintext: bool) -> [u8; PREAMBLE_BYTES] {
    [kind::HELLO, MAGIC[0], MAGIC[1], MAGIC[2], PROTOCOL_VERSION, plaintext.into()]
}

pub fn noise<'a>() -> Result<Builder<'a>, snow::Error> {
    const PROLOGUE: [u8; 4] = [MAGIC[0], MAGIC[1], MAGIC[2], PROTOCOL_VERSION];
    Builder::new(NOISE.parse()?).prologue(&PROLOGUE)
}

/// What the server's welcome settles.
#[derive(Clone, Copy)]
pub struct Terms {
    pub connection: u32,
    pub datagram_size: u16,
    /// What a server that has forgotten the session will answer with.
    pub reset_token: ResetToken,
}

impl Terms {
    pub fn to_bytes(self) -> Vec<u8> {
        [&self.connection.to_le_bytes()[..], &self.datagram_size.to_le_bytes(), &self.reset_token].concat()
    }

    pub fn parse(bytes: &[u8]) -> Parsed<Self> {
        let (connection, rest) = bytes.split_first_chunk().ok_or(Malformed)?;
        let (datagram_size, reset_token) = rest.split_first_chunk().ok_or(Malformed)?;
        let terms = Self {
            connection: u32::from_le_bytes(*connection),
            datagram_size: u16::from_le_bytes(*datagram_size),
            reset_token: reset_token.try_into().map_err(|_| Malformed)?,
        };
        require(DATAGRAM_SIZES.contains(&terms.datagram_size.into()))?;
        Ok(terms)
    }
}
