//! Owns [`ClientCore`], which holds the client's parts and routes between them.
//!
//! In: datagrams, the time and a recording's chunks from the host, here; the engine's calls, in `calls`.
//! Out: datagrams, events and states.

mod calls;

use super::active::{ActiveState, NO_SLOT};
use super::arrival::Arrival;
use super::clock::Frame;
use super::config::ClientConfig;
use super::events::{ClientEvent, EventSequencer, EventSources};
use super::pending_events::PendingClientEvents;
use super::prediction::PredictionSettings;
use super::recorder::ViewRecorder;
use super::session::ClientSession;
use super::smoothing::Smoothing;
use crate::endpoint::{Endpoint, Health};
use crate::error::{Malformed, Parsed, Result, require};
use crate::link::{Address, CloseReason, Outbox, Reason, kind};
use crate::protocol::bytes::Reader;
use crate::protocol::control::{LARGEST_CONTROL, Request, ServerControl};
use crate::protocol::message::MessageInfo;
use crate::protocol::timeline::SubTick;
use crate::recording::format::{self, Datagram, FormatVersion, Head};
use crate::recording::writer::RecordingWriter;
use crate::time::Micros;

/// The protocol side of a [`Client`](crate::Client), which dereferences to it.
pub struct ClientCore {
    config: ClientConfig,
    smoothing: Smoothing,
    prediction: PredictionSettings,
    profiling: bool,

    session: ClientSession,
    /// Present once the server has accepted the client.
    active: Option<ActiveState>,
    pending: PendingClientEvents,
    events: EventSequencer,
    recorder: ViewRecorder,
}

impl ClientCore {
    /// `servers` are the addresses to try, at least one.
    pub(crate) fn new(config: &ClientConfig, servers: Vec<Address>, entropy: [u8; 32]) -> Result<Self> {
        Ok(Self {
            config: config.clone(),
            smoothing: Smoothing::default(),
            prediction: PredictionSettings::default(),
            profiling: false,
            session: ClientSession::new(config, servers, entropy)?,
            active: None,
            pending: PendingClientEvents::default(),
            events: EventSequencer::new(config.events_on_arrival),
            recorder: ViewRecorder::default(),
        })
    }

    fn close(&mut self, reason: Reason, text: &str) {
        self.session.close(CloseReason::new(reason, text), &mut self.pending);
    }

    // Datagrams and control messages.

    fn take_fragment(&mut self, at: Micros, fragment: &[u8]) -> Parsed<()> {
        match self.session.reassemble(fragment)? {
            Some(datagram) => self.take_session_datagram(at, &datagram),
            None => Ok(()),
        }
    }

    #[inline]
    fn take_session_datagram(&mut self, at: Micros, datagram: &[u8]) -> Parsed<()> {
        let mut snapshot = None;
        let accepted = self.session.accept(at, datagram, |sequence, reader| {
            snapshot = Some(self.active.as_mut().ok_or(Malformed)?.read_snapshot(sequence, reader)?);
            Ok(())
        })?;
        if let Some(active) = &mut self.active {
            for outcome in self.session.outcomes() {
                active.prediction_mut().on_outcome(outcome);
            }
            if self.recorder.is_recording() {
                self.recorder.on_datagram(
                    active,
                    &self.session,
                    &accepted,
                    datagram.len(),
                    snapshot.as_ref(),
                );
            }
            if let Some(snapshot) = &snapshot {
                active.apply_snapshot(at, &accepted, snapshot, self.session.round_trip(), &mut self.pending);
            }
        }
        if accepted.has_frames {
            self.take_control();
            self.session.take_close(&mut self.pending);
        }
        self.keep_keyframe();
        Ok(())
    }

    #[inline]
    fn keep_keyframe(&mut self) {
        if self.recorder.is_recording()
            && let Some(active) = &self.active
        {
            self.recorder.keep_keyframe(active, self.events.table().rows());
        }
    }

    /// Takes the server's control messages, as far as no fence holds them. Returns whether it got past one, or met none.
    fn take_control(&mut self) -> bool {
        let mut is_free = false;
        while self.session.try_pass_fence() {
            is_free = true;
            let Some(bytes) = self.session.take_control() else { break };
            if self.session.is_open()
                && ServerControl::parse(&bytes).and_then(|control| self.apply_control(control)).is_err()
            {
                self.close(Reason::Protocol, "a control message is malformed or out of turn");
            }
        }
        is_free
    }

