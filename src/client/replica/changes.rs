//! The entities whose records the engine has yet to be told of, for one that asks what has changed.

use super::store::EntityStore;

/// The list may grow by this much, and to twice its size, before it is tidied.
const SPARE: usize = 4096;

#[derive(Default)]
pub struct UnlistedChanges {
    /// Each an entity, and a tick at which it changed.
    changes: Vec<(u32, u64)>,
    tidied_length: usize,
}

impl UnlistedChanges {
    /// Notes every record that a store has.
    pub fn add_all(&mut self, store: &EntityStore) {
        store.entity_set().for_each(|entity| {
            self.changes.extend(store.chain(entity).map(|entry| (entity, entry.tick)));
        });
    }

    /// Notes that all entities of a store are gone, and with them the meaning of the ticks noted so far.
    pub fn on_cleared(&mut self, store: &EntityStore) {
        self.add_all(store);
        self.tidy(u64::MAX);
    }

    pub fn add(&mut self, entity: u32, tick: u64, horizon: u64) {
        self.changes.push((entity, tick));
        if self.changes.len() > 2 * self.tidied_length + SPARE {
            self.tidy(horizon);
        }
    }

    /// Keeps one change for each entity of those that are too old to be read.
    fn tidy(&mut self, horizon: u64) {
        for (_, tick) in self.changes.iter_mut().filter(|(_, tick)| *tick < horizon) {
            *tick = 0;
        }
        self.changes.sort_unstable();
        self.changes.dedup();
        self.tidied_length = self.changes.len();
    }

    /// Gives `list` each entity that has changed through `tick`, in rising order, and forgets those that it takes.
    pub fn take(&mut self, tick: u64, mut list: impl FnMut(u32) -> bool) {
        self.changes.sort_unstable();
        let mut last = None;
        let mut is_taken = false;
        self.changes.retain(|&(entity, changed_at)| {
            if changed_at <= tick && last.replace(entity) != Some(entity) {
                is_taken = list(entity);
            }
            changed_at > tick || !is_taken
        });
        self.tidied_length = self.changes.len();
    }
}
