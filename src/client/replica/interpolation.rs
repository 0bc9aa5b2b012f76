//! Entities at the view time: interpolated between two versions, or extrapolated past the newest.

use super::reads::{Entities, EntityInfo};
use super::store::Entry;
use crate::client::smoothing::Smoothing;
use crate::error::Result;
use crate::protocol::sampling::Leg;
use crate::protocol::timeline::SubTick;
use crate::schema::{Binding, Span, is_continuous};

/// Two records and a place along them, as for a [`Span`].
struct Interpolation<'a> {
    from: &'a Entry,
    to: &'a Entry,
    fraction: f64,
    seconds: f64,
    extrapolated: bool,
}

impl<'a> Entities<'a> {
    /// The state of an entity as it is drawn at `sub_tick`.
    #[inline]
    pub(in crate::client) fn interpolated(
        &self,
        entity: u32,
        sub_tick: SubTick,
        smoothing: &Smoothing,
        state: Option<&mut [u8]>,
    ) -> Result<EntityInfo> {
        let (entry, bound) = self.expect(entity, sub_tick.tick())?;
        bound.binding.check_room(state.as_deref())?;
        let entry = if smoothing.interpolate { self.shown(entry, sub_tick) } else { entry };
        let known_tick = self.known_through(entry);
        let interpolation = self.interpolation(entry, known_tick, sub_tick, smoothing);
        if let Some(state) = state {
            self.scatter(&interpolation, &bound.binding, state);
        }
        Ok(EntityInfo {
            extrapolated: interpolation.extrapolated,
            ..self.info_through(entity, entry, bound, known_tick)
        })
    }

    fn continues(&self, from: &Entry, to: &Entry) -> bool {
        from.is_same_entity(to)
            && is_continuous(self.history().store().words(from), self.history().store().words(to))
    }

    /// The record that is shown at `sub_tick`, given the one that stood then.
    #[inline(always)]
    fn shown(&self, mut entry: &'a Entry, sub_tick: SubTick) -> &'a Entry {
        while self.sampling(entry).shown_at() > sub_tick
            && let Some(older) =
                self.history().store().older(entry).filter(|older| self.continues(older, entry))
        {
            entry = older;
        }
        entry
    }

    /// How to draw at `sub_tick` the record `entry`, which stood through tick `known`.
    #[inline(always)]
    fn interpolation(
        &self,
        entry: &'a Entry,
        known: u64,
        sub_tick: SubTick,
        smoothing: &Smoothing,
    ) -> Interpolation<'a> {
        let store = self.history().store();
        let interval = self.bindings().protocol().rules.tick_interval;
        let held = Interpolation { from: entry, to: entry, fraction: 0.0, seconds: 0.0, extrapolated: false };
        let leg = |from, known: u64, to| self.sampling(from).leg_to(known, self.sampling(to));
        let between = |from, leg: Leg, to: &'a Entry, sub_tick: SubTick| {
            let seconds = leg.seconds(self.history().timeline(), interval);
            Interpolation { from, to, fraction: leg.fraction(sub_tick), seconds, extrapolated: false }
        };
        match store.newer(entry) {
            _ if !smoothing.interpolate => held,
            Some(next) if self.continues(entry, next) => {
                let interpolation = between(entry, leg(entry, known, next), next, sub_tick);
                if interpolation.fraction > 0.0 { interpolation } else { held }
            }
            Some(_) => held,
            // Its latest server state is at rest.
            None if known > entry.tick => Interpolation {
                extrapolated: sub_tick > SubTick::of_tick(self.history().newest().tick),
                ..held
            },
            None => {
                let shown_at = self.sampling(entry).shown_at();
                let furthest =
                    SubTick(shown_at.0 + SubTick::of_pace(smoothing.max_extrapolation, interval).0);
                let before = store.older(entry).filter(|before| self.continues(before, entry));
                let interpolation = match before {
                    _ if sub_tick.min(furthest) <= shown_at => held,
                    Some(before) => {
                        let leg = leg(before, self.known_through(before), entry).unhurried();
                        between(before, leg, entry, sub_tick.min(furthest))
                    }
                    None => {
                        let fraction = 1.0
                            + (sub_tick.min(furthest).0 - shown_at.0) as f64 / SubTick::of_tick(1).0 as f64;
                        let seconds =
                            self.history().timeline().seconds_between(entry.tick - 1, entry.tick, interval);
                        Interpolation { fraction, seconds, ..held }
                    }
                };
                Interpolation { extrapolated: sub_tick > shown_at, ..interpolation }
            }
        }
    }

    #[inline(always)]
    fn scatter(&self, interpolation: &Interpolation<'_>, binding: &Binding, state: &mut [u8]) {
        let Interpolation { fraction, seconds, .. } = *interpolation;
        let mut between =
            |from: &[u32], to: &[u32]| binding.scatter_between(&Span { from, to, fraction, seconds }, state);
        if std::ptr::eq(interpolation.from, interpolation.to) {
            self.with_words(interpolation.from, |words| between(words, words));
        } else {
            self.with_words(interpolation.from, |from| {
                self.with_words(interpolation.to, |to| between(from, to))
            });
        }
    }
}
