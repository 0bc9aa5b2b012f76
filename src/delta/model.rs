//! The coding model: for each lane and mask byte, a guess and a code table.

use std::sync::Arc;

use super::builtin;
use super::codec_layout::{BLOCK, CodecLayout, Encoding, LaneSpec};
use super::masks::MaskList;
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

impl Guess {
    pub const ALL: [Self; 5] = [Self::Old, Self::Xor, Self::Zero, Self::Plain, Self::Hinted];
}

/// A prefix code, ready for both directions.
#[repr(C, align(64))]
pub struct CodeTable {
    pub decoder: Decoder,
    /// Empty but for a block's list of masks.
    pub masks: MaskList,
    is_learnt: bool,
    pub lengths: Lengths,
    pub encoder: Encoder,
}

impl CodeTable {
    fn new(lengths: Lengths, masks: MaskList, is_learnt: bool) -> Arc<Self> {
        Arc::new(Self {
            encoder: Encoder::new(&lengths),
            decoder: Decoder::new(&lengths),
            lengths,
            masks,
            is_learnt,
        })
    }

    pub fn builtin(lengths: Lengths) -> Arc<Self> {
        Self::new(lengths, MaskList::default(), false)
    }

    pub fn learnt(lengths: Lengths, masks: MaskList) -> Arc<Self> {
        Self::new(lengths, masks, true)
    }
}

#[derive(Clone)]
pub struct Coding {
    pub table: Arc<CodeTable>,
    pub guess: Guess,
    pub precision: u8,
}

/// How a word and its guess become a token, worked out for the inner loops.
#[derive(Clone, Copy, Debug)]
pub struct Rule {
    /// The bits of the old value that an unhinted guess keeps.
    pub kept: u32,
    pub range: Range,
    pub precision: u8,
    pub xor: bool,
}

impl Rule {
    pub fn new(guess: Guess, precision: u8, range: Range) -> Self {
        let kept = if matches!(guess, Guess::Zero | Guess::Plain) { 0 } else { u32::MAX };
        Self { kept, range, precision, xor: matches!(guess, Guess::Xor | Guess::Plain) }
    }
}

pub struct CodingStep {
    pub rule: Rule,
    pub table: Arc<CodeTable>,
}

impl CodingStep {
    fn new(coding: &Coding, range: Range) -> Self {
        Self { rule: Rule::new(coding.guess, coding.precision, range), table: Arc::clone(&coding.table) }
    }
}

/// Up to 64 lanes. Changed lanes are coded class by class, so that no loop dispatches on a lane's type.
pub struct Block {
    /// The first lane, and the end of the padding after the last.
    pub first: usize,
    pub end: usize,
    pub integers: u64,
    pub floats: u64,
    /// Lanes of any encoding whose guess is hinted.
    pub hinted: u64,
    pub list: Option<Arc<CodeTable>>,
    pub summary_table: Arc<CodeTable>,
    pub mask_tables: [Arc<CodeTable>; VECTOR],
    pub steps: Box<[CodingStep]>,
}

/// A full set of codings for one codec layout.
pub struct CodingContext {
    /// In the order of [`CodecLayout::coding_count`].
    pub codings: Vec<Coding>,
    pub blocks: Box<[Block]>,
    /// Codes the kind where there is no baseline to tell it.
    pub kind: Option<CodingStep>,
}

