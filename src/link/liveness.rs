//! The two ways in which a wait ends without progress: the peer is silent, or the path keeps losing one thing.

use super::limits::KEEP_ALIVE_INTERVAL;
use crate::time::{Micros, SECOND};

/// Even at 70% loss, so many tries in a row fail only once in 90,000 times.
const STUCK_LOSSES: u32 = 32;
/// More than chance explains on a playable link.
const SUSPECT_LOSSES: u32 = 6;
/// Long enough for datagrams to have shrunk to a size that the path may carry.
const STUCK_TIME: Micros = 10 * SECOND;

/// How long the peer has been silent, counting only time in which this side was listening.
#[derive(Clone, Copy)]
pub struct Silence {
    since: Micros,
    checked_at: Micros,
}

impl Silence {
    pub fn new(now: Micros) -> Self {
        Self { since: now, checked_at: now }
    }

    #[inline]
    pub fn end(&mut self, at: Micros) {
        self.since = self.since.max(at);
    }

    /// Notes that this side is running. Of a pause of its own, as for loading, only a quarter of the timeout counts. So
    /// no single stall ends a session, and an engine that calls seldom still drops a dead peer.
    #[inline]
    pub fn check(&mut self, now: Micros, timeout: Micros) {
        let pause = now - std::mem::replace(&mut self.checked_at, now);
        let excused = pause - (timeout / 4).max(KEEP_ALIVE_INTERVAL);
        if excused > 0 {
            self.since = (self.since + excused).min(now);
        }
    }

    #[inline]
    pub fn since(&self) -> Micros {
        self.since
    }
}

/// Trips when something is proved lost again and again, which means that other datagrams do arrive.
#[derive(Clone, Copy, Default)]
pub struct Watchdog {
    losses: u32,
    first_loss: Micros,
    last_loss: Micros,
}

impl Watchdog {
    #[inline]
    pub fn on_progress(&mut self) {
        self.losses = 0;
    }

    /// Losses that one ack proves count once, since an outage would explain them all.
    pub fn on_loss(&mut self, now: Micros) {
        if self.losses == 0 {
            self.first_loss = now;
        } else if now == self.last_loss {
            return;
        }
        self.losses += 1;
        self.last_loss = now;
    }

    #[inline]
    pub fn is_suspicious(&self) -> bool {
        self.losses >= SUSPECT_LOSSES
    }

    #[inline]
    pub fn has_tripped(&self) -> bool {
        self.losses >= STUCK_LOSSES && self.last_loss - self.first_loss >= STUCK_TIME
    }
}
