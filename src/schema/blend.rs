//! A state between two others, written into the engine's struct.
//!
//! Drawing and rewinding both come here, with exactly rounded arithmetic only, so they give the same bits.

use super::element::{Matched, load, round, sign_extend, store};
use super::field::{Field, Lerp};
use super::layout::{Layout, Number};
use super::rotation::{self, Quaternion};
use super::scalar::{Class, FloatFormat, Scalar};
use super::state::{VECTOR, entity_word};
use crate::bits::set_bits;
use crate::vector::vector_changes;

/// One number, or one quaternion, that blends.
#[derive(Clone, Debug)]
struct BlendedElement {
    offset: usize,
    scalar: Scalar,
    first_word: usize,
    number: Number,
    /// The least and the most that the field can hold.
    range: [f64; 2],
    /// The bits to which an integer angle wraps.
    bits: u32,
    /// The length of a full turn, for an angle.
    turn: Option<f64>,
    rate: Option<Rate>,
    curved: bool,
    /// Whether it, its storage and any rate are plain `f32`s with no scale: the usual case, which has code of its own.
    is_single: bool,
    /// Whether it is its field's first element.
    leads: bool,
    is_private: bool,
}

/// The element that, times `scale`, is another's change per second.
#[derive(Clone, Copy, Debug)]
struct Rate {
    first_word: usize,
    number: Number,
    scale: f64,
}

/// Where a blended state lies.
#[derive(Clone, Copy)]
pub struct Span<'a> {
    pub from: &'a [u32],
    pub to: &'a [u32],
    /// 0 at `from` and 1 at `to`. Past 1 it extrapolates from `to`.
    pub fraction: f64,
    /// The game time between the two.
    pub seconds: f64,
}

impl<'a> Span<'a> {
    pub fn at(state: &'a [u32]) -> Self {
        Self { from: state, to: state, fraction: 0.0, seconds: 0.0 }
    }

    /// Whether a rate can move a number that is the same at both ends.
    #[inline]
    fn is_carried(&self) -> bool {
        self.fraction > 1.0
    }

    /// Whether blending can only give `from`.
    #[inline]
    pub(super) fn is_still(&self) -> bool {
        std::ptr::eq(self.from, self.to) && !self.is_carried()
    }
}

/// Whether `to` is the entity of `from`, and got there without a teleport.
#[inline(always)]
pub fn is_continuous(from: &[u32], to: &[u32]) -> bool {
    [entity_word::GENERATION, entity_word::TELEPORTS]
        .iter()
        .all(|&word_index| from[word_index] == to[word_index])
}

/// A vector of a state that has words of blended numbers. Each mask has a bit for each of its words.
#[derive(Clone, Debug, Default)]
struct BlendedVector {
    index: usize,
    blended: u8,
    rated: u8,
    /// For each blended word, its number's index.
    numbers: [u16; VECTOR],
}

/// The blended fields of one binding.
#[derive(Clone, Debug, Default)]
pub struct Blender {
    numbers: Vec<BlendedElement>,
    vectors: Vec<BlendedVector>,
    quaternions: Vec<BlendedElement>,
}

/// [`Number::value`]. `SINGLE` says that the number is known to be an `f32`.
#[inline(always)]
fn read<const SINGLE: bool>(number: Number, words: &[u32], word_index: usize) -> f64 {
    let number = if SINGLE { Number::Single } else { number };
    number.value(words, word_index)
}

impl BlendedElement {
    fn quaternion(&self, words: &[u32]) -> Quaternion {
        std::array::from_fn(|index| self.number.value(words, self.first_word + index))
    }

    fn stored_quaternion(&self, state: &[u8]) -> Quaternion {
        std::array::from_fn(|index| self.stored(index, state))
    }

    /// An element as the engine's struct has it.
    fn stored(&self, index: usize, state: &[u8]) -> f64 {
        let size = self.scalar.size();
        let stored = load(&state[self.offset + index * size..][..size]);
        match self.scalar {
            scalar if scalar.is_float() => scalar.float_format().value(stored),
            scalar if scalar.is_signed() => sign_extend(stored, 8 * size as u32) as f64,
            _ => stored as f64,
        }
    }

    #[inline(always)]
    fn rate<const SINGLE: bool>(&self, words: &[u32]) -> f64 {
        let Some(rate) = self.rate else { return 0.0 };
        let value = read::<SINGLE>(rate.number, words, rate.first_word);
        if SINGLE { value } else { value * rate.scale }
    }

    /// From `from` to `to`, by the short way if it is an angle.
    #[inline(always)]
    fn distance(&self, from: f64, to: f64) -> f64 {
        self.turn.map_or(to - from, |turn| (to - from) - round((to - from) / turn) as f64 * turn)
    }

    #[inline(always)]
    fn blend_into<const SINGLE: bool>(&self, span: &Span<'_>, held: &[u32], state: &mut [u8]) {
        let value = self.blend::<SINGLE>(span);
        if value != read::<SINGLE>(self.number, held, self.first_word) {
            self.write(0, value, state);
        }
    }

