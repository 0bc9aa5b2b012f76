//! The entities whose records one client's last snapshot deferred.

#[derive(Clone, Copy)]
pub struct WaitingRecord {
    pub entity: u32,
    /// The priority that it has gathered.
    pub urgency: f32,
    /// The first tick that deferred it, and the snapshot before that.
    pub since: u64,
    pub last_sent: u64,
}

#[derive(Default)]
pub struct WaitingRecords {
    /// In entity order.
    records: Vec<WaitingRecord>,
    /// The last snapshot.
    tick: u64,
    /// The scheduler's queue whose head goes in the next, whatever its size.
    first_turn: usize,
}

impl WaitingRecords {
    #[inline(always)]
    pub fn tick(&self) -> u64 {
        self.tick
    }

    pub fn entities(&self) -> impl Iterator<Item = u32> {
        self.records.iter().map(|record| record.entity)
    }

    pub fn cursor(&self) -> WaitingCursor<'_> {
        WaitingCursor { records: &self.records, next: 0 }
    }

    pub fn first_turn(&self) -> usize {
        self.first_turn
    }

    /// The last snapshot that had the entity's record, or needed none.
    #[inline]
    pub fn last_sent(&self, entity: u32) -> u64 {
        let index = self.records.binary_search_by_key(&entity, |record| record.entity);
        index.map_or(self.tick, |index| self.records[index].last_sent)
    }

    #[inline(always)]
    pub fn on_whole_snapshot(&mut self, tick: u64) {
        self.tick = tick;
        self.first_turn = 0;
        self.records.clear();
    }

    /// Notes a snapshot, and what it deferred.
    pub fn on_snapshot(
        &mut self,
        tick: u64,
        deferred: impl Iterator<Item = WaitingRecord>,
        first_turn: usize,
    ) {
        self.tick = tick;
        self.first_turn = first_turn;
        self.records.clear();
        self.records.extend(deferred);
        self.records.sort_unstable_by_key(|record| record.entity);
    }
}

/// Finds waiting records, at once if they are asked for in order.
pub struct WaitingCursor<'a> {
    records: &'a [WaitingRecord],
    next: usize,
}

impl WaitingCursor<'_> {
    #[inline]
    pub fn find(&mut self, entity: u32) -> Option<WaitingRecord> {
        if self.records.get(self.next).is_none_or(|record| record.entity != entity) {
            self.next = self.records.partition_point(|record| record.entity < entity);
        }
        let found = *self.records.get(self.next).filter(|record| record.entity == entity)?;
        self.next += 1;
        Some(found)
    }
}
