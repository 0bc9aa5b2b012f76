//! The server: the world's history and its replication to each client. It touches no socket, clock or thread.
//!
//! [`ServerCore`] owns all of it. The engine's calls, datagrams and the time come in; datagrams and events go out.
//! Each part uses only those listed after it:
//!
//! - `api` routes each call to the parts.
//! - `session` has the connections: handshakes, commands, messages and events.
//! - `snapshot` turns a tick into one client's datagrams, or into a recording.
//! - `learning` trains the model that snapshots and commands are coded with.
//! - `world` has the entities, their history, the level and the keyed table.

mod api;
mod client_id;
mod config;
mod learning;
mod session;
mod snapshot;
mod world;

pub use api::ServerCore;
pub use client_id::ClientId;
pub use config::ServerConfig;
pub(crate) use session::ThreadPool;
pub use session::{Command, Peer, Recipients, ServerEvent};
pub use world::{Audience, EffectOptions, Rewound, Slots};
