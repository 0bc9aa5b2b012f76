//! What the engine polls from a client.

use crate::link::{Address, Reason, Transfer};
use crate::protocol::tempo::TickSettings;
use crate::time::Micros;

/// The entity that an event is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct EntityChange {
    /// Its number.
    pub slot: u32,
    /// An index into the client's types.
    pub type_index: usize,
    /// When it happened.
    pub tick: u64,
}

/// Something that happened on a client. Its bytes, if any, are [`ClientCore::event_data`](crate::ClientCore::event_data).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ClientEvent {
    /// The server has accepted the client and its types match; messages can be sent.
    Connected {
        /// The client's place among the server's clients.
        slot: u32,
    },
    /// A level begins, and every entity of the last is gone. The data is its name.
    Level,
    /// The data is the name of a content that this client lacks, or has in another form.
    Content,
    /// A key of the table has a new value, which is the data.
    Table {
        /// The key.
        key: u16,
        /// The tick that it was set for.
        tick: u64,
    },
    /// The recording could not be written, and has stopped. The data is the cause.
    RecordingFailed,
    /// Playback has reached the end. The data is empty, or says where the file is cut or damaged.
    PlaybackEnded,
    /// A large transfer has moved on.
    Transfer(Transfer),
    /// The data is a datagram that is not the library's.
    Foreign(Address),
    /// The level's first snapshot has arrived; commands can be made.
    Ready,
    /// Everything that was in view on entering the level has arrived.
    WorldComplete,
    /// The last event. The data is the text.
    Disconnected(Reason),
    /// An entity has come into view, or a step has [spawned](crate::Step::spawn) one.
    Spawn(EntityChange),
    /// An entity still exists but is no longer seen.
    OutOfView(EntityChange),
    /// An entity that was in view is gone. If the server [finished](crate::ServerCore::finish) it, the data is its
    /// last state.
    Destroyed(EntityChange),
    /// The data is the message. [`ClientCore::message_info`](crate::ClientCore::message_info) tells more.
    Message {
        /// The tick that it was sent for.
        tick: u64,
        /// Whether it came by the reliable queue.
        reliable: bool,
    },
    /// The data is the struct of a [typed effect](crate::ServerCore::send_effect).
    #[non_exhaustive]
    Effect {
        /// An index into the client's types.
        type_index: usize,
        /// The tick that it was sent for.
        tick: u64,
    },
    /// A predicted spawn goes on as the server's entity, which has no `Spawn` event of its own.
    #[non_exhaustive]
    SpawnConfirmed {
        /// The server's entity.
        change: EntityChange,
        /// The number that the spawn had until now.
        local: u32,
    },
    /// A predicted spawn is gone, since the server made no such entity.
    SpawnRefused(EntityChange),
    /// With [`snapshot_events`](crate::ClientConfig::snapshot_events): all of a tick's snapshot has arrived.
    #[non_exhaustive]
    Snapshot {
        /// It is later than that of the last such event.
        tick: u64,
        /// Its game time.
        time: Micros,
        /// Whether the bandwidth limit left some entities with older states.
        deferred: bool,
    },
}

impl ClientEvent {
    /// With the engine's own tick numbers.
    #[inline]
    pub(in crate::client) fn renumbered(mut self, ticks: TickSettings) -> Self {
        if let Self::Table { tick, .. }
        | Self::Message { tick, .. }
        | Self::Effect { tick, .. }
        | Self::Snapshot { tick, .. }
        | Self::Spawn(EntityChange { tick, .. })
        | Self::OutOfView(EntityChange { tick, .. })
        | Self::Destroyed(EntityChange { tick, .. })
        | Self::SpawnRefused(EntityChange { tick, .. })
        | Self::SpawnConfirmed { change: EntityChange { tick, .. }, .. } = &mut self
        {
            *tick = ticks.to_engine(*tick);
        }
        self
    }
}
