//! One client's view, worked out from the rules.

use super::grid::distance_squared;
use super::place::Eye;
use super::{Scene, View, Viewer};
use crate::slots::{SlotSet, slots_of};

/// What one client sees of the 64 slots from `64 * word` on, one bit each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sighting {
    pub word: u32,
    pub seen: u64,
    pub private: u64,
}

/// Working memory for one query at a time, and its answer.
#[derive(Default)]
pub struct Survey {
    candidates: SlotSet,
    /// What one viewpoint sees.
    found: SlotSet,
    clusters_seen: Vec<u64>,
    /// The portals looked through; each counts once, so cycles end.
    portals: Vec<u32>,
    /// In slot order.
    pub sightings: Vec<Sighting>,
}

impl Scene {
    /// Leaves in `survey` what the viewer sees. `client` names it in audiences.
    #[inline(always)]
    pub fn survey(&self, viewer: &Viewer, client: u64, survey: &mut Survey) {
        if !viewer.eyes().is_empty() {
            self.look_around(viewer, client, survey);
        } else if viewer.has_list {
            for &(index, bits) in &viewer.listed {
                survey.candidates.insert_word(index as usize, self.allowed(client, index as usize, bits));
            }
        } else {
            self.alive.for_each_word(|index, bits| {
                survey.candidates.insert_word(index, self.allowed(client, index, bits))
            });
        }
        let Survey { candidates, sightings, .. } = survey;
        self.everywhere
            .for_each_word(|index, bits| candidates.insert_word(index, self.allowed(client, index, bits)));

        let exceptions = || {
            viewer.exceptions.iter().filter(|exception| exception.occupant == self.occupant(exception.slot))
        };
        for exception in exceptions().filter(|exception| exception.effective_view() != View::Rules) {
            candidates.set(exception.slot, exception.effective_view() != View::Hidden);
        }
        sightings.clear();
        candidates
            .drain_words(|index, seen| sightings.push(Sighting { word: index as u32, seen, private: 0 }));
        for exception in exceptions().filter(|exception| exception.effective_view() == View::Private) {
            let index = sightings.partition_point(|sighting| sighting.word < exception.slot / 64);
            sightings[index].private |= 1 << (exception.slot % 64);
        }
    }

    /// Those of 64 slots that are alive and whose audience has this client.
    #[inline(always)]
    fn allowed(&self, client: u64, index: usize, bits: u64) -> u64 {
        let barred = slots_of(index, bits & self.restricted.word(index))
            .filter(|&slot| !self.entities[slot as usize].admits(client));
        barred.fold(bits & self.alive.word(index), |bits, slot| bits & !(1 << (slot % 64)))
    }

    fn look_around(&self, viewer: &Viewer, client: u64, survey: &mut Survey) {
        survey.portals.clear();
        for index in 0.. {
            let portal =
                || Some(&self.entities[*survey.portals.get(index - viewer.eyes().len())? as usize].portal);
            let Some(eye) = viewer.eyes().get(index).or_else(portal) else { return };
            self.look(eye, viewer, survey);
            let Survey { found, candidates, portals, .. } = survey;
            found.drain_words(|word, bits| {
                let bits = self.allowed(client, word, bits & viewer.listed_word(word as u32));
                candidates.insert_word(word, bits);
                for slot in slots_of(word, bits & self.portals.word(word)) {
                    let range = self.entities[slot as usize].portal_range;
                    let near = |(eye, portal)| range == 0.0 || distance_squared(eye, portal) <= range * range;
                    if eye.position.zip(self.grid.position(slot)).is_none_or(near)
                        && !portals.contains(&slot)
                        && !self.hides(viewer, slot)
                    {
                        portals.push(slot);
                    }
                }
            });
        }
    }

    fn hides(&self, viewer: &Viewer, slot: u32) -> bool {
        viewer
            .exception(slot, self.occupant(slot))
            .is_some_and(|exception| exception.effective_view() == View::Hidden)
    }

    /// Leaves in `survey.found` what passes one viewpoint's tests.
    fn look(&self, eye: &Eye, viewer: &Viewer, survey: &mut Survey) {
        let Survey { found, clusters_seen, .. } = survey;
        let by_clusters = !eye.clusters.is_empty();
        if by_clusters {
            self.clusters.look(&eye.clusters, clusters_seen);
        }
        let reaches = |slot: u32| self.clusters.connects(eye.area, &self.entities[slot as usize].areas);
        match eye.position.filter(|_| eye.radius > 0.0) {
            Some(centre) => {
                let is_seen = |&cluster: &u32| {
                    clusters_seen
                        .get(cluster as usize / 64)
                        .is_some_and(|word| word >> (cluster % 64) & 1 == 1)
                };
                let passes = |slot: u32| {
                    !by_clusters
                        || self.unclustered.contains(slot)
                        || (self.entities[slot as usize].clusters.iter().any(is_seen) && reaches(slot))
                };
                self.grid.for_each_within(centre, eye.outer_radius, |slot, squared| {
                    if (squared <= eye.radius * eye.radius || viewer.saw(slot)) && passes(slot) {
                        found.insert(slot);
                    }
                });
                self.unpositioned.for_each(|slot| _ = passes(slot).then(|| found.insert(slot)));
            }
            None if by_clusters => {
                self.clusters.for_each_member(clusters_seen, |slot| {
                    if !found.contains(slot) && reaches(slot) {
                        found.insert(slot);
                    }
                });
                self.unclustered.for_each_word(|index, bits| found.insert_word(index, bits));
            }
            None => self.alive.for_each_word(|index, bits| found.insert_word(index, bits)),
        }
    }
}
