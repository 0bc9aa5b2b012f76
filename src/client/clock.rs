//! Follows the server's ticks, and picks how far behind them to draw.
//!
//! It works in pace: a tick's number times the tick interval. Unlike game time, that never pauses or jumps.

use std::collections::VecDeque;

use crate::time::{MILLISECOND, Micros, SECOND};

/// The share of time that the automatic delay leaves without data.
const STARVED_SHARE: f64 = 0.006;
const WINDOW: Micros = 20 * SECOND;
const MAX_SAMPLES: usize = 2048;
/// A gap this much longer than the last is an outage, which no delay should try to cover.
const OUTAGE: Micros = 400 * MILLISECOND;
const MAX_AUTOMATIC_DELAY: Micros = 1500 * MILLISECOND;
/// Arrivals in a row that are all late, or all early, before the route is taken to have changed.
const SHIFT_RUN: usize = 6;

/// A clock that runs a little fast or slow to meet its target, and never backwards.
#[derive(Clone, Copy, Default)]
pub struct Slew {
    pub position: Micros,
    updated_at: Option<Micros>,
}

impl Slew {
    pub fn follow(&mut self, now: Micros, target: Micros) {
        const SETTLING: f64 = 0.5 * SECOND as f64;
        const JUMP: Micros = 300 * MILLISECOND;
        let Some(passed) = self.updated_at.replace(now).map(|then| now - then) else {
            return self.position = target;
        };
        let error = target - self.position - passed;
        let correction = (error as f64 / SETTLING).clamp(-1.0, 0.25) * (passed as f64).min(SETTLING);
        self.position += passed + if error > JUMP { error } else { (correction as Micros).max(error.min(0)) };
    }
}

#[derive(Clone, Copy)]
struct Sample {
    at: Micros,
    /// The time since the arrival before.
    gap: Micros,
    /// The delay that would just have bridged that gap.
    needed: Micros,
}

#[derive(Default)]
pub struct Arrivals {
    /// The newest tick's pace, and when it came.
    newest: Option<(Micros, Micros)>,
    /// The usual arrival time less pace, and the usual deviation from it.
    pub offset: Micros,
    deviation: Micros,
    /// Unusual arrivals in a row: how many, since when, and the mildest deviation among them.
    run: (usize, Micros, Micros),
    /// The pace between the last two ticks that came.
    step: Micros,
    samples: VecDeque<Sample>,
    delay: Micros,
    chosen_at: Option<Micros>,
}

impl Arrivals {
    /// Notes that a tick newer than all before has arrived.
    #[inline]
    pub fn add(&mut self, at: Micros, pace: Micros) {
        let Some((last_pace, last_at)) = self.newest.replace((pace, at)) else {
            (self.offset, self.deviation) = (at - pace, 5 * MILLISECOND);
            return;
        };
        let (gap, step) = (at - last_at, pace - last_pace);
        if gap < OUTAGE + std::mem::replace(&mut self.step, step).max(step.min(OUTAGE)) {
            if self.samples.len() == MAX_SAMPLES
                || self.samples.front().is_some_and(|oldest| at - oldest.at > WINDOW)
            {
                self.samples.pop_front();
            }
            self.samples.push_back(Sample { at, gap, needed: at - last_pace - self.offset });
        }
        let (deviation, usual) = (at - pace - self.offset, 2 * self.deviation + 4 * MILLISECOND);
        self.offset += deviation.clamp(-usual, usual) / 64;
        self.deviation += (deviation.abs().min(usual) - self.deviation) / 32;
        let (count, since, mildest) = self.run;
        self.run = match deviation {
            _ if deviation.abs() <= usual => (0, at, 0),
            _ if deviation.signum() != mildest.signum() => (1, at, deviation),
            _ => (count + 1, since, deviation.signum() * deviation.abs().min(mildest.abs())),
        };
        // A backlog that is read at once looks late too, but takes no time.
        let (count, since, shift) = self.run;
        if count >= SHIFT_RUN && at - since >= step.max(50 * MILLISECOND) {
            self.offset += shift;
            self.samples
                .iter_mut()
                .rev()
                .take_while(|sample| sample.at >= since)
                .for_each(|sample| sample.needed -= shift.max(0));
            self.run = (0, at, 0);
        }
    }

    /// The least delay that would have kept the recent past within its share of starved time.
    pub fn delay(&mut self, now: Micros, tick_interval: Micros) -> Micros {
        if self.chosen_at.is_some_and(|then| now - then < 200 * MILLISECOND) {
            return self.delay;
        }
        self.chosen_at = Some(now);
        let span: Micros = self.samples.iter().map(|sample| sample.gap).sum();
        let starved = |delay: Micros| {
            self.samples.iter().map(|sample| (sample.needed - delay).min(sample.gap).max(0)).sum::<Micros>()
        };
        let (mut low, mut high) = (0, MAX_AUTOMATIC_DELAY);
        while high - low > MILLISECOND / 2 {
            let middle = low.midpoint(high);
            if starved(middle) as f64 <= STARVED_SHARE * span as f64 { high = middle } else { low = middle }
        }
        // Until the link has shown itself, allow for one lost snapshot.
        let cautious =
            if span < 2 * SECOND { (2 * self.step.max(tick_interval)).min(MAX_AUTOMATIC_DELAY) } else { 0 };
        self.delay = (high + 2 * MILLISECOND).max(cautious);
        self.delay
    }
}
