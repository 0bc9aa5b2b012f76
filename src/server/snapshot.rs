//! One client's snapshots: building a tick's datagrams, and taking their acks.

use std::collections::VecDeque;

use super::effects::Reach;
use super::packer::Packer;
use super::plan::Plan;
use super::views::{ACK_HORIZON, Acked, Agenda, Due, SentRecord, Views};
use super::world::World;
use super::{ClientId, Shared, Worker};
use crate::bits::BitWriter;
use crate::delta::Model;
use crate::link::{Link, Outbound, PacketOutcome};
use crate::protocol::header::{
    Controlled, MAX_PARTS, MAX_REFERENCE_DISTANCE, SnapshotContext, SnapshotHeader,
};
use crate::protocol::message::{Envelope, LevelTag};
use crate::protocol::record::{End, Framing, MAX_END_BITS, MAX_FRAMING_BITS};
use crate::time::{Micros, SECOND};
use crate::visibility::Viewer;

/// For this long after a snapshot was cut short or left out, the client counts as short of rate.
const SHORTAGE: Micros = SECOND;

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
pub struct Snapshots {
    views: Views,
    in_flight: VecDeque<SentDatagram>,
    records: VecDeque<SentRecord>,
    records_dropped: usize,
    /// The newest acked datagram, which headers are coded against.
    reference: Option<(u64, SnapshotContext)>,
    complete_acked: u64,
    effects_through: u64,
    /// Until when far effects are left out, to save rate.
    short_until: Micros,
    /// The list of controlled entities as last sent, and the tick of its change until that is acked.
    controlled: Controlled,
    controlled_since: Option<u64>,
    pub counts: SnapshotCounts,
    /// The newest tick sent.
    pub tick: u64,
}

/// What one client's snapshot is built from.
pub struct Job<'a> {
    pub now: Micros,
    pub client: ClientId,
    pub shared: &'a Shared,
    pub model: &'a Model,
    pub link: &'a mut Link,
    pub level_tag: LevelTag,
    pub viewer: &'a mut Viewer,
    pub controlled: &'a Controlled,
    /// All but the controlled list and the joined flag, which are filled in here.
    pub header: SnapshotHeader,
}

impl Snapshots {
    /// Forgets the last level.
    pub fn restart(&mut self) {
        *self = Self { counts: self.counts, ..Self::default() };
    }

    /// Sends this tick, unless the rate leaves no room for it. Returns whether it did.
    #[inline(always)]
    pub fn send(&mut self, mut job: Job<'_>, worker: &mut Worker) -> bool {
        let (shared, tick) = (job.shared, job.header.context.at.tick);
        let Some(allowance) = job.link.payload_allowance(job.now) else {
            self.short_until = job.now + SHORTAGE;
            return false;
        };
        let Worker { outbound, bodies, query, agenda, plan, picks, profile, .. } = worker;
        shared.scene.query(job.viewer, job.client.0, query);
        shared.scene.remember(job.viewer, query);
        let reference = self.reference(job.link).1.at;
        let acked = Acked {
            reference: reference.tick,
            complete: self.complete_acked,
            history: shared.protocol.rules.history.into(),
        };
        shared.protocol.cpu.tuned(
            #[inline(always)]
            || self.views.update(&shared.world, &query.visible_words, acked, agenda),
        );
        self.send_effects(&mut job);
        if self.controlled != *job.controlled {
            (self.controlled, self.controlled_since) = (*job.controlled, Some(tick));
        }
        job.header.controlled = self.controlled_since.map(|_| self.controlled);
        job.header.context.joined = self.views.is_joined();
        let mut packer = Packer::new(shared, job.model, job.header.context.model, reference, bodies);
        if shared.sampled == Some(job.client) {
            packer.pick(
                &self.views.all,
                &agenda.due,
                Framing::new(&shared.protocol, tick, acked.reference),
                picks,
            );
        }
        let (bits, datagrams) = (self.counts.bits, job.link.next_sequence());
        let whole = self.send_whole(&mut job, allowance, agenda, &mut packer, outbound);
        let sent = whole || self.send_in_parts(&mut job, allowance, agenda, plan, &mut packer, outbound);
        if let Some(profile) = profile.as_mut().filter(|_| sent) {
            profile.add_datagrams(job.link.next_sequence() - datagrams, self.counts.bits - bits);
            let mut planned =
                plan.records.iter().map(|record| Due { view: record.view, slot: 0, ordinal: 0 });
            let mut due = agenda.due.iter().copied();
            packer.measure(&self.views.all, if whole { &mut due } else { &mut planned }, profile);
        }
        if sent {
            self.tick = tick;
            self.counts.snapshots += 1;
        }
        sent
    }

