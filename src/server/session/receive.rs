//! Routes each datagram that arrives: to the acceptor, to a connection, or to the engine as a foreign one.

use super::accept::Acceptor;
use super::command_queue::CommandQueue;
use super::connection::{ConnectionStage, PathChallenge};
use super::connection_table::ConnectionTable;
use super::timer::ServiceTimer;
use crate::error::{Malformed, Parsed, require};
use crate::link::{Address, CloseReason, Foreign, Inbound, Outbound, Plain, Reason, connection_id, kind};
use crate::protocol::commands::CommandList;
use crate::protocol::control::Request;
use crate::server::client_id::ClientId;
use crate::server::learning::Learner;
use crate::server::world::World;
use crate::time::{Micros, SECOND};

/// The least time between two challenges, so that not every datagram from a new address earns one.
const CHALLENGE_INTERVAL: Micros = SECOND / 20;

/// What one datagram is decoded into. The memory is kept for the next.
#[derive(Default)]
pub struct ReceiveBuffers {
    plain: Plain,
    inbound: Inbound,
    commands: CommandList,
}

/// All that one datagram can touch, borrowed while it is taken.
pub struct DatagramRouter<'a> {
    pub buffers: &'a mut ReceiveBuffers,
    pub connections: &'a mut ConnectionTable,
    pub acceptor: &'a mut Acceptor,
    pub timer: &'a mut ServiceTimer,
    pub foreign: &'a mut Foreign,
    pub outbound: &'a mut Outbound,
    pub world: &'a World,
    pub learner: &'a mut Learner,
}

