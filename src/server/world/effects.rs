//! Typed effects, and unreliable messages for whoever sees an entity or is near a point. They wait for each client's
//! next snapshot, which settles whether that client gets them.

use std::collections::VecDeque;

use super::changes::LifeEvents;
use super::entities::Audience;
use crate::delta::{Basis, CodecLayoutId};
use crate::entity_map::IntegerMap;
use crate::entity_set::bit_of;
use crate::error::{Result, ensure};
use crate::protocol::Protocol;
use crate::protocol::effects::{EFFECT_LIFE, MAX_EFFECTS};
use crate::protocol::message::{Delivery, Envelope};
use crate::protocol::timeline::TickTime;
use crate::random::Random;
use crate::server::client_id::ClientId;
use crate::time::Micros;
use crate::visibility::Position;

/// The choices for a typed effect beside its recipients.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct EffectOptions<'a> {
    /// Which of the recipients may get it; at first, all.
    pub audience: Audience<'a>,
    /// Whether all who get it get its private fields. Otherwise only those do who see its entity privately.
    pub with_private: bool,
}

impl Default for EffectOptions<'_> {
    fn default() -> Self {
        Self { audience: Audience::Except(&[]), with_private: false }
    }
}

/// A typed effect as one audience gets it.
#[derive(Clone, Copy)]
pub struct EffectKey {
    pub serial: u64,
    pub is_private: bool,
}

/// What the codec is given to make a typed effect's body.
pub struct EffectInput<'a> {
    pub codec_layout: CodecLayoutId,
    pub basis: Basis<'a>,
    pub words: &'a [u32],
}

#[derive(Clone, Copy)]
pub enum EffectReach {
    All,
    Client(ClientId),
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

#[derive(Clone, Copy)]
pub enum EffectKind {
    /// Its bytes are the `data`.
    Message { delivery: Delivery, timed: bool },
    /// Its state is the `words`. It is for the `audience` alone if that `is_only`, and else for the others.
    Typed { type_index: usize, is_only: bool, with_private: bool },
}

/// Kept from one effect for a later one.
#[derive(Default)]
pub struct EffectLists {
    pub data: Vec<u8>,
    /// The whole state, and then the public one if the type has private fields.
    words: Vec<u32>,
    /// In rising order.
    audience: Vec<ClientId>,
    /// In rising order, for [`EffectReach::Listed`].
    pub viewers: Vec<ClientId>,
}

pub struct Effect {
    /// The first commit after it was sent, and from then on its game time.
    pub tick: u64,
    pub time: Micros,
    /// The last pace at which it may be sent, once it is committed. Ticks would not do: their rate can change.
    kept_until: Option<Micros>,
    pub reach: EffectReach,
    /// Counts the effects.
    pub serial: u64,
    pub kind: EffectKind,
    pub lists: EffectLists,
    /// The serial of the effect before it for the same entity, if no commit has seen that.
    earlier: Option<u64>,
    /// Whether its entity is born at `tick`, so that a removal in that tick is of the number's last occupant.
    precedes_birth: bool,
}

impl Effect {
    /// Whether its audience lets a client have it.
    pub fn admits(&self, client: ClientId) -> bool {
        match self.kind {
            EffectKind::Message { .. } => true,
            EffectKind::Typed { is_only, .. } => {
                self.lists.audience.binary_search(&client).is_ok() == is_only
            }
        }
    }

