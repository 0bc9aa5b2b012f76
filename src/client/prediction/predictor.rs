//! Prediction: the controlled entities stepped from the newest server state through the pending commands.

use std::collections::VecDeque;

use super::commands::PendingCommands;
use super::misprediction::Misprediction;
use crate::aligned::AlignedBytes;
use crate::client::clock::FixedView;
use crate::client::replica::{BoundType, CommandAck, Entities, TypeBindings};
use crate::client::smoothing::Smoothing;
use crate::delta::same_fields;
use crate::error::{Result, error};
use crate::protocol::MAX_CONTROLLED;
use crate::schema::{Binding, Offsets, Span, command_word, entity_word, is_continuous};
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
    /// The controlled entities, in rising order.
    pub subjects: &'a mut [Subject],
    /// Every entity as the server last sent it.
    pub entities: Entities<'a>,
}

/// A controlled entity within a [`Step`].
pub struct Subject {
    entity: u32,
    type_index: usize,
    state: AlignedBytes,
}

impl Subject {
    /// Its entity number.
    pub fn slot(&self) -> u32 {
        self.entity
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

/// A controlled entity's place in a predicted state, which holds all of them back to back.
#[derive(Clone, PartialEq)]
struct PredictedEntity {
    entity: u32,
    /// The server's type index.
    wire_type: usize,
    generation: u16,
    words: std::ops::Range<usize>,
}

impl PredictedEntity {
    fn bound<'a>(&self, bindings: &'a TypeBindings) -> &'a BoundType {
        bindings.bound(self.wire_type).expect("only entities of bound types become members")
    }
}

#[derive(Clone, Copy, Default)]
pub struct PredictionCounts {
    pub steps: u64,
    pub mispredictions: u64,
}

#[derive(Default)]
pub struct Predictor {
    members: Vec<PredictedEntity>,
    /// The state after command `base`, as the server has it, then after each later command.
    states: VecDeque<Vec<u32>>,
    base: u64,
    command_ack: CommandAck,
    /// The newest command that the hook has seen.
    highest_run: u64,
    counts: PredictionCounts,
    misprediction: Misprediction,
    /// The newest state before a correction, until the replay is done.
    shown: Option<Vec<u32>>,
    /// For each member, how far from its prediction it was drawn at `corrected_at`.
    errors: [Offsets; MAX_CONTROLLED],
    corrected_at: Micros,
    step_seconds: f64,

    spare_states: Vec<Vec<u32>>,
    next_members: Vec<PredictedEntity>,
    subjects: Vec<Subject>,
    command: AlignedBytes,
}

impl Predictor {
    #[inline]
    pub fn counts(&self) -> PredictionCounts {
        self.counts
    }

    /// The latest misprediction, if there has been one.
    #[inline]
    pub fn misprediction(&self) -> Option<&Misprediction> {
        (self.counts.mispredictions > 0).then_some(&self.misprediction)
    }

    /// The place of a predicted entity among the members.
    #[inline]
    pub fn position(&self, entity: u32) -> Option<usize> {
        self.members.iter().position(|member| member.entity == entity)
    }

    #[inline]
    pub fn entity_at(&self, position: usize) -> u32 {
        self.members[position].entity
    }

