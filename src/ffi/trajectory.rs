//! Trajectories.

use super::boundary::{load, store};
use super::handle::guard;
use crate::Trajectory;
use crate::error::error;

/// A value of `snw_trajectory.kind`: it stays at `base`.
pub const SNW_TRAJECTORY_STATIONARY: u32 = 0;
/// A value of `snw_trajectory.kind`: it moves by `delta` a second.
pub const SNW_TRAJECTORY_LINEAR: u32 = 1;
/// A value of `snw_trajectory.kind`: it moves by `delta` a second, from `start` until `duration` has passed.
pub const SNW_TRAJECTORY_LINEAR_STOP: u32 = 2;
/// A value of `snw_trajectory.kind`: it swings by `delta` about `base`, once every `duration`.
pub const SNW_TRAJECTORY_SINE: u32 = 3;
/// A value of `snw_trajectory.kind`: it starts at velocity `delta` and accelerates by `gravity`.
pub const SNW_TRAJECTORY_GRAVITY: u32 = 4;

/// A path that costs no bytes while it is followed. Embed it in an entity, register it with
/// SNW_TRAJECTORY, and evaluate it at the view time. This struct never grows.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct snw_trajectory {
    /// The game time at which it is at `base`.
    pub start: i64,
    pub duration: i64,
    pub base: [f32; 3],
    pub delta: [f32; 3],
    pub gravity: [f32; 3],
    pub kind: u32,
}

impl From<snw_trajectory> for Trajectory {
    fn from(snw_trajectory { start, duration, base, delta, gravity, kind }: snw_trajectory) -> Self {
        Self { start, duration, base, delta, gravity, kind }
    }
}

/// Writes three floats each of position and velocity at a game time. Either may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_trajectory_evaluate(
    trajectory: *const snw_trajectory,
    time: i64,
    position: *mut f32,
    velocity: *mut f32,
) -> i32 {
    // SAFETY: unless null, `trajectory` is a whole `snw_trajectory`; `position` has room for three floats;
    // `velocity` has room for three floats. The trajectory is copied before either is written.
    unsafe {
        guard(std::ptr::null_mut(), || {
            let trajectory = Trajectory::from(load("trajectory", trajectory)?);
            let evaluated = trajectory.evaluate(time).ok_or_else(|| error!(Argument, "unknown kind"))?;
            for (out, vector) in [(position, evaluated.0), (velocity, evaluated.1)] {
                if !out.is_null() {
                    store("a vector", out.cast(), vector)?;
                }
            }
            Ok(())
        })
    }
}

/// Rounds `base` and `delta` to whole numbers, which take about half the bytes. Call it at spawn.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_trajectory_snap(trajectory: *mut snw_trajectory) -> i32 {
    // SAFETY: unless null, `trajectory` is a writable `snw_trajectory`, which `load` checks before it is
    // written.
    unsafe {
        guard(std::ptr::null_mut(), || {
            let mut snapped = Trajectory::from(load("trajectory", trajectory)?);
            snapped.snap();
            (*trajectory).base = snapped.base;
            (*trajectory).delta = snapped.delta;
            Ok(())
        })
    }
}
