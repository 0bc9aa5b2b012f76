//! A client's settings, their defaults and their limits.

use crate::error::{Result, ensure};
use crate::link::{KEY_BYTES, MAX_TRANSFER};
use crate::protocol::control::MAX_JOIN_DATA;
use crate::protocol::level::Content;
use crate::schema::{Type, check_type, check_types};
use crate::settings::{
    DEFAULT_PACKET_RATE, DEFAULT_TIMEOUT, PACKET_RATES, TIMEOUTS, check_range, check_rate,
};
use crate::time::Micros;

/// How a client is set up. Start from [`ClientConfig::default`].
#[derive(Clone)]
#[non_exhaustive]
pub struct ClientConfig {
    /// The server, as `host:port`. With `None` the engine moves the datagrams and sets the clock.
    pub address: Option<String>,
    /// A recording to play, in place of a server.
    pub recording: Option<std::path::PathBuf>,
    /// The entity types, matched with the server's by name. With none, the server's are taken as they are.
    pub types: Vec<Type>,
    /// The type of the commands. With `None`, the server's is taken as it is.
    pub command: Option<Type>,
    /// Up to 4,096 opaque bytes for the server's engine.
    pub join_data: Vec<u8>,
    /// The most bytes a second that the server should send, headers counted; 0 leaves it to the server.
    pub rate: u32,
    /// The most snapshots a second; 0 is every tick.
    pub snapshot_rate: u32,
    /// Datagrams a second that carry commands and acks, 5 to 1,000.
    pub packet_rate: u32,
    /// The silence after which the server is given up, 0.5 s to 30 minutes.
    pub timeout: Micros,
    /// The most bytes of entity history that a server can make this client hold; at least 1 MiB.
    pub max_memory: u64,
    /// Gives entity events and typed effects as the data arrives, even while frames fix a view time.
    pub events_on_arrival: bool,
    /// Whether each snapshot that has arrived whole gives an event.
    pub snapshot_events: bool,
    /// Whether the client stays loading after each level's event until the engine says that it is ready.
    pub manual_ready: bool,
    /// What it has, to compare with each level's list.
    pub contents: Vec<Content>,
    /// The largest transfer that the server may send, up to 1 GiB.
    pub max_transfer: u32,
    /// Whether datagrams that are not the library's become events.
    pub takes_foreign: bool,
    /// Sends everything unencrypted; the server must do the same.
    pub plaintext: bool,
    /// The server's public key. Without it the session is encrypted but the server is not authenticated.
    pub server_key: Option<[u8; KEY_BYTES]>,
    /// Makes a plaintext client's bytes the same in every run, for tests.
    pub seed: Option<u64>,
    pub(crate) is_local: bool,
}

impl Default for ClientConfig {
    fn default() -> Self {
        Self {
            address: None,
            recording: None,
            types: Vec::new(),
            command: None,
            join_data: Vec::new(),
            rate: 0,
            snapshot_rate: 0,
            packet_rate: DEFAULT_PACKET_RATE,
            timeout: DEFAULT_TIMEOUT,
            max_memory: 256 << 20,
            events_on_arrival: false,
            snapshot_events: false,
            manual_ready: false,
            contents: Vec::new(),
            max_transfer: 256 << 20,
            takes_foreign: false,
            plaintext: false,
            server_key: None,
            seed: None,
            is_local: false,
        }
    }
}

impl ClientConfig {
    pub(crate) fn check(&self) -> Result<()> {
        ensure!(
            self.address.is_none() || self.recording.is_none(),
            Argument,
            "a client has an address or a recording, not both"
        );
        check_types(&self.types)?;
        self.command.iter().try_for_each(check_type)?;
        check_range("the length of join_data", self.join_data.len(), 0..=MAX_JOIN_DATA)?;
        check_rate(self.rate)?;
        check_range("packet_rate", self.packet_rate, PACKET_RATES)?;
        check_range("timeout", self.timeout, TIMEOUTS)?;
        check_range("max_memory", self.max_memory, 1 << 20..=1 << 36)?;
        check_range("max_transfer", self.max_transfer, 0..=MAX_TRANSFER)?;
        ensure!(
            !self.plaintext || self.server_key.is_none(),
            Argument,
            "a plaintext client cannot check server_key"
        );
        ensure!(self.plaintext || self.seed.is_none(), Argument, "a seed is for plaintext only");
        Ok(())
    }
}
