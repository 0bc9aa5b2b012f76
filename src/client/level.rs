//! The level that a client is in, and whether the engine has loaded it.

use std::collections::VecDeque;

use crate::protocol::level::{Content, Level};

#[derive(Default)]
pub struct CurrentLevel {
    /// The server's number for it; zero until the server names one.
    epoch: u32,
    description: Level,
    /// Whether the server has yet to be told that it is loaded.
    awaits_ready: bool,
}

impl CurrentLevel {
    pub fn new(epoch: u32, description: Level) -> Self {
        Self { epoch, description, awaits_ready: true }
    }

    #[inline]
    pub fn epoch(&self) -> u32 {
        self.epoch
    }

    #[inline]
    pub fn is_announced(&self) -> bool {
        self.epoch != 0
    }

    #[inline]
    pub fn description(&self) -> &Level {
        &self.description
    }

    #[inline]
    pub fn awaits_ready(&self) -> bool {
        self.awaits_ready
    }

    pub fn set_awaits_ready(&mut self, awaits_ready: bool) {
        self.awaits_ready = awaits_ready;
    }

    /// The names of its contents that `own` lacks, or has with another digest.
    pub fn differing(&self, own: &[Content]) -> VecDeque<String> {
        let mut own: Vec<_> = own.iter().map(|content| (&content.name, &content.digest)).collect();
        own.sort_unstable();
        let differs = |content: &&Content| own.binary_search(&(&content.name, &content.digest)).is_err();
        self.description.contents.iter().filter(differs).map(|content| content.name.clone()).collect()
    }
}
