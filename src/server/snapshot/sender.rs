//! One client's snapshots: building a tick's datagrams, and taking their acks.

use super::delta_cache::RecordCoder;
use super::due::DueRecords;
use super::due_effects::DueEffects;
use super::effect_queue::EffectQueue;
use super::in_flight::InFlight;
use super::parts::{self, Parts};
use super::record::{Record, RecordBasis};
use super::request::SnapshotRequest;
use super::scheduler::PriorityScheduler;
use super::scratch::SnapshotScratch;
use super::sets::ReplicationSets;
use super::waiting::WaitingRecords;
use super::writer::{code_within, measure, write_whole};
use crate::bits::BitWriter;
use crate::link::{Outbound, PacketOutcome};
use crate::protocol::control::SetRequest;
use crate::protocol::framing::FramingSymbol;
use crate::protocol::header::{Controlled, MAX_PARTS, MAX_REFERENCE_DISTANCE};
use crate::protocol::message::Envelope;
use crate::protocol::profile::Profile;
use crate::protocol::record::End;
use crate::server::client_id::ClientId;
use crate::server::learning::{SampledDelta, SnapshotSample};
use crate::server::world::{EffectKey, EffectKind, EffectReach, World};
use crate::time::{Micros, SECOND};
use crate::visibility::Viewer;

/// For this long after a snapshot was cut short or left out, the client counts as short of rate.
const SHORTAGE: Micros = SECOND;

/// After this long without a snapshot, births are not followed, so that a stalled client takes no more memory.
const MAX_SILENCE: Micros = 4 * SECOND;

/// Records, and effects. It bounds the time that sampling adds to a tick.
const MOST_SAMPLED: usize = 256;

#[derive(Clone, Copy, Default)]
pub struct SnapshotCounts {
    pub snapshots: u64,
    pub deferred: u64,
    pub bits: u64,
}

pub struct SnapshotSender {
    sets: ReplicationSets,
    in_flight: InFlight,
    waiting: WaitingRecords,
    effects_through: u64,
    /// The unsent effects whose entities it saw until they were destroyed, and how it saw those.
    owed_effects: Vec<EffectKey>,
    typed_effects: EffectQueue,
    /// Until when far effects are left out, to save rate.
    short_until: Micros,
    /// The list of controlled entities as last sent, and the tick of its change until that is acked.
    controlled: Controlled,
    controlled_since: Option<u64>,
    predicted: SetRequest<'static>,
    counts: SnapshotCounts,
}

impl SnapshotSender {
    pub fn new(client: ClientId) -> Self {
        Self {
            sets: ReplicationSets::new(client),
            in_flight: InFlight::default(),
            waiting: WaitingRecords::default(),
            effects_through: 0,
            owed_effects: Vec::new(),
            typed_effects: EffectQueue::default(),
            short_until: 0,
            controlled: Controlled::default(),
            controlled_since: None,
            predicted: SetRequest::default(),
            counts: SnapshotCounts::default(),
        }
    }

    /// The newest tick sent.
    #[inline]
    pub fn tick(&self) -> u64 {
        self.waiting.tick()
    }

    #[inline]
    pub fn counts(&self) -> SnapshotCounts {
        self.counts
    }

    /// Forgets the last level.
    pub fn restart(&mut self) {
        *self = Self {
            counts: self.counts,
            predicted: std::mem::take(&mut self.predicted),
            ..Self::new(self.sets.client())
        };
    }

    /// Names the entities that go first, and all together, in a tick that is split.
    pub fn set_predicted(&mut self, set: SetRequest<'_>) {
        self.predicted = SetRequest { serial: set.serial, entities: set.entities.into_owned().into() };
    }

    /// Only notes it. The work is left to the next snapshot, which may run on another thread.
    #[inline]
    pub fn on_outcome(&mut self, outcome: &PacketOutcome) {
        if !self.typed_effects.is_empty() {
            self.typed_effects.on_outcome(outcome);
        }
        if let Some(sent) = self.in_flight.on_outcome(outcome) {
            self.controlled_since
                .take_if(|since| outcome.acked && sent.lists_controlled && *since <= sent.tick());
        }
    }

