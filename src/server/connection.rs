//! One client's session on the server, from its welcome to its farewell.

use super::control_feed::{ControlFeed, MAX_WAITING_LEVELS};
use super::inbox::Inbox;
use super::learner::Edition;
use super::snapshot::{Job, Snapshots};
use super::{ClientId, Shared, Worker};
use crate::bits::BitReader;
use crate::error::{Malformed, Parsed, require};
use crate::link::{
    Address, CloseReason, Closing, Hello, Inbound, Link, Opened, Outbound, PacketOutcome, RATES, Reason,
    Silence,
};
use crate::protocol::commands::Received;
use crate::protocol::control::{RateRequest, ServerControl};
use crate::protocol::header::{Controlled, SnapshotContext, SnapshotHeader};
use crate::time::{Micros, SECOND};
use crate::visibility::Viewer;

/// How long a peer that was welcomed may be silent, and how long it has in all to send its join data.
const JOIN_SILENCE: Micros = 10 * SECOND;
const JOIN_TIMEOUT: Micros = 60 * SECOND;

pub enum Stage {
    /// Welcomed; the welcome is kept in case it was lost.
    Joining {
        hello: Hello,
        welcome: Vec<u8>,
        waited: Silence,
    },
    /// Its address has an earlier session, which may be dead.
    Redialling,
    /// The engine has yet to accept or refuse it.
    Asking,
    Loading,
    Playing,
    Closing(Closing),
    Closed,
}

/// What the engine has yet to be told, in the order of telling.
#[derive(Default)]
pub struct News {
    pub join_data: Option<Vec<u8>>,
    pub connected: bool,
    /// The join data of a client that was not asked about.
    pub greeting: Vec<u8>,
    pub ready: bool,
    pub skipped_messages: u64,
    pub close_reason: Option<CloseReason>,
}

pub struct Connection {
    pub id: ClientId,
    /// What the client's datagrams carry to name this session.
    pub wire_id: u32,
    pub link: Link,
    pub stage: Stage,
    pub slot: Option<u32>,
    /// Whether the engine may use `id`: from its first event until its last is polled.
    pub known: bool,
    pub news: News,
    /// Whether it stands in the server's queue of connections to poll.
    pub queued: bool,
    pub inbox: Inbox,
    pub command_bits: u64,
    pub snapshots: Snapshots,
    pub viewer: Viewer,
    pub controlled: Controlled,
    /// What the client asked for, and the engine's limits for it.
    pub requested: RateRequest,
    pub limits: RateRequest,
    /// Ticks between snapshots.
    pub stride: u64,
    /// The model that it has confirmed, and a newer one that it is being sent.
    pub edition: Edition,
    pub offered: Option<Edition>,
    pub feed: ControlFeed,
    /// A new address that it has been seen at, the token that must come back from there, and when that was sent.
    pub probe: Option<(Address, u64, Micros)>,
}

impl Connection {
    pub fn new(id: ClientId, wire_id: u32, link: Link, stage: Stage, edition: Edition) -> Self {
        Self {
            id,
            wire_id,
            link,
            stage,
            slot: None,
            known: false,
            news: News::default(),
            queued: false,
            inbox: Inbox::new(1),
            command_bits: 0,
            snapshots: Snapshots::default(),
            viewer: Viewer::default(),
            controlled: Controlled::default(),
            requested: RateRequest::default(),
            limits: RateRequest::default(),
            stride: 1,
            edition,
            offered: None,
            feed: ControlFeed::default(),
            probe: None,
        }
    }

    pub fn is_open(&self) -> bool {
        !matches!(self.stage, Stage::Closing(_) | Stage::Closed)
    }

    /// Whether it has a slot and can be sent messages.
    pub fn is_admitted(&self) -> bool {
        matches!(self.stage, Stage::Loading | Stage::Playing)
    }

    /// Takes the lower of the client's requested and the engine's limits.
    pub fn apply_rates(&mut self, shared: &Shared) {
        let lowest = |cap: u32, wish: u32| if wish == 0 { cap } else { cap.min(wish) };
        let cap = if self.limits.rate == 0 { shared.config.rate } else { self.limits.rate };
        self.link.set_rate(lowest(cap, self.requested.rate).max(*RATES.start()));
        let snapshot_rate = lowest(lowest(u32::MAX, self.limits.snapshot_rate), self.requested.snapshot_rate);
        // Allows for a tick rate that was rounded, as 30.3 for 30.
        self.stride = (shared.config.tick_rate / f64::from(snapshot_rate) - 0.05).ceil().max(1.0) as u64;
    }

    /// Sends a client that has a slot back to loading, and warns it that the server may be busy with that too.
    pub fn change_level(&mut self, now: Micros, shared: &Shared, outbound: &mut Outbound) {
        self.stage = Stage::Loading;
        self.news.ready = false;
        self.viewer = Viewer::default();
        self.inbox = Inbox::new(self.inbox.expected());
        self.snapshots.restart();
        self.link.expect_no_snapshot();
        self.link.send_pause(now, outbound);
        self.announce_level(now, shared);
    }

    pub fn announce_level(&mut self, now: Micros, shared: &Shared) {
        if !self.feed.begin_level(shared.epoch, &shared.level) {
            let text = format!("the client is more than {MAX_WAITING_LEVELS} levels behind");
            self.close(now, CloseReason::new(Reason::Stuck, &text));
        }
    }

