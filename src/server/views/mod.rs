//! What one client has been sent of each entity, and what it has acked: the replication rules.
//!
//! A client knows a version by the tick since which *it* has seen it: the commit tick, or the later
//! tick at which the entity entered its view or changed audience. An unbroken run in view is a stint.

mod steady;

use super::world::{NEVER, NO_VERSION, Track, World};
use crate::bits::set_bits;
use crate::delta::CodecLayoutId;
use crate::entity_set::EntityMap;
use crate::protocol::record::Baseline;
use crate::protocol::timeline::TickTime;
use crate::time::Micros;
use crate::visibility::VisibleBits;
use steady::{Landing, STEADY};

/// A datagram older than this many ticks is no longer waited for.
pub const ACK_HORIZON: u64 = 512;
/// An unacked version is named anew at this age, so that its time stays in the timeline.
const MAX_AGE: u64 = 256;
/// Views of entities out of sight that are kept for their baselines.
const MAX_DORMANT: usize = 8192;
/// An entity is taken for steady after this many more ticks of change than it needs, since landing it has a cost.
const STEADY_RUN: u64 = 4;
const OPEN: u32 = u32::MAX;

static_assertions::const_assert!(ACK_HORIZON + MAX_AGE < super::world::TIMELINE_SPAN);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    InView,
    OutOfView,
    Destroyed,
    /// The view's memory is free.
    Unused,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Progress {
    Unacked,
    /// The client has the version but may not know that it rests.
    Acked,
    Settled,
}

/// One slot, as one client knows it.
#[derive(Clone, Copy)]
pub struct View {
    /// The tick at which the record last differed.
    pub named: u64,
    base_named: u64,
    pub base_time: Micros,
    pub slot: u32,
    /// The record's version; after a removal, the last one.
    pub version: u32,
    base: u32,
    /// Ticks from `base_named` to the end of its stint, and to the start of the next; or [`OPEN`].
    base_until: u32,
    base_superseded: u32,
    /// Priority gathered while deferred, and the low bits of the tick when that began.
    pub urgency: f32,
    pub waiting_since: u16,
    stint: u16,
    pub codec_layout: CodecLayoutId,
    generation: u16,
    pub presence: Presence,
    pub progress: Progress,
    /// The low bits of the tick when it was last sent.
    pub sent_at: u16,
    /// Whether a version was sent since the last acked removal.
    pub may_be_held: bool,
    /// Whether the baseline was the last version of the stint before this one.
    resumed: bool,
    /// Whether it was in view when the client entered, and has not been acked since.
    initial: bool,
}

static_assertions::assert_eq_size!(View, [u8; 64]);

const UNUSED: View = View {
    named: 0,
    base_named: 0,
    base_time: 0,
    slot: 0,
    version: NO_VERSION,
    base: NO_VERSION,
    base_until: 0,
    base_superseded: OPEN,
    urgency: 0.0,
    waiting_since: 0,
    stint: 0,
    codec_layout: CodecLayoutId(0),
    generation: 0,
    presence: Presence::Unused,
    progress: Progress::Settled,
    sent_at: 0,
    may_be_held: false,
    resumed: false,
    initial: false,
};

/// One record in a datagram that is in flight.
#[derive(Clone, Copy)]
pub struct SentRecord {
    view: u32,
    /// [`NO_VERSION`] if the record had no body.
    version: u32,
    age: u16,
    stint: u16,
}

impl View {
    /// Saturates early, which only makes the baseline seem shorter-lived.
    #[inline(always)]
    fn since_base(&self, tick: u64) -> u32 {
        (tick - self.base_named).min(u64::from(OPEN) - 1) as u32
    }

    #[inline(always)]
    fn after_base(&self, ticks: u32) -> u64 {
        if ticks == OPEN { NEVER } else { self.base_named + u64::from(ticks) }
    }

