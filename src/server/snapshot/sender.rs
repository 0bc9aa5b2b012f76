//! One client's snapshots: building a tick's datagrams, and taking their acks.

use std::collections::VecDeque;

use super::accounts::{ACK_HORIZON, AckedTicks, DueRecord, DueRecords, EntityAccounts, SentRecord};
use super::scheduler::PriorityScheduler;
use super::scratch::SnapshotScratch;
use super::writer::SnapshotWriter;
use crate::bits::BitWriter;
use crate::delta::Model;
use crate::link::{Link, Outbound, PacketOutcome};
use crate::protocol::header::{
    Controlled, MAX_PARTS, MAX_REFERENCE_DISTANCE, SnapshotContext, SnapshotHeader,
};
use crate::protocol::message::{Envelope, LevelTag};
use crate::protocol::record::{End, Framing, MAX_END_BITS, MAX_FRAMING_BITS};
use crate::server::client_id::ClientId;
use crate::server::world::{EffectReach, VersionStore, World};
use crate::time::{Micros, SECOND};
use crate::visibility::Viewer;

/// For this long after a snapshot was cut short or left out, the client counts as short of rate.
const SHORTAGE: Micros = SECOND;

#[derive(Clone, Copy)]
struct AckedDatagram {
    sequence: u64,
    context: SnapshotContext,
}

/// What a header is coded against; the default is nothing.
#[derive(Default)]
struct HeaderReference {
    /// How many datagrams back it lies.
    distance: u64,
    context: SnapshotContext,
}

struct SentDatagram {
    sequence: u64,
    context: SnapshotContext,
    /// Its records, counted from the session's first.
    records: std::ops::Range<usize>,
    /// Whether it alone makes a complete tick.
    complete: bool,
    lists_controlled: bool,
    settled: bool,
}

#[derive(Clone, Copy, Default)]
pub struct SnapshotCounts {
    pub snapshots: u64,
    pub deferred: u64,
    pub bits: u64,
}

#[derive(Default)]
pub struct SnapshotSender {
    accounts: EntityAccounts,
    in_flight: VecDeque<SentDatagram>,
    records: VecDeque<SentRecord>,
    records_dropped: usize,
    /// The newest acked datagram, which headers are coded against.
    reference: Option<AckedDatagram>,
    complete_acked: u64,
    effects_through: u64,
    /// Until when far effects are left out, to save rate.
    short_until: Micros,
    /// The list of controlled entities as last sent, and the tick of its change until that is acked.
    controlled: Controlled,
    controlled_since: Option<u64>,
    counts: SnapshotCounts,
    tick: u64,
}

/// What one client's snapshot is built from.
pub struct SnapshotRequest<'a> {
    pub now: Micros,
    pub client: ClientId,
    /// Whether the learner wants this snapshot.
    pub is_sampled: bool,
    pub world: &'a World,
    pub model: &'a Model,
    pub link: &'a mut Link,
    pub level_tag: LevelTag,
    pub viewer: &'a mut Viewer,
    pub controlled: &'a Controlled,
    /// All but the controlled list and the joined flag, which are filled in here.
    pub header: SnapshotHeader,
}

impl SnapshotSender {
    /// The newest tick sent.
    #[inline]
    pub fn tick(&self) -> u64 {
        self.tick
    }

    #[inline]
    pub fn counts(&self) -> SnapshotCounts {
        self.counts
    }

