//! What the engine polls from a server.

use super::connection::Connection;
use super::{ClientId, ServerCore, Shared};
use crate::link::{Address, Reason, Transfer};
use crate::protocol::message::{Envelope, MessageInfo};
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
    /// The game time that the client was drawing, for [`ServerCore::rewind`].
    pub view_time: Micros,
}

/// Something that happened on a server. Its bytes, if any, are [`ServerCore::event_data`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ServerEvent {
    /// With `approves_joins`: accept or refuse it, now or later. The data is its join data.
    Join(Peer),
    /// The recording could not be written, and has stopped. The data is the cause.
    RecordingFailed,
    /// News of a large transfer.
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
    /// The data is the message. [`ServerCore::message_info`] tells more.
    Message {
        /// The sender.
        from: Peer,
        /// Whether it came by the reliable queue.
        reliable: bool,
    },
    /// So many messages that were to skip full queues have skipped this client since its last such event.
    MessagesSkipped(Peer, u64),
}

impl ServerCore {
    /// The bytes of the event polled last, aligned for any struct.
    pub fn event_data(&self) -> &[u8] {
        self.lent.get()
    }

    /// How the message that was polled last came.
    pub fn message_info(&self) -> MessageInfo {
        self.message_info
    }

    /// The next event of those that have arrived. Clients take turns.
    #[inline]
    pub(crate) fn next_event(&mut self) -> Option<ServerEvent> {
        while let Some(id) = self.roster.to_poll.pop_front() {
            let event = self.event_of(id);
            if let Some(connection) = self.roster.at(id.index()) {
                connection.queued = false;
                if event.is_some() && connection.has_events(&self.shared) || !connection.known {
                    self.roster.notice(id.index());
                }
            }
            if event.is_some() {
                return event;
            }
        }
        if let Some(cause) = self.recording_failure.take() {
            self.lent.set(cause.as_bytes());
            return Some(ServerEvent::RecordingFailed);
        }
        let (from, datagram) = self.foreign.pop()?;
        self.lent.set(datagram);
        Some(ServerEvent::Foreign(from))
    }

    fn event_of(&mut self, id: ClientId) -> Option<ServerEvent> {
        let connection = self.roster.get_mut(id).ok()?;
        let peer = Peer { id, slot: connection.slot };
        self.lent.clear();
        if let Some(data) = connection.news.join_data.take() {
            self.lent.set(&data);
            return Some(ServerEvent::Join(peer));
        }
        if std::mem::take(&mut connection.news.connected) {
            self.lent.set(&std::mem::take(&mut connection.news.greeting));
            return Some(ServerEvent::Connected(peer));
        }
        if std::mem::take(&mut connection.news.ready) {
            return Some(ServerEvent::Ready(peer));
        }
        if let Some((command, words)) =
            connection.inbox.take(self.now, &self.shared, connection.snapshots.tick)
        {
            self.command_binding.scatter(words, self.lent.zeroed(self.command_binding.size));
            return Some(ServerEvent::Command(peer, command));
        }
        if connection.news.skipped_messages > 0 {
            return Some(ServerEvent::MessagesSkipped(
                peer,
                std::mem::take(&mut connection.news.skipped_messages),
            ));
        }
        let (channels, present_level) = (connection.link.channels_mut(), connection.feed.level_tag());
        while let Some(parsed) = channels.take_message(|route, bytes| {
            Some(Envelope::parse_tagged(bytes).map(|(level, envelope)| {
                self.lent.set(envelope.data);
                MessageInfo { from_earlier_level: level != present_level, ..MessageInfo::of(route) }
            }))
        }) {
            if channels.owes_credit() {
                self.deadline = self.now;
            }
            if let (Ok(info), Some(_)) = (parsed, peer.slot) {
                self.message_info = info;
                return Some(ServerEvent::Message { from: peer, reliable: info.delivery.is_reliable() });
            }
        }
        if let Some((transfer, content)) = channels.transfer_event().filter(|_| peer.slot.is_some()) {
            self.deadline = self.now;
            self.lent.set(&content);
            return Some(ServerEvent::Transfer(peer, transfer));
        }
        let close_reason = connection.news.close_reason.take()?;
        self.lent.set(close_reason.text.as_bytes());
        self.forget(id);
        Some(ServerEvent::Disconnected(peer, close_reason.reason))
    }

    /// Frees all that a client held in the world, once the engine knows that it is gone.
    fn forget(&mut self, id: ClientId) {
        let controlled = self.roster.get(id).map(|connection| connection.controlled).unwrap_or_default();
        controlled.entities().iter().for_each(|&slot| _ = self.assign_controller(slot, None));
        let Ok(connection) = self.roster.get_mut(id) else { return };
        connection.known = false;
        if let Some(slot) = connection.slot.take() {
            self.roster.slots[slot as usize] = None;
        }
    }
}

impl Connection {
    fn has_events(&self, shared: &Shared) -> bool {
        let news = &self.news;
        news.connected
            || news.ready
            || news.close_reason.is_some()
            || self.inbox.has_due(shared)
            || news.skipped_messages > 0
            || self.link.channels().has_messages()
            || self.link.channels().has_transfers()
    }
}
