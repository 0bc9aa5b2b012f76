//! What one client has yet to be told of the table and of levels. It is fed to the control channel as that drains, so
//! a slow client gets only the latest value of each key.
//!
//! The table goes in rounds. A round sends each key that had changed when it began, so it ends however fast the keys
//! change. A level follows the first round that began after it was set.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::sync::Arc;

use crate::link::{Channel, Link};
use crate::protocol::control::ServerControl;
use crate::protocol::level::Level;
use crate::protocol::message::{Delivery, LevelTag};
use crate::server::world::VersionedTable;

/// Levels that may wait to be announced. One in which the client was sent no message gives way to the next.
pub const MAX_WAITING_LEVELS: usize = 16;
/// More than a quarter of a second's rate in unsent bytes would only go stale. This much is always allowed.
const LEAST_UNSENT: usize = 1 << 10;
/// A client that acks nothing gets no more than this, so that it later gets the latest values and not their history.
const MOST_UNACKED: usize = 32 << 10;

struct WaitingLevel {
    epoch: u32,
    level: Arc<Level>,
    /// The reliable messages that the client was sent in all earlier levels.
    messages_before: u64,
    has_messages: bool,
}

#[derive(Default)]
pub struct ControlFeed {
    /// The table's last change when the present round began, and the keys left of that round.
    round_change: u64,
    round_keys: VecDeque<u16>,
    /// Later changes that the round has sent along the way.
    sent_early: Vec<u64>,
    levels: VecDeque<WaitingLevel>,
    /// How many of them follow the present round.
    levels_after_round: usize,
    level_tag: LevelTag,
    has_announced: bool,
    reliable_messages: u64,
}

impl ControlFeed {
    /// Returns false if too many levels wait.
    #[must_use]
    pub fn begin_level(&mut self, epoch: u32, level: &Arc<Level>) -> bool {
        if self.levels.back().is_some_and(|waiting| !waiting.has_messages) {
            self.levels.pop_back();
            self.levels_after_round = self.levels_after_round.min(self.levels.len());
        } else {
            self.level_tag = self.level_tag.wrapping_add(1);
        }
        let messages_before = self.reliable_messages;
        self.levels.push_back(WaitingLevel {
            epoch,
            level: Arc::clone(level),
            messages_before,
            has_messages: false,
        });
        self.levels.len() <= MAX_WAITING_LEVELS
    }

    /// That of the server's present level.
    pub fn level_tag(&self) -> LevelTag {
        self.level_tag
    }

    /// Notes a message to the client, which it must poll within the present level.
    pub fn on_message(&mut self, delivery: Delivery) {
        self.reliable_messages += u64::from(delivery.is_reliable());
        if let Some(waiting) = self.levels.back_mut() {
            waiting.has_messages = true;
        }
    }

    /// Whether there is something to tell, and room for it.
    #[inline]
    pub fn is_due(&self, table: &VersionedTable, link: &Link) -> bool {
        let has_content = self.round_change != table.last_change()
            || !self.round_keys.is_empty()
            || !self.levels.is_empty();
        has_content
            && link.channels().queued_bytes(Channel::CONTROL) < MOST_UNACKED
            && link.channels().unsent_bytes(Channel::CONTROL) < LEAST_UNSENT.max(link.pace() as usize / 4)
    }

    pub fn feed(&mut self, table: &VersionedTable, link: &mut Link) {
        while self.is_due(table, link) {
            if let Some(key) = self.round_keys.pop_front() {
                self.send_key(key, table, link);
            } else if self.levels_after_round > 0 {
                self.send_level(link);
            } else {
                self.begin_round(table);
            }
        }
    }

    fn begin_round(&mut self, table: &VersionedTable) {
        self.sent_early.sort_unstable();
        let unsent = table
            .changes_after(self.round_change)
            .filter(|(change, _)| self.sent_early.binary_search(change).is_err());
        self.round_keys.extend(unsent.map(|(_, key)| key));
        self.sent_early.clear();
        self.round_change = table.last_change();
        self.levels_after_round = self.levels.len();
    }

    fn send_key(&mut self, key: u16, table: &VersionedTable, link: &mut Link) {
        let Some((change, update)) = table.row(key) else { return };
        if change > self.round_change {
            self.sent_early.push(change);
        }
        ServerControl::Table(update).send(link);
    }

    fn send_level(&mut self, link: &mut Link) {
        self.levels_after_round -= 1;
        let Some(waiting) = self.levels.pop_front() else { return };
        if std::mem::replace(&mut self.has_announced, true) {
            ServerControl::Fence { messages: waiting.messages_before }.send(link);
        }
        ServerControl::Level { epoch: waiting.epoch, level: Cow::Borrowed(&waiting.level) }.send(link);
    }
}
