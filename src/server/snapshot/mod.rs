//! Owns what each client has been sent and has acked, and turns a committed tick into datagrams or a recording.
//!
//! In: the world, read-only; a client's viewer, model and link; the outcome of each datagram. Out: payloads on that
//! link, and a sample for the learner.
//!
//! `sender` asks `accounts` which records are due, and `writer` frames them around deltas that `delta_cache` codes once
//! for all clients. If they do not fit one datagram, `scheduler` picks which go first.

mod accounts;
mod delta_cache;
mod recorder;
mod scheduler;
mod scratch;
mod sender;
mod writer;

pub use recorder::Recorder;
pub use scratch::SnapshotScratch;
pub use sender::{SnapshotRequest, SnapshotSender};
