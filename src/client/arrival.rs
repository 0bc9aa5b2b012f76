//! What stepping through a recording tells of each datagram.

use crate::time::Micros;

/// One datagram of a recording.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Arrival {
    /// Its number. Those that a recording lacks were lost.
    pub sequence: u64,
    /// The tick of its snapshot, or 0 if it has none.
    pub tick: u64,
    /// The ticks from the recording's start to that one. It rises even where a level numbers its ticks anew.
    pub elapsed_ticks: u64,
    /// The game time of that tick.
    pub time: Micros,
    /// Its length, without IP and UDP headers.
    pub bytes: u32,
    /// Of those bytes: the link's header and tag.
    pub envelope_bytes: u32,
    /// The bits of its snapshot. The rest are messages and padding.
    pub snapshot_bits: u64,
    /// Whether records were deferred by the bandwidth limit.
    pub deferred: bool,
    /// The entities that it has a state or a removal for.
    pub slots: Vec<u32>,
}
