//! A non-blocking UDP socket that speaks both IP versions where it can.

use std::io::ErrorKind;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs, UdpSocket};
use std::sync::Arc;
use std::time::Duration;

use socket2::{Domain, Protocol, Type};

use super::address_text::parse_ip;
use super::batch::{DatagramBatch, Ends, report_local_addresses};
use super::outlet::Outlet;
use super::refusals::Refusals;
use crate::error::{Error, Result, ensure, error};
use crate::link::{Address, Outbox};
use crate::time::Micros;

/// Asked of the kernel for each direction, so that a tick's burst is not dropped. It may grant less.
const BUFFER_BYTES: usize = 4 << 20;
/// Asking for less could shrink the system's default.
const LEAST_BUFFER_BYTES: usize = 256 << 10;
/// Datagrams taken in one call, so that a flood cannot hold the caller.
const MAX_PER_DRAIN: usize = 16384;
/// Addresses of one name that a client tries: room for two of each IP version.
const MAX_CANDIDATES: usize = 4;

pub struct Socket {
    socket: Arc<UdpSocket>,
    batch: DatagramBatch,
    outlet: Outlet,
    role: SocketRole,
}

#[derive(Clone, Copy, PartialEq)]
enum SocketRole {
    Listening,
    Asking,
    /// A client's, in the child of a fork.
    Unread,
}

/// The addresses of `host:port`. This may block while a name is looked up.
pub fn resolve(text: &str) -> Result<Vec<SocketAddr>> {
    if let Some(address) = parse_ip(text)? {
        return Ok(vec![address]);
    }
    let found = text.to_socket_addrs().map_err(|cause| match cause.kind() {
        ErrorKind::InvalidInput => error!(
            Argument,
            "'{}' is not host:port, such as 127.0.0.1:27960 or [::1]:27960",
            text.escape_debug()
        ),
        _ => Error::system(format_args!("resolve '{}'", text.escape_debug()), cause),
    })?;
    let addresses: Vec<_> = found.take(MAX_CANDIDATES).collect();
    ensure!(!addresses.is_empty(), System, "'{}' has no address", text.escape_debug());
    Ok(addresses)
}

/// Linux cuts a size down to its limit, but macOS and the BSDs refuse it.
fn grow_buffer(mut set: impl FnMut(usize) -> std::io::Result<()>) {
    let mut bytes = BUFFER_BYTES;
    while bytes >= LEAST_BUFFER_BYTES && set(bytes).is_err() {
        bytes /= 2;
    }
}

impl Socket {
    /// Listens on `host:port`, or with `:port` on every address of both IP versions.
    pub fn listen(text: &str) -> Result<Self> {
        let candidates = match text.strip_prefix(':').and_then(|port| port.parse().ok()) {
            Some(port) => vec![(Ipv6Addr::UNSPECIFIED, port).into(), (Ipv4Addr::UNSPECIFIED, port).into()],
            None => resolve(text)?,
        };
        Self::bind_first(&candidates, |address| Self::bind(address, SocketRole::Listening))
            .map_err(|cause| Error::system(format_args!("listen on '{text}'"), cause))
    }

    /// A socket from which `servers` can be reached; it stays on loopback if they do.
    pub fn toward(servers: &[SocketAddr]) -> Result<Self> {
        let all = |holds: fn(&SocketAddr) -> bool| servers.iter().all(holds);
        let v6 = IpAddr::from(Ipv6Addr::UNSPECIFIED);
        let v4 = IpAddr::from(Ipv4Addr::UNSPECIFIED);
        let on_loopback = all(|server| server.ip().is_loopback());
        let candidates = if all(SocketAddr::is_ipv4) {
            vec![if on_loopback { Ipv4Addr::LOCALHOST.into() } else { v4 }]
        } else if all(SocketAddr::is_ipv6) {
            vec![if on_loopback { Ipv6Addr::LOCALHOST.into() } else { v6 }]
        } else {
            vec![v6, v4]
        };
        let candidates: Vec<_> = candidates.into_iter().map(|ip| SocketAddr::new(ip, 0)).collect();
        Self::bind_first(&candidates, |address| Self::bind(address, SocketRole::Asking))
            .map_err(|cause| Error::system("open a UDP socket", cause))
    }

    /// Passes over addresses that the host lacks, but not over a port that is taken.
    fn bind_first<T>(
        candidates: &[SocketAddr],
        bind: impl Fn(SocketAddr) -> std::io::Result<T>,
    ) -> std::io::Result<T> {
        let mut result = Err(ErrorKind::AddrNotAvailable.into());
        for &candidate in candidates {
            result = bind(candidate);
            if !result.as_ref().is_err_and(|cause| cause.kind() != ErrorKind::AddrInUse) {
                break;
            }
        }
        result
    }

