//! What the codec needs to know of a type, as one audience sees it.

use super::guess::{Hint, narrow, per_second};
use super::residual::{self, FloatGrid, Points, Whole, float_symbol};
use super::rotation::{PARTS, Rotation};
use crate::bits::{set_bits, width};
use crate::schema::{
    Layout, Number, OWN_WORDS, Scalar, Schema, VECTOR, WordRange, command_word, entity_word,
};
use crate::vector::Cpu;

/// Words of a state that one 64-bit change mask covers.
pub const BLOCK: usize = 64;

/// How a changed word's new value is coded.
#[derive(Clone, Copy, Debug)]
pub enum Encoding {
    Integer,
    Float,
    Gridded(FloatGrid),
    /// One bit wide: the change mask says it all.
    Toggle,
    /// Strings and bytes go raw, so sizes and learnt tables show only which of their words changed.
    Opaque,
}

#[derive(Clone, Copy, Debug)]
pub struct WordSpec {
    pub encoding: Encoding,
    pub range: WordRange,
    pub hint: Option<Hint>,
    /// The quaternion that it is a part of, if that is coded as one.
    pub rotation: Option<Rotation>,
}

/// A word whose declared rate goes by the entity's own clock.
#[derive(Clone, Copy, Debug)]
pub struct ClockedRate {
    pub word: usize,
    pub rate: usize,
    pub clock: usize,
    /// The word's change in a million of the clock's units, for each unit of the rate.
    pub per_million: f64,
}

impl WordSpec {
    #[inline(always)]
    pub fn has_symbols(&self) -> bool {
        !matches!(self.encoding, Encoding::Toggle | Encoding::Opaque)
    }

    pub fn is_generation(&self) -> bool {
        self.hint.is_some_and(Hint::is_birth)
    }

    /// Whether this word's coding is for the largest part of a rotation.
    pub fn ends_rotation(&self, word_index: usize) -> bool {
        self.rotation.is_some_and(|rotation| rotation.last() == word_index)
    }

    /// The finest precision of this word's size classes, or `None` if it has no symbols.
    pub fn finest_precision(&self) -> Option<u32> {
        match self.encoding {
            Encoding::Integer => Some(residual::finest_precision(self.range.bits())),
            Encoding::Float | Encoding::Gridded(_) => Some(float_symbol::GRID_PRECISION),
            Encoding::Toggle | Encoding::Opaque => None,
        }
    }
}

/// The words of a type that one audience receives.
#[derive(Clone, Debug, Default)]
pub struct CodecLayout {
    pub specs: Vec<WordSpec>,
    /// The default state, padded to whole vectors.
    pub defaults: Vec<u32>,
    /// As declared. A model may have learnt one where there is none.
    pub kind_word: Option<usize>,
    pub rotations: Vec<Rotation>,
    pub clocked_rates: Vec<ClockedRate>,
    pub raw_bits: usize,
    /// The words from this one on are private.
    pub public_words: usize,
}

impl CodecLayout {
    /// The first `word_count` words of a layout.
    pub fn new(layout: &Layout, word_count: usize) -> Self {
        let specs: Vec<_> = (0..word_count).map(|word_index| word_spec(layout, word_index)).collect();
        let mut defaults = layout.defaults[..word_count].to_vec();
        defaults.resize(word_count.next_multiple_of(VECTOR), 0);
        Self {
            kind_word: layout.fields().find(|(field, _)| field.kind).map(|(_, word_index)| word_index),
            rotations: Vec::new(),
            clocked_rates: clocked_rates(layout, word_count),
            raw_bits: specs.iter().map(|spec| spec.range.bits() as usize).sum(),
            public_words: layout.public_words,
            specs,
            defaults,
        }
    }

    /// Has each quantised quaternion that lies within one block coded as one.
    fn with_rotations(mut self, layout: &Layout) -> Self {
        for (field, start) in
            layout.fields().filter(|(field, _)| field.scalar == Scalar::Quat && field.is_stepped())
        {
            for first in (start..start + field.count).step_by(PARTS) {
                let is_in_block = first % BLOCK <= BLOCK - PARTS && field.width() > 1;
                let Some(parts) = self.specs.get_mut(first..first + PARTS).filter(|_| is_in_block) else {
                    continue;
                };
                let rotation = Rotation::new(first, field.step);
                for spec in parts {
                    spec.rotation = Some(rotation);
                }
                self.rotations.push(rotation);
            }
        }
        self
    }

    /// About the bits that the fields of `new` take against `old`, with no model.
    #[inline(always)]
    pub fn unlikeness(&self, cpu: Cpu, old: &[u32], new: &[u32]) -> u32 {
        let mut bits = 0;
        for first in (0..self.words()).step_by(BLOCK) {
            for word in set_bits(cpu.changes(&old[first..], &new[first..])).map(|bit| first + bit) {
                let distance = match self.specs[word].encoding {
                    _ if word < OWN_WORDS => continue,
                    _ if new[word] == self.defaults[word] => 0,
                    Encoding::Opaque => u32::MAX,
                    // A float with a fraction has all the bits of that to send.
                    Encoding::Float if new[word] << 24 == 0 => {
                        Whole.index(new[word]).abs_diff(Whole.index(old[word])) << 2 | 2
                    }
                    _ => (new[word].wrapping_sub(old[word]) as i32).unsigned_abs().min(1 << 23) << 2,
                };
                bits += 1 + width(distance.into());
            }
        }
        bits
    }

