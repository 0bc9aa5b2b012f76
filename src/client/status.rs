//! Where a client stands, as the engine reads it.

use crate::link::KEY_BYTES;
use crate::time::Micros;

/// How far a client's session has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ClientState {
    /// The server has not accepted it yet.
    #[default]
    Connecting = 1,
    /// Accepted, with no snapshot of this level yet.
    Loading = 2,
    /// Receiving snapshots.
    Playing = 3,
    /// Over, but still telling the server so.
    Closing = 4,
    /// Over.
    Closed = 5,
}

/// Where a client stands.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct ClientStatus {
    /// How far the session has come.
    pub state: ClientState,
    /// The client's place among the server's clients.
    pub slot: Option<u32>,
    /// The server's microseconds per tick.
    pub tick_interval: Micros,
    /// The newest tick of which anything has arrived.
    pub tick: u64,
    /// Its game time.
    pub time: Micros,
    /// The newest tick that arrived whole with nothing deferred.
    pub complete_tick: u64,
    /// The tick of the latest server state of the controlled entities.
    pub applied_tick: u64,
    /// The last command that the server had applied by then.
    pub applied_command: u64,
    /// The server tick that prediction starts from: the newest for which all of the predicted set has arrived.
    pub rollback_tick: u64,
    /// The last command that the server had applied by then.
    pub rollback_command: u64,
    /// The number that the next command will have.
    pub next_command: u64,
    /// The public key that the server proved, pinned or not.
    pub server_key: Option<[u8; KEY_BYTES]>,
}
