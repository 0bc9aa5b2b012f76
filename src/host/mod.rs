//! Joins a server or client to UDP and the system clock, or to the engine's own, and to the link simulator.

mod batch;
mod client;
mod thread_pool;
pub(crate) mod fork;
mod inheritance;
mod io_thread;
mod keys;
mod log;
mod outlet;
mod playback;
mod player;
mod presets;
mod query;
mod readiness;
mod recording;
mod refusals;
mod server;
mod simulator;
pub(crate) mod socket;
mod sources;
mod stalls;
mod thread;
#[cfg(feature = "classic")]
pub(crate) mod unshared_file;

pub use client::Client;
pub use log::{LogHook, LogLevel};
pub use player::Playback;
pub use presets::Preset;
pub use query::Answer;
pub use server::Server;
pub use simulator::{Conditions, Simulator};
pub use stalls::Stalls;

use std::net::UdpSocket;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use crate::endpoint::Endpoint;
use crate::error::{Error, Result, ensure, error};
use crate::link::{Address, Outbox};
use crate::random::Random;
use crate::time::{MILLISECOND, Micros, SECOND, check_time};
use fork::Process;
use io_thread::IoThread;
use socket::Socket;

enum Transport {
    Own {
        socket: Socket,
        started: Instant,
    },
    /// The engine's clock counts from its first reading.
    Engine {
        origin: Option<Micros>,
    },
    /// A recording plays by the system's clock, until the engine sets one.
    Playing {
        started: Instant,
    },
}

impl Transport {
    #[inline]
    fn socket(&mut self) -> Option<&mut Socket> {
        match self {
            Self::Own { socket, .. } => Some(socket),
            _ => None,
        }
    }
}

struct Simulation {
    inward: Simulator,
    outward: Simulator,
    /// What has come out of `outward`.
    outbox: Outbox,
}

/// A [`Server`] or [`Client`]: the protocol core with its transport and clock.
///
/// Sessions and recordings stay with the parent of a `fork`. In the child they end, without a datagram or a write, at
/// the first call that takes `&mut self`; a server then takes new clients, with threads of its own.
pub struct Host<E: Endpoint> {
    core: E,
    transport: Transport,
    io_thread: Option<IoThread>,
    simulation: Option<Box<Simulation>>,
    recording: Option<recording::Recording>,
    player: Option<Box<crate::host::player::Player>>,
    log: Option<Box<log::Log>>,
    now: Micros,
    /// Whether the events being polled came from a read of the socket. A drain reads it once, so it ends.
    draining: bool,
    /// The one whose sessions these are.
    process: Process,
}

/// Gives 32 bytes a call: from the system, or from `seed`.
pub(crate) fn entropy(seed: Option<u64>) -> impl FnMut() -> Result<[u8; 32]> {
    let mut seeded = seed.map(Random::new);
    move || {
        let mut bytes = [0; 32];
        match &mut seeded {
            Some(random) => bytes.fill_with(|| random.next() as u8),
            None => getrandom::fill(&mut bytes).map_err(|cause| Error::system("get random bytes", cause))?,
        }
        Ok(bytes)
    }
}

impl<E: Endpoint> Host<E> {
    pub(crate) fn with(core: E, socket: Option<Socket>) -> Self {
        let transport = socket.map_or(Transport::Engine { origin: None }, |socket| Transport::Own {
            socket,
            started: Instant::now(),
        });
        Self {
            core,
            transport,
            io_thread: None,
            simulation: None,
            recording: None,
            player: None,
            log: None,
            now: 0,
            draining: false,
            process: Process::current(),
        }
    }

    #[inline]
    fn read_clock(&mut self) {
        self.notice_fork();
        if let Transport::Own { started, .. } | Transport::Playing { started } = &self.transport {
            self.now = started.elapsed().as_micros() as Micros;
            self.core.advance(self.now);
        }
    }

    #[inline]
    fn engine_origin(&mut self) -> Result<&mut Option<Micros>> {
        self.notice_fork();
        match &mut self.transport {
            Transport::Engine { origin } => Ok(origin),
            Transport::Playing { .. } => {
                Err(error!(State, "this call is for an engine's own transport, and a recording is playing"))
            }
            Transport::Own { .. } => {
                Err(error!(State, "this call is for an engine's own transport, and an address was given"))
            }
        }
    }

    /// For an engine's own transport: sets the link's clock, which may start anywhere but never goes back.
    #[inline]
    pub fn set_clock(&mut self, now: Micros) -> Result<()> {
        check_time("the clock", now)?;
        if let Transport::Playing { .. } = self.transport {
            self.transport = Transport::Engine { origin: Some(now - self.now) };
        }
        let since_origin = now - *self.engine_origin()?.get_or_insert(now);
        ensure!(
            since_origin >= self.now,
            Argument,
            "the clock went back by {} microseconds",
            self.now - since_origin
        );
        self.now = since_origin;
        self.core.advance(self.now);
        Ok(())
    }

