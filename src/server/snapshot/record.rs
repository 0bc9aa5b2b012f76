//! One entity's part of a snapshot, from when it is due until it is written.

use crate::delta::{Form, Origin};
use crate::protocol::framing::FramedRecord;
use crate::protocol::header::{MAX_TREND_TICKS, SnapshotContext};
use crate::protocol::record::{Baseline, MAX_AGE, RecordContent, RecordHeader, age_of, tick_mark};
use crate::server::world::{DeltaKey, NO_SOURCE, NO_VERSION, Version, VersionStore, World};
use crate::time::Micros;

/// Where a delta's bits lie in the cache.
#[derive(Clone, Copy, Default)]
pub struct CodedDelta {
    pub offset: u32,
    pub bits: u32,
}

/// A version that a client holds, and how a record names it.
#[derive(Clone, Copy)]
pub struct NamedBaseline {
    pub version: u32,
    /// The game time since which the client has had it.
    pub time: Micros,
    pub name: Baseline,
}

/// The ticks that one client's records are made against.
#[derive(Clone, Copy)]
pub struct RecordBasis<'a> {
    pub store: &'a VersionStore,
    pub tick: u64,
    /// The newest that the client has acked, or 0.
    pub reference: u64,
    pub history: u64,
    /// As [`SnapshotContext::trend_ticks`].
    pub trend_ticks: u8,
}

impl<'a> RecordBasis<'a> {
    #[inline(always)]
    pub fn new(world: &'a World, reference: u64) -> Self {
        Self {
            store: world.store(),
            tick: world.tick(),
            reference,
            history: world.protocol().rules.history.into(),
            trend_ticks: 0,
        }
    }

    /// With trends that run from `tick` up to the reference, if the versions of that tick are still held.
    #[inline(always)]
    pub fn with_trend_from(self, tick: u64) -> Self {
        let ticks = self.reference.wrapping_sub(tick);
        let is_held = tick != 0 && ticks <= MAX_TREND_TICKS.into() && self.tick - tick < self.history;
        Self { trend_ticks: if is_held { ticks as u8 } else { 0 }, ..self }
    }

    #[inline(always)]
    pub fn usual_header(&self) -> RecordHeader {
        RecordHeader::usual(age_of(self.reference, self.tick))
    }

    /// Gives the record of an entity that was steady at the reference its trend, if the record is usual.
    #[inline(always)]
    pub fn add_trend(&self, record: &mut Record) {
        if record.framed.header == self.usual_header() {
            let tick = self.reference - u64::from(self.trend_ticks);
            record.older = self.store.version_before(record.baseline, tick);
        }
    }

    /// The record of a first version against `source`, the newest version of that one's look-alike.
    #[inline(always)]
    pub fn against_source(&self, record: &Record, source: u32) -> Option<Record> {
        let born = self.store.version(record.version);
        let held = Some(self.store.version(source)).filter(|held| held.codec_layout == born.codec_layout)?;
        let has_moved = held.tick > record.since(self.tick);
        let content =
            RecordContent::Version { baseline: Baseline::Source { has_moved }, form: Form::Changed };
        let header = RecordHeader::new(record.framed.header.age(), content);
        Some(Record {
            framed: FramedRecord { header, source: born.source, ..record.framed },
            baseline: source,
            older: NO_VERSION,
            delta: CodedDelta::default(),
            is_coded: false,
            baseline_time: if has_moved { self.store.at().time } else { record.framed.time },
            ..*record
        })
    }

    /// Names a baseline that has been in view ever since the client got it, for a record that holds since `since`.
    ///
    /// Its last tick lets an entity that rested be blended from the end of its rest.
    #[inline(always)]
    pub fn name_unbroken(&self, baseline: &Version, since: u64) -> Baseline {
        let last = baseline.stood_through().min(self.tick);
        let names_reference =
            last + 1 != since && self.reference <= last && self.tick - self.reference <= self.history;
        Baseline::Until(age_of(if names_reference { self.reference } else { last }, self.tick))
    }

