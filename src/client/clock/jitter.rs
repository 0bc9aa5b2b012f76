//! Picks a margin against unevenness: the least that would have covered nearly all of the recent past.
//!
//! A single spike is ignored. Spikes count once they recur, and stop counting once they have stayed away
//! for several times their spacing.

use std::collections::VecDeque;

use crate::time::{MILLISECOND, Micros, SECOND};

/// The share of time that the margin may leave uncovered.
const UNCOVERED_SHARE: f64 = 0.003;
/// Long enough to hold spikes that recur as slowly as `RECURRENCE` allows.
const WINDOW: Micros = 20 * SECOND;
/// Samples closer than this are joined, which bounds their number.
const GRAIN: Micros = 15 * MILLISECOND;
/// Choosing a margin searches every sample, so it is not done each frame.
const CHOICE_INTERVAL: Micros = 100 * MILLISECOND;
/// With less of a past than this, nothing can be called a spike.
const LEAST_PAST: Micros = 500 * MILLISECOND;
/// At high tick rates, half an interval is less than the unevenness of timers.
const LEAST_SPIKE: Micros = 3 * MILLISECOND;
/// Spikes this close together are one event. They recur if three events lie within the second figure.
const EVENT_LENGTH: Micros = 300 * MILLISECOND;
const RECURRENCE: Micros = 10 * SECOND;
/// When samples are sparse, one or two of them span `EVENT_LENGTH` without showing a new level.
const LASTING_SAMPLES: u32 = 3;
/// A spike higher than this is an outage. No player wants a margin that covers those.
const OUTAGE: Micros = 400 * MILLISECOND;
/// The shortest calm that ends a spell of spikes. Twice, four and eight times as long are tried too.
const LEAST_CALM: Micros = 600 * MILLISECOND;
/// The spacing of spikes is measured over this many of the latest gaps.
const SPACING_GAPS: usize = 7;

#[derive(Clone, Copy)]
struct JitterSample {
    at: Micros,
    /// The margin that would just have been enough, and as much of it as counts.
    needed: Micros,
    counted: Micros,
    /// The time that it stands for.
    length: Micros,
}

#[derive(Default)]
pub struct JitterEstimator {
    samples: VecDeque<JitterSample>,
    /// When the last three events began, oldest first.
    events: [Option<Micros>; 3],
    /// Since when every sample has been a spike, and how many those are.
    raised: Option<(Micros, u32)>,
    started_at: Option<Micros>,
    margin: Option<Micros>,
    chosen_at: Option<Micros>,
}

/// What a user of the estimator can bear.
#[derive(Clone, Copy)]
pub struct Tolerance {
    /// A need this far above the margin is a spike.
    spike: Micros,
    /// The least time that any shortfall leaves uncovered, beside its own size.
    least_harm: Micros,
}

impl Tolerance {
    /// For needs that are measured at this interval, and so vary by half of it anyway.
    pub fn new(interval: Micros, least_harm: Micros) -> Self {
        Self { spike: (interval / 2).max(LEAST_SPIKE), least_harm }
    }
}

impl JitterEstimator {
    /// Notes the margin that would just have been enough since the last sample.
    pub fn add(&mut self, at: Micros, needed: Micros, tolerance: Tolerance) {
        let past = at - *self.started_at.get_or_insert(at);
        let margin = self.margin.filter(|_| past >= LEAST_PAST).unwrap_or(needed);
        let excess = needed - margin;
        let mut counted = needed;
        if excess <= tolerance.spike {
            self.raised = None;
        } else if !self.is_lasting(at) && (!self.recurs(at) || excess > OUTAGE) {
            counted = margin;
        }
        let length = self.samples.back().map_or(GRAIN, |last| (at - last.at).min(SECOND));
        match self.samples.back_mut() {
            Some(last) if last.length < GRAIN => {
                last.at = at;
                last.needed = last.needed.max(needed);
                last.counted = last.counted.max(counted);
                last.length += length;
            }
            _ => self.samples.push_back(JitterSample { at, needed, counted, length }),
        }
        while self.samples.len() > 1 && at - self.samples[0].at > WINDOW {
            self.samples.pop_front();
        }
    }

    /// Notes a spike, and returns whether it is one of a series.
    fn recurs(&mut self, at: Micros) -> bool {
        if self.events[2].is_none_or(|last| at - last >= EVENT_LENGTH) {
            self.events = [self.events[1], self.events[2], Some(at)];
        }
        self.events[0].is_some_and(|first| at - first <= RECURRENCE)
    }

    /// Notes a spike, and returns whether there has been nothing else for so long that it is the new level.
    fn is_lasting(&mut self, at: Micros) -> bool {
        let (since, count) = self.raised.get_or_insert((at, 0));
        *count = count.saturating_add(1);
        at - *since >= EVENT_LENGTH && *count >= LASTING_SAMPLES
    }

