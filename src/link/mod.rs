//! One session between two peers: sequences, acks, encryption, pacing and messages. It knows no entities.
//!
//! A [`Link`] routes between its parts. `receive` takes a datagram to `acks`, and its frames and the outcomes that it
//! proves to `channels` and `pacing`. `send` asks `pacing` for room, and has `channels` or the caller's payload fill it.

mod acks;
mod address;
mod channel;
mod channels;
mod close_reason;
mod closing;
mod connectionless;
mod fragments;
mod frames;
mod handshake;
mod header;
mod limits;
mod liveness;
mod outbox;
mod pacing;
mod receive;
mod send;
mod session;

pub(crate) use acks::PacketOutcome;
pub use address::Address;
pub(crate) use channel::{Channel, ORDERED_CHANNELS};
pub(crate) use channels::{
    COPY_SPACING, Channels, MAX_COPIES, MAX_MESSAGE_HEAD, MAX_TRANSFER, Reorder, Resend,
};
pub use channels::{Transfer, TransferState};
pub use close_reason::Reason;
pub(crate) use close_reason::{CloseReason, printable};
pub(crate) use closing::Closing;
pub use connectionless::ServerStatus;
pub(crate) use connectionless::{Foreign, MAX_NAME, StatusQuery, check_name};
pub use handshake::ServerKey;
pub(crate) use handshake::{Cipher, Hello, Initiator, KEY_BYTES, Progress, ResetDetector, Responder, Terms};
pub(crate) use header::{connection_id, kind};
pub(crate) use limits::{DATAGRAM_SIZES, MAX_DATAGRAM, MAX_FRAGMENTED, RATES};
pub(crate) use liveness::Silence;
pub(crate) use outbox::Outbox;
pub(crate) use receive::{Inbound, Opened, Plain};
pub(crate) use send::{CommandSource, Outbound};
pub(crate) use session::{Link, LinkConfig, MAX_ENVELOPE, Side, UNRELIABLE_LIFE};
