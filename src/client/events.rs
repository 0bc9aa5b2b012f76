//! What the engine polls from a client.

use super::game::Game;
use super::level_gate::Verdict;
use super::store::Presence;
use super::{ClientCore, Phase};
use crate::link::{Address, CloseReason, Reason, Transfer};
use crate::protocol::control::{ServerControl, TableUpdate};
use crate::protocol::message::{Envelope, MessageInfo};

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
        if let Some((key, tick)) = self.table.apply_next(if self.news.level { u64::MAX } else { reached }) {
            self.lent.set(self.table.get(key));
            if self.tape_for_event().is_some()
                && let Some(tape) = &mut self.tape
            {
                tape.order(&ServerControl::Table(TableUpdate {
                    key,
                    tick,
                    timed: false,
                    value: self.table.get(key),
                }));
            }
            return Some(ClientEvent::Table { key, tick });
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
        self.message_event(reached).or_else(|| self.entity_event(entity_limit)).or_else(|| {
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

    #[inline]
    fn message_event(&mut self, reached: u64) -> Option<ClientEvent> {
        let (info, tick) =
            if self.link.is_some() { self.take_message(reached)? } else { self.take_recorded(reached)? };
        self.message_info = info;
        if self.tape_for_event().is_some()
            && let Some(tape) = &mut self.tape
        {
            tape.message(info, &Envelope { tick, timed: false, data: self.lent.get() });
        }
        Some(ClientEvent::Message { tick, reliable: info.delivery.is_reliable() })
    }

    /// Lends the data of the next message that is due, and returns how it came and its tick.
    #[inline]
    fn take_message(&mut self, reached: u64) -> Option<(MessageInfo, u64)> {
        let channels = self.link.as_mut()?.channels_mut();
        // A session that is over has no level to wait for.
        let is_open = matches!(self.phase, Phase::Open);
        loop {
            let (route, tick) = channels.take_message(|route, bytes| {
                let Ok((level, envelope)) = Envelope::parse_tagged(bytes) else { return Some((route, None)) };
                match self.level_gate.judge(level, route.is_some()) {
                    Verdict::Drop => return Some((route, None)),
                    Verdict::Hold if is_open => return None,
                    _ if envelope.timed && envelope.tick > reached => return None,
                    _ => self.lent.set(envelope.data),
                }
                Some((route, Some(envelope.tick)))
            })?;
            self.level_gate.on_taken(route.is_some());
            if channels.owes_credit() {
                self.deadline = self.now;
            }
            if let Some(tick) = tick {
                return Some((MessageInfo::of(route), tick));
            }
        }
    }

    fn take_recorded(&mut self, reached: u64) -> Option<(MessageInfo, u64)> {
        // Messages wait for the first level, whose table they may refer to.
        if self.game.as_ref()?.epoch == 0 && matches!(self.phase, Phase::Open) {
            return None;
        }
        let is_due = |bytes: &[u8]| !Envelope::parse(bytes).is_ok_and(|it| it.timed && it.tick > reached);
        let (info, bytes) = self.backlog.as_mut()?.take_message(is_due)?;
        let envelope = Envelope::parse(&bytes).ok()?;
        self.lent.set(envelope.data);
        Some((info, envelope.tick))
    }

    #[inline]
    fn entity_event(&mut self, limit: u64) -> Option<ClientEvent> {
        let game = self.game.as_mut()?;
        let horizon = game.replica.horizon();
        loop {
            let announcement = game.replica.announcer.next(&game.replica.store, horizon, limit)?;
            if let Some(known) = &game.catalog.known[usize::from(announcement.identity.type_index)] {
                let change = EntityChange {
                    slot: announcement.slot,
                    type_index: known.index,
                    tick: announcement.tick,
                };
                return Some(match announcement.presence {
                    Presence::InView => ClientEvent::Spawn(change),
                    Presence::OutOfView => ClientEvent::OutOfView(change),
                    Presence::Destroyed => ClientEvent::Destroyed(change),
                });
            }
        }
    }
}