    /// The tick of the server state that it predicts from.
    pub fn tick(&self) -> u64 {
        self.command_ack.tick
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
        let mut states = self.states.iter().rev().map(|all| &all[self.members[position].words.clone()]);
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
    fn absorb_correction(&mut self, now: Micros, smoothing: &Smoothing, bindings: &TypeBindings) {
        let (Some(shown), Some(corrected)) = (self.shown.take(), self.states.back()) else { return };
        let share = self.error_share(now, smoothing);
        for (member, errors) in self.members.iter().zip(&mut self.errors) {
            let shown = &shown[member.words.clone()];
            let corrected = &corrected[member.words.clone()];
            errors.scale(share);
            let squared = member.bound(bindings).binding.blender.add_errors(shown, corrected, errors);
            if !is_continuous(shown, corrected) || squared > smoothing.snap_distance * smoothing.snap_distance
            {
                errors.clear();
            }
        }
        self.corrected_at = now;
        self.spare_states.push(shown);
    }

    /// Forgets all that was predicted.
    pub fn reset(&mut self) {
        self.spare_states.extend(self.states.drain(..));
        self.members.clear();
        self.command_ack = CommandAck::default();
    }

    /// Takes the newest server state, and runs the pending commands that it leaves unpredicted.
    #[inline]
    pub fn catch_up(
        &mut self,
        hook: &mut PredictHook,
        entities: Entities<'_>,
        commands: &PendingCommands,
        now: Micros,
        smoothing: &Smoothing,
    ) -> Result<()> {
        if self.command_ack.tick != entities.history().command_ack().tick {
            self.rebase(entities);
        }
        while let Some(words) =
            commands.get(self.base + self.states.len() as u64).filter(|_| !self.states.is_empty())
        {
            self.step(hook, entities, words).inspect_err(|_| self.shown = None)?;
        }
        self.absorb_correction(now, smoothing, entities.bindings());
        Ok(())
    }

    fn rebase(&mut self, entities: Entities<'_>) {
        self.command_ack = *entities.history().command_ack();
        let mut server_state = self.spare_states.pop().unwrap_or_default();
        server_state.clear();
        self.next_members.clear();
        for &entity in self.command_ack.controlled.entities() {
            if let Some((entry, _)) = entities.version(entity, self.command_ack.tick) {
                let start = server_state.len();
                entities.with_words(entry, |words| server_state.extend_from_slice(words));
                let wire_type = entry.codec_layout.type_index();
                let generation = entry.generation;
                self.next_members.push(PredictedEntity {
                    entity,
                    wire_type,
                    generation,
                    words: start..server_state.len(),
                });
            }
        }
        let confirmed =
            (self.command_ack.command.saturating_sub(self.base)).min(self.states.len() as u64) as usize;
        self.spare_states.extend(self.states.drain(..confirmed));
        self.base = self.command_ack.command;

        if self.members != self.next_members {
            self.spare_states.extend(self.states.drain(..));
            for errors in &mut self.errors {
                errors.clear();
            }
        }
        if let Some(expected) = self.states.pop_front() {
            let states = |member: &PredictedEntity| {
                (&expected[member.words.clone()], &server_state[member.words.clone()])
            };
            if let Some(member) =
                self.members.iter().find(|member| !same_fields(states(member).0, states(member).1))
            {
                self.counts.mispredictions += 1;
                self.misprediction.slot = member.entity;
                self.misprediction.command = self.base;
                let (predicted, actual) = states(member);
                self.misprediction.describe(
                    &entities.bindings().protocol().schema.entities[member.wire_type],
                    predicted,
                    actual,
                );
                self.states.push_front(expected);
                self.shown = self.states.pop_back();
                self.spare_states.extend(self.states.drain(..));
            } else {
                // A teleport that was predicted must not count as one at the next correction.
                for word in self
                    .members
                    .iter()
                    .map(|member| member.words.start + entity_word::TELEPORTS)
                    .filter(|&word| expected[word] != server_state[word])
                {
                    for state in &mut self.states {
                        state[word] = server_state[word];
                    }
                }
                self.spare_states.push(expected);
            }
        }
        self.states.push_front(server_state);
        std::mem::swap(&mut self.members, &mut self.next_members);
    }

    /// Predicts the command after the newest state. A failure changes nothing.
    pub fn step(&mut self, hook: &mut PredictHook, entities: Entities<'_>, command: &[u32]) -> Result<()> {
        let Some(before) = self.states.back() else { return Ok(()) };
        let bindings = entities.bindings();
        let number = self.base + self.states.len() as u64;

        if self.subjects.len() < self.members.len() {
            self.subjects.resize_with(self.members.len(), || Subject {
                entity: 0,
                type_index: 0,
                state: AlignedBytes::default(),
            });
        }
        let subjects = &mut self.subjects[..self.members.len()];
        for (subject, member) in subjects.iter_mut().zip(&self.members) {
            let bound = member.bound(bindings);
            subject.entity = member.entity;
            subject.type_index = bound.index;
            bound.binding.scatter(&before[member.words.clone()], subject.state.zeroed(bound.binding.size));
        }
        if !subjects.is_empty() {
            bindings.command().scatter(command, self.command.zeroed(bindings.command().size));
            self.counts.steps += 1;
            let duration = command[command_word::DURATION].into();
            let first_run = number > self.highest_run;
            hook(&mut Step { command: self.command.get(), number, duration, first_run, subjects, entities })
                .map_err(|status| {
                    error!(Hook, "the prediction hook returned {status} for command {number}")
                })?;
        }
        let mut after = self.spare_states.pop().unwrap_or_default();
        after.clone_from(before);
        for (subject, member) in subjects.iter().zip(&self.members) {
            let gathered = member
                .bound(bindings)
                .binding
                .gather_over(subject.state.get(), &mut after[member.words.clone()]);
            gathered
                .map_err(|error| error.within(format_args!("after predicting entity {}", member.entity)))?;
        }
        self.states.push_back(after);
        self.step_seconds = f64::from(command[command_word::DURATION]) / 1e6;
        self.highest_run = self.highest_run.max(number);
        Ok(())
    }
}
