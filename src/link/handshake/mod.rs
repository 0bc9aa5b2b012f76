//! The handshake: a stateless cookie proves the address, then Noise NX agrees the keys.
//!
//! The [`Initiator`] owns a client's attempt and the [`Responder`] a server's secrets. Datagrams from outside any
//! session go in; answers come out, and in the end a [`Cipher`] and the [`Terms`] of a session.

mod cipher;
mod format;
mod initiator;
mod reset;
mod responder;

pub use cipher::{Cipher, KEY_BYTES, ServerKey, TAG_BYTES};
pub use format::{MAGIC, PROTOCOL_VERSION, Terms};
pub use initiator::{Initiator, Progress};
pub use reset::ResetDetector;
pub use responder::{Hello, Responder};
