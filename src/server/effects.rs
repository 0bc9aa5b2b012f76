//! Unreliable messages for whoever sees an entity. They wait for each client's next snapshot, which tells.

use std::collections::VecDeque;

use crate::error::{Result, ensure};
use crate::protocol::message::Delivery;

const MAX_EFFECTS: usize = 16384;

pub struct Effect {
    /// The first commit after it was sent.
    pub tick: u64,
    pub slot: u32,
    pub delivery: Delivery,
    pub timed: bool,
    pub data: Vec<u8>,
}

#[derive(Default)]
pub struct Effects {
    /// In tick order.
    queue: VecDeque<Effect>,
    spare: Vec<Vec<u8>>,
}

impl Effects {
    /// Queues `effect` with a copy of `data`.
    pub fn push(&mut self, effect: Effect, data: &[u8]) -> Result<()> {
        ensure!(
            self.queue.len() < MAX_EFFECTS,
            Full,
            "{MAX_EFFECTS} messages for viewers are waiting already"
        );
        let mut buffer = self.spare.pop().unwrap_or_default();
        data.clone_into(&mut buffer);
        self.queue.push_back(Effect { data: buffer, ..effect });
        Ok(())
    }

    #[inline]
    pub fn forget_through(&mut self, tick: u64) {
        while self.queue.front().is_some_and(|effect| effect.tick <= tick) {
            self.spare.extend(self.queue.pop_front().map(|effect| effect.data));
        }
    }

    #[inline]
    pub fn after(&self, tick: u64) -> impl Iterator<Item = &Effect> {
        self.queue.range(self.queue.partition_point(|effect| effect.tick <= tick)..)
    }
}
