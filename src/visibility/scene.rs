//! Where the entities are, and the rules that work out one client's view of them.

use super::clusters::{Clusters, Map};
use super::grid::{Position, SpatialGrid, distance_squared};
use super::place::{MAX_VIEWPOINTS, OwnedViewpoint, Place, Viewpoint, check_distance, check_position};
use super::query::{VisibilityQuery, VisibleBits};
use super::viewer::{View, Viewer};
use crate::entity_set::{EntitySet, entities_of};
use crate::error::{Result, ensure};

/// What the rules know of one entity. Its lists keep their memory from one occupant to the next.
#[derive(Clone, Default)]
struct SceneEntry {
    /// Counts the occupants that the entity number has lost.
    occupant: u32,
    clusters: Vec<u32>,
    areas: Vec<u32>,
    /// In rising order: the only clients that may see it, or if `excluded` the only ones that may not.
    audience: Vec<u64>,
    excluded: bool,
    portal: OwnedViewpoint,
    portal_range: f32,
}

impl SceneEntry {
    fn admits(&self, client: u64) -> bool {
        self.audience.binary_search(&client).is_ok() != self.excluded
    }
}

/// What visibility knows of the world.
#[derive(Default)]
pub(crate) struct Scene {
    entities: Vec<SceneEntry>,
    clusters: Clusters,
    grid: SpatialGrid,
    alive: EntitySet,
    everywhere: EntitySet,
    restricted: EntitySet,
    portals: EntitySet,
    unclustered: EntitySet,
    unpositioned: EntitySet,
}

impl Scene {
    pub fn add(&mut self, entity: u32) {
        if self.entities.len() <= entity as usize {
            self.entities.resize_with(entity as usize + 1, SceneEntry::default);
        }
        self.alive.insert(entity);
        self.unclustered.insert(entity);
        self.unpositioned.insert(entity);
    }

    pub fn remove(&mut self, entity: u32) {
        self.put(entity, &Place::default());
        self.alive.remove(entity);
        self.unclustered.remove(entity);
        self.unpositioned.remove(entity);
        self.restricted.remove(entity);
        self.entities[entity as usize].occupant = self.occupant(entity).wrapping_add(1);
    }

    #[inline]
    pub fn occupant(&self, entity: u32) -> u32 {
        self.entities.get(entity as usize).map_or(0, |entry| entry.occupant)
    }

    #[inline]
    pub fn position(&self, entity: u32) -> Option<Position> {
        self.grid.position(entity)
    }

    /// Replaces the map, with every door closed. Entities keep their cluster and area numbers.
    pub fn set_map(&mut self, map: &Map<'_>) -> Result<()> {
        self.clusters = Clusters::new(map)?;
        self.alive.for_each(|entity| self.clusters.insert(entity, &self.entities[entity as usize].clusters));
        Ok(())
    }

    pub fn set_door(&mut self, a: u32, b: u32, open: bool) -> Result<()> {
        self.clusters.set_door(a, b, open)
    }

    fn check_viewpoint(&self, viewpoint: &Viewpoint<'_>) -> Result<()> {
        viewpoint.check().and_then(|()| self.clusters.check(viewpoint.clusters, &[viewpoint.area]))
    }

