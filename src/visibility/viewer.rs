//! What the engine has said about one client's view.

use super::grid::{Position, distance_squared};
use super::place::{OwnedViewpoint, Viewpoint};
use super::query::VisibleBits;
use crate::entity_set::words_of;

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
    pub entity: u32,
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

/// Which of the 64 entities from `64 * word` on the engine has listed.
#[derive(Clone, Copy)]
pub struct ListedBits {
    pub word: u32,
    pub bits: u64,
}

#[derive(Default)]
pub struct Viewer {
    /// In entity order.
    pub(super) overrides: Vec<ViewOverride>,
    /// The engine's own answer, in entity order, without the empty words.
    pub(super) listed: Vec<ListedBits>,
    pub(super) has_list: bool,
    /// The first `viewpoint_count` are in use; the rest keep their memory.
    viewpoints: Vec<OwnedViewpoint>,
    viewpoint_count: usize,
    /// What it saw at its last snapshot.
    pub(super) seen: Vec<VisibleBits>,
}

impl Viewer {
    /// Changes the override for the present occupant of an entity number.
    pub fn change_override(&mut self, entity: u32, occupant: u32, change: impl FnOnce(&mut ViewOverride)) {
        let blank = ViewOverride { entity, occupant, view: View::Rules, controlled: false, priority: 1.0 };
        let index =
            self.overrides.binary_search_by_key(&entity, |entry| entry.entity).unwrap_or_else(|index| {
                self.overrides.insert(index, blank);
                index
            });
        let entry = &mut self.overrides[index];
        if entry.occupant != occupant {
            *entry = blank;
        }
        change(entry);
    }

    pub fn override_of(&self, entity: u32, occupant: u32) -> Option<&ViewOverride> {
        let index = self.overrides.binary_search_by_key(&entity, |entry| entry.entity).ok()?;
        Some(&self.overrides[index]).filter(|entry| entry.occupant == occupant)
    }

    #[inline]
    pub(super) fn viewpoints(&self) -> &[OwnedViewpoint] {
        &self.viewpoints[..self.viewpoint_count]
    }

    pub(super) fn set_viewpoints(&mut self, viewpoints: &[Viewpoint<'_>]) {
        self.viewpoint_count = viewpoints.len();
        self.viewpoints.resize_with(self.viewpoints.len().max(self.viewpoint_count), OwnedViewpoint::default);
        for (owned, viewpoint) in self.viewpoints.iter_mut().zip(viewpoints) {
            owned.set(viewpoint);
        }
    }

    /// How far the nearest viewpoint is, if any has a position.
    pub fn distance_to(&self, position: Position) -> Option<f32> {
        self.viewpoints()
            .iter()
            .filter_map(|viewpoint| Some(distance_squared(viewpoint.position?, position)))
            .reduce(f32::min)
            .map(f32::sqrt)
    }

    pub(super) fn saw(&self, entity: u32) -> bool {
        let found = self.seen.binary_search_by_key(&(entity / 64), |visible_bits| visible_bits.word);
        found.is_ok_and(|index| self.seen[index].seen >> (entity % 64) & 1 == 1)
    }

    /// Which of 64 entities the engine's own answer allows.
    pub(super) fn listed_word(&self, word: u32) -> u64 {
        let find = || {
            self.listed
                .binary_search_by_key(&word, |listed| listed.word)
                .map_or(0, |index| self.listed[index].bits)
        };
        if self.has_list { find() } else { u64::MAX }
    }

    /// Takes the engine's answer as a bit set; `None` withdraws it.
    pub fn set_bits(&mut self, bits: Option<&[u8]>) {
        self.has_list = bits.is_some();
        self.listed.clear();
        for (index, word) in words_of(bits.unwrap_or_default()).enumerate() {
            if word != 0 {
                self.listed.push(ListedBits { word: index as u32, bits: word });
            }
        }
    }

    /// Takes the engine's answer as a list in any order.
    pub fn set_list(&mut self, entities: &[u32]) {
        self.set_bits(Some(&[]));
        self.listed
            .extend(entities.iter().map(|entity| ListedBits { word: entity / 64, bits: 1 << (entity % 64) }));
        self.listed.sort_unstable_by_key(|listed| listed.word);
        self.listed.dedup_by(|next, kept| {
            let same_word = next.word == kept.word;
            if same_word {
                kept.bits |= next.bits;
            }
            same_word
        });
    }
}