    /// Sends this tick, unless the rate leaves no room for it. Returns whether it did.
    #[inline(always)]
    pub fn send(
        &mut self,
        mut request: SnapshotRequest<'_>,
        scratch: &mut SnapshotScratch,
        outbound: &mut Outbound,
    ) -> bool {
        let world = request.world;
        let Some(allowance) = request.link.payload_allowance(request.now) else {
            self.short_until = request.now + SHORTAGE;
            return false;
        };
        self.sets.prefetch();
        let SnapshotScratch { deltas, query, due, scheduler, sample, profile } = scratch;
        world.scene().query(request.viewer, request.client.0, query);
        world.scene().remember(request.viewer, query);

        let acked = self.in_flight.reference().context.at.tick;
        self.in_flight.settle(
            #[inline(always)]
            |sent, is_acked| self.sets.apply(sent, is_acked, acked, world),
        );
        let reference = self.sets.end_acks();

        let mut basis = RecordBasis::new(world, reference);
        let held = self.in_flight.reference();
        // The client must find the reference from every part of the tick.
        if request.link.next_sequence() - held.sequence + u64::from(MAX_PARTS) <= MAX_REFERENCE_DISTANCE {
            basis = basis.with_trend_from(held.reference.max(self.sets.complete_before_reference()));
        }
        request.header.context.trend_ticks = basis.trend_ticks;
        // A join is not like the play that follows.
        request.is_sampled &= reference != 0;
        if request.is_sampled {
            sample.model = request.header.context.model;
            sample.stride = world.tick() - self.tick();
        }
        let trending = if basis.trend_ticks == 0 { &[][..] } else { &held.words };
        let mut coder = RecordCoder::new(world, basis, request.model, request.header.context.model, deltas);
        self.sets.update(&query.visible_words, trending, &self.waiting, &mut coder, due);
        self.send_effects(&mut request);
        if !self.typed_effects.is_empty() {
            self.typed_effects.list_due(&request, allowance, &coder, &mut due.effects);
        }
        self.complete_header(&mut request);

        let first_sequence = request.link.next_sequence();
        let symbols = &mut sample.symbols;
        let sent =
            self.send_whole(&mut request, allowance, due, &mut coder, symbols, outbound).or_else(|| {
                self.send_in_parts(&mut request, allowance, due, scheduler, &mut coder, symbols, outbound)
            });
        if !due.effects.is_empty() {
            self.end_effects(&mut request, &mut due.effects, &coder, sample, profile.as_deref_mut());
        }
        let Some(bits) = sent else {
            self.short_until = request.now + SHORTAGE;
            return false;
        };
        self.sets.forget_dormant(&coder.basis);
        self.counts.snapshots += 1;
        self.counts.bits += bits as u64;
        if request.is_sampled || profile.is_some() {
            due.list_sent(coder.shared());
        }
        if request.is_sampled {
            take_sample(&due.records, &basis, sample);
        }
        if let Some(profile) = profile {
            profile.add_datagrams(request.link.next_sequence() - first_sequence, bits as u64);
            measure(&due.records, &coder, profile);
        }
        true
    }

    /// Call it at every tick, before any snapshot: the sets still have the last tick's view.
    #[inline(always)]
    pub fn note_last_viewings(&mut self, world: &World) {
        if world.effects().is_empty() {
            return;
        }
        for effect in world.effects().after(self.effects_through) {
            if let EffectReach::LastViewers { entity, destroyed_at } = effect.reach
                && destroyed_at == world.tick()
                && self.sets.sees(entity)
            {
                let is_private = self.sets.sees_privately(entity);
                self.owed_effects.push(EffectKey { serial: effect.serial, is_private });
            }
        }
    }

    /// Call it at every tick, after any snapshot, so that no life falls between two.
    #[inline(always)]
    pub fn follow_lives(
        &mut self,
        world: &World,
        client: ClientId,
        viewer: &Viewer,
        scratch: &mut SnapshotScratch,
    ) {
        let changes = world.store().changes();
        if changes.life_events().is_empty() || self.tick() == 0 {
            return;
        }
        if self.tick() != world.tick() {
            let silence = (world.tick() - self.tick()) as Micros * world.tick_interval();
            let visible = (silence <= MAX_SILENCE).then(|| {
                world.scene().query_among(viewer, client.0, changes.born_or_finished(), &mut scratch.query);
                &scratch.query.visible_words[..]
            });
            self.sets.update_lives(visible, &self.waiting, world);
        } else if changes.has_finished_any() {
            self.sets.keep_last_states(world);
        }
    }

