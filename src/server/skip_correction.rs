//! Hides the uneven arrival of a client's commands from those who watch what it controls.
//!
//! It is a jitter buffer that holds nothing back: the states go out at once, marked with how late to show them. A tick
//! with more than a tick's worth of commands adds to that lag, and one with less uses it up.

use crate::time::{MILLISECOND, Micros, SECOND};

const MAX_LAG: Micros = 120 * MILLISECOND;
/// Lag that one or two of these have not needed is given back.
const WINDOW: Micros = SECOND / 2;
/// It is given back by showing the path faster by one part in this many.
const HASTE: Micros = 16;

#[derive(Default)]
pub struct SkipCorrection {
    lag: Micros,
    /// The least lag of this window and of the one before, and how far this one has come.
    least: [Micros; 2],
    window_age: Micros,
}

impl SkipCorrection {
    /// Ends a tick that usually takes `tick_length`, and in which commands covered `commanded`.
    /// Returns the lag in milliseconds of ticks that take `tick_interval`.
    pub fn end_tick(&mut self, commanded: Micros, tick_length: Micros, tick_interval: Micros) -> i8 {
        let spare = self.least[0].min(self.least[1]).min(commanded / HASTE);
        self.lag = (self.lag + commanded - tick_length - spare).clamp(0, MAX_LAG);
        self.least = [(self.least[0] - spare).min(self.lag), self.least[1] - spare];
        self.window_age += tick_length;
        if self.window_age >= WINDOW {
            self.least = [self.lag, self.least[0]];
            self.window_age = 0;
        }
        ((self.lag * tick_interval / tick_length + MILLISECOND / 2) / MILLISECOND) as i8
    }
}
