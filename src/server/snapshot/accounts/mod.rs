//! Owns what one client has been sent of each entity, and what it has acked: the replication rules.
//!
//! In: each tick's visible entities, and the outcome of each record sent. Out: the records that are due, with their
//! baselines. Nothing outside `snapshot` uses it.
//!
//! A client knows a version by the tick since which *it* has seen it: the commit tick, or the later
//! tick at which the entity entered its view or changed audience. An unbroken run in view is a stint.

mod account;
mod steady;

pub use account::{AckProgress, EntityAccount, SentRecord, ViewStatus};
pub use steady::DueRecord;

use crate::bits::set_bits;
use crate::entity_map::EntityMap;
use crate::protocol::timeline::TickTime;
use crate::server::world::{NO_VERSION, TIMELINE_SPAN, VersionStore};
use crate::visibility::VisibleBits;
use account::{MAX_AGE, OPEN, UNUSED};
use steady::{Landing, STEADY};

/// A datagram older than this many ticks is no longer waited for.
pub const ACK_HORIZON: u64 = 512;
/// Accounts of entities out of sight that are kept for their baselines.
const MAX_DORMANT: usize = 8192;
/// An entity is taken for steady after this many more ticks of change than it needs, since landing it has a cost.
const STEADY_RUN: u64 = 4;

static_assertions::const_assert!(ACK_HORIZON + MAX_AGE < TIMELINE_SPAN);

/// What a client saw of 64 entities at its last snapshot, and which of their accounts were not settled.
#[derive(Clone, Copy, Default)]
struct AccountWord {
    visible_bits: VisibleBits,
    open: u64,
    steady: u64,
}

#[derive(Default)]
pub struct EntityAccounts {
    pub all: Vec<EntityAccount>,
    by_entity: EntityMap<u32>,
    unused: Vec<u32>,
    /// In entity order.
    words: Vec<AccountWord>,
    updated_at: u64,
    /// The last tick that may have left records out.
    split_at: u64,
    newest_acked: TickTime,
    landings: Vec<Landing>,
    sweep_at: usize,
    dormant: usize,
    /// `None` before the first snapshot; then how many of its entities are still unacked.
    initial: Option<usize>,
}

/// Working memory for [`EntityAccounts::update`], and its answer.
#[derive(Default)]
pub struct DueRecords {
    words: Vec<AccountWord>,
    /// In entity order.
    pub due: Vec<DueRecord>,
    /// Accounts that need a record only if the tick is not complete, to say that they rest.
    pub resting: Vec<u32>,
}

/// What a client has acked, as ticks.
#[derive(Clone, Copy)]
pub struct AckedTicks {
    /// That of the datagram which this tick's headers refer to.
    pub reference: u64,
    /// The newest complete one.
    pub complete: u64,
    /// For how many ticks a replaced version can be a baseline.
    pub history: u64,
}

impl EntityAccounts {
    /// Whether the client has acked all that it could see when it entered.
    pub fn is_joined(&self) -> bool {
        self.initial == Some(0)
    }

    /// Whether the entity is in view, or was until it was destroyed at `tick` or later.
    pub fn was_seen_since(&self, entity: u32, tick: u64) -> bool {
        let account = self.by_entity.get(entity).copied().map(|index| &self.all[index as usize]);
        account.is_some_and(|account| {
            account.status == ViewStatus::InView
                || (account.status == ViewStatus::Destroyed && account.named >= tick)
        })
    }

    /// Applies this tick's visible words. It visits only the accounts that changed, came, went or are not settled.
    #[inline(always)]
    pub fn update(
        &mut self,
        store: &VersionStore,
        visible_words: &[VisibleBits],
        acked: AckedTicks,
        records_due: &mut DueRecords,
    ) {
        let mut before = 0;
        let mut now = visible_words;
        let known = self.all.len() - self.unused.len();
        records_due.due.clear();
        records_due.resting.clear();
        records_due.words.clear();
        loop {
            let old = self.words.get(before).copied();
            let word = old
                .map_or(u32::MAX, |old| old.visible_bits.word)
                .min(now.first().map_or(u32::MAX, |new| new.word));
            if word == u32::MAX {
                break;
            }
            let old =
                old.filter(|old| old.visible_bits.word == word).inspect(|_| before += 1).unwrap_or_default();
            let new = now.first().copied().filter(|new| new.word == word).inspect(|_| now = &now[1..]);
            let visible_bits = new.unwrap_or(VisibleBits { word, ..VisibleBits::default() });
            let moved = (visible_bits.seen ^ old.visible_bits.seen)
                | (visible_bits.private ^ old.visible_bits.private);
            let changed = if visible_bits.seen == 0 {
                0
            } else {
                visible_bits.seen & store.changed_since(word, self.updated_at)
            };
            let visited = AccountWord { visible_bits, open: moved | changed | old.open, steady: old.steady };
            let updated = self.update_word(store, old.visible_bits, visited, acked, records_due);
            if visible_bits.seen | updated.open != 0 {
                records_due.words.push(updated);
            }
        }
        self.words.clone_from(&records_due.words);
        self.updated_at = store.at().tick;
        let created = self.all.len() - self.unused.len() - known;
        self.initial.get_or_insert(created);
        (0..1 + 2 * created).for_each(|_| self.sweep(store));
    }

