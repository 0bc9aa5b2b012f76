//! Acknowledgements, in both directions.
//!
//! [`ReceivedPackets`] owns which of the peer's datagrams have arrived: their sequences go in, and the acks to send
//! come out. [`SentPackets`] owns the datagrams in flight: the peer's acks go in, and the round trip and a
//! [`PacketOutcome`] for each datagram come out.

mod received;
mod round_trip;
mod sent;
mod window;

pub use received::ReceivedPackets;
pub use round_trip::RoundTrip;
pub use sent::{Contents, PacketOutcome, SentPackets};
pub use window::{SeenWindow, WINDOW};

/// Datagrams before the newest that a header acks.
pub const HEADER_ACK_BITS: u32 = 16;

/// The acks in one datagram.
#[derive(Clone, Copy)]
pub struct Acks<'a> {
    pub newest: u64,
    /// Bit `k` acks `newest - 1 - k`.
    pub bits: u16,
    /// Bit `k` of word `i` acks `newest - 17 - 32i - k`.
    pub older: &'a [u32],
    /// How long the peer had held `newest`, if it says.
    pub delay: Option<crate::time::Micros>,
}
