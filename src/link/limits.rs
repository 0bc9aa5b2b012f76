//! The sizes and rates that every part of the link keeps to.

use crate::time::{MILLISECOND, Micros};

/// The largest datagram: an Ethernet frame less IPv4 and UDP headers.
pub const MAX_DATAGRAM: usize = 1472;
/// The largest datagram that a server sends in fragments.
pub const MAX_FRAGMENTED: usize = 32 << 10;
pub const DATAGRAM_SIZES: std::ops::RangeInclusive<usize> = BASE_SIZE..=MAX_DATAGRAM;
/// With IPv4 and UDP headers, this is under the 576 bytes that every host must take.
pub const BASE_SIZE: usize = 512;
/// Bytes a second. The least lets the largest datagram through beside the keep-alives.
pub const RATES: std::ops::RangeInclusive<u32> = 2000..=1_000_000_000;
/// A side that has sent nothing for this long sends a bare datagram, whatever the rate.
pub const KEEP_ALIVE_INTERVAL: Micros = 250 * MILLISECOND;