    /// For when what was measured has changed. The margin holds until there are new samples.
    pub fn forget(&mut self) {
        self.samples.clear();
        self.events = [None; 3];
    }

    /// `None` until there is a sample.
    pub fn margin(&mut self, now: Micros, tolerance: Tolerance) -> Option<Micros> {
        if let Some(newest) = self.samples.back().map(|sample| sample.at)
            && self.chosen_at.is_none_or(|then| now - then >= CHOICE_INTERVAL)
        {
            self.chosen_at = Some(now);
            let calm_level = self.calm_level(newest, tolerance);
            self.margin = Some(self.least_margin(calm_level, tolerance));
        }
        self.margin
    }

    fn least_margin(&self, calm_level: Option<Micros>, tolerance: Tolerance) -> Micros {
        let counted = |sample: &JitterSample| match calm_level {
            Some(level) if sample.counted > level + tolerance.spike => level,
            _ => sample.counted,
        };
        let mut low = Micros::MAX;
        let mut high = Micros::MIN;
        let mut length = 0;
        for sample in &self.samples {
            low = low.min(counted(sample));
            high = high.max(counted(sample));
            length += sample.length;
        }
        let allowed = (UNCOVERED_SHARE * length as f64) as Micros;
        while high - low > MILLISECOND / 2 {
            let middle = low.midpoint(high);
            let short = self.samples.iter().filter(|sample| counted(sample) > middle);
            let harm =
                |sample: &JitterSample| (counted(sample) - middle + tolerance.least_harm).min(sample.length);
            if short.map(harm).sum::<Micros>() <= allowed {
                high = middle;
            } else {
                low = middle;
            }
        }
        high
    }

    /// The most that has been needed since spikes have evidently stopped, if they have.
    fn calm_level(&mut self, newest: Micros, tolerance: Tolerance) -> Option<Micros> {
        for calm in [1, 2, 4, 8].map(|times| times * LEAST_CALM) {
            let recent = self.samples.iter().rev().take_while(|sample| newest - sample.at <= calm);
            let level = recent.map(|sample| sample.needed).max()?;
            let (last_spike, spacing) = self.spikes_above(level + tolerance.spike)?;
            let patience = (4 * spacing).clamp(LEAST_CALM, 2 * (spacing + SECOND));
            // After a spell that is over for good, a later spike is a first one again.
            if newest - last_spike >= 3 * patience && spacing > 0 {
                for sample in self.samples.iter_mut().filter(|sample| sample.needed > level + tolerance.spike)
                {
                    sample.needed = level;
                    sample.counted = sample.counted.min(level);
                }
            }
            if newest - last_spike >= patience {
                return Some(level);
            }
        }
        None
    }

    /// When the last sample above a level came, and the mean time between the latest such.
    fn spikes_above(&self, level: Micros) -> Option<(Micros, Micros)> {
        let mut spikes = self.samples.iter().rev().filter(|sample| sample.needed > level);
        let last = spikes.next()?.at;
        let mut count = 0;
        let mut length = 0;
        for spike in spikes.take(SPACING_GAPS) {
            // One that lies far before the others is of another spell.
            if count >= 2 && last - spike.at > SECOND + 4 * length {
                break;
            }
            count += 1;
            length = last - spike.at;
        }
        Some((last, length / count.max(1)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const STEP: Micros = 20 * MILLISECOND;
    const TOLERANCE: Tolerance = Tolerance { spike: STEP / 2, least_harm: STEP };

    /// The margin after each second, in milliseconds, if samples need 20 but for spikes of `height`.
    fn margins(height: Micros, is_spike: impl Fn(Micros) -> bool) -> Vec<Micros> {
        let mut estimator = JitterEstimator::default();
        let mut margins = Vec::new();
        for at in (STEP..=40 * SECOND).step_by(STEP as usize) {
            estimator.add(at, if is_spike(at) { height * MILLISECOND } else { STEP }, TOLERANCE);
            let margin = estimator.margin(at, TOLERANCE).unwrap();
            if at % SECOND == 0 {
                margins.push(margin / MILLISECOND);
            }
        }
        margins
    }

    #[test]
    fn one_event_and_recurring_outages_raise_nothing() {
        assert_eq!(margins(300, |at| (2 * SECOND..2 * SECOND + 10 * STEP).contains(&at)), [20; 40]);
        assert_eq!(margins(900, |at| at % SECOND == 0), [20; 40]);
    }

    #[test]
    fn recurring_spikes_are_covered_until_they_stop() {
        for (spacing, falls_by) in [(100 * MILLISECOND, 21), (SECOND, 25), (2 * SECOND, 27)] {
            let margins = margins(200, |at| at % spacing == 0 && at <= 20 * SECOND);
            assert!(margins[15..20].iter().all(|&margin| margin > 150), "{margins:?}");
            assert!(margins[falls_by - 1..].iter().all(|&margin| margin == 20), "{margins:?}");
        }
    }
}
