//! Owns the client's copy of the server's world: its types, its coding models and the level's recent snapshots.
//!
//! In: the payload of each snapshot datagram, new models, and a recording's keyframes.
//! Out: entity states as sent or at a view time, spawns and removals, typed effects, and keyframes.

mod bindings;
mod changes;
mod decoder;
mod effects;
mod history;
mod interpolation;
mod models;
mod reads;
mod references;
mod spawn_events;
mod store;
mod ticks;

pub use bindings::{BoundType, TypeBindings};
pub use history::SnapshotHistory;
pub use reads::{Entities, EntityInfo};
pub use spawn_events::{ChangeKind, SpawnEvent, SpawnEvents};
pub use store::{Entry, EntryKind};

use super::config::ClientConfig;
use crate::aligned::AlignedBytes;
use crate::bits::BitReader;
use crate::delta::LearntType;
use crate::error::{Malformed, Parsed, Result};
use crate::protocol::header::{SnapshotContext, SnapshotHeader};
use crate::protocol::profile::{Cost, Profile};
use crate::protocol::record::End;
use crate::protocol::{Protocol, SessionSettings};
use crate::recording::format::FormatVersion;
use crate::recording::version1;
use crate::schema::Schema;
use history::ReceivedHeader;
use models::InstalledModels;
use ticks::Ending;

/// A snapshot datagram that is decoded, and is yet to be applied or discarded.
pub struct DecodedSnapshot {
    received: ReceivedHeader,
    ending: Ending,
    pub bits: usize,
}

impl DecodedSnapshot {
    #[inline]
    pub fn tick(&self) -> u64 {
        self.header().context.at.tick
    }

    pub fn ends_tick(&self) -> bool {
        self.ending.end != End::MoreParts
    }

    #[inline]
    pub fn is_deferred(&self) -> bool {
        self.ending.end == End::Deferred
    }

    #[inline]
    pub fn header(&self) -> &SnapshotHeader {
        &self.received.header
    }
}

pub struct Replica {
    bindings: TypeBindings,
    models: InstalledModels,
    history: SnapshotHistory,
    max_memory: u64,
    version: FormatVersion,
    snapshots: u64,
    snapshot_bits: u64,
}

impl Replica {
    pub fn new(
        config: &ClientConfig,
        rules: SessionSettings,
        schema: &[u8],
        version: FormatVersion,
    ) -> Result<Self> {
        let protocol = match version {
            FormatVersion::Current => Protocol::new(Schema::from_bytes(schema)?, rules),
            FormatVersion::First => Protocol::of_version1(Schema::from_bytes(schema)?, rules),
        };
        let bindings = TypeBindings::new(protocol, config)?;
        Ok(Self {
            models: InstalledModels::new(match version {
                FormatVersion::Current => bindings.protocol().builtin_model(),
                FormatVersion::First => version1::builtin_model(bindings.protocol()),
            }),
            version,
            bindings,
            history: SnapshotHistory::new(&rules, config.max_memory, version),
            max_memory: config.max_memory,
            snapshots: 0,
            snapshot_bits: 0,
        })
    }

    #[inline]
    pub fn bindings(&self) -> &TypeBindings {
        &self.bindings
    }

    #[inline]
    pub fn protocol(&self) -> &Protocol {
        self.bindings.protocol()
    }

    #[inline]
    pub fn models(&self) -> &InstalledModels {
        &self.models
    }

    #[inline]
    pub fn history(&self) -> &SnapshotHistory {
        &self.history
    }

