//! The client: its session, its copy of the world, its commands and its prediction. It touches no socket, clock or thread.
//!
//! In: datagrams, the time, and the engine's commands and messages. Out: datagrams, events, and states to draw.
//!
//! The modules are listed from the lowest up, and each uses only those before it. A snapshot goes from `session`
//! through `active` into `replica`. A command goes through `active` into `prediction`, and out by `session`.

mod arrival;
mod config;
mod level;
mod pending_events;
mod smoothing;
mod status;

mod session;
mod replica;
mod clock;
mod prediction;

mod active;
mod recorder;
mod events;
mod api;

pub use api::ClientCore;
pub use arrival::Arrival;
pub use clock::{Frame, LAG_DEFERRED, LAG_LOST, LAG_SAMPLES};
pub use config::ClientConfig;
pub use events::{ClientEvent, EntityChange};
pub(crate) use prediction::Spawner;
pub use prediction::{FIRST_LOCAL_ENTITY, Misprediction, PredictHook, PredictedSet, Step, Subject};
pub use replica::{Entities, EntityInfo};
pub use smoothing::Smoothing;
pub use status::{ClientState, ClientStatus};
