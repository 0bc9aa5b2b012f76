//! What a client holds once the server has accepted it, like ioquake3's `clientActive_t`.
//!
//! It passes each snapshot, command and frame between the replica, the clocks and the prediction.

use std::mem::take;

use super::arrival::Arrival;
use super::clock::{Clocks, FixedView, Frame};
use super::config::ClientConfig;
use super::level::CurrentLevel;
use super::pending_events::{LevelProgress, PendingClientEvents, WholeSnapshot};
use super::prediction::{NewCommand, Prediction, PredictionSettings, Surroundings};
use super::replica::{DecodedSnapshot, EntityInfo, Replica, SpawnEvents};
use super::session::AcceptedDatagram;
use super::smoothing::Smoothing;
use crate::bits::BitReader;
use crate::error::{Parsed, Result, error, require};
use crate::link::{Link, Outbound};
use crate::listing::Listing;
use crate::protocol::SessionSettings;
use crate::protocol::level::Level;
use crate::protocol::tempo::TickSettings;
use crate::protocol::timeline::SubTick;
use crate::recording::format::{Datagram, FormatVersion};
use crate::time::{MILLISECOND, Micros};

/// The slot of a recording of the whole world, which is no client's view.
pub const NO_SLOT: u32 = u32::MAX;

/// What the engine knew before a seek in a recording.
pub struct SeekOrigin {
    epoch: u32,
    awaited_ready: bool,
    view: Option<FixedView>,
    progress: LevelProgress,
    spawn_events: SpawnEvents,
    pending: PendingClientEvents,
}

pub struct ActiveState {
    slot: u32,
    snapshot_events: bool,
    level: CurrentLevel,
    replica: Replica,
    clocks: Clocks,
    prediction: Prediction,
}

impl ActiveState {
    pub fn new(
        config: &ClientConfig,
        slot: u32,
        rules: SessionSettings,
        schema: &[u8],
        version: FormatVersion,
    ) -> Result<Self> {
        Ok(Self {
            slot,
            snapshot_events: config.snapshot_events,
            level: CurrentLevel::default(),
            replica: Replica::new(config, rules, schema, version)?,
            clocks: Clocks::new(&rules, config.is_local),
            prediction: Prediction::new(),
        })
    }

    #[inline]
    pub fn slot(&self) -> u32 {
        self.slot
    }

    #[inline]
    pub fn level(&self) -> &CurrentLevel {
        &self.level
    }

    #[inline]
    pub fn level_mut(&mut self) -> &mut CurrentLevel {
        &mut self.level
    }

    #[inline]
    pub fn replica(&self) -> &Replica {
        &self.replica
    }

    #[inline]
    pub fn replica_mut(&mut self) -> &mut Replica {
        &mut self.replica
    }

    #[inline]
    pub fn clocks(&self) -> &Clocks {
        &self.clocks
    }

    #[inline]
    pub fn prediction(&self) -> &Prediction {
        &self.prediction
    }

    #[inline]
    pub fn prediction_mut(&mut self) -> &mut Prediction {
        &mut self.prediction
    }

    /// Whether a snapshot of this level has arrived.
    #[inline]
    pub fn has_entered(&self) -> bool {
        self.replica.has_entered()
    }

    pub fn begin_level(&mut self, epoch: u32, level: Level) {
        self.level = CurrentLevel::new(epoch, level);
        self.replica.clear();
        self.clocks.begin_level();
        self.prediction.begin_level();
    }

    // Snapshots.

    /// Decodes a live snapshot, if it fits the level and the commands that were made.
    #[inline]
    pub fn read_snapshot(&mut self, sequence: u64, reader: &mut BitReader<'_>) -> Parsed<DecodedSnapshot> {
        let acked_at = self.replica.history().command_ack().tick;
        self.replica.decode(sequence, reader, |context| {
            require(self.level.is_announced() && context.epoch == self.level.epoch())?;
            require(!self.level.awaits_ready() && context.command < self.prediction.next_command())?;
            // Only a late datagram may name an older command than the newest did.
            require(context.command >= self.prediction.applied_command() || context.at.tick < acked_at)
        })
    }

