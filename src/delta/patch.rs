//! A model as bytes: its differences from an earlier model, or from the built-in one.

use std::sync::Arc;

use super::basis::{ORIGINS, Origin};
use super::codec_layout::{BLOCK, CodecLayout, Encoding};
use super::coding::Coding;
use super::masks::MaskList;
use super::model::{ContextKey, LayoutModel, MAX_KIND_CONTEXTS, MAX_TABLES, Model};
use super::predictor::Prediction;
use super::rule::Guess;
use crate::bits::{BitReader, BitWriter, SLACK};
use crate::error::{Malformed, Parsed, require};
use crate::huffman::Lengths;

/// In the place of a guess: a prediction follows, and then the guess.
const PREDICTED: u64 = 7;
/// In the place of an origin: two more bits follow, which add to it. Their last value restarts a codec layout.
const LATER_ORIGIN: u64 = 3;
const RESTART: u64 = LATER_ORIGIN + 3;

static_assertions::const_assert_eq!(ORIGINS as u64, RESTART);

fn write_origin(origin: u64, writer: &mut BitWriter<'_>) {
    writer.put(origin.min(LATER_ORIGIN), 2);
    if let Some(later) = origin.checked_sub(LATER_ORIGIN) {
        writer.put(later, 2);
    }
}

fn write_changes(
    writer: &mut BitWriter<'_>,
    codings: &[Coding],
    before: &[Coding],
    codec_layout: &CodecLayout,
) {
    let mut next = 0;
    for (index, coding) in codings
        .iter()
        .enumerate()
        .filter(|(index, coding)| !Arc::ptr_eq(&coding.table, &before[*index].table))
    {
        writer.number((index - next) as u64 + 1);
        if let Some(prediction) = &coding.prediction {
            writer.put(PREDICTED, 3);
            prediction.write(writer);
        }
        writer.put(coding.guess as u64, 3);
        writer.put(coding.precision.into(), 3);
        coding.table.lengths.write(writer);
        if codec_layout.listed_block(index).is_some() {
            coding.table.masks.write(writer);
        }
        next = index + 1;
    }
    writer.number(0);
}

fn read_changes(
    reader: &mut BitReader<'_>,
    codings: &mut [Coding],
    codec_layout: &CodecLayout,
    kind_word: Option<usize>,
    tables_left: &mut usize,
) -> Parsed<()> {
    let mut next = 0;
    while let Some(gap) = reader.number_to(codings.len())?.checked_sub(1) {
        let index = next + gap;
        let mut guess = reader.take(3);
        let mut prediction = Prediction::default();
        if guess == PREDICTED {
            require(codec_layout.specs.get(index).is_some_and(|spec| spec.has_symbols()))?;
            prediction = Prediction::read(codec_layout, reader)?;
            guess = reader.take(3);
        }
        let precision = reader.take(3);
        let guess = *Guess::ALL.get(guess as usize).ok_or(Malformed)?;
        let spec = codec_layout.coded_word(index, kind_word);
        require(precision <= spec.and_then(|spec| spec.finest_precision()).unwrap_or(0).into())?;
        *tables_left = tables_left.checked_sub(1).ok_or(Malformed)?;
        let lengths = Lengths::read(reader)?;
        let masks = codec_layout.listed_block(index).map(|block| {
            let words = (codec_layout.specs.len() - block * BLOCK).min(BLOCK);
            MaskList::read(reader, u64::MAX >> (BLOCK - words))
        });
        let masks = masks.transpose()?.unwrap_or_default();
        *codings.get_mut(index).ok_or(Malformed)? =
            Coding::learnt(spec.as_ref(), guess, precision as u8, lengths, masks).with_prediction(prediction);
        next = index + 1;
    }
    Ok(())
}

/// Writes a patch a context at a time, so that a server can spread the work over ticks.
pub struct PatchWriter<'a> {
    codec_layouts: &'a [CodecLayout],
    model: &'a Model,
    base: &'a Model,
    /// The next codec layout and context; `None` for the framing.
    next: Option<(usize, usize)>,
    bytes: Vec<u8>,
    bits: usize,
}

impl<'a> PatchWriter<'a> {
    /// `base` is the built-in model, or one that `model` was learnt from.
    pub fn new(codec_layouts: &'a [CodecLayout], model: &'a Model, base: &'a Model) -> Self {
        Self { codec_layouts, model, base, next: None, bytes: Vec::new(), bits: 0 }
    }

