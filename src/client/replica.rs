//! The client's copy of the world: a snapshot datagram is decoded beside it, then applied whole.

use super::announcer::Announcer;
use super::store::{Entry, Presence, Store};
use super::ticks::Completeness;
use crate::bits::BitReader;
use crate::delta::{Elapsed, Model};
use crate::error::{Malformed, Parsed, require};
use crate::protocol::header::{Controlled, MAX_REFERENCE_DISTANCE, SnapshotContext, SnapshotHeader};
use crate::protocol::profile::{Coded, Profile};
use crate::protocol::record::{self, Baseline, End, Framing, RecordContent, RecordHeader};
use crate::protocol::timeline::{TickTime, Timeline};
use crate::protocol::{Protocol, SessionSettings};
use crate::schema::entity_lane;
use crate::time::{MILLISECOND, Micros};

pub const CONTEXTS: usize = MAX_REFERENCE_DISTANCE as usize + 1;
/// However short the history, a datagram that jitter has held this long is still read.
const LEAST_LATENESS: Micros = 200 * MILLISECOND;

/// The newest word on what this client controls.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Authority {
    pub tick: u64,
    /// The last command that the server had applied by then.
    pub command: u64,
    pub controlled: Controlled,
}

/// A record that is decoded but not yet applied.
struct Decoded {
    slot: u32,
    entry: Option<Entry>,
    /// An entry that is now known to have stood until this tick.
    extends: Option<(u32, u64)>,
}

pub struct Replica {
    pub store: Store,
    pub timeline: Timeline,
    pub complete: Completeness,
    pub announcer: Announcer,
    pub authority: Authority,
    /// Whether all that was in view on entering has arrived.
    pub joined: bool,
    /// The first tick of this level that arrived.
    pub first_tick: u64,
    pub history: u64,
    lateness: u64,
    max_memory: usize,
    /// The sequence and context of recent datagrams.
    pub contexts: Box<[(u64, SnapshotContext); CONTEXTS]>,
    decoded: Vec<Decoded>,
    pub profile: Option<Box<Profile>>,
}

impl Replica {
    pub fn new(rules: &SessionSettings, max_memory: u64) -> Self {
        Self {
            store: Store::default(),
            timeline: Timeline::default(),
            complete: Completeness::default(),
            announcer: Announcer::default(),
            authority: Authority::default(),
            joined: false,
            first_tick: 0,
            history: rules.history.into(),
            lateness: u64::from(rules.history / 2).max((LEAST_LATENESS / rules.tick_interval) as u64),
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

    /// A datagram more than this many ticks behind the newest is dropped: its baselines may be gone.
    pub fn lateness(&self) -> u64 {
        self.lateness
    }

    /// Every record that stood at this tick or later is still held.
    #[inline]
    pub fn horizon(&self) -> u64 {
        self.newest().tick.saturating_sub(self.history + self.lateness())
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
        require(header.context.at.tick + self.lateness() >= self.newest().tick)?;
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
                let (mut framing, tables) =
                    (Framing::new(protocol, at.tick, reference_tick), record::decoders(model));
                // A local copy can live in registers.
                let mut local = reader.clone();
                loop {
                    match framing.read(tables, &mut local)? {
                        Ok((slot, record_header)) => {
                            self.read_record(protocol, model, at, slot, record_header, &mut local)?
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
        slot: u32,
        record_header: RecordHeader,
        reader: &mut BitReader<'_>,
    ) -> Parsed<()> {
        require(!self.is_over_memory())?;
        let mut entry =
            Entry::new(record_header.tick, at.tick, at.extrapolate(record_header.tick), Presence::InView);
        let RecordContent::Version { baseline, form, correction } = record_header.content else {
            entry.presence = if record_header.content == RecordContent::Destroyed {
                Presence::Destroyed
            } else {
                Presence::OutOfView
            };
            self.decoded.push(if record_header.content == RecordContent::Rests {
                Decoded {
                    slot,
                    entry: None,
                    extends: self
                        .store
                        .find(slot, |held| held.tick == record_header.tick)
                        .map(|index| (index, at.tick)),
                }
            } else {
                Decoded { slot, entry: Some(entry), extends: None }
            });
            return Ok(());
        };
        let newest_through = |tick: u64| {
            require(tick < record_header.tick)?;
            self.store.find(slot, |held| held.tick <= tick && held.is_version()).ok_or(Malformed)
        };
        let (base, extends) = match baseline {
            Baseline::None(codec_layout) => (Err(codec_layout), None),
            Baseline::Until(tick) => {
                newest_through(tick).map(|index| (Ok(*self.store.get(index)), Some((index, tick))))?
            }
            Baseline::Previous => (Ok(*self.store.get(newest_through(record_header.tick - 1)?)), None),
        };
        entry.codec_layout = base.map_or_else(|codec_layout| codec_layout, |base| base.codec_layout);
        entry.time = entry.time.wrapping_add(correction);
        let coder = protocol.coder(model, entry.codec_layout);
        entry.state = self.store.pool.allocate(coder.codec_layout.words());
        let (old, new, since) = match base {
            Ok(base) => {
                let (old, new) = self.store.pool.pair(base.state, entry.state);
                (Some(old), new, base.time)
            }
            Err(_) => (None, self.store.pool.get_mut(entry.state), 0),
        };
        let elapsed = Elapsed { micros: entry.time.wrapping_sub(since), tick: record_header.tick as u16 };
        if let Some(profile) = &mut self.profile {
            profile.add_state(
                protocol,
                coder,
                Coded {
                    slot,
                    codec_layout: entry.codec_layout,
                    form,
                    baseline: old,
                    elapsed,
                    bits: reader.clone(),
                },
            );
        }
        let result = coder.decode(form, old, new, elapsed, reader);
        entry.generation = new[entity_lane::GENERATION] as u16;
        self.decoded.push(Decoded { slot, entry: Some(entry), extends });
        result
    }

    /// The slots of the records that await `apply`.
    pub fn decoded_slots(&self) -> impl Iterator<Item = u32> {
        self.decoded.iter().filter(|decoded| decoded.entry.is_some()).map(|decoded| decoded.slot)
    }

    pub fn discard(&mut self) {
        for entry in self.decoded.drain(..).filter_map(|decoded| decoded.entry) {
            self.store.pool.release(entry.state);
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
        self.timeline.insert(at, self.history + self.lateness());
        let horizon = self.horizon();
        // Entries are only added here, so the indices that were found while decoding still hold.
        for decoded in &self.decoded {
            if let Some((index, last)) = decoded.extends {
                self.store.extend(index, last);
            }
            if let Some(index) = decoded.entry.and_then(|entry| self.store.insert(decoded.slot, entry)) {
                self.announcer.watch(&self.store, decoded.slot, index);
            }
        }
        for decoded in self.decoded.iter().filter(|decoded| decoded.entry.is_some()) {
            self.store.trim(decoded.slot, horizon);
        }
        self.decoded.clear();
        self.store.sweep(horizon);
        let first = self.complete.add(at.tick, header.part, end, horizon);
        self.joined |= joined || self.complete.newest != 0;
        if header.part == 0 && at.tick > self.authority.tick {
            let controlled = header.controlled.unwrap_or(self.authority.controlled);
            self.authority = Authority { tick: at.tick, command, controlled };
        }
        first
    }
}
