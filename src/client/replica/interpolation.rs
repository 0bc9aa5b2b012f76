//! Entities at the view time: interpolated between two versions, or extrapolated past the newest.

use super::bindings::BoundType;
use super::reads::{Entities, EntityInfo, Version};
use super::store::{Entry, EntryKind};
use crate::client::smoothing::Smoothing;
use crate::error::Result;
use crate::protocol::sampling::Leg;
use crate::protocol::timeline::SubTick;
use crate::schema::{Span, is_continuous};
use crate::time::Micros;

/// Two versions and a place along them, as for a [`Span`].
struct Interpolation<'a> {
    from: Version<'a>,
    to: Version<'a>,
    fraction: f64,
    seconds: f64,
}

impl<'a> Entities<'a> {
    /// The plain struct of an entity as it is drawn at `sub_tick`.
    #[inline(always)]
    pub(in crate::client) fn interpolated(
        &self,
        entity: u32,
        sub_tick: SubTick,
        smoothing: &Smoothing,
        state: Option<&mut [u8]>,
    ) -> Result<EntityInfo> {
        let (entry, bound) = self.expect(entity, sub_tick.tick())?;
        bound.binding.check_plain_room(state.as_deref())?;
        let mut version = self.open(entry, bound);
        while version.sampling.shown_at() > sub_tick
            && smoothing.interpolate
            && let Some(older) = self.neighbour(version, self.history().store().older(version.entry), bound)
        {
            version = older;
        }
        let known_tick = self.known_through(version.entry);
        let mut info = self.info_through(entity, version, bound, known_tick);
        let interpolation = match self.history().store().newer(version.entry) {
            _ if !smoothing.interpolate => None,
            // Its latest server state is at rest.
            None if known_tick > version.entry.tick => {
                info.extrapolated = sub_tick > SubTick::of_tick(self.history().newest().tick);
                None
            }
            None => {
                info.extrapolated = sub_tick > version.sampling.shown_at();
                self.extrapolation(version, bound, sub_tick, smoothing.max_extrapolation)
            }
            // It moved until it was destroyed or replaced, at ticks that had no snapshot.
            Some(next) if !next.is_same_entity(version.entry) && next.kind != EntryKind::OutOfView => {
                let sub_tick = sub_tick.min(SubTick::of_tick(next.tick - 1));
                info.extrapolated =
                    known_tick == version.entry.tick && sub_tick > version.sampling.shown_at();
                let limit = if info.extrapolated { smoothing.max_extrapolation } else { 0 };
                self.extrapolation(version, bound, sub_tick, limit)
            }
            newer => self.neighbour(version, newer, bound).and_then(
                #[inline(always)]
                |next| {
                    let leg = version.sampling.leg_to(known_tick, next.sampling);
                    leg.has_started(sub_tick).then(
                        #[inline(always)]
                        || self.along(leg, version, next, sub_tick),
                    )
                },
            ),
        };
        if let Some(state) = state {
            match interpolation {
                None if version.is_full(bound) => bound.binding.scatter(version.words, state),
                None => self.scatter_public(version.entry, version.entry, 0.0, 0.0, bound, state),
                Some(Interpolation { from, to, fraction, seconds })
                    if from.is_full(bound) && to.is_full(bound) =>
                {
                    bound
                        .binding
                        .scatter_between(&Span { from: from.words, to: to.words, fraction, seconds }, state);
                }
                Some(Interpolation { from, to, fraction, seconds }) => {
                    self.scatter_public(from.entry, to.entry, fraction, seconds, bound, state);
                }
            }
        }
        Ok(info)
    }

    /// The record before or after `version`, if the entity goes from one to the other without a break.
    #[inline(always)]
    fn neighbour(
        &self,
        version: Version<'_>,
        other: Option<&'a Entry>,
        bound: &BoundType,
    ) -> Option<Version<'a>> {
        let other = self.open(other.filter(|other| other.is_same_entity(version.entry))?, bound);
        is_continuous(version.words, other.words).then_some(other)
    }

    #[inline(always)]
    fn along(&self, leg: Leg, from: Version<'a>, to: Version<'a>, sub_tick: SubTick) -> Interpolation<'a> {
        let seconds = leg.seconds(self.history().timeline(), self.tick_interval());
        Interpolation { from, to, fraction: leg.fraction(sub_tick), seconds }
    }

    /// Carries on past an entity's newest version, unless that is to be drawn as it is.
    #[inline(always)]
    fn extrapolation(
        &self,
        newest: Version<'a>,
        bound: &BoundType,
        sub_tick: SubTick,
        limit: Micros,
    ) -> Option<Interpolation<'a>> {
        let shown_at = newest.sampling.shown_at();
        let sub_tick = sub_tick.min(SubTick(shown_at.0 + SubTick::of_pace(limit, self.tick_interval()).0));
        if sub_tick <= shown_at {
            return None;
        }
        let sub_tick = self.history().tempo().as_before(newest.entry.tick, sub_tick).max(shown_at);
        if let Some(before) = self.neighbour(newest, self.history().store().older(newest.entry), bound) {
            let leg = before.sampling.leg_to(self.known_through(before.entry), newest.sampling);
            return Some(self.along(leg.unhurried(), before, newest, sub_tick));
        }
        let tick = newest.entry.tick;
        Some(Interpolation {
            from: newest,
            to: newest,
            fraction: 1.0 + (sub_tick.0 - shown_at.0) as f64 / SubTick::of_tick(1).0 as f64,
            seconds: self.history().timeline().seconds_between(tick - 1, tick, self.tick_interval()),
        })
    }

    /// Blends two versions of which either may lack the private words.
    #[inline(never)]
    fn scatter_public(
        self,
        from: &Entry,
        to: &Entry,
        fraction: f64,
        seconds: f64,
        bound: &BoundType,
        state: &mut [u8],
    ) {
        let mut between = |from: &[u32], to: &[u32]| {
            bound.binding.scatter_between(&Span { from, to, fraction, seconds }, state)
        };
        if std::ptr::eq(from, to) {
            self.with_words(from, |words| between(words, words));
        } else {
            self.with_words(from, |from| self.with_words(to, |to| between(from, to)));
        }
    }
}