    #[inline]
    pub fn apply_snapshot(
        &mut self,
        at: Micros,
        datagram: &AcceptedDatagram,
        snapshot: &DecodedSnapshot,
        round_trip: Micros,
        pending: &mut PendingClientEvents,
    ) {
        let is_newest = snapshot.tick() > self.replica.history().newest().tick;
        self.store_snapshot(datagram.sequence, snapshot, pending);
        if is_newest {
            self.clocks.on_tick(at, snapshot.tick(), self.replica.history().tempo());
        }
        if let Some(slack) = snapshot.header().slack
            && let Some(timing) = self.prediction.timing_of(slack.command)
        {
            self.clocks.on_slack(at, timing, Micros::from(slack.milliseconds) * MILLISECOND);
        }
        self.clocks.graph_snapshot(datagram.skipped, snapshot.is_deferred(), round_trip);
        self.prediction.on_snapshot(self.replica.entities());
    }

    #[inline]
    fn store_snapshot(
        &mut self,
        sequence: u64,
        snapshot: &DecodedSnapshot,
        pending: &mut PendingClientEvents,
    ) {
        let before = self.progress();
        if !before.entered {
            pending.on_first_snapshot();
        }
        self.replica.apply(sequence, snapshot);
        if self.snapshot_events
            && let Some(is_deferred) = self.replica.history().ticks().has_deferred(snapshot.tick())
        {
            let time = snapshot.header().context.at.time;
            pending.on_whole_snapshot(WholeSnapshot { tick: snapshot.tick(), time, is_deferred });
        }
        if !before.joined && self.replica.history().has_joined() {
            pending.on_world_complete(self.replica.history().newest().tick);
        }
    }

    #[inline]
    fn progress(&self) -> LevelProgress {
        LevelProgress { entered: self.has_entered(), joined: self.replica.history().has_joined() }
    }

    // Commands.

    /// Predicts and queues a command. Returns its number.
    #[inline]
    pub fn add_command(
        &mut self,
        command: NewCommand<'_>,
        settings: &mut PredictionSettings,
        smoothing: &Smoothing,
    ) -> Result<u64> {
        self.prediction.add_command(command, settings, &self.replica, &mut self.clocks, smoothing)
    }

    /// Returns when commands are next due.
    #[inline]
    pub fn send_commands(&mut self, now: Micros, link: &mut Link, outbound: &mut Outbound) -> Micros {
        self.prediction.send_commands(now, &self.replica, link, outbound)
    }

    /// Brings the prediction up to the latest server state and the newest command.
    #[inline]
    pub fn predict(
        &mut self,
        settings: &mut PredictionSettings,
        now: Micros,
        smoothing: &Smoothing,
    ) -> Result<()> {
        let around = Surroundings { entities: self.replica.entities(), view: self.clocks.view(), smoothing };
        self.prediction.catch_up(settings, around, now)
    }

    // Frames and drawing.

    #[inline]
    pub fn frame(&mut self, now: Micros, round_trip: Micros, smoothing: &Smoothing) -> Frame {
        self.clocks.frame(now, round_trip, self.replica.history(), smoothing).renumbered(self.tick_settings())
    }

    #[inline]
    pub fn tick_settings(&self) -> TickSettings {
        self.replica.history().tick_settings()
    }

    /// The tick that reads and timed events have reached.
    #[inline]
    pub fn view_tick(&self) -> u64 {
        self.clocks.view().map_or(self.replica.history().newest().tick, |view| view.frame.tick)
    }

    /// Gives each number that is drawn, in rising order, with its type.
    pub fn for_each_drawn(&self, mut each: impl FnMut(u32, usize)) {
        let entities = self.replica.entities();
        let tick = self.view_tick();
        let mut visit = |entity| {
            if let Some(bound) = self.prediction.drawn_type(entity, entities, tick) {
                each(entity, bound.index);
            }
        };
        self.replica.history().store().entity_set().for_each(&mut visit);
        self.prediction.local_numbers().for_each(visit);
    }

    /// An entity as predicted, or else at the view time; before the level's first frame, its latest state.
    #[inline(always)]
    pub fn draw(&self, entity: u32, smoothing: &Smoothing, state: Option<&mut [u8]>) -> Result<EntityInfo> {
        match self.clocks.view() {
            Some(view) if !self.prediction.may_affect(entity) && self.replica.bindings().are_all_plain() => {
                self.replica.entities().interpolated(entity, view.sub_tick, smoothing, state)
            }
            _ => self.draw_in_full(entity, smoothing, state),
        }
    }

    /// Out of line, so that the many other entities of a frame do not pay for its registers.
    #[inline(never)]
    fn draw_in_full(
        &self,
        entity: u32,
        smoothing: &Smoothing,
        state: Option<&mut [u8]>,
    ) -> Result<EntityInfo> {
        self.prediction.draw(entity, self.surroundings(smoothing), state)
    }

