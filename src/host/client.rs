//! The client's calls that need the clock or the socket.

use super::socket::{Socket, resolve};
use super::{Host, entropy};
use crate::client::{ClientConfig, ClientCore, ClientEvent, Frame};
use crate::error::Result;
use crate::link::Address;
use crate::time::Micros;

/// One session with a server. Most of its calls are those of [`ClientCore`].
pub type Client = Host<ClientCore>;

impl Client {
    /// Starts connecting. A host name is looked up here, which may block.
    pub fn new(config: &ClientConfig) -> Result<Self> {
        config.check()?;
        let resolved = config.address.as_deref().map(resolve).transpose()?;
        let socket = resolved.as_deref().map(Socket::toward).transpose()?;
        let servers = resolved
            .map_or(vec![Address::default()], |resolved| resolved.into_iter().map(Address::from).collect());
        Ok(Self::with(ClientCore::new(config, servers, entropy(config.seed)()?)?, socket))
    }

    /// The next event. Call it until it gives `None`, once a frame.
    ///
    /// The call that gives `None` also brings the prediction up to date; only the hook can make it fail.
    #[inline]
    pub fn poll(&mut self) -> Result<Option<ClientEvent>> {
        match self.poll_with(ClientCore::next_event) {
            None => self.core.predict().map(|()| None),
            event => Ok(event),
        }
    }

    /// Fixes the view time for this frame. From the level's first call on, reads are interpolated, and
    /// entity events and timed messages wait for the view time.
    pub fn frame(&mut self) -> Result<Frame> {
        self.read_clock();
        self.core.fix_view()
    }

    /// Predicts a command and sends it. It covers `duration`, or the time since the last one. Returns its number.
    pub fn command(&mut self, command: &[u8], duration: Option<Micros>) -> Result<u64> {
        self.read_clock();
        let number = self.core.add_command(command, duration)?;
        self.send_out();
        Ok(number)
    }
}
