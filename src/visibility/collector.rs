//! Gathers entities in any order, and gives them back as words in rising order, with no sorting.

use super::visible_words::VisibleBits;
use super::work;
use crate::bits::set_bits;
use crate::entity_set::bit_of;

/// A page is 64 words, or 4,096 entity numbers. These have a fixed place, which is quicker to reach, for 16 KiB.
const LOW_PAGES: usize = 32;
/// No list of pages reaches this index.
const NO_PAGE: u16 = u16::MAX;

type Words = [u64; 64];

struct LowPages {
    words: [Words; LOW_PAGES],
    /// For each page, one bit for each word that has been written.
    occupied: [u64; LOW_PAGES],
}

struct Page {
    occupied: u64,
    words: Words,
}

/// The other pages, which are lent to the numbers that need them until the next drain.
#[derive(Default)]
struct HighPages {
    /// The first `lent` are in use, and the rest are zero.
    pages: Vec<Page>,
    lent: usize,
    /// By page number: its index in `pages`, and a bit if it has one.
    indices: Vec<u16>,
    occupied: Vec<u64>,
}

impl HighPages {
    #[inline(always)]
    fn insert_word(&mut self, word: usize, bits: u64) {
        let index = match self.indices.get(word / 64) {
            Some(&index) if index != NO_PAGE => index.into(),
            _ => self.lend(word / 64),
        };
        let page = &mut self.pages[index];
        page.words[word % 64] |= bits;
        page.occupied |= 1 << (word % 64);
    }

    #[inline(never)]
    fn lend(&mut self, number: usize) -> usize {
        let index = self.lent;
        if number >= self.indices.len() || index == self.pages.len() {
            self.grow(number);
        }
        self.indices[number] = index as u16;
        self.occupied[number / 64] |= 1 << (number % 64);
        self.lent += 1;
        index
    }

    #[cold]
    fn grow(&mut self, number: usize) {
        if number >= self.indices.len() {
            self.occupied.resize(number / 64 + 1, 0);
            self.indices.resize(64 * self.occupied.len(), NO_PAGE);
        }
        if self.lent == self.pages.len() {
            self.pages.push(Page { occupied: 0, words: [0; 64] });
        }
    }
}

pub struct Collector {
    low: Box<LowPages>,
    high: HighPages,
}

impl Default for Collector {
    fn default() -> Self {
        Self {
            low: Box::new(LowPages { words: [[0; 64]; LOW_PAGES], occupied: [0; LOW_PAGES] }),
            high: HighPages::default(),
        }
    }
}

impl Collector {
    /// `bits` is not zero.
    #[inline(always)]
    pub fn insert_word(&mut self, word: u32, bits: u64) {
        insert(&mut self.low, &mut self.high, word, bits);
    }

    #[inline(always)]
    pub fn extend(&mut self, entities: impl Iterator<Item = u32>) {
        let low = &mut *self.low;
        for entity in entities {
            insert(low, &mut self.high, entity / 64, bit_of(entity));
        }
    }

    /// Calls `each` with every word in rising order, and leaves the collector empty.
    #[inline(always)]
    pub fn drain(&mut self, mut each: impl FnMut(u32, u64)) {
        self.drain_pages(
            #[inline(always)]
            |number, occupied, words| {
                for bits in take_words(number, occupied, words) {
                    each(bits.word, bits.seen);
                }
            },
        );
    }

    /// Moves every word to the end of `list` in rising order.
    #[inline(always)]
    pub fn drain_into(&mut self, list: &mut Vec<VisibleBits>) {
        self.drain_pages(
            #[inline(always)]
            |number, occupied, words| list.extend(take_words(number, occupied, words)),
        );
    }

    /// `each` gets a page's number, its occupied words and all its words, and must zero them.
    #[inline(always)]
    fn drain_pages(&mut self, mut each: impl FnMut(usize, u64, &mut Words)) {
        let low = &mut *self.low;
        for number in 0..LOW_PAGES {
            if low.occupied[number] != 0 {
                each(number, std::mem::take(&mut low.occupied[number]), &mut low.words[number]);
            }
        }
        let high = &mut self.high;
        if std::mem::take(&mut high.lent) == 0 {
            return;
        }
        for (block, occupied) in high.occupied.iter_mut().enumerate() {
            for number in set_bits(std::mem::take(occupied)).map(|bit| 64 * block + bit) {
                let page =
                    &mut high.pages[usize::from(std::mem::replace(&mut high.indices[number], NO_PAGE))];
                each(number, std::mem::take(&mut page.occupied), &mut page.words);
            }
        }
    }
}

#[inline(always)]
fn insert(low: &mut LowPages, high: &mut HighPages, word: u32, bits: u64) {
    work::count(1);
    let word = word as usize;
    if let Some(held) = low.words.as_flattened_mut().get_mut(word) {
        *held |= bits;
        low.occupied[word / 64] |= 1 << (word % 64);
    } else {
        high.insert_word(word, bits);
    }
}

/// Runs over a range so that its length is known, which spares a vector the test for room at each word.
#[inline(always)]
fn take_words(page: usize, mut occupied: u64, words: &mut Words) -> impl Iterator<Item = VisibleBits> {
    (0..occupied.count_ones()).map(move |_| {
        let index = occupied.trailing_zeros() as usize % 64;
        occupied &= occupied - 1;
        VisibleBits::public((64 * page + index) as u32, std::mem::take(&mut words[index]))
    })
}
