//! Client: reading entities.

use std::ffi::c_void;

use super::boundary::{Buffer, Growable, Output, array_mut, bytes_mut, growable, optional_bytes_mut, store};
use super::endpoints::snw_client;
use super::handle::call;
use crate::error::{Result, ensure};
use crate::{EntityInfo, Rewound};

/// A bit of `snw_entity_info.flags`: the state has its private fields, or those of a circle; otherwise they are defaults.
pub const SNW_ENTITY_PRIVATE: u32 = 1;
/// A bit of `snw_entity_info.flags`: this client controls the entity.
pub const SNW_ENTITY_CONTROLLED: u32 = 2;
/// A bit of `snw_entity_info.flags`: the state comes from the client's prediction.
pub const SNW_ENTITY_PREDICTED: u32 = 4;
/// A bit of `snw_entity_info.flags`: the view time is past what is known of the entity.
pub const SNW_ENTITY_EXTRAPOLATED: u32 = 8;
/// A bit of `snw_entity_info.flags`: the rewound entity has been destroyed since, even if another has its
/// number.
pub const SNW_ENTITY_GONE: u32 = 16;
/// A bit of `snw_entity_info.flags`: the rewound entity has teleported since.
pub const SNW_ENTITY_TELEPORTED: u32 = 32;

/// What is known of the state that a read gave.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct snw_entity_info {
    pub size: u32,
    /// An index into the config's types.
    pub r#type: u32,
    /// The tick since which the client has seen this state.
    pub tick: u64,
    /// The game time of `tick`.
    pub time: i64,
    /// The tick through which the state is known to have stood.
    pub known_tick: u64,
    /// The game time of `known_tick`.
    pub known_time: i64,
    /// Differs between the successive entities of one number; it wraps at 16 bits.
    pub generation: u32,
    /// Counts the entity's teleports; it wraps at 16 bits.
    pub teleports: u32,
    /// SNW_ENTITY_ bits.
    pub flags: u32,
    pub reserved: u32,
}

growable!(snw_entity_info = 56);

impl From<EntityInfo> for snw_entity_info {
    #[inline(always)]
    fn from(info: EntityInfo) -> Self {
        let flags = [
            (info.private, SNW_ENTITY_PRIVATE),
            (info.controlled, SNW_ENTITY_CONTROLLED),
            (info.predicted, SNW_ENTITY_PREDICTED),
            (info.extrapolated, SNW_ENTITY_EXTRAPOLATED),
        ];
        Self {
            r#type: info.type_index as u32,
            tick: info.tick,
            time: info.time,
            known_tick: info.known_tick,
            known_time: info.known_time,
            generation: info.generation.into(),
            teleports: info.teleports.into(),
            flags: flags.iter().fold(0, |all, &(is_set, flag)| all | (flag * u32::from(is_set))),
            ..Self::zeroed()
        }
    }
}

impl From<Rewound> for snw_entity_info {
    fn from(
        Rewound { type_index, generation, teleports, tick, time, gone, teleported, .. }: Rewound,
    ) -> Self {
        let info = Self::from(EntityInfo {
            type_index,
            generation,
            teleports,
            tick,
            time,
            known_tick: tick,
            known_time: time,
            ..EntityInfo::default()
        });
        let since = if gone { SNW_ENTITY_GONE } else { SNW_ENTITY_TELEPORTED * u32::from(teleported) };
        Self { flags: SNW_ENTITY_PRIVATE | since, ..info }
    }
}

/// Checks a read's two optional outputs, then runs it.
///
/// # Safety
/// Unless null, `state` has `size` writable bytes, and `info` is writable for its own size.
#[inline]
pub(super) unsafe fn read_into<I: Into<snw_entity_info>>(
    state: *mut c_void,
    size: usize,
    info: *mut snw_entity_info,
    read: impl FnOnce(Option<&mut [u8]>) -> Result<I>,
) -> Result<()> {
    // SAFETY: `info` is null or as long as its size says. It is read before `state` is borrowed and written after.
    let info = unsafe { Output::optional(info) }?;
    // SAFETY: `state` is null or has `size` writable bytes, and the borrow ends with `read`.
    let state = unsafe { optional_bytes_mut("state", state, size) }?;
    let known = read(state)?;
    if let Some(info) = info {
        info.write(known.into());
    }
    Ok(())
}

