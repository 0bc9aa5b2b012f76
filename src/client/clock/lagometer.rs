//! The samples of the lagometer's graphs.

use crate::time::Micros;

/// Samples that each graph of the lagometer keeps.
pub const LAG_SAMPLES: usize = 128;
/// In the snapshot graph: a datagram was lost.
pub const LAG_LOST: i32 = -1;
/// In the snapshot graph: the server's rate deferred something.
pub const LAG_DEFERRED: i32 = -2;

/// The latest samples, in a ring.
pub struct LagGraph {
    samples: [i32; LAG_SAMPLES],
    pushed: u64,
}

impl Default for LagGraph {
    fn default() -> Self {
        Self { samples: [0; _], pushed: 0 }
    }
}

impl LagGraph {
    pub fn newest_first(&self) -> impl Iterator<Item = i32> {
        (0..self.pushed).rev().take(LAG_SAMPLES).map(|number| self.samples[number as usize % LAG_SAMPLES])
    }

    #[inline]
    pub fn push(&mut self, sample: Micros) {
        self.samples[self.pushed as usize % LAG_SAMPLES] =
            sample.clamp(i32::MIN.into(), i32::MAX.into()) as i32;
        self.pushed += 1;
    }
}
