//! The coding model: for each lane and mask byte, a guess and a code table.

use super::builtin;
use super::shape::{BLOCK, Shape, Spelling};
use crate::huffman::{Decoder, Encoder, Lengths};
use crate::schema::{Range, VECTOR};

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

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Coding {
    pub table: u16,
    pub guess: Guess,
    pub precision: u8,
}

/// A lane's coding, worked out for the inner loops.
#[derive(Clone, Copy, Debug)]
#[repr(align(16))]
pub struct Step {
    /// The bits of the old value that an unhinted guess keeps.
    pub kept: u32,
    pub range: Range,
    pub table: u16,
    pub precision: u8,
    pub xor: bool,
}

impl Step {
    pub fn new(coding: Coding, range: Range) -> Self {
        let kept = if matches!(coding.guess, Guess::Zero | Guess::Plain) { 0 } else { u32::MAX };
        Self {
            kept,
            range,
            table: coding.table,
            precision: coding.precision,
            xor: matches!(coding.guess, Guess::Xor | Guess::Plain),
        }
    }
}

/// Up to 64 lanes. Changed lanes are coded class by class, so that no loop dispatches on a lane's type.
#[derive(Clone, Default)]
pub struct Block {
    pub integers: u64,
    pub floats: u64,
    /// Lanes of any spelling whose guess is hinted.
    pub hinted: u64,
    pub summary_table: u16,
    pub mask_tables: [u16; VECTOR],
    pub steps: Box<[Step]>,
}

/// A full set of codings for one shape.
#[derive(Clone)]
pub struct Context {
    /// In the order of [`Shape::coding_count`].
    pub codings: Vec<Coding>,
    pub blocks: Box<[Block]>,
}

impl Context {
    pub fn new(shape: &Shape, codings: Vec<Coding>) -> Self {
        let block = |(index, lanes): (usize, &[super::shape::LaneSpec])| {
            let codings_here = &codings[index * BLOCK..];
            let steps =
                lanes.iter().zip(codings_here).map(|(lane, &coding)| Step::new(coding, lane.range)).collect();
            let mut block = Block {
                summary_table: codings[shape.summary_coding(index)].table,
                steps,
                ..Block::default()
            };
            for (bit, (lane, coding)) in lanes.iter().zip(codings_here).enumerate() {
                block.mask_tables[bit / VECTOR] =
                    codings[shape.mask_coding(index * VECTOR + bit / VECTOR)].table;
                match lane.spelling {
                    _ if coding.guess == Guess::Hinted => block.hinted |= 1 << bit,
                    Spelling::Integer => block.integers |= 1 << bit,
                    Spelling::Float => block.floats |= 1 << bit,
                    _ => {}
                }
            }
            block
        };
        Self { blocks: shape.lanes.chunks(BLOCK).enumerate().map(block).collect(), codings }
    }
}

/// What a state is coded against; each has its own contexts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// An earlier state of the same entity.
    Itself = 0,
    /// The slot's earlier occupant, of the same kind.
    Predecessor = 1,
    Defaults = 2,
}

pub const ORIGINS: usize = 3;

/// The codings of one shape.
#[derive(Clone)]
pub struct ShapeModel {
    /// An index into `contexts` for each origin and each low byte of a kind.
    pub choices: [[u8; 256]; ORIGINS],
    pub contexts: Vec<Context>,
    /// Codes the kind where there is no baseline to tell it.
    pub kind: Coding,
}

impl ShapeModel {
    #[inline(always)]
    pub fn context(&self, origin: Origin, kind: u32) -> &Context {
        &self.contexts[usize::from(self.choices[origin as usize][kind as u8 as usize])]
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
        let mut model =
            Self { shapes: Vec::new(), encoders: Vec::new(), decoders: Vec::new(), framing: [0; 2] };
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
