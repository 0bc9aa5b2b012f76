//! Client: predicting more than the controlled entities.

use std::ffi::c_char;

use super::boundary::{Buffer, array, check_flags, growable, input, optional_text, unless_zero};
use super::endpoints::snw_client;
use super::handle::call;
use crate::PredictedSet;

/// A bit of `snw_predicted_set.flags`: if the server has SNW_HOLD_COMMANDS, the hook gets one step for each server tick,
/// with the newest command that is due by then, rather than one for each command.
pub const SNW_STEP_BY_TICK: u32 = 1;

/// The entities that a client predicts beside those it controls: up to 1,024, the listed ones first and then the nearest.
/// An entity that a `send_interval` holds back is left out.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct snw_predicted_set {
    pub size: u32,
    /// SNW_STEP_BY_TICK.
    pub flags: u32,
    /// These entities, in any order, while they are in view.
    pub entities: *const u32,
    pub entity_count: usize,
    /// Also those within this distance of a controlled entity, until they are a quarter further. Default: none.
    pub radius: f64,
    /// With a radius: the name of the field that holds a position, in one to three numbers.
    pub position: *const c_char,
    /// With a radius: the types that it takes. Default: all that have the field.
    pub types: *const u32,
    pub type_count: u32,
    /// The most steps by which prediction runs ahead of the server, and so in one replay: 1 to 1,024. There it waits.
    /// Default 256.
    pub max_replay: u32,
}

growable!(snw_predicted_set = 56);

/// Chooses what is predicted beside the controlled entities, or with NULL nothing. Call it as often as every frame; it
/// takes effect with the next snapshot, and outlasts levels. The server keeps the set together under loss and a rate
/// limit, so all of it goes back to one tick for a replay. With no prediction hook, the engine can step it from
/// `snw_status.rollback_tick` itself. Errors: LIMIT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_client_set_predicted(
    client: *mut snw_client,
    set: *const snw_predicted_set,
) -> i32 {
    // SAFETY: unless null, `client` is a live handle; `set` is readable for its `size`, its arrays have their counts,
    // and `position` ends with a zero. All are copied.
    unsafe {
        call(client, |client| {
            if set.is_null() {
                return client.set_predicted(None);
            }
            let given = input(set)?;
            check_flags("flags", given.flags, SNW_STEP_BY_TICK)?;
            let types = array("types", given.types, given.type_count as usize)?;
            let types: Vec<_> = types.iter().map(|&index| index as usize).collect();
            let mut set = PredictedSet {
                entities: array("entities", given.entities, given.entity_count)?,
                radius: given.radius,
                position: optional_text("position", given.position)?.unwrap_or_default(),
                types: &types,
                by_tick: given.flags & SNW_STEP_BY_TICK != 0,
                ..PredictedSet::default()
            };
            unless_zero(&mut set.max_replay, given.max_replay);
            client.set_predicted(Some(&set))
        })
    }
}

/// Lists the predicted set as of `snw_status.rollback_tick`, in rising order, without what the client controls.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_client_predicted(
    client: *mut snw_client,
    entities: *mut u32,
    capacity: usize,
) -> i32 {
    // SAFETY: unless null, `client` is a live handle; `entities` has room for `capacity` numbers.
    unsafe {
        call(client, |client| {
            Ok(Buffer::new("entities", entities, capacity)?
                .fill(|add| client.predicted().iter().copied().for_each(add)))
        })
    }
}
