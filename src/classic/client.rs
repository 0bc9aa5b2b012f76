//! A headless client's states, timers and events. It takes datagrams and time, and gives datagrams.

use std::collections::VecDeque;

use super::codec::Codec;
use super::demo_writer::DemoWriter;
use super::handshake::{CONNECTIONLESS, Handshake, HandshakeStep, connectionless};
use super::progress::Progress;
use super::session::Session;
use super::stream::Item;
use super::tables::Tables;
use super::text::words;
use crate::endpoint::{Endpoint, Health};
use crate::error::{Error, Result, ensure, error};
use crate::link::{Address, Outbox, Reason};
use crate::recording::writer::RecordingWriter;
use crate::time::{MILLISECOND, Micros, SECOND};

/// Between tries of a connectionless request: longer than most round trips.
pub(super) const RETRY_INTERVAL: Micros = 500 * MILLISECOND;
/// Between messages with nothing new to say: under the 50 ms between snapshots at the default `snaps`, so that each
/// is acknowledged.
const IDLE_INTERVAL: Micros = 40 * MILLISECOND;
/// Between messages with something new: 125 a second, the most that the original's `cl_maxpackets` allows.
const BUSY_INTERVAL: Micros = 8 * MILLISECOND;
/// How long each mode is tried, if the server's numbers leave it open and it does not speak first.
const MODE_TRIAL: Micros = 2 * SECOND;
/// How long leaving waits for the queued commands to be acknowledged: several round trips.
const LINGER: Micros = SECOND;
/// Nothing acknowledges the last command, so it is sent this many times, as the original does.
const DISCONNECT_COPIES: usize = 3;
/// With this many unpolled, messages are dropped as if the link had lost them, which bounds the queue.
const MAX_EVENTS: usize = 1024;

/// The settings of a [`Client`](super::Client).
#[derive(Clone)]
#[non_exhaustive]
pub struct ClientConfig {
    /// The server as `host:port`. With `None` the engine moves the datagrams and sets the clock.
    pub address: Option<String>,
    /// An info string. The client sets `protocol`, `challenge` and `qport`, and has defaults for `name`,
    /// `rate`, `snaps` and `cl_guid`; with those it has at most 890 bytes.
    pub userinfo: String,
    /// The game's name in the challenge. By default the server's if it is asked, or else `Quake3Arena`.
    pub game: Option<String>,
    /// The game's structs.
    pub tables: Tables,
    /// With 0 the server is asked, and checksum mode is preferred.
    pub protocol: u32,
    /// The longest silence, and the longest wait for a step of the join, a snapshot or a command's acknowledgement:
    /// 0.5 s to 30 minutes.
    pub timeout: Micros,
    /// Makes the token, `qport` and default `cl_guid` the same in every run.
    pub seed: Option<u64>,
}

impl Default for ClientConfig {
    fn default() -> Self {
        Self {
            address: None,
            userinfo: String::new(),
            game: None,
            tables: Tables::default(),
            protocol: 0,
            timeout: 30 * SECOND,
            seed: None,
        }
    }
}

/// What a client's poll gives.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Event {
    /// The server has accepted the client.
    Connected,
    /// The server said something.
    Item(Item),
    /// The demo has ended early, for this reason.
    RecordingFailed(String),
    /// The last event, with the server's text or the library's.
    Disconnected(Reason, String),
}

/// How far a client is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum State {
    /// The server has not accepted it yet.
    #[default]
    Connecting = 1,
    /// Accepted, but not in this level's game yet.
    Loading,
    /// In the game.
    Playing,
    /// Delivering its last commands.
    Closing,
    /// Over.
    Closed,
}

