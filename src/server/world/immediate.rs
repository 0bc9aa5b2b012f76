//! For engines that submit their whole world in each tick: finds the entities that they have left out.

use super::store::VersionStore;
use crate::entity_map::EntityMap;

#[derive(Default)]
pub struct ImmediateMode {
    /// Whether each entity that has been set was set in this tick.
    is_set: EntityMap<bool>,
    /// Those that are yet to be given out, once the tick's sweep has begun.
    unset: Vec<u32>,
    is_sweeping: bool,
}

impl ImmediateMode {
    pub fn note_set(&mut self, entities: impl Iterator<Item = u32>) {
        for entity in entities {
            *self.is_set.get_or_insert_with(entity, || true) = true;
        }
    }

    /// Call it until it gives `None`, which ends the tick. A finished entity is left to end by itself.
    #[inline(never)]
    pub fn next_unset(&mut self, store: &mut VersionStore) -> Option<u32> {
        if !std::mem::replace(&mut self.is_sweeping, true) {
            for (entity, is_set) in self.is_set.iter_mut() {
                if !std::mem::take(is_set) {
                    self.unset.push(entity);
                }
            }
            let (variants, pool) = store.variants_mut();
            variants.drop_unset(pool);
        }
        while let Some(entity) = self.unset.pop() {
            self.is_set.remove(entity);
            if store.staged(entity).is_some_and(|staged| !staged.is_finished) {
                return Some(entity);
            }
        }
        self.is_sweeping = false;
        None
    }
}