    /// Visits the open entities of `word`, and returns it with those that stay open or are steady.
    #[inline(always)]
    fn update_word(
        &mut self,
        store: &VersionStore,
        before: VisibleBits,
        word: AccountWord,
        acked: AckedTicks,
        records_due: &mut DueRecords,
    ) -> AccountWord {
        let tick = store.at().tick;
        let AccountWord { visible_bits, mut open, mut steady } = word;
        let lag = Some(tick - acked.reference)
            .filter(|&lag| lag < acked.history && acked.reference > self.split_at)
            .unwrap_or(u64::MAX);
        let in_place = visible_bits.seen & !(visible_bits.private ^ before.private);
        for bit in set_bits(word.open) {
            let entity = 64 * visible_bits.word + bit as u32;
            let audience = (visible_bits.private >> bit & 1) as u32;
            let track = &store.tracks()[entity as usize][audience as usize];
            if steady >> bit & 1 == 1 {
                if in_place >> bit & 1 == 1 && track.is_steady(tick, lag) {
                    records_due.due.push(DueRecord {
                        account: STEADY | audience,
                        entity,
                        ordinal: track.ordinal,
                    });
                    continue;
                }
                steady ^= 1 << bit;
                self.land(store, entity, before.private >> bit & 1 == 1, self.updated_at);
            }
            let index = self.by_entity.get(entity).copied().unwrap_or_else(|| self.create(entity));
            let account = &mut self.all[index as usize];
            if visible_bits.seen >> bit & 1 == 1 {
                if account.moves_as_usual(track, tick, acked.reference) {
                    account.show(*track, tick);
                    steady |= u64::from(track.is_steady(tick, lag.saturating_add(STEADY_RUN))) << bit;
                    records_due.due.push(DueRecord { account: index, entity, ordinal: track.ordinal });
                    continue;
                }
                self.dormant -=
                    usize::from(matches!(account.status, ViewStatus::OutOfView | ViewStatus::Destroyed));
                account.follow(*track, tick);
            } else if account.status == ViewStatus::InView {
                account.leave(*track, tick);
                self.dormant += 1;
                Self::count_initial(account, &mut self.initial);
            }
            match account.progress {
                AckProgress::Acked if account.named >= acked.complete => records_due.resting.push(index),
                AckProgress::Acked => {
                    account.progress = AckProgress::Settled;
                    open &= !(1 << bit);
                }
                AckProgress::Settled => open &= !(1 << bit),
                _ => records_due.due.push(DueRecord { account: index, entity, ordinal: u32::MAX }),
            }
        }
        AccountWord { visible_bits, open, steady }
    }

    #[cold]
    fn create(&mut self, entity: u32) -> u32 {
        let index = self.unused.pop().unwrap_or_else(|| {
            self.all.push(UNUSED);
            self.all.len() as u32 - 1
        });
        self.all[index as usize] = EntityAccount { entity, initial: self.initial.is_none(), ..UNUSED };
        self.by_entity.get_or_insert_with(entity, || index);
        index
    }

    #[inline(always)]
    fn count_initial(account: &mut EntityAccount, outstanding: &mut Option<usize>) {
        if std::mem::take(&mut account.initial) {
            *outstanding = outstanding.map(|count| count - 1);
        }
    }

    /// Frees the next account in turn, if it is of no more use and no datagram in flight names it.
    #[inline(always)]
    fn sweep(&mut self, store: &VersionStore) {
        self.sweep_at = if self.sweep_at + 1 < self.all.len() { self.sweep_at + 1 } else { 0 };
        let Some(account) = self.all.get_mut(self.sweep_at) else { return };
        let dormant = matches!(account.status, ViewStatus::OutOfView | ViewStatus::Destroyed)
            && account.progress == AckProgress::Settled;
        if !dormant || account.named + ACK_HORIZON >= store.at().tick {
            return;
        }
        if account.baseline(store, 0).is_none() || self.dormant > MAX_DORMANT {
            self.dormant -= 1;
            account.status = ViewStatus::Unused;
            self.by_entity.remove(account.entity);
            self.unused.push(self.sweep_at as u32);
        }
    }

