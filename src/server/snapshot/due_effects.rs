//! The typed effects that one snapshot should carry, and their bodies, which are coded once for all clients.

use super::delta_cache::RecordCoder;
use super::record::CodedDelta;
use crate::bits::{BitReader, BitWriter, SPLICE_PADDING};
use crate::delta::Form;
use crate::entity_map::IntegerMap;
use crate::huffman::MAX_CODE_BITS;
use crate::link::Link;
use crate::protocol::Protocol;
use crate::protocol::effects::{EffectFraming, EffectHeader};
use crate::protocol::framing::{FramingWriter, MAX_END_BITS};
use crate::protocol::profile::Profile;
use crate::protocol::timeline::TickTime;
use crate::server::world::{EffectInput, EffectKey, World};

/// The bodies are forgotten between two ticks once there are more than this.
const MAX_BODIES: usize = 2048;
const MAX_BYTES: usize = 64 << 10;
/// What budgets allow for an effect's framing: a lead, and a few bits after it.
const FRAMING_BITS: usize = 16;

pub struct DueEffect {
    pub key: EffectKey,
    header: EffectHeader,
    body: CodedDelta,
    /// The datagram that took it.
    pub sequence: u64,
}

impl DueEffect {
    fn bits(&self) -> usize {
        FRAMING_BITS + self.body.bits as usize
    }
}

#[derive(Default)]
struct EffectBodies {
    /// By key and model.
    coded: IntegerMap<u64, (CodedDelta, Form)>,
    bytes: Vec<u8>,
    used: usize,
    tick: u64,
}

impl EffectBodies {
    fn code(
        &mut self,
        key: EffectKey,
        model_id: u32,
        world: &World,
        coder: &RecordCoder<'_>,
    ) -> (CodedDelta, Form) {
        if std::mem::replace(&mut self.tick, world.tick()) != world.tick()
            && (self.coded.len() > MAX_BODIES || self.used > MAX_BYTES)
        {
            self.coded.clear();
            self.used = 0;
        }
        // The models that are in use within a second differ in their low bits.
        let packed = key.serial << 17 | u64::from(key.is_private) << 16 | u64::from(model_id as u16);
        *self.coded.entry(packed).or_insert_with(|| {
            let EffectInput { codec_layout, basis, words } = world.effects().input(key, coder.protocol);
            let coder = coder.protocol.coder(coder.model, codec_layout);
            let longest = coder.codec_layout.coding_count() * (MAX_CODE_BITS as usize + 32) / 8;
            let room = self.used + longest + 4 * SPLICE_PADDING;
            self.bytes.resize(self.bytes.len().max(room), 0);
            let mut writer = BitWriter::new(&mut self.bytes[self.used..]);
            let form = coder.encode_apart(&basis, words, &mut writer);
            let body = CodedDelta { offset: self.used as u32, bits: writer.len() as u32 };
            self.used += writer.byte_len();
            (body, form)
        })
    }
}

/// What the effects may take of a split tick.
#[derive(Clone, Copy)]
pub struct EffectBudget {
    /// Their own bits, which the records must leave them.
    pub share: usize,
    /// The bits of the whole tick, of which they may have what the records leave.
    pub total: usize,
}

/// How far a datagram of a split tick has come.
pub struct PartRoom<'a> {
    pub link: &'a Link,
    pub at: TickTime,
    /// Whether it has nothing but its header.
    pub is_empty: bool,
    /// The bits of the tick's earlier datagrams.
    pub earlier_bits: usize,
}

#[derive(Default)]
pub struct DueEffects {
    /// Those that are new or lost, and then the further copies.
    list: Vec<DueEffect>,
    urgent: usize,
    /// The list's bits, and those of its urgent part.
    bits: usize,
    urgent_bits: usize,
    /// How many of the list have been written, and their bits.
    written: usize,
    written_bits: usize,
    bodies: EffectBodies,
}

impl DueEffects {
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    /// About the bits of all of them.
    #[inline(always)]
    pub fn bits(&self) -> usize {
        self.bits
    }

    /// Empties the list, and keeps the bodies.
    pub fn clear(&mut self) {
        self.list.clear();
        self.urgent = 0;
        self.bits = 0;
        self.urgent_bits = 0;
        self.unwrite();
    }

    /// Forgets what was written into a datagram that is not sent.
    #[inline(always)]
    pub fn unwrite(&mut self) {
        self.written = 0;
        self.written_bits = 0;
    }

