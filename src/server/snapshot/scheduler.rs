//! The order of records in a tick that does not fit one datagram, and which of them wait.
//!
//! What the client controls goes first, and then all that it predicts, or else that has no precedence. Of the rest,
//! half of the bits go by urgency, so that what matters most is in every snapshot at any load. The other half go to
//! the ends of lives, and then to the overdue records by age. The head of one of these three queues is sent whatever its
//! size, and those that were passed over take turns at that, so nothing starves.

use std::cmp::Reverse;
use std::ops::Range;

use super::delta_cache::RecordCoder;
use super::record::Record;
use super::request::SnapshotRequest;
use super::waiting::{WaitingRecord, WaitingRecords};
use crate::entity_map::IntegerMap;
use crate::link::MAX_DATAGRAM;
use crate::protocol::MAX_UNIT_BITS;
use crate::protocol::framing::MAX_FRAMING_BITS;
use crate::schema::entity_word;
use crate::server::world::{NO_VERSION, VersionStore};
use crate::time::{MILLISECOND, Micros};

/// A generous guess at a record's framing; what it overcharges is left for the next tick.
const FRAMING_BITS: usize = 16;
/// A record that was sent and may yet be acked matters less than a new one.
const REPEAT_WEIGHT: f32 = 0.25;
/// However far an entity is, its urgency grows.
const LEAST_NEARNESS: f32 = 1e-3;
/// Added to distances, as a share of their mean, so that the nearest entity weighs 36 times the average one.
const NEAREST: f32 = 0.2;
/// Urgency stops growing after so many snapshots, so that no backlog outweighs a much higher priority.
const MOST_SNAPSHOTS: f32 = 64.0;
/// The wait after which a record is overdue.
const PATIENCE: Micros = 800 * MILLISECOND;

const URGENT: usize = 0;
const ENDINGS: usize = 1;
const OVERDUE: usize = 2;
const QUEUES: usize = 3;

/// The bits that a tick's records may take.
#[derive(Clone, Copy)]
pub struct Budget {
    pub bits: usize,
    /// So many are sent, however the datagrams fall and whatever the rate's cap leaves.
    pub sure_bits: usize,
    /// The most that a predicted set may take, even beyond `bits`.
    pub set_bits: usize,
}

/// Earlier tiers are written first, so that a cut at the end takes what matters least.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Tier {
    Controlled,
    Predicted,
    Sure,
    Other,
}

/// What a record shares its datagram with.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Bond {
    Controlled,
    Group(u32),
    /// The other records of this entity number.
    Number(u32),
    Alone,
}

/// A record that is due.
struct Candidate {
    /// Its index among the records.
    record: usize,
    bond: Bond,
    /// What it keeps if it is deferred.
    waiting: WaitingRecord,
    is_ending: bool,
    is_predicted: bool,
    /// Its rank among the endings or the overdue; 0 if it is neither.
    overdue: u64,
    is_sent: bool,
}

/// Records that must share a datagram.
struct Unit {
    candidates: Range<usize>,
    urgency: f32,
    is_ending: bool,
    is_predicted: bool,
    overdue: u64,
    /// `None` if it waits.
    tier: Option<Tier>,
}

#[derive(Default)]
pub struct PriorityScheduler {
    candidates: Vec<Candidate>,
    units: Vec<Unit>,
    /// The bonds of the entity numbers that have a last state on its way.
    finished: IntegerMap<u32, Bond>,
    /// Indices of units: the queues, and those that go, in writing order.
    queues: [Vec<usize>; QUEUES],
    selected: Vec<usize>,
    predicted_units: Option<usize>,
    sent: Vec<Record>,
}

/// Whether the record ends a life: a removal, or a last state.
fn is_ending(record: &Record, store: &VersionStore) -> bool {
    record.version == NO_VERSION
        || (record.framed.is_past
            && store.words(record.version)[entity_word::SHIFT] == entity_word::LAST_STATE)
}

/// Frees from their bond the records of the past, which come last, that would take a unit beyond its limit.
fn loosen_overflow(members: &mut [Candidate], records: &mut [Record], coder: &mut RecordCoder<'_>) {
    // The world has refused any group whose present records could overflow.
    if !matches!(members, [_, .., last] if records[last.record].framed.is_past) {
        return;
    }
    let mut bits = 0;
    for member in members {
        let record = &mut records[member.record];
        if !record.is_coded {
            coder.code(record);
        }
        bits += record.delta.bits as usize + MAX_FRAMING_BITS;
        if bits > MAX_UNIT_BITS && record.framed.is_past {
            member.bond = Bond::Alone;
        }
    }
}