    /// Of a typed effect.
    pub fn codec_layout(&self, is_private: bool, protocol: &Protocol) -> CodecLayoutId {
        let EffectKind::Typed { type_index, .. } = self.kind else { unreachable!("a message has no key") };
        CodecLayoutId::new(type_index, is_private && protocol.schema.entities[type_index].has_private())
    }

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
    spare: Vec<EffectLists>,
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
            viewers.clone_into(&mut effect.lists.viewers);
            next = effect.earlier;
        }
    }

    pub fn push_message(
        &mut self,
        reach: EffectReach,
        unborn: Option<u32>,
        delivery: Delivery,
        envelope: &Envelope<'_>,
    ) -> Result<()> {
        ensure!(
            !delivery.is_reliable(),
            Argument,
            "a message for viewers or for those near cannot be reliable"
        );
        let kind = EffectKind::Message { delivery, timed: envelope.timed };
        self.push(envelope.tick, reach, unborn, kind, |lists| {
            envelope.data.clone_into(&mut lists.data);
            Ok(())
        })
    }

    /// `convert` fills in the state.
    pub fn push_typed(
        &mut self,
        tick: u64,
        reach: EffectReach,
        unborn: Option<u32>,
        options: EffectOptions<'_>,
        type_index: usize,
        convert: impl FnOnce(&mut Vec<u32>) -> Result<()>,
    ) -> Result<()> {
        let (Audience::Except(clients) | Audience::Only(clients)) = options.audience;
        let is_only = matches!(options.audience, Audience::Only(_));
        let kind = EffectKind::Typed { type_index, is_only, with_private: options.with_private };
        self.push(tick, reach, unborn, kind, |lists| {
            clients.clone_into(&mut lists.audience);
            lists.audience.sort_unstable();
            convert(&mut lists.words)
        })
    }

    /// `unborn` is the entity whose viewers get it, if no commit has seen that.
    fn push(
        &mut self,
        tick: u64,
        reach: EffectReach,
        unborn: Option<u32>,
        kind: EffectKind,
        fill: impl FnOnce(&mut EffectLists) -> Result<()>,
    ) -> Result<()> {
        ensure!(
            self.queue.len() < MAX_EFFECTS,
            Full,
            "{MAX_EFFECTS} effects and messages for viewers are waiting already"
        );
        let mut lists = self.spare.pop().unwrap_or_default();
        fill(&mut lists)?;
        self.count += 1;
        self.queue.push_back(Effect {
            tick,
            time: 0,
            kept_until: None,
            reach,
            serial: self.count,
            kind,
            lists,
            earlier: unborn.and_then(|entity| self.of_unborn.insert(entity, self.count)),
            precedes_birth: unborn.is_some(),
        });
        Ok(())
    }

    /// Those before it are forgotten.
    pub fn first_serial(&self) -> u64 {
        self.count + 1 - self.queue.len() as u64
    }

    /// One that is not forgotten.
    pub fn get(&self, serial: u64) -> &Effect {
        &self.queue[(serial - self.first_serial()) as usize]
    }

    pub fn input<'a>(&'a self, key: EffectKey, protocol: &'a Protocol) -> EffectInput<'a> {
        let effect = self.get(key.serial);
        let codec_layout = effect.codec_layout(key.is_private, protocol);
        let layout = &protocol.schema.entities[codec_layout.type_index()];
        let (whole, public) = effect.lists.words.split_at(layout.words());
        let words = if layout.has_private() && !key.is_private { public } else { whole };
        EffectInput {
            codec_layout,
            basis: protocol.effect_basis(codec_layout, effect.tick, effect.time),
            words,
        }
    }

    /// Gives `tick` the effects of the ticks since `previous` that had no commit.
    pub fn move_to(&mut self, tick: u64, previous: u64) {
        for effect in self.queue.iter_mut().rev().take_while(|effect| effect.tick > previous) {
            effect.tick = tick;
        }
    }

    /// Gives the new effects their time, and ties those of the entities that the commit destroyed to their last viewers.
    pub fn on_commit(&mut self, at: TickTime, pace: Micros, life_events: &[LifeEvents]) {
        let tick = at.tick;
        for effect in self.queue.iter_mut().rev().take_while(|effect| effect.tick == tick) {
            effect.time = at.time;
            effect.kept_until = Some(pace + EFFECT_LIFE);
        }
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

    pub fn clear(&mut self) {
        self.forget_while(|_| true);
    }

    /// Forgets those that a tick at `pace` may not send. Call it between two ticks.
    #[inline]
    pub fn forget_expired(&mut self, pace: Micros) {
        self.forget_while(|effect| effect.kept_until.is_some_and(|until| until < pace));
    }

    #[inline]
    fn forget_while(&mut self, is_over: impl Fn(&Effect) -> bool) {
        self.of_unborn.clear();
        while self.queue.front().is_some_and(&is_over) {
            self.spare.extend(self.queue.pop_front().map(|effect| effect.lists));
        }
    }

    #[inline]
    pub fn after(&self, tick: u64) -> impl Iterator<Item = &Effect> {
        self.queue.range(self.queue.partition_point(|effect| effect.tick <= tick)..)
    }
}
