//! The pair of versions that a delta is coded from.

use super::versions::{NO_VERSION, VersionStore};
use crate::delta::{CodecLayout, Elapsed, Origin};
use crate::time::Micros;

/// All that a delta's bits depend on. The versions imply the audience.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct DeltaKey {
    pub version: u32,
    /// [`NO_VERSION`] for the defaults.
    pub baseline: u32,
    /// The game times of the two; zero if no guess depends on them.
    pub time: Micros,
    pub baseline_time: Micros,
    /// The low bits of the tick that names the version.
    pub tick: u16,
    pub model: u32,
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
