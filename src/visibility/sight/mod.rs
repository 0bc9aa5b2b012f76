//! What a client's viewpoints see, directly and through portals.

mod look;
mod portals;

use super::collector::Collector;
use super::scene::Scene;
use super::viewer::Viewer;
use super::visible_words::VisibleBits;
use crate::entity_set::{bit_of, entities_of};
use look::Look;
use portals::PortalWalk;

/// Working memory for one query at a time.
#[derive(Default)]
pub struct Sight {
    look: Look,
    portals: PortalWalk,
    found: Collector,
    /// The answer of `look_at`.
    in_sight: Vec<u64>,
}

impl Sight {
    /// Adds to `words`, in rising order, all that the viewer's viewpoints see.
    #[inline(always)]
    pub fn look_around(&mut self, scene: &Scene, viewer: &Viewer, client: u64, words: &mut Vec<VisibleBits>) {
        self.look.start();
        if scene.portals.is_empty() {
            for viewpoint in viewer.viewpoints() {
                self.look.gather(scene, viewpoint, viewer, &mut self.found);
            }
        } else {
            self.portals.walk(scene, viewer, client, &mut self.look, &mut self.found);
        }
        self.found.drain_into(words);
    }

    /// For each of `words`, which of its entities the viewer's own viewpoints see. They are all live.
    pub fn look_at(&mut self, scene: &Scene, viewer: &Viewer, words: &[VisibleBits]) -> &[u64] {
        self.in_sight.clear();
        self.in_sight.resize(words.len(), 0);
        for viewpoint in viewer.viewpoints() {
            self.look.aim(scene, viewpoint);
            for (asked, in_sight) in words.iter().zip(&mut self.in_sight) {
                for entity in entities_of(asked.word, asked.seen & !*in_sight) {
                    if self.look.sees(scene, viewpoint, viewer, entity) {
                        *in_sight |= bit_of(entity);
                    }
                }
            }
        }
        &self.in_sight
    }
}
