//! The handshake: a stateless cookie proves the address, then Noise NX agrees the keys.
//!
//! The [`Initiator`] owns a client's attempt and the [`Responder`] a server's secrets. Datagrams from outside any
//! session go in; answers come out, and in the end a [`Cipher`] and the [`Terms`] of a session.

mod cipher;
mod initiator;
mod reset;
mod responder;

pub use cipher::{Cipher, KEY_BYTES, ServerKey, TAG_BYTES};
pub use initiator::{Initiator, Progress};
pub use reset::{ResetDetector, ResetToken};
pub use responder::{Hello, Responder};

use snow::Builder;

use super::DATAGRAM_SIZES;
use super::header::kind;
use crate::error::{Malformed, Parsed, require};

/// Raised whenever the two ends of a session could no longer understand each other.
pub const PROTOCOL_VERSION: u8 = 2;
pub const MAGIC: [u8; 3] = *b"SNW";
const NOISE: &str = "Noise_NX_25519_AESGCM_BLAKE2s";

/// Kind, magic, version and mode. These and the nonce after them keep their place in every version.
const PREAMBLE_BYTES: usize = 6;
const NONCE_BYTES: usize = 32;
/// A reply repeats this much of the nonce, which someone off the path cannot know.
const ECHO_BYTES: usize = 8;
const COOKIE_BYTES: usize = 4 + 16;
/// A hello is padded to exceed every reply.
const HELLO_BYTES: usize = 128;

fn preamble(plaintext: bool) -> [u8; PREAMBLE_BYTES] {
    [kind::HELLO, MAGIC[0], MAGIC[1], MAGIC[2], PROTOCOL_VERSION, plaintext.into()]
}

fn noise<'a>() -> Result<Builder<'a>, snow::Error> {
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
    fn to_bytes(self) -> Vec<u8> {
        [&self.connection.to_le_bytes()[..], &self.datagram_size.to_le_bytes(), &self.reset_token].concat()
    }

    fn parse(bytes: &[u8]) -> Parsed<Self> {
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
