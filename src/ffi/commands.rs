//! Client: commands.

use std::ffi::c_void;

use super::boundary::{bytes, bytes_mut, store};
use super::endpoints::snw_client;
use super::handle::call;

/// As a command's duration: the time since the last command, or one tick if commands are held.
pub const SNW_AUTO: i64 = -1;

/// Predicts a command and sends it; the server polls each once and in order. It covers `duration`, up to
/// a second, or SNW_AUTO. Errors: STATE (before SNW_EVENT_READY), FULL (1,024 are pending), VALUE, HOOK.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_client_command(
    client: *mut snw_client,
    command: *const c_void,
    size: usize,
    duration: i64,
) -> i32 {
    // SAFETY: unless null, `client` is a live handle; `command` has `size` readable bytes.
    unsafe {
        call(client, |client| {
            client
                .command(bytes("command", command, size)?, (duration != SNW_AUTO).then_some(duration))
                .map(drop)
        })
    }
}

/// Copies a command after `snw_status.rollback_command`, as the server will see it. Returns its duration.
/// Errors: STATE, NOT_FOUND.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_client_pending(
    client: *mut snw_client,
    number: u64,
    command: *mut c_void,
    size: usize,
) -> i32 {
    // SAFETY: unless null, `client` is a live handle; `command` has `size` writable bytes.
    unsafe {
        call(client, |client| {
            client
                .pending_command(number, bytes_mut("command", command, size)?)
                .map(|duration| duration as usize)
        })
    }
}

/// Gives the tick that a pending command is for; 0 unless the server has SNW_HOLD_COMMANDS. Errors: STATE, NOT_FOUND.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_client_pending_tick(
    client: *mut snw_client,
    number: u64,
    tick: *mut u64,
) -> i32 {
    // SAFETY: unless null, `client` is a live handle; `tick` has room for a number.
    unsafe { call(client, |client| store("tick", tick, client.pending_tick(number)?)) }
}
