//! Datagrams on their way in: handshakes, joins, and the sessions' own traffic.

use std::sync::Arc;

use super::connection::{Connection, Stage};
use super::inbox::Inbox;
use super::learner::Edition;
use super::{ClientId, ServerCore};
use crate::error::{Malformed, Parsed, require};
use crate::link::{
    Address, CloseReason, Hello, Link, LinkConfig, Reason, ServerStatus, Side, Silence, connection_id, kind,
};
use crate::protocol::control::{LARGEST_REQUEST, Request, ServerControl};
use crate::time::{Micros, SECOND};

/// Sessions that have no client slot, in all and from one host.
const MAX_UNSEATED: usize = 256;
const MAX_UNSEATED_PER_HOST: usize = 32;
/// Key exchanges a second; each takes a few hundred microseconds.
const HANDSHAKE_RATE: Micros = 500;
const QUERY_RATE: Micros = 200;
/// Resets a second; each takes one keyed hash. A full server of the largest size tells all its clients in two seconds.
const RESET_RATE: Micros = 10_000;
const PROBE_INTERVAL: Micros = SECOND / 20;

/// Allows a steady rate, and a burst of a fraction of a second's worth.
#[derive(Default)]
pub struct Throttle {
    busy_until: Micros,
}

impl Throttle {
    pub fn allows(&mut self, now: Micros, per_second: Micros) -> bool {
        let allowed = self.busy_until - now < SECOND / 4;
        if allowed {
            self.busy_until = self.busy_until.max(now) + SECOND / per_second;
        }
        allowed
    }
}

impl ServerCore {
    #[inline]
    pub(super) fn take_datagram(&mut self, at: Micros, from: Address, datagram: &[u8]) -> Parsed<()> {
        match *datagram.first().ok_or(Malformed)? {
            first if kind::is_data(first) => self.take_session_datagram(at, from, datagram),
            kind::FRAGMENT => self.take_fragment(at, from, datagram),
            kind::HELLO => match self.responder.examine(
                self.now,
                from,
                datagram,
                &mut self.workers[0].outbound.outbox,
            )? {
                Some(hello) => self.welcome(from, hello),
                None => Ok(()),
            },
            kind::QUERY if self.shared.config.answers_queries => self.answer_query(from, datagram),
            first if kind::is_foreign(first) && self.shared.config.takes_foreign => {
                self.foreign.push(from, datagram)
            }
            _ => Err(Malformed),
        }
    }

    fn answer_query(&mut self, from: Address, datagram: &[u8]) -> Parsed<()> {
        let (token, outbox) = (ServerStatus::token_of(datagram)?, &mut self.workers[0].outbound.outbox);
        require(outbox.has_room_for_replies() && self.queries.allows(self.now, QUERY_RATE))?;
        let counts = [self.roster.slots.iter().flatten().count(), self.roster.slots.len()];
        ServerStatus::answer(
            from,
            token,
            [&self.shared.config.name, &self.shared.level.name],
            counts,
            outbox,
        );
        Ok(())
    }

    /// Follows a client to a new address once a challenge sent there has been answered from there.
    fn probe(&mut self, index: usize, from: Address) {
        let Some(connection) = self.roster.at(index) else { return };
        let earlier = connection.probe.filter(|(address, ..)| *address == from);
        if earlier.is_some_and(|(_, token, _)| self.inbound.frames.response == Some(token)) {
            connection.link.migrate(self.now, from);
            connection.probe = None;
        } else if connection.probe.is_none_or(|(.., sent_at)| self.now - sent_at >= PROBE_INTERVAL) {
            let fresh = || {
                u64::from_le_bytes(self.responder.unpredictable(&[
                    from.bytes(),
                    &connection.id.0.to_le_bytes(),
                    &self.now.to_le_bytes(),
                ]))
            };
            let token = earlier.map_or_else(fresh, |(_, token, _)| token);
            connection.probe = Some((from, token, self.now));
            connection.link.send_challenge(self.now, from, token, &mut self.workers[0].outbound);
        }
    }

