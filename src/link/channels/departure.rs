//! The datagram that is being filled, and how many copies of a small message go out.

use crate::time::Micros;

/// The most copies of anything that go out before it waits for an ack or a loss.
pub const MAX_COPIES: u8 = 6;
/// Copies are added until all of them are this unlikely to be lost.
const RESIDUAL_LOSS: f32 = 1e-3;

/// The datagram that frames are being written for.
#[derive(Clone, Copy)]
pub struct Departure {
    pub now: Micros,
    pub sequence: u64,
    /// How many datagrams a small message should travel in.
    pub copies: u8,
}

/// Copies that make the loss of all of them rare.
#[inline]
pub fn copies_for(loss: f32) -> u8 {
    let mut copies = 1;
    let mut all_lost = loss;
    while all_lost > RESIDUAL_LOSS && copies < MAX_COPIES {
        all_lost *= loss;
        copies += 1;
    }
    copies
}
