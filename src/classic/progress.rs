//! Ends the waits that a server can keep up for ever while its messages arrive.

use super::session::{NOT_IN_GAME, SYSTEM_INFO, Session};
use super::stream::Item;
use super::text::info_value;
use crate::link::Reason;
use crate::time::{Micros, SECOND};

/// The most that the gap before one message counts for. Servers send at least once a second, so a longer gap is a
/// map being loaded or an engine that did not poll, and the time-out for silence covers it.
const MAX_GAP: Micros = SECOND;
/// How long a pure server has to let the client in, as it may if the engine sends the checksums itself.
const PURE_TRIAL: Micros = 5 * SECOND;

/// How long each wait has lasted.
#[derive(Default)]
pub struct Progress {
    /// For a snapshot in the game.
    snapshot_wait: Micros,
    /// For the oldest pending command to be acknowledged, while in the game.
    command_wait: Micros,
    /// Whether a gamestate has come since the last snapshot in the game.
    is_entering: bool,
}

impl Progress {
    /// Takes a message that came `gap` after the one before. Returns whether it ended the wait for a snapshot or
    /// gamestate.
    pub fn note(&mut self, gap: Micros, items: &[Item], commands_wait: bool) -> bool {
        let gap = gap.clamp(0, MAX_GAP);
        let mut advanced = false;
        for item in items {
            match item {
                // A server may repeat its gamestate for ever, so only the first counts.
                Item::Gamestate(_) if !self.is_entering => self.is_entering = true,
                Item::Snapshot(snapshot) if snapshot.flags & NOT_IN_GAME == 0 => self.is_entering = false,
                _ => continue,
            }
            advanced = true;
        }
        self.snapshot_wait = if advanced { 0 } else { self.snapshot_wait + gap };
        self.command_wait = if commands_wait { self.command_wait + gap } else { 0 };
        advanced
    }

    /// The wait that has lasted too long, if one has.
    pub fn overdue(&self, session: &Session, timeout: Micros) -> Option<(Reason, &'static str)> {
        if self.is_entering && self.snapshot_wait >= timeout.min(PURE_TRIAL) && is_pure(session) {
            let text =
                "the server has sv_pure 1, and this client sends no file checksums; it needs sv_pure 0";
            return Some((Reason::Refused, text));
        }
        if self.snapshot_wait >= timeout {
            let text = match (self.is_entering, session.is_in_game()) {
                (true, _) => "the server sent its gamestate, but does not let the client into the game",
                (false, true) => "the server's messages hold no usable snapshot",
                (false, false) => {
                    "the server took the client out of the game, and no new gamestate arrives whole"
                }
            };
            return Some((Reason::Stuck, text));
        }
        (self.command_wait >= timeout).then_some((Reason::Stuck, "the server does not acknowledge a command"))
    }
}

fn is_pure(session: &Session) -> bool {
    let setting = info_value(session.stream.config_string(SYSTEM_INFO), "sv_pure");
    setting.and_then(|setting| setting.parse::<i32>().ok()).is_some_and(|setting| setting != 0)
}
