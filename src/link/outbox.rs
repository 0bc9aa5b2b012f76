//! Datagrams that wait for the transport, back to back in one buffer.

use super::Address;

/// Replies to strangers stop while this many datagrams wait.
const MAX_WAITING_FOR_REPLIES: usize = 4096;

#[derive(Default)]
pub struct Outbox {
    bytes: Vec<u8>,
    /// Each datagram's destination and the offset of its end.
    ends: Vec<(Address, usize)>,
    taken: usize,
}

impl Outbox {
    /// Adds the datagram that `fill` appends to the buffer.
    #[inline]
    pub fn push_with(&mut self, to: Address, fill: impl FnOnce(&mut Vec<u8>)) {
        if self.is_empty() {
            self.clear();
        }
        fill(&mut self.bytes);
        self.ends.push((to, self.bytes.len()));
    }

    pub fn push(&mut self, to: Address, parts: &[&[u8]]) {
        self.push_with(to, |bytes| {
            for part in parts {
                bytes.extend_from_slice(part);
            }
        });
    }

    pub fn has_room_for_replies(&self) -> bool {
        self.ends.len() - self.taken < MAX_WAITING_FOR_REPLIES
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.taken == self.ends.len()
    }

    #[inline]
    fn get(&self, index: usize) -> (Address, &[u8]) {
        let start = index.checked_sub(1).map_or(0, |previous| self.ends[previous].1);
        let (to, end) = self.ends[index];
        (to, &self.bytes[start..end])
    }

    #[inline]
    pub fn pop(&mut self) -> Option<(Address, &[u8])> {
        if self.is_empty() {
            return None;
        }
        self.taken += 1;
        Some(self.get(self.taken - 1))
    }

    pub fn waiting(&self) -> impl Iterator<Item = (Address, &[u8])> {
        (self.taken..self.ends.len()).map(|index| self.get(index))
    }

    #[inline]
    pub fn clear(&mut self) {
        self.bytes.clear();
        self.ends.clear();
        self.taken = 0;
    }

    /// Moves the datagrams of `other` behind these.
    pub fn append(&mut self, other: &mut Self) {
        for (to, bytes) in other.waiting() {
            self.push(to, &[bytes]);
        }
        other.clear();
    }
}
