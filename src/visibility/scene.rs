//! Where the entities are, and all else that the visibility rules know of them.

use super::audiences::Audiences;
use super::clusters::{Clusters, Map};
use super::occupants::{NO_OCCUPANT, Occupants};
use super::place::{MAX_VIEWPOINTS, OwnedViewpoint, Place, Viewpoint, check_distance, check_position};
use super::space::{Position, Space};
use super::viewer::Viewer;
use crate::entity_map::EntityMap;
use crate::entity_set::EntitySet;
use crate::error::{Result, ensure};

/// The parts of a [`Place`] that most entities lack.
#[derive(Default)]
pub(super) struct Placement {
    pub clusters: Vec<u32>,
    pub areas: Vec<u32>,
    pub portal: OwnedViewpoint,
    pub portal_range: f32,
}

/// What visibility knows of the world. Only its own methods change it; queries read its fields.
#[derive(Default)]
pub(crate) struct Scene {
    pub(super) occupants: Occupants,
    pub(super) audiences: Audiences,
    pub(super) clusters: Clusters,
    pub(super) space: Space,
    /// For each entity that takes the cluster test or is a portal.
    pub(super) placements: EntityMap<Placement>,
    /// Placements in no cluster, kept for their memory.
    spare_placements: Vec<Placement>,
    pub(super) alive: EntitySet,
    pub(super) everywhere: EntitySet,
    pub(super) portals: EntitySet,
    pub(super) unclustered: EntitySet,
    pub(super) unpositioned: EntitySet,
}

impl Scene {
    /// Does nothing if the entity is live.
    pub fn add(&mut self, entity: u32) {
        if self.occupant(entity) == NO_OCCUPANT {
            self.occupants.add(entity);
            self.alive.insert(entity);
            self.unclustered.insert(entity);
            self.unpositioned.insert(entity);
        }
    }

    /// Does nothing if the number is free.
    pub fn remove(&mut self, entity: u32) {
        if self.occupant(entity) == NO_OCCUPANT {
            return;
        }
        self.occupants.remove(entity);
        self.audiences.reset(entity);
        self.drop_placement(entity);
        if !self.space.remove(entity) {
            self.unpositioned.remove(entity);
        }
        self.alive.remove(entity);
        self.everywhere.remove(entity);
        self.unclustered.remove(entity);
    }

    /// Tells the entity from others that had or will have its number. All free numbers share one value.
    #[inline]
    pub fn occupant(&self, entity: u32) -> u32 {
        self.occupants.get(entity)
    }

    #[inline]
    pub fn position(&self, entity: u32) -> Option<Position> {
        self.space.position(entity)
    }

    /// Replaces the map, with every door closed. Entities keep their cluster and area numbers.
    pub fn set_map(&mut self, map: &Map<'_>) -> Result<()> {
        self.clusters = Clusters::new(map)?;
        for (entity, placement) in self.placements.iter() {
            self.clusters.insert(entity, &placement.clusters, &placement.areas);
        }
        Ok(())
    }

    pub fn set_door(&mut self, a: u32, b: u32, open: bool) -> Result<()> {
        self.clusters.set_door(a, b, open)
    }

    fn check_viewpoint(&self, viewpoint: &Viewpoint<'_>) -> Result<()> {
        viewpoint.check().and_then(|()| self.clusters.check(viewpoint.clusters, &[viewpoint.area]))
    }

    pub fn set_viewpoints(&self, viewer: &mut Viewer, viewpoints: &[Viewpoint<'_>]) -> Result<()> {
        ensure!(
            viewpoints.len() <= MAX_VIEWPOINTS,
            Limit,
            "a client has at most {MAX_VIEWPOINTS} viewpoints"
        );
        viewpoints.iter().try_for_each(|viewpoint| self.check_viewpoint(viewpoint))?;
        viewer.set_viewpoints(viewpoints);
        Ok(())
    }

    /// The entity is live.
    pub fn set_place(&mut self, entity: u32, place: &Place<'_>) -> Result<()> {
        place.position.map_or(Ok(()), check_position)?;
        check_distance("portal_range", place.portal_range)?;
        self.clusters.check(place.clusters.unwrap_or_default(), place.areas)?;
        if let Some(portal) = &place.portal {
            self.check_viewpoint(portal)?;
        }
        if place.clusters.is_some() || place.portal.is_some() {
            self.set_placement(entity, place);
        } else {
            self.drop_placement(entity);
        }
        self.everywhere.set(entity, place.everywhere);
        self.unclustered.set(entity, place.clusters.is_none());
        self.set_position(entity, place.position);
        Ok(())
    }

    fn set_placement(&mut self, entity: u32, place: &Place<'_>) {
        let placement =
            self.placements.get_or_insert_with(entity, || self.spare_placements.pop().unwrap_or_default());
        let clusters = place.clusters.unwrap_or_default();
        if placement.clusters != clusters || placement.areas != place.areas {
            self.clusters.remove(entity, &placement.clusters);
            self.clusters.insert(entity, clusters, place.areas);
            clusters.clone_into(&mut placement.clusters);
            place.areas.clone_into(&mut placement.areas);
        }
        if let Some(portal) = &place.portal {
            placement.portal.set(portal);
            placement.portal_range = place.portal_range;
        }
        self.portals.set(entity, place.portal.is_some());
    }

    fn drop_placement(&mut self, entity: u32) {
        if let Some(mut placement) = self.placements.remove(entity) {
            self.clusters.remove(entity, &placement.clusters);
            self.portals.remove(entity);
            placement.clusters.clear();
            self.spare_placements.push(placement);
        }
    }

    /// The entity is live, and the position finite.
    #[inline(always)]
    pub fn set_position(&mut self, entity: u32, position: Option<Position>) {
        let had_position = match position {
            Some(position) => self.space.set(entity, position),
            None => self.space.remove(entity),
        };
        if had_position != position.is_some() {
            self.unpositioned.set(entity, had_position);
        }
    }

    /// Shows a live entity only to `clients`, or if `excluded` to all but them.
    pub fn set_audience(&mut self, entity: u32, clients: impl Iterator<Item = u64>, excluded: bool) {
        self.audiences.set(entity, clients, excluded);
    }
}