    fn bind(address: SocketAddr, role: SocketRole) -> std::io::Result<Self> {
        let socket = socket2::Socket::new(Domain::for_address(address), Type::DGRAM, Some(Protocol::UDP))?;
        if address.is_ipv6() {
            // Windows and some BSDs default to IPv6 only.
            socket.set_only_v6(false)?;
        }
        grow_buffer(|bytes| socket.set_recv_buffer_size(bytes));
        grow_buffer(|bytes| socket.set_send_buffer_size(bytes));
        socket.set_nonblocking(true)?;
        let has_many_addresses =
            role == SocketRole::Listening && address.ip().to_canonical().is_unspecified();
        let picks_sources = has_many_addresses && report_local_addresses(&socket, address.is_ipv6());
        socket.bind(&address.into())?;
        let socket = Arc::new(UdpSocket::from(socket));
        let outlet = Outlet::new(Arc::clone(&socket), address.is_ipv6(), picks_sources);
        Ok(Self { socket, batch: DatagramBatch::new(picks_sources), outlet, role })
    }

    /// A handle to this socket, with buffers of its own, for another thread. What that takes must be given to
    /// [`Outlet::note`].
    pub(super) fn duplicate(&self) -> Result<(UdpSocket, DatagramBatch)> {
        let socket = self.socket.try_clone().and_then(|socket| socket.set_nonblocking(true).map(|()| socket));
        let socket = socket.map_err(|cause| Error::system("share the socket", cause))?;
        Ok((socket, DatagramBatch::new(self.outlet.picks_sources())))
    }

    pub(super) fn is_listening(&self) -> bool {
        self.role == SocketRole::Listening
    }

    /// Leaves what arrives to another process that shares the socket.
    pub(super) fn stop_reading(&mut self) {
        self.role = SocketRole::Unread;
    }

    pub fn udp(&self) -> &UdpSocket {
        &self.socket
    }

    /// Passes each waiting datagram to `each`.
    pub fn drain(&mut self, mut each: impl FnMut(Address, &[u8])) {
        self.drain_to_answer(|_, ends, datagram| each(ends.peer.into(), datagram));
    }

    /// Passes each waiting datagram to `each`, which must give it to [`Outlet::note`].
    pub(super) fn drain_to_answer(&mut self, mut each: impl FnMut(&mut Outlet, Ends, &[u8])) {
        if self.role != SocketRole::Unread {
            drain(&self.socket, &mut self.batch, |ends, datagram| each(&mut self.outlet, ends, datagram));
        }
    }

    pub(super) fn outlet(&mut self) -> &mut Outlet {
        &mut self.outlet
    }

    /// Sends and clears the outbox. What the system refuses is lost, as on any link, and goes into `refusals`.
    pub fn send(&mut self, outbox: &mut Outbox) {
        self.outlet.send(outbox);
    }

    #[inline]
    pub(super) fn refusals(&mut self) -> &mut Refusals {
        &mut self.outlet.refusals
    }

    /// Sleeps until a datagram waits, or for `timeout`.
    pub fn wait(&self, timeout: Micros) {
        match self.role {
            SocketRole::Unread => std::thread::sleep(Duration::from_micros(timeout.max(0) as u64)),
            _ => super::readiness::wait(&self.socket, timeout),
        }
    }
}

/// Passes each waiting datagram to `each`.
pub(super) fn drain(socket: &UdpSocket, batch: &mut DatagramBatch, mut each: impl FnMut(Ends, &[u8])) {
    let mut taken = 0;
    while taken < MAX_PER_DRAIN {
        match batch.receive(socket, &mut each) {
            Ok(received) if received.is_all => return,
            Ok(received) => taken += received.count,
            Err(cause) if cause.kind() == ErrorKind::WouldBlock => return,
            // An ICMP error for an earlier send, or an oversized datagram on Windows: more may wait behind it.
            Err(_) => taken += 1,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refused_buffer_size_is_halved_down_to_a_floor() {
        for (limit, expected) in [(usize::MAX, Some(4 << 20)), (1_800_000, Some(1 << 20)), (100_000, None)] {
            let mut granted = None;
            grow_buffer(|bytes| {
                granted = (bytes <= limit).then_some(bytes);
                granted.map(drop).ok_or(ErrorKind::OutOfMemory.into())
            });
            assert_eq!(granted, expected);
        }
    }

    #[test]
    fn a_host_without_ipv6_falls_back_but_a_taken_port_is_an_error() {
        let candidates = ["[::]:1".parse().unwrap(), "0.0.0.0:1".parse().unwrap()];
        let failing = |kind: ErrorKind| {
            move |address: SocketAddr| if address.is_ipv6() { Err(kind.into()) } else { Ok(address) }
        };
        assert_eq!(Socket::bind_first(&candidates, failing(ErrorKind::Unsupported)).unwrap(), candidates[1]);
        assert!(Socket::bind_first(&candidates, failing(ErrorKind::AddrInUse)).is_err());
    }
}