    pub fn draw_time(&self, entity: u32, smoothing: &Smoothing) -> Result<Micros> {
        self.prediction.draw_time(entity, self.surroundings(smoothing))
    }

    fn surroundings<'a>(&'a self, smoothing: &'a Smoothing) -> Surroundings<'a> {
        Surroundings { entities: self.replica.entities(), view: self.clocks.view(), smoothing }
    }

    /// Draws every entity of one type, as far as `numbers` and `states` have room. Returns how many there are.
    pub fn draw_many(
        &self,
        type_index: usize,
        smoothing: &Smoothing,
        numbers: &mut [u32],
        states: &mut [u8],
        stride: usize,
    ) -> Result<usize> {
        let types = self.replica.bindings().types();
        let size =
            types.get(type_index).ok_or_else(|| error!(Argument, "there is no type {type_index}"))?.size;
        let mut listing = Listing::new(numbers, states, stride, size)?;
        self.for_each_drawn(|entity, drawn_type| {
            if drawn_type == type_index
                && let Some(state) = listing.push(entity)
            {
                // It is in view and the struct fits, so this cannot fail.
                _ = self.draw(entity, smoothing, Some(state));
            }
        });
        Ok(listing.count())
    }

    // Playback.

    /// Applies a recorded datagram, and describes it.
    pub fn play_datagram(
        &mut self,
        datagram: Datagram<'_>,
        pending: &mut PendingClientEvents,
    ) -> Parsed<Arrival> {
        let Datagram { sequence, tick, bytes, envelope, .. } = datagram;
        let mut arrival = Arrival { sequence, tick, bytes, envelope_bytes: envelope, ..Arrival::default() };
        if tick != 0 {
            let decoded = self.replica.decode(sequence, &mut BitReader::new(datagram.snapshot), |context| {
                require(self.level.is_announced() && context.epoch == self.level.epoch())?;
                require(context.at.tick == tick)
            });
            let snapshot = decoded.inspect_err(|_| self.replica.discard())?;
            arrival.slots.extend(self.replica.history().decoded_entities());
            arrival.time = snapshot.header().context.at.time;
            arrival.snapshot_bits = snapshot.bits as u64;
            arrival.deferred = snapshot.is_deferred();
            self.store_snapshot(sequence, &snapshot, pending);
            arrival.tick = self.tick_settings().to_engine(tick);
            // The player counts it from the recording's start.
            arrival.elapsed_ticks = tick;
        }
        Ok(arrival)
    }

    /// Fixes the view at a sub-tick of the recording, once a snapshot of this level has been played.
    pub fn frame_at(&mut self, sub_tick: SubTick, now: Micros, smoothing: &Smoothing) -> Option<Frame> {
        let frame = self
            .has_entered()
            .then(|| self.clocks.frame_at(sub_tick, now, self.replica.history(), smoothing));
        frame.map(|frame| frame.renumbered(self.tick_settings()))
    }

    /// Sets aside what the engine knows, and what it has yet to poll.
    pub fn begin_seek(&mut self, pending: &mut PendingClientEvents) -> SeekOrigin {
        SeekOrigin {
            epoch: self.level.epoch(),
            awaited_ready: self.level.awaits_ready(),
            view: self.clocks.view(),
            progress: self.progress(),
            spawn_events: self.replica.detach_spawn_events(),
            pending: take(pending),
        }
    }

    /// Drops the events of the way to `tick`, and leaves those for what differs from `origin`.
    pub fn end_seek(&mut self, origin: SeekOrigin, tick: u64, pending: &mut PendingClientEvents) {
        let progress = self.progress();
        let on_the_way = std::mem::replace(pending, origin.pending);
        pending.take_newest_snapshot_of(&on_the_way);
        self.replica.skip_effects(tick);
        if self.level.epoch() == origin.epoch {
            self.level.set_awaits_ready(origin.awaited_ready);
            self.clocks.restore_view(origin.view.filter(|_| progress.entered));
            pending.on_seek_within_level(origin.progress, progress);
            self.replica.resume_spawn_events(origin.spawn_events, tick);
        } else {
            pending.on_seek_to_level(self.level.is_announced(), progress);
            self.replica.resume_spawn_events(SpawnEvents::default(), tick);
        }
    }
}
