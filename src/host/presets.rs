//! Typical links, for the simulator.

use super::{Conditions, Stalls};
use crate::time::{MILLISECOND, SECOND};

/// A kind of link between a player and a server. The figures are for each direction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Preset {
    /// 0.5 ms of delay and 0.2 ms of jitter.
    Lan,
    /// 15 ms and 2 ms; 0.1% lost; 1 Mbit/s with a queue of 200 ms.
    Dsl,
    /// 15 ms and 8 ms; 1% lost, 2 in a row; a stall of 150 ms about every 10 s.
    Wifi,
    /// 40 ms and 15 ms; 1% lost, 3 in a row; 2 Mbit/s with a queue of 500 ms; a stall of 300 ms about every 20 s.
    Mobile,
}

impl Preset {
    /// All but its stalls, with a seed of 0.
    pub fn conditions(self) -> Conditions {
        let (delay, jitter, loss, burst, bandwidth, queue) = match self {
            Self::Lan => (500, 200, 0.0, 0.0, 0, 0),
            Self::Dsl => (15 * MILLISECOND, 2 * MILLISECOND, 0.001, 0.0, 125_000, 200 * MILLISECOND),
            Self::Wifi => (15 * MILLISECOND, 8 * MILLISECOND, 0.01, 2.0, 0, 0),
            Self::Mobile => (40 * MILLISECOND, 15 * MILLISECOND, 0.01, 3.0, 250_000, 500 * MILLISECOND),
        };
        Conditions { delay, jitter, loss, burst, bandwidth, queue, ..Conditions::default() }
    }

    /// Its stalls, if it has any.
    pub fn stalls(self) -> Stalls {
        match self {
            Self::Lan | Self::Dsl => Stalls::default(),
            Self::Wifi => Stalls::new(150 * MILLISECOND, 10 * SECOND),
            Self::Mobile => Stalls::new(300 * MILLISECOND, 20 * SECOND),
        }
    }
}
