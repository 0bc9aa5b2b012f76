//! Behaviour on a seeded link and a virtual clock, filed by subject.

mod allocation;
mod blending;
mod budget;
mod commands;
mod entities;
mod game;
mod learning;
mod messages;
mod net;
mod prediction;
mod replication;
mod rewind;
mod time;
mod visibility;
