//! The statuses of one client's entities, and the records that follow from them.

use super::in_flight::SentRecord;
use super::milestones::{Milestone, MilestoneId};
use super::record::{Record, RecordBasis};
use super::status::{EntityStatus, Presence};
use crate::entity_map::{EntityMap, HashedIndex};
use crate::protocol::record::RecordContent;
use crate::server::world::NO_VERSION;

/// Entities that have left the view stay baselines, on both sides, until there are twice this many and those in view.
const KEPT_DORMANT: usize = 512;

/// How far the client has come with an entity in view.
#[derive(Default)]
pub struct Progress {
    /// It has the newest version, but may not know that this rests.
    pub is_resting: bool,
    /// It needs no record until the entity changes.
    pub is_settled: bool,
    /// The status is gone, since the reference tick says as much.
    pub is_known: bool,
}

#[derive(Default)]
pub struct Statuses {
    by_entity: EntityMap<EntityStatus, HashedIndex>,
    /// How many are out of view.
    dormant: usize,
    forgotten_before: u64,
    next_forgetting: u64,
    /// The client's first snapshot, and whether this one repeats any of it.
    first_tick: u64,
    is_joining: bool,
}

impl Statuses {
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.by_entity.len() == 0
    }

    #[inline(always)]
    pub fn is_joined(&self) -> bool {
        !self.is_joining
    }

    #[inline(always)]
    pub fn forgotten_before(&self) -> u64 {
        self.forgotten_before
    }

    #[inline(always)]
    pub fn begin_snapshot(&mut self, tick: u64) {
        self.is_joining = false;
        self.by_entity.shrink();
        if self.first_tick == 0 {
            self.first_tick = tick;
        }
    }

    /// Every entity that is in view or open, and not known, has one.
    #[inline(always)]
    fn of(&mut self, entity: u32) -> &mut EntityStatus {
        self.by_entity.get_mut(entity).expect("an entity that is not known has a status")
    }

    #[inline(never)]
    pub fn add_known(&mut self, entity: u32, full: bool, basis: &RecordBasis<'_>) {
        self.by_entity.get_or_insert_with(entity, || EntityStatus::known(entity, full, basis));
    }

    /// Notes that an entity enters the view. Returns the tick of a removal that came after `last_snapshot`, if the
    /// client needs to hear of one.
    #[inline]
    pub fn begin_stay(&mut self, entity: u32, last_snapshot: u64, basis: &RecordBasis<'_>) -> Option<u64> {
        let status = self.by_entity.get_or_insert_with(entity, || EntityStatus::UNKNOWN);
        self.dormant -= usize::from(status.presence != Presence::InView);
        status.chain = 0;
        let is_untold = status.presence == Presence::Destroyed
            && status.may_come_to_show(last_snapshot)
            && status.since > last_snapshot;
        let removed_at = status.since;
        status.restart(Presence::InView, basis);
        is_untold.then_some(removed_at)
    }

    /// Notes that an entity leaves the view, or if it `is_seen` changes audience.
    #[inline]
    pub fn end_stay(&mut self, entity: u32, is_seen: bool, last_sent: u64, basis: &RecordBasis<'_>) {
        let presence = match is_seen {
            true => Presence::InView,
            false if basis.store.has_just_destroyed(entity) => Presence::Destroyed,
            false => Presence::OutOfView,
        };
        self.dormant += usize::from(!is_seen);
        let status = self.of(entity);
        // Removals of what was never sent could take a small rate for ever.
        status.may_be_shown |= status.since <= last_sent;
        status.restart(presence, basis);
    }

    /// The chain of the variant that the client was last given, or 0.
    pub fn chain_of(&self, entity: u32) -> u32 {
        self.by_entity.get(entity).map_or(0, |status| status.chain)
    }

    pub fn set_chain(&mut self, entity: u32, chain: u32) {
        self.of(entity).chain = chain;
    }

    #[inline(always)]
    pub fn acknowledge(&mut self, record: &SentRecord, tick: u64) {
        if let Some(status) = self.by_entity.get_mut(record.entity) {
            status.acknowledge(record, tick);
        }
    }

    /// Notes that a version which was sent at `tick` is not acked.
    pub fn miss_record(&mut self, record: &SentRecord, tick: u64, basis: &RecordBasis<'_>) {
        if let Some(status) = self.by_entity.get_mut(record.entity).filter(|status| !status.repeats(record)) {
            status.miss(tick, basis);
        }
    }

    /// Notes that a version which was new at `tick` was left out, or is not acked.
    pub fn miss(&mut self, entity: u32, tick: u64, basis: &RecordBasis<'_>) {
        if let Some(status) = self.by_entity.get_mut(entity) {
            status.miss(tick, basis);
        }
    }

    /// Notes that a version of the past has been sent, or is sure to be.
    pub fn show(&mut self, entity: u32) {
        if let Some(status) = self.by_entity.get_mut(entity) {
            status.may_be_shown = true;
        }
    }

    /// The record of an entity that is out of view, if it needs one.
    #[inline(always)]
    pub fn removal(&self, entity: u32, last_snapshot: u64, basis: &RecordBasis<'_>) -> Option<Record> {
        let status = self.by_entity.get(entity).filter(|status| status.may_come_to_show(last_snapshot))?;
        let is_destroyed = status.presence == Presence::Destroyed;
        let content = if is_destroyed { RecordContent::Destroyed } else { RecordContent::OutOfView };
        Some(basis.removal_record(entity, status.since, content))
    }

    /// Adds the record of an entity in view to `records`, if it is due. `complete` is the newest complete acked tick.
    #[inline(always)]
    pub fn list_version(
        &mut self,
        entity: u32,
        version: u32,
        complete: u64,
        basis: &RecordBasis<'_>,
        records: &mut Vec<Record>,
    ) -> Progress {
        let Self { forgotten_before, first_tick, .. } = *self;
        let status = self.of(entity);
        let since = status.since.max(basis.store.version(version).tick);
        let is_joining = status.since == first_tick && status.acked < first_tick;
        let mut progress = Progress::default();
        if status.acked < since {
            records.push(status.record(entity, version, forgotten_before, basis));
        } else if status.acked.max(complete) > since {
            status.settle();
            progress.is_settled = true;
        } else {
            return Progress { is_resting: true, ..progress };
        }
        progress.is_known = status.is_as_known(basis);
        if progress.is_known {
            self.by_entity.remove(entity);
        }
        self.is_joining |= is_joining;
        progress
    }

    /// The record of an entity in view, due or not.
    pub fn record(&mut self, entity: u32, version: u32, basis: &RecordBasis<'_>) -> Record {
        let forgotten_before = self.forgotten_before;
        self.of(entity).record(entity, version, forgotten_before, basis)
    }

    pub fn past_record(&self, milestone: &Milestone, basis: &RecordBasis<'_>) -> Record {
        let MilestoneId { tick, entity } = milestone.id;
        let mut record = if milestone.version == NO_VERSION {
            basis.removal_record(entity, tick, RecordContent::Destroyed)
        } else {
            let new = basis.store.version(milestone.version);
            let status = self.by_entity.get(entity);
            let baseline = status.and_then(|status| status.baseline(new, tick, self.forgotten_before, basis));
            basis.version_record(entity, milestone.version, tick, new.time, baseline)
        };
        record.framed.is_past = true;
        record
    }

    #[inline(always)]
    pub fn has_many_dormant(&self, tick: u64) -> bool {
        self.dormant > 2 * KEPT_DORMANT && tick >= self.next_forgetting
    }

    /// Forgets the entities that left the view first, if there are too many beside the `in_view`.
    #[cold]
    pub fn forget_oldest(&mut self, in_view: usize, basis: &RecordBasis<'_>) {
        // The client keeps all of a history anyway, and waiting that long bounds the time spent here.
        self.next_forgetting = basis.tick + basis.history;
        let kept = KEPT_DORMANT + in_view;
        if self.dormant <= 2 * kept {
            return;
        }
        let dormant = || {
            self.by_entity
                .iter()
                .map(|(_, status)| status)
                .filter(|status| status.presence != Presence::InView)
        };
        // Leaving is taken to have gone on evenly, which needs no sorted list.
        let oldest = dormant().map(|status| status.since).min().unwrap_or(0).max(self.forgotten_before);
        self.forgotten_before = basis.tick - (basis.tick - oldest) * kept as u64 / self.dormant as u64;
        let before = self.by_entity.len();
        self.by_entity.retain(|status| {
            status.presence == Presence::InView
                || status.may_be_shown
                || status.since >= self.forgotten_before
        });
        self.dormant -= before - self.by_entity.len();
    }
}
