//! One entity, as one client knows it.

use crate::delta::CodecLayoutId;
use crate::protocol::record::Baseline;
use crate::server::world::{NEVER, NO_VERSION, Track, VersionStore};
use crate::time::Micros;

/// An unacked version is named anew at this age, so that its time stays in the timeline.
pub const MAX_AGE: u64 = 256;
pub const OPEN: u32 = u32::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ViewStatus {
    InView,
    OutOfView,
    Destroyed,
    /// The account's memory is free.
    Unused,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum AckProgress {
    Unacked,
    /// The client has the version but may not know that it rests.
    Acked,
    Settled,
}

/// One entity, as one client knows it.
#[derive(Clone, Copy)]
pub struct EntityAccount {
    /// The tick at which the record last differed.
    pub named: u64,
    pub(super) base_named: u64,
    pub base_time: Micros,
    pub entity: u32,
    /// The record's version; after a removal, the last one.
    pub version: u32,
    pub(super) base: u32,
    /// Ticks from `base_named` to the end of its stint, and to the start of the next; or [`OPEN`].
    pub(super) base_until: u32,
    pub(super) base_superseded: u32,
    /// Priority gathered while deferred, and the low bits of the tick when that began.
    pub urgency: f32,
    pub waiting_since: u16,
    pub(super) stint: u16,
    pub codec_layout: CodecLayoutId,
    pub(super) generation: u16,
    pub status: ViewStatus,
    pub progress: AckProgress,
    /// The low bits of the tick when it was last sent.
    pub sent_at: u16,
    /// Whether a version was sent since the last acked removal.
    pub may_be_held: bool,
    /// Whether the baseline was the last version of the stint before this one.
    pub(super) resumed: bool,
    /// Whether it was in view when the client entered, and has not been acked since.
    pub(super) initial: bool,
}

static_assertions::assert_eq_size!(EntityAccount, [u8; 64]);

pub const UNUSED: EntityAccount = EntityAccount {
    named: 0,
    base_named: 0,
    base_time: 0,
    entity: 0,
    version: NO_VERSION,
    base: NO_VERSION,
    base_until: 0,
    base_superseded: OPEN,
    urgency: 0.0,
    waiting_since: 0,
    stint: 0,
    codec_layout: CodecLayoutId(0),
    generation: 0,
    status: ViewStatus::Unused,
    progress: AckProgress::Settled,
    sent_at: 0,
    may_be_held: false,
    resumed: false,
    initial: false,
};

/// One record in a datagram that is in flight.
#[derive(Clone, Copy)]
pub struct SentRecord {
    pub(super) account: u32,
    /// [`NO_VERSION`] if the record had no body.
    pub(super) version: u32,
    pub(super) age: u16,
    pub(super) stint: u16,
}

impl EntityAccount {
    /// Saturates early, which only makes the baseline seem shorter-lived.
    #[inline(always)]
    pub(super) fn since_base(&self, tick: u64) -> u32 {
        (tick - self.base_named).min(u64::from(OPEN) - 1) as u32
    }

    #[inline(always)]
    fn after_base(&self, ticks: u32) -> u64 {
        if ticks == OPEN { NEVER } else { self.base_named + u64::from(ticks) }
    }

    /// The version that the record can be coded against, and how the client finds it.
    #[inline(always)]
    pub fn baseline(&self, store: &VersionStore, history: u64) -> Option<(u32, Baseline)> {
        // A version that was freed, or whose place was reused, has a later tick.
        let version =
            store.versions().get(self.base as usize).filter(|version| version.tick <= self.base_named)?;
        let superseded = self.after_base(self.base_superseded);
        if version.codec_layout != self.codec_layout
            || version.replaced.min(superseded).saturating_add(history) <= store.at().tick
        {
            return None;
        }
        let until = (version.replaced - 1).min(self.after_base(self.base_until));
        Some((
            self.base,
            if self.resumed && superseded == self.named {
                Baseline::Previous
            } else {
                Baseline::Until(until)
            },
        ))
    }

    /// Whether the record has been sent as it is now.
    pub fn is_in_flight(&self) -> bool {
        self.may_be_held && self.sent_at.wrapping_sub(self.named as u16) < MAX_AGE as u16
    }

    /// Notes that the record went out in a datagram of `tick`.
    #[inline(always)]
    pub fn mark_sent(&mut self, index: u32, tick: u64) -> SentRecord {
        let in_view = self.status == ViewStatus::InView;
        self.urgency = 0.0;
        self.sent_at = tick as u16;
        self.may_be_held |= in_view;
        let version =
            if in_view && self.progress == AckProgress::Unacked { self.version } else { NO_VERSION };
        SentRecord { account: index, version, age: (tick - self.named) as u16, stint: self.stint }
    }

    fn end_stint(&mut self, tick: u64) {
        self.base_until = self.base_until.min(self.since_base(tick - 1));
    }

    fn begin_stint(&mut self, track: Track, tick: u64) {
        self.end_stint(tick);
        if self.base_superseded == OPEN {
            self.base_superseded = self.since_base(tick);
            self.resumed = self.base == self.version;
        }
        self.stint = self.stint.wrapping_add(1);
        self.status = ViewStatus::InView;
        self.show(track, tick);
    }

    #[inline(always)]
    pub(super) fn show(&mut self, track: Track, named: u64) {
        self.version = track.version;
        self.codec_layout = track.codec_layout;
        self.generation = track.generation;
        self.named = named;
        self.progress = AckProgress::Unacked;
    }

    /// Whether the entity changed in this tick, and the client's baseline is its version of the reference tick.
    #[inline(always)]
    pub(super) fn moves_as_usual(&self, track: &Track, tick: u64, reference: u64) -> bool {
        // An open baseline implies the same stint, and so that it is in view.
        track.tick == tick
            && self.base_named == reference
            && self.base_until == OPEN
            && self.codec_layout == track.codec_layout
    }

    /// Brings an account of a visible entity up to this tick.
    #[inline(always)]
    pub(super) fn follow(&mut self, track: Track, tick: u64) {
        if self.status != ViewStatus::InView || self.codec_layout != track.codec_layout {
            self.begin_stint(track, tick);
        } else if track.tick > self.named {
            self.show(track, track.tick);
        }
        if self.progress == AckProgress::Unacked && tick - self.named >= MAX_AGE {
            self.begin_stint(track, tick);
        }
    }

    pub(super) fn leave(&mut self, track: Track, tick: u64) {
        let survives = track.version != NO_VERSION && track.generation == self.generation;
        self.end_stint(tick);
        self.status = if survives { ViewStatus::OutOfView } else { ViewStatus::Destroyed };
        // A removal of what was never sent would tell the client that it existed.
        self.progress = if self.may_be_held { AckProgress::Unacked } else { AckProgress::Settled };
        self.named = tick;
    }
}