/// A client's state and running counts.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Status {
    /// How far it is.
    pub state: State,
    /// The slot, from the first gamestate on.
    pub slot: Option<i32>,
    /// The protocol's number; 0 until it is known.
    pub protocol: u32,
    /// Checksum mode rather than legacy mode; certain from the first gamestate on.
    pub checksums: bool,
    /// The newest snapshot's time plus the time since, in milliseconds, while in the game.
    pub server_time: Option<i32>,
    /// Client commands that are not acknowledged yet.
    pub pending_commands: usize,
    /// Whether a demo is being written.
    pub recording: bool,
    /// Datagrams that arrived, good or bad.
    pub datagrams: u64,
    /// Their bytes.
    pub bytes: u64,
    /// Those that were damaged, late, repeated or a stranger's, or found the queue of events full.
    pub dropped: u64,
    /// The server's messages that were never read.
    pub lost: u64,
    /// Valid snapshots.
    pub snapshots: u64,
}

pub(super) struct Core {
    pub codec: Codec,
    pub session: Session,
    pub events: VecDeque<Event>,
    /// Several until one of a name's addresses answers.
    servers: Vec<Address>,
    handshake: Handshake,
    progress: Progress,
    demo: Option<DemoWriter>,
    outbox: Outbox,
    /// Its state is never `Playing`, which the session knows.
    status: Status,
    /// Why a datagram was dropped since the last progress, for the text of a time-out.
    fault: Option<Error>,
    timeout: Micros,
    now: Micros,
    heard_at: Micros,
    sent_at: Micros,
    send_at: Micros,
    close_at: Micros,
}

impl Core {
    pub fn new(config: &ClientConfig, servers: Vec<Address>, random: [u8; 32]) -> Result<Self> {
        crate::settings::check_range("timeout", config.timeout, SECOND / 2..=1800 * SECOND)?;
        Ok(Self {
            codec: Codec::new(&config.tables)?,
            session: Session::default(),
            events: VecDeque::new(),
            servers,
            handshake: Handshake::new(&config.userinfo, config.game.as_deref(), config.protocol, random)?,
            progress: Progress::default(),
            demo: None,
            outbox: Outbox::default(),
            status: Status::default(),
            fault: None,
            timeout: config.timeout,
            now: 0,
            heard_at: 0,
            sent_at: 0,
            send_at: 0,
            close_at: Micros::MAX,
        })
    }

    pub fn status(&self) -> Status {
        let loading = self.status.state == State::Loading;
        let server_time = self.session.server_time(self.now).filter(|_| loading);
        Status {
            state: if server_time.is_some() { State::Playing } else { self.status.state },
            slot: self.session.stream.gamestate().map(|gamestate| gamestate.slot),
            protocol: self.handshake.protocol,
            checksums: self.session.channel.checksums,
            server_time,
            pending_commands: self.session.pending.len(),
            recording: self.demo.is_some(),
            ..self.status
        }
    }

    pub fn check_open(&self) -> Result<()> {
        ensure!(!matches!(self.status.state, State::Closing | State::Closed), State, "the session is over");
        Ok(())
    }

    fn hurry(&mut self) {
        if self.status.state == State::Loading {
            self.send_at = self.send_at.min(self.sent_at + BUSY_INTERVAL);
        }
    }

    pub fn add_command(&mut self, text: &[u8]) -> Result<()> {
        self.check_open()?;
        self.session.add_command(text)?;
        self.hurry();
        Ok(())
    }

    pub fn add_move(&mut self, command: &[u8]) -> Result<bool> {
        self.check_open()?;
        self.session.add_move(&self.codec, command, self.now).inspect(|_| self.hurry())
    }

    pub fn start_demo(&mut self, mut demo: DemoWriter) -> Result<()> {
        if let Some(gamestate) = self.session.stream.gamestate() {
            demo.gamestate(gamestate)?;
        }
        self.demo = Some(demo);
        Ok(())
    }

    pub fn stop_demo(&mut self) -> Result<()> {
        self.demo.take().map_or(Ok(()), |mut demo| demo.finish())
    }

    pub fn disconnect(&mut self) {
        match self.status.state {
            State::Connecting => self.close(Reason::Left, String::new()),
            State::Loading => {
                self.status.state = State::Closing;
                self.close_at = self.now + LINGER;
            }
            _ => {}
        }
    }

