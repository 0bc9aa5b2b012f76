//! The typed effects that have arrived: each waits once for the engine, however many copies come.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::bits::BitReader;
use crate::delta::Model;
use crate::entity_set::{bit_of, has};
use crate::error::{Parsed, require};
use crate::protocol::Protocol;
use crate::protocol::effects::{EffectFraming, MAX_EFFECTS, effect_ticks};
use crate::protocol::profile::Profile;
use crate::time::Micros;

/// The states of polled effects that are kept for later ones.
const MAX_SPARE: usize = 256;

/// They are ordered by tick and index, which no two that wait have in common.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct ReceivedEffect {
    tick: u64,
    index: u16,
    type_index: usize,
    /// All the words of its type. Those that were not sent are the defaults.
    words: Vec<u32>,
}

/// A bit for each effect of one tick that has arrived.
#[derive(Default)]
struct ArrivedBits {
    tick: u64,
    words: Vec<u64>,
}

impl ArrivedBits {
    /// Returns whether it is new. A later tick takes the place over.
    fn insert(&mut self, tick: u64, index: u16) -> bool {
        if tick > self.tick {
            self.tick = tick;
            self.words.clear();
        }
        let word = usize::from(index / 64);
        self.words.resize(self.words.len().max(word + 1), 0);
        let is_new = tick == self.tick && !has(self.words[word], index.into());
        if is_new {
            self.words[word] |= bit_of(index.into());
        }
        is_new
    }
}

#[derive(Default)]
pub struct ReceivedEffects {
    /// Those of the datagram that is yet to be applied or discarded.
    decoded: Vec<ReceivedEffect>,
    /// When the engine does not poll them, the oldest give way.
    waiting: BinaryHeap<Reverse<ReceivedEffect>>,
    /// A ring, with a place for each tick of which a copy can still come.
    arrived: Vec<ArrivedBits>,
    /// A seek has passed over the effects through this tick.
    skipped_through: u64,
    spare: Vec<Vec<u32>>,
}

impl ReceivedEffects {
    /// Reads the effect that `lead` begins. The reader goes by value, so that the caller's can stay in registers.
    #[inline(never)]
    pub fn read<'a>(
        &mut self,
        lead: u8,
        framing: &mut EffectFraming,
        protocol: &Protocol,
        model: &Model,
        profile: Option<&mut Profile>,
        mut reader: BitReader<'a>,
    ) -> Parsed<BitReader<'a>> {
        require(self.decoded.len() < MAX_EFFECTS)?;
        let header = framing.read(lead, protocol, &mut reader)?;
        if let Some(profile) = profile {
            profile.add_effect(protocol, model, &header, reader.clone());
        }
        let codec_layout = header.codec_layout;
        let type_index = codec_layout.type_index();
        let coder = protocol.coder(model, codec_layout);
        let basis = protocol.effect_basis(codec_layout, header.tick, header.time);
        let mut words = self.spare.pop().unwrap_or_default();
        words.resize(coder.codec_layout.words(), 0);
        coder.decode_apart(header.form, &basis, &mut words, &mut reader, &mut |_, _| {})?;
        words.truncate(coder.codec_layout.specs.len());
        words.extend_from_slice(&protocol.schema.entities[type_index].defaults[words.len()..]);
        self.decoded.push(ReceivedEffect { tick: header.tick, index: header.index, type_index, words });
        Ok(reader)
    }

    pub fn discard(&mut self) {
        self.decoded.clear();
    }

    /// Keeps those of the datagram that are new. No datagram is read that is over `lateness` ticks behind the newest.
    #[inline(always)]
    pub fn apply(&mut self, lateness: u64, tick_interval: Micros) {
        if !self.decoded.is_empty() {
            self.keep_new(lateness + effect_ticks(tick_interval));
        }
    }

    /// Makes the ring hold at least so many ticks. It grows when the tick rate does.
    fn widen(&mut self, places: usize) {
        if places <= self.arrived.len() {
            return;
        }
        let mut held = std::mem::take(&mut self.arrived);
        held.sort_unstable_by_key(|bits| bits.tick);
        self.arrived.resize_with(places, ArrivedBits::default);
        for bits in held {
            let place = (bits.tick % places as u64) as usize;
            self.arrived[place] = bits;
        }
    }

    #[inline(never)]
    fn keep_new(&mut self, most_age: u64) {
        self.widen(most_age as usize + 1);
        let places = self.arrived.len() as u64;
        while let Some(effect) = self.decoded.pop() {
            let is_new = self.arrived[(effect.tick % places) as usize].insert(effect.tick, effect.index);
            if !is_new || effect.tick <= self.skipped_through {
                self.recycle(effect);
                continue;
            }
            self.waiting.push(Reverse(effect));
            if self.waiting.len() > MAX_EFFECTS {
                self.waiting.pop();
            }
        }
    }

    fn recycle(&mut self, effect: ReceivedEffect) {
        if self.spare.len() < MAX_SPARE {
            self.spare.push(effect.words);
        }
    }

    /// The tick of the earliest that waits.
    #[inline(always)]
    pub fn next_tick(&self) -> Option<u64> {
        self.waiting.peek().map(|Reverse(effect)| effect.tick)
    }

    /// Removes the earliest, and gives `read` the server's index of its type, and its words.
    pub fn take<T>(&mut self, read: impl FnOnce(usize, &[u32]) -> Option<T>) -> Option<T> {
        let Reverse(effect) = self.waiting.pop()?;
        let taken = read(effect.type_index, &effect.words);
        self.recycle(effect);
        taken
    }

    /// After a seek, drops the effects through `tick`, and their later copies.
    pub fn skip_through(&mut self, tick: u64) {
        self.skipped_through = tick;
        self.waiting.retain(|Reverse(effect)| effect.tick > tick);
    }
}
