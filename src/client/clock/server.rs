//! Follows the server's ticks: how far they have come, and how fast they go.
//!
//! Arrivals lie about a line. An outlier hardly moves it. A run of outliers on one side means that the route or the
//! server's speed has changed, and the line is drawn anew through that run alone.

use super::line::Line;
use crate::time::{MILLISECOND, Micros, SECOND};

/// An arrival's weight falls to a third in this time, but lasts for at least a few arrivals.
const MEMORY: Micros = 3 * SECOND;
const LEAST_KEPT: f64 = 0.875;
/// A run this long is no stall's backlog, which is read at once.
const SHIFT_TIME: Micros = 250 * MILLISECOND;
/// Any two points lie on a line; it takes a third to show that the line is real.
const SHIFT_ARRIVALS: u32 = 3;
/// A run may begin with the change itself, so its later arrivals count more.
const RUN_MEMORY: f64 = 150.0 * MILLISECOND as f64;
/// What is assumed of a new link, and the least that is believed of any: frames and ticks are this uneven.
const FIRST_DEVIATION: f64 = 5.0 * MILLISECOND as f64;
const LEAST_DEVIATION: f64 = MILLISECOND as f64;
/// A frame longer than this is a hitch, which the player sees whatever the clocks do.
const LONGEST_FRAME: Micros = 50 * MILLISECOND;
/// A server may be overloaded, or be catching up.
const SPEEDS: std::ops::RangeInclusive<f64> = 0.1..=3.0;

#[derive(Clone, Copy)]
struct TickArrival {
    at: Micros,
    pace: Micros,
}

/// Arrivals in a row that were all late, or all early.
struct OutlierRun {
    since: Micros,
    until: Micros,
    is_late: bool,
    arrivals: u32,
    line: Line,
}

pub struct ServerClock {
    newest: Option<TickArrival>,
    /// The pace between the latest ticks that came.
    gaps: [Micros; 4],
    /// The pace of the newest arrival that the line has taken.
    fitted_pace: Option<Micros>,
    line: Line,
    /// The lag that the line gains for each unit of pace.
    slope: f64,
    variance: f64,
    /// The mean error of the latest usual arrivals.
    drift: f64,
    run: Option<OutlierRun>,
    shifted_at: Option<Micros>,
    updated_at: Micros,
    frame_length: Micros,
}

impl Default for ServerClock {
    fn default() -> Self {
        Self {
            newest: None,
            gaps: [Micros::MAX; 4],
            fitted_pace: None,
            line: Line::default(),
            slope: 0.0,
            variance: FIRST_DEVIATION * FIRST_DEVIATION,
            drift: 0.0,
            run: None,
            shifted_at: None,
            updated_at: 0,
            frame_length: 0,
        }
    }
}

impl ServerClock {
    /// Notes that a tick newer than all before has arrived.
    #[inline]
    pub fn on_tick(&mut self, at: Micros, pace: Micros) {
        if let Some(last) = self.newest.replace(TickArrival { at, pace }) {
            let [_, second, third, fourth] = self.gaps;
            self.gaps = [second, third, fourth, pace - last.pace];
        }
    }

    /// Takes the newest arrival as evidence. Those before it in one frame waited for the client, and prove nothing.
    pub fn update(&mut self, now: Micros) {
        // An engine may ask several times in a frame.
        if now - self.updated_at >= MILLISECOND {
            self.frame_length = (now - self.updated_at).min(LONGEST_FRAME);
            self.updated_at = now;
        }
        let Some(TickArrival { at, pace }) = self.newest else { return };
        let lag = (at - pace) as f64;
        let passed = match self.fitted_pace.replace(pace) {
            None => return self.line.add(pace as f64, lag, 1.0),
            Some(fitted) if fitted == pace => return,
            Some(fitted) => (pace - fitted) as f64,
        };
        let (centre_pace, centre_lag) = self.line.centre();
        let expected = centre_lag + self.slope * (pace as f64 - centre_pace);
        let interval = self.snapshot_interval(0) as f64;
        // A client that reads once a frame knows an arrival only to within that, or to within the next one.
        let rounding = interval.min(self.frame_length as f64);
        // Two and a half deviations cover 99% of normal jitter.
        let usual = (2.5 * self.variance.sqrt()).max(rounding) + 2.5 * LEAST_DEVIATION;
        let error = lag - expected;
        let believed = error.clamp(-usual, usual);
        // A young line rests on little, and soon outgrows it.
        let memory = (at - self.shifted_at.unwrap_or(at - MEMORY)).clamp(SHIFT_TIME, MEMORY) as f64;
        self.line.add(pace as f64, expected + believed, (memory / (memory + passed)).max(LEAST_KEPT));

        let is_late = error > 0.0;
        let is_outlier = error != believed;
        // Outliers count as jitter only once their run has come to nothing. Else a step would hide itself.
        let is_broken = |run: &mut OutlierRun| {
            run.is_late != is_late || (at - run.until) as f64 > SHIFT_TIME as f64 + 2.0 * interval
        };
        if let Some(run) = self.run.take_if(|run| !is_outlier || is_broken(run)) {
            self.add_error(usual, run.arrivals.min(SHIFT_ARRIVALS).into());
        }
        if is_outlier {
            let run = self.run.get_or_insert(OutlierRun {
                since: at,
                until: at,
                is_late,
                arrivals: 0,
                line: Line::default(),
            });
            run.line.add(pace as f64, lag, RUN_MEMORY / (RUN_MEMORY + passed));
            run.until = at;
            run.arrivals += 1;
        } else {
            // Nor is a slow drift jitter.
            self.drift += (error - self.drift) / 8.0;
            self.add_error(error - self.drift, 1.0);
        }
        if let Some(run) =
            self.run.take_if(|run| at - run.since >= SHIFT_TIME && run.arrivals >= SHIFT_ARRIVALS)
        {
            self.line = run.line;
            self.variance = run.line.variance().clamp(self.variance / 4.0, 4.0 * self.variance);
            self.drift = 0.0;
            self.shifted_at = Some(at);
        }
        let slope = self.line.credible_slope(self.variance.max(self.line.variance()));
        self.slope = slope.clamp(1.0 / SPEEDS.end() - 1.0, 1.0 / SPEEDS.start() - 1.0);
    }

