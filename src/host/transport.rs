//! Who moves a host's datagrams and sets its clock.

use std::time::Instant;

use super::socket::Socket;
use crate::time::Micros;

/// Its tag is a plain byte, since every call tests it.
#[repr(u8)]
pub enum Transport {
    /// The library's socket and the system's clock.
    Own { socket: Socket, started: Instant },
    /// The engine's clock counts from its first reading.
    Engine { origin: Option<Micros> },
    /// A recording plays by the system's clock, until the engine sets one.
    Playing { started: Instant },
    /// So does a local client, whose datagrams go through a pipe.
    Local { started: Instant },
}

impl Transport {
    #[inline]
    pub fn socket(&mut self) -> Option<&mut Socket> {
        match self {
            Self::Own { socket, .. } => Some(socket),
            _ => None,
        }
    }
}
