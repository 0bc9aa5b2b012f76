//! Prediction: the controlled entities stepped from the newest server state through the pending commands.

use std::collections::VecDeque;

use super::catalog::{Catalog, Known};
use super::clock::FixedView;
use super::commands::Commands;
use super::misprediction::Misprediction;
use super::reads::Entities;
use super::replica::Authority;
use super::smoothing::Smoothing;
use crate::aligned::AlignedBytes;
use crate::delta::same_fields;
use crate::error::{Result, error};
use crate::protocol::MAX_CONTROLLED;
use crate::schema::{Binding, Offsets, Span, command_lane, entity_lane, is_continuous};
use crate::time::Micros;

/// One command to apply to the entities that the client controls.
#[non_exhaustive]
pub struct Step<'a> {
    /// The engine's command struct, as the server will see it.
    pub command: &'a [u8],
    /// The command's number.
    pub number: u64,
    /// The time that it covers.
    pub duration: Micros,
    /// False in a replay, when sounds and effects should not fire again.
    pub first_run: bool,
    /// The controlled entities, in slot order.
    pub subjects: &'a mut [Subject],
    /// Every entity as the server last sent it.
    pub entities: Entities<'a>,
}

/// A controlled entity within a [`Step`].
pub struct Subject {
    slot: u32,
    type_index: usize,
    state: AlignedBytes,
}

impl Subject {
    /// Its slot.
    pub fn slot(&self) -> u32 {
        self.slot
    }

    /// An index into the client's types.
    pub fn type_index(&self) -> usize {
        self.type_index
    }

    /// The engine's struct, to be stepped in place. Bytes that no field covers are zero.
    pub fn state(&mut self) -> &mut [u8] {
        self.state.get_mut()
    }
}

/// Applies one command. An error is the engine's own status, which fails the call that ran the hook.
pub type PredictHook = Box<dyn FnMut(&mut Step<'_>) -> Result<(), i32> + Send>;

/// A controlled entity's place in a frame, which is all their states back to back.
#[derive(Clone, PartialEq)]
pub struct Member {
    pub slot: u32,
    /// The server's type index.
    pub wire_type: usize,
    generation: u16,
    pub words: std::ops::Range<usize>,
}

impl Member {
    fn known<'a>(&self, catalog: &'a Catalog) -> &'a Known {
        catalog.known[self.wire_type].as_ref().expect("only entities of known types become members")
    }
}

#[derive(Clone, Copy, Default)]
pub struct PredictionCounts {
    pub steps: u64,
    pub mispredictions: u64,
}

#[derive(Default)]
pub struct Predictor {
    pub members: Vec<Member>,
    /// The frame after command `base`, as the server has it, then after each later command.
    frames: VecDeque<Vec<u32>>,
    base: u64,
    authority: Authority,
    /// The newest command that the hook has seen.
    highest_run: u64,
    pub counts: PredictionCounts,
    pub misprediction: Misprediction,
    /// The newest frame before a correction, until the replay is done.
    shown: Option<Vec<u32>>,
    /// For each member, how far from its prediction it was drawn at `corrected_at`.
    errors: [Offsets; MAX_CONTROLLED],
    corrected_at: Micros,
    step_seconds: f64,

    spare_frames: Vec<Vec<u32>>,
    next_members: Vec<Member>,
    subjects: Vec<Subject>,
    command: AlignedBytes,
}

impl Predictor {
    /// The place of a predicted entity among the members.
    #[inline]
    pub fn position(&self, slot: u32) -> Option<usize> {
        self.members.iter().position(|member| member.slot == slot)
    }

    /// The tick of the server state that it predicts from.
    pub fn tick(&self) -> u64 {
        self.authority.tick
    }

    /// Writes a member as predicted. Given a frame, it blends held commands and fades errors.
    pub fn draw(
        &self,
        position: usize,
        binding: &Binding,
        view: Option<FixedView>,
        smoothing: &Smoothing,
        state: &mut [u8],
    ) {
        let mut states = self.frames.iter().rev().map(|frame| &frame[self.members[position].words.clone()]);
        let Some(to) = states.next() else { return };
        match (states.next(), view) {
            (Some(from), Some(FixedView { frame, .. })) if frame.command_tick != 0 => {
                let span = Span { from, to, fraction: frame.command_fraction, seconds: self.step_seconds };
                binding.scatter(to, state);
                binding.blender.blend(&span, to, state);
            }
            _ => binding.scatter(to, state),
        }
        if let Some(view) = view {
            binding.blender.shift(&self.errors[position], self.error_share(view.at, smoothing), state);
        }
    }

    /// How much of the errors still shows.
    fn error_share(&self, now: Micros, smoothing: &Smoothing) -> f64 {
        (1.0 - (now - self.corrected_at).max(0) as f64 / smoothing.error_time.max(1) as f64).max(0.0)
            * smoothing.error_time.min(1) as f64
    }

    /// After a replay, keeps what was drawn where it was, to fade from there.
    fn absorb_correction(&mut self, now: Micros, smoothing: &Smoothing, catalog: &Catalog) {
        let (Some(shown), Some(corrected)) = (self.shown.take(), self.frames.back()) else { return };
        let share = self.error_share(now, smoothing);
        for (member, errors) in self.members.iter().zip(&mut self.errors) {
            let (shown, corrected) = (&shown[member.words.clone()], &corrected[member.words.clone()]);
            errors.scale(share);
            let squared = member.known(catalog).binding.blender.add_errors(shown, corrected, errors);
            if !is_continuous(shown, corrected) || squared > smoothing.snap_distance * smoothing.snap_distance
            {
                errors.clear();
            }
        }
        self.corrected_at = now;
        self.spare_frames.push(shown);
    }

