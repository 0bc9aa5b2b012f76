//! The client's datagrams: the handshake, the server's orders and snapshots in; commands and acks out.

use super::events::News;
use super::game::Game;
use super::view::{LAG_LOST, LAG_SAMPLES};
use super::{ClientCore, Phase};
use crate::endpoint::{Endpoint, Health};
use crate::error::{Malformed, Parsed, require};
use crate::link::{Address, Closing, Farewell, Lane, Link, LinkConfig, Outbox, Progress, Reason, Side, kind};
use crate::protocol::MAX_MESSAGE;
use crate::protocol::control::{LARGEST_ORDER, Order, Request, Wishes};
use crate::protocol::record::End;
use crate::protocol::tape::{Datagram, Tape};
use crate::settings::DEFAULT_RATE;
use crate::time::{MILLISECOND, Micros, SECOND};

impl ClientCore {
    fn take_handshake(&mut self, from: Address, datagram: &[u8]) -> Parsed<()> {
        let Phase::Connecting { initiator, servers } = &mut self.phase else { return Err(Malformed) };
        let progress = initiator.handle(datagram)?;
        // Of the addresses that a name resolved to, keep the first that answers.
        let server = if servers.contains(&from) { from } else { servers[0] };
        *servers = vec![server];
        self.deadline = self.now;
        match progress {
            Progress::Waiting => {}
            Progress::Failed(farewell) => self.end(farewell),
            Progress::Done { cipher, terms, server_key } => {
                let config = LinkConfig {
                    side: Side::Client,
                    rate: DEFAULT_RATE,
                    packet_interval: SECOND / Micros::from(self.config.packet_rate),
                    largest_control: LARGEST_ORDER,
                };
                let link = self.link.insert(Link::new(self.now, server, cipher, terms, config));
                link.open_lanes(MAX_MESSAGE, self.config.max_transfer);
                Request::Wishes(Wishes { rate: self.config.rate, snapshot_rate: self.config.snapshot_rate })
                    .send(link);
                Request::Join { data: &self.config.join_data }.send(link);
                (self.phase, self.server_key) = (Phase::Open, server_key);
            }
        }
        Ok(())
    }

    #[inline]
    fn take_session_datagram(&mut self, at: Micros, datagram: &[u8]) -> Parsed<()> {
        let link = self.link.as_mut().filter(|_| !matches!(self.phase, Phase::Closed)).ok_or(Malformed)?;
        let (opened, mut reader) = link.open(datagram, &mut self.plain)?;
        let (mut snapshot, body) = (None, reader.remaining() / 8);
        if opened.has_payload() {
            let game = self.game.as_mut().ok_or(Malformed)?;
            snapshot = Some(game.read_snapshot(opened.sequence, &mut reader)?);
        }
        link.read_frames(&opened, &mut reader, &mut self.inbound)?;

        link.accept(at, &opened, &mut self.inbound);
        if let Some(game) = &mut self.game {
            self.inbound.fates.iter().for_each(|fate| game.commands.on_fate(fate));
            if let Some(tape) = &mut self.tape {
                let (tick, bits) = snapshot
                    .as_ref()
                    .map_or((0, 0), |snapshot| (snapshot.header.context.at.tick, snapshot.bits));
                game.record(
                    tape,
                    Datagram {
                        sequence: opened.sequence,
                        tick,
                        ends_tick: snapshot.as_ref().is_some_and(|snapshot| snapshot.end != End::MoreParts),
                        bytes: datagram.len() as u32,
                        envelope: (datagram.len() - body) as u32,
                        snapshot: self.plain.first(bits.div_ceil(8)),
                    },
                );
            }
            if let Some(snapshot) = &snapshot {
                (0..opened.skipped.min(LAG_SAMPLES as u64))
                    .for_each(|_| game.graphs[1].push(LAG_LOST.into()));
                game.apply_snapshot(
                    at,
                    opened.sequence,
                    snapshot,
                    link.flight.round_trip.smoothed,
                    &mut self.news,
                );
            }
        }
        self.deadline = self.now;
        if opened.has_frames() {
            self.take_orders();
            if let Some(farewell) = self.inbound.frames.close.take() {
                if let (Phase::Open, Some(link)) = (&self.phase, &mut self.link) {
                    link.send_close(self.now, &farewell, &mut self.outbound);
                }
                self.end(farewell);
            }
        }
        if let (Some(tape), Some(game)) = (&mut self.tape, &self.game) {
            game.keep_keyframe(tape, &self.table);
        }
        Ok(())
    }

