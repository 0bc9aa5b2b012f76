//! Steps the predicted entities from the server's states through the pending commands, and compares the two.

use super::commands::PendingCommands;
use super::misprediction::Misprediction;
use super::predicted_set::SetRules;
use super::selection::Selection;
use super::spawns::{Spawns, StepId};
use super::states::{Member, PredictedStates, WorldState};
use super::step::{Births, PredictHook, Spawner, Step, Subject};
use crate::aligned::AlignedBytes;
use crate::client::replica::{Entities, Entry, TypeBindings};
use crate::error::{Result, error};
use crate::schema::{UNCHECKED, command_word};
use crate::time::Micros;

#[derive(Clone, Copy, Default)]
pub struct PredictionCounts {
    pub steps: u64,
    pub mispredictions: u64,
    pub controlled_mispredictions: u64,
}

/// All that the engine has said of prediction. It outlasts levels.
#[derive(Default)]
pub struct PredictionSettings {
    pub predict: Option<PredictHook>,
    pub restore: Option<PredictHook>,
    pub set: SetRules,
}

impl PredictionSettings {
    #[inline]
    pub fn is_on(&self) -> bool {
        self.predict.is_some() || self.set.is_used
    }
}

/// The members and their states at a new rollback tick, until they replace the old.
#[derive(Default)]
struct NextBase {
    members: Vec<Member>,
    controlled: usize,
    state: WorldState,
    step: StepId,
    by_tick: bool,
}

impl NextBase {
    /// Adds an entity as the server has it.
    fn add_version(&mut self, number: u32, entry: &Entry, entities: Entities<'_>) {
        let words = &mut self.state.words;
        let start = words.len();
        entities.with_words(entry, |state| words.extend_from_slice(state));
        self.members.push(Member {
            number,
            wire_type: entry.codec_layout.type_index(),
            generation: Some(entry.generation),
            sees_private: entry.codec_layout.is_private(),
            words: start..words.len(),
        });
    }

    /// Adds a member as it was predicted.
    fn add_predicted(&mut self, member: &Member, state: &[u32]) {
        let start = self.state.words.len();
        self.state.words.extend_from_slice(state);
        self.members.push(Member { words: start..start + state.len(), ..member.clone() });
    }
}

#[derive(Default)]
pub struct Predictor {
    predicted: PredictedStates,
    /// The step that made the first state.
    base: StepId,
    by_tick: bool,
    next: NextBase,
    /// The newest step that the hook has seen.
    highest_run: StepId,
    /// Whether the engine's own world may differ from the newest state.
    needs_restore: bool,
    /// Whether the members have changed, or a replay has run, since that was last asked.
    has_changed: bool,
    counts: PredictionCounts,
    misprediction: Misprediction,

    spare_states: Vec<WorldState>,
    subjects: Vec<Subject>,
    births: Births,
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

    #[inline]
    pub fn predicted(&self) -> &PredictedStates {
        &self.predicted
    }

    #[inline]
    pub fn take_changed(&mut self) -> bool {
        std::mem::take(&mut self.has_changed)
    }

    pub fn request_restore(&mut self) {
        self.needs_restore = true;
    }

    /// Forgets all that was predicted.
    pub fn reset(&mut self) {
        self.spare_states.extend(self.predicted.states.drain(..));
        self.spare_states.extend(self.predicted.previous.take());
        self.predicted.members.clear();
    }

    /// Gives a spawn the server's number.
    pub fn rename(&mut self, local: u32, entity: u32, generation: u16) {
        if let Some(member) = self.predicted.members.iter_mut().find(|member| member.number == local) {
            member.number = entity;
            member.generation = Some(generation);
            self.needs_restore = true;
        }
    }
}

/// Rolling back.
impl Predictor {
    /// The index of the state that was predicted for the next base, if one was.
    fn expected_index(&self) -> Option<usize> {
        let steps = self.next.step.index(self.by_tick).checked_sub(self.base.index(self.by_tick))?;
        (self.by_tick == self.next.by_tick && steps < self.predicted.states.len() as u64)
            .then_some(steps as usize)
    }

