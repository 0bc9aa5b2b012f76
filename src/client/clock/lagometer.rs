//! The samples of the lagometer's graphs.

use std::collections::VecDeque;

use crate::time::Micros;

/// Samples that each graph of the lagometer keeps.
pub const LAG_SAMPLES: usize = 128;
/// In the snapshot graph: a datagram was lost.
pub const LAG_LOST: i32 = -1;
/// In the snapshot graph: the server's rate deferred something.
pub const LAG_DEFERRED: i32 = -2;

/// The latest samples, oldest first.
#[derive(Default)]
pub struct LagGraph(VecDeque<i32>);

impl LagGraph {
    pub fn newest_first(&self) -> impl Iterator<Item = i32> {
        self.0.iter().rev().copied()
    }

    #[inline]
    pub fn push(&mut self, sample: Micros) {
        if self.0.len() == LAG_SAMPLES {
            self.0.pop_front();
        }
        self.0.push_back(sample.clamp(i32::MIN.into(), i32::MAX.into()) as i32);
    }
}
