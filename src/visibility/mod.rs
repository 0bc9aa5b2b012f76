//! Which entities each client sees, and whether with their private fields.

mod viewer;

pub use viewer::View;
pub(crate) use viewer::Viewer;

use crate::slots::SlotSet;

/// What one client sees of the 64 slots from `64 * word` on, one bit each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Sighting {
    pub word: u32,
    pub seen: u64,
    pub private: u64,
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

        viewer
            .exceptions
            .retain(|exception| exception.occupant == self.occupant(exception.slot) && !exception.is_idle());
        for exception in &viewer.exceptions {
            if exception.effective_view() != View::Rules {
                candidates.set(exception.slot, exception.effective_view() != View::Hidden);
            }
        }
        sightings.clear();
        candidates
            .drain_words(|index, seen| sightings.push(Sighting { word: index as u32, seen, private: 0 }));
        for exception in
            viewer.exceptions.iter().filter(|exception| exception.effective_view() == View::Private)
        {
            let index = sightings.partition_point(|sighting| sighting.word < exception.slot / 64);
            sightings[index].private |= 1 << (exception.slot % 64);
        }
    }
}
