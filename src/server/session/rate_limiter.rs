//! Limits how often the server answers peers that it does not know.

use crate::time::{Micros, SECOND};

/// Allows a steady rate, and a burst of a quarter of a second's worth.
#[derive(Default)]
pub struct RateLimiter {
    busy_until: Micros,
}

impl RateLimiter {
    pub fn allows(&mut self, now: Micros, per_second: Micros) -> bool {
        let allowed = self.busy_until - now < SECOND / 4;
        if allowed {
            self.busy_until = self.busy_until.max(now) + SECOND / per_second;
        }
        allowed
    }
}
