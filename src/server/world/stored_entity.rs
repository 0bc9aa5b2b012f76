//! One entity number in the store: what is staged for it, and its newest versions.

use super::versions::{NO_VERSION, Versions};
use crate::delta::StateRef;
use crate::protocol::record::tick_mark;
use crate::schema::{Layout, entity_word};

/// What the engine has said of an entity since it was made.
#[derive(Clone, Copy, Default)]
pub struct StagedEntity {
    /// `None` once it is removed.
    pub type_index: Option<u16>,
    pub teleports: u16,
    /// Whether a commit has seen it, and given it its generation.
    pub is_born: bool,
    /// Whether the next commit stores its last state.
    pub is_finished: bool,
    /// The milliseconds by which clients show it late.
    pub lag: i8,
    /// Whether its type's send interval does not hold for it.
    pub is_exempt: bool,
    pub(super) pending: Option<StateRef>,
}

/// An entity number that is in use, or was lately.
pub struct StoredEntity {
    pub staged: StagedEntity,
    pub generation: u16,
    pub dirty: bool,
    /// Whether the newest versions still stand.
    pub is_live: bool,
    /// The public and the full one; they are one if the type has no private fields.
    pub newest: [u32; 2],
    /// When the number last lost an entity.
    pub destroyed_at: u64,
}

/// The generation after `last`: the mark of the tick of birth, which costs almost no bits. It moves on by less than a
/// quarter of its range, so that close successors always differ.
fn successor(last: u16, birth: u16) -> u16 {
    if (1..1 << 14).contains(&birth.wrapping_sub(last)) { birth } else { last.wrapping_add(1) }
}

impl StagedEntity {
    #[inline(always)]
    pub fn shift(&self, layout: &Layout) -> u32 {
        match self.lag {
            _ if self.is_finished => entity_word::LAST_STATE,
            0 => (self.is_exempt && layout.declared.send_interval > 1).into(),
            lag => -i32::from(lag) as u32,
        }
    }
}

impl StoredEntity {
    pub fn generation_at_birth(&self, tick: u64, has_forgotten: bool) -> u16 {
        match self.newest[1] {
            NO_VERSION if has_forgotten => tick_mark(tick),
            NO_VERSION => self.generation,
            _ => successor(self.generation, tick_mark(tick)),
        }
    }

    pub fn generation_after(&self, tick: u64, has_forgotten: bool) -> Option<u16> {
        self.staged.type_index?;
        Some(if self.staged.is_born {
            self.generation
        } else {
            self.generation_at_birth(tick, has_forgotten)
        })
    }

    fn last_versions(&self) -> &[u32] {
        &self.newest[..if self.newest[0] == self.newest[1] { 1 } else { 2 }]
    }

    pub fn release_last(&self, versions: &mut Versions, tick: u64) {
        for &version in self.last_versions() {
            versions.release(version, tick);
        }
    }

    pub fn end_life(&mut self, versions: &mut Versions, tick: u64) {
        for &version in self.last_versions() {
            versions.end(version, tick);
        }
        self.is_live = false;
        self.destroyed_at = tick;
    }
}

#[cfg(test)]
mod tests {
    use super::successor;

    #[test]
    fn a_generation_is_the_mark_of_its_birth_unless_that_could_repeat_a_recent_one() {
        assert_eq!(successor(0, 900), 900);
        assert_eq!(successor(65_530, 4), 4);
        assert_eq!(successor(900, 900), 901);
        assert_eq!(successor(900, 899), 901);
    }
}
