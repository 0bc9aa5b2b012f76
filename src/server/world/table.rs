//! The keyed table: each client is sent each key's latest value.

use std::collections::BTreeMap;

use crate::entity_map::IntegerMap;
use crate::error::{Result, ensure};
use crate::protocol::control::{MAX_TABLE_BYTES, MAX_TABLE_VALUE, TableUpdate};

struct TableRow {
    key: u16,
    tick: u64,
    timed: bool,
    value: Vec<u8>,
}

#[derive(Default)]
pub struct VersionedTable {
    /// By the number of each one's last change.
    rows: BTreeMap<u64, TableRow>,
    changes: IntegerMap<u32, u64>,
    last_change: u64,
    bytes: usize,
}

impl VersionedTable {
    pub fn get(&self, key: u16) -> &[u8] {
        self.changes.get(&key.into()).map_or(&[], |change| &self.rows[change].value)
    }

    pub fn set(&mut self, TableUpdate { key, tick, timed, value }: TableUpdate<'_>) -> Result<()> {
        let bytes = self.bytes - self.get(key).len() + value.len();
        ensure!(value.len() <= MAX_TABLE_VALUE, Limit, "a table value has at most {MAX_TABLE_VALUE} bytes");
        ensure!(bytes <= MAX_TABLE_BYTES, Limit, "the table holds at most {MAX_TABLE_BYTES} bytes");
        if self.get(key) != value {
            self.bytes = bytes;
            self.last_change += 1;
            if let Some(earlier) = self.changes.insert(key.into(), self.last_change) {
                self.rows.remove(&earlier);
            }
            self.rows.insert(self.last_change, TableRow { key, tick, timed, value: value.to_vec() });
        }
        Ok(())
    }

    /// Counts the changes.
    #[inline]
    pub fn last_change(&self) -> u64 {
        self.last_change
    }

    /// In the order of their last changes.
    pub fn rows(&self) -> impl Iterator<Item = TableUpdate<'_>> {
        self.rows.values().map(TableRow::to_update)
    }

    /// A key's last change and its value, if it has ever had one.
    pub fn row(&self, key: u16) -> Option<(u64, TableUpdate<'_>)> {
        let change = *self.changes.get(&key.into())?;
        Some((change, self.rows[&change].to_update()))
    }

    /// The last change of each key that has changed after `change`, oldest first, with the key.
    pub fn changes_after(&self, change: u64) -> impl Iterator<Item = (u64, u16)> {
        self.rows.range(change + 1..).map(|(&change, row)| (change, row.key))
    }
}

impl TableRow {
    fn to_update(&self) -> TableUpdate<'_> {
        TableUpdate { key: self.key, tick: self.tick, timed: self.timed, value: &self.value }
    }
}
