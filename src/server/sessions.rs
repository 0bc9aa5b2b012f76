//! The engine's calls on clients: messages, rates, statistics and farewells.

use super::{ClientId, ServerCore};
use crate::error::{Result, ensure};
use crate::link::{Address, Farewell, Link, Reason};
use crate::protocol::message::{Delivery, Envelope};
use crate::stats::Stats;

/// Who gets a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Recipients {
    /// One client.
    Client(ClientId),
    /// Every client that has a slot.
    All,
}

impl ServerCore {
    /// Queues a message. If any recipient's queue is full, nobody gets it.
    pub fn send(&mut self, to: Recipients, delivery: Delivery, data: &[u8]) -> Result<()> {
        let envelope = Envelope { tick: self.shared.world.at.tick + 1, timed: false, data };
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

    /// Removes a client, after delivering its queued messages for up to a second.
    pub fn kick(&mut self, client: ClientId, text: &str) -> Result<()> {
        self.roster.get_mut(client)?.close(self.now, Farewell::new(Reason::Kicked, text));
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
            datagrams_dropped: self.dropped,
            ..Stats::of(&connection.link)
        })
    }
}
