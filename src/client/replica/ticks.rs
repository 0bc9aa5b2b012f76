//! Which ticks arrived whole, so that their silence means "unchanged".

use std::collections::VecDeque;

use crate::protocol::header::SnapshotHeader;
use crate::protocol::record::End;

/// How a snapshot datagram ends.
#[derive(Clone, Copy)]
pub struct Ending {
    pub end: End,
    /// Whether it and the parts before it hold all of the predicted set that its header names.
    pub completes_set: bool,
}

/// A tick that has arrived complete, or with all of a predicted set.
#[derive(Clone, Copy, Default)]
pub struct ConsistentTick {
    pub tick: u64,
    /// The last command that the server had applied by then.
    pub command: u64,
    /// Of the set, unless the tick is complete.
    pub serial: Option<u16>,
}

/// How many of one tick's datagrams have arrived.
#[derive(Default)]
struct TickParts {
    tick: u64,
    received: u32,
    /// Known once the last part arrives, and only if it deferred nothing.
    needed: Option<u32>,
    /// Known once the last part arrives, even if it deferred something.
    sent: Option<u32>,
    /// The parts with the predicted set that have arrived, and how many there are, once the last of them has.
    set_received: u32,
    set_needed: Option<u32>,
}

impl TickParts {
    fn is_complete(&self) -> bool {
        self.needed == Some(self.received)
    }
}

#[derive(Default)]
pub struct ReceivedTicks {
    /// In tick order.
    ticks: VecDeque<TickParts>,
    newest: u64,
    consistent: ConsistentTick,
}

impl ReceivedTicks {
    /// The newest tick that arrived whole with nothing deferred, or 0.
    #[inline]
    pub fn newest_complete(&self) -> u64 {
        self.newest
    }

    #[inline]
    pub fn newest_consistent(&self) -> ConsistentTick {
        self.consistent
    }

    /// As a keyframe holds them.
    pub fn rows(&self) -> Vec<[u64; 3]> {
        self.ticks
            .iter()
            .map(|parts| [parts.tick, parts.received.into(), parts.needed.unwrap_or(0).into()])
            .collect()
    }

    pub fn from_rows(rows: &[[u64; 3]], newest: u64) -> Self {
        let parts = |&[tick, received, needed]: &[u64; 3]| TickParts {
            tick,
            received: received as u32,
            needed: (needed != 0).then_some(needed as u32),
            sent: (needed != 0).then_some(needed as u32),
            ..TickParts::default()
        };
        Self { ticks: rows.iter().map(parts).collect(), newest, consistent: ConsistentTick::default() }
    }

    /// Counts a part, and forgets ticks before `horizon`. Returns whether it is its tick's first.
    #[inline]
    pub fn add(&mut self, header: &SnapshotHeader, ending: Ending, horizon: u64) -> bool {
        let tick = header.context.at.tick;
        let command = header.context.command;
        let part = header.part;
        let end = ending.end;
        let later = self.ticks.iter().rev().take_while(|parts| parts.tick > tick).count();
        let mut index = self.ticks.len() - later;
        let first = index == 0 || self.ticks[index - 1].tick != tick;
        if first {
            self.ticks.insert(index, TickParts { tick, ..TickParts::default() });
            index += 1;
        }
        let parts = &mut self.ticks[index - 1];
        parts.received = parts.received.saturating_add(1);
        if end != End::MoreParts {
            parts.sent = Some(part + 1);
        }
        if end == End::Complete {
            parts.needed = Some(part + 1);
        }
        if header.predicted_set.is_some() {
            parts.set_received = parts.set_received.saturating_add(1);
            if ending.completes_set {
                parts.set_needed = Some(part + 1);
            }
            if parts.set_needed == Some(parts.set_received) && tick > self.consistent.tick {
                self.consistent = ConsistentTick { tick, command, serial: header.predicted_set };
            }
        }
        if parts.is_complete() {
            self.newest = self.newest.max(tick);
            if tick >= self.consistent.tick {
                self.consistent = ConsistentTick { tick, command, serial: None };
            }
        }
        while self.ticks.front().is_some_and(|parts| parts.tick < horizon) {
            self.ticks.pop_front();
        }
        first
    }

    /// If every datagram of a tick has arrived, whether the server deferred anything in it.
    pub fn has_deferred(&self, tick: u64) -> Option<bool> {
        let parts = self.ticks.iter().rev().find(|parts| parts.tick == tick)?;
        (parts.sent == Some(parts.received)).then(|| !parts.is_complete())
    }

    /// The first tick from `tick` on of which every datagram has arrived.
    pub fn first_undamaged(&self, tick: u64) -> Option<u64> {
        let mut later = self.ticks.range(self.ticks.partition_point(|parts| parts.tick < tick)..);
        later.find(|parts| parts.sent == Some(parts.received)).map(|parts| parts.tick)
    }

    /// The newest complete tick before `tick`, or 0.
    #[inline]
    pub fn before(&self, tick: u64) -> u64 {
        if self.newest < tick {
            return self.newest;
        }
        self.ticks
            .iter()
            .rev()
            .find(|parts| parts.tick < tick && parts.is_complete())
            .map_or(0, |parts| parts.tick)
    }
}
