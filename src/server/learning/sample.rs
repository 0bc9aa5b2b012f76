//! What the learner takes from a snapshot.

use crate::protocol::framing::FramingSymbol;
use crate::server::world::DeltaKey;

/// What one client was sent in one tick.
#[derive(Default)]
pub struct SnapshotSample {
    pub deltas: Vec<DeltaKey>,
    pub symbols: Vec<FramingSymbol>,
}
