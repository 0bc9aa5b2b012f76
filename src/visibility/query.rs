//! The working memory and the answer of a query for one client's view.

use crate::entity_set::EntitySet;

/// What one client sees of the 64 entities from `64 * word` on, one bit each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct VisibleBits {
    pub word: u32,
    pub seen: u64,
    pub private: u64,
}

/// Working memory for one query at a time, and its answer.
#[derive(Default)]
pub struct VisibilityQuery {
    pub(super) candidates: EntitySet,
    /// What one viewpoint sees.
    pub(super) found: EntitySet,
    pub(super) clusters_seen: Vec<u64>,
    /// The portals looked through; each counts once, so cycles end.
    pub(super) portals: Vec<u32>,
    /// In entity order.
    pub visible_words: Vec<VisibleBits>,
}
