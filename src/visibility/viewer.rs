//! What the engine has said about one client's view.

use super::VisibleBits;
use super::grid::{Position, distance_squared};
use super::place::{Eye, Viewpoint};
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

/// An exception for one client and one occupant of an entity number.
#[derive(Clone, Copy)]
pub struct Exception {
    pub entity: u32,
    /// Tells the occupant from later ones, for which the exception has lapsed.
    pub occupant: u32,
    pub view: View,
    pub controlled: bool,
    pub priority: f32,
}

impl Exception {
    #[inline]
    pub fn effective_view(&self) -> View {
        if self.controlled { View::Private } else { self.view }
    }

    pub fn is_idle(&self) -> bool {
        self.view == View::Rules && !self.controlled && self.priority == 1.0
    }
}

#[derive(Default)]
pub struct Viewer {
    /// In entity order.
    pub(super) exceptions: Vec<Exception>,
    /// The engine's own answer, as the index and bits of each 64 entities that have any.
    pub(super) listed: Vec<(u32, u64)>,
    pub(super) has_list: bool,
    /// The first `eye_count` are in use; the rest keep their memory.
    eyes: Vec<Eye>,
    eye_count: usize,
    /// What it saw at its last snapshot.
    pub(super) seen: Vec<VisibleBits>,
}

impl Viewer {
    /// Changes the exception for the present occupant of an entity number.
    pub fn except(&mut self, entity: u32, occupant: u32, change: impl FnOnce(&mut Exception)) {
        let blank = Exception { entity, occupant, view: View::Rules, controlled: false, priority: 1.0 };
        let index = self
            .exceptions
            .binary_search_by_key(&entity, |exception| exception.entity)
            .unwrap_or_else(|index| {
                self.exceptions.insert(index, blank);
                index
            });
        let exception = &mut self.exceptions[index];
        if exception.occupant != occupant {
            *exception = blank;
        }
        change(exception);
    }

    pub fn exception(&self, entity: u32, occupant: u32) -> Option<&Exception> {
        let index = self.exceptions.binary_search_by_key(&entity, |exception| exception.entity).ok()?;
        Some(&self.exceptions[index]).filter(|exception| exception.occupant == occupant)
    }

    #[inline]
    pub(super) fn eyes(&self) -> &[Eye] {
        &self.eyes[..self.eye_count]
    }

    pub(super) fn set_eyes(&mut self, viewpoints: &[Viewpoint<'_>]) {
        self.eye_count = viewpoints.len();
        self.eyes.resize_with(self.eyes.len().max(self.eye_count), Eye::default);
        self.eyes.iter_mut().zip(viewpoints).for_each(|(eye, viewpoint)| eye.set(viewpoint));
    }

    /// How far the nearest viewpoint is, if any has a position.
    pub fn distance_to(&self, position: Position) -> Option<f32> {
        self.eyes()
            .iter()
            .filter_map(|eye| Some(distance_squared(eye.position?, position)))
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
                .binary_search_by_key(&word, |&(index, _)| index)
                .map_or(0, |index| self.listed[index].1)
        };
        if self.has_list { find() } else { u64::MAX }
    }

    /// Takes the engine's answer as a bit set; `None` withdraws it.
    pub fn set_bits(&mut self, bits: Option<&[u8]>) {
        self.has_list = bits.is_some();
        self.listed.clear();
        for (index, word) in words_of(bits.unwrap_or_default()).enumerate() {
            if word != 0 {
                self.listed.push((index as u32, word));
            }
        }
    }

    /// Takes the engine's answer as a list in any order.
    pub fn set_list(&mut self, entities: &[u32]) {
        self.set_bits(Some(&[]));
        self.listed.extend(entities.iter().map(|entity| (entity / 64, 1 << (entity % 64))));
        self.listed.sort_unstable_by_key(|&(word, _)| word);
        self.listed.dedup_by(|next, kept| {
            kept.1 |= if next.0 == kept.0 { next.1 } else { 0 };
            next.0 == kept.0
        });
    }
}
