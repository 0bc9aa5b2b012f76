//! The protocol's limits, and the settings that a server picks within them.

use crate::time::Micros;

pub const MAX_CLIENTS: u32 = 16384;
/// The worst cases of headers and records allow 22 bits for an entity's number.
pub const MAX_ENTITIES: u32 = 1 << 22;
/// Entities that one client may control.
pub const MAX_CONTROLLED: usize = 16;
/// Entities in a client's predicted set, and its predicted spawns at one time.
pub const MAX_PREDICTED: usize = 1024;
pub const MAX_SPAWNS: usize = 256;
pub const MAX_MESSAGE: usize = 1 << 20;
pub const HISTORY_TICKS: std::ops::RangeInclusive<u32> = 4..=512;
/// Microseconds per tick: 1,000 Hz to 1 Hz.
pub const TICK_INTERVALS: std::ops::RangeInclusive<Micros> = 1000..=1_000_000;

/// The server's settings that its clients must know.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SessionSettings {
    pub tick_interval: Micros,
    /// How many ticks a replaced version may still serve as a baseline.
    pub history: u32,
    pub max_entities: u32,
    pub max_message: u32,
    /// Whether commands wait for their target tick.
    pub hold_commands: bool,
}