    fn close(&mut self, reason: Reason, text: String) {
        if self.status.state != State::Connecting && reason != Reason::Kicked {
            self.session.pending.push_back("disconnect".into());
            for _ in 0..DISCONNECT_COPIES {
                _ = self.session.send(&self.codec, self.servers[0], &mut self.outbox);
            }
        }
        if let Err(failure) = self.stop_demo() {
            self.events.push_back(Event::RecordingFailed(failure.message().into()));
        }
        self.session.pending.clear();
        self.status.state = State::Closed;
        self.events.push_back(Event::Disconnected(reason, text));
    }

    fn take(&mut self, at: Micros, from: Address, datagram: &[u8]) -> Result<()> {
        ensure!(self.servers.contains(&from), Format, "it is from another address");
        match (self.status.state, connectionless(datagram)) {
            (State::Connecting, Some(text)) => self.take_answer(from, &text),
            (State::Loading | State::Closing, None) => self.take_sequenced(at, datagram),
            _ => Err(error!(Format, "it is not expected now")),
        }
    }

    fn take_answer(&mut self, from: Address, text: &str) -> Result<()> {
        match self.handshake.take(text)? {
            HandshakeStep::Next => {}
            HandshakeStep::Deferred => return Ok(()),
            HandshakeStep::Renewed => {
                self.send_at = self.now;
                return Ok(());
            }
            HandshakeStep::Refused(reason) => self.close(Reason::Refused, reason),
            HandshakeStep::Accepted => {
                let channel = &mut self.session.channel;
                let handshake = &self.handshake;
                channel.challenge = handshake.challenge.unwrap_or(0);
                channel.qport = handshake.qport;
                channel.checksums = handshake.checksums == Some(true);
                self.status.state = State::Loading;
                self.events.push_back(Event::Connected);
            }
        }
        self.servers = vec![from];
        self.send_at = self.now;
        self.heard_at = self.now;
        self.fault = None;
        Ok(())
    }

    fn take_sequenced(&mut self, at: Micros, datagram: &[u8]) -> Result<()> {
        ensure!(self.events.len() < MAX_EVENTS, Full, "too many events are unpolled");
        let channel = &mut self.session.channel;
        channel.checksums = self.handshake.checksums.unwrap_or_else(|| channel.has_checksum(datagram));
        let before = channel.received;
        let mut begun = self.session.stream.gamestate().is_some();
        let pending = self.session.pending.len();
        let Some(items) = self.session.receive(&self.codec, at, datagram)? else { return Ok(()) };
        self.handshake.checksums = Some(self.session.channel.checksums);
        self.status.lost += (self.session.channel.received - before - 1) as u64;
        let commands_wait = pending > 0 && pending == self.session.pending.len() && self.session.is_in_game();
        if self.progress.note(at - self.heard_at, &items, commands_wait) {
            self.fault = None;
        }
        for item in items {
            let mut kick_text = None;
            match &item {
                Item::Gamestate(_) => {
                    begun = true;
                    self.send_at = self.now;
                }
                Item::Snapshot(_) => self.status.snapshots += 1,
                // Servers send these while they wait to hear from the client.
                Item::InvalidSnapshot(_) if !begun => continue,
                Item::Command(_, text) if words(text).next() == Some("disconnect") => {
                    kick_text = Some(words(text).nth(1).unwrap_or_default().into());
                }
                _ => {}
            }
            if begun {
                self.record(&item);
            }
            self.events.push_back(Event::Item(item));
            if let Some(text) = kick_text {
                self.close(Reason::Kicked, text);
                break;
            }
        }
        // Otherwise a gamestate that cannot be read would leave the client loading for good.
        if begun {
            self.heard_at = self.heard_at.max(at);
        }
        Ok(())
    }

