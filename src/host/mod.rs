//! Joins a server or client to UDP and the system clock, or to the engine's own, and to the link simulator.
//!
//! - **Owns** what the protocol cores may not touch: the socket, the clock, threads, files and the system's random
//!   bytes. [`Host`], in `driver.rs`, holds them beside one core.
//! - **In:** the engine's calls, and datagrams and the time, from the system or from the engine.
//! - **Out:** the time and each datagram to the core; the core's datagrams to the socket or the engine, its events to
//!   the engine's poll, and its recording to a file; and lines for the engine's log.

mod address_text;
mod batch;
mod client;
mod driver;
mod entropy;
pub(crate) mod fork;
mod io_thread;
mod keys;
mod log;
mod outlet;
mod pipes;
mod playback;
mod player;
mod presets;
mod query;
mod readiness;
mod recording;
mod refusals;
mod server;
mod simulation;
mod simulator;
pub(crate) mod socket;
mod sources;
mod stalls;
mod thread;
mod thread_pool;
mod transport;
#[cfg(feature = "classic")]
pub(crate) mod unshared_file;

pub use client::Client;
pub use driver::Host;
#[cfg(feature = "classic")]
pub(crate) use entropy::entropy;
pub use log::{LogHook, LogLevel};
pub use player::Playback;
pub use presets::Preset;
pub use query::ServerInfo;
pub use server::Server;
pub use simulator::{Conditions, Simulator};
pub use stalls::Stalls;
