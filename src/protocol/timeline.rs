//! Ticks and their game times. A server holds every recent tick; a client those it received.

use std::collections::VecDeque;

use crate::time::{MAX_TIME, Micros};

/// Ticks stay below this, which is 34 years at 1,000 Hz.
pub const MAX_TICK: u64 = 1 << 40;
pub const SUB_TICKS_PER_TICK: u64 = 1024;

/// A point between ticks, in 1,024ths of a tick. A client draws at one, so that a server can find it again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct SubTick(pub u64);

impl SubTick {
    pub fn of_tick(tick: u64) -> Self {
        Self(tick * SUB_TICKS_PER_TICK)
    }

    /// `pace` is a count of ticks times `tick_interval`, and not negative.
    pub fn of_pace(pace: Micros, tick_interval: Micros) -> Self {
        let pace = pace as u64;
        let interval = tick_interval as u64;
        Self(pace / interval * SUB_TICKS_PER_TICK + pace % interval * SUB_TICKS_PER_TICK / interval)
    }

    pub fn tick(self) -> u64 {
        self.0 / SUB_TICKS_PER_TICK
    }

    pub fn fraction(self) -> f64 {
        self.fraction_between(self.tick(), self.tick() + 1)
    }

    pub fn fraction_between(self, from: u64, to: u64) -> f64 {
        (self.0 - Self::of_tick(from).0) as f64 / Self::of_tick(to - from).0 as f64
    }
}

/// One tick on the game's clock.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TickTime {
    pub tick: u64,
    pub time: Micros,
    /// Game time since the tick before.
    pub interval: Micros,
    /// The latest tick at which game time jumped.
    pub jumped_at: u64,
}

impl TickTime {
    /// Whether a server could have made it.
    #[inline(always)]
    pub fn is_sound(&self) -> bool {
        (1..MAX_TICK).contains(&self.tick)
            && self.jumped_at <= self.tick
            && (-MAX_TIME..=MAX_TIME).contains(&self.time)
            && (0..=2 * MAX_TIME).contains(&self.interval)
    }

    /// The time of another tick, if all ticks were as long as this one.
    #[inline(always)]
    pub fn extrapolate(&self, tick: u64) -> Micros {
        self.time.wrapping_add((tick.wrapping_sub(self.tick) as i64).wrapping_mul(self.interval))
    }
}

/// Ticks whose time is found with no search. Views and rewinds seldom lie further back.
const RECENT: usize = 32;

#[derive(Clone, Copy)]
struct RecentTick {
    tick: u64,
    time: Micros,
}

#[derive(Default)]
pub struct Timeline {
    ticks: VecDeque<TickTime>,
    /// A copy of the last of `ticks`.
    newest: Option<TickTime>,
    /// The times of some of `ticks`, each at the remainder of its number.
    recent: [Option<RecentTick>; RECENT],
    /// No held tick knows of a later jump.
    last_jump: u64,
}

impl Timeline {
    pub fn iter(&self) -> impl Iterator<Item = &TickTime> {
        self.ticks.iter()
    }

    #[inline(always)]
    pub fn newest(&self) -> Option<&TickTime> {
        self.newest.as_ref()
    }

    /// How many of the held ticks are at or before `tick`.
    #[inline]
    fn count_through(&self, tick: u64) -> usize {
        let Some(newest) = self.newest().filter(|newest| newest.tick > tick) else {
            return self.ticks.len();
        };
        let if_gapless = self.ticks.len().saturating_sub((newest.tick - tick).min(1 << 20) as usize);
        match if_gapless.checked_sub(1) {
            Some(index) if self.ticks[index].tick == tick => if_gapless,
            _ => self.ticks.partition_point(|held| held.tick <= tick),
        }
    }

    /// The newest held tick before `tick`, or 0.
    pub fn tick_before(&self, tick: u64) -> u64 {
        self.count_through(tick - 1).checked_sub(1).map_or(0, |index| self.ticks[index].tick)
    }

    /// Adds a tick, and forgets those more than `span` before the newest.
    #[inline]
    pub fn insert(&mut self, tick: TickTime, span: u64) {
        match self.count_through(tick.tick) {
            index if index > 0 && self.ticks[index - 1].tick == tick.tick => return,
            index if index == self.ticks.len() => {
                self.ticks.push_back(tick);
                self.newest = Some(tick);
                self.recent[tick.tick as usize % RECENT] =
                    Some(RecentTick { tick: tick.tick, time: tick.time });
            }
            index => self.ticks.insert(index, tick),
        }
        self.last_jump = self.last_jump.max(tick.jumped_at);
        while self.ticks.get(1).is_some_and(|second| second.tick + span <= tick.tick) {
            if let Some(oldest) = self.ticks.pop_front() {
                self.recent[oldest.tick as usize % RECENT].take_if(|recent| recent.tick == oldest.tick);
            }
        }
    }

