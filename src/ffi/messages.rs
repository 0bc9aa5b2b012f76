//! Messages.

use std::ffi::c_void;

use super::boundary::{bytes, check_flags, position_at};
use super::endpoints::{snw_client, snw_client_id, snw_server};
use super::handle::call;
use crate::error::{Result, error};
use crate::{ClientId, Delivery, Recipients, SendOptions};

/// A flag for sending a message: it goes in one datagram, which may be lost. It has at most datagram_size -
/// 50 bytes.
pub const SNW_UNRELIABLE: u32 = 1;
/// A flag for sending a message: it goes in one datagram, repeated for up to half a second until acked. It
/// arrives at most once, and has at most datagram_size - 50 bytes.
pub const SNW_REPEATED: u32 = 2;
/// A flag for sending a message: the client gets it when its view time reaches the next commit. Only a server
/// may give it. A reliable one holds back those sent after it on its channel.
pub const SNW_TIMED: u32 = 4;
/// A flag for sending a message: SNW_REPEATED and SNW_TIMED together, for an effect such as an explosion.
pub const SNW_ONE_SHOT: u32 = 6;
/// A flag for sending a message: reliable, but without order: it arrives once, as soon as it is whole. It
/// takes no channel.
pub const SNW_UNORDERED: u32 = 32;
/// A flag for snw_server_send and snw_server_broadcast: a client whose queue is full is skipped, where
/// otherwise the call would fail for all. The call returns how many were, and SNW_EVENT_MESSAGES_SKIPPED
/// names each.
pub const SNW_SKIP_FULL: u32 = 64;
/// The number of ordered message channels in each direction.
pub const SNW_CHANNELS: u32 = 8;
/// Where SNW_CHANNEL(n) puts the channel within the flags.
pub const SNW_CHANNEL_SHIFT: u32 = 8;

/// `server_flags` are those that only a server may give, if this is one.
pub(super) fn send_options(flags: u32, server_flags: u32) -> Result<SendOptions> {
    const DELIVERIES: u32 = SNW_UNRELIABLE | SNW_REPEATED | SNW_UNORDERED;
    check_flags("flags", flags, DELIVERIES | server_flags | u32::from(u8::MAX) << SNW_CHANNEL_SHIFT)?;
    let delivery = match flags & DELIVERIES {
        0 => Delivery::Reliable,
        SNW_UNRELIABLE => Delivery::Unreliable,
        SNW_REPEATED => Delivery::Repeated,
        SNW_UNORDERED => Delivery::Unordered,
        _ => {
            return Err(error!(
                Argument,
                "a message is at most one of SNW_UNRELIABLE, SNW_REPEATED and SNW_UNORDERED"
            ));
        }
    };
    Ok(SendOptions {
        delivery,
        channel: (flags >> SNW_CHANNEL_SHIFT) as u8,
        timed: flags & SNW_TIMED != 0,
        skip_full: flags & SNW_SKIP_FULL != 0,
    })
}

/// Queues a message for one client. `flags`: at most one of SNW_CHANNEL(n), SNW_UNORDERED, SNW_UNRELIABLE and
/// SNW_REPEATED; SNW_TIMED; SNW_SKIP_FULL. With none, it arrives once, and in order on channel 0. Each client
/// has a queue for each channel and one for unordered messages, of 4,096 unacked messages or 6 MiB each, and
/// one of 1,024 unreliable messages. Returns 0, or 1 if SNW_SKIP_FULL skipped the client. Errors: NOT_FOUND,
/// STATE (not accepted yet), LIMIT (too large), FULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_send(
    server: *mut snw_server,
    client: snw_client_id,
    data: *const c_void,
    length: usize,
    flags: u32,
) -> i32 {
    // SAFETY: unless null, `server` is a live handle; `data` has `length` readable bytes.
    unsafe { send(server, || Ok(Recipients::Client(ClientId(client))), data, length, flags) }
}

/// Queues a message for every client that has a slot, in the queues that snw_server_send fills. `flags`: at
/// most one of SNW_CHANNEL(n), SNW_UNORDERED, SNW_UNRELIABLE and SNW_REPEATED; SNW_TIMED; SNW_SKIP_FULL. If
/// one's queue is full, nobody gets it; with SNW_SKIP_FULL the others do, and it returns how many were
/// skipped. Errors: LIMIT, FULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_broadcast(
    server: *mut snw_server,
    data: *const c_void,
    length: usize,
    flags: u32,
) -> i32 {
    // SAFETY: unless null, `server` is a live handle; `data` has `length` readable bytes.
    unsafe { send(server, || Ok(Recipients::All), data, length, flags) }
}

/// Queues a message for whoever sees an entity at their next snapshot, or, if it is destroyed before that,
/// saw it at their last. `flags`: SNW_UNRELIABLE or SNW_REPEATED; SNW_TIMED. Up to 16,384 such messages are sent a
/// second. SNW_SKIP_FULL has no effect. Errors: NOT_FOUND, LIMIT, FULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_send_to_viewers(
    server: *mut snw_server,
    entity: u32,
    data: *const c_void,
    length: usize,
    flags: u32,
) -> i32 {
    // SAFETY: unless null, `server` is a live handle; `data` has `length` readable bytes.
    unsafe { send(server, || Ok(Recipients::ViewersOf(entity)), data, length, flags) }
}

/// Queues a message for clients with a viewpoint within `range` of `position`, three floats. `flags`:
/// SNW_UNRELIABLE or SNW_REPEATED; SNW_TIMED. SNW_SKIP_FULL has no effect. Up to 16,384 such messages are
/// sent a second. Beyond half the range ever fewer get it, and none who is at the bandwidth limit. Errors:
/// LIMIT, FULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_send_near(
    server: *mut snw_server,
    position: *const f32,
    range: f32,
    data: *const c_void,
    length: usize,
    flags: u32,
) -> i32 {
    // SAFETY: unless null, `server` is a live handle; `position` has three floats; `data` has `length`
    // readable bytes.
    unsafe {
        send(server, || Ok(Recipients::Near(position_at("position", position)?, range)), data, length, flags)
    }
}

/// # Safety
/// `server` is null or a live handle, and `data` is null or has `length` readable bytes.
unsafe fn send(
    server: *mut snw_server,
    to: impl FnOnce() -> Result<Recipients>,
    data: *const c_void,
    length: usize,
    flags: u32,
) -> i32 {
    // SAFETY: `server` is null or a live handle, and `data` is null or has `length` readable bytes.
    unsafe {
        call(server, |server| {
            server.send_with(
                to()?,
                send_options(flags, SNW_TIMED | SNW_SKIP_FULL)?,
                bytes("data", data, length)?,
            )
        })
    }
}

/// Queues a message for the server. `flags`: at most one of SNW_CHANNEL(n), SNW_UNORDERED, SNW_UNRELIABLE and
/// SNW_REPEATED. With none, it arrives once, and in order on channel 0. There is a queue for each channel and
/// one for unordered messages, of 4,096 unacked messages or 6 MiB each, and one of 1,024 unreliable messages.
/// Errors: STATE, LIMIT (too large), FULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_client_send(
    client: *mut snw_client,
    data: *const c_void,
    length: usize,
    flags: u32,
) -> i32 {
    // SAFETY: unless null, `client` is a live handle; `data` has `length` readable bytes.
    unsafe { call(client, |client| client.send_with(send_options(flags, 0)?, bytes("data", data, length)?)) }
}
