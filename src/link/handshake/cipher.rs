//! Sealing and opening datagrams, and the server's key. The cryptography is `snow`'s.

use snow::StatelessTransportState;
use snow::params::DHChoice;
use snow::resolvers::{CryptoResolver, DefaultResolver};

use crate::error::{Malformed, Parsed, require};
use crate::link::header::kind;

pub const KEY_BYTES: usize = 32;
pub const TOKEN_BYTES: usize = 4;
/// The longer of the two trailers.
pub const TAG_BYTES: usize = 16;

/// A server's X25519 key pair. Clients may pin the public half.
#[derive(Clone, PartialEq, Eq)]
pub struct ServerKey {
    secret: [u8; KEY_BYTES],
    public: [u8; KEY_BYTES],
}

impl ServerKey {
    /// The pair for a secret of 32 random bytes.
    pub fn from_secret(secret: [u8; KEY_BYTES]) -> Self {
        let mut curve = DefaultResolver.resolve_dh(&DHChoice::Curve25519).expect("snow is built with X25519");
        curve.set(&secret);
        let mut public = [0; KEY_BYTES];
        public.copy_from_slice(curve.pubkey());
        Self { secret, public }
    }

    /// The half that only the server may know.
    pub fn secret(&self) -> &[u8; KEY_BYTES] {
        &self.secret
    }

    /// The half that clients pin.
    pub fn public(&self) -> &[u8; KEY_BYTES] {
        &self.public
    }
}

pub enum Cipher {
    /// A token ends each datagram. It tells sessions apart; it protects nothing.
    Plain([u8; TOKEN_BYTES]),
    Noise(Box<StatelessTransportState>),
}

/// After a short header the token also checks the sequence, as a tag does, so that a late datagram cannot pass for a new one.
#[inline]
fn plain_trailer(token: [u8; TOKEN_BYTES], sequence: u64, header: &[u8]) -> [u8; TOKEN_BYTES] {
    let is_short = header.first().is_some_and(|first| first & kind::SHORT != 0);
    (u32::from_le_bytes(token) ^ if is_short { sequence as u32 } else { 0 }).to_le_bytes()
}

impl Cipher {
    #[inline]
    pub fn trailer_bytes(&self) -> usize {
        match self {
            Self::Plain(_) => TOKEN_BYTES,
            Self::Noise(_) => TAG_BYTES,
        }
    }

    /// Appends the whole datagram to `out`. The sequence is the nonce, and the header is associated data.
    #[inline]
    pub fn seal(&self, sequence: u64, header: &[u8], body: &[u8], out: &mut Vec<u8>) {
        out.extend_from_slice(header);
        match self {
            Self::Plain(token) => {
                out.extend_from_slice(body);
                out.extend_from_slice(&plain_trailer(*token, sequence, header));
            }
            Self::Noise(keys) => {
                let start = out.len();
                out.resize(start + body.len() + TAG_BYTES, 0);
                keys.write_message_with_additional_data(sequence, header, body, &mut out[start..])
                    .expect("the buffer fits and a sequence never reaches the last nonce");
            }
        }
    }

    /// Writes the body to `plain`, which is at least as long as `sealed`, and returns its length.
    #[inline]
    pub fn open(&self, sequence: u64, header: &[u8], sealed: &[u8], plain: &mut [u8]) -> Parsed<usize> {
        require(sealed.len() >= self.trailer_bytes())?;
        match self {
            Self::Plain(token) => {
                let (body, trailer) = sealed.split_last_chunk().ok_or(Malformed)?;
                require(*trailer == plain_trailer(*token, sequence, header))?;
                plain[..body.len()].copy_from_slice(body);
                Ok(body.len())
            }
            Self::Noise(keys) => {
                keys.read_message_with_additional_data(sequence, header, sealed, plain).map_err(|_| Malformed)
            }
        }
    }
}
