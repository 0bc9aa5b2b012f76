//! What both sides derive from the server's schema and settings.

use std::sync::Arc;

use super::limits::SessionSettings;
use super::timeline::SUB_TICKS_PER_TICK;
use crate::bits::width;
use crate::delta::{CodecLayout, CodecLayoutId, Coder, Hint, LearntRule, Model, codec_layouts_of};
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

    /// The predictors that a model has learnt, for every type.
    pub fn rules_of(&self, model: &Model) -> Vec<LearntRule> {
        let mut rules = Vec::new();
        for (index, (codec_layout, tables)) in self.codec_layouts.iter().zip(&model.codec_layouts).enumerate()
        {
            let id = CodecLayoutId(index as u16);
            let layout = self.schema.entities.get(id.type_index()).unwrap_or(&self.schema.command);
            rules.extend(tables.rules(layout, codec_layout, id.is_private()));
        }
        rules
    }

    #[inline(always)]
    pub fn coder<'a>(&'a self, model: &'a Model, id: CodecLayoutId) -> Coder<'a> {
        Coder { cpu: self.cpu, codec_layout: self.codec_layout(id), tables: &model.codec_layouts[id.index()] }
    }
}
