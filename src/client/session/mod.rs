//! Owns the connection to the server: the handshake, the link, its timers and the messages that wait on it.
//!
//! In: datagrams and the time; the engine's messages and transfers; in playback, a recording's messages.
//! Out: datagrams and the next deadline; snapshot payloads, control messages and messages; why the session ended.

mod level_gate;
mod recorded;

use super::config::ClientConfig;
use super::pending_events::PendingClientEvents;
use super::status::ClientState;
use crate::aligned::AlignedBytes;
use crate::bits::BitReader;
use crate::error::{Error, Malformed, Parsed, Result, ensure, error, require};
use crate::link::{
    Address, Channel, Channels, CloseReason, Closing, Foreign, Inbound, Initiator, KEY_BYTES, Link,
    LinkConfig, Outbound, Outbox, PacketOutcome, Plain, Progress, Reason, ResetDetector, Side, Silence,
};
use crate::protocol::MAX_MESSAGE;
use crate::protocol::control::{LARGEST_CONTROL, LARGEST_REQUEST, RateRequest, Request};
use crate::protocol::message::{Envelope, MessageInfo, SendOptions};
use crate::settings::DEFAULT_RATE;
use crate::stats::Stats;
use crate::time::{MILLISECOND, Micros, SECOND};
use level_gate::{GateDecision, LevelGate};
use recorded::RecordedMessages;

/// A server that keeps asking for replies and acks none of them must not make the control queue grow without bound.
const MAX_UNACKED_REPLY_BYTES: usize = LARGEST_CONTROL / 64;
/// Room for the request to join, which is the largest, and as much again in changes of rate.
const MAX_UNACKED_REQUEST_BYTES: usize = 2 * LARGEST_REQUEST;

enum Phase {
    Connecting { initiator: Initiator, servers: Vec<Address> },
    Open,
    Closing(Closing),
    Closed,
}

/// A datagram that the link has accepted.
pub struct AcceptedDatagram {
    pub sequence: u64,
    /// How many sequence numbers it skipped.
    pub skipped: u64,
    pub has_frames: bool,
    /// The bytes of the link's header and tag.
    pub envelope_bytes: usize,
}

/// A message whose data has been copied out.
pub struct TakenMessage {
    pub info: MessageInfo,
    pub tick: u64,
}

pub struct ClientSession {
    phase: Phase,
    link: Option<Link>,
    /// Present while a recording plays, when there is no link.
    recorded: Option<Box<RecordedMessages>>,
    server_key: Option<[u8; KEY_BYTES]>,
    foreign: Foreign,
    /// From the first hello on.
    connecting: Option<Silence>,
    reset: Option<ResetDetector>,
    /// How long the server may be silent while it loads a level.
    loading_timeout: Micros,
    level_gate: LevelGate,

    now: Micros,
    deadline: Micros,
    dropped: u64,
    send_failures: u64,

    plain: Plain,
    inbound: Inbound,
    outbound: Outbound,
}

pub fn not_connected() -> Error {
    error!(const State, "the client is not connected")
}

impl ClientSession {
    /// `servers` are the addresses to try, at least one.
    pub fn new(config: &ClientConfig, servers: Vec<Address>, entropy: [u8; 32]) -> Result<Self> {
        let initiator = Initiator::new(config.plaintext, config.server_key, entropy)?;
        Ok(Self {
            phase: Phase::Connecting { initiator, servers },
            link: None,
            recorded: None,
            server_key: None,
            foreign: Foreign::default(),
            connecting: None,
            reset: None,
            loading_timeout: 0,
            level_gate: LevelGate::default(),
            now: 0,
            deadline: 0,
            dropped: 0,
            send_failures: 0,
            plain: Plain::default(),
            inbound: Inbound::default(),
            outbound: Outbound::default(),
        })
    }

    /// Opens the session with no link, for a recording to feed.
    pub fn begin_playback(&mut self) {
        self.phase = Phase::Open;
        self.recorded = Some(Box::default());
    }

    #[inline]
    pub fn is_playback(&self) -> bool {
        self.recorded.is_some()
    }

    #[inline]
    pub fn recorded(&mut self) -> Option<&mut RecordedMessages> {
        self.recorded.as_deref_mut()
    }

    #[inline]
    pub fn is_open(&self) -> bool {
        matches!(self.phase, Phase::Open)
    }

