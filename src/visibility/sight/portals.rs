//! Follows the portals that a client sees, and those seen through them.

use super::look::Look;
use crate::entity_set::{EntitySet, entities_of};
use crate::visibility::collector::Collector;
use crate::visibility::overrides::View;
use crate::visibility::place::OwnedViewpoint;
use crate::visibility::scene::Scene;
use crate::visibility::space::distance_squared;
use crate::visibility::viewer::Viewer;
use crate::visibility::work;

/// Portals in the order met, each once.
#[derive(Default)]
struct PortalList {
    order: Vec<u32>,
    members: EntitySet,
}

impl PortalList {
    fn insert(&mut self, portal: u32) {
        if !self.members.contains(portal) {
            self.members.insert(portal);
            self.order.push(portal);
        }
    }

    fn clear(&mut self) {
        for portal in self.order.drain(..) {
            self.members.remove(portal);
        }
    }
}

#[derive(Default)]
pub struct PortalWalk {
    /// What one viewpoint sees.
    sighted: Collector,
    /// The portals to look through; each counts once, so cycles end.
    entered: PortalList,
    /// The portals that were seen from beyond their range. A later viewpoint may be nearer.
    too_far: PortalList,
}

impl PortalWalk {
    /// Adds to `found` what the viewer sees from its own viewpoints and from every portal that it can reach.
    pub fn walk(
        &mut self,
        scene: &Scene,
        viewer: &Viewer,
        client: u64,
        look: &mut Look,
        found: &mut Collector,
    ) {
        self.entered.clear();
        self.too_far.clear();
        for viewpoint in viewer.viewpoints() {
            self.look_from(viewpoint, scene, viewer, client, look, found);
        }
        let mut next = 0;
        while let Some(&portal) = self.entered.order.get(next) {
            self.look_from(&scene.placements[portal].portal, scene, viewer, client, look, found);
            next += 1;
        }
    }

    fn look_from(
        &mut self,
        viewpoint: &OwnedViewpoint,
        scene: &Scene,
        viewer: &Viewer,
        client: u64,
        look: &mut Look,
        found: &mut Collector,
    ) {
        look.gather(scene, viewpoint, viewer, &mut self.sighted);
        // With no radius, the look may have left out portals that were seen before.
        if viewpoint.centre().is_none() {
            for &portal in &self.too_far.order {
                if is_in_range(scene, viewpoint, portal) && look.sees(scene, viewpoint, viewer, portal) {
                    self.entered.insert(portal);
                }
            }
        }
        let barred = scene.audiences.barred(client);
        self.sighted.drain(|word, bits| {
            found.insert_word(word, bits);
            let portals = bits & scene.portals.word(word);
            if portals == 0 {
                return;
            }
            let allowed = viewer.listed_word(word) & !barred.map_or(0, |barred| barred.word(word));
            for portal in entities_of(word, portals & allowed & !self.entered.members.word(word)) {
                let entry = viewer.override_of(portal, scene.occupant(portal));
                if entry.is_some_and(|entry| entry.effective_view() == View::Hidden) {
                    continue;
                }
                if is_in_range(scene, viewpoint, portal) {
                    self.entered.insert(portal);
                } else {
                    self.too_far.insert(portal);
                }
            }
        });
    }
}

fn is_in_range(scene: &Scene, viewpoint: &OwnedViewpoint, portal: u32) -> bool {
    work::count(1);
    let range = scene.placements[portal].portal_range;
    let is_near = |(eye, position)| distance_squared(eye, position) <= range * range;
    range == 0.0 || viewpoint.position.zip(scene.position(portal)).is_none_or(is_near)
}
