//! The codings of one context, laid out for the codec's loops.

use std::sync::Arc;

use super::codec_layout::{BLOCK, CodecLayout, Encoding, WordSpec};
use super::coding::{CodeTable, Coding};
use super::predictor::{Method, Predictor};
use super::rule::Guess;
use super::step::CodingStep;
use crate::bits::set_bits;
use crate::schema::VECTOR;

/// What a predicted word that the mask names is coded against.
pub enum PredictedGuess {
    /// As its rule says.
    Plain,
    Expected,
    Own(Predictor),
}

/// A word that is worked out after the others of its block.
pub struct PredictedWord {
    pub spec: WordSpec,
    pub step: CodingStep,
    /// Without one, it is expected to stay.
    pub expected: Option<Predictor>,
    pub guess: PredictedGuess,
}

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
    /// Those of no class, and those of them that take work even if they stay as they were.
    pub predicted_set: u64,
    pub always_predicted: u64,
    /// They come in passes over the block, each after its operands.
    pub passes: Box<[u64]>,
    /// In rising order.
    pub predicted: Box<[PredictedWord]>,
}

/// A full set of codings for one codec layout.
pub struct CodingContext {
    /// In the order of [`CodecLayout::coding_count`].
    pub codings: Vec<Coding>,
    pub blocks: Box<[Block]>,
    /// Codes the kind where the baseline does not tell it.
    pub kind: Option<CodingStep>,
}

impl CodingContext {
    /// Gives `None` if predictors wait for each other, or read a word that the decoder does not have by then.
    pub fn new(
        codec_layout: &CodecLayout,
        kind_word: Option<usize>,
        codings: Vec<Coding>,
    ) -> Option<Arc<Self>> {
        let specs = &codec_layout.specs;
        if !(0..specs.len()).all(|word| reads_only_final_words(&codings[word], specs, word)) {
            return None;
        }
        let blocks = (0..codec_layout.specs.len().div_ceil(BLOCK))
            .map(|index| Block::new(codec_layout, index, &codings));
        let kind = kind_word
            .map(|word| CodingStep::new(&codings[codec_layout.kind_coding()], &codec_layout.specs[word]));
        Some(Arc::new(Self { blocks: blocks.collect::<Option<_>>()?, kind, codings }))
    }
}

/// Later blocks are not decoded yet, and the parts of a rotation trade places, so that none has a fixed turn.
fn reads_only_final_words(coding: &Coding, specs: &[WordSpec], word: usize) -> bool {
    let Some(prediction) = &coding.prediction else { return true };
    let is_final = |operand: usize| operand / BLOCK <= word / BLOCK && specs[operand].rotation.is_none();
    prediction.expected.iter().chain(&prediction.guessed).all(|predictor| match predictor.method {
        Method::Sphere => specs[word].ends_rotation(word),
        _ => predictor.operands(&specs[word], word).all(is_final),
    })
}

impl Block {
    fn new(codec_layout: &CodecLayout, index: usize, codings: &[Coding]) -> Option<Self> {
        let table = |index: usize| Arc::clone(&codings[index].table);
        let first = index * BLOCK;
        let specs = &codec_layout.specs[first..codec_layout.specs.len().min(first + BLOCK)];
        let coded = || specs.iter().zip(&codings[first..]);
        let [mut integers, mut floats, mut hinted, mut predicted] = [0u64; 4];
        for (bit, (spec, coding)) in coded().enumerate() {
            let class = match spec.encoding {
                _ if coding.prediction.is_some() || spec.rotation.is_some() => &mut predicted,
                Encoding::Toggle | Encoding::Opaque => continue,
                _ if coding.guess == Guess::Hinted => &mut hinted,
                Encoding::Integer => &mut integers,
                Encoding::Float => &mut floats,
                Encoding::Gridded(_) => continue,
            };
            *class |= 1 << bit;
        }
        let operands = |place: usize| {
            let words = codings[first + place].operands(&specs[place], first + place);
            words.filter(|word| word / BLOCK == index).fold(0, |set, word| set | 1 << (word % BLOCK))
        };
        // A hint follows its rate, which comes before it.
        for place in set_bits(hinted) {
            predicted |= u64::from(operands(place) & predicted != 0) << place;
        }
        let passes = passes(predicted, operands)?;
        let is_always = |&place: &usize| {
            specs[place].rotation.is_some() || codings[first + place].prediction().expected.is_some()
        };
        Some(Self {
            first,
            end: codec_layout.words().min(first + BLOCK),
            integers,
            floats,
            others: !(integers | floats | predicted),
            list: Some(table(codec_layout.list_coding(index))).filter(|list| !list.masks.is_empty()),
            summary_table: table(codec_layout.summary_coding(index)),
            mask_tables: std::array::from_fn(|byte| {
                table(codec_layout.mask_coding(first / VECTOR + byte.min((specs.len() - 1) / VECTOR)))
            }),
            steps: coded().map(|(spec, coding)| CodingStep::new(coding, spec)).collect(),
            predicted_set: predicted,
            always_predicted: set_bits(predicted).filter(is_always).map(|place| 1 << place).sum(),
            passes: passes.into(),
            predicted: set_bits(predicted)
                .map(|place| PredictedWord::new(&specs[place], &codings[first + place]))
                .collect(),
        })
    }
}

/// Divides `waiting` into rising passes, each of which takes every word whose operands are taken.
fn passes(mut waiting: u64, operands: impl Fn(usize) -> u64) -> Option<Vec<u64>> {
    let mut passes = Vec::new();
    while waiting != 0 {
        let before = waiting;
        for place in set_bits(before) {
            if operands(place) & waiting == 0 {
                waiting &= !(1 << place);
            }
        }
        passes.push(Some(before & !waiting).filter(|&pass| pass != 0)?);
    }
    Some(passes)
}

impl PredictedWord {
    fn new(spec: &WordSpec, coding: &Coding) -> Self {
        let expected = coding.prediction().expected;
        let guess = match coding.guessed() {
            None => PredictedGuess::Plain,
            guessed if guessed == expected => PredictedGuess::Expected,
            Some(guessed) => PredictedGuess::Own(guessed),
        };
        Self { spec: *spec, step: CodingStep::new(coding, spec), expected, guess }
    }
}
