//! Hides the uneven arrival of a client's commands from those who watch what it controls.
//!
//! It is a jitter buffer that holds nothing back: the states go out at once, marked with how late to show them. A tick
//! with more than a tick's worth of commands adds to that lag, and one with less uses it up.

use crate::time::{MILLISECOND, Micros, SECOND};

/// The lag is sent as milliseconds in a signed byte.
const MAX_LAG: Micros = 120 * MILLISECOND;
/// Lag that one or two of these have not needed is given back.
const WINDOW: Micros = SECOND / 2;
/// It is given back by showing the path faster by one part in this many.
const SPEED_UP: Micros = 16;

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
        let spare = self.least[0].min(self.least[1]).min(commanded / SPEED_UP);
        self.lag = (self.lag + commanded - tick_length - spare).clamp(0, MAX_LAG);
        self.least = [(self.least[0] - spare).min(self.lag), self.least[1] - spare];
        self.window_age += tick_length;
        if self.window_age >= WINDOW {
            self.least = [self.lag, self.least[0]];
            self.window_age = 0;
        }
        (((self.lag * tick_interval / tick_length).min(MAX_LAG) + MILLISECOND / 2) / MILLISECOND) as i8
    }
}

/// The usual time between commits on the link's clock, which grows when the server is overloaded.
pub struct TickLength {
    average: Micros,
}

impl TickLength {
    /// A longer gap is a stall, which says nothing of the load, and counts as this many ticks.
    const LONGEST_GAP: Micros = 4;
    /// The ticks that are averaged, so that catching up after a stall hardly shows.
    const SMOOTHING: Micros = 16;
    /// Ticks that are long by less than one part in this many are timer noise.
    const TOLERANCE: Micros = 50;

    pub fn new(tick_interval: Micros) -> Self {
        Self { average: tick_interval }
    }

    /// Takes the time since the last commit, and returns the length to assume for this tick.
    #[inline]
    pub fn update(&mut self, passed: Micros, tick_interval: Micros) -> Micros {
        let passed = passed.min(Self::LONGEST_GAP * tick_interval);
        self.average = (self.average + (passed - self.average) / Self::SMOOTHING).max(tick_interval);
        let is_overloaded = self.average > tick_interval + tick_interval / Self::TOLERANCE;
        if is_overloaded { self.average } else { tick_interval }
    }
}
