//! Models as clients are offered them.

use std::sync::Arc;

use crate::delta::Model;
use crate::server::client_id::ClientId;

/// A model with its number. Number 0 is the built-in one.
#[derive(Clone)]
pub struct VersionedModel {
    pub id: u32,
    pub model: Arc<Model>,
}

/// A new model goes out over so many ticks, so that no tick sends it to every client.
pub const OFFER_TICKS: u64 = 16;

/// The newest model, and the bytes that give it to a client.
pub struct ModelOffer {
    pub newest: VersionedModel,
    /// Against the built-in model.
    pub whole: Vec<u8>,
    /// Against the model before it.
    pub patch: Vec<u8>,
    /// From this tick on, every client may have it.
    pub open_at: u64,
}

impl ModelOffer {
    #[inline]
    pub fn is_open_to(&self, client: ClientId, tick: u64) -> bool {
        tick + OFFER_TICKS - client.index() as u64 % OFFER_TICKS >= self.open_at
    }
}
