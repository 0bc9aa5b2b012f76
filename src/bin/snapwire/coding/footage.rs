//! A recording read as the changes of each tick, and those changes coded again.

use std::collections::BTreeMap;
use std::path::Path;

use snapwire::{
    Client, ClientConfig, ClientEvent, EffectOptions, Field, Micros, Recipients, ServerConfig, Type, View,
};

use super::pair::Pair;
use crate::demo;
use crate::outcome::Outcome;

/// Recordings do not hold the round trip, which sets the age of baselines. This is a usual one.
pub const ROUND_TRIP: Micros = 60_000;
/// States are sorted by kind only once that is learnt, so training takes short input twice.
/// More would be learnt by heart.
pub const WHOLE_PASSES: usize = 2;

pub fn open(path: &Path) -> Outcome<Client> {
    if demo::is_named(path) {
        // One that cannot be converted either is refused with the reason for that.
        demo::Reading::open(path)?;
        return Err(
            format!("{} is a demo: `snapwire convert` makes a recording of it", path.display()).into()
        );
    }
    let mut config = ClientConfig::default();
    config.recording = Some(path.into());
    config.events_on_arrival = true;
    Ok(Client::new(&config)?)
}

/// The cut or damage found so far.
pub fn fault(client: &Client) -> Outcome<Option<String>> {
    Ok(client.playback()?.fault.as_ref().map(|fault| fault.message().into()))
}

/// A server with the recording's schema and tick rate.
pub fn server_config(client: &Client) -> Outcome<ServerConfig> {
    let mut config = ServerConfig::default();
    let (types, command) = client.types()?;
    config.types = types.into();
    config.command = Some(command.clone());
    config.tick_rate = (1e6 / client.status().tick_interval as f64).clamp(1.0, 1000.0);
    Ok(config)
}

#[derive(Clone, PartialEq)]
pub struct Entity {
    pub type_index: usize,
    generation: u16,
    teleports: u16,
    private: bool,
    pub state: Vec<u8>,
}

impl Entity {
    pub fn is_same(&self, other: &Self) -> bool {
        (self.type_index, self.generation) == (other.type_index, other.generation)
    }
}

pub struct Effect {
    pub type_index: usize,
    private: bool,
    pub state: Vec<u8>,
}

#[derive(Default)]
pub struct Tick {
    pub time: Micros,
    /// `None` is an entity that has gone.
    pub changes: BTreeMap<u32, Option<Entity>>,
    /// Those that arrived with it.
    pub effects: Vec<Effect>,
}

impl Tick {
    /// Its records and effects.
    pub fn states(&self) -> usize {
        self.changes.len() + self.effects.len()
    }
}

pub struct Footage {
    pub client: Client,
    types: Vec<Type>,
    held: BTreeMap<u32, Entity>,
    /// The tick being gathered, with its number. It ends when a later one arrives.
    open: Option<(u64, Tick)>,
    /// In a whole world: the one entity of each type that is seen privately.
    owned: BTreeMap<usize, u32>,
}

impl Footage {
    pub fn new(client: Client) -> Outcome<Self> {
        let types = client.types()?.0.into();
        Ok(Self { client, types, held: BTreeMap::new(), open: None, owned: BTreeMap::new() })
    }

    /// The first tick has every entity in view.
    pub fn next_tick(&mut self) -> Outcome<Option<Tick>> {
        let mut new_level = false;
        let mut effects = Vec::new();
        while let Some(arrival) = self.client.step()? {
            while let Some(event) = self.client.poll()? {
                new_level |= event == ClientEvent::Level;
                if let ClientEvent::Effect { type_index, .. } = event {
                    effects.push(self.read_effect(type_index)?);
                }
            }
            if arrival.tick == 0 {
                continue;
            }
            let mut entities = arrival.slots;
            // A keyframe or a level changes entities that no datagram names.
            let follows = self.open.as_ref().is_some_and(|(tick, _)| arrival.elapsed_ticks <= tick + 1);
            if std::mem::take(&mut new_level) || !follows {
                entities = self.held.keys().copied().collect();
                self.client.entities()?.for_each_latest(|entity| entities.push(entity));
            }
            let ended = self.open.take_if(|(tick, _)| *tick < arrival.elapsed_ticks);
            let fresh = (arrival.elapsed_ticks, Tick { time: arrival.time, ..Tick::default() });
            let (number, mut tick) = self.open.take().unwrap_or(fresh);
            for entity in entities {
                let occupant = self.read(entity)?;
                if occupant.as_ref() != self.held.get(&entity) {
                    match &occupant {
                        Some(occupant) => self.held.insert(entity, occupant.clone()),
                        None => self.held.remove(&entity),
                    };
                    tick.changes.insert(entity, occupant);
                }
            }
            tick.effects.append(&mut effects);
            self.open = Some((number, tick));
            if let Some((_, tick)) = ended {
                return Ok(Some(tick));
            }
        }
        Ok(self.open.take().map(|(_, tick)| tick))
    }

