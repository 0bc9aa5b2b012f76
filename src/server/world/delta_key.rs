//! The pair of versions that a delta is coded from.

use super::store::VersionStore;
use super::versions::NO_VERSION;
use crate::delta::{CodecLayout, Elapsed, Origin};
use crate::time::Micros;

/// All that a delta's bits depend on but the model. The versions imply the audience.
#[derive(Clone, Copy)]
pub struct DeltaKey {
    pub version: u32,
    /// [`NO_VERSION`] for the defaults.
    pub baseline: u32,
    /// The game times since which the client has had the two.
    pub time: Micros,
    pub baseline_time: Micros,
    /// The mark of the tick since which it has had the version.
    pub tick: u16,
}

/// What the codec is given to make one delta.
pub struct DeltaInput<'a> {
    pub origin: Origin,
    pub old: &'a [u32],
    pub new: &'a [u32],
    pub elapsed: Elapsed,
}

impl DeltaKey {
    /// The states that the key names, and the time between them.
    #[inline(always)]
    pub fn states<'a>(&self, store: &'a VersionStore, codec_layout: &'a CodecLayout) -> DeltaInput<'a> {
        let baseline = (self.baseline != NO_VERSION).then(|| store.words(self.baseline));
        let new = store.words(self.version);
        let (origin, old) = codec_layout.against(baseline, new);
        let since = if origin == Origin::Defaults { 0 } else { self.baseline_time };
        DeltaInput { origin, old, new, elapsed: Elapsed { micros: self.time - since, tick: self.tick } }
    }
}
