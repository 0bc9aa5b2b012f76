//! Large transfers and foreign datagrams.

use std::ffi::c_void;

use super::address::{address_at, snw_address};
use super::boundary::{bytes, check_flags};
use super::endpoints::{snw_client, snw_client_id, snw_server};
use super::events::SNW_OUTGOING;
use super::handle::call;
use crate::ClientId;
use crate::error::Result;

fn is_outgoing(flags: u32) -> Result<bool> {
    check_flags("flags", flags, SNW_OUTGOING).map(|()| flags != 0)
}

/// Copies up to 1 GiB and sends it in the rate that snapshots and messages leave. Up to 16 wait for each
/// client and go one by one; `tag` names one in events. Errors: NOT_FOUND, STATE (the tag is in use), LIMIT, FULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_transfer(
    server: *mut snw_server,
    client: snw_client_id,
    tag: u32,
    data: *const c_void,
    length: usize,
) -> i32 {
    // SAFETY: unless null, `server` is a live handle; `data` has `length` readable bytes.
    unsafe { call(server, |server| server.transfer(ClientId(client), tag, bytes("data", data, length)?)) }
}

/// Cancels a transfer from the client, or with the flag SNW_OUTGOING one to it. Errors: NOT_FOUND, STATE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_cancel(
    server: *mut snw_server,
    client: snw_client_id,
    tag: u32,
    flags: u32,
) -> i32 {
    // SAFETY: `server` is null or a live handle, and the call takes no other pointer.
    unsafe { call(server, |server| server.cancel_transfer(ClientId(client), tag, is_outgoing(flags)?)) }
}

/// Copies up to 1 GiB and sends it to the server in the bandwidth that other traffic leaves. Up to 16 wait
/// and go one by one; `tag` names one in events. Errors: STATE (also if the tag is in use), LIMIT, FULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_client_transfer(
    client: *mut snw_client,
    tag: u32,
    data: *const c_void,
    length: usize,
) -> i32 {
    // SAFETY: unless null, `client` is a live handle; `data` has `length` readable bytes.
    unsafe { call(client, |client| client.transfer(tag, bytes("data", data, length)?)) }
}

/// Cancels a transfer from the server, or with the flag SNW_OUTGOING one to it. Errors: NOT_FOUND, STATE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_client_cancel(client: *mut snw_client, tag: u32, flags: u32) -> i32 {
    // SAFETY: `client` is null or a live handle, and the call takes no other pointer.
    unsafe { call(client, |client| client.cancel_transfer(tag, is_outgoing(flags)?)) }
}

/// Sends a datagram of the engine's own from the server's port, with the next poll or flush. It has up to
/// 1,472 bytes, and its first must be outside 0x90 to 0x9f. Errors: LIMIT, FULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_send_foreign(
    server: *mut snw_server,
    to: *const snw_address,
    data: *const c_void,
    length: usize,
) -> i32 {
    // SAFETY: unless null, `server` is a live handle; `to` is an `snw_address`; `data` has `length` readable
    // bytes.
    unsafe { call(server, |server| server.send_foreign(address_at(to)?, bytes("data", data, length)?)) }
}

/// Sends a datagram of the engine's own from the client's port, with the next poll or flush. It has up to
/// 1,472 bytes, and its first must be outside 0x90 to 0x9f. Errors: LIMIT, FULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_client_send_foreign(
    client: *mut snw_client,
    to: *const snw_address,
    data: *const c_void,
    length: usize,
) -> i32 {
    // SAFETY: unless null, `client` is a live handle; `to` is an `snw_address`; `data` has `length` readable
    // bytes.
    unsafe { call(client, |client| client.send_foreign(address_at(to)?, bytes("data", data, length)?)) }
}
