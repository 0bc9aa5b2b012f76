//! One client's view, worked out from the rules.

use super::grid::distance_squared;
use super::place::Eye;
use super::{Scene, View, Viewer};
use crate::entity_set::{EntitySet, entities_of};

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
    candidates: EntitySet,
    /// What one viewpoint sees.
    found: EntitySet,
    clusters_seen: Vec<u64>,
    /// The portals looked through; each counts once, so cycles end.
    portals: Vec<u32>,
    /// In entity order.
    pub visible_words: Vec<VisibleBits>,
}

impl Scene {
    /// Leaves in `query` what the viewer sees. `client` names it in audiences.
    #[inline(always)]
    pub fn query(&self, viewer: &Viewer, client: u64, query: &mut VisibilityQuery) {
        if !viewer.eyes().is_empty() {
            self.look_around(viewer, client, query);
        } else if viewer.has_list {
            for &(index, bits) in &viewer.listed {
                query.candidates.insert_word(index as usize, self.allowed(client, index as usize, bits));
            }
        } else {
            self.alive.for_each_word(|index, bits| {
                query.candidates.insert_word(index, self.allowed(client, index, bits))
            });
        }
        let VisibilityQuery { candidates, visible_words, .. } = query;
        self.everywhere
            .for_each_word(|index, bits| candidates.insert_word(index, self.allowed(client, index, bits)));

        let exceptions = || {
            viewer.exceptions.iter().filter(|exception| exception.occupant == self.occupant(exception.entity))
        };
        for exception in exceptions().filter(|exception| exception.effective_view() != View::Rules) {
            candidates.set(exception.entity, exception.effective_view() != View::Hidden);
        }
        visible_words.clear();
        candidates.drain_words(|index, seen| {
            visible_words.push(VisibleBits { word: index as u32, seen, private: 0 })
        });
        for exception in exceptions().filter(|exception| exception.effective_view() == View::Private) {
            let index =
                visible_words.partition_point(|visible_bits| visible_bits.word < exception.entity / 64);
            visible_words[index].private |= 1 << (exception.entity % 64);
        }
    }

    /// Those of 64 entities that are alive and whose audience has this client.
    #[inline(always)]
    fn allowed(&self, client: u64, index: usize, bits: u64) -> u64 {
        let barred = entities_of(index, bits & self.restricted.word(index))
            .filter(|&entity| !self.entities[entity as usize].admits(client));
        barred.fold(bits & self.alive.word(index), |bits, entity| bits & !(1 << (entity % 64)))
    }

    fn look_around(&self, viewer: &Viewer, client: u64, query: &mut VisibilityQuery) {
        query.portals.clear();
        for index in 0.. {
            let portal =
                || Some(&self.entities[*query.portals.get(index - viewer.eyes().len())? as usize].portal);
            let Some(eye) = viewer.eyes().get(index).or_else(portal) else { return };
            self.look(eye, viewer, query);
            let VisibilityQuery { found, candidates, portals, .. } = query;
            found.drain_words(|word, bits| {
                let bits = self.allowed(client, word, bits & viewer.listed_word(word as u32));
                candidates.insert_word(word, bits);
                for entity in entities_of(word, bits & self.portals.word(word)) {
                    let range = self.entities[entity as usize].portal_range;
                    let near = |(eye, portal)| range == 0.0 || distance_squared(eye, portal) <= range * range;
                    if eye.position.zip(self.grid.position(entity)).is_none_or(near)
                        && !portals.contains(&entity)
                        && !self.hides(viewer, entity)
                    {
                        portals.push(entity);
                    }
                }
            });
        }
    }

    fn hides(&self, viewer: &Viewer, entity: u32) -> bool {
        viewer
            .exception(entity, self.occupant(entity))
            .is_some_and(|exception| exception.effective_view() == View::Hidden)
    }

    /// Leaves in `query.found` what passes one viewpoint's tests.
    fn look(&self, eye: &Eye, viewer: &Viewer, query: &mut VisibilityQuery) {
        let VisibilityQuery { found, clusters_seen, .. } = query;
        let by_clusters = !eye.clusters.is_empty();
        if by_clusters {
            self.clusters.look(&eye.clusters, clusters_seen);
        }
        let reaches = |entity: u32| self.clusters.connects(eye.area, &self.entities[entity as usize].areas);
        match eye.position.filter(|_| eye.radius > 0.0) {
            Some(centre) => {
                let is_seen = |&cluster: &u32| {
                    clusters_seen
                        .get(cluster as usize / 64)
                        .is_some_and(|word| word >> (cluster % 64) & 1 == 1)
                };
                let passes = |entity: u32| {
                    !by_clusters
                        || self.unclustered.contains(entity)
                        || (self.entities[entity as usize].clusters.iter().any(is_seen) && reaches(entity))
                };
                self.grid.for_each_within(centre, eye.outer_radius, |entity, squared| {
                    if (squared <= eye.radius * eye.radius || viewer.saw(entity)) && passes(entity) {
                        found.insert(entity);
                    }
                });
                self.unpositioned.for_each(|entity| _ = passes(entity).then(|| found.insert(entity)));
            }
            None if by_clusters => {
                self.clusters.for_each_member(clusters_seen, |entity| {
                    if !found.contains(entity) && reaches(entity) {
                        found.insert(entity);
                    }
                });
                self.unclustered.for_each_word(|index, bits| found.insert_word(index, bits));
            }
            None => self.alive.for_each_word(|index, bits| found.insert_word(index, bits)),
        }
    }
}