    /// Forgets the last level.
    pub fn restart(&mut self) {
        *self = Self { counts: self.counts, ..Self::default() };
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
        let tick = request.header.context.at.tick;
        let Some(allowance) = request.link.payload_allowance(request.now) else {
            self.short_until = request.now + SHORTAGE;
            return false;
        };
        let SnapshotScratch { deltas, query, records_due, scheduler, sample, profile } = scratch;
        world.scene().query(request.viewer, request.client.0, query);
        world.scene().remember(request.viewer, query);
        let reference = self.reference(request.link).context.at;
        let acked = AckedTicks {
            reference: reference.tick,
            complete: self.complete_acked,
            history: world.protocol().rules.history.into(),
        };
        world.protocol().cpu.tuned(
            #[inline(always)]
            || self.accounts.update(world.store(), &query.visible_words, acked, records_due),
        );
        self.send_effects(&mut request);
        if self.controlled != *request.controlled {
            self.controlled = *request.controlled;
            self.controlled_since = Some(tick);
        }
        request.header.controlled = self.controlled_since.map(|_| self.controlled);
        request.header.context.joined = self.accounts.is_joined();
        let mut snapshot_writer =
            SnapshotWriter::new(world, request.model, request.header.context.model, reference, deltas);
        if request.is_sampled {
            snapshot_writer.sample(
                &self.accounts.all,
                &records_due.due,
                Framing::new(world.protocol(), tick, acked.reference),
                sample,
            );
        }
        let bits = self.counts.bits;
        let datagrams = request.link.next_sequence();
        let whole = self.send_whole(&mut request, allowance, records_due, &mut snapshot_writer, outbound);
        let sent = whole
            || self.send_in_parts(
                &mut request,
                allowance,
                records_due,
                scheduler,
                &mut snapshot_writer,
                outbound,
            );
        if let Some(profile) = profile.as_mut().filter(|_| sent) {
            profile.add_datagrams(request.link.next_sequence() - datagrams, self.counts.bits - bits);
            let mut scheduled = scheduler.records.iter().map(|record| DueRecord {
                account: record.account,
                entity: 0,
                ordinal: 0,
            });
            let mut due = records_due.due.iter().copied();
            snapshot_writer.measure(
                &self.accounts.all,
                if whole { &mut due } else { &mut scheduled },
                profile,
            );
        }
        if sent {
            self.tick = tick;
            self.counts.snapshots += 1;
        }
        sent
    }

    #[inline(always)]
    fn send_effects(&mut self, request: &mut SnapshotRequest<'_>) {
        let tick = request.header.context.at.tick;
        let since = std::mem::replace(&mut self.effects_through, tick);
        for effect in request.world.effects().after(if since == 0 { tick - 1 } else { since }) {
            let reaches = match effect.reach {
                EffectReach::Viewers(entity) => self.accounts.was_seen_since(entity, effect.tick),
                EffectReach::Near(position, range) => {
                    request.viewer.distance_to(position).is_some_and(|distance| {
                        effect.carries(distance / range, request.client, request.now < self.short_until)
                    })
                }
            };
            if reaches && request.link.channels().check_unreliable_room().is_ok() {
                let envelope = Envelope { tick: effect.tick, timed: effect.timed, data: &effect.data };
                envelope.send(request.now, effect.delivery.into(), request.level_tag, request.link);
            }
        }
    }

    /// The next header's reference.
    #[inline(always)]
    fn reference(&self, link: &Link) -> HeaderReference {
        let reference = self.reference.map(|AckedDatagram { sequence, context }| HeaderReference {
            distance: link.next_sequence() - sequence,
            context,
        });
        reference.filter(|reference| reference.distance <= MAX_REFERENCE_DISTANCE).unwrap_or_default()
    }

    #[inline(always)]
    fn begin<'a>(&self, request: &SnapshotRequest<'a>, writer: &mut BitWriter<'_>) -> Framing<'a> {
        let protocol = request.world.protocol();
        let HeaderReference { distance, context: reference } = self.reference(request.link);
        request.header.write(&protocol.rules, distance, &reference, writer);
        Framing::new(protocol, request.header.context.at.tick, reference.at.tick)
    }