/// The two arrays of a bulk read, for structs of `size` bytes.
///
/// # Safety
/// Unless null, `entities` has room for `capacity` numbers, and `states` for as many structs `stride` bytes apart.
pub(super) unsafe fn listing_at<'a>(
    entities: *mut u32,
    states: *mut c_void,
    size: usize,
    stride: usize,
    capacity: usize,
) -> Result<(&'a mut [u32], &'a mut [u8])> {
    // The last struct may be a member of a larger one, and end before its stride does.
    let length = capacity
        .checked_sub(1)
        .map_or(0, |last| last.saturating_mul(stride).saturating_add(size.min(stride)));
    ensure!(
        are_apart((states.addr(), length), (entities.addr(), capacity.saturating_mul(4))),
        Argument,
        "entities and states overlap"
    );
    // SAFETY: each has room for what is borrowed of it, and the two are apart.
    unsafe { Ok((array_mut("entities", entities, capacity)?, bytes_mut("states", states, length)?)) }
}

/// Whether two stretches of memory, each an address and a length, share no byte.
pub(super) fn are_apart(
    (start, length): (usize, usize),
    (other_start, other_length): (usize, usize),
) -> bool {
    start.saturating_add(length) <= other_start
        || other_start.saturating_add(other_length) <= start
        || length.min(other_length) == 0
}

/// Lists the entities that snw_client_read can give, in rising order. Errors: STATE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_client_entities(
    client: *mut snw_client,
    entities: *mut u32,
    capacity: usize,
) -> i32 {
    // SAFETY: unless null, `client` is a live handle; `entities` has room for `capacity` numbers.
    unsafe {
        call(client, |client| {
            let mut listed = Ok(());
            let count =
                Buffer::new("entities", entities, capacity)?.fill(|add| listed = client.for_each_entity(add));
            listed.map(|()| count)
        })
    }
}

/// Lists the entities that this client controls, in rising order.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_client_controlled(
    client: *mut snw_client,
    entities: *mut u32,
    capacity: usize,
) -> i32 {
    // SAFETY: unless null, `client` is a live handle; `entities` has room for `capacity` numbers.
    unsafe {
        call(client, |client| {
            Ok(Buffer::new("entities", entities, capacity)?
                .fill(|add| client.controlled().iter().copied().for_each(add)))
        })
    }
}

/// Copies the state to draw: the hook's prediction if it has the entity, else interpolated at the view time,
/// or the newest before the level's first frame. An entity that is drawn ahead of the view ends ahead of it too,
/// and so before its event. `state` holds `size` bytes. `state` or `info` may be NULL.
/// Errors: STATE, NOT_FOUND (not in view), BUFFER.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_client_read(
    client: *mut snw_client,
    entity: u32,
    state: *mut c_void,
    size: usize,
    info: *mut snw_entity_info,
) -> i32 {
    // SAFETY: unless null, `client` is a live handle; `state` has `size` writable bytes; `info` is writable
    // for its `size`.
    unsafe { call(client, |client| read_into(state, size, info, |state| client.read(entity, state))) }
}

/// Reads the state to draw, predicted or interpolated, of every entity of one type: lists them in rising
/// order, and fills structs that lie `stride` bytes apart. Both arrays have room for `capacity`. Errors:
/// STATE, BUFFER.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_client_read_many(
    client: *mut snw_client,
    r#type: u32,
    entities: *mut u32,
    states: *mut c_void,
    stride: usize,
    capacity: usize,
) -> i32 {
    // SAFETY: unless null, `client` is a live handle; `entities` has room for `capacity` numbers; `states`
    // has room for `capacity` structs `stride` bytes apart. The two arrays are checked to be apart.
    unsafe {
        call(client, |client| {
            let size = client.types()?.0.get(r#type as usize).map_or(0, |own| own.size);
            let (entities, states) = listing_at(entities, states, size, stride, capacity)?;
            client.read_many(r#type as usize, entities, states, stride)
        })
    }
}

/// Copies the latest server state of an entity, neither blended nor predicted. `state` or `info` may be NULL.
/// Errors: STATE, NOT_FOUND, BUFFER.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_client_latest(
    client: *mut snw_client,
    entity: u32,
    state: *mut c_void,
    size: usize,
    info: *mut snw_entity_info,
) -> i32 {
    // SAFETY: unless null, `client` is a live handle; `state` has `size` writable bytes; `info` is writable
    // for its `size`.
    unsafe {
        call(client, |client| read_into(state, size, info, |state| client.entities()?.latest(entity, state)))
    }
}

/// Copies the server's state of an entity at a tick, neither blended nor predicted. It is sure if `known_tick` reaches
/// that tick, and for the predicted set at `snw_status.rollback_tick`, except that under a rate limit a member can be
/// older in its first round trip, or while no tick of the set arrives whole. `state` or `info` may be NULL.
/// Errors: STATE, NOT_FOUND (not in view then, or before the history), BUFFER.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_client_read_at(
    client: *mut snw_client,
    entity: u32,
    tick: u64,
    state: *mut c_void,
    size: usize,
    info: *mut snw_entity_info,
) -> i32 {
    // SAFETY: unless null, `client` is a live handle; `state` has `size` writable bytes; `info` is writable
    // for its `size`.
    unsafe {
        call(client, |client| {
            read_into(state, size, info, |state| client.entities()?.read_at(entity, tick, state))
        })
    }
}

