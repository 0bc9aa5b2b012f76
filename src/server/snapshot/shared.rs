//! The whole records of one tick's public versions, for the clients that have one reference tick and model.

use super::record::{CodedDelta, Record};
use crate::server::world::{FreshVersions, World};

#[derive(Clone, Copy, Default, PartialEq)]
pub struct SharedKey {
    pub reference: u64,
    pub trend_ticks: u8,
    pub model: u32,
}

/// Finds one client's records among those of a word. A version has one with a trend and one without.
#[derive(Clone, Copy, Default)]
pub struct SharedSet {
    pub fresh: FreshVersions,
    /// Those whose records have a trend.
    pub steady: u64,
}

impl SharedSet {
    #[inline(always)]
    pub fn place(&self, bit: usize) -> usize {
        2 * self.fresh.ordinal(bit) + (self.steady >> bit & 1) as usize
    }

    #[inline(always)]
    fn pick(&self, [plain, steady]: [u64; 2]) -> u64 {
        plain & !self.steady | steady & self.steady
    }
}

/// Which of a word's fresh versions have a record, and which of those have the usual header: without a trend, and with.
#[derive(Clone, Copy, Default)]
struct SharedWord {
    made: [u64; 2],
    usual: [u64; 2],
}

#[derive(Default)]
pub struct SharedRecords {
    key: SharedKey,
    words: Vec<SharedWord>,
    /// By place: the delta, which is all that most clients want, and the index among the records.
    deltas: Vec<CodedDelta>,
    indices: Vec<u32>,
    records: Vec<Record>,
}

impl SharedRecords {
    #[inline(always)]
    pub fn is_for(&self, key: SharedKey) -> bool {
        self.key == key
    }

    /// Empties it, for the world's last commit.
    #[inline(always)]
    pub fn restart(&mut self, key: SharedKey, world: &World) {
        let changes = world.store().changes();
        self.key = key;
        self.records.clear();
        self.words.clear();
        self.words.resize(changes.places(), SharedWord::default());
        if self.deltas.len() < 2 * changes.ordinals() {
            self.deltas.resize(2 * changes.ordinals(), CodedDelta::default());
            self.indices.resize(2 * changes.ordinals(), 0);
        }
    }

    #[inline(always)]
    pub fn made(&self, set: &SharedSet) -> u64 {
        set.pick(self.words[set.fresh.place as usize].made)
    }

    #[inline(always)]
    pub fn usual(&self, set: &SharedSet) -> u64 {
        set.pick(self.words[set.fresh.place as usize].usual)
    }

    #[inline(always)]
    pub fn insert(&mut self, set: &SharedSet, bit: usize, record: Record, is_usual: bool) {
        let place = set.place(bit);
        let word = &mut self.words[set.fresh.place as usize];
        word.made[place % 2] |= 1 << bit;
        word.usual[place % 2] |= u64::from(is_usual) << bit;
        self.deltas[place] = record.delta;
        self.indices[place] = self.records.len() as u32;
        self.records.push(record);
    }

    /// By place.
    #[inline(always)]
    pub fn deltas(&self) -> &[CodedDelta] {
        &self.deltas
    }

    #[inline(always)]
    pub fn record(&self, set: &SharedSet, bit: usize) -> &Record {
        &self.records[self.indices[set.place(bit)] as usize]
    }
}