    /// The usual case: everything in one datagram, whose silence says that the rest is unchanged.
    #[inline(always)]
    fn send_whole(
        &mut self,
        request: &mut SnapshotRequest<'_>,
        allowance: usize,
        records_due: &DueRecords,
        snapshot_writer: &mut SnapshotWriter<'_>,
        outbound: &mut Outbound,
    ) -> bool {
        let limit = request.link.body_bits_within(allowance);
        let mut writer = BitWriter::new(&mut outbound.body[..]);
        let framing = self.begin(request, &mut writer);
        request.world.protocol().cpu.tuned(
            #[inline(always)]
            || snapshot_writer.write_all(&self.accounts.all, &records_due.due, limit, framing, &mut writer),
        );
        snapshot_writer.end(End::Complete, &mut writer);
        if writer.len() > limit {
            return false;
        }
        self.log_records(request.world, records_due.due.iter().filter_map(DueRecord::logged));
        self.finish(request, End::Complete, writer.len(), outbound);
        true
    }

    #[inline(never)]
    fn send_in_parts(
        &mut self,
        request: &mut SnapshotRequest<'_>,
        allowance: usize,
        records_due: &mut DueRecords,
        scheduler: &mut PriorityScheduler,
        snapshot_writer: &mut SnapshotWriter<'_>,
        outbound: &mut Outbound,
    ) -> bool {
        let full = request.link.body_bits_within(usize::MAX);
        let overhead = 8 * request.link.overhead();
        let parts = (8 * allowance).div_ceil(full + overhead).min(MAX_PARTS as usize);
        // Each part repeats a header, and a part is seldom filled to its last bit.
        let budget = (8 * allowance).saturating_sub(parts * (overhead + 32)).min(parts * full * 7 / 8);
        self.accounts.land_all(request.world.store(), records_due, self.tick);
        scheduler.gather(
            request.world,
            &mut self.accounts.all,
            records_due,
            request.viewer,
            request.controlled,
            self.counts.snapshots,
        );
        let wanted = scheduler.records.len();
        let header_bits = {
            let mut writer = BitWriter::new(&mut outbound.body[..]);
            self.begin(request, &mut writer);
            writer.len() + MAX_END_BITS
        };
        // What must go whatever the allowance, in up to two datagrams, waits for room under the cap and then takes it.
        let overdraft = scheduler.select(&self.accounts.all, snapshot_writer, budget);
        if let Some(bits) = overdraft {
            let head_cost = request.link.cost_of(header_bits.div_ceil(8));
            if !request.link.claim_payload_room(request.link.cost_of(bits.div_ceil(8)) + 2 * head_cost) {
                self.short_until = request.now + SHORTAGE;
                return false;
            }
        }

        let mut units = scheduler.records.chunk_by(|a, b| a.unit == b.unit).peekable();
        let mut written = 0;
        loop {
            let room = if overdraft.is_some() { usize::MAX / 8 } else { request.link.payload_room() };
            let mut limit = request.link.body_bits_within(room);
            let mut writer = BitWriter::new(&mut outbound.body[..]);
            let mut framing = self.begin(request, &mut writer);
            let start = writer.len();
            let mut next_bits = 0;
            while let Some(unit) = units.peek() {
                let mark = writer.mark();
                let before = writer.len();
                for record in *unit {
                    snapshot_writer.write(
                        &self.accounts.all[record.account as usize],
                        &mut framing,
                        &mut writer,
                    );
                }
                let bits = writer.len() + MAX_END_BITS;
                // A unit cannot be cut, so on a narrow path one that stands alone may go in fragments.
                if before == start
                    && bits <= request.link.largest_body_bits()
                    && request.link.cost_of(bits.div_ceil(8)) <= room
                {
                    limit = limit.max(bits);
                }
                if bits > limit {
                    next_bits = writer.len() - before;
                    writer.rewind(mark);
                    break;
                }
                self.log_records(request.world, unit.iter().map(|record| record.account));
                written += unit.len();
                units.next();
            }
            let cost = request.link.cost_of((writer.len() + MAX_END_BITS).div_ceil(8));
            let next_cost =
                request.link.cost_of((header_bits + next_bits + 2 * MAX_FRAMING_BITS).div_ceil(8));
            if written == 0 && units.peek().is_some() {
                // An empty datagram would only delay the first unit.
                request.link.claim_payload_room(next_cost);
                self.short_until = request.now + SHORTAGE;
                return false;
            }
            let may_go_on = request.header.part + 1 < MAX_PARTS
                && cost + next_cost <= room
                && request.link.has_room_for(2);
            let end = match units.peek() {
                Some(_) if may_go_on => End::MoreParts,
                None if written == wanted => End::Complete,
                _ => End::Deferred,
            };
            snapshot_writer.end(end, &mut writer);
            self.finish(request, end, writer.len(), outbound);
            match end {
                End::MoreParts => {
                    request.header = SnapshotHeader {
                        context: request.header.context,
                        part: request.header.part + 1,
                        ..SnapshotHeader::default()
                    }
                }
                End::Complete => return true,
                End::Deferred => {
                    self.counts.deferred += (wanted - written) as u64;
                    self.short_until = request.now + SHORTAGE;
                    request.link.on_payload_cut_short();
                    scheduler.records.truncate(written);
                    return true;
                }
            }
        }
    }

