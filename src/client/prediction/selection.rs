//! Which entities are predicted, and the server tick that they all start from.

use super::predicted_set::SetRules;
use super::set_request::SetRequests;
use super::spawns::Spawns;
use crate::client::replica::Entities;
use crate::protocol::MAX_PREDICTED;
use crate::protocol::header::Controlled;
use crate::protocol::timeline::TickTime;
use crate::schema::Number;
use crate::time::{Micros, SECOND};

/// How long to wait for a tick with the whole set. After that, what is missing keeps its own prediction.
const PATIENCE: Micros = SECOND;
/// A member leaves at this many times the radius, so that one on the edge does not switch back and forth.
const LEAVING_RADIUS: f64 = 1.25;

/// The server tick that prediction starts from.
#[derive(Clone, Copy, Default)]
pub struct Rollback {
    pub at: TickTime,
    /// The last command that the server had applied by then.
    pub command: u64,
    pub controlled: Controlled,
    /// Whether all that the server was asked to keep together has arrived, and which request that was.
    is_consistent: bool,
    serial: Option<u16>,
}

/// Where a type keeps its position.
#[derive(Clone, Copy)]
struct PositionField {
    first_word: usize,
    stride: usize,
    count: usize,
    number: Number,
    /// Whether the radius takes entities of this type.
    is_taken: bool,
}

#[derive(Default)]
pub struct Selection {
    rollback: Rollback,
    /// In rising order, without the controlled ones.
    members: Vec<u32>,
    /// Whether a chosen entity could not join, for want of its state at the rollback tick.
    has_waiting: bool,
    /// The newest rollback tick at which nothing was chosen.
    idle_at: u64,
    requests: SetRequests,

    /// The listed ones have a distance of -1.
    chosen: Vec<(f64, u32)>,
    positions: Vec<Option<PositionField>>,
    centres: Vec<[f64; 3]>,
}

impl Selection {
    #[inline]
    pub fn rollback(&self) -> &Rollback {
        &self.rollback
    }

    pub fn members(&self) -> &[u32] {
        &self.members
    }

    #[inline]
    pub fn requests(&mut self) -> &mut SetRequests {
        &mut self.requests
    }

    /// The server keeps its request, so that is kept too.
    pub fn reset(&mut self) {
        self.rollback = Rollback::default();
        self.members.clear();
        self.has_waiting = false;
        self.idle_at = 0;
        self.requests.want(std::iter::empty());
    }

    /// Whether the client has an entity's true state at the rollback tick, or knows that it was not in view.
    pub fn is_exact(&self, entity: u32, entities: Entities<'_>) -> bool {
        self.is_exact_at(&self.rollback, entity, entities)
    }

    fn is_exact_at(&self, rollback: &Rollback, entity: u32, entities: Entities<'_>) -> bool {
        let tick = rollback.at.tick;
        entities.version(entity, tick).is_none_or(|(entry, _)| entities.known_through(entry) >= tick)
            || rollback.serial.is_some_and(|serial| self.requests.covers(serial, entity))
    }

    /// Whether no consistent tick has come for so long that it is no use waiting for one.
    fn is_starved(&self, entities: Entities<'_>) -> bool {
        let history = entities.history();
        let ticks = history.command_ack().tick.saturating_sub(history.consistent().tick.max(self.idle_at));
        ticks as Micros * entities.tick_interval() > PATIENCE
    }

    /// Moves on to the newest tick for which the set is known, if there is one. Returns whether there was.
    pub fn advance(&mut self, entities: Entities<'_>, rules: &SetRules, spawns: &Spawns) -> bool {
        let history = entities.history();
        let ack = history.command_ack();
        let consistent = history.consistent();
        let rollback_to = |tick: u64, command: u64| Rollback {
            at: TickTime { tick, time: history.timeline().time_of(tick), ..history.newest() },
            command,
            controlled: ack.controlled,
            is_consistent: tick == consistent.tick,
            serial: consistent.serial.filter(|_| tick == consistent.tick),
        };
        let held = &self.rollback;
        if ack.tick > held.at.tick {
            let newest = rollback_to(ack.tick, ack.command);
            let mut predicted = self.members.iter().copied().chain(spawns.server_entities());
            // Waiting must not use up the steps that the player's own commands need.
            let is_urgent = ack.command.saturating_sub(held.command) > rules.max_replay as u64 / 2;
            if predicted.all(|entity| self.is_exact_at(&newest, entity, entities))
                || (!newest.is_consistent && (is_urgent || self.is_starved(entities)))
            {
                self.rollback = newest;
                return true;
            }
        }
        let has_completed = consistent.tick == held.at.tick && !held.is_consistent && self.has_waiting;
        let is_usable =
            (consistent.tick > held.at.tick || has_completed) && consistent.tick >= history.horizon();
        if is_usable {
            self.rollback = rollback_to(consistent.tick, consistent.command);
        }
        is_usable
    }

