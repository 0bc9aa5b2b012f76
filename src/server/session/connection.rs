//! One client's session on the server, from its welcome to its close.

use super::command_queue::CommandQueue;
use super::control_feed::{ControlFeed, MAX_WAITING_LEVELS};
use super::worker::Worker;
use crate::bits::BitReader;
use crate::error::{Malformed, Parsed, require};
use crate::link::{
    Address, CloseReason, Closing, Hello, Inbound, Link, Opened, Outbound, PacketOutcome, RATES, Reason,
    Silence,
};
use crate::protocol::commands::{CommandList, CommandReferences};
use crate::protocol::control::{RateRequest, ServerControl};
use crate::protocol::header::{Controlled, SnapshotContext, SnapshotHeader};
use crate::server::client_id::ClientId;
use crate::server::learning::{Learner, ModelOffer, VersionedModel};
use crate::server::snapshot::{SnapshotRequest, SnapshotSender};
use crate::server::world::World;
use crate::stats::Stats;
use crate::time::{Micros, SECOND};
use crate::visibility::Viewer;

/// How long a peer that was welcomed may be silent, and how long it has in all to send its join data.
const JOIN_SILENCE: Micros = 10 * SECOND;
const JOIN_TIMEOUT: Micros = 60 * SECOND;

pub enum ConnectionStage {
    /// Welcomed; the welcome is kept in case it was lost.
    Joining {
        hello: Hello,
        welcome: Vec<u8>,
        waited: Silence,
    },
    /// Its address has an earlier session, which may be dead.
    Reconnecting,
    /// The engine has yet to accept or refuse it.
    AwaitingApproval,
    Loading,
    Playing,
    Closing(Closing),
    Closed,
}

/// What the engine has yet to be told, in the order of telling.
#[derive(Default)]
pub struct PendingEvents {
    pub join_data: Option<Vec<u8>>,
    pub connected: bool,
    /// The join data of a client that was not asked about.
    pub unasked_join_data: Vec<u8>,
    pub ready: bool,
    pub skipped_messages: u64,
    pub close_reason: Option<CloseReason>,
}

/// A new address that a client has been seen at, and the token that must come back from there.
#[derive(Clone, Copy)]
pub struct PathChallenge {
    pub address: Address,
    pub token: u64,
    pub sent_at: Micros,
}

/// Its fields are open to the rest of `session`, and to nothing else.
pub struct Connection {
    pub id: ClientId,
    /// What the client's datagrams carry to name this session.
    pub wire_id: u32,
    pub link: Link,
    pub stage: ConnectionStage,
    pub slot: Option<u32>,
    /// Whether the engine may use `id`: from its first event until its last is polled.
    pub known: bool,
    pub pending: PendingEvents,
    /// Whether it stands in the server's queue of connections to poll.
    pub queued: bool,
    pub commands: CommandQueue,
    /// They outlast a level, since the client codes against them until it hears of the next.
    command_references: CommandReferences,
    pub command_bits: u64,
    pub snapshots: SnapshotSender,
    pub viewer: Viewer,
    pub controlled: Controlled,
    /// What the client asked for, and the engine's limits for it.
    pub requested: RateRequest,
    pub limits: RateRequest,
    /// Ticks between snapshots.
    stride: u64,
    /// The model that it has confirmed, and a newer one that it is being sent.
    pub model: VersionedModel,
    pub offered: Option<VersionedModel>,
    pub feed: ControlFeed,
    pub path_challenge: Option<PathChallenge>,
}

impl Connection {
    pub fn new(
        id: ClientId,
        wire_id: u32,
        link: Link,
        stage: ConnectionStage,
        model: VersionedModel,
    ) -> Self {
        Self {
            id,
            wire_id,
            link,
            stage,
            slot: None,
            known: false,
            pending: PendingEvents::default(),
            queued: false,
            commands: CommandQueue::new(1),
            command_references: CommandReferences::default(),
            command_bits: 0,
            snapshots: SnapshotSender::new(id),
            viewer: Viewer::default(),
            controlled: Controlled::default(),
            requested: RateRequest::default(),
            limits: RateRequest::default(),
            stride: 1,
            model,
            offered: None,
            feed: ControlFeed::default(),
            path_challenge: None,
        }
    }

    pub fn is_open(&self) -> bool {
        !matches!(self.stage, ConnectionStage::Closing(_) | ConnectionStage::Closed)
    }

    /// Whether it has a slot and can be sent messages.
    pub fn is_admitted(&self) -> bool {
        matches!(self.stage, ConnectionStage::Loading | ConnectionStage::Playing)
    }