    #[inline(always)]
    fn log_records(&mut self, world: &World, indices: impl Iterator<Item = u32>) {
        let accounts = &mut self.accounts.all[..];
        let tick = world.store().at().tick;
        self.records.extend(indices.map(move |index| accounts[index as usize].mark_sent(index, tick)));
    }

    /// Logs the datagram whose snapshot has these bits, and sends it.
    #[inline(always)]
    fn finish(&mut self, request: &mut SnapshotRequest<'_>, end: End, bits: usize, outbound: &mut Outbound) {
        let first = self.in_flight.back().map_or(self.records_dropped, |previous| previous.records.end);
        self.in_flight.push_back(SentDatagram {
            sequence: request.link.next_sequence(),
            context: request.header.context,
            records: first..self.records_dropped.wrapping_add(self.records.len()),
            complete: end == End::Complete && request.header.part == 0,
            lists_controlled: request.header.controlled.is_some(),
            settled: false,
        });
        self.counts.bits += bits as u64;
        request.link.send_payload(request.now, bits, end != End::MoreParts, outbound);
    }

    #[inline]
    pub fn on_outcome(&mut self, store: &VersionStore, outcome: &PacketOutcome) {
        let Ok(index) = self.in_flight.binary_search_by_key(&outcome.sequence, |sent| sent.sequence) else {
            return;
        };
        let sent = &mut self.in_flight[index];
        let at = sent.context.at;
        sent.settled = true;
        let [start, end] =
            [sent.records.start, sent.records.end].map(|count| count.wrapping_sub(self.records_dropped));
        let is_recent = at.tick + ACK_HORIZON > store.at().tick;
        if is_recent {
            self.accounts.settle_landings(store, at, outcome.acked);
        }
        if is_recent && !outcome.acked {
            for &record in self.records.range(start..end) {
                self.accounts.lose(record, at.tick);
            }
        } else if is_recent {
            self.records.range(start..end).for_each(|&record| self.accounts.acknowledge(store, record, at));
            if self.reference.is_none_or(|reference| reference.sequence < sent.sequence) {
                self.reference = Some(AckedDatagram { sequence: sent.sequence, context: sent.context });
            }
            if sent.complete {
                self.complete_acked = self.complete_acked.max(at.tick);
            }
            self.controlled_since.take_if(|since| sent.lists_controlled && *since <= at.tick);
        }
        while let Some(sent) = self.in_flight.front().filter(|sent| sent.settled) {
            self.records.drain(..sent.records.end.wrapping_sub(self.records_dropped));
            self.records_dropped = sent.records.end;
            self.in_flight.pop_front();
        }
    }
}
