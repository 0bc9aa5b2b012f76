//! Sockets, clocks and an engine's own transport.

use std::ffi::c_void;

use super::address::{address_at, snw_address};
use super::boundary::{Output, bytes, growable, store};
use super::endpoints::{snw_client, snw_client_id, snw_server};
use super::handle::{call, call_inlined};
use crate::endpoint::Endpoint;
use crate::error::Result;
use crate::{Address, ClientId, Host};

/// A datagram for an engine's own transport to send.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct snw_datagram {
    pub size: u32,
    pub length: u32,
    /// From a client it is empty: all its datagrams are for the server.
    pub to: snw_address,
    /// It lives until the next call on the handle.
    pub data: *const c_void,
}

growable!(snw_datagram = 48);

/// # Safety
/// `datagram` is null or writable for its `size`.
#[inline(always)]
pub(crate) unsafe fn transmit<E: Endpoint>(host: &mut Host<E>, datagram: *mut snw_datagram) -> Result<bool> {
    // SAFETY: `datagram` is null or writable for its `size` until this function returns.
    let datagram = unsafe { Output::new(datagram) }?;
    let write = |(to, bytes): (Address, &[u8])| {
        datagram.write(snw_datagram {
            size: 0,
            length: bytes.len() as u32,
            to: to.into(),
            data: bytes.as_ptr().cast(),
        });
    };
    Ok(host.transmit()?.map(write).is_some())
}

pub(crate) fn native_socket<E: Endpoint>(host: &Host<E>) -> Result<i64> {
    #[cfg(unix)]
    return host.socket().map(|socket| std::os::fd::AsRawFd::as_raw_fd(socket).into());
    #[cfg(windows)]
    return host.socket().map(|socket| std::os::windows::io::AsRawSocket::as_raw_socket(socket) as i64);
}

/// With client 0, gives the address of the server's socket, with the port that the system picked for port 0.
/// Otherwise that client's address. Errors: STATE (no socket), NOT_FOUND, SYSTEM.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_address(
    server: *mut snw_server,
    client: snw_client_id,
    address: *mut snw_address,
) -> i32 {
    // SAFETY: unless null, `server` is a live handle; `address` has room for an `snw_address`.
    unsafe {
        call(server, |server| {
            let found =
                if client == 0 { server.local_address() } else { server.client_address(ClientId(client)) }?;
            store("address", address, found.into())
        })
    }
}

/// Gives the link's clock: the time since creation, or since the engine first set it. It serves as a portable
/// timer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_clock(server: *mut snw_server, now: *mut i64) -> i32 {
    // SAFETY: unless null, `server` is a live handle; `now` has room for one `i64`.
    unsafe { call(server, |server| store("now", now, server.clock())) }
}

/// Sends what is due now, rather than at the next poll or commit.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_flush(server: *mut snw_server) -> i32 {
    // SAFETY: `server` is null or a live handle, and the call takes no other pointer.
    unsafe { call(server, |server| Ok(server.flush())) }
}

/// Returns the microseconds that the server may be left alone if no datagram arrives, at most a second.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_timeout(server: *mut snw_server) -> i32 {
    // SAFETY: `server` is null or a live handle, and the call takes no other pointer.
    unsafe { call(server, |server| Ok(server.timeout() as usize)) }
}

/// Sleeps until there may be something to poll, or for `most` microseconds, rounded up to milliseconds. Other
/// threads wait meanwhile. Errors: STATE (no socket).
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_wait(server: *mut snw_server, most: i64) -> i32 {
    // SAFETY: `server` is null or a live handle, and the call takes no other pointer.
    unsafe { call(server, |server| server.wait(most)) }
}

/// Gives the socket's descriptor or SOCKET, for the engine's own select. Do not read or close it. Errors:
/// STATE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_socket(server: *mut snw_server, socket: *mut i64) -> i32 {
    // SAFETY: unless null, `server` is a live handle; `socket` has room for one `i64`.
    unsafe { call(server, |server| store("socket", socket, native_socket(server)?)) }
}

