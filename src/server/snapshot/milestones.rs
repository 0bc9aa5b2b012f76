//! The ends of lives that a client must hear of, though later records have replaced them.
//!
//! They are a birth or a removal between two snapshots, and a last state. Each is sent until it is acked.

use crate::server::world::NO_VERSION;

/// Births take no more than this, which leaves room for the last states that an engine asked for.
const MAX_BIRTHS: usize = 4096;
const MAX_MILESTONES: usize = 65536;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct MilestoneId {
    pub tick: u64,
    pub entity: u32,
}

#[derive(Clone, Copy)]
pub struct Milestone {
    pub id: MilestoneId,
    /// [`NO_VERSION`] for a removal.
    pub version: u32,
    pub is_last_state: bool,
    is_acked: bool,
}

#[derive(Default)]
pub struct Milestones {
    all: Vec<Milestone>,
    is_sorted: bool,
}

impl Milestones {
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    /// Returns whether there was room.
    pub fn push(&mut self, id: MilestoneId, version: u32, is_last_state: bool) -> bool {
        let most = if is_last_state || version == NO_VERSION { MAX_MILESTONES } else { MAX_BIRTHS };
        let has_room = self.all.len() < most;
        if has_room {
            self.all.push(Milestone { id, version, is_last_state, is_acked: false });
            self.is_sorted = false;
        }
        has_room
    }

    fn sort(&mut self) {
        if !std::mem::replace(&mut self.is_sorted, true) {
            self.all.sort_unstable_by_key(|milestone| milestone.id);
        }
    }

    fn find(&mut self, id: MilestoneId) -> Option<&mut Milestone> {
        self.sort();
        let index = self.all.binary_search_by_key(&id, |milestone| milestone.id).ok()?;
        Some(&mut self.all[index])
    }

    pub fn acknowledge(&mut self, id: MilestoneId) {
        if let Some(milestone) = self.find(id) {
            milestone.is_acked = true;
        }
    }

    /// Forgets those that are acked or not `wanted`.
    pub fn retain(&mut self, mut wanted: impl FnMut(&Milestone) -> bool) {
        self.sort();
        self.all.retain(|milestone| !milestone.is_acked && wanted(milestone));
    }

    pub fn iter(&self) -> impl Iterator<Item = &Milestone> {
        self.all.iter()
    }

    /// Whether the last state that an entity had at `tick` is still being sent.
    pub fn has_last_state(&mut self, entity: u32, tick: u64) -> bool {
        self.find(MilestoneId { tick, entity }).is_some_and(|milestone| milestone.is_last_state)
    }
}
