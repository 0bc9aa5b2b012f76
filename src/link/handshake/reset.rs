//! How a server that has lost a session proves so, as QUIC's stateless reset does (RFC 9000, 10.3). The welcome gives
//! the client a token that the server can work out again from its key alone.

use blake2::digest::{KeyInit, Mac};
use blake2::{Blake2s256, Blake2sMac256, Digest};

use super::cipher::{ServerKey, TOKEN_BYTES};
use crate::link::Address;
use crate::link::header::kind;

/// 96 bits, which keeps a reset shorter than any datagram that it answers.
pub type ResetToken = [u8; 12];
pub const RESET_BYTES: usize = 1 + size_of::<ResetToken>();

/// It is bound to the address, so that nobody can collect the tokens of other clients' sessions.
pub fn keyed_token(key: &ServerKey, connection: u32, client: Address) -> ResetToken {
    let digest = <Blake2sMac256 as KeyInit>::new(&(*key.secret()).into())
        .chain_update(b"snapwire reset")
        .chain_update(connection.to_le_bytes())
        .chain_update(client.bytes())
        .finalize()
        .into_bytes();
    std::array::from_fn(|index| digest[index])
}

/// Without a key the reset repeats what names the session. Whoever knows that can forge any datagram of it anyway.
pub fn plaintext_token(connection: u32, session_token: [u8; TOKEN_BYTES]) -> ResetToken {
    let mut token = ResetToken::default();
    token[..4].copy_from_slice(&connection.to_le_bytes());
    token[4..][..TOKEN_BYTES].copy_from_slice(&session_token);
    token
}

/// Knows one session's reset. It compares digests, so that the time taken tells nothing of the token.
pub struct ResetDetector([u8; 32]);

impl ResetDetector {
    pub fn new(token: &ResetToken) -> Self {
        Self(Blake2s256::digest(token).into())
    }

    pub fn matches(&self, datagram: &[u8]) -> bool {
        let token = datagram.strip_prefix(&[kind::RESET]).and_then(|token| token.try_into().ok());
        token.is_some_and(|token| Self::new(token).0 == self.0)
    }
}
