//! Unreliable messages for whoever sees an entity or is near a point. They wait for each client's next snapshot,
//! which settles whether that client gets them.

use std::collections::VecDeque;

use super::changes::LifeEvents;
use crate::entity_map::IntegerMap;
use crate::entity_set::bit_of;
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
    /// Those who saw an entity until it was destroyed at this tick. Its number may be another's by now.
    LastViewers {
        entity: u32,
        destroyed_at: u64,
    },
    Near(Position, f32),
    /// Those who saw an entity that was made and removed between two commits.
    Listed,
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
    /// In rising order, for [`EffectReach::Listed`].
    pub viewers: Vec<ClientId>,
    /// The serial of the effect before it for the same entity, if no commit has seen that.
    earlier: Option<u64>,
    /// Whether its entity is born at `tick`, so that a removal in that tick is of the number's last occupant.
    precedes_birth: bool,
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
    spare: Vec<Effect>,
    count: u64,
    /// The serial of the last effect for each entity that no commit has seen.
    of_unborn: IntegerMap<u32, u64>,
}

impl Effects {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.queue.is_empty()
    }

    /// Whether any is for the viewers of this entity, which no commit has seen.
    #[inline]
    pub fn awaits_birth_of(&self, entity: u32) -> bool {
        !self.of_unborn.is_empty() && self.of_unborn.contains_key(&entity)
    }

    pub fn list_viewers(&mut self, entity: u32, viewers: &[ClientId]) {
        let mut next = self.of_unborn.remove(&entity);
        while let Some(serial) = next {
            let index = self.queue.len() - 1 - (self.count - serial) as usize;
            let effect = &mut self.queue[index];
            effect.reach = EffectReach::Listed;
            viewers.clone_into(&mut effect.viewers);
            next = effect.earlier;
        }
    }

    /// `unborn` is the entity whose viewers get it, if no commit has seen that.
    pub fn push(
        &mut self,
        reach: EffectReach,
        unborn: Option<u32>,
        delivery: Delivery,
        envelope: &Envelope<'_>,
    ) -> Result<()> {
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
        let (mut buffer, viewers) =
            self.spare.pop().map(|effect| (effect.data, effect.viewers)).unwrap_or_default();
        envelope.data.clone_into(&mut buffer);
        self.count += 1;
        self.queue.push_back(Effect {
            tick: envelope.tick,
            reach,
            serial: self.count,
            delivery,
            timed: envelope.timed,
            data: buffer,
            viewers,
            earlier: unborn.and_then(|entity| self.of_unborn.insert(entity, self.count)),
            precedes_birth: unborn.is_some(),
        });
        Ok(())
    }

    /// Ties the effects of the entities that the commit of `tick` destroyed to their last viewers.
    pub fn on_commit(&mut self, tick: u64, life_events: &[LifeEvents]) {
        if self.queue.is_empty() || life_events.iter().all(|events| events.destroyed == 0) {
            return;
        }
        for effect in self.queue.iter_mut().filter(|effect| !effect.precedes_birth || effect.tick < tick) {
            if let EffectReach::Viewers(entity) = effect.reach
                && let Ok(index) = life_events.binary_search_by_key(&(entity / 64), |events| events.word)
                && life_events[index].destroyed & bit_of(entity) != 0
            {
                effect.reach = EffectReach::LastViewers { entity, destroyed_at: tick };
            }
        }
    }

    /// Call it between two ticks.
    #[inline]
    pub fn forget_through(&mut self, tick: u64) {
        self.of_unborn.clear();
        while self.queue.front().is_some_and(|effect| effect.tick <= tick) {
            self.spare.extend(self.queue.pop_front());
        }
    }

    #[inline]
    pub fn after(&self, tick: u64) -> impl Iterator<Item = &Effect> {
        self.queue.range(self.queue.partition_point(|effect| effect.tick <= tick)..)
    }
}
