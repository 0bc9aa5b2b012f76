//! What the engine polls from a client.

use super::game::Game;
use super::{ClientCore, Phase};
use crate::link::{Address, CloseReason, Reason, Transfer};
use crate::protocol::message::MessageInfo;

/// The entity that an event is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct EntityChange {
    /// Its slot.
    pub slot: u32,
    /// An index into the client's types.
    pub type_index: usize,
    /// When it happened.
    pub tick: u64,
}

/// Something that happened on a client. Its bytes, if any, are [`ClientCore::event_data`].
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
    /// News of a large transfer.
    Transfer(Transfer),
    /// The data is a datagram that is not the library's.
    Foreign(Address),
    /// The level's first snapshot has arrived; commands can be made.
    Ready,
    /// Everything that was in view on entering the level has arrived.
    WorldComplete,
    /// The last event. The data is the text.
    Disconnected(Reason),
    /// An entity has come into view.
    Spawn(EntityChange),
    /// An entity still exists but is no longer seen.
    OutOfView(EntityChange),
    /// An entity that was in view is gone.
    Destroyed(EntityChange),
    /// The data is the message. [`ClientCore::message_info`] tells more.
    Message {
        /// The tick that it was sent for.
        tick: u64,
        /// Whether it came by the reliable queue.
        reliable: bool,
    },
}

/// What the engine has yet to be told.
#[derive(Default)]
pub struct News {
    pub connected: bool,
    pub level: bool,
    pub differing: std::collections::VecDeque<String>,
    pub entered: bool,
    /// The tick by which the world was complete.
    pub complete: Option<u64>,
    pub close_reason: Option<CloseReason>,
}

impl ClientCore {
    /// The bytes of the event polled last, aligned for any struct.
    pub fn event_data(&self) -> &[u8] {
        self.lent.get()
    }

    /// How the message that was polled last came.
    pub fn message_info(&self) -> MessageInfo {
        self.message_info
    }

    /// The next event of those that have arrived.
    #[inline]
    pub(crate) fn next_event(&mut self) -> Option<ClientEvent> {
        if let Some(cause) = self.recording_failure.take() {
            self.lent.set(cause.as_bytes());
            return Some(ClientEvent::RecordingFailed);
        }
        if self.finished {
            return None;
        }
        self.lent.clear();
        let mut event = self.game_event();
        while event.is_none() && self.level_gate.is_fenced() && self.take_control() {
            event = self.game_event();
        }
        event.or_else(|| self.link_event()).or_else(|| {
            let close_reason = self.news.close_reason.take()?;
            self.finished = true;
            self.lent.set(close_reason.text.as_bytes());
            Some(ClientEvent::Disconnected(close_reason.reason))
        })
    }

    #[inline]
    fn game_event(&mut self) -> Option<ClientEvent> {
        let slot = self.game.as_ref()?.slot;
        if std::mem::take(&mut self.news.connected) {
            return Some(ClientEvent::Connected { slot });
        }
        // A session that is loading, leaving its level or over has no view to wait for.
        let has_view = matches!(self.phase, Phase::Open) && !self.level_gate.is_fenced();
        let game = self.game.as_ref().filter(|game| game.has_entered() && has_view);
        let reached = game.map_or(u64::MAX, Game::view_tick);
        // What was set before a level or its first snapshot comes before their events.
        if (self.news.level || self.news.entered || !self.news.differing.is_empty())
            && let Some(event) = self.table_event(if self.news.level { u64::MAX } else { 0 })
        {
            return Some(event);
        }
        if std::mem::take(&mut self.news.level) {
            self.lent.set(self.game.as_ref()?.level.name.as_bytes());
            return Some(ClientEvent::Level);
        }
        if let Some(name) = self.news.differing.pop_front() {
            self.lent.set(name.as_bytes());
            return Some(ClientEvent::Content);
        }
        if std::mem::take(&mut self.news.entered) {
            return Some(ClientEvent::Ready);
        }
        let entity_limit = if self.config.events_on_arrival { u64::MAX } else { reached };
        self.sequenced_event(reached, entity_limit).or_else(|| {
            self.news.complete.take_if(|tick| *tick <= entity_limit).map(|_| ClientEvent::WorldComplete)
        })
    }

    #[inline]
    fn link_event(&mut self) -> Option<ClientEvent> {
        if let Some((transfer, content)) = self
            .link
            .as_mut()
            .filter(|_| self.game.is_some())
            .and_then(|link| link.channels_mut().transfer_event())
        {
            self.lent.set(&content);
            self.deadline = self.now;
            return Some(ClientEvent::Transfer(transfer));
        }
        if let Some(text) = self.backlog.as_mut().and_then(|backlog| backlog.ending.take()) {
            self.lent.set(text.as_bytes());
            return Some(ClientEvent::PlaybackEnded);
        }
        let (from, datagram) = self.foreign.pop()?;
        self.lent.set(datagram);
        Some(ClientEvent::Foreign(from))
    }
}
