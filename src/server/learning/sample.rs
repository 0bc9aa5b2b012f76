//! What the learner takes from a snapshot.

use crate::protocol::framing::FramingSymbol;
use crate::server::world::{DeltaKey, EffectKey};

pub struct SampledDelta {
    pub key: DeltaKey,
    /// What it took in the snapshot.
    pub bits: u32,
}

/// What one client was sent in one tick.
#[derive(Default)]
pub struct SnapshotSample {
    /// The number of the model that it was coded with, and the ticks since the client's last snapshot.
    pub model: u32,
    pub stride: u64,
    pub deltas: Vec<SampledDelta>,
    pub effects: Vec<EffectKey>,
    pub symbols: Vec<FramingSymbol>,
}
