//! The client's calls that need the clock or the socket.

use super::driver::Host;
use super::entropy::entropy;
use super::log::LogLevel;
use super::player::Player;
use super::socket::{Socket, resolve};
use super::transport::Transport;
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
        let mut client = Self::with(ClientCore::new(config, servers, entropy(config.seed)()?)?, socket);
        if let Some(path) = &config.recording {
            let player =
                Player::open(path, &mut client.core).map_err(|error| error.within(path.display()))?;
            client.player = Some(Box::new(player));
            client.transport = Transport::Playing { started: std::time::Instant::now() };
        }
        Ok(client)
    }

    /// The next event. Call it until it gives `None`, once a frame.
    ///
    /// The call that gives `None` also brings the prediction up to date; only the hook can make it fail.
    #[inline]
    pub fn poll(&mut self) -> Result<Option<ClientEvent>> {
        if self.player.is_some() {
            return self.poll_playback();
        }
        let Some(event) = self.poll_with(ClientCore::next_event) else {
            return self.core.predict().map(|()| None);
        };
        if self.log.is_some() {
            self.log_event(event);
        }
        Ok(Some(event))
    }

    #[cold]
    fn log_event(&mut self, event: ClientEvent) {
        let text = || String::from_utf8_lossy(self.core.event_data()).into_owned();
        let (level, line) = match event {
            ClientEvent::Connected { slot } => (LogLevel::Info, format!("connected in slot {slot}")),
            ClientEvent::Level => (LogLevel::Info, format!("level '{}' begins", text())),
            ClientEvent::Disconnected(reason) => {
                (LogLevel::of(reason), format!("disconnected ({reason:?}): {}", text()))
            }
            _ => return,
        };
        self.say(level, format_args!("{line}"));
        if let (ClientEvent::Connected { .. }, Some(log)) = (event, &mut self.log) {
            self.core.for_each_mismatch(&mut |line| log.say(LogLevel::Warning, line));
        }
    }

    /// Fixes the view time for this frame. From the level's first call on, reads are interpolated, and
    /// entity events and timed messages wait for the view time.
    pub fn frame(&mut self) -> Result<Frame> {
        if self.player.is_some() {
            return self.playback_frame();
        }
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
