//! Behaviour on a seeded link and a virtual clock, filed by subject.

mod allocation;
mod blending;
mod budget;
mod channels;
mod commands;
mod congestion;
mod effects;
mod encryption;
mod entities;
mod event_order;
mod footprint;
mod game;
mod headers;
mod hints;
mod learning;
mod levels;
mod lifetimes;
mod link;
mod messages;
mod net;
mod overload;
mod packet_rates;
mod paths;
mod predicted_set;
mod predicted_spawns;
mod prediction;
mod progress;
mod recorded;
mod recording_files;
mod recordings;
mod replication;
mod restarts;
mod rewind;
mod sampling;
mod sessions;
mod soak;
mod sockets;
mod strangers;
mod time;
mod transfers;
#[cfg(feature = "classic")]
#[path = "../fuzz/logic/two_rooms.rs"]
mod two_rooms;
mod versions;
mod visibility;
mod yard;
