//! The turns in a session that the engine has yet to poll. The other parts note them here, and `events` gives them out.

use std::collections::VecDeque;
use std::mem::take;

use crate::link::CloseReason;
use crate::time::Micros;

/// How much of a level has arrived.
#[derive(Clone, Copy)]
pub struct LevelProgress {
    /// Its first snapshot.
    pub entered: bool,
    /// All that was in view on entering.
    pub joined: bool,
}

/// Beyond this many that wait, the oldest are too old to be read.
const MAX_SNAPSHOTS: usize = 1024;

/// A tick of which every datagram has arrived.
#[derive(Clone, Copy)]
pub struct WholeSnapshot {
    pub tick: u64,
    pub time: Micros,
    pub is_deferred: bool,
}

#[derive(Default)]
pub struct PendingClientEvents {
    connected: bool,
    level: bool,
    /// The names of the level's contents that this client lacks, or has in another form.
    differing: VecDeque<String>,
    entered: bool,
    /// The tick by which the world was complete.
    complete: Option<u64>,
    snapshots: VecDeque<WholeSnapshot>,
    /// The newest tick that they have had.
    snapshot_tick: u64,
    close_reason: Option<CloseReason>,
}

impl PendingClientEvents {
    pub fn on_connected(&mut self) {
        self.connected = true;
    }

    /// Drops what is left of the last level. A recording may start with no level, which is not `announced`.
    pub fn on_level(&mut self, announced: bool) {
        *self = Self {
            connected: self.connected,
            level: announced,
            close_reason: self.close_reason.take(),
            ..Self::default()
        };
    }

    pub fn on_contents_compared(&mut self, differing: VecDeque<String>) {
        self.differing = differing;
    }

    #[inline]
    pub fn on_first_snapshot(&mut self) {
        self.entered = true;
    }

    #[inline]
    pub fn on_world_complete(&mut self, tick: u64) {
        self.complete = Some(tick);
    }

    /// One that a later tick has overtaken is left out.
    pub fn on_whole_snapshot(&mut self, snapshot: WholeSnapshot) {
        if snapshot.tick > self.snapshot_tick {
            self.snapshot_tick = snapshot.tick;
            if self.snapshots.len() == MAX_SNAPSHOTS {
                self.snapshots.pop_front();
            }
            self.snapshots.push_back(snapshot);
        }
    }

    /// After a seek, only the newest snapshot on the way is told of.
    pub fn take_newest_snapshot_of(&mut self, other: &Self) {
        self.snapshots.clear();
        self.snapshots.extend(other.snapshots.back());
        self.snapshot_tick = other.snapshot_tick;
    }

    #[inline]
    pub fn take_snapshot(&mut self) -> Option<WholeSnapshot> {
        self.snapshots.pop_front()
    }

    pub fn on_closed(&mut self, reason: CloseReason) {
        self.close_reason = Some(reason);
    }

    /// Keeps only the events that are true after the seek, and that the engine has not had.
    pub fn on_seek_within_level(&mut self, before: LevelProgress, after: LevelProgress) {
        self.entered = after.entered && (self.entered || !before.entered);
        self.complete = (after.joined && (self.complete.is_some() || !before.joined)).then_some(0);
    }

    pub fn on_seek_to_level(&mut self, announced: bool, progress: LevelProgress) {
        self.level = announced;
        self.entered = progress.entered;
        self.complete = progress.joined.then_some(0);
    }

    #[inline]
    pub fn has_level(&self) -> bool {
        self.level
    }

    /// Whether a level, one of its contents or its first snapshot is yet to be told of.
    #[inline]
    pub fn has_loading_event(&self) -> bool {
        self.level || self.entered || !self.differing.is_empty()
    }

    #[inline]
    pub fn take_connected(&mut self) -> bool {
        take(&mut self.connected)
    }

    #[inline]
    pub fn take_level(&mut self) -> bool {
        take(&mut self.level)
    }

    #[inline]
    pub fn take_differing(&mut self) -> Option<String> {
        self.differing.pop_front()
    }

    #[inline]
    pub fn take_first_snapshot(&mut self) -> bool {
        take(&mut self.entered)
    }

    /// Whether the world was complete by the tick `limit`.
    #[inline]
    pub fn take_world_complete(&mut self, limit: u64) -> bool {
        self.complete.take_if(|tick| *tick <= limit).is_some()
    }

    #[inline]
    pub fn take_close_reason(&mut self) -> Option<CloseReason> {
        self.close_reason.take()
    }
}
