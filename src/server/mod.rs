//! The server: the world's history and its replication to each client. It touches no socket, clock or thread.
//!
//! A state's way out: `entities` stages it, `world` makes it a version, `views` decides who needs it,
//! `bodies` codes it once, and `packer` and `snapshot` put it in each client's datagram.

mod bodies;
mod config;
mod connection;
mod control_feed;
mod effects;
mod entities;
mod events;
mod gate;
mod inbox;
mod learner;
mod lobby;
mod packer;
mod plan;
mod recorder;
mod redial;
mod referee;
mod rewind;
mod roster;
mod sessions;
mod sight;
mod skip_correction;
mod snapshot;
mod table;
mod views;
mod world;

pub use config::ServerConfig;
pub use entities::Slots;
pub use events::{Command, Peer, ServerEvent};
pub use rewind::Rewound;
pub use roster::ClientId;
pub use sessions::Recipients;
pub use sight::Audience;

use std::sync::Arc;

use crate::aligned::AlignedBytes;
use crate::delta::{Model, StateRef};
use crate::endpoint::{Endpoint, Health};
use crate::entity_set::IntegerMap;
use crate::error::{Result, ensure, error};
use crate::link::{
    Address, CloseReason, Foreign, Inbound, Outbound, Outbox, Plain, Reason, Responder, ServerKey,
};
use crate::protocol::commands::Received;
use crate::protocol::level::Level;
use crate::protocol::message::MessageInfo;
use crate::protocol::profile::{Cost, Profile};
use crate::protocol::timeline::TickTime;
use crate::protocol::{Protocol, model_file};
use crate::recording::writer::RecordingWriter;
use crate::schema::{Binding, Schema};
use crate::time::{Micros, SECOND, check_time};
use crate::visibility::{Scene, Viewer, VisibilityQuery};
use connection::{Connection, Stage};
use entities::Settings;
use learner::{Edition, Learner, Offer};
use roster::Roster;
use views::View;
use world::World;

/// What every client's snapshot is built from. It is only read while they are built.
struct Shared {
    config: ServerConfig,
    protocol: Protocol,
    builtin: Arc<Model>,
    offer: Offer,
    /// The client whose traffic the learner wants in this tick.
    sampled: Option<ClientId>,
    world: World,
    scene: Scene,
    settings: Vec<Settings>,
    epoch: u32,
    level: Arc<Level>,
    table: table::Table,
    effects: effects::Effects,
    /// The link's clock at the last commit.
    committed_at: Micros,
}

impl Shared {
    /// What one more tick of waiting adds to a record's urgency.
    fn priority(&self, view: &View, viewer: &Viewer) -> f32 {
        let of_type = self.protocol.schema.entities[view.codec_layout.type_index()].declared.priority;
        let of_client = viewer
            .exception(view.slot, self.scene.occupant(view.slot))
            .map_or(1.0, |exception| exception.priority);
        of_type * self.settings[view.slot as usize].priority * of_client
    }
}

/// Threads that the host lends.
pub(crate) trait ThreadPool: Send {
    /// Runs `task` on each of them and on this one, and returns when all are done.
    fn run(&self, task: &(dyn Fn() + Sync));
}

/// The working memory of one thread that builds datagrams.
#[derive(Default)]
struct Worker {
    outbound: Outbound,
    bodies: bodies::Bodies,
    query: VisibilityQuery,
    agenda: views::Agenda,
    plan: plan::Plan,
    picks: learner::Picks,
    profile: Option<Box<Profile>>,
    /// Connections that it found to have ended, or to have a command due.
    noticed: Vec<usize>,
    deadline: Micros,
}

impl Worker {
    fn serve(
        &mut self,
        now: Micros,
        shared: &Shared,
        committed: bool,
        connections: &mut [Option<Box<Connection>>],
    ) {
        self.deadline = Micros::MAX;
        shared.protocol.cpu.tuned(
            #[inline(always)]
            || {
                for connection in connections.iter_mut().flatten() {
                    let next = connection.service(now, shared, committed, self);
                    self.deadline = self.deadline.min(next);
                }
            },
        );
    }
}

/// The protocol side of a [`Server`](crate::Server), which dereferences to it.
pub struct ServerCore {
    shared: Shared,
    bindings: Vec<Binding>,
    command_binding: Binding,
    schema_bytes: Vec<u8>,
    groups: IntegerMap<u32, Vec<u32>>,
    learner: Learner,
    recorder: Option<Box<recorder::Recorder>>,
    recording_failure: Option<String>,
    roster: Roster,
    responder: Responder,
    handshakes: gate::Throttle,
    queries: gate::Throttle,
    /// `None` in the child of a fork, whose parent still has the sessions that it does not know.
    resets: Option<gate::Throttle>,
    redials: Vec<redial::Redial>,
    foreign: Foreign,
    shutdown: Option<CloseReason>,
    /// Whether the next commit is a level's first.
    starts_level: bool,
    /// The usual time between commits, on the link's clock.
    tick_length: Micros,
    workers: Vec<Worker>,
    thread_pool: Option<Box<dyn ThreadPool>>,

