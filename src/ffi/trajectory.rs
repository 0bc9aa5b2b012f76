//! Motion as a formula.

use super::boundary::{array, array_mut, place};
use super::handle::guard;
use crate::Trajectory;
use crate::error::error;

/// Values of `snw_trajectory.kind`. STATIONARY: it stays at `base`.
pub const SNW_TRAJECTORY_STATIONARY: u32 = 0;
/// It moves by `delta` a second.
pub const SNW_TRAJECTORY_LINEAR: u32 = 1;
/// The same from `start` until `duration` has passed.
pub const SNW_TRAJECTORY_LINEAR_STOP: u32 = 2;
/// It swings by `delta` about `base`, once every `duration`.
pub const SNW_TRAJECTORY_SINE: u32 = 3;
/// It starts at velocity `delta` and accelerates by `gravity`.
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
    // SAFETY: the pointers are as the header requires; each is borrowed only after the one before is done with.
    unsafe {
        guard(std::ptr::null_mut(), || {
            let trajectory = Trajectory::from(array("trajectory", trajectory, 1)?[0]);
            let evaluated = trajectory.evaluate(time).ok_or_else(|| error!(Argument, "unknown kind"))?;
            for (out, vector) in [(position, evaluated.0), (velocity, evaluated.1)]
                .into_iter()
                .filter(|(out, _)| !out.is_null())
            {
                array_mut("a vector", out, 3)?.copy_from_slice(&vector);
            }
            Ok(())
        })
    }
}

/// Rounds `base` and `delta` to whole numbers, which take about half the bytes. Call it at spawn.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_trajectory_snap(trajectory: *mut snw_trajectory) -> i32 {
    // SAFETY: the pointer is as the header requires.
    unsafe {
        guard(std::ptr::null_mut(), || {
            let trajectory = place("trajectory", trajectory)?;
            let mut snapped = Trajectory::from(*trajectory);
            snapped.snap();
            Ok((trajectory.base, trajectory.delta) = (snapped.base, snapped.delta))
        })
    }
}