    #[inline]
    pub fn entities(&self) -> Entities<'_> {
        Entities::new(&self.bindings, &self.history)
    }

    /// The ticks of which anything has arrived, over all levels.
    #[inline]
    pub fn snapshots(&self) -> u64 {
        self.snapshots
    }

    #[inline]
    pub fn snapshot_bits(&self) -> u64 {
        self.snapshot_bits
    }

    /// Whether a snapshot of this level has arrived.
    #[inline]
    pub fn has_entered(&self) -> bool {
        self.history.timeline().newest().is_some()
    }

    /// Forgets every entity. The profile goes on.
    pub fn clear(&mut self) {
        let mut history = SnapshotHistory::new(&self.protocol().rules, self.max_memory, self.version);
        history.inherit(&mut self.history);
        self.history = history;
    }

    /// Gives `list` each entity that has changed through `tick`, and forgets those that it takes.
    pub fn take_changes(&mut self, tick: u64, list: impl FnMut(u32) -> bool) {
        self.history.take_changes(tick, list);
    }

    pub fn install_model(&mut self, id: u32, whole: bool, patch: &[u8]) -> Parsed<()> {
        self.models.install(self.bindings.protocol(), id, whole, patch)
    }

    pub fn reset_models(&mut self) {
        self.models.reset();
    }

    /// Decodes a snapshot whose header passes `check`. Follow it with `apply`, or after any failure with `discard`.
    #[inline]
    pub fn decode(
        &mut self,
        sequence: u64,
        reader: &mut BitReader<'_>,
        check: impl FnOnce(&SnapshotContext) -> Parsed<()>,
    ) -> Parsed<DecodedSnapshot> {
        let protocol = self.bindings.protocol();
        let received = self.history.read_header(protocol, sequence, reader)?;
        check(&received.header.context)?;
        let model = self.models.find(received.header.context.model).ok_or(Malformed)?;
        let end = self.history.read_records(protocol, model, &received, reader)?;
        let mut completes_set = false;
        if received.header.predicted_set.is_some() {
            completes_set = reader.flag();
            reader.check()?;
        }
        Ok(DecodedSnapshot { received, ending: Ending { end, completes_set }, bits: reader.position() })
    }

    #[inline]
    pub fn apply(&mut self, sequence: u64, snapshot: &DecodedSnapshot) {
        self.snapshots += u64::from(self.history.apply(sequence, &snapshot.received, snapshot.ending));
        self.snapshot_bits += snapshot.bits as u64;
        if let Some(profile) = self.history.profile_mut() {
            profile.add_datagrams(1, snapshot.bits as u64);
        }
    }

    pub fn discard(&mut self) {
        self.history.discard();
    }

    /// Looks into the earliest tick that may have such a change; with `None` it had nothing more.
    #[inline]
    pub fn take_spawn_event(&mut self, change: ChangeKind) -> Option<SpawnEvent> {
        self.history.take_spawn_event(change)
    }

    /// Puts the earliest typed effect in `state`, and returns its type. With `None` this build lacks that type.
    pub fn take_effect(&mut self, state: &mut AlignedBytes) -> Option<usize> {
        let tick = self.history.effects().next_tick()?;
        let (effects, store) = self.history.effects_and_store();
        let generations =
            |entity| store.at(entity, tick).filter(|it| it.is_version()).map(|it| it.generation);
        effects.take(|wire_type, words| {
            let bound = self.bindings.bound(wire_type)?;
            bound.binding.lend(words, &generations, state);
            Some(bound.index)
        })
    }

    /// After a seek to `tick`, drops the typed effects on the way. Those of ticks that are yet to be played will come.
    pub fn skip_effects(&mut self, tick: u64) {
        let played = self.history.newest().tick;
        self.history.effects_mut().skip_through(tick.min(played));
    }

    /// Takes away what the engine has been told of, so that it outlasts a seek.
    pub fn detach_spawn_events(&mut self) -> SpawnEvents {
        std::mem::take(self.history.spawn_events_mut())
    }

    /// After a seek to `tick`, makes events of whatever differs from `earlier`.
    pub fn resume_spawn_events(&mut self, earlier: SpawnEvents, tick: u64) {
        self.history.spawn_events_mut().take_over(earlier, tick);
    }

    pub fn to_keyframe(&self) -> Vec<u8> {
        self.history.to_keyframe(self.protocol(), &self.models.newest().model)
    }

    /// Replaces every entity. A failure leaves none.
    pub fn load_keyframe(&mut self, keyframe: &[u8]) -> Parsed<()> {
        self.clear();
        let loaded = self.history.load(self.bindings.protocol(), &self.models.newest().model, keyframe);
        if loaded.is_err() {
            self.clear();
        }
        loaded
    }

    /// Starts the profile from zero, or drops it.
    pub fn set_profiling(&mut self, on: bool) {
        *self.history.profile_mut() = on.then(|| Profile::new(self.protocol()));
    }

    pub fn costs(&self) -> Vec<Cost> {
        Profile::costs(self.protocol(), self.history.profile().as_slice())
    }

    pub fn learnt(&self) -> Vec<LearntType> {
        self.protocol().explain(&self.models.newest().model)
    }

    /// Each entity in the profile, with the bits of its states.
    pub fn entity_costs(&self) -> impl Iterator<Item = (u32, u64)> {
        let profile = self.history.profile().into_iter();
        profile.flat_map(|profile| profile.entities.iter())
    }
}
