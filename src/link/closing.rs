//! The orderly end of a session: deliver what is queued, then repeat the farewell until it is echoed.

use super::{Farewell, Link, Outbound};
use crate::time::{MILLISECOND, Micros, SECOND};

const DRAIN_TIME: Micros = SECOND;
const FAREWELL_INTERVAL: Micros = 50 * MILLISECOND;
const FAREWELL_COPIES: u32 = 10;

pub struct Closing {
    pub farewell: Farewell,
    drain_until: Micros,
    next_copy: Micros,
    copies_left: u32,
}

impl Closing {
    pub fn new(now: Micros, farewell: Farewell) -> Self {
        Self { farewell, drain_until: now + DRAIN_TIME, next_copy: now, copies_left: FAREWELL_COPIES }
    }

    /// Sends what is due. Returns when to call again, or `None` when it is over.
    pub fn update(&mut self, now: Micros, link: &mut Link, outbound: &mut Outbound) -> Option<Micros> {
        if now < self.drain_until && !link.is_drained() {
            link.flush(now, outbound);
            return Some(link.deadline(now, false).min(self.drain_until));
        }
        if now >= self.next_copy {
            link.send_close(now, &self.farewell, outbound);
            self.next_copy = now + FAREWELL_INTERVAL;
            self.copies_left = self.copies_left.saturating_sub(1);
        }
        (self.copies_left > 0).then_some(self.next_copy)
    }
}
