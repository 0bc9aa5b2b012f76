//! Unreliable messages for whoever sees an entity or is near a point. They wait for each client's next snapshot,
//! which settles whether that client gets them.

use std::collections::VecDeque;

use crate::error::{Result, ensure};
use crate::protocol::message::{Delivery, Envelope};
use crate::random::Random;
use crate::server::client_id::ClientId;
use crate::visibility::Position;

/// Bounds the memory of an engine that sends effects and never commits.
const MAX_EFFECTS: usize = 16384;

#[derive(Clone, Copy)]
pub enum EffectReach {
    Viewers(u32),
    Near(Position, f32),
}

pub struct Effect {
    /// The first commit after it was sent.
    pub tick: u64,
    pub reach: EffectReach,
    /// Counts the effects.
    pub serial: u64,
    pub delivery: Delivery,
    pub timed: bool,
    pub data: Vec<u8>,
}

impl Effect {
    /// Whether it gets to a client at this share of its range: surely within half, and ever more rarely beyond.
    pub fn carries(&self, share: f32, client: ClientId, rate_is_short: bool) -> bool {
        share <= 0.5
            || (!rate_is_short
                && Random::new(self.serial << 16 ^ client.0).chance(f64::from(2.0 - 2.0 * share)))
    }
}

#[derive(Default)]
pub struct Effects {
    /// In tick order.
    queue: VecDeque<Effect>,
    spare: Vec<Vec<u8>>,
    count: u64,
}

impl Effects {
    pub fn push(&mut self, reach: EffectReach, delivery: Delivery, envelope: &Envelope<'_>) -> Result<()> {
        ensure!(
            self.queue.len() < MAX_EFFECTS,
            Full,
            "{MAX_EFFECTS} messages for viewers are waiting already"
        );
        ensure!(
            !delivery.is_reliable(),
            Argument,
            "a message for viewers or for those near cannot be reliable"
        );
        let mut buffer = self.spare.pop().unwrap_or_default();
        envelope.data.clone_into(&mut buffer);
        self.count += 1;
        self.queue.push_back(Effect {
            tick: envelope.tick,
            reach,
            serial: self.count,
            delivery,
            timed: envelope.timed,
            data: buffer,
        });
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
