//! Encode once: each coded delta, kept for every client that needs the same one, and for the repeats in later ticks.

use super::record::{CodedDelta, Record, RecordBasis};
use super::shared::{SharedKey, SharedRecords, SharedSet};
use crate::bits::{BitWriter, SPLICE_PADDING, set_bits};
use crate::delta::{Form, Model, Origin};
use crate::huffman::MAX_CODE_BITS;
use crate::protocol::Protocol;
use crate::server::world::{DeltaKey, NO_VERSION, World};
use crate::time::Micros;

/// The cache starts afresh at this age in ticks, or sooner if it has outgrown the processor's.
const MAX_TICKS: u64 = 32;
const MAX_ENTRIES: usize = 2048;
const MAX_BYTES: usize = 64 << 10;
/// Bounds the memory and the linear search; further reference ticks take turns in the last place.
const MAX_REFERENCES: usize = 32;

/// A [`DeltaKey`] with its model, which stays true after its versions are freed.
#[derive(Clone, Copy, PartialEq, Eq)]
struct LastingKey {
    /// The serials of the version and the baseline.
    serials: [u32; 2],
    /// With a trend, the ticks that it runs over and its ratio.
    trend: [u16; 2],
    /// The times of the two.
    times: [Micros; 2],
    tick: u16,
    has_baseline: bool,
    model: u32,
}

#[derive(Clone, Copy)]
struct Coding {
    delta: CodedDelta,
    origin: Origin,
    form: Form,
}

pub struct DeltaCache {
    entries: Vec<(LastingKey, Coding)>,
    /// Open addressing, at most a quarter full: an index into `entries` plus 1.
    table: Vec<u32>,
    bytes: Vec<u8>,
    used: usize,
    cleared_at: u64,
    tick: u64,
    shared: Vec<SharedRecords>,
    shared_used: usize,
}

impl Default for DeltaCache {
    fn default() -> Self {
        Self {
            entries: Vec::new(),
            table: vec![0; 64],
            bytes: vec![0; 4096],
            used: 0,
            cleared_at: 0,
            tick: 0,
            shared: Vec::new(),
            shared_used: 0,
        }
    }
}

impl DeltaCache {
    #[inline(always)]
    fn begin_tick(&mut self, tick: u64) {
        self.tick = tick;
        self.shared_used = 0;
        if tick - self.cleared_at >= MAX_TICKS || self.entries.len() > MAX_ENTRIES || self.used > MAX_BYTES {
            self.cleared_at = tick;
            self.used = 0;
            // One crowded tick must not make every later one clear a large table.
            if self.table.len() > 64.max(64 * self.entries.len()) {
                self.table.truncate(self.table.len() / 2);
            }
            self.table.fill(0);
            self.entries.clear();
        }
    }

    /// The index of the shared records for a reference tick and model.
    #[inline(always)]
    fn find_shared(&mut self, key: SharedKey, world: &World) -> usize {
        let in_use = &self.shared[..self.shared_used];
        if let Some(index) = in_use.iter().position(|held| held.is_for(key)) {
            return index;
        }
        self.shared_used = (self.shared_used + 1).min(MAX_REFERENCES);
        if self.shared.len() < self.shared_used {
            self.shared.push(SharedRecords::default());
        }
        self.shared[self.shared_used - 1].restart(key, world);
        self.shared_used - 1
    }

    /// The coding for `key`, or the place in the table for it.
    #[inline(always)]
    fn probe(&self, key: &LastingKey) -> Result<Coding, usize> {
        let [version, baseline] = key.serials.map(u64::from);
        let mixed = (version << 32 | baseline).wrapping_add(key.times[0].wrapping_sub(key.times[1]) as u64);
        let shift = (self.table.len() as u64 - 1).leading_zeros();
        let mut index = (mixed.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> shift) as usize;
        loop {
            match self.entries.get(self.table[index].wrapping_sub(1) as usize) {
                Some((held, coding)) if held == key => return Ok(*coding),
                Some(_) => index = (index + 1) & (self.table.len() - 1),
                None => return Err(index),
            }
        }
    }

    #[inline(always)]
    fn insert(&mut self, index: usize, key: LastingKey, coding: Coding) {
        self.entries.push((key, coding));
        self.table[index] = self.entries.len() as u32;
        if 4 * self.entries.len() > self.table.len() {
            self.grow();
        }
    }

