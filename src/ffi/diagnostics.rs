//! The bandwidth profile and the log.

use std::ffi::{CString, c_char, c_void};

use super::boundary::{Growable, Output, copy_text, growable};
use super::endpoints::{snw_client, snw_server};
use super::handle::call;
use crate::{Cost, LogHook};

/// A value of `snw_cost.part`: one field of one type. `count` is of changed values.
pub const SNW_COST_FIELD: u32 = 1;
/// A value of `snw_cost.part`: a type's change masks, generations and counts of teleports. `count` is of
/// coded states.
pub const SNW_COST_MASKS: u32 = 2;
/// A value of `snw_cost.part`: the snapshots' headers, and each record's entity number and ticks. `count` is
/// of datagrams.
pub const SNW_COST_FRAMING: u32 = 3;

/// A level of a log's line: the usual course of things.
pub const SNW_LOG_INFO: u32 = 1;
/// A level of a log's line: something that may need a look.
pub const SNW_LOG_WARNING: u32 = 2;
/// A level of a log's line: something has stopped working.
pub const SNW_LOG_ERROR: u32 = 3;

/// One row of a profile. The rows add up to all the bits of the snapshots.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct snw_cost {
    pub size: u32,
    /// An SNW_COST_ constant.
    pub part: u32,
    pub bits: u64,
    pub count: u64,
    /// The server's name for the type, or empty if the part has none.
    pub type_name: [c_char; 64],
    /// The server's name for the field, or empty if the part has none.
    pub field: [c_char; 64],
}

growable!(snw_cost = 152);

/// Takes one line, with no control characters, which lives until it returns. `level` is an SNW_LOG_ constant.
pub type snw_log_fn = Option<unsafe extern "C" fn(user: *mut c_void, level: u32, line: *const c_char)>;

fn give_cost(costs: &[Cost], index: u32, output: Output<snw_cost>) -> bool {
    let Some(cost) = costs.get(index as usize) else { return false };
    let mut given =
        snw_cost { part: cost.part as u32, bits: cost.bits, count: cost.count, ..snw_cost::zeroed() };
    copy_text(&cost.type_name, &mut given.type_name);
    copy_text(&cost.field, &mut given.field);
    output.write(given);
    true
}

/// # Safety
/// `log` may be called with `user` for as long as it is set, on any thread that uses the handle.
unsafe fn hook(log: snw_log_fn, user: *mut c_void) -> Option<LogHook> {
    let log = log?;
    let user = user.expose_provenance();
    Some(Box::new(move |level, line| {
        let line = CString::new(line).unwrap_or_default();
        // SAFETY: the engine keeps `log` callable with `user` while it is set, and `line` outlives the call.
        unsafe { log(std::ptr::with_exposed_provenance_mut(user), level as u32, line.as_ptr()) }
    }))
}

/// Starts counting, from zero, where the bits of all clients' snapshots go; or with 0 stops, and costs nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_set_profiling(server: *mut snw_server, on: u32) -> i32 {
    // SAFETY: `server` is null or a live handle, and the call takes no other pointer.
    unsafe { call(server, |server| Ok(server.set_profiling(on != 0))) }
}

/// Copies one row of the bandwidth profile, from index 0 on: 1 if there is one, else 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_cost(server: *mut snw_server, index: u32, cost: *mut snw_cost) -> i32 {
    // SAFETY: unless null, `server` is a live handle; `cost` is writable for its `size`.
    unsafe { call(server, |server| Ok(give_cost(&server.costs(), index, Output::new(cost)?))) }
}

/// Sets the hook for the library's diagnostics; NULL for none. It is told of sessions, models and failures,
/// and at most once a second of drops and deferrals. It runs only within a poll that gives 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_set_log(
    server: *mut snw_server,
    log: snw_log_fn,
    user: *mut c_void,
) -> i32 {
    // SAFETY: unless null, `server` is a live handle; `user` is only handed back to the hook, which stays
    // callable while it is set.
    unsafe { call(server, |server| Ok(server.set_log(hook(log, user)))) }
}

/// Starts counting, from zero, where the bits go in the snapshots that the client gets or plays; or with 0
/// stops, and costs nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_client_set_profiling(client: *mut snw_client, on: u32) -> i32 {
    // SAFETY: `client` is null or a live handle, and the call takes no other pointer.
    unsafe { call(client, |client| Ok(client.set_profiling(on != 0))) }
}

/// Copies one row of the bandwidth profile, from index 0 on: 1 if there is one, else 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_client_cost(client: *mut snw_client, index: u32, cost: *mut snw_cost) -> i32 {
    // SAFETY: unless null, `client` is a live handle; `cost` is writable for its `size`.
    unsafe { call(client, |client| Ok(give_cost(&client.costs(), index, Output::new(cost)?))) }
}

/// Sets the hook for the library's diagnostics; NULL for none. It is told of sessions, models and failures,
/// and at most once a second of drops and deferrals. It runs only within a poll that gives 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_client_set_log(
    client: *mut snw_client,
    log: snw_log_fn,
    user: *mut c_void,
) -> i32 {
    // SAFETY: unless null, `client` is a live handle; `user` is only handed back to the hook, which stays
    // callable while it is set.
    unsafe { call(client, |client| Ok(client.set_log(hook(log, user)))) }
}