    /// For an engine's own transport: hands over a datagram that has arrived. A bad one is counted and dropped.
    #[inline]
    pub fn receive(&mut self, from: Address, datagram: &[u8]) -> Result<()> {
        self.engine_origin()?;
        Self::arrive(&mut self.core, &mut self.simulation, self.now, from, datagram);
        if self.recording.is_some() {
            self.keep_recording();
        }
        Ok(())
    }

    /// For an engine's own transport: the next datagram to send, and to whom.
    #[inline]
    pub fn transmit(&mut self) -> Result<Option<(Address, &[u8])>> {
        self.engine_origin()?;
        if self.outbox().is_empty() {
            self.take_in();
            self.send_out();
        }
        Ok(self.outbox().pop())
    }

    #[inline]
    fn outbox(&mut self) -> &mut Outbox {
        Self::due(&mut self.core, &mut self.simulation)
    }

    /// The datagrams that are ready for the transport.
    #[inline]
    fn due<'a>(core: &'a mut E, simulation: &'a mut Option<Box<Simulation>>) -> &'a mut Outbox {
        match simulation {
            Some(simulation) => &mut simulation.outbox,
            None => core.outbox(),
        }
    }

    #[inline]
    fn arrive(
        core: &mut E,
        simulation: &mut Option<Box<Simulation>>,
        at: Micros,
        from: Address,
        datagram: &[u8],
    ) {
        match simulation {
            Some(simulation) => {
                simulation.inward.push(at, from, &datagram[..datagram.len().min(u16::MAX.into())])
            }
            None => core.receive(at, from, datagram),
        }
    }

    #[inline]
    fn take_in(&mut self) {
        self.read_clock();
        self.revive_io_thread();
        if let Transport::Own { socket, .. } = &mut self.transport {
            match &mut self.io_thread {
                Some(thread) => thread.drain(|at, ends, datagram| {
                    let from =
                        socket.outlet().note(ends, datagram, Self::due(&mut self.core, &mut self.simulation));
                    Self::arrive(&mut self.core, &mut self.simulation, at.min(self.now), from, datagram)
                }),
                None => socket.drain_to_answer(|outlet, ends, datagram| {
                    let from = outlet.note(ends, datagram, Self::due(&mut self.core, &mut self.simulation));
                    Self::arrive(&mut self.core, &mut self.simulation, self.now, from, datagram)
                }),
            }
        }
        if let Some(simulation) = &mut self.simulation {
            while let Some((at, from, datagram)) = simulation.inward.pop(self.now) {
                self.core.receive(at, from, datagram);
            }
        }
    }

    #[inline]
    fn send_out(&mut self) {
        // Again here, since a hook may have forked during the call.
        self.notice_fork();
        self.core.flush();
        self.pass_on();
        if self.recording.is_some() {
            self.keep_recording();
        }
    }

    /// Sets the hook that gets the library's diagnostics, or none.
    pub fn set_log(&mut self, hook: Option<LogHook>) {
        self.log = hook.map(|hook| Box::new(log::Log::new(hook, self.core.health())));
        // A new log starts from now, as with its other counts.
        if let Some(socket) = self.transport.socket() {
            socket.refusals().report(|_| {});
        }
    }

    fn say(&mut self, level: LogLevel, line: std::fmt::Arguments<'_>) {
        self.log.iter_mut().for_each(|log| log.say(level, line));
    }

    #[inline]
    fn pass_on(&mut self) {
        let mut outbox = self.core.outbox();
        if let Some(simulation) = &mut self.simulation {
            while let Some((to, datagram)) = outbox.pop() {
                simulation.outward.push(self.now, to, datagram);
            }
            outbox = &mut simulation.outbox;
            while let Some((_, to, datagram)) = simulation.outward.pop(self.now) {
                outbox.push(to, &[datagram]);
            }
        }
        if let Some(socket) = self.transport.socket() {
            if !outbox.is_empty() {
                socket.send(outbox);
            }
            self.core.count_send_failures(socket.refusals().take_count());
        }
    }

    /// Polls with `next`, reading the socket once for each run of events.
    #[inline]
    pub(crate) fn poll_with<T>(&mut self, next: impl Fn(&mut E) -> Option<T>) -> Option<T> {
        self.notice_fork();
        if let Some(event) = next(&mut self.core) {
            return Some(event);
        }
        if !std::mem::take(&mut self.draining) {
            self.take_in();
        }
        self.send_out();
        let event = next(&mut self.core).inspect(|_| self.draining = true);
        if let (None, Some(log)) = (&event, &mut self.log) {
            log.deliver(self.now, self.transport.socket().map(Socket::refusals), || self.core.health());
        }
        event
    }

