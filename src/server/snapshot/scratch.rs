//! The working memory of one thread that builds snapshots.

use super::delta_cache::DeltaCache;
use super::due::DueRecords;
use super::scheduler::PriorityScheduler;
use crate::entity_set::entities_of;
use crate::protocol::profile::Profile;
use crate::server::client_id::ClientId;
use crate::server::learning::SnapshotSample;
use crate::visibility::{Scene, Viewer, VisibilityQuery};

#[derive(Default)]
pub struct SnapshotScratch {
    pub(super) deltas: DeltaCache,
    pub(super) query: VisibilityQuery,
    pub(super) due: DueRecords,
    pub(super) scheduler: PriorityScheduler,
    pub(super) sample: SnapshotSample,
    pub(super) profile: Option<Box<Profile>>,
}

impl SnapshotScratch {
    /// The sample for the learner, if this thread took one in this tick.
    #[inline]
    pub fn sample(&mut self) -> Option<&mut SnapshotSample> {
        Some(&mut self.sample).filter(|sample| !sample.symbols.is_empty())
    }

    pub fn profile(&self) -> Option<&Profile> {
        self.profile.as_deref()
    }

    pub fn set_profile(&mut self, profile: Option<Box<Profile>>) {
        self.profile = profile;
    }

    /// Whether a client would see an entity if the tick ended now.
    pub fn sees(&mut self, scene: &Scene, viewer: &Viewer, client: ClientId, entity: u32) -> bool {
        scene.query_among(viewer, client.0, &[entity], &mut self.query);
        !self.query.visible_words.is_empty()
    }

    /// The entities that a client would see if the tick ended now, in rising order.
    pub fn visible<'a>(
        &'a mut self,
        scene: &Scene,
        viewer: &Viewer,
        client: ClientId,
    ) -> impl Iterator<Item = u32> + use<'a> {
        scene.query(viewer, client.0, &mut self.query);
        self.query.visible_words.iter().flat_map(|bits| entities_of(bits.word, bits.seen))
    }
}
