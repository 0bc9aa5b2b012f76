//! The recent snapshots of one level: a datagram is decoded beside them, then applied whole.

use super::changes::UnlistedChanges;
use super::decoder::SnapshotDecoder;
use super::effects::ReceivedEffects;
use super::references::References;
use super::spawn_events::{ChangeKind, SpawnEvent, SpawnEvents};
use super::store::{EntityStore, Entry, EntryKind, LastState};
use super::ticks::{ConsistentTick, Ending, ReceivedTicks};
use crate::bits::BitReader;
use crate::delta::{Model, copy_state};
use crate::error::{Parsed, require};
use crate::protocol::header::{Controlled, SnapshotContext, SnapshotHeader};
use crate::protocol::profile::Profile;
use crate::protocol::record::End;
use crate::protocol::tempo::{Tempo, TickSettings};
use crate::protocol::timeline::{TickTime, Timeline};
use crate::protocol::{Protocol, SessionSettings};
use crate::recording::format::FormatVersion;
use crate::recording::keyframe::{self, KeyframeContent, KeyframeRecord, Outline, RecentDatagram};
use crate::recording::version1;
use crate::schema::entity_word;
use crate::time::{MILLISECOND, Micros};

/// However short the history, a datagram that jitter has held this long is still read.
const MIN_LATENESS: Micros = 200 * MILLISECOND;

/// The latest server state of this client: what it controls, and how far its commands have been applied.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct CommandAck {
    pub tick: u64,
    /// The last command that the server had applied by then.
    pub command: u64,
    pub controlled: Controlled,
}

/// A header, and the sequence number of the datagram that it was coded against, or 0.
#[derive(Clone, Copy)]
pub struct ReceivedHeader {
    pub header: SnapshotHeader,
    reference: u64,
}

pub struct SnapshotHistory {
    store: EntityStore,
    timeline: Timeline,
    tempo: Tempo,
    tick_settings: TickSettings,
    ticks: ReceivedTicks,
    /// Present once the engine has asked what has changed.
    changes: Option<Box<UnlistedChanges>>,
    spawn_events: SpawnEvents,
    command_ack: CommandAck,
    /// Whether all that was in view on entering has arrived.
    joined: bool,
    /// The first tick of this level that arrived.
    first_tick: u64,
    /// The ticks for which the server keeps baselines.
    baseline_ticks: u64,
    /// A datagram more than this many ticks behind the newest is dropped: its baselines may be gone.
    lateness: u64,
    max_memory: usize,
    version: FormatVersion,
    references: References,
    decoder: SnapshotDecoder,
}

impl SnapshotHistory {
    pub fn new(rules: &SessionSettings, max_memory: u64, version: FormatVersion) -> Self {
        Self {
            store: EntityStore::default(),
            timeline: Timeline::default(),
            tempo: Tempo::new(rules.tick_interval),
            tick_settings: TickSettings::default(),
            ticks: ReceivedTicks::default(),
            changes: None,
            spawn_events: SpawnEvents::default(),
            command_ack: CommandAck::default(),
            joined: false,
            first_tick: 0,
            baseline_ticks: rules.history.into(),
            lateness: u64::from(rules.history / 2).max((MIN_LATENESS / rules.tick_interval) as u64),
            // Leaves room for the vectors to double in a 32-bit address space.
            max_memory: max_memory.min(usize::MAX as u64 / 4) as usize,
            version,
            references: References::default(),
            decoder: SnapshotDecoder::default(),
        }
    }

    #[inline]
    pub fn newest(&self) -> TickTime {
        self.timeline.newest().copied().unwrap_or_default()
    }

    #[inline]
    pub fn store(&self) -> &EntityStore {
        &self.store
    }

    #[inline]
    pub fn timeline(&self) -> &Timeline {
        &self.timeline
    }

    #[inline(always)]
    pub fn tempo(&self) -> &Tempo {
        &self.tempo
    }

    #[inline(always)]
    pub fn tick_settings(&self) -> TickSettings {
        self.tick_settings
    }

    /// Takes over from the history before it what the engine has asked for.
    pub fn inherit(&mut self, earlier: &mut Self) {
        self.decoder.profile = earlier.decoder.profile.take();
        self.tick_settings.shift = earlier.tick_settings.shift;
        self.changes = earlier.changes.take();
        if let Some(changes) = &mut self.changes {
            changes.on_cleared(&earlier.store);
        }
    }

    /// As [`UnlistedChanges::take`]. At first every entity counts as changed.
    pub fn take_changes(&mut self, tick: u64, list: impl FnMut(u32) -> bool) {
        let changes = self.changes.get_or_insert_with(|| {
            let mut changes = Box::<UnlistedChanges>::default();
            changes.add_all(&self.store);
            changes
        });
        changes.take(tick, list);
    }

