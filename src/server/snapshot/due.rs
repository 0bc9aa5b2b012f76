//! The records that one client is due in one tick.
//!
//! Most are *usual*: a known entity's public version of this tick, against that of the reference. Each of those is
//! one bit here, and stays among the shared records. Only the others are *listed*.

use super::due_effects::DueEffects;
use super::record::{CodedDelta, Record};
use super::shared::{SharedRecords, SharedSet};
use crate::bits::set_bits;
use crate::entity_set::bit_of;

/// The records of the 64 entities from `64 * word` on.
#[derive(Clone, Copy, Default)]
pub struct DueWord {
    pub word: u32,
    pub usual: u64,
    pub listed: u64,
    /// Finds the usual ones.
    pub shared: SharedSet,
    /// Those that the writer found it need not name.
    pub implied: u64,
}

#[derive(Default)]
pub struct DueRecords {
    /// Empty between two snapshots.
    pub effects: DueEffects,
    /// In rising order.
    pub words: Vec<DueWord>,
    /// The listed ones of the present, in entity order; then any others.
    pub records: Vec<Record>,
    /// The indices of those that may have a source, and the records that replace those that have one.
    pub arrivals: Vec<usize>,
    pub sourced: Vec<Record>,
    /// Entities that need a record only if the tick is not complete, to say that they rest.
    pub resting: Vec<u32>,
    /// The writer's list of the listed records that are implied.
    pub implied: Vec<CodedDelta>,
    merged: Vec<Record>,
}

impl DueRecords {
    #[inline(always)]
    pub fn clear(&mut self) {
        self.words.clear();
        self.records.clear();
        self.arrivals.clear();
        self.sourced.clear();
        self.resting.clear();
    }

    /// Lists a record of the present, whose entity is past all the others.
    pub fn push(&mut self, record: Record) {
        let word = record.entity() / 64;
        match self.words.last_mut().filter(|last| last.word == word) {
            Some(last) => last.listed |= bit_of(record.entity()),
            None => self.words.push(DueWord { word, listed: bit_of(record.entity()), ..DueWord::default() }),
        }
        self.records.push(record);
    }

    /// Leaves in `records` those that the snapshot had.
    pub fn list_sent(&mut self, shared: &SharedRecords) {
        self.list_all(shared);
        if !self.sourced.is_empty() {
            self.records.retain(|record| !record.is_replaced);
            self.records.append(&mut self.sourced);
        }
    }

    /// Puts the usual records among the listed ones, for those who weigh or measure each. Only `records` is of use after it.
    pub fn list_all(&mut self, shared: &SharedRecords) {
        self.merged.clear();
        let mut listed = self.records.iter();
        for word in self.words.drain(..) {
            for bit in set_bits(word.usual | word.listed) {
                let is_usual = word.usual >> bit & 1 == 1;
                self.merged.extend(if is_usual {
                    Some(shared.record(&word.shared, bit))
                } else {
                    listed.next()
                });
            }
        }
        self.merged.extend(listed);
        std::mem::swap(&mut self.records, &mut self.merged);
    }
}
