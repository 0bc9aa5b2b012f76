//! A peer's address as opaque bytes, so that any transport can name its peers.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, SocketAddrV6};

use crate::error::{Result, ensure};

const CAPACITY: usize = 31;
/// The first two bytes of an IP address: a marker, and the IP version.
const V4: [u8; 2] = [0xfe, 4];
const V6: [u8; 2] = [0xfe, 6];
/// The start of the address of a client in the server's own process.
const LOCAL: &[u8] = b"\xfe\0snapwire local client";

/// Up to 31 bytes that name a peer. Equal bytes are the same peer.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Address {
    length: u8,
    bytes: [u8; CAPACITY],
}

impl Address {
    /// An address of the engine's own transport.
    pub fn new(bytes: &[u8]) -> Result<Self> {
        ensure!(
            bytes.len() <= CAPACITY,
            Argument,
            "an address has at most {CAPACITY} bytes, not {}",
            bytes.len()
        );
        Ok(Self::joined(&[bytes]))
    }

    pub(crate) fn local(serial: u32) -> Self {
        Self::joined(&[LOCAL, &serial.to_be_bytes()])
    }

    /// Such a peer is trusted without encryption, so no datagram from outside may come from one.
    #[inline]
    pub(crate) fn is_local(&self) -> bool {
        usize::from(self.length) == LOCAL.len() + size_of::<u32>() && self.bytes.starts_with(LOCAL)
    }

    fn joined(parts: &[&[u8]]) -> Self {
        let mut address = Self::default();
        for part in parts {
            address.bytes[address.length.into()..][..part.len()].copy_from_slice(part);
            address.length += part.len() as u8;
        }
        address
    }

    /// The bytes that name the peer.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes[..self.length.into()]
    }

    /// The length, and the bytes padded with zeros.
    pub(crate) fn parts(&self) -> (u8, [u8; CAPACITY]) {
        (self.length, self.bytes)
    }

    /// The IP address and port, if this is one.
    pub fn to_socket(&self) -> Option<SocketAddr> {
        let (family, rest) = self.bytes().split_first_chunk::<2>()?;
        let (rest, port) = rest.split_last_chunk::<2>()?;
        let port = u16::from_be_bytes(*port);
        match *family {
            V4 => Some((Ipv4Addr::from(<[u8; 4]>::try_from(rest).ok()?), port).into()),
            V6 => {
                let (ip, scope) = rest.split_first_chunk::<16>()?;
                Some(
                    SocketAddrV6::new(
                        Ipv6Addr::from(*ip),
                        port,
                        0,
                        u32::from_be_bytes(scope.try_into().ok()?),
                    )
                    .into(),
                )
            }
            _ => None,
        }
    }

    /// The part that one subscriber controls, for limits per host: the IPv4 address or the IPv6 /64.
    pub(crate) fn host(&self) -> &[u8] {
        match self.to_socket() {
            Some(SocketAddr::V4(_)) => &self.bytes[..6],
            Some(SocketAddr::V6(_)) => &self.bytes[..10],
            None => self.bytes(),
        }
    }

    /// The IP and UDP header bytes that rates count for each datagram.
    pub(crate) fn header_bytes(&self) -> usize {
        if self.bytes.starts_with(&V6) { 48 } else { 28 }
    }
}

impl From<SocketAddr> for Address {
    fn from(address: SocketAddr) -> Self {
        let port = address.port().to_be_bytes();
        let scope = if let SocketAddr::V6(v6) = address { v6.scope_id() } else { 0 };
        match address.ip().to_canonical() {
            IpAddr::V4(ip) => Self::joined(&[&V4, &ip.octets(), &port]),
            IpAddr::V6(ip) => Self::joined(&[&V6, &ip.octets(), &scope.to_be_bytes(), &port]),
        }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.to_socket() {
            Some(address) => address.fmt(f),
            None if self.is_local() => f.write_str("local"),
            None => self.bytes().iter().try_for_each(|byte| write!(f, "{byte:02x}")),
        }
    }
}

impl fmt::Debug for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
