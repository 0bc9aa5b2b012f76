//! Sets of entity numbers.

use crate::bits::set_bits;

/// A set that lists its members in order, in time that does not grow with the gaps between them.
#[derive(Clone, Default)]
pub struct EntitySet {
    words: Vec<u64>,
    /// One bit for each word that may have members.
    occupied: Vec<u64>,
}

impl EntitySet {
    /// The members from `64 * index` on, one bit each.
    #[inline(always)]
    pub fn word(&self, index: usize) -> u64 {
        self.words.get(index).copied().unwrap_or(0)
    }

    #[inline(always)]
    pub fn contains(&self, entity: u32) -> bool {
        self.word(entity as usize / 64) >> (entity % 64) & 1 == 1
    }

    #[inline(always)]
    pub fn insert_word(&mut self, index: usize, bits: u64) {
        if index >= self.words.len() {
            self.words.resize((index + 1).next_multiple_of(64), 0);
            self.occupied.resize(self.words.len() / 64, 0);
        }
        self.words[index] |= bits;
        self.occupied[index / 64] |= 1 << (index % 64);
    }

    #[inline(always)]
    pub fn insert(&mut self, entity: u32) {
        self.insert_word(entity as usize / 64, 1 << (entity % 64));
    }

    #[inline]
    pub fn remove(&mut self, entity: u32) {
        let index = entity as usize / 64;
        if let Some(word) = self.words.get_mut(index) {
            *word &= !(1 << (entity % 64));
            self.occupied[index / 64] &= !(u64::from(*word == 0) << (index % 64));
        }
    }

    pub fn set(&mut self, entity: u32, member: bool) {
        if member { self.insert(entity) } else { self.remove(entity) }
    }

    /// Calls `each` with the index and bits of every word that may have members.
    #[inline(always)]
    pub fn for_each_word(&self, mut each: impl FnMut(usize, u64)) {
        for (block, &occupied) in self.occupied.iter().enumerate() {
            for index in set_bits(occupied).map(|bit| 64 * block + bit) {
                each(index, self.words[index]);
            }
        }
    }

    /// Calls `each` with the index and bits of every word that may have members, and leaves the set empty.
    #[inline(always)]
    pub fn drain_words(&mut self, mut each: impl FnMut(usize, u64)) {
        for (block, occupied) in self.occupied.iter_mut().enumerate() {
            for index in set_bits(std::mem::take(occupied)).map(|bit| 64 * block + bit) {
                each(index, std::mem::take(&mut self.words[index]));
            }
        }
    }

    pub fn for_each(&self, mut each: impl FnMut(u32)) {
        self.for_each_word(|index, word| entities_of(index, word).for_each(&mut each));
    }
}

/// The entities that one word of a set stands for.
#[inline(always)]
pub fn entities_of(index: usize, word: u64) -> impl Iterator<Item = u32> {
    set_bits(word).map(move |bit| (64 * index + bit) as u32)
}

/// The words of a bit set that an engine gave as bytes, lowest first. The last is padded with zeros.
pub fn words_of(bits: &[u8]) -> impl Iterator<Item = u64> {
    bits.chunks(8).map(|bytes| bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)))
}
