//! A client's frame, its smoothing, and what it can tell of lag and mispredictions.

use std::ffi::c_char;

use super::boundary::{
    Growable, Output, array_mut, check_flags, copy_text, fill_list, growable, input, unless_zero,
};
use super::client::snw_client;
use super::handle::call;
use crate::Smoothing;
use crate::error::error;

/// For a time in snw_smoothing: none at all, where 0 would mean the default.
pub const SNW_ZERO: i64 = -1;

/// A bit of `snw_smoothing.flags`: reads give the newest states as they are.
pub const SNW_NO_INTERPOLATION: u32 = 1;
/// A bit of `snw_frame.flags`: the view time is past the newest tick received.
pub const SNW_FRAME_EXTRAPOLATED: u32 = 1;

/// Graphs of the lagometer. FRAMES: for each frame, the time of data in hand; negative while extrapolating.
pub const SNW_LAG_FRAMES: u32 = 0;
/// For each snapshot datagram: the round trip, SNW_LAG_LOST or SNW_LAG_DEFERRED.
pub const SNW_LAG_SNAPSHOTS: u32 = 1;
pub const SNW_LAG_LOST: i32 = -1;
/// The rate made the server put something off.
pub const SNW_LAG_DEFERRED: i32 = -2;
/// The samples that each graph keeps.
pub const SNW_LAG_SAMPLES: usize = 128;

/// How a client hides latency.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct snw_smoothing {
    pub size: u32,
    /// SNW_NO_INTERPOLATION.
    pub flags: u32,
    /// How far behind the snapshots' usual arrival to draw, up to 2 s, or SNW_ZERO. Default: the least
    /// that the measured jitter and loss allow.
    pub delay: i64,
    /// Added to the delay, within a second either way.
    pub nudge: i64,
    /// How far past its data an entity may be carried, up to 1 s, or SNW_ZERO. Default 100 ms.
    pub max_extrapolation: i64,
    /// How long a prediction error takes to fade, up to 10 s, or SNW_ZERO. Default 100 ms.
    pub error_time: i64,
    /// An error longer than this, in any blended field but an angle, is not smoothed. Default: no limit.
    pub snap_distance: f64,
    /// The most that the default delay may grow to, up to 2 s, or SNW_ZERO. Default 1.5 s.
    pub max_delay: i64,
}

/// The times of one frame.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct snw_frame {
    pub size: u32,
    /// SNW_FRAME_EXTRAPOLATED.
    pub flags: u32,
    /// The view time: the game time that reads show. It never goes back, unless game time jumps.
    pub time: i64,
    /// The tick at or before it, and how far it lies toward the next, from 0 to 1.
    pub tick: u64,
    pub fraction: f64,
    /// How far it trails the snapshots' usual arrival.
    pub delay: i64,
    /// With SNW_HOLD_COMMANDS: the tick that the next command is for, how far the command clock lies into
    /// its tick, and how many commands to make now.
    pub command_tick: u64,
    pub command_fraction: f64,
    pub commands_due: u32,
    pub reserved: u32,
}

/// The first differing field of a misprediction.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct snw_misprediction {
    pub size: u32,
    pub entity: u32,
    /// The command after which the two were compared.
    pub command: u64,
    /// The client's value and the server's. For a string or bytes: four bytes as a little-endian number.
    pub predicted: f64,
    pub actual: f64,
    pub field: [c_char; 64],
    /// The index within an array.
    pub element: u32,
    pub reserved: u32,
}

growable!(snw_smoothing = 56, snw_frame = 64, snw_misprediction = 104);

/// Fixes the view time for this frame; call it after polling. From the level's first call on, reads are
/// interpolated, and entity events and timed messages wait for the view time. `frame` may be NULL.
/// Errors: STATE (before SNW_EVENT_READY), HOOK, VALUE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_client_frame(client: *mut snw_client, frame: *mut snw_frame) -> i32 {
    // SAFETY: the pointers are as the header requires.
    unsafe {
        call(client, |client| {
            let (out, frame) = (Output::optional(frame)?, client.frame()?);
            let written = snw_frame {
                flags: if frame.extrapolated { SNW_FRAME_EXTRAPOLATED } else { 0 },
                time: frame.time,
                tick: frame.tick,
                fraction: frame.fraction,
                delay: frame.delay,
                command_tick: frame.command_tick,
                command_fraction: frame.command_fraction,
                commands_due: frame.commands_due,
                ..snw_frame::zeroed()
            };
            Ok(out.into_iter().for_each(|out| out.write(written)))
        })
    }
}

/// Replaces all the smoothing settings, at any time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_client_set_smoothing(
    client: *mut snw_client,
    smoothing: *const snw_smoothing,
) -> i32 {
    // SAFETY: the pointers are as the header requires.
    unsafe {
        call(client, |client| {
            let (given, mut smoothing) = (input(smoothing)?, Smoothing::default());
            check_flags("flags", given.flags, SNW_NO_INTERPOLATION)?;
            let time = |given: i64| (given != 0).then_some(if given == SNW_ZERO { 0 } else { given });
            (smoothing.interpolate, smoothing.delay, smoothing.nudge) =
                (given.flags == 0, time(given.delay), given.nudge);
            smoothing.max_extrapolation =
                time(given.max_extrapolation).unwrap_or(smoothing.max_extrapolation);
            smoothing.max_delay = time(given.max_delay).unwrap_or(smoothing.max_delay);
            smoothing.error_time = time(given.error_time).unwrap_or(smoothing.error_time);
            unless_zero(&mut smoothing.snap_distance, given.snap_distance);
            client.set_smoothing(smoothing)
        })
    }
}

/// Describes the latest misprediction: 1 if there has been one, else 0. `snw_stats.mispredictions` counts them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_client_misprediction(
    client: *mut snw_client,
    misprediction: *mut snw_misprediction,
) -> i32 {
    // SAFETY: the pointers are as the header requires.
    unsafe {
        call(client, |client| {
            let (out, Some(latest)) = (Output::new(misprediction)?, client.misprediction()) else {
                return Ok(false);
            };
            let mut written = snw_misprediction {
                entity: latest.slot,
                command: latest.command,
                predicted: latest.predicted,
                actual: latest.actual,
                element: latest.element as u32,
                ..snw_misprediction::zeroed()
            };
            copy_text(&latest.field, &mut written.field);
            out.write(written);
            Ok(true)
        })
    }
}

/// Lists the samples of SNW_LAG_FRAMES or SNW_LAG_SNAPSHOTS, newest first.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_client_lagometer(
    client: *mut snw_client,
    graph: u32,
    samples: *mut i32,
    capacity: usize,
) -> i32 {
    // SAFETY: the pointers are as the header requires.
    unsafe {
        call(client, |client| {
            let graph = client
                .lagometer()
                .into_iter()
                .nth(graph as usize)
                .ok_or_else(|| error!(Argument, "unknown graph {graph}"))?;
            Ok(fill_list(array_mut("samples", samples, capacity)?, |add| graph.for_each(add)))
        })
    }
}
