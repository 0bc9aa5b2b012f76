//! Owns the connections, from handshake to close, with the link's clock and the threads that serve them.
//!
//! In: datagrams, the time, the engine's calls on clients, and the world after each commit. Out: datagrams, events, and
//! samples for the learner. It changes the world only to add effects, mark lag and free what a client controlled.

mod accept;
mod command_queue;
mod command_validator;
mod connection;
mod connection_table;
mod control_feed;
mod events;
mod messages;
mod poll;
mod rate_limiter;
mod receive;
mod run_queue;
mod skip_correction;
mod timer;
mod worker;
mod worker_pool;

pub use events::{Command, Peer, ServerEvent};
pub use messages::Recipients;
pub(crate) use worker_pool::ThreadPool;

use crate::error::{Result, ensure};
use crate::link::{Address, Channels, CloseReason, Foreign, KEY_BYTES, Outbox, Reason};
use crate::protocol::Protocol;
use crate::protocol::control::RateRequest;
use crate::protocol::message::{Envelope, MessageInfo, SendOptions};
use crate::protocol::profile::Cost;
use crate::server::client_id::ClientId;
use crate::server::learning::Learner;
use crate::server::world::{Controllers, World};
use crate::settings::check_rate;
use crate::stats::{Stats, Totals};
use crate::time::Micros;
use crate::visibility::Viewer;
use accept::Acceptor;
use connection::ConnectionStage;
use connection_table::ConnectionTable;
use poll::EventPoller;
use receive::{DatagramRouter, ReceiveBuffers};
use skip_correction::TickLength;
use timer::ServiceTimer;
use worker_pool::WorkerPool;

pub struct Sessions {
    connections: ConnectionTable,
    acceptor: Acceptor,
    workers: WorkerPool,
    poller: EventPoller,
    timer: ServiceTimer,
    buffers: ReceiveBuffers,
    foreign: Foreign,
    tick_length: TickLength,
    /// The answer of `viewers_of`.
    viewers: Vec<ClientId>,
    dropped: u64,
    send_failures: u64,
}

impl Sessions {
    /// `entropy` gives 32 unpredictable bytes a call.
    pub fn new(world: &World, entropy: impl FnMut() -> Result<[u8; 32]>) -> Result<Self> {
        let config = world.config();
        Ok(Self {
            connections: ConnectionTable::new(config.max_clients),
            poller: EventPoller::new(world)?,
            acceptor: Acceptor::new(config, entropy)?,
            workers: WorkerPool::new(config.threads),
            timer: ServiceTimer::new(),
            buffers: ReceiveBuffers::default(),
            foreign: Foreign::default(),
            tick_length: TickLength::new(world.protocol().rules.tick_interval),
            viewers: Vec::new(),
            dropped: 0,
            send_failures: 0,
        })
    }

    #[inline]
    pub fn now(&self) -> Micros {
        self.timer.now()
    }

    #[inline]
    pub fn deadline(&self) -> Micros {
        self.timer.deadline()
    }

    #[inline]
    pub fn outbox(&mut self) -> &mut Outbox {
        &mut self.workers.outbound().outbox
    }

    #[inline]
    pub fn controllers(&mut self) -> &mut impl Controllers {
        &mut self.connections
    }

    #[inline]
    pub fn dropped(&self) -> u64 {
        self.dropped
    }

    #[inline]
    pub fn send_failures(&self) -> u64 {
        self.send_failures
    }

    #[inline]
    pub fn event_data(&self) -> &[u8] {
        self.poller.data()
    }

    #[inline]
    pub fn message_info(&self) -> MessageInfo {
        self.poller.message_info()
    }

    #[inline]
    pub fn public_key(&self) -> Option<&[u8; KEY_BYTES]> {
        self.acceptor.public_key()
    }

    #[inline]
    pub fn advance(&mut self, now: Micros) {
        self.timer.advance(now);
    }

    /// Asks for service at the next flush, since there may be something new to send.
    #[inline]
    pub fn wake(&mut self) {
        self.timer.wake();
    }

    /// Takes a datagram that arrived at `at`. A bad one is counted and dropped.
    #[inline]
    pub fn receive(
        &mut self,
        at: Micros,
        from: Address,
        datagram: &[u8],
        world: &World,
        learner: &mut Learner,
    ) {
        let mut router = DatagramRouter {
            buffers: &mut self.buffers,
            connections: &mut self.connections,
            acceptor: &mut self.acceptor,
            timer: &mut self.timer,
            foreign: &mut self.foreign,
            outbound: self.workers.outbound(),
            world,
            learner,
        };
        self.dropped += u64::from(router.take_datagram(at, from, datagram).is_err());
    }

    /// Runs the timers and builds the datagrams, if any are due.
    #[inline]
    pub fn flush(&mut self, world: &World, learner: &Learner) {
        if self.timer.now() >= self.timer.deadline() {
            self.service(world, learner, false);
        }
    }

