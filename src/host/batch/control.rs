//! Linux's control messages that name a datagram's local address: `IP_PKTINFO` and `IPV6_PKTINFO`.

#![allow(unsafe_code)]

use std::io::{Error, Result};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::os::fd::AsRawFd;

use libc::{c_int, in_pktinfo, in6_pktinfo};
use socket2::Socket;

use super::datagram::Local;

/// Asks for the local address of each datagram, and returns whether the system can give it.
///
/// Call it before binding: the kernel works out an IPv4 datagram's address as it queues it.
pub fn report_local_addresses(socket: &Socket, is_ipv6: bool) -> bool {
    // An IPv6 socket needs IPv4's option too. Its own gives a broadcast address as it is, which is no source.
    enable(socket, libc::IPPROTO_IP, libc::IP_PKTINFO).is_ok()
        && (!is_ipv6 || enable(socket, libc::IPPROTO_IPV6, libc::IPV6_RECVPKTINFO).is_ok())
}

fn enable(socket: &Socket, level: c_int, option: c_int) -> Result<()> {
    let on: c_int = 1;
    // SAFETY: the value is a live int, and the length is that of an int.
    let result = unsafe {
        libc::setsockopt(socket.as_raw_fd(), level, option, (&raw const on).cast(), size_of::<c_int>() as _)
    };
    if result == 0 { Ok(()) } else { Err(Error::last_os_error()) }
}

const fn space<T>() -> usize {
    // SAFETY: `CMSG_SPACE` only rounds and adds sizes; it touches no memory.
    unsafe { libc::CMSG_SPACE(size_of::<T>() as _) as usize }
}

const fn length<T>() -> usize {
    // SAFETY: `CMSG_LEN` only adds a header's size to this one; it touches no memory.
    unsafe { libc::CMSG_LEN(size_of::<T>() as _) as usize }
}

/// An IPv4 datagram on an IPv6 socket brings both messages.
const BYTES: usize = space::<in_pktinfo>() + space::<in6_pktinfo>();

/// Room for the control messages of one datagram, aligned as their headers must be.
#[repr(C, align(8))]
#[derive(Clone, Copy)]
pub struct Control([u8; BYTES]);

impl Control {
    pub const EMPTY: Self = Self([0; BYTES]);

    /// Makes `local` the source of a datagram, and returns the bytes used.
    pub fn set(&mut self, local: Local) -> usize {
        match local.ip {
            IpAddr::V4(ip) => {
                let info = in_pktinfo {
                    ipi_ifindex: 0,
                    ipi_spec_dst: libc::in_addr { s_addr: u32::from_ne_bytes(ip.octets()) },
                    ipi_addr: libc::in_addr { s_addr: 0 },
                };
                self.write(libc::IPPROTO_IP, libc::IP_PKTINFO, info)
            }
            IpAddr::V6(ip) => {
                let ipi6_addr = libc::in6_addr { s6_addr: ip.octets() };
                let info = in6_pktinfo { ipi6_addr, ipi6_ifindex: local.scope };
                self.write(libc::IPPROTO_IPV6, libc::IPV6_PKTINFO, info)
            }
        }
    }

    fn write<T>(&mut self, level: c_int, kind: c_int, info: T) -> usize {
        const { assert!(space::<T>() <= BYTES) };
        let header = self.0.as_mut_ptr().cast::<libc::cmsghdr>();
        // SAFETY: the buffer is aligned for a header, and has room for one with a `T` behind it.
        unsafe {
            (*header).cmsg_len = length::<T>() as _;
            (*header).cmsg_level = level;
            (*header).cmsg_type = kind;
            libc::CMSG_DATA(header).cast::<T>().write_unaligned(info);
        }
        space::<T>()
    }
}

/// The address from which to answer a received datagram.
///
/// # Safety
/// The kernel has filled `message`, and its control buffer is a live [`Control`] or null.
pub unsafe fn local_address(message: &libc::msghdr) -> Option<Local> {
    // SAFETY: the caller promises that `message` names a live control buffer and the length filled, or none.
    let mut next = unsafe { libc::CMSG_FIRSTHDR(message) };
    // SAFETY: `next` is null or a whole, aligned header inside a `Control`, all of whose bytes are initialised.
    while let Some(header) = unsafe { next.as_ref() } {
        let holds = |bytes: usize| header.cmsg_len >= bytes as _;
        match (header.cmsg_level, header.cmsg_type) {
            (libc::IPPROTO_IP, libc::IP_PKTINFO) if holds(length::<in_pktinfo>()) => {
                // SAFETY: the header's length says that the kernel wrote a whole `in_pktinfo` behind it.
                return from_ipv4(unsafe { libc::CMSG_DATA(next).cast::<in_pktinfo>().read_unaligned() });
            }
            (libc::IPPROTO_IPV6, libc::IPV6_PKTINFO) if holds(length::<in6_pktinfo>()) => {
                // SAFETY: the header's length says that the kernel wrote a whole `in6_pktinfo` behind it.
                let local =
                    from_ipv6(unsafe { libc::CMSG_DATA(next).cast::<in6_pktinfo>().read_unaligned() });
                if local.is_some() {
                    return local;
                }
            }
            _ => {}
        }
        // SAFETY: `next` is a header of `message`, and the macro gives null rather than step past the buffer.
        next = unsafe { libc::CMSG_NXTHDR(message, next) };
    }
    None
}

/// `ipi_spec_dst` is the address that was asked, or for a broadcast or multicast the kernel's choice of source.
fn from_ipv4(info: in_pktinfo) -> Option<Local> {
    let ip = Ipv4Addr::from(info.ipi_spec_dst.s_addr.to_ne_bytes());
    (!ip.is_unspecified()).then_some(Local { ip: ip.into(), scope: 0 })
}

/// A multicast address is no source, and a mapped one is left to IPv4's message.
fn from_ipv6(info: in6_pktinfo) -> Option<Local> {
    let ip = Ipv6Addr::from(info.ipi6_addr.s6_addr);
    let scope = if ip.is_unicast_link_local() { info.ipi6_ifindex } else { 0 };
    (!ip.is_multicast() && ip.to_ipv4_mapped().is_none()).then_some(Local { ip: ip.into(), scope })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_unicast_ipv6_address_is_a_source_and_a_link_local_one_keeps_its_interface() {
        let scope_of = |text: &str| {
            let ipi6_addr = libc::in6_addr { s6_addr: text.parse::<Ipv6Addr>().unwrap().octets() };
            from_ipv6(in6_pktinfo { ipi6_addr, ipi6_ifindex: 3 }).map(|local| local.scope)
        };
        assert_eq!(scope_of("2001:db8::1"), Some(0));
        assert_eq!(scope_of("fe80::1"), Some(3));
        assert_eq!(scope_of("ff02::1"), None);
        assert_eq!(scope_of("::ffff:127.255.255.255"), None);
    }
}
