//! Where an entity is, and where a client looks from.

use super::space::Position;
use crate::error::{Result, ensure};

pub const MAX_VIEWPOINTS: usize = 64;

/// A point that a client sees from. It sees what passes both its cluster test and its radius test;
/// a test that either side gives no data for is passed.
#[derive(Clone, Copy, Debug, Default)]
pub struct Viewpoint<'a> {
    /// Needed for a radius, and lets near entities go first when the rate is short.
    pub position: Option<Position>,
    /// 0 is no radius test.
    pub radius: f32,
    /// How much further an entity that is seen may go before it is lost.
    pub hysteresis: f32,
    /// It sees what any of these sees; empty is no cluster test.
    pub clusters: &'a [u32],
    /// Its area, for the cluster test.
    pub area: u32,
}

/// Where an entity is.
#[derive(Clone, Copy, Debug, Default)]
pub struct Place<'a> {
    /// For radius tests and for priority by distance.
    pub position: Option<Position>,
    /// The clusters that it touches; with `None` it passes every cluster test.
    pub clusters: Option<&'a [u32]>,
    /// The areas that it touches; with none, doors do not hide it.
    pub areas: &'a [u32],
    /// Seen from anywhere, and whatever the engine's own lists say.
    pub everywhere: bool,
    /// Whoever sees the entity also sees from here.
    pub portal: Option<Viewpoint<'a>>,
    /// Only from this near to `position`; 0 is any distance.
    pub portal_range: f32,
}

pub fn check_position(position: Position) -> Result<()> {
    ensure!(
        position.iter().all(|value| value.is_finite()),
        Argument,
        "the position {position:?} is not finite"
    );
    Ok(())
}

pub fn check_distance(name: &str, distance: f32) -> Result<()> {
    crate::settings::check_range(name, distance, 0.0..=1e15)
}

impl Viewpoint<'_> {
    pub(super) fn check(&self) -> Result<()> {
        self.position.map_or(Ok(()), check_position)?;
        check_distance("radius", self.radius)?;
        check_distance("hysteresis", self.hysteresis)?;
        ensure!(
            self.radius == 0.0 || self.position.is_some(),
            Argument,
            "a viewpoint with a radius needs a position"
        );
        Ok(())
    }
}

/// A [`Viewpoint`] that owns its clusters.
#[derive(Clone, Default)]
pub struct OwnedViewpoint {
    pub position: Option<Position>,
    pub radius: f32,
    pub outer_radius: f32,
    pub clusters: Vec<u32>,
    pub area: u32,
}

impl OwnedViewpoint {
    /// The centre of its radius test, if it has one.
    #[inline(always)]
    pub fn centre(&self) -> Option<Position> {
        self.position.filter(|_| self.radius > 0.0)
    }

    pub fn set(&mut self, viewpoint: &Viewpoint<'_>) {
        let outer_radius = if viewpoint.radius > 0.0 { viewpoint.radius + viewpoint.hysteresis } else { 0.0 };
        self.position = viewpoint.position;
        self.radius = viewpoint.radius;
        self.outer_radius = outer_radius;
        self.area = viewpoint.area;
        viewpoint.clusters.clone_into(&mut self.clusters);
    }
}