    /// Codes an effect. Returns it unlisted.
    pub fn code(
        &mut self,
        key: EffectKey,
        index: u16,
        model_id: u32,
        world: &World,
        coder: &RecordCoder<'_>,
    ) -> DueEffect {
        let (body, form) = self.bodies.code(key, model_id, world, coder);
        let effect = world.effects().get(key.serial);
        let codec_layout = effect.codec_layout(key.is_private, coder.protocol);
        let header = EffectHeader { tick: effect.tick, index, codec_layout, form, time: effect.time };
        DueEffect { key, header, body, sequence: 0 }
    }

    /// Lists an effect, unless it has more than `most_bits`. The urgent ones must come first.
    pub fn push(&mut self, effect: DueEffect, is_urgent: bool, most_bits: usize) {
        if effect.bits() > most_bits {
            return;
        }
        self.bits += effect.bits();
        self.list.push(effect);
        if is_urgent {
            self.urgent = self.list.len();
            self.urgent_bits = self.bits;
        }
    }

    pub fn written(&self) -> &[DueEffect] {
        &self.list[..self.written]
    }

    /// Whether one that is new or lost found no room.
    pub fn is_cut_short(&self) -> bool {
        self.written < self.urgent
    }

    /// Effects and records that both want more than `total` bits get half each.
    pub fn budget(&self, total: usize) -> EffectBudget {
        EffectBudget { share: self.urgent_bits.min(total / 2), total }
    }

    fn write_next(
        &self,
        protocol: &Protocol,
        effects: &mut EffectFraming,
        framing: &mut FramingWriter<'_>,
        writer: &mut BitWriter<'_>,
    ) {
        let DueEffect { header, body, .. } = &self.list[self.written];
        effects.write(header, protocol, framing, writer);
        writer.splice(&self.bodies.bytes, body.offset as usize, body.bits as usize);
    }

    fn keep_next(&mut self, sequence: u64) {
        let effect = &mut self.list[self.written];
        effect.sequence = sequence;
        self.written_bits += effect.bits();
        self.written += 1;
    }

    /// Writes all of them into the datagram `sequence`.
    #[inline(never)]
    pub fn write_all(
        &mut self,
        protocol: &Protocol,
        at: TickTime,
        sequence: u64,
        framing: &mut FramingWriter<'_>,
        writer: &mut BitWriter<'_>,
    ) {
        let mut effects = EffectFraming::new(at);
        while self.written < self.list.len() {
            self.write_next(protocol, &mut effects, framing, writer);
            self.keep_next(sequence);
        }
    }

    /// Writes those that fit a part of a split tick. Returns the bits of the next, if that deserves another part.
    #[inline(never)]
    pub fn write_some(
        &mut self,
        protocol: &Protocol,
        budget: EffectBudget,
        room: PartRoom<'_>,
        framing: &mut FramingWriter<'_>,
        writer: &mut BitWriter<'_>,
    ) -> Option<usize> {
        let PartRoom { link, at, mut is_empty, earlier_bits } = room;
        let limit = link.body_bits_within(link.payload_room());
        let mut effects = EffectFraming::new(at);
        while let Some(bits) = self.list.get(self.written).map(DueEffect::bits) {
            let is_urgent = self.written < self.urgent;
            // The first goes whatever its size, or a large one would never go.
            let has_share = is_urgent && (self.written == 0 || self.written_bits + bits <= budget.share);
            if !has_share && earlier_bits + writer.len() + bits > budget.total {
                break;
            }
            let mark = writer.mark();
            self.write_next(protocol, &mut effects, framing, writer);
            let length = writer.len() + MAX_END_BITS;
            // An effect cannot be cut, so on a narrow path one that stands alone may go in fragments.
            let fits_alone =
                length <= link.largest_body_bits() && link.cost_of(length.div_ceil(8)) <= link.payload_room();
            if length > limit && !(is_empty && fits_alone) {
                writer.rewind(mark);
                return (is_urgent && !is_empty).then_some(bits);
            }
            self.keep_next(link.next_sequence());
            is_empty = false;
        }
        None
    }

    /// Adds those that were written to a profile.
    #[cold]
    pub fn measure(&self, coder: &RecordCoder<'_>, profile: &mut Profile) {
        for DueEffect { header, body, .. } in self.written() {
            let bits = BitReader::new(&self.bodies.bytes[body.offset as usize..]);
            profile.add_effect(coder.protocol, coder.model, header, bits);
        }
    }
}