    /// Takes the lower of the rates that the client asked for and the engine's limits.
    pub fn apply_rates(&mut self, world: &World) {
        let lowest = |cap: u32, requested: u32| if requested == 0 { cap } else { cap.min(requested) };
        let usual = if self.link.peer().is_local() { *RATES.end() } else { world.config().rate };
        let cap = if self.limits.rate == 0 { usual } else { self.limits.rate };
        self.link.set_rate(lowest(cap, self.requested.rate).max(*RATES.start()));
        let snapshot_rate = lowest(lowest(u32::MAX, self.limits.snapshot_rate), self.requested.snapshot_rate);
        // Allows for a tick rate that was rounded, as 30.3 for 30.
        let tick_rate = SECOND as f64 / world.tick_interval() as f64;
        self.stride = (tick_rate / f64::from(snapshot_rate) - 0.05).ceil().max(1.0) as u64;
    }

    /// Sends a client that has a slot back to loading, and warns it that the server may be busy with that too.
    pub fn change_level(&mut self, now: Micros, world: &World, outbound: &mut Outbound) {
        self.stage = ConnectionStage::Loading;
        self.pending.ready = false;
        self.viewer = Viewer::default();
        self.commands = CommandQueue::new(self.commands.expected());
        self.snapshots.restart();
        self.link.expect_no_snapshot();
        self.link.send_pause(now, outbound);
        self.announce_level(now, world);
    }

    pub fn announce_level(&mut self, now: Micros, world: &World) {
        if !self.feed.begin_level(world.epoch(), world.level()) {
            let text = format!("the client is more than {MAX_WAITING_LEVELS} levels behind");
            self.close(now, CloseReason::new(Reason::Stuck, &text));
        }
    }

    /// Ends the session and tells the peer why. Does nothing if it is ending already.
    pub fn close(&mut self, now: Micros, close_reason: CloseReason) {
        if self.is_open() {
            self.end(close_reason.clone());
            self.link.expect_no_snapshot();
            self.stage = ConnectionStage::Closing(Closing::new(now, close_reason));
        }
    }

    /// Ends the session without telling the peer.
    pub fn end(&mut self, close_reason: CloseReason) {
        if self.is_open() && self.known {
            self.pending.close_reason = Some(close_reason);
        }
        self.stage = ConnectionStage::Closed;
    }

    /// Reads a datagram's payload and frames, and changes nothing. Returns the bits of its commands.
    #[inline]
    pub fn read(
        &self,
        world: &World,
        opened: &Opened,
        reader: &mut BitReader<'_>,
        inbound: &mut Inbound,
        received: &mut CommandList,
    ) -> Parsed<usize> {
        if opened.has_payload() {
            let id = received.read_head(
                opened.sequence,
                &self.command_references,
                self.commands.expected(),
                reader,
            )?;
            let model =
                self.offered.iter().chain([&self.model]).find(|model| model.id == id).ok_or(Malformed)?;
            let protocol = world.protocol();
            received.read_commands(protocol.coder(&model.model, protocol.command_codec_layout()), reader)?;
            require(!self.is_playing() || self.commands.admits(received))?;
        }
        let command_bits = reader.position();
        self.link.read_frames(opened, reader, inbound).map(|()| command_bits)
    }

    /// Takes the commands of a datagram that will be acked. Only those of a client that plays reach the engine.
    #[inline]
    pub fn take_commands(&mut self, at: Micros, world: &World, received: &CommandList) {
        if self.is_admitted() || !self.is_open() {
            received.keep_received(&mut self.command_references);
        }
        if self.is_playing() {
            self.commands.accept(at, world, received);
        }
    }

    #[inline]
    pub fn take_outcomes(&mut self, outcomes: &[PacketOutcome]) {
        for outcome in outcomes {
            self.snapshots.on_outcome(outcome);
        }
    }

