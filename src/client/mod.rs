//! The client: its copy of the world, its commands and its prediction. It touches no socket, clock or thread.
//!
//! A state's way in: `session` opens the datagram, `replica` decodes it into the `store`, and `reads` gives it out.

mod announcer;
mod catalog;
mod clock;
mod commands;
mod config;
mod drawing;
mod events;
mod game;
mod keyframe;
mod lagometer;
mod level_gate;
mod loading;
mod misprediction;
mod play;
mod playback;
mod predictor;
mod profile;
mod reads;
mod recorder;
mod replica;
mod sequencer;
mod session;
mod smoothing;
mod store;
mod table;
mod ticks;

pub use clock::Frame;
pub use config::ClientConfig;
pub use events::{ClientEvent, EntityChange};
pub use lagometer::{LAG_DEFERRED, LAG_LOST, LAG_SAMPLES};
pub use misprediction::Misprediction;
pub use playback::Arrival;
pub use predictor::{PredictHook, Step, Subject};
pub use reads::{Entities, EntityInfo};
pub use smoothing::Smoothing;

use crate::aligned::AlignedBytes;
use crate::error::{Result, ensure, error};
use crate::link::{
    Address, Channel, CloseReason, Closing, Foreign, Inbound, Initiator, KEY_BYTES, Link, Outbound, Plain,
    Reason, ResetDetector, Silence,
};
use crate::protocol::control::{LARGEST_REQUEST, RateRequest, Request};
use crate::protocol::message::{Delivery, Envelope, MessageInfo, SendOptions};
use crate::schema::Type;
use crate::settings::check_rate;
use crate::stats::Stats;
use crate::time::Micros;
use game::Game;

enum Phase {
    Connecting { initiator: Initiator, servers: Vec<Address> },
    Open,
    Closing(Closing),
    Closed,
}

/// How far a client's session has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ClientState {
    /// The server has not accepted it yet.
    #[default]
    Connecting = 1,
    /// Accepted, with no snapshot of this level yet.
    Loading = 2,
    /// Receiving snapshots.
    Playing = 3,
    /// Over, but still telling the server so.
    Closing = 4,
    /// Over.
    Closed = 5,
}

/// Where a client stands.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct ClientStatus {
    /// How far the session has come.
    pub state: ClientState,
    /// The client's place among the server's clients.
    pub slot: Option<u32>,
    /// The server's microseconds per tick.
    pub tick_interval: Micros,
    /// The newest tick of which anything has arrived.
    pub tick: u64,
    /// Its game time.
    pub time: Micros,
    /// The newest tick that arrived whole with nothing deferred.
    pub complete_tick: u64,
    /// The tick of the newest word on the controlled entities.
    pub applied_tick: u64,
    /// The last command that the server had applied by then.
    pub applied_command: u64,
    /// The number that the next command will have.
    pub next_command: u64,
    /// The public key that the server proved, pinned or not.
    pub server_key: Option<[u8; KEY_BYTES]>,
}

/// The protocol side of a [`Client`](crate::Client), which dereferences to it.
pub struct ClientCore {
    config: ClientConfig,
    phase: Phase,
    link: Option<Link>,
    server_key: Option<[u8; KEY_BYTES]>,
    game: Option<Game>,
    hook: Option<PredictHook>,
    smoothing: Smoothing,
    table: table::Table,
    foreign: Foreign,
    /// From the first hello on.
    connecting: Option<Silence>,
    reset: Option<ResetDetector>,
    /// How long the server may be silent while it loads a level.
    loading_timeout: Micros,
    level_gate: level_gate::LevelGate,
    news: events::News,
    /// The tick of the message polled last, while others of that tick may wait.
    message_tick: Option<u64>,
    /// Whether the last event has been polled.
    finished: bool,
    recording_writer: Option<Box<crate::recording::writer::RecordingWriter>>,
    recording_failure: Option<String>,
    /// Present while it plays a recording, when it has no link.
    backlog: Option<Box<playback::Backlog>>,
    profiling: bool,

    now: Micros,
    deadline: Micros,
    dropped: u64,
    send_failures: u64,

    plain: Plain,
    inbound: Inbound,
    outbound: Outbound,
    command: Vec<u32>,
    lent: AlignedBytes,
    message_info: MessageInfo,
}

impl ClientCore {
    /// `servers` are the addresses to try, at least one.
    pub(crate) fn new(config: &ClientConfig, servers: Vec<Address>, entropy: [u8; 32]) -> Result<Self> {
        Ok(Self {
            phase: Phase::Connecting {
                initiator: Initiator::new(config.plaintext, config.server_key, entropy)?,
                servers,
            },
            config: config.clone(),
            link: None,
            server_key: None,
            game: None,
            hook: None,
            smoothing: Smoothing::default(),
            table: table::Table::default(),
            foreign: Foreign::default(),
            connecting: None,
            reset: None,
            loading_timeout: 0,
            level_gate: level_gate::LevelGate::default(),
            news: events::News::default(),
            message_tick: None,
            finished: false,
            recording_writer: None,
            recording_failure: None,
            backlog: None,
            profiling: false,
            now: 0,
            deadline: 0,
            dropped: 0,
            send_failures: 0,
            plain: Plain::default(),
            inbound: Inbound::default(),
            outbound: Outbound::default(),
            command: Vec::new(),
            lent: AlignedBytes::default(),
            message_info: MessageInfo::default(),
        })
    }

