//! The whole records of one tick's public versions, for the clients that have one reference tick and model.

use super::record::{CodedDelta, Record};
use crate::server::world::{FreshVersions, World};

/// Which of a word's fresh versions have a record, and which of those have the usual header.
#[derive(Clone, Copy, Default)]
struct SharedWord {
    made: u64,
    usual: u64,
}

#[derive(Default)]
pub struct SharedRecords {
    reference: u64,
    model: u32,
    words: Vec<SharedWord>,
    /// By the version's ordinal: its delta, which is all that most clients want, and its index among the records.
    deltas: Vec<CodedDelta>,
    indices: Vec<u32>,
    records: Vec<Record>,
}

impl SharedRecords {
    #[inline(always)]
    pub fn is_for(&self, reference: u64, model: u32) -> bool {
        (self.reference, self.model) == (reference, model)
    }

    /// Empties it, for the world's last commit.
    #[inline(always)]
    pub fn restart(&mut self, reference: u64, model: u32, world: &World) {
        let changes = world.store().changes();
        self.reference = reference;
        self.model = model;
        self.records.clear();
        self.words.clear();
        self.words.resize(changes.places(), SharedWord::default());
        if self.deltas.len() < changes.ordinals() {
            self.deltas.resize(changes.ordinals(), CodedDelta::default());
            self.indices.resize(changes.ordinals(), 0);
        }
    }

    #[inline(always)]
    pub fn made(&self, fresh: &FreshVersions) -> u64 {
        self.words[fresh.place as usize].made
    }

    #[inline(always)]
    pub fn usual(&self, fresh: &FreshVersions) -> u64 {
        self.words[fresh.place as usize].usual
    }

    #[inline(always)]
    pub fn insert(&mut self, fresh: &FreshVersions, bit: usize, record: Record, is_usual: bool) {
        let word = &mut self.words[fresh.place as usize];
        word.made |= 1 << bit;
        word.usual |= u64::from(is_usual) << bit;
        self.deltas[fresh.ordinal(bit)] = record.delta;
        self.indices[fresh.ordinal(bit)] = self.records.len() as u32;
        self.records.push(record);
    }

    /// By ordinal.
    #[inline(always)]
    pub fn deltas(&self) -> &[CodedDelta] {
        &self.deltas
    }

    #[inline(always)]
    pub fn record(&self, fresh: &FreshVersions, bit: usize) -> &Record {
        &self.records[self.indices[fresh.ordinal(bit)] as usize]
    }
}
