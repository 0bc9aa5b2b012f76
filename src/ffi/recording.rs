//! Recording and playback.

use std::ffi::c_char;

use super::boundary::{Growable, Output, copy_text, growable, optional_text};
use super::endpoints::{snw_client, snw_server};
use super::handle::call;
use crate::Host;
use crate::endpoint::Endpoint;
use crate::error::{Error, Result};

/// A bit of `snw_playback.flags`: it holds a server's whole world, rather than one client's view.
pub const SNW_WHOLE_WORLD: u32 = 1;

/// Where playback stands. Tick t of the present level lies at the position (t - first_tick) * tick_interval.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct snw_playback {
    pub size: u32,
    /// SNW_WHOLE_WORLD.
    pub flags: u32,
    pub position: i64,
    /// The position of the end, as the file was when it was opened.
    pub duration: i64,
    /// It is 0 if the level has numbered its ticks anew, so that it would be negative.
    pub first_tick: u64,
    pub speed: f64,
    /// Empty, or the first cut or damage found so far. Play goes on from the next keyframe after damage.
    pub fault: [c_char; 128],
    /// The length of a tick at the recording's start. Positions count every tick as this long, even after
    /// snw_server_set_tick_rate; the speed of play follows the true rate.
    pub tick_interval: i64,
}

growable!(snw_playback = 176);

fn record<E: Endpoint>(host: &mut Host<E>, path: Option<&str>) -> Result<()> {
    match path {
        Some(path) => host.start_recording(path.as_ref()),
        None => host.stop_recording(),
    }
}

/// Starts recording to a new file: every entity with its private fields, the table, the levels, the effects, and
/// the messages that are not for one client. NULL finishes the file, as destroying does. It never replaces a file. If
/// a later write fails, SNW_EVENT_RECORDING_FAILED follows. Errors: STATE (recording already), SYSTEM.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_record(server: *mut snw_server, path: *const c_char) -> i32 {
    // SAFETY: unless null, `server` is a live handle; `path` ends with a zero.
    unsafe { call(server, |server| record(server, optional_text("path", path)?)) }
}

/// Starts recording all that the client gets but transfers to a new file, from any moment. Its predictions
/// are not recorded. NULL finishes the file, as destroying does. It never replaces a file. If a later write
/// fails, SNW_EVENT_RECORDING_FAILED follows. Errors: STATE (recording already, or playing a recording), SYSTEM.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_client_record(client: *mut snw_client, path: *const c_char) -> i32 {
    // SAFETY: unless null, `client` is a live handle; `path` ends with a zero.
    unsafe { call(client, |client| record(client, optional_text("path", path)?)) }
}

/// Gives the position, duration and speed of playback. Errors: STATE (no `recording` in the config).
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_client_playback(client: *mut snw_client, playback: *mut snw_playback) -> i32 {
    // SAFETY: unless null, `client` is a live handle; `playback` is writable for its `size`.
    unsafe {
        call(client, |client| {
            let output = Output::new(playback)?;
            let status = client.playback()?;
            let mut given = snw_playback {
                flags: SNW_WHOLE_WORLD * u32::from(status.whole_world),
                position: status.position,
                duration: status.duration,
                first_tick: status.first_tick,
                speed: status.speed,
                tick_interval: status.tick_interval,
                ..snw_playback::zeroed()
            };
            copy_text(status.fault.as_ref().map_or("", Error::message), &mut given.fault);
            Ok(output.write(given))
        })
    }
}

/// Sets the speed of playback, from 0, which pauses, to 1,000. It starts at 1. Errors: STATE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_client_set_speed(client: *mut snw_client, speed: f64) -> i32 {
    // SAFETY: `client` is null or a live handle, and the call takes no other pointer.
    unsafe { call(client, |client| client.set_speed(speed)) }
}

/// Moves playback to a position, clamped to the recording. Events then tell of the entities, table values and
/// level that differ. Messages on the way are skipped, unless it moves forward by a second or less. Errors:
/// STATE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_client_seek(client: *mut snw_client, position: i64) -> i32 {
    // SAFETY: `client` is null or a live handle, and the call takes no other pointer.
    unsafe { call(client, |client| client.seek(position)) }
}