    #[inline]
    fn game(&self) -> Result<&Game> {
        self.game.as_ref().ok_or_else(not_connected)
    }

    /// Where the client stands.
    pub fn status(&self) -> ClientStatus {
        let state = match (&self.phase, &self.game) {
            (Phase::Closed, _) => ClientState::Closed,
            (Phase::Closing(_), _) => ClientState::Closing,
            (_, None) => ClientState::Connecting,
            (_, Some(game)) if game.has_entered() => ClientState::Playing,
            (_, Some(_)) => ClientState::Loading,
        };
        let status = ClientStatus { state, server_key: self.server_key, ..ClientStatus::default() };
        let Some(game) = &self.game else { return status };
        ClientStatus {
            slot: Some(game.slot).filter(|&slot| slot != u32::MAX),
            tick_interval: game.catalog.protocol.rules.tick_interval,
            tick: game.replica.newest().tick,
            time: game.replica.newest().time,
            complete_tick: game.replica.complete.newest,
            applied_tick: game.replica.authority.tick,
            applied_command: game.commands.applied,
            next_command: game.commands.next_number(),
            ..status
        }
    }

    /// The figures of the connection.
    pub fn stats(&self) -> Stats {
        let stats = Stats {
            datagrams_dropped: self.dropped,
            send_failures: self.send_failures,
            ..self.link.as_ref().map(Link::stats).unwrap_or_default()
        };
        self.game.as_ref().map_or(stats, |game| Stats {
            snapshots: game.counts.snapshots,
            snapshot_bytes: game.counts.snapshot_bits / 8,
            command_bytes: game.counts.command_bits / 8,
            mispredictions: game.predictor.counts.mispredictions,
            delay: game.view.fixed.map_or(0, |view| view.frame.delay),
            prediction_steps: game.predictor.counts.steps,
            ..stats
        })
    }

    /// The entity types and the command type: this client's own, or the server's if it declared none.
    pub fn types(&self) -> Result<(&[Type], &Type)> {
        self.game().map(|game| (&game.catalog.types[..], &game.catalog.command_type))
    }

    pub(crate) fn for_each_mismatch(&self, each: &mut dyn FnMut(std::fmt::Arguments<'_>)) {
        self.game.iter().for_each(|game| game.catalog.for_each_mismatch(each));
    }

    /// The name of one of those types or of their fields, for as long as the client lives.
    pub(crate) fn c_name(&self, name: &str) -> *const std::ffi::c_char {
        self.game
            .as_ref()
            .and_then(|game| game.catalog.c_name(name))
            .map_or(c"".as_ptr(), |name| name.as_ptr())
    }

    /// The entities as the server sent them.
    #[inline]
    pub fn entities(&self) -> Result<Entities<'_>> {
        self.game().map(Game::entities)
    }

    /// The entities that this client controls, in slot order.
    pub fn controlled(&self) -> &[u32] {
        self.game.as_ref().map_or(&[], |game| game.replica.authority.controlled.entities())
    }

    /// Changes what the client asks of the server: bytes and snapshots a second, or 0 to leave them to it.
    pub fn set_rate(&mut self, rate: u32, snapshot_rate: u32) -> Result<()> {
        check_rate(rate)?;
        if let (Phase::Open, Some(link)) = (&self.phase, &mut self.link) {
            ensure!(
                link.channels().queued_bytes(Channel::CONTROL) < 2 * LARGEST_REQUEST,
                Full,
                "too many changes of rate await an ack"
            );
            Request::Rates(RateRequest { rate, snapshot_rate }).send(link);
        }
        (self.config.rate, self.config.snapshot_rate, self.deadline) = (rate, snapshot_rate, self.now);
        Ok(())
    }

    /// Queues a message for the server.
    pub fn send(&mut self, delivery: Delivery, data: &[u8]) -> Result<()> {
        self.send_with(delivery.into(), data)
    }

    /// Queues a message for the server, on any channel.
    pub fn send_with(&mut self, options: SendOptions, data: &[u8]) -> Result<()> {
        ensure!(
            !options.timed && !options.skips_full,
            Argument,
            "only a server's message is timed or skips a client"
        );
        let (Phase::Open, Some(link), Some(game)) = (&self.phase, &mut self.link, &self.game) else {
            return Err(not_connected());
        };
        options.check(data.len(), game.catalog.protocol.rules.max_message, link.datagram_size())?;
        options.check_room(data.len(), link)?;
        Envelope { tick: 0, timed: false, data }.send(
            self.now,
            options,
            self.level_gate.outgoing_tag(),
            link,
        );
        self.deadline = self.now;
        Ok(())
    }

    /// Leaves, after delivering the queued messages for up to a second. Poll until the state is `Closed`.
    pub fn disconnect(&mut self, text: &str) {
        self.close(CloseReason::new(Reason::Left, text));
    }
}

fn not_connected() -> crate::Error {
    error!(const State, "the client is not connected")
}
