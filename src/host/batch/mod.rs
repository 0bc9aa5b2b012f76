//! Moving datagrams through a socket: many to a system call on Linux, one elsewhere.

#[cfg(target_os = "linux")]
mod control;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(not(target_os = "linux"))]
mod portable;

#[cfg(not(target_os = "linux"))]
pub use portable::{Batch, report_local_addresses};
#[cfg(target_os = "linux")]
pub use {control::report_local_addresses, linux::Batch};

use std::net::{IpAddr, SocketAddr};

/// Larger than any of ours. A datagram that fills it was cut, and is dropped.
const RECEIVE_BYTES: usize = 2048;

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