    /// Gathers the server's states of the selection's rollback tick. Follow it with `compare` and `rebase`.
    pub fn gather(&mut self, selection: &Selection, spawns: &Spawns, entities: Entities<'_>, by_tick: bool) {
        let rollback = selection.rollback();
        let tick = rollback.at.tick;
        self.next.step = StepId { command: rollback.command, tick };
        self.next.by_tick = by_tick;
        let Self { predicted, .. } = &*self;
        let own_state = self.expected_index().or(predicted.states.len().checked_sub(1));
        let Self { predicted, next, .. } = self;
        next.members.clear();
        next.state.words.clear();
        let set = &predicted.members[predicted.controlled.min(predicted.members.len())..];
        let own = |number: u32, generation: Option<u16>| {
            let is_it = |member: &&Member| {
                member.number == number && member.generation.is_none_or(|own| Some(own) == generation)
            };
            // The set rises, and the spawns follow it in no order.
            let guess = set.get(set.partition_point(|member| member.number < number)).filter(is_it);
            let member = guess.or_else(|| set.iter().find(is_it))?;
            Some((member, predicted.states[own_state?].of(member)?))
        };
        // What has not arrived for this tick keeps its prediction for it, so that no older state is mixed in.
        let add = |next: &mut NextBase, number: u32, entity: u32, entry: &Entry| {
            let stands_in =
                (!selection.is_exact(entity, entities)).then(|| own(number, Some(entry.generation)));
            match stands_in.flatten() {
                Some((member, state)) => next.add_predicted(member, state),
                None => next.add_version(number, entry, entities),
            }
        };

        let controlled = rollback.controlled.entities();
        for &entity in controlled {
            if let Some((entry, _)) = entities.version(entity, tick) {
                let number =
                    spawns.of_entity(entity, entry.generation).map_or(entity, |spawn| spawn.number());
                next.add_version(number, entry, entities);
            }
        }
        next.controlled = next.members.len();
        for &entity in selection.members() {
            if let Some((entry, _)) = entities.version(entity, tick)
                && spawns.of_entity(entity, entry.generation).is_none()
            {
                add(next, entity, entity, entry);
            }
        }
        for spawn in spawns.alive() {
            match spawn.server.filter(|server| server.born_at <= tick) {
                Some(server) if controlled.contains(&server.entity) => {}
                Some(server) => {
                    if let Some((entry, _)) = entities.version(server.entity, tick) {
                        add(next, spawn.number(), server.entity, entry);
                    }
                }
                None if spawn.step.index(by_tick) > next.step.index(by_tick) => {}
                None => {
                    if let Some((member, state)) = own(spawn.number(), spawn.server.map(|it| it.generation)) {
                        next.add_predicted(member, state);
                    }
                }
            }
        }
    }

    /// Whether the prediction for the next base holds, so that the later ones can stand.
    pub fn compare(&mut self, bindings: &TypeBindings) -> bool {
        let Some(expected) = self.expected_index().map(|index| &self.predicted.states[index]) else {
            return false;
        };
        let next = &self.next;
        let pairs = || self.predicted.members.iter().zip(&next.members);
        let has_same_members = expected.words.len() == next.state.words.len()
            && self.predicted.controlled == next.controlled
            && pairs().all(|(old, new)| old.continues_as(new));
        if !has_same_members {
            return false;
        }
        for (index, member) in next.members.iter().enumerate() {
            let predicted = &expected.words[member.words.clone()];
            let actual = &next.state.words[member.words.clone()];
            let comparison = &member.bound(bindings).comparison;
            if let Some(difference) = comparison.difference(predicted, actual, member.sees_private) {
                self.counts.mispredictions += 1;
                self.counts.controlled_mispredictions += u64::from(index < next.controlled);
                self.misprediction.describe(member.number, next.step.command, &difference);
                return false;
            }
        }
        true
    }

