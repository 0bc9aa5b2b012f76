//! Lag compensation: copies of entities as they were, blended as a client blends them.

use super::world::Version;
use super::{ServerCore, Shared};
use crate::error::{Result, error};
use crate::protocol::sampling::Sampling;
use crate::protocol::timeline::SubTick;
use crate::schema::{Span, entity_lane, is_continuous};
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
    /// The tick at or before the time, after that was held to the history.
    pub tick: u64,
    /// The time that was used.
    pub time: Micros,
    /// Whether that entity has been destroyed since, even if another has its slot.
    pub gone: bool,
    /// Whether it has teleported since.
    pub teleported: bool,
}

impl ServerCore {
    /// Copies an entity as it was at a game time, such as a command's view time.
    ///
    /// The time is held to the history, which starts no earlier than game time's last jump.
    pub fn rewind(&self, slot: u32, time: Micros, state: Option<&mut [u8]>) -> Result<Rewound> {
        let (world, rules) = (&self.shared.world, &self.shared.protocol.rules);
        let oldest =
            SubTick::of_tick(world.at.tick.saturating_sub(rules.history.into()).max(world.at.jumped_at));
        let sub_tick =
            world.timeline.sub_tick_at(time).unwrap_or(oldest).clamp(oldest, SubTick::of_tick(world.at.tick));
        let tick = sub_tick.tick();
        let (version, _) = world
            .versions_at(slot, true, tick)
            .ok_or_else(|| error!(const NotFound, "the entity did not exist at that time"))?;
        let (type_index, from) =
            (world.versions[version as usize].codec_layout.type_index(), world.words(version));
        if let Some(state) = state {
            let binding = &self.bindings[type_index];
            binding.check_room(Some(state))?;
            binding.scatter_between(&span_at(&self.shared, slot, sub_tick).unwrap_or(Span::at(from)), state);
        }
        let (generation, staged) = (from[entity_lane::GENERATION] as u16, &world.staged[slot as usize]);
        Ok(Rewound {
            type_index,
            generation,
            teleports: from[entity_lane::TELEPORTS] as u16,
            teleported: u32::from(staged.teleports) != from[entity_lane::TELEPORTS],
            tick,
            time: world.timeline.time_at(sub_tick),
            gone: !staged.is_born || staged.generation != generation,
        })
    }
}

/// The states that a client blends at `sub_tick`, with their private fields. The public versions pick them, since those
/// are all that most clients have.
fn span_at(Shared { world, protocol, .. }: &Shared, slot: u32, sub_tick: SubTick) -> Option<Span<'_>> {
    let words = |version: &Version| world.pool.get(version.state);
    let sampling =
        |version: &Version| Sampling::of(protocol, version.codec_layout, words(version), version.tick);
    let continues = |from: &Version, to: &Version| {
        from.replaced == to.tick
            && from.codec_layout == to.codec_layout
            && is_continuous(words(from), words(to))
    };
    let public = |tick| {
        world.versions_at(slot, false, tick).map(|(index, later)| (&world.versions[index as usize], later))
    };
    let full = |tick| world.versions_at(slot, true, tick).map(|(index, _)| world.words(index));

    let (mut from, mut later) = public(sub_tick.tick())?;
    while sampling(from).shown_at() > sub_tick
        && let Some((older, _)) = public(from.tick - 1).filter(|(older, _)| continues(older, from))
    {
        (from, later) = (older, Some(from));
    }
    if let Some(to) = later.filter(|to| continues(from, to)) {
        let leg = sampling(from).leg_to(to.tick - 1, sampling(to));
        let fraction = leg.fraction(sub_tick);
        if fraction > 0.0 {
            let seconds = leg.seconds(&world.timeline, protocol.rules.tick_interval);
            return Some(Span { from: full(leg.from_tick)?, to: full(to.tick)?, fraction, seconds });
        }
    }
    full(sampling(from).tick_shown(sub_tick).min(from.replaced - 1)).map(Span::at)
}
