//! The bytes sent in the last second, which no second may have more of than the rate.

use std::collections::VecDeque;

use crate::time::{MILLISECOND, Micros, SECOND};

/// Sends this close together share one entry of the log, which bounds its length.
const GRAIN: Micros = 4 * MILLISECOND;

struct SentBytes {
    expires: Micros,
    bytes: i64,
}

pub struct SecondCap {
    rate: i64,
    batches: VecDeque<SentBytes>,
    recent_bytes: i64,
}

impl SecondCap {
    pub fn new(rate: u32) -> Self {
        Self { rate: rate.into(), batches: VecDeque::new(), recent_bytes: 0 }
    }

    #[inline]
    pub fn rate(&self) -> i64 {
        self.rate
    }

    pub fn set_rate(&mut self, rate: u32) {
        self.rate = rate.into();
    }

    #[inline]
    pub fn recent_bytes(&self) -> i64 {
        self.recent_bytes
    }

    /// When more room comes free.
    pub fn next_release(&self) -> Option<Micros> {
        self.batches.front().map(|batch| batch.expires)
    }

    #[inline]
    pub fn advance(&mut self, now: Micros) {
        while let Some(batch) = self.batches.front().filter(|batch| batch.expires <= now) {
            self.recent_bytes -= batch.bytes;
            self.batches.pop_front();
        }
    }

    #[inline]
    pub fn add(&mut self, now: Micros, bytes: usize) {
        let bytes = bytes as i64;
        self.recent_bytes += bytes;
        match self.batches.back_mut() {
            Some(batch) if batch.expires > now + SECOND => batch.bytes += bytes,
            _ => self.batches.push_back(SentBytes { expires: now + SECOND + GRAIN, bytes }),
        }
    }
}
