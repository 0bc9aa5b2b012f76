//! Prediction: the controlled entities stepped from the newest server state through the pending commands.

use std::collections::VecDeque;

use super::commands::Commands;
use super::reads::Entities;
use super::replica::Authority;
use crate::aligned::AlignedBytes;
use crate::delta::same_fields;
use crate::error::{Result, error};
use crate::schema::command_lane;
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

    spare_frames: Vec<Vec<u32>>,
    next_members: Vec<Member>,
    subjects: Vec<Subject>,
    command: AlignedBytes,
}

impl Predictor {
    /// The state of a controlled entity after the newest command that was predicted.
    #[inline]
    pub fn state(&self, slot: u32) -> Option<&[u32]> {
        let member = self.members.iter().find(|member| member.slot == slot)?;
        Some(&self.frames.back()?[member.words.clone()])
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
    ) -> Result<()> {
        if self.authority.tick != entities.replica.authority.tick {
            self.rebase(entities);
        }
        while let Some(words) =
            commands.get(self.base + self.frames.len() as u64).filter(|_| !self.frames.is_empty())
        {
            self.step(hook, entities, words)?;
        }
        Ok(())
    }

    fn rebase(&mut self, entities: Entities<'_>) {
        self.authority = entities.replica.authority;
        let mut truth = self.spare_frames.pop().unwrap_or_default();
        truth.clear();
        self.next_members.clear();
        for &slot in self.authority.controlled.slots() {
            if let Some((entry, _)) = entities.version(slot, self.authority.tick) {
                let start = truth.len();
                entities.with_words(entry, |words| truth.extend_from_slice(words));
                let (wire_type, generation) = (entry.shape.type_index(), entry.generation);
                self.next_members.push(Member { slot, wire_type, generation, words: start..truth.len() });
            }
        }
        let confirmed =
            (self.authority.command.saturating_sub(self.base)).min(self.frames.len() as u64) as usize;
        self.spare_frames.extend(self.frames.drain(..confirmed));
        self.base = self.authority.command;

        let expected = self.frames.pop_front().filter(|_| self.members == self.next_members);
        let agrees = |expected: &[u32], member: &Member| {
            same_fields(&expected[member.words.clone()], &truth[member.words.clone()])
        };
        if !expected
            .as_ref()
            .is_some_and(|expected| self.members.iter().all(|member| agrees(expected, member)))
        {
            self.counts.mispredictions += u64::from(expected.is_some());
            self.spare_frames.extend(self.frames.drain(..));
        }
        self.spare_frames.extend(expected);
        self.frames.push_front(truth);
        std::mem::swap(&mut self.members, &mut self.next_members);
    }

    /// Predicts the command after the newest frame. A failure changes nothing.
    pub fn step(&mut self, hook: &mut PredictHook, entities: Entities<'_>, command: &[u32]) -> Result<()> {
        let Some(before) = self.frames.back() else { return Ok(()) };
        let (catalog, number) = (entities.catalog, self.base + self.frames.len() as u64);
        let known =
            |member: &Member| catalog.known[member.wire_type].as_ref().expect("members have known types");
        if self.subjects.len() < self.members.len() {
            self.subjects.resize_with(self.members.len(), || Subject {
                slot: 0,
                type_index: 0,
                state: AlignedBytes::default(),
            });
        }
        let subjects = &mut self.subjects[..self.members.len()];
        for (subject, member) in subjects.iter_mut().zip(&self.members) {
            let known = known(member);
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
            let gathered =
                known(member).binding.gather_over(subject.state.get(), &mut after[member.words.clone()]);
            gathered
                .map_err(|error| error.within(format_args!("after predicting entity {}", member.slot)))?;
        }
        self.frames.push_back(after);
        self.highest_run = self.highest_run.max(number);
        Ok(())
    }
}