    /// Starts from the next base. Unless the prediction `holds`, every later state is dropped.
    pub fn rebase(&mut self, holds: bool, selection: &Selection, entities: Entities<'_>) {
        let expected_index = self.expected_index().filter(|_| holds);
        let Self { predicted, next, spare_states, .. } = self;
        let mut first = std::mem::replace(&mut next.state, spare_states.pop().unwrap_or_default());
        first.tick = 0;
        if let Some(index) = expected_index {
            first.elapsed = predicted.states[index].elapsed;
            spare_states.extend(predicted.states.remove(index));
            if index > 0 || predicted.at.tick != selection.rollback().at.tick {
                spare_states.extend(predicted.previous.take());
                let mut confirmed = predicted.states.drain(..index);
                predicted.previous = confirmed.next_back();
                spare_states.extend(confirmed);
            }
            for (member, new) in predicted.members.iter_mut().zip(&next.members) {
                self.has_changed |= member.generation != new.generation;
                member.clone_from(new);
                let comparison = &member.bound(entities.bindings()).comparison;
                let latest = &first.words[member.words.clone()];
                let held = predicted.states.front().and_then(|state| state.of(member));
                if held.is_some_and(|held| comparison.has_news(held, latest)) {
                    for state in &mut predicted.states {
                        comparison.follow(latest, &mut state.words[member.words.clone()]);
                    }
                }
            }
        } else {
            first.elapsed = 0;
            spare_states.extend(predicted.previous.take());
            spare_states.extend(predicted.states.drain(..));
            std::mem::swap(&mut predicted.members, &mut next.members);
            predicted.controlled = next.controlled;
            self.needs_restore = true;
            self.has_changed = true;
        }
        predicted.states.push_front(first);
        predicted.at = selection.rollback().at;
        predicted.tick_interval = entities.tick_interval();
        self.base = next.step;
        self.by_tick = next.by_tick;
    }
}

/// Stepping.
impl Predictor {
    /// The index of the newest state, which counts ticks or commands.
    fn head(&self) -> u64 {
        self.base.index(self.by_tick) + self.predicted.states.len().saturating_sub(1) as u64
    }

    /// Runs the steps that the commands call for. A step that fails changes nothing.
    pub fn run(
        &mut self,
        settings: &mut PredictionSettings,
        commands: &PendingCommands,
        spawns: &mut Spawns,
        entities: Entities<'_>,
    ) -> Result<()> {
        let Some(predict) = settings.predict.as_mut().filter(|_| !self.predicted.states.is_empty()) else {
            return Ok(());
        };
        if self.needs_restore
            && let Some(restore) = &mut settings.restore
        {
            self.restore(restore, spawns, entities)?;
        }
        self.needs_restore = false;
        let idle = &entities.bindings().protocol().schema.command.defaults;
        while self.predicted.states.len() <= settings.set.max_replay {
            let index = self.head() + 1;
            let (id, words, duration) = if !self.by_tick {
                let Some((tick, words)) = commands.get(index) else { break };
                (StepId { command: index, tick }, words, words[command_word::DURATION].into())
            } else if index <= commands.last_tick() {
                let (command, words) = commands.in_force_at(index).unwrap_or((self.base.command, idle));
                (StepId { command, tick: index }, words, entities.tick_interval())
            } else {
                break;
            };
            let stepped = self.step(predict, id, words, duration, spawns, entities);
            stepped.inspect_err(|_| self.needs_restore = true)?;
        }
        if self.has_changed && !spawns.is_empty() {
            let members = &self.predicted.members;
            spawns.refuse(|spawn| {
                spawn.step.index(self.by_tick) <= self.head()
                    && !members.iter().rev().any(|member| member.number == spawn.number())
            });
        }
        Ok(())
    }

    /// Fills the subjects from the newest state. Returns how many there are.
    fn fill_subjects(&mut self, entities: Entities<'_>) -> usize {
        let bindings = entities.bindings();
        let generations = |other| entities.generation_at(other, self.predicted.at.tick);
        let members = &self.predicted.members;
        if self.subjects.len() < members.len() {
            self.subjects.resize_with(members.len(), Subject::empty);
        }
        for (index, (subject, member)) in self.subjects.iter_mut().zip(members).enumerate() {
            let bound = member.bound(bindings);
            subject.entity = member.number;
            subject.type_index = bound.index;
            if let Some(words) = self.predicted.newest(index) {
                bound.binding.lend(words, &generations, &mut subject.state);
            }
        }
        members.len()
    }

    /// The tick in which a state falls, and its game time.
    fn place_of(&self, state: &WorldState) -> (u64, Micros) {
        let lead = self.predicted.lead_of(state);
        let ticks = (lead as u64).div_ceil(self.predicted.tick_interval as u64);
        (self.predicted.at.tick + ticks, self.predicted.time_at(lead))
    }

