//! Server: entities, ticks and rewinding.

use std::ffi::c_void;

use super::boundary::{array, bytes, bytes_mut, check_flags, optional_bytes};
use super::endpoints::{snw_client_id, snw_server};
use super::handle::call;
use super::reads::{are_apart, listing_at, read_into, snw_entity_info};
use crate::error::{Result, ensure};
use crate::{ClientId, Slots};

/// A flag of snw_server_commit: game time jumps at this tick, forwards or back.
pub const SNW_TIME_JUMP: u32 = 1;

/// The entities of a bulk call, and the bytes that their items of `size` bytes span.
///
/// # Safety
/// `entities` is null or points at `count` numbers that live for `'a`.
#[inline]
pub(super) unsafe fn entities_at<'a>(
    entities: *const u32,
    first: u32,
    count: usize,
    size: usize,
    stride: usize,
) -> Result<(Slots<'a>, usize)> {
    ensure!(stride >= size, Argument, "the stride is {stride}, and each item has {size} bytes");
    // SAFETY: `entities` is not null here, so it has `count` numbers that outlive the result.
    let list = (!entities.is_null()).then(|| unsafe { array("entities", entities, count) });
    let numbers = list.transpose()?.map_or(Slots::Range(first, count), Slots::List);
    Ok((numbers, count.checked_sub(1).map_or(0, |last| last.saturating_mul(stride).saturating_add(size))))
}

/// Creates or updates an entity for the next commit; it keeps that state until it is set again. The
/// engine picks the number. Setting another type replaces the entity: clients get DESTROYED, then SPAWN.
/// `size` is at least the type's.
/// Errors: LIMIT (beyond max_entities), VALUE, STATE (it is finished).
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_set(
    server: *mut snw_server,
    entity: u32,
    r#type: u32,
    state: *const c_void,
    size: usize,
) -> i32 {
    // SAFETY: unless null, `server` is a live handle; `state` has `size` readable bytes.
    unsafe { call(server, |server| server.set(entity, r#type as usize, bytes("state", state, size)?)) }
}

/// Sets `count` entities of one type from structs that lie `stride` bytes apart. Their numbers are
/// `entities`, or if that is NULL they run from `first`. If one is refused, none is set.
/// Errors: LIMIT, VALUE, STATE (one is finished).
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
    // SAFETY: unless null, `server` is a live handle; `entities` has `count` numbers; `states` has `count`
    // structs `stride` bytes apart, and the slice ends with the last.
    unsafe {
        call(server, |server| {
            let (numbers, length) =
                entities_at(entities, first, count, server.state_size(r#type as usize)?, stride)?;
            server.set_many(numbers, r#type as usize, bytes("states", states, length)?, stride)
        })
    }
}

/// Gives one client this state of a live entity in place of the one that others get, until the entity ends or `state` is
/// NULL. Later changes of the entity do not reach that client meanwhile. It gets only the fields that it would get
/// anyway, and rewinds and the server's recording have the usual state. Errors: NOT_FOUND, VALUE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_set_for(
    server: *mut snw_server,
    entity: u32,
    client: snw_client_id,
    state: *const c_void,
    size: usize,
) -> i32 {
    // SAFETY: unless null, `server` is a live handle; `state` has `size` readable bytes.
    unsafe {
        call(server, |server| server.set_for(entity, ClientId(client), optional_bytes("state", state, size)?))
    }
}

/// With SNW_IMMEDIATE, for an engine that builds a snapshot for each client: sets an entity as this client is to see
/// it in this tick. The clients that it is submitted for replace its audience, which is empty in a later tick that
/// only sets it, until snw_server_set_audience. The tick's first state is the usual one,
/// which those with an equal state share; a differing one is that client's own, as with snw_server_set_for.
/// Errors: STATE (no SNW_IMMEDIATE, or it is finished), NOT_FOUND, LIMIT, VALUE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_submit(
    server: *mut snw_server,
    entity: u32,
    client: snw_client_id,
    r#type: u32,
    state: *const c_void,
    size: usize,
) -> i32 {
    // SAFETY: unless null, `server` is a live handle; `state` has `size` readable bytes.
    unsafe {
        call(server, |server| {
            server.submit(entity, ClientId(client), r#type as usize, bytes("state", state, size)?)
        })
    }
}

/// Destroys an entity at the next commit, with its controller, group and visibility. Its number can be
/// set again at once. Errors: NOT_FOUND.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_remove(server: *mut snw_server, entity: u32) -> i32 {
    // SAFETY: `server` is null or a live handle, and the call takes no other pointer.
    unsafe { call(server, |server| server.remove(entity)) }
}

/// Makes an entity's state its last, as when a rocket has hit: the next commit sends it, and the one after destroys
/// the entity. Every client that sees it then gets that state as the data of SNW_EVENT_DESTROYED, however few
/// snapshots it takes, unless it goes without one for the whole history. Until the next commit, setting the number
/// fails with STATE. Errors: NOT_FOUND.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_finish(server: *mut snw_server, entity: u32) -> i32 {
    // SAFETY: `server` is null or a live handle, and the call takes no other pointer.
    unsafe { call(server, |server| server.finish(entity)) }
}

/// Says that an entity jumps in this tick, so that nothing blends between its old and new states. Errors: NOT_FOUND.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_teleport(server: *mut snw_server, entity: u32) -> i32 {
    // SAFETY: `server` is null or a live handle, and the call takes no other pointer.
    unsafe { call(server, |server| server.teleport(entity)) }
}

/// Copies an entity as it was at a game time. With a command's `time`, that is what the client drew, bit for
/// bit if it held the ticks on both sides. For an entity that the client predicts, have it send the time from
/// snw_client_draw_time instead. The time is clamped to the history, and to game time's last jump;
/// `info` tells which was used. `state` or `info` may be NULL. Errors: NOT_FOUND (none then), BUFFER.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_rewind(
    server: *mut snw_server,
    entity: u32,
    time: i64,
    state: *mut c_void,
    size: usize,
    info: *mut snw_entity_info,
) -> i32 {
    // SAFETY: unless null, `server` is a live handle; `state` has `size` writable bytes; `info` is writable
    // for its `size`.
    unsafe { call(server, |server| read_into(state, size, info, |state| server.rewind(entity, time, state))) }
}