    #[inline(always)]
    fn send_effects(&mut self, request: &mut SnapshotRequest<'_>) {
        let tick = request.header.context.at.tick;
        let since = std::mem::replace(&mut self.effects_through, tick);
        if request.world.effects().is_empty() {
            return self.owed_effects.clear();
        }
        self.take_effects(if since == 0 { request.world.store().previous_tick() } else { since }, request);
    }

    /// Settles which of the effects after the tick `since` this client gets.
    #[inline(never)]
    fn take_effects(&mut self, since: u64, request: &mut SnapshotRequest<'_>) {
        let client = request.client;
        self.owed_effects.sort_unstable_by_key(|key| key.serial);
        for effect in request.world.effects().after(since).filter(|effect| effect.admits(client)) {
            let mut sees_privately = false;
            let reaches = match effect.reach {
                EffectReach::All => true,
                EffectReach::Client(only) => only == client,
                EffectReach::Viewers(entity) => {
                    sees_privately = self.sets.sees_privately(entity);
                    self.sets.sees(entity)
                }
                EffectReach::LastViewers { .. } => {
                    let owed = self.owed_effects.binary_search_by_key(&effect.serial, |key| key.serial);
                    sees_privately = owed.is_ok_and(|index| self.owed_effects[index].is_private);
                    owed.is_ok()
                }
                EffectReach::Listed => effect.lists.viewers.binary_search(&client).is_ok(),
                EffectReach::Near(position, range) => {
                    request.viewer.distance_to(position).is_some_and(|distance| {
                        effect.carries(distance / range, client, request.now < self.short_until)
                    })
                }
            };
            match effect.kind {
                EffectKind::Typed { with_private, .. } if reaches => {
                    let key = EffectKey { serial: effect.serial, is_private: with_private || sees_privately };
                    self.typed_effects.push(key, effect.tick, request.now);
                }
                EffectKind::Message { delivery, timed }
                    if reaches && request.link.channels().check_unreliable_room().is_ok() =>
                {
                    let envelope = Envelope { tick: effect.tick, timed, data: &effect.lists.data };
                    envelope.send(request.now, delivery.into(), request.level_tag, request.link);
                }
                _ => {}
            }
        }
        self.owed_effects.clear();
    }

    /// Notes the typed effects that this tick's datagrams took, and empties their list.
    #[inline(never)]
    fn end_effects(
        &mut self,
        request: &mut SnapshotRequest<'_>,
        effects: &mut DueEffects,
        coder: &RecordCoder<'_>,
        sample: &mut SnapshotSample,
        profile: Option<&mut Profile>,
    ) {
        self.typed_effects.on_sent(effects, request.link.copies(), request.now);
        if effects.is_cut_short() && self.tick() == request.world.tick() {
            self.short_until = request.now + SHORTAGE;
            request.link.on_payload_cut_short();
        }
        if request.is_sampled {
            sample.effects.extend(effects.written().iter().take(MOST_SAMPLED).map(|effect| effect.key));
        }
        if let Some(profile) = profile {
            effects.measure(coder, profile);
        }
        effects.clear();
    }

    #[inline(always)]
    fn complete_header(&mut self, request: &mut SnapshotRequest<'_>) {
        if self.controlled != *request.controlled {
            self.controlled = *request.controlled;
            self.controlled_since = Some(request.header.context.at.tick);
        }
        if self.controlled_since.is_some() {
            request.header.controlled = Some(self.controlled);
        }
        request.header.context.joined = self.sets.is_joined();
        request.header.context.forgotten_before = self.sets.forgotten_before();
    }

