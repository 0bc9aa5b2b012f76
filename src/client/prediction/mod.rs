//! Owns the client's commands, and the entities that are predicted through them: the controlled ones, the engine's set
//! and the predicted spawns.
//!
//! In: the engine's commands and hooks, the server's states, and each packet's outcome.
//! Out: commands coded for the link, the set that the server should keep together, states to draw, and news of spawns.
//!
//! `selection` picks the members and the server tick that they start from. `predictor` steps them from there into
//! `states`, and `tracks` draws those without jumps. `spawns` joins what a step made to the server's entities.

mod commands;
mod fade;
mod misprediction;
mod predicted_set;
mod predictor;
mod selection;
mod set_request;
mod spawns;
mod states;
mod step;
mod tracks;

pub use misprediction::Misprediction;
pub use predicted_set::{PredictedSet, SetRules};
pub use predictor::PredictionSettings;
pub use spawns::{FIRST_LOCAL_ENTITY, SpawnNews, StepId};
pub(crate) use step::Spawner;
pub use step::{PredictHook, Step, Subject};

use super::clock::{Clocks, CommandTiming, FixedView};
use super::replica::{BoundType, Entities, EntityInfo, Replica, TypeBindings};
use super::smoothing::Smoothing;
use crate::bits::low_bits;
use crate::error::{Result, ensure, error};
use crate::link::{Channel, Link, Outbound, PacketOutcome};
use crate::protocol::commands::{MAX_COMMAND_DURATION, MAX_PENDING_COMMANDS};
use crate::protocol::control::Request;
use crate::protocol::timeline::SubTick;
use crate::schema::{UNCHECKED, command_word};
use crate::settings::check_range;
use crate::time::Micros;
use commands::PendingCommands;
use predictor::{PredictionCounts, Predictor};
use selection::Selection;
use spawns::Spawns;
use states::PredictedStates;
use tracks::{Drawing, Tracks};

/// What predicting and drawing need of the rest of the client.
#[derive(Clone, Copy)]
pub struct Surroundings<'a> {
    pub entities: Entities<'a>,
    pub view: Option<FixedView>,
    pub smoothing: &'a Smoothing,
}

impl<'a> Surroundings<'a> {
    fn with(self, predicted: &'a PredictedStates) -> Drawing<'a> {
        Drawing { predicted, entities: self.entities, view: self.view, smoothing: self.smoothing }
    }
}

/// A command as the engine hands it over.
pub struct NewCommand<'a> {
    pub bytes: &'a [u8],
    /// With `None` it covers a tick if commands are held, and otherwise the time since the last one.
    pub duration: Option<Micros>,
    pub now: Micros,
    pub round_trip: Micros,
}

pub struct Prediction {
    commands: PendingCommands,
    selection: Selection,
    predictor: Predictor,
    spawns: Spawns,
    tracks: Tracks,
    /// Whether a snapshot has come since the last catching up.
    has_news: bool,
    /// When the last command was made.
    commanded_at: Option<Micros>,
    command_bits: u64,
    /// The command that is being made.
    words: Vec<u32>,
}

impl Prediction {
    pub fn new() -> Self {
        Self {
            commands: PendingCommands::new(1),
            selection: Selection::default(),
            predictor: Predictor::default(),
            spawns: Spawns::default(),
            tracks: Tracks::default(),
            has_news: false,
            commanded_at: None,
            command_bits: 0,
            words: Vec::new(),
        }
    }

    /// Drops the pending commands. Their numbers go on.
    pub fn begin_level(&mut self) {
        self.commands = PendingCommands::new(self.commands.next_number());
        self.spawns.clear();
        self.reset();
        self.commanded_at = None;
    }

    /// Forgets all that was predicted.
    pub fn reset(&mut self) {
        self.selection.reset();
        self.predictor.reset();
        self.spawns.abandon();
        self.tracks.reset();
        self.has_news = true;
    }

    /// Makes the next steps start with the restore hook.
    pub fn request_restore(&mut self) {
        self.predictor.request_restore();
    }

    #[inline]
    pub fn applied_command(&self) -> u64 {
        self.commands.applied()
    }

    #[inline]
    pub fn next_command(&self) -> u64 {
        self.commands.next_number()
    }

    #[inline]
    pub fn command_bits(&self) -> u64 {
        self.command_bits
    }

    #[inline]
    pub fn counts(&self) -> PredictionCounts {
        self.predictor.counts()
    }

    #[inline]
    pub fn misprediction(&self) -> Option<&Misprediction> {
        self.predictor.misprediction()
    }

    #[inline]
    pub fn timing_of(&self, command: u64) -> Option<CommandTiming> {
        self.commands.timing_of(command)
    }

    #[inline]
    pub fn on_outcome(&mut self, outcome: &PacketOutcome) {
        self.commands.on_outcome(outcome);
    }

