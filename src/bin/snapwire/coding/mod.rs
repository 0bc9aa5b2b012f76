//! Coding a match again, which `report`, `train` and `convert` share.
//!
//! Owns a server and a client joined in memory. In comes a recording, tick by tick. Out go the bytes that its
//! snapshots take under another configuration, or the model that the server learns from them.

pub mod footage;
pub mod pair;
