//! Large transfers, foreign datagrams and the status query.

use std::ffi::{c_char, c_void};

use super::basics::snw_error;
use super::boundary::{Growable, Output, bytes, check_flags, copy_text, growable, text};
use super::client::snw_client;
use super::events::{SNW_OUTGOING, snw_client_id};
use super::handle::{call, guard};
use super::server::snw_server;
use super::transport::{address_at, snw_address};
use crate::error::Result;
use crate::{ClientId, ServerStatus};

/// What a server tells anyone who asks. Nothing in it is authenticated.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct snw_server_info {
    pub size: u32,
    pub players: u32,
    pub max_clients: u32,
    pub reserved: u32,
    /// Of the query that was answered.
    pub round_trip: i64,
    /// Neither has control characters.
    pub name: [c_char; 64],
    pub level: [c_char; 64],
}

growable!(snw_server_info = 152);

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
    // SAFETY: the pointers are as the header requires.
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
    // SAFETY: the pointer is as the header requires.
    unsafe { call(server, |server| server.cancel_transfer(ClientId(client), tag, is_outgoing(flags)?)) }
}

/// As snw_server_transfer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_client_transfer(
    client: *mut snw_client,
    tag: u32,
    data: *const c_void,
    length: usize,
) -> i32 {
    // SAFETY: the pointers are as the header requires.
    unsafe { call(client, |client| client.transfer(tag, bytes("data", data, length)?)) }
}

/// As snw_server_cancel.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_client_cancel(client: *mut snw_client, tag: u32, flags: u32) -> i32 {
    // SAFETY: the pointer is as the header requires.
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
    // SAFETY: the pointers are as the header requires.
    unsafe { call(server, |server| server.send_foreign(address_at(to)?, bytes("data", data, length)?)) }
}

/// As snw_server_send_foreign.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_client_send_foreign(
    client: *mut snw_client,
    to: *const snw_address,
    data: *const c_void,
    length: usize,
) -> i32 {
    // SAFETY: the pointers are as the header requires.
    unsafe { call(client, |client| client.send_foreign(address_at(to)?, bytes("data", data, length)?)) }
}

/// Asks the server at "host:port" for its status, and blocks for up to `timeout`, at most 60 s. `error` may
/// be NULL. Errors: NOT_FOUND (no answer), SYSTEM.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_query(
    address: *const c_char,
    timeout: i64,
    info: *mut snw_server_info,
    error: *mut snw_error,
) -> i32 {
    // SAFETY: the pointers are as the header requires.
    unsafe {
        guard(error, || {
            let (out, (status, round_trip)) =
                (Output::new(info)?, ServerStatus::ask(text("address", address)?, timeout)?);
            let (players, max_clients) = (status.players.into(), status.max_clients.into());
            let mut written =
                snw_server_info { players, max_clients, round_trip, ..snw_server_info::zeroed() };
            copy_text(&status.name, &mut written.name);
            copy_text(&status.level, &mut written.level);
            Ok(out.write(written))
        })
    }
}
