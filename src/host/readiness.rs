//! Sleeping until a socket has a datagram.

#![allow(unsafe_code)]

use std::net::UdpSocket;

use crate::time::{MILLISECOND, Micros};

/// Rounds up, so that a caller who waits for a deadline does not spin.
fn milliseconds(timeout: Micros) -> i32 {
    ((timeout + MILLISECOND - 1) / MILLISECOND).clamp(0, i32::MAX.into()) as i32
}

/// Returns early on a signal or an error; callers poll afterwards in any case.
#[cfg(unix)]
pub fn wait(socket: &UdpSocket, timeout: Micros) {
    use std::os::fd::AsRawFd;
    let mut watched = libc::pollfd { fd: socket.as_raw_fd(), events: libc::POLLIN, revents: 0 };
    // SAFETY: one live pollfd, and a count of one.
    unsafe { libc::poll(&mut watched, 1, milliseconds(timeout)) };
}

#[cfg(windows)]
pub fn wait(socket: &UdpSocket, timeout: Micros) {
    use std::os::windows::io::AsRawSocket;

    #[repr(C)]
    struct PollSocket {
        socket: usize,
        events: i16,
        returned_events: i16,
    }
    const POLLRDNORM: i16 = 0x100;

    #[link(name = "ws2_32")]
    unsafe extern "system" {
        fn WSAPoll(sockets: *mut PollSocket, count: u32, timeout: i32) -> i32;
    }
    let mut watched =
        PollSocket { socket: socket.as_raw_socket() as usize, events: POLLRDNORM, returned_events: 0 };
    // SAFETY: one live WSAPOLLFD, and a count of one; the open socket keeps Winsock started.
    unsafe { WSAPoll(&mut watched, 1, milliseconds(timeout)) };
}
