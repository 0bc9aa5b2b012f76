//! Status queries and LAN discovery.

use std::ffi::c_char;

use super::address::snw_address;
use super::basics::snw_error;
use super::boundary::{Growable, Output, copy_text, growable, text};
use super::handle::guard;
use crate::{ServerInfo, ServerStatus};

/// What a server tells anyone who asks. Nothing in it is authenticated.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct snw_server_info {
    pub size: u32,
    pub players: u32,
    pub max_clients: u32,
    pub reserved: u32,
    /// The round trip of the query that was answered.
    pub round_trip: i64,
    /// The server's name, with no control characters.
    pub name: [c_char; 64],
    /// The level's name, with no control characters.
    pub level: [c_char; 64],
    /// Where the answer came from. snw_address_format gives the text for a client's config.
    pub address: snw_address,
    /// The version of the server's protocol: 1 for release 1.0, and 2 for 1.1.
    pub protocol: u32,
    /// 1 if this library speaks that protocol, else 0: a join would end with SNW_REASON_VERSION.
    pub compatible: u32,
}

growable!(snw_server_info = 192);

fn describe(answer: &ServerInfo) -> snw_server_info {
    let mut info = snw_server_info {
        players: answer.status.players.into(),
        max_clients: answer.status.max_clients.into(),
        round_trip: answer.round_trip,
        address: answer.address.into(),
        protocol: answer.status.protocol.into(),
        compatible: answer.status.is_compatible().into(),
        ..snw_server_info::zeroed()
    };
    copy_text(&answer.status.name, &mut info.name);
    copy_text(&answer.status.level, &mut info.level);
    info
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
    // SAFETY: unless null, `address` ends with a zero, `info` is writable for its `size`, and `error` has room
    // for an `snw_error`.
    unsafe {
        guard(error, || {
            let out = Output::new(info)?;
            Ok(out.write(describe(&ServerInfo::of(text("address", address)?, timeout)?)))
        })
    }
}

/// Finds servers: sends a status query four times a second to a broadcast or multicast "host:port", such as
/// "255.255.255.255:27960", and blocks for `timeout`, at most 60 s. Only a server that listens on all addresses
/// hears it. Fills `servers` in the order of first answers, each server once, with its latest status and shortest
/// round trip. Set `size` in the first element only. Returns how many answered: 0 to 1,024, which may exceed
/// `capacity`. `error` may be NULL. Errors: SYSTEM (also if no query could be sent).
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_discover(
    address: *const c_char,
    timeout: i64,
    servers: *mut snw_server_info,
    capacity: usize,
    error: *mut snw_error,
) -> i32 {
    // SAFETY: `servers` has `capacity` elements of the first one's size, which `Output::new` has checked before it is
    // used as the stride. Unless null, `address` ends with a zero and `error` is writable.
    unsafe {
        guard(error, || {
            let mut stride = 0;
            if capacity != 0 {
                Output::new(servers)?;
                stride = servers.cast::<u32>().read_unaligned();
            }
            let found = ServerStatus::discover(text("address", address)?, timeout)?;
            for (index, answer) in found.iter().take(capacity).enumerate() {
                let element = servers.byte_add(index * stride as usize);
                element.cast::<u32>().write_unaligned(stride);
                Output::new(element)?.write(describe(answer));
            }
            Ok(found.len())
        })
    }
}