    pub fn set_viewpoints(&mut self, viewer: &mut Viewer, viewpoints: &[Viewpoint<'_>]) -> Result<()> {
        ensure!(
            viewpoints.len() <= MAX_VIEWPOINTS,
            Limit,
            "a client has at most {MAX_VIEWPOINTS} viewpoints"
        );
        viewpoints.iter().try_for_each(|viewpoint| self.check_viewpoint(viewpoint))?;
        viewer.set_viewpoints(viewpoints);
        for viewpoint in viewer.viewpoints() {
            self.grid.fit_radius(viewpoint.outer_radius);
        }
        Ok(())
    }

    pub fn set_place(&mut self, entity: u32, place: &Place<'_>) -> Result<()> {
        place.position.map_or(Ok(()), check_position)?;
        check_distance("portal_range", place.portal_range)?;
        self.clusters.check(place.clusters.unwrap_or_default(), place.areas)?;
        if let Some(portal) = &place.portal {
            self.check_viewpoint(portal)?;
        }
        self.put(entity, place);
        Ok(())
    }

    fn put(&mut self, entity: u32, place: &Place<'_>) {
        let entry = &mut self.entities[entity as usize];
        let clusters = place.clusters.unwrap_or_default();
        if entry.clusters != clusters {
            self.clusters.remove(entity, &entry.clusters);
            self.clusters.insert(entity, clusters);
            clusters.clone_into(&mut entry.clusters);
        }
        place.areas.clone_into(&mut entry.areas);
        if let Some(portal) = &place.portal {
            entry.portal.set(portal);
            entry.portal_range = place.portal_range;
            self.grid.fit_radius(entry.portal.outer_radius);
        }
        self.portals.set(entity, place.portal.is_some());
        self.everywhere.set(entity, place.everywhere);
        self.unclustered.set(entity, place.clusters.is_none());
        self.set_position(entity, place.position);
    }

    /// The position is finite.
    #[inline]
    pub fn set_position(&mut self, entity: u32, position: Option<Position>) {
        if position != self.grid.position(entity) {
            self.grid.set(entity, position);
            self.unpositioned.set(entity, position.is_none());
        }
    }

    /// Shows an entity only to `clients`, or if `excluded` to all but them.
    pub fn set_audience(&mut self, entity: u32, clients: impl Iterator<Item = u64>, excluded: bool) {
        let entry = &mut self.entities[entity as usize];
        entry.audience.clear();
        entry.audience.extend(clients);
        entry.audience.sort_unstable();
        entry.excluded = excluded;
        self.restricted.set(entity, !excluded || !entry.audience.is_empty());
    }

    /// Ends a client's snapshot: keeps what it saw for the hysteresis, and drops overrides that have lapsed.
    #[inline(always)]
    pub fn remember(&self, viewer: &mut Viewer, query: &VisibilityQuery) {
        viewer.overrides.retain(|entry| entry.occupant == self.occupant(entry.entity) && !entry.is_idle());
        if !viewer.viewpoints().is_empty() {
            viewer.seen.clone_from(&query.visible_words);
        }
    }
}

/// Queries.
impl Scene {
    /// Leaves in `query` what the viewer sees. `client` names it in audiences.
    #[inline(always)]
    pub fn query(&self, viewer: &Viewer, client: u64, query: &mut VisibilityQuery) {
        if !viewer.viewpoints().is_empty() {
            self.look_around(viewer, client, query);
        } else if viewer.has_list {
            for listed in &viewer.listed {
                let index = listed.word as usize;
                query.candidates.insert_word(index, self.allowed(client, index, listed.bits));
            }
        } else {
            self.alive.for_each_word(|index, bits| {
                query.candidates.insert_word(index, self.allowed(client, index, bits))
            });
        }
        let VisibilityQuery { candidates, visible_words, .. } = query;
        self.everywhere
            .for_each_word(|index, bits| candidates.insert_word(index, self.allowed(client, index, bits)));

        let overrides =
            || viewer.overrides.iter().filter(|entry| entry.occupant == self.occupant(entry.entity));
        for entry in overrides().filter(|entry| entry.effective_view() != View::Rules) {
            candidates.set(entry.entity, entry.effective_view() != View::Hidden);
        }
        visible_words.clear();
        candidates.drain_words(|index, seen| {
            visible_words.push(VisibleBits { word: index as u32, seen, private: 0 })
        });
        for entry in overrides().filter(|entry| entry.effective_view() == View::Private) {
            let index = visible_words.partition_point(|visible_bits| visible_bits.word < entry.entity / 64);
            visible_words[index].private |= 1 << (entry.entity % 64);
        }
    }

    /// Leaves in `query` what the viewer sees of `entities`, which rise.
    #[allow(dead_code)]
    pub fn query_among(&self, viewer: &Viewer, client: u64, entities: &[u32], query: &mut VisibilityQuery) {
        self.query(viewer, client, query);
        let mut rest = entities;
        query.visible_words.retain_mut(|bits| {
            rest = &rest[rest.partition_point(|entity| entity / 64 < bits.word)..];
            let asked = rest.iter().take_while(|&entity| entity / 64 == bits.word);
            bits.seen &= asked.fold(0, |mask, entity| mask | 1 << (entity % 64));
            bits.private &= bits.seen;
            bits.seen != 0
        });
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
            let portal = || {
                Some(&self.entities[*query.portals.get(index - viewer.viewpoints().len())? as usize].portal)
            };
            let Some(viewpoint) = viewer.viewpoints().get(index).or_else(portal) else { return };
            self.look(viewpoint, viewer, query);
            let VisibilityQuery { found, candidates, portals, .. } = query;
            found.drain_words(|word, bits| {
                let bits = self.allowed(client, word, bits & viewer.listed_word(word as u32));
                candidates.insert_word(word, bits);
                for entity in entities_of(word, bits & self.portals.word(word)) {
                    let range = self.entities[entity as usize].portal_range;
                    let near = |(viewpoint, portal)| {
                        range == 0.0 || distance_squared(viewpoint, portal) <= range * range
                    };
                    if viewpoint.position.zip(self.grid.position(entity)).is_none_or(near)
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
            .override_of(entity, self.occupant(entity))
            .is_some_and(|entry| entry.effective_view() == View::Hidden)
    }

    /// Leaves in `query.found` what passes one viewpoint's tests.
    fn look(&self, viewpoint: &OwnedViewpoint, viewer: &Viewer, query: &mut VisibilityQuery) {
        let VisibilityQuery { found, clusters_seen, .. } = query;
        let by_clusters = !viewpoint.clusters.is_empty();
        if by_clusters {
            self.clusters.look(&viewpoint.clusters, clusters_seen);
        }
        let reaches =
            |entity: u32| self.clusters.connects(viewpoint.area, &self.entities[entity as usize].areas);
        match viewpoint.position.filter(|_| viewpoint.radius > 0.0) {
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
                self.grid.for_each_within(centre, viewpoint.outer_radius, |entity, squared| {
                    if (squared <= viewpoint.radius * viewpoint.radius || viewer.saw(entity))
                        && passes(entity)
                    {
                        found.insert(entity);
                    }
                });
                self.unpositioned.for_each(|entity| {
                    if passes(entity) {
                        found.insert(entity);
                    }
                });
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
