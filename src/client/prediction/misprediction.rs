//! Where a prediction first differed from the server's state.

use crate::schema::Difference;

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
    /// Reuses the name's memory.
    pub(super) fn describe(&mut self, entity: u32, command: u64, difference: &Difference<'_>) {
        let Difference { field, element, predicted, actual } = *difference;
        self.slot = entity;
        self.command = command;
        self.field.clone_from(&field.name);
        self.element = if field.scalar.is_blob() { 4 * element } else { element };
        self.predicted = predicted;
        self.actual = actual;
    }
}
