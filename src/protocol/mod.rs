//! What a server and its clients say to each other over a link.

pub mod bytes;
pub mod commands;
pub mod control;
pub mod header;
pub mod level;
pub mod message;
pub mod model_file;
pub mod profile;
pub mod record;
pub mod sampling;
pub mod timeline;

use crate::delta::{CodecLayout, CodecLayoutId, Coder, Cpu, Hint, Model, codec_layouts_of};
use crate::error::{Result, ensure};
use crate::link::MAX_ENVELOPE;
use crate::schema::{Layout, Schema};
use crate::time::Micros;
use timeline::SUB_TICKS_PER_TICK;

pub const MAX_CLIENTS: u32 = 16384;
pub const MAX_ENTITIES: u32 = 1 << 22;
/// Entities that one client may control.
pub const MAX_CONTROLLED: usize = 16;
pub const MAX_MESSAGE: usize = 1 << 20;
pub const HISTORY_TICKS: std::ops::RangeInclusive<u32> = 4..=512;
/// Microseconds per tick: 1,000 Hz to 1 Hz.
pub const TICK_INTERVALS: std::ops::RangeInclusive<Micros> = 1000..=1_000_000;

/// The server's settings that its clients must know.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SessionSettings {
    pub tick_interval: Micros,
    /// How many ticks a replaced version may still serve as a baseline.
    pub history: u32,
    pub max_entities: u32,
    pub max_message: u32,
    /// Whether commands wait for their target tick.
    pub hold_commands: bool,
}

/// A schema made ready for coding; the same on both sides.
pub struct Protocol {
    pub cpu: Cpu,
    pub rules: SessionSettings,
    pub schema: Schema,
    pub codec_layouts: Vec<CodecLayout>,
}

impl Protocol {
    pub fn new(schema: Schema, rules: SessionSettings) -> Self {
        let codec_layouts =
            codec_layouts_of(&schema, Hint::clock(SUB_TICKS_PER_TICK as i64, rules.tick_interval));
        Self { cpu: Cpu::detect(), rules, schema, codec_layouts }
    }

    pub fn builtin_model(&self) -> Model {
        Model::builtin(&self.codec_layouts, record::builtin_tables())
    }

    #[inline(always)]
    pub fn codec_layout(&self, id: CodecLayoutId) -> &CodecLayout {
        &self.codec_layouts[id.index()]
    }

    #[inline(always)]
    pub fn command_codec_layout(&self) -> CodecLayoutId {
        CodecLayoutId::new(self.schema.entities.len(), false)
    }

    #[inline(always)]
    pub fn coder<'a>(&'a self, model: &'a Model, id: CodecLayoutId) -> Coder<'a> {
        Coder { cpu: self.cpu, codec_layout: self.codec_layout(id), tables: &model.codec_layouts[id.index()] }
    }

    /// The most bits that one entity of this layout takes in a snapshot.
    pub fn worst_record_bits(layout: &Layout) -> usize {
        layout.raw_bits() + record::MAX_FRAMING_BITS
    }

    /// The bits that any datagram has for records, when its header lists `controlled` entities.
    pub fn record_room(datagram_size: usize, controlled: usize) -> usize {
        8 * (datagram_size - MAX_ENVELOPE) - header::max_bits(controlled) - record::MAX_END_BITS
    }

    /// Refuses a type whose worst case exceeds one datagram.
    pub fn check_fit(&self, datagram_size: usize) -> Result<()> {
        let room = Self::record_room(datagram_size, 1);
        for layout in self.schema.all() {
            let (needed, mut bits) = (Self::worst_record_bits(layout), record::MAX_FRAMING_BITS);
            for lane in &layout.lanes {
                bits += lane.range.bits() as usize;
                ensure!(
                    bits <= room,
                    Schema,
                    "type '{}', field '{}': the type is too large: at worst it takes {} bytes, and a datagram has room for {}",
                    layout.name(),
                    lane.field.map_or("", |field| &layout.declared.fields[usize::from(field)].name),
                    needed.div_ceil(8),
                    room / 8
                );
            }
        }
        Ok(())
    }
}
