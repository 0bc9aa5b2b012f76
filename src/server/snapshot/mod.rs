//! Owns what each client has been sent and has acked, and turns a committed tick into datagrams or a recording.
//!
//! In: the world, read-only; a client's viewer, model and link; the outcome of each datagram. Out: payloads on that
//! link, and a sample for the learner.
//!
//! `sender` passes the acks from `in_flight` to `sets`, which holds the replication rules and says which records are
//! `due`. `writer` frames them around deltas that `delta_cache` codes once for all clients. If they do not fit one
//! datagram, `scheduler` picks which go first, and `parts` sends them. Typed effects ride beside the records:
//! `effect_queue` has those that a client is owed, and `due_effects` codes and writes them.

mod delta_cache;
mod due;
mod due_effects;
mod effect_queue;
mod in_flight;
mod milestones;
mod parts;
mod record;
mod recorder;
mod request;
mod scheduler;
mod scratch;
mod sender;
mod sets;
mod shared;
mod status;
mod statuses;
mod waiting;
mod writer;

pub use recorder::Recorder;
pub use request::SnapshotRequest;
pub use scratch::SnapshotScratch;
pub use sender::SnapshotSender;
