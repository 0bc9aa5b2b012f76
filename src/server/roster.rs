//! The table of connections, the client slots, and the queue of those with something to poll.

use std::collections::VecDeque;

use super::connection::{Connection, Stage};
use super::redial::DEAD_SILENCE;
use crate::error::{Result, error};
use crate::link::Address;
use crate::time::Micros;

/// Names one session. It never names another, even after the client has gone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[repr(transparent)]
pub struct ClientId(pub u64);

impl ClientId {
    const INDEX_BITS: u32 = 16;

    #[inline]
    pub(crate) fn index(self) -> usize {
        self.0 as u16 as usize
    }
}

pub struct Roster {
    pub connections: Vec<Option<Box<Connection>>>,
    /// The holder of each client slot.
    pub slots: Vec<Option<ClientId>>,
    pub to_poll: VecDeque<ClientId>,
    sessions: u64,
}

impl Roster {
    pub fn new(max_clients: u32) -> Self {
        Self {
            connections: Vec::new(),
            slots: vec![None; max_clients as usize],
            to_poll: VecDeque::new(),
            sessions: 0,
        }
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
        ClientId((self.sessions + 1) << ClientId::INDEX_BITS | index as u64)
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
        } else if matches!(connection.stage, Stage::Closed) {
            self.connections[index] = None;
        }
    }
}

fn unknown(id: ClientId) -> crate::Error {
    error!(NotFound, "there is no client {}; it has left, or never was", id.0)
}
