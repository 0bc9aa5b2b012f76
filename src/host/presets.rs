//! Typical links, for the simulator.

use super::simulator::Conditions;
use super::stalls::Stalls;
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
        let perfect = Conditions::default();
        match self {
            Self::Lan => Conditions { delay: 500, jitter: 200, ..perfect },
            Self::Dsl => Conditions {
                delay: 15 * MILLISECOND,
                jitter: 2 * MILLISECOND,
                loss: 0.001,
                bandwidth: 125_000,
                queue: 200 * MILLISECOND,
                ..perfect
            },
            Self::Wifi => Conditions {
                delay: 15 * MILLISECOND,
                jitter: 8 * MILLISECOND,
                loss: 0.01,
                burst: 2.0,
                ..perfect
            },
            Self::Mobile => Conditions {
                delay: 40 * MILLISECOND,
                jitter: 15 * MILLISECOND,
                loss: 0.01,
                burst: 3.0,
                bandwidth: 250_000,
                queue: 500 * MILLISECOND,
                ..perfect
            },
        }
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
