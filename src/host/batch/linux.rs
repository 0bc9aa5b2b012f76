//! `recvmmsg` and `sendmmsg`.

#![allow(unsafe_code)]

use std::io::{Error, ErrorKind, Result};
use std::mem::MaybeUninit;
use std::net::{SocketAddr, SocketAddrV6, UdpSocket};
use std::os::fd::AsRawFd;

use super::control::{Control, local_address};
use super::datagram::{Ends, RECEIVE_BYTES, Received};

/// Datagrams to a system call: enough to spread its cost, while the headers still fit in a few KiB of stack.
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
        let vectors = self.vectors.as_mut_ptr();
        let addresses = self.addresses.as_mut_ptr();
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

pub struct DatagramBatch {
    buffers: Vec<u8>,
    /// One for each buffer, or none if the socket does not report local addresses.
    controls: Vec<Control>,
}

impl DatagramBatch {
    pub fn new(has_local_addresses: bool) -> Self {
        let controls = vec![Control::EMPTY; if has_local_addresses { BATCH } else { 0 }];
        Self { buffers: vec![0; BATCH * RECEIVE_BYTES], controls }
    }

    /// Passes the datagrams of one system call to `each`.
    pub fn receive(&mut self, socket: &UdpSocket, mut each: impl FnMut(Ends, &[u8])) -> Result<Received> {
        let mut headers = Headers::new();
        for (vector, buffer) in headers.vectors.iter_mut().zip(self.buffers.chunks_exact_mut(RECEIVE_BYTES)) {
            *vector = libc::iovec { iov_base: buffer.as_mut_ptr().cast(), iov_len: RECEIVE_BYTES };
        }
        for (message, control) in headers.messages.iter_mut().zip(&mut self.controls) {
            message.msg_hdr.msg_control = std::ptr::from_mut(control).cast();
            message.msg_hdr.msg_controllen = size_of::<Control>() as _;
        }
        // SAFETY: each of the BATCH messages points at a live address, buffer and any control of the stated sizes.
        let count = unsafe {
            libc::recvmmsg(socket.as_raw_fd(), headers.link(BATCH), BATCH as _, 0, std::ptr::null_mut())
        };
        let count = usize::try_from(count).map_err(|_| Error::last_os_error())?;
        for (index, buffer) in self.buffers.chunks_exact(RECEIVE_BYTES).take(count).enumerate() {
            let message = &headers.messages[index];
            let length = message.msg_len as usize;
            if length < RECEIVE_BYTES {
                // SAFETY: the kernel has just filled this message, whose control is null or one of `self.controls`.
                let local = unsafe { local_address(&message.msg_hdr) };
                each(Ends { peer: headers.addresses[index].get(), local }, &buffer[..length]);
            }
        }
        Ok(Received { count, is_all: count < BATCH })
    }

    pub fn send<'a>(
        socket: &UdpSocket,
        mut datagrams: impl Iterator<Item = (Ends, &'a [u8])>,
        mut refused: impl FnMut(SocketAddr, Error),
    ) {
        let mut headers = Headers::new();
        let mut controls = [MaybeUninit::<Control>::uninit(); BATCH];
        loop {
            let mut count = 0;
            for (control, (ends, datagram)) in controls.iter_mut().zip(datagrams.by_ref()) {
                headers.addresses[count].set(ends.peer);
                headers.vectors[count] =
                    libc::iovec { iov_base: datagram.as_ptr().cast_mut().cast(), iov_len: datagram.len() };
                let message = &mut headers.messages[count].msg_hdr;
                message.msg_controllen = 0;
                if let Some(local) = ends.local {
                    let control = control.write(Control::EMPTY);
                    message.msg_controllen = control.set(local) as _;
                    message.msg_control = std::ptr::from_mut(control).cast();
                }
                count += 1;
            }
            let messages = headers.link(count);
            let mut sent = 0;
            while sent < count {
                // SAFETY: the messages from `sent` to `count` point at live addresses and controls, and at datagrams
                // that outlive this call; the kernel only reads those.
                let result =
                    unsafe { libc::sendmmsg(socket.as_raw_fd(), messages.add(sent), (count - sent) as _, 0) };
                if result > 0 {
                    sent += result as usize;
                    continue;
                }
                // An error concerns the first message only: skip it, so that one bad peer costs the others nothing.
                let cause = Error::last_os_error();
                if cause.kind() != ErrorKind::Interrupted {
                    refused(headers.addresses[sent].get(), cause);
                    sent += 1;
                }
            }
            if count < BATCH {
                return;
            }
        }
    }
}