    /// The version that the record can be coded against, and how the client finds it.
    #[inline(always)]
    pub fn baseline(&self, world: &World, history: u64) -> Option<(u32, Baseline)> {
        // A version that was freed, or whose place was reused, has a later tick.
        let version =
            world.versions.get(self.base as usize).filter(|version| version.tick <= self.base_named)?;
        let superseded = self.after_base(self.base_superseded);
        if version.codec_layout != self.codec_layout
            || version.replaced.min(superseded).saturating_add(history) <= world.at.tick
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
        let in_view = self.presence == Presence::InView;
        (self.urgency, self.sent_at) = (0.0, tick as u16);
        self.may_be_held |= in_view;
        let version = if in_view && self.progress == Progress::Unacked { self.version } else { NO_VERSION };
        SentRecord { view: index, version, age: (tick - self.named) as u16, stint: self.stint }
    }

    fn end_stint(&mut self, tick: u64) {
        self.base_until = self.base_until.min(self.since_base(tick - 1));
    }

    fn begin_stint(&mut self, track: Track, tick: u64) {
        self.end_stint(tick);
        if self.base_superseded == OPEN {
            (self.base_superseded, self.resumed) = (self.since_base(tick), self.base == self.version);
        }
        self.stint = self.stint.wrapping_add(1);
        self.presence = Presence::InView;
        self.show(track, tick);
    }

    #[inline(always)]
    fn show(&mut self, track: Track, named: u64) {
        (self.version, self.codec_layout, self.generation) =
            (track.version, track.codec_layout, track.generation);
        (self.named, self.progress) = (named, Progress::Unacked);
    }

    /// Whether the entity changed in this tick, and the client's baseline is its version of the reference tick.
    #[inline(always)]
    fn moves_as_usual(&self, track: &Track, tick: u64, reference: u64) -> bool {
        // An open baseline implies the same stint, and so that it is in view.
        track.tick == tick
            && self.base_named == reference
            && self.base_until == OPEN
            && self.codec_layout == track.codec_layout
    }

    /// Brings a view of a visible entity up to this tick.
    #[inline(always)]
    fn follow(&mut self, track: Track, tick: u64) {
        if self.presence != Presence::InView || self.codec_layout != track.codec_layout {
            self.begin_stint(track, tick);
        } else if track.tick > self.named {
            self.show(track, track.tick);
        }
        if self.progress == Progress::Unacked && tick - self.named >= MAX_AGE {
            self.begin_stint(track, tick);
        }
    }

    fn leave(&mut self, track: Track, tick: u64) {
        let survives = track.version != NO_VERSION && track.generation == self.generation;
        self.end_stint(tick);
        self.presence = if survives { Presence::OutOfView } else { Presence::Destroyed };
        // A removal of what was never sent would tell the client that it existed.
        self.progress = if self.may_be_held { Progress::Unacked } else { Progress::Settled };
        self.named = tick;
    }
}

/// What a client saw of 64 slots at its last snapshot, and which of their views were not settled.
#[derive(Clone, Copy, Default)]
struct Word {
    visible_bits: VisibleBits,
    open: u64,
    steady: u64,
}

#[derive(Default)]
pub struct Views {
    pub all: Vec<View>,
    by_slot: EntityMap,
    unused: Vec<u32>,
    /// In slot order.
    words: Vec<Word>,
    updated_at: u64,
    /// The last tick that may have left records out.
    split_at: u64,
    newest_acked: TickTime,
    landings: Vec<Landing>,
    sweep_at: usize,
    dormant: usize,
    /// `None` before the first snapshot; then how many of its entities are still unacked.
    initial: Option<usize>,
}

/// A record that this tick must carry.
#[derive(Clone, Copy)]
pub struct Due {
    pub view: u32,
    pub slot: u32,
    /// The version's ordinal if the record may be the usual one, else `u32::MAX`.
    pub ordinal: u32,
}

/// Working memory for [`Views::update`], and its answer.
#[derive(Default)]
pub struct Agenda {
    words: Vec<Word>,
    /// In slot order.
    pub due: Vec<Due>,
    /// Views that need a record only if the tick is not complete, to say that they rest.
    pub resting: Vec<u32>,
}

/// What a client has acked, as ticks.
#[derive(Clone, Copy)]
pub struct Acked {
    /// That of the datagram which this tick's headers refer to.
    pub reference: u64,
    /// The newest complete one.
    pub complete: u64,
    /// For how many ticks a replaced version can be a baseline.
    pub history: u64,
}

