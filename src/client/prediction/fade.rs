//! How far from its true state an entity is drawn, while that shrinks to nothing.

use crate::schema::{Blender, Offsets};
use crate::time::Micros;

#[derive(Default)]
pub struct Fade {
    offsets: Offsets,
    /// Of the game time that the entity is drawn for.
    time_offset: f64,
    started_at: Micros,
    length: Micros,
}

impl Fade {
    /// How much of it still shows.
    pub fn share(&self, now: Micros) -> f64 {
        if self.length == 0 {
            return 0.0;
        }
        (1.0 - (now - self.started_at).max(0) as f64 / self.length as f64).max(0.0)
    }

    pub fn clear(&mut self) {
        self.offsets.clear();
        self.time_offset = 0.0;
        self.length = 0;
    }

    /// Lets what is left take `length` from now.
    pub fn restart(&mut self, now: Micros, length: Micros) {
        let share = self.share(now);
        self.offsets.scale(share);
        self.time_offset *= share;
        self.started_at = now;
        self.length = length;
    }

    /// Adds how far the struct `shown` lies from `actual`. Returns the longest offset of any field but an angle.
    pub fn add(&mut self, blender: &Blender, shown: &[u8], actual: &[u8]) -> f64 {
        blender.add_errors(shown, actual, &mut self.offsets).sqrt()
    }

    pub fn add_time(&mut self, offset: Micros) {
        self.time_offset += offset as f64;
    }

    pub fn shift(&self, blender: &Blender, now: Micros, state: &mut [u8]) {
        blender.shift(&self.offsets, self.share(now), state);
    }

    pub fn time_shift(&self, now: Micros) -> Micros {
        (self.time_offset * self.share(now)) as Micros
    }
}
