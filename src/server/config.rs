//! A server's settings, their defaults and their limits.

use crate::error::{Result, ensure};
use crate::link::{DATAGRAM_SIZES, MAX_TRANSFER, RATES, ServerKey, check_name};
use crate::protocol::sampling::blend_window;
use crate::protocol::{HISTORY_TICKS, MAX_CLIENTS, MAX_ENTITIES, MAX_MESSAGE, Protocol, SessionSettings};
use crate::schema::{Schema, Type};
use crate::settings::{
    DEFAULT_PACKET_RATE, DEFAULT_RATE, DEFAULT_TIMEOUT, PACKET_RATES, TIMEOUTS, check_range,
};
use crate::time::{Micros, SECOND};

/// How a server is set up. Start from [`ServerConfig::default`].
#[derive(Clone)]
#[non_exhaustive]
pub struct ServerConfig {
    /// Where to listen, as `host:port` or `:port`. With `None` the engine moves the datagrams and sets the clock.
    pub address: Option<String>,
    /// The entity types; an index into this names a type.
    pub types: Vec<Type>,
    /// The type of the clients' commands.
    pub command: Option<Type>,
    /// Commits a second, 1 to 1,000. Clients keep time by it.
    pub tick_rate: f64,
    /// 1 to 16,384.
    pub max_clients: u32,
    /// Entity numbers, 1 to 4,194,304.
    pub max_entities: u32,
    /// How long replaced versions are kept, as baselines and for rewinding; clamped to 4 to 512 ticks.
    pub history: Micros,
    /// The largest datagram, 512 to 1,472 bytes.
    pub datagram_size: u32,
    /// The most bytes a second to one client, headers counted; at least 2,000.
    pub rate: u32,
    /// The most datagrams a second that carry small messages without a snapshot, 5 to 1,000.
    pub packet_rate: u32,
    /// The largest reliable message either way, up to 1 MiB.
    pub max_message: u32,
    /// The silence after which a playing client is dropped, 0.5 s to 30 minutes.
    pub timeout: Micros,
    /// The silence after which a client is dropped while it loads or its join awaits a decision.
    pub loading_timeout: Micros,
    /// Holds each command until the tick that it is for, for fixed-step engines.
    pub hold_commands: bool,
    /// How far a client's commands may run ahead of the clock, up to a minute; beyond it their durations are cut.
    pub command_allowance: Micros,
    /// The oldest view time that a command may claim, up to a minute; the history limits it too.
    pub max_rewind: Micros,
    /// Lets others see a player move evenly when its commands arrive in bursts.
    pub skip_correction: bool,
    /// Threads that build and seal datagrams, the caller's included, 1 to 64. They change no byte.
    pub threads: u32,
    /// The name that status queries give, up to 63 bytes.
    pub name: String,
    /// Whether status queries are answered.
    pub answers_queries: bool,
    /// Whether datagrams that are not the library's become events.
    pub takes_foreign: bool,
    /// Whether each join waits for the engine to accept or refuse it.
    pub approves_joins: bool,
    /// So many of the highest slots are given only when the engine names them.
    pub reserved_slots: u32,
    /// The largest transfer that a client may send, up to 1 GiB.
    pub max_transfer: u32,
    /// Whether the server learns code tables from its traffic.
    pub learns: bool,
    /// A saved model to start with.
    pub model: Option<Vec<u8>>,
    /// Sends everything unencrypted, for transports that encrypt.
    pub plaintext: bool,
    /// The key that clients may pin; with `None` a new one is made.
    pub key: Option<ServerKey>,
    /// Whether each commit removes the entities that were not set since the last.
    pub immediate: bool,
    /// Makes a plaintext server's bytes the same in every run, for tests.
    pub seed: Option<u64>,
}

impl Default for ServerConfig {
    fn default() -> Self {
        Self {
            address: None,
            types: Vec::new(),
            command: None,
            tick_rate: 60.0,
            max_clients: 64,
            max_entities: 16384,
            history: 2 * SECOND,
            datagram_size: 1200,
            rate: DEFAULT_RATE,
            packet_rate: DEFAULT_PACKET_RATE,
            max_message: 64 << 10,
            timeout: DEFAULT_TIMEOUT,
            loading_timeout: 120 * SECOND,
            hold_commands: false,
            command_allowance: SECOND / 2,
            max_rewind: SECOND,
            skip_correction: true,
            threads: 1,
            name: String::new(),
            answers_queries: true,
            takes_foreign: false,
            approves_joins: false,
            reserved_slots: 0,
            max_transfer: 4 << 20,
            learns: true,
            model: None,
            plaintext: false,
            key: None,
            immediate: false,
            seed: None,
        }
    }
}

pub(super) fn tick_interval_of(tick_rate: f64) -> Result<Micros> {
    check_range("tick_rate", tick_rate, 1.0..=1000.0)?;
    Ok((SECOND as f64 / tick_rate).round() as Micros)
}

impl ServerConfig {
    /// Checks every setting and type, and derives the protocol from them.
    pub(super) fn protocol(&self) -> Result<Protocol> {
        let rules = self.rules()?;
        let protocol = Protocol::new(Schema::new(&self.types, self.command.as_ref())?, rules);
        protocol.check_fit(self.datagram_size as usize)?;
        Ok(protocol)
    }

    /// Checks every setting, and derives those that clients are told.
    pub(crate) fn rules(&self) -> Result<SessionSettings> {
        let tick_interval = tick_interval_of(self.tick_rate)?;
        check_range("max_clients", self.max_clients, 1..=MAX_CLIENTS)?;
        check_range("max_entities", self.max_entities, 1..=MAX_ENTITIES)?;
        check_range("history", self.history, 1..=600 * SECOND)?;
        check_range("datagram_size", self.datagram_size as usize, DATAGRAM_SIZES)?;
        check_range("rate", self.rate, RATES)?;
        check_range("packet_rate", self.packet_rate, PACKET_RATES)?;
        check_range("max_message", self.max_message as usize, 1..=MAX_MESSAGE)?;
        check_range("timeout", self.timeout, TIMEOUTS)?;
        check_range("loading_timeout", self.loading_timeout, TIMEOUTS)?;
        check_range("command_allowance", self.command_allowance, 1..=60 * SECOND)?;
        check_range("max_rewind", self.max_rewind, 1..=60 * SECOND)?;
        check_range("threads", self.threads, 1..=64)?;
        check_name("name", &self.name)?;
        check_range("reserved_slots", self.reserved_slots, 0..=self.max_clients)?;
        check_range("max_transfer", self.max_transfer, 0..=MAX_TRANSFER)?;
        ensure!(!self.plaintext || self.key.is_none(), Argument, "a plaintext server has no key");
        ensure!(self.plaintext || self.seed.is_none(), Argument, "a seed is for plaintext only");
        // A type with a send interval is drawn, and so rewound, that much further back.
        let longest_lag = self.types.iter().map(|declared| blend_window(declared.send_interval) - 1).max();
        let history =
            (self.history + tick_interval - 1) / tick_interval + Micros::from(longest_lag.unwrap_or(0));
        Ok(SessionSettings {
            tick_interval,
            history: (history as u32).clamp(*HISTORY_TICKS.start(), *HISTORY_TICKS.end()),
            max_entities: self.max_entities,
            max_message: self.max_message,
            hold_commands: self.hold_commands,
        })
    }
}