    /// Sends what is due now, without waiting for the next poll or commit.
    pub fn flush(&mut self) {
        self.read_clock();
        self.send_out();
    }

    /// How long the engine may leave it alone if no datagram arrives; at most a second.
    pub fn timeout(&mut self) -> Micros {
        self.read_clock();
        let simulated =
            self.simulation.iter().flat_map(|simulation| [&simulation.inward, &simulation.outward]);
        let deadline = simulated.filter_map(Simulator::next_arrival).fold(self.core.deadline(), Micros::min);
        if self.outbox().is_empty() { deadline.saturating_sub(self.now).clamp(0, SECOND) } else { 0 }
    }

    /// Sleeps until there may be something to poll, or for `most`.
    pub fn wait(&mut self, most: Micros) -> Result<()> {
        if let Transport::Playing { .. } = self.transport {
            std::thread::sleep(std::time::Duration::from_micros(most.clamp(0, 10 * MILLISECOND) as u64));
            return Ok(());
        }
        self.own_socket()?;
        self.flush();
        self.revive_io_thread();
        let timeout = self.timeout().min(most);
        match &mut self.io_thread {
            Some(thread) => thread.wait(timeout),
            None => self.own_socket()?.wait(timeout),
        }
        Ok(())
    }

    /// Starts a thread that takes and timestamps datagrams as they come, until this is dropped.
    ///
    /// It calls `keep_alive` twenty times a second. That should try the lock that guards this, without
    /// waiting, and call [`Host::keep_alive`]. A `fork` waits for it to return.
    pub fn start_io_thread(&mut self, keep_alive: impl FnMut() + Send + 'static) -> Result<()> {
        self.notice_fork();
        let Transport::Own { socket, started } = &self.transport else {
            return Err(error!(State, "the I/O thread needs an address"));
        };
        self.io_thread = Some(IoThread::start(socket, *started, Arc::new(Mutex::new(keep_alive)))?);
        Ok(())
    }

    /// Ends and joins the I/O thread, if there is one.
    pub fn stop_io_thread(&mut self) {
        self.io_thread = None;
    }

    /// Tells the peers that this side is still there, and changes nothing that the engine can read.
    pub fn keep_alive(&mut self) {
        self.read_clock();
        self.core.keep_alive();
        self.pass_on();
    }

    fn own_socket(&self) -> Result<&Socket> {
        match &self.transport {
            Transport::Own { socket, .. } => Ok(socket),
            _ => Err(error!(State, "there is no socket: no address was given")),
        }
    }

    /// The socket, for the engine's own `select`. Do not read from it.
    pub fn socket(&self) -> Result<&UdpSocket> {
        self.own_socket().map(Socket::udp)
    }

    /// The address that the socket is bound to, with the port that the system picked for port 0.
    pub fn local_address(&self) -> Result<Address> {
        self.socket()?
            .local_addr()
            .map(Address::from)
            .map_err(|cause| Error::system("get the socket's address", cause))
    }

    /// The link's clock: microseconds since creation, or since the engine first set it.
    pub fn clock(&mut self) -> Micros {
        self.read_clock();
        self.now
    }

    /// Puts `conditions` on each direction. With the default ones, what is under way still arrives.
    pub fn simulate(&mut self, conditions: Conditions) -> Result<()> {
        self.simulate_with_stalls(conditions, Stalls::default())
    }

    /// As [`Host::simulate`], on a link whose two directions stall together.
    pub fn simulate_with_stalls(&mut self, conditions: Conditions, stalls: Stalls) -> Result<()> {
        conditions.check()?;
        stalls.check()?;
        let inward = Conditions { seed: !conditions.seed, ..conditions };
        let simulation = self.simulation.get_or_insert_with(|| {
            Box::new(Simulation {
                inward: Simulator::new(inward),
                outward: Simulator::new(conditions),
                outbox: Outbox::default(),
            })
        });
        simulation.inward.set_conditions(inward);
        simulation.outward.set_conditions(conditions);
        simulation.inward.set_stalls(stalls, conditions.seed);
        simulation.outward.set_stalls(stalls, conditions.seed);
        Ok(())
    }
}

impl<E: Endpoint> Drop for Host<E> {
    fn drop(&mut self) {
        self.notice_fork();
        _ = self.stop_recording();
        if let Transport::Own { socket, .. } = &mut self.transport {
            self.core.abandon();
            socket.send(self.core.outbox());
        }
    }
}

impl<E: Endpoint> std::ops::Deref for Host<E> {
    type Target = E;

    #[inline]
    fn deref(&self) -> &E {
        &self.core
    }
}

impl<E: Endpoint> std::ops::DerefMut for Host<E> {
    #[inline]
    fn deref_mut(&mut self) -> &mut E {
        self.notice_fork();
        &mut self.core
    }
}
