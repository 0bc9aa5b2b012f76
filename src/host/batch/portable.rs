//! `recvfrom` and `sendto`.

use std::io::Result;
use std::net::{SocketAddr, UdpSocket};

use super::RECEIVE_BYTES;

pub struct Batch(Vec<u8>);

impl Default for Batch {
    fn default() -> Self {
        Self(vec![0; RECEIVE_BYTES])
    }
}

impl Batch {
    /// Returns how many datagrams it took, and whether that is known to be all.
    pub fn receive(
        &mut self,
        socket: &UdpSocket,
        mut each: impl FnMut(SocketAddr, &[u8]),
    ) -> Result<(usize, bool)> {
        let (length, from) = socket.recv_from(&mut self.0)?;
        if length < RECEIVE_BYTES {
            each(from, &self.0[..length]);
        }
        Ok((1, false))
    }

    pub fn send<'a>(socket: &UdpSocket, datagrams: impl Iterator<Item = (SocketAddr, &'a [u8])>) {
        datagrams.for_each(|(to, datagram)| _ = socket.send_to(datagram, to));
    }
}
