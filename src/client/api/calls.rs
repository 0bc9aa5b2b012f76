//! The engine's calls on a client. Each checks that it is allowed now, and goes to the part that owns the answer.

use super::ClientCore;
use crate::client::active::{ActiveState, NO_SLOT};
use crate::client::clock::{Frame, LagGraph};
use crate::client::prediction::{Misprediction, NewCommand, PredictHook, PredictedSet, SetRules, StepId};
use crate::client::replica::{Entities, EntityInfo};
use crate::client::session::not_connected;
use crate::client::smoothing::Smoothing;
use crate::client::status::{ClientState, ClientStatus};
use crate::delta::LearntType;
use crate::error::{Result, ensure, error};
use crate::link::{Address, Channels, Foreign, Reason};
use crate::protocol::control::RateRequest;
use crate::protocol::level::{Content, Level};
use crate::protocol::message::{Delivery, MessageInfo, SendOptions};
use crate::protocol::profile::Cost;
use crate::schema::Type;
use crate::settings::check_rate;
use crate::stats::Stats;
use crate::time::Micros;

impl ClientCore {
    #[inline]
    fn active(&self) -> Result<&ActiveState> {
        self.active.as_ref().ok_or_else(not_connected)
    }

    // The session.

    /// Where the client stands.
    pub fn status(&self) -> ClientStatus {
        let state = self.session.ended_state().unwrap_or(match &self.active {
            None => ClientState::Connecting,
            Some(active) if active.has_entered() => ClientState::Playing,
            Some(_) => ClientState::Loading,
        });
        let status = ClientStatus { state, server_key: self.session.server_key(), ..ClientStatus::default() };
        let Some(active) = &self.active else { return status };
        let history = active.replica().history();
        let applied =
            StepId { command: active.prediction().applied_command(), tick: history.command_ack().tick };
        let ticks = active.tick_settings();
        let rollback = active.prediction().rollback().unwrap_or(applied);
        ClientStatus {
            slot: Some(active.slot()).filter(|&slot| slot != NO_SLOT),
            tick_interval: history.tempo().interval(),
            tick: ticks.to_engine(history.newest().tick),
            time: history.newest().time,
            complete_tick: ticks.to_engine(history.ticks().newest_complete()),
            applied_tick: ticks.to_engine(applied.tick),
            applied_command: applied.command,
            rollback_tick: ticks.to_engine(rollback.tick),
            rollback_command: rollback.command,
            next_command: active.prediction().next_command(),
            ..status
        }
    }

    /// The figures of the connection.
    pub fn stats(&self) -> Stats {
        let stats = self.session.stats();
        let Some(active) = &self.active else { return stats };
        Stats {
            snapshots: active.replica().snapshots(),
            snapshot_bytes: active.replica().snapshot_bits() / 8,
            command_bytes: active.prediction().command_bits() / 8,
            mispredictions: active.prediction().counts().mispredictions,
            controlled_mispredictions: active.prediction().counts().controlled_mispredictions,
            delay: active.clocks().view().map_or(0, |view| view.frame.delay),
            prediction_steps: active.prediction().counts().steps,
            ..stats
        }
    }

    /// Changes what the client asks of the server: bytes and snapshots a second, or 0 to leave them to it.
    pub fn set_rate(&mut self, rate: u32, snapshot_rate: u32) -> Result<()> {
        check_rate(rate)?;
        self.session.request_rates(RateRequest { rate, snapshot_rate })?;
        self.config.rate = rate;
        self.config.snapshot_rate = snapshot_rate;
        Ok(())
    }

    /// Leaves, after delivering the queued messages for up to a second. Poll until the state is `Closed`.
    pub fn disconnect(&mut self, text: &str) {
        self.close(Reason::Left, text);
    }

    // Types and levels.

    /// The entity types and the command type: this client's own, or the server's if it declared none.
    pub fn types(&self) -> Result<(&[Type], &Type)> {
        let bindings = self.active()?.replica().bindings();
        Ok((bindings.types(), bindings.command_type()))
    }