impl PriorityScheduler {
    /// Weighs the records. `predicted` rises, and `reference` is the newest acked tick.
    pub fn gather(
        &mut self,
        records: &mut [Record],
        waiting: &WaitingRecords,
        predicted: &[u32],
        reference: u64,
        request: &SnapshotRequest<'_>,
        coder: &mut RecordCoder<'_>,
    ) {
        let SnapshotRequest { world, viewer, controlled, .. } = request;
        let store = world.store();
        let tick = world.tick();
        let patience = (PATIENCE / world.tick_interval()).max(1) as u64;
        let group_of = |entity: u32| world.entities().attributes(entity).group;
        // Nearness is measured against the mean distance, since the engine's units are unknown.
        let distance =
            |entity: u32| world.scene().position(entity).and_then(|position| viewer.distance_to(position));
        let distances = records.iter().filter_map(|record| distance(record.entity()));
        let (sum, count) = distances.fold((0.0, 0.0), |(sum, count), next| (sum + next, count + 1.0));
        let weigh = |record: &Record| {
            let entity = record.entity();
            let nearness = distance(entity).map(|own| (own * count / sum + NEAREST).powi(-2));
            let type_index = store.version(record.version).codec_layout.type_index();
            let of_client = viewer.override_of(entity, world.scene().occupant(entity));
            world.protocol().schema.entities[type_index].declared.priority
                * world.entities().attributes(entity).priority
                * of_client.map_or(1.0, |entry| entry.priority)
                * nearness.filter(|weight| weight.is_finite()).unwrap_or(1.0).max(LEAST_NEARNESS)
        };
        self.candidates.clear();
        let mut earlier = waiting.cursor();
        for (index, record) in records.iter().enumerate() {
            let entity = record.entity();
            let fresh = WaitingRecord { entity, urgency: 0.0, since: tick, last_sent: waiting.tick() };
            let mut candidate = Candidate {
                record: index,
                bond: Bond::Alone,
                waiting: if record.framed.is_past { fresh } else { earlier.find(entity).unwrap_or(fresh) },
                is_ending: is_ending(record, store),
                is_predicted: predicted.binary_search(&entity).is_ok(),
                overdue: 0,
                is_sent: false,
            };
            let WaitingRecord { since, last_sent, urgency, .. } = candidate.waiting;
            if candidate.is_ending {
                candidate.overdue = u64::MAX - record.since(tick);
                if record.version != NO_VERSION {
                    self.finished.insert(entity, Bond::Number(entity));
                }
            } else {
                // A repeat is as good as new once a later snapshot is acked.
                let is_repeat = record.since(tick) <= last_sent && last_sent >= reference;
                let weight = weigh(record);
                let gain = if is_repeat { REPEAT_WEIGHT * weight } else { weight };
                candidate.waiting.urgency = (urgency + gain).min(MOST_SNAPSHOTS * weight);
                candidate.overdue = if tick - since >= patience { tick - since } else { 0 };
                if !record.framed.is_past {
                    let group = group_of(entity);
                    let rides_with = |&own: &u32| own == entity || (group != 0 && group == group_of(own));
                    if controlled.entities().iter().any(rides_with) {
                        candidate.bond = Bond::Controlled;
                    } else if group != 0 {
                        candidate.bond = Bond::Group(group);
                    }
                } else if group_of(entity) != 0 {
                    // Alone, it would show its group apart.
                    continue;
                }
            }
            self.candidates.push(candidate);
        }
        if !self.finished.is_empty() {
            self.bind_last_states();
        }
        self.form_units(records, coder);
    }

    /// Keeps each last state with the later records of its number. A client that got one of those first would tell
    /// of the removal without the state.
    #[cold]
    fn bind_last_states(&mut self) {
        for candidate in self.candidates.iter().filter(|candidate| candidate.bond != Bond::Alone) {
            if let Some(bond) = self.finished.get_mut(&candidate.waiting.entity) {
                *bond = candidate.bond;
            }
        }
        for candidate in &mut self.candidates {
            if let Some(&bond) = self.finished.get(&candidate.waiting.entity) {
                candidate.bond = bond;
            }
        }
        self.finished.clear();
    }