    fn apply_control(&mut self, control: ServerControl<'_>) -> Parsed<()> {
        self.recorder.on_control(&control);
        match (control, &mut self.active) {
            (ServerControl::Accept { slot, rules, loading_timeout, schema }, None) => {
                self.session.set_loading_timeout(loading_timeout);
                match ActiveState::new(&self.config, slot, rules, schema, FormatVersion::Current) {
                    Ok(active) => {
                        self.active.insert(active).replica_mut().set_profiling(self.profiling);
                        self.pending.on_connected();
                    }
                    Err(error) => self.close(Reason::Schema, error.message()),
                }
            }
            (ServerControl::Model { id, whole, patch }, Some(active)) => {
                // A server sends the next model only after this one is confirmed.
                require(self.session.has_room_to_reply())?;
                active.replica_mut().install_model(id, whole, patch)?;
                self.session.request(Request::Installed { model: id });
            }
            (ServerControl::Fence { messages }, Some(_)) => self.session.raise_fence(messages),
            (ServerControl::Table(update), Some(_)) => self.events.table_mut().receive(update)?,
            (ServerControl::Level { epoch, level }, Some(active)) => {
                require(epoch > active.level().epoch() && self.session.has_room_to_reply())?;
                self.session.on_level();
                active.begin_level(epoch, level.into_owned());
                self.pending.on_level(true);
                if !self.config.manual_ready {
                    self.try_ready();
                }
            }
            _ => return Err(Malformed),
        }
        Ok(())
    }

    /// Tells the server that the level is loaded, if the contents match. Returns whether they do.
    fn try_ready(&mut self) -> bool {
        let Some(active) = &mut self.active else { return false };
        if self.session.is_playback() {
            // A recording plays with whatever content there is.
            active.level_mut().set_awaits_ready(false);
            return true;
        }
        let differing = active.level().differing(&self.config.contents);
        let matches = differing.is_empty();
        self.session.wake();
        if matches {
            active.level_mut().set_awaits_ready(false);
            let first_command = active.prediction().next_command();
            self.session.request(Request::Ready { epoch: active.level().epoch(), first_command });
        } else if !active.level().description().allows_downloads {
            let text = format!(
                "{} of the server's contents are missing or differ, the first being {}",
                differing.len(),
                differing[0]
            );
            self.close(Reason::Content, &text);
        }
        self.pending.on_contents_compared(differing);
        matches
    }

    // Events.

    /// The next event of those that have arrived.
    #[inline]
    pub(crate) fn next_event(&mut self) -> Option<ClientEvent> {
        if let Some(cause) = self.recorder.take_failure() {
            return Some(self.events.recording_failed(&cause));
        }
        if self.events.is_finished() {
            return None;
        }
        self.events.clear_data();
        let mut event = self.level_event();
        while event.is_none() && self.session.is_fenced() && self.take_control() {
            event = self.level_event();
        }
        event.or_else(|| {
            self.events.session_event(&mut self.session, &mut self.pending, self.active.is_some())
        })
    }

    #[inline]
    fn level_event(&mut self) -> Option<ClientEvent> {
        let active = self.active.as_mut()?;
        let mut sources = EventSources {
            pending: &mut self.pending,
            session: &mut self.session,
            active,
            recorder: &mut self.recorder,
        };
        let event = self.events.level_event(&mut sources)?;
        Some(event.renumbered(active.tick_settings()))
    }

    // Playback: a recording's chunks in place of a server's datagrams.

    pub(crate) fn begin_playback(&mut self, head: &Head<'_>, version: FormatVersion) -> Result<()> {
        let slot = head.slot.unwrap_or(NO_SLOT);
        self.active = Some(ActiveState::new(&self.config, slot, head.rules, head.schema, version)?);
        self.session.begin_playback();
        self.pending.on_connected();
        Ok(())
    }

    /// Whether the engine has yet to load the level.
    pub(crate) fn awaits_ready(&self) -> bool {
        self.active.as_ref().is_some_and(|active| active.level().awaits_ready())
    }

    pub(crate) fn end_playback(&mut self, text: &str) {
        if let Some(recorded) = self.session.recorded() {
            recorded.end(text);
        }
    }

    /// Drops the ending, and every message but those that are timed for after `tick`.
    pub(crate) fn drop_messages(&mut self, tick: u64) {
        if let Some(recorded) = self.session.recorded() {
            recorded.drop_through(tick);
        }
    }

    /// Plays one chunk. Kinds that it does not know are skipped.
    pub(crate) fn play(&mut self, chunk_kind: u8, mut body: Reader<'_>) -> Parsed<Option<Arrival>> {
        match chunk_kind {
            format::kind::DATAGRAM => {
                let active = self.active.as_mut().ok_or(Malformed)?;
                return active.play_datagram(Datagram::parse(body)?, &mut self.pending).map(Some);
            }
            format::kind::CONTROL => self.play_control(ServerControl::parse(body.0)?)?,
            format::kind::MESSAGE => {
                let info = MessageInfo::from_number(body.number()?);
                self.session.recorded().ok_or(Malformed)?.push(info, body.0)?;
            }
            _ => {}
        }
        Ok(None)
    }

    /// Whether a snapshot of the present level has come.
    pub(crate) fn has_entered(&self) -> bool {
        self.active.as_ref().is_some_and(|active| active.has_entered())
    }

    /// While it is set, all events of the level that is played are due.
    pub(crate) fn set_leaving_level(&mut self, is_leaving: bool) {
        if let Some(recorded) = self.session.recorded() {
            recorded.is_leaving_level = is_leaving;
        }
    }

    /// The engine's number for a tick of the present level.
    pub(crate) fn engine_tick(&self, tick: u64) -> u64 {
        self.active.as_ref().map_or(tick, |active| active.tick_settings().to_engine(tick))
    }

