//! What a client's commands may claim: how much time they cover, and how old a view they were aimed in.

use crate::server::world::World;

use crate::bits::widen;
use crate::protocol::timeline::{SUB_TICKS_PER_TICK, SubTick};
use crate::schema::command_word;
use crate::time::{MILLISECOND, Micros, SECOND};

/// A view may be this much older than the client's usual one.
const VIEW_TOLERANCE: Micros = 200 * MILLISECOND;
/// How quickly "usual" follows a change.
const VIEW_SETTLING: Micros = 2 * SECOND;
/// An honest clock may run fast by one part in this many.
const DRIFT: Micros = 1000;

#[derive(Default)]
pub struct CommandValidator {
    /// The clock up to which the client has spent its time; `None` before its first command.
    spent_until: Option<Micros>,
    view: SubTick,
    /// How far views usually trail the newest tick.
    usual_lag: Option<Micros>,
    /// Time commanded since the last commit.
    commanded: Micros,
}

impl CommandValidator {
    /// The duration that a command gets. Cutting it, unlike making it wait, leaves no backlog after an outage.
    pub fn grant(&mut self, now: Micros, world: &World, claimed: Micros) -> Micros {
        let rules = &world.protocol().rules;
        // Held commands cover ticks, whatever the server's own clock says.
        let clock = if rules.hold_commands {
            world.tempo().pace_of(world.upcoming_tick() - 1)
        } else {
            now + now / DRIFT
        };
        let earliest = clock - world.config().command_allowance.max(2 * world.tick_interval());
        let from = self.spent_until.unwrap_or(earliest).max(earliest);
        let granted = claimed.min(clock - from).max(0);
        self.spent_until = Some(from + granted);
        self.commanded += granted;
        granted
    }

    /// The game time of a command's view. `sent` is the newest tick that the client was sent.
    pub fn view_time(&mut self, world: &World, command: &[u32], sent: u64) -> Micros {
        let at = world.store().at();
        let interval = world.tick_interval();
        let newest = SubTick::of_tick(at.tick).0;
        let claimed = widen(command[command_word::VIEW].into(), command_word::VIEW_BITS, newest) as i64;
        let lag = ((newest as i64 - claimed) * interval / SUB_TICKS_PER_TICK as i64)
            .clamp(0, world.config().max_rewind);
        let usual = self.usual_lag.get_or_insert(lag);
        let most = (*usual + VIEW_TOLERANCE + interval).min(world.config().max_rewind);
        *usual += (lag - *usual) * self.commanded.min(command[command_word::DURATION].into()) / VIEW_SETTLING;

        let history =
            SubTick::of_tick(at.tick.saturating_sub(world.protocol().rules.history.into()).max(at.jumped_at));
        let oldest = SubTick(newest.saturating_sub(SubTick::of_pace(most, interval).0));
        self.view = SubTick(claimed.max(0) as u64)
            .min(SubTick::of_tick(sent))
            .max(oldest)
            .max(history)
            .max(self.view);
        world.store().timeline().time_at(self.view)
    }

    /// Ends a tick, and returns the time that its commands covered.
    pub fn end_tick(&mut self) -> Micros {
        std::mem::take(&mut self.commanded)
    }
}
