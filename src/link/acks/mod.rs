//! Acknowledgements, in both directions.
//!
//! [`ReceivedPackets`] owns which of the peer's datagrams have arrived: their sequences go in, and the acks to send
//! come out. [`SentPackets`] owns the datagrams in flight: the peer's acks go in, and the round trip and a
//! [`PacketOutcome`] for each datagram come out.

mod ack;
mod received;
mod round_trip;
mod sent;
mod window;

pub use ack::{Acks, HEADER_ACK_BITS};
pub use received::ReceivedPackets;
pub use round_trip::RoundTrip;
pub use sent::{Contents, PacketOutcome, SentPackets};
pub use window::{SeenWindow, WINDOW};