    /// Ends the session with a farewell to the peer. Does nothing if it is ending already.
    pub fn close(&mut self, now: Micros, close_reason: CloseReason) {
        if self.is_open() {
            self.end(close_reason.clone());
            self.link.expect_no_snapshot();
            self.stage = Stage::Closing(Closing::new(now, close_reason));
        }
    }

    /// Ends the session without a word to the peer.
    pub fn end(&mut self, close_reason: CloseReason) {
        if self.is_open() && self.known {
            self.news.close_reason = Some(close_reason);
        }
        self.stage = Stage::Closed;
    }

    /// Reads a datagram's payload and frames, and changes nothing. Returns the bits of its commands.
    #[inline]
    pub fn read(
        &self,
        shared: &Shared,
        opened: &Opened,
        reader: &mut BitReader<'_>,
        inbound: &mut Inbound,
        commands: &mut Received,
    ) -> Parsed<usize> {
        commands.clear();
        if opened.has_payload() {
            let id = reader.number();
            let edition = self
                .offered
                .iter()
                .chain([&self.edition])
                .find(|edition| u64::from(edition.id) == id)
                .ok_or(Malformed)?;
            commands.read(
                shared.protocol.coder(&edition.model, shared.protocol.command_codec_layout()),
                self.inbox.expected(),
                reader,
            )?;
            if matches!(self.stage, Stage::Playing) {
                require(self.inbox.admits(commands))?;
            } else {
                commands.clear();
            }
        }
        let command_bits = reader.position();
        self.link.read_frames(opened, reader, inbound).map(|()| command_bits)
    }

    #[inline]
    pub fn take_outcomes(&mut self, shared: &Shared, outcomes: &[PacketOutcome]) {
        outcomes.iter().for_each(|outcome| self.snapshots.on_outcome(&shared.world, outcome));
    }

    /// Runs the timers, sends this tick's snapshot if `committed`, and then whatever else is due.
    /// Returns when to call again.
    #[inline(always)]
    pub fn service(&mut self, now: Micros, shared: &Shared, committed: bool, worker: &mut Worker) -> Micros {
        let timeout = match &mut self.stage {
            Stage::Playing => shared.config.timeout,
            Stage::Redialling | Stage::Asking | Stage::Loading => shared.config.loading_timeout,
            Stage::Joining { waited, .. } => {
                waited.check(now, JOIN_TIMEOUT);
                if now - waited.since() >= JOIN_TIMEOUT {
                    return self.finish(worker);
                }
                JOIN_SILENCE
            }
            Stage::Closing(closing) => {
                let next = closing.update(now, &mut self.link, &mut worker.outbound);
                return next.unwrap_or_else(|| self.finish(worker));
            }
            Stage::Closed => return Micros::MAX,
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
        if self.has_control_to_send(shared) {
            self.send_control(shared);
        }
        if committed && self.is_playing() {
            self.send_snapshot(now, shared, worker);
        }
        let deadline = self.link.flush(now, &mut worker.outbound);
        if (committed && self.inbox.has_due(shared)) || self.link.channels().has_transfers() {
            worker.noticed.push(self.id.index());
        }
        if self.has_control_to_send(shared) { now } else { deadline.min(self.link.silent_since() + timeout) }
    }

    #[inline(always)]
    fn send_snapshot(&mut self, now: Micros, shared: &Shared, worker: &mut Worker) {
        let at = shared.world.at;
        if at.tick >= self.snapshots.tick + self.stride {
            let context = SnapshotContext {
                at,
                command: self.inbox.polled,
                epoch: shared.epoch,
                model: self.edition.id,
                joined: false,
            };
            let header = SnapshotHeader { context, slack: self.inbox.slack, ..SnapshotHeader::default() };
            let job = Job {
                model: &self.edition.model,
                client: self.id,
                now,
                shared,
                link: &mut self.link,
                level_tag: self.feed.level_tag(),
                viewer: &mut self.viewer,
                controlled: &self.controlled,
                header,
            };
            if self.snapshots.send(job, worker) {
                self.inbox.slack = None;
            }
        }
        let interval = shared.protocol.rules.tick_interval;
        let ticks_left = (self.snapshots.tick + self.stride).saturating_sub(at.tick).max(1);
        self.link.expect_snapshot(now + ticks_left as Micros * interval, self.stride as Micros * interval);
    }

    #[inline]
    pub fn has_control_to_send(&self, shared: &Shared) -> bool {
        (self.feed.is_due(&shared.table, &self.link) || self.lacks_model(shared)) && self.is_admitted()
    }

    /// One model at a time is under way, so that a client need keep only two.
    #[inline]
    fn lacks_model(&self, shared: &Shared) -> bool {
        self.edition.id != shared.offer.edition.id && self.offered.is_none()
    }

    #[inline]
    pub fn is_playing(&self) -> bool {
        matches!(self.stage, Stage::Playing)
    }

    fn send_control(&mut self, shared: &Shared) {
        if self.lacks_model(shared) {
            let (offer, id) = (&shared.offer, shared.offer.edition.id);
            let whole = self.edition.id + 1 != id;
            ServerControl::Model { id, whole, patch: if whole { &offer.whole } else { &offer.patch } }
                .send(&mut self.link);
            self.offered = Some(offer.edition.clone());
        }
        self.feed.feed(&shared.table, &mut self.link);
    }

    fn finish(&mut self, worker: &mut Worker) -> Micros {
        self.stage = Stage::Closed;
        worker.noticed.push(self.id.index());
        Micros::MAX
    }
}
