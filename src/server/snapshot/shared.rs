//! The whole records of one tick's public versions, for the clients that have one reference tick and model.

use super::record::{CodedDelta, Record};
use crate::server::world::{FreshVersions, World};

/// Which of a word's fresh versions have a record, and which of those have the usual header.
#[derive(Clone, Copy, Default)]
struct SharedWord {
    made: u64,
    usual: u64,
}

/// Most records are wanted for their delta alone, so that has a copy here.
#[derive(Clone, Copy, Default)]
struct SharedPlace {
    delta: CodedDelta,
    record: u32,
}

#[derive(Default)]
pub struct SharedRecords {
    reference: u64,
    model: u32,
    words: Vec<SharedWord>,
    /// By the version's ordinal.
    places: Vec<SharedPlace>,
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
        if self.places.len() < changes.ordinals() {
            self.places.resize(changes.ordinals(), SharedPlace::default());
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
        self.places[fresh.ordinal(bit)] =
            SharedPlace { delta: record.delta, record: self.records.len() as u32 };
        self.records.push(record);
    }

    #[inline(always)]
    pub fn delta(&self, fresh: &FreshVersions, bit: usize) -> CodedDelta {
        self.places[fresh.ordinal(bit)].delta
    }

    #[inline(always)]
    pub fn record(&self, fresh: &FreshVersions, bit: usize) -> &Record {
        &self.records[self.places[fresh.ordinal(bit)].record as usize]
    }
}
