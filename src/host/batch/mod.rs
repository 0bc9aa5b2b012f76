//! Moving datagrams through a socket: many to a system call on Linux, one elsewhere.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(not(target_os = "linux"))]
mod portable;

#[cfg(target_os = "linux")]
pub use linux::Batch;
#[cfg(not(target_os = "linux"))]
pub use portable::Batch;

/// Larger than any of ours. A datagram that fills it was cut, and is dropped.
const RECEIVE_BYTES: usize = 2048;
