//! [`Host`], which drives a protocol core: it gives it the time and the datagrams, and sends what it has queued.

use std::net::UdpSocket;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use super::entropy::entropy;
use super::fork::Process;
use super::io_thread::IoThread;
use super::log::{Log, LogHook, LogLevel};
use super::pipes::{Moment, Pipes};
use super::player::Player;
use super::recording::RecordingFile;
use super::simulation::Simulation;
use super::simulator::Conditions;
use super::socket::Socket;
use super::stalls::Stalls;
use super::transport::Transport;
use crate::endpoint::Endpoint;
use crate::error::{Error, Result, ensure, error};
use crate::link::{Address, Outbox};
use crate::recording::writer::RecordingWriter;
use crate::time::{MILLISECOND, Micros, SECOND, check_time};

/// The longest sleep during playback. No datagram ends that sleep, so it is kept shorter than a frame at 60 Hz.
const MAX_PLAYBACK_WAIT: Micros = 10 * MILLISECOND;
/// Nor does one end a local client's sleep.
const MAX_LOCAL_WAIT: Micros = MILLISECOND;

/// A [`Server`](crate::Server) or [`Client`](crate::Client): the protocol core with its transport and clock.
///
/// Sessions and recordings stay with the parent of a `fork`. In the child they end, without a datagram or a write, at
/// the first call that takes `&mut self`; a server then takes new clients, with threads of its own.
pub struct Host<E: Endpoint> {
    pub(super) core: E,
    pub(super) transport: Transport,
    pub(super) pipes: Pipes,
    io_thread: Option<IoThread>,
    simulation: Option<Box<Simulation>>,
    recording: Option<RecordingFile>,
    pub(super) player: Option<Box<Player>>,
    pub(super) log: Option<Box<Log>>,
    pub(super) now: Micros,
    /// Whether the events being polled came from a read of the socket. A drain reads it once, so it ends.
    pub(super) draining: bool,
    /// The one whose sessions these are.
    process: Process,
}