    /// Makes a unit of each bond, with the controlled first, and one of every other record.
    fn form_units(&mut self, records: &mut [Record], coder: &mut RecordCoder<'_>) {
        let mut shared = 0;
        for index in 0..self.candidates.len() {
            if self.candidates[index].bond != Bond::Alone {
                self.candidates.swap(shared, index);
                shared += 1;
            }
        }
        self.candidates[..shared].sort_unstable_by_key(|candidate| {
            let framed = &records[candidate.record].framed;
            (candidate.bond, framed.is_past, framed.entity, framed.header.age())
        });
        for members in self.candidates[..shared].chunk_by_mut(|a, b| a.bond == b.bond) {
            loosen_overflow(members, records, coder);
        }
        let mut first = 0;
        self.units.clear();
        for members in self.candidates.chunk_by(|a, b| a.bond != Bond::Alone && a.bond == b.bond) {
            self.units.push(Unit {
                candidates: first..first + members.len(),
                urgency: members.iter().map(|member| member.waiting.urgency).fold(0.0, f32::max),
                is_ending: members.iter().any(|member| member.is_ending),
                is_predicted: members.iter().any(|member| member.is_predicted),
                overdue: members.iter().map(|member| member.overdue).max().unwrap_or(0),
                tier: (members[0].bond == Bond::Controlled).then_some(Tier::Controlled),
            });
            first += members.len();
        }
    }

    /// Sorts the queues, as far as `most` units of each.
    fn form_queues(&mut self, most: usize) {
        fn sort_first<K: Ord>(queue: &mut Vec<usize>, most: usize, rank: impl Fn(&usize) -> K) {
            if queue.len() > most {
                queue.select_nth_unstable_by_key(most, &rank);
                queue.truncate(most);
            }
            queue.sort_unstable_by_key(rank);
        }
        let units = &self.units;
        for queue in &mut self.queues {
            queue.clear();
        }
        for (index, unit) in units.iter().enumerate().filter(|(_, unit)| unit.tier.is_none()) {
            if unit.urgency > 0.0 {
                self.queues[URGENT].push(index);
            }
            if unit.overdue != 0 {
                self.queues[if unit.is_ending { ENDINGS } else { OVERDUE }].push(index);
            }
        }
        let [urgent, endings, overdue] = &mut self.queues;
        // Urgency is never negative, so its bits sort as it does.
        sort_first(urgent, most, |&index| {
            (Reverse((units[index].urgency.to_bits(), units[index].overdue)), index)
        });
        for queue in [endings, overdue] {
            sort_first(queue, most, |&index| (Reverse(units[index].overdue), index));
        }
    }

    /// Selects and codes the units that fit `budget` bits. Controlled entities, the predicted set and one more unit
    /// always go, so that any entity gets through any rate. If those exceed the budget, it returns the most bits that they can take.
    pub fn select(
        &mut self,
        records: &mut [Record],
        budget: Budget,
        first_turn: usize,
        coder: &mut RecordCoder<'_>,
    ) -> Option<usize> {
        let Budget { bits: allowed, sure_bits, set_bits } = budget;
        self.selected.clear();
        let mut spent = 0;
        if let Some(controlled) = self.units.first().filter(|unit| unit.tier.is_some()) {
            spent = self.code(controlled, records, coder);
            self.selected.push(0);
        }
        let predicted_bits = self.select_predicted(records, set_bits.max(allowed * 3 / 4), coder);
        spent += predicted_bits;
        // However large the set, the rest of the world keeps a quarter.
        let budget = allowed.max(predicted_bits * 4 / 3);
        self.form_queues(budget / FRAMING_BITS + 2);
        let mut queues = self.queues.each_ref().map(|queue| queue.iter());
        let mut is_open = self.queues.each_ref().map(|queue| !queue.is_empty());
        let mut forced = [first_turn, URGENT, ENDINGS, OVERDUE].into_iter().find(|&queue| is_open[queue]);
        // The bits of the urgent records, and of the others.
        let mut shares = [0, 0];
        loop {
            let order =
                if shares[0] <= shares[1] { [URGENT, ENDINGS, OVERDUE] } else { [ENDINGS, OVERDUE, URGENT] };
            let is_forced = forced.is_some();
            let Some(turn) = forced.take().or_else(|| order.into_iter().find(|&queue| is_open[queue])) else {
                break;
            };
            let head = queues[turn].find(|&&index| self.units[index].tier.is_none());
            let head = head.map(|&index| (index, self.code(&self.units[index], records, coder)));
            let Some((index, bits)) = head.filter(|(_, bits)| is_forced || spent + bits <= budget) else {
                is_open[turn] = false;
                continue;
            };
            self.units[index].tier =
                Some(if is_forced || spent + bits <= sure_bits { Tier::Sure } else { Tier::Other });
            self.selected.push(index);
            spent += bits;
            shares[usize::from(turn != URGENT)] += bits;
        }
        // Rising entity numbers cost the fewest bits.
        self.selected.sort_unstable_by_key(|&index| {
            let unit = &self.units[index];
            let first = &self.candidates[unit.candidates.start];
            (unit.tier, records[first.record].framed.is_past, first.waiting.entity, index)
        });
        let count: usize = self.selected.iter().map(|&index| self.units[index].candidates.len()).sum();
        (spent > allowed).then_some(spent + count * (MAX_FRAMING_BITS - FRAMING_BITS))
    }

