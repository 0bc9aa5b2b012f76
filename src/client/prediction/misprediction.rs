//! Where a prediction first differed from the server's state.

use crate::schema::{Layout, Number, OWN_WORDS};

/// The first differing field of the latest misprediction.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Misprediction {
    /// The entity.
    pub slot: u32,
    /// The command after which the two were compared.
    pub command: u64,
    /// The field's name.
    pub field: String,
    /// The index within an array; for a string or bytes, of the first four bytes that differ.
    pub element: usize,
    /// The client's value; for a string or bytes, those four as a little-endian number.
    pub predicted: f64,
    /// The server's value.
    pub actual: f64,
}

impl Misprediction {
    /// Describes two states that differ, reusing the name's memory.
    pub(super) fn describe(&mut self, layout: &Layout, predicted: &[u32], actual: &[u32]) {
        // A state's words put rates first; the engine expects the order of its struct.
        let differing = layout.fields().filter_map(|(field, first)| {
            let word = (first.max(OWN_WORDS)..first + field.word_count())
                .find(|&word| predicted[word] != actual[word])?;
            Some((field, first, (word - first) / field.stride()))
        });
        if let Some((field, first, index)) = differing.min_by_key(|(field, ..)| field.offset) {
            let value = |words| Number::of(field).value(words, first + index * field.stride());
            self.field.clone_from(&field.name);
            self.element = if field.scalar.is_blob() { 4 * index } else { index };
            self.predicted = value(predicted);
            self.actual = value(actual);
        }
    }
}
