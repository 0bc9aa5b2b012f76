//! The easy reads: entities at the view time, and controlled ones as predicted.

use super::game::Game;
use super::reads::{Entities, EntityInfo};
use super::smoothing::Smoothing;
use super::store::Entry;
use crate::error::Result;
use crate::protocol::timeline::SubTick;
use crate::schema::{Binding, Span, is_continuous};

/// Two records and a place along them, as for a [`Span`].
struct Stretch<'a> {
    from: &'a Entry,
    to: &'a Entry,
    fraction: f64,
    seconds: f64,
    extrapolated: bool,
}

impl<'a> Entities<'a> {
    fn continues(&self, from: &Entry, to: &Entry) -> bool {
        from.is_same_entity(to) && is_continuous(self.replica.store.words(from), self.replica.store.words(to))
    }

    /// The record that is shown at `sub_tick`, given the one that stood then.
    #[inline(always)]
    fn shown(&self, mut entry: &'a Entry, sub_tick: SubTick) -> &'a Entry {
        while self.sampling(entry).shown_at() > sub_tick
            && let Some(older) = self.replica.store.older(entry).filter(|older| self.continues(older, entry))
        {
            entry = older;
        }
        entry
    }

    /// How to draw at `sub_tick` the record `entry`, which stood through tick `known`.
    #[inline(always)]
    fn stretch(&self, entry: &'a Entry, known: u64, sub_tick: SubTick, smoothing: &Smoothing) -> Stretch<'a> {
        let (store, interval) = (&self.replica.store, self.catalog.protocol.rules.tick_interval);
        let held = Stretch { from: entry, to: entry, fraction: 0.0, seconds: 0.0, extrapolated: false };
        let between = |from, known: u64, to: &'a Entry, sub_tick: SubTick| {
            let leg = self.sampling(from).leg_to(known, self.sampling(to));
            let seconds = leg.seconds(&self.replica.timeline, interval);
            Stretch { from, to, fraction: leg.fraction(sub_tick), seconds, extrapolated: false }
        };
        match store.newer(entry) {
            _ if !smoothing.interpolate => held,
            Some(next) if self.continues(entry, next) => {
                let stretch = between(entry, known, next, sub_tick);
                if stretch.fraction > 0.0 { stretch } else { held }
            }
            Some(_) => held,
            // It was last heard of at rest.
            None if known > entry.tick => {
                Stretch { extrapolated: sub_tick > SubTick::of_tick(self.replica.newest().tick), ..held }
            }
            None => {
                let shown_at = self.sampling(entry).shown_at();
                let furthest =
                    SubTick(shown_at.0 + SubTick::of_pace(smoothing.max_extrapolation, interval).0);
                let before = store.older(entry).filter(|before| self.continues(before, entry));
                let stretch = match before {
                    _ if sub_tick.min(furthest) <= shown_at => held,
                    Some(before) => {
                        between(before, self.known_through(before), entry, sub_tick.min(furthest))
                    }
                    None => {
                        let fraction = 1.0
                            + (sub_tick.min(furthest).0 - shown_at.0) as f64 / SubTick::of_tick(1).0 as f64;
                        let seconds =
                            self.replica.timeline.seconds_between(entry.tick - 1, entry.tick, interval);
                        Stretch { fraction, seconds, ..held }
                    }
                };
                Stretch { extrapolated: sub_tick > shown_at, ..stretch }
            }
        }
    }

    #[inline(always)]
    fn scatter(&self, stretch: &Stretch<'_>, binding: &Binding, state: &mut [u8]) {
        let Stretch { fraction, seconds, .. } = *stretch;
        let mut between =
            |from: &[u32], to: &[u32]| binding.scatter_between(&Span { from, to, fraction, seconds }, state);
        if std::ptr::eq(stretch.from, stretch.to) {
            self.with_words(stretch.from, |words| between(words, words));
        } else {
            self.with_words(stretch.from, |from| self.with_words(stretch.to, |to| between(from, to)));
        }
    }
}

impl Game {
    /// The tick that reads and timed events have reached.
    #[inline]
    pub fn view_tick(&self) -> u64 {
        self.view.fixed.map_or(self.replica.newest().tick, |view| view.frame.tick)
    }

    pub fn for_each_drawn(&self, mut each: impl FnMut(u32)) {
        let (entities, tick) = (self.entities(), self.view_tick());
        self.replica.store.known.for_each(|slot| {
            if entities.version(slot, tick).is_some() || self.predictor.position(slot).is_some() {
                each(slot);
            }
        });
    }

    pub fn drawn_type(&self, slot: u32) -> Option<usize> {
        let tick = self.predictor.position(slot).map_or(self.view_tick(), |_| self.predictor.tick());
        self.entities().version(slot, tick).map(|(_, known)| known.index)
    }

    pub fn draw(&self, slot: u32, smoothing: &Smoothing, state: Option<&mut [u8]>) -> Result<EntityInfo> {
        let entities = self.entities();
        if let Some(position) = self.predictor.position(slot) {
            let (entry, known) = entities.expect(slot, self.predictor.tick())?;
            known.binding.check_room(state.as_deref())?;
            if let Some(state) = state {
                self.predictor.draw(position, &known.binding, self.view.fixed, smoothing, state);
            }
            return Ok(EntityInfo { predicted: true, ..entities.info(slot, entry, known) });
        }
        let Some(sub_tick) = self.view.fixed.map(|view| view.sub_tick) else {
            return entities.latest(slot, state);
        };
        let (entry, known) = entities.expect(slot, sub_tick.tick())?;
        known.binding.check_room(state.as_deref())?;
        let entry = if smoothing.interpolate { entities.shown(entry, sub_tick) } else { entry };
        let known_tick = entities.known_through(entry);
        let stretch = entities.stretch(entry, known_tick, sub_tick, smoothing);
        if let Some(state) = state {
            entities.scatter(&stretch, &known.binding, state);
        }
        Ok(EntityInfo {
            extrapolated: stretch.extrapolated,
            ..entities.info_through(slot, entry, known, known_tick)
        })
    }
}
