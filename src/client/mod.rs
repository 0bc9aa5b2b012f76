//! The client: its copy of the world, its commands and its prediction. It touches no socket, clock or thread.
//!
//! A state's way in: `session` opens the datagram, `replica` decodes it into the `store`, and `reads` gives it out.

mod announcer;
mod catalog;
mod commands;
mod config;
mod events;
mod game;
mod predictor;
mod reads;
mod replica;
mod session;
mod store;
mod ticks;

pub use config::ClientConfig;
pub use events::{ClientEvent, EntityChange};
pub use predictor::{PredictHook, Step, Subject};
pub use reads::{Entities, EntityInfo};

use crate::aligned::AlignedBytes;
use crate::error::{Result, ensure, error};
use crate::link::{Address, Closing, Farewell, Inbound, Initiator, KEY_BYTES, Link, Outbound, Plain, Reason};
use crate::protocol::commands::{MAX_COMMAND_DURATION, MAX_PENDING_COMMANDS};
use crate::protocol::message::{Delivery, Envelope};
use crate::schema::{Type, command_lane};
use crate::settings::check_range;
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
    news: events::News,
    /// Whether the last event has been polled.
    finished: bool,

    now: Micros,
    deadline: Micros,
    dropped: u64,

    plain: Plain,
    inbound: Inbound,
    outbound: Outbound,
    command: Vec<u32>,
    lent: AlignedBytes,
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
            news: events::News::default(),
            finished: false,
            now: 0,
            deadline: 0,
            dropped: 0,
            plain: Plain::default(),
            inbound: Inbound::default(),
            outbound: Outbound::default(),
            command: Vec::new(),
            lent: AlignedBytes::default(),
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
            slot: Some(game.slot),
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
            ..self.link.as_ref().map(Stats::of).unwrap_or_default()
        };
        self.game.as_ref().map_or(stats, |game| Stats {
            snapshots: game.counts.snapshots,
            snapshot_bytes: game.counts.snapshot_bits / 8,
            command_bytes: game.counts.command_bits / 8,
            mispredictions: game.predictor.counts.mispredictions,
            prediction_steps: game.predictor.counts.steps,
            ..stats
        })
    }

    /// The entity types and the command type: this client's own, or the server's if it declared none.
    pub fn types(&self) -> Result<(&[Type], &Type)> {
        self.game().map(|game| (&game.catalog.types[..], &game.catalog.command_type))
    }

    /// The entities as the server sent them.
    #[inline]
    pub fn entities(&self) -> Result<Entities<'_>> {
        self.game().map(Game::entities)
    }

    /// The entities that this client controls, in slot order.
    pub fn controlled(&self) -> &[u32] {
        self.game.as_ref().map_or(&[], |game| game.replica.authority.controlled.slots())
    }

    /// Sets the hook that predicts commands; `None` switches prediction off.
    pub fn set_predict(&mut self, hook: Option<PredictHook>) {
        self.hook = hook;
        self.game.iter_mut().for_each(|game| game.predictor.reset());
    }

    /// Replays the pending commands if a newer server state differs from what was predicted.
    #[inline]
    pub(crate) fn predict(&mut self) -> Result<()> {
        self.game.as_mut().map_or(Ok(()), |game| game.predict(self.hook.as_mut()))
    }

    /// The state of an entity to draw: predicted if the client controls it, else the newest.
    pub fn read(&self, slot: u32, state: Option<&mut [u8]>) -> Result<EntityInfo> {
        let game = self.game()?;
        let (entities, Some(words)) = (game.entities(), game.predictor.state(slot)) else {
            return game.entities().latest(slot, state);
        };
        let (entry, known) = entities.expect(slot, game.replica.authority.tick)?;
        reads::check_room(known, state.as_deref())?;
        state.into_iter().for_each(|state| known.binding.scatter(words, state));
        Ok(entities.info(slot, entry, known))
    }

    /// Predicts and queues a command. Returns its number.
    pub(crate) fn add_command(&mut self, command: &[u8], duration: Option<Micros>) -> Result<u64> {
        let game = self.game.as_mut().filter(|game| matches!(self.phase, Phase::Open) && game.has_entered());
        let game = game.ok_or_else(|| {
            error!(State, "commands can be made only while playing, from the level's first snapshot on")
        })?;
        let since_last = game.commanded_at.map_or(0, |last| (self.now - last).min(MAX_COMMAND_DURATION));
        let duration = duration.unwrap_or(since_last);
        check_range("a command's duration", duration, 0..=MAX_COMMAND_DURATION)?;
        game.catalog.command.check_size(command.len())?;
        ensure!(
            !game.commands.is_full(),
            Full,
            "the server has yet to apply the last {MAX_PENDING_COMMANDS} commands"
        );
        self.command.clone_from(&game.catalog.protocol.schema.command.defaults);
        game.catalog.command.gather(command, &mut self.command)?;
        self.command[command_lane::DURATION] = duration as u32;

        game.predict(self.hook.as_mut())?;
        if let Some(hook) = &mut self.hook {
            game.predictor.step(
                hook,
                Entities { catalog: &game.catalog, replica: &game.replica },
                &self.command,
            )?;
        }
        game.commands.push(&self.command);
        (game.commanded_at, self.deadline) = (Some(self.now), self.now);
        Ok(game.commands.next_number() - 1)
    }

    /// A command that the server has not applied yet, as the server will see it. Returns its duration.
    pub fn pending_command(&self, number: u64, command: &mut [u8]) -> Result<Micros> {
        let game = self.game()?;
        let words =
            game.commands.get(number).ok_or_else(|| error!(NotFound, "command {number} is not pending"))?;
        game.catalog.command.check_size(command.len())?;
        game.catalog.command.scatter(words, command);
        Ok(words[command_lane::DURATION].into())
    }

    /// Queues a message for the server.
    pub fn send(&mut self, delivery: Delivery, data: &[u8]) -> Result<()> {
        let (Phase::Open, Some(link), Some(game)) = (&self.phase, &mut self.link, &self.game) else {
            return Err(not_connected());
        };
        let envelope = Envelope { tick: 0, timed: false, data };
        envelope.check_size(delivery, game.catalog.protocol.rules.max_message, link.chunk_size())?;
        envelope.check_room(delivery, link)?;
        envelope.send(self.now, delivery, link);
        self.deadline = self.now;
        Ok(())
    }

    /// Leaves, after delivering the queued messages for up to a second. Poll until the state is `Closed`.
    pub fn disconnect(&mut self, text: &str) {
        self.close(Farewell::new(Reason::Left, text));
    }
}

fn not_connected() -> crate::Error {
    error!(State, "the client is not connected")
}
