//! The predicted entities' states: at the rollback tick, and after each step since.

use std::collections::VecDeque;
use std::ops::Range;

use crate::client::clock::FixedView;
use crate::client::replica::{BoundType, TypeBindings};
use crate::protocol::timeline::TickTime;
use crate::schema::{Binding, Span};
use crate::time::Micros;

/// A predicted entity's place in a [`WorldState`].
#[derive(Clone)]
pub struct Member {
    /// As the engine knows it, so local for a spawn that is not confirmed.
    pub number: u32,
    /// The server's type index.
    pub wire_type: usize,
    /// `None` for a spawn whose entity has not come.
    pub generation: Option<u16>,
    pub sees_private: bool,
    pub words: Range<usize>,
}

impl Member {
    pub fn bound<'a>(&self, bindings: &'a TypeBindings) -> &'a BoundType {
        bindings.bound(self.wire_type).expect("only entities of bound types become members")
    }

    /// Whether `later` is the same entity.
    pub fn continues_as(&self, later: &Self) -> bool {
        (self.number, self.wire_type) == (later.number, later.wire_type)
            && self.generation.is_none_or(|generation| Some(generation) == later.generation)
    }
}

/// All members back to back. It ends before those that a later step spawns.
#[derive(Default)]
pub struct WorldState {
    pub words: Vec<u32>,
    /// The target tick of its step, or 0 if commands are not held.
    pub tick: u64,
    /// The time that all steps up to it have covered, from any start.
    pub elapsed: Micros,
}

impl WorldState {
    pub fn of(&self, member: &Member) -> Option<&[u32]> {
        self.words.get(member.words.clone())
    }
}

#[derive(Default)]
pub struct PredictedStates {
    /// The controlled ones, the rest of the set, then the spawns in the order of their steps.
    pub members: Vec<Member>,
    pub controlled: usize,
    /// The first is that of the tick `at`.
    pub states: VecDeque<WorldState>,
    /// The state before the first, if the prediction held. On a fast link the server confirms a held command while
    /// frames are still drawn on the way to it.
    pub previous: Option<WorldState>,
    pub at: TickTime,
    pub tick_interval: Micros,
}

impl PredictedStates {
    /// How far a state lies past the rollback tick, in ticks times their interval.
    pub fn lead_of(&self, state: &WorldState) -> Micros {
        match state.tick {
            0 => state.elapsed - self.states.front().map_or(0, |first| first.elapsed),
            tick => tick.saturating_sub(self.at.tick) as Micros * self.tick_interval,
        }
    }

    /// The game time so far past the rollback tick.
    pub fn time_at(&self, lead: Micros) -> Micros {
        let passed = i128::from(lead) * i128::from(self.at.interval) / i128::from(self.tick_interval.max(1));
        self.at.time.wrapping_add(passed as Micros)
    }

    /// With held commands a frame lies between the last two states, by this fraction.
    fn blend_fraction(view: Option<FixedView>) -> Option<f64> {
        view.filter(|view| view.frame.command_tick != 0).map(|view| view.frame.command_fraction)
    }

    fn second_newest(&self) -> Option<&WorldState> {
        self.states.iter().rev().nth(1)
    }

    /// How far what is drawn lies past the rollback tick. It can lie up to a tick before it.
    pub fn drawn_lead(&self, view: Option<FixedView>) -> Micros {
        let to = self.states.back().map_or(0, |state| self.lead_of(state));
        let Some(fraction) = Self::blend_fraction(view) else { return to };
        let from = self.second_newest().map_or(-self.tick_interval, |state| self.lead_of(state));
        to - ((to - from) as f64 * (1.0 - fraction)) as Micros
    }

    /// The newest state of the member at this index.
    pub fn newest(&self, index: usize) -> Option<&[u32]> {
        self.states.back()?.of(&self.members[index])
    }

    /// Writes a member as predicted, before any smoothing.
    pub fn draw(&self, index: usize, binding: &Binding, view: Option<FixedView>, state: &mut [u8]) {
        let member = &self.members[index];
        let Some(newest) = self.states.back() else { return };
        let Some(to) = newest.of(member) else { return };
        binding.scatter(to, state);
        if let Some(fraction) = Self::blend_fraction(view)
            && let Some(before) = self.second_newest().or(self.previous.as_ref())
            && let Some(from) = before.of(member)
        {
            let seconds = (newest.elapsed - before.elapsed) as f64 / 1e6;
            binding.blender.blend(&Span { from, to, fraction, seconds }, to, state);
        }
    }
}
