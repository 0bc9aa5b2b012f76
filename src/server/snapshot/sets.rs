//! The replication rules: which records one client needs, worked out on sets of 64 entities.
//!
//! A client has one reference, its newest acked tick. Of an entity that is `known` it has the version of that tick,
//! and the server notes nothing more: the record is due while the entity has changed since, and is the same for all
//! clients with that reference. An entity has an [`EntityStatus`] instead from when it enters or leaves the view,
//! changes audience or misses a record, until an ack makes it known again.

use super::delta_cache::RecordCoder;
use super::due::{DueRecords, DueWord};
use super::in_flight::{SentDatagram, SentRecord, SentWord};
use super::milestones::{MilestoneId, Milestones};
use super::record::{Record, RecordBasis};
use super::statuses::Statuses;
use super::waiting::WaitingRecords;
use crate::bits::set_bits;
use crate::entity_set::{bit_of, entities_of, has};
use crate::protocol::record::MAX_AGE;
use crate::server::client_id::ClientId;
use crate::server::world::{LifeEvents, NO_VERSION, VersionStore, World};
use crate::vector::prefetch;
use crate::visibility::VisibleBits;

/// One client's sets, for the 64 entities from `64 * word` on.
#[derive(Clone, Copy, Default)]
struct SetWord {
    word: u32,
    seen: u64,
    private: u64,
    /// Those in view that have no status.
    known: u64,
    /// At least those that need a record, or whose rest the client may not know of.
    open: u64,
}

pub struct ReplicationSets {
    client: ClientId,
    /// In rising order, without those that have nothing in view or open.
    words: Vec<SetWord>,
    statuses: Statuses,
    milestones: Milestones,
    /// The newest tick up to which all datagrams have been applied, and the one that is being.
    reference: u64,
    passing: u64,
    /// The newest complete tick that is acked, and the one before it.
    complete: u64,
    complete_before: u64,
    updated_at: u64,
}

/// Finds a word, starting from the place `from` of an earlier one.
#[inline(always)]
fn seek(words: &[SetWord], from: &mut usize, word: u32) -> Option<usize> {
    if words.get(*from)?.word < word {
        *from += 1;
        if words.get(*from)?.word < word {
            *from += words[*from..].partition_point(|held| held.word < word);
        }
    }
    (words.get(*from)?.word == word).then_some(*from)
}

impl SetWord {
    /// Gives a known entity its status.
    #[inline(always)]
    fn single_out(&mut self, entity: u32, statuses: &mut Statuses, basis: &RecordBasis<'_>) {
        if has(self.known, entity) {
            self.known &= !bit_of(entity);
            self.open |= bit_of(entity);
            statuses.add_known(entity, has(self.private, entity), basis);
        }
    }
}

impl ReplicationSets {
    pub fn new(client: ClientId) -> Self {
        Self {
            client,
            words: Vec::new(),
            statuses: Statuses::default(),
            milestones: Milestones::default(),
            reference: 0,
            passing: 0,
            complete: 0,
            complete_before: 0,
            updated_at: 0,
        }
    }

    pub fn client(&self) -> ClientId {
        self.client
    }

    /// The chain of this client's variant of an entity, or 0.
    fn chain(&self, entity: u32, full: bool, store: &VersionStore) -> u32 {
        store.variants().get(entity, self.client, full).map_or(0, |variant| variant.chain)
    }

    /// The newest version that this client gets of an entity in view.
    #[inline(always)]
    fn newest(&self, entity: u32, full: bool, store: &VersionStore) -> u32 {
        store
            .variants()
            .get(entity, self.client, full)
            .map_or_else(|| store.newest(entity, full), |it| it.version)
    }
}

