//! An ordered map from the words of a bit set, whose memory and time follow the words in use.

use crate::bits::set_bits;

/// The values of up to 64 neighbouring words.
#[derive(Clone)]
struct Group<T> {
    /// Its first word, over 64.
    number: u32,
    /// One bit for each word that has a value. Never zero.
    occupied: u64,
    values: Vec<T>,
}

#[inline(always)]
fn has(occupied: u64, word: u32) -> bool {
    occupied >> (word % 64) & 1 == 1
}

/// Where among a group's values a word's value is, or belongs.
#[inline(always)]
fn rank(occupied: u64, word: u32) -> usize {
    (occupied & !(u64::MAX << (word % 64))).count_ones() as usize
}

/// A value for each word, of 64 entity numbers. Only those that differ from the default are stored.
///
/// Entity numbers make at most 1,024 groups, which bounds what one change has to move.
#[derive(Clone, Default)]
pub struct WordMap<T> {
    /// In rising order.
    groups: Vec<Group<T>>,
    word_count: usize,
    /// The lists of emptied groups, so that numbers that go round a ring allocate nothing.
    spare: Vec<Vec<T>>,
}

impl<T: Copy + Default + PartialEq> WordMap<T> {
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.groups.is_empty()
    }

    /// How many words are stored.
    pub fn word_count(&self) -> usize {
        self.word_count
    }

    #[inline(always)]
    fn find(&self, word: u32) -> Result<usize, usize> {
        let number = word / 64;
        // Numbers given out from zero up need no search.
        match self.groups.get(number as usize) {
            Some(group) if group.number == number => Ok(number as usize),
            _ => self.groups.binary_search_by_key(&number, |group| group.number),
        }
    }

    #[inline(always)]
    pub fn get(&self, word: u32) -> T {
        match self.find(word).map(|index| &self.groups[index]) {
            Ok(group) if has(group.occupied, word) => group.values[rank(group.occupied, word)],
            _ => T::default(),
        }
    }

    #[inline]
    pub fn change(&mut self, word: u32, change: impl FnOnce(&mut T)) {
        let found = self.find(word);
        if let Ok(index) = found
            && has(self.groups[index].occupied, word)
        {
            let group = &mut self.groups[index];
            let rank = rank(group.occupied, word);
            change(&mut group.values[rank]);
            if group.values[rank] == T::default() {
                self.remove(index, word);
            }
        } else {
            let mut value = T::default();
            change(&mut value);
            if value != T::default() {
                self.insert(found, word, value);
            }
        }
    }

    fn insert(&mut self, found: Result<usize, usize>, word: u32, value: T) {
        let index = found.unwrap_or_else(|index| {
            let values = self.spare.pop().unwrap_or_default();
            self.groups.insert(index, Group { number: word / 64, occupied: 0, values });
            index
        });
        let group = &mut self.groups[index];
        group.values.insert(rank(group.occupied, word), value);
        group.occupied |= 1 << (word % 64);
        self.word_count += 1;
    }

    fn remove(&mut self, index: usize, word: u32) {
        let group = &mut self.groups[index];
        group.values.remove(rank(group.occupied, word));
        group.occupied &= !(1 << (word % 64));
        self.word_count -= 1;
        if group.occupied == 0 {
            self.spare.push(self.groups.remove(index).values);
        }
    }

    /// Gives a function like `get`, which is quicker for neighbouring words.
    #[inline(always)]
    pub fn reader(&self) -> impl FnMut(u32) -> T {
        let mut number = u32::MAX;
        let mut occupied = 0;
        let mut values: &[T] = &[];
        #[inline(always)]
        move |word| {
            if word / 64 != number {
                number = word / 64;
                let group = self.find(word).ok().map(|index| &self.groups[index]);
                occupied = group.map_or(0, |group| group.occupied);
                values = group.map_or(&[], |group| &group.values);
            }
            if has(occupied, word) { values[rank(occupied, word)] } else { T::default() }
        }
    }

    /// Calls `each` with every stored word and its value, in rising order.
    #[inline(always)]
    pub fn for_each(&self, mut each: impl FnMut(u32, T)) {
        for group in &self.groups {
            for (bit, &value) in set_bits(group.occupied).zip(&group.values) {
                each(64 * group.number + bit as u32, value);
            }
        }
    }
}
