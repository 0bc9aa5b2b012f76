//! What the server notes of an entity for one client, while the reference tick does not say it all.

use super::in_flight::SentRecord;
use super::record::{NamedBaseline, Record, RecordBasis};
use crate::protocol::record::{Baseline, MAX_AGE, age_of};
use crate::server::world::{NEVER, NO_VERSION, Version};
use crate::time::Micros;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Presence {
    InView,
    OutOfView,
    Destroyed,
}

/// The newest version that the client has acked.
#[derive(Clone, Copy)]
struct HeldVersion {
    version: u32,
    /// The game time since which the client has had it.
    time: Micros,
    /// No later version that was sent holds from this tick or before.
    tick: u64,
    /// At or before the tick at which the entity next left the view or changed audience; or [`NEVER`].
    broken_at: u64,
}

#[derive(Clone, Copy)]
pub struct EntityStatus {
    /// When it last entered the view, left it or changed audience; 0 if that was before its baseline was made.
    pub since: u64,
    since_time: Micros,
    /// The newest acked tick that had its record.
    pub acked: u64,
    /// The newest tick at which a version may not have reached the client.
    missed: u64,
    held: HeldVersion,
    /// The chain of the variant that the client gets, or 0 for the entity's own versions.
    pub chain: u32,
    /// Whether the client may take it to be in view, the present stay aside.
    pub may_be_shown: bool,
    pub presence: Presence,
}

impl EntityStatus {
    /// Of an entity that the client has nothing of.
    pub const UNKNOWN: Self = Self {
        since: 0,
        since_time: 0,
        acked: 0,
        missed: 0,
        held: HeldVersion { version: NO_VERSION, time: 0, tick: 0, broken_at: 0 },
        chain: 0,
        may_be_shown: false,
        presence: Presence::InView,
    };

    /// Of an entity whose version of the reference tick the client has.
    #[inline]
    pub fn known(entity: u32, full: bool, basis: &RecordBasis<'_>) -> Self {
        let mut status = Self { may_be_shown: true, ..Self::UNKNOWN };
        if let Some((version, _)) = basis.store.versions_at(entity, full, basis.reference) {
            let &Version { tick, time, .. } = basis.store.version(version);
            status.held = HeldVersion { version, time, tick: basis.reference, broken_at: NEVER };
            // Later ticks may have come, but it is not known that they told of its rest.
            status.acked = tick;
        }
        status
    }

    /// Notes that it entered the view, left it or changed audience in this tick.
    #[inline]
    pub fn restart(&mut self, presence: Presence, basis: &RecordBasis<'_>) {
        self.presence = presence;
        self.since = basis.tick;
        self.since_time = basis.store.at().time;
        self.held.broken_at = self.held.broken_at.min(basis.tick);
    }

    /// Whether the client may hold a version that is later than its baseline, and no later than the reference tick.
    #[inline(always)]
    fn is_in_doubt(&self) -> bool {
        self.missed > self.held.tick
    }

    /// Notes that a version of `tick` or before was deferred or is not acked, though that tick may be.
    #[inline]
    pub fn miss(&mut self, tick: u64, basis: &RecordBasis<'_>) {
        if !self.is_in_doubt() && basis.store.surviving(self.held.version, self.held.tick).is_some() {
            self.held.tick = self.held.tick.max(basis.reference);
        }
        self.missed = self.missed.max(tick);
    }

    /// Whether the client may take it to be in view once it has the snapshot after `last_snapshot`.
    #[inline(always)]
    pub fn may_come_to_show(&self, last_snapshot: u64) -> bool {
        // Only a birth that waits for that snapshot is missed so late.
        self.may_be_shown || self.missed > last_snapshot
    }

    /// Whether the record only repeated what the client has acked.
    #[inline]
    pub fn repeats(&self, record: &SentRecord) -> bool {
        record.version == self.held.version && self.held.broken_at == NEVER
    }

    #[inline(always)]
    pub fn acknowledge(&mut self, record: &SentRecord, tick: u64) {
        self.acked = self.acked.max(tick);
        let is_current = self.since <= tick;
        if record.version == NO_VERSION {
            self.may_be_shown &= !is_current;
        } else if tick > self.held.tick {
            let broken_at = if is_current { NEVER } else { tick + 1 };
            self.held = HeldVersion { version: record.version, time: record.time, tick, broken_at };
        }
    }

    /// Notes that the client has the entity's newest version.
    #[inline]
    pub fn settle(&mut self) {
        self.missed = 0;
    }

    /// Whether the world's version of the reference tick says all that this does.
    #[inline(always)]
    pub fn is_as_known(&self, basis: &RecordBasis<'_>) -> bool {
        // The client has a version that was made out of its view since a later tick, which only this remembers.
        let held = basis.store.surviving(self.held.version, self.held.tick);
        self.held.broken_at == NEVER
            && self.chain == 0
            && !self.is_in_doubt()
            && held.is_some_and(|held| held.tick >= self.since)
    }

    /// The baseline for a version that holds since the tick `since`, if the client is sure to have one.
    #[inline(always)]
    pub fn baseline(
        &self,
        new: &Version,
        since: u64,
        forgotten_before: u64,
        basis: &RecordBasis<'_>,
    ) -> Option<NamedBaseline> {
        let HeldVersion { version, time, tick, broken_at } = self.held;
        let held =
            basis.store.surviving(version, tick).filter(|held| held.codec_layout == new.codec_layout)?;
        if broken_at == NEVER {
            return Some(NamedBaseline { version, time, name: basis.name_unbroken(held, since) });
        }
        let named = if self.is_in_doubt() { tick } else { basis.reference };
        // The client drops a version a history after the next, which can date from just after the named tick.
        let is_held = broken_at >= forgotten_before && named + basis.history >= basis.tick;
        is_held.then(|| NamedBaseline { version, time, name: Baseline::Held(age_of(named, basis.tick)) })
    }

    /// The record of a version in view. One that has gone unacked for too long is dated anew.
    #[inline(always)]
    pub fn record(
        &mut self,
        entity: u32,
        version: u32,
        forgotten_before: u64,
        basis: &RecordBasis<'_>,
    ) -> Record {
        let new @ &Version { tick, time, .. } = basis.store.version(version);
        if self.since.max(tick) + u64::from(MAX_AGE) < basis.tick {
            self.may_be_shown = true;
            self.restart(Presence::InView, basis);
        }
        let (since, time) = if self.since > tick { (self.since, self.since_time) } else { (tick, time) };
        basis.version_record(entity, version, since, time, self.baseline(new, since, forgotten_before, basis))
    }
}
