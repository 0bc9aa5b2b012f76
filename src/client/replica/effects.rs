//! The typed effects that have arrived: each waits once for the engine, however many copies come.

use std::collections::BTreeMap;

use crate::bits::BitReader;
use crate::delta::{CodecLayoutId, Model};
use crate::error::{Parsed, require};
use crate::protocol::Protocol;
use crate::protocol::effects::{EffectFraming, MAX_EFFECTS};
use crate::protocol::profile::Profile;

/// The states of polled effects that are kept for later ones.
const MAX_SPARE: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct EffectId {
    tick: u64,
    index: u16,
}

struct EffectState {
    codec_layout: CodecLayoutId,
    /// All the words of its type. Those that were not sent are the defaults.
    words: Vec<u32>,
}

#[derive(Default)]
pub struct ReceivedEffects {
    /// Those of the datagram that is yet to be applied or discarded.
    decoded: Vec<(EffectId, EffectState)>,
    /// When the engine does not poll them, the oldest give way.
    waiting: BTreeMap<EffectId, EffectState>,
    /// A bit for each that has arrived, by tick and index / 64, for as long as a copy can still come.
    arrived: BTreeMap<(u64, u16), u64>,
    /// A seek has passed over the effects through this tick.
    skipped_through: u64,
    /// The most ticks by which an effect is older than its datagram.
    most_age: u64,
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
        let coder = protocol.coder(model, codec_layout);
        let basis = protocol.effect_basis(codec_layout, header.tick, header.time);
        let mut words = self.spare.pop().unwrap_or_default();
        words.resize(coder.codec_layout.words(), 0);
        coder.decode_apart(header.form, &basis, &mut words, &mut reader, &mut |_, _| {})?;
        words.truncate(coder.codec_layout.specs.len());
        words.extend_from_slice(&protocol.schema.entities[codec_layout.type_index()].defaults[words.len()..]);
        self.most_age = protocol.effect_ticks();
        let id = EffectId { tick: header.tick, index: header.index };
        self.decoded.push((id, EffectState { codec_layout, words }));
        Ok(reader)
    }

    pub fn discard(&mut self) {
        self.decoded.clear();
    }

    /// Keeps those of the datagram that are new. No datagram from before the tick `oldest_readable` will follow.
    #[inline(always)]
    pub fn apply(&mut self, oldest_readable: u64) {
        if !self.decoded.is_empty() {
            self.keep_new(oldest_readable);
        }
    }

    #[inline(never)]
    fn keep_new(&mut self, oldest_readable: u64) {
        let oldest = oldest_readable.saturating_sub(self.most_age);
        while let Some(entry) = self.arrived.first_entry().filter(|entry| entry.key().0 < oldest) {
            entry.remove();
        }
        while let Some((id, state)) = self.decoded.pop() {
            let arrived = self.arrived.entry((id.tick, id.index / 64)).or_default();
            let bit = 1 << (id.index % 64);
            if *arrived & bit != 0 || id.tick <= self.skipped_through {
                self.recycle(state);
                continue;
            }
            *arrived |= bit;
            self.waiting.insert(id, state);
            if self.waiting.len() > MAX_EFFECTS {
                self.waiting.pop_first();
            }
        }
    }

    fn recycle(&mut self, state: EffectState) {
        if self.spare.len() < MAX_SPARE {
            self.spare.push(state.words);
        }
    }

    /// The tick of the earliest that waits.
    #[inline(always)]
    pub fn next_tick(&self) -> Option<u64> {
        if self.waiting.is_empty() {
            return None;
        }
        self.waiting.first_key_value().map(|(id, _)| id.tick)
    }

    /// Removes the earliest, and gives `read` its codec layout and words.
    pub fn take<T>(&mut self, read: impl FnOnce(CodecLayoutId, &[u32]) -> Option<T>) -> Option<T> {
        let (_, state) = self.waiting.pop_first()?;
        let taken = read(state.codec_layout, &state.words);
        self.recycle(state);
        taken
    }

    /// After a seek, drops the effects through `tick`, and their later copies.
    pub fn skip_through(&mut self, tick: u64) {
        self.skipped_through = tick;
        self.waiting.retain(|id, _| id.tick > tick);
    }
}
