//! When each of an entity's states is shown. Drawing and rewinding both ask here, so they blend the same two states.
//!
//! Most states are shown at their own tick. One that is sampled seldom, or that uneven commands have moved, is shown
//! later, when the state after it is known. So the entity keeps to the path that it took.

use super::prepared::Protocol;
use super::timeline::{SubTick, Timeline};
use crate::delta::CodecLayoutId;
use crate::schema::{Layout, entity_word};
use crate::time::{MILLISECOND, Micros};

#[derive(Clone, Copy)]
pub struct Sampling {
    tick: u64,
    /// The most ticks over which it moves to its next state.
    window: u64,
    shown_at: SubTick,
}

/// The way from one state to the next.
pub struct Leg {
    /// The ticks whose states it joins, and when those are shown.
    pub from_tick: u64,
    to_tick: u64,
    start: SubTick,
    end: SubTick,
}

/// The most ticks over which an entity with this send interval moves to its next state. It is a quarter more than
/// the interval, since a game's period of thought is seldom a whole number of ticks.
pub fn blend_window(send_interval: u32) -> u32 {
    if send_interval > 1 { send_interval.saturating_add(send_interval.div_ceil(4)) } else { 1 }
}

/// How the states of one type are sampled, unless a state says otherwise.
#[derive(Clone, Copy)]
pub struct TypeSampling {
    window: u64,
    lag: SubTick,
    tick_interval: Micros,
}

impl TypeSampling {
    #[inline(always)]
    pub fn new(layout: &Layout, tick_interval: Micros) -> Self {
        let window = u64::from(blend_window(layout.declared.send_interval));
        Self { window, lag: SubTick::of_tick(if layout.blends { window - 1 } else { 0 }), tick_interval }
    }

    /// Of the state `words`, which was made at `tick`.
    #[inline(always)]
    pub fn of(&self, words: &[u32], tick: u64) -> Sampling {
        let (window, lag) = match words[entity_word::SHIFT] as i32 {
            0 => (self.window, self.lag),
            1.. => (1, SubTick(0)),
            shift => (1, SubTick::of_pace(-Micros::from(shift) * MILLISECOND, self.tick_interval)),
        };
        Sampling { tick, window, shown_at: SubTick(SubTick::of_tick(tick).0 + lag.0) }
    }
}

impl Sampling {
    /// Of the state `words`, which was made at `tick`.
    #[inline(always)]
    pub fn of(protocol: &Protocol, codec_layout: CodecLayoutId, words: &[u32], tick: u64) -> Self {
        let layout = &protocol.schema.entities[codec_layout.type_index()];
        TypeSampling::new(layout, protocol.rules.tick_interval).of(words, tick)
    }

    #[inline(always)]
    pub fn shown_at(self) -> SubTick {
        self.shown_at
    }

    #[inline(always)]
    pub fn window(self) -> u64 {
        self.window
    }

    /// When it would be shown if it had been made at the later `tick`.
    #[inline(always)]
    fn shown_as_of(self, tick: u64) -> SubTick {
        SubTick(self.shown_at.0 + SubTick::of_tick(tick - self.tick).0)
    }

    /// The tick whose state is shown at `sub_tick`, while this state stands.
    pub fn tick_shown(self, sub_tick: SubTick) -> u64 {
        self.tick + SubTick(sub_tick.0.saturating_sub(self.shown_at.0)).tick()
    }

    /// `known` is the last tick at which this state is known to have stood.
    #[inline(always)]
    pub fn leg_to(self, known: u64, next: Self) -> Leg {
        // Between two samples it stood only for the wire. Further apart, it was at rest for a while.
        let from_tick = known.min(next.tick.saturating_sub(self.window)).max(self.tick);
        let start = self.shown_as_of(from_tick).min(SubTick(next.shown_at.0 - 1));
        Leg { from_tick, to_tick: next.tick, start, end: next.shown_at }
    }
}

impl Leg {
    /// At least as long as its ticks. A lag that falls can shrink it to nothing, which is no speed to extrapolate at.
    #[inline(always)]
    pub fn unhurried(self) -> Self {
        let latest_start = SubTick(self.end.0 - SubTick::of_tick(self.to_tick - self.from_tick).0);
        Self { start: self.start.min(latest_start), ..self }
    }

    #[inline(always)]
    pub fn has_started(&self, sub_tick: SubTick) -> bool {
        sub_tick > self.start
    }

    /// 0 until it starts and 1 at its end.
    #[inline(always)]
    pub fn fraction(&self, sub_tick: SubTick) -> f64 {
        sub_tick.0.saturating_sub(self.start.0) as f64 / (self.end.0 - self.start.0) as f64
    }

    /// The game time that it takes.
    #[inline(always)]
    pub fn seconds(&self, timeline: &Timeline, tick_interval: Micros) -> f64 {
        let stretch =
            (self.end.0 - self.start.0) as f64 / SubTick::of_tick(self.to_tick - self.from_tick).0 as f64;
        timeline.seconds_between(self.from_tick, self.to_tick, tick_interval) * stretch
    }
}