    #[inline]
    fn follow(&mut self, settings: &TickSettings) {
        self.tick_settings.shift = settings.shift;
        self.tempo.follow(settings);
    }

    #[inline]
    pub fn ticks(&self) -> &ReceivedTicks {
        &self.ticks
    }

    #[inline]
    pub fn command_ack(&self) -> &CommandAck {
        &self.command_ack
    }

    #[inline]
    pub fn consistent(&self) -> ConsistentTick {
        self.ticks.newest_consistent()
    }

    #[inline]
    pub fn first_tick(&self) -> u64 {
        self.first_tick
    }

    #[inline]
    pub fn has_joined(&self) -> bool {
        self.joined
    }

    #[inline]
    pub fn spawn_events(&self) -> &SpawnEvents {
        &self.spawn_events
    }

    #[inline]
    pub fn spawn_events_mut(&mut self) -> &mut SpawnEvents {
        &mut self.spawn_events
    }

    #[inline]
    pub fn effects(&self) -> &ReceivedEffects {
        &self.decoder.effects
    }

    #[inline]
    pub fn effects_mut(&mut self) -> &mut ReceivedEffects {
        &mut self.decoder.effects
    }

    #[inline]
    pub fn effects_and_store(&mut self) -> (&mut ReceivedEffects, &EntityStore) {
        (&mut self.decoder.effects, &self.store)
    }

    #[inline]
    pub fn profile(&self) -> Option<&Profile> {
        self.decoder.profile.as_deref()
    }

    #[inline]
    pub fn profile_mut(&mut self) -> &mut Option<Box<Profile>> {
        &mut self.decoder.profile
    }

    /// Looks into the earliest tick that may have such a change; with `None` it had nothing more.
    #[inline]
    pub fn take_spawn_event(&mut self, change: ChangeKind) -> Option<SpawnEvent> {
        let horizon = self.horizon();
        self.spawn_events.take(change, &mut self.store, horizon)
    }

    /// Every record that stood at this tick or later is still held.
    #[inline]
    pub fn horizon(&self) -> u64 {
        self.newest().tick.saturating_sub(self.baseline_ticks + self.lateness)
    }

    pub fn is_over_memory(&self) -> bool {
        self.store.bytes() + self.references.bytes() > self.max_memory
    }

    #[inline(always)]
    pub fn read_header(
        &self,
        protocol: &Protocol,
        sequence: u64,
        reader: &mut BitReader<'_>,
    ) -> Parsed<ReceivedHeader> {
        let mut reference = 0;
        let find = |distance: u64| {
            reference = sequence.checked_sub(distance)?;
            self.references.find(reference).map(|datagram| datagram.context)
        };
        let header = match self.version {
            FormatVersion::Current => SnapshotHeader::read(&protocol.rules, find, reader)?,
            FormatVersion::First => version1::read_header(&protocol.rules, find, reader)?,
        };
        require(header.context.at.tick + self.lateness >= self.newest().tick)?;
        Ok(ReceivedHeader { header, reference })
    }

    /// Decodes the records into free memory. Follow it with `apply` or `discard`.
    #[inline(always)]
    pub fn read_records(
        &mut self,
        protocol: &Protocol,
        model: &Model,
        received: &ReceivedHeader,
        reader: &mut BitReader<'_>,
    ) -> Parsed<End> {
        let reference = self.references.find(received.reference).filter(|_| received.reference != 0);
        let room = self.max_memory.saturating_sub(self.references.bytes());
        let mut datagram =
            self.decoder.begin(protocol, model, &received.header.context, &mut self.store, room);
        let reference_tick = reference.map_or(0, |datagram| datagram.context.at.tick);
        match self.version {
            FormatVersion::Current => {
                let movers = reference.map_or(&[][..], |datagram| &datagram.movers);
                datagram.read(reference_tick, movers, received.header.is_split, reader)
            }
            FormatVersion::First => datagram.read_version1(reference_tick, reader),
        }
    }

    /// The entities of the records that await `apply`.
    pub fn decoded_entities(&self) -> impl Iterator<Item = u32> {
        self.decoder.entities()
    }

    pub fn discard(&mut self) {
        self.decoder.discard(&mut self.store);
    }

