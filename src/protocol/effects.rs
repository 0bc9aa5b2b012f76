//! What leads a typed effect's body in a snapshot: its type, its tick, and its index, which tells copies apart.
//!
//! Each effect has a lead of its own, so the model learns which types and ticks are usual. Effects are cheapest
//! with the newest tick first, and with rising indices within a tick.

use super::framing::{FIRST_EFFECT_LEAD, FramingWriter};
use super::prepared::Protocol;
use super::record::tick_mark;
use super::timeline::TickTime;
use crate::bits::{BitReader, BitWriter};
use crate::delta::{Basis, CodecLayoutId, Elapsed, Form};
use crate::error::{Malformed, Parsed, require};
use crate::time::{MILLISECOND, Micros, SECOND};

/// The most effects that a server keeps, and so the most of one tick.
pub const MAX_EFFECTS: usize = 16384;

/// The pace for which a server keeps an effect. It is as far apart as a client's snapshots can be.
pub const EFFECT_LIFE: Micros = SECOND;

/// The most ticks by which an effect is older than its datagram, at any tick rate.
pub const MAX_EFFECT_AGE: u64 = (EFFECT_LIFE / MILLISECOND) as u64;

/// Where an effect lies from the one before it in the datagram.
mod step {
    /// The next of the same tick.
    pub const NEXT: u8 = 0;
    /// The first of the tick before, or of the one before that.
    pub const ONE_TICK: u8 = 1;
    pub const TWO_TICKS: u8 = 2;
    /// Its age, index and form follow.
    pub const SPELLED: u8 = 3;
    pub const COUNT: u8 = 4;
}

/// The types from this one on share their leads, and a number follows.
const LAST_LISTED_TYPE: usize = ((u8::MAX - FIRST_EFFECT_LEAD) / step::COUNT) as usize;

#[derive(Clone, Copy)]
pub struct EffectHeader {
    pub tick: u64,
    /// Counts the effects of that tick that this client is sent.
    pub index: u16,
    pub codec_layout: CodecLayoutId,
    /// `Changed` from the defaults, or `Raw`.
    pub form: Form,
    /// The game time of its tick. It travels only for a type that has a time field.
    pub time: Micros,
}

impl Protocol {
    fn has_time_field(&self, id: CodecLayoutId) -> bool {
        self.schema.entities[id.type_index()].declared.fields.iter().any(|field| field.time_unit != 0)
    }

    /// What an effect's body is coded against: the defaults, since a client may lack any other effect or entity.
    pub fn effect_basis(&self, id: CodecLayoutId, tick: u64, time: Micros) -> Basis<'_> {
        let time = if self.has_time_field(id) { time } else { 0 };
        Basis::of(self.codec_layout(id), None, Elapsed::between(0, time, tick_mark(tick)))
    }
}

/// The last effect of a datagram, the same on both sides.
#[derive(Clone, Copy)]
pub struct EffectFraming {
    at: TickTime,
    tick: u64,
    next_index: u64,
}

impl EffectFraming {
    #[inline(always)]
    pub fn new(at: TickTime) -> Self {
        Self { at, tick: at.tick + 1, next_index: 0 }
    }

    pub fn write(
        &mut self,
        header: &EffectHeader,
        protocol: &Protocol,
        framing: &mut FramingWriter<'_>,
        writer: &mut BitWriter<'_>,
    ) {
        let &EffectHeader { tick, index, codec_layout, form, time } = header;
        let step = match (self.tick.checked_sub(tick), u64::from(index)) {
            _ if form == Form::Raw => step::SPELLED,
            (Some(0), index) if index == self.next_index => step::NEXT,
            (Some(1), 0) => step::ONE_TICK,
            (Some(2), 0) => step::TWO_TICKS,
            _ => step::SPELLED,
        };
        let type_index = codec_layout.type_index();
        let listed_type = type_index.min(LAST_LISTED_TYPE) as u8;
        framing.write_marker(FIRST_EFFECT_LEAD + step::COUNT * listed_type + step, writer);
        if let Some(excess) = type_index.checked_sub(LAST_LISTED_TYPE) {
            writer.number(excess as u64);
        }
        if step == step::SPELLED {
            writer.number(self.at.tick - tick);
            writer.number(index.into());
            writer.flag(form == Form::Raw);
        }
        if protocol.schema.entities[type_index].has_private() {
            writer.flag(codec_layout == CodecLayoutId::new(type_index, true));
        }
        if tick != self.at.tick && protocol.has_time_field(codec_layout) {
            writer.signed(time.wrapping_sub(self.at.extrapolate(tick)));
        }
        self.tick = tick;
        self.next_index = u64::from(index) + 1;
    }

    /// Reads what follows the lead.
    pub fn read(
        &mut self,
        lead: u8,
        protocol: &Protocol,
        reader: &mut BitReader<'_>,
    ) -> Parsed<EffectHeader> {
        let symbol = lead - FIRST_EFFECT_LEAD;
        let types = &protocol.schema.entities;
        let mut type_index = usize::from(symbol / step::COUNT);
        if type_index == LAST_LISTED_TYPE {
            type_index += reader.number_to(types.len())?;
        }
        let layout = types.get(type_index).ok_or(Malformed)?;
        let (tick, index, is_raw) = match symbol % step::COUNT {
            step::NEXT => (self.tick, self.next_index, false),
            step::ONE_TICK => (self.tick.saturating_sub(1), 0, false),
            step::TWO_TICKS => (self.tick.saturating_sub(2), 0, false),
            _ => (self.at.tick.saturating_sub(reader.number()), reader.number(), reader.flag()),
        };
        let oldest = self.at.tick.saturating_sub(MAX_EFFECT_AGE).max(1);
        require((oldest..=self.at.tick).contains(&tick) && index < MAX_EFFECTS as u64)?;
        let codec_layout = CodecLayoutId::new(type_index, layout.has_private() && reader.flag());
        let mut time = self.at.extrapolate(tick);
        if tick != self.at.tick && protocol.has_time_field(codec_layout) {
            time = time.wrapping_add(reader.signed());
        }
        self.tick = tick;
        self.next_index = index + 1;
        let form = if is_raw { Form::Raw } else { Form::Changed };
        Ok(EffectHeader { tick, index: index as u16, codec_layout, form, time })
    }
}
