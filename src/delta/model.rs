//! The coding model: for each lane and mask byte, a guess and a code table.

use super::builtin;
use super::shape::Shape;
use crate::huffman::{Decoder, Encoder, Lengths};

/// What a changed lane is coded against.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Guess {
    /// The distance from the old value.
    #[default]
    Old = 0,
    /// The bits that differ from the old value.
    Xor = 1,
    /// The distance from zero.
    Zero = 2,
    /// The value itself.
    Plain = 3,
    /// The distance from where the lane's rate or the clock has taken the old value.
    Hinted = 4,
}

impl Guess {
    #[inline(always)]
    pub fn is_xor(self) -> bool {
        self as u8 & 1 != 0
    }

    /// The bits of the old value that the guess keeps.
    #[inline(always)]
    pub fn kept_bits(self) -> u32 {
        if self as u8 & 2 == 0 { u32::MAX } else { 0 }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Coding {
    pub table: u16,
    pub guess: Guess,
    pub precision: u8,
}

/// The codings of one shape. Each context is a full set of them, picked by the entity's kind.
#[derive(Clone)]
pub struct ShapeModel {
    /// The context for the low byte of a kind: in a continued entity, and in a fresh one.
    pub contexts: [[u8; 256]; 2],
    pub codings: Vec<Coding>,
    /// Codes the kind of a fresh entity, which must be known before its context.
    pub kind: Coding,
}

impl ShapeModel {
    #[inline(always)]
    pub fn context(&self, shape: &Shape, fresh: bool, kind: u32) -> &[Coding] {
        let count = shape.coding_count();
        &self.codings[usize::from(self.contexts[usize::from(fresh)][kind as u8 as usize]) * count..][..count]
    }
}

/// Codes for the two symbols that lead each record of a snapshot.
pub const FRAMING_TABLES: usize = 2;

#[derive(Clone)]
pub struct Model {
    pub shapes: Vec<ShapeModel>,
    pub encoders: Vec<Encoder>,
    pub decoders: Vec<Decoder>,
    /// The tables of the snapshot's own symbols.
    pub framing: [u16; FRAMING_TABLES],
}

impl Model {
    /// The model that serves until one is learnt.
    pub fn builtin(shapes: &[Shape], framing: [Lengths; FRAMING_TABLES]) -> Self {
        let mut model = Self { shapes: Vec::new(), encoders: Vec::new(), decoders: Vec::new(), framing: [0; 2] };
        model.framing = framing.map(|lengths| model.add_table(&lengths));
        let mut tables = builtin::Tables::default();
        model.shapes = shapes.iter().map(|shape| tables.shape_model(shape, &mut model)).collect();
        model
    }

    pub fn add_table(&mut self, lengths: &Lengths) -> u16 {
        self.encoders.push(Encoder::new(lengths));
        self.decoders.push(Decoder::new(lengths));
        self.encoders.len() as u16 - 1
    }

    #[inline(always)]
    pub fn encoder(&self, table: u16) -> &Encoder {
        &self.encoders[usize::from(table)]
    }

    #[inline(always)]
    pub fn decoder(&self, table: u16) -> &Decoder {
        &self.decoders[usize::from(table)]
    }
}
