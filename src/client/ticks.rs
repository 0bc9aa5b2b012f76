//! Which ticks arrived whole, so that their silence means "unchanged".

use std::collections::VecDeque;

use crate::protocol::record::End;

struct Tally {
    tick: u64,
    received: u32,
    /// Known once the last part arrives, and only if it deferred nothing.
    needed: Option<u32>,
    /// Known once the last part arrives, even if it deferred something.
    parts: Option<u32>,
}

impl Tally {
    fn is_complete(&self) -> bool {
        self.needed == Some(self.received)
    }
}

#[derive(Default)]
pub struct Completeness {
    /// In tick order.
    tallies: VecDeque<Tally>,
    pub newest: u64,
}

impl Completeness {
    /// As a keyframe holds them.
    pub fn rows(&self) -> Vec<[u64; 3]> {
        self.tallies
            .iter()
            .map(|tally| [tally.tick, tally.received.into(), tally.needed.unwrap_or(0).into()])
            .collect()
    }

    pub fn from_rows(rows: &[[u64; 3]], newest: u64) -> Self {
        let tally = |&[tick, received, needed]: &[u64; 3]| Tally {
            tick,
            received: received as u32,
            needed: (needed != 0).then_some(needed as u32),
            parts: (needed != 0).then_some(needed as u32),
        };
        Self { tallies: rows.iter().map(tally).collect(), newest }
    }

    /// Counts a part, and forgets ticks before `horizon`. Returns whether it is its tick's first.
    #[inline]
    pub fn add(&mut self, tick: u64, part: u32, end: End, horizon: u64) -> bool {
        let later = self.tallies.iter().rev().take_while(|tally| tally.tick > tick).count();
        let mut index = self.tallies.len() - later;
        let first = index == 0 || self.tallies[index - 1].tick != tick;
        if first {
            self.tallies.insert(index, Tally { tick, received: 0, needed: None, parts: None });
            index += 1;
        }
        let tally = &mut self.tallies[index - 1];
        tally.received = tally.received.saturating_add(1);
        if end != End::MoreParts {
            tally.parts = Some(part + 1);
        }
        if end == End::Complete {
            tally.needed = Some(part + 1);
        }
        if tally.is_complete() {
            self.newest = self.newest.max(tick);
        }
        while self.tallies.front().is_some_and(|tally| tally.tick < horizon) {
            self.tallies.pop_front();
        }
        first
    }

    /// The first tick from `tick` on of which every datagram has arrived.
    pub fn first_undamaged(&self, tick: u64) -> Option<u64> {
        let mut later = self.tallies.range(self.tallies.partition_point(|tally| tally.tick < tick)..);
        later.find(|tally| tally.parts == Some(tally.received)).map(|tally| tally.tick)
    }

    /// The newest complete tick before `tick`, or 0.
    #[inline]
    pub fn before(&self, tick: u64) -> u64 {
        if self.newest < tick {
            return self.newest;
        }
        self.tallies
            .iter()
            .rev()
            .find(|tally| tally.tick < tick && tally.is_complete())
            .map_or(0, |tally| tally.tick)
    }
}
