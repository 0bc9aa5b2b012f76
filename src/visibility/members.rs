//! The entities in each cluster.

use super::work;
use crate::bits::set_bits;
use crate::entity_map::{EntityMap, IntegerMap};
use std::collections::hash_map::Entry;

/// A list with room for no more than this is never shrunk.
const SMALL_LIST: usize = 256;

#[derive(Clone, Copy)]
pub struct Member {
    pub entity: u32,
    /// Its area, if it has exactly one, as most have. That spares the door test a look-up.
    pub only_area: Option<u32>,
}

#[derive(Default)]
pub struct Members {
    /// For each cluster that has any, in no order.
    lists: EntityMap<Vec<Member>>,
    /// One bit for each cluster that has any.
    occupied: Vec<u64>,
    /// For a cluster and an entity, the index in that cluster's list.
    indices: IntegerMap<(u32, u32), u32>,
    /// Emptied lists, whose memory the next cluster takes.
    spare: Vec<Vec<Member>>,
}

impl Members {
    pub fn new(cluster_count: usize) -> Self {
        Self { occupied: vec![0; cluster_count.div_ceil(64)], ..Self::default() }
    }

    /// Does nothing if the entity is there already.
    pub fn insert(&mut self, cluster: u32, member: Member) {
        work::count(1);
        let Entry::Vacant(index) = self.indices.entry((cluster, member.entity)) else { return };
        let list = self.lists.get_or_insert_with(cluster, || self.spare.pop().unwrap_or_default());
        index.insert(list.len() as u32);
        list.push(member);
        self.occupied[cluster as usize / 64] |= 1 << (cluster % 64);
    }

    pub fn remove(&mut self, cluster: u32, entity: u32) {
        work::count(1);
        let Some(index) = self.indices.remove(&(cluster, entity)) else { return };
        let list = &mut self.lists[cluster];
        list.swap_remove(index as usize);
        if let Some(moved) = list.get(index as usize) {
            self.indices.insert((cluster, moved.entity), index);
        }
        // A crowd that passes through must not leave its size behind in every cluster.
        if list.capacity() > SMALL_LIST.max(8 * list.len()) {
            list.shrink_to(SMALL_LIST.max(2 * list.len()));
        }
        if list.is_empty() {
            self.spare.extend(self.lists.remove(cluster));
            self.occupied[cluster as usize / 64] &= !(1 << (cluster % 64));
        }
    }

    /// Takes the clusters that have no entities out of `seen`.
    pub fn keep_occupied(&self, seen: &mut [u64]) {
        for (seen, occupied) in seen.iter_mut().zip(&self.occupied) {
            *seen &= occupied;
        }
    }

    /// Calls `each` with the list of every cluster that is `seen` and not yet `scanned`, and marks it scanned.
    /// The clusters seen are all occupied.
    #[inline(always)]
    pub fn scan(&self, seen: &[u64], scanned: &mut Vec<u64>, mut each: impl FnMut(&[Member])) {
        scanned.resize(seen.len(), 0);
        for (index, (&seen, scanned)) in seen.iter().zip(scanned).enumerate() {
            for bit in set_bits(seen & !*scanned) {
                each(&self.lists[(64 * index + bit) as u32]);
            }
            *scanned |= seen;
        }
    }
}
