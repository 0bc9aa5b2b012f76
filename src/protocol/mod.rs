//! What a server and its clients say to each other over a link.
//!
//! Owns the formats of snapshot headers, records, commands, messages, levels and model files, and the timeline of
//! ticks by which both sides sample states. In come a schema with the server's settings, which make a [`Protocol`],
//! and values to write or a peer's bytes to read. Out go bits for the link, or checked values. What to send, and when,
//! is for the server and the client to decide.

pub mod bytes;
pub mod commands;
pub mod control;
pub mod effects;
pub mod framing;
pub mod header;
pub mod level;
mod limits;
pub mod message;
pub mod model_file;
mod prepared;
pub mod profile;
pub mod record;
mod room;
pub mod sampling;
pub mod tempo;
pub mod timeline;

pub use limits::{
    HISTORY_TICKS, MAX_CLIENTS, MAX_CONTROLLED, MAX_ENTITIES, MAX_MESSAGE, MAX_PREDICTED, MAX_SPAWNS,
    SessionSettings,
};
pub use prepared::Protocol;
pub use room::MAX_UNIT_BITS;
