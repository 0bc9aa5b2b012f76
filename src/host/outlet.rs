//! The sending side of a socket: it picks each datagram's source, and keeps what the system refuses.

use std::io::ErrorKind;
use std::net::{SocketAddr, UdpSocket};
use std::sync::Arc;

use super::batch::{DatagramBatch, Ends};
use super::refusals::{Cause, Refusals};
use super::sources::Sources;
use crate::link::{Address, Outbox};

pub struct Outlet {
    socket: Arc<UdpSocket>,
    is_ipv6: bool,
    /// Only for a server that is bound to all addresses.
    sources: Option<Box<Sources>>,
    pub refusals: Refusals,
}

/// An IPv6 socket names IPv4 peers by mapped addresses.
fn native(to: Address, is_ipv6: bool) -> Result<SocketAddr, Cause> {
    match (to.to_socket().ok_or(Cause::NotIp)?, is_ipv6) {
        (SocketAddr::V4(v4), true) => Ok(SocketAddr::new(v4.ip().to_ipv6_mapped().into(), v4.port())),
        (SocketAddr::V6(_), false) => Err(Cause::WrongFamily),
        (address, _) => Ok(address),
    }
}

impl Outlet {
    pub fn new(socket: Arc<UdpSocket>, is_ipv6: bool, picks_sources: bool) -> Self {
        Self { socket, is_ipv6, sources: picks_sources.then(Box::default), refusals: Refusals::default() }
    }

    pub fn picks_sources(&self) -> bool {
        self.sources.is_some()
    }

    /// Learns where to answer a datagram that has arrived, and returns its sender.
    ///
    /// If the sender last asked another address, `due` is sent first, since it may hold the answer to that.
    #[inline]
    pub fn note(&mut self, ends: Ends, datagram: &[u8], due: &mut Outbox) -> Address {
        let peer = ends.peer.into();
        if self.sources.as_mut().is_some_and(|sources| sources.would_redirect(peer, ends.local, datagram)) {
            self.send(due);
        }
        if let Some(sources) = &mut self.sources {
            sources.note(peer, ends.local, datagram);
        }
        peer
    }

    /// Sends and clears the outbox.
    pub fn send(&mut self, outbox: &mut Outbox) {
        let mut has_misfits = false;
        let mut unreached = None;
        let datagrams = outbox.waiting().filter_map(|(to, datagram)| {
            let peer = native(to, self.is_ipv6).inspect_err(|_| has_misfits = true).ok()?;
            let local = self.sources.as_mut().and_then(|sources| sources.choose(to, datagram));
            Some((Ends { peer, local }, datagram))
        });
        DatagramBatch::send(&self.socket, datagrams, |to, error| {
            self.refusals.add(to.into(), Cause::of(&error));
            // Linux gives one of these when the source is no longer an address of this host.
            if matches!(error.kind(), ErrorKind::InvalidInput | ErrorKind::NetworkUnreachable) {
                unreached = Some(to.into());
            }
        });
        if let (Some(sources), Some(peer)) = (&mut self.sources, unreached) {
            sources.forget(peer);
        }
        if has_misfits {
            for (to, _) in outbox.waiting() {
                if let Err(cause) = native(to, self.is_ipv6) {
                    self.refusals.add(to, cause);
                }
            }
        }
        outbox.clear();
    }
}
