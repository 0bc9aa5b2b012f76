//! Keeps each of the server's messages within the level that it was sent in, though channels overtake each other.
//!
//! A message of a later level waits for that level. A level waits behind a fence until every reliable message before
//! it has been polled. An unreliable message that comes after its level has ended is dropped.

use crate::link::Channels;
use crate::protocol::message::LevelTag;

/// What to do with a message now.
pub enum GateDecision {
    Deliver,
    Hold,
    Drop,
}

#[derive(Default)]
pub struct LevelGate {
    levels: u64,
    reliable_taken: u64,
    /// The reliable messages that must have been taken before the next level.
    fence: Option<u64>,
}

impl LevelGate {
    fn tag(&self) -> LevelTag {
        self.levels as LevelTag
    }

    /// What is sent while joining belongs to the first level.
    pub fn outgoing_tag(&self) -> LevelTag {
        self.levels.max(1) as LevelTag
    }

    pub fn on_level(&mut self) {
        self.levels += 1;
    }

    pub fn raise_fence(&mut self, messages: u64) {
        self.fence = Some(messages);
    }

    /// Whether the next level waits for messages of this one.
    #[inline]
    pub fn is_fenced(&self) -> bool {
        self.fence.is_some()
    }

    /// Lifts the fence if nothing of this level is left. Returns whether the way is free.
    pub fn try_pass(&mut self, channels: &Channels) -> bool {
        let tag = self.tag();
        let has_unreliable = || channels.has_unreliable(|message| message.first() == Some(&tag));
        self.fence.take_if(|messages| self.reliable_taken >= *messages && !has_unreliable());
        self.fence.is_none()
    }

    #[inline]
    pub fn decide(&self, tag: LevelTag, is_reliable: bool) -> GateDecision {
        match tag.wrapping_sub(self.tag()) as i8 {
            0 if self.levels > 0 => GateDecision::Deliver,
            ..0 if !is_reliable => GateDecision::Drop,
            _ => GateDecision::Hold,
        }
    }

    #[inline]
    pub fn on_taken(&mut self, is_reliable: bool) {
        self.reliable_taken += u64::from(is_reliable);
    }
}
