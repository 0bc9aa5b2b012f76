//! A model as bytes: its differences from an earlier model, or from the built-in one.

use std::sync::Arc;

use super::codec_layout::{BLOCK, CodecLayout};
use super::coding::Coding;
use super::masks::MaskList;
use super::model::{ContextKey, Model, ORIGINS, Origin};
use super::rule::Guess;
use crate::bits::{BitReader, BitWriter, to_bytes};
use crate::error::{Malformed, Parsed, require};
use crate::huffman::Lengths;

/// What one model may hold, which bounds the memory that a server can make a client spend on it.
pub const MAX_TABLES: usize = 8192;
pub const MAX_KIND_CONTEXTS: usize = 512;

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
    tables_left: &mut usize,
) -> Parsed<()> {
    let mut next = 0;
    while let Some(gap) = reader.number_to(codings.len())?.checked_sub(1) {
        let index = next + gap;
        let guess = reader.take(3);
        let precision = reader.take(3);
        let guess = *Guess::ALL.get(guess as usize).ok_or(Malformed)?;
        let spec = codec_layout.coded_word(index);
        require(precision <= spec.and_then(|spec| spec.finest_precision()).unwrap_or(0).into())?;
        *tables_left = tables_left.checked_sub(1).ok_or(Malformed)?;
        let lengths = Lengths::read(reader)?;
        let masks = codec_layout.listed_block(index).map(|block| {
            let words = (codec_layout.specs.len() - block * BLOCK).min(BLOCK);
            MaskList::read(reader, u64::MAX >> (BLOCK - words))
        });
        let masks = masks.transpose()?.unwrap_or_default();
        *codings.get_mut(index).ok_or(Malformed)? =
            Coding::learnt(spec.as_ref(), guess, precision as u8, lengths, masks);
        next = index + 1;
    }
    Ok(())
}

impl Model {
    /// `base` is the built-in model, or one that this was learnt from.
    pub fn to_patch(&self, codec_layouts: &[CodecLayout], base: &Self) -> Vec<u8> {
        to_bytes(|writer| {
            write_changes(writer, &self.framing, &base.framing, &CodecLayout::default());
            for (index, (own, earlier)) in self.codec_layouts.iter().zip(&base.codec_layouts).enumerate() {
                for (&key, context) in own.keys.iter().zip(&own.contexts) {
                    if earlier.find(key).is_none_or(|held| !Arc::ptr_eq(held, context)) {
                        writer.number(index as u64 + 1);
                        writer.put(key.origin as u64, 2);
                        writer.number(key.kind.map_or(0, |kind| u64::from(kind) + 1));
                        write_changes(writer, &context.codings, earlier.codings(key), &codec_layouts[index]);
                    }
                }
            }
            writer.number(0);
        })
    }

    pub fn patched(&self, codec_layouts: &[CodecLayout], patch: &[u8]) -> Parsed<Self> {
        let mut model = self.clone();
        let mut reader = BitReader::new(patch);
        let mut tables_left = MAX_TABLES;
        read_changes(&mut reader, &mut model.framing, &CodecLayout::default(), &mut tables_left)?;
        for _ in 0..MAX_KIND_CONTEXTS + ORIGINS * codec_layouts.len() + 1 {
            let Some(index) = reader.number_to(codec_layouts.len())?.checked_sub(1) else {
                require(model.learnt_tables() <= MAX_TABLES && model.kind_contexts() <= MAX_KIND_CONTEXTS)?;
                return reader.finish().map(|()| model);
            };
            let origin = *Origin::ALL.get(reader.take(2) as usize).ok_or(Malformed)?;
            let key =
                ContextKey { origin, kind: reader.number_to(256)?.checked_sub(1).map(|kind| kind as u8) };
            let mut codings = model.codec_layouts[index].codings(key).to_vec();
            read_changes(&mut reader, &mut codings, &codec_layouts[index], &mut tables_left)?;
            require(model.codec_layouts[index].set(&codec_layouts[index], key, codings))?;
        }
        Err(Malformed)
    }
}