    /// The game time of a tick: exact if it is held, else estimated from its neighbours.
    #[inline(always)]
    pub fn time_of(&self, tick: u64) -> Micros {
        match self.recent[tick as usize % RECENT] {
            Some(recent) if recent.tick == tick => recent.time,
            _ => self.search_time_of(tick),
        }
    }

    #[inline(never)]
    fn search_time_of(&self, tick: u64) -> Micros {
        let index = self.count_through(tick);
        match (index.checked_sub(1).map(|before| &self.ticks[before]), self.ticks.get(index)) {
            (Some(before), _) if before.tick == tick => before.time,
            (Some(before), Some(after)) if after.jumped_at <= before.tick => {
                let share = i128::from(after.time - before.time) * i128::from(tick - before.tick);
                before.time + (share / i128::from(after.tick - before.tick)) as i64
            }
            (Some(_), Some(after)) if after.jumped_at <= tick => after.extrapolate(tick),
            (Some(nearest), _) | (None, Some(nearest)) => nearest.extrapolate(tick),
            (None, None) => 0,
        }
    }

    /// Whether game time is known to jump after tick `from`, up to tick `to`.
    #[inline(always)]
    pub fn jumps_between(&self, from: u64, to: u64) -> bool {
        from < self.last_jump && self.search_jump_between(from, to)
    }

    #[inline(never)]
    fn search_jump_between(&self, from: u64, to: u64) -> bool {
        let index = self.count_through(to);
        self.ticks
            .range(index.saturating_sub(1)..self.ticks.len().min(index + 1))
            .any(|held| from < held.jumped_at && held.jumped_at <= to)
    }

    /// The game time between two ticks; across a jump, what so many ticks usually take.
    #[inline]
    pub fn seconds_between(&self, from: u64, to: u64, tick_interval: Micros) -> f64 {
        let usual = (to - from) as Micros * tick_interval;
        let passed = if self.jumps_between(from, to) {
            usual
        } else {
            self.time_of(to).wrapping_sub(self.time_of(from))
        };
        passed as f64 / 1e6
    }

    /// A tick's time and its length, which is zero before a jump.
    fn extent(&self, tick: u64) -> (Micros, i128) {
        let start = self.time_of(tick);
        (
            start,
            if self.jumps_between(tick, tick + 1) {
                0
            } else {
                (i128::from(self.time_of(tick + 1)) - i128::from(start)).max(0)
            },
        )
    }

    /// Rounds up, and [`Timeline::sub_tick_at`] down, so that one undoes the other.
    pub fn time_at(&self, sub_tick: SubTick) -> Micros {
        let (start, length) = self.extent(sub_tick.tick());
        let parts = i128::from(SUB_TICKS_PER_TICK);
        start.wrapping_add(
            ((length * i128::from(sub_tick.0 % SUB_TICKS_PER_TICK) + parts - 1) / parts) as Micros,
        )
    }

    pub fn sub_tick_at(&self, time: Micros) -> Option<SubTick> {
        let tick = self.tick_at(time)?;
        let (start, length) = self.extent(tick);
        let parts = i128::from(SUB_TICKS_PER_TICK);
        let within = ((i128::from(time) - i128::from(start)) * parts).checked_div(length).unwrap_or(0);
        Some(SubTick(SubTick::of_tick(tick).0 + within.clamp(0, parts - 1) as u64))
    }

    /// The last tick whose time is at or before `time`, looking no further back than the latest jump.
    pub fn tick_at(&self, time: Micros) -> Option<u64> {
        let jumped_at = self.newest()?.jumped_at;
        let since_jump = self.ticks.iter().rev().take_while(|held| held.tick >= jumped_at);
        let mut later = None;
        let mut earlier = None;
        for held in since_jump {
            if held.time <= time {
                earlier = Some(held.tick);
                break;
            }
            later = Some(held.tick);
        }
        let mut low = earlier?;
        let mut high = later.unwrap_or(0);
        while low + 1 < high {
            let middle = low.midpoint(high);
            if self.time_of(middle) <= time { low = middle } else { high = middle }
        }
        Some(low)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::seeded(64))]

        #[test]
        fn the_short_ways_agree_with_a_search(
            arrivals in prop::collection::vec((0..8u64, 0..1000i64, 0..200u64), 1..120),
            span in 1..50u64,
        ) {
            let mut timeline = Timeline::default();
            for (base, (jitter, wobble, jumped_at)) in (1..).zip(arrivals) {
                let tick = base + jitter;
                let time = tick as Micros * 1000 + wobble;
                timeline.insert(TickTime { tick, time, interval: 1000, jumped_at: jumped_at % tick }, span);
                prop_assert_eq!(timeline.newest(), timeline.ticks.back());
                for asked in 0..base + 10 {
                    prop_assert_eq!(timeline.time_of(asked), timeline.search_time_of(asked));
                    prop_assert_eq!(timeline.jumps_between(asked, asked + 2), timeline.search_jump_between(asked, asked + 2));
                }
            }
        }
    }
}
