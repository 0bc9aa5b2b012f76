//! The canonical form of a type: a state is an array of 32-bit words, one lane each.
//!
//! Both sides derive the same layout from the server's declaration. Public lanes come first, so
//! the public state is a prefix; and a rate precedes the field it drives, so a decoder has it in time.

use super::field::{Field, Type};
use super::scalar::{Class, FloatFormat};
use super::state::{OWN_LANES, VECTOR, command_lane, wide};
use super::validate::rate_depth;
use crate::bits::low_bits;

/// Whether a type describes entities or commands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Entity,
    Command,
}

/// The values that an integer lane can hold.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Range {
    /// Added to a value to bring the range to zero: half the range if signed.
    pub bias: u32,
    pub mask: u32,
}

impl Range {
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

/// How one element's lanes spell a number.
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
    pub fn value(self, words: &[u32], lane: usize) -> f64 {
        match self {
            Self::Single => f32::from_bits(words[lane]).into(),
            Self::Stepped(step) => f64::from(words[lane] as i32) * step,
            Self::Signed => (words[lane] as i32).into(),
            Self::Unsigned => words[lane].into(),
            Self::WideSigned => wide(words, lane) as i64 as f64,
            Self::WideUnsigned => wide(words, lane) as f64,
            Self::Double => f64::from_bits(wide(words, lane)),
        }
    }
}

/// One word of a state.
#[derive(Clone, Copy, Debug)]
pub struct Lane {
    /// The index of its field, or `None` for the library's own.
    pub field: Option<u16>,
    pub range: Range,
}

/// A type in canonical form.
#[derive(Clone, Debug)]
pub struct Layout {
    /// The declaration, with its fields in lane order.
    pub declared: Type,
    pub first_lanes: Vec<usize>,
    pub lanes: Vec<Lane>,
    pub public_lanes: usize,
    /// Whether any field is drawn between its states.
    pub blends: bool,
    /// The default state, padded.
    pub defaults: Vec<u32>,
}

impl Layout {
    /// Lays out a validated type, with zero defaults.
    pub fn new(declared: &Type, role: Role) -> Self {
        let mut sorted = declared.clone();
        let depth = |field: &Field| rate_depth(field, &declared.fields).unwrap_or(0);
        let mut order: Vec<_> = declared
            .fields
            .iter()
            .map(|field| ((field.private, depth(field), field.offset), field))
            .collect();
        order.sort_unstable_by_key(|(key, _)| *key);
        sorted.fields = order.into_iter().map(|(_, field)| field.clone()).collect();

        let own: [Range; OWN_LANES] = match role {
            Role::Entity => [Range::new(16, false), Range::new(16, false), Range::new(8, true)],
            Role::Command => [command_lane::DURATION_BITS, command_lane::VIEW_BITS, command_lane::TICK_BITS]
                .map(|bits| Range::new(bits, false)),
        };
        let mut lanes = own.map(|range| Lane { field: None, range }).to_vec();
        let (mut first_lanes, mut public_lanes) = (Vec::new(), OWN_LANES);
        for (index, field) in sorted.fields.iter().enumerate() {
            first_lanes.push(lanes.len());
            let ranges = (0..field.lane_count()).map(|lane| lane_range(field, lane));
            lanes.extend(ranges.map(|range| Lane { field: Some(index as u16), range }));
            if !field.private {
                public_lanes = lanes.len();
            }
        }
        let defaults = vec![0; lanes.len().next_multiple_of(VECTOR)];
        let blends = sorted.fields.iter().any(Field::blends);
        Self { declared: sorted, first_lanes, lanes, public_lanes, blends, defaults }
    }

    pub fn name(&self) -> &str {
        &self.declared.name
    }

    /// Each field with its first lane.
    pub fn fields(&self) -> impl Iterator<Item = (&Field, usize)> {
        self.declared.fields.iter().zip(self.first_lanes.iter().copied())
    }

    pub fn find(&self, name: &str) -> Option<(&Field, usize)> {
        self.fields().find(|(field, _)| field.name == name)
    }

    /// A field's rate with its first lane.
    pub fn rate_of(&self, field: &Field) -> Option<(&Field, usize)> {
        self.find(field.rate.as_deref()?)
    }

    pub fn has_private(&self) -> bool {
        self.public_lanes < self.lanes.len()
    }

    /// Words in a whole state, padding included.
    pub fn words(&self) -> usize {
        self.defaults.len()
    }

    /// The bits of a whole state sent uncoded: the worst case of a delta.
    pub fn raw_bits(&self) -> usize {
        self.lanes.iter().map(|lane| lane.range.bits() as usize).sum()
    }
}

fn lane_range(field: &Field, lane: usize) -> Range {
    if field.scalar.is_blob() {
        return Range::new((field.count - 4 * lane).min(4) as u32 * 8, false);
    }
    let signed = field.scalar.is_signed() || field.is_stepped();
    match (field.stride(), lane % 2) {
        (1, _) => Range::new(field.width(), signed),
        (_, 0) => Range::FULL,
        _ => Range::new(field.width() - 32, signed),
    }
}
