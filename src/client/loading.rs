//! The engine's calls between a level's announcement and its first snapshot, and on the table and transfers.

use super::{ClientCore, Phase, not_connected};
use crate::error::{Result, error};
use crate::link::{Address, Channels, CloseReason, Foreign, Link, Reason};
use crate::protocol::control::Request;
use crate::protocol::level::{Content, Level};

impl ClientCore {
    /// The level that the server last announced.
    pub fn level(&self) -> Result<&Level> {
        self.game().map(|game| &game.level)
    }

    /// Says that the level is loaded, with this content. Returns whether that matches the server's list.
    ///
    /// If not, an event names each difference, and the session ends unless the level allows downloads.
    pub fn ready(&mut self, contents: &[Content]) -> Result<bool> {
        let waits = matches!(self.phase, Phase::Open)
            && !self.news.level
            && self.game.as_ref().is_some_and(|game| game.awaits_ready);
        if !waits {
            return Err(error!(State, "no level is waiting to be loaded"));
        }
        contents.clone_into(&mut self.config.contents);
        Ok(self.try_ready())
    }

    pub(super) fn try_ready(&mut self) -> bool {
        let Some(game) = &mut self.game else { return false };
        let Some(link) = &mut self.link else {
            // A recording plays with whatever content there is.
            game.awaits_ready = false;
            return true;
        };
        let mut own: Vec<_> =
            self.config.contents.iter().map(|content| (&content.name, &content.digest)).collect();
        own.sort_unstable();
        let differing = game
            .level
            .contents
            .iter()
            .filter(|content| own.binary_search(&(&content.name, &content.digest)).is_err());
        self.news.differing = differing.map(|content| content.name.clone()).collect();
        self.deadline = self.now;
        let Some(first) = self.news.differing.front() else {
            game.awaits_ready = false;
            Request::Ready { epoch: game.epoch, first_command: game.commands.next_number() }.send(link);
            return true;
        };
        if !game.level.allows_downloads {
            let text = format!(
                "{} of the server's contents are missing or differ, the first being {first}",
                self.news.differing.len()
            );
            self.close(CloseReason::new(Reason::Content, &text));
        }
        false
    }

    /// A value of the keyed table, as of the events polled so far; empty if it has none.
    pub fn table(&self, key: u16) -> &[u8] {
        self.table.get(key)
    }

    fn open_channels(&mut self) -> Result<&mut Channels> {
        self.deadline = self.now;
        self.link
            .as_mut()
            .filter(|_| matches!(self.phase, Phase::Open) && self.game.is_some())
            .map(Link::channels_mut)
            .ok_or_else(not_connected)
    }

    /// Queues a large transfer to the server; `tag` names it in events.
    pub fn transfer(&mut self, tag: u32, data: &[u8]) -> Result<()> {
        self.open_channels()?.start_transfer(tag, data)
    }

    /// Cancels a transfer to the server, or one from it.
    pub fn cancel_transfer(&mut self, tag: u32, outgoing: bool) -> Result<()> {
        self.open_channels()?.cancel_transfer(tag, outgoing)
    }

    /// Sends a datagram of the engine's own, which starts with a byte outside 0x90 to 0x9f.
    pub fn send_foreign(&mut self, to: Address, datagram: &[u8]) -> Result<()> {
        Foreign::send(to, datagram, &mut self.outbound.outbox)
    }
}