    fn welcome(&mut self, from: Address, hello: Hello) -> Parsed<()> {
        let outbox = &mut self.workers[0].outbound.outbox;
        let (mut unseated, mut from_host) = (0, 0);
        for connection in self.roster.iter().filter(|connection| connection.slot.is_none()) {
            if let Stage::Joining { hello: earlier, welcome, .. } = &connection.stage
                && (*earlier, connection.link.peer()) == (hello, from)
            {
                outbox.push(from, &[welcome]);
                return Ok(());
            }
            unseated += 1;
            from_host += usize::from(connection.link.peer().host() == from.host());
        }
        require(unseated < MAX_UNSEATED && from_host < MAX_UNSEATED_PER_HOST)?;
        require(self.handshakes.allows(self.now, HANDSHAKE_RATE))?;

        let (id, config) = (self.roster.next_id(), &self.shared.config);
        let [low, high] = self.responder.unpredictable(&[&id.0.to_le_bytes()]);
        let wire_id = u32::from(u16::from_le_bytes([low, high])) << 16 | id.index() as u32;
        let (cipher, terms, welcome) =
            self.responder.welcome(&hello, from, wire_id, config.datagram_size as u16)?;
        outbox.push(from, &[&welcome]);
        let link_config = LinkConfig {
            side: Side::Server,
            rate: config.rate,
            packet_interval: SECOND / Micros::from(config.packet_rate),
            largest_control: LARGEST_REQUEST,
        };
        let builtin = Edition { id: 0, model: Arc::clone(&self.shared.builtin) };
        let link = Link::new(self.now, from, cipher, terms, link_config);
        self.roster.insert(Connection::new(
            id,
            wire_id,
            link,
            Stage::Joining { hello, welcome, waited: Silence::new(self.now) },
            builtin,
        ));
        self.deadline = self.now;
        Ok(())
    }

    fn take_fragment(&mut self, at: Micros, from: Address, fragment: &[u8]) -> Parsed<()> {
        let connection = self.roster.at(connection_id(fragment)? as u16 as usize).ok_or(Malformed)?;
        require(connection.link.peer() == from)?;
        match connection.link.reassemble(fragment)? {
            Some(datagram) => self.take_session_datagram(at, from, &datagram),
            None => Ok(()),
        }
    }

    /// Tells a client that its session is not here. Its datagram still counts as dropped.
    #[cold]
    fn reset(&mut self, from: Address, wire_id: u32, datagram: &[u8]) -> Parsed<()> {
        require(self.resets.as_mut().is_some_and(|resets| resets.allows(self.now, RESET_RATE)))?;
        // Noise from a live client's address is not a lost session.
        require(!self.roster.has_live_peer(from, self.now))?;
        self.responder.reset(from, wire_id, datagram, &mut self.workers[0].outbound.outbox)?;
        Err(Malformed)
    }

    #[inline]
    fn take_session_datagram(&mut self, at: Micros, from: Address, datagram: &[u8]) -> Parsed<()> {
        let wire_id = connection_id(datagram)?;
        let index = wire_id as u16 as usize;
        let Some(connection) = self.roster.at(index).filter(|connection| connection.wire_id == wire_id)
        else {
            return self.reset(from, wire_id, datagram);
        };
        require(!matches!(connection.stage, Stage::Closed))?;
        let (opened, mut reader) = connection.link.open(datagram, &mut self.plain)?;
        let has_moved = from != connection.link.peer();
        require(opened.newest || !has_moved)?;
        let command_bits =
            connection.read(&self.shared, &opened, &mut reader, &mut self.inbound, &mut self.commands)?;

        connection.link.accept(at, &opened, &mut self.inbound);
        connection.take_outcomes(&self.shared, &self.inbound.outcomes);
        if opened.has_payload() {
            connection.inbox.accept(at, &self.shared, &self.commands);
            if self.shared.sampled == Some(connection.id) {
                self.learner.sample_commands(&self.shared.protocol, &self.commands);
            }
            connection.command_bits += command_bits as u64;
        }
        let has_news = opened.has_payload() || opened.has_frames();
        if let Some(close_reason) = self.inbound.frames.close.take() {
            if connection.is_open() {
                connection.link.send_close(self.now, &close_reason, &mut self.workers[0].outbound);
            }
            connection.end(close_reason.told_by_client());
        }
        self.deadline = self.deadline.min(connection.link.deadline(self.now));
        if connection.has_control_to_send(&self.shared) || connection.link.channels().has_transfers() {
            self.deadline = self.now;
        }
        if has_moved {
            self.probe(index, from);
        }
        if opened.has_frames() {
            self.take_requests(index);
        }
        if has_news {
            self.roster.notice(index);
        }
        Ok(())
    }