/// Lists the entities that snw_client_read_at can give for a tick, in rising order.
/// Errors: STATE, NOT_FOUND (before the history).
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_client_entities_at(
    client: *mut snw_client,
    tick: u64,
    entities: *mut u32,
    capacity: usize,
) -> i32 {
    // SAFETY: unless null, `client` is a live handle; `entities` has room for `capacity` numbers.
    unsafe {
        call(client, |client| {
            let held = client.entities()?;
            let mut listed = Ok(());
            let count =
                Buffer::new("entities", entities, capacity)?.fill(|add| listed = held.for_each_at(tick, add));
            listed.map(|()| count)
        })
    }
}

/// Lists, in rising order, the entities that have changed, come or gone through `tick`, and that no earlier call has
/// listed for that change; the first call lists all. UINT64_MAX is the newest tick. Read each with snw_client_read_at,
/// where NOT_FOUND means that it is gone. Those beyond `capacity` stay for the next call. Its time follows the number
/// of changes, not of entities. An entity is not listed because one that it refers to has gone. Errors: STATE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_client_changed(
    client: *mut snw_client,
    tick: u64,
    entities: *mut u32,
    capacity: usize,
) -> i32 {
    // SAFETY: unless null, `client` is a live handle; `entities` has room for `capacity` numbers.
    unsafe { call(client, |client| client.changed(Some(tick), array_mut("entities", entities, capacity)?)) }
}

/// Gives the game time that snw_client_read shows an entity for: the view time, the predicted time, or one between
/// them while it switches. Evaluate its trajectory or animation at that time. Errors: STATE, NOT_FOUND.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_client_draw_time(client: *mut snw_client, entity: u32, time: *mut i64) -> i32 {
    // SAFETY: unless null, `client` is a live handle; `time` has room for a number.
    unsafe {
        call(client, |client| {
            ensure!(!time.is_null(), Argument, "time is null");
            store("time", time, client.draw_time(entity)?)
        })
    }
}

/// Copies an entity's unblended states at or before a game time, and after it. `from` stood until its
/// `known_time`, and `to` from its `time`. With no later state of the same entity, both are the earlier. Any
/// state or info may be NULL. Errors: STATE, NOT_FOUND (not in view then, or before the history), BUFFER.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_client_pair(
    client: *mut snw_client,
    entity: u32,
    time: i64,
    from: *mut c_void,
    to: *mut c_void,
    size: usize,
    from_info: *mut snw_entity_info,
    to_info: *mut snw_entity_info,
) -> i32 {
    // SAFETY: unless null, `client` is a live handle; `from` has `size` writable bytes; `to` has `size`
    // writable bytes; `from_info` is writable for its `size`; `to_info` is writable for its `size`. The
    // states are checked to be apart, and the infos are written after their borrows end.
    unsafe {
        call(client, |client| {
            ensure!(
                from.is_null() || to.is_null() || from.addr().abs_diff(to.addr()) >= size,
                Argument,
                "from and to overlap"
            );
            let infos = [Output::optional(from_info)?, Output::optional(to_info)?];
            let states = [optional_bytes_mut("from", from, size)?, optional_bytes_mut("to", to, size)?];
            for (info, known) in infos.into_iter().zip(client.entities()?.pair(entity, time, states)?) {
                if let Some(info) = info {
                    info.write(known.into());
                }
            }
            Ok(())
        })
    }
}