    fn take_orders(&mut self) {
        while let Some(bytes) = self.link.as_mut().and_then(|link| link.take(Lane::Control)) {
            if matches!(self.phase, Phase::Open)
                && Order::parse(&bytes).and_then(|order| self.take_order(order)).is_err()
            {
                self.close(Farewell::new(Reason::Protocol, "a control message is malformed or out of turn"));
            }
        }
    }

    fn take_order(&mut self, order: Order<'_>) -> Parsed<()> {
        let link = self.link.as_mut().ok_or(Malformed)?;
        // The table is recorded as it takes effect.
        if let (Some(tape), Order::Model { .. } | Order::Level { .. }) =
            (self.tape.as_mut().filter(|tape| tape.has_begun()), &order)
        {
            tape.order(&order);
        }
        match (order, &mut self.game) {
            (Order::Accept { slot, rules, schema }, None) => {
                match Game::new(&self.config, slot, rules, schema) {
                    Ok(game) => {
                        (self.game, self.news.connected) = (Some(game), true);
                        self.set_profiling(self.profiling);
                    }
                    Err(error) => self.close(Farewell::new(Reason::Schema, error.message())),
                }
            }
            (Order::Model { id, whole, patch }, Some(game)) => {
                // A server sends the next model only after this one is confirmed.
                require(link.queued_bytes(Lane::Control) < LARGEST_ORDER / 64)?;
                game.install(id, whole, patch)?;
                Request::Installed { model: id }.send(link);
            }
            (Order::Table(update), Some(_)) => self.table.receive(update)?,
            (Order::Level { epoch, level }, Some(game)) => {
                require(epoch > game.epoch && link.queued_bytes(Lane::Control) < LARGEST_ORDER / 64)?;
                game.begin_level(&self.config, epoch, level.into_owned());
                self.news = News { connected: self.news.connected, level: true, ..News::default() };
                if !self.config.manual_ready {
                    self.try_ready();
                }
            }
            _ => return Err(Malformed),
        }
        Ok(())
    }

    /// Ends the session with a farewell to the server.
    pub(super) fn close(&mut self, farewell: Farewell) {
        match self.phase {
            Phase::Open if self.link.is_some() => {
                self.end(farewell.clone());
                (self.phase, self.deadline) = (Phase::Closing(Closing::new(self.now, farewell)), self.now);
            }
            Phase::Connecting { .. } | Phase::Open => self.end(farewell),
            Phase::Closing(_) | Phase::Closed => {}
        }
    }

    /// Ends the session without a word to the server.
    fn end(&mut self, farewell: Farewell) {
        if matches!(self.phase, Phase::Connecting { .. } | Phase::Open) {
            self.news.farewell = Some(farewell);
        }
        self.phase = Phase::Closed;
    }

    /// Sends what is due, and returns when to call again.
    fn service(&mut self) -> Micros {
        let (now, timeout) = (self.now, self.config.timeout);
        if let Phase::Connecting { initiator, servers } = &mut self.phase {
            let give_up = *self.connecting_since.get_or_insert(now) + timeout;
            if now < give_up {
                initiator.transmit(now, servers, &mut self.outbound.outbox);
                return initiator.next_send.min(give_up);
            }
            self.end(Farewell::new(
                Reason::TimedOut,
                &format!("the server did not answer in {} ms", timeout / MILLISECOND),
            ));
        }
        let Some(link) = self.link.as_mut().filter(|_| !matches!(self.phase, Phase::Closed)) else {
            return Micros::MAX;
        };
        link.update(now, &mut self.inbound.fates);
        if let Phase::Closing(closing) = &mut self.phase {
            return closing.update(now, link, &mut self.outbound).unwrap_or_else(|| {
                self.phase = Phase::Closed;
                Micros::MAX
            });
        }
        if let Some(farewell) = link.failure(now, timeout) {
            link.send_close(now, &farewell, &mut self.outbound);
            self.end(farewell);
            return Micros::MAX;
        }
        let mut has_commands = false;
        if let Some(game) = &mut self.game {
            self.inbound.fates.iter().for_each(|fate| game.commands.on_fate(fate));
            game.send_commands(now, link, &mut self.outbound);
            has_commands = game.commands.wants_to_send();
        }
        link.flush(now, &mut self.outbound);
        link.deadline(now, has_commands).min(link.heard_at + timeout)
    }
}

