//! What the codec needs to know of a type, as one audience sees it.

use super::guess::Hint;
use super::residual::{self, FloatGrid, float_symbol};
use crate::schema::{Layout, Number, Schema, VECTOR, WordRange, command_word, entity_word};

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
    /// Whether it stands for a kind that is coded with no old value.
    pub is_kind_alone: bool,
}

impl WordSpec {
    #[inline(always)]
    pub fn has_symbols(&self) -> bool {
        !matches!(self.encoding, Encoding::Toggle | Encoding::Opaque)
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
    pub kind_word: Option<usize>,
    pub raw_bits: usize,
}

impl CodecLayout {
    /// The first `word_count` words of a layout.
    pub fn new(layout: &Layout, word_count: usize) -> Self {
        let specs: Vec<_> = (0..word_count).map(|word_index| word_spec(layout, word_index)).collect();
        let mut defaults = layout.defaults[..word_count].to_vec();
        defaults.resize(word_count.next_multiple_of(VECTOR), 0);
        Self {
            kind_word: layout.fields().find(|(field, _)| field.kind).map(|(_, word_index)| word_index),
            raw_bits: specs.iter().map(|spec| spec.range.bits() as usize).sum(),
            specs,
            defaults,
        }
    }

    /// Words in a state, padding included.
    #[inline(always)]
    pub fn words(&self) -> usize {
        self.defaults.len()
    }

    /// A codec layout has one coding for each word, each block's list of masks, each byte of the change mask, each
    /// block's summary of which of its mask bytes are not zero, and the kind if it has one; in this order.
    #[inline(always)]
    pub fn coding_count(&self) -> usize {
        self.kind_coding() + usize::from(self.kind_word.is_some())
    }

    #[inline(always)]
    pub fn kind_coding(&self) -> usize {
        self.summary_coding(self.words().div_ceil(BLOCK))
    }

    /// The word whose values a coding is for; `None` for masks.
    pub fn coded_word(&self, coding: usize) -> Option<WordSpec> {
        let kind = self.kind_word.filter(|_| coding == self.kind_coding());
        self.specs
            .get(coding)
            .copied()
            .or_else(|| kind.map(|word_index| WordSpec { is_kind_alone: true, ..self.specs[word_index] }))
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
        return WordSpec { encoding: Encoding::Integer, range, hint: None, is_kind_alone: false };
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
    WordSpec { encoding, range, hint: Hint::of(layout, field, within), is_kind_alone: false }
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
pub fn codec_layouts_of(schema: &Schema, view_clock: Hint) -> Vec<CodecLayout> {
    let audiences = |layout: &Layout| {
        let private = if layout.has_private() {
            CodecLayout::new(layout, layout.word_info.len())
        } else {
            CodecLayout::default()
        };
        let mut codec_layouts = [CodecLayout::new(layout, layout.public_words), private];
        for generation in codec_layouts
            .iter_mut()
            .filter_map(|codec_layout| codec_layout.specs.get_mut(entity_word::GENERATION))
        {
            generation.hint = Some(Hint::BIRTH);
        }
        codec_layouts
    };
    let mut command = CodecLayout::new(&schema.command, schema.command.word_info.len());
    command.specs[command_word::VIEW].hint = Some(view_clock);
    schema.entities.iter().flat_map(audiences).chain([command]).collect()
}
