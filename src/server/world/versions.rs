//! The recent versions of all entities, stored once for all clients.

use std::collections::VecDeque;

use crate::delta::{CodecLayoutId, StatePool, StateRef};
use crate::protocol::timeline::TickTime;
use crate::time::Micros;

pub const NO_VERSION: u32 = u32::MAX;
pub const NO_SOURCE: u32 = u32::MAX;
pub const NEVER: u64 = u64::MAX;

/// One state of one entity, as one audience sees it.
#[derive(Clone, Copy)]
pub struct Version {
    /// Its commit tick; [`NEVER`] once it is freed.
    pub tick: u64,
    pub replaced: u64,
    /// How many ticks just before that had no commit.
    pub(super) skipped: u16,
    pub time: Micros,
    pub state: StateRef,
    pub codec_layout: CodecLayoutId,
    /// Tells it from the versions that had its place lately.
    pub serial: u32,
    /// For a first public version, an entity that is much like it; else [`NO_SOURCE`].
    pub source: u32,
    pub(super) entity: u32,
    /// The entity's public and full version before this one, if those have not been freed since.
    pub(super) previous: [u32; 2],
}

impl Version {
    /// One of the commit `at`, with no entity or state yet.
    #[inline(always)]
    pub(super) fn blank(at: &TickTime) -> Self {
        Self {
            tick: at.tick,
            replaced: NEVER,
            skipped: 0,
            time: at.time,
            state: StateRef::default(),
            codec_layout: CodecLayoutId(0),
            serial: 0,
            source: NO_SOURCE,
            entity: 0,
            previous: [NO_VERSION; 2],
        }
    }

    /// The last commit at which it stood; far in the future if it still does.
    #[inline(always)]
    pub fn stood_through(&self) -> u64 {
        self.replaced - 1 - u64::from(self.skipped)
    }
}

/// Each is freed a history after it was replaced, or after it was released.
#[derive(Default)]
pub struct Versions {
    all: Vec<Version>,
    free: Vec<u32>,
    /// Replaced ones, oldest first.
    retired: VecDeque<u32>,
    /// The last ones of destroyed entities that are no longer kept, each with the tick since when.
    released: VecDeque<(u64, u32)>,
    serial: u32,
    /// The ticks with no commit just before the present one.
    skipped: u16,
}

impl Versions {
    #[inline(always)]
    pub fn begin_commit(&mut self, skipped: u64) {
        self.skipped = skipped.min(u16::MAX.into()) as u16;
    }

    #[inline(always)]
    pub fn get(&self, version: u32) -> Option<&Version> {
        self.all.get(version as usize)
    }

    #[inline(always)]
    pub fn add(&mut self, version: Version) -> u32 {
        self.serial = self.serial.wrapping_add(1);
        let version = Version { serial: self.serial, ..version };
        let index = self.free.pop().unwrap_or(self.all.len() as u32);
        match self.all.get_mut(index as usize) {
            Some(place) => *place = version,
            None => self.all.push(version),
        }
        index
    }

    pub fn set_source(&mut self, version: u32, source: u32) {
        self.all[version as usize].source = source;
    }

    /// The public version that the number had before this one, unless it has been freed.
    #[inline(always)]
    pub fn previous_public(&self, version: &Version) -> Option<&Version> {
        self.get(version.previous[0]).filter(|last| last.entity == version.entity && last.tick < version.tick)
    }

    #[inline(always)]
    pub fn retire(&mut self, version: u32, tick: u64) {
        self.end(version, tick);
        self.retired.push_back(version);
    }

    /// Ends an entity's last version, and keeps it as a baseline for the number's next entity.
    #[inline(always)]
    pub fn end(&mut self, version: u32, tick: u64) {
        let version = &mut self.all[version as usize];
        version.replaced = tick;
        version.skipped = self.skipped;
    }

    /// Lets go of a version that was ended.
    pub fn release(&mut self, version: u32, tick: u64) {
        self.released.push_back((tick, version));
    }

    #[inline(always)]
    fn free(&mut self, index: u32, pool: &mut StatePool) {
        let version = &mut self.all[index as usize];
        version.tick = NEVER;
        pool.prefetch(version.state);
        pool.release(version.state);
        self.free.push(index);
    }

    #[inline(always)]
    pub fn free_before(&mut self, tick: u64, pool: &mut StatePool) {
        while let Some(&index) =
            self.retired.front().filter(|&&index| self.all[index as usize].replaced < tick)
        {
            self.retired.pop_front();
            self.free(index, pool);
        }
        while let Some(&(_, index)) = self.released.front().filter(|(since, _)| *since < tick) {
            self.released.pop_front();
            self.free(index, pool);
        }
    }
}

impl std::ops::Index<u32> for Versions {
    type Output = Version;

    #[inline(always)]
    fn index(&self, version: u32) -> &Version {
        &self.all[version as usize]
    }
}
