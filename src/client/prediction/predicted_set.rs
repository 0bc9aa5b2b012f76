//! The engine's choice of what to predict beside the controlled entities.

use crate::error::{Result, ensure};
use crate::protocol::MAX_PREDICTED;
use crate::protocol::commands::MAX_PENDING_COMMANDS;
use crate::schema::Type;
use crate::settings::check_range;

/// The entities that a client predicts beside those it controls. Start from [`PredictedSet::default`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct PredictedSet<'a> {
    /// These, in any order, while they are in view.
    pub entities: &'a [u32],
    /// Also those within this distance of a controlled entity, until they are a quarter further. 0 for none.
    pub radius: f64,
    /// With a radius: the name of the field that holds an entity's position, in up to three numbers.
    pub position: &'a str,
    /// With a radius: the indices of the types that it takes. Empty for all that have the field.
    pub types: &'a [usize],
    /// With held commands, makes one step for each server tick rather than for each command.
    pub by_tick: bool,
    /// The most steps by which prediction runs ahead of the server's state, and so in one replay. 1 to 1,024.
    pub max_replay: u32,
}

impl Default for PredictedSet<'_> {
    fn default() -> Self {
        Self { entities: &[], radius: 0.0, position: "", types: &[], by_tick: false, max_replay: 256 }
    }
}

impl PredictedSet<'_> {
    /// `types` are the client's, or empty while it has yet to learn them.
    pub(in crate::client) fn check(&self, types: &[Type]) -> Result<()> {
        let count = self.entities.len();
        ensure!(count <= MAX_PREDICTED, Limit, "{count} entities are listed; the limit is {MAX_PREDICTED}");
        check_range("radius", self.radius, 0.0..=f64::INFINITY)?;
        check_range("max_replay", self.max_replay, 1..=MAX_PENDING_COMMANDS as u32)?;
        if self.radius == 0.0 {
            return Ok(());
        }
        ensure!(!self.position.is_empty(), Argument, "a radius needs the name of a position field");
        let name = self.position.escape_debug();
        let has_position =
            |own: &Type| own.fields.iter().any(|it| it.name == self.position && it.is_position());
        ensure!(
            types.is_empty() || types.iter().any(has_position),
            Argument,
            "no type has a field '{name}' of one to three numbers"
        );
        for &index in self.types.iter().filter(|_| !types.is_empty()) {
            ensure!(
                types.get(index).is_some_and(has_position),
                Argument,
                "there is no type {index} with a field '{name}' of one to three numbers"
            );
        }
        Ok(())
    }
}

/// A [`PredictedSet`] as the client keeps it.
pub struct SetRules {
    /// Whether the engine has given one.
    pub is_used: bool,
    /// In rising order.
    pub entities: Vec<u32>,
    pub radius: f64,
    pub position: String,
    pub types: Vec<usize>,
    pub by_tick: bool,
    pub max_replay: usize,
}

impl Default for SetRules {
    fn default() -> Self {
        Self {
            is_used: false,
            entities: Vec::new(),
            radius: 0.0,
            position: String::new(),
            types: Vec::new(),
            by_tick: false,
            max_replay: MAX_PENDING_COMMANDS,
        }
    }
}

impl SetRules {
    /// Keeps its memory, since an engine may do this in every frame.
    pub fn replace(&mut self, set: &PredictedSet<'_>) {
        self.is_used = true;
        set.entities.clone_into(&mut self.entities);
        self.entities.sort_unstable();
        self.entities.dedup();
        self.radius = set.radius;
        set.position.clone_into(&mut self.position);
        set.types.clone_into(&mut self.types);
        self.by_tick = set.by_tick;
        self.max_replay = set.max_replay as usize;
    }
}