    fn append(&mut self, write: impl Fn(&mut BitWriter<'_>)) -> usize {
        loop {
            self.bytes.resize(self.bytes.len().max(self.bits / 8 + 1024), 0);
            let room = self.bytes.len();
            let mut writer = BitWriter::resume(&mut self.bytes, self.bits);
            write(&mut writer);
            let bits = writer.len();
            if bits / 8 + 2 * SLACK <= room {
                return bits - std::mem::replace(&mut self.bits, bits);
            }
            self.bytes.resize(bits / 4, 0);
        }
    }

    /// Writes the next piece, and returns its bits; or `None` if the patch is whole.
    pub fn advance(&mut self) -> Option<usize> {
        let Self { codec_layouts, model, base, .. } = *self;
        let Some((index, context)) = self.next else {
            self.next = Some((0, 0));
            return Some(self.append(|writer| {
                write_changes(writer, &model.framing, &base.framing, &CodecLayout::default())
            }));
        };
        let own = model.codec_layouts.get(index)?;
        self.next = Some(if context + 1 < own.keys.len() { (index, context + 1) } else { (index + 1, 0) });
        Some(self.append(|writer| {
            write_context(index, &codec_layouts[index], own, &base.codec_layouts[index], context, writer);
        }))
    }

    pub fn finish(mut self) -> Vec<u8> {
        while self.advance().is_some() {}
        self.append(|writer| writer.number(0));
        self.bytes.truncate(self.bits.div_ceil(8));
        self.bytes
    }
}

fn write_context(
    index: usize,
    codec_layout: &CodecLayout,
    own: &LayoutModel,
    earlier: &LayoutModel,
    context: usize,
    writer: &mut BitWriter<'_>,
) {
    let is_restarted = own.restarts != earlier.restarts;
    if is_restarted && context == 0 {
        writer.number(index as u64 + 1);
        write_origin(RESTART, writer);
        writer.number(own.kind_word.map_or(0, |word| word as u64 + 1));
    }
    let key = own.keys[context];
    let held = earlier.find(key).filter(|_| !is_restarted).unwrap_or(own.builtin());
    let is_new = key.kind.is_some() && (is_restarted || earlier.find(key).is_none());
    if is_new || !Arc::ptr_eq(held, &own.contexts[context]) {
        writer.number(index as u64 + 1);
        write_origin(key.origin as u64, writer);
        writer.number(key.kind.map_or(0, |kind| u64::from(kind) + 1));
        write_changes(writer, &own.contexts[context].codings, &held.codings, codec_layout);
    }
}

impl Model {
    /// `base` is the built-in model, or one that this was learnt from.
    pub fn to_patch(&self, codec_layouts: &[CodecLayout], base: &Self) -> Vec<u8> {
        PatchWriter::new(codec_layouts, self, base).finish()
    }

    pub fn patched(&self, codec_layouts: &[CodecLayout], patch: &[u8]) -> Parsed<Self> {
        let mut model = self.clone();
        let mut reader = BitReader::new(patch);
        let mut tables_left = MAX_TABLES;
        read_changes(&mut reader, &mut model.framing, &CodecLayout::default(), None, &mut tables_left)?;
        for _ in 0..MAX_KIND_CONTEXTS + (ORIGINS + 1) * codec_layouts.len() + 1 {
            let Some(index) = reader.number_to(codec_layouts.len())?.checked_sub(1) else {
                require(model.learnt_tables() <= MAX_TABLES && model.kind_contexts() <= MAX_KIND_CONTEXTS)?;
                return reader.finish().map(|()| model);
            };
            let codec_layout = &codec_layouts[index];
            let tables = &mut model.codec_layouts[index];
            let mut origin = reader.take(2);
            if origin == LATER_ORIGIN {
                origin += reader.take(2);
            }
            let Some(&origin) = Origin::ALL.get(origin as usize) else {
                let kind_word = reader.number_to(codec_layout.specs.len())?.checked_sub(1);
                require(
                    kind_word
                        .is_none_or(|word| matches!(codec_layout.specs[word].encoding, Encoding::Integer)),
                )?;
                tables.restart(codec_layout, kind_word);
                continue;
            };
            let key =
                ContextKey { origin, kind: reader.number_to(256)?.checked_sub(1).map(|kind| kind as u8) };
            let mut codings = tables.codings(key).to_vec();
            read_changes(&mut reader, &mut codings, codec_layout, tables.kind_word, &mut tables_left)?;
            require(tables.set(codec_layout, key, codings))?;
        }
        Err(Malformed)
    }
}
