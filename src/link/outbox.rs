//! Datagrams that wait for the transport, back to back in a buffer.

use std::ops::Range;

use super::Address;

/// Replies to strangers stop while this many datagrams wait.
const MAX_WAITING_FOR_REPLIES: usize = 4096;

struct Entry {
    to: Address,
    /// Which of the adopted buffers holds it, if the outbox's own does not.
    adopted: Option<u32>,
    place: Range<usize>,
}

#[derive(Default)]
pub struct Outbox {
    bytes: Vec<u8>,
    entries: Vec<Entry>,
    taken: usize,
    /// The buffers of appended outboxes. Those past `adopted_count` are spare, and are given in exchange.
    adopted: Vec<Vec<u8>>,
    adopted_count: usize,
}

impl Outbox {
    /// Adds the datagram that `fill` appends to the buffer.
    #[inline(always)]
    pub fn push_with(&mut self, to: Address, fill: impl FnOnce(&mut Vec<u8>)) {
        if self.is_empty() {
            self.clear();
        }
        let start = self.bytes.len();
        fill(&mut self.bytes);
        self.entries.push(Entry { to, adopted: None, place: start..self.bytes.len() });
    }

    pub fn push(&mut self, to: Address, parts: &[&[u8]]) {
        self.push_with(to, |bytes| {
            for part in parts {
                bytes.extend_from_slice(part);
            }
        });
    }

    pub fn has_room_for_replies(&self) -> bool {
        self.entries.len() - self.taken < MAX_WAITING_FOR_REPLIES
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.taken == self.entries.len()
    }

    #[inline]
    fn get(&self, index: usize) -> (Address, &[u8]) {
        let entry = &self.entries[index];
        let buffer = entry.adopted.map_or(&self.bytes, |number| &self.adopted[number as usize]);
        (entry.to, &buffer[entry.place.clone()])
    }

    #[inline]
    pub fn pop(&mut self) -> Option<(Address, &[u8])> {
        if self.is_empty() {
            return None;
        }
        self.taken += 1;
        Some(self.get(self.taken - 1))
    }

    /// Offers each waiting datagram to `take`, and drops those for which it returns true.
    pub fn divert(&mut self, mut take: impl FnMut(Address, &[u8]) -> bool) {
        let mut kept = self.taken;
        for index in self.taken..self.entries.len() {
            let (to, datagram) = self.get(index);
            if !take(to, datagram) {
                self.entries.swap(kept, index);
                kept += 1;
            }
        }
        self.entries.truncate(kept);
    }

    pub fn waiting(&self) -> impl Iterator<Item = (Address, &[u8])> {
        (self.taken..self.entries.len()).map(|index| self.get(index))
    }

    #[inline]
    pub fn clear(&mut self) {
        self.bytes.clear();
        self.entries.clear();
        self.taken = 0;
        self.adopted_count = 0;
    }

    /// Moves the datagrams of `other` behind these, by taking its buffer. Nothing may have been appended to `other`.
    pub fn append(&mut self, other: &mut Self) {
        debug_assert_eq!(other.adopted_count, 0);
        if other.is_empty() {
            return;
        }
        if self.is_empty() {
            self.clear();
        }
        if self.adopted_count == self.adopted.len() {
            self.adopted.push(Vec::new());
        }
        std::mem::swap(&mut self.adopted[self.adopted_count], &mut other.bytes);
        let adopted = Some(self.adopted_count as u32);
        self.adopted_count += 1;
        self.entries.extend(other.entries.drain(other.taken..).map(|entry| Entry { adopted, ..entry }));
        other.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn appended_datagrams_keep_their_place_among_the_others() {
        let mut outbox = Outbox::default();
        let mut other = Outbox::default();
        for round in 0..3 {
            outbox.push(Address::default(), &[&[round, 1]]);
            other.push(Address::default(), &[&[round, 2]]);
            other.push(Address::default(), &[&[round, 3]]);
            outbox.append(&mut other);
            outbox.push(Address::default(), &[&[round, 4]]);
            other.push(Address::default(), &[&[round, 5]]);
            outbox.append(&mut other);
            for number in 1..=5 {
                assert_eq!(outbox.pop().map(|(_, bytes)| bytes), Some(&[round, number][..]));
            }
            assert!(outbox.is_empty() && other.is_empty());
        }
        assert_eq!(outbox.adopted.len(), 2);
    }
}
