//! Draws the entities that are predicted, or lately were, so that neither a correction nor a switch shows as a jump.
//!
//! Before a replay each member is drawn as of the last frame, and after it again. The difference fades.

use super::fade::Fade;
use super::spawns::FIRST_LOCAL_ENTITY;
use super::states::{Member, PredictedStates};
use crate::aligned::AlignedBytes;
use crate::client::clock::FixedView;
use crate::client::replica::{BoundType, Entities, EntityInfo};
use crate::client::smoothing::Smoothing;
use crate::error::{Result, error};
use crate::schema::entity_word;
use crate::time::{Micros, SECOND};

/// A larger change of the predicted time is a jump of game time, and is not smoothed.
const MAX_TIME_ERROR: Micros = SECOND;

/// What all drawing depends on.
#[derive(Clone, Copy)]
pub struct Drawing<'a> {
    pub predicted: &'a PredictedStates,
    pub entities: Entities<'a>,
    pub view: Option<FixedView>,
    pub smoothing: &'a Smoothing,
}

impl Drawing<'_> {
    pub fn view_tick(&self) -> u64 {
        self.view.map_or(self.entities.history().newest().tick, |view| view.frame.tick)
    }

    fn predicted_time(&self) -> Micros {
        self.predicted.time_at(self.predicted.drawn_lead(self.view))
    }

    /// How long a switch takes now.
    fn switch_time(&self, view: FixedView) -> Micros {
        let interval = self.entities.tick_interval();
        let tempo = self.entities.history().tempo();
        let view_pace = tempo.pace_of(view.frame.tick) + (view.frame.fraction * interval as f64) as Micros;
        let predicted_pace = tempo.pace_of(self.predicted.at.tick) + self.predicted.drawn_lead(self.view);
        self.smoothing.switch_time_for(predicted_pace - view_pace)
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Shown {
    /// As the member with this index.
    Predicted(usize),
    /// Interpolated, plus what is left of its switch.
    #[default]
    Interpolated,
    /// Not at all: it was drawn ahead of the view, and is gone by this tick.
    Ended(u64),
}

#[derive(Default)]
struct Track {
    number: u32,
    wire_type: usize,
    generation: Option<u16>,
    shown: Shown,
    is_controlled: bool,
    /// Whether the last `absorb` found it among the members.
    is_member: bool,
    error: Fade,
    switch: Fade,
    /// Its struct before a replay, with no fades, and its count of teleports; `None` at other times.
    before: AlignedBytes,
    teleports_before: Option<u32>,
}

impl Track {
    fn is_of(&self, member: &Member) -> bool {
        self.wire_type == member.wire_type && self.generation.is_none_or(|own| Some(own) == member.generation)
    }

    /// Draws it interpolated, if that is what its number shows at the view time. Returns its count of teleports.
    fn interpolate(&self, bound: &BoundType, from: Drawing<'_>, state: &mut AlignedBytes) -> Option<u32> {
        let state = state.zeroed(bound.binding.size);
        let info =
            from.entities.interpolated(self.number, from.view?.sub_tick, from.smoothing, Some(state)).ok()?;
        let is_it = info.type_index == bound.index && Some(info.generation) == self.generation;
        is_it.then_some(info.teleports.into())
    }

    /// Starts a switch from the struct in `before`, with the fades that it has, to `actual`.
    fn begin_switch(
        &mut self,
        bound: &BoundType,
        actual: &[u8],
        time_offset: Micros,
        now: Micros,
        length: Micros,
    ) {
        let blender = &bound.binding.blender;
        for fade in [&self.error, &self.switch] {
            fade.shift(blender, now, self.before.get_mut());
        }
        let time_offset = time_offset + self.switch.time_shift(now);
        self.end_fades();
        self.switch.restart(now, length);
        self.switch.add(blender, self.before.get(), actual);
        self.switch.add_time(time_offset);
    }

    fn end_fades(&mut self) {
        self.error.clear();
        self.switch.clear();
    }
}

#[derive(Default)]
pub struct Tracks {
    /// In rising order of number.
    tracks: Vec<Track>,
    /// Of the predicted time, which each snapshot moves a little unless commands are held.
    clock: Fade,
    /// As they were before the last rollback.
    time_before: Option<Micros>,
    switch_time_before: Micros,

    spare: Vec<Track>,
    actual: AlignedBytes,
}

/// Smoothing.
impl Tracks {
    pub fn reset(&mut self) {
        self.spare.append(&mut self.tracks);
        self.clock.clear();
        self.time_before = None;
    }

    /// Call it before a rollback, and `absorb` after the steps that follow.
    pub fn remember(&mut self, from: Drawing<'_>, will_replay: bool) {
        self.time_before = (!from.predicted.states.is_empty()).then(|| from.predicted_time());
        if !will_replay {
            return;
        }
        self.switch_time_before = from.view.map_or(0, |view| from.switch_time(view));
        for track in &mut self.tracks {
            if let Shown::Predicted(index) = track.shown {
                let binding = &from.predicted.members[index].bound(from.entities.bindings()).binding;
                from.predicted.draw(index, binding, from.view, track.before.zeroed(binding.size));
                track.teleports_before =
                    from.predicted.newest(index).map(|words| words[entity_word::TELEPORTS]);
            }
        }
    }

    /// Keeps what was drawn where it was, to fade from there. `has_changed` says that the members or their states have.
    #[inline]
    pub fn absorb(&mut self, from: Drawing<'_>, has_changed: bool, now: Micros) {
        if let Some(before) = &mut self.time_before {
            let error = before.wrapping_sub(from.predicted_time());
            *before = before.wrapping_add(self.clock.time_shift(now));
            self.clock.restart(now, from.smoothing.error_time);
            if (-MAX_TIME_ERROR..=MAX_TIME_ERROR).contains(&error) {
                self.clock.add_time(error);
            }
        }
        if has_changed {
            self.absorb_members(from, now);
        }
        if self.time_before.take().is_some() {
            let view_tick = from.view_tick();
            let is_over = |track: &mut Track| match track.shown {
                Shown::Predicted(_) => false,
                Shown::Interpolated => track.switch.share(from.view.map_or(now, |view| view.at)) == 0.0,
                Shown::Ended(tick) => view_tick >= tick,
            };
            self.spare.extend(self.tracks.extract_if(.., is_over));
        }
    }

    #[inline(never)]
    fn absorb_members(&mut self, from: Drawing<'_>, now: Micros) {
        for track in &mut self.tracks {
            track.is_member = false;
        }
        let sorted = self.tracks.len();
        for (index, member) in from.predicted.members.iter().enumerate() {
            let found = self.tracks[..sorted].binary_search_by_key(&member.number, |track| track.number);
            let place = found.unwrap_or_else(|_| {
                self.tracks.push(self.spare.pop().unwrap_or_default());
                self.tracks.len() - 1
            });
            let track = &mut self.tracks[place];
            if found.is_err() || !track.is_of(member) {
                track.shown = Shown::Interpolated;
                track.end_fades();
            }
            track.number = member.number;
            track.wire_type = member.wire_type;
            track.generation = member.generation;
            self.absorb_member(place, index, from, now);
        }
        for place in 0..sorted {
            if !self.tracks[place].is_member && matches!(self.tracks[place].shown, Shown::Predicted(_)) {
                self.release(place, from, now);
            }
        }
        if self.tracks.len() > sorted {
            self.tracks.sort_unstable_by_key(|track| track.number);
        }
    }

    fn absorb_member(&mut self, place: usize, index: usize, from: Drawing<'_>, now: Micros) {
        let track = &mut self.tracks[place];
        let was_predicted = matches!(track.shown, Shown::Predicted(_));
        let teleports_before = track.teleports_before.take();
        track.shown = Shown::Predicted(index);
        track.is_member = true;
        track.is_controlled = index < from.predicted.controlled;
        if was_predicted && teleports_before.is_none() {
            return;
        }
        let bound = from.predicted.members[index].bound(from.entities.bindings());
        let actual = self.actual.zeroed(bound.binding.size);
        from.predicted.draw(index, &bound.binding, from.view, actual);
        let teleports = from.predicted.newest(index).map(|words| words[entity_word::TELEPORTS]);
        if was_predicted {
            track.error.restart(now, from.smoothing.error_time);
            let distance = track.error.add(&bound.binding.blender, track.before.get(), actual);
            if teleports != teleports_before || distance > from.smoothing.snap_distance {
                track.end_fades();
            }
            return;
        }
        let mut before = std::mem::take(&mut track.before);
        let is_continuous =
            track.interpolate(bound, from, &mut before).is_some_and(|it| Some(it) == teleports);
        track.before = before;
        match from.view.filter(|_| is_continuous) {
            Some(view) => {
                let time_offset = view
                    .frame
                    .time
                    .wrapping_sub(from.predicted_time())
                    .wrapping_sub(self.clock.time_shift(now));
                track.begin_switch(bound, actual, time_offset, now, from.switch_time(view));
            }
            None => track.end_fades(),
        }
    }

    /// Hands a track that has left the members back to interpolation.
    fn release(&mut self, place: usize, from: Drawing<'_>, now: Micros) {
        let track = &mut self.tracks[place];
        let tick = from.predicted.at.tick;
        let version = from.entities.version(track.number, tick);
        let lives = version.is_some_and(|(entry, _)| Some(entry.generation) == track.generation);
        track.shown = if lives || track.is_controlled { Shown::Interpolated } else { Shown::Ended(tick) };
        let teleports_before = track.teleports_before.take();
        if let Some(view) = from.view
            && let Some(bound) = from.entities.bindings().bound(track.wire_type)
            && track.interpolate(bound, from, &mut self.actual).is_some_and(|it| Some(it) == teleports_before)
        {
            let time_offset = self.time_before.map_or(0, |before| before.wrapping_sub(view.frame.time));
            track.begin_switch(bound, self.actual.get(), time_offset, now, self.switch_time_before);
        } else {
            track.end_fades();
        }
    }

    /// Gives a spawn the server's number, which no earlier entity shows under any more.
    pub fn rename(&mut self, local: u32, entity: u32, generation: u16) {
        let Ok(place) = self.place_of(local) else { return };
        let track = Track { number: entity, generation: Some(generation), ..self.tracks.remove(place) };
        match self.place_of(entity) {
            Ok(place) => self.spare.push(std::mem::replace(&mut self.tracks[place], track)),
            Err(place) => self.tracks.insert(place, track),
        }
    }
}

/// Reads.
impl Tracks {
    #[inline]
    fn place_of(&self, number: u32) -> Result<usize, usize> {
        self.tracks.binary_search_by_key(&number, |track| track.number)
    }

    #[inline]
    pub fn has(&self, number: u32) -> bool {
        self.place_of(number).is_ok()
    }

    fn get(&self, number: u32) -> Option<&Track> {
        self.place_of(number).ok().map(|place| &self.tracks[place])
    }

    /// The server's type of a number that is drawn predicted.
    pub fn predicted_type(&self, number: u32) -> Option<usize> {
        self.get(number)
            .filter(|track| matches!(track.shown, Shown::Predicted(_)))
            .map(|track| track.wire_type)
    }

    /// Whether this entity was drawn ahead of the view until it ended.
    pub fn has_ended(&self, entity: u32, generation: u16) -> bool {
        let track = self.get(entity).filter(|track| track.generation == Some(generation));
        track.is_some_and(|track| matches!(track.shown, Shown::Ended(_)))
    }

    /// The predicted spawns that have local numbers, in rising order.
    pub fn local_numbers(&self) -> impl Iterator<Item = u32> {
        let local = &self.tracks[self.tracks.partition_point(|track| track.number < FIRST_LOCAL_ENTITY)..];
        local.iter().filter(|track| matches!(track.shown, Shown::Predicted(_))).map(|track| track.number)
    }

    /// The plain struct of an entity that is drawn: as predicted, or else at the view time; before the first frame, its latest state.
    pub fn draw(&self, number: u32, from: Drawing<'_>, mut state: Option<&mut [u8]>) -> Result<EntityInfo> {
        let entities = from.entities;
        let track = self.get(number);
        let info = match (track.map(|track| track.shown), from.view) {
            (Some(Shown::Predicted(index)), _) => draw_member(index, from, state.as_deref_mut())?,
            (_, Some(view)) => {
                entities.interpolated(number, view.sub_tick, from.smoothing, state.as_deref_mut())?
            }
            (_, None) => entities.latest_plain(number, state.as_deref_mut())?,
        };
        if let Some(track) = track.filter(|track| info.predicted || track.generation == Some(info.generation))
            && let Some(bound) =
                entities.bindings().bound(track.wire_type).filter(|it| it.index == info.type_index)
            && let Some(view) = from.view
            && let Some(state) = state
        {
            track.error.shift(&bound.binding.blender, view.at, state);
            track.switch.shift(&bound.binding.blender, view.at, state);
        }
        Ok(info)
    }

    /// The game time that an entity is drawn for.
    pub fn time_of(&self, number: u32, from: Drawing<'_>) -> Micros {
        let now = from.view.map_or(Micros::MAX, |view| view.at);
        let track = self.get(number);
        let time = match track.map(|track| track.shown) {
            Some(Shown::Predicted(_)) => from.predicted_time().wrapping_add(self.clock.time_shift(now)),
            _ => from.view.map_or(from.entities.history().newest().time, |view| view.frame.time),
        };
        time.wrapping_add(track.map_or(0, |track| track.switch.time_shift(now)))
    }
}

fn draw_member(index: usize, from: Drawing<'_>, state: Option<&mut [u8]>) -> Result<EntityInfo> {
    let Drawing { predicted, entities, view, .. } = from;
    let member =
        predicted.members.get(index).ok_or_else(|| error!(const NotFound, "the entity is not in view"))?;
    let bound = member.bound(entities.bindings());
    bound.binding.check_plain_room(state.as_deref())?;
    if let Some(state) = state {
        predicted.draw(index, &bound.binding, view, state);
    }
    let version = entities.version(member.number, predicted.at.tick);
    let tick = entities.history().tick_settings().to_engine(predicted.at.tick);
    let info = match version.filter(|(entry, _)| Some(entry.generation) == member.generation) {
        Some((entry, _)) => entities.info(member.number, entry, bound),
        None => EntityInfo {
            tick,
            time: predicted.at.time,
            known_tick: tick,
            known_time: predicted.at.time,
            generation: member.generation.filter(|_| member.number < FIRST_LOCAL_ENTITY).unwrap_or(0),
            controlled: index < predicted.controlled,
            ..EntityInfo::default()
        },
    };
    Ok(EntityInfo { type_index: bound.index, predicted: true, ..info })
}
