//! The server's calls that need the clock or the socket.

use super::crew::Threads;
use super::socket::Socket;
use super::{Host, entropy};
use crate::error::Result;
use crate::server::{ServerConfig, ServerCore, ServerEvent};
use crate::time::Micros;

/// Replicates a world to its clients. Most of its calls are those of [`ServerCore`].
pub type Server = Host<ServerCore>;

impl Server {
    /// Starts a server; with an address, it listens at once.
    pub fn new(config: &ServerConfig) -> Result<Self> {
        let mut core = ServerCore::new(config, entropy(config.seed))?;
        if config.threads > 1 {
            core.set_crew(Box::new(Threads::start(config.threads as usize - 1)?));
        }
        Ok(Self::with(core, config.address.as_deref().map(Socket::listen).transpose()?))
    }

    /// The next event. Call it until it gives `None`, at least once a tick.
    #[inline]
    pub fn poll(&mut self) -> Option<ServerEvent> {
        self.poll_with(ServerCore::next_event)
    }

    /// Ends a tick at `time` on the game's clock, which may pause or run at any speed, and sends the snapshots.
    #[inline]
    pub fn commit(&mut self, time: Micros) -> Result<()> {
        self.commit_with(time, false)
    }

    /// The same for a tick at which game time jumps, forwards or back.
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
