//! Motion as a formula, so that a rocket or a door costs no bytes while it moves.

use crate::schema::{Field, Scalar};
use crate::time::{Micros, SECOND};
use std::mem::offset_of;

/// A path through space. Register it with [`Trajectory::fields`], and evaluate it at the view time.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Trajectory {
    /// The game time at which it is at `base`.
    pub start: Micros,
    /// How long a stopping path moves, or a sine's period.
    pub duration: Micros,
    /// The position at `start`.
    pub base: [f32; 3],
    /// The velocity per second, or a sine's amplitude.
    pub delta: [f32; 3],
    /// The acceleration of a falling path, per second squared.
    pub gravity: [f32; 3],
    /// One of the constants of this type.
    pub kind: u32,
}

impl Trajectory {
    /// Stays at `base`.
    pub const STATIONARY: u32 = 0;
    /// Moves by `delta` a second.
    pub const LINEAR: u32 = 1;
    /// Moves by `delta` a second from `start` until `duration` has passed.
    pub const LINEAR_STOP: u32 = 2;
    /// Swings by `delta` about `base`, once every `duration`.
    pub const SINE: u32 = 3;
    /// Starts at velocity `delta` and accelerates by `gravity`.
    pub const GRAVITY: u32 = 4;

    /// The fields of a trajectory that is member `name`, at `offset`, of an engine's struct.
    pub fn fields(name: &str, offset: usize) -> [Field; 6] {
        let field = |member: &str, within, scalar, count| {
            Field::new(&format!("{name}.{member}"), offset + within, scalar, count)
        };
        [
            field("start", offset_of!(Self, start), Scalar::I64, 1).with(|start| start.time_unit = 1),
            field("duration", offset_of!(Self, duration), Scalar::I64, 1),
            field("base", offset_of!(Self, base), Scalar::F32, 3),
            field("delta", offset_of!(Self, delta), Scalar::F32, 3),
            field("gravity", offset_of!(Self, gravity), Scalar::F32, 3),
            field("kind", offset_of!(Self, kind), Scalar::U32, 1).with(|kind| kind.bits = 4),
        ]
    }

    /// The position and the velocity at a game time; `None` if the kind is unknown.
    pub fn evaluate(&self, time: Micros) -> Option<([f32; 3], [f32; 3])> {
        let seconds = |time: Micros| time as f64 / SECOND as f64;
        let passed = time.saturating_sub(self.start);
        let duration = self.duration.max(0);
        // The factors of `delta` in the position and in the velocity, and the time spent falling.
        let (travel, speed, falling) = match self.kind {
            Self::STATIONARY => (0.0, 0.0, 0.0),
            Self::LINEAR => (seconds(passed), 1.0, 0.0),
            Self::LINEAR_STOP => {
                (seconds(passed.clamp(0, duration)), u8::from((0..duration).contains(&passed)).into(), 0.0)
            }
            Self::SINE if duration == 0 => (0.0, 0.0, 0.0),
            Self::SINE => {
                let pace = std::f64::consts::TAU / seconds(duration);
                let (sine, cosine) = (seconds(passed.rem_euclid(duration)) * pace).sin_cos();
                (sine, cosine * pace, 0.0)
            }
            Self::GRAVITY => (seconds(passed), 1.0, seconds(passed)),
            _ => return None,
        };
        let [base, delta, gravity] =
            [self.base, self.delta, self.gravity].map(|vector| vector.map(f64::from));
        Some((
            std::array::from_fn(|axis| {
                (base[axis] + delta[axis] * travel + gravity[axis] * falling * falling / 2.0) as f32
            }),
            std::array::from_fn(|axis| (delta[axis] * speed + gravity[axis] * falling) as f32),
        ))
    }

    /// Rounds `base` and `delta` to whole numbers, which take about half the bytes.
    pub fn snap(&mut self) {
        // Adding zero turns minus zero, which is no whole number on the wire, into zero.
        for value in self.base.iter_mut().chain(&mut self.delta) {
            *value = value.round() + 0.0;
        }
    }
}