impl Views {
    /// Whether the client has acked all that it could see when it entered.
    pub fn is_joined(&self) -> bool {
        self.initial == Some(0)
    }

    /// Whether the slot's entity is in view, or was until it was destroyed at `tick` or later.
    pub fn was_seen_since(&self, slot: u32, tick: u64) -> bool {
        let view = self.by_slot.get(slot).map(|index| &self.all[index as usize]);
        view.is_some_and(|view| {
            view.presence == Presence::InView || (view.presence == Presence::Destroyed && view.named >= tick)
        })
    }

    /// Applies this tick's visible words. It visits only the views that changed, came, went or are not settled.
    #[inline(always)]
    pub fn update(
        &mut self,
        world: &World,
        visible_words: &[VisibleBits],
        acked: Acked,
        agenda: &mut Agenda,
    ) {
        let (mut before, mut now, known) = (0, visible_words, self.all.len() - self.unused.len());
        agenda.due.clear();
        agenda.resting.clear();
        agenda.words.clear();
        loop {
            let old = self.words.get(before).copied();
            let word = old
                .map_or(u32::MAX, |old| old.visible_bits.word)
                .min(now.first().map_or(u32::MAX, |new| new.word));
            if word == u32::MAX {
                break;
            }
            let old =
                old.filter(|old| old.visible_bits.word == word).inspect(|_| before += 1).unwrap_or_default();
            let new = now.first().copied().filter(|new| new.word == word).inspect(|_| now = &now[1..]);
            let visible_bits = new.unwrap_or(VisibleBits { word, ..VisibleBits::default() });
            let moved = (visible_bits.seen ^ old.visible_bits.seen)
                | (visible_bits.private ^ old.visible_bits.private);
            let changed = if visible_bits.seen == 0 {
                0
            } else {
                visible_bits.seen & world.changed_since(word, self.updated_at)
            };
            let visited = Word { visible_bits, open: moved | changed | old.open, steady: old.steady };
            let updated = self.update_word(world, old.visible_bits, visited, acked, agenda);
            if visible_bits.seen | updated.open != 0 {
                agenda.words.push(updated);
            }
        }
        self.words.clone_from(&agenda.words);
        self.updated_at = world.at.tick;
        let created = self.all.len() - self.unused.len() - known;
        self.initial.get_or_insert(created);
        (0..1 + 2 * created).for_each(|_| self.sweep(world));
    }

    /// Visits the open slots of `word`, and returns it with those that stay open or are steady.
    #[inline(always)]
    fn update_word(
        &mut self,
        world: &World,
        before: VisibleBits,
        word: Word,
        acked: Acked,
        agenda: &mut Agenda,
    ) -> Word {
        let (tick, Word { visible_bits, mut open, mut steady }) = (world.at.tick, word);
        let lag = Some(tick - acked.reference)
            .filter(|&lag| lag < acked.history && acked.reference > self.split_at)
            .unwrap_or(u64::MAX);
        let in_place = visible_bits.seen & !(visible_bits.private ^ before.private);
        for bit in set_bits(word.open) {
            let (slot, audience) =
                (64 * visible_bits.word + bit as u32, (visible_bits.private >> bit & 1) as u32);
            let track = &world.tracks[slot as usize][audience as usize];
            if steady >> bit & 1 == 1 {
                if in_place >> bit & 1 == 1 && track.is_steady(tick, lag) {
                    agenda.due.push(Due { view: STEADY | audience, slot, ordinal: track.ordinal });
                    continue;
                }
                steady ^= 1 << bit;
                self.land(world, slot, before.private >> bit & 1 == 1, self.updated_at);
            }
            let index = self.by_slot.get(slot).unwrap_or_else(|| self.create(slot));
            let view = &mut self.all[index as usize];
            if visible_bits.seen >> bit & 1 == 1 {
                if view.moves_as_usual(track, tick, acked.reference) {
                    view.show(*track, tick);
                    steady |= u64::from(track.is_steady(tick, lag.saturating_add(STEADY_RUN))) << bit;
                    agenda.due.push(Due { view: index, slot, ordinal: track.ordinal });
                    continue;
                }
                self.dormant -=
                    usize::from(matches!(view.presence, Presence::OutOfView | Presence::Destroyed));
                view.follow(*track, tick);
            } else if view.presence == Presence::InView {
                view.leave(*track, tick);
                self.dormant += 1;
                Self::count_initial(view, &mut self.initial);
            }
            match view.progress {
                Progress::Acked if view.named >= acked.complete => agenda.resting.push(index),
                Progress::Acked => {
                    view.progress = Progress::Settled;
                    open &= !(1 << bit);
                }
                Progress::Settled => open &= !(1 << bit),
                _ => agenda.due.push(Due { view: index, slot, ordinal: u32::MAX }),
            }
        }
        Word { visible_bits, open, steady }
    }

