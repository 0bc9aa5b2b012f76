//! The engine's calls in each frame: commands, prediction, the view time and what to draw.

use super::clock::FixedView;
use super::{ClientCore, Entities, EntityInfo, Frame, Misprediction, Phase, PredictHook, Smoothing};
use crate::bits::low_bits;
use crate::error::{Result, ensure, error};
use crate::protocol::commands::{MAX_COMMAND_DURATION, MAX_PENDING_COMMANDS};
use crate::protocol::timeline::SubTick;
use crate::schema::command_lane;
use crate::settings::check_range;
use crate::time::Micros;

impl ClientCore {
    /// Sets the hook that predicts commands; `None` switches prediction off.
    pub fn set_predict(&mut self, hook: Option<PredictHook>) {
        self.hook = hook.filter(|_| self.backlog.is_none());
        self.game.iter_mut().for_each(|game| game.predictor.reset());
    }

    /// Replays the pending commands if a newer server state differs from what was predicted.
    #[inline]
    pub(crate) fn predict(&mut self) -> Result<()> {
        self.game.as_mut().map_or(Ok(()), |game| game.predict(self.hook.as_mut(), self.now, &self.smoothing))
    }

    /// The state of an entity to draw: predicted if the client controls it, else as of the view time.
    /// Before the level's first frame that is the newest state.
    pub fn read(&self, slot: u32, state: Option<&mut [u8]>) -> Result<EntityInfo> {
        self.game()?.draw(slot, &self.smoothing, state)
    }

    /// [`ClientCore::read`] of every entity of one type, in rising order, into `slots` and into structs that lie
    /// `stride` bytes apart, as far as both have room. Returns how many there are.
    pub fn read_many(
        &self,
        type_index: usize,
        slots: &mut [u32],
        states: &mut [u8],
        stride: usize,
    ) -> Result<usize> {
        let (game, mut count) = (self.game()?, 0);
        let size = game
            .catalog
            .types
            .get(type_index)
            .ok_or_else(|| error!(Argument, "there is no type {type_index}"))?
            .size;
        ensure!(stride >= size, Buffer, "the type's struct has {size} bytes, and the stride is {stride}");
        let mut places = slots.iter_mut().zip(states.chunks_mut(stride).filter(|state| state.len() >= size));
        game.for_each_drawn(|slot| {
            if game.drawn_type(slot) == Some(type_index) {
                count += 1;
                if let Some((place, state)) = places.next() {
                    *place = slot;
                    // It is in view and the struct fits, so this cannot fail.
                    _ = game.draw(slot, &self.smoothing, Some(state));
                }
            }
        });
        Ok(count)
    }

    /// Predicts and queues a command. Returns its number.
    pub(crate) fn add_command(&mut self, command: &[u8], duration: Option<Micros>) -> Result<u64> {
        ensure!(self.backlog.is_none(), State, "a recording takes no commands");
        let round_trip = self.round_trip();
        let game = self.game.as_mut().filter(|game| matches!(self.phase, Phase::Open) && game.has_entered());
        let game = game.ok_or_else(|| {
            error!(const State, "commands can be made only while playing, from the level's first snapshot on")
        })?;
        let since_last = game.commanded_at.map_or(0, |last| (self.now - last).min(MAX_COMMAND_DURATION));
        let rules = game.catalog.protocol.rules;
        let duration = duration.unwrap_or(if rules.hold_commands { rules.tick_interval } else { since_last });
        check_range("a command's duration", duration, 0..=MAX_COMMAND_DURATION)?;
        game.catalog.command.check_size(command.len())?;
        ensure!(
            !game.commands.is_full(),
            Full,
            "the server has yet to apply the last {MAX_PENDING_COMMANDS} commands"
        );
        self.command.clone_from(&game.catalog.protocol.schema.command.defaults);
        game.catalog.command.gather(command, &mut self.command)?;
        self.command[command_lane::DURATION] = duration as u32;

        let view = game.view.fixed.map_or(SubTick::of_tick(game.replica.newest().tick), |view| view.sub_tick);
        self.command[command_lane::VIEW] = (view.0 & low_bits(command_lane::VIEW_BITS)) as u32;
        if rules.hold_commands {
            game.steer(self.now, round_trip);
            self.command[command_lane::TICK] =
                (game.command_clock.next_target() & low_bits(command_lane::TICK_BITS)) as u32;
        }

        game.predict(self.hook.as_mut(), self.now, &self.smoothing)?;
        if let Some(hook) = &mut self.hook {
            game.predictor.step(
                hook,
                Entities { catalog: &game.catalog, replica: &game.replica },
                &self.command,
            )?;
        }
        game.commands.push(&self.command, game.command_clock.on_command(self.now, &game.server_clock));
        game.commanded_at = Some(self.now);
        self.deadline = self.now;
        if let Some(link) = &mut self.link {
            let next_target = game.command_clock.next_target();
            let is_due =
                |view: FixedView| next_target < view.frame.command_tick + u64::from(view.frame.commands_due);
            link.on_command_made(self.now, game.view.fixed.is_some_and(is_due));
        }
        Ok(game.commands.next_number() - 1)
    }

    /// A command that the server has not applied yet, as the server will see it. Returns its duration.
    pub fn pending_command(&self, number: u64, command: &mut [u8]) -> Result<Micros> {
        let game = self.game()?;
        let words =
            game.commands.get(number).ok_or_else(|| error!(NotFound, "command {number} is not pending"))?;
        game.catalog.command.check_size(command.len())?;
        game.catalog.command.scatter(words, command);
        Ok(words[command_lane::DURATION].into())
    }

    fn round_trip(&self) -> Micros {
        self.link.as_ref().map_or(0, |link| link.round_trip())
    }

    /// Replaces all the smoothing settings.
    pub fn set_smoothing(&mut self, smoothing: Smoothing) -> Result<()> {
        smoothing.check().map(|()| self.smoothing = smoothing)
    }

    pub(crate) fn fix_view(&mut self) -> Result<Frame> {
        self.predict()?;
        let round_trip = self.round_trip();
        let game = self.game.as_mut().filter(|game| game.has_entered());
        Ok(game.ok_or_else(|| error!(const State, "no snapshot of this level has arrived yet"))?.frame(
            self.now,
            &self.smoothing,
            round_trip,
        ))
    }

    /// Calls `each` with the slot of every entity that [`ClientCore::read`] can give, in rising order.
    pub fn for_each_entity(&self, each: impl FnMut(u32)) -> Result<()> {
        self.game().map(|game| game.for_each_drawn(each))
    }

    /// The latest misprediction, if there has been one.
    pub fn misprediction(&self) -> Option<&Misprediction> {
        let predictor = &self.game.as_ref()?.predictor;
        (predictor.counts.mispredictions > 0).then_some(&predictor.misprediction)
    }

    /// Two graphs, newest sample first. For each frame, the microseconds of data in hand; and for each
    /// snapshot datagram, the round trip, [`LAG_LOST`](crate::LAG_LOST) or [`LAG_DEFERRED`](crate::LAG_DEFERRED).
    pub fn lagometer(&self) -> [impl Iterator<Item = i32>; 2] {
        [0, 1].map(|graph| self.game.iter().flat_map(move |game| game.graphs[graph].0.iter().rev().copied()))
    }
}