impl DatagramRouter<'_> {
    #[inline]
    pub fn take_datagram(&mut self, at: Micros, from: Address, datagram: &[u8]) -> Parsed<()> {
        match *datagram.first().ok_or(Malformed)? {
            first if kind::is_data(first) => self.take_session_datagram(at, from, datagram),
            kind::FRAGMENT => self.take_fragment(at, from, datagram),
            kind::HELLO => self.acceptor.take_hello(
                from,
                datagram,
                self.connections,
                self.timer,
                self.world,
                self.learner,
                &mut self.outbound.outbox,
            ),
            kind::QUERY if self.world.config().answers_queries => self.acceptor.answer_query(
                self.timer.now(),
                from,
                datagram,
                self.connections,
                self.world,
                &mut self.outbound.outbox,
            ),
            first if kind::is_foreign(first) && self.world.config().takes_foreign => {
                self.foreign.push(from, datagram)
            }
            _ => Err(Malformed),
        }
    }

    #[inline(never)]
    fn take_fragment(&mut self, at: Micros, from: Address, fragment: &[u8]) -> Parsed<()> {
        let connection = self.connections.at(connection_id(fragment)? as u16 as usize).ok_or(Malformed)?;
        require(connection.link.peer() == from)?;
        match connection.link.reassemble(fragment)? {
            Some(datagram) => self.take_session_datagram(at, from, &datagram),
            None => Ok(()),
        }
    }

    #[inline]
    fn take_session_datagram(&mut self, at: Micros, from: Address, datagram: &[u8]) -> Parsed<()> {
        let wire_id = connection_id(datagram)?;
        let index = wire_id as u16 as usize;
        let Some(connection) = self.connections.at(index).filter(|connection| connection.wire_id == wire_id)
        else {
            return self.acceptor.reset(
                self.timer.now(),
                from,
                wire_id,
                datagram,
                self.connections,
                &mut self.outbound.outbox,
            );
        };
        require(!matches!(connection.stage, ConnectionStage::Closed))?;
        let (opened, mut reader) = connection.link.open(datagram, &mut self.buffers.plain)?;
        let has_moved = from != connection.link.peer();
        require(opened.newest || !has_moved)?;
        let command_bits = connection.read(
            self.world,
            &opened,
            &mut reader,
            &mut self.buffers.inbound,
            &mut self.buffers.commands,
        )?;

        connection.link.accept(at, &opened, &mut self.buffers.inbound);
        connection.take_outcomes(&self.buffers.inbound.outcomes);
        if opened.has_payload() {
            connection.take_commands(at, self.world, &self.buffers.commands);
            if self.learner.samples(connection.id) && connection.is_playing() {
                self.learner.sample_commands(self.world, &self.buffers.commands);
            }
            connection.command_bits += command_bits as u64;
        }
        let has_content = opened.has_payload() || opened.has_frames();
        if let Some(close_reason) = self.buffers.inbound.frames.close.take() {
            if connection.is_open() {
                connection.link.send_close(self.timer.now(), &close_reason, self.outbound);
            }
            connection.end(close_reason.told_by_client());
        }
        self.timer.wake_by(connection.link.deadline(self.timer.now()));
        if connection.has_control_to_send(self.world, self.learner.offer())
            || connection.link.channels().has_transfers()
        {
            self.timer.wake();
        }
        if has_moved {
            self.challenge_path(index, from);
        }
        if opened.has_frames() {
            self.take_requests(index);
        }
        if has_content {
            self.connections.notice(index);
        }
        Ok(())
    }

    #[inline(never)]
    fn take_requests(&mut self, index: usize) {
        self.timer.wake();
        while let Some(connection) = self.connections.at(index)
            && let Some(bytes) = connection.link.channels_mut().take_control()
        {
            let id = connection.id;
            if connection.is_open()
                && Request::parse(&bytes).and_then(|request| self.take_request(id, request)).is_err()
                && let Some(connection) = self.connections.at(index)
            {
                connection.close(
                    self.timer.now(),
                    CloseReason::new(Reason::Protocol, "a control message is malformed or out of turn"),
                );
            }
        }
    }

    fn take_request(&mut self, id: ClientId, request: Request<'_>) -> Parsed<()> {
        let connection = self.connections.at(id.index()).ok_or(Malformed)?;
        match (request, &connection.stage) {
            (Request::Join { timeout, data }, ConnectionStage::Joining { .. }) => {
                connection.link.set_peer_timeout(timeout);
                connection.stage = ConnectionStage::Reconnecting;
                self.acceptor.take_join(id, data, self.connections, self.timer, self.world);
            }
            (Request::Installed { model }, _) => {
                connection.model =
                    connection.offered.take_if(|offered| offered.id == model).ok_or(Malformed)?
            }
            (Request::Predict(set), _) => connection.snapshots.set_predicted(set),
            (Request::Rates(requested), _) => {
                connection.requested = requested;
                connection.apply_rates(self.world);
            }
            (Request::Ready { epoch, first_command }, ConnectionStage::Loading)
                if epoch == self.world.epoch() =>
            {
                require((connection.commands.expected()..1 << 62).contains(&first_command))?;
                connection.commands = CommandQueue::new(first_command);
                connection.stage = ConnectionStage::Playing;
                connection.pending.ready = true;
            }
            (Request::Ready { epoch, .. }, ConnectionStage::Loading | ConnectionStage::Playing)
                if epoch < self.world.epoch() => {}
            _ => return Err(Malformed),
        }
        Ok(())
    }

    /// Follows a client to a new address once a challenge sent there has been answered from there.
    #[inline(never)]
    fn challenge_path(&mut self, index: usize, from: Address) {
        let Some(connection) = self.connections.at(index) else { return };
        let now = self.timer.now();
        let earlier = connection.path_challenge.filter(|challenge| challenge.address == from);
        if earlier.is_some_and(|challenge| self.buffers.inbound.frames.response == Some(challenge.token)) {
            connection.link.migrate(now, from);
            connection.path_challenge = None;
        } else if connection
            .path_challenge
            .is_none_or(|challenge| now - challenge.sent_at >= CHALLENGE_INTERVAL)
        {
            let token = match earlier {
                Some(challenge) => challenge.token,
                None => self.acceptor.challenge_token(from, connection.id, now),
            };
            connection.path_challenge = Some(PathChallenge { address: from, token, sent_at: now });
            connection.link.send_challenge(now, from, token, self.outbound);
        }
    }
}
