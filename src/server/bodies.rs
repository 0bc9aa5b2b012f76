//! Encode once: each coded body of a tick, kept for every client that needs the same one.

use super::world::{NO_VERSION, World};
use crate::bits::{BitWriter, SPLICE_PADDING};
use crate::delta::{CodecLayout, Coder, Elapsed, Form, Origin};
use crate::huffman::MAX_CODE_BITS;
use crate::time::Micros;

/// All that a body's bits depend on. The versions imply the audience.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Key {
    pub version: u32,
    /// [`NO_VERSION`] for the defaults.
    pub baseline: u32,
    /// The game times of the two; zero if no guess depends on them.
    pub time: Micros,
    pub baseline_time: Micros,
    /// The low bits of the tick that names the version.
    pub tick: u16,
    pub model: u32,
}

impl Key {
    /// What the codec is given: the origin, the old state, the new one and the time between them.
    #[inline(always)]
    pub fn states<'a>(
        &self,
        world: &'a World,
        codec_layout: &'a CodecLayout,
    ) -> (Origin, &'a [u32], &'a [u32], Elapsed) {
        let (baseline, new) =
            ((self.baseline != NO_VERSION).then(|| world.words(self.baseline)), world.words(self.version));
        let (origin, old) = codec_layout.against(baseline, new);
        let since = if origin == Origin::Defaults { 0 } else { self.baseline_time };
        (origin, old, new, Elapsed { micros: self.time - since, tick: self.tick })
    }
}

#[derive(Clone, Copy, Default)]
pub struct Body {
    offset: u32,
    pub bits: u16,
    pub form: Form,
    /// Whether it ignores the baseline, which is of another kind of entity.
    pub from_defaults: bool,
}

pub struct Bodies {
    entries: Vec<(Key, Body)>,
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
    bodies: Vec<Body>,
}

const MAX_SHORTCUTS: usize = 32;

impl Default for Bodies {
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

impl Bodies {
    #[inline]
    pub fn begin_tick(&mut self, tick: u64) {
        if self.tick != tick {
            (self.tick, self.used, self.shortcuts_used) = (tick, 0, 0);
            // One crowded tick must not make every later one clear a large table.
            if self.table.len() > 64.max(64 * self.entries.len()) {
                self.table.truncate(self.table.len() / 2);
            }
            self.table.fill(0);
            self.entries.clear();
        }
    }

    /// Swaps `bodies` with the shortcuts for a reference tick and model. A second call swaps them back.
    #[inline]
    pub fn swap_shortcuts(
        &mut self,
        reference_tick: u64,
        model: u32,
        ordinals: usize,
        bodies: &mut Vec<Body>,
    ) {
        let matches = |held: &Shortcuts| (held.reference_tick, held.model) == (reference_tick, model);
        let index = self.shortcuts[..self.shortcuts_used].iter().position(matches).unwrap_or_else(|| {
            self.shortcuts_used = (self.shortcuts_used + 1).min(MAX_SHORTCUTS);
            if self.shortcuts.len() < self.shortcuts_used {
                self.shortcuts.push(Shortcuts::default());
            }
            let fresh = &mut self.shortcuts[self.shortcuts_used - 1];
            (fresh.reference_tick, fresh.model) = (reference_tick, model);
            fresh.bodies.clear();
            fresh.bodies.resize(ordinals, Body::default());
            self.shortcuts_used - 1
        });
        std::mem::swap(&mut self.shortcuts[index].bodies, bodies);
    }

    #[inline(always)]
    pub fn bytes(&self, body: Body) -> &[u8] {
        &self.bytes[body.offset as usize..]
    }

    /// The body for `key`, or the place in the table for it.
    #[inline(always)]
    fn probe(&self, key: &Key) -> Result<Body, usize> {
        let mixed = (u64::from(key.version) << 32 | u64::from(key.baseline))
            .wrapping_add((key.time - key.baseline_time) as u64);
        let mut index = (mixed.wrapping_mul(0x9e37_79b9_7f4a_7c15)
            >> (self.table.len() as u64 - 1).leading_zeros()) as usize;
        loop {
            match self.entries.get(self.table[index].wrapping_sub(1) as usize) {
                Some((held, body)) if held == key => return Ok(*body),
                Some(_) => index = (index + 1) & (self.table.len() - 1),
                None => return Err(index),
            }
        }
    }

    #[inline(always)]
    pub fn get<'a>(&mut self, key: Key, world: &World, coder: impl FnOnce() -> Coder<'a>) -> Body {
        match self.probe(&key) {
            Ok(body) => body,
            Err(index) => self.encode(index, key, world, coder()),
        }
    }

    #[inline(never)]
    fn encode(&mut self, index: usize, key: Key, world: &World, coder: Coder<'_>) -> Body {
        let room = self.used
            + coder.codec_layout.coding_count() * (MAX_CODE_BITS as usize + 32) / 8
            + 4 * SPLICE_PADDING;
        if self.bytes.len() < room {
            self.bytes.resize(2 * room, 0);
        }
        let (origin, old, new, elapsed) = key.states(world, coder.codec_layout);
        let bytes = &mut self.bytes[self.used..];
        let (form, bits) = coder.cpu.tuned(
            #[inline(always)]
            || {
                let mut writer = BitWriter::new(bytes);
                (coder.encode(origin, old, new, elapsed, &mut writer), writer.len())
            },
        );
        let body = Body {
            offset: self.used as u32,
            bits: bits as u16,
            form,
            from_defaults: origin == Origin::Defaults,
        };
        self.used += bits.div_ceil(8);
        self.entries.push((key, body));
        self.table[index] = self.entries.len() as u32;
        if 4 * self.entries.len() > self.table.len() {
            self.grow();
        }
        body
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