    fn read_effect(&self, type_index: usize) -> Outcome<Effect> {
        let declared = &self.types[type_index];
        let state = self.client.event_data().to_vec();
        // An event does not say who it was for, but private fields that were not sent have their defaults.
        let is_set = |field: &Field| {
            let default = |at: usize| declared.defaults.as_ref().map_or(0, |defaults| defaults[at]);
            (field.offset..field.offset + field.count * field.scalar.size())
                .any(|at| state[at] != default(at))
        };
        let has_private = declared.fields.iter().filter(|field| field.private).any(is_set);
        Ok(Effect { type_index, private: has_private && !self.client.playback()?.whole_world, state })
    }

    fn read(&mut self, entity: u32) -> Outcome<Option<Entity>> {
        let entities = self.client.entities()?;
        let Ok(info) = entities.latest(entity, None) else { return Ok(None) };
        let mut state = vec![0; self.types[info.type_index].size];
        entities.latest(entity, Some(&mut state))?;
        // A server records every private field, but sends a client few of them.
        let whole_world = self.client.playback()?.whole_world;
        let private =
            info.private && (!whole_world || *self.owned.entry(info.type_index).or_insert(entity) == entity);
        let type_index = info.type_index;
        let generation = info.generation;
        let teleports = info.teleports;
        Ok(Some(Entity { type_index, generation, teleports, private, state }))
    }
}

/// Sends ticks from a server to a client again, to count their bytes or to learn from them.
pub struct MatchEncoder {
    pub pair: Pair,
    /// What was last staged for each entity, without its state.
    held: BTreeMap<u32, Entity>,
}

impl MatchEncoder {
    pub fn new(config: ServerConfig) -> Outcome<Self> {
        Ok(Self { pair: Pair::new(config, ROUND_TRIP)?, held: BTreeMap::new() })
    }

    /// Its server trains only when told to. Left to itself, it would start afresh wherever the matches differ.
    pub fn for_training(config: ServerConfig) -> Outcome<Self> {
        let mut encoder = Self::new(config)?;
        encoder.pair.server.train_now();
        Ok(encoder)
    }

    /// Empties the world, for another recording.
    pub fn clear(&mut self) -> Outcome {
        self.pair.time = None;
        for entity in std::mem::take(&mut self.held).into_keys() {
            self.pair.server.remove(entity)?;
        }
        Ok(())
    }

    /// Makes a tick's changes without sending them, and leaves out its effects.
    pub fn stage(&mut self, tick: &Tick) -> Outcome {
        let id = self.pair.id()?;
        let server = &mut self.pair.server;
        for (&entity, occupant) in &tick.changes {
            let mut before = self.held.remove(&entity);
            if before.take_if(|before| occupant.as_ref().is_none_or(|now| !now.is_same(before))).is_some() {
                server.remove(entity)?;
            }
            let Some(occupant) = occupant else { continue };
            server.set(entity, occupant.type_index, &occupant.state)?;
            if before.as_ref().is_some_and(|before| before.teleports != occupant.teleports) {
                server.teleport(entity)?;
            }
            if before.is_some_and(|before| before.private) != occupant.private {
                server.set_view(
                    entity,
                    id,
                    if occupant.private { View::Private } else { View::default() },
                )?;
            }
            self.held.insert(entity, Entity { state: Vec::new(), ..*occupant });
        }
        Ok(())
    }

    pub fn send(&mut self, tick: &Tick) -> Outcome {
        self.stage(tick)?;
        for effect in &tick.effects {
            let mut options = EffectOptions::default();
            options.with_private = effect.private;
            self.pair.server.send_effect_with(Recipients::All, options, effect.type_index, &effect.state)?;
        }
        self.pair.commit(tick.time)
    }

    pub fn snapshot_bytes(&self) -> Outcome<u64> {
        Ok(self.pair.server.stats(self.pair.id()?)?.snapshot_bytes)
    }
}
