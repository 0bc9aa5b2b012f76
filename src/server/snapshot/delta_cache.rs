//! Encode once: each coded delta of a tick, kept for every client that needs the same one.

use crate::bits::{BitWriter, SPLICE_PADDING};
use crate::delta::{Coder, Form, Origin};
use crate::huffman::MAX_CODE_BITS;
use crate::server::world::{DeltaInput, DeltaKey, VersionStore};

#[derive(Clone, Copy, Default)]
pub struct CodedDelta {
    offset: u32,
    pub bits: u16,
    pub form: Form,
    /// Whether it ignores the baseline, which is of another kind of entity.
    pub from_defaults: bool,
}

pub struct DeltaCache {
    entries: Vec<(DeltaKey, CodedDelta)>,
    /// Open addressing, at most a quarter full: an index into `entries` plus 1.
    table: Vec<u32>,
    tick: u64,
    bytes: Vec<u8>,
    used: usize,
    shortcuts: Vec<Shortcuts>,
    shortcuts_used: usize,
}

/// Clients with one reference tick and model need the same usual record of a version, and find it with no key.
#[derive(Default)]
struct Shortcuts {
    reference_tick: u64,
    model: u32,
    /// By the version's ordinal in this tick; no bits if it is not known to be usual.
    deltas: Vec<CodedDelta>,
}

/// Bounds the memory and the linear search; further reference ticks take turns in the last entry.
const MAX_SHORTCUTS: usize = 32;

impl Default for DeltaCache {
    fn default() -> Self {
        Self {
            entries: Vec::new(),
            table: vec![0; 64],
            tick: 0,
            bytes: vec![0; 4096],
            used: 0,
            shortcuts: Vec::new(),
            shortcuts_used: 0,
        }
    }
}

impl DeltaCache {
    #[inline]
    pub fn begin_tick(&mut self, tick: u64) {
        if self.tick != tick {
            self.tick = tick;
            self.used = 0;
            self.shortcuts_used = 0;
            // One crowded tick must not make every later one clear a large table.
            if self.table.len() > 64.max(64 * self.entries.len()) {
                self.table.truncate(self.table.len() / 2);
            }
            self.table.fill(0);
            self.entries.clear();
        }
    }

    /// Swaps `deltas` with the shortcuts for a reference tick and model. A second call swaps them back.
    #[inline]
    pub fn swap_shortcuts(
        &mut self,
        reference_tick: u64,
        model: u32,
        ordinals: usize,
        deltas: &mut Vec<CodedDelta>,
    ) {
        let matches = |held: &Shortcuts| (held.reference_tick, held.model) == (reference_tick, model);
        let index = self.shortcuts[..self.shortcuts_used].iter().position(matches).unwrap_or_else(|| {
            self.shortcuts_used = (self.shortcuts_used + 1).min(MAX_SHORTCUTS);
            if self.shortcuts.len() < self.shortcuts_used {
                self.shortcuts.push(Shortcuts::default());
            }
            let fresh = &mut self.shortcuts[self.shortcuts_used - 1];
            fresh.reference_tick = reference_tick;
            fresh.model = model;
            fresh.deltas.clear();
            fresh.deltas.resize(ordinals, CodedDelta::default());
            self.shortcuts_used - 1
        });
        std::mem::swap(&mut self.shortcuts[index].deltas, deltas);
    }

    #[inline(always)]
    pub fn bytes(&self, delta: CodedDelta) -> &[u8] {
        &self.bytes[delta.offset as usize..]
    }

    /// The delta for `key`, or the place in the table for it.
    #[inline(always)]
    fn probe(&self, key: &DeltaKey) -> Result<CodedDelta, usize> {
        let mixed = (u64::from(key.version) << 32 | u64::from(key.baseline))
            .wrapping_add((key.time - key.baseline_time) as u64);
        let mut index = (mixed.wrapping_mul(0x9e37_79b9_7f4a_7c15)
            >> (self.table.len() as u64 - 1).leading_zeros()) as usize;
        loop {
            match self.entries.get(self.table[index].wrapping_sub(1) as usize) {
                Some((held, delta)) if held == key => return Ok(*delta),
                Some(_) => index = (index + 1) & (self.table.len() - 1),
                None => return Err(index),
            }
        }
    }

    #[inline(always)]
    pub fn get<'a>(
        &mut self,
        key: DeltaKey,
        store: &VersionStore,
        coder: impl FnOnce() -> Coder<'a>,
    ) -> CodedDelta {
        match self.probe(&key) {
            Ok(delta) => delta,
            Err(index) => self.encode(index, key, store, coder()),
        }
    }

    #[inline(never)]
    fn encode(&mut self, index: usize, key: DeltaKey, store: &VersionStore, coder: Coder<'_>) -> CodedDelta {
        let room = self.used
            + coder.codec_layout.coding_count() * (MAX_CODE_BITS as usize + 32) / 8
            + 4 * SPLICE_PADDING;
        if self.bytes.len() < room {
            self.bytes.resize(2 * room, 0);
        }
        let DeltaInput { origin, old, new, elapsed } = key.states(store, coder.codec_layout);
        let bytes = &mut self.bytes[self.used..];
        let (form, bits) = coder.cpu.tuned(
            #[inline(always)]
            || {
                let mut writer = BitWriter::new(bytes);
                (coder.encode(origin, old, new, elapsed, &mut writer), writer.len())
            },
        );
        let delta = CodedDelta {
            offset: self.used as u32,
            bits: bits as u16,
            form,
            from_defaults: origin == Origin::Defaults,
        };
        self.used += bits.div_ceil(8);
        self.entries.push((key, delta));
        self.table[index] = self.entries.len() as u32;
        if 4 * self.entries.len() > self.table.len() {
            self.grow();
        }
        delta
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
