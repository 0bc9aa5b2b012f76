//! Which entities each client sees, and whether with their private fields.

mod clusters;
mod grid;
mod place;
mod query;
mod viewer;

pub use clusters::{Map, NOWHERE};
pub(crate) use grid::Position;
pub(crate) use place::{MAX_VIEWPOINTS, check_distance, check_position};
pub use place::{Place, Viewpoint};
pub(crate) use query::{VisibilityQuery, VisibleBits};
pub use viewer::View;
pub(crate) use viewer::Viewer;

use crate::entity_set::EntitySet;
use crate::error::{Result, ensure};
use clusters::Clusters;
use grid::SpatialGrid;
use place::Eye;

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
    portal: Eye,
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
        [&mut self.alive, &mut self.unclustered, &mut self.unpositioned]
            .into_iter()
            .for_each(|set| set.insert(entity));
    }

    pub fn remove(&mut self, entity: u32) {
        self.put(entity, &Place::default());
        [&mut self.alive, &mut self.unclustered, &mut self.unpositioned, &mut self.restricted]
            .into_iter()
            .for_each(|set| set.remove(entity));
        self.entities[entity as usize].occupant = self.occupant(entity).wrapping_add(1);
    }

    #[inline]
    pub fn occupant(&self, entity: u32) -> u32 {
        self.entities[entity as usize].occupant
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
        viewer.set_eyes(viewpoints);
        viewer.eyes().iter().for_each(|eye| self.grid.suit(eye.outer_radius));
        Ok(())
    }

    pub fn set_place(&mut self, entity: u32, place: &Place<'_>) -> Result<()> {
        place.position.map_or(Ok(()), check_position)?;
        check_distance("portal_range", place.portal_range)?;
        self.clusters.check(place.clusters.unwrap_or_default(), place.areas)?;
        place.portal.iter().try_for_each(|portal| self.check_viewpoint(portal))?;
        self.put(entity, place);
        Ok(())
    }

    fn put(&mut self, entity: u32, place: &Place<'_>) {
        let (entry, clusters) = (&mut self.entities[entity as usize], place.clusters.unwrap_or_default());
        if entry.clusters != clusters {
            self.clusters.remove(entity, &entry.clusters);
            self.clusters.insert(entity, clusters);
            clusters.clone_into(&mut entry.clusters);
        }
        place.areas.clone_into(&mut entry.areas);
        if let Some(portal) = &place.portal {
            entry.portal.set(portal);
            entry.portal_range = place.portal_range;
            self.grid.suit(entry.portal.outer_radius);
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

    /// Ends a client's snapshot: keeps what it saw for the hysteresis, and drops exceptions that have lapsed.
    #[inline(always)]
    pub fn remember(&self, viewer: &mut Viewer, query: &VisibilityQuery) {
        viewer.exceptions.retain(|exception| {
            exception.occupant == self.occupant(exception.entity) && !exception.is_idle()
        });
        if !viewer.eyes().is_empty() {
            viewer.seen.clone_from(&query.visible_words);
        }
    }
}
