//! How an engine numbers its ticks, and how long they take.
//!
//! The library's own ticks only ever rise, from level to level. The engine's numbers differ from them by a shift.

use super::limits::TICK_INTERVALS;
use super::timeline::{MAX_TICK, SubTick};
use crate::bits::{BitReader, BitWriter};
use crate::error::{Parsed, require};
use crate::time::Micros;

/// What a snapshot says of both. It is all zeros while the engine has changed neither.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TickSettings {
    /// The engine's number for a tick, less the library's.
    pub shift: i64,
    /// From this tick on, ticks are `interval` apart.
    pub changed_at: u64,
    pub interval: u32,
}

impl TickSettings {
    /// 0 stands for no tick on both sides.
    #[inline(always)]
    pub fn to_engine(self, tick: u64) -> u64 {
        if self.shift == 0 || tick == 0 { tick } else { tick.saturating_add_signed(self.shift) }
    }

    #[inline]
    pub fn to_library(self, tick: u64) -> u64 {
        tick.saturating_add_signed(-self.shift)
    }

    pub fn write(self, writer: &mut BitWriter<'_>) {
        writer.signed(self.shift);
        writer.number(self.changed_at);
        writer.number(self.interval.into());
    }

    pub fn read(reader: &mut BitReader<'_>) -> Parsed<Self> {
        let shift = reader.signed();
        let changed_at = reader.number();
        let interval = reader.number_to(*TICK_INTERVALS.end() as usize)? as u32;
        require(shift.unsigned_abs() < MAX_TICK && changed_at < MAX_TICK)?;
        require(changed_at == 0 || TICK_INTERVALS.contains(&interval.into()))?;
        Ok(Self { shift, changed_at, interval })
    }
}

/// Turns ticks into pace and back. Pace is the time that ticks take when they come as often as they should.
#[derive(Clone, Copy)]
pub struct Tempo {
    /// The last tick at which the rate changed, or 0, and its pace.
    changed_at: u64,
    pace: Micros,
    interval: Micros,
    interval_before: Micros,
}

impl Tempo {
    pub fn new(interval: Micros) -> Self {
        Self { changed_at: 0, pace: 0, interval, interval_before: interval }
    }

    #[inline(always)]
    pub fn interval(&self) -> Micros {
        self.interval
    }

    /// Takes a change of rate, unless it has that or a later one.
    #[inline(always)]
    pub fn follow(&mut self, settings: &TickSettings) {
        if settings.changed_at > self.changed_at {
            *self = Self {
                changed_at: settings.changed_at,
                pace: self.pace_of(settings.changed_at),
                interval: settings.interval.into(),
                interval_before: self.interval,
            };
        }
    }

    #[inline(always)]
    pub fn pace_of(&self, tick: u64) -> Micros {
        let ticks = tick as Micros - self.changed_at as Micros;
        self.pace + ticks * if ticks < 0 { self.interval_before } else { self.interval }
    }

    /// A sub-tick past the last change of rate, counted in ticks as long as those up to `tick`.
    #[inline(always)]
    pub fn as_before(&self, tick: u64, sub_tick: SubTick) -> SubTick {
        let changed_at = SubTick::of_tick(self.changed_at).0;
        match sub_tick.0.checked_sub(changed_at).filter(|_| tick <= self.changed_at) {
            Some(past) => {
                SubTick(changed_at + past.saturating_mul(self.interval as u64) / self.interval_before as u64)
            }
            None => sub_tick,
        }
    }

    #[inline(always)]
    pub fn sub_tick_at(&self, pace: Micros) -> SubTick {
        let changed_at = SubTick::of_tick(self.changed_at).0;
        SubTick(match pace.saturating_sub(self.pace) {
            since @ 0.. => changed_at + SubTick::of_pace(since, self.interval).0,
            since => {
                changed_at.saturating_sub(SubTick::of_pace(since.saturating_neg(), self.interval_before).0)
            }
        })
    }
}