/// Acks.
impl ReplicationSets {
    /// Applies a datagram that is acked, or that is not though `reference`, the newest acked tick, may have passed it.
    #[inline(always)]
    pub fn apply(&mut self, sent: &SentDatagram, is_acked: bool, reference: u64, world: &World) {
        let tick = sent.tick();
        if tick > self.passing {
            self.reference = self.passing;
            self.passing = tick.min(reference);
        }
        if !is_acked {
            return self.miss(sent, &RecordBasis::new(world, self.reference));
        }
        if sent.is_whole && tick > self.complete {
            self.complete_before = std::mem::replace(&mut self.complete, tick);
        }
        // Only an entity that has got a status since needs its usual record noted.
        let mut from = 0;
        for word in if self.statuses.is_empty() { &[][..] } else { &sent.words } {
            let known = seek(&self.words, &mut from, word.word).map_or(0, |index| self.words[index].known);
            for entity in entities_of(word.word, word.usual & !known) {
                if let Some(record) = SentRecord::usual(entity, tick, world.store()) {
                    self.statuses.acknowledge(&record, tick);
                }
            }
        }
        for record in &sent.records {
            self.statuses.acknowledge(record, tick);
        }
        for &id in &sent.milestones {
            self.milestones.acknowledge(id);
        }
    }

    #[inline(never)]
    fn miss(&mut self, sent: &SentDatagram, basis: &RecordBasis<'_>) {
        let mut from = 0;
        for entity in sent.words.iter().flat_map(|word| entities_of(word.word, word.usual)) {
            if let Some(index) = seek(&self.words, &mut from, entity / 64) {
                self.words[index].single_out(entity, &mut self.statuses, basis);
            }
            self.statuses.miss(entity, sent.tick(), basis);
        }
        from = 0;
        for record in sent.records.iter().filter(|record| record.version != NO_VERSION) {
            if let Some(index) = seek(&self.words, &mut from, record.entity / 64) {
                self.words[index].single_out(record.entity, &mut self.statuses, basis);
            }
            self.statuses.miss_record(record, sent.tick(), basis);
        }
    }

    /// Asks for the sets, which the last tick's other clients have pushed out of the cache.
    #[inline(always)]
    pub fn prefetch(&self) {
        const MOST_LINES: usize = 256;
        let start = self.words.as_ptr().cast::<u8>();
        for line in 0..(size_of_val(&self.words[..]) / 64).min(MOST_LINES) {
            prefetch(start.wrapping_add(64 * line));
        }
    }

    /// Call it after a round of `apply`.
    #[inline(always)]
    pub fn end_acks(&mut self) -> u64 {
        self.reference = self.passing;
        self.reference
    }

    /// The newest acked tick before the reference that was complete.
    #[inline(always)]
    pub fn complete_before_reference(&self) -> u64 {
        if self.complete < self.reference { self.complete } else { self.complete_before }
    }

    /// Notes that this tick's snapshot left out the records of these entities, which rise.
    pub fn defer(&mut self, entities: impl Iterator<Item = u32>, basis: &RecordBasis<'_>) {
        let mut from = 0;
        for entity in entities {
            if let Some(index) = seek(&self.words, &mut from, entity / 64) {
                self.words[index].single_out(entity, &mut self.statuses, basis);
            }
            self.statuses.miss(entity, basis.tick, basis);
        }
    }

    /// Notes the births that a snapshot had for the first time. Any that it left out would come too late to be drawn.
    #[inline(always)]
    pub fn on_sent(&mut self, records: &[Record], is_all: bool, last_snapshot: u64, tick: u64) {
        if self.milestones.is_empty() {
            return;
        }
        for record in records.iter().filter(|record| record.framed.is_past && record.version != NO_VERSION) {
            if record.since(tick) > last_snapshot {
                self.statuses.show(record.entity());
            }
        }
        if !is_all {
            self.milestones.retain(|milestone| milestone.is_last_state);
        }
    }
}

/// Snapshots.
impl ReplicationSets {
    /// Whether the client has acked all that it could see when it entered.
    #[inline(always)]
    pub fn is_joined(&self) -> bool {
        self.statuses.is_joined()
    }

    #[inline(always)]
    pub fn forgotten_before(&self) -> u64 {
        self.statuses.forgotten_before()
    }

    fn word_of(&self, entity: u32) -> Option<usize> {
        self.words.binary_search_by_key(&(entity / 64), |held| held.word).ok()
    }

    pub fn sees(&self, entity: u32) -> bool {
        self.word_of(entity).is_some_and(|index| has(self.words[index].seen, entity))
    }

    pub fn sees_privately(&self, entity: u32) -> bool {
        self.word_of(entity).is_some_and(|index| has(self.words[index].private, entity))
    }