    /// Takes the loss of one record in a datagram of `tick`: if nothing followed it, it is overdue.
    pub fn lose(&mut self, record: SentRecord, tick: u64) {
        let account = &mut self.all[record.account as usize];
        if account.sent_at == tick as u16 && account.progress == AckProgress::Unacked {
            account.urgency = f32::MAX.sqrt();
            account.waiting_since = (tick as u16).wrapping_sub(1 << 14);
        }
    }

    /// Takes the ack of one record in a datagram of a tick.
    #[inline(always)]
    pub fn acknowledge(
        &mut self,
        store: &VersionStore,
        record: SentRecord,
        TickTime { tick, time, .. }: TickTime,
    ) {
        let account = &mut self.all[record.account as usize];
        if record.age == 0
            && record.stint == account.stint
            && account.base_until == OPEN
            && account.base_named < tick
            && tick < account.named
        {
            // An entity that is still moving only gains a baseline.
            account.base = record.version;
            account.base_named = tick;
            account.base_time = time;
            return;
        }
        if tick >= account.named {
            let in_view = account.status == ViewStatus::InView;
            account.progress = account.progress.max(if in_view && tick == account.named {
                AckProgress::Acked
            } else {
                AckProgress::Settled
            });
            account.may_be_held &= in_view;
        }
        let named = tick - u64::from(record.age);
        if record.version == NO_VERSION || named <= account.base_named {
            return;
        }
        account.base = record.version;
        account.base_named = named;
        account.resumed = false;
        account.base_time = if record.age == 0 { time } else { store.timeline().time_of(named) };
        (account.base_until, account.base_superseded) = match (record.stint == account.stint, account.status)
        {
            (true, ViewStatus::InView) => (OPEN, OPEN),
            (true, _) => (account.since_base(account.named - 1), OPEN),
            // Stints have come and gone; all that is sure is that it stood when it was sent.
            (false, _) => (record.age.into(), u32::from(record.age) + 1),
        };
        Self::count_initial(account, &mut self.initial);
    }

    /// Gives a steady entity's account what the snapshots up to `sent_through` and their acks would have.
    #[inline(always)]
    fn land(&mut self, store: &VersionStore, entity: u32, full: bool, sent_through: u64) -> u32 {
        let index = self.by_entity.get(entity).copied().expect("a steady entity has an account");
        let account = &mut self.all[index as usize];
        let landing = Landing {
            first: account.named + 1,
            last: sent_through,
            account: index,
            entity,
            stint: account.stint,
            full,
        };
        if let Some(last) = landing.record(store, sent_through) {
            account.version = last.version;
            account.named = sent_through;
            account.progress = AckProgress::Unacked;
            account.mark_sent(index, sent_through);
            if let Some(acked) = landing.record(store, self.newest_acked.tick) {
                self.acknowledge(store, acked, self.newest_acked);
            }
            self.landings.push(landing);
        }
        index
    }

    /// Makes every entity that is due an ordinary one, for a tick that may leave some out.
    pub fn land_all(&mut self, store: &VersionStore, records_due: &mut DueRecords, sent_through: u64) {
        self.split_at = store.at().tick;
        self.words.iter_mut().for_each(|word| word.steady = 0);
        for due in records_due.due.iter_mut().filter(|due| due.logged().is_none()) {
            let full = due.account & 1 == 1;
            due.account = self.land(store, due.entity, full, sent_through);
            self.all[due.account as usize]
                .show(store.tracks()[due.entity as usize][usize::from(full)], store.at().tick);
        }
    }

    /// Takes the outcome of a datagram for the entities that were steady in it.
    #[inline(always)]
    pub fn settle_landings(&mut self, store: &VersionStore, at: TickTime, acked: bool) {
        if acked && at.tick > self.newest_acked.tick {
            self.newest_acked = at;
        }
        for index in 0..self.landings.len() {
            match self.landings[index].record(store, at.tick) {
                Some(record) if acked => self.acknowledge(store, record, at),
                Some(record) => self.lose(record, at.tick),
                None => {}
            }
        }
        // Once a later tick is acked, the account's own records say all that these could.
        self.landings.retain(|landing| landing.last > self.newest_acked.tick);
    }
}
