//! Sets of entity numbers.

mod word_map;

use crate::bits::set_bits;
pub use word_map::WordMap;

/// A set that lists its members in order. Its memory and time do not grow with the gaps between them.
#[derive(Clone, Default)]
pub struct EntitySet {
    words: WordMap<u64>,
}

impl EntitySet {
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.words.is_empty()
    }

    /// How many words have members.
    pub fn word_count(&self) -> usize {
        self.words.word_count()
    }

    /// The members from `64 * word` on, one bit each.
    #[inline(always)]
    pub fn word(&self, word: u32) -> u64 {
        self.words.get(word)
    }

    /// Gives a function like `word`, which is quicker for neighbouring words.
    #[inline(always)]
    pub fn reader(&self) -> impl FnMut(u32) -> u64 {
        self.words.reader()
    }

    #[inline(always)]
    pub fn contains(&self, entity: u32) -> bool {
        self.word(entity / 64) & bit_of(entity) != 0
    }

    #[inline]
    pub fn insert(&mut self, entity: u32) {
        self.words.change(entity / 64, |bits| *bits |= bit_of(entity));
    }

    #[inline]
    pub fn remove(&mut self, entity: u32) {
        self.words.change(entity / 64, |bits| *bits &= !bit_of(entity));
    }

    #[inline]
    pub fn set(&mut self, entity: u32, member: bool) {
        if member { self.insert(entity) } else { self.remove(entity) }
    }

    /// Calls `each` with the index and bits of every word that has members, in rising order.
    #[inline(always)]
    pub fn for_each_word(&self, each: impl FnMut(u32, u64)) {
        self.words.for_each(each);
    }

    pub fn for_each(&self, mut each: impl FnMut(u32)) {
        self.for_each_word(|word, bits| entities_of(word, bits).for_each(&mut each));
    }
}

/// An entity's bit in its word.
#[inline(always)]
pub fn bit_of(entity: u32) -> u64 {
    1 << (entity % 64)
}

/// Whether its word of a set has an entity.
#[inline(always)]
pub fn has(bits: u64, entity: u32) -> bool {
    bits >> (entity % 64) & 1 == 1
}

/// The entities that one word of a set stands for.
#[inline(always)]
pub fn entities_of(word: u32, bits: u64) -> impl Iterator<Item = u32> {
    set_bits(bits).map(move |bit| 64 * word + bit as u32)
}

/// The words of a bit set that an engine gave as bytes, lowest first. The last is padded with zeros.
pub fn words_of(bits: &[u8]) -> impl Iterator<Item = u64> {
    let (whole, rest) = bits.as_chunks();
    let last = rest.iter().rev().map(|&byte| u64::from(byte)).reduce(|word, byte| word << 8 | byte);
    whole.iter().map(|&bytes| u64::from_le_bytes(bytes)).chain(last)
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use std::collections::BTreeSet;

    proptest! {
        #![proptest_config(crate::seeded(64))]

        #[test]
        fn it_agrees_with_an_ordered_set(
            steps in prop::collection::vec((0..5usize, 0..3u32, 0..2u32, any::<bool>()), 0..300),
        ) {
            let mut set = EntitySet::default();
            let mut model = BTreeSet::new();
            for (region, word, bit, member) in steps {
                let entity = [0, 4032, 8192, 70_000, (1 << 22) - 192][region] + 64 * word + 63 * bit;
                set.set(entity, member);
                if member {
                    model.insert(entity);
                } else {
                    model.remove(&entity);
                }
                let mut listed = Vec::new();
                set.for_each(|entity| listed.push(entity));
                prop_assert!(listed.iter().eq(&model));
                prop_assert_eq!((set.contains(entity), set.is_empty()), (member, model.is_empty()));
            }
        }
    }
}
