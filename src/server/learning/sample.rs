//! What the learner takes from a snapshot.

use crate::delta::CodecLayoutId;
use crate::server::world::DeltaKey;

/// What one client was sent in one tick.
#[derive(Default)]
pub struct SnapshotSample {
    pub deltas: Vec<(CodecLayoutId, DeltaKey)>,
    /// The index of a framing table, and a symbol.
    pub symbols: Vec<(usize, u8)>,
}
