//! Entities that change in every tick, which are most of the records and need none of the book-keeping.
//!
//! Every datagram carries such an entity, so the newest acked one is its baseline. While that lasts the
//! slot is *steady*: its view is left as it was, and its records are not logged. When it ends, the view
//! is brought up to date from the world's versions, and a [`Landing`] stands in for the records in flight.

use super::{Agenda, Due, OPEN, Presence, Progress, SentRecord, UNUSED, View, Views};
use crate::protocol::timeline::TickTime;
use crate::server::world::{NO_VERSION, Track, World};

/// In [`Due::view`], with the audience in the lowest bit.
pub const STEADY: u32 = u32::MAX - 1;

/// The unlogged records of a slot that was steady.
#[derive(Clone, Copy)]
pub struct Landing {
    first: u64,
    last: u64,
    view: u32,
    slot: u32,
    stint: u16,
    full: bool,
}

impl Landing {
    /// The record that the datagram of `tick` carried.
    #[inline(always)]
    fn record(&self, world: &World, tick: u64) -> Option<SentRecord> {
        (self.first..=self.last).contains(&tick).then(|| SentRecord {
            view: self.view,
            version: version_at(world, self.slot, self.full, tick),
            age: 0,
            stint: self.stint,
        })
    }
}

#[inline(always)]
fn version_at(world: &World, slot: u32, full: bool, tick: u64) -> u32 {
    world.versions_at(slot, full, tick).map_or(NO_VERSION, |(version, _)| version)
}

impl Track {
    /// Whether it has changed in `tick` and in the `lag` ticks before.
    #[inline(always)]
    pub(super) fn is_steady(&self, tick: u64, lag: u64) -> bool {
        self.tick == tick && u64::from(self.run) >= lag
    }
}

impl Due {
    /// Its view, unless it is steady.
    #[inline(always)]
    pub fn logged(&self) -> Option<u32> {
        (self.view < STEADY).then_some(self.view)
    }

    /// Its view as of this tick. `spare` holds it if it is steady.
    #[inline(always)]
    pub fn current<'a>(
        &self,
        views: &'a [View],
        world: &World,
        reference: TickTime,
        spare: &'a mut Option<View>,
    ) -> &'a View {
        views.get(self.view as usize).unwrap_or_else(
            #[inline(always)]
            || {
                let full = self.view & 1 == 1;
                let track = &world.tracks[self.slot as usize][usize::from(full)];
                spare.insert(View {
                    slot: self.slot,
                    named: track.tick,
                    version: track.version,
                    codec_layout: track.codec_layout,
                    presence: Presence::InView,
                    progress: Progress::Unacked,
                    base: version_at(world, self.slot, full, reference.tick),
                    base_named: reference.tick,
                    base_time: reference.time,
                    base_until: OPEN,
                    ..UNUSED
                })
            },
        )
    }
}

impl Views {
    /// Gives a steady slot's view what the snapshots up to `sent_through` and their acks would have.
    #[inline(always)]
    pub(super) fn land(&mut self, world: &World, slot: u32, full: bool, sent_through: u64) -> u32 {
        let index = self.by_slot.get(slot).expect("a steady slot has a view");
        let view = &mut self.all[index as usize];
        let landing =
            Landing { first: view.named + 1, last: sent_through, view: index, slot, stint: view.stint, full };
        if let Some(last) = landing.record(world, sent_through) {
            (view.version, view.named, view.progress) = (last.version, sent_through, Progress::Unacked);
            view.mark_sent(index, sent_through);
            if let Some(acked) = landing.record(world, self.newest_acked.tick) {
                self.acknowledge(world, acked, self.newest_acked);
            }
            self.landings.push(landing);
        }
        index
    }

    /// Makes every slot on the agenda an ordinary one, for a tick that may leave some out.
    pub fn land_all(&mut self, world: &World, agenda: &mut Agenda, sent_through: u64) {
        self.split_at = world.at.tick;
        self.words.iter_mut().for_each(|word| word.steady = 0);
        for due in agenda.due.iter_mut().filter(|due| due.logged().is_none()) {
            let full = due.view & 1 == 1;
            due.view = self.land(world, due.slot, full, sent_through);
            self.all[due.view as usize]
                .show(world.tracks[due.slot as usize][usize::from(full)], world.at.tick);
        }
    }

    /// Takes the outcome of a datagram for the slots that were steady in it.
    #[inline(always)]
    pub fn settle_landings(&mut self, world: &World, at: TickTime, acked: bool) {
        if acked && at.tick > self.newest_acked.tick {
            self.newest_acked = at;
        }
        for index in 0..self.landings.len() {
            match self.landings[index].record(world, at.tick) {
                Some(record) if acked => self.acknowledge(world, record, at),
                Some(record) => self.lose(record, at.tick),
                None => {}
            }
        }
        // Once a later tick is acked, the view's own records say all that these could.
        self.landings.retain(|landing| landing.last > self.newest_acked.tick);
    }
}
