//! The codings of one context, laid out for the codec's loops.

use std::sync::Arc;

use super::codec_layout::{BLOCK, CodecLayout, Encoding, WordSpec};
use super::coding::{CodeTable, Coding};
use super::rule::Guess;
use super::step::CodingStep;
use crate::schema::VECTOR;

/// Up to 64 words. Changed words are coded class by class, so that no loop dispatches on a word's type.
pub struct Block {
    /// The first word, and the end of the padding after the last.
    pub first: usize,
    pub end: usize,
    pub integers: u64,
    pub floats: u64,
    pub others: u64,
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
                    .sum::<u64>()
            };
            let integers = class(|spec, hinted| !hinted && matches!(spec.encoding, Encoding::Integer));
            let floats = class(|spec, hinted| !hinted && matches!(spec.encoding, Encoding::Float));
            Block {
                first,
                end: codec_layout.words().min(first + BLOCK),
                integers,
                floats,
                others: !(integers | floats),
                list: Some(table(codec_layout.list_coding(index))).filter(|list| !list.masks.is_empty()),
                summary_table: table(codec_layout.summary_coding(index)),
                mask_tables: std::array::from_fn(|byte| {
                    table(codec_layout.mask_coding(first / VECTOR + byte.min((specs.len() - 1) / VECTOR)))
                }),
                steps: coded().map(|(spec, coding)| CodingStep::new(coding, spec)).collect(),
            }
        };
        let kind = codec_layout.kind_word.map(|word_index| {
            CodingStep::new(&codings[codec_layout.kind_coding()], &codec_layout.specs[word_index])
        });
        Arc::new(Self {
            blocks: codec_layout.specs.chunks(BLOCK).enumerate().map(block).collect(),
            kind,
            codings,
        })
    }
}
