//! Lag compensation: copies of entities as they were, blended as a client blends them.

use super::store::VersionStore;
use super::versions::Version;
use crate::error::{Result, error};
use crate::listing::Listing;
use crate::protocol::Protocol;
use crate::protocol::sampling::Sampling;
use crate::protocol::timeline::SubTick;
use crate::schema::{Binding, Span, entity_word, is_continuous};
use crate::time::Micros;

/// What a rewind found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Rewound {
    /// The entity's type then.
    pub type_index: usize,
    /// Its generation, as clients know it.
    pub generation: u16,
    /// Its count of teleports then.
    pub teleports: u16,
    /// The tick at or before the time, after that was clamped to the history.
    pub tick: u64,
    /// The time that was used.
    pub time: Micros,
    /// Whether that entity has been destroyed since, even if another has its number.
    pub gone: bool,
    /// Whether it has teleported since.
    pub teleported: bool,
}

/// Copies an entity as it was at a game time, which is clamped to the history.
pub fn rewind(
    protocol: &Protocol,
    store: &VersionStore,
    bindings: &[Binding],
    entity: u32,
    time: Micros,
    state: Option<&mut [u8]>,
) -> Result<Rewound> {
    let sub_tick = clamp_to_history(protocol, store, time);
    let tick = sub_tick.tick();
    let (version, _) = store
        .versions_at(entity, true, tick)
        .ok_or_else(|| error!(const NotFound, "the entity did not exist at that time"))?;
    let type_index = store.version(version).codec_layout.type_index();
    let from = store.words(version);
    if let Some(state) = state {
        let binding = &bindings[type_index];
        binding.check_room(Some(state))?;
        write_rewound(protocol, store, binding, entity, from, sub_tick, state);
    }
    let generation = from[entity_word::GENERATION] as u16;
    let teleports = store.staged(entity).map_or(0, |staged| staged.teleports);
    Ok(Rewound {
        type_index,
        generation,
        teleports: from[entity_word::TELEPORTS] as u16,
        teleported: u32::from(teleports) != from[entity_word::TELEPORTS],
        tick,
        time: store.timeline().time_at(sub_tick),
        gone: store
            .committed(entity)
            .is_none_or(|now| now[entity_word::GENERATION] != from[entity_word::GENERATION]),
    })
}

/// Copies those of `entities` that had the type at a game time.
pub fn rewind_many(
    protocol: &Protocol,
    store: &VersionStore,
    bindings: &[Binding],
    type_index: usize,
    entities: &[u32],
    time: Micros,
    listing: &mut Listing<'_>,
) {
    let sub_tick = clamp_to_history(protocol, store, time);
    for &entity in entities {
        if let Some((version, _)) = store.versions_at(entity, true, sub_tick.tick())
            && store.version(version).codec_layout.type_index() == type_index
            && let Some(state) = listing.push(entity)
        {
            write_rewound(
                protocol,
                store,
                &bindings[type_index],
                entity,
                store.words(version),
                sub_tick,
                state,
            );
        }
    }
}

/// `standing` is the entity's state at the tick before `sub_tick`.
fn write_rewound(
    protocol: &Protocol,
    store: &VersionStore,
    binding: &Binding,
    entity: u32,
    standing: &[u32],
    sub_tick: SubTick,
    state: &mut [u8],
) {
    let span = span_at(protocol, store, entity, sub_tick).unwrap_or(Span::at(standing));
    let generations = |other| {
        let (version, _) = store.versions_at(other, true, sub_tick.tick())?;
        Some(store.words(version)[entity_word::GENERATION] as u16)
    };
    binding.write_struct(state, &generations, |plain| binding.scatter_between(&span, plain));
}

fn clamp_to_history(protocol: &Protocol, store: &VersionStore, time: Micros) -> SubTick {
    let at = store.at();
    let oldest = SubTick::of_tick(at.tick.saturating_sub(protocol.rules.history.into()).max(at.jumped_at));
    store.timeline().sub_tick_at(time).unwrap_or(oldest).clamp(oldest, SubTick::of_tick(at.tick))
}

/// The states that a client blends at `sub_tick`, with their private fields. The public versions pick them, since those
/// are all that most clients have.
fn span_at<'a>(
    protocol: &Protocol,
    store: &'a VersionStore,
    entity: u32,
    sub_tick: SubTick,
) -> Option<Span<'a>> {
    let words = |version: &Version| store.pool.get(version.state);
    let sampling =
        |version: &Version| Sampling::of(protocol, version.codec_layout, words(version), version.tick);
    let continues = |from: &Version, to: &Version| {
        from.replaced == to.tick
            && from.codec_layout == to.codec_layout
            && is_continuous(words(from), words(to))
    };
    let public =
        |tick| store.versions_at(entity, false, tick).map(|(index, later)| (store.version(index), later));
    let full = |tick| store.versions_at(entity, true, tick).map(|(index, _)| store.words(index));

    let (mut from, mut later) = public(sub_tick.tick())?;
    while sampling(from).shown_at() > sub_tick
        && let Some((older, _)) = public(from.tick - 1).filter(|(older, _)| continues(older, from))
    {
        later = Some(from);
        from = older;
    }
    if let Some(to) = later.filter(|to| continues(from, to)) {
        let leg = sampling(from).leg_to(from.stood_through(), sampling(to));
        let fraction = leg.fraction(sub_tick);
        if fraction > 0.0 {
            let seconds = leg.seconds(store.timeline(), protocol.rules.tick_interval);
            return Some(Span { from: full(leg.from_tick)?, to: full(to.tick)?, fraction, seconds });
        }
    }
    full(sampling(from).tick_shown(sub_tick).min(from.replaced - 1)).map(Span::at)
}
