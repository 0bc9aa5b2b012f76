//! The versions that a delta is coded from.

use super::store::VersionStore;
use super::versions::{NO_SOURCE, NO_VERSION};
use crate::delta::{Basis, Coder, Elapsed, Origin};
use crate::time::Micros;

/// All that a delta's bits depend on but the model. The versions imply the audience.
#[derive(Clone, Copy)]
pub struct DeltaKey {
    pub version: u32,
    /// [`NO_VERSION`] for the defaults.
    pub baseline: u32,
    /// The version before the baseline, if the entity is steady; else [`NO_VERSION`].
    pub older: u32,
    /// The baseline's entity if that is another; else [`NO_SOURCE`].
    pub source: u32,
    /// The game times since which the client has had the two.
    pub time: Micros,
    pub baseline_time: Micros,
    /// The mark of the tick since which it has had the version.
    pub tick: u16,
    /// As [`Elapsed::trend`].
    pub trend: u16,
}

impl DeltaKey {
    /// What the version is coded against.
    #[inline(always)]
    pub fn basis<'a>(&self, store: &'a VersionStore, coder: &Coder<'a>) -> Basis<'a> {
        let new = store.words(self.version);
        let mut elapsed = Elapsed::between(self.baseline_time, self.time, self.tick);
        if self.source != NO_SOURCE {
            let old = store.words(self.baseline);
            let is_sibling = coder.tables.kind(old) == coder.tables.kind(new);
            elapsed.source = self.source;
            return Basis::new(if is_sibling { Origin::Sibling } else { Origin::Source }, old, elapsed);
        }
        let baseline = (self.baseline != NO_VERSION).then(|| store.words(self.baseline));
        match coder.against(baseline, new) {
            (Origin::Itself, old) if self.older != NO_VERSION => {
                Basis::steady(old, store.words(self.older), Elapsed { trend: self.trend, ..elapsed })
            }
            (Origin::Defaults, old) => {
                Basis::new(Origin::Defaults, old, Elapsed::between(0, self.time, self.tick))
            }
            (origin, old) => Basis::new(origin, old, elapsed),
        }
    }
}