    /// The wait that has lasted too long, if one has.
    fn overdue(&self) -> Option<(Reason, String)> {
        let is_silent = self.now - self.heard_at >= self.timeout;
        let (reason, text) = match self.status.state {
            State::Connecting => is_silent.then(|| self.handshake.failure())?,
            _ if self.session.stream.gamestate().is_none() => is_silent
                .then_some((Reason::TimedOut, "the server accepted, but no gamestate arrives whole"))?,
            _ if is_silent => (Reason::TimedOut, "the server has gone silent"),
            _ => self.progress.overdue(&self.session, self.timeout)?,
        };
        match &self.fault {
            Some(fault) if reason != Reason::Refused => {
                Some((reason, format!("{text}; a datagram was dropped: {fault}")))
            }
            _ => Some((reason, text.into())),
        }
    }

    fn record(&mut self, item: &Item) {
        let written = match (&mut self.demo, item) {
            (Some(demo), Item::Gamestate(gamestate)) => demo.gamestate(gamestate),
            (Some(demo), Item::Command(_, text)) => demo.command(text.as_bytes()),
            (Some(demo), Item::Snapshot(snapshot)) => demo.snapshot(snapshot),
            _ => Ok(()),
        };
        if let Err(failure) = written {
            self.demo = None;
            self.events.push_back(Event::RecordingFailed(failure.message().into()));
        }
    }
}

impl Endpoint for Core {
    fn advance(&mut self, now: Micros) {
        self.now = now;
    }

    fn receive(&mut self, at: Micros, from: Address, datagram: &[u8]) {
        self.status.datagrams += 1;
        self.status.bytes += datagram.len() as u64;
        if let Err(fault) = self.take(at, from, datagram) {
            self.fault = Some(fault);
            self.status.dropped += 1;
        }
    }

    fn flush(&mut self) {
        let state = self.status.state;
        let silence = self.now - self.heard_at;
        if state == State::Closed {
            return;
        }
        if state == State::Closing && (self.session.pending.is_empty() || self.now >= self.close_at) {
            return self.close(Reason::Left, String::new());
        }
        if let Some((reason, text)) = self.overdue() {
            return self.close(reason, text);
        }
        if self.now < self.send_at {
            return;
        }
        self.sent_at = self.now;
        self.send_at = self.now + if state == State::Connecting { RETRY_INTERVAL } else { IDLE_INTERVAL };
        if !self.outbox.has_room_for_replies() {
            return;
        }
        if state == State::Connecting {
            let request = self.handshake.request();
            for &to in &self.servers {
                self.outbox.push(to, &[CONNECTIONLESS, &request]);
            }
            return;
        }
        self.session.channel.checksums = self.handshake.checksums.unwrap_or(silence / MODE_TRIAL % 2 == 1);
        if let Err(failure) = self.session.send(&self.codec, self.servers[0], &mut self.outbox) {
            self.close(Reason::Protocol, failure.message().into());
        }
    }

    fn outbox(&mut self) -> &mut Outbox {
        &mut self.outbox
    }

    fn deadline(&self) -> Micros {
        match self.status.state {
            _ if !self.events.is_empty() => self.now,
            State::Closed => Micros::MAX,
            _ => self.send_at.min(self.close_at).min(self.heard_at + self.timeout),
        }
    }

    fn abandon(&mut self) {
        if self.status.state != State::Closed {
            self.close(Reason::Left, String::new());
        }
    }

    // The client offers none of the host's I/O thread, log and recording.
    fn keep_alive(&mut self) {}

    fn disown_sessions(&mut self) {
        if self.status.state != State::Closed {
            self.close(Reason::Left, "the session stayed with the parent of a fork".into());
        }
        self.outbox.clear();
    }

    /// Its status has no such count; the log still names each cause.
    fn count_send_failures(&mut self, _: u64) {}

    fn health(&self) -> Health {
        Health::default()
    }

    fn start_recording(&mut self, _: RecordingWriter) {}

    fn recording_writer(&mut self) -> Option<&mut RecordingWriter> {
        None
    }

    fn end_recording(&mut self, _: Option<String>) {}
}