    fn take_requests(&mut self, index: usize) {
        self.deadline = self.now;
        while let Some(connection) = self.roster.at(index)
            && let Some(bytes) = connection.link.channels_mut().take_control()
        {
            let id = connection.id;
            if connection.is_open()
                && Request::parse(&bytes).and_then(|request| self.take_request(id, request)).is_err()
                && let Some(connection) = self.roster.at(index)
            {
                connection.close(
                    self.now,
                    CloseReason::new(Reason::Protocol, "a control message is malformed or out of turn"),
                );
            }
        }
    }

    fn take_request(&mut self, id: ClientId, request: Request<'_>) -> Parsed<()> {
        let connection = self.roster.at(id.index()).ok_or(Malformed)?;
        match (request, &connection.stage) {
            (Request::Join { timeout, data }, Stage::Joining { .. }) => {
                connection.link.set_peer_timeout(timeout);
                connection.stage = Stage::Redialling;
                if !self.hold_redial(id, data) {
                    self.take_join(id, data);
                }
            }
            (Request::Installed { model }, _) => {
                connection.edition =
                    connection.offered.take_if(|offered| offered.id == model).ok_or(Malformed)?
            }
            (Request::Rates(requested), _) => {
                connection.requested = requested;
                connection.apply_rates(&self.shared);
            }
            (Request::Ready { epoch, first_command }, Stage::Loading) if epoch == self.shared.epoch => {
                require((connection.inbox.expected()..1 << 62).contains(&first_command))?;
                connection.inbox = Inbox::new(first_command);
                (connection.stage, connection.news.ready) = (Stage::Playing, true);
            }
            (Request::Ready { epoch, .. }, Stage::Loading | Stage::Playing) if epoch < self.shared.epoch => {}
            _ => return Err(Malformed),
        }
        Ok(())
    }

    /// Asks the engine about a join, or admits it, or turns it away.
    pub(super) fn take_join(&mut self, id: ClientId, data: &[u8]) {
        let open_slot = self.free_slot();
        let Some(connection) = self.roster.at(id.index()) else { return };
        match (&self.shutdown, open_slot) {
            (Some(close_reason), _) => connection.close(self.now, close_reason.clone()),
            _ if self.shared.config.approves_joins => {
                connection.stage = Stage::Asking;
                connection.known = true;
                connection.news.join_data = Some(data.to_vec());
                self.roster.notice(id.index());
            }
            (None, Some(slot)) => {
                connection.news.greeting = data.to_vec();
                self.admit(id, slot);
            }
            (None, None) => connection.close(self.now, CloseReason::new(Reason::Full, "the server is full")),
        }
    }

    /// Gives a joining client a free slot, and sends it what it needs to load.
    pub(super) fn admit(&mut self, id: ClientId, slot: u32) {
        let Some(connection) = self.roster.at(id.index()) else { return };
        let rules = self.shared.protocol.rules;
        (connection.slot, connection.known, connection.news.connected) = (Some(slot), true, true);
        connection.stage = Stage::Loading;
        connection.apply_rates(&self.shared);
        connection.link.channels_mut().open(rules.max_message as usize, self.shared.config.max_transfer);
        let loading_timeout = self.shared.config.loading_timeout;
        ServerControl::Accept { slot, rules, loading_timeout, schema: &self.schema_bytes }
            .send(&mut connection.link);
        connection.announce_level(self.now, &self.shared);
        self.roster.slots[slot as usize] = Some(id);
        self.roster.notice(id.index());
        self.deadline = self.now;
    }
}
