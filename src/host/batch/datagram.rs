//! What every way of moving datagrams has in common.

use std::net::{IpAddr, SocketAddr};

/// Larger than any of ours. A datagram that fills it was cut, and is dropped.
pub const RECEIVE_BYTES: usize = 2048;

/// One of this host's unicast addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Local {
    pub ip: IpAddr,
    /// The interface of a link-local IPv6 address, which means nothing without it. Otherwise 0.
    pub scope: u32,
}

/// The two ends of a datagram.
#[derive(Clone, Copy)]
pub struct Ends {
    pub peer: SocketAddr,
    /// With `None`, the system picks the source of what is sent.
    pub local: Option<Local>,
}

/// What one system call took from a socket.
pub struct Received {
    pub count: usize,
    /// Whether it is known that no more were waiting.
    pub is_all: bool,
}