    /// Words in a state, padding included.
    #[inline(always)]
    pub fn words(&self) -> usize {
        self.defaults.len()
    }

    /// A codec layout has one coding for each word, each block's list of masks, each byte of the change mask, each
    /// block's summary of which of its mask bytes are not zero, and the kind; in this order.
    #[inline(always)]
    pub fn coding_count(&self) -> usize {
        self.kind_coding() + 1
    }

    #[inline(always)]
    pub fn kind_coding(&self) -> usize {
        self.summary_coding(self.words().div_ceil(BLOCK))
    }

    /// The word whose values a coding is for; `None` for masks.
    pub fn coded_word(&self, coding: usize, kind_word: Option<usize>) -> Option<WordSpec> {
        let kind = kind_word.filter(|_| coding == self.kind_coding());
        self.specs.get(kind.unwrap_or(coding)).copied()
    }

    #[inline(always)]
    pub fn list_coding(&self, block: usize) -> usize {
        self.specs.len() + block
    }

    /// The block whose masks a coding lists.
    pub fn listed_block(&self, coding: usize) -> Option<usize> {
        coding.checked_sub(self.specs.len()).filter(|_| coding < self.mask_coding(0))
    }

    #[inline(always)]
    pub fn mask_coding(&self, byte: usize) -> usize {
        self.list_coding(self.words().div_ceil(BLOCK)) + byte
    }

    #[inline(always)]
    pub fn summary_coding(&self, block: usize) -> usize {
        self.mask_coding(self.words() / VECTOR) + block
    }
}

fn word_spec(layout: &Layout, word_index: usize) -> WordSpec {
    let range = layout.word_info[word_index].range;
    let Some(index) = layout.word_info[word_index].field.map(usize::from) else {
        return WordSpec { encoding: Encoding::Integer, range, hint: None, rotation: None };
    };
    let field = &layout.declared.fields[index];
    let within = word_index - layout.first_words[index];
    let spacing = if field.grid == 0.0 { 1.0 } else { field.grid };
    let encoding = match Number::of(field) {
        _ if field.scalar.is_blob() => Encoding::Opaque,
        _ if range.mask == 1 && !field.kind => Encoding::Toggle,
        Number::Single if field.grid == 0.0 => Encoding::Float,
        Number::Single => Encoding::Gridded(FloatGrid::new(spacing, false)),
        Number::Double if within % 2 == 1 => Encoding::Gridded(FloatGrid::new(spacing, true)),
        _ => Encoding::Integer,
    };
    WordSpec { encoding, range, hint: Hint::of(layout, field, within), rotation: None }
}

fn clocked_rates(layout: &Layout, word_count: usize) -> Vec<ClockedRate> {
    let mut rates = Vec::new();
    let Some((clock_field, clock)) = layout.fields().find(|(field, _)| field.clock) else { return rates };
    for (field, first) in layout.fields().filter(|(field, first)| field.stride() == 1 && *first < word_count)
    {
        let Some((rate, rate_first)) = layout.rate_of(field).filter(|(rate, _)| rate.stride() == 1) else {
            continue;
        };
        let per_million = per_second(field, rate) * narrow(clock_field.time_unit.into());
        let rate_of =
            |index| ClockedRate { word: first + index, rate: rate_first + index, clock, per_million };
        rates.extend(
            (0..field.count)
                .map(rate_of)
                .filter(|rate| clock < word_count && clock / BLOCK <= rate.word / BLOCK),
        );
    }
    rates
}

/// Names a [`CodecLayout`]: an entity type with an audience, or the command type.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CodecLayoutId(pub u16);

impl CodecLayoutId {
    #[inline(always)]
    pub fn new(type_index: usize, private: bool) -> Self {
        Self(2 * type_index as u16 + u16::from(private))
    }

    #[inline(always)]
    pub fn index(self) -> usize {
        self.0.into()
    }

    #[inline(always)]
    pub fn type_index(self) -> usize {
        self.index() / 2
    }

    #[inline(always)]
    pub fn is_private(self) -> bool {
        self.0 & 1 == 1
    }
}

/// Every codec layout of a schema, by [`CodecLayoutId`]. The private one is empty for a type with no private fields.
/// Version 1 recordings have no `rotations`.
pub fn codec_layouts_of(schema: &Schema, view_clock: Hint, rotations: bool) -> Vec<CodecLayout> {
    let of = |layout: &Layout, word_count: usize| {
        let codec_layout = CodecLayout::new(layout, word_count);
        if rotations { codec_layout.with_rotations(layout) } else { codec_layout }
    };
    let audiences = |layout: &Layout| {
        let private =
            if layout.has_private() { of(layout, layout.word_info.len()) } else { CodecLayout::default() };
        let mut codec_layouts = [of(layout, layout.public_words), private];
        for generation in codec_layouts
            .iter_mut()
            .filter_map(|codec_layout| codec_layout.specs.get_mut(entity_word::GENERATION))
        {
            generation.hint = Some(Hint::BIRTH);
        }
        codec_layouts
    };
    let mut command = of(&schema.command, schema.command.word_info.len());
    command.specs[command_word::VIEW].hint = Some(view_clock);
    schema.entities.iter().flat_map(audiences).chain([command]).collect()
}