/// For an engine's own transport: sets the link's clock, which may start anywhere but never goes back.
/// Errors: STATE (the server has an address).
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_set_clock(server: *mut snw_server, now: i64) -> i32 {
    // SAFETY: `server` is null or a live handle, and the call takes no other pointer.
    unsafe { call_inlined(server, |server| server.set_clock(now)) }
}

/// For an engine's own transport: hands over a datagram. A bad one is dropped and counted, and is no error.
/// Errors: STATE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_receive(
    server: *mut snw_server,
    from: *const snw_address,
    data: *const c_void,
    length: usize,
) -> i32 {
    // SAFETY: unless null, `server` is a live handle; `from` is an `snw_address`; `data` has `length`
    // readable bytes.
    unsafe { call_inlined(server, |server| server.receive(address_at(from)?, bytes("data", data, length)?)) }
}

/// For an engine's own transport: gives the next datagram to send: 1 if there is one, else 0. Call it until
/// it gives 0 after each commit, and whenever the timeout has passed. Errors: STATE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_transmit(server: *mut snw_server, datagram: *mut snw_datagram) -> i32 {
    // SAFETY: unless null, `server` is a live handle; `datagram` is writable for its `size`.
    unsafe { call_inlined(server, |server| transmit(server, datagram)) }
}

/// Gives the link's clock: the time since creation, or since the engine first set it. It serves as a portable
/// timer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_client_clock(client: *mut snw_client, now: *mut i64) -> i32 {
    // SAFETY: unless null, `client` is a live handle; `now` has room for one `i64`.
    unsafe { call(client, |client| store("now", now, client.clock())) }
}

/// Sends what is due now, rather than at the next poll.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_client_flush(client: *mut snw_client) -> i32 {
    // SAFETY: `client` is null or a live handle, and the call takes no other pointer.
    unsafe { call(client, |client| Ok(client.flush())) }
}

/// Returns the microseconds that the client may be left alone if no datagram arrives, at most a second.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_client_timeout(client: *mut snw_client) -> i32 {
    // SAFETY: `client` is null or a live handle, and the call takes no other pointer.
    unsafe { call(client, |client| Ok(client.timeout() as usize)) }
}

/// Sleeps until there may be something to poll, or for `most` microseconds, rounded up to milliseconds. Other
/// threads wait meanwhile. Errors: STATE (no socket).
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_client_wait(client: *mut snw_client, most: i64) -> i32 {
    // SAFETY: `client` is null or a live handle, and the call takes no other pointer.
    unsafe { call(client, |client| client.wait(most)) }
}

/// Gives the socket's descriptor or SOCKET, for the engine's own select. Do not read or close it. Errors:
/// STATE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_client_socket(client: *mut snw_client, socket: *mut i64) -> i32 {
    // SAFETY: unless null, `client` is a live handle; `socket` has room for one `i64`.
    unsafe { call(client, |client| store("socket", socket, native_socket(client)?)) }
}

/// For an engine's own transport: sets the link's clock, which may start anywhere but never goes back.
/// Errors: STATE (the client has an address).
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_client_set_clock(client: *mut snw_client, now: i64) -> i32 {
    // SAFETY: `client` is null or a live handle, and the call takes no other pointer.
    unsafe { call(client, |client| client.set_clock(now)) }
}

/// For an engine's own transport: hands over a datagram from the server. A bad one is dropped and counted,
/// and is no error. Errors: STATE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_client_receive(
    client: *mut snw_client,
    data: *const c_void,
    length: usize,
) -> i32 {
    // SAFETY: unless null, `client` is a live handle; `data` has `length` readable bytes.
    unsafe { call_inlined(client, |client| client.receive(Address::default(), bytes("data", data, length)?)) }
}

/// For an engine's own transport: gives the next datagram to send: 1 if there is one, else 0. Call it until
/// it gives 0 once a frame, and whenever the timeout has passed. Errors: STATE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_client_transmit(client: *mut snw_client, datagram: *mut snw_datagram) -> i32 {
    // SAFETY: unless null, `client` is a live handle; `datagram` is writable for its `size`.
    unsafe { call(client, |client| transmit(client, datagram)) }
}
