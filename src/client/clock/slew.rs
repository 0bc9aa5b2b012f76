//! A clock that runs a little fast or slow to meet its target, and never backwards.

use crate::time::{MILLISECOND, Micros};

/// An error shrinks to a third in this time, so even half a second of it is gone within two.
const SETTLING: f64 = 200.0 * MILLISECOND as f64;
/// The most that it runs faster than its target. More would be seen as a lurch.
const MAX_SPEED_UP: f64 = 0.4;
/// Further behind than this, it jumps: catching up would take most of a second.
const JUMP: Micros = 300 * MILLISECOND;

#[derive(Clone, Copy, Default)]
pub struct Slew {
    pub position: Micros,
    updated_at: Option<Micros>,
}

impl Slew {
    /// The target itself moves at `speed`.
    pub fn follow(&mut self, now: Micros, target: Micros, speed: f64) {
        let Some(then) = self.updated_at.replace(now) else {
            self.position = target;
            return;
        };
        let passed = (now - then) as f64;
        let advance = passed * speed;
        let error = (target - self.position) as f64 - advance;
        if error > JUMP as f64 {
            self.position = target;
            return;
        }
        let correction = (error * (passed / SETTLING).min(1.0)).clamp(-advance, MAX_SPEED_UP * advance);
        self.position += (advance + correction).round() as Micros;
    }
}
