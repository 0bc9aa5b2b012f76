//! What both sides derive from the server's schema and settings.

use std::sync::Arc;

use super::limits::SessionSettings;
use super::timeline::SUB_TICKS_PER_TICK;
use crate::bits::width;
use crate::delta::{CodecLayout, CodecLayoutId, Coder, Hint, LearntType, Model, codec_layouts_of};
use crate::schema::Schema;
use crate::vector::Cpu;

/// A schema made ready for coding; the same on both sides.
pub struct Protocol {
    pub cpu: Cpu,
    pub rules: SessionSettings,
    pub schema: Schema,
    pub codec_layouts: Arc<[CodecLayout]>,
    /// The bits that name a type.
    pub type_bits: u32,
}

impl Protocol {
    pub fn new(schema: Schema, rules: SessionSettings) -> Self {
        Self::with_rotations(schema, rules, true)
    }

    /// Version 1 coded the parts of a quaternion apart.
    pub fn of_version1(schema: Schema, rules: SessionSettings) -> Self {
        Self::with_rotations(schema, rules, false)
    }

    fn with_rotations(schema: Schema, rules: SessionSettings, rotations: bool) -> Self {
        let view_clock = Hint::clock(SUB_TICKS_PER_TICK as i64, rules.tick_interval);
        let codec_layouts = codec_layouts_of(&schema, view_clock, rotations).into();
        let type_bits = width(schema.entities.len().saturating_sub(1) as u64);
        Self { cpu: Cpu::detect(), rules, schema, codec_layouts, type_bits }
    }

    #[inline(always)]
    pub fn codec_layout(&self, id: CodecLayoutId) -> &CodecLayout {
        &self.codec_layouts[id.index()]
    }

    #[inline(always)]
    pub fn command_codec_layout(&self) -> CodecLayoutId {
        CodecLayoutId::new(self.schema.entities.len(), false)
    }

    /// What a model has learnt of each entity type, for each of its audiences.
    pub fn explain(&self, model: &Model) -> Vec<LearntType> {
        let mut types = Vec::new();
        for (type_index, layout) in self.schema.entities.iter().enumerate() {
            for private in [false, true].into_iter().filter(|&private| !private || layout.has_private()) {
                let coder = self.coder(model, CodecLayoutId::new(type_index, private));
                types.push(coder.tables.explain(layout, coder.codec_layout, private));
            }
        }
        types
    }

    #[inline(always)]
    pub fn coder<'a>(&'a self, model: &'a Model, id: CodecLayoutId) -> Coder<'a> {
        Coder { cpu: self.cpu, codec_layout: self.codec_layout(id), tables: &model.codec_layouts[id.index()] }
    }
}
