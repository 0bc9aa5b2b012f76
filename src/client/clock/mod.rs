//! Owns the client's clocks, and the lagometer that shows how they fare.
//!
//! In: the arrivals of snapshots, with the server's reports on commands.
//! Out: the sub-tick to draw, and the tick that the next command is for.
//!
//! The clocks count in pace, which [`Tempo`] gives for each tick. Unlike game time, that never pauses or jumps.
//! [`ServerClock`] estimates the pace that is arriving now. [`ViewClock`] trails it and [`CommandClock`] leads it, each
//! by the margin that its jitter estimator picks.

mod command;
mod jitter;
mod lagometer;
mod line;
mod server;
mod slew;
mod view;

pub use command::CommandTiming;
pub use lagometer::{LAG_DEFERRED, LAG_LOST, LAG_SAMPLES, LagGraph};
pub use view::{FixedView, Frame};

use super::replica::SnapshotHistory;
use super::smoothing::Smoothing;
use crate::protocol::SessionSettings;
use crate::protocol::tempo::Tempo;
use crate::protocol::timeline::SubTick;
use crate::time::Micros;
use command::CommandClock;
use server::ServerClock;
use view::ViewClock;

pub struct Clocks {
    tempo: Tempo,
    hold_commands: bool,
    server: ServerClock,
    view: ViewClock,
    command: CommandClock,
    frame_graph: LagGraph,
    snapshot_graph: LagGraph,
}

impl Clocks {
    pub fn new(rules: &SessionSettings, is_local: bool) -> Self {
        Self {
            tempo: Tempo::new(rules.tick_interval),
            hold_commands: rules.hold_commands,
            server: ServerClock::default(),
            view: ViewClock::new(is_local),
            command: CommandClock::default(),
            frame_graph: LagGraph::default(),
            snapshot_graph: LagGraph::default(),
        }
    }

    /// Starts the clocks again. The lagometer goes on.
    pub fn begin_level(&mut self) {
        self.server = ServerClock::default();
        self.view.restart();
        self.command = CommandClock::default();
    }

    /// The last frame, if this level has had one.
    #[inline]
    pub fn view(&self) -> Option<FixedView> {
        self.view.fixed()
    }

    /// When the newest tick came.
    #[inline]
    pub fn heard_at(&self) -> Option<Micros> {
        self.server.heard_at()
    }

    /// The usual pace between snapshots.
    #[inline]
    pub fn snapshot_interval(&self) -> Micros {
        self.server.snapshot_interval(self.tempo.interval())
    }

    #[inline]
    pub fn frame_graph(&self) -> &LagGraph {
        &self.frame_graph
    }

    #[inline]
    pub fn snapshot_graph(&self) -> &LagGraph {
        &self.snapshot_graph
    }

    /// Notes that a tick newer than all before has arrived.
    #[inline]
    pub fn on_tick(&mut self, at: Micros, tick: u64, tempo: &Tempo) {
        self.tempo = *tempo;
        self.server.on_tick(at, tempo.pace_of(tick));
    }

    /// Takes the server's report that a command had `slack` to spare.
    #[inline]
    pub fn on_slack(&mut self, at: Micros, timing: CommandTiming, slack: Micros) {
        self.command.on_slack(at, timing, slack, &self.server, &self.tempo);
    }

    /// Adds a snapshot datagram to the lagometer, after the `lost` ones before it.
    #[inline]
    pub fn graph_snapshot(&mut self, lost: u64, is_deferred: bool, round_trip: Micros) {
        for _ in 0..lost.min(LAG_SAMPLES as u64) {
            self.snapshot_graph.push(LAG_LOST.into());
        }
        self.snapshot_graph.push(if is_deferred { LAG_DEFERRED.into() } else { round_trip });
    }

    /// Moves the clock that held commands are made by, and returns its pace.
    pub fn update_command_clock(&mut self, now: Micros, round_trip: Micros) -> Micros {
        self.server.update(now);
        self.command.update(now, &self.server, &self.tempo, round_trip)
    }

    #[inline]
    pub fn next_command_tick(&self) -> u64 {
        self.command.next_target()
    }

    /// Notes that the next command has been made.
    #[inline]
    pub fn on_command(&mut self, now: Micros) -> CommandTiming {
        self.command.on_command(now, &self.server, &self.tempo)
    }

    /// Whether the last frame asked for more commands than have been made.
    #[inline]
    pub fn has_commands_due(&self) -> bool {
        self.view().is_some_and(|view| {
            self.next_command_tick() < view.frame.command_tick + u64::from(view.frame.commands_due)
        })
    }

    /// Fixes the view time for a frame of live play.
    pub fn frame(
        &mut self,
        now: Micros,
        round_trip: Micros,
        history: &SnapshotHistory,
        smoothing: &Smoothing,
    ) -> Frame {
        self.server.update(now);
        let (mut frame, in_hand) = self.view.advance(now, &self.server, history, smoothing);
        self.frame_graph.push(in_hand);
        if self.hold_commands {
            let pace = self.update_command_clock(now, round_trip);
            let clock = self.tempo.sub_tick_at(pace);
            frame.command_tick = self.command.next_target();
            frame.commands_due = (clock.tick() + 1).saturating_sub(frame.command_tick) as u32;
            frame.command_fraction = clock.fraction();
            self.view.set_fixed(self.view().map(|view| FixedView { frame, ..view }));
        }
        frame
    }

    /// Fixes the view at a sub-tick of a recording, as far as there is data for it.
    pub fn frame_at(
        &mut self,
        sub_tick: SubTick,
        now: Micros,
        history: &SnapshotHistory,
        smoothing: &Smoothing,
    ) -> Frame {
        self.view.fix(sub_tick, now, history, smoothing)
    }

    /// Puts back the view that stood before a seek.
    pub fn restore_view(&mut self, view: Option<FixedView>) {
        self.view.set_fixed(view);
    }
}