    /// Call it after each snapshot datagram.
    #[inline]
    pub fn on_snapshot(&mut self, entities: Entities<'_>) {
        let keep_from = self.rollback().map_or(u64::MAX, |rollback| rollback.command);
        self.commands.retire_through(entities.history().command_ack().command, keep_from);
        self.has_news = true;
        if !self.spawns.is_empty() {
            self.spawns.match_arrivals(entities);
        }
    }

    /// The server tick that prediction starts from, and the last command applied by then, if anything is predicted.
    #[inline]
    pub fn rollback(&self) -> Option<StepId> {
        let rollback = self.selection.rollback();
        (rollback.at.tick != 0).then_some(StepId { command: rollback.command, tick: rollback.at.tick })
    }

    /// The predicted set as of that tick, in rising order, without what the client controls.
    pub fn members(&self) -> &[u32] {
        self.selection.members()
    }

    /// Brings the prediction up to the latest server state and the newest command.
    #[inline(never)]
    pub fn catch_up(
        &mut self,
        settings: &mut PredictionSettings,
        around: Surroundings<'_>,
        now: Micros,
    ) -> Result<()> {
        if std::mem::take(&mut self.has_news)
            && self.selection.advance(around.entities, &settings.set, &self.spawns)
        {
            self.roll_back(settings, around);
        }
        let result = self.predictor.run(settings, &self.commands, &mut self.spawns, around.entities);
        let has_changed = self.predictor.take_changed();
        self.tracks.absorb(around.with(self.predictor.predicted()), has_changed, now);
        result
    }

    /// Starts from the selection's new tick.
    fn roll_back(&mut self, settings: &PredictionSettings, around: Surroundings<'_>) {
        let entities = around.entities;
        let view_tick = around.with(self.predictor.predicted()).view_tick();
        if let Some(rollback) = self.rollback().filter(|_| !self.spawns.is_empty()) {
            self.spawns.settle(rollback, entities, view_tick);
        }
        self.selection.choose(entities, &settings.set, &self.spawns, view_tick);
        if settings.predict.is_some() {
            let by_tick = settings.set.by_tick && entities.bindings().protocol().rules.hold_commands;
            self.predictor.gather(&self.selection, &self.spawns, entities, by_tick);
            let holds = self.predictor.compare(entities.bindings());
            self.tracks.remember(around.with(self.predictor.predicted()), !holds);
            self.predictor.rebase(holds, &self.selection, entities);
        }
    }

    /// Predicts and queues a command. Returns its number.
    pub fn add_command(
        &mut self,
        command: NewCommand<'_>,
        settings: &mut PredictionSettings,
        replica: &Replica,
        clocks: &mut Clocks,
        smoothing: &Smoothing,
    ) -> Result<u64> {
        let now = command.now;
        self.gather(&command, replica.entities())?;
        let view =
            clocks.view().map_or(SubTick::of_tick(replica.history().newest().tick), |view| view.sub_tick);
        self.words[command_word::VIEW] = (view.0 & low_bits(command_word::VIEW_BITS)) as u32;
        let mut tick = 0;
        if replica.protocol().rules.hold_commands {
            clocks.update_command_clock(now, command.round_trip);
            tick = clocks.next_command_tick();
            self.words[command_word::TICK] = (tick & low_bits(command_word::TICK_BITS)) as u32;
        }
        if settings.is_on() {
            let around = Surroundings { entities: replica.entities(), view: clocks.view(), smoothing };
            // A correction is measured without the new command, which is no error.
            self.catch_up(settings, around, now)?;
            self.commands.stage(&self.words, tick);
            self.catch_up(settings, around, now).inspect_err(|_| self.commands.withdraw())?;
        } else {
            self.commands.stage(&self.words, tick);
        }
        self.commands.queue(clocks.on_command(now));
        self.commanded_at = Some(now);
        Ok(self.commands.next_number() - 1)
    }

    /// Checks a command, and puts its fields and its duration in `words`.
    #[inline]
    fn gather(&mut self, command: &NewCommand<'_>, entities: Entities<'_>) -> Result<()> {
        let bindings = entities.bindings();
        let since_last = self.commanded_at.map_or(0, |last| (command.now - last).min(MAX_COMMAND_DURATION));
        let rules = &bindings.protocol().rules;
        let duration = command.duration.unwrap_or(if rules.hold_commands {
            entities.tick_interval()
        } else {
            since_last
        });
        check_range("a command's duration", duration, 0..=MAX_COMMAND_DURATION)?;
        bindings.command().check_size(command.bytes.len())?;
        ensure!(
            !self.commands.is_full(),
            Full,
            "the server has yet to apply the last {MAX_PENDING_COMMANDS} commands"
        );
        self.words.clone_from(&bindings.protocol().schema.command.defaults);
        bindings.command().read_struct(command.bytes, &mut self.words)?;
        self.words[command_word::DURATION] = duration as u32;
        Ok(())
    }

