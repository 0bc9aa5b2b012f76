//! One client's exceptions to the visibility rules.

use super::occupants::{NO_OCCUPANT, Occupants};
use super::work;
use crate::entity_map::IntegerMap;
use crate::entity_set::{WordMap, bit_of};

/// How one client sees one entity.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum View {
    /// The visibility rules decide; what they show is public.
    #[default]
    Rules = 0,
    /// Never sent.
    Hidden = 1,
    /// Always sent, without private fields.
    Public = 2,
    /// Always sent, with private fields.
    Private = 3,
}

/// An override for one client and one occupant of an entity number.
#[derive(Clone, Copy)]
pub struct ViewOverride {
    /// Tells the occupant from later ones, for which the override has lapsed.
    pub occupant: u32,
    pub view: View,
    pub controlled: bool,
    pub priority: f32,
}

impl ViewOverride {
    #[inline]
    pub fn effective_view(&self) -> View {
        if self.controlled { View::Private } else { self.view }
    }

    pub fn is_idle(&self) -> bool {
        self.view == View::Rules && !self.controlled && self.priority == 1.0
    }
}

/// The overrides of 64 entities, one bit each.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct OverrideBits {
    /// Those that have an override, if only of their priority.
    pub any: u64,
    pub hidden: u64,
    pub public: u64,
    pub private: u64,
}

impl OverrideBits {
    pub fn set(&mut self, entity: u32, view: Option<View>) {
        let bit = bit_of(entity);
        let bit_if = |condition: bool| if condition { bit } else { 0 };
        self.any = self.any & !bit | bit_if(view.is_some());
        self.hidden = self.hidden & !bit | bit_if(view == Some(View::Hidden));
        self.public = self.public & !bit | bit_if(view == Some(View::Public));
        self.private = self.private & !bit | bit_if(view == Some(View::Private));
    }
}

#[derive(Default)]
pub struct Overrides {
    /// None is idle.
    entries: IntegerMap<u32, ViewOverride>,
    /// The same, as a query reads them.
    words: WordMap<OverrideBits>,
    /// The count of the scene's removals when the lapsed overrides were last dropped.
    removals_seen: u64,
}

impl Overrides {
    pub fn change(&mut self, entity: u32, occupant: u32, change: impl FnOnce(&mut ViewOverride)) {
        let blank = ViewOverride { occupant, view: View::Rules, controlled: false, priority: 1.0 };
        let mut entry = self.get(entity, occupant).copied().unwrap_or(blank);
        change(&mut entry);
        if entry.is_idle() || occupant == NO_OCCUPANT {
            self.remove(entity);
        } else {
            self.entries.insert(entity, entry);
            self.words.change(entity / 64, |bits| bits.set(entity, Some(entry.effective_view())));
        }
    }

    fn remove(&mut self, entity: u32) {
        self.entries.remove(&entity);
        self.words.change(entity / 64, |bits| bits.set(entity, None));
    }

    #[inline]
    pub fn get(&self, entity: u32, occupant: u32) -> Option<&ViewOverride> {
        self.entries.get(&entity).filter(|entry| entry.occupant == occupant)
    }

    /// The overrides of one word, lapsed or not.
    #[inline]
    pub fn word(&self, word: u32) -> OverrideBits {
        self.words.get(word)
    }

    /// Leaves in `lapsed`, in rising order, the entities that were removed after their overrides were set. It goes
    /// through the recent removals or the overrides, whichever are fewer.
    #[inline(always)]
    pub fn find_lapsed(&self, occupants: &Occupants, lapsed: &mut Vec<u32>) {
        lapsed.clear();
        if self.removals_seen == occupants.removals() {
            return;
        }
        let mut check = |entity: u32, entry: &ViewOverride| {
            work::count(1);
            if entry.occupant != occupants.get(entity) {
                lapsed.push(entity);
            }
        };
        // Going through a hash map skips its empty places sixteen at a time.
        let whole_cost = self.entries.len() + self.entries.capacity() / 16;
        if let Some(removed) = occupants.removed_since(self.removals_seen)
            && removed.len() < whole_cost
        {
            for entity in removed {
                if let Some(entry) = self.entries.get(&entity) {
                    check(entity, entry);
                }
            }
        } else {
            for (&entity, entry) in &self.entries {
                check(entity, entry);
            }
        }
        lapsed.sort_unstable();
    }

    /// Calls `each` with every word in rising order, less the overrides of the entities that are `lapsed`.
    #[inline(always)]
    pub fn for_each_word(&self, mut lapsed: &[u32], mut each: impl FnMut(u32, OverrideBits)) {
        self.words.for_each(
            #[inline(always)]
            |word, mut bits| {
                work::count(1);
                while let [entity, rest @ ..] = lapsed
                    && entity / 64 == word
                {
                    bits.set(*entity, None);
                    lapsed = rest;
                }
                each(word, bits);
            },
        );
    }

    /// Drops the overrides of removed entities. `lapsed` is working memory.
    #[inline(always)]
    pub fn drop_lapsed(&mut self, occupants: &Occupants, lapsed: &mut Vec<u32>) {
        self.find_lapsed(occupants, lapsed);
        for &entity in &*lapsed {
            self.remove(entity);
        }
        self.removals_seen = occupants.removals();
    }
}
