//! Joins the headless client to UDP and the system clock, or to the engine's own.

use std::net::UdpSocket;
use std::path::Path;

use super::client::{ClientConfig, Core, Event, Status};
use super::codec::Codec;
use super::demo_writer::DemoWriter;
use super::stream::Stream;
use crate::error::{Result, ensure};
use crate::host::socket::{Socket, resolve};
use crate::host::{Conditions, Host, Stalls, entropy};
use crate::link::Address;
use crate::time::Micros;

/// One session with a Quake 3 server that has `sv_pure` 0.
pub struct Client(pub(super) Host<Core>);

impl Client {
    /// Starts connecting. A host name is looked up here, which may block.
    pub fn new(config: &ClientConfig) -> Result<Self> {
        let resolved = config.address.as_deref().map(resolve).transpose()?;
        let socket = resolved.as_deref().map(Socket::toward).transpose()?;
        let servers = resolved
            .map_or(vec![Address::default()], |resolved| resolved.into_iter().map(Address::from).collect());
        Ok(Self(Host::with(Core::new(config, servers, entropy(config.seed)()?)?, socket)))
    }

    /// The next event. Call it until it gives `None`, 20 or more times a second.
    pub fn poll(&mut self) -> Option<Event> {
        self.0.poll_with(|core| core.events.pop_front())
    }

    /// Its state and counts.
    pub fn status(&mut self) -> Status {
        self.0.clock();
        self.0.status()
    }

    /// The codec of its tables.
    pub fn codec(&self) -> &Codec {
        &self.0.codec
    }

    /// The gamestate and config strings as of the last message read.
    pub fn stream(&self) -> &Stream {
        &self.0.session.stream
    }

    /// Stamps a user command with the server's time and sends it. Outside the game it does nothing, and gives false.
    pub fn send_move(&mut self, command: &[u8]) -> Result<bool> {
        self.0.clock();
        self.0.add_move(command).inspect(|_| self.0.flush())
    }

    /// Sends a reliable command of up to 1,023 bytes. At most 63 can be unacknowledged.
    pub fn command(&mut self, text: &[u8]) -> Result<()> {
        self.0.add_command(text)
    }

    /// Records what arrives from now on to a new file, or with `None` finishes that.
    pub fn record(&mut self, path: Option<&Path>) -> Result<()> {
        let Some(path) = path else { return self.0.stop_demo() };
        self.0.check_open()?;
        ensure!(!self.0.status().recording, State, "it is recording already");
        let demo = DemoWriter::create(path, self.codec().tables())?;
        self.0.start_demo(demo).inspect_err(|_| _ = std::fs::remove_file(path))
    }

    /// Leaves, after delivering the queued commands for up to a second. Poll until [`Event::Disconnected`].
    pub fn disconnect(&mut self) {
        self.0.clock();
        self.0.disconnect();
        self.0.flush();
    }

    /// Sleeps until there may be something to poll, or for `most`.
    pub fn wait(&mut self, most: Micros) -> Result<()> {
        self.0.wait(most)
    }

    /// How long the engine may leave it alone if no datagram arrives; at most a second.
    pub fn timeout(&mut self) -> Micros {
        self.0.timeout()
    }

    /// The socket, for the engine's own `select`. Do not read from it.
    pub fn socket(&self) -> Result<&UdpSocket> {
        self.0.socket()
    }

    /// For an engine's own transport: sets the link's clock, which may start anywhere but never goes back.
    pub fn set_clock(&mut self, now: Micros) -> Result<()> {
        self.0.set_clock(now)
    }

    /// For an engine's own transport: hands over a datagram from the server. A bad one is counted and dropped.
    pub fn receive(&mut self, datagram: &[u8]) -> Result<()> {
        self.0.receive(Address::default(), datagram)
    }

    /// For an engine's own transport: the next datagram to send to the server.
    pub fn transmit(&mut self) -> Result<Option<&[u8]>> {
        Ok(self.0.transmit()?.map(|(_, datagram)| datagram))
    }

    /// Puts `conditions` on each direction. With the default ones, what is under way still arrives.
    pub fn simulate(&mut self, conditions: Conditions) -> Result<()> {
        self.0.simulate(conditions)
    }

    /// Puts `conditions` on each direction, and makes the two directions stall together.
    pub fn simulate_with_stalls(&mut self, conditions: Conditions, stalls: Stalls) -> Result<()> {
        self.0.simulate_with_stalls(conditions, stalls)
    }
}
