//! The sub-tick that a client draws, fixed once a frame.

use super::jitter::{JitterEstimator, Tolerance};
use super::server::ServerClock;
use super::slew::Slew;
use crate::client::replica::SnapshotHistory;
use crate::client::smoothing::Smoothing;
use crate::protocol::tempo::TickSettings;
use crate::protocol::timeline::SubTick;
use crate::time::{MILLISECOND, Micros, SECOND};

/// Added to the measured delay, so that a snapshot that is a little later than any before is still in time.
const MARGIN: Micros = 2 * MILLISECOND;
/// Until the link has shown itself for this long, the delay allows for one lost snapshot.
const WARM_UP: Micros = 2 * SECOND;

/// The times of one frame.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Frame {
    /// The game time that reads show. It never goes back, unless game time jumps.
    pub time: Micros,
    /// The tick at or before it.
    pub tick: u64,
    /// How far it lies toward the next tick, from 0 to 1.
    pub fraction: f64,
    /// How far it trails the snapshots' usual arrival.
    pub delay: Micros,
    /// Whether it is past the newest tick received.
    pub extrapolated: bool,
    /// With held commands: how many to make now, one for each tick.
    pub commands_due: u32,
    /// With held commands: the tick that the next one is for.
    pub command_tick: u64,
    /// With held commands: how far the command clock lies into its tick, from 0 to 1.
    pub command_fraction: f64,
}

impl Frame {
    /// With the engine's own tick numbers.
    #[inline]
    pub(in crate::client) fn renumbered(self, ticks: TickSettings) -> Self {
        Self { tick: ticks.to_engine(self.tick), command_tick: ticks.to_engine(self.command_tick), ..self }
    }
}

/// The last frame.
#[derive(Clone, Copy)]
pub struct FixedView {
    pub frame: Frame,
    pub sub_tick: SubTick,
    /// On the link's clock.
    pub at: Micros,
}

#[derive(Default)]
pub struct ViewClock {
    /// Whether snapshots come from this process, and so with no jitter or loss to allow for.
    is_local: bool,
    slew: Slew,
    delays: JitterEstimator,
    /// As of the last frame: the newest tick's pace, and the delay that the frame needed so as not to pass it.
    newest_pace: Micros,
    needed: Option<Micros>,
    /// The server clock's last shift that it knows of.
    shifted_at: Option<Micros>,
    started_at: Option<Micros>,
    fixed: Option<FixedView>,
}

impl ViewClock {
    pub fn new(is_local: bool) -> Self {
        Self { is_local, ..Self::default() }
    }

    pub fn restart(&mut self) {
        *self = Self::new(self.is_local);
    }

    #[inline]
    pub fn fixed(&self) -> Option<FixedView> {
        self.fixed
    }

    #[inline]
    pub fn set_fixed(&mut self, view: Option<FixedView>) {
        self.fixed = view;
    }

    /// Fixes the view at a sub-tick that a recording gives.
    pub fn fix(
        &mut self,
        wanted: SubTick,
        now: Micros,
        history: &SnapshotHistory,
        smoothing: &Smoothing,
    ) -> Frame {
        let tick_interval = history.tempo().interval();
        let newest = SubTick::of_tick(history.newest().tick);
        let sub_tick = match smoothing.interpolate {
            true => {
                wanted.min(SubTick(newest.0 + SubTick::of_pace(smoothing.max_extrapolation, tick_interval).0))
            }
            false => newest,
        };
        let sub_tick = sub_tick.max(SubTick::of_tick(history.horizon().max(history.first_tick())));
        let frame = Frame {
            time: history.timeline().time_at(sub_tick),
            tick: sub_tick.tick(),
            fraction: sub_tick.fraction(),
            extrapolated: sub_tick > newest,
            ..Frame::default()
        };
        self.fixed = Some(FixedView { frame, sub_tick, at: now });
        frame
    }

    /// The delay that recent frames have needed. It is judged by frames, not by arrivals: a snapshot that waited for a
    /// busy client was there when it was needed.
    fn automatic_delay(&mut self, now: Micros, server: &ServerClock, tick_interval: Micros) -> Micros {
        let interval = server.snapshot_interval(tick_interval);
        if self.is_local {
            return interval;
        }
        let tolerance = Tolerance::new(interval, server.frame_length() / 2);
        if std::mem::replace(&mut self.shifted_at, server.shifted_at()) != server.shifted_at() {
            self.delays.forget();
            self.needed = None;
        }
        let last_needed = self.needed.replace(server.pace_at(now) - server.newest_pace());
        let has_new_tick =
            std::mem::replace(&mut self.newest_pace, server.newest_pace()) != server.newest_pace();
        if let Some(needed) = last_needed.filter(|_| has_new_tick) {
            self.delays.add(now, needed.max(interval), tolerance);
        }
        let is_new = now - *self.started_at.get_or_insert(now) < WARM_UP;
        let least = if is_new { 2 * interval } else { interval + MARGIN };
        self.delays.margin(now, tolerance).map_or(least, |delay| least.max(delay + MARGIN))
    }

    /// Returns the frame, and how much data is in hand beyond it.
    pub fn advance(
        &mut self,
        now: Micros,
        server: &ServerClock,
        history: &SnapshotHistory,
        smoothing: &Smoothing,
    ) -> (Frame, Micros) {
        let tempo = history.tempo();
        let tick_interval = tempo.interval();
        let pace_of = |tick: u64| tempo.pace_of(tick);
        let newest = pace_of(history.newest().tick);
        let before = self.fixed.map_or(Micros::MIN, |_| self.slew.position);
        let automatic = self.automatic_delay(now, server, tick_interval).min(smoothing.max_delay);
        let delay = smoothing.delay.unwrap_or(automatic) + smoothing.nudge;
        let present = server.pace_at(now);
        self.slew.follow(now, present - delay, server.speed());
        // On entering, the view waits at the first tick for the clock to reach it.
        let is_entering = history.horizon() < history.first_tick();
        let mut earliest = if is_entering { Micros::MIN } else { pace_of(history.horizon()) };
        if self.is_local {
            earliest = earliest.max(newest - delay.max(0));
        }
        let position = match smoothing.interpolate {
            true => self.slew.position.clamp(earliest, newest + smoothing.max_extrapolation),
            false => newest,
        };
        self.slew.position = position.max(before);
        let pace = self.slew.position.max(pace_of(history.first_tick()));

        let sub_tick = tempo.sub_tick_at(pace);
        let mut time = history.timeline().time_at(sub_tick);
        if let Some(last) = self.fixed
            && !history.timeline().jumps_between(last.frame.tick, sub_tick.tick())
        {
            // Times past the newest tick were guesses, and the game may since have slowed.
            time = time.max(last.frame.time);
        }
        let frame = Frame {
            time,
            tick: sub_tick.tick(),
            fraction: sub_tick.fraction(),
            delay: present - pace,
            extrapolated: pace > newest,
            ..Frame::default()
        };
        self.fixed = Some(FixedView { frame, sub_tick, at: now });
        (frame, newest - pace)
    }
}
