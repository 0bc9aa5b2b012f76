//! `recvmmsg` and `sendmmsg`.

#![allow(unsafe_code)]

use std::io::{Error, ErrorKind, Result};
use std::net::{SocketAddr, SocketAddrV6, UdpSocket};
use std::os::fd::AsRawFd;

use super::RECEIVE_BYTES;

const BATCH: usize = 32;

#[repr(C)]
#[derive(Clone, Copy)]
union RawAddress {
    v4: libc::sockaddr_in,
    v6: libc::sockaddr_in6,
}

/// The arrays that one system call reads or fills.
struct Headers {
    messages: [libc::mmsghdr; BATCH],
    vectors: [libc::iovec; BATCH],
    addresses: [RawAddress; BATCH],
}

impl Headers {
    fn new() -> Self {
        // SAFETY: these are plain C structs, for which zeros are valid.
        unsafe { std::mem::zeroed() }
    }

    /// Points each of the first `count` messages at its own vector and address. `self` must not move afterwards.
    fn link(&mut self, count: usize) -> *mut libc::mmsghdr {
        let (vectors, addresses) = (self.vectors.as_mut_ptr(), self.addresses.as_mut_ptr());
        for (index, message) in self.messages[..count].iter_mut().enumerate() {
            message.msg_hdr.msg_iov = vectors.wrapping_add(index);
            message.msg_hdr.msg_iovlen = 1;
            message.msg_hdr.msg_name = addresses.wrapping_add(index).cast();
            message.msg_hdr.msg_namelen = size_of::<RawAddress>() as libc::socklen_t;
        }
        self.messages.as_mut_ptr()
    }
}

impl RawAddress {
    fn set(&mut self, address: SocketAddr) {
        match address {
            SocketAddr::V4(v4) => {
                self.v4 = libc::sockaddr_in {
                    sin_family: libc::AF_INET as libc::sa_family_t,
                    sin_port: v4.port().to_be(),
                    sin_addr: libc::in_addr { s_addr: u32::from_ne_bytes(v4.ip().octets()) },
                    sin_zero: [0; 8],
                }
            }
            SocketAddr::V6(v6) => {
                self.v6 = libc::sockaddr_in6 {
                    sin6_family: libc::AF_INET6 as libc::sa_family_t,
                    sin6_port: v6.port().to_be(),
                    sin6_flowinfo: 0,
                    sin6_addr: libc::in6_addr { s6_addr: v6.ip().octets() },
                    sin6_scope_id: v6.scope_id(),
                }
            }
        }
    }

    fn get(&self) -> SocketAddr {
        // SAFETY: the union was zeroed, so all its bytes are set, and both members are plain integers.
        let (v4, v6) = unsafe { (self.v4, self.v6) };
        if i32::from(v4.sin_family) == libc::AF_INET {
            (v4.sin_addr.s_addr.to_ne_bytes(), u16::from_be(v4.sin_port)).into()
        } else {
            SocketAddrV6::new(v6.sin6_addr.s6_addr.into(), u16::from_be(v6.sin6_port), 0, v6.sin6_scope_id)
                .into()
        }
    }
}

pub struct Batch(Vec<u8>);

impl Default for Batch {
    fn default() -> Self {
        Self(vec![0; BATCH * RECEIVE_BYTES])
    }
}

impl Batch {
    /// Returns how many datagrams it took, and whether that is known to be all.
    pub fn receive(
        &mut self,
        socket: &UdpSocket,
        mut each: impl FnMut(SocketAddr, &[u8]),
    ) -> Result<(usize, bool)> {
        let mut headers = Headers::new();
        for (vector, buffer) in headers.vectors.iter_mut().zip(self.0.chunks_exact_mut(RECEIVE_BYTES)) {
            *vector = libc::iovec { iov_base: buffer.as_mut_ptr().cast(), iov_len: RECEIVE_BYTES };
        }
        // SAFETY: each of the BATCH messages points at a live address and buffer of the stated sizes.
        let count = unsafe {
            libc::recvmmsg(socket.as_raw_fd(), headers.link(BATCH), BATCH as _, 0, std::ptr::null_mut())
        };
        let count = usize::try_from(count).map_err(|_| Error::last_os_error())?;
        for (index, buffer) in self.0.chunks_exact(RECEIVE_BYTES).take(count).enumerate() {
            let length = headers.messages[index].msg_len as usize;
            if length < RECEIVE_BYTES {
                each(headers.addresses[index].get(), &buffer[..length]);
            }
        }
        Ok((count, count < BATCH))
    }

    pub fn send<'a>(socket: &UdpSocket, mut datagrams: impl Iterator<Item = (SocketAddr, &'a [u8])>) {
        let mut headers = Headers::new();
        loop {
            let mut count = 0;
            for (to, datagram) in datagrams.by_ref().take(BATCH) {
                headers.addresses[count].set(to);
                headers.vectors[count] =
                    libc::iovec { iov_base: datagram.as_ptr().cast_mut().cast(), iov_len: datagram.len() };
                count += 1;
            }
            let (messages, mut sent) = (headers.link(count), 0);
            while sent < count {
                // SAFETY: the messages from `sent` to `count` point at live addresses and at datagrams that
                // outlive this call; the kernel only reads those.
                let result =
                    unsafe { libc::sendmmsg(socket.as_raw_fd(), messages.add(sent), (count - sent) as _, 0) };
                // An error concerns the first message only: skip it, so that one bad peer costs the others nothing.
                let interrupted = result < 0 && Error::last_os_error().kind() == ErrorKind::Interrupted;
                sent += if interrupted { 0 } else { result.max(1) as usize };
            }
            if count < BATCH {
                return;
            }
        }
    }
}
