//! One client's snapshot datagrams, from their sending until their outcome has been applied.

use std::collections::VecDeque;

use super::milestones::MilestoneId;
use super::record::Record;
use crate::link::PacketOutcome;
use crate::protocol::header::SnapshotContext;
use crate::server::world::VersionStore;
use crate::time::Micros;

/// The lists of settled datagrams that are kept for later ones: enough for the swings of a round trip, but not for a join.
const MAX_SPARE: usize = 16;

/// An entity's record of the present.
#[derive(Clone, Copy)]
pub struct SentRecord {
    pub entity: u32,
    /// `NO_VERSION` for a removal.
    pub version: u32,
    pub time: Micros,
}

impl SentRecord {
    /// What a usual record of `tick` was, unless its version is too old to be a baseline.
    #[inline(always)]
    pub fn usual(entity: u32, tick: u64, store: &VersionStore) -> Option<Self> {
        let (version, _) = store.versions_at(entity, false, tick)?;
        Some(Self { entity, version, time: store.version(version).time })
    }
}

impl From<&Record> for SentRecord {
    #[inline(always)]
    fn from(record: &Record) -> Self {
        Self { entity: record.entity(), version: record.version, time: record.framed.time }
    }
}

/// What a datagram had for the 64 entities from `64 * word` on.
#[derive(Clone, Copy)]
pub struct SentWord {
    pub word: u32,
    /// Those with a usual record, which the world can tell again.
    pub usual: u64,
    pub movers: u64,
    /// Those with the usual header, listed or not.
    pub steady: u64,
}

impl SentWord {
    /// The steady entities of a word. It passes the earlier ones of `words`.
    #[inline(always)]
    pub fn steady_in(words: &mut &[Self], word: u32) -> u64 {
        while let [next, rest @ ..] = words
            && next.word < word
        {
            *words = rest;
        }
        words.first().filter(|next| next.word == word).map_or(0, |next| next.steady)
    }
}

#[derive(Default)]
pub struct SentDatagram {
    pub sequence: u64,
    pub context: SnapshotContext,
    /// The reference tick that its records were made against.
    pub reference: u64,
    /// Whether it alone makes a complete tick.
    pub is_whole: bool,
    pub lists_controlled: bool,
    /// The words that have movers, and the listed records. Both rise.
    pub words: Vec<SentWord>,
    pub records: Vec<SentRecord>,
    pub milestones: Vec<MilestoneId>,
    /// Whether it was acked, once that is known.
    outcome: Option<bool>,
    /// Whether it was last applied as acked.
    applied: Option<bool>,
}

impl SentDatagram {
    #[inline(always)]
    pub fn tick(&self) -> u64 {
        self.context.at.tick
    }

    /// Notes the records of a datagram of `tick`, of which those of the past come last.
    #[inline(always)]
    pub fn add_all(&mut self, records: &[Record], tick: u64) {
        let past = records.iter().rev().take_while(|record| record.framed.is_past).count();
        let (present, past) = records.split_at(records.len() - past);
        self.records.extend(present.iter().map(SentRecord::from));
        for record in past {
            self.add(record, tick);
        }
    }

    /// Notes a record in a datagram of `tick`.
    #[inline]
    pub fn add(&mut self, record: &Record, tick: u64) {
        if record.framed.is_past {
            self.milestones.push(MilestoneId { tick: record.since(tick), entity: record.entity() });
        } else {
            self.records.push(record.into());
        }
    }
}

/// The newest acked datagram, which later ones are coded against.
#[derive(Default)]
pub struct Reference {
    pub sequence: u64,
    /// Its tick is 0 if there is none.
    pub context: SnapshotContext,
    pub words: Vec<SentWord>,
    /// Its own reference tick.
    pub reference: u64,
}

#[derive(Default)]
pub struct InFlight {
    /// In the order of sending.
    datagrams: VecDeque<Box<SentDatagram>>,
    #[allow(clippy::vec_box, reason = "they move between here and the queue")]
    spare: Vec<Box<SentDatagram>>,
    reference: Reference,
    has_news: bool,
}

impl InFlight {
    #[inline(always)]
    pub fn reference(&self) -> &Reference {
        &self.reference
    }

    /// An empty one, to be filled and then pushed or recycled.
    #[inline(always)]
    pub fn blank(&mut self) -> Box<SentDatagram> {
        self.spare.pop().unwrap_or_default()
    }

    #[inline(always)]
    pub fn push(&mut self, datagram: Box<SentDatagram>) {
        self.datagrams.push_back(datagram);
    }

    #[inline(always)]
    pub fn recycle(&mut self, mut datagram: Box<SentDatagram>) {
        if self.spare.len() < MAX_SPARE.max(self.datagrams.len()) {
            datagram.records.clear();
            datagram.words.clear();
            datagram.milestones.clear();
            datagram.outcome = None;
            datagram.applied = None;
            self.spare.push(datagram);
        } else {
            self.spare.pop();
        }
    }

    /// Notes an outcome. Returns the datagram if it was a snapshot's.
    #[inline(always)]
    pub fn on_outcome(&mut self, outcome: &PacketOutcome) -> Option<&SentDatagram> {
        let index = self.datagrams.binary_search_by_key(&outcome.sequence, |sent| sent.sequence).ok()?;
        let sent = &mut self.datagrams[index];
        sent.outcome = Some(outcome.acked);
        self.has_news = true;
        if outcome.acked && sent.sequence > self.reference.sequence {
            self.reference.sequence = sent.sequence;
            self.reference.context = sent.context;
            self.reference.reference = sent.reference;
            self.reference.words.clone_from(&sent.words);
        }
        Some(sent)
    }

    /// Calls `apply` with each datagram that the reference has passed or that is lost, and whether it is acked.
    /// One that is acked later comes again.
    #[inline(always)]
    pub fn settle(&mut self, mut apply: impl FnMut(&SentDatagram, bool)) {
        if !std::mem::take(&mut self.has_news) {
            return;
        }
        for sent in &mut self.datagrams {
            if sent.tick() > self.reference.context.at.tick && sent.outcome.is_none() {
                break;
            }
            let is_acked = sent.outcome == Some(true);
            if sent.applied.replace(is_acked) != Some(is_acked) {
                apply(sent, is_acked);
            }
        }
        while self.datagrams.front().is_some_and(|sent| sent.outcome.is_some())
            && let Some(sent) = self.datagrams.pop_front()
        {
            self.recycle(sent);
        }
    }
}
