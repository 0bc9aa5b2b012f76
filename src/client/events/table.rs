//! The client's copy of the keyed table. A value takes effect when its event is polled.

use std::collections::BTreeMap;

use crate::error::{Parsed, require};
use crate::protocol::control::{MAX_TABLE_BYTES, TableUpdate};

/// The server's table may move its bytes between keys before this copy has seen both changes.
const MAX_HELD: usize = 4 * MAX_TABLE_BYTES;

/// An update's place in the queue.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct TableTurn {
    /// The tick that it waits for.
    tick: u64,
    /// Its order of arrival.
    arrival: u64,
}

struct WaitingValue {
    turn: TableTurn,
    /// The tick that it was set for.
    tick: u64,
    value: Vec<u8>,
}

#[derive(Default)]
pub struct ClientTable {
    values: BTreeMap<u16, Vec<u8>>,
    waiting: BTreeMap<u16, WaitingValue>,
    by_turn: BTreeMap<TableTurn, u16>,
    arrivals: u64,
    bytes: usize,
}

impl ClientTable {
    pub fn get(&self, key: u16) -> &[u8] {
        self.values.get(&key).map_or(&[], Vec::as_slice)
    }

    pub fn rows(&self) -> impl Iterator<Item = TableUpdate<'_>> {
        self.values.iter().map(|(&key, value)| TableUpdate { key, tick: 0, timed: false, value })
    }

    /// Queues the updates that leave exactly these rows.
    pub fn become_rows(&mut self, rows: &[TableUpdate<'_>]) -> Parsed<()> {
        self.waiting.clear();
        self.by_turn.clear();
        self.bytes = self.values.values().map(Vec::len).sum();
        let mut gone = self.values.clone();
        for &update in rows {
            if gone.remove(&update.key).unwrap_or_default() != update.value {
                self.receive(update)?;
            }
        }
        gone.iter()
            .filter(|(_, value)| !value.is_empty())
            .try_for_each(|(&key, _)| self.receive(TableUpdate { key, tick: 0, timed: false, value: &[] }))
    }

    /// Forgets the waiting updates that would change nothing.
    pub fn drop_unchanged(&mut self) {
        self.waiting.retain(|key, WaitingValue { turn, value, .. }| {
            let changes = self.values.get(key).map_or(&[][..], Vec::as_slice) != &value[..];
            if !changes {
                self.by_turn.remove(turn);
                self.bytes -= value.len();
            }
            changes
        });
    }

    pub fn receive(&mut self, update: TableUpdate<'_>) -> Parsed<()> {
        self.bytes += update.value.len();
        self.arrivals += 1;
        let mut turn = TableTurn { tick: if update.timed { update.tick } else { 0 }, arrival: self.arrivals };
        if let Some(earlier) = self.waiting.remove(&update.key) {
            // A key that changes all the time must not wait for ever.
            self.by_turn.remove(&earlier.turn);
            turn = turn.min(earlier.turn);
            self.bytes -= earlier.value.len();
        }
        self.by_turn.insert(turn, update.key);
        self.waiting
            .insert(update.key, WaitingValue { turn, tick: update.tick, value: update.value.to_vec() });
        require(self.bytes <= MAX_HELD)
    }

    /// The tick that the next update waits for.
    #[inline]
    pub fn next_tick(&self) -> Option<u64> {
        self.by_turn.first_key_value().map(|(turn, _)| turn.tick)
    }

    /// Applies the next update that is due at tick `reached`, and returns its key and tick.
    #[inline]
    pub fn apply_next(&mut self, reached: u64) -> Option<(u16, u64)> {
        let key = self.by_turn.first_entry().filter(|first| first.key().tick <= reached)?.remove();
        let WaitingValue { tick, value, .. } = self.waiting.remove(&key)?;
        self.bytes -= self.values.insert(key, value).map_or(0, |old| old.len());
        Some((key, tick))
    }
}