    /// Applies this tick's view, and lists the records that are due. `trending` has the entities that are steady.
    #[inline(always)]
    pub fn update(
        &mut self,
        visible: &[VisibleBits],
        mut trending: &[SentWord],
        waiting: &WaitingRecords,
        coder: &mut RecordCoder<'_>,
        due: &mut DueRecords,
    ) {
        let basis = coder.basis;
        due.clear();
        self.statuses.begin_snapshot(basis.tick);
        if !self.milestones.is_empty() {
            self.drop_spent_milestones(&basis);
        }
        let mut words = std::mem::take(&mut self.words);
        if !words.iter().map(|held| held.word).eq(visible.iter().map(|bits| bits.word)) {
            add_words(&mut words, visible);
        }
        let mut visible = visible.iter().peekable();
        let mut has_idle_words = false;
        for set in &mut words {
            let bits = visible.next_if(|bits| bits.word == set.word).copied().unwrap_or_default();
            if (bits.seen, bits.private) != (set.seen, set.private) {
                self.change_view(set, bits, waiting, &basis);
            }
            if set.seen != 0 {
                let varied = basis.store.variants().word(set.word);
                set.open |= self.changed(set, varied, &basis);
                if varied != 0 {
                    self.follow_variants(set, varied, waiting, &basis);
                }
            }
            if set.open != 0 {
                self.list_open(set, SentWord::steady_in(&mut trending, set.word), waiting.tick(), coder, due);
            }
            has_idle_words |= set.seen | set.open == 0;
        }
        if has_idle_words {
            words.retain(|set| set.seen | set.open != 0);
        }
        self.words = words;
        self.updated_at = basis.tick;
        if !due.arrivals.is_empty() {
            self.list_sourced(&basis, due);
        }
        if !self.milestones.is_empty() {
            self.list_milestones(&basis, due);
        }
    }

    /// Replaces the records of the arrivals whose look-alikes are in view. The client decodes those first.
    #[inline(always)]
    fn list_sourced(&self, basis: &RecordBasis<'_>, due: &mut DueRecords) {
        for &index in &due.arrivals {
            let record = &due.records[index];
            let source = basis.store.version(record.version).source;
            let Some(set) =
                self.word_of(source).map(|word| &self.words[word]).filter(|set| has(set.seen, source))
            else {
                continue;
            };
            let is_arrival =
                || due.arrivals.binary_search_by_key(&source, |&other| due.records[other].entity()).is_ok();
            if source >= record.entity() && is_arrival() {
                continue;
            }
            if let Some(sourced) =
                basis.against_source(record, self.newest(source, has(set.private, source), basis.store))
            {
                due.sourced.push(sourced);
                due.records[index].is_replaced = true;
            }
        }
    }

    /// Bounds the memory that both sides spend on entities out of view.
    #[inline(always)]
    pub fn forget_dormant(&mut self, basis: &RecordBasis<'_>) {
        if self.statuses.has_many_dormant(basis.tick) {
            let in_view = self.words.iter().map(|set| set.seen.count_ones() as usize).sum();
            self.statuses.forget_oldest(in_view, basis);
        }
    }

    /// The entities in view that have got a version since the last update. Those that are `varied` may have variants.
    #[inline(always)]
    fn changed(&self, set: &SetWord, varied: u64, basis: &RecordBasis<'_>) -> u64 {
        let store = basis.store;
        let one_by_one = || {
            let is_new = |&entity: &u32| {
                store.version(store.newest(entity, has(set.private, entity))).tick > self.updated_at
            };
            let closed = entities_of(set.word, set.seen & !set.open);
            closed.filter(is_new).fold(varied, |changed, entity| changed | bit_of(entity))
        };
        set.seen
            & store
                .changes()
                .word(set.word)
                .since(self.updated_at, set.private | varied)
                .unwrap_or_else(one_by_one)
    }

    /// Notes the open entities whose variant has begun, changed or ended, which is as a change of audience.
    /// One that has a variant is never known.
    #[inline(never)]
    fn follow_variants(
        &mut self,
        set: &mut SetWord,
        varied: u64,
        waiting: &WaitingRecords,
        basis: &RecordBasis<'_>,
    ) {
        for entity in entities_of(set.word, set.seen & set.open & varied) {
            let chain = self.chain(entity, has(set.private, entity), basis.store);
            if chain != self.statuses.chain_of(entity) {
                set.single_out(entity, &mut self.statuses, basis);
                self.statuses.end_stay(entity, true, waiting.last_sent(entity), basis);
                self.statuses.set_chain(entity, chain);
            }
        }
    }

