//! The engine's calls on clients: messages, rates, statistics and farewells.

use super::effects::Reach;
use super::{ClientId, ServerCore};
use crate::error::{Result, ensure};
use crate::link::{Address, Farewell, Link, Reason};
use crate::protocol::control::Wishes;
use crate::protocol::message::{Delivery, Envelope};
use crate::settings::check_rate;
use crate::stats::Stats;
use crate::visibility::{check_distance, check_position};

/// Who gets a message.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Recipients {
    /// One client.
    Client(ClientId),
    /// Every client that has a slot.
    All,
    /// Whoever sees this entity at their next snapshot, or saw it at their last. Not for reliable messages.
    ViewersOf(u32),
    /// Clients with a viewpoint within this range of this point. Beyond half the range ever fewer get it, and
    /// none whose rate is short. Not for reliable messages.
    Near([f32; 3], f32),
}

impl ServerCore {
    /// Queues a message. If any recipient's queue is full, nobody gets it.
    pub fn send(&mut self, to: Recipients, delivery: Delivery, data: &[u8]) -> Result<()> {
        self.send_with(to, delivery, false, data)
    }

    /// The same, but a client gets the message when its view time reaches the next commit.
    pub fn send_timed(&mut self, to: Recipients, delivery: Delivery, data: &[u8]) -> Result<()> {
        self.send_with(to, delivery, true, data)
    }

    pub(crate) fn send_with(
        &mut self,
        to: Recipients,
        delivery: Delivery,
        timed: bool,
        data: &[u8],
    ) -> Result<()> {
        let envelope = Envelope { tick: self.shared.world.at.tick + 1, timed, data };
        self.queue(to, delivery, &envelope)?;
        if let Some(recorder) = self.recorder.as_mut().filter(|_| !matches!(to, Recipients::Client(_))) {
            recorder.tape.message(delivery == Delivery::Reliable, &envelope);
        }
        Ok(())
    }

    fn queue(&mut self, to: Recipients, delivery: Delivery, envelope: &Envelope<'_>) -> Result<()> {
        let config = &self.shared.config;
        envelope.check_size(
            delivery,
            config.max_message,
            Link::chunk_size_for(config.datagram_size as usize),
        )?;
        let indices = match to {
            Recipients::Client(client) => {
                let connection = self.roster.get(client)?;
                ensure!(connection.slot.is_some(), State, "client {} has not been accepted", client.0);
                client.index()..client.index() + 1
            }
            Recipients::All => 0..self.roster.connections.len(),
            Recipients::ViewersOf(slot) => {
                self.type_of(slot)?;
                return self.shared.effects.push(Reach::Viewers(slot), delivery, envelope);
            }
            Recipients::Near(position, range) => {
                check_position(position).and_then(|()| check_distance("range", range))?;
                return self.shared.effects.push(Reach::Near(position, range), delivery, envelope);
            }
        };
        let connections = &mut self.roster.connections[indices];
        for connection in connections.iter().flatten().filter(|connection| connection.is_admitted()) {
            envelope.check_room(delivery, &connection.link).map_err(|error| match to {
                Recipients::Client(_) => error,
                _ => error.within(format_args!("client {}", connection.id.0)),
            })?;
        }
        for connection in connections.iter_mut().flatten().filter(|connection| connection.is_admitted()) {
            envelope.send(self.now, delivery, &mut connection.link);
        }
        self.deadline = self.now;
        Ok(())
    }

    /// Sets one client's caps on bytes and snapshots a second; 0 is the config's rate, and every tick.
    /// The client may ask for less.
    pub fn set_rate(&mut self, client: ClientId, rate: u32, snapshot_rate: u32) -> Result<()> {
        check_rate(rate)?;
        let connection = self.roster.get_mut(client)?;
        connection.limits = Wishes { rate, snapshot_rate };
        connection.apply_rates(&self.shared);
        Ok(())
    }

    /// Removes a client, after delivering its queued messages for up to a second.
    pub fn kick(&mut self, client: ClientId, text: &str) -> Result<()> {
        self.dismiss(client, Farewell::new(Reason::Kicked, text))
    }

    pub(super) fn dismiss(&mut self, client: ClientId, farewell: Farewell) -> Result<()> {
        self.roster.get_mut(client)?.close(self.now, farewell);
        self.roster.notice(client.index());
        self.deadline = self.now;
        Ok(())
    }

    /// The client in each occupied slot, in slot order.
    pub fn clients(&self) -> impl Iterator<Item = ClientId> {
        self.roster.slots.iter().flatten().copied()
    }

    /// Where a client's datagrams go.
    pub fn client_address(&self, client: ClientId) -> Result<Address> {
        Ok(self.roster.get(client)?.link.peer)
    }

    /// The figures of one client's connection.
    pub fn stats(&self, client: ClientId) -> Result<Stats> {
        let connection = self.roster.get(client)?;
        let counts = connection.snapshots.counts;
        Ok(Stats {
            snapshots: counts.snapshots,
            deferred: counts.deferred,
            snapshot_bytes: counts.bits / 8,
            command_bytes: connection.command_bits / 8,
            datagrams_dropped: self.dropped,
            send_failures: self.send_failures,
            ..Stats::of(&connection.link)
        })
    }
}
