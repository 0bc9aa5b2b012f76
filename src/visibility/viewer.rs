//! What the engine has said about one client's view.

use super::occupants::Occupants;
use super::overrides::{Overrides, ViewOverride};
use super::place::{OwnedViewpoint, Viewpoint};
use super::space::{Position, distance_squared};
use super::visible_words::VisibleBits;
use crate::entity_set::{bit_of, words_of};

/// Which of the 64 entities from `64 * word` on the engine has listed.
#[derive(Clone, Copy)]
pub struct ListedBits {
    pub word: u32,
    pub bits: u64,
}

#[derive(Default)]
pub struct Viewer {
    overrides: Overrides,
    /// Working memory for dropping overrides.
    lapsed: Vec<u32>,
    /// The engine's own answer, in entity order, without the empty words.
    listed: Vec<ListedBits>,
    has_list: bool,
    /// The first `viewpoint_count` are in use; the rest keep their memory.
    viewpoints: Vec<OwnedViewpoint>,
    viewpoint_count: usize,
    /// What it saw at its last snapshot.
    seen: Vec<VisibleBits>,
}

impl Viewer {
    /// Changes the override for the present occupant of an entity number.
    pub fn change_override(&mut self, entity: u32, occupant: u32, change: impl FnOnce(&mut ViewOverride)) {
        self.overrides.change(entity, occupant, change);
    }

    #[inline]
    pub fn override_of(&self, entity: u32, occupant: u32) -> Option<&ViewOverride> {
        self.overrides.get(entity, occupant)
    }

    #[inline]
    pub(super) fn overrides(&self) -> &Overrides {
        &self.overrides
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

    #[inline(always)]
    pub(super) fn remember(&mut self, occupants: &Occupants, seen: &[VisibleBits]) {
        self.overrides.drop_lapsed(occupants, &mut self.lapsed);
        if self.viewpoint_count > 0 {
            seen.clone_into(&mut self.seen);
        }
    }

    /// What it saw at its last snapshot.
    #[inline]
    pub(super) fn seen(&self) -> &[VisibleBits] {
        &self.seen
    }

    pub(super) fn saw(&self, entity: u32) -> bool {
        let found = self.seen.binary_search_by_key(&(entity / 64), |visible_bits| visible_bits.word);
        found.is_ok_and(|index| self.seen[index].seen & bit_of(entity) != 0)
    }

    /// The engine's own answer, if it gave one.
    #[inline]
    pub(super) fn list(&self) -> Option<&[ListedBits]> {
        self.has_list.then_some(&self.listed)
    }

    /// Which of 64 entities the engine's own answer allows.
    pub(super) fn listed_word(&self, word: u32) -> u64 {
        let Some(list) = self.list() else { return u64::MAX };
        list.binary_search_by_key(&word, |listed| listed.word).map_or(0, |index| list[index].bits)
    }

    /// Takes the engine's answer as a bit set; `None` withdraws it.
    pub fn set_bits(&mut self, bits: Option<&[u8]>) {
        self.has_list = bits.is_some();
        self.listed.clear();
        for (index, bits) in words_of(bits.unwrap_or_default()).enumerate() {
            if bits != 0 {
                self.listed.push(ListedBits { word: index as u32, bits });
            }
        }
    }

    /// Takes the engine's answer as a list in any order. A rising one needs no sorting.
    pub fn set_list(&mut self, entities: &[u32]) {
        self.has_list = true;
        self.listed.clear();
        let Some(first) = entities.first() else { return };
        let mut run = ListedBits { word: first / 64, bits: 0 };
        let mut rising = true;
        for &entity in entities {
            if entity / 64 != run.word {
                rising &= entity / 64 > run.word;
                self.listed.push(run);
                run = ListedBits { word: entity / 64, bits: 0 };
            }
            run.bits |= bit_of(entity);
        }
        self.listed.push(run);
        if !rising {
            sort_words(&mut self.listed);
        }
    }
}

/// Puts words in rising order, and joins the repeats.
fn sort_words(words: &mut Vec<ListedBits>) {
    words.sort_unstable_by_key(|listed| listed.word);
    words.dedup_by(|next, kept| {
        let same_word = next.word == kept.word;
        if same_word {
            kept.bits |= next.bits;
        }
        same_word
    });
}