    /// The variance is a mean over about 32 arrivals: steady, yet renewed within a second or two.
    fn add_error(&mut self, error: f64, count: f64) {
        self.variance += (error * error - self.variance) * count / 32.0;
        self.variance = self.variance.max(LEAST_DEVIATION * LEAST_DEVIATION);
    }

    /// The pace that usually arrives at `now`.
    pub fn pace_at(&self, now: Micros) -> Micros {
        let (pace, lag) = self.line.centre();
        (pace + (now as f64 - pace - lag) * self.speed()) as Micros
    }

    /// Pace in a unit of local time.
    pub fn speed(&self) -> f64 {
        1.0 / (1.0 + self.slope)
    }

    pub fn newest_pace(&self) -> Micros {
        self.newest.map_or(0, |newest| newest.pace)
    }

    /// When the newest tick came.
    pub fn heard_at(&self) -> Option<Micros> {
        self.newest.map(|newest| newest.at)
    }

    /// The usual pace between snapshots.
    pub fn snapshot_interval(&self, tick_interval: Micros) -> Micros {
        match self.gaps.into_iter().min() {
            None | Some(Micros::MAX) => tick_interval,
            // No setting spaces them further, so more is an outage.
            Some(gap) => gap.min(SECOND + tick_interval),
        }
    }

    /// The time between the client's last two frames, but for hitches.
    pub fn frame_length(&self) -> Micros {
        self.frame_length
    }

    /// When the line was last drawn anew.
    pub fn shifted_at(&self) -> Option<Micros> {
        self.shifted_at
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Random;

    const TICK: Micros = 20 * MILLISECOND;

    /// Plays 500 usual ticks, and then as many that each come `lateness(count)` late. Returns the largest error
    /// from `settling` after that change on.
    fn worst_error(jitter: Micros, settling: Micros, lateness: impl Fn(Micros) -> Micros) -> Micros {
        let mut clock = ServerClock::default();
        let mut random = Random::new(1);
        let mut worst = 0;
        for tick in 0..1000 {
            let due = tick * TICK + if tick < 500 { 0 } else { lateness(tick - 500) };
            clock.on_tick(due + ((2.0 * random.fraction() - 1.0) * jitter as f64) as Micros, tick * TICK);
            clock.update(due);
            if tick >= 500 && due >= 500 * TICK + lateness(0) + settling {
                worst = worst.max((clock.pace_at(due) - tick * TICK).abs());
            }
        }
        worst
    }

    #[test]
    fn a_step_is_followed_within_a_second_and_a_change_of_speed_within_two() {
        for jitter in [0, 2 * MILLISECOND, 10 * MILLISECOND] {
            for step in [-400, -30, 30, 4000] {
                assert!(worst_error(jitter, SECOND, |_| step * MILLISECOND) < TICK, "{jitter} {step}");
            }
            // A slight change hides within the rounding to frames, and is taken up slowly.
            for longer in [0, TICK / 100, TICK / 20, TICK / 4, TICK] {
                assert!(
                    worst_error(jitter, 2 * SECOND, |count| count * longer) < 2 * (TICK + jitter),
                    "{jitter} {longer}"
                );
            }
        }
    }
}
