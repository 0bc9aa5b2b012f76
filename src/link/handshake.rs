//! The handshake: a stateless cookie proves the address, then Noise NX agrees the keys.

use blake2::Blake2sMac256;
use blake2::digest::{KeyInit, Mac};
use snow::{Builder, HandshakeState};

use super::cipher::{Cipher, KEY_BYTES, ServerKey, TOKEN_BYTES};
use super::header::kind;
use super::{Address, DATAGRAM_SIZES, Farewell, Outbox, Reason};
use crate::error::{Error, Malformed, Parsed, Result, require};
use crate::time::{MILLISECOND, Micros, SECOND};

/// Raised whenever the two ends of a session could no longer understand each other.
pub const PROTOCOL_VERSION: u8 = 1;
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
const TERMS_BYTES: usize = 6;
const COOKIE_LIFE_SECONDS: u32 = 10;
const RETRY_INTERVAL: Micros = 200 * MILLISECOND;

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
}

impl Terms {
    fn to_bytes(self) -> [u8; TERMS_BYTES] {
        let ([a, b, c, d], [e, f]) = (self.connection.to_le_bytes(), self.datagram_size.to_le_bytes());
        [a, b, c, d, e, f]
    }

    fn parse(bytes: &[u8]) -> Parsed<Self> {
        let &[a, b, c, d, e, f] = bytes else { return Err(Malformed) };
        let terms =
            Self { connection: u32::from_le_bytes([a, b, c, d]), datagram_size: u16::from_le_bytes([e, f]) };
        require(DATAGRAM_SIZES.contains(&terms.datagram_size.into())).map(|()| terms)
    }
}

/// The client's side.
pub struct Initiator {
    noise: Option<Box<HandshakeState>>,
    hello: [u8; HELLO_BYTES],
    pinned: Option<[u8; KEY_BYTES]>,
    pub next_send: Micros,
}

pub enum Progress {
    Waiting,
    Done { cipher: Cipher, terms: Terms, server_key: Option<[u8; KEY_BYTES]> },
    Failed(Farewell),
}

impl Initiator {
    /// A plaintext handshake takes its nonce from `entropy`; an encrypted one uses its ephemeral key.
    pub fn new(plaintext: bool, pinned: Option<[u8; KEY_BYTES]>, entropy: [u8; NONCE_BYTES]) -> Result<Self> {
        let mut hello = [0; HELLO_BYTES];
        hello[..PREAMBLE_BYTES].copy_from_slice(&preamble(plaintext));
        hello[PREAMBLE_BYTES..][..NONCE_BYTES].copy_from_slice(&entropy);
        let mut start = || {
            let mut state = noise()?.build_initiator()?;
            state.write_message(&[], &mut hello[PREAMBLE_BYTES..]).map(|_| Box::new(state))
        };
        let noise =
            (!plaintext).then(&mut start).transpose().map_err(|cause| Error::system("make a key", cause))?;
        Ok(Self { noise, hello, pinned, next_send: Micros::MIN })
    }

    pub fn transmit(&mut self, now: Micros, servers: &[Address], out: &mut Outbox) {
        if now >= self.next_send {
            self.next_send = now + RETRY_INTERVAL;
            servers.iter().for_each(|&server| out.push(server, &[&self.hello]));
        }
    }

    pub fn handle(&mut self, datagram: &[u8]) -> Parsed<Progress> {
        let (&first, rest) = datagram.split_first().ok_or(Malformed)?;
        let rest = rest.strip_prefix(&self.hello[PREAMBLE_BYTES..][..ECHO_BYTES]).ok_or(Malformed)?;
        match (first, rest) {
            (kind::COOKIE, cookie) if cookie.len() == COOKIE_BYTES => {
                let place = &mut self.hello[PREAMBLE_BYTES + NONCE_BYTES..][..COOKIE_BYTES];
                if place != cookie {
                    place.copy_from_slice(cookie);
                    self.next_send = Micros::MIN;
                }
                Ok(Progress::Waiting)
            }
            (kind::WELCOME, welcome) => self.finish(welcome),
            (kind::REJECT, &[version, plaintext, ..]) => {
                let text = match (version, plaintext) {
                    (PROTOCOL_VERSION, 0) => "the server encrypts and this client asked for plaintext".into(),
                    (PROTOCOL_VERSION, _) => "the server uses plaintext and this client encrypts".into(),
                    _ => format!("the server speaks protocol {version} and this client {PROTOCOL_VERSION}"),
                };
                Ok(Progress::Failed(Farewell::new(Reason::Version, &text)))
            }
            _ => Err(Malformed),
        }
    }

    fn finish(&mut self, welcome: &[u8]) -> Parsed<Progress> {
        let Some(state) = &mut self.noise else {
            let (terms, token) = welcome.split_last_chunk().ok_or(Malformed)?;
            return Ok(Progress::Done {
                cipher: Cipher::Plain(*token),
                terms: Terms::parse(terms)?,
                server_key: None,
            });
        };
        let mut payload = [0; HELLO_BYTES];
        require(welcome.len() < HELLO_BYTES)?;
        // A failed read leaves snow's state as it was, so a forged welcome costs nothing.
        let length = state.read_message(welcome, &mut payload).map_err(|_| Malformed)?;
        let server_key = state.get_remote_static().and_then(|key| key.try_into().ok());
        if self.pinned.is_some_and(|pinned| Some(pinned) != server_key) {
            return Ok(Progress::Failed(Farewell::new(
                Reason::WrongKey,
                "the server's key is not the pinned key",
            )));
        }
        let keys = self.noise.take().and_then(|state| state.into_stateless_transport_mode().ok());
        Ok(match (keys, Terms::parse(&payload[..length])) {
            (Some(keys), Ok(terms)) => {
                Progress::Done { cipher: Cipher::Noise(Box::new(keys)), terms, server_key }
            }
            _ => Progress::Failed(Farewell::new(Reason::Protocol, "the server's welcome is malformed")),
        })
    }
}

/// The nonce of a hello whose sender has proved its address.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Hello([u8; NONCE_BYTES]);

/// The server's side. It keeps nothing about any client.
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
        let (echo, expected) = (&nonce[..ECHO_BYTES], preamble(self.key.is_none()));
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

    /// The session's cipher and the datagram that tells the client.
    pub fn welcome(&self, hello: &Hello, terms: Terms) -> Parsed<(Cipher, Vec<u8>)> {
        let (terms, mut datagram) = (terms.to_bytes(), [&[kind::WELCOME], &hello.0[..ECHO_BYTES]].concat());
        let Some(key) = &self.key else {
            let token: [u8; TOKEN_BYTES] = self.unpredictable(&[&hello.0, &terms]);
            datagram.extend(terms.iter().chain(&token));
            return Ok((Cipher::Plain(token), datagram));
        };
        let mut respond = || {
            let (mut state, mut message) =
                (noise()?.local_private_key(key.secret())?.build_responder()?, [0; HELLO_BYTES]);
            state.read_message(&hello.0, &mut message)?;
            let length = state.write_message(&terms, &mut message)?;
            datagram.extend_from_slice(&message[..length]);
            state.into_stateless_transport_mode()
        };
        let keys = respond().map_err(|_| Malformed)?;
        Ok((Cipher::Noise(Box::new(keys)), datagram))
    }
}
