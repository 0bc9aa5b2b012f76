//! A client's settings for hiding latency.

use crate::error::Result;
use crate::settings::check_range;
use crate::time::{MILLISECOND, Micros, SECOND};

/// How a client hides latency. Start from [`Smoothing::default`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Smoothing {
    /// False draws the newest states as they are.
    pub interpolate: bool,
    /// How far behind the snapshots' usual arrival to draw, up to 2 s; `None` picks it from the jitter and loss.
    pub delay: Option<Micros>,
    /// The most that a picked delay may be, up to 2 s.
    pub max_delay: Micros,
    /// Added to the delay, within a second either way.
    pub nudge: Micros,
    /// How far past its data an entity may be carried, up to a second.
    pub max_extrapolation: Micros,
    /// How long a prediction error takes to fade, up to 10 s.
    pub error_time: Micros,
    /// An error longer than this, in any blended field but an angle, is not smoothed.
    pub snap_distance: f64,
    /// How long an entity takes to go from interpolated to predicted or back, up to 10 s. With `None` it is twice
    /// the time by which prediction leads the view, or none if `error_time` is 0.
    pub switch_time: Option<Micros>,
}

impl Default for Smoothing {
    fn default() -> Self {
        Self {
            interpolate: true,
            delay: None,
            max_delay: 1500 * MILLISECOND,
            nudge: 0,
            max_extrapolation: 100 * MILLISECOND,
            error_time: 100 * MILLISECOND,
            snap_distance: f64::INFINITY,
            switch_time: None,
        }
    }
}

impl Smoothing {
    pub(super) fn check(&self) -> Result<()> {
        check_range("delay", self.delay.unwrap_or(0), 0..=2 * SECOND)?;
        check_range("max_delay", self.max_delay, 0..=2 * SECOND)?;
        check_range("nudge", self.nudge, -SECOND..=SECOND)?;
        check_range("max_extrapolation", self.max_extrapolation, 0..=SECOND)?;
        check_range("error_time", self.error_time, 0..=10 * SECOND)?;
        check_range("switch_time", self.switch_time.unwrap_or(0), 0..=10 * SECOND)?;
        check_range("snap_distance", self.snap_distance, 0.0..=f64::INFINITY)
    }

    /// In twice the `lead`, an entity that switches moves at a half or one and a half times its speed, and never back.
    pub(super) fn switch_time_for(&self, lead: Micros) -> Micros {
        let usual = if self.error_time == 0 { 0 } else { (2 * lead).clamp(100 * MILLISECOND, 4 * SECOND) };
        self.switch_time.unwrap_or(usual)
    }
}