    /// Builds every client's snapshot of the tick just committed, and gives the learner its sample of them.
    pub fn send_snapshots(&mut self, world: &World, learner: &mut Learner) {
        learner.choose_client(world, |index| self.connections.playing_after(index));
        self.service(world, learner, true);
        learner.learn(world, self.workers.sample(), self.connections.len());
    }

    fn service(&mut self, world: &World, learner: &Learner, committed: bool) {
        let reconnects_due = self.acceptor.settle_reconnects(&mut self.connections, &mut self.timer, world);
        let connections_due =
            self.workers.service(self.timer.now(), world, learner, committed, &mut self.connections);
        self.timer.restart(connections_due.min(reconnects_due));
    }

    /// Before a commit, marks each controlled entity with how late to show it.
    pub fn correct_skips(&mut self, world: &mut World) {
        if !world.config().skip_correction || world.config().hold_commands {
            return;
        }
        let ticks = (world.upcoming_tick() - world.tick()) as Micros;
        let passed = self.timer.now() - world.committed_at();
        let tick_length = ticks
            * self
                .tick_length
                .update(if ticks == 1 { passed } else { passed / ticks }, world.tick_interval());
        // Both sides count a lag in ticks of the first rate.
        let tick_interval = ticks * world.protocol().rules.tick_interval;
        for connection in self.connections.iter_mut() {
            let lag = connection.commands.end_tick(tick_length, tick_interval);
            for &entity in connection.controlled.entities() {
                world.entities_mut().set_lag(entity, lag);
            }
        }
    }

    /// Queues the connections whose held commands have become due without a commit.
    pub fn notice_due_commands(&mut self, world: &World) {
        for index in 0..if world.config().hold_commands { self.connections.len() } else { 0 } {
            if self.connections.at(index).is_some_and(|connection| connection.commands.has_due(world)) {
                self.connections.notice(index);
            }
        }
    }

    pub fn on_tick_rate_changed(&mut self, world: &World) {
        self.tick_length = TickLength::new(world.tick_interval());
        for connection in self.connections.iter_mut().filter(|connection| connection.is_admitted()) {
            connection.apply_rates(world);
        }
    }

    /// The next event: the clients' first, then a failed recording, then foreign datagrams.
    #[inline(always)]
    pub fn next_event(
        &mut self,
        world: &mut World,
        recording_failure: &mut Option<String>,
    ) -> Option<ServerEvent> {
        if let Some(event) = self.poller.next_event(&mut self.connections, &mut self.timer, world) {
            return Some(event);
        }
        if let Some(cause) = recording_failure.take() {
            self.poller.lend(cause.as_bytes());
            return Some(ServerEvent::RecordingFailed);
        }
        let (from, datagram) = self.foreign.pop()?;
        self.poller.lend(datagram);
        Some(ServerEvent::Foreign(from))
    }

    /// Returns how many clients were skipped.
    pub fn send(
        &mut self,
        to: Recipients,
        options: SendOptions,
        envelope: &Envelope<'_>,
        world: &mut World,
    ) -> Result<usize> {
        messages::queue_message(to, options, envelope, &mut self.connections, &mut self.timer, world)
    }

    pub fn accept(&mut self, client: ClientId, slot: Option<u32>, world: &World) -> Result<()> {
        accept::approve(client, slot, &mut self.connections, &mut self.timer, world)
    }

    /// Sends every client that has a slot back to loading, for the world's new level.
    pub fn change_level(&mut self, world: &World) {
        for index in 0..self.connections.len() {
            if let Some(connection) = self.connections.at(index).filter(|connection| connection.is_admitted())
            {
                connection.change_level(self.timer.now(), world, self.workers.outbound());
                self.connections.notice(index);
            }
        }
        self.timer.wake();
    }

    /// Refuses a join, for the reason `Refused`, `Full`, `Version` or `Content`.
    pub fn refuse(&mut self, client: ClientId, reason: Reason, text: &str) -> Result<()> {
        accept::awaits_approval(client, &self.connections)?;
        ensure!(
            matches!(reason, Reason::Refused | Reason::Full | Reason::Version | Reason::Content),
            Argument,
            "a join cannot be refused as {reason:?}"
        );
        self.close(client, CloseReason::new(reason, text))
    }

    pub fn close(&mut self, client: ClientId, close_reason: CloseReason) -> Result<()> {
        self.connections.get_mut(client)?.close(self.timer.now(), close_reason);
        self.connections.notice(client.index());
        self.timer.wake();
        Ok(())
    }

    /// Ends every session in order, and turns later joins away. Returns how many are still ending: poll until none is.
    pub fn shutdown(&mut self, text: &str) -> usize {
        let close_reason = self.acceptor.shut_down(text);
        for index in 0..self.connections.len() {
            if let Some(connection) = self.connections.at(index).filter(|connection| connection.is_open()) {
                connection.close(self.timer.now(), close_reason.clone());
                self.connections.notice(index);
                self.timer.wake();
            }
        }
        self.connections.iter().count()
    }

