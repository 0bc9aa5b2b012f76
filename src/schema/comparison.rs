//! What a client's own declaration says of predicting a type: which differences matter, and what names a spawn.

use std::ops::Range;

use super::element::round;
use super::field::{Field, Type};
use super::layout::{Layout, Number};
use super::scalar::Class;
use super::state::OWN_WORDS;
use super::validate::MAX_KEY_WORDS;

/// The values of a state's key fields.
pub type SpawnKey = [u32; MAX_KEY_WORDS];

/// A predicted field: the server's declaration, with the client's offset and tolerance.
struct ComparedField {
    field: Field,
    first_word: usize,
}

/// The first element in which a prediction is too far off.
pub struct Difference<'a> {
    pub field: &'a Field,
    /// For a string or bytes it counts words.
    pub element: usize,
    pub predicted: f64,
    pub actual: f64,
}

pub struct Comparison {
    /// In the order of the client's struct.
    compared: Vec<ComparedField>,
    /// The words that only the server changes.
    followed: Vec<Range<usize>>,
    key_words: Vec<usize>,
}

impl ComparedField {
    fn value(&self, words: &[u32], element: usize) -> f64 {
        Number::of(&self.field).value(words, self.first_word + element * self.field.stride())
    }

    /// Whether an element whose words differ is close enough.
    fn is_close(&self, predicted: &[u32], actual: &[u32], element: usize) -> bool {
        let field = &self.field;
        if field.scalar.class() == Class::Quaternion && (field.tolerance > 0.0 || field.either_sign) {
            let first = element - element % 4;
            let is_close_with = |sign: f64| {
                let gap = |part| self.value(predicted, part) - sign * self.value(actual, part);
                (first..first + 4).all(|part| gap(part).abs() <= field.tolerance)
            };
            return is_close_with(1.0) || is_close_with(-1.0);
        }
        let gap = self.value(predicted, element) - self.value(actual, element);
        let gap = field.turn().map_or(gap, |turn| gap - round(gap / turn) as f64 * turn);
        field.tolerance > 0.0 && gap.abs() <= field.tolerance
    }
}

impl Comparison {
    pub fn new(local: &Type, layout: &Layout) -> Self {
        let mut comparison = Self { compared: Vec::new(), followed: Vec::new(), key_words: Vec::new() };
        comparison.followed.push(0..OWN_WORDS);
        for (sent, first_word) in layout.fields() {
            let words = first_word..first_word + sent.word_count();
            let own = local.fields.iter().find(|own| own.name == sent.name);
            if own.is_some_and(|own| own.spawn_key) {
                comparison.key_words.extend(words.clone());
            }
            match own.filter(|own| !own.unpredicted) {
                Some(own) => {
                    let mut field = sent.clone();
                    field.offset = own.offset;
                    field.tolerance = own.tolerance;
                    comparison.compared.push(ComparedField { field, first_word });
                }
                None => comparison.followed.push(words),
            }
        }
        comparison.compared.sort_unstable_by_key(|compared| compared.field.offset);
        comparison
    }

    /// Private fields count only if the client `sees_private` ones.
    pub fn difference(
        &self,
        predicted: &[u32],
        actual: &[u32],
        sees_private: bool,
    ) -> Option<Difference<'_>> {
        if predicted[OWN_WORDS..] == actual[OWN_WORDS..] {
            return None;
        }
        self.compared.iter().filter(|compared| sees_private || !compared.field.private).find_map(|compared| {
            let ComparedField { field, first_word } = compared;
            let differing = (0..field.word_count())
                .filter(|word| predicted[first_word + word] != actual[first_word + word]);
            let element = differing
                .map(|word| word / field.stride())
                .find(|&element| !compared.is_close(predicted, actual, element))?;
            Some(Difference {
                field,
                element,
                predicted: compared.value(predicted, element),
                actual: compared.value(actual, element),
            })
        })
    }

    /// Whether two states differ in what only the server changes.
    pub fn has_news(&self, held: &[u32], latest: &[u32]) -> bool {
        self.followed.iter().any(|words| held[words.clone()] != latest[words.clone()])
    }

    /// Copies what only the server changes.
    pub fn follow(&self, latest: &[u32], predicted: &mut [u32]) {
        for words in &self.followed {
            predicted[words.clone()].copy_from_slice(&latest[words.clone()]);
        }
    }

    pub fn has_key(&self) -> bool {
        !self.key_words.is_empty()
    }

    pub fn key(&self, words: &[u32]) -> SpawnKey {
        std::array::from_fn(|index| self.key_words.get(index).map_or(0, |&word| words[word]))
    }
}
