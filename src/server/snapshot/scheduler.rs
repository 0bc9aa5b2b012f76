//! The order of records in a tick that does not fit one datagram, and which of them wait.

use super::accounts::{AckProgress, DueRecords, EntityAccount, ViewStatus};
use super::writer::SnapshotWriter;
use crate::protocol::header::Controlled;
use crate::protocol::record::MAX_FRAMING_BITS;
use crate::server::world::World;
use crate::visibility::Viewer;

/// A generous guess at a record's framing; what it overcharges is left for the next tick.
const FRAMING_BITS: usize = 24;
/// A record that was sent and may yet be acked matters less than a new one.
const REPEAT_WEIGHT: f32 = 0.25;
/// However far an entity is, its urgency grows.
const LEAST_NEARNESS: f32 = 1e-3;
/// The wait after which a record is overdue.
const PATIENCE: crate::time::Micros = 800 * crate::time::MILLISECOND;
/// One that was sent and has no ack is overdue after so many times as long.
const REPEAT_PATIENCE: u16 = 3;
/// Up to this many overdue records leave room for near entities, so they go first in every snapshot.
const FEW_OVERDUE: usize = 48;
/// Added to distances, as a share of their mean, so that the nearest entity weighs 36 times the average one.
const NEAREST: f32 = 0.2;

/// Earlier classes go first, whatever their urgency.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum PriorityClass {
    Controlled,
    Removal,
    Overdue,
    Ordinary,
}

#[derive(Clone, Copy)]
pub struct ScheduledRecord {
    pub account: u32,
    pub class: PriorityClass,
    urgency: f32,
    /// The lowest entity number of the records that must share a datagram with this one.
    pub unit: u32,
    entity: u32,
    group: u32,
}

impl ScheduledRecord {
    fn rank(&self) -> (PriorityClass, std::cmp::Reverse<u32>, u32, u32) {
        // Urgency is never negative, so its bits sort as it does.
        (self.class, std::cmp::Reverse(self.urgency.to_bits()), self.unit, self.entity)
    }
}

#[derive(Default)]
pub struct PriorityScheduler {
    pub records: Vec<ScheduledRecord>,
}

impl PriorityScheduler {
    /// Lists the accounts that are due, each with the priority that it has gathered.
    pub fn gather(
        &mut self,
        world: &World,
        accounts: &mut [EntityAccount],
        records_due: &DueRecords,
        viewer: &Viewer,
        controlled: &Controlled,
        snapshots: u64,
    ) {
        let group_of = |entity: u32| world.entities().attributes(entity).group;
        let tick = world.store().at().tick as u16;
        let patience = (PATIENCE / world.protocol().rules.tick_interval).max(1) as u16;
        let indices =
            || records_due.due.iter().map(|due| due.account).chain(records_due.resting.iter().copied());
        // Nearness is measured against the mean distance, since the engine's units are unknown.
        let distance =
            |entity: u32| world.scene().position(entity).and_then(|position| viewer.distance_to(position));
        let (sum, count) = records_due
            .due
            .iter()
            .filter_map(|due| distance(due.entity))
            .fold((0.0, 0.0), |(sum, count), next| (sum + next, count + 1.0));
        let nearness = |entity| {
            distance(entity)
                .map(|own| (own * count / sum + NEAREST).powi(-2))
                .filter(|weight| weight.is_finite())
                .unwrap_or(1.0)
        };
        // The longest waits are served by age alone, so that nothing starves; if they are many, only in every
        // other snapshot, so that near entities stay fresh.
        let is_overdue = |account: &EntityAccount| {
            account.urgency > 0.0 && tick.wrapping_sub(account.waiting_since) >= patience
        };
        let serves_overdue = snapshots.is_multiple_of(2)
            || indices().filter(|&index| is_overdue(&accounts[index as usize])).count() <= FEW_OVERDUE;
        self.records.clear();
        for index in indices() {
            let account = &mut accounts[index as usize];
            let entity = account.entity;
            let in_view = account.status == ViewStatus::InView;
            let group = if in_view { group_of(entity) } else { 0 };
            if account.urgency == 0.0 {
                account.waiting_since = tick;
            }
            let waited = tick.wrapping_sub(account.waiting_since);
            let is_repeat = account.progress == AckProgress::Acked || account.is_in_flight();
            let may_be_lost = account.progress != AckProgress::Acked && waited / REPEAT_PATIENCE >= patience;
            let weight = priority(world, account, viewer)
                * nearness(entity).max(LEAST_NEARNESS)
                * if is_repeat { REPEAT_WEIGHT } else { 1.0 };
            account.urgency += weight;
            let rides_with = |&own: &u32| own == entity || (group != 0 && group == group_of(own));
            let class = if !in_view {
                PriorityClass::Removal
            } else if controlled.entities().iter().any(rides_with) {
                PriorityClass::Controlled
            } else if waited >= patience && serves_overdue && (!is_repeat || may_be_lost) {
                PriorityClass::Overdue
            } else {
                PriorityClass::Ordinary
            };
            let urgency = match class {
                PriorityClass::Controlled => 0.0,
                PriorityClass::Removal | PriorityClass::Overdue => f32::from(waited),
                PriorityClass::Ordinary => account.urgency,
            };
            let unit = if class == PriorityClass::Controlled { u32::MAX } else { entity };
            self.records.push(ScheduledRecord { account: index, class, urgency, unit, entity, group });
        }
        if self.records.iter().any(|record| record.group != 0) {
            self.unite_groups();
        }
    }