    #[cold]
    fn grow(&mut self) {
        self.table = vec![0; 4 * self.table.len()];
        for (number, (key, _)) in (1..).zip(&self.entries) {
            if let Err(index) = self.probe(key) {
                self.table[index] = number;
            }
        }
    }
}

/// Codes one client's records, through the cache.
pub struct RecordCoder<'a> {
    pub basis: RecordBasis<'a>,
    pub protocol: &'a Protocol,
    pub model: &'a Model,
    model_id: u32,
    cache: &'a mut DeltaCache,
    shared: usize,
}

impl<'a> RecordCoder<'a> {
    #[inline(always)]
    pub fn new(
        world: &'a World,
        basis: RecordBasis<'a>,
        model: &'a Model,
        model_id: u32,
        cache: &'a mut DeltaCache,
    ) -> Self {
        if cache.tick != world.tick() {
            cache.begin_tick(world.tick());
        }
        let shared = cache.find_shared(
            SharedKey { reference: basis.reference, trend_ticks: basis.trend_ticks, model: model_id },
            world,
        );
        Self { basis, protocol: world.protocol(), model, model_id, cache, shared }
    }

    /// The bytes that each [`CodedDelta`] is an offset into.
    #[inline(always)]
    pub fn bytes(&self) -> &[u8] {
        &self.cache.bytes
    }

    #[inline(always)]
    pub fn shared(&self) -> &SharedRecords {
        &self.cache.shared[self.shared]
    }

    /// Sees that some of a word's fresh versions have shared records. Returns those whose records are usual.
    #[inline(always)]
    pub fn share(&mut self, word: u32, wanted: u64, set: &SharedSet) -> u64 {
        for bit in set_bits(wanted & !self.shared().made(set)) {
            let basis = self.basis;
            let mut record = basis.record_against_reference(64 * word + bit as u32, false);
            if set.steady >> bit & 1 == 1 {
                basis.add_trend(&mut record);
            }
            if record.is_against(basis.reference, basis.store) {
                // No other reference tick has that baseline, and no later tick repeats the record.
                let Coding { delta, origin, form } = self.encode(&record.key(&basis));
                record.set_coded(delta, origin, form, &basis);
            } else {
                self.code(&mut record);
            }
            let is_usual = record.framed.header == basis.usual_header();
            self.cache.shared[self.shared].insert(set, bit, record, is_usual);
        }
        wanted & self.shared().usual(set)
    }

    #[inline(always)]
    pub fn code(&mut self, record: &mut Record) {
        let key = record.key(&self.basis);
        let store = self.basis.store;
        let has_baseline = key.baseline != NO_VERSION;
        let baseline = if has_baseline { store.version(key.baseline).serial } else { 0 };
        let lasting = LastingKey {
            serials: [store.version(key.version).serial, baseline],
            times: [key.time, key.baseline_time],
            trend: if key.older == NO_VERSION { [0; 2] } else { [self.basis.trend_ticks.into(), key.trend] },
            tick: key.tick,
            has_baseline,
            model: self.model_id,
        };
        let Coding { delta, origin, form } = self.cache.probe(&lasting).unwrap_or_else(|index| {
            let coding = self.encode(&key);
            self.cache.insert(index, lasting, coding);
            coding
        });
        record.set_coded(delta, origin, form, &self.basis);
    }

    #[inline(always)]
    fn encode(&mut self, key: &DeltaKey) -> Coding {
        self.protocol.cpu.tuned(
            #[inline(always)]
            || self.encode_tuned(key),
        )
    }

    #[inline(always)]
    fn encode_tuned(&mut self, key: &DeltaKey) -> Coding {
        let store = self.basis.store;
        let coder = self.protocol.coder(self.model, store.version(key.version).codec_layout);
        let DeltaCache { bytes, used, .. } = self.cache;
        let longest = coder.codec_layout.coding_count() * (MAX_CODE_BITS as usize + 32) / 8;
        if bytes.len() < *used + longest + 4 * SPLICE_PADDING {
            bytes.resize(2 * (*used + longest + 4 * SPLICE_PADDING), 0);
        }
        let basis = key.basis(store, &coder);
        let mut writer = BitWriter::new(&mut bytes[*used..]);
        let form = coder.encode(&basis, store.words(key.version), &mut writer);
        let delta = CodedDelta { offset: *used as u32, bits: writer.len() as u32 };
        *used += writer.byte_len();
        Coding { delta, origin: basis.origin, form }
    }
}