    #[cold]
    fn create(&mut self, slot: u32) -> u32 {
        let index = self.unused.pop().unwrap_or_else(|| {
            self.all.push(UNUSED);
            self.all.len() as u32 - 1
        });
        self.all[index as usize] = View { slot, initial: self.initial.is_none(), ..UNUSED };
        self.by_slot.set(slot, Some(index));
        index
    }

    #[inline(always)]
    fn count_initial(view: &mut View, outstanding: &mut Option<usize>) {
        if std::mem::take(&mut view.initial) {
            *outstanding = outstanding.map(|count| count - 1);
        }
    }

    /// Frees the next view in turn, if it is of no more use and no datagram in flight names it.
    #[inline(always)]
    fn sweep(&mut self, world: &World) {
        self.sweep_at = if self.sweep_at + 1 < self.all.len() { self.sweep_at + 1 } else { 0 };
        let Some(view) = self.all.get_mut(self.sweep_at) else { return };
        let dormant = matches!(view.presence, Presence::OutOfView | Presence::Destroyed)
            && view.progress == Progress::Settled;
        if !dormant || view.named + ACK_HORIZON >= world.at.tick {
            return;
        }
        if view.baseline(world, 0).is_none() || self.dormant > MAX_DORMANT {
            self.dormant -= 1;
            view.presence = Presence::Unused;
            self.by_slot.set(view.slot, None);
            self.unused.push(self.sweep_at as u32);
        }
    }

    /// Takes the loss of one record in a datagram of `tick`: if nothing followed it, it is overdue.
    pub fn lose(&mut self, record: SentRecord, tick: u64) {
        let view = &mut self.all[record.view as usize];
        if view.sent_at == tick as u16 && view.progress == Progress::Unacked {
            (view.urgency, view.waiting_since) = (f32::MAX.sqrt(), (tick as u16).wrapping_sub(1 << 14));
        }
    }

    /// Takes the ack of one record in a datagram of a tick.
    #[inline(always)]
    pub fn acknowledge(&mut self, world: &World, record: SentRecord, TickTime { tick, time, .. }: TickTime) {
        let view = &mut self.all[record.view as usize];
        if record.age == 0
            && record.stint == view.stint
            && view.base_until == OPEN
            && view.base_named < tick
            && tick < view.named
        {
            // An entity that is still moving only gains a baseline.
            (view.base, view.base_named, view.base_time) = (record.version, tick, time);
            return;
        }
        if tick >= view.named {
            let in_view = view.presence == Presence::InView;
            view.progress = view.progress.max(if in_view && tick == view.named {
                Progress::Acked
            } else {
                Progress::Settled
            });
            view.may_be_held &= in_view;
        }
        let named = tick - u64::from(record.age);
        if record.version == NO_VERSION || named <= view.base_named {
            return;
        }
        (view.base, view.base_named, view.resumed) = (record.version, named, false);
        view.base_time = if record.age == 0 { time } else { world.timeline.time_of(named) };
        (view.base_until, view.base_superseded) = match (record.stint == view.stint, view.presence) {
            (true, Presence::InView) => (OPEN, OPEN),
            (true, _) => (view.since_base(view.named - 1), OPEN),
            // Stints have come and gone; all that is sure is that it stood when it was sent.
            (false, _) => (record.age.into(), u32::from(record.age) + 1),
        };
        Self::count_initial(view, &mut self.initial);
    }
}
