//! Maps from entity numbers, whose memory follows their members and not the numbers that those have.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};

/// Hashes integers that the engine picked, with no random state: that would need a thread-local.
#[derive(Default)]
pub struct IntegerHasher(u64);

impl Hasher for IntegerHasher {
    fn write(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            self.write_u64(byte.into());
        }
    }

    #[inline]
    fn write_u32(&mut self, value: u32) {
        self.write_u64(value.into());
    }

    #[inline]
    fn write_u64(&mut self, value: u64) {
        let mixed = (self.0 ^ value).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        self.0 = mixed ^ mixed >> 32;
    }

    #[inline]
    fn finish(&self) -> u64 {
        self.0
    }
}

pub type IntegerMap<K, V> = HashMap<K, V, BuildHasherDefault<IntegerHasher>>;

/// What an [`EntityIndex`] gives for a number that it lacks. No vector reaches it, so it needs no test of its own.
pub const NO_INDEX: u32 = u32::MAX;

/// An index into some vector for each of some entities.
pub trait Index: Default {
    /// [`NO_INDEX`] if it has none.
    fn get(&self, entity: u32) -> u32;
    /// [`NO_INDEX`] removes the entity.
    fn set(&mut self, entity: u32, index: u32);
}

#[derive(Clone, Copy)]
struct Slot {
    entity: u32,
    index: u32,
}

const EMPTY: Slot = Slot { entity: u32::MAX, index: NO_INDEX };

/// Open addressing, at most half full. A look-up takes a third of the instructions of the standard map's.
pub struct HashedIndex {
    slots: Vec<Slot>,
    /// Turns a hash into a place.
    shift: u32,
    count: usize,
}

impl Default for HashedIndex {
    fn default() -> Self {
        Self::with_slots(8)
    }
}

impl HashedIndex {
    fn with_slots(count: usize) -> Self {
        Self { slots: vec![EMPTY; count], shift: u64::BITS - count.ilog2(), count: 0 }
    }

    #[inline(always)]
    fn home(&self, entity: u32) -> usize {
        (u64::from(entity).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> self.shift) as usize
    }

    #[inline(always)]
    fn after(&self, place: usize) -> usize {
        (place + 1) & (self.slots.len() - 1)
    }

    /// The entity's slot, or the empty one that it would take.
    #[inline(always)]
    fn place(&self, entity: u32) -> usize {
        let mut place = self.home(entity);
        while self.slots[place].entity != entity && self.slots[place].index != NO_INDEX {
            place = self.after(place);
        }
        place
    }

    #[cold]
    fn grow(&mut self) {
        let smaller = std::mem::replace(self, Self::with_slots(2 * self.slots.len()));
        for slot in smaller.slots.into_iter().filter(|slot| slot.index != NO_INDEX) {
            self.set(slot.entity, slot.index);
        }
    }

    /// Empties a slot, and moves up those that were placed past it.
    fn vacate(&mut self, mut gap: usize) {
        let mask = self.slots.len() - 1;
        let mut next = self.after(gap);
        while self.slots[next].index != NO_INDEX {
            let strayed = next.wrapping_sub(self.home(self.slots[next].entity)) & mask;
            if strayed >= next.wrapping_sub(gap) & mask {
                self.slots[gap] = self.slots[next];
                gap = next;
            }
            next = self.after(next);
        }
        self.slots[gap] = EMPTY;
        self.count -= 1;
    }
}

impl Index for HashedIndex {
    #[inline(always)]
    fn get(&self, entity: u32) -> u32 {
        self.slots[self.place(entity)].index
    }

    #[inline]
    fn set(&mut self, entity: u32, index: u32) {
        let place = self.place(entity);
        let is_new = self.slots[place].index == NO_INDEX;
        if index != NO_INDEX {
            self.slots[place] = Slot { entity, index };
            self.count += usize::from(is_new);
            if 2 * self.count > self.slots.len() {
                self.grow();
            }
        } else if !is_new {
            self.vacate(place);
        }
    }
}

/// Spares low numbers the hash, as far up as they lie densely.
#[derive(Default)]
pub struct EntityIndex {
    low: Vec<u32>,
    high: HashedIndex,
}

impl EntityIndex {
    /// The array may always reach this number, and further only for at least one entity in `SPARSEST`.
    const LOW: usize = 1 << 12;
    const SPARSEST: usize = 16;

    #[inline(never)]
    fn get_high(&self, entity: u32) -> u32 {
        self.high.get(entity)
    }

    #[inline(never)]
    fn set_beyond(&mut self, entity: u32, index: u32) {
        self.high.set(entity, index);
        if index != NO_INDEX && (entity as usize) < Self::LOW.max(Self::SPARSEST * self.high.count) {
            self.low.resize((entity as usize + 1).next_power_of_two(), NO_INDEX);
            for slot in std::mem::take(&mut self.high).slots.into_iter().filter(|slot| slot.index != NO_INDEX)
            {
                match self.low.get_mut(slot.entity as usize) {
                    Some(place) => *place = slot.index,
                    None => self.high.set(slot.entity, slot.index),
                }
            }
        }
    }
}

