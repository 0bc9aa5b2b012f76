//! Datagrams on their way in: handshakes, joins, and the sessions' own traffic.

use std::sync::Arc;

use super::connection::{Connection, Stage};
use super::inbox::Inbox;
use super::learner::Edition;
use super::{ClientId, ServerCore};
use crate::error::{Malformed, Parsed, require};
use crate::link::{
    Address, Farewell, Hello, Lane, Link, LinkConfig, Reason, ServerStatus, Side, Terms, connection_id, kind,
};
use crate::protocol::control::{LARGEST_REQUEST, Order, Request};
use crate::time::{Micros, SECOND};

/// Sessions that have no client slot, in all and from one host.
const MAX_UNSEATED: usize = 256;
const MAX_UNSEATED_PER_HOST: usize = 32;
/// Key exchanges a second; each takes a few hundred microseconds.
const HANDSHAKE_RATE: Micros = 500;
const QUERY_RATE: Micros = 200;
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
                && (*earlier, connection.link.peer) == (hello, from)
            {
                outbox.push(from, &[welcome]);
                return Ok(());
            }
            unseated += 1;
            from_host += usize::from(connection.link.peer.host() == from.host());
        }
        require(unseated < MAX_UNSEATED && from_host < MAX_UNSEATED_PER_HOST)?;
        require(self.handshakes.allows(self.now, HANDSHAKE_RATE))?;

        let (id, config) = (self.roster.next_id(), &self.shared.config);
        let [low, high] = self.responder.unpredictable(&[&id.0.to_le_bytes()]);
        let wire_id = u32::from(u16::from_le_bytes([low, high])) << 16 | id.index() as u32;
        let terms = Terms { connection: wire_id, datagram_size: config.datagram_size as u16 };
        let (cipher, welcome) = self.responder.welcome(&hello, terms)?;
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
            Stage::Joining { hello, welcome, since: self.now },
            builtin,
        ));
        self.deadline = self.now;
        Ok(())
    }

    #[inline]
    fn take_session_datagram(&mut self, at: Micros, from: Address, datagram: &[u8]) -> Parsed<()> {
        let wire_id = connection_id(datagram)?;
        let index = wire_id as u16 as usize;
        let connection =
            self.roster.at(index).filter(|connection| connection.wire_id == wire_id).ok_or(Malformed)?;
        require(!matches!(connection.stage, Stage::Closed))?;
        let (opened, mut reader) = connection.link.open(datagram, &mut self.plain)?;
        let has_moved = from != connection.link.peer;
        require(opened.newest || !has_moved)?;
        let command_bits =
            connection.read(&self.shared, &opened, &mut reader, &mut self.inbound, &mut self.commands)?;

        connection.link.accept(at, &opened, &mut self.inbound);
        connection.take_fates(&self.shared, &self.inbound.fates);
        if opened.has_payload() {
            connection.inbox.accept(at, &self.shared, &self.commands);
            if self.shared.sampled == Some(connection.id) {
                self.learner.sample_commands(&self.shared.protocol, &self.commands);
            }
            connection.command_bits += command_bits as u64;
        }
        let has_news = opened.has_payload() || opened.has_frames();
        if let Some(farewell) = self.inbound.frames.close.take() {
            if connection.is_open() {
                connection.link.send_close(self.now, &farewell, &mut self.workers[0].outbound);
            }
            connection.end(farewell.told_by_client());
        }
        self.deadline = self.deadline.min(connection.link.deadline(self.now, false));
        if connection.has_orders(&self.shared) || connection.link.has_transfers() {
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
            && let Some(bytes) = connection.link.take(Lane::Control)
        {
            let id = connection.id;
            if connection.is_open()
                && Request::parse(&bytes).and_then(|request| self.take_request(id, request)).is_err()
                && let Some(connection) = self.roster.at(index)
            {
                connection.close(
                    self.now,
                    Farewell::new(Reason::Protocol, "a control message is malformed or out of turn"),
                );
            }
        }
    }

    fn take_request(&mut self, id: ClientId, request: Request<'_>) -> Parsed<()> {
        let open_slot = matches!(request, Request::Join { .. }).then(|| self.free_slot()).flatten();
        let connection = self.roster.at(id.index()).ok_or(Malformed)?;
        match (request, &connection.stage) {
            (Request::Join { data }, Stage::Joining { .. }) => match (&self.shutdown, open_slot) {
                (Some(farewell), _) => connection.close(self.now, farewell.clone()),
                _ if self.shared.config.approves_joins => {
                    (connection.stage, connection.known, connection.news.join_data) =
                        (Stage::Asking, true, Some(data.to_vec()));
                }
                (None, Some(slot)) => {
                    connection.news.greeting = data.to_vec();
                    self.admit(id, slot);
                }
                (None, None) => connection.close(self.now, Farewell::new(Reason::Full, "the server is full")),
            },
            (Request::Installed { model }, _) => {
                connection.edition =
                    connection.offered.take_if(|offered| offered.id == model).ok_or(Malformed)?
            }
            (Request::Wishes(wishes), _) => {
                connection.wishes = wishes;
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

    /// Gives a joining client a free slot, and sends it what it needs to load.
    pub(super) fn admit(&mut self, id: ClientId, slot: u32) {
        let Some(connection) = self.roster.at(id.index()) else { return };
        let rules = self.shared.protocol.rules;
        (connection.slot, connection.known, connection.news.connected) = (Some(slot), true, true);
        connection.stage = Stage::Loading;
        connection.apply_rates(&self.shared);
        connection.link.open_lanes(rules.max_message as usize, self.shared.config.max_transfer);
        Order::Accept { slot, rules, schema: &self.schema_bytes }.send(&mut connection.link);
        self.roster.slots[slot as usize] = Some(id);
        self.roster.notice(id.index());
        self.deadline = self.now;
    }
}
