//! The canonical form of a type: a state is an array of 32-bit words.
//!
//! Both sides derive the same layout from the server's declaration. Public words come first, so
//! the public state is a prefix; and a rate precedes the field it drives, so a decoder has it in time.

use super::field::{Field, Type};
use super::scalar::{Class, FloatFormat};
use super::state::{OWN_WORDS, VECTOR, command_word, wide};
use super::validate::rate_depth;
use crate::bits::low_bits;

/// Whether a type describes entities or commands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TypeRole {
    Entity,
    Command,
}

/// The values that an integer word can hold.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct WordRange {
    /// Added to a value to bring the range to zero: half the range if signed.
    pub bias: u32,
    pub mask: u32,
}

impl WordRange {
    pub const FULL: Self = Self::new(32, false);

    pub const fn new(bits: u32, signed: bool) -> Self {
        Self { bias: if signed { 1 << (bits - 1) } else { 0 }, mask: low_bits(bits) as u32 }
    }

    /// The value in range that has the same low bits.
    #[inline(always)]
    pub fn wrap(self, word: u32) -> u32 {
        (word.wrapping_add(self.bias) & self.mask).wrapping_sub(self.bias)
    }

    pub fn bits(self) -> u32 {
        self.mask.count_ones()
    }
}

/// How one element's words hold a number.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Signed,
    Unsigned,
    WideSigned,
    WideUnsigned,
    Single,
    Double,
    /// A signed count of this step.
    Stepped(f64),
}

impl Number {
    pub fn of(field: &Field) -> Self {
        let is_wide = field.stride() != 1;
        match field.scalar.class() {
            _ if field.is_stepped() => Self::Stepped(field.step),
            Class::Float(FloatFormat::Single) | Class::Quaternion => Self::Single,
            Class::Float(FloatFormat::Double) => Self::Double,
            Class::Signed if is_wide => Self::WideSigned,
            Class::Signed => Self::Signed,
            Class::Unsigned if is_wide => Self::WideUnsigned,
            Class::Unsigned | Class::Bool | Class::Text | Class::Opaque => Self::Unsigned,
        }
    }

    #[inline]
    pub fn value(self, words: &[u32], word_index: usize) -> f64 {
        match self {
            Self::Single => f32::from_bits(words[word_index]).into(),
            Self::Stepped(step) => f64::from(words[word_index] as i32) * step,
            Self::Signed => (words[word_index] as i32).into(),
            Self::Unsigned => words[word_index].into(),
            Self::WideSigned => wide(words, word_index) as i64 as f64,
            Self::WideUnsigned => wide(words, word_index) as f64,
            Self::Double => f64::from_bits(wide(words, word_index)),
        }
    }
}

/// One word of a state.
#[derive(Clone, Copy, Debug)]
pub struct WordInfo {
    /// The index of its field, or `None` for the library's own.
    pub field: Option<u16>,
    pub range: WordRange,
}

/// A type in canonical form.
#[derive(Clone, Debug)]
pub struct Layout {
    /// The declaration, with its fields in word order.
    pub declared: Type,
    pub first_words: Vec<usize>,
    pub word_info: Vec<WordInfo>,
    pub public_words: usize,
    /// Whether any field is drawn between its states.
    pub blends: bool,
    /// The default state, padded.
    pub defaults: Vec<u32>,
}

impl Layout {
    /// Lays out a validated type, with zero defaults.
    pub fn new(declared: &Type, role: TypeRole) -> Self {
        let mut sorted = declared.clone();
        let depth = |field: &Field| rate_depth(field, &declared.fields).unwrap_or(0);
        let mut order: Vec<_> = declared
            .fields
            .iter()
            .map(|field| ((field.private, depth(field), field.offset), field))
            .collect();
        order.sort_unstable_by_key(|(key, _)| *key);
        sorted.fields = order.into_iter().map(|(_, field)| field.clone()).collect();

        let own: [WordRange; OWN_WORDS] = match role {
            TypeRole::Entity => {
                [WordRange::new(16, false), WordRange::new(16, false), WordRange::new(8, true)]
            }
            TypeRole::Command => {
                [command_word::DURATION_BITS, command_word::VIEW_BITS, command_word::TICK_BITS]
                    .map(|bits| WordRange::new(bits, false))
            }
        };
        let mut word_info = own.map(|range| WordInfo { field: None, range }).to_vec();
        let mut first_words = Vec::new();
        let mut public_words = OWN_WORDS;
        for (index, field) in sorted.fields.iter().enumerate() {
            first_words.push(word_info.len());
            let ranges = (0..field.word_count()).map(|word_index| word_range(field, word_index));
            word_info.extend(ranges.map(|range| WordInfo { field: Some(index as u16), range }));
            if !field.private {
                public_words = word_info.len();
            }
        }
        let defaults = vec![0; word_info.len().next_multiple_of(VECTOR)];
        let blends = sorted.fields.iter().any(Field::blends);
        Self { declared: sorted, first_words, word_info, public_words, blends, defaults }
    }

    pub fn name(&self) -> &str {
        &self.declared.name
    }

    /// Each field with its first word.
    pub fn fields(&self) -> impl Iterator<Item = (&Field, usize)> {
        self.declared.fields.iter().zip(self.first_words.iter().copied())
    }

    pub fn find(&self, name: &str) -> Option<(&Field, usize)> {
        self.fields().find(|(field, _)| field.name == name)
    }

    /// A field's rate with its first word.
    pub fn rate_of(&self, field: &Field) -> Option<(&Field, usize)> {
        self.find(field.rate.as_deref()?)
    }

    pub fn has_private(&self) -> bool {
        self.public_words < self.word_info.len()
    }

    /// Words in a whole state, padding included.
    pub fn words(&self) -> usize {
        self.defaults.len()
    }

    /// The bits of a whole state sent uncoded: the worst case of a delta.
    pub fn raw_bits(&self) -> usize {
        self.word_info.iter().map(|info| info.range.bits() as usize).sum()
    }
}

fn word_range(field: &Field, word_index: usize) -> WordRange {
    if field.scalar.is_blob() {
        return WordRange::new((field.count - 4 * word_index).min(4) as u32 * 8, false);
    }
    let signed = field.scalar.is_signed() || field.is_stepped();
    match (field.stride(), word_index % 2) {
        (1, _) => WordRange::new(field.width(), signed),
        (_, 0) => WordRange::FULL,
        _ => WordRange::new(field.width() - 32, signed),
    }
}