    /// Returns whether this is the first datagram of its tick.
    #[inline]
    pub fn apply(&mut self, sequence: u64, received: &ReceivedHeader, ending: Ending) -> bool {
        let header = &received.header;
        let SnapshotContext { at, command, joined, .. } = header.context;
        if self.first_tick == 0 {
            self.first_tick = at.tick;
        }
        self.timeline.insert(at, self.baseline_ticks + self.lateness);
        let newest = self.newest().tick;
        let horizon = self.horizon();
        self.follow(&header.context.ticks);
        if let Some(changes) = &mut self.changes {
            self.decoder.for_each_news(&self.store, |entity, tick| changes.add(entity, tick, horizon));
        }
        let mut movers = self.references.spare_list();
        self.decoder.apply(&mut self.store, &mut self.spawn_events, &mut movers);
        if header.is_split {
            movers.clear();
        }
        self.references
            .insert(RecentDatagram { sequence, context: header.context, movers }, received.reference);
        self.references.trim(newest.saturating_sub(self.lateness));
        self.decoder.effects.apply(self.lateness);
        self.store.trim(newest, horizon);
        match self.version {
            FormatVersion::Current => {
                self.store.forget(horizon.min(self.references.forgotten_before()), true)
            }
            // What it destroyed was a baseline for a history, and what left its view for ever.
            FormatVersion::First => self.store.forget(horizon, false),
        }
        let first = self.ticks.add(header, ending, horizon);
        self.joined |= joined || self.ticks.newest_complete() != 0;
        if header.part == 0 && at.tick > self.command_ack.tick {
            let controlled = header.controlled.unwrap_or(self.command_ack.controlled);
            self.command_ack = CommandAck { tick: at.tick, command, controlled };
        }
        first
    }

    pub fn to_keyframe(&self, protocol: &Protocol, model: &Model) -> Vec<u8> {
        let outline = Outline {
            first_tick: self.first_tick,
            joined: self.joined,
            complete_tick: self.ticks.newest_complete(),
            controlled_at: self.command_ack.tick,
            controlled: self.command_ack.controlled,
            timeline: self.timeline.iter().copied().collect(),
            tallies: self.ticks.rows(),
            datagrams: self.references.iter().cloned().collect(),
        };
        let mut records = Vec::new();
        self.store.entity_set().for_each(|entity| {
            records.extend(self.store.chain(entity).map(|entry| {
                let content = match entry.kind {
                    EntryKind::InView => KeyframeContent::State(entry.codec_layout, self.store.words(entry)),
                    EntryKind::OutOfView => KeyframeContent::OutOfView,
                    EntryKind::Destroyed => KeyframeContent::Destroyed,
                };
                KeyframeRecord { entity, tick: entry.tick, last: entry.last, time: entry.time, content }
            }));
        });
        outline.write(protocol, model, &records)
    }

    /// Fills a new history from a keyframe.
    pub fn load(&mut self, protocol: &Protocol, model: &Model, keyframe: &[u8]) -> Parsed<()> {
        let mut reader = BitReader::new(keyframe);
        let mut outline = Outline::read(protocol, self.version, &mut reader)?;
        self.first_tick = outline.first_tick;
        self.joined = outline.joined;
        self.ticks = ReceivedTicks::from_rows(&outline.tallies, outline.complete_tick);
        self.command_ack =
            CommandAck { tick: outline.controlled_at, command: 0, controlled: outline.controlled };
        for &at in &outline.timeline {
            self.timeline.insert(at, self.baseline_ticks + self.lateness);
        }
        for datagram in outline.datagrams.drain(..) {
            self.follow(&datagram.context.ticks);
            self.references.insert(datagram, 0);
        }
        keyframe::read_records(protocol, model, outline.newest_tick(), &mut reader, |held| {
            let mut entry = Entry::new(held.tick, held.last, held.time, EntryKind::InView);
            let mut state: &[u32] = &[];
            match held.content {
                KeyframeContent::OutOfView => entry.kind = EntryKind::OutOfView,
                KeyframeContent::Destroyed => entry.kind = EntryKind::Destroyed,
                KeyframeContent::State(codec_layout, words) => {
                    entry.codec_layout = codec_layout;
                    entry.generation = words[entity_word::GENERATION] as u16;
                    if self.version == FormatVersion::Current
                        && words[entity_word::SHIFT] == entity_word::LAST_STATE
                    {
                        entry.last_state = LastState::Untold;
                    }
                    state = words;
                }
            }
            let index = self.store.allocate(state.len());
            let (place, pool) = self.store.fill(index, entry);
            copy_state(state, pool.get_mut(place.state));
            if let Some(index) = self.store.link(held.entity, index) {
                self.spawn_events.watch(&self.store, held.entity, index);
            }
            if let Some(changes) = &mut self.changes {
                changes.add(held.entity, held.tick, 0);
            }
            require(!self.is_over_memory())
        })
    }
}