impl CodingContext {
    pub fn new(codec_layout: &CodecLayout, codings: Vec<Coding>) -> Arc<Self> {
        let table = |index: usize| Arc::clone(&codings[index].table);
        let block = |(index, lanes): (usize, &[LaneSpec])| {
            let first = index * BLOCK;
            let coded = || lanes.iter().zip(&codings[first..]);
            let class = |is: fn(&LaneSpec, bool) -> bool| {
                coded()
                    .enumerate()
                    .map(|(bit, (lane, coding))| u64::from(is(lane, coding.guess == Guess::Hinted)) << bit)
                    .sum()
            };
            Block {
                first,
                end: codec_layout.words().min(first + BLOCK),
                integers: class(|lane, hinted| !hinted && matches!(lane.encoding, Encoding::Integer)),
                floats: class(|lane, hinted| !hinted && matches!(lane.encoding, Encoding::Float)),
                hinted: class(|_, hinted| hinted),
                list: Some(table(codec_layout.list_coding(index))).filter(|list| !list.masks.is_empty()),
                summary_table: table(codec_layout.summary_coding(index)),
                mask_tables: std::array::from_fn(|byte| {
                    table(codec_layout.mask_coding(first / VECTOR + byte.min((lanes.len() - 1) / VECTOR)))
                }),
                steps: coded().map(|(lane, coding)| CodingStep::new(coding, lane.range)).collect(),
            }
        };
        let kind = codec_layout.kind_lane.map(|lane| {
            CodingStep::new(&codings[codec_layout.kind_coding()], codec_layout.lanes[lane].range)
        });
        Arc::new(Self {
            blocks: codec_layout.lanes.chunks(BLOCK).enumerate().map(block).collect(),
            kind,
            codings,
        })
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

impl Origin {
    pub const ALL: [Self; ORIGINS] = [Self::Itself, Self::Predecessor, Self::Defaults];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ContextKey {
    pub origin: Origin,
    /// The low byte of a kind, or `None` for all kinds that have no context of their own.
    pub kind: Option<u8>,
}

/// The contexts of one codec layout: the shared one of each origin, then those of single kinds.
#[derive(Clone)]
pub struct LayoutModel {
    pub keys: Vec<ContextKey>,
    pub contexts: Vec<Arc<CodingContext>>,
    /// An index into `contexts` for each origin and each low byte of a kind.
    choices: [[u8; 256]; ORIGINS],
    builtin: Arc<CodingContext>,
}

impl LayoutModel {
    pub fn new(builtin: Arc<CodingContext>) -> Self {
        let keys = Origin::ALL.map(|origin| ContextKey { origin, kind: None }).into();
        Self {
            keys,
            contexts: vec![Arc::clone(&builtin); ORIGINS],
            choices: Origin::ALL.map(|origin| [origin as u8; 256]),
            builtin,
        }
    }

    #[inline(always)]
    pub fn context(&self, origin: Origin, kind: u32) -> &CodingContext {
        &self.contexts[usize::from(self.choices[origin as usize][kind as u8 as usize])]
    }

    #[inline(always)]
    pub fn kind_step(&self) -> Option<&CodingStep> {
        self.contexts[Origin::Defaults as usize].kind.as_ref()
    }

    fn position(&self, key: ContextKey) -> Option<usize> {
        let index = key
            .kind
            .map_or(key.origin as usize, |kind| self.choices[key.origin as usize][usize::from(kind)].into());
        (self.keys[index] == key).then_some(index)
    }

    pub fn find(&self, key: ContextKey) -> Option<&Arc<CodingContext>> {
        self.position(key).map(|index| &self.contexts[index])
    }

    /// A context that does not exist yet starts from the built-in one.
    pub fn find_or_builtin(&self, key: ContextKey) -> &CodingContext {
        self.find(key).unwrap_or(&self.builtin)
    }

    pub fn codings(&self, key: ContextKey) -> &[Coding] {
        &self.find_or_builtin(key).codings
    }

    /// Returns false if there is no room for another context.
    pub fn set(&mut self, codec_layout: &CodecLayout, key: ContextKey, codings: Vec<Coding>) -> bool {
        match (self.position(key), key.kind, u8::try_from(self.keys.len())) {
            (Some(index), ..) => self.contexts[index] = CodingContext::new(codec_layout, codings),
            (None, Some(kind), Ok(index)) => {
                self.choices[key.origin as usize][usize::from(kind)] = index;
                self.keys.push(key);
                self.contexts.push(CodingContext::new(codec_layout, codings));
            }
            _ => return false,
        }
        true
    }
}

/// Codes for the two symbols that lead each record of a snapshot.
pub const FRAMING_TABLES: usize = 2;

/// A clone shares its tables and contexts.
#[derive(Clone)]
pub struct Model {
    pub codec_layouts: Vec<LayoutModel>,
    pub framing: [Coding; FRAMING_TABLES],
}

impl Model {
    /// The model that serves until one is learnt.
    pub fn builtin(codec_layouts: &[CodecLayout], framing: [Lengths; FRAMING_TABLES]) -> Self {
        let mut tables = builtin::Tables::default();
        let framing = framing.map(|lengths| Coding {
            table: CodeTable::builtin(lengths),
            guess: Guess::Old,
            precision: 0,
        });
        Self {
            codec_layouts: codec_layouts
                .iter()
                .map(|codec_layout| LayoutModel::new(tables.context(codec_layout)))
                .collect(),
            framing,
        }
    }

    pub fn learnt_tables(&self) -> usize {
        let codings = self
            .codec_layouts
            .iter()
            .flat_map(|codec_layout| &codec_layout.contexts)
            .flat_map(|context| &context.codings);
        codings.chain(&self.framing).filter(|coding| coding.table.is_learnt).count()
    }

    pub fn kind_contexts(&self) -> usize {
        self.codec_layouts.iter().map(|codec_layout| codec_layout.keys.len() - ORIGINS).sum()
    }
}
