//! Models as clients are offered them.

use std::sync::Arc;

use crate::delta::Model;

/// A model with its number. Number 0 is the built-in one.
#[derive(Clone)]
pub struct VersionedModel {
    pub id: u32,
    pub model: Arc<Model>,
}

/// The newest model, and the bytes that give it to a client.
pub struct ModelOffer {
    pub newest: VersionedModel,
    /// Against the built-in model.
    pub whole: Vec<u8>,
    /// Against the model before it.
    pub patch: Vec<u8>,
}
