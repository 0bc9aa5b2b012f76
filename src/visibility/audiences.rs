//! Which clients each entity may be shown to, filed by client so that a query tests 64 entities at a time.

use super::work;
use crate::entity_map::{EntityMap, IntegerMap};
use crate::entity_set::EntitySet;

#[derive(Default)]
pub struct Audiences {
    /// The entities that are shown only to the clients that they name. The rest are shown to all others.
    exclusive: EntitySet,
    /// For each client, the entities that name it, if any do.
    naming: IntegerMap<u64, EntitySet>,
    /// For each entity that names any, its clients in rising order.
    named: EntityMap<Vec<u64>>,
    /// Empty, and kept for their memory.
    spare_sets: Vec<EntitySet>,
    spare_lists: Vec<Vec<u64>>,
}

impl Audiences {
    /// Shows an entity only to `clients`, or if `excluded` to all but them.
    pub fn set(&mut self, entity: u32, clients: impl Iterator<Item = u64>, excluded: bool) {
        self.exclusive.set(entity, !excluded);
        let before = self.named.remove(entity).unwrap_or_default();
        let mut after = self.spare_lists.pop().unwrap_or_default();
        after.extend(clients);
        after.sort_unstable();
        after.dedup();
        if before != after {
            for &client in before.iter().filter(|client| after.binary_search(client).is_err()) {
                self.unname(client, entity);
            }
            for &client in after.iter().filter(|client| before.binary_search(client).is_err()) {
                self.name(client, entity);
            }
        }
        self.recycle(before);
        if after.is_empty() {
            self.recycle(after);
        } else {
            self.named.get_or_insert_with(entity, || after);
        }
    }

    fn name(&mut self, client: u64, entity: u32) {
        work::count(1);
        self.naming.entry(client).or_insert_with(|| self.spare_sets.pop().unwrap_or_default()).insert(entity);
    }

    fn unname(&mut self, client: u64, entity: u32) {
        work::count(1);
        let naming = self.naming.get_mut(&client).expect("the entity names the client");
        naming.remove(entity);
        if naming.is_empty() {
            self.spare_sets.extend(self.naming.remove(&client));
        }
    }

    fn recycle(&mut self, mut clients: Vec<u64>) {
        if clients.capacity() > 0 {
            clients.clear();
            self.spare_lists.push(clients);
        }
    }

    /// Shows an entity to all.
    #[inline]
    pub fn reset(&mut self, entity: u32) {
        if !self.exclusive.is_empty() || !self.naming.is_empty() {
            self.set(entity, std::iter::empty(), true);
        }
    }

    /// What a client may not see; `None` if that is sure to be nothing.
    #[inline(always)]
    pub fn barred(&self, client: u64) -> Option<Barred<'_>> {
        let naming = self.naming.get(&client);
        (naming.is_some() || !self.exclusive.is_empty())
            .then_some(Barred { exclusive: &self.exclusive, naming })
    }
}

/// The entities whose audience lacks one client.
#[derive(Clone, Copy)]
pub struct Barred<'a> {
    exclusive: &'a EntitySet,
    naming: Option<&'a EntitySet>,
}

impl Barred<'_> {
    /// Being named lets the client see an exclusive entity, and bars it from any other.
    #[inline(always)]
    pub fn word(self, word: u32) -> u64 {
        self.exclusive.word(word) ^ self.naming.map_or(0, |naming| naming.word(word))
    }
}