    /// Notes the entities that entered the view, left it or changed audience.
    #[inline(always)]
    fn change_view(
        &mut self,
        set: &mut SetWord,
        now: VisibleBits,
        waiting: &WaitingRecords,
        basis: &RecordBasis<'_>,
    ) {
        for entity in entities_of(set.word, (set.seen ^ now.seen) | (set.private ^ now.private)) {
            set.single_out(entity, &mut self.statuses, basis);
            set.open |= bit_of(entity);
            if has(set.seen, entity) {
                self.statuses.end_stay(entity, has(now.seen, entity), waiting.last_sent(entity), basis);
            } else if let Some(tick) = self.statuses.begin_stay(entity, waiting.tick(), basis) {
                self.milestones.push(MilestoneId { tick, entity }, NO_VERSION, false);
            }
        }
        set.seen = now.seen;
        set.private = now.private;
    }

    /// Lists the records of the open entities, and closes those that need none.
    #[inline(always)]
    fn list_open(
        &mut self,
        set: &mut SetWord,
        steady: u64,
        last_snapshot: u64,
        coder: &mut RecordCoder<'_>,
        due: &mut DueRecords,
    ) {
        let basis = coder.basis;
        let mut word = DueWord { word: set.word, ..DueWord::default() };
        word.shared.steady = steady;
        if set.known != 0 {
            word.shared.fresh = basis.store.changes().word(set.word).fresh(basis.tick);
        }
        let shared = word.shared.fresh.public & set.known & !set.private;
        if shared != 0 {
            word.usual = coder.share(set.word, shared, &word.shared);
        }
        for bit in set_bits(set.open & !word.usual) {
            let entity = 64 * set.word + bit as u32;
            let listed = due.records.len();
            if has(shared, entity) {
                due.records.push(*coder.shared().record(&word.shared, bit));
            } else if has(set.seen, entity) {
                self.list_version(set, entity, &basis, due);
                if let Some(record) = due.records.get_mut(listed).filter(|_| has(steady, entity)) {
                    basis.add_trend(record);
                }
            } else if let Some(record) = self.statuses.removal(entity, last_snapshot, &basis) {
                // A last state says it too, and must not come after it.
                if self.milestones.is_empty()
                    || !self
                        .milestones
                        .has_last_state(entity, basis.store.timeline().tick_before(record.since(basis.tick)))
                {
                    due.records.push(record);
                }
            } else {
                set.open &= !bit_of(entity);
            }
            if let Some(record) = due.records.get(listed) {
                word.listed |= 1 << bit;
                if has(set.seen, entity) && record.may_have_source(basis.store) {
                    due.arrivals.push(listed);
                }
            }
        }
        if word.usual | word.listed != 0 {
            due.words.push(word);
        }
    }

    #[inline(always)]
    fn list_version(
        &mut self,
        set: &mut SetWord,
        entity: u32,
        basis: &RecordBasis<'_>,
        due: &mut DueRecords,
    ) {
        let bit = bit_of(entity);
        let full = has(set.private, entity);
        let version = self.newest(entity, full, basis.store);
        let made_at = basis.store.version(version).tick;
        if made_at + u64::from(MAX_AGE) < basis.tick {
            set.single_out(entity, &mut self.statuses, basis);
        }
        if has(set.known, entity) {
            match made_at {
                tick if tick > basis.reference => {
                    due.records.push(basis.record_against_reference(entity, full))
                }
                tick if tick >= self.complete => due.resting.push(entity),
                _ => set.open &= !bit,
            }
            return;
        }
        let progress = self.statuses.list_version(entity, version, self.complete, basis, &mut due.records);
        if progress.is_resting {
            due.resting.push(entity);
        }
        if progress.is_settled {
            set.open &= !bit;
        }
        if progress.is_known {
            set.known |= bit;
        }
    }

    /// Adds the records that a tick needs if it is not complete: a repeat tells the client that an entity rests.
    pub fn list_resting(&mut self, basis: &RecordBasis<'_>, due: &mut DueRecords) {
        let mut from = 0;
        for &entity in &due.resting {
            let Some(index) = seek(&self.words, &mut from, entity / 64) else { continue };
            let set = &mut self.words[index];
            set.single_out(entity, &mut self.statuses, basis);
            let full = has(set.private, entity);
            let version = self.newest(entity, full, basis.store);
            due.records.push(self.statuses.record(entity, version, basis));
        }
    }
}