    /// Returns about how many bits the unit takes.
    fn code(&self, unit: &Unit, records: &mut [Record], coder: &mut RecordCoder<'_>) -> usize {
        let mut bits = 0;
        for candidate in &self.candidates[unit.candidates.clone()] {
            let record = &mut records[candidate.record];
            if !record.is_coded {
                coder.code(record);
            }
            bits += record.delta.bits as usize + FRAMING_BITS;
        }
        // Fragments have parity, and heads of their own.
        if bits > 8 * MAX_DATAGRAM { bits * 3 / 2 } else { bits }
    }

    /// Selects all of the predicted set, if it takes at most `most` bits. Returns the bits that it took.
    fn select_predicted(
        &mut self,
        records: &mut [Record],
        most: usize,
        coder: &mut RecordCoder<'_>,
    ) -> usize {
        let first = self.selected.len();
        let mut bits = 0;
        for (index, unit) in
            self.units.iter().enumerate().filter(|(_, it)| it.is_predicted && it.tier.is_none())
        {
            bits += self.code(unit, records, coder);
            if bits > most {
                self.selected.truncate(first);
                self.predicted_units = None;
                return 0;
            }
            self.selected.push(index);
        }
        for &index in &self.selected[first..] {
            self.units[index].tier = Some(Tier::Predicted);
        }
        self.predicted_units = Some(self.selected.len());
        bits
    }

    /// How many of the first selected units hold the controlled entities and the predicted set, if all of that goes.
    pub fn predicted_units(&self) -> Option<usize> {
        self.predicted_units
    }

    /// The indices of the records in the selected unit at this place, if there is one.
    pub fn selected(&self, place: usize) -> Option<impl Iterator<Item = usize> + Clone> {
        let unit = &self.units[*self.selected.get(place)?];
        Some(self.candidates[unit.candidates.clone()].iter().map(|candidate| candidate.record))
    }

    /// The most bits that any selected unit can take.
    pub fn largest_unit_bits(&self, records: &[Record]) -> usize {
        let bits_of =
            |candidate: &Candidate| records[candidate.record].delta.bits as usize + MAX_FRAMING_BITS;
        let units = self.selected.iter().map(|&index| &self.candidates[self.units[index].candidates.clone()]);
        units.map(|members| members.iter().map(bits_of).sum()).max().unwrap_or(0)
    }

    /// Whether so many selected units are all that was due.
    pub fn is_all(&self, sent_units: usize) -> bool {
        sent_units == self.units.len()
    }

    /// Ends a snapshot that had the first `sent_units` selected units. Leaves in `records` those that it had, and
    /// in `waiting` the others. Returns how many those are.
    pub fn finish(
        &mut self,
        sent_units: usize,
        tick: u64,
        records: &mut Vec<Record>,
        waiting: &mut WaitingRecords,
    ) -> usize {
        for &index in &self.selected[..sent_units] {
            for candidate in &mut self.candidates[self.units[index].candidates.clone()] {
                candidate.is_sent = true;
            }
        }
        let is_passed_over = |&queue: &usize| {
            let head = self.queues[queue].first();
            head.is_some_and(|&index| !self.candidates[self.units[index].candidates.start].is_sent)
        };
        let mut turns = (1..=QUEUES).map(|later| (waiting.first_turn() + later) % QUEUES);
        let first_turn = turns.find(is_passed_over).unwrap_or(URGENT);
        let deferred = self.candidates.iter().filter(|candidate| !candidate.is_sent);
        let present = deferred.clone().filter(|candidate| !records[candidate.record].framed.is_past);
        waiting.on_snapshot(tick, present.map(|candidate| candidate.waiting), first_turn);
        self.sent.clear();
        self.sent.extend(self.candidates.iter().filter(|it| it.is_sent).map(|it| records[it.record]));
        records.clone_from(&self.sent);
        deferred.count()
    }
}