    /// Sets one client's caps on bytes and snapshots a second; 0 is the config's rate, and every tick.
    /// The client may ask for less.
    pub fn set_rate(&mut self, client: ClientId, rate: u32, snapshot_rate: u32, world: &World) -> Result<()> {
        check_rate(rate)?;
        let connection = self.connections.get_mut(client)?;
        connection.limits = RateRequest { rate, snapshot_rate };
        connection.apply_rates(world);
        Ok(())
    }

    /// The channels of a client that has a slot, for a change that the next flush and poll must see.
    pub fn accepted_channels(&mut self, client: ClientId) -> Result<&mut Channels> {
        ensure!(
            self.connections.get(client)?.slot.is_some(),
            State,
            "client {} has not been accepted",
            client.0
        );
        self.timer.wake();
        self.connections.notice(client.index());
        Ok(self.connections.get_mut(client)?.link.channels_mut())
    }

    /// The client in each occupied slot, in slot order.
    pub fn clients(&self) -> impl Iterator<Item = ClientId> {
        self.connections.slots().iter().flatten().copied()
    }

    /// Where a client's datagrams go.
    pub fn client_address(&self, client: ClientId) -> Result<Address> {
        Ok(self.connections.get(client)?.link.peer())
    }

    pub fn stats(&self, client: ClientId) -> Result<Stats> {
        let stats = self.connections.get(client)?.stats();
        Ok(Stats { datagrams_dropped: self.dropped, send_failures: self.send_failures, ..stats })
    }

    /// All of the totals that do not come from the world.
    pub fn totals(&self) -> Totals {
        let mut totals = Totals {
            datagrams_dropped: self.dropped,
            send_failures: self.send_failures,
            ..self.connections.past_totals()
        };
        for connection in self.connections.iter() {
            let stats = connection.stats();
            totals.add(&stats);
            if connection.slot.is_some() {
                totals.clients += 1;
                totals.worst_round_trip = totals.worst_round_trip.max(stats.round_trip);
                totals.worst_loss = totals.worst_loss.max(stats.loss_out).max(stats.loss_in);
            }
        }
        totals
    }

    /// The records that the bandwidth limit has deferred, over all present connections.
    pub fn deferred(&self) -> u64 {
        self.connections.iter().map(|connection| connection.snapshots.counts().deferred).sum()
    }

    #[inline]
    pub fn viewer_mut(&mut self, client: ClientId) -> Result<&mut Viewer> {
        Ok(&mut self.connections.get_mut(client)?.viewer)
    }

    pub fn visible(&mut self, client: ClientId, world: &World) -> Result<impl Iterator<Item = u32>> {
        let viewer = &self.connections.get(client)?.viewer;
        Ok(self.workers.scratch().visible(world.scene(), viewer, client))
    }

    /// The clients that would see an entity if the tick ended now, in rising order.
    pub fn viewers_of(&mut self, entity: u32, world: &World) -> &[ClientId] {
        let scratch = self.workers.scratch();
        let playing = self.connections.iter().filter(|connection| connection.is_playing());
        let viewers = playing.filter(|it| scratch.sees(world.scene(), &it.viewer, it.id, entity));
        self.viewers.clear();
        self.viewers.extend(viewers.map(|connection| connection.id));
        self.viewers.sort_unstable();
        &self.viewers
    }

    pub fn set_thread_pool(&mut self, thread_pool: Box<dyn ThreadPool>) {
        self.workers.set_thread_pool(thread_pool);
    }

    pub fn set_profiling(&mut self, protocol: &Protocol, on: bool) {
        self.workers.set_profiling(protocol, on);
    }

    pub fn costs(&self, protocol: &Protocol) -> Vec<Cost> {
        self.workers.costs(protocol)
    }

    pub fn count_send_failures(&mut self, count: u64) {
        self.send_failures += count;
    }

    pub fn keep_alive(&mut self) {
        for connection in
            self.connections.iter_mut().filter(|connection| connection.known && connection.is_open())
        {
            connection.link.keep_alive(self.timer.now(), self.workers.outbound());
        }
    }

    pub fn disown_sessions(&mut self) {
        self.workers.outbound().outbox.clear();
        for index in 0..self.connections.len() {
            if let Some(connection) = self.connections.at(index) {
                self.acceptor.stop_resets();
                connection
                    .end(CloseReason::new(Reason::Shutdown, "the session stayed with the parent of a fork"));
                self.connections.notice(index);
            }
        }
    }

    pub fn abandon(&mut self) {
        let shutdown = CloseReason::new(Reason::Shutdown, "the server has stopped");
        for connection in self.connections.iter_mut() {
            let close_reason = match &connection.stage {
                ConnectionStage::Closed => continue,
                ConnectionStage::Closing(closing) => &closing.close_reason,
                _ => &shutdown,
            };
            connection.link.send_last_words(self.timer.now(), close_reason, self.workers.outbound());
        }
    }
}