/// Adds empty sets for the visible words that have none.
#[inline(never)]
fn add_words(words: &mut Vec<SetWord>, visible: &[VisibleBits]) {
    let held = words.len();
    let mut from = 0;
    for &VisibleBits { word, .. } in visible {
        if seek(&words[..held], &mut from, word).is_none() {
            words.push(SetWord { word, ..SetWord::default() });
        }
    }
    if words.len() > held {
        words.sort_unstable_by_key(|set| set.word);
    }
}

/// Lives.
impl ReplicationSets {
    /// Applies the births and removals of a tick that had no snapshot. `visible` has those of the born and finished that
    /// are in view; without it, births are left for the next snapshot to find.
    pub fn update_lives(&mut self, visible: Option<&[VisibleBits]>, waiting: &WaitingRecords, world: &World) {
        let basis = RecordBasis::new(world, self.reference);
        let mut words = std::mem::take(&mut self.words);
        let sorted = words.len();
        let mut from = 0;
        let follows_births = visible.is_some();
        let mut visible = visible.unwrap_or(&[]).iter().peekable();
        for events in world.store().changes().life_events() {
            let bits = visible.next_if(|bits| bits.word == events.word).copied().unwrap_or_default();
            let index = match seek(&words[..sorted], &mut from, events.word) {
                Some(index) => index,
                None if bits.seen == 0 => continue,
                None => {
                    words.push(SetWord { word: events.word, ..SetWord::default() });
                    words.len() - 1
                }
            };
            let set = &mut words[index];
            let others = !(events.born | events.destroyed | if follows_births { events.finished } else { 0 });
            let now = VisibleBits {
                seen: set.seen & others | bits.seen,
                private: set.private & others | bits.private,
                ..bits
            };
            self.change_view(set, now, waiting, &basis);
            if follows_births {
                self.add_milestones(set, events.born, events, &basis);
            }
        }
        if words.len() > sorted {
            words.sort_unstable_by_key(|set| set.word);
        }
        self.words = words;
    }

    /// Goes on sending the last states in this tick's snapshot until they are acked.
    pub fn keep_last_states(&mut self, world: &World) {
        let basis = RecordBasis::new(world, self.reference);
        for events in world.store().changes().life_events().iter().filter(|events| events.finished != 0) {
            if let Some(index) = self.word_of(64 * events.word) {
                let mut set = self.words[index];
                self.add_milestones(&mut set, 0, events, &basis);
                self.words[index] = set;
            }
        }
    }

    fn add_milestones(&mut self, set: &mut SetWord, born: u64, events: &LifeEvents, basis: &RecordBasis<'_>) {
        for entity in entities_of(set.word, set.seen & (born | events.finished)) {
            let version = self.newest(entity, has(set.private, entity), basis.store);
            if self.milestones.push(
                MilestoneId { tick: basis.tick, entity },
                version,
                has(events.finished, entity),
            ) {
                set.single_out(entity, &mut self.statuses, basis);
                self.statuses.set_chain(entity, self.chain(entity, has(set.private, entity), basis.store));
                // The ack of a record of the past makes no baseline.
                self.statuses.miss(entity, basis.tick, basis);
                if has(events.finished, entity) {
                    self.statuses.show(entity);
                }
            }
        }
    }

    #[inline(never)]
    fn drop_spent_milestones(&mut self, basis: &RecordBasis<'_>) {
        self.milestones.retain(|milestone| milestone.id.tick + basis.history >= basis.tick);
    }

    #[inline(never)]
    fn list_milestones(&mut self, basis: &RecordBasis<'_>, due: &mut DueRecords) {
        let present = &due.records;
        self.milestones.retain(|milestone| {
            let index = present.binary_search_by_key(&milestone.id.entity, Record::entity);
            let is_the_same = |record: &Record| {
                (record.version, record.since(basis.tick)) == (milestone.version, milestone.id.tick)
            };
            !index.is_ok_and(|index| is_the_same(&present[index]))
        });
        due.records
            .extend(self.milestones.iter().map(|milestone| self.statuses.past_record(milestone, basis)));
    }
}
