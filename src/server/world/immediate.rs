//! For engines that submit their whole world in each tick: finds the entities that they have left out, and whom they
//! have submitted the others for.

use super::store::VersionStore;
use crate::entity_map::EntityMap;
use crate::server::client_id::ClientId;
use crate::visibility::Scene;

#[derive(Default)]
struct Submissions {
    /// Whether it was set in this tick.
    is_set: bool,
    /// The clients that it was submitted for in this tick.
    clients: Vec<ClientId>,
    /// Whether its audience is that of the last tick's submissions, which ends with that tick.
    had_clients: bool,
}

#[derive(Default)]
pub struct ImmediateMode {
    by_entity: EntityMap<Submissions>,
    /// Those that are yet to be given out, once the tick's sweep has begun.
    unset: Vec<u32>,
    is_sweeping: bool,
}

impl ImmediateMode {
    pub fn is_set(&self, entity: u32) -> bool {
        self.by_entity.get(entity).is_some_and(|submissions| submissions.is_set)
    }

    pub fn note_set(&mut self, entities: impl Iterator<Item = u32>) {
        for entity in entities {
            self.by_entity.get_or_insert_with(entity, Submissions::default).is_set = true;
        }
    }

    /// The entity has been set in this tick.
    pub fn note_client(&mut self, entity: u32, client: ClientId) {
        self.by_entity[entity].clients.push(client);
    }

    /// The engine has chosen an audience, which lasts until a submission replaces it.
    pub fn note_audience(&mut self, entity: u32) {
        if let Some(submissions) = self.by_entity.get_mut(entity) {
            submissions.had_clients = false;
        }
    }

    /// What was submitted of a destroyed entity does not count for the next of its number.
    pub fn note_destroyed(&mut self, entity: u32) {
        if let Some(submissions) = self.by_entity.get_mut(entity) {
            submissions.is_set = false;
            submissions.clients.clear();
            submissions.had_clients = false;
        }
    }

    /// Call it until it gives `None`, which ends the tick. A finished entity is left to end by itself.
    #[inline(never)]
    pub fn next_unset(&mut self, store: &mut VersionStore, scene: &mut Scene) -> Option<u32> {
        if !std::mem::replace(&mut self.is_sweeping, true) {
            self.sweep(scene);
            let (variants, pool) = store.variants_mut();
            variants.drop_unset(pool);
        }
        while let Some(entity) = self.unset.pop() {
            self.by_entity.remove(entity);
            if store.staged(entity).is_some_and(|staged| !staged.is_finished) {
                return Some(entity);
            }
        }
        self.is_sweeping = false;
        None
    }

    fn sweep(&mut self, scene: &mut Scene) {
        for (entity, submissions) in self.by_entity.iter_mut() {
            let has_clients = !submissions.clients.is_empty();
            if !std::mem::take(&mut submissions.is_set) {
                self.unset.push(entity);
            } else if std::mem::replace(&mut submissions.had_clients, has_clients) || has_clients {
                scene.set_audience(entity, submissions.clients.drain(..).map(|client| client.0), false);
            }
        }
    }
}
