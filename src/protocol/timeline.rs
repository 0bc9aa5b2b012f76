//! Ticks and their game times. A server holds every recent tick; a client those it received.

use std::collections::VecDeque;

use crate::time::Micros;

/// Ticks stay below this, which is 34 years at 1,000 Hz.
pub const MAX_TICK: u64 = 1 << 40;
pub const MOMENTS_PER_TICK: u64 = 1024;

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
    /// The time of another tick, if all ticks were as long as this one.
    #[inline(always)]
    pub fn extrapolate(&self, tick: u64) -> Micros {
        self.time.wrapping_add((tick.wrapping_sub(self.tick) as i64).wrapping_mul(self.interval))
    }
}

#[derive(Default)]
pub struct Timeline {
    ticks: VecDeque<TickTime>,
}

impl Timeline {
    pub fn newest(&self) -> Option<&TickTime> {
        self.ticks.back()
    }

    /// How many of the held ticks are at or before `tick`.
    #[inline]
    fn count_through(&self, tick: u64) -> usize {
        let Some(newest) = self.ticks.back().filter(|newest| newest.tick > tick) else {
            return self.ticks.len();
        };
        let if_gapless = self.ticks.len().saturating_sub((newest.tick - tick).min(1 << 20) as usize);
        match if_gapless.checked_sub(1) {
            Some(index) if self.ticks[index].tick == tick => if_gapless,
            _ => self.ticks.partition_point(|held| held.tick <= tick),
        }
    }

    /// Adds a tick, and forgets those more than `span` before the newest.
    #[inline]
    pub fn insert(&mut self, tick: TickTime, span: u64) {
        match self.count_through(tick.tick) {
            index if index > 0 && self.ticks[index - 1].tick == tick.tick => return,
            index if index == self.ticks.len() => self.ticks.push_back(tick),
            index => self.ticks.insert(index, tick),
        }
        while self.ticks.get(1).is_some_and(|second| second.tick + span <= tick.tick) {
            self.ticks.pop_front();
        }
    }

    /// The game time of a tick: exact if it is held, else estimated from its neighbours.
    #[inline]
    pub fn time_of(&self, tick: u64) -> Micros {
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

    /// The last tick whose time is at or before `time`, looking no further back than the latest jump.
    pub fn tick_at(&self, time: Micros) -> Option<u64> {
        let jumped_at = self.newest()?.jumped_at;
        let since_jump = self.ticks.iter().rev().take_while(|held| held.tick >= jumped_at);
        let (mut later, mut earlier) = (None, None);
        for held in since_jump {
            if held.time <= time {
                earlier = Some(held.tick);
                break;
            }
            later = Some(held.tick);
        }
        let (mut low, mut high) = (earlier?, later.unwrap_or(0));
        while low + 1 < high {
            let middle = low.midpoint(high);
            if self.time_of(middle) <= time { low = middle } else { high = middle }
        }
        Some(low)
    }
}
