//! The C boundary: pointer checks, the panic guard and a lock for each handle. It holds no other logic.
//!
//! Every export is unsafe for one reason: its pointers must be as the header's conventions say. Each
//! gets the pointers checked by `boundary`, under the guard of `handle`.

#![allow(unsafe_code, missing_docs, non_camel_case_types, clippy::missing_safety_doc, clippy::unit_arg)]

/// cbindgen:ignore
pub(crate) mod boundary;
/// cbindgen:ignore
pub(crate) mod handle;
/// cbindgen:ignore
mod lock;
/// cbindgen:ignore
mod numbers;

// The topics of the header, in its order. The first line of each file is its heading.
mod basics;
mod schema;
mod endpoints;
mod address;
mod events;
mod server;
mod world;
mod sight;
mod client;
mod reads;
mod timing;
mod commands;
mod prediction;
mod predicted_set;
mod catalog;
mod messages;
mod effects;
mod lobby;
mod transfers;
mod trajectory;
mod transport;
mod simulator;
mod query;
mod recording;
mod stats;
mod diagnostics;
mod keys;
mod codec;
mod allocator;

pub use {
    address::*, allocator::*, basics::*, catalog::*, client::*, codec::*, commands::*, diagnostics::*,
    effects::*, endpoints::*, events::*, keys::*, lobby::*, messages::*, predicted_set::*, prediction::*,
    query::*, reads::*, recording::*, schema::*, server::*, sight::*, simulator::*, stats::*, timing::*,
    trajectory::*, transfers::*, transport::*, world::*,
};
