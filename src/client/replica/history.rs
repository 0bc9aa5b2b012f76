//! The recent snapshots of one level: a datagram is decoded beside them, then applied whole.

use super::spawn_events::{ChangeKind, SpawnEvent, SpawnEvents};
use super::store::{EntityStore, Entry, EntryKind};
use super::ticks::ReceivedTicks;
use crate::bits::BitReader;
use crate::delta::{Elapsed, Model, copy_state};
use crate::error::{Malformed, Parsed, require};
use crate::protocol::header::{Controlled, MAX_REFERENCE_DISTANCE, SnapshotContext, SnapshotHeader};
use crate::protocol::profile::{Coded, Profile};
use crate::protocol::record::{self, Baseline, End, Framing, RecordContent, RecordHeader};
use crate::protocol::timeline::{TickTime, Timeline};
use crate::protocol::{Protocol, SessionSettings};
use crate::recording::keyframe::{self, KeyframeContent, KeyframeRecord, Outline};
use crate::schema::entity_word;
use crate::time::{MILLISECOND, Micros};

/// Enough for the furthest reference that a header can name.
const CONTEXTS: usize = MAX_REFERENCE_DISTANCE as usize + 1;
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

/// A record that is decoded but not yet applied.
struct DecodedRecord {
    entity: u32,
    entry: Option<Entry>,
    extends: Option<Extension>,
}

/// The stored entry at `index` is now known to have stood through the tick `last`.
#[derive(Clone, Copy)]
struct Extension {
    index: u32,
    last: u64,
}

pub struct SnapshotHistory {
    store: EntityStore,
    timeline: Timeline,
    ticks: ReceivedTicks,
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
    /// The sequence and context of recent datagrams.
    contexts: Box<[(u64, SnapshotContext); CONTEXTS]>,
    decoded: Vec<DecodedRecord>,
    profile: Option<Box<Profile>>,
}