/// Copies, as snw_server_rewind does, every entity that had one type at a game time: lists them in rising order, and
/// fills structs that lie `stride` bytes apart. Both arrays have room for `capacity`. Unless `among` is NULL, it takes
/// only those `among_count` entities, in their order. Errors: BUFFER.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_rewind_many(
    server: *mut snw_server,
    r#type: u32,
    time: i64,
    among: *const u32,
    among_count: usize,
    entities: *mut u32,
    states: *mut c_void,
    stride: usize,
    capacity: usize,
) -> i32 {
    // SAFETY: unless null, `server` is a live handle; `among` has `among_count` numbers; `entities` has room for
    // `capacity` numbers, and `states` for as many structs `stride` bytes apart. All three are checked to be apart.
    unsafe {
        call(server, |server| {
            let size = server.state_size(r#type as usize)?;
            let (entities, states) = listing_at(entities, states, size, stride, capacity)?;
            let listed = (among.addr(), among_count.saturating_mul(4));
            let outputs =
                [(entities.as_ptr().addr(), size_of_val(entities)), (states.as_ptr().addr(), states.len())];
            ensure!(
                among.is_null() || outputs.into_iter().all(|output| are_apart(listed, output)),
                Argument,
                "among overlaps entities or states"
            );
            let among = (!among.is_null()).then(|| array("among", among, among_count)).transpose()?;
            server.rewind_many(r#type as usize, time, among, entities, states, stride)
        })
    }
}

/// Ends a tick and sends the snapshots. `time` is the game's clock, which may pause or run at any speed,
/// but goes back only with the flag SNW_TIME_JUMP. Commit at `tick_rate` even while the game is paused.
/// Ticks count the commits, from 1, unless snw_server_set_tick numbers them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_commit(server: *mut snw_server, time: i64, flags: u32) -> i32 {
    // SAFETY: `server` is null or a live handle, and the call takes no other pointer.
    unsafe {
        call(server, |server| {
            check_flags("flags", flags, SNW_TIME_JUMP)?;
            if flags == 0 { server.commit(time) } else { server.commit_jump(time) }
        })
    }
}

/// Numbers the tick under way; call it before that tick's polls. Every tick that the server and its clients then give
/// or take has the engine's numbers, on a client from SNW_EVENT_READY on. A level's first tick may have any number
/// from 1. After that the numbers rise, and a commit may come up to 1,024 after the last: the ticks between are taken
/// to have passed at the tick rate. Held commands are polled for each numbered tick, even if it gets no commit.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_set_tick(server: *mut snw_server, tick: u64) -> i32 {
    // SAFETY: `server` is null or a live handle, and the call takes no other pointer.
    unsafe { call(server, |server| server.set_tick(tick)) }
}

/// Changes the ticks a second, 1 to 1000, at any time: the next commit is the first that the new interval follows.
/// Clients follow it, and `snw_status.tick_interval` tells them. The history keeps the number of ticks that it had, so
/// create the server with a `history` that is long enough at the highest rate.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_set_tick_rate(server: *mut snw_server, tick_rate: f64) -> i32 {
    // SAFETY: `server` is null or a live handle, and the call takes no other pointer.
    unsafe { call(server, |server| server.set_tick_rate(tick_rate)) }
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
    // SAFETY: unless null, `server` is a live handle; `state` has `size` writable bytes.
    unsafe { call(server, |server| server.quantize(r#type as usize, bytes_mut("state", state, size)?)) }
}

/// Gives an entity to a client, who sees it privately and predicts it; with client 0, to nobody. A
/// client controls up to 16, which with their groups may take at most 31 KiB. Errors: NOT_FOUND, LIMIT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_set_controller(
    server: *mut snw_server,
    entity: u32,
    client: snw_client_id,
) -> i32 {
    // SAFETY: `server` is null or a live handle, and the call takes no other pointer.
    unsafe { call(server, |server| server.set_controller(entity, (client != 0).then_some(ClientId(client)))) }
}

/// Puts an entity in a group whose members arrive together or not at all. The engine picks the number; 0 is
/// no group. Errors: NOT_FOUND, LIMIT (the group could exceed 31 KiB).
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_set_group(server: *mut snw_server, entity: u32, group: u32) -> i32 {
    // SAFETY: `server` is null or a live handle, and the call takes no other pointer.
    unsafe { call(server, |server| server.set_group(entity, group)) }
}
