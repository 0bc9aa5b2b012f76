//! Joins, levels, content, the keyed table and shutdown.

use std::ffi::{c_char, c_void};

use super::basics::SNW_NONE;
use super::boundary::{
    Output, bytes, check_flags, copy_out, copy_text, growable, input, inputs, optional_text,
};
use super::endpoints::{snw_client, snw_client_id, snw_server};
use super::handle::call;
use super::messages::SNW_TIMED;
use crate::error::{Result, error};
use crate::{ClientId, Content, Level, Reason};

/// A bit of `snw_level.flags`: a client whose content differs stays, loading, so that the engine can send
/// it what it lacks. Otherwise it is disconnected.
pub const SNW_ALLOW_DOWNLOADS: u32 = 1;

/// A file, or anything else that server and client must agree on.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct snw_content {
    pub size: u32,
    /// Any digest that both sides compute alike, such as snw_digest's.
    pub digest: [u8; 32],
    /// From a server it is any text: never use it as a path unchecked.
    pub name: [c_char; 256],
}

/// What a server says of its level.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct snw_level {
    pub size: u32,
    /// SNW_ALLOW_DOWNLOADS.
    pub flags: u32,
    /// Up to 63 bytes, or NULL.
    pub name: *const c_char,
    /// Up to 4,096 things that a client must have.
    pub contents: *const snw_content,
    pub content_count: usize,
}

growable!(snw_content = 292, snw_level = 32);

/// # Safety
/// `contents` is null or points at `count` structs.
pub(super) unsafe fn contents_at(contents: *const snw_content, count: usize) -> Result<Vec<Content>> {
    let convert = |content: snw_content| {
        let name =
            content.name.iter().take_while(|&&byte| byte != 0).map(|byte| byte.to_ne_bytes()[0]).collect();
        Ok(Content {
            name: String::from_utf8(name).map_err(|_| error!(Argument, "a content's name is not UTF-8"))?,
            digest: content.digest,
        })
    };
    // SAFETY: `contents` is null or has `count` structs of the first one's `size`, which hold no pointers.
    unsafe { inputs(contents, count) }?.into_iter().map(convert).collect()
}

fn table_key(key: u32) -> Result<u16> {
    u16::try_from(key).map_err(|_| error!(Limit, "key {key} is beyond the table's 65,536"))
}

/// Answers SNW_EVENT_JOIN, now or later: the client gets `slot`, reserved or not, or with SNW_NONE the lowest
/// open one. Errors: NOT_FOUND, STATE, FULL (it is taken, or none is open), LIMIT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_accept(server: *mut snw_server, client: snw_client_id, slot: u32) -> i32 {
    // SAFETY: `server` is null or a live handle, and the call takes no other pointer.
    unsafe { call(server, |server| server.accept(ClientId(client), (slot != SNW_NONE).then_some(slot))) }
}

/// Answers SNW_EVENT_JOIN, now or later, by turning the client away. `reason` is SNW_REASON_REFUSED, _FULL,
/// _VERSION or _CONTENT; `text` may be NULL and is cut to 255 bytes. Errors: NOT_FOUND, STATE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_refuse(
    server: *mut snw_server,
    client: snw_client_id,
    reason: u32,
    text: *const c_char,
) -> i32 {
    // SAFETY: unless null, `server` is a live handle; `text` ends with a zero.
    unsafe {
        call(server, |server| {
            server.refuse(
                ClientId(client),
                Reason::from_number(reason),
                optional_text("text", text)?.unwrap_or_default(),
            )
        })
    }
}

/// Ends every session after delivering its messages, and turns later joins away. `text` may be NULL.
/// Returns how many sessions are still ending: poll and call it again until that is 0, about 2 s at most.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_shutdown(server: *mut snw_server, text: *const c_char) -> i32 {
    // SAFETY: unless null, `server` is a live handle; `text` ends with a zero.
    unsafe { call(server, |server| Ok(server.shutdown(optional_text("text", text)?.unwrap_or_default()))) }
}

