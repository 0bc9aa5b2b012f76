//! What the engine polls from a server.

use crate::link::{Address, Reason, Transfer};
use crate::server::client_id::ClientId;
use crate::time::Micros;

/// Who an event is from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Peer {
    /// The session.
    pub id: ClientId,
    /// Its place among the server's clients, from 0; `None` until it is accepted.
    pub slot: Option<u32>,
}

/// A client's input for one step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Command {
    /// Counts from 1.
    pub number: u64,
    /// The time that the command covers.
    pub duration: Micros,
    /// Whether that is less than the client claimed, because it ran past its allowance.
    pub cut: bool,
    /// The tick that it is for. A held command that came late names one that is past.
    pub tick: u64,
    /// The game time that the client was drawing, for [`ServerCore::rewind`](crate::ServerCore::rewind).
    pub view_time: Micros,
}

/// Something that happened on a server. Its bytes, if any, are
/// [`ServerCore::event_data`](crate::ServerCore::event_data).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ServerEvent {
    /// With `approves_joins`: accept or refuse it, now or later. The data is its join data.
    Join(Peer),
    /// The recording could not be written, and has stopped. The data is the cause.
    RecordingFailed,
    /// Progress of a large transfer.
    Transfer(Peer, Transfer),
    /// The data is a datagram that is not the library's.
    Foreign(Address),
    /// The client has a slot and can be sent messages. Without `approves_joins` the data is its join data.
    Connected(Peer),
    /// The client has loaded the level; snapshots start with the next commit.
    Ready(Peer),
    /// The client's last event; its id is stale from now on. The data is the text.
    Disconnected(Peer, Reason),
    /// The data is the engine's command struct.
    Command(Peer, Command),
    /// The data is the message. [`ServerCore::message_info`](crate::ServerCore::message_info) tells more.
    Message {
        /// The sender.
        from: Peer,
        /// Whether it came by the reliable queue.
        reliable: bool,
    },
    /// Messages that were to skip full queues have skipped a client.
    #[non_exhaustive]
    MessagesSkipped {
        /// The client.
        peer: Peer,
        /// How many, since its last such event.
        count: u64,
    },
}