    /// `Closing` or `Closed`, once the session is over.
    pub fn ended_state(&self) -> Option<ClientState> {
        match self.phase {
            Phase::Connecting { .. } | Phase::Open => None,
            Phase::Closing(_) => Some(ClientState::Closing),
            Phase::Closed => Some(ClientState::Closed),
        }
    }

    #[inline]
    pub fn server_key(&self) -> Option<[u8; KEY_BYTES]> {
        self.server_key
    }

    #[inline]
    pub fn now(&self) -> Micros {
        self.now
    }

    #[inline]
    pub fn deadline(&self) -> Micros {
        self.deadline
    }

    #[inline]
    pub fn dropped(&self) -> u64 {
        self.dropped
    }

    #[inline]
    pub fn round_trip(&self) -> Micros {
        self.link.as_ref().map_or(0, Link::round_trip)
    }

    pub fn stats(&self) -> Stats {
        Stats {
            datagrams_dropped: self.dropped,
            send_failures: self.send_failures,
            ..self.link.as_ref().map(Link::stats).unwrap_or_default()
        }
    }

    #[inline]
    pub fn advance(&mut self, now: Micros) {
        self.now = now;
    }

    /// Makes the next flush look for something to send.
    #[inline]
    pub fn wake(&mut self) {
        self.deadline = self.now;
    }

    pub fn set_loading_timeout(&mut self, timeout: Micros) {
        self.loading_timeout = timeout;
    }

    pub fn count_dropped(&mut self) {
        self.dropped += 1;
    }

    pub fn count_send_failures(&mut self, count: u64) {
        self.send_failures += count;
    }

    // Datagrams in.

    #[inline(never)]
    pub fn take_handshake(
        &mut self,
        from: Address,
        datagram: &[u8],
        config: &ClientConfig,
        pending: &mut PendingClientEvents,
    ) -> Parsed<()> {
        let Phase::Connecting { initiator, servers } = &mut self.phase else { return Err(Malformed) };
        let progress = initiator.handle(datagram)?;
        // Of the addresses that a name resolved to, keep the first that answers.
        let server = if servers.contains(&from) { from } else { servers[0] };
        *servers = vec![server];
        self.wake();
        match progress {
            Progress::Waiting => {}
            Progress::Failed(reason) => self.end(reason, pending),
            Progress::Done { cipher, terms, server_key } => {
                let link_config = LinkConfig {
                    side: Side::Client,
                    rate: DEFAULT_RATE,
                    packet_interval: SECOND / Micros::from(config.packet_rate),
                    largest_control: LARGEST_CONTROL,
                };
                let link = self.link.insert(Link::new(self.now, server, cipher, terms, link_config));
                link.channels_mut().open(MAX_MESSAGE, config.max_transfer);
                Request::Rates(RateRequest { rate: config.rate, snapshot_rate: config.snapshot_rate })
                    .send(link);
                Request::Join { timeout: config.timeout, data: &config.join_data }.send(link);
                self.reset = Some(ResetDetector::new(&terms.reset_token));
                self.phase = Phase::Open;
                self.server_key = server_key;
            }
        }
        Ok(())
    }

    #[inline(never)]
    pub fn take_reset(&mut self, datagram: &[u8], pending: &mut PendingClientEvents) -> Parsed<()> {
        require(self.reset.take_if(|reset| reset.matches(datagram)).is_some())?;
        let text = "the server has restarted, or has given this client up";
        self.end(CloseReason::new(Reason::Reset, text), pending);
        Ok(())
    }

    /// Returns the datagram that this fragment completes, if any.
    #[inline(never)]
    pub fn reassemble(&mut self, fragment: &[u8]) -> Parsed<Option<Vec<u8>>> {
        self.link.as_mut().ok_or(Malformed)?.reassemble(fragment)
    }

