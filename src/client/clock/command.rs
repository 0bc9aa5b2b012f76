//! For commands held for a target tick: a clock that leads the server by just enough.

use super::jitter::{JitterEstimator, Tolerance};
use super::server::ServerClock;
use super::slew::Slew;
use crate::protocol::tempo::Tempo;
use crate::time::{MILLISECOND, Micros};

/// Added to the measured lead: reports are in whole milliseconds, and a command that is just late misses its tick.
const MARGIN: Micros = 4 * MILLISECOND;
/// Added to the round trip and a tick, until the server has reported.
const FIRST_MARGIN: Micros = 20 * MILLISECOND;
/// With the silence below, this keeps commands within the 2 s by which a server believes them to be early.
const MOST_MARGIN: Micros = 1000 * MILLISECOND;
/// After a longer hitch, the ticks that were missed get no commands.
const MAX_CATCH_UP: Micros = 250 * MILLISECOND;
/// It runs on for this long without a snapshot. If the server has stalled, it must later pause for as long.
const MAX_SILENCE: Micros = 500 * MILLISECOND;

/// When a command was made, and where the clock then stood.
#[derive(Clone, Copy, Default)]
pub struct CommandTiming {
    made_at: Micros,
    pace: Micros,
}

#[derive(Default)]
pub struct CommandClock {
    slew: Slew,
    /// Of how far it must lead the pace that is arriving.
    leads: JitterEstimator,
    /// The server clock's last shift that it knows of.
    shifted_at: Option<Micros>,
    /// The target tick of the last command.
    last_target: u64,
}

/// A late command is wholly late.
fn tolerance(tempo: &Tempo) -> Tolerance {
    Tolerance::new(tempo.interval(), Micros::MAX / 2)
}

impl CommandClock {
    /// Takes the server's report that a command had `slack` to spare.
    pub fn on_slack(
        &mut self,
        at: Micros,
        timing: CommandTiming,
        slack: Micros,
        server: &ServerClock,
        tempo: &Tempo,
    ) {
        self.leads.add(at, timing.pace - slack - server.pace_at(timing.made_at), tolerance(tempo));
    }

    /// Moves the clock, and returns its pace.
    pub fn update(&mut self, now: Micros, server: &ServerClock, tempo: &Tempo, round_trip: Micros) -> Micros {
        let tick_interval = tempo.interval();
        if std::mem::replace(&mut self.shifted_at, server.shifted_at()) != server.shifted_at() {
            self.leads.forget();
        }
        let reported = self
            .leads
            .margin(now, tolerance(tempo))
            .map(|lead| lead.clamp(0, round_trip + tick_interval + MOST_MARGIN) + MARGIN);
        let lead = reported.unwrap_or(round_trip + tick_interval + FIRST_MARGIN);
        let limit = server.newest_pace() + server.snapshot_interval(tick_interval) + MAX_SILENCE + lead;
        let before = self.slew.position;
        self.slew.follow(now, (server.pace_at(now) + lead).min(limit), server.speed());
        self.slew.position = self.slew.position.min(limit).max(before);

        let tick = tempo.sub_tick_at(self.slew.position).tick();
        let backlog = if self.last_target == 0 { 1 } else { (MAX_CATCH_UP / tick_interval).max(2) as u64 };
        self.last_target = self.last_target.max(tick.saturating_sub(backlog));
        self.slew.position
    }

    /// The tick that the next command is for.
    pub fn next_target(&self) -> u64 {
        self.last_target + 1
    }

    /// Notes that the next command has been made.
    pub fn on_command(&mut self, now: Micros, server: &ServerClock, tempo: &Tempo) -> CommandTiming {
        self.last_target += 1;
        // The lead must cover the wait for a frame, but not a backlog after a hitch or a jump.
        let latest = tempo.pace_of(self.last_target) + server.frame_length();
        CommandTiming { made_at: now, pace: self.slew.position.min(latest) }
    }
}
