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
#[derive(Default)]
pub struct EntityIndex {
    low: Vec<u32>,
    high: IntegerMap<u32, u32>,
}

impl EntityIndex {
    /// Most games keep below this, and are spared the hash for at most 256 KiB.
    const LOW: u32 = 1 << 16;

    #[inline(always)]
    pub fn get(&self, entity: u32) -> u32 {
        match self.low.get(entity as usize) {
            Some(&index) => index,
            None => self.get_high(entity),
        }
    }

    #[inline(never)]
    fn get_high(&self, entity: u32) -> u32 {
        self.high.get(&entity).copied().unwrap_or(NO_INDEX)
    }

    /// [`NO_INDEX`] removes the entity.
    #[inline(always)]
    pub fn set(&mut self, entity: u32, index: u32) {
        match self.low.get_mut(entity as usize) {
            Some(place) => *place = index,
            None => self.set_beyond(entity, index),
        }
    }

    #[inline(never)]
    fn set_beyond(&mut self, entity: u32, index: u32) {
        if index == NO_INDEX {
            self.high.remove(&entity);
        } else if entity < Self::LOW {
            self.low.resize(entity as usize, NO_INDEX);
            self.low.push(index);
        } else {
            self.high.insert(entity, index);
        }
    }
}

/// A value for each of some entities. The values lie together, in no order.
pub struct EntityMap<T> {
    index: EntityIndex,
    entities: Vec<u32>,
    values: Vec<T>,
}

impl<T> Default for EntityMap<T> {
    fn default() -> Self {
        Self { index: EntityIndex::default(), entities: Vec::new(), values: Vec::new() }
    }
}

impl<T> EntityMap<T> {
    #[inline(always)]
    pub fn get(&self, entity: u32) -> Option<&T> {
        self.values.get(self.index.get(entity) as usize)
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

    pub fn len(&self) -> usize {
        self.values.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = (u32, &T)> {
        self.entities.iter().copied().zip(&self.values)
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

    proptest! {
        #![proptest_config(crate::seeded(64))]

        #[test]
        fn it_agrees_with_an_ordered_map_on_both_sides_of_the_hash(
            steps in prop::collection::vec((0..3u32, 0..8u32, any::<Option<u8>>()), 0..200),
        ) {
            let mut map = EntityMap::default();
            let mut model = BTreeMap::new();
            for (region, offset, value) in steps {
                let entity = [0, EntityIndex::LOW - 4, (1 << 22) - 8][region as usize] + offset;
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