impl SnapshotHistory {
    pub fn new(rules: &SessionSettings, max_memory: u64) -> Self {
        Self {
            store: EntityStore::default(),
            timeline: Timeline::default(),
            ticks: ReceivedTicks::default(),
            spawn_events: SpawnEvents::default(),
            command_ack: CommandAck::default(),
            joined: false,
            first_tick: 0,
            baseline_ticks: rules.history.into(),
            lateness: u64::from(rules.history / 2).max((MIN_LATENESS / rules.tick_interval) as u64),
            // Leaves room for the vectors to double in a 32-bit address space.
            max_memory: max_memory.min(usize::MAX as u64 / 4) as usize,
            contexts: Box::new([(0, SnapshotContext::default()); CONTEXTS]),
            decoded: Vec::new(),
            profile: None,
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

    #[inline]
    pub fn ticks(&self) -> &ReceivedTicks {
        &self.ticks
    }

    #[inline]
    pub fn command_ack(&self) -> &CommandAck {
        &self.command_ack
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
    pub fn profile(&self) -> Option<&Profile> {
        self.profile.as_deref()
    }

    #[inline]
    pub fn profile_mut(&mut self) -> &mut Option<Box<Profile>> {
        &mut self.profile
    }

    /// Looks into the earliest tick that may have such a change; with `None` it had nothing more.
    #[inline]
    pub fn take_spawn_event(&mut self, change: ChangeKind) -> Option<SpawnEvent> {
        let horizon = self.horizon();
        self.spawn_events.take(change, &self.store, horizon)
    }

    /// Every record that stood at this tick or later is still held.
    #[inline]
    pub fn horizon(&self) -> u64 {
        self.newest().tick.saturating_sub(self.baseline_ticks + self.lateness)
    }

    pub fn is_over_memory(&self) -> bool {
        self.store.bytes() > self.max_memory
    }

    /// Returns the header and its reference's tick.
    #[inline]
    pub fn read_header(
        &self,
        protocol: &Protocol,
        sequence: u64,
        reader: &mut BitReader<'_>,
    ) -> Parsed<(SnapshotHeader, u64)> {
        let find = |distance: u64| {
            let wanted = sequence.checked_sub(distance)?;
            let (held, context) = self.contexts[wanted as usize % CONTEXTS];
            (held == wanted).then_some(context)
        };
        let (header, reference_tick) = SnapshotHeader::read(&protocol.rules, find, reader)?;
        require(header.context.at.tick + self.lateness >= self.newest().tick)?;
        Ok((header, reference_tick))
    }

    /// Decodes the records into free memory. Follow it with `apply` or `discard`.
    #[inline(never)]
    pub fn read_records(
        &mut self,
        protocol: &Protocol,
        model: &Model,
        at: TickTime,
        reference_tick: u64,
        reader: &mut BitReader<'_>,
    ) -> Parsed<End> {
        protocol.cpu.tuned(
            #[inline(always)]
            || {
                let mut framing = Framing::new(protocol, at.tick, reference_tick);
                let tables = record::decoders(model);
                // A local copy can live in registers.
                let mut local = reader.clone();
                loop {
                    match framing.read(tables, &mut local)? {
                        Ok((entity, header)) => {
                            self.read_record(protocol, model, at, entity, header, &mut local)?
                        }
                        Err(end) => {
                            *reader = local;
                            return Ok(end);
                        }
                    }
                }
            },
        )
    }

    #[inline(always)]
    fn read_record(
        &mut self,
        protocol: &Protocol,
        model: &Model,
        at: TickTime,
        entity: u32,
        header: RecordHeader,
        reader: &mut BitReader<'_>,
    ) -> Parsed<()> {
        require(!self.is_over_memory())?;
        let mut entry = Entry::new(header.tick, at.tick, at.extrapolate(header.tick), EntryKind::InView);
        let RecordContent::Version { baseline, form, correction } = header.content else {
            entry.kind = if header.content == RecordContent::Destroyed {
                EntryKind::Destroyed
            } else {
                EntryKind::OutOfView
            };
            self.decoded.push(if header.content == RecordContent::Rests {
                DecodedRecord {
                    entity,
                    entry: None,
                    extends: self
                        .store
                        .find(entity, |held| held.tick == header.tick)
                        .map(|index| Extension { index, last: at.tick }),
                }
            } else {
                DecodedRecord { entity, entry: Some(entry), extends: None }
            });
            return Ok(());
        };
        let newest_through = |tick: u64| {
            require(tick < header.tick)?;
            self.store.find(entity, |held| held.tick <= tick && held.is_version()).ok_or(Malformed)
        };
        let (base, extends) = match baseline {
            Baseline::None(codec_layout) => (Err(codec_layout), None),
            Baseline::Until(tick) => newest_through(tick)
                .map(|index| (Ok(*self.store.get(index)), Some(Extension { index, last: tick })))?,
            Baseline::Previous => (Ok(*self.store.get(newest_through(header.tick - 1)?)), None),
        };
        entry.codec_layout = base.map_or_else(|codec_layout| codec_layout, |base| base.codec_layout);
        entry.time = entry.time.wrapping_add(correction);
        let coder = protocol.coder(model, entry.codec_layout);
        entry.state = self.store.pool_mut().allocate(coder.codec_layout.words());
        let (old, new, since) = match base {
            Ok(base) => {
                let (old, new) = self.store.pool_mut().pair(base.state, entry.state);
                (Some(old), new, base.time)
            }
            Err(_) => (None, self.store.pool_mut().get_mut(entry.state), 0),
        };
        let elapsed = Elapsed { micros: entry.time.wrapping_sub(since), tick: header.tick as u16 };
        if let Some(profile) = &mut self.profile {
            profile.add_state(
                protocol,
                coder,
                Coded {
                    entity,
                    codec_layout: entry.codec_layout,
                    form,
                    baseline: old,
                    elapsed,
                    bits: reader.clone(),
                },
            );
        }
        let result = coder.decode(form, old, new, elapsed, reader);
        entry.generation = new[entity_word::GENERATION] as u16;
        self.decoded.push(DecodedRecord { entity, entry: Some(entry), extends });
        result
    }

    /// The entities of the records that await `apply`.
    pub fn decoded_entities(&self) -> impl Iterator<Item = u32> {
        self.decoded.iter().filter(|decoded| decoded.entry.is_some()).map(|decoded| decoded.entity)
    }

    pub fn discard(&mut self) {
        for entry in self.decoded.drain(..).filter_map(|decoded| decoded.entry) {
            self.store.pool_mut().release(entry.state);
        }
    }

    /// Returns whether this is the first datagram of its tick.
    #[inline]
    pub fn apply(&mut self, sequence: u64, header: &SnapshotHeader, end: End) -> bool {
        let SnapshotContext { at, command, joined, .. } = header.context;
        self.contexts[sequence as usize % CONTEXTS] = (sequence, header.context);
        if self.first_tick == 0 {
            self.first_tick = at.tick;
        }
        self.timeline.insert(at, self.baseline_ticks + self.lateness);
        let horizon = self.horizon();
        // Entries are only added here, so the indices that were found while decoding still hold.
        for decoded in &self.decoded {
            if let Some(Extension { index, last }) = decoded.extends {
                self.store.extend(index, last);
            }
            if let Some(index) = decoded.entry.and_then(|entry| self.store.insert(decoded.entity, entry)) {
                self.spawn_events.watch(&self.store, decoded.entity, index);
            }
        }
        for decoded in self.decoded.iter().filter(|decoded| decoded.entry.is_some()) {
            self.store.trim(decoded.entity, horizon);
        }
        self.decoded.clear();
        self.store.sweep(horizon);
        let first = self.ticks.add(at.tick, header.part, end, horizon);
        self.joined |= joined || self.ticks.newest_complete() != 0;
        if header.part == 0 && at.tick > self.command_ack.tick {
            let controlled = header.controlled.unwrap_or(self.command_ack.controlled);
            self.command_ack = CommandAck { tick: at.tick, command, controlled };
        }
        first
    }

    pub fn to_keyframe(&self, protocol: &Protocol, model: &Model) -> Vec<u8> {
        let mut outline = Outline {
            first_tick: self.first_tick,
            joined: self.joined,
            complete_tick: self.ticks.newest_complete(),
            controlled_at: self.command_ack.tick,
            controlled: self.command_ack.controlled,
            timeline: self.timeline.iter().copied().collect(),
            tallies: self.ticks.rows(),
            contexts: self.contexts.iter().filter(|(_, context)| context.at.tick != 0).copied().collect(),
        };
        outline.contexts.sort_unstable_by_key(|(sequence, _)| *sequence);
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
        let outline = Outline::read(protocol, &mut reader)?;
        self.first_tick = outline.first_tick;
        self.joined = outline.joined;
        self.ticks = ReceivedTicks::from_rows(&outline.tallies, outline.complete_tick);
        self.command_ack =
            CommandAck { tick: outline.controlled_at, command: 0, controlled: outline.controlled };
        for &at in &outline.timeline {
            self.timeline.insert(at, self.baseline_ticks + self.lateness);
        }
        for &(sequence, context) in &outline.contexts {
            self.contexts[sequence as usize % CONTEXTS] = (sequence, context);
        }
        keyframe::read_records(protocol, model, outline.newest_tick(), &mut reader, |held| {
            let mut entry = Entry::new(held.tick, held.last, held.time, EntryKind::InView);
            match held.content {
                KeyframeContent::OutOfView => entry.kind = EntryKind::OutOfView,
                KeyframeContent::Destroyed => entry.kind = EntryKind::Destroyed,
                KeyframeContent::State(codec_layout, words) => {
                    entry.codec_layout = codec_layout;
                    entry.generation = words[entity_word::GENERATION] as u16;
                    entry.state = self.store.pool_mut().allocate(words.len());
                    copy_state(words, self.store.pool_mut().get_mut(entry.state));
                }
            }
            if let Some(index) = self.store.insert(held.entity, entry) {
                self.spawn_events.watch(&self.store, held.entity, index);
            }
            require(!self.is_over_memory())
        })
    }
}
