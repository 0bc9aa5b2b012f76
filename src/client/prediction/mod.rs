//! Owns the commands that the server has not applied yet, and the controlled entities as predicted through them.
//!
//! In: the engine's commands, the latest server state of the controlled entities, and each packet's outcome.
//! Out: commands coded for the link, and predicted states to draw.

mod commands;
mod misprediction;
mod predictor;

pub use misprediction::Misprediction;
pub use predictor::{PredictHook, Step, Subject};

use super::clock::{Clocks, CommandTiming, FixedView};
use super::replica::{Entities, EntityInfo, Replica, TypeBindings};
use super::smoothing::Smoothing;
use crate::bits::low_bits;
use crate::error::{Result, ensure, error};
use crate::link::{Link, Outbound, PacketOutcome};
use crate::protocol::commands::{MAX_COMMAND_DURATION, MAX_PENDING_COMMANDS};
use crate::protocol::timeline::SubTick;
use crate::schema::command_word;
use crate::settings::check_range;
use crate::time::Micros;
use commands::PendingCommands;
use predictor::{PredictionCounts, Predictor};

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
    predictor: Predictor,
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
            predictor: Predictor::default(),
            commanded_at: None,
            command_bits: 0,
            words: Vec::new(),
        }
    }

    /// Drops the pending commands. Their numbers go on.
    pub fn begin_level(&mut self) {
        self.commands = PendingCommands::new(self.commands.next_number());
        self.predictor.reset();
        self.commanded_at = None;
    }

    /// Forgets all that was predicted.
    pub fn reset(&mut self) {
        self.predictor.reset();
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

    /// Notes that the server has applied the commands through this one.
    #[inline]
    pub fn on_applied(&mut self, command: u64) {
        self.commands.retire_through(command);
    }

    /// Brings the prediction up to the latest server state and the newest command.
    #[inline]
    pub fn catch_up(
        &mut self,
        hook: &mut PredictHook,
        entities: Entities<'_>,
        now: Micros,
        smoothing: &Smoothing,
    ) -> Result<()> {
        self.predictor.catch_up(hook, entities, &self.commands, now, smoothing)
    }

    /// Predicts and queues a command. Returns its number.
    pub fn add_command(
        &mut self,
        command: NewCommand<'_>,
        hook: Option<&mut PredictHook>,
        replica: &Replica,
        clocks: &mut Clocks,
        smoothing: &Smoothing,
    ) -> Result<u64> {
        let now = command.now;
        self.gather(&command, replica.bindings())?;
        let view =
            clocks.view().map_or(SubTick::of_tick(replica.history().newest().tick), |view| view.sub_tick);
        self.words[command_word::VIEW] = (view.0 & low_bits(command_word::VIEW_BITS)) as u32;
        if replica.protocol().rules.hold_commands {
            clocks.update_command_clock(now, command.round_trip);
            self.words[command_word::TICK] =
                (clocks.next_command_tick() & low_bits(command_word::TICK_BITS)) as u32;
        }
        if let Some(hook) = hook {
            self.catch_up(hook, replica.entities(), now, smoothing)?;
            self.predictor.step(hook, replica.entities(), &self.words)?;
        }
        self.commands.push(&self.words, clocks.on_command(now));
        self.commanded_at = Some(now);
        Ok(self.commands.next_number() - 1)
    }

    /// Checks a command, and puts its fields and its duration in `words`.
    #[inline]
    fn gather(&mut self, command: &NewCommand<'_>, bindings: &TypeBindings) -> Result<()> {
        let since_last = self.commanded_at.map_or(0, |last| (command.now - last).min(MAX_COMMAND_DURATION));
        let rules = &bindings.protocol().rules;
        let duration =
            command.duration.unwrap_or(if rules.hold_commands { rules.tick_interval } else { since_last });
        check_range("a command's duration", duration, 0..=MAX_COMMAND_DURATION)?;
        bindings.command().check_size(command.bytes.len())?;
        ensure!(
            !self.commands.is_full(),
            Full,
            "the server has yet to apply the last {MAX_PENDING_COMMANDS} commands"
        );
        self.words.clone_from(&bindings.protocol().schema.command.defaults);
        bindings.command().gather(command.bytes, &mut self.words)?;
        self.words[command_word::DURATION] = duration as u32;
        Ok(())
    }

    /// Writes a pending command as the server will see it. Returns its duration.
    pub fn read_command(&self, number: u64, bindings: &TypeBindings, command: &mut [u8]) -> Result<Micros> {
        let words =
            self.commands.get(number).ok_or_else(|| error!(NotFound, "command {number} is not pending"))?;
        bindings.command().check_size(command.len())?;
        bindings.command().scatter(words, command);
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
        let protocol = replica.protocol();
        let newest = replica.models().newest();
        let coder = protocol.coder(&newest.model, protocol.command_codec_layout());
        let mut outgoing = self.commands.outgoing(coder, newest.id);
        link.send_commands(now, &mut outgoing, outbound);
        self.command_bits += outgoing.bits_written();
        link.commands_due(now, &outgoing).max(now + 1)
    }

    /// The place of an entity among the predicted ones.
    #[inline]
    pub fn position(&self, entity: u32) -> Option<usize> {
        self.predictor.position(entity)
    }

    /// The tick of the server state that it predicts from.
    #[inline]
    pub fn tick(&self) -> u64 {
        self.predictor.tick()
    }

    /// The predicted state of the entity at this [`Prediction::position`].
    #[inline]
    pub fn draw(
        &self,
        position: usize,
        entities: Entities<'_>,
        view: Option<FixedView>,
        smoothing: &Smoothing,
        state: Option<&mut [u8]>,
    ) -> Result<EntityInfo> {
        let entity = self.predictor.entity_at(position);
        let (entry, bound) = entities.expect(entity, self.predictor.tick())?;
        bound.binding.check_room(state.as_deref())?;
        if let Some(state) = state {
            self.predictor.draw(position, &bound.binding, view, smoothing, state);
        }
        Ok(EntityInfo { predicted: true, ..entities.info(entity, entry, bound) })
    }
}
