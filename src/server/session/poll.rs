//! Turns what the connections hold into events, one at a time, and lends the engine their bytes.

use super::connection_table::ConnectionTable;
use super::events::{Peer, ServerEvent};
use super::timer::ServiceTimer;
use crate::aligned::AlignedBytes;
use crate::error::Result;
use crate::protocol::message::{Envelope, MessageInfo};
use crate::schema::{Binding, UNCHECKED};
use crate::server::client_id::ClientId;
use crate::server::world::World;

pub struct EventPoller {
    command_binding: Binding,
    /// The bytes of the event polled last.
    lent: AlignedBytes,
    message_info: MessageInfo,
}

impl EventPoller {
    pub fn new(world: &World) -> Result<Self> {
        let command = &world.protocol().schema.command;
        Ok(Self {
            command_binding: Binding::new(
                world.config().command.as_ref().unwrap_or(&command.declared),
                command,
            )?,
            lent: AlignedBytes::default(),
            message_info: MessageInfo::default(),
        })
    }

    #[inline]
    pub fn data(&self) -> &[u8] {
        self.lent.get()
    }

    #[inline]
    pub fn message_info(&self) -> MessageInfo {
        self.message_info
    }

    /// Sets the bytes of an event that is not from a connection.
    pub fn lend(&mut self, data: &[u8]) {
        self.lent.set(data);
    }

    /// The next event of those that have arrived. Clients take turns.
    #[inline]
    pub fn next_event(
        &mut self,
        connections: &mut ConnectionTable,
        timer: &mut ServiceTimer,
        world: &mut World,
    ) -> Option<ServerEvent> {
        if connections.has_any_to_poll() { self.next_queued_event(connections, timer, world) } else { None }
    }

    #[inline(never)]
    fn next_queued_event(
        &mut self,
        connections: &mut ConnectionTable,
        timer: &mut ServiceTimer,
        world: &mut World,
    ) -> Option<ServerEvent> {
        while let Some(id) = connections.next_to_poll() {
            let event = self.event_of(id, connections, timer, world);
            if let Some(connection) = connections.at(id.index()) {
                connection.queued = false;
                if event.is_some() && connection.has_events(world) || !connection.known {
                    connections.notice(id.index());
                }
            }
            if event.is_some() {
                return event;
            }
        }
        None
    }

    fn event_of(
        &mut self,
        id: ClientId,
        connections: &mut ConnectionTable,
        timer: &mut ServiceTimer,
        world: &mut World,
    ) -> Option<ServerEvent> {
        let connection = connections.get_mut(id).ok()?;
        let peer = Peer { id, slot: connection.slot };
        self.lent.clear();
        if let Some(data) = connection.pending.join_data.take() {
            self.lent.set(&data);
            return Some(ServerEvent::Join(peer));
        }
        if std::mem::take(&mut connection.pending.connected) {
            self.lent.set(&std::mem::take(&mut connection.pending.unasked_join_data));
            return Some(ServerEvent::Connected(peer));
        }
        if std::mem::take(&mut connection.pending.ready) {
            return Some(ServerEvent::Ready(peer));
        }
        if let Some((command, words)) =
            connection.commands.take(timer.now(), world, connection.snapshots.tick())
        {
            self.command_binding.lend(words, UNCHECKED, &mut self.lent);
            return Some(ServerEvent::Command(peer, command));
        }
        if connection.pending.skipped_messages > 0 {
            let count = std::mem::take(&mut connection.pending.skipped_messages);
            return Some(ServerEvent::MessagesSkipped { peer, count });
        }
        let channels = connection.link.channels_mut();
        let present_level = connection.feed.level_tag();
        while let Some(parsed) = channels.take_message(|route, bytes| {
            Some(Envelope::parse_tagged(bytes).map(|(level, envelope)| {
                self.lent.set(envelope.data);
                MessageInfo { from_earlier_level: level != present_level, ..MessageInfo::of(route) }
            }))
        }) {
            if channels.owes_credit() {
                timer.wake();
            }
            if let (Ok(info), Some(_)) = (parsed, peer.slot) {
                self.message_info = info;
                return Some(ServerEvent::Message { from: peer, reliable: info.delivery.is_reliable() });
            }
        }
        if let Some((transfer, content)) = channels.transfer_event().filter(|_| peer.slot.is_some()) {
            timer.wake();
            self.lent.set(&content);
            return Some(ServerEvent::Transfer(peer, transfer));
        }
        let close_reason = connection.pending.close_reason.take()?;
        self.lent.set(close_reason.text.as_bytes());
        forget(id, connections, world);
        Some(ServerEvent::Disconnected(peer, close_reason.reason))
    }
}

/// Frees all that a client held in the world, once the engine knows that it is gone.
fn forget(id: ClientId, connections: &mut ConnectionTable, world: &mut World) {
    let controlled = connections.get(id).map(|connection| connection.controlled).unwrap_or_default();
    for &entity in controlled.entities() {
        world.entities_mut().assign_controller(entity, None, connections);
    }
    world.entities_mut().forget_client(id);
    let Ok(connection) = connections.get_mut(id) else { return };
    connection.known = false;
    if let Some(slot) = connection.slot.take() {
        connections.set_slot(slot, None);
    }
}