    #[inline(never)]
    fn blend_any_into(&self, span: &Span<'_>, held: &[u32], state: &mut [u8]) {
        self.blend_into::<false>(span, held, state);
    }

    #[inline(always)]
    fn blend<const SINGLE: bool>(&self, span: &Span<'_>) -> f64 {
        let from = read::<SINGLE>(self.number, span.from, self.first_word);
        let to = read::<SINGLE>(self.number, span.to, self.first_word);
        let along = span.fraction;
        let distance = self.distance(from, to);
        if along > 1.0 {
            return to
                + (along - 1.0)
                    * if self.rate.is_some() {
                        self.rate::<SINGLE>(span.to) * span.seconds
                    } else {
                        distance
                    };
        }
        if !self.curved || distance == 0.0 {
            return from + distance * along;
        }
        let mut leaving = self.rate::<SINGLE>(span.from) * span.seconds;
        let mut arriving = self.rate::<SINGLE>(span.to) * span.seconds;
        // Unless it turned round, it must not pass either end, as into the wall that stopped it (Fritsch and Carlson).
        if leaving * arriving >= 0.0 {
            let least = (3.0 * distance).min(0.0);
            let most = (3.0 * distance).max(0.0);
            leaving = leaving.max(least).min(most);
            arriving = arriving.max(least).min(most);
        }
        let rest = 1.0 - along;
        from + distance * along * along * (3.0 - 2.0 * along)
            + along * rest * (leaving * rest - arriving * along)
    }

    /// The nearest value that the field can have; for an angle, the same one a turn away.
    #[cold]
    fn confine(&self, value: f64) -> f64 {
        let [least, most] = self.range;
        let turned = match self.turn {
            Some(turn) if value > most => value - turn,
            Some(turn) => value + turn,
            None => value,
        };
        if (least..=most).contains(&turned) { turned } else { value.clamp(least, most) }
    }

    /// Leaves the struct's own value if `value` is no number.
    #[inline(always)]
    fn write(&self, index: usize, value: f64, state: &mut [u8]) {
        let is_in_range = (self.range[0]..=self.range[1]).contains(&value);
        // A fast path for the usual type; `write_any` serves them all.
        if self.scalar == Scalar::F32 && is_in_range {
            store(&mut state[self.offset + 4 * index..][..4], FloatFormat::Single.bits(value));
        } else if value.is_finite() {
            self.write_any(index, if is_in_range { value } else { self.confine(value) }, state);
        }
    }

    #[inline(never)]
    fn write_any(&self, index: usize, value: f64, state: &mut [u8]) {
        let size = self.scalar.size();
        let bits = 8 * size as u32;
        let stored = match self.scalar {
            scalar if scalar.is_float() => scalar.float_format().bits(value),
            scalar if self.bits != 0 && scalar.is_signed() => {
                sign_extend(round(value) as u64, self.bits) as u64
            }
            _ if self.bits != 0 => round(value) as u64 & (u64::MAX >> (64 - self.bits)),
            scalar if scalar.is_signed() => {
                round(value).clamp(i64::MIN >> (64 - bits), i64::MAX >> (64 - bits)) as u64
            }
            _ => ((value + 0.5) as u64).min(u64::MAX >> (64 - bits)),
        };
        store(&mut state[self.offset + index * size..][..size], stored);
    }
}

fn range_of(field: &Field) -> [f64; 2] {
    let largest = field.scalar.float_format().largest();
    let half = (1u64 << (field.width() - 1)) as f64;
    match field.scalar {
        // These wrap as they are written.
        _ if field.lerp == Lerp::Wrapped => [f64::MIN, f64::MAX],
        _ if field.is_stepped() => {
            [(-half * field.step).max(-largest), ((half - 1.0) * field.step).min(largest)]
        }
        scalar if scalar.is_float() => [-largest, largest],
        // Beyond 53 bits, one less than a power of two would round up to it.
        scalar if scalar.is_signed() => [-half, (half - 1.0).min(half.next_down())],
        _ => [0.0, (2.0 * half - 1.0).min((2.0 * half).next_down())],
    }
}

/// How far from its prediction an entity is drawn, in each blended field.
#[derive(Default)]
pub struct Offsets {
    numbers: Vec<f64>,
    rotations: Vec<Quaternion>,
}

impl Offsets {
    pub fn clear(&mut self) {
        self.numbers.clear();
        self.rotations.clear();
    }

    pub fn scale(&mut self, share: f64) {
        for number in &mut self.numbers {
            *number *= share;
        }
        for offset in &mut self.rotations {
            *offset = rotation::part_of(*offset, share);
        }
    }
}