    pub(crate) fn for_each_mismatch(&self, each: &mut dyn FnMut(std::fmt::Arguments<'_>)) {
        if let Some(active) = &self.active {
            active.replica().bindings().for_each_mismatch(each);
        }
    }

    /// The name of one of those types or of their fields, for as long as the client lives.
    pub(crate) fn c_name(&self, name: &str) -> *const std::ffi::c_char {
        let name = self.active.as_ref().and_then(|active| active.replica().bindings().c_name(name));
        name.map_or(c"".as_ptr(), |name| name.as_ptr())
    }

    /// The level that the server last announced.
    pub fn level(&self) -> Result<&Level> {
        Ok(self.active()?.level().description())
    }

    /// Says that the level is loaded, with this content. Returns whether that matches the server's list.
    ///
    /// If not, an event names each difference, and the session ends unless the level allows downloads.
    pub fn ready(&mut self, contents: &[Content]) -> Result<bool> {
        let waits = self.session.is_open() && !self.pending.has_level() && self.awaits_ready();
        ensure!(waits, State, "no level is waiting to be loaded");
        contents.clone_into(&mut self.config.contents);
        Ok(self.try_ready())
    }

    // Events, messages and transfers.

    /// The bytes of the event polled last, aligned for any struct.
    pub fn event_data(&self) -> &[u8] {
        self.events.data()
    }

    /// How the message that was polled last came.
    pub fn message_info(&self) -> MessageInfo {
        self.events.message_info()
    }

    /// A value of the keyed table, as of the events polled so far; empty if it has none.
    pub fn table(&self, key: u16) -> &[u8] {
        self.events.table().get(key)
    }

    /// Queues a message for the server.
    pub fn send(&mut self, delivery: Delivery, data: &[u8]) -> Result<()> {
        self.send_with(delivery.into(), data)
    }

    /// Queues a message for the server, on any channel.
    pub fn send_with(&mut self, options: SendOptions, data: &[u8]) -> Result<()> {
        ensure!(
            !options.timed && !options.skip_full,
            Argument,
            "only a server's message is timed or skips a client"
        );
        let max_message = self.active()?.replica().protocol().rules.max_message;
        self.session.send_message(options, data, max_message)
    }

    fn open_channels(&mut self) -> Result<&mut Channels> {
        self.session.wake();
        let is_connected = self.session.is_open() && self.active.is_some();
        self.session.channels().filter(|_| is_connected).ok_or_else(not_connected)
    }

    /// Queues a large transfer to the server; `tag` names it in events.
    pub fn transfer(&mut self, tag: u32, data: &[u8]) -> Result<()> {
        self.open_channels()?.start_transfer(tag, data)
    }

    /// Cancels a transfer to the server, or one from it.
    pub fn cancel_transfer(&mut self, tag: u32, outgoing: bool) -> Result<()> {
        self.open_channels()?.cancel_transfer(tag, outgoing)
    }

    /// Sends a datagram of the engine's own, which starts with a byte outside 0x90 to 0x9f.
    pub fn send_foreign(&mut self, to: Address, datagram: &[u8]) -> Result<()> {
        Foreign::send(to, datagram, self.session.outbox())
    }

    // Commands and prediction.

    /// Predicts and queues a command. Returns its number.
    pub(crate) fn add_command(&mut self, bytes: &[u8], duration: Option<Micros>) -> Result<u64> {
        ensure!(!self.session.is_playback(), State, "a recording takes no commands");
        let active = self.active.as_mut().filter(|active| self.session.is_open() && active.has_entered());
        let active = active.ok_or_else(|| {
            error!(const State, "commands can be made only while playing, from the level's first snapshot on")
        })?;
        let command =
            NewCommand { bytes, duration, now: self.session.now(), round_trip: self.session.round_trip() };
        let number = active.add_command(command, &mut self.prediction, &self.smoothing)?;
        self.session.on_command(active.clocks().has_commands_due());
        Ok(number)
    }

    /// A command after the status's `rollback_command`, as the server will see it. Returns its duration.
    pub fn pending_command(&self, number: u64, command: &mut [u8]) -> Result<Micros> {
        let active = self.active()?;
        active.prediction().read_command(number, active.replica().bindings(), command)
    }

    /// The tick that a pending command is for; 0 unless the server holds commands.
    pub fn pending_tick(&self, number: u64) -> Result<u64> {
        let active = self.active()?;
        active.prediction().pending(number).map(|(tick, _)| active.tick_settings().to_engine(tick))
    }

    /// Sets the hook that predicts commands; `None` switches prediction off.
    pub fn set_predict(&mut self, hook: Option<PredictHook>) {
        self.prediction.predict = hook.filter(|_| !self.session.is_playback());
        if let Some(active) = &mut self.active {
            active.prediction_mut().reset();
        }
    }

    /// Sets the hook that puts the engine's own world back to the subjects' states. It runs before a replay, and
    /// when the subjects change for any reason but a spawn.
    pub fn set_restore(&mut self, hook: Option<PredictHook>) {
        self.prediction.restore = hook;
        if let Some(active) = &mut self.active {
            active.prediction_mut().request_restore();
        }
    }

    /// Chooses what is predicted beside the controlled entities, from the next snapshot on. It outlasts levels.
    pub fn set_predicted(&mut self, set: Option<&PredictedSet<'_>>) -> Result<()> {
        match set {
            Some(set) => {
                set.check(self.types().map_or(&self.config.types, |(types, _)| types))?;
                if !self.session.is_playback() {
                    self.prediction.set.replace(set);
                }
            }
            None => self.prediction.set = SetRules::default(),
        }
        if let Some(active) = self.active.as_mut().filter(|_| !self.prediction.is_on()) {
            active.prediction_mut().reset();
        }
        Ok(())
    }

    /// The predicted set as of the status's `rollback_tick`, in rising order, without what the client controls.
    pub fn predicted(&self) -> &[u32] {
        self.active.as_ref().map_or(&[], |active| active.prediction().members())
    }

    /// Replays the pending commands if a newer server state differs from what was predicted.
    #[inline]
    pub(crate) fn predict(&mut self) -> Result<()> {
        match &mut self.active {
            Some(active) if self.prediction.is_on() => {
                active.predict(&mut self.prediction, self.session.now(), &self.smoothing)
            }
            _ => Ok(()),
        }
    }

    /// The latest misprediction, if there has been one.
    pub fn misprediction(&self) -> Option<&Misprediction> {
        self.active.as_ref()?.prediction().misprediction()
    }

    // Frames and reads.

    /// Replaces all the smoothing settings.
    pub fn set_smoothing(&mut self, smoothing: Smoothing) -> Result<()> {
        smoothing.check()?;
        self.smoothing = smoothing;
        Ok(())
    }

    pub(crate) fn fix_view(&mut self) -> Result<Frame> {
        self.predict()?;
        let active = self.active.as_mut().filter(|active| active.has_entered());
        let active =
            active.ok_or_else(|| error!(const State, "no snapshot of this level has arrived yet"))?;
        let frame = active.frame(self.session.now(), self.session.round_trip(), &self.smoothing);
        Ok(Frame { commands_due: if self.session.is_open() { frame.commands_due } else { 0 }, ..frame })
    }

    /// The entities as the server sent them.
    #[inline]
    pub fn entities(&self) -> Result<Entities<'_>> {
        self.active().map(|active| active.replica().entities())
    }