    fn play_control(&mut self, control: ServerControl<'_>) -> Parsed<()> {
        let active = self.active.as_mut().ok_or(Malformed)?;
        match control {
            ServerControl::Model { id, whole, patch } => active.replica_mut().install_model(id, whole, patch),
            ServerControl::Table(update) => self.events.table_mut().receive(update),
            ServerControl::Level { epoch, level } => {
                active.begin_level(epoch, level.into_owned());
                let is_announced = active.level().is_announced();
                active.level_mut().set_awaits_ready(self.config.manual_ready && is_announced);
                self.pending.on_level(is_announced);
                Ok(())
            }
            ServerControl::Accept { .. } | ServerControl::Fence { .. } => Err(Malformed),
        }
    }

    /// Runs `go`, which may pass through other levels on its way to `tick`. The engine is then told only of what
    /// differs from what it knew.
    pub(crate) fn jump(&mut self, tick: u64, go: impl FnOnce(&mut Self)) {
        let Some(active) = &mut self.active else { return };
        let origin = active.begin_seek(&mut self.pending);
        go(self);
        let Some(active) = &mut self.active else { return };
        active.end_seek(origin, tick, &mut self.pending);
        self.events.table_mut().drop_unchanged();
    }

    /// Call it within [`ClientCore::jump`].
    pub(crate) fn load_keyframe(&mut self, settings: [Reader<'_>; 2], keyframe: &[u8]) -> Parsed<()> {
        self.active.as_mut().ok_or(Malformed)?.replica_mut().reset_models();
        let mut rows = Vec::new();
        for mut controls in settings {
            while !controls.0.is_empty() {
                match ServerControl::parse(controls.bytes(LARGEST_CONTROL)?)? {
                    ServerControl::Table(update) => rows.push(update),
                    control => self.play_control(control)?,
                }
            }
        }
        self.events.table_mut().become_rows(&rows)?;
        self.active.as_mut().ok_or(Malformed)?.replica_mut().load_keyframe(keyframe)
    }

    /// Fixes the view at a sub-tick of the recording, as far as there is data for it.
    pub(crate) fn fix_view_at(&mut self, sub_tick: SubTick) -> Option<Frame> {
        self.active.as_mut()?.frame_at(sub_tick, self.session.now(), &self.smoothing)
    }

    /// Whether a frame has fixed a view time in this level.
    pub(crate) fn has_view(&self) -> bool {
        self.active.as_ref().is_some_and(|active| active.clocks().view().is_some())
    }
}

impl Endpoint for ClientCore {
    #[inline]
    fn advance(&mut self, now: Micros) {
        self.session.advance(now);
    }

    #[inline]
    fn receive(&mut self, at: Micros, from: Address, datagram: &[u8]) {
        let taken = match datagram.first() {
            Some(&first) if kind::is_data(first) => self.take_session_datagram(at, datagram),
            Some(&first) if kind::is_foreign(first) && self.config.takes_foreign => {
                self.session.foreign().push(from, datagram)
            }
            Some(&kind::FRAGMENT) => self.take_fragment(at, datagram),
            Some(&kind::RESET) => self.session.take_reset(datagram, &mut self.pending),
            _ => self.session.take_handshake(from, datagram, &self.config, &mut self.pending),
        };
        if taken.is_err() {
            self.session.count_dropped();
            let Some(active) = &mut self.active else { return };
            active.replica_mut().discard();
            if active.replica().history().is_over_memory() {
                self.close(Reason::Protocol, "the server's world needs more than the client's max_memory");
            }
        }
    }

    #[inline]
    fn flush(&mut self) {
        self.session.flush(self.config.timeout, &mut self.pending, |now, link, outbound| {
            self.active.as_mut().map_or(Micros::MAX, |active| active.send_commands(now, link, outbound))
        });
    }

    #[inline]
    fn outbox(&mut self) -> &mut Outbox {
        self.session.outbox()
    }

    fn deadline(&self) -> Micros {
        self.session.deadline()
    }

    fn keep_alive(&mut self) {
        self.session.keep_alive();
    }

    fn abandon(&mut self) {
        self.session.abandon(&mut self.pending);
    }

    fn disown_sessions(&mut self) {
        self.session.disown(&mut self.pending);
    }

    fn count_send_failures(&mut self, count: u64) {
        self.session.count_send_failures(count);
    }

    fn health(&self) -> Health {
        let active = self.active.as_ref();
        Health {
            dropped: self.session.dropped(),
            deferred: 0,
            mispredictions: active.map_or(0, |active| active.prediction().counts().mispredictions),
            model: active.map_or(0, |active| active.replica().models().newest().id),
        }
    }

    fn start_recording(&mut self, writer: RecordingWriter) {
        self.recorder.start(writer);
        self.keep_keyframe();
    }

    fn recording_writer(&mut self) -> Option<&mut RecordingWriter> {
        self.recorder.writer()
    }

    fn end_recording(&mut self, failure: Option<String>) {
        self.recorder.stop(failure);
    }
}
