//! A server's entities, and who sees them.

use std::ffi::c_void;

use super::boundary::{array, bytes, bytes_mut, check_flags, optional_bytes};
use super::events::snw_client_id;
use super::handle::call;
use super::reads::{read_into, snw_entity_info};
use super::server::snw_server;
use crate::error::{ensure, error};
use crate::{ClientId, Slots, View};

/// A flag of snw_server_commit: game time jumps at this tick, forwards or back.
pub const SNW_TIME_JUMP: u32 = 1;

/// How one client sees one entity. RULES: the visibility rules decide, and what they show is public.
pub const SNW_VIEW_RULES: u32 = 0;
/// Never sent.
pub const SNW_VIEW_HIDDEN: u32 = 1;
/// Always sent, without private fields.
pub const SNW_VIEW_PUBLIC: u32 = 2;
/// Always sent, with private fields.
pub const SNW_VIEW_PRIVATE: u32 = 3;

/// Creates or updates an entity for the next commit; it keeps that state until it is set again. The
/// engine picks the number. Setting another type replaces the entity: clients get DESTROYED, then SPAWN.
/// `size` is at least the type's.
/// Errors: LIMIT (beyond max_entities), VALUE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_set(
    server: *mut snw_server,
    entity: u32,
    r#type: u32,
    state: *const c_void,
    size: usize,
) -> i32 {
    // SAFETY: the pointers are as the header requires.
    unsafe { call(server, |server| server.set(entity, r#type as usize, bytes("state", state, size)?)) }
}

/// Sets `count` entities of one type from structs that lie `stride` bytes apart. Their numbers are
/// `entities`, or if that is NULL they run from `first`. If one is refused, none is set. Errors: LIMIT, VALUE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_set_many(
    server: *mut snw_server,
    entities: *const u32,
    first: u32,
    count: usize,
    r#type: u32,
    states: *const c_void,
    stride: usize,
) -> i32 {
    // SAFETY: the pointers are as the header requires; the states end with the last one's struct.
    unsafe {
        call(server, |server| {
            let size = server.state_size(r#type as usize)?;
            ensure!(
                stride >= size,
                Argument,
                "the stride is {stride}, and the type's struct has {size} bytes"
            );
            let length =
                count.checked_sub(1).map_or(0, |last| last.saturating_mul(stride).saturating_add(size));
            let slots = if entities.is_null() {
                Slots::Range(first, count)
            } else {
                Slots::List(array("entities", entities, count)?)
            };
            server.set_many(slots, r#type as usize, bytes("states", states, length)?, stride)
        })
    }
}

/// Destroys an entity at the next commit, with its controller, group and visibility. Its number can be
/// set again at once. Errors: NOT_FOUND.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_remove(server: *mut snw_server, entity: u32) -> i32 {
    // SAFETY: the pointer is as the header requires.
    unsafe { call(server, |server| server.remove(entity)) }
}

/// Says that an entity jumps in this tick, so that nothing blends between its old and new states. Errors: NOT_FOUND.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_teleport(server: *mut snw_server, entity: u32) -> i32 {
    // SAFETY: the pointer is as the header requires.
    unsafe { call(server, |server| server.teleport(entity)) }
}

/// Copies an entity as it was at a game time. With a command's `time`, that is what the client drew, bit
/// for bit if it held the ticks on both sides. The time is held to the history, and to game time's last
/// jump; `info` tells which was used. `state` or `info` may be NULL. Errors: NOT_FOUND (none then), BUFFER.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_rewind(
    server: *mut snw_server,
    entity: u32,
    time: i64,
    state: *mut c_void,
    size: usize,
    info: *mut snw_entity_info,
) -> i32 {
    // SAFETY: the pointers are as the header requires.
    unsafe { call(server, |server| read_into(state, size, info, |state| server.rewind(entity, time, state))) }
}

/// Ends a tick and sends the snapshots. `time` is the game's clock, which may pause or run at any speed,
/// but goes back only with the flag SNW_TIME_JUMP. Commit at `tick_rate` even while the game is paused.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_commit(server: *mut snw_server, time: i64, flags: u32) -> i32 {
    // SAFETY: the pointer is as the header requires.
    unsafe {
        call(server, |server| {
            check_flags("flags", flags, SNW_TIME_JUMP)?;
            if flags == 0 { server.commit(time) } else { server.commit_jump(time) }
        })
    }
}

/// Rounds a struct in place as the wire would. Call it after each command if the type has a `step`,
/// so that the server steps from the values that the client predicts from. Errors: VALUE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_quantize(
    server: *mut snw_server,
    r#type: u32,
    state: *mut c_void,
    size: usize,
) -> i32 {
    // SAFETY: the pointers are as the header requires.
    unsafe { call(server, |server| server.quantize(r#type as usize, bytes_mut("state", state, size)?)) }
}

/// Gives an entity to a client, who sees it privately and predicts it; with client 0, to nobody. A
/// client controls up to 16, which with their groups must fit one datagram. Errors: NOT_FOUND, LIMIT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_set_controller(
    server: *mut snw_server,
    entity: u32,
    client: snw_client_id,
) -> i32 {
    // SAFETY: the pointer is as the header requires.
    unsafe { call(server, |server| server.set_controller(entity, (client != 0).then_some(ClientId(client)))) }
}

/// Puts an entity in a group whose members always share a datagram. The engine picks the number; 0 is
/// no group. Errors: NOT_FOUND, LIMIT (the group could exceed a datagram).
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_set_group(server: *mut snw_server, entity: u32, group: u32) -> i32 {
    // SAFETY: the pointer is as the header requires.
    unsafe { call(server, |server| server.set_group(entity, group)) }
}

/// Sets how one client sees one entity, to an SNW_VIEW_ constant, for as long as both last. A controller
/// sees its entity privately whatever this says. Errors: NOT_FOUND.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_set_view(
    server: *mut snw_server,
    entity: u32,
    client: snw_client_id,
    view: u32,
) -> i32 {
    // SAFETY: the pointer is as the header requires.
    unsafe {
        call(server, |server| {
            let view = match view {
                SNW_VIEW_RULES => View::Rules,
                SNW_VIEW_HIDDEN => View::Hidden,
                SNW_VIEW_PUBLIC => View::Public,
                SNW_VIEW_PRIVATE => View::Private,
                _ => return Err(error!(Argument, "unknown view {view}")),
            };
            server.set_view(entity, ClientId(client), view)
        })
    }
}

/// The engine's own visibility: limits a client to the listed entity numbers, in any order, until the
/// next such call. Errors: NOT_FOUND, LIMIT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_set_visible(
    server: *mut snw_server,
    client: snw_client_id,
    entities: *const u32,
    count: usize,
) -> i32 {
    // SAFETY: the pointers are as the header requires.
    unsafe {
        call(server, |server| server.set_visible(ClientId(client), array("entities", entities, count)?))
    }
}

/// The same as a bit set of `length` bytes: entity k is bit k % 8 of byte k / 8. NULL lifts the limit,
/// however it was set. Errors: NOT_FOUND.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_set_visible_bits(
    server: *mut snw_server,
    client: snw_client_id,
    bits: *const c_void,
    length: usize,
) -> i32 {
    // SAFETY: the pointers are as the header requires.
    unsafe {
        call(server, |server| {
            server.set_visible_bits(ClientId(client), optional_bytes("bits", bits, length)?)
        })
    }
}
