//! The server's side of the handshake. It keeps nothing about any client.

use blake2::Blake2sMac256;
use blake2::digest::{KeyInit, Mac};

use super::cipher::{Cipher, ServerKey, TOKEN_BYTES};
use super::format::{
    COOKIE_BYTES, ECHO_BYTES, HELLO_BYTES, MAGIC, NONCE_BYTES, PREAMBLE_BYTES, Terms, noise, preamble,
};
use super::reset;
use crate::error::{Malformed, Parsed, require};
use crate::link::header::kind;
use crate::link::{Address, Outbox};
use crate::time::{Micros, SECOND};

const COOKIE_LIFE_SECONDS: u32 = 10;

/// The nonce of a hello whose sender has proved its address.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Hello([u8; NONCE_BYTES]);

pub struct Responder {
    secret: [u8; 32],
    /// `None` for plaintext.
    key: Option<ServerKey>,
}

impl Responder {
    pub fn new(secret: [u8; 32], key: Option<ServerKey>) -> Self {
        Self { secret, key }
    }

    pub fn key(&self) -> Option<&ServerKey> {
        self.key.as_ref()
    }

    fn key_for(&self, peer: Address) -> Option<&ServerKey> {
        self.key().filter(|_| !peer.is_local())
    }

    fn mac(&self, purpose: u8, parts: &[&[u8]]) -> Blake2sMac256 {
        let mac = <Blake2sMac256 as KeyInit>::new(&self.secret.into()).chain_update([purpose]);
        parts.iter().fold(mac, Mac::chain_update)
    }

    /// Bytes that no peer can predict, and that repeat only if `parts` do.
    pub fn unpredictable<const N: usize>(&self, parts: &[&[u8]]) -> [u8; N] {
        let bytes = self.mac(0, parts).finalize().into_bytes();
        std::array::from_fn(|index| bytes[index])
    }

    /// Returns a hello that carries a good cookie, and answers any other with a shorter datagram.
    pub fn examine(
        &self,
        now: Micros,
        from: Address,
        datagram: &[u8],
        out: &mut Outbox,
    ) -> Parsed<Option<Hello>> {
        require(
            datagram.len() >= HELLO_BYTES && datagram[1..].starts_with(&MAGIC) && out.has_room_for_replies(),
        )?;
        let (nonce, rest) = datagram[PREAMBLE_BYTES..].split_first_chunk::<NONCE_BYTES>().ok_or(Malformed)?;
        let echo = &nonce[..ECHO_BYTES];
        let expected = preamble(self.key_for(from).is_none());
        if !datagram.starts_with(&expected) {
            out.push(from, &[&[kind::REJECT], echo, &expected[4..]]);
            return Ok(None);
        }
        let (issued, proof) = rest[..COOKIE_BYTES].split_first_chunk::<4>().ok_or(Malformed)?;
        let seconds = (now / SECOND) as u32;
        let cookie = |issued: &[u8]| self.mac(1, &[issued, nonce, from.bytes()]);
        let fresh = seconds.wrapping_sub(u32::from_le_bytes(*issued)) <= COOKIE_LIFE_SECONDS;
        if fresh && cookie(issued).verify_truncated_left(proof).is_ok() {
            return Ok(Some(Hello(*nonce)));
        }
        let issued = seconds.to_le_bytes();
        out.push(
            from,
            &[&[kind::COOKIE], echo, &issued, &cookie(&issued).finalize().into_bytes()[..proof.len()]],
        );
        Ok(None)
    }

    /// The session's cipher and terms, and the datagram that tells the client.
    pub fn welcome(
        &self,
        hello: &Hello,
        to: Address,
        connection: u32,
        datagram_size: u16,
    ) -> Parsed<(Cipher, Terms, Vec<u8>)> {
        let mut datagram = [&[kind::WELCOME], &hello.0[..ECHO_BYTES]].concat();
        let Some(key) = self.key_for(to) else {
            let token: [u8; TOKEN_BYTES] = self.unpredictable(&[&hello.0, &connection.to_le_bytes()]);
            let terms =
                Terms { connection, datagram_size, reset_token: reset::plaintext_token(connection, token) };
            datagram.extend(terms.to_bytes().iter().chain(&token));
            return Ok((Cipher::Plain(token), terms, datagram));
        };
        let terms = Terms { connection, datagram_size, reset_token: reset::keyed_token(key, connection, to) };
        let mut respond = || {
            let (mut state, mut message) =
                (noise()?.local_private_key(key.secret())?.build_responder()?, [0; HELLO_BYTES]);
            state.read_message(&hello.0, &mut message)?;
            let length = state.write_message(&terms.to_bytes(), &mut message)?;
            datagram.extend_from_slice(&message[..length]);
            state.into_stateless_transport_mode()
        };
        let keys = respond().map_err(|_| Malformed)?;
        Ok((Cipher::Noise(Box::new(keys)), terms, datagram))
    }

    /// Answers a datagram of a session that the server does not have. The answer is the shorter of the two.
    pub fn reset(&self, from: Address, connection: u32, datagram: &[u8], out: &mut Outbox) -> Parsed<()> {
        require(datagram.len() > reset::RESET_BYTES && out.has_room_for_replies())?;
        let token = match self.key_for(from) {
            Some(key) => reset::keyed_token(key, connection, from),
            None => {
                // Only a long header leaves the token bare. A client that hears nothing soon sends one.
                require(datagram[0] & kind::SHORT == 0)?;
                reset::plaintext_token(connection, *datagram.last_chunk().ok_or(Malformed)?)
            }
        };
        out.push(from, &[&[kind::RESET], &token]);
        Ok(())
    }
}
