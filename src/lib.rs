//! Quake 3's netcode as a library: delta-coded snapshots of an engine's own structs, commands,
//! prediction, interpolation and lag compensation.
//!
//! Declare each struct as a [`Type`]. A [`Server`] takes the world each tick; a [`Client`] gives it back.
//! States are passed as the struct's bytes, of which only the declared fields are touched.
//!
//! ```
//! use snapwire::{Client, ClientConfig, Field, Scalar, Server, ServerConfig, Type};
//!
//! let crates = vec![Type::new("crate", 4, vec![Field::new("height", 0, Scalar::F32, 1)])];
//! let mut config = ServerConfig::default();
//! config.address = Some("127.0.0.1:0".into());
//! config.types = crates.clone();
//! let mut server = Server::new(&config)?;
//! server.set(7, 0, &1.5f32.to_ne_bytes())?;
//!
//! let mut config = ClientConfig::default();
//! config.address = Some(server.local_address()?.to_string());
//! config.types = crates;
//! let mut client = Client::new(&config)?;
//!
//! let mut height = [0; 4];
//! while client.read(7, Some(&mut height)).is_err() {
//!     while server.poll().is_some() {}
//!     let now = server.clock();
//!     server.commit(now)?;
//!     client.wait(16_000)?;
//!     while client.poll()?.is_some() {}
//! }
//! assert_eq!(f32::from_ne_bytes(height), 1.5);
//! # Ok::<(), snapwire::Error>(())
//! ```

mod aligned;
mod bits;
#[cfg(feature = "classic")]
pub mod classic;
mod client;
mod delta;
mod entity_map;
mod entity_set;
mod recording;
mod endpoint;
mod error;
#[doc(hidden)]
#[allow(rustdoc::broken_intra_doc_links, reason = "its comments are the C header's, not Markdown")]
pub mod ffi;
mod host;
mod huffman;
mod link;
mod listing;
mod protocol;
mod random;
mod schema;
mod server;
mod settings;
mod stats;
mod time;
mod trajectory;
mod vector;
mod visibility;

pub use client::{
    Arrival, ClientConfig, ClientCore, ClientEvent, ClientState, ClientStatus, Entities, EntityChange,
    EntityInfo, FIRST_LOCAL_ENTITY, Frame, LAG_DEFERRED, LAG_LOST, LAG_SAMPLES, Misprediction, PredictHook,
    PredictedSet, Smoothing, Step, Subject,
};
pub use delta::Codec;
#[doc(hidden)]
pub use delta::{LearntRule, LearntType};
pub use error::{Error, ErrorKind, Result};
pub use host::{
    Client, Conditions, Host, LogHook, LogLevel, Playback, Preset, Server, ServerInfo, Simulator, Stalls,
};
pub use link::{Address, Reason, ServerKey, ServerStatus, Transfer, TransferState};
pub use protocol::level::{Content, Level};
pub use protocol::message::{CHANNELS, Delivery, MessageInfo, SendOptions};
pub use protocol::profile::{Cost, CostPart};
pub use schema::{Accessors, Field, Lerp, ListLength, Overflow, Scalar, Type};
pub use server::{
    Audience, ClientId, Command, EffectOptions, Peer, Recipients, Rewound, ServerConfig, ServerCore,
    ServerEvent, Slots,
};
pub use stats::{Stats, Totals};
pub use time::Micros;
pub use trajectory::Trajectory;
pub use visibility::{Map, NOWHERE, Place, View, Viewpoint};

/// The same cases in every run, so that a failure can be repeated.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}
