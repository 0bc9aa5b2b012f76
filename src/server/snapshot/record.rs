//! One entity's part of a snapshot, from when it is due until it is written.

use crate::delta::{Form, Origin};
use crate::protocol::framing::FramedRecord;
use crate::protocol::record::{Baseline, MAX_AGE, RecordContent, RecordHeader, age_of, tick_mark};
use crate::server::world::{DeltaKey, NO_VERSION, Version, VersionStore, World};
use crate::time::Micros;

/// Where a delta's bits lie in the cache.
#[derive(Clone, Copy, Default)]
pub struct CodedDelta {
    pub offset: u32,
    pub bits: u16,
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
}

impl<'a> RecordBasis<'a> {
    #[inline(always)]
    pub fn new(world: &'a World, reference: u64) -> Self {
        Self {
            store: world.store(),
            tick: world.tick(),
            reference,
            history: world.protocol().rules.history.into(),
        }
    }

    /// Names a baseline that has been in view ever since the client got it, for a record that holds since `since`.
    ///
    /// Its last tick lets an entity that rested be blended from the end of its rest.
    #[inline(always)]
    pub fn name_unbroken(&self, baseline: &Version, since: u64) -> Baseline {
        let last = (baseline.replaced - 1).min(self.tick);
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
            framed: FramedRecord { entity, header, is_past: false, time },
            version,
            baseline: baseline.version,
            baseline_time: baseline.time,
            delta: CodedDelta::default(),
            is_coded: false,
        }
    }

    #[inline(always)]
    pub fn removal_record(&self, entity: u32, since: u64, content: RecordContent) -> Record {
        let header = RecordHeader::new(age_of(since, self.tick).min(MAX_AGE), content);
        Record {
            framed: FramedRecord { entity, header, is_past: false, time: 0 },
            version: NO_VERSION,
            baseline: NO_VERSION,
            baseline_time: 0,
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
    pub fn key(&self, tick: u64) -> DeltaKey {
        let Self { version, baseline, baseline_time, .. } = *self;
        DeltaKey {
            version,
            baseline,
            time: self.framed.time,
            baseline_time,
            tick: tick_mark(self.since(tick)),
        }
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
