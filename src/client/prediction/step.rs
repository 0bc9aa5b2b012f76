//! What the engine's hooks are given.

use std::ops::Range;

use super::spawns::Spawns;
use crate::aligned::AlignedBytes;
use crate::client::replica::Entities;
use crate::error::{Result, ensure, error};
use crate::protocol::MAX_SPAWNS;
use crate::schema::SpawnKey;
use crate::time::Micros;

/// One command to apply to the predicted entities. For the restore hook, the states to go back to.
#[non_exhaustive]
pub struct Step<'a> {
    /// The engine's command struct, as the server will see it. It is empty for the restore hook.
    pub command: &'a [u8],
    /// The command's number.
    pub number: u64,
    /// The time that it covers.
    pub duration: Micros,
    /// False in a replay, when sounds and effects should not fire again.
    pub first_run: bool,
    /// The controlled entities in rising order, then the rest of the predicted set, then the predicted spawns.
    pub subjects: &'a mut [Subject],
    /// Every entity as the server last sent it.
    pub entities: Entities<'a>,
    /// How many of the subjects the client controls.
    pub controlled: usize,
    /// The server tick whose states this step makes. It is an estimate unless commands are held.
    pub tick: u64,
    /// The game time at the step's end.
    pub time: Micros,
    pub(crate) spawner: Spawner<'a>,
}

impl Step<'_> {
    /// Makes an entity that the server is expected to make too, with the same values in its
    /// [key fields](crate::Field::spawn_key). `state` is the entity at this step's end. Call it in replays too.
    ///
    /// Returns its number, which is the same in a replay.
    pub fn spawn(&mut self, type_index: usize, state: &[u8]) -> Result<u32> {
        self.spawner.spawn(type_index, state)
    }
}

/// A predicted entity within a [`Step`].
pub struct Subject {
    pub(super) entity: u32,
    pub(super) type_index: usize,
    pub(super) state: AlignedBytes,
}

impl Subject {
    pub(super) fn empty() -> Self {
        Self { entity: 0, type_index: 0, state: AlignedBytes::default() }
    }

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

/// Applies one command, or restores. An error is the engine's own status, which fails the call that ran the hook.
pub type PredictHook = Box<dyn FnMut(&mut Step<'_>) -> Result<(), i32> + Send>;

/// A spawn of the running step.
pub struct Birth {
    pub number: u32,
    pub wire_type: usize,
    pub key: SpawnKey,
    /// Whether no earlier run has made it.
    pub is_new: bool,
    pub words: Range<usize>,
}

/// The spawns of the running step. They count only if it succeeds.
#[derive(Default)]
pub struct Births {
    pub list: Vec<Birth>,
    pub words: Vec<u32>,
}

pub struct Spawner<'a> {
    pub(super) entities: Entities<'a>,
    pub(super) spawns: &'a Spawns,
    /// `None` for the restore hook.
    pub(super) births: Option<&'a mut Births>,
    pub(super) command: u64,
    pub(super) first_run: bool,
}

impl Spawner<'_> {
    pub fn spawn(&mut self, type_index: usize, state: &[u8]) -> Result<u32> {
        let births = self.births.as_mut().ok_or_else(|| error!(State, "a restore hook cannot spawn"))?;
        let bindings = self.entities.bindings();
        let (wire_type, bound) = bindings
            .find(type_index)
            .ok_or_else(|| error!(Argument, "there is no type {type_index} that the server has too"))?;
        let layout = &bindings.protocol().schema.entities[wire_type];
        ensure!(bound.comparison.has_key(), Schema, "type '{}' has no spawn key", layout.name());
        bound.binding.check_size(state.len())?;
        let start = births.list.last().map_or(0, |birth| birth.words.end);
        births.words.truncate(start);
        births.words.extend_from_slice(&layout.defaults);
        bound.binding.read_struct(state, &mut births.words[start..])?;
        bound
            .binding
            .links
            .link(None, &mut births.words[start..], &|other| self.entities.generation_at(other, u64::MAX));
        let key = bound.comparison.key(&births.words[start..]);
        ensure!(
            !births.list.iter().any(|birth| (birth.wire_type, birth.key) == (wire_type, key)),
            Value,
            "this step has made a '{}' with that key already",
            layout.name()
        );

        // A narrow key may come round while its last spawn lives. A new command then means a new spawn.
        let earlier =
            self.spawns.find(wire_type, key).filter(|it| !self.first_run || it.step.command == self.command);
        let number = match earlier {
            Some(spawn) => spawn.number(),
            None => self
                .spawns
                .next_number(births.list.iter().filter(|birth| birth.is_new).count())
                .ok_or_else(|| error!(Limit, "a client predicts at most {MAX_SPAWNS} spawns at once"))?,
        };
        let words = start..births.words.len();
        births.list.push(Birth { number, wire_type, key, is_new: earlier.is_none(), words });
        Ok(number)
    }
}
