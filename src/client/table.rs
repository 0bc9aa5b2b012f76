//! The client's copy of the keyed table. A value takes effect when its event is polled.

use std::collections::{BTreeMap, VecDeque};

use crate::error::{Parsed, require};
use crate::protocol::control::{MAX_TABLE_BYTES, TableUpdate};

/// The server's table may move its bytes between keys before this copy has seen both changes.
const MAX_HELD: usize = 4 * MAX_TABLE_BYTES;

#[derive(Default)]
pub struct Table {
    values: BTreeMap<u16, Vec<u8>>,
    /// Each waiting value with its tick and the tick that it waits for, and their keys in order of arrival.
    waiting: BTreeMap<u16, (u64, u64, Vec<u8>)>,
    order: VecDeque<u16>,
    bytes: usize,
}

impl Table {
    pub fn get(&self, key: u16) -> &[u8] {
        self.values.get(&key).map_or(&[], Vec::as_slice)
    }

    pub fn receive(&mut self, update: TableUpdate<'_>) -> Parsed<()> {
        self.bytes += update.value.len();
        let mut due = if update.timed { update.tick } else { 0 };
        match self.waiting.remove(&update.key) {
            // A key that changes all the time must not wait for ever.
            Some((_, earlier, value)) => (due, self.bytes) = (due.min(earlier), self.bytes - value.len()),
            None => self.order.push_back(update.key),
        }
        self.waiting.insert(update.key, (update.tick, due, update.value.to_vec()));
        require(self.bytes <= MAX_HELD)
    }

    /// Applies the next update that is due at tick `reached`, and returns its key and tick.
    #[inline]
    pub fn apply_next(&mut self, reached: u64) -> Option<(u16, u64)> {
        let index = self.order.iter().position(|key| self.waiting[key].1 <= reached)?;
        let key = self.order.remove(index)?;
        let (tick, _, value) = self.waiting.remove(&key)?;
        self.bytes -= self.values.insert(key, value).map_or(0, |old| old.len());
        Some((key, tick))
    }
}
