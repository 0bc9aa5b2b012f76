//! The number of the tick under way, and the rate of ticks.

use crate::error::{Result, ensure};
use crate::protocol::tempo::{Tempo, TickSettings};
use crate::protocol::timeline::MAX_TICK;
use crate::time::Micros;

/// Clients take a longer gap for an outage. A command names its view within twice this.
const MAX_GAP: u64 = 1024;

pub struct TickSchedule {
    /// By the library's own count.
    upcoming: u64,
    settings: TickSettings,
    tempo: Tempo,
    /// The interval that the next commit starts.
    next_interval: Micros,
}

impl TickSchedule {
    pub fn new(interval: Micros) -> Self {
        Self {
            upcoming: 1,
            settings: TickSettings::default(),
            tempo: Tempo::new(interval),
            next_interval: interval,
        }
    }

    #[inline]
    pub fn upcoming(&self) -> u64 {
        self.upcoming
    }

    #[inline]
    pub fn settings(&self) -> TickSettings {
        self.settings
    }

    #[inline]
    pub fn tempo(&self) -> &Tempo {
        &self.tempo
    }

    /// Gives the tick under way the engine's `number`. `last` is the last commit, unless a level has begun since.
    pub fn renumber(&mut self, number: u64, last: Option<u64>) -> Result<()> {
        ensure!(
            (1..MAX_TICK / 2).contains(&number),
            Argument,
            "a tick is numbered from 1 to {}",
            MAX_TICK / 2 - 1
        );
        let Some(last) = last else {
            self.settings.shift = number as i64 - self.upcoming as i64;
            return Ok(());
        };
        let least = self.settings.to_engine(self.upcoming);
        let most = self.settings.to_engine(last + MAX_GAP);
        ensure!(
            (least..=most).contains(&number),
            Argument,
            "tick {number} is not within {least} to {most}; only a level's first tick can have any number"
        );
        self.upcoming = self.settings.to_library(number);
        Ok(())
    }

    pub fn set_interval(&mut self, interval: Micros) {
        self.next_interval = interval;
    }

    /// Ends the tick under way. Returns whether the rate has changed with it.
    #[inline]
    pub fn on_commit(&mut self) -> bool {
        let has_changed = self.next_interval != self.tempo.interval();
        if has_changed {
            self.settings.changed_at = self.upcoming;
            self.settings.interval = self.next_interval as u32;
            self.tempo.follow(&self.settings);
        }
        self.upcoming += 1;
        has_changed
    }
}
