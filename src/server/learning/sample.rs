//! What the learner takes from a snapshot.

use crate::protocol::framing::FramingSymbol;
use crate::server::world::{DeltaKey, EffectKey};

/// What one client was sent in one tick.
#[derive(Default)]
pub struct SnapshotSample {
    pub deltas: Vec<DeltaKey>,
    pub effects: Vec<EffectKey>,
    pub symbols: Vec<FramingSymbol>,
}