impl Game {
    #[inline]
    fn send_commands(&mut self, now: Micros, link: &mut Link, outbound: &mut crate::link::Outbound) {
        let protocol = &self.catalog.protocol;
        let mut due = self.commands.wants_to_send() && now >= link.next_send(now, true);
        while due {
            let (sequence, mut wrote) = (link.flight.next_sequence(), false);
            let sent = link.send_with(now, outbound, |writer, limit| {
                wrote = self.commands.write(
                    protocol.coder(&self.models[0].1, protocol.command_shape()),
                    self.models[0].0,
                    sequence,
                    limit,
                    writer,
                );
                self.counts.command_bits += writer.len() as u64;
                wrote
            });
            due = sent && wrote && self.commands.has_backlog() && !link.is_stalled();
        }
    }
}

impl Endpoint for ClientCore {
    #[inline]
    fn advance(&mut self, now: Micros) {
        self.now = now;
    }

    #[inline]
    fn receive(&mut self, at: Micros, from: Address, datagram: &[u8]) {
        let taken = match datagram.first() {
            Some(&first) if kind::is_data(first) => self.take_session_datagram(at, datagram),
            Some(&first) if kind::is_foreign(first) && self.config.takes_foreign => {
                self.foreign.push(from, datagram)
            }
            _ => self.take_handshake(from, datagram),
        };
        if taken.is_err() {
            self.dropped += 1;
            let Some(game) = &mut self.game else { return };
            game.replica.discard();
            if game.replica.is_over_memory() {
                self.close(Farewell::new(
                    Reason::Protocol,
                    "the server's world needs more than the client's max_memory",
                ));
            }
        }
    }

    #[inline]
    fn flush(&mut self) {
        if self.now >= self.deadline {
            self.deadline = self.service();
        }
    }

    #[inline]
    fn outbox(&mut self) -> &mut Outbox {
        &mut self.outbound.outbox
    }

    fn deadline(&self) -> Micros {
        self.deadline
    }

    fn keep_alive(&mut self) {
        if let (Phase::Open, Some(link)) = (&self.phase, &mut self.link) {
            link.keep_alive(self.now, &mut self.outbound);
        }
    }

    fn disown_sessions(&mut self) {
        self.outbound.outbox.clear();
        if self.backlog.is_none() {
            self.end(Farewell::new(Reason::Left, "the session stayed with the parent of a fork"));
        }
    }

    fn count_send_failures(&mut self, count: u64) {
        self.send_failures += count;
    }

    fn health(&self) -> Health {
        let model = self.game.as_ref().map_or(0, |game| game.models[0].0);
        Health { dropped: self.dropped, deferred: 0, mispredictions: self.stats().mispredictions, model }
    }

    fn start_recording(&mut self, tape: Tape) {
        let tape = self.tape.insert(Box::new(tape));
        self.game.iter().for_each(|game| game.keep_keyframe(tape, &self.table));
    }

    fn tape(&mut self) -> Option<&mut Tape> {
        self.tape.as_deref_mut()
    }

    fn end_recording(&mut self, failure: Option<String>) {
        (self.tape, self.recording_failure) = (None, failure.or(self.recording_failure.take()));
    }

    fn abandon(&mut self) {
        self.close(Farewell::new(Reason::Left, ""));
        if let (Phase::Closing(closing), Some(link)) = (&self.phase, &mut self.link) {
            link.send_last_words(self.now, &closing.farewell, &mut self.outbound);
        }
    }
}
