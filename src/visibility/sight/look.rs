//! The radius and cluster tests of one viewpoint.

use crate::entity_set::{EntitySet, entities_of};
use crate::visibility::collector::Collector;
use crate::visibility::members::Member;
use crate::visibility::place::OwnedViewpoint;
use crate::visibility::scene::Scene;
use crate::visibility::space::{Position, distance_squared};
use crate::visibility::viewer::Viewer;
use crate::visibility::work;

/// The sets that a query has gathered whole, which its other viewpoints need not gather again.
#[derive(Default)]
struct Gathered {
    alive: bool,
    unclustered: bool,
    unpositioned: bool,
}

#[derive(Default)]
pub struct Look {
    /// One bit for each cluster that the viewpoint sees.
    clusters_seen: Vec<u64>,
    /// One bit for each cluster whose entities were gathered from `scanned_region`.
    clusters_scanned: Vec<u64>,
    scanned_region: Option<u64>,
    gathered: Gathered,
    /// The entities between the radius and the outer radius, which stay in view only if they were in it.
    fringe: Collector,
    pending_nodes: Vec<u32>,
}

impl Look {
    /// Begins a query.
    #[inline(always)]
    pub fn start(&mut self) {
        self.gathered = Gathered::default();
        self.clusters_scanned.clear();
    }

    /// Prepares a viewpoint's cluster test.
    #[inline(always)]
    pub fn aim(&mut self, scene: &Scene, viewpoint: &OwnedViewpoint) {
        if !viewpoint.clusters.is_empty() {
            scene.clusters.look(&viewpoint.clusters, &mut self.clusters_seen);
            if viewpoint.centre().is_none() {
                scene.clusters.members().keep_occupied(&mut self.clusters_seen);
            }
        }
    }

    /// Whether a live entity passes both tests of the viewpoint last aimed.
    pub fn sees(&self, scene: &Scene, viewpoint: &OwnedViewpoint, viewer: &Viewer, entity: u32) -> bool {
        let is_near = |(centre, position)| {
            let is_within = |radius: f32| distance_squared(centre, position) <= radius * radius;
            is_within(viewpoint.radius) || is_within(viewpoint.outer_radius) && viewer.saw(entity)
        };
        viewpoint.centre().zip(scene.position(entity)).is_none_or(is_near)
            && (viewpoint.clusters.is_empty()
                || passes_clusters(scene, viewpoint, &self.clusters_seen, entity))
    }

    /// Aims a viewpoint, and adds what it sees to `found`. One with no radius may leave out what an earlier viewpoint of
    /// the query saw; one with a radius, only entities with no position.
    #[inline(always)]
    pub fn gather(
        &mut self,
        scene: &Scene,
        viewpoint: &OwnedViewpoint,
        viewer: &Viewer,
        found: &mut Collector,
    ) {
        self.aim(scene, viewpoint);
        match (viewpoint.centre(), viewpoint.clusters.is_empty()) {
            (Some(centre), true) => {
                self.gather_near(scene, viewpoint, centre, viewer, found);
                gather_once(&scene.unpositioned, &mut self.gathered.unpositioned, found);
            }
            (Some(centre), false) => self.gather_near_in_clusters(scene, viewpoint, centre, viewer, found),
            (None, false) => {
                self.gather_in_clusters(scene, viewpoint, found);
                gather_once(&scene.unclustered, &mut self.gathered.unclustered, found);
            }
            (None, true) => gather_once(&scene.alive, &mut self.gathered.alive, found),
        }
    }

    #[inline(always)]
    fn gather_near(
        &mut self,
        scene: &Scene,
        viewpoint: &OwnedViewpoint,
        centre: Position,
        viewer: &Viewer,
        found: &mut Collector,
    ) {
        let OwnedViewpoint { radius, outer_radius, .. } = *viewpoint;
        scene.space.for_each_near(
            centre,
            outer_radius,
            &mut self.pending_nodes,
            #[inline(always)]
            |bucket| {
                let near = bucket.within(centre, radius);
                found.extend(bucket.entities(near));
                if outer_radius > radius {
                    self.fringe.extend(bucket.entities(bucket.within(centre, outer_radius) & !near));
                }
            },
        );
        if outer_radius > radius {
            let mut seen = viewer.seen().iter().peekable();
            self.fringe.drain(|word, bits| {
                while seen.next_if(|seen| seen.word < word).is_some() {}
                let kept = seen.peek().filter(|seen| seen.word == word).map_or(0, |seen| seen.seen & bits);
                if kept != 0 {
                    found.insert_word(word, kept);
                }
            });
        }
    }

    fn gather_near_in_clusters(
        &mut self,
        scene: &Scene,
        viewpoint: &OwnedViewpoint,
        centre: Position,
        viewer: &Viewer,
        found: &mut Collector,
    ) {
        let passes = |&entity: &u32| passes_clusters(scene, viewpoint, &self.clusters_seen, entity);
        scene.space.for_each_near(centre, viewpoint.outer_radius, &mut self.pending_nodes, |bucket| {
            let near = bucket.within(centre, viewpoint.radius);
            let fringe = bucket.within(centre, viewpoint.outer_radius) & !near;
            found.extend(bucket.entities(near).filter(passes));
            found.extend(bucket.entities(fringe).filter(|&entity| viewer.saw(entity)).filter(passes));
        });
        scene.unpositioned.for_each_word(|word, bits| found.extend(entities_of(word, bits).filter(passes)));
    }

    #[inline(always)]
    fn gather_in_clusters(&mut self, scene: &Scene, viewpoint: &OwnedViewpoint, found: &mut Collector) {
        let areas = scene.clusters.areas();
        let region = areas.region(viewpoint.area);
        if self.scanned_region != region {
            self.scanned_region = region;
            self.clusters_scanned.clear();
        }
        let is_reached = |member: &&Member| match member.only_area {
            Some(area) => areas.connects(region, &[area]),
            None => areas.count() == 0 || areas.connects(region, &scene.placements[member.entity].areas),
        };
        scene.clusters.members().scan(
            &self.clusters_seen,
            &mut self.clusters_scanned,
            #[inline(always)]
            |members| found.extend(members.iter().filter(is_reached).map(|member| member.entity)),
        );
    }
}

#[inline(always)]
fn gather_once(set: &EntitySet, gathered: &mut bool, found: &mut Collector) {
    if !std::mem::replace(gathered, true) {
        set.for_each_word(|word, bits| found.insert_word(word, bits));
    }
}

#[inline]
fn passes_clusters(scene: &Scene, viewpoint: &OwnedViewpoint, clusters_seen: &[u64], entity: u32) -> bool {
    work::count(1);
    let Some(placement) = scene.placements.get(entity) else { return true };
    let is_seen = |&cluster: &u32| {
        clusters_seen.get(cluster as usize / 64).is_some_and(|word| word >> (cluster % 64) & 1 == 1)
    };
    if placement.clusters.is_empty() {
        return scene.unclustered.contains(entity);
    }
    let areas = scene.clusters.areas();
    placement.clusters.iter().any(is_seen) && areas.connects(areas.region(viewpoint.area), &placement.areas)
}
