//! The order of records in a tick that does not fit one datagram, and which of them wait.

use super::Shared;
use super::packer::Packer;
use super::views::{Agenda, Presence, Progress, View};
use crate::protocol::header::Controlled;
use crate::protocol::record::MAX_FRAMING_BITS;
use crate::visibility::Viewer;

/// A generous guess at a record's framing; what it overcharges is left for the next tick.
const FRAMING_BITS: usize = 24;
/// A record that was sent and may yet be acked matters less than news.
const REPEAT_WEIGHT: f32 = 0.25;
/// The wait after which a record is overdue.
const PATIENCE: crate::time::Micros = 800 * crate::time::MILLISECOND;
/// One that was sent and has no ack is overdue after so many times as long.
const REPEAT_PATIENCE: u16 = 3;
const FEW_OVERDUE: usize = 48;
/// Added to distances, as a share of their mean, so that the nearest entity weighs 36 times the average one.
const NEAREST: f32 = 0.2;

/// Earlier classes go first, whatever their urgency.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Class {
    Controlled,
    Removal,
    Overdue,
    Ordinary,
}

#[derive(Clone, Copy)]
pub struct Planned {
    pub view: u32,
    pub class: Class,
    urgency: f32,
    /// The lowest slot of the records that must share a datagram with this one.
    pub unit: u32,
    slot: u32,
    group: u32,
}

impl Planned {
    fn rank(&self) -> (Class, std::cmp::Reverse<u32>, u32, u32) {
        // Urgency is never negative, so its bits sort as it does.
        (self.class, std::cmp::Reverse(self.urgency.to_bits()), self.unit, self.slot)
    }
}

#[derive(Default)]
pub struct Plan {
    pub records: Vec<Planned>,
}

impl Plan {
    /// Lists the views on the agenda, each with the priority that it has gathered.
    pub fn gather(
        &mut self,
        shared: &Shared,
        views: &mut [View],
        agenda: &Agenda,
        viewer: &Viewer,
        controlled: &Controlled,
        snapshots: u64,
    ) {
        let group_of = |slot: u32| shared.settings[slot as usize].group;
        let tick = shared.world.at.tick as u16;
        let patience = (PATIENCE / shared.protocol.rules.tick_interval).max(1) as u16;
        let indices = || agenda.due.iter().map(|due| due.view).chain(agenda.resting.iter().copied());
        // Nearness is measured against the mean distance, since the engine's units are unknown.
        let distance =
            |slot: u32| shared.scene.position(slot).and_then(|position| viewer.distance_to(position));
        let (sum, count) = agenda
            .due
            .iter()
            .filter_map(|due| distance(due.slot))
            .fold((0.0, 0.0), |(sum, count), next| (sum + next, count + 1.0));
        let nearness = |slot| {
            distance(slot)
                .map(|own| (own * count / sum + NEAREST).powi(-2))
                .filter(|weight| weight.is_finite())
                .unwrap_or(1.0)
        };
        // The longest waits are served by age alone, so that nothing starves; if they are many, only in every
        // other snapshot, so that near entities stay fresh.
        let is_overdue =
            |view: &View| view.urgency > 0.0 && tick.wrapping_sub(view.waiting_since) >= patience;
        let serves_overdue = snapshots.is_multiple_of(2)
            || indices().filter(|&index| is_overdue(&views[index as usize])).count() <= FEW_OVERDUE;
        self.records.clear();
        for index in indices() {
            let view = &mut views[index as usize];
            let slot = view.slot;
            let in_view = view.presence == Presence::InView;
            let group = if in_view { group_of(slot) } else { 0 };
            if view.urgency == 0.0 {
                view.waiting_since = tick;
            }
            let waited = tick.wrapping_sub(view.waiting_since);
            let is_repeat = view.progress == Progress::Acked || view.is_in_flight();
            let may_be_lost = view.progress != Progress::Acked && waited / REPEAT_PATIENCE >= patience;
            let weight = shared.priority(view, viewer)
                * nearness(slot).max(1e-3)
                * if is_repeat { REPEAT_WEIGHT } else { 1.0 };
            view.urgency += weight;
            let rides_with = |&own: &u32| own == slot || (group != 0 && group == group_of(own));
            let (class, urgency) = match () {
                () if !in_view => (Class::Removal, f32::from(waited)),
                () if controlled.entities().iter().any(rides_with) => (Class::Controlled, 0.0),
                () if waited >= patience && serves_overdue && (!is_repeat || may_be_lost) => {
                    (Class::Overdue, f32::from(waited))
                }
                () => (Class::Ordinary, view.urgency),
            };
            let unit = if class == Class::Controlled { u32::MAX } else { slot };
            self.records.push(Planned { view: index, class, urgency, unit, slot, group });
        }
        if self.records.iter().any(|record| record.group != 0) {
            self.unite_groups();
        }
    }

    /// Gives each group the rank of its most urgent member.
    fn unite_groups(&mut self) {
        self.records.sort_unstable_by_key(|record| (record.group, record.rank()));
        for members in self.records.chunk_by_mut(|a, b| a.group == b.group && a.group != 0) {
            let (first, unit) = (members[0], members.iter().map(|member| member.unit).min().unwrap_or(0));
            for member in members {
                (member.class, member.urgency, member.unit) = (first.class, first.urgency, unit);
            }
        }
    }

    /// Keeps the most urgent records that fit `budget` bits, in writing order. Controlled entities
    /// and one more unit are always kept, so that any entity gets through any rate. If those alone exceed the budget,
    /// it returns the most bits that they can take.
    pub fn select(&mut self, views: &[View], packer: &mut Packer<'_>, budget: usize) -> Option<usize> {
        self.records.sort_unstable_by_key(Planned::rank);
        let (mut spent, mut kept, mut others) = (0, 0, 0);
        for unit in self.records.chunk_by(|a, b| a.unit == b.unit) {
            let bits = |record: &Planned| {
                usize::from(packer.record(&views[record.view as usize]).1.bits) + FRAMING_BITS
            };
            let unit_bits = unit.iter().map(bits).sum::<usize>();
            if spent + unit_bits > budget && others > 0 {
                break;
            }
            spent += unit_bits;
            kept += unit.len();
            others += usize::from(unit[0].class != Class::Controlled);
        }
        self.records.truncate(kept);
        // Rising slots cost the fewest bits.
        self.records
            .sort_unstable_by_key(|record| (record.class.min(Class::Overdue), record.unit, record.slot));
        (spent > budget).then_some(spent + kept * (MAX_FRAMING_BITS - FRAMING_BITS))
    }
}