    /// Applies the rules at the rollback tick. `view_tick` is the tick that is drawn.
    pub fn choose(&mut self, entities: Entities<'_>, rules: &SetRules, spawns: &Spawns, view_tick: u64) {
        let tick = self.rollback.at.tick;
        if !self.requests.wants_any() {
            self.idle_at = tick;
        }
        let mut chosen = std::mem::take(&mut self.chosen);
        chosen.clear();
        let listed = rules.entities.iter().filter(|&&entity| self.is_eligible(entity, entities));
        chosen.extend(listed.map(|&entity| (-1.0, entity)));
        if rules.radius > 0.0 {
            self.add_near(entities, rules, &mut chosen);
        }
        if chosen.len() > MAX_PREDICTED {
            chosen.select_nth_unstable_by(MAX_PREDICTED, |a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
            chosen.truncate(MAX_PREDICTED);
        }
        chosen.sort_unstable_by_key(|&(_, entity)| entity);
        self.requests.want(chosen.iter().map(|&(_, entity)| entity).chain(spawns.server_entities()));

        let is_starved = self.is_starved(entities);
        let count = chosen.len();
        chosen.retain(|&(_, entity)| {
            // Until the view reaches a birth, the number may still show an earlier entity.
            let is_drawn = entities.is_same_at(entity, view_tick.min(tick), tick);
            is_drawn && (self.is_member(entity) || is_starved || self.is_exact(entity, entities))
        });
        self.has_waiting = chosen.len() < count;
        self.members.clear();
        self.members.extend(chosen.iter().map(|&(_, entity)| entity));
        self.chosen = chosen;
    }

    fn is_member(&self, entity: u32) -> bool {
        self.members.binary_search(&entity).is_ok()
    }

    /// A send interval keeps states back, so such an entity's true state at a tick is never known.
    fn is_eligible(&self, entity: u32, entities: Entities<'_>) -> bool {
        let version = entities.version(entity, self.rollback.at.tick);
        version.is_some_and(|(entry, bound)| entities.has_every_tick(entry, bound))
            && !self.rollback.controlled.entities().contains(&entity)
    }

    fn add_near(&mut self, entities: Entities<'_>, rules: &SetRules, chosen: &mut Vec<(f64, u32)>) {
        self.find_position_fields(entities, rules);
        let mut centres = std::mem::take(&mut self.centres);
        centres.clear();
        let controlled = self.rollback.controlled.entities().iter();
        centres.extend(controlled.filter_map(|&entity| Some(self.position(entity, entities)?.0)));
        entities.history().store().entity_set().for_each(|entity| {
            let Some((position, true)) = self.position(entity, entities) else { return };
            let squared_to =
                |centre: &[f64; 3]| (0..3).map(|axis| (centre[axis] - position[axis]).powi(2)).sum();
            let Some(distance) = centres.iter().map(squared_to).reduce(f64::min).map(f64::sqrt) else {
                return;
            };
            let is_near = distance <= rules.radius
                || (distance <= rules.radius * LEAVING_RADIUS && self.is_member(entity));
            if is_near && rules.entities.binary_search(&entity).is_err() && self.is_eligible(entity, entities)
            {
                chosen.push((distance, entity));
            }
        });
        self.centres = centres;
    }

    fn find_position_fields(&mut self, entities: Entities<'_>, rules: &SetRules) {
        let bindings = entities.bindings();
        let layouts = bindings.protocol().schema.entities.iter().enumerate();
        self.positions.clear();
        self.positions.extend(layouts.map(|(wire_type, layout)| {
            let own_type = bindings.bound(wire_type)?.index as u32;
            let (field, first_word) =
                layout.find(&rules.position).filter(|(field, _)| field.is_position())?;
            Some(PositionField {
                first_word,
                stride: field.stride(),
                count: field.count,
                number: Number::of(field),
                is_taken: rules.types.is_empty() || rules.types.contains(&(own_type as usize)),
            })
        }));
    }

    /// An entity's position at the rollback tick, and whether the radius takes its type.
    fn position(&self, entity: u32, entities: Entities<'_>) -> Option<([f64; 3], bool)> {
        let (entry, _) = entities.version(entity, self.rollback.at.tick)?;
        let field = self.positions[entry.codec_layout.type_index()]?;
        let mut position = [0.0; 3];
        entities.with_words(entry, |words| {
            for (axis, value) in position[..field.count].iter_mut().enumerate() {
                *value = field.number.value(words, field.first_word + axis * field.stride);
            }
        });
        Some((position, field.is_taken))
    }
}
