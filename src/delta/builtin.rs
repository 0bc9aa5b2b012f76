//! The tables that serve before anything is learnt. They follow from a lane's width and spelling
//! alone, in integer arithmetic, so both sides build the same ones.

use super::model::{Coding, Context, Guess, Model, ORIGINS, ShapeModel};
use super::residual::float_symbol::{FAR, NEAR, ZERO};
use super::shape::{BLOCK, LaneSpec, Shape, Spelling};
use crate::huffman::{Lengths, SYMBOLS};
use crate::schema::VECTOR;

/// What one built-in table is for.
#[derive(Clone, Copy, PartialEq)]
enum Prior {
    Integer {
        bits: u32,
        hinted: bool,
    },
    Float,
    /// A byte of the change mask, or a block's summary, with this many bits in use.
    Mask {
        bits: usize,
        may_be_zero: bool,
    },
}

impl Prior {
    fn weight(self, symbol: u32) -> u32 {
        match self {
            Self::Integer { bits, .. } if symbol > bits => 0,
            Self::Integer { hinted, .. } if symbol == 0 => 2048 * u32::from(hinted),
            // Small changes are common, and each doubling a little less so.
            Self::Integer { .. } => 65536 / (64 + symbol * symbol),
            Self::Float => float_weight(symbol as u8),
            Self::Mask { bits, .. } if symbol >> bits != 0 => 0,
            Self::Mask { may_be_zero, .. } if symbol == 0 => 8192 * u32::from(may_be_zero),
            // Neighbouring fields change together, and few groups change at once.
            Self::Mask { .. } => {
                let runs = (symbol & !(symbol << 1)).count_ones();
                let changed = symbol.count_ones();
                (16384 >> (2 * runs)) / if changed == 1 { 2 } else { changed }
            }
        }
    }
}

fn float_weight(symbol: u8) -> u32 {
    match symbol {
        ZERO => 600,
        0..=10 => 400,
        11..=13 => 200,
        // Motion keeps the exponent and the top of the mantissa.
        NEAR..FAR => match symbol - NEAR {
            14..=25 => 400,
            8..=13 | 26 => 100,
            _ => 25,
        },
        // Magnitudes from 1 to 4096.
        FAR..ZERO if (30..54).contains(&(symbol - FAR)) => 40,
        _ => 0,
    }
}

/// The built-in tables made so far.
#[derive(Default)]
pub struct Tables(Vec<(Prior, u16)>);

impl Tables {
    fn coding(&mut self, prior: Prior, guess: Guess, model: &mut Model) -> Coding {
        let known = self.0.iter().find(|(made, _)| *made == prior).map(|&(_, table)| table);
        let table = known.unwrap_or_else(|| {
            let weights: [u32; SYMBOLS] = std::array::from_fn(|symbol| prior.weight(symbol as u32));
            let table = model.add_table(&Lengths::fit(&weights, 1));
            self.0.push((prior, table));
            table
        });
        Coding { table, guess, precision: 0 }
    }

    fn lane(&mut self, lane: &LaneSpec, model: &mut Model) -> Coding {
        let hinted = lane.hint.is_some();
        let prior = match lane.spelling {
            Spelling::Integer => Prior::Integer { bits: lane.range.bits(), hinted },
            Spelling::Float | Spelling::Gridded(_) => Prior::Float,
            Spelling::Toggle | Spelling::Opaque => return Coding::default(),
        };
        self.coding(prior, if hinted { Guess::Hinted } else { Guess::Old }, model)
    }

    pub fn shape_model(&mut self, shape: &Shape, model: &mut Model) -> ShapeModel {
        let mut codings: Vec<_> = shape.lanes.iter().map(|lane| self.lane(lane, model)).collect();
        let bytes =
            shape.lanes.chunks(VECTOR).map(|lanes| Prior::Mask { bits: lanes.len(), may_be_zero: false });
        let summary =
            |lanes: &[LaneSpec]| Prior::Mask { bits: lanes.len().div_ceil(VECTOR), may_be_zero: true };
        for prior in bytes.chain(shape.lanes.chunks(BLOCK).map(summary)) {
            codings.push(self.coding(prior, Guess::Old, model));
        }
        let kind = shape.kind_lane.map_or_else(Coding::default, |lane| {
            let prior = Prior::Integer { bits: shape.lanes[lane].range.bits(), hinted: true };
            self.coding(prior, Guess::Plain, model)
        });
        ShapeModel { choices: [[0; 256]; ORIGINS], contexts: vec![Context::new(shape, codings)], kind }
    }
}
