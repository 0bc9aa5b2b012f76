//! The table of connections, the client slots, and the queue of those with something to poll.

use std::collections::VecDeque;
use std::ops::Range;

use super::connection::{Connection, ConnectionStage};
use crate::error::{Result, error};
use crate::link::Address;
use crate::protocol::header::Controlled;
use crate::server::client_id::ClientId;
use crate::server::world::Controllers;
use crate::stats::Totals;
use crate::time::{MILLISECOND, Micros};

/// A client that runs speaks every 250 ms, so this is two keep-alives missed.
pub const DEAD_SILENCE: Micros = 600 * MILLISECOND;

pub struct ConnectionTable {
    connections: Vec<Option<Box<Connection>>>,
    /// The holder of each client slot.
    slots: Vec<Option<ClientId>>,
    to_poll: VecDeque<ClientId>,
    sessions: u64,
    /// Of the connections that are gone, and of all joins.
    past: Totals,
}

impl ConnectionTable {
    pub fn new(max_clients: u32) -> Self {
        Self {
            connections: Vec::new(),
            slots: vec![None; max_clients as usize],
            to_poll: VecDeque::new(),
            sessions: 0,
            past: Totals::default(),
        }
    }

    /// One more than the highest index that a connection has had.
    #[inline]
    pub fn len(&self) -> usize {
        self.connections.len()
    }

    /// Every index's connection, for workers to divide among them.
    #[inline]
    pub fn entries_mut(&mut self) -> &mut [Option<Box<Connection>>] {
        &mut self.connections
    }

    /// The connections at these indices.
    pub fn range(&self, indices: Range<usize>) -> impl Iterator<Item = &Connection> {
        self.connections[indices].iter().flatten().map(|connection| &**connection)
    }

    /// The holder of each client slot.
    pub fn slots(&self) -> &[Option<ClientId>] {
        &self.slots
    }

    pub fn set_slot(&mut self, slot: u32, holder: Option<ClientId>) {
        self.past.joins += u64::from(holder.is_some());
        self.slots[slot as usize] = holder;
    }

    pub fn past_totals(&self) -> Totals {
        self.past
    }

    /// The lowest free slot, but for the `reserved` highest.
    pub fn free_slot(&self, reserved: u32) -> Option<u32> {
        let open = self.slots.len() - reserved as usize;
        self.slots[..open].iter().position(Option::is_none).map(|slot| slot as u32)
    }

    /// The first playing client after `index`, going round.
    pub fn playing_after(&self, index: usize) -> Option<ClientId> {
        let indices = (index + 1..self.len()).chain(0..self.len());
        let mut connections = indices.filter_map(|index| self.connections[index].as_deref());
        connections.find(|connection| connection.is_playing()).map(|connection| connection.id)
    }

    #[inline]
    pub fn has_any_to_poll(&self) -> bool {
        !self.to_poll.is_empty()
    }

    /// Takes the next connection from the queue that [`Self::notice`] fills.
    #[inline]
    pub fn next_to_poll(&mut self) -> Option<ClientId> {
        self.to_poll.pop_front()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Connection> {
        self.connections.iter().flatten().map(|connection| &**connection)
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Connection> {
        self.connections.iter_mut().flatten().map(|connection| &mut **connection)
    }

    /// Whether a session at this address has spoken within two keep-alives.
    pub fn has_live_peer(&self, address: Address, now: Micros) -> bool {
        let mut links = self.iter().map(|connection| &connection.link);
        links.any(|link| link.peer() == address && now - link.silent_since() < DEAD_SILENCE)
    }

    /// The id that the next connection will have.
    pub fn next_id(&self) -> ClientId {
        let index = self.connections.iter().position(Option::is_none).unwrap_or(self.connections.len());
        ClientId::new(self.sessions + 1, index)
    }

    pub fn insert(&mut self, connection: Connection) {
        let index = connection.id.index();
        self.sessions += 1;
        if index == self.connections.len() {
            self.connections.push(None);
        }
        self.connections[index] = Some(Box::new(connection));
    }

    #[inline]
    pub fn at(&mut self, index: usize) -> Option<&mut Connection> {
        self.connections.get_mut(index)?.as_deref_mut()
    }

    /// A client that the engine knows of.
    #[inline]
    pub fn get(&self, id: ClientId) -> Result<&Connection> {
        let connection = self.connections.get(id.index()).and_then(Option::as_deref);
        connection.filter(|connection| connection.id == id && connection.known).ok_or_else(|| unknown(id))
    }

    #[inline]
    pub fn get_mut(&mut self, id: ClientId) -> Result<&mut Connection> {
        self.at(id.index())
            .filter(|connection| connection.id == id && connection.known)
            .ok_or_else(|| unknown(id))
    }

    /// Queues a connection for the engine's poll, or frees it if nothing more can come of it.
    #[inline]
    pub fn notice(&mut self, index: usize) {
        let Some(connection) = self.connections.get_mut(index).and_then(Option::as_deref_mut) else { return };
        if connection.known {
            if !std::mem::replace(&mut connection.queued, true) {
                self.to_poll.push_back(connection.id);
            }
        } else if matches!(connection.stage, ConnectionStage::Closed) {
            self.remove(index);
        }
    }

    #[cold]
    fn remove(&mut self, index: usize) {
        if let Some(connection) = self.connections[index].take() {
            self.past.add(&connection.stats());
        }
    }
}

impl Controllers for ConnectionTable {
    fn controlled_by(&self, client: ClientId) -> Result<&Controlled> {
        Ok(&self.get(client)?.controlled)
    }

    fn set_control(&mut self, client: ClientId, entity: u32, occupant: u32, controls: bool) {
        let Ok(connection) = self.get_mut(client) else { return };
        if controls {
            connection.controlled.insert(entity);
        } else {
            connection.controlled.remove(entity);
        }
        connection.viewer.change_override(entity, occupant, |entry| entry.controlled = controls);
    }
}

fn unknown(id: ClientId) -> crate::Error {
    error!(NotFound, "there is no client {}; it has left, or never was", id.0)
}
