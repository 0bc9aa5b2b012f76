//! The typed effects that have arrived: each waits once for the engine, however many copies come.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::bits::BitReader;
use crate::delta::Model;
use crate::entity_set::{bit_of, has};
use crate::error::{Parsed, require};
use crate::protocol::Protocol;
use crate::protocol::effects::{EffectFraming, MAX_EFFECT_AGE, MAX_EFFECTS};
use crate::protocol::profile::Profile;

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
    /// The first 64 have a word of their own, so that the usual tick allocates nothing.
    first: u64,
    rest: Vec<u64>,
}

impl ArrivedBits {
    /// Returns whether it is new. A later tick takes the place over.
    fn insert(&mut self, tick: u64, index: u16) -> bool {
        if tick < self.tick {
            return false;
        }
        if tick > self.tick {
            self.tick = tick;
            self.first = 0;
            self.rest.clear();
        }
        let word = self.word_of(index);
        let is_new = !has(*word, index.into());
        *word |= bit_of(index.into());
        is_new
    }

    fn word_of(&mut self, index: u16) -> &mut u64 {
        let Some(place) = usize::from(index / 64).checked_sub(1) else { return &mut self.first };
        self.rest.resize(self.rest.len().max(place + 1), 0);
        &mut self.rest[place]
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
    pub fn apply(&mut self, lateness: u64) {
        if !self.decoded.is_empty() {
            self.keep_new(lateness);
        }
    }

    #[inline(never)]
    fn keep_new(&mut self, lateness: u64) {
        let places = lateness + MAX_EFFECT_AGE + 1;
        self.arrived.resize_with(places as usize, ArrivedBits::default);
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
