//! How one word, mask or framing symbol is coded: a guess and a code table.

use std::sync::Arc;

use super::alphabet::Alphabet;
use super::codec_layout::{Encoding, WordSpec};
use super::masks::MaskList;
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
        Self { table: CodeTable::new(lengths, alphabet, masks, true), guess, precision }
    }
}