    now: Micros,
    deadline: Micros,
    dropped: u64,
    send_failures: u64,

    plain: Plain,
    inbound: Inbound,
    commands: Received,
    converted: Vec<(u32, StateRef)>,
    lent: AlignedBytes,
    message_info: MessageInfo,
}

impl ServerCore {
    /// `entropy` gives 32 unpredictable bytes a call.
    pub(crate) fn new(config: &ServerConfig, mut entropy: impl FnMut() -> Result<[u8; 32]>) -> Result<Self> {
        let rules = config.rules()?;
        let protocol = Protocol::new(Schema::new(&config.types, config.command.as_ref())?, rules);
        protocol.check_fit(config.datagram_size as usize)?;
        let bind = |layout: &crate::schema::Layout| Binding::new(&layout.declared, layout);
        let key = match &config.key {
            _ if config.plaintext => None,
            Some(key) => Some(key.clone()),
            None => Some(ServerKey::from_secret(entropy()?)),
        };
        let (schema_bytes, builtin) = (protocol.schema.to_bytes(), Arc::new(protocol.builtin_model()));
        let mut edition = Edition { id: 0, model: Arc::clone(&builtin) };
        if let Some(file) = &config.model {
            let model = builtin.patched(&protocol.codec_layouts, model_file::read(&schema_bytes, file)?);
            edition = Edition {
                id: 1,
                model: Arc::new(model.map_err(|_| error!(Format, "the model's tables are damaged"))?),
            };
        }
        let whole = edition.model.to_patch(&protocol.codec_layouts, &builtin);
        let offer = Offer { edition, patch: whole.clone(), whole };
        Ok(Self {
            bindings: protocol.schema.entities.iter().map(bind).collect::<Result<_>>()?,
            command_binding: bind(&protocol.schema.command)?,
            schema_bytes,
            learner: Learner::new(config.model.is_some()),
            recorder: None,
            recording_failure: None,
            groups: IntegerMap::default(),
            roster: Roster::new(config.max_clients),
            responder: Responder::new(entropy()?, key),
            handshakes: gate::Throttle::default(),
            queries: gate::Throttle::default(),
            resets: Some(gate::Throttle::default()),
            redials: Vec::new(),
            foreign: Foreign::default(),
            shutdown: None,
            starts_level: true,
            tick_length: rules.tick_interval,
            workers: (0..config.threads).map(|_| Worker::default()).collect(),
            thread_pool: None,
            now: 0,
            deadline: Micros::MAX,
            dropped: 0,
            send_failures: 0,
            plain: Plain::default(),
            inbound: Inbound::default(),
            commands: Received::default(),
            converted: Vec::new(),
            lent: AlignedBytes::default(),
            message_info: MessageInfo::default(),
            shared: Shared {
                config: config.clone(),
                builtin,
                offer,
                sampled: None,
                world: World::default(),
                scene: Scene::default(),
                settings: Vec::new(),
                epoch: 1,
                level: Arc::default(),
                table: table::Table::default(),
                effects: effects::Effects::default(),
                committed_at: 0,
                protocol,
            },
        })
    }

    /// The number of the last commit; the first is 1.
    pub fn tick(&self) -> u64 {
        self.shared.world.at.tick
    }

    /// The datagrams dropped as malformed, forged, repeated or over a limit.
    pub fn datagrams_dropped(&self) -> u64 {
        self.dropped
    }

    /// The datagrams that the system refused to send.
    pub fn send_failures(&self) -> u64 {
        self.send_failures
    }

    /// Starts counting, from zero, where the bits of all clients' snapshots go; or stops.
    pub fn set_profiling(&mut self, on: bool) {
        self.workers
            .iter_mut()
            .for_each(|worker| worker.profile = on.then(|| Profile::new(&self.shared.protocol)));
    }

    /// The profile so far; empty unless profiling is on.
    pub fn costs(&self) -> Vec<Cost> {
        let profiles: Vec<_> = self.workers.iter().filter_map(|worker| worker.profile.as_deref()).collect();
        Profile::costs(&self.shared.protocol, &profiles)
    }

