//! Which entities each client sees, and whether with their private fields.

mod viewer;

pub use viewer::View;
pub(crate) use viewer::Viewer;

use crate::slots::{SlotSet, slots_of};

/// One entity in one client's view: its slot, and whether the view is private.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Sighting(u32);

impl Sighting {
    #[inline(always)]
    pub fn new(slot: u32, private: bool) -> Self {
        Self(slot << 1 | u32::from(private))
    }

    #[inline(always)]
    pub fn slot(self) -> u32 {
        self.0 >> 1
    }

    #[inline(always)]
    pub fn is_private(self) -> bool {
        self.0 & 1 == 1
    }
}

/// Working memory for one query at a time, and its answer.
#[derive(Default)]
pub(crate) struct Survey {
    candidates: SlotSet,
    /// In slot order.
    pub sightings: Vec<Sighting>,
}

/// What visibility knows of the world.
#[derive(Default)]
pub(crate) struct Scene {
    alive: SlotSet,
    /// Counts the occupants that each slot has lost.
    occupants: Vec<u32>,
}

impl Scene {
    pub fn add(&mut self, slot: u32) {
        self.alive.insert(slot);
        if self.occupants.len() <= slot as usize {
            self.occupants.resize(slot as usize + 1, 0);
        }
    }

    pub fn remove(&mut self, slot: u32) {
        self.alive.remove(slot);
        self.occupants[slot as usize] = self.occupants[slot as usize].wrapping_add(1);
    }

    pub fn occupant(&self, slot: u32) -> u32 {
        self.occupants[slot as usize]
    }

    /// Leaves in `survey` what the viewer sees.
    #[inline(always)]
    pub fn survey(&self, viewer: &mut Viewer, survey: &mut Survey) {
        let Survey { candidates, sightings } = survey;
        if viewer.has_list {
            for &(index, bits) in &viewer.listed {
                candidates.insert_word(index as usize, bits & self.alive.word(index as usize));
            }
        } else {
            self.alive.for_each_word(|index, bits| candidates.insert_word(index, bits));
        }

        viewer.exceptions.retain(|exception| exception.occupant == self.occupant(exception.slot) && !exception.is_idle());
        for exception in &viewer.exceptions {
            if exception.effective_view() != View::Rules {
                candidates.set(exception.slot, exception.effective_view() != View::Hidden);
            }
        }
        sightings.clear();
        candidates.drain_words(|index, bits| slots_of(index, bits).for_each(|slot| sightings.push(Sighting::new(slot, false))));
        for exception in viewer.exceptions.iter().filter(|exception| exception.effective_view() == View::Private) {
            let index = sightings.partition_point(|sighting| sighting.slot() < exception.slot);
            sightings[index] = Sighting::new(exception.slot, true);
        }
    }
}
