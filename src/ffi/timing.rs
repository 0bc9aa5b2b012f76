//! Client: frames, smoothing and the lagometer.

use super::boundary::{Buffer, Growable, Output, check_flags, growable, input, unless_zero};
use super::endpoints::snw_client;
use super::handle::call;
use crate::Smoothing;
use crate::error::error;

/// For a time in snw_smoothing: none at all, where 0 would mean the default.
pub const SNW_ZERO: i64 = -1;

/// A bit of `snw_smoothing.flags`: reads give the newest states as they are.
pub const SNW_NO_INTERPOLATION: u32 = 1;
/// A bit of `snw_frame.flags`: the view time is past the newest tick received.
pub const SNW_FRAME_EXTRAPOLATED: u32 = 1;

/// A graph of snw_client_lagometer: for each frame, the time of data in hand; negative while extrapolating.
pub const SNW_LAG_FRAMES: u32 = 0;
/// A graph of snw_client_lagometer: for each snapshot datagram, the round trip, SNW_LAG_LOST or
/// SNW_LAG_DEFERRED.
pub const SNW_LAG_SNAPSHOTS: u32 = 1;
/// A sample of the graph SNW_LAG_SNAPSHOTS: the datagram was lost.
pub const SNW_LAG_LOST: i32 = -1;
/// A sample of the graph SNW_LAG_SNAPSHOTS: something was deferred by the bandwidth limit.
pub const SNW_LAG_DEFERRED: i32 = -2;
/// The samples that each graph of snw_client_lagometer keeps.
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
    /// How long an entity takes to go from interpolated to predicted or back, up to 10 s, or SNW_ZERO. Default: twice
    /// the time by which prediction leads the view, within 0.1 to 4 s, or none if `error_time` is SNW_ZERO.
    pub switch_time: i64,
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
    /// The tick at or before the view time.
    pub tick: u64,
    /// How far the view time lies from `tick` toward the next, from 0 to 1.
    pub fraction: f64,
    /// How far the view time trails the snapshots' usual arrival.
    pub delay: i64,
    /// With SNW_HOLD_COMMANDS: the tick that the next command is for.
    pub command_tick: u64,
    /// With SNW_HOLD_COMMANDS: how far the command clock lies into its tick.
    pub command_fraction: f64,
    /// With SNW_HOLD_COMMANDS: how many commands to make now.
    pub commands_due: u32,
    pub reserved: u32,
}

growable!(snw_smoothing = 64, snw_frame = 64);

/// Fixes the view time for this frame; call it after polling. From the level's first call on, reads are
/// interpolated, and entity events and timed messages wait for the view time. `frame` may be NULL.
/// Errors: STATE (before SNW_EVENT_READY), HOOK, VALUE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_client_frame(client: *mut snw_client, frame: *mut snw_frame) -> i32 {
    // SAFETY: unless null, `client` is a live handle; `frame` is writable for its `size`.
    unsafe {
        call(client, |client| {
            let out = Output::optional(frame)?;
            let frame = client.frame()?;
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
            if let Some(out) = out {
                out.write(written);
            }
            Ok(())
        })
    }
}

/// Replaces all the smoothing settings, at any time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_client_set_smoothing(
    client: *mut snw_client,
    smoothing: *const snw_smoothing,
) -> i32 {
    // SAFETY: unless null, `client` is a live handle; `smoothing` is readable for its `size`.
    unsafe {
        call(client, |client| {
            let given = input(smoothing)?;
            let mut smoothing = Smoothing::default();
            check_flags("flags", given.flags, SNW_NO_INTERPOLATION)?;
            let time = |given: i64| (given != 0).then_some(if given == SNW_ZERO { 0 } else { given });
            smoothing.interpolate = given.flags == 0;
            smoothing.delay = time(given.delay);
            smoothing.nudge = given.nudge;
            smoothing.max_extrapolation =
                time(given.max_extrapolation).unwrap_or(smoothing.max_extrapolation);
            smoothing.max_delay = time(given.max_delay).unwrap_or(smoothing.max_delay);
            smoothing.error_time = time(given.error_time).unwrap_or(smoothing.error_time);
            smoothing.switch_time = time(given.switch_time);
            unless_zero(&mut smoothing.snap_distance, given.snap_distance);
            client.set_smoothing(smoothing)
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
    // SAFETY: unless null, `client` is a live handle; `samples` has room for `capacity` numbers.
    unsafe {
        call(client, |client| {
            let graph = client
                .lagometer()
                .into_iter()
                .nth(graph as usize)
                .ok_or_else(|| error!(Argument, "unknown graph {graph}"))?;
            Ok(Buffer::new("samples", samples, capacity)?.fill(|add| graph.for_each(add)))
        })
    }
}
