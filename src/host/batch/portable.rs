//! `recvfrom` and `sendto`.

use std::io::{Error, Result};
use std::net::{SocketAddr, UdpSocket};

use super::datagram::{Ends, RECEIVE_BYTES, Received};

/// These calls can neither learn a datagram's local address nor set it.
pub fn report_local_addresses(_: &socket2::Socket, _is_ipv6: bool) -> bool {
    false
}

pub struct DatagramBatch(Vec<u8>);

impl DatagramBatch {
    pub fn new(_has_local_addresses: bool) -> Self {
        Self(vec![0; RECEIVE_BYTES])
    }

    /// Passes the datagrams of one system call to `each`.
    pub fn receive(&mut self, socket: &UdpSocket, mut each: impl FnMut(Ends, &[u8])) -> Result<Received> {
        let (length, peer) = socket.recv_from(&mut self.0)?;
        if length < RECEIVE_BYTES {
            each(Ends { peer, local: None }, &self.0[..length]);
        }
        Ok(Received { count: 1, is_all: false })
    }

    pub fn send<'a>(
        socket: &UdpSocket,
        datagrams: impl Iterator<Item = (Ends, &'a [u8])>,
        mut refused: impl FnMut(SocketAddr, Error),
    ) {
        for (Ends { peer, local }, datagram) in datagrams {
            debug_assert!(local.is_none());
            if let Err(cause) = socket.send_to(datagram, peer) {
                refused(peer, cause);
            }
        }
    }
}