    /// Forgets all that was predicted.
    pub fn reset(&mut self) {
        self.spare_frames.extend(self.frames.drain(..));
        self.members.clear();
        self.authority = Authority::default();
    }

    /// Takes the newest server state, and runs the pending commands that it leaves unpredicted.
    #[inline]
    pub fn catch_up(
        &mut self,
        hook: &mut PredictHook,
        entities: Entities<'_>,
        commands: &Commands,
        now: Micros,
        smoothing: &Smoothing,
    ) -> Result<()> {
        if self.authority.tick != entities.replica.authority.tick {
            self.rebase(entities);
        }
        while let Some(words) =
            commands.get(self.base + self.frames.len() as u64).filter(|_| !self.frames.is_empty())
        {
            self.step(hook, entities, words).inspect_err(|_| self.shown = None)?;
        }
        self.absorb_correction(now, smoothing, entities.catalog);
        Ok(())
    }

    fn rebase(&mut self, entities: Entities<'_>) {
        self.authority = entities.replica.authority;
        let mut truth = self.spare_frames.pop().unwrap_or_default();
        truth.clear();
        self.next_members.clear();
        for &slot in self.authority.controlled.entities() {
            if let Some((entry, _)) = entities.version(slot, self.authority.tick) {
                let start = truth.len();
                entities.with_words(entry, |words| truth.extend_from_slice(words));
                let (wire_type, generation) = (entry.codec_layout.type_index(), entry.generation);
                self.next_members.push(Member { slot, wire_type, generation, words: start..truth.len() });
            }
        }
        let confirmed =
            (self.authority.command.saturating_sub(self.base)).min(self.frames.len() as u64) as usize;
        self.spare_frames.extend(self.frames.drain(..confirmed));
        self.base = self.authority.command;

        if self.members != self.next_members {
            self.spare_frames.extend(self.frames.drain(..));
            self.errors.iter_mut().for_each(Offsets::clear);
        }
        if let Some(expected) = self.frames.pop_front() {
            let states = |member: &Member| (&expected[member.words.clone()], &truth[member.words.clone()]);
            if let Some(member) =
                self.members.iter().find(|member| !same_fields(states(member).0, states(member).1))
            {
                self.counts.mispredictions += 1;
                (self.misprediction.slot, self.misprediction.command) = (member.slot, self.base);
                let (predicted, actual) = states(member);
                self.misprediction.describe(
                    &entities.catalog.protocol.schema.entities[member.wire_type],
                    predicted,
                    actual,
                );
                self.frames.push_front(expected);
                self.shown = self.frames.pop_back();
                self.spare_frames.extend(self.frames.drain(..));
            } else {
                // A teleport that was predicted must not count as one at the next correction.
                for lane in self
                    .members
                    .iter()
                    .map(|member| member.words.start + entity_lane::TELEPORTS)
                    .filter(|&lane| expected[lane] != truth[lane])
                {
                    self.frames.iter_mut().for_each(|frame| frame[lane] = truth[lane]);
                }
                self.spare_frames.push(expected);
            }
        }
        self.frames.push_front(truth);
        std::mem::swap(&mut self.members, &mut self.next_members);
    }

    /// Predicts the command after the newest frame. A failure changes nothing.
    pub fn step(&mut self, hook: &mut PredictHook, entities: Entities<'_>, command: &[u32]) -> Result<()> {
        let Some(before) = self.frames.back() else { return Ok(()) };
        let (catalog, number) = (entities.catalog, self.base + self.frames.len() as u64);

        if self.subjects.len() < self.members.len() {
            self.subjects.resize_with(self.members.len(), || Subject {
                slot: 0,
                type_index: 0,
                state: AlignedBytes::default(),
            });
        }
        let subjects = &mut self.subjects[..self.members.len()];
        for (subject, member) in subjects.iter_mut().zip(&self.members) {
            let known = member.known(catalog);
            (subject.slot, subject.type_index) = (member.slot, known.index);
            known.binding.scatter(&before[member.words.clone()], subject.state.zeroed(known.binding.size));
        }
        if !subjects.is_empty() {
            catalog.command.scatter(command, self.command.zeroed(catalog.command.size));
            self.counts.steps += 1;
            let (duration, first_run) = (command[command_lane::DURATION].into(), number > self.highest_run);
            hook(&mut Step { command: self.command.get(), number, duration, first_run, subjects, entities })
                .map_err(|status| {
                    error!(Hook, "the prediction hook returned {status} for command {number}")
                })?;
        }
        let mut after = self.spare_frames.pop().unwrap_or_default();
        after.clone_from(before);
        for (subject, member) in subjects.iter().zip(&self.members) {
            let gathered = member
                .known(catalog)
                .binding
                .gather_over(subject.state.get(), &mut after[member.words.clone()]);
            gathered
                .map_err(|error| error.within(format_args!("after predicting entity {}", member.slot)))?;
        }
        self.frames.push_back(after);
        self.step_seconds = f64::from(command[command_lane::DURATION]) / 1e6;
        self.highest_run = self.highest_run.max(number);
        Ok(())
    }
}
