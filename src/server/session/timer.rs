//! The link's clock, and when the connections next need service.

use crate::time::Micros;

pub struct ServiceTimer {
    now: Micros,
    deadline: Micros,
}

impl ServiceTimer {
    pub fn new() -> Self {
        Self { now: 0, deadline: Micros::MAX }
    }

    #[inline]
    pub fn now(&self) -> Micros {
        self.now
    }

    #[inline]
    pub fn deadline(&self) -> Micros {
        self.deadline
    }

    #[inline]
    pub fn advance(&mut self, now: Micros) {
        self.now = now;
    }

    /// Asks for service at the next flush.
    #[inline]
    pub fn wake(&mut self) {
        self.deadline = self.now;
    }

    /// Asks for service no later than `deadline`.
    #[inline]
    pub fn wake_by(&mut self, deadline: Micros) {
        self.deadline = self.deadline.min(deadline);
    }

    /// Replaces the deadline, once every connection has been served.
    #[inline]
    pub fn restart(&mut self, deadline: Micros) {
        self.deadline = deadline;
    }
}