    /// An entity's newest version against that of the reference tick.
    #[inline(always)]
    pub fn record_against_reference(&self, entity: u32, full: bool) -> Record {
        let version = self.store.newest(entity, full);
        let &Version { tick, time, codec_layout, .. } = self.store.version(version);
        let baseline = self.store.versions_at(entity, full, self.reference).and_then(|(version, _)| {
            let held = self.store.version(version);
            let name = self.name_unbroken(held, tick);
            (held.codec_layout == codec_layout).then_some(NamedBaseline { version, time: held.time, name })
        });
        self.version_record(entity, version, tick, time, baseline)
    }

    /// A version that the client is to have had since the tick `since`, at the game time `time`.
    #[inline(always)]
    pub fn version_record(
        &self,
        entity: u32,
        version: u32,
        since: u64,
        time: Micros,
        baseline: Option<NamedBaseline>,
    ) -> Record {
        let baseline = baseline.unwrap_or_else(|| NamedBaseline {
            version: NO_VERSION,
            time: 0,
            name: Baseline::Defaults(self.store.version(version).codec_layout),
        });
        let content = RecordContent::Version { baseline: baseline.name, form: Form::Changed };
        let header = RecordHeader::new(age_of(since, self.tick), content);
        Record {
            framed: FramedRecord { entity, header, is_past: false, time, source: NO_SOURCE },
            version,
            baseline: baseline.version,
            baseline_time: baseline.time,
            older: NO_VERSION,
            is_replaced: false,
            delta: CodedDelta::default(),
            is_coded: false,
        }
    }

    #[inline(always)]
    pub fn removal_record(&self, entity: u32, since: u64, content: RecordContent) -> Record {
        let header = RecordHeader::new(age_of(since, self.tick).min(MAX_AGE), content);
        Record {
            framed: FramedRecord { entity, header, is_past: false, time: 0, source: NO_SOURCE },
            version: NO_VERSION,
            baseline: NO_VERSION,
            baseline_time: 0,
            older: NO_VERSION,
            is_replaced: false,
            delta: CodedDelta::default(),
            is_coded: true,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Record {
    pub framed: FramedRecord,
    /// [`NO_VERSION`] for a removal.
    pub version: u32,
    baseline: u32,
    baseline_time: Micros,
    older: u32,
    /// Whether a record with a source stands for it, unless the tick is split.
    pub is_replaced: bool,
    pub delta: CodedDelta,
    /// Until it is, the delta and the form are not known. Most of a large backlog never is.
    pub is_coded: bool,
}

impl Record {
    #[inline(always)]
    pub fn entity(&self) -> u32 {
        self.framed.entity
    }

    /// Since when it has held, if its datagram is of `tick`.
    #[inline(always)]
    pub fn since(&self, tick: u64) -> u64 {
        tick - u64::from(self.framed.header.age())
    }

    /// Whether its baseline was made at `tick`, and replaced at the next.
    #[inline(always)]
    pub fn is_against(&self, tick: u64, store: &VersionStore) -> bool {
        store
            .surviving(self.baseline, tick)
            .is_some_and(|held| held.tick == tick && held.replaced == tick + 1)
    }

    #[inline(always)]
    pub fn key(&self, basis: &RecordBasis<'_>) -> DeltaKey {
        let Self { version, baseline, older, baseline_time, .. } = *self;
        let FramedRecord { time, source, .. } = self.framed;
        let trend = match older {
            NO_VERSION => 0,
            _ => SnapshotContext::trend_ratio(basis.tick - basis.reference, basis.trend_ticks),
        };
        DeltaKey {
            version,
            baseline,
            older,
            source,
            time,
            baseline_time,
            tick: tick_mark(self.since(basis.tick)),
            trend,
        }
    }

    /// Whether it is of an entity's first version, which has a look-alike and which the client does not have.
    #[inline(always)]
    pub fn may_have_source(&self, store: &VersionStore) -> bool {
        store.version(self.version).source != NO_SOURCE && self.baseline != self.version
    }

    /// Takes the result of coding it, in which the defaults may have served better than the baseline.
    #[inline(always)]
    pub fn set_coded(&mut self, delta: CodedDelta, origin: Origin, form: Form, basis: &RecordBasis<'_>) {
        let mut header = self.framed.header;
        if origin == Origin::Defaults {
            let baseline = Baseline::Defaults(basis.store.version(self.version).codec_layout);
            header =
                RecordHeader::new(header.age(), RecordContent::Version { baseline, form: Form::Changed });
        }
        self.framed.header = header.with_form(form);
        self.delta = delta;
        self.is_coded = true;
    }
}
