//! The server's calls that need the clock or the socket.

use super::client::Client;
use super::driver::Host;
use super::entropy::entropy;
use super::log::LogLevel;
use super::socket::Socket;
use super::thread_pool::Threads;
use super::transport::Transport;
use crate::client::ClientConfig;
use crate::error::{Result, ensure};
use crate::protocol::level::Level;
use crate::server::{Peer, ServerConfig, ServerCore, ServerEvent};
use crate::settings::PACKET_RATES;
use crate::time::Micros;

/// Replicates a world to its clients. Most of its calls are those of [`ServerCore`].
pub type Server = Host<ServerCore>;

impl Server {
    /// Starts a server; with an address, it listens at once.
    pub fn new(config: &ServerConfig) -> Result<Self> {
        let mut core = ServerCore::new(config, entropy(config.seed))?;
        if config.threads > 1 {
            core.set_thread_pool(Box::new(Threads::start(config.threads as usize - 1)?));
        }
        Ok(Self::with(core, config.address.as_deref().map(Socket::listen).transpose()?))
    }

    /// Makes a client in this process, for a listen server. It joins like any other, but has no socket, no encryption
    /// and no limit on its rate, and draws one snapshot behind the newest. It runs by the system's clock until it is
    /// given one. `config` has no address or recording; its keys and `packet_rate` do not count.
    pub fn connect_local(&mut self, config: &ClientConfig) -> Result<Client> {
        ensure!(
            config.address.is_none() && config.recording.is_none(),
            Argument,
            "a local client has no address and no recording"
        );
        let mut client = Client::new(&ClientConfig {
            plaintext: true,
            server_key: None,
            packet_rate: *PACKET_RATES.end(),
            is_local: true,
            ..config.clone()
        })?;
        client.transport = Transport::Local { started: std::time::Instant::now() };
        self.pipes.connect(&mut client.pipes);
        Ok(client)
    }

    /// The next event. Call it until it gives `None`, at least once a tick.
    #[inline]
    pub fn poll(&mut self) -> Option<ServerEvent> {
        let event = self.poll_with(
            #[inline(always)]
            |core| core.next_event(),
        )?;
        if self.log.is_some() {
            self.log_event(event);
        }
        Some(event)
    }

    #[cold]
    fn log_event(&mut self, event: ServerEvent) {
        let (level, line) = match event {
            ServerEvent::Connected(Peer { id, slot: Some(slot) }) => {
                let from = self.core.client_address(id).unwrap_or_default();
                (LogLevel::Info, format!("client {} connected from {from} in slot {slot}", id.0))
            }
            ServerEvent::Disconnected(Peer { id, .. }, reason) => {
                let text = String::from_utf8_lossy(self.core.event_data());
                (LogLevel::of(reason), format!("client {} disconnected ({reason:?}): {text}", id.0))
            }
            _ => return,
        };
        self.say(level, format_args!("{line}"));
    }

    /// [`ServerCore::set_level`], and sends its warning at once, so that the engine may block while it loads.
    pub fn set_level(&mut self, level: &Level) -> Result<()> {
        self.read_clock();
        self.core.set_level(level)?;
        self.send_out();
        Ok(())
    }

    /// Ends a tick at `time` on the game's clock, which may pause or run at any speed, and sends the snapshots.
    #[inline]
    pub fn commit(&mut self, time: Micros) -> Result<()> {
        self.commit_with(time, false)
    }

    /// Ends a tick at which game time jumps to `time`, forwards or back, and sends the snapshots.
    pub fn commit_jump(&mut self, time: Micros) -> Result<()> {
        self.commit_with(time, true)
    }

    #[inline]
    fn commit_with(&mut self, time: Micros, jump: bool) -> Result<()> {
        self.read_clock();
        self.core.end_tick(time, jump)?;
        self.send_out();
        Ok(())
    }
}