impl Index for EntityIndex {
    #[inline(always)]
    fn get(&self, entity: u32) -> u32 {
        match self.low.get(entity as usize) {
            Some(&index) => index,
            None => self.get_high(entity),
        }
    }

    #[inline(always)]
    fn set(&mut self, entity: u32, index: u32) {
        match self.low.get_mut(entity as usize) {
            Some(place) => *place = index,
            None => self.set_beyond(entity, index),
        }
    }
}

/// A value for each of some entities. The values lie together, in no order.
pub struct EntityMap<T, I = EntityIndex> {
    index: I,
    entities: Vec<u32>,
    values: Vec<T>,
}

impl<T, I: Index> Default for EntityMap<T, I> {
    fn default() -> Self {
        Self { index: I::default(), entities: Vec::new(), values: Vec::new() }
    }
}

impl<T, I: Index> EntityMap<T, I> {
    #[inline(always)]
    pub fn get(&self, entity: u32) -> Option<&T> {
        self.values.get(self.index.get(entity) as usize)
    }

    #[inline(always)]
    pub fn get_mut(&mut self, entity: u32) -> Option<&mut T> {
        self.values.get_mut(self.index.get(entity) as usize)
    }

    #[inline(always)]
    pub fn get_or_insert_with(&mut self, entity: u32, make: impl FnOnce() -> T) -> &mut T {
        let mut index = self.index.get(entity) as usize;
        if index >= self.values.len() {
            index = self.values.len();
            self.index.set(entity, index as u32);
            self.entities.push(entity);
            self.values.push(make());
        }
        &mut self.values[index]
    }

    pub fn remove(&mut self, entity: u32) -> Option<T> {
        let index = self.index.get(entity);
        self.entities.get(index as usize)?;
        self.entities.swap_remove(index as usize);
        if let Some(&moved) = self.entities.get(index as usize) {
            self.index.set(moved, index);
        }
        self.index.set(entity, NO_INDEX);
        Some(self.values.swap_remove(index as usize))
    }

    pub fn retain(&mut self, mut is_wanted: impl FnMut(&T) -> bool) {
        for index in (0..self.values.len()).rev() {
            if !is_wanted(&self.values[index]) {
                self.remove(self.entities[index]);
            }
        }
    }

    /// Gives back its memory, if a crowd has left most of that unused.
    #[inline(always)]
    pub fn shrink(&mut self) {
        if self.values.capacity() > 8 * (self.values.len() + 32) {
            self.rebuild();
        }
    }

    #[cold]
    fn rebuild(&mut self) {
        let Self { entities, values, .. } = std::mem::take(self);
        for (entity, value) in entities.into_iter().zip(values) {
            self.get_or_insert_with(entity, || value);
        }
    }

    pub fn len(&self) -> usize {
        self.values.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = (u32, &T)> {
        self.entities.iter().copied().zip(&self.values)
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = (u32, &mut T)> {
        self.entities.iter().copied().zip(&mut self.values)
    }
}

impl<T> std::ops::Index<u32> for EntityMap<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, entity: u32) -> &T {
        &self.values[self.index.get(entity) as usize]
    }
}

impl<T> std::ops::IndexMut<u32> for EntityMap<T> {
    #[inline(always)]
    fn index_mut(&mut self, entity: u32) -> &mut T {
        &mut self.values[self.index.get(entity) as usize]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use std::collections::BTreeMap;

    #[test]
    fn dense_numbers_leave_the_hash_and_sparse_ones_take_no_array() {
        for (stride, is_dense) in [(1, true), (3, true), (40, false)] {
            let mut index = EntityIndex::default();
            for number in 0..100_000 {
                index.set(stride * number, number);
            }
            assert!((0..100_000).all(|number| index.get(stride * number) == number));
            assert_eq!(index.low.len() > EntityIndex::LOW, is_dense);
            assert_eq!(index.high.count < 20_000, is_dense);
        }
    }

    proptest! {
        #![proptest_config(crate::seeded(64))]

        #[test]
        fn it_agrees_with_an_ordered_map_on_both_sides_of_the_hash(
            steps in prop::collection::vec((0..3u32, 0..40u32, any::<Option<u8>>()), 0..200),
        ) {
            let mut map: EntityMap<u8> = EntityMap::default();
            let mut model = BTreeMap::new();
            for (region, offset, value) in steps {
                let entity = [0, EntityIndex::LOW as u32 - 4, (1 << 22) - 40][region as usize] + offset;
                match value {
                    Some(value) => {
                        *map.get_or_insert_with(entity, || 0) = value;
                        model.insert(entity, value);
                    }
                    None => prop_assert_eq!(map.remove(entity), model.remove(&entity)),
                }
                prop_assert_eq!(map.get(entity), model.get(&entity));
                prop_assert_eq!(&map.iter().map(|(entity, &value)| (entity, value)).collect::<BTreeMap<_, _>>(), &model);
            }
        }
    }
}
