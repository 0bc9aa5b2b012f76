//! Moving datagrams through a socket: many to a system call on Linux, one elsewhere.
//!
//! - **Owns** the buffers into which the system receives, in [`DatagramBatch`].
//! - **In:** a non-blocking socket, and the datagrams to send with their [`Ends`].
//! - **Out:** each datagram that has arrived, with its [`Ends`], and each one that the system refuses to send.

#[cfg(target_os = "linux")]
mod control;
mod datagram;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(not(target_os = "linux"))]
mod portable;

#[cfg(not(target_os = "linux"))]
pub use portable::{DatagramBatch, report_local_addresses};
#[cfg(target_os = "linux")]
pub use {control::report_local_addresses, linux::DatagramBatch};

pub use datagram::{Ends, Local};
