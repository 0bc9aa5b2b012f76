//! Datagrams outside any session: the engine's own, and the status query.

use std::collections::VecDeque;

use super::close_reason::printable;
use super::handshake::{MAGIC, PROTOCOL_VERSION};
use super::header::kind;
use super::{Address, MAX_DATAGRAM, Outbox};
use crate::error::{Parsed, Result, ensure, require};

/// Foreign datagrams that wait for the engine; more are dropped.
const MAX_WAITING: usize = 64;
const MAX_FOREIGN: usize = 2047;
/// The bytes of a server's or a level's name.
pub const MAX_NAME: usize = 63;
/// A query is padded to exceed every answer.
const QUERY_BYTES: usize = 160;

#[derive(Default)]
pub struct Foreign {
    waiting: VecDeque<(Address, Vec<u8>)>,
    spare: Vec<Vec<u8>>,
}

impl Foreign {
    pub fn push(&mut self, from: Address, datagram: &[u8]) -> Parsed<()> {
        require(self.waiting.len() < MAX_WAITING && datagram.len() <= MAX_FOREIGN)?;
        let mut buffer = self.spare.pop().unwrap_or_default();
        datagram.clone_into(&mut buffer);
        self.waiting.push_back((from, buffer));
        Ok(())
    }

    #[inline]
    pub fn pop(&mut self) -> Option<(Address, &[u8])> {
        let (from, buffer) = self.waiting.pop_front()?;
        self.spare.push(buffer);
        self.spare.last().map(|buffer| (from, &buffer[..]))
    }

    pub fn send(to: Address, datagram: &[u8], outbox: &mut Outbox) -> Result<()> {
        ensure!(
            datagram.first().is_some_and(|&first| kind::is_foreign(first)),
            Argument,
            "a foreign datagram starts with a byte outside 0x90 to 0x9f"
        );
        ensure!(datagram.len() <= MAX_DATAGRAM, Limit, "a datagram has at most {MAX_DATAGRAM} bytes");
        ensure!(outbox.has_room_for_replies(), Full, "too many datagrams wait for the transport");
        outbox.push(to, &[datagram]);
        Ok(())
    }
}

/// What a server tells anyone who asks. Nothing in it is authenticated.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ServerStatus {
    /// The server's name, with no control characters.
    pub name: String,
    /// Its level's name, likewise.
    pub level: String,
    /// The clients that have a slot.
    pub players: u16,
    /// Its slots.
    pub max_clients: u16,
    /// The version of its protocol: 1 for release 1.0, and 2 for 1.1.
    pub protocol: u8,
}

/// A well-formed status query.
pub struct StatusQuery<'a> {
    token: &'a [u8],
    /// Release 1.0 does not, and gets the answer that it knows.
    asks_for_protocol: bool,
}

impl ServerStatus {
    /// The datagram that asks; the answer repeats `token`.
    pub fn query(token: u64) -> [u8; QUERY_BYTES] {
        let mut query = [0; QUERY_BYTES];
        let head = [&[kind::QUERY][..], &MAGIC, &token.to_le_bytes(), &[PROTOCOL_VERSION]].concat();
        query[..head.len()].copy_from_slice(&head);
        query
    }

    /// Reads the answer to the query with `token`.
    pub fn parse(token: u64, datagram: &[u8]) -> Option<Self> {
        let mut rest = datagram.strip_prefix(&[kind::STATUS])?.strip_prefix(&token.to_le_bytes())?;
        let mut count = || Some(u16::from_le_bytes(rest.split_off(..2)?.try_into().ok()?));
        let players = count()?;
        let max_clients = count()?;
        let mut text = || {
            let length = usize::from(*rest.split_off_first()?);
            Some(printable(&String::from_utf8_lossy(rest.split_off(..length)?), MAX_NAME))
        };
        let name = text()?;
        let level = text()?;
        Some(Self { name, level, players, max_clients, protocol: rest.first().copied().unwrap_or(1) })
    }

    /// Whether this library speaks the server's protocol, so that a client can join.
    pub fn is_compatible(&self) -> bool {
        self.protocol == PROTOCOL_VERSION
    }
}

impl<'a> StatusQuery<'a> {
    pub fn parse(datagram: &'a [u8]) -> Parsed<Self> {
        require(datagram.len() >= QUERY_BYTES && datagram[1..].starts_with(&MAGIC))?;
        Ok(Self { token: &datagram[4..12], asks_for_protocol: datagram[12] != 0 })
    }

    pub fn answer(&self, to: Address, [name, level]: [&str; 2], counts: [usize; 2], outbox: &mut Outbox) {
        let counts = counts.map(|count| (count as u16).to_le_bytes());
        let lengths = [name, level].map(|text| [text.len() as u8]);
        let protocol: &[u8] = if self.asks_for_protocol { &[PROTOCOL_VERSION] } else { &[] };
        outbox.push(
            to,
            &[
                &[kind::STATUS],
                self.token,
                counts.as_flattened(),
                &lengths[0],
                name.as_bytes(),
                &lengths[1],
                level.as_bytes(),
                protocol,
            ],
        );
    }
}

pub fn check_name(what: &str, name: &str) -> Result<()> {
    ensure!(
        printable(name, MAX_NAME) == name,
        Argument,
        "{what} has at most {MAX_NAME} bytes, and no control characters"
    );
    Ok(())
}
