//! What stands in for the link's channels while a recording is played.

use std::collections::VecDeque;

use crate::error::Parsed;
use crate::protocol::message::{Envelope, MessageInfo};

/// Messages that nobody polls are dropped beyond these, oldest first, so that a long recording cannot fill memory.
const MAX_MESSAGES: usize = 16384;
const MAX_MESSAGE_BYTES: usize = 16 << 20;
/// They are recorded nearly in order, so a search this short keeps the cost of a long backlog linear.
const LOOKAHEAD: usize = 256;

pub struct RecordedMessage {
    pub info: MessageInfo,
    pub envelope: Vec<u8>,
}

/// What a played recording has yet to tell the engine.
#[derive(Default)]
pub struct RecordedMessages {
    messages: VecDeque<RecordedMessage>,
    bytes: usize,
    /// The text of the event that ends playback.
    ending: Option<String>,
    /// Whether playback waits before a new level, until the engine has polled this one's events.
    pub is_leaving_level: bool,
}

impl RecordedMessages {
    pub fn push(&mut self, info: MessageInfo, envelope: &[u8]) -> Parsed<()> {
        Envelope::parse(envelope)?;
        self.messages.push_back(RecordedMessage { info, envelope: envelope.into() });
        self.bytes += envelope.len();
        while self.messages.len() > MAX_MESSAGES || self.bytes > MAX_MESSAGE_BYTES {
            self.take(|_| true);
        }
        Ok(())
    }

    /// Removes the first message that `is_wanted` picks.
    pub fn take(&mut self, mut is_wanted: impl FnMut(&Envelope<'_>) -> bool) -> Option<RecordedMessage> {
        let index = self
            .messages
            .iter()
            .take(LOOKAHEAD)
            .position(|message| Envelope::parse(&message.envelope).is_ok_and(|it| is_wanted(&it)))?;
        let message = self.messages.remove(index)?;
        self.bytes -= message.envelope.len();
        Some(message)
    }

    /// Drops the ending, and every message but those that are timed for after `tick`.
    pub fn drop_through(&mut self, tick: u64) {
        self.messages
            .retain(|message| Envelope::parse(&message.envelope).is_ok_and(|it| it.timed && it.tick > tick));
        self.bytes = self.messages.iter().map(|message| message.envelope.len()).sum();
        self.ending = None;
    }

    pub fn end(&mut self, text: &str) {
        self.ending = Some(text.into());
    }

    #[inline]
    pub fn take_ending(&mut self) -> Option<String> {
        self.ending.take()
    }
}