    /// Gives each group the rank of its most urgent member.
    fn unite_groups(&mut self) {
        self.records.sort_unstable_by_key(|record| (record.group, record.rank()));
        for members in self.records.chunk_by_mut(|a, b| a.group == b.group && a.group != 0) {
            let first = members[0];
            let unit = members.iter().map(|member| member.unit).min().unwrap_or(0);
            for member in members {
                member.class = first.class;
                member.urgency = first.urgency;
                member.unit = unit;
            }
        }
    }

    /// Keeps the most urgent records that fit `budget` bits, in writing order. Controlled entities
    /// and one more unit are always kept, so that any entity gets through any rate. If those alone exceed the budget,
    /// it returns the most bits that they can take.
    pub fn select(
        &mut self,
        accounts: &[EntityAccount],
        snapshot_writer: &mut SnapshotWriter<'_>,
        budget: usize,
    ) -> Option<usize> {
        self.records.sort_unstable_by_key(ScheduledRecord::rank);
        let mut spent = 0;
        let mut kept = 0;
        let mut others = 0;
        for unit in self.records.chunk_by(|a, b| a.unit == b.unit) {
            let bits = |record: &ScheduledRecord| {
                usize::from(snapshot_writer.record(&accounts[record.account as usize]).delta.bits)
                    + FRAMING_BITS
            };
            let unit_bits = unit.iter().map(bits).sum::<usize>();
            if spent + unit_bits > budget && others > 0 {
                break;
            }
            spent += unit_bits;
            kept += unit.len();
            others += usize::from(unit[0].class != PriorityClass::Controlled);
        }
        self.records.truncate(kept);
        // Rising entity numbers cost the fewest bits.
        self.records.sort_unstable_by_key(|record| {
            (record.class.min(PriorityClass::Overdue), record.unit, record.entity)
        });
        (spent > budget).then_some(spent + kept * (MAX_FRAMING_BITS - FRAMING_BITS))
    }
}

/// What one more tick of waiting adds to a record's urgency.
fn priority(world: &World, account: &EntityAccount, viewer: &Viewer) -> f32 {
    let entity = account.entity;
    let of_type = world.protocol().schema.entities[account.codec_layout.type_index()].declared.priority;
    let of_client =
        viewer.override_of(entity, world.scene().occupant(entity)).map_or(1.0, |entry| entry.priority);
    of_type * world.entities().attributes(entity).priority * of_client
}
