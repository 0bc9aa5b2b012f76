//! The orderly end of a session: deliver what is queued, then repeat the close until it is echoed.

use super::{CloseReason, Link, Outbound};
use crate::time::{MILLISECOND, Micros, SECOND};

const DRAIN_TIME: Micros = SECOND;
const CLOSE_INTERVAL: Micros = 50 * MILLISECOND;
const CLOSE_COPIES: u32 = 10;

pub struct Closing {
    pub close_reason: CloseReason,
    drain_until: Micros,
    next_copy: Micros,
    copies_left: u32,
}

impl Closing {
    pub fn new(now: Micros, close_reason: CloseReason) -> Self {
        Self { close_reason, drain_until: now + DRAIN_TIME, next_copy: now, copies_left: CLOSE_COPIES }
    }

    /// Sends what is due. Returns when to call again, or `None` when it is over.
    pub fn update(&mut self, now: Micros, link: &mut Link, outbound: &mut Outbound) -> Option<Micros> {
        if now < self.drain_until && !link.channels().is_drained() {
            link.flush(now, outbound);
            return Some(link.deadline(now).min(self.drain_until));
        }
        if now >= self.next_copy {
            link.send_close(now, &self.close_reason, outbound);
            self.next_copy = now + CLOSE_INTERVAL;
            self.copies_left = self.copies_left.saturating_sub(1);
        }
        (self.copies_left > 0).then_some(self.next_copy)
    }
}
