//! The client's datagrams: the handshake, the server's control messages and snapshots in; commands and acks out.

use super::events::News;
use super::game::Game;
use super::lagometer::{LAG_LOST, LAG_SAMPLES};
use super::{ClientCore, Phase};
use crate::endpoint::{Endpoint, Health};
use crate::error::{Malformed, Parsed, require};
use crate::link::{
    Address, Channel, CloseReason, Closing, Link, LinkConfig, Outbound, Outbox, Progress, Reason,
    ResetDetector, Side, Silence, kind,
};
use crate::protocol::MAX_MESSAGE;
use crate::protocol::control::{LARGEST_CONTROL, RateRequest, Request, ServerControl};
use crate::protocol::record::End;
use crate::recording::writer::{Datagram, RecordingWriter};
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
            Progress::Failed(close_reason) => self.end(close_reason),
            Progress::Done { cipher, terms, server_key } => {
                let config = LinkConfig {
                    side: Side::Client,
                    rate: DEFAULT_RATE,
                    packet_interval: SECOND / Micros::from(self.config.packet_rate),
                    largest_control: LARGEST_CONTROL,
                };
                let link = self.link.insert(Link::new(self.now, server, cipher, terms, config));
                link.channels_mut().open(MAX_MESSAGE, self.config.max_transfer);
                Request::Rates(RateRequest {
                    rate: self.config.rate,
                    snapshot_rate: self.config.snapshot_rate,
                })
                .send(link);
                Request::Join { timeout: self.config.timeout, data: &self.config.join_data }.send(link);
                self.reset = Some(ResetDetector::new(&terms.reset_token));
                (self.phase, self.server_key) = (Phase::Open, server_key);
            }
        }
        Ok(())
    }

    fn take_reset(&mut self, datagram: &[u8]) -> Parsed<()> {
        require(self.reset.take_if(|reset| reset.matches(datagram)).is_some())?;
        self.end(CloseReason::new(Reason::Reset, "the server has restarted, or has given this client up"));
        Ok(())
    }

    fn take_fragment(&mut self, at: Micros, fragment: &[u8]) -> Parsed<()> {
        match self.link.as_mut().ok_or(Malformed)?.reassemble(fragment)? {
            Some(datagram) => self.take_session_datagram(at, &datagram),
            None => Ok(()),
        }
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
            self.inbound.outcomes.iter().for_each(|outcome| game.commands.on_outcome(outcome));
            if let Some(recording_writer) = &mut self.recording_writer {
                let (tick, bits) = snapshot
                    .as_ref()
                    .map_or((0, 0), |snapshot| (snapshot.header.context.at.tick, snapshot.bits));
                game.record(
                    recording_writer,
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
                game.apply_snapshot(at, opened.sequence, snapshot, link.round_trip(), &mut self.news);
            }
        }
        self.deadline = self.now;
        if opened.has_frames() {
            self.take_control();
            if let Some(close_reason) = self.inbound.frames.close.take() {
                if let (Phase::Open, Some(link)) = (&self.phase, &mut self.link) {
                    link.send_close(self.now, &close_reason, &mut self.outbound);
                }
                self.end(close_reason);
            }
        }
        if let (Some(recording_writer), Some(game)) = (&mut self.recording_writer, &self.game) {
            game.keep_keyframe(recording_writer, &self.table);
        }
        Ok(())
    }

    /// Takes the server's control messages, as far as no fence holds them. Returns whether it got past one, or met none.
    pub(super) fn take_control(&mut self) -> bool {
        let mut is_free = false;
        while let Some(link) = &mut self.link
            && self.level_gate.try_pass(link.channels())
        {
            is_free = true;
            self.deadline = self.now;
            let Some(bytes) = link.channels_mut().take_control() else { break };
            if matches!(self.phase, Phase::Open)
                && ServerControl::parse(&bytes).and_then(|control| self.apply_control(control)).is_err()
            {
                self.close(CloseReason::new(
                    Reason::Protocol,
                    "a control message is malformed or out of turn",
                ));
            }
        }
        is_free
    }

    fn apply_control(&mut self, control: ServerControl<'_>) -> Parsed<()> {
        let link = self.link.as_mut().ok_or(Malformed)?;
        // The table is recorded as it takes effect.
        if let (Some(recording_writer), ServerControl::Model { .. } | ServerControl::Level { .. }) =
            (self.recording_writer.as_mut().filter(|recording_writer| recording_writer.has_begun()), &control)
        {
            recording_writer.order(&control);
        }
        match (control, &mut self.game) {
            (ServerControl::Accept { slot, rules, loading_timeout, schema }, None) => {
                self.loading_timeout = loading_timeout;
                match Game::new(&self.config, slot, rules, schema) {
                    Ok(game) => {
                        (self.game, self.news.connected) = (Some(game), true);
                        self.set_profiling(self.profiling);
                    }
                    Err(error) => self.close(CloseReason::new(Reason::Schema, error.message())),
                }
            }
            (ServerControl::Model { id, whole, patch }, Some(game)) => {
                // A server sends the next model only after this one is confirmed.
                require(link.channels().queued_bytes(Channel::CONTROL) < LARGEST_CONTROL / 64)?;
                game.install(id, whole, patch)?;
                Request::Installed { model: id }.send(link);
            }
            (ServerControl::Fence { messages }, Some(_)) => {
                link.expect_pause();
                self.level_gate.raise_fence(messages);
            }
            (ServerControl::Table(update), Some(_)) => self.table.receive(update)?,
            (ServerControl::Level { epoch, level }, Some(game)) => {
                require(
                    epoch > game.epoch
                        && link.channels().queued_bytes(Channel::CONTROL) < LARGEST_CONTROL / 64,
                )?;
                self.level_gate.on_level();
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
    pub(super) fn close(&mut self, close_reason: CloseReason) {
        match self.phase {
            Phase::Open if self.link.is_some() => {
                self.end(close_reason.clone());
                (self.phase, self.deadline) =
                    (Phase::Closing(Closing::new(self.now, close_reason)), self.now);
            }
            Phase::Connecting { .. } | Phase::Open => self.end(close_reason),
            Phase::Closing(_) | Phase::Closed => {}
        }
    }

    /// Ends the session without a word to the server.
    fn end(&mut self, close_reason: CloseReason) {
        if matches!(self.phase, Phase::Connecting { .. } | Phase::Open) {
            self.news.close_reason = Some(close_reason);
        }
        self.phase = Phase::Closed;
    }

    /// Sends what is due, and returns when to call again.
    fn service(&mut self) -> Micros {
        let (now, timeout) = (self.now, self.config.timeout);
        if let Phase::Connecting { initiator, servers } = &mut self.phase {
            let silence = self.connecting.get_or_insert(Silence::new(now));
            silence.check(now, timeout);
            let give_up = silence.since() + timeout;
            if now < give_up {
                initiator.transmit(now, servers, &mut self.outbound.outbox);
                return initiator.next_send().min(give_up);
            }
            self.end(CloseReason::new(
                Reason::TimedOut,
                &format!("the server did not answer in {} ms", timeout / MILLISECOND),
            ));
        }
        let Some(link) = self.link.as_mut().filter(|_| !matches!(self.phase, Phase::Closed)) else {
            return Micros::MAX;
        };
        let timeout = if link.is_peer_paused() { timeout.max(self.loading_timeout) } else { timeout };
        link.update(now, timeout);
        if let Phase::Closing(closing) = &mut self.phase {
            return closing.update(now, link, &mut self.outbound).unwrap_or_else(|| {
                self.phase = Phase::Closed;
                Micros::MAX
            });
        }
        if let Some(close_reason) = link.failure(now, timeout) {
            link.send_close(now, &close_reason, &mut self.outbound);
            self.end(close_reason);
            return Micros::MAX;
        }
        let commands_due =
            self.game.as_mut().map_or(Micros::MAX, |game| game.send_commands(now, link, &mut self.outbound));
        link.flush(now, &mut self.outbound).min(commands_due).min(link.silent_since() + timeout)
    }
}

impl Game {
    /// Returns when commands are next due.
    #[inline]
    fn send_commands(&mut self, now: Micros, link: &mut Link, outbound: &mut Outbound) -> Micros {
        let (protocol, (id, model)) = (&self.catalog.protocol, &self.models[0]);
        let mut outgoing =
            self.commands.outgoing(protocol.coder(model, protocol.command_codec_layout()), *id);
        link.send_commands(now, &mut outgoing, outbound);
        self.counts.command_bits += outgoing.bits_written();
        link.commands_due(now, &outgoing).max(now + 1)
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
            Some(&kind::FRAGMENT) => self.take_fragment(at, datagram),
            Some(&kind::RESET) => self.take_reset(datagram),
            _ => self.take_handshake(from, datagram),
        };
        if taken.is_err() {
            self.dropped += 1;
            let Some(game) = &mut self.game else { return };
            game.replica.discard();
            if game.replica.is_over_memory() {
                self.close(CloseReason::new(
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
            self.end(CloseReason::new(Reason::Left, "the session stayed with the parent of a fork"));
        }
    }

    fn count_send_failures(&mut self, count: u64) {
        self.send_failures += count;
    }

    fn health(&self) -> Health {
        let model = self.game.as_ref().map_or(0, |game| game.models[0].0);
        Health { dropped: self.dropped, deferred: 0, mispredictions: self.stats().mispredictions, model }
    }

    fn start_recording(&mut self, recording_writer: RecordingWriter) {
        let recording_writer = self.recording_writer.insert(Box::new(recording_writer));
        self.game.iter().for_each(|game| game.keep_keyframe(recording_writer, &self.table));
    }

    fn recording_writer(&mut self) -> Option<&mut RecordingWriter> {
        self.recording_writer.as_deref_mut()
    }

    fn end_recording(&mut self, failure: Option<String>) {
        (self.recording_writer, self.recording_failure) = (None, failure.or(self.recording_failure.take()));
    }

    fn abandon(&mut self) {
        self.close(CloseReason::new(Reason::Left, ""));
        if let (Phase::Closing(closing), Some(link)) = (&self.phase, &mut self.link) {
            link.send_last_words(self.now, &closing.close_reason, &mut self.outbound);
        }
    }
}