impl Blender {
    pub fn new(layout: &Layout, matched: &[Matched]) -> Self {
        let mut blender = Self::default();
        for Matched { field, first_word } in matched.iter().filter(|matched| matched.field.blends()) {
            let is_quaternion = field.scalar.class() == Class::Quaternion;
            let element = |index: usize| BlendedElement {
                offset: field.offset + index * field.scalar.size(),
                scalar: field.scalar,
                first_word: first_word + index * field.stride(),
                is_single: field.scalar == Scalar::F32
                    && Number::of(field) == Number::Single
                    && field.rate_scale == 1.0
                    && layout.rate_of(field).is_none_or(|(rate, _)| Number::of(rate) == Number::Single),
                number: Number::of(field),
                bits: if field.lerp == Lerp::Wrapped { field.width() } else { 0 },
                range: range_of(field),
                turn: field.turn(),
                rate: layout.rate_of(field).map(|(rate, first)| Rate {
                    first_word: first + index * rate.stride(),
                    number: Number::of(rate),
                    scale: field.rate_scale,
                }),
                curved: field.rate.is_some() && field.lerp != Lerp::Straight,
                leads: index == 0,
                is_private: field.private,
            };
            if is_quaternion {
                blender.quaternions.extend((0..field.count).step_by(4).map(element));
            } else {
                for index in 0..field.count {
                    blender.add_number(element(index), field.stride());
                }
            }
        }
        blender
    }

    fn add_number(&mut self, element: BlendedElement, words: usize) {
        for word_index in element.first_word..element.first_word + words {
            let index = word_index / VECTOR;
            if self.vectors.last().is_none_or(|vector| vector.index != index) {
                self.vectors.push(BlendedVector { index, ..BlendedVector::default() });
            }
            if let Some(vector) = self.vectors.last_mut() {
                let within = word_index % VECTOR;
                vector.blended |= 1 << within;
                vector.rated |= u8::from(element.rate.is_some()) << within;
                vector.numbers[within] = self.numbers.len() as u16;
            }
        }
        self.numbers.push(element);
    }

    /// Whether any public blended field has a rate that is not zero.
    pub fn is_moving(&self, words: &[u32]) -> bool {
        self.numbers.iter().any(|element| !element.is_private && element.rate::<false>(words) != 0.0)
    }

    /// Overwrites the blended fields of a struct that holds the state `held`, which is one end of the span.
    pub fn blend(&self, span: &Span<'_>, held: &[u32], state: &mut [u8]) {
        let span = &Span { to: &span.to[..span.from.len()], ..*span };
        let held = &held[..span.from.len()];
        let carried = if span.is_carried() { u8::MAX } else { 0 };
        for vector in &self.vectors {
            let changes =
                vector_changes(&span.from.as_chunks().0[vector.index], &span.to.as_chunks().0[vector.index]);
            // A number that has two words may be written twice, with the same value.
            for within in set_bits((changes & vector.blended | carried & vector.rated).into()) {
                let element = &self.numbers[usize::from(vector.numbers[within % VECTOR])];
                if element.is_single {
                    element.blend_into::<true>(span, held, state);
                } else {
                    element.blend_any_into(span, held, state);
                }
            }
        }
        if !self.quaternions.is_empty() && (span.fraction != 0.0 || !std::ptr::eq(held, span.from)) {
            self.blend_quaternions(span, state);
        }
    }

    #[inline(never)]
    fn blend_quaternions(&self, span: &Span<'_>, state: &mut [u8]) {
        for element in &self.quaternions {
            let from = element.quaternion(span.from);
            let to = element.quaternion(span.to);
            if from != to {
                let blended = rotation::blend(from, to, span.fraction);
                for (index, part) in blended.into_iter().enumerate() {
                    element.write(index, part, state);
                }
            }
        }
    }

    /// Adds to `offsets` how far the struct `shown` lies from the struct `corrected`.
    /// Returns the largest offset of any field that is not an angle, as a squared length.
    pub fn add_errors(&self, shown: &[u8], corrected: &[u8], offsets: &mut Offsets) -> f64 {
        offsets.rotations.resize(self.quaternions.len(), rotation::NONE);
        for (element, offset) in self.quaternions.iter().zip(&mut offsets.rotations) {
            *offset = rotation::product(
                *offset,
                rotation::between(element.stored_quaternion(corrected), element.stored_quaternion(shown)),
            );
        }
        offsets.numbers.resize(self.numbers.len(), 0.0);
        let mut largest = 0.0f64;
        let mut field = 0.0;
        for (element, offset) in self.numbers.iter().zip(&mut offsets.numbers) {
            let added = element.distance(element.stored(0, corrected), element.stored(0, shown));
            *offset += if added.is_finite() { added } else { 0.0 };
            field = if element.leads { 0.0 } else { field }
                + if element.turn.is_none() { *offset * *offset } else { 0.0 };
            largest = largest.max(field);
        }
        largest
    }

    /// Shifts the blended fields of a struct by a share of their offsets.
    pub fn shift(&self, offsets: &Offsets, share: f64, state: &mut [u8]) {
        if share == 0.0 {
            return;
        }
        for (element, offset) in
            self.numbers.iter().zip(&offsets.numbers).filter(|(_, offset)| **offset != 0.0)
        {
            element.write(0, element.stored(0, state) + offset * share, state);
        }
        let turned =
            self.quaternions.iter().zip(&offsets.rotations).filter(|(_, offset)| **offset != rotation::NONE);
        for (element, &offset) in turned {
            let stored = element.stored_quaternion(state);
            for (index, value) in
                rotation::product(rotation::part_of(offset, share), stored).into_iter().enumerate()
            {
                element.write(index, value, state);
            }
        }
    }
}