    /// Opens a datagram, lets `read_payload` decode its snapshot, and accepts it only if all of it is sound.
    #[inline]
    pub fn accept(
        &mut self,
        at: Micros,
        datagram: &[u8],
        read_payload: impl FnOnce(u64, &mut BitReader<'_>) -> Parsed<()>,
    ) -> Parsed<AcceptedDatagram> {
        let link = self.link.as_mut().filter(|_| !matches!(self.phase, Phase::Closed)).ok_or(Malformed)?;
        let (opened, mut reader) = link.open(datagram, &mut self.plain)?;
        let body_bytes = reader.remaining() / 8;
        if opened.has_payload() {
            read_payload(opened.sequence, &mut reader)?;
        }
        link.read_frames(&opened, &mut reader, &mut self.inbound)?;
        link.accept(at, &opened, &mut self.inbound);
        self.wake();
        Ok(AcceptedDatagram {
            sequence: opened.sequence,
            skipped: opened.skipped,
            has_frames: opened.has_frames(),
            envelope_bytes: datagram.len() - body_bytes,
        })
    }

    /// What the last accepted datagram proved of the packets that were sent.
    #[inline]
    pub fn outcomes(&self) -> &[PacketOutcome] {
        &self.inbound.outcomes
    }

    /// The start of the last accepted datagram's body.
    pub fn payload(&self, bytes: usize) -> &[u8] {
        self.plain.first(bytes)
    }

    /// Ends the session if the last accepted datagram closed it.
    #[inline]
    pub fn take_close(&mut self, pending: &mut PendingClientEvents) {
        let Some(reason) = self.inbound.frames.close.take() else { return };
        if self.is_open()
            && let Some(link) = &mut self.link
        {
            link.send_close(self.now, &reason, &mut self.outbound);
        }
        self.end(reason, pending);
    }

    #[inline]
    pub fn foreign(&mut self) -> &mut Foreign {
        &mut self.foreign
    }

    // Control messages, messages and transfers.

    /// Whether the next level waits for messages of this one.
    #[inline]
    pub fn is_fenced(&self) -> bool {
        self.level_gate.is_fenced()
    }

    /// Whether control messages may be taken: there is no fence, or nothing is left for it to wait for.
    pub fn try_pass_fence(&mut self) -> bool {
        self.link.as_ref().is_some_and(|link| self.level_gate.try_pass(link.channels()))
    }

    /// Holds back later control messages until this many reliable messages have been taken.
    pub fn raise_fence(&mut self, messages: u64) {
        if let Some(link) = &mut self.link {
            link.expect_pause();
        }
        self.level_gate.raise_fence(messages);
    }

    pub fn on_level(&mut self) {
        self.level_gate.on_level();
    }

    pub fn take_control(&mut self) -> Option<Vec<u8>> {
        self.wake();
        self.link.as_mut()?.channels_mut().take_control()
    }

    pub fn has_room_to_reply(&self) -> bool {
        self.link
            .as_ref()
            .is_some_and(|link| link.channels().queued_bytes(Channel::CONTROL) < MAX_UNACKED_REPLY_BYTES)
    }

    pub fn request(&mut self, request: Request<'_>) {
        if let Some(link) = &mut self.link {
            request.send(link);
        }
    }

    pub fn request_rates(&mut self, rates: RateRequest) -> Result<()> {
        if self.is_open()
            && let Some(link) = &mut self.link
        {
            ensure!(
                link.channels().queued_bytes(Channel::CONTROL) < MAX_UNACKED_REQUEST_BYTES,
                Full,
                "too many changes of rate await an ack"
            );
            Request::Rates(rates).send(link);
        }
        self.wake();
        Ok(())
    }

    pub fn send_message(&mut self, options: SendOptions, data: &[u8], max_message: u32) -> Result<()> {
        let (Phase::Open, Some(link)) = (&self.phase, &mut self.link) else { return Err(not_connected()) };
        options.check(data.len(), max_message, link.datagram_size())?;
        options.check_room(data.len(), link)?;
        let envelope = Envelope { tick: 0, timed: false, data };
        envelope.send(self.now, options, self.level_gate.outgoing_tag(), link);
        self.wake();
        Ok(())
    }

    /// Removes the first message of this level that `is_wanted` picks, and copies its data to `data`.
    #[inline]
    pub fn take_message(
        &mut self,
        has_level: bool,
        data: &mut AlignedBytes,
        mut is_wanted: impl FnMut(&Envelope<'_>) -> bool,
    ) -> Option<TakenMessage> {
        // A session that is over has no level to wait for.
        let is_open = self.is_open();
        let Some(link) = &mut self.link else {
            // Recorded messages wait for the first level, whose table they may refer to.
            if !has_level && is_open {
                return None;
            }
            let message = self.recorded.as_mut()?.take(is_wanted)?;
            let envelope = Envelope::parse(&message.envelope).ok()?;
            data.set(envelope.data);
            return Some(TakenMessage { info: message.info, tick: envelope.tick });
        };
        let channels = link.channels_mut();
        loop {
            let (route, tick) = channels.take_message(|route, bytes| {
                let Ok((level, envelope)) = Envelope::parse_tagged(bytes) else { return Some((route, None)) };
                match self.level_gate.decide(level, route.is_some()) {
                    GateDecision::Drop => return Some((route, None)),
                    GateDecision::Hold if is_open => return None,
                    _ if !is_wanted(&envelope) => return None,
                    _ => data.set(envelope.data),
                }
                Some((route, Some(envelope.tick)))
            })?;
            self.level_gate.on_taken(route.is_some());
            if channels.owes_credit() {
                self.deadline = self.now;
            }
            if let Some(tick) = tick {
                return Some(TakenMessage { info: MessageInfo::of(route), tick });
            }
        }
    }

    #[inline]
    pub fn channels(&mut self) -> Option<&mut Channels> {
        self.link.as_mut().map(Link::channels_mut)
    }

    // Datagrams out, and the end.

    #[inline]
    pub fn outbox(&mut self) -> &mut Outbox {
        &mut self.outbound.outbox
    }

    /// `more_follow` says that the frame has further commands to make, which can share the datagram.
    #[inline]
    pub fn on_command(&mut self, more_follow: bool) {
        self.wake();
        if let Some(link) = &mut self.link {
            link.on_command_made(self.now, more_follow);
        }
    }

    /// Runs the timers and sends what is due. `send_commands` returns when commands are next due.
    #[inline]
    pub fn flush(
        &mut self,
        timeout: Micros,
        pending: &mut PendingClientEvents,
        send_commands: impl FnOnce(Micros, &mut Link, &mut Outbound) -> Micros,
    ) {
        if self.now >= self.deadline {
            self.deadline = self.service(timeout, pending, send_commands);
        }
    }

    /// Returns when to call again.
    fn service(
        &mut self,
        timeout: Micros,
        pending: &mut PendingClientEvents,
        send_commands: impl FnOnce(Micros, &mut Link, &mut Outbound) -> Micros,
    ) -> Micros {
        let now = self.now;
        if let Phase::Connecting { initiator, servers } = &mut self.phase {
            let silence = self.connecting.get_or_insert(Silence::new(now));
            silence.check(now, timeout);
            let give_up = silence.since() + timeout;
            if now < give_up {
                initiator.transmit(now, servers, &mut self.outbound.outbox);
                return initiator.next_send().min(give_up);
            }
            let text = format!("the server did not answer in {} ms", timeout / MILLISECOND);
            self.end(CloseReason::new(Reason::TimedOut, &text), pending);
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
        if let Some(reason) = link.failure(now, timeout) {
            link.send_close(now, &reason, &mut self.outbound);
            self.end(reason, pending);
            return Micros::MAX;
        }
        let commands_due = send_commands(now, link, &mut self.outbound);
        link.flush(now, &mut self.outbound).min(commands_due).min(link.silent_since() + timeout)
    }

    pub fn keep_alive(&mut self) {
        if self.is_open()
            && let Some(link) = &mut self.link
        {
            link.keep_alive(self.now, &mut self.outbound);
        }
    }

    /// Ends the session, and tells the server why.
    pub fn close(&mut self, reason: CloseReason, pending: &mut PendingClientEvents) {
        match self.phase {
            Phase::Open if self.link.is_some() => {
                self.end(reason.clone(), pending);
                self.phase = Phase::Closing(Closing::new(self.now, reason));
                self.wake();
            }
            Phase::Connecting { .. } | Phase::Open => self.end(reason, pending),
            Phase::Closing(_) | Phase::Closed => {}
        }
    }

    /// Ends the session without telling the server.
    fn end(&mut self, reason: CloseReason, pending: &mut PendingClientEvents) {
        if matches!(self.phase, Phase::Connecting { .. } | Phase::Open) {
            pending.on_closed(reason);
        }
        self.phase = Phase::Closed;
    }

    /// Closes, and sends the reason at once: there will be no later flush.
    pub fn abandon(&mut self, pending: &mut PendingClientEvents) {
        self.close(CloseReason::new(Reason::Left, ""), pending);
        if let Phase::Closing(closing) = &self.phase
            && let Some(link) = &mut self.link
        {
            link.send_last_words(self.now, &closing.close_reason, &mut self.outbound);
        }
    }

    /// For the child of a fork: ends a live session without a datagram.
    pub fn disown(&mut self, pending: &mut PendingClientEvents) {
        self.outbound.outbox.clear();
        if !self.is_playback() {
            self.end(CloseReason::new(Reason::Left, "the session stayed with the parent of a fork"), pending);
        }
    }
}
