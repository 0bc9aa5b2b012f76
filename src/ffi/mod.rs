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

mod basics;
mod schema;
mod events;
mod server;
mod world;
mod sight;
mod client;
mod reads;
mod catalog;
mod timing;
mod trajectory;
mod transport;
mod lobby;
mod transfers;
mod query;
mod recording;
mod diagnostics;
mod keys;
mod codec;

pub use {
    basics::*, catalog::*, client::*, codec::*, diagnostics::*, events::*, keys::*, lobby::*, query::*,
    reads::*, recording::*, schema::*, server::*, sight::*, timing::*, trajectory::*, transfers::*,
    transport::*, world::*,
};