    #[inline(always)]
    fn send_effects(&mut self, job: &mut Job<'_>) {
        let tick = job.header.context.at.tick;
        let since = std::mem::replace(&mut self.effects_through, tick);
        for effect in job.shared.effects.after(if since == 0 { tick - 1 } else { since }) {
            let reaches = match effect.reach {
                Reach::Viewers(slot) => self.views.was_seen_since(slot, effect.tick),
                Reach::Near(position, range) => job.viewer.distance_to(position).is_some_and(|distance| {
                    effect.carries(distance / range, job.client, job.now < self.short_until)
                }),
            };
            if reaches && job.link.channels().check_unreliable_room().is_ok() {
                let envelope = Envelope { tick: effect.tick, timed: effect.timed, data: &effect.data };
                envelope.send(job.now, effect.delivery.into(), job.level_tag, job.link);
            }
        }
    }

    /// How many datagrams back the next header's reference lies, and its context.
    #[inline(always)]
    fn reference(&self, link: &Link) -> (u64, SnapshotContext) {
        let reference = self.reference.map(|(sequence, context)| (link.next_sequence() - sequence, context));
        reference.filter(|(distance, _)| *distance <= MAX_REFERENCE_DISTANCE).unwrap_or_default()
    }

    #[inline(always)]
    fn begin<'a>(&self, job: &Job<'a>, writer: &mut BitWriter<'_>) -> Framing<'a> {
        let (protocol, (distance, reference)) = (&job.shared.protocol, self.reference(job.link));
        job.header.write(&protocol.rules, distance, &reference, writer);
        Framing::new(protocol, job.header.context.at.tick, reference.at.tick)
    }

    /// The usual case: everything in one datagram, whose silence says that the rest is unchanged.
    #[inline(always)]
    fn send_whole(
        &mut self,
        job: &mut Job<'_>,
        allowance: usize,
        agenda: &Agenda,
        packer: &mut Packer<'_>,
        outbound: &mut Outbound,
    ) -> bool {
        let limit = job.link.body_bits_within(allowance);
        let mut writer = BitWriter::new(&mut outbound.body[..]);
        let framing = self.begin(job, &mut writer);
        job.shared.protocol.cpu.tuned(
            #[inline(always)]
            || packer.write_all(&self.views.all, &agenda.due, limit, framing, &mut writer),
        );
        packer.end(End::Complete, &mut writer);
        if writer.len() > limit {
            return false;
        }
        self.log_records(job.shared, agenda.due.iter().filter_map(Due::logged));
        self.finish(job, End::Complete, writer.len(), outbound);
        true
    }