    /// The target tick and the words of a command that the rollback tick does not have yet.
    pub fn pending(&self, number: u64) -> Result<(u64, &[u32])> {
        let applied = self.rollback().map_or(self.commands.applied(), |rollback| rollback.command);
        let command = self.commands.get(number).filter(|_| number > applied);
        command.ok_or_else(|| error!(NotFound, "command {number} is not pending"))
    }

    /// Writes a pending command as the server will see it. Returns its duration.
    pub fn read_command(&self, number: u64, bindings: &TypeBindings, command: &mut [u8]) -> Result<Micros> {
        let (_, words) = self.pending(number)?;
        bindings.command().check_size(command.len())?;
        bindings.command().write_struct(command, UNCHECKED, |plain| bindings.command().scatter(words, plain));
        Ok(words[command_word::DURATION].into())
    }

    /// Returns when commands are next due.
    #[inline]
    pub fn send_commands(
        &mut self,
        now: Micros,
        replica: &Replica,
        link: &mut Link,
        outbound: &mut Outbound,
    ) -> Micros {
        // One request at a time is under way, so that a set that changes in every frame does not fill the channel.
        if self.selection.requests().is_due() && link.channels().queued_bytes(Channel::CONTROL) == 0 {
            Request::Predict(self.selection.requests().take()).send(link);
        }
        let protocol = replica.protocol();
        let newest = replica.models().newest();
        let coder = protocol.coder(&newest.model, protocol.command_codec_layout());
        let mut outgoing = self.commands.outgoing(coder, newest.id);
        link.send_commands(now, &mut outgoing, outbound);
        self.command_bits += outgoing.bits_written();
        link.commands_due(now, &outgoing).max(now + 1)
    }
}

/// Spawns and drawing.
impl Prediction {
    #[inline]
    pub fn take_spawn_news(&mut self) -> Option<SpawnNews> {
        self.spawns.take_news()
    }

    /// Gives this entity's number to the spawn that it has taken over, if any. Returns that spawn's local number.
    #[inline]
    pub fn confirm_spawn(&mut self, entity: u32, generation: u16) -> Option<u32> {
        if !self.spawns.hides_any() {
            return None;
        }
        let local = self.spawns.confirm(entity, generation)?;
        self.predictor.rename(local, entity, generation);
        self.tracks.rename(local, entity, generation);
        Some(local)
    }

    /// If not, the entity is drawn as if nothing were predicted.
    #[inline]
    pub fn may_affect(&self, entity: u32) -> bool {
        self.spawns.hides_any() || self.tracks.has(entity)
    }

    /// The type of what a number shows, when the view is at `view_tick`.
    #[inline]
    pub fn drawn_type<'a>(
        &self,
        entity: u32,
        entities: Entities<'a>,
        view_tick: u64,
    ) -> Option<&'a BoundType> {
        let interpolated = entities.version(entity, view_tick);
        if !self.may_affect(entity) {
            return interpolated.map(|(_, bound)| bound);
        }
        if let Some(wire_type) = self.tracks.predicted_type(entity) {
            return entities.bindings().bound(wire_type);
        }
        let (entry, bound) = interpolated?;
        let is_hidden =
            self.spawns.hides(entity, entry.generation) || self.tracks.has_ended(entity, entry.generation);
        (!is_hidden).then_some(bound)
    }

    /// The predicted spawns that have local numbers, in rising order.
    pub fn local_numbers(&self) -> impl Iterator<Item = u32> {
        self.tracks.local_numbers()
    }

    fn drawing<'a>(&'a self, entity: u32, around: Surroundings<'a>) -> Result<(Drawing<'a>, &'a BoundType)> {
        let drawing = around.with(self.predictor.predicted());
        let shown = self.drawn_type(entity, around.entities, drawing.view_tick());
        shown.map(|bound| (drawing, bound)).ok_or_else(|| error!(const NotFound, "the entity is not in view"))
    }

    /// An entity as predicted, or else at the view time; before the level's first frame, its latest state.
    pub fn draw(
        &self,
        entity: u32,
        around: Surroundings<'_>,
        state: Option<&mut [u8]>,
    ) -> Result<EntityInfo> {
        let (drawing, bound) = self.drawing(entity, around)?;
        bound.binding.check_room(state.as_deref())?;
        let Some(state) = state else { return self.tracks.draw(entity, drawing, None) };
        let generations = |other| self.draw(other, around, None).ok().map(|info| info.generation);
        bound
            .binding
            .write_struct(state, &generations, |plain| self.tracks.draw(entity, drawing, Some(plain)))
    }

    /// The game time that an entity is drawn for.
    pub fn draw_time(&self, entity: u32, around: Surroundings<'_>) -> Result<Micros> {
        Ok(self.tracks.time_of(entity, self.drawing(entity, around)?.0))
    }
}