impl<E: Endpoint> Host<E> {
    pub(crate) fn with(core: E, socket: Option<Socket>) -> Self {
        let transport = match socket {
            Some(socket) => Transport::Own { socket, started: Instant::now() },
            None => Transport::Engine { origin: None },
        };
        Self {
            core,
            transport,
            pipes: Pipes::default(),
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
    pub(super) fn read_clock(&mut self) {
        self.notice_fork();
        if let Transport::Own { started, .. }
        | Transport::Playing { started }
        | Transport::Local { started } = &self.transport
        {
            self.now = started.elapsed().as_micros() as Micros;
            self.core.advance(self.now);
        }
    }

    #[inline(always)]
    fn engine_origin(&mut self) -> Result<&mut Option<Micros>> {
        self.notice_fork();
        match &mut self.transport {
            Transport::Engine { origin } => Ok(origin),
            Transport::Playing { .. } => Err(
                error!(const State, "this call is for an engine's own transport, and a recording is playing"),
            ),
            Transport::Local { .. } => Err(
                error!(const State, "this call is for an engine's own transport, and the client is local"),
            ),
            Transport::Own { .. } => Err(
                error!(const State, "this call is for an engine's own transport, and an address was given"),
            ),
        }
    }

    /// The last time that the engine gave, if it keeps the clock.
    fn engine_clock(&self) -> Option<Micros> {
        match self.transport {
            Transport::Engine { origin } => origin.map(|origin| origin + self.now),
            _ => None,
        }
    }

    /// For an engine's own transport: sets the link's clock, which may start anywhere but never goes back.
    #[inline]
    pub fn set_clock(&mut self, now: Micros) -> Result<()> {
        check_time("the clock", now)?;
        if let Transport::Playing { .. } | Transport::Local { .. } = self.transport {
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
        ensure!(!from.is_local(), Argument, "that address is kept for local clients");
        Self::arrive(&mut self.core, &mut self.simulation, self.now, from, datagram);
        if self.recording.is_some() {
            self.keep_recording();
        }
        Ok(())
    }

    /// For an engine's own transport: the next datagram to send, and to whom.
    #[inline(always)]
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
            Some(simulation) => simulation.outbox(),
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
            Some(simulation) => simulation.receive(at, from, datagram),
            None => core.receive(at, from, datagram),
        }
    }

    /// Whether the engine moves every datagram to and from the core itself.
    #[inline(always)]
    fn is_direct(&self) -> bool {
        matches!(self.transport, Transport::Engine { .. })
            && self.simulation.is_none()
            && self.pipes.is_empty()
    }

    #[inline(always)]
    fn take_in(&mut self) {
        if !self.is_direct() {
            self.take_arrivals();
        }
    }

    #[inline(never)]
    fn take_arrivals(&mut self) {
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
        if !self.pipes.is_empty() {
            self.pipes.drain(Moment::now(self.engine_clock()), |from, age, datagram| {
                Self::arrive(&mut self.core, &mut self.simulation, (self.now - age).max(0), from, datagram)
            });
        }
        if let Some(simulation) = &mut self.simulation {
            simulation.deliver(self.now, |at, from, datagram| self.core.receive(at, from, datagram));
        }
    }

    #[inline(always)]
    pub(super) fn send_out(&mut self) {
        // Again here, since a hook may have forked during the call.
        self.notice_fork();
        self.core.flush();
        if !self.is_direct() {
            self.pass_on();
        }
        if self.recording.is_some() {
            self.keep_recording();
        }
    }

    /// Sets the hook that gets the library's diagnostics, or none.
    pub fn set_log(&mut self, hook: Option<LogHook>) {
        self.log = hook.map(|hook| Box::new(Log::new(hook, self.core.health())));
        // A new log starts from now, as with its other counts.
        if let Some(socket) = self.transport.socket() {
            socket.refusals().report(|_| {});
        }
    }

    pub(super) fn say(&mut self, level: LogLevel, line: std::fmt::Arguments<'_>) {
        if let Some(log) = &mut self.log {
            log.say(level, line);
        }
    }

    #[inline(never)]
    fn pass_on(&mut self) {
        let engine_clock = self.engine_clock();
        let mut outbox = self.core.outbox();
        if let Some(simulation) = &mut self.simulation {
            simulation.send(self.now, outbox);
            outbox = simulation.outbox();
        }
        if !self.pipes.is_empty() {
            self.pipes.send(Moment::now(engine_clock), outbox);
        }
        if let Transport::Local { .. } = self.transport {
            // Foreign datagrams have no way out.
            outbox.clear();
        }
        if let Some(socket) = self.transport.socket() {
            if !outbox.is_empty() {
                socket.send(outbox);
            }
            self.core.count_send_failures(socket.refusals().take_count());
        }
    }

    /// Polls with `next`, reading the socket once for each run of events.
    #[inline(always)]
    pub(crate) fn poll_with<T>(&mut self, next: impl Fn(&mut E) -> Option<T>) -> Option<T> {
        self.notice_fork();
        if let Some(event) = next(&mut self.core) {
            return Some(event);
        }
        if !std::mem::take(&mut self.draining) {
            self.take_in();
        }
        self.send_out();
        let event = next(&mut self.core);
        if event.is_some() {
            self.draining = true;
        } else if let Some(log) = &mut self.log {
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
        let mut deadline = self.core.deadline();
        if let Some(arrival) = self.simulation.as_deref().and_then(Simulation::next_arrival) {
            deadline = deadline.min(arrival);
        }
        let is_idle = self.outbox().is_empty() && !self.pipes.has_arrivals();
        if is_idle { deadline.saturating_sub(self.now).clamp(0, SECOND) } else { 0 }
    }

    /// Sleeps until there may be something to poll, or for `most`.
    pub fn wait(&mut self, most: Micros) -> Result<()> {
        if let Transport::Playing { .. } = self.transport {
            std::thread::sleep(std::time::Duration::from_micros(most.clamp(0, MAX_PLAYBACK_WAIT) as u64));
            return Ok(());
        }
        if let Transport::Local { .. } = self.transport {
            self.flush();
            let timeout = self.timeout().min(most).clamp(0, MAX_LOCAL_WAIT);
            std::thread::sleep(std::time::Duration::from_micros(timeout as u64));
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

    /// Puts `conditions` on each direction, and makes the two directions stall together.
    pub fn simulate_with_stalls(&mut self, conditions: Conditions, stalls: Stalls) -> Result<()> {
        conditions.check()?;
        stalls.check()?;
        let simulation = self.simulation.get_or_insert_with(|| Box::new(Simulation::new(conditions)));
        simulation.set(conditions, stalls);
        Ok(())
    }
}

// The recording.
impl<E: Endpoint> Host<E> {
    /// Starts recording to a new file; it never replaces one. A server records its whole world, and a client its view.
    ///
    /// If a later write fails, the recording stops and an event says why.
    pub fn start_recording(&mut self, path: &Path) -> Result<()> {
        self.notice_fork();
        ensure!(self.recording.is_none(), State, "it is recording already");
        ensure!(self.player.is_none(), State, "a recording that is being played cannot be recorded");
        let random = entropy(None)()?;
        self.recording = Some(RecordingFile::create(path)?);
        self.core.start_recording(RecordingWriter::new(std::array::from_fn(|index| random[index])));
        self.write_pending().inspect_err(|_| {
            self.close_recording(None);
            _ = std::fs::remove_file(path);
        })
    }

    /// Finishes the file. It does nothing if there is none.
    pub fn stop_recording(&mut self) -> Result<()> {
        self.notice_fork();
        if let Some(writer) = self.core.recording_writer() {
            writer.end();
        }
        let written = self.write_pending();
        self.close_recording(None);
        written
    }

    fn close_recording(&mut self, failure: Option<String>) {
        self.recording = None;
        self.core.end_recording(failure);
    }

    fn write_pending(&mut self) -> Result<()> {
        let (Some(file), Some(writer)) = (&mut self.recording, self.core.recording_writer()) else {
            return Ok(());
        };
        let written = file.write(&writer.pending);
        writer.clear_pending();
        written
    }

    #[inline(never)]
    fn keep_recording(&mut self) {
        if let Err(failure) = self.write_pending() {
            self.say(LogLevel::Error, format_args!("the recording has stopped: {failure}"));
            self.close_recording(Some(failure.message().into()));
        }
    }
}

// In the child of a fork, the sessions and the recording stay with the parent.
impl<E: Endpoint> Host<E> {
    /// Comes before anything that could let a datagram out, or take one in.
    #[inline]
    fn notice_fork(&mut self) {
        if !self.process.is_current() {
            self.leave_to_parent();
        }
    }

    #[cold]
    #[inline(never)]
    fn leave_to_parent(&mut self) {
        self.process = Process::current();
        if self.recording.is_some() {
            self.close_recording(Some("the recording stayed with the parent of a fork".into()));
        }
        self.core.disown_sessions();
        if let Some(simulation) = &mut self.simulation {
            simulation.clear();
        }
        if let Some(socket) = self.transport.socket()
            && !socket.is_listening()
        {
            // Whatever comes to a client's socket is for the parent's session.
            socket.stop_reading();
            self.io_thread = None;
        }
    }

    /// Comes before the socket is read, and no sooner: a child that only destroys the server must take no datagram.
    #[inline]
    fn revive_io_thread(&mut self) {
        if self.io_thread.as_ref().is_some_and(IoThread::is_inherited) {
            self.replace_io_thread();
        }
    }

    #[cold]
    #[inline(never)]
    fn replace_io_thread(&mut self) {
        let (Some(inherited), Transport::Own { socket, started }) = (self.io_thread.take(), &self.transport)
        else {
            return;
        };
        match IoThread::start(socket, *started, inherited.keep_alive()) {
            Ok(thread) => self.io_thread = Some(thread),
            Err(failure) => {
                self.say(LogLevel::Error, format_args!("no I/O thread after the fork: {failure}"))
            }
        }
    }
}

impl<E: Endpoint> Drop for Host<E> {
    fn drop(&mut self) {
        self.notice_fork();
        _ = self.stop_recording();
        if self.transport.socket().is_some() || !self.pipes.is_empty() {
            self.core.abandon();
            self.pipes.send(Moment::now(self.engine_clock()), self.core.outbox());
        }
        if let Some(socket) = self.transport.socket() {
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