    #[inline(never)]
    fn send_in_parts(
        &mut self,
        job: &mut Job<'_>,
        allowance: usize,
        agenda: &mut Agenda,
        plan: &mut Plan,
        packer: &mut Packer<'_>,
        outbound: &mut Outbound,
    ) -> bool {
        let (full, overhead) = (job.link.body_bits_within(usize::MAX), 8 * job.link.overhead());
        let parts = (8 * allowance).div_ceil(full + overhead).min(MAX_PARTS as usize);
        let budget = (8 * allowance).saturating_sub(parts * (overhead + 32)).min(parts * full * 7 / 8);
        self.views.land_all(&job.shared.world, agenda, self.tick);
        plan.gather(
            job.shared,
            &mut self.views.all,
            agenda,
            job.viewer,
            job.controlled,
            self.counts.snapshots,
        );
        let wanted = plan.records.len();
        let header_bits = {
            let mut writer = BitWriter::new(&mut outbound.body[..]);
            self.begin(job, &mut writer);
            writer.len() + MAX_END_BITS
        };
        // What must go whatever the allowance, in up to two datagrams, waits for room under the cap and then takes it.
        let overdraft = plan.select(&self.views.all, packer, budget);
        if let Some(bits) = overdraft {
            let head_cost = job.link.cost_of(header_bits.div_ceil(8));
            if !job.link.claim_payload_room(job.link.cost_of(bits.div_ceil(8)) + 2 * head_cost) {
                self.short_until = job.now + SHORTAGE;
                return false;
            }
        }

        let (mut units, mut written) = (plan.records.chunk_by(|a, b| a.unit == b.unit).peekable(), 0);
        loop {
            let room = if overdraft.is_some() { usize::MAX / 8 } else { job.link.payload_room() };
            let mut limit = job.link.body_bits_within(room);
            let mut writer = BitWriter::new(&mut outbound.body[..]);
            let mut framing = self.begin(job, &mut writer);
            let (start, mut next_bits) = (writer.len(), 0);
            while let Some(unit) = units.peek() {
                let (mark, before) = (writer.mark(), writer.len());
                for record in *unit {
                    packer.write(&self.views.all[record.view as usize], &mut framing, &mut writer);
                }
                let bits = writer.len() + MAX_END_BITS;
                // A unit cannot be cut, so on a narrow path one that stands alone may go in fragments.
                if before == start
                    && bits <= job.link.largest_body_bits()
                    && job.link.cost_of(bits.div_ceil(8)) <= room
                {
                    limit = limit.max(bits);
                }
                if bits > limit {
                    next_bits = writer.len() - before;
                    writer.rewind(mark);
                    break;
                }
                self.log_records(job.shared, unit.iter().map(|record| record.view));
                written += unit.len();
                units.next();
            }
            let cost = job.link.cost_of((writer.len() + MAX_END_BITS).div_ceil(8));
            let next_cost = job.link.cost_of((header_bits + next_bits + 2 * MAX_FRAMING_BITS).div_ceil(8));
            if written == 0 && units.peek().is_some() {
                // An empty datagram would only delay the first unit.
                job.link.claim_payload_room(next_cost);
                self.short_until = job.now + SHORTAGE;
                return false;
            }
            let may_go_on =
                job.header.part + 1 < MAX_PARTS && cost + next_cost <= room && job.link.has_room_for(2);
            let end = match units.peek() {
                Some(_) if may_go_on => End::MoreParts,
                None if written == wanted => End::Complete,
                _ => End::Deferred,
            };
            packer.end(end, &mut writer);
            self.finish(job, end, writer.len(), outbound);
            match end {
                End::MoreParts => {
                    job.header = SnapshotHeader {
                        context: job.header.context,
                        part: job.header.part + 1,
                        ..SnapshotHeader::default()
                    }
                }
                End::Complete => return true,
                End::Deferred => {
                    self.counts.deferred += (wanted - written) as u64;
                    self.short_until = job.now + SHORTAGE;
                    job.link.on_payload_cut_short();
                    plan.records.truncate(written);
                    return true;
                }
            }
        }
    }

    #[inline(always)]
    fn log_records(&mut self, shared: &Shared, indices: impl Iterator<Item = u32>) {
        let (views, tick) = (&mut self.views.all[..], shared.world.at.tick);
        self.records.extend(indices.map(move |index| views[index as usize].mark_sent(index, tick)));
    }

    /// Logs the datagram whose snapshot has these bits, and sends it.
    #[inline(always)]
    fn finish(&mut self, job: &mut Job<'_>, end: End, bits: usize, outbound: &mut Outbound) {
        let first = self.in_flight.back().map_or(self.records_dropped, |previous| previous.records.end);
        self.in_flight.push_back(SentDatagram {
            sequence: job.link.next_sequence(),
            context: job.header.context,
            records: first..self.records_dropped.wrapping_add(self.records.len()),
            complete: end == End::Complete && job.header.part == 0,
            lists_controlled: job.header.controlled.is_some(),
            settled: false,
        });
        self.counts.bits += bits as u64;
        job.link.send_payload(job.now, bits, end != End::MoreParts, outbound);
    }

    #[inline]
    pub fn on_outcome(&mut self, world: &World, outcome: &PacketOutcome) {
        let Ok(index) = self.in_flight.binary_search_by_key(&outcome.sequence, |sent| sent.sequence) else {
            return;
        };
        let sent = &mut self.in_flight[index];
        let at = sent.context.at;
        sent.settled = true;
        let [start, end] =
            [sent.records.start, sent.records.end].map(|count| count.wrapping_sub(self.records_dropped));
        let is_recent = at.tick + ACK_HORIZON > world.at.tick;
        if is_recent {
            self.views.settle_landings(world, at, outcome.acked);
        }
        if is_recent && !outcome.acked {
            self.records.range(start..end).for_each(|&record| self.views.lose(record, at.tick));
        } else if is_recent {
            self.records.range(start..end).for_each(|&record| self.views.acknowledge(world, record, at));
            if self.reference.is_none_or(|(sequence, _)| sequence < sent.sequence) {
                self.reference = Some((sent.sequence, sent.context));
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