    /// Ends a tick at `time` on the game's clock, and builds every client's snapshot.
    pub(crate) fn end_tick(&mut self, time: Micros, jump: bool) -> Result<()> {
        let before = self.shared.world.at;
        let (tick, jump) = (before.tick + 1, jump || self.starts_level);
        check_time("game time", time)?;
        ensure!(
            jump || time >= before.time,
            Argument,
            "game time went back from {} to {time} without the jump flag",
            before.time
        );
        let (interval, jumped_at) = if jump {
            (self.shared.protocol.rules.tick_interval, tick)
        } else {
            (time - before.time, before.jumped_at)
        };
        if self.shared.config.skip_correction && !self.shared.config.hold_commands {
            self.correct_skips();
        }
        (self.shared.committed_at, self.starts_level) = (self.now, false);
        self.recorder.iter_mut().for_each(|recorder| recorder.before_commit(&self.shared));
        let Shared { world, protocol, .. } = &mut self.shared;
        protocol.cpu.tuned(
            #[inline(always)]
            || world.commit(protocol, TickTime { tick, time, interval, jumped_at }),
        );
        self.recorder.iter_mut().for_each(|recorder| recorder.after_commit(&self.shared));
        self.shared.sampled = self.choose_sample();
        self.service(true);
        self.learn();
        // A client's snapshots may be a second apart.
        self.shared
            .effects
            .forget_through(tick.saturating_sub((SECOND / self.shared.protocol.rules.tick_interval) as u64));
        Ok(())
    }

    pub(crate) fn set_thread_pool(&mut self, thread_pool: Box<dyn ThreadPool>) {
        self.thread_pool = Some(thread_pool);
    }

    /// Each worker takes a run of connections, and their datagrams are joined in order, so threads change no byte.
    fn service(&mut self, committed: bool) {
        let redials_due = self.settle_redials();
        let (now, shared, connections) = (self.now, &self.shared, &mut self.roster.connections);
        let mut used = 1;
        match self.thread_pool.as_ref().filter(|_| committed && connections.len() > 1) {
            None => self.workers[0].serve(now, shared, committed, connections),
            Some(thread_pool) => {
                let shares = connections.len().div_ceil(self.workers.len());
                used = connections.len().div_ceil(shares);
                let jobs =
                    parking_lot::Mutex::new(self.workers.iter_mut().zip(connections.chunks_mut(shares)));
                thread_pool.run(&|| {
                    std::iter::from_fn(|| jobs.lock().next())
                        .for_each(|(worker, run)| worker.serve(now, shared, true, run))
                });
            }
        }
        let (first, others) = self.workers[..used].split_first_mut().expect("there is a worker");
        for other in others {
            first.outbound.outbox.append(&mut other.outbound.outbox);
            first.noticed.append(&mut other.noticed);
            first.deadline = first.deadline.min(other.deadline);
        }
        self.deadline = first.deadline.min(redials_due);
        first.noticed.drain(..).for_each(|index| self.roster.notice(index));
    }
}

impl Endpoint for ServerCore {
    #[inline]
    fn advance(&mut self, now: Micros) {
        self.now = now;
    }

    #[inline]
    fn receive(&mut self, at: Micros, from: Address, datagram: &[u8]) {
        self.dropped += u64::from(self.take_datagram(at, from, datagram).is_err());
    }

    #[inline]
    fn flush(&mut self) {
        if self.now >= self.deadline {
            self.service(false);
        }
    }

    #[inline]
    fn outbox(&mut self) -> &mut Outbox {
        &mut self.workers[0].outbound.outbox
    }

    fn deadline(&self) -> Micros {
        self.deadline
    }

    fn keep_alive(&mut self) {
        for connection in self.roster.iter_mut().filter(|connection| connection.known && connection.is_open())
        {
            connection.link.keep_alive(self.now, &mut self.workers[0].outbound);
        }
    }

    fn disown_sessions(&mut self) {
        self.workers[0].outbound.outbox.clear();
        for index in 0..self.roster.connections.len() {
            if let Some(connection) = self.roster.at(index) {
                self.resets = None;
                connection
                    .end(CloseReason::new(Reason::Shutdown, "the session stayed with the parent of a fork"));
                self.roster.notice(index);
            }
        }
    }

    fn count_send_failures(&mut self, count: u64) {
        self.send_failures += count;
    }

    fn health(&self) -> Health {
        let deferred = self.roster.iter().map(|connection| connection.snapshots.counts.deferred).sum();
        Health { dropped: self.dropped, deferred, mispredictions: 0, model: self.shared.offer.edition.id }
    }

    fn start_recording(&mut self, recording_writer: RecordingWriter) {
        self.recorder =
            Some(Box::new(recorder::Recorder::start(recording_writer, &self.shared, !self.starts_level)));
    }

    fn recording_writer(&mut self) -> Option<&mut RecordingWriter> {
        self.recorder.as_mut().map(|recorder| &mut recorder.recording_writer)
    }

    fn end_recording(&mut self, failure: Option<String>) {
        (self.recorder, self.recording_failure) = (None, failure.or(self.recording_failure.take()));
    }

    fn abandon(&mut self) {
        let shutdown = CloseReason::new(Reason::Shutdown, "the server has stopped");
        for connection in self.roster.iter_mut() {
            let close_reason = match &connection.stage {
                Stage::Closed => continue,
                Stage::Closing(closing) => &closing.close_reason,
                _ => &shutdown,
            };
            connection.link.send_last_words(self.now, close_reason, &mut self.workers[0].outbound);
        }
    }
}
