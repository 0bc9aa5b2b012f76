//! The bounds of every queue, and where its numbers start.

use crate::link::frames::OFFSET_BITS;

/// What may wait for an ack on one channel.
pub const MAX_QUEUED_MESSAGES: usize = 4096;
pub const MAX_QUEUED_BYTES: usize = 6 << 20;
/// Offsets and numbers start just below their wrap on the wire, so that every session exercises it.
pub const FIRST_OFFSET: u64 = (1 << OFFSET_BITS) - 8;
