//! The codings of one context: for each word and mask byte, a guess and a code table.

use std::sync::Arc;

use super::codec_layout::{BLOCK, CodecLayout, Encoding, WordSpec};
use super::masks::MaskList;
use super::rule::{Guess, Rule};
use crate::huffman::{Decoder, Encoder, Lengths};
use crate::schema::{VECTOR, WordRange};

/// A prefix code, ready for both directions.
#[repr(C, align(64))]
pub struct CodeTable {
    pub decoder: Decoder,
    /// Empty but for a block's list of masks.
    pub masks: MaskList,
    pub is_learnt: bool,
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

pub struct CodingStep {
    pub rule: Rule,
    pub table: Arc<CodeTable>,
}

impl CodingStep {
    fn new(coding: &Coding, range: WordRange) -> Self {
        Self { rule: Rule::new(coding.guess, coding.precision, range), table: Arc::clone(&coding.table) }
    }
}

/// Up to 64 words. Changed words are coded class by class, so that no loop dispatches on a word's type.
pub struct Block {
    /// The first word, and the end of the padding after the last.
    pub first: usize,
    pub end: usize,
    pub integers: u64,
    pub floats: u64,
    /// Words of any encoding whose guess is hinted.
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
        let block = |(index, specs): (usize, &[WordSpec])| {
            let first = index * BLOCK;
            let coded = || specs.iter().zip(&codings[first..]);
            let class = |is: fn(&WordSpec, bool) -> bool| {
                coded()
                    .enumerate()
                    .map(|(bit, (spec, coding))| u64::from(is(spec, coding.guess == Guess::Hinted)) << bit)
                    .sum()
            };
            Block {
                first,
                end: codec_layout.words().min(first + BLOCK),
                integers: class(|spec, hinted| !hinted && matches!(spec.encoding, Encoding::Integer)),
                floats: class(|spec, hinted| !hinted && matches!(spec.encoding, Encoding::Float)),
                hinted: class(|_, hinted| hinted),
                list: Some(table(codec_layout.list_coding(index))).filter(|list| !list.masks.is_empty()),
                summary_table: table(codec_layout.summary_coding(index)),
                mask_tables: std::array::from_fn(|byte| {
                    table(codec_layout.mask_coding(first / VECTOR + byte.min((specs.len() - 1) / VECTOR)))
                }),
                steps: coded().map(|(spec, coding)| CodingStep::new(coding, spec.range)).collect(),
            }
        };
        let kind = codec_layout.kind_word.map(|word_index| {
            CodingStep::new(&codings[codec_layout.kind_coding()], codec_layout.specs[word_index].range)
        });
        Arc::new(Self {
            blocks: codec_layout.specs.chunks(BLOCK).enumerate().map(block).collect(),
            kind,
            codings,
        })
    }
}
