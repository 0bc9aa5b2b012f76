//! How one word, mask or framing symbol is coded: a guess and a code table.

use std::sync::Arc;

use super::alphabet::Alphabet;
use super::codec_layout::{Encoding, WordSpec};
use super::masks::MaskList;
use super::predictor::{Method, Prediction, Predictor};
use super::rule::Guess;
use crate::huffman::{Decoder, Encoder, Lengths};

/// A prefix code, ready for both directions.
#[repr(C, align(64))]
pub struct CodeTable {
    /// In the decoder's first cache line.
    pub alphabet: &'static Alphabet,
    pub decoder: Decoder,
    /// Empty but for a block's list of masks.
    pub masks: MaskList,
    pub is_learnt: bool,
    pub lengths: Lengths,
    pub encoder: Encoder,
}

impl CodeTable {
    fn new(lengths: Lengths, alphabet: &'static Alphabet, masks: MaskList, is_learnt: bool) -> Arc<Self> {
        Arc::new(Self {
            encoder: Encoder::new(&lengths),
            decoder: Decoder::new(&lengths, |symbol| alphabet.raw_bits(symbol)),
            lengths,
            alphabet,
            masks,
            is_learnt,
        })
    }

    /// A built-in code of masks or framing.
    pub fn builtin(lengths: Lengths) -> Arc<Self> {
        Self::new(lengths, Alphabet::plain(), MaskList::default(), false)
    }

    pub fn builtin_for_words(lengths: Lengths, encoding: Encoding) -> Arc<Self> {
        Self::new(lengths, Alphabet::of(encoding, 0), MaskList::default(), false)
    }
}

#[derive(Clone)]
pub struct Coding {
    pub table: Arc<CodeTable>,
    pub guess: Guess,
    pub precision: u8,
    pub prediction: Option<Arc<Prediction>>,
}

impl Coding {
    /// `spec` is `None` for masks and framing.
    pub fn learnt(
        spec: Option<&WordSpec>,
        guess: Guess,
        precision: u8,
        lengths: Lengths,
        masks: MaskList,
    ) -> Self {
        let alphabet = spec.map_or(Alphabet::plain(), |spec| Alphabet::of(spec.encoding, precision));
        Self { table: CodeTable::new(lengths, alphabet, masks, true), guess, precision, prediction: None }
    }

    pub fn builtin(table: Arc<CodeTable>, guess: Guess) -> Self {
        Self { table, guess, precision: 0, prediction: None }
    }

    pub fn with_prediction(self, prediction: Prediction) -> Self {
        Self { prediction: (prediction != Prediction::default()).then(|| Arc::new(prediction)), ..self }
    }

    pub fn prediction(&self) -> Prediction {
        self.prediction.as_deref().copied().unwrap_or_default()
    }

    /// What a word that the mask names is coded against, if that is not its old value or zero.
    pub fn guessed(&self) -> Option<Predictor> {
        (self.guess == Guess::Hinted).then(|| self.prediction().guessed.unwrap_or(Method::Hinted.into()))
    }

    /// The other words whose new values it needs.
    pub fn operands(&self, spec: &WordSpec, word_index: usize) -> impl Iterator<Item = usize> + use<> {
        let predictors = [self.prediction().expected, self.guessed()];
        predictors
            .map(|predictor| predictor.map(|it| it.operands(spec, word_index)))
            .into_iter()
            .flatten()
            .flatten()
    }
}
