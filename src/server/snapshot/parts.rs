//! Sends a tick that does not fit one datagram: in several, as far as the rate allows.

use super::due_effects::{DueEffects, EffectBudget, PartRoom};
use super::in_flight::InFlight;
use super::record::Record;
use super::request::SnapshotRequest;
use super::scheduler::{Budget, PriorityScheduler};
use super::writer::write_anywhere;
use crate::bits::BitWriter;
use crate::link::{Link, Outbound};
use crate::protocol::MAX_CONTROLLED;
use crate::protocol::framing::{FramingSymbol, MAX_END_BITS, MAX_FRAMING_BITS};
use crate::protocol::header::{MAX_PARTS, SnapshotHeader, max_bits};
use crate::protocol::record::End;

/// A predicted set may take a second of the rate over this. Snapshots are then left out to pay for it, and fewer than
/// a few a second would harm prediction more than an entity of another tick does.
const SETS_A_SECOND: usize = 4;

pub fn budget(link: &Link, allowance: usize) -> Budget {
    let sure_bits = record_bits(link, allowance.min(link.payload_room())) / 2;
    Budget {
        bits: record_bits(link, allowance),
        sure_bits,
        set_bits: 8 * link.pace() as usize / SETS_A_SECOND,
    }
}

/// The bits of records that `allowance` bytes of datagrams hold.
fn record_bits(link: &Link, allowance: usize) -> usize {
    let bits = 8 * allowance;
    let full = link.body_bits_within(usize::MAX);
    let overhead = 8 * link.overhead();
    let parts = bits.div_ceil(full + overhead).min(MAX_PARTS as usize);
    // Each part repeats a header, and a part is seldom filled to its last bit.
    bits.saturating_sub(parts * (overhead + 32)).min(parts * full * 7 / 8)
}

pub struct SentParts {
    pub units: usize,
    pub bits: usize,
}

/// The selected records of one tick, on their way out.
pub struct Parts<'a> {
    pub scheduler: &'a PriorityScheduler,
    pub records: &'a [Record],
    pub bodies: &'a [u8],
    /// The most bits of what must go whatever the allowance, if that exceeds it.
    pub overdraft: Option<usize>,
    /// They follow the last record.
    pub effects: &'a mut DueEffects,
    pub effect_budget: EffectBudget,
    pub symbols: &'a mut Vec<FramingSymbol>,
}

impl Parts<'_> {
    /// With `None` the rate had no room, and nothing was sent.
    pub fn send(
        self,
        request: &mut SnapshotRequest<'_>,
        in_flight: &mut InFlight,
        outbound: &mut Outbound,
    ) -> Option<SentParts> {
        let Self { scheduler, records, bodies, overdraft, effects, effect_budget, symbols } = self;
        request.header.is_split = true;
        outbound
            .make_room(scheduler.largest_unit_bits(records) + max_bits(MAX_CONTROLLED) + MAX_END_BITS + 1);
        let end_bits = MAX_END_BITS + usize::from(request.header.predicted_set.is_some());
        let header_bits = {
            let mut writer = BitWriter::new(&mut outbound.body[..]);
            request.begin(in_flight, symbols, &mut writer);
            writer.len() + end_bits
        };
        // An overdraft waits for room under the cap and then takes it. A unit may leave half of a datagram empty.
        if let Some(bits) = overdraft {
            let link = &*request.link;
            let datagrams = 2 * bits.div_ceil(link.body_bits_within(usize::MAX));
            let cost = link.cost_of(bits.div_ceil(8)) + datagrams * link.cost_of(header_bits.div_ceil(8));
            if !request.link.claim_payload_room(cost) {
                return None;
            }
        }
        let tick = request.header.context.at.tick;
        let mut sent = SentParts { units: 0, bits: 0 };
        loop {
            let link = &*request.link;
            let room = if overdraft.is_some() { usize::MAX / 8 } else { link.payload_room() };
            let mut limit = link.body_bits_within(room);
            let mut datagram = in_flight.blank();
            let mut writer = BitWriter::new(&mut outbound.body[..]);
            let (mut framing, _) = request.begin(in_flight, symbols, &mut writer);
            let start = writer.len();
            let mut next_bits = None;
            while let Some(unit) = scheduler.selected(sent.units) {
                let mark = writer.mark();
                let state = framing.state;
                let before = writer.len();
                for index in unit.clone() {
                    write_anywhere(&records[index], bodies, &mut framing, &mut writer);
                }
                let bits = writer.len() + end_bits;
                // A unit cannot be cut, so one that stands alone may go in fragments.
                if before == start
                    && bits <= link.largest_fragmented_bits()
                    && link.cost_of(bits.div_ceil(8)) <= room
                {
                    limit = limit.max(bits);
                }
                if bits > limit {
                    next_bits = Some(writer.len() - before);
                    writer.rewind(mark);
                    framing.state = state;
                    break;
                }
                for index in unit {
                    datagram.add(&records[index], tick);
                }
                sent.units += 1;
            }
            let is_stuck = next_bits.is_some() && sent.units == 0;
            if next_bits.is_none() && !effects.is_empty() {
                let at = request.header.context.at;
                let room = PartRoom { link, at, is_empty: writer.len() == start, earlier_bits: sent.bits };
                next_bits = effects
                    .write_some(request.world.protocol(), effect_budget, room, &mut framing, &mut writer)
                    .filter(|_| overdraft.is_none());
            }
            let cost = link.cost_of((writer.len() + end_bits).div_ceil(8));
            let next_cost =
                next_bits.map(|bits| link.cost_of((header_bits + bits + 2 * MAX_FRAMING_BITS).div_ceil(8)));
            let may_go_on = |next_cost| {
                request.header.part + 1 < MAX_PARTS && cost + next_cost <= room && link.has_room_for(2)
            };
            let end = match next_cost {
                Some(next_cost) if is_stuck => {
                    // An empty datagram would only delay the first unit.
                    request.link.claim_payload_room(next_cost);
                    in_flight.recycle(datagram);
                    return None;
                }
                Some(next_cost) if may_go_on(next_cost) => End::MoreParts,
                _ if scheduler.is_all(sent.units) => End::Complete,
                _ => End::Deferred,
            };
            framing.write_end(end, &mut writer);
            let completes_set = scheduler.predicted_units().is_some_and(|units| sent.units >= units);
            if request.header.predicted_set.is_some() {
                writer.flag(completes_set);
            }
            let bits = writer.len();
            sent.bits += bits;
            datagram.records.sort_unstable_by_key(|record| record.entity);
            request.finish(datagram, end, bits, in_flight, outbound);
            if end != End::MoreParts {
                return Some(sent);
            }
            request.header = SnapshotHeader {
                context: request.header.context,
                part: request.header.part + 1,
                is_split: true,
                predicted_set: request.header.predicted_set.filter(|_| !completes_set),
                ..SnapshotHeader::default()
            };
        }
    }
}