    fn restore(&mut self, hook: &mut PredictHook, spawns: &Spawns, entities: Entities<'_>) -> Result<()> {
        let count = self.fill_subjects(entities);
        let (tick, time) = self.predicted.states.back().map_or((0, 0), |state| self.place_of(state));
        let number = if self.by_tick { self.base.command } else { self.head() };
        let mut step = Step {
            command: &[],
            number,
            duration: 0,
            first_run: false,
            subjects: &mut self.subjects[..count],
            entities,
            controlled: self.predicted.controlled,
            tick: entities.history().tick_settings().to_engine(tick),
            time,
            spawner: Spawner { entities, spawns, births: None, command: number, first_run: false },
        };
        hook(&mut step).map_err(|status| error!(Hook, "the restore hook returned {status} for tick {tick}"))
    }

    fn step(
        &mut self,
        hook: &mut PredictHook,
        id: StepId,
        command: &[u32],
        duration: Micros,
        spawns: &mut Spawns,
        entities: Entities<'_>,
    ) -> Result<()> {
        let bindings = entities.bindings();
        let count = self.fill_subjects(entities);
        let mut after = self.spare_states.pop().unwrap_or_default();
        let Some(before) = self.predicted.states.back() else { return Ok(()) };
        after.words.clone_from(&before.words);
        after.elapsed = before.elapsed + duration;
        // A held command that is late runs in the server's next tick.
        after.tick = if id.tick == 0 { 0 } else { id.tick.max(self.predicted.at.tick + 1) };
        let (tick, time) = self.place_of(&after);
        let id = StepId { tick, ..id };
        let number = id.command;
        self.births.list.clear();
        if count != 0 {
            bindings.command().lend(command, UNCHECKED, &mut self.command);
            self.counts.steps += 1;
            let first_run = id.index(self.by_tick) > self.highest_run.index(self.by_tick);
            let mut step = Step {
                command: self.command.get(),
                number,
                duration,
                first_run,
                subjects: &mut self.subjects[..count],
                entities,
                controlled: self.predicted.controlled,
                tick: entities.history().tick_settings().to_engine(tick),
                time,
                spawner: Spawner {
                    entities,
                    spawns,
                    births: Some(&mut self.births),
                    command: number,
                    first_run,
                },
            };
            hook(&mut step).map_err(|status| {
                error!(Hook, "the prediction hook returned {status} for command {number}")
            })?;
        }
        for (subject, member) in self.subjects.iter().zip(&self.predicted.members) {
            let bound = member.bound(bindings);
            let words = &mut after.words[member.words.clone()];
            let gathered = bound.binding.read_lent(subject.state.get(), words);
            gathered
                .map_err(|error| error.within(format_args!("after predicting entity {}", member.number)))?;
            bound.comparison.follow(&before.words[member.words.clone()], words);
        }
        if !self.births.list.is_empty() {
            self.take_births(id, spawns, &mut after);
        }
        self.predicted.states.push_back(after);
        self.highest_run.command = self.highest_run.command.max(id.command);
        self.highest_run.tick = self.highest_run.tick.max(id.tick);
        Ok(())
    }

    /// Makes members of the spawns of the step that made `state`.
    fn take_births(&mut self, step: StepId, spawns: &mut Spawns, state: &mut WorldState) {
        let members = &mut self.predicted.members;
        for birth in &self.births.list {
            let mut generation = None;
            if birth.is_new {
                spawns.add(birth.number, birth.wire_type, birth.key, step, self.predicted.at.tick);
            } else if members.iter().rev().any(|member| member.number == birth.number) {
                continue;
            } else {
                let Some(spawn) = spawns.repeat(birth.number, step) else { continue };
                generation = spawn.server.map(|server| server.generation);
            }
            let start = state.words.len();
            state.words.extend_from_slice(&self.births.words[birth.words.clone()]);
            members.push(Member {
                number: birth.number,
                wire_type: birth.wire_type,
                generation,
                sees_private: false,
                words: start..state.words.len(),
            });
            self.has_changed = true;
        }
    }
}