    /// The usual case: everything in one datagram, whose silence says that the rest is unchanged. Returns its bits.
    #[inline(always)]
    fn send_whole(
        &mut self,
        request: &mut SnapshotRequest<'_>,
        allowance: usize,
        due: &mut DueRecords,
        coder: &mut RecordCoder<'_>,
        symbols: &mut Vec<FramingSymbol>,
        outbound: &mut Outbound,
    ) -> Option<usize> {
        let limit = request.link.body_bits_within(allowance);
        if due.effects.bits() > limit
            || !code_within(&mut due.records, limit, coder)
            || !code_within(&mut due.sourced, limit, coder)
        {
            return None;
        }
        let mut sent = self.in_flight.blank();
        let mut writer = BitWriter::new(&mut outbound.body[..]);
        let (mut framing, reference) = request.begin(&self.in_flight, symbols, &mut writer);
        if !due.effects.is_empty() {
            let sequence = request.link.next_sequence();
            due.effects.write_all(
                coder.protocol,
                request.header.context.at,
                sequence,
                &mut framing,
                &mut writer,
            );
        }
        coder.protocol.cpu.tuned(
            #[inline(always)]
            || write_whole(due, reference, coder, &mut framing, &mut sent.words, &mut writer),
        );
        let bits = writer.len();
        if bits > limit {
            self.in_flight.recycle(sent);
            due.effects.unwrite();
            return None;
        }
        let tick = coder.basis.tick;
        sent.add_all(&due.records, tick);
        request.finish(sent, End::Complete, bits, &mut self.in_flight, outbound);
        self.sets.on_sent(&due.records, true, self.waiting.tick(), tick);
        self.waiting.on_whole_snapshot(tick);
        Some(bits)
    }

    /// Returns the bits of all parts, and leaves in `due` the records that they had.
    #[inline(never)]
    #[allow(clippy::too_many_arguments)]
    fn send_in_parts(
        &mut self,
        request: &mut SnapshotRequest<'_>,
        allowance: usize,
        due: &mut DueRecords,
        scheduler: &mut PriorityScheduler,
        coder: &mut RecordCoder<'_>,
        symbols: &mut Vec<FramingSymbol>,
        outbound: &mut Outbound,
    ) -> Option<usize> {
        let basis = coder.basis;
        if request.is_sampled {
            symbols.clear();
        }
        due.sourced.clear();
        due.list_all(coder.shared());
        self.sets.list_resting(&basis, due);
        let records = &mut due.records;
        scheduler.gather(records, &self.waiting, &self.predicted.entities, basis.reference, request, coder);
        let mut budget = parts::budget(request.link, allowance);
        let effects = &mut due.effects;
        let effect_budget = effects.budget(budget.bits);
        budget.bits -= effect_budget.share;
        let overdraft = scheduler.select(records, budget, self.waiting.first_turn(), coder);
        let has_set = !self.predicted.entities.is_empty() && scheduler.predicted_units().is_some();
        request.header.predicted_set = has_set.then_some(self.predicted.serial);
        let parts =
            Parts { scheduler, records, bodies: coder.bytes(), overdraft, effects, effect_budget, symbols };
        let Some(sent) = parts.send(request, &mut self.in_flight, outbound) else {
            if request.is_sampled {
                symbols.clear();
            }
            return None;
        };
        let due_count = records.len();
        let last_snapshot = self.waiting.tick();
        let deferred = scheduler.finish(sent.units, basis.tick, records, &mut self.waiting);
        self.sets.on_sent(records, records.len() == due_count, last_snapshot, basis.tick);
        if deferred != 0 {
            self.sets.defer(self.waiting.entities(), &basis);
            self.counts.deferred += deferred as u64;
            self.short_until = request.now + SHORTAGE;
            request.link.on_payload_cut_short();
        }
        Some(sent.bits)
    }
}

/// Adds the deltas of the records that were sent to the framing's symbols.
#[inline(never)]
fn take_sample(records: &[Record], basis: &RecordBasis<'_>, sample: &mut SnapshotSample) {
    // Of a long list, a different stretch each tick.
    let start =
        (basis.tick as usize).wrapping_mul(MOST_SAMPLED) % (records.len().saturating_sub(MOST_SAMPLED) + 1);
    let coded = records[start..].iter().take(MOST_SAMPLED).filter(|record| record.delta.bits != 0);
    sample
        .deltas
        .extend(coded.map(|record| SampledDelta { key: record.key(basis), bits: record.delta.bits }));
    sample.symbols.drain(..sample.symbols.len().saturating_sub(2 * MOST_SAMPLED));
}
