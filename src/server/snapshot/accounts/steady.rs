//! Entities that change in every tick, which are most of the records and need none of the book-keeping.
//!
//! Every datagram carries such an entity, so the newest acked one is its baseline. While that lasts the
//! entity is *steady*: its account is left as it was, and its records are not logged. When it ends, the account
//! is brought up to date from the world's versions, and a [`Landing`] stands in for the records in flight.

use super::account::{AckProgress, EntityAccount, OPEN, SentRecord, UNUSED, ViewStatus};
use crate::protocol::timeline::TickTime;
use crate::server::world::{NO_VERSION, Track, VersionStore};

/// In [`DueRecord::account`], with the audience in the lowest bit.
pub const STEADY: u32 = u32::MAX - 1;

/// The unlogged records of an entity that was steady.
#[derive(Clone, Copy)]
pub struct Landing {
    pub first: u64,
    pub last: u64,
    pub account: u32,
    pub entity: u32,
    pub stint: u16,
    pub full: bool,
}

impl Landing {
    /// The record that the datagram of `tick` carried.
    #[inline(always)]
    pub fn record(&self, store: &VersionStore, tick: u64) -> Option<SentRecord> {
        (self.first..=self.last).contains(&tick).then(|| SentRecord {
            account: self.account,
            version: version_at(store, self.entity, self.full, tick),
            age: 0,
            stint: self.stint,
        })
    }
}

#[inline(always)]
fn version_at(store: &VersionStore, entity: u32, full: bool, tick: u64) -> u32 {
    store.versions_at(entity, full, tick).map_or(NO_VERSION, |(version, _)| version)
}

impl Track {
    /// Whether it has changed in `tick` and in the `lag` ticks before.
    #[inline(always)]
    pub(super) fn is_steady(&self, tick: u64, lag: u64) -> bool {
        self.tick == tick && u64::from(self.run) >= lag
    }
}

/// A record that this tick must carry.
#[derive(Clone, Copy)]
pub struct DueRecord {
    pub account: u32,
    pub entity: u32,
    /// The version's ordinal if the record may be the usual one, else `u32::MAX`.
    pub ordinal: u32,
}

impl DueRecord {
    /// Its account, unless it is steady.
    #[inline(always)]
    pub fn logged(&self) -> Option<u32> {
        (self.account < STEADY).then_some(self.account)
    }

    /// Its account as of this tick. `spare` holds it if it is steady.
    #[inline(always)]
    pub fn current<'a>(
        &self,
        accounts: &'a [EntityAccount],
        store: &VersionStore,
        reference: TickTime,
        spare: &'a mut Option<EntityAccount>,
    ) -> &'a EntityAccount {
        accounts.get(self.account as usize).unwrap_or_else(
            #[inline(always)]
            || {
                let full = self.account & 1 == 1;
                let track = &store.tracks()[self.entity as usize][usize::from(full)];
                spare.insert(EntityAccount {
                    entity: self.entity,
                    named: track.tick,
                    version: track.version,
                    codec_layout: track.codec_layout,
                    status: ViewStatus::InView,
                    progress: AckProgress::Unacked,
                    base: version_at(store, self.entity, full, reference.tick),
                    base_named: reference.tick,
                    base_time: reference.time,
                    base_until: OPEN,
                    ..UNUSED
                })
            },
        )
    }
}