    /// Runs the timers, sends this tick's snapshot if `committed`, and then whatever else is due.
    /// Returns when to call again.
    #[inline(always)]
    pub fn service(
        &mut self,
        now: Micros,
        world: &World,
        learner: &Learner,
        committed: bool,
        worker: &mut Worker,
    ) -> Micros {
        let timeout = match &mut self.stage {
            ConnectionStage::Playing => world.config().timeout,
            ConnectionStage::Reconnecting | ConnectionStage::AwaitingApproval | ConnectionStage::Loading => {
                world.config().loading_timeout
            }
            ConnectionStage::Joining { waited, .. } => {
                waited.check(now, JOIN_TIMEOUT);
                if now - waited.since() >= JOIN_TIMEOUT {
                    return self.finish(worker);
                }
                JOIN_SILENCE
            }
            ConnectionStage::Closing(closing) => {
                let next = closing.update(now, &mut self.link, &mut worker.outbound);
                return next.unwrap_or_else(|| self.finish(worker));
            }
            ConnectionStage::Closed => return Micros::MAX,
        };
        self.link.update(now, timeout);
        if let Some(close_reason) = self.link.failure(now, timeout) {
            if close_reason.reason == Reason::Protocol || self.slot.is_some() {
                self.link.send_close(now, &close_reason, &mut worker.outbound);
            }
            self.end(close_reason);
            return self.finish(worker);
        }
        if !self.link.has_heard() {
            // The peer may not have the keys yet.
            return now + SECOND;
        }
        if self.has_control_to_send(world, learner.offer()) {
            self.send_control(world, learner.offer());
        }
        if committed && self.is_playing() {
            self.send_snapshot(now, world, learner.samples(self.id), worker);
        }
        let deadline = self.link.flush(now, &mut worker.outbound);
        if (committed && self.commands.has_due(world)) || self.link.channels().has_transfers() {
            worker.noticed.push(self.id.index());
        }
        if self.has_control_to_send(world, learner.offer()) {
            now
        } else {
            deadline.min(self.link.silent_since() + timeout)
        }
    }

    #[inline(always)]
    fn send_snapshot(&mut self, now: Micros, world: &World, is_sampled: bool, worker: &mut Worker) {
        let at = *world.store().at();
        self.snapshots.note_last_viewings(world);
        if at.tick >= self.snapshots.tick() + self.stride {
            let context = SnapshotContext {
                at,
                command: self.commands.polled(),
                epoch: world.epoch(),
                model: self.model.id,
                ticks: world.tick_settings(),
                ..SnapshotContext::default()
            };
            let header =
                SnapshotHeader { context, slack: self.commands.slack(), ..SnapshotHeader::default() };
            let request = SnapshotRequest {
                model: &self.model.model,
                client: self.id,
                is_sampled,
                now,
                world,
                link: &mut self.link,
                level_tag: self.feed.level_tag(),
                viewer: &mut self.viewer,
                controlled: &self.controlled,
                header,
            };
            if self.snapshots.send(request, &mut worker.scratch, &mut worker.outbound) {
                self.commands.on_snapshot_sent();
            }
        }
        self.snapshots.follow_lives(world, self.id, &self.viewer, &mut worker.scratch);
        let interval = world.tick_interval();
        // An engine that has skipped ticks is taken to go on so.
        let gap = at.tick - world.store().previous_tick();
        let ticks_left = (self.snapshots.tick() + self.stride).saturating_sub(at.tick).max(gap);
        self.link.expect_snapshot(
            now + ticks_left as Micros * interval,
            self.stride.max(gap) as Micros * interval,
        );
    }

    #[inline]
    pub fn has_control_to_send(&self, world: &World, offer: &ModelOffer) -> bool {
        (self.feed.is_due(world.table(), &self.link) || self.lacks_model(world, offer)) && self.is_admitted()
    }

    /// One model at a time is under way, so that a client need keep only two.
    #[inline]
    fn lacks_model(&self, world: &World, offer: &ModelOffer) -> bool {
        self.model.id != offer.newest.id && self.offered.is_none() && offer.is_open_to(self.id, world.tick())
    }

    #[inline]
    pub fn is_playing(&self) -> bool {
        matches!(self.stage, ConnectionStage::Playing)
    }

    fn send_control(&mut self, world: &World, offer: &ModelOffer) {
        if self.lacks_model(world, offer) {
            let id = offer.newest.id;
            let whole = self.model.id + 1 != id;
            ServerControl::Model { id, whole, patch: if whole { &offer.whole } else { &offer.patch } }
                .send(&mut self.link);
            self.offered = Some(offer.newest.clone());
        }
        self.feed.feed(world.table(), &mut self.link);
    }

    pub fn has_events(&self, world: &World) -> bool {
        let pending = &self.pending;
        pending.connected
            || pending.ready
            || pending.close_reason.is_some()
            || self.commands.has_due(world)
            || pending.skipped_messages > 0
            || self.link.channels().has_messages()
            || self.link.channels().has_transfers()
    }

    pub fn stats(&self) -> Stats {
        let counts = self.snapshots.counts();
        Stats {
            snapshots: counts.snapshots,
            deferred: counts.deferred,
            snapshot_bytes: counts.bits / 8,
            command_bytes: self.command_bits / 8,
            ..self.link.stats()
        }
    }

    fn finish(&mut self, worker: &mut Worker) -> Micros {
        self.stage = ConnectionStage::Closed;
        worker.noticed.push(self.id.index());
        Micros::MAX
    }
}