/// Starts a level. Every entity, the map and all viewpoints go; each client gets SNW_EVENT_LEVEL and is
/// READY again. The table stays, and game time may start anywhere. Call it before a load that blocks: clients
/// then wait up to `loading_timeout` for the server. Errors: LIMIT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_set_level(server: *mut snw_server, level: *const snw_level) -> i32 {
    // SAFETY: unless null, `server` is a live handle; `level` is readable for its `size`, with a live name
    // and contents.
    unsafe {
        call(server, |server| {
            let level = input(level)?;
            check_flags("flags", level.flags, SNW_ALLOW_DOWNLOADS)?;
            let name = optional_text("name", level.name)?.unwrap_or_default().into();
            let contents = contents_at(level.contents, level.content_count)?;
            server.set_level(&Level { name, contents, allows_downloads: level.flags != 0 })
        })
    }
}

/// Copies one entry of the level's content list, from index 0 on: 1 if there is one, else 0. Errors: STATE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_client_content(
    client: *mut snw_client,
    index: u32,
    content: *mut snw_content,
) -> i32 {
    // SAFETY: unless null, `client` is a live handle; `content` is writable for its `size`.
    unsafe {
        call(client, |client| {
            let out = Output::new(content)?;
            let Some(listed) = client.level()?.contents.get(index as usize) else {
                return Ok(false);
            };
            let mut written = snw_content { size: 0, digest: listed.digest, name: [0; _] };
            copy_text(&listed.name, &mut written.name);
            out.write(written);
            Ok(true)
        })
    }
}

/// Says that the level is loaded, with this content: after SNW_EVENT_LEVEL with SNW_MANUAL_READY, or after a
/// download. Returns 1 if that matches the server's list. Else it returns 0, SNW_EVENT_CONTENT names each
/// difference, and the session ends unless the level allows downloads. Call it again only once the content
/// has changed, not from that event, which it would raise anew. Errors: STATE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_client_ready(
    client: *mut snw_client,
    contents: *const snw_content,
    count: usize,
) -> i32 {
    // SAFETY: unless null, `client` is a live handle; `contents` has `count` structs of the first one's
    // `size`.
    unsafe { call(client, |client| client.ready(&contents_at(contents, count)?)) }
}

/// Sets a value of the keyed table (Quake's config strings); an empty one is no value. Each client gets
/// each key's latest value, and all of them before a level. Keys are below 65,536, a value has up to 16 KiB,
/// and all together 1 MiB. `flags`: SNW_TIMED. Errors: LIMIT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_set_table(
    server: *mut snw_server,
    key: u32,
    data: *const c_void,
    length: usize,
    flags: u32,
) -> i32 {
    // SAFETY: unless null, `server` is a live handle; `data` has `length` readable bytes.
    unsafe {
        call(server, |server| {
            check_flags("flags", flags, SNW_TIMED)?;
            server.set_table(table_key(key)?, bytes("data", data, length)?, flags != 0)
        })
    }
}

/// Copies a value of the keyed table and returns its length; with NULL and 0, only the length. Errors: LIMIT,
/// BUFFER.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_table(
    server: *mut snw_server,
    key: u32,
    data: *mut c_void,
    capacity: usize,
) -> i32 {
    // SAFETY: unless null, `server` is a live handle; `data` has `capacity` writable bytes.
    unsafe { call(server, |server| copy_out(server.table(table_key(key)?), data, capacity)) }
}

/// Copies a value of the keyed table, as of the events polled so far, and returns its length; with NULL and
/// 0, only the length. Errors: LIMIT, BUFFER.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_client_table(
    client: *mut snw_client,
    key: u32,
    data: *mut c_void,
    capacity: usize,
) -> i32 {
    // SAFETY: unless null, `client` is a live handle; `data` has `capacity` writable bytes.
    unsafe { call(client, |client| copy_out(client.table(table_key(key)?), data, capacity)) }
}
