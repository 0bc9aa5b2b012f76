//! The answer of a query, a list of words in rising order, and the ways to walk and change one.

use super::overrides::OverrideBits;
use crate::entity_set::bit_of;

/// What one client sees of the 64 entities from `64 * word` on, one bit each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct VisibleBits {
    pub word: u32,
    pub seen: u64,
    pub private: u64,
}

impl VisibleBits {
    #[inline(always)]
    pub(super) fn public(word: u32, seen: u64) -> Self {
        Self { word, seen, private: 0 }
    }

    #[inline(always)]
    pub(super) fn apply(&mut self, overrides: OverrideBits) {
        self.seen = self.seen & !overrides.hidden | overrides.public | overrides.private;
        self.private = overrides.private;
    }
}

/// Lets `allowed` say which bits of each word stay, and drops the words that are left empty.
#[inline(always)]
pub fn restrict(words: &mut Vec<VisibleBits>, mut allowed: impl FnMut(u32) -> u64) {
    words.retain_mut(|bits| {
        bits.seen &= allowed(bits.word);
        bits.private &= bits.seen;
        bits.seen != 0
    });
}

/// The bits that rising `entities` have in `word`. Moves `entities` on past that word.
pub fn take_word(entities: &mut &[u32], word: u32) -> u64 {
    // Doubling steps keep the cost to the logarithm of how many are skipped.
    let mut reach = 1;
    while entities.get(reach).is_some_and(|entity| entity / 64 < word) {
        reach *= 2;
    }
    let skipped = entities[..reach.min(entities.len())].partition_point(|entity| entity / 64 < word);
    *entities = &entities[skipped..];
    let mut bits = 0;
    while let [entity, rest @ ..] = *entities
        && entity / 64 == word
    {
        bits |= bit_of(*entity);
        *entities = rest;
    }
    bits
}

/// Changes some words of a list, in rising order, whether the list has them or not.
pub struct Amendment<'a> {
    words: &'a mut Vec<VisibleBits>,
    /// The words that the list lacked.
    added: &'a mut Vec<VisibleBits>,
    next: usize,
    emptied_any: bool,
}

impl<'a> Amendment<'a> {
    /// `added` is working memory, and empty.
    #[inline(always)]
    pub fn new(words: &'a mut Vec<VisibleBits>, added: &'a mut Vec<VisibleBits>) -> Self {
        Self { words, added, next: 0, emptied_any: false }
    }

    #[inline(always)]
    pub fn change(&mut self, word: u32, change: impl FnOnce(&mut VisibleBits)) {
        while self.words.get(self.next).is_some_and(|bits| bits.word < word) {
            self.next += 1;
        }
        if let Some(bits) = self.words.get_mut(self.next).filter(|bits| bits.word == word) {
            change(bits);
            self.emptied_any |= bits.seen == 0;
        } else {
            let mut bits = VisibleBits::public(word, 0);
            change(&mut bits);
            if bits.seen != 0 {
                self.added.push(bits);
            }
        }
    }

    #[inline(always)]
    pub fn finish(self) {
        if self.emptied_any {
            self.words.retain(|bits| bits.seen != 0);
        }
        if !self.added.is_empty() {
            merge(self.words, self.added);
        }
    }
}

/// Moves `added` into `words`, from the back so that no word moves twice.
fn merge(words: &mut Vec<VisibleBits>, added: &mut Vec<VisibleBits>) {
    let mut unmoved = words.len();
    words.extend_from_slice(added);
    while let Some(bits) = added.pop() {
        let place = words[..unmoved].partition_point(|other| other.word < bits.word);
        words.copy_within(place..unmoved, place + added.len() + 1);
        words[place + added.len()] = bits;
        unmoved = place;
    }
}