    /// The entities that this client controls, in rising order.
    pub fn controlled(&self) -> &[u32] {
        self.active
            .as_ref()
            .map_or(&[], |active| active.replica().history().command_ack().controlled.entities())
    }

    /// The state of an entity to draw: as predicted if it is, else as of the view time.
    /// Before the level's first frame that is the newest state.
    pub fn read(&self, entity: u32, state: Option<&mut [u8]>) -> Result<EntityInfo> {
        self.active()?.draw(entity, &self.smoothing, state)
    }

    /// The game time that [`ClientCore::read`] shows an entity for: the view time, the predicted time, or one between
    /// them while it switches.
    pub fn draw_time(&self, entity: u32) -> Result<Micros> {
        self.active()?.draw_time(entity, &self.smoothing)
    }

    /// [`ClientCore::read`] of every entity of one type, in rising order, into `entities` and into structs that lie
    /// `stride` bytes apart, as far as both have room. Returns how many there are.
    pub fn read_many(
        &self,
        type_index: usize,
        entities: &mut [u32],
        states: &mut [u8],
        stride: usize,
    ) -> Result<usize> {
        self.active()?.draw_many(type_index, &self.smoothing, entities, states, stride)
    }

    /// Calls `each` with the number of every entity that [`ClientCore::read`] can give, in rising order.
    pub fn for_each_entity(&self, mut each: impl FnMut(u32)) -> Result<()> {
        self.active().map(|active| active.for_each_drawn(|entity, _| each(entity)))
    }

    /// Lists, in rising order, the entities that have changed, come or gone through `tick` and that no earlier call has
    /// listed; at first, all. `None` is the newest tick. Returns how many there are. Those for which `entities` has
    /// no room stay for the next call.
    pub fn changed(&mut self, tick: Option<u64>, entities: &mut [u32]) -> Result<usize> {
        let active = self.active.as_mut().ok_or_else(not_connected)?;
        let tick = active.tick_settings().to_library(tick.unwrap_or(u64::MAX));
        let mut count = 0;
        active.replica_mut().take_changes(tick, |entity| {
            count += 1;
            entities.get_mut(count - 1).map(|place| *place = entity).is_some()
        });
        Ok(count)
    }

    // Diagnostics.

    /// Two graphs, newest sample first. For each frame, the microseconds of data in hand; and for each
    /// snapshot datagram, the round trip, [`LAG_LOST`](crate::LAG_LOST) or [`LAG_DEFERRED`](crate::LAG_DEFERRED).
    pub fn lagometer(&self) -> [impl Iterator<Item = i32>; 2] {
        let clocks = self.active.as_ref().map(ActiveState::clocks);
        let graphs = [clocks.map(|it| it.frame_graph()), clocks.map(|it| it.snapshot_graph())];
        graphs.map(|graph| graph.into_iter().flat_map(LagGraph::newest_first))
    }

    /// Starts counting, from zero, where the bits of the snapshots go; or stops.
    pub fn set_profiling(&mut self, on: bool) {
        self.profiling = on;
        if let Some(active) = &mut self.active {
            active.replica_mut().set_profiling(on);
        }
    }

    /// The profile so far, by the server's types; empty unless profiling is on.
    pub fn costs(&self) -> Vec<Cost> {
        self.active.as_ref().map(|active| active.replica().costs()).unwrap_or_default()
    }

    /// What the newest model predicts, by the server's entity types; empty before the client is connected.
    #[doc(hidden)]
    pub fn learnt(&self) -> Vec<LearntType> {
        self.active.as_ref().map(|active| active.replica().learnt()).unwrap_or_default()
    }

    /// The bits of each entity's states in the profile so far, in no order.
    ///
    /// It lists at most 32,768 entity numbers. One more drops the cheaper half, whose sums start again from zero.
    pub fn slot_costs(&self) -> impl Iterator<Item = (u32, u64)> {
        self.active.iter().flat_map(|active| active.replica().entity_costs())
    }
}
