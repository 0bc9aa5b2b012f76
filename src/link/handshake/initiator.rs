//! The client's side of the handshake.

use snow::HandshakeState;

use super::cipher::{Cipher, KEY_BYTES};
use super::format::{
    COOKIE_BYTES, ECHO_BYTES, HELLO_BYTES, NONCE_BYTES, PREAMBLE_BYTES, PROTOCOL_VERSION, Terms, noise,
    preamble,
};
use crate::error::{Error, Malformed, Parsed, Result, require};
use crate::link::header::kind;
use crate::link::{Address, CloseReason, Outbox, Reason};
use crate::time::{MILLISECOND, Micros};

const RETRY_INTERVAL: Micros = 200 * MILLISECOND;

pub struct Initiator {
    noise: Option<Box<HandshakeState>>,
    hello: [u8; HELLO_BYTES],
    pinned: Option<[u8; KEY_BYTES]>,
    next_send: Micros,
}

pub enum Progress {
    Waiting,
    Done { cipher: Cipher, terms: Terms, server_key: Option<[u8; KEY_BYTES]> },
    Failed(CloseReason),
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

    pub fn next_send(&self) -> Micros {
        self.next_send
    }

    pub fn transmit(&mut self, now: Micros, servers: &[Address], out: &mut Outbox) {
        if now >= self.next_send {
            self.next_send = now + RETRY_INTERVAL;
            for &server in servers {
                out.push(server, &[&self.hello]);
            }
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
                Ok(Progress::Failed(CloseReason::new(Reason::Version, &text)))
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
            return Ok(Progress::Failed(CloseReason::new(
                Reason::WrongKey,
                "the server's key is not the pinned key",
            )));
        }
        let keys = self.noise.take().and_then(|state| state.into_stateless_transport_mode().ok());
        Ok(match (keys, Terms::parse(&payload[..length])) {
            (Some(keys), Ok(terms)) => {
                Progress::Done { cipher: Cipher::Noise(Box::new(keys)), terms, server_key }
            }
            _ => Progress::Failed(CloseReason::new(Reason::Protocol, "the server's welcome is malformed")),
        })
    }
}
