//! What a state is coded against: all that both sides know of it beforehand.

use super::codec_layout::CodecLayout;
use super::guess::Elapsed;

/// How a state is related to its baseline. Each has its own contexts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    /// An earlier state of the same entity.
    Itself = 0,
    /// An earlier entity with the same number and of the same kind.
    Predecessor = 1,
    Defaults = 2,
    /// An earlier state of the same entity, whose change from a still earlier one is known too.
    Steady = 3,
    /// Another entity, of the same kind.
    Sibling = 4,
    /// Another entity, of another kind.
    Source = 5,
}

pub const ORIGINS: usize = 6;

impl Origin {
    pub const ALL: [Self; ORIGINS] =
        [Self::Itself, Self::Predecessor, Self::Defaults, Self::Steady, Self::Sibling, Self::Source];

    /// Whether the baseline does not tell the kind, which then goes ahead of the rest.
    #[inline(always)]
    pub fn sends_kind(self) -> bool {
        matches!(self, Self::Defaults | Self::Source)
    }
}

#[derive(Clone, Copy)]
pub struct Basis<'a> {
    pub origin: Origin,
    pub old: &'a [u32],
    /// The state before `old` if the origin is `Steady`, and otherwise `old`.
    pub older: &'a [u32],
    pub elapsed: Elapsed,
}

impl<'a> Basis<'a> {
    #[inline(always)]
    pub fn new(origin: Origin, old: &'a [u32], elapsed: Elapsed) -> Self {
        Self { origin, old, older: old, elapsed }
    }

    #[inline(always)]
    pub fn steady(old: &'a [u32], older: &'a [u32], elapsed: Elapsed) -> Self {
        Self { origin: Origin::Steady, old, older, elapsed }
    }

    /// With states of just so many words, so that one bounds check serves for all.
    #[inline(always)]
    pub fn cut_to(&self, words: usize) -> Self {
        Self { old: &self.old[..words], older: &self.older[..words], ..*self }
    }

    /// An earlier state of the same entity if there is one, or else the defaults.
    #[inline(always)]
    pub fn of(codec_layout: &'a CodecLayout, baseline: Option<&'a [u32]>, elapsed: Elapsed) -> Self {
        match baseline {
            Some(old) => Self::new(Origin::Itself, old, elapsed),
            None => Self::new(Origin::Defaults, &codec_layout.defaults, elapsed),
        }
    }
}
