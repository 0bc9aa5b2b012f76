//! Behaviour on a seeded link and a virtual clock, filed by subject.

mod allocation;
mod commands;
mod entities;
mod game;
mod messages;
mod net;
mod replication;
