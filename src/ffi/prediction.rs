//! Client: commands and prediction.

use std::ffi::{c_char, c_void};

use super::boundary::{Buffer, Growable, Output, bytes, bytes_mut, copy_text, freeze, growable};
use super::endpoints::snw_client;
use super::handle::{call, guard};
use super::reads::{read_into, snw_entity_info};
use crate::error::{Result, error};
use crate::protocol::MAX_CONTROLLED;
use crate::{Entities, PredictHook, Step};

/// As a command's duration: the time since the last command, or one tick if commands are held.
pub const SNW_AUTO: i64 = -1;

/// A bit of `snw_step.flags`: the command has not been run before, so sounds and effects may fire.
pub const SNW_FIRST_RUN: u32 = 1;

/// The entities that a prediction hook can read.
pub struct snw_world(());

/// One command to apply to the controlled entities. It and all that it points at live until the hook returns.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct snw_step {
    pub size: u32,
    /// SNW_FIRST_RUN.
    pub flags: u32,
    pub number: u64,
    pub duration: i64,
    /// The engine's command struct, as the server will see it.
    pub command: *const c_void,
    /// The number of controlled entities, at least one.
    pub count: usize,
    /// The controlled entities' numbers, in rising order.
    pub entities: *const u32,
    /// The type of each of `entities`.
    pub types: *const u32,
    /// The struct of each of `entities`, to step in place. Bytes that no field covers are zero.
    pub states: *const *mut c_void,
    /// Every entity as the server last sent it, for collisions.
    pub world: *const snw_world,
}

/// The first differing field of a misprediction.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct snw_misprediction {
    pub size: u32,
    pub entity: u32,
    /// The command after which the client's and the server's states were compared.
    pub command: u64,
    /// The client's value. For a string or bytes: four bytes as a little-endian number.
    pub predicted: f64,
    /// The server's value. For a string or bytes: four bytes as a little-endian number.
    pub actual: f64,
    pub field: [c_char; 64],
    /// The index within an array.
    pub element: u32,
    pub reserved: u32,
}

growable!(snw_step = 72, snw_misprediction = 104);

/// Applies one command as the server will. It returns 0, or anything else to fail the call that ran it.
pub type snw_predict_fn = Option<unsafe extern "C" fn(user: *mut c_void, step: *const snw_step) -> i32>;

/// Predicts a command and sends it; the server polls each once and in order. It covers `duration`, up to
/// a second, or SNW_AUTO. Errors: STATE (before SNW_EVENT_READY), FULL (1,024 are pending), VALUE, HOOK.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_client_command(
    client: *mut snw_client,
    command: *const c_void,
    size: usize,
    duration: i64,
) -> i32 {
    // SAFETY: unless null, `client` is a live handle; `command` has `size` readable bytes.
    unsafe {
        call(client, |client| {
            client
                .command(bytes("command", command, size)?, (duration != SNW_AUTO).then_some(duration))
                .map(drop)
        })
    }
}

/// Copies a command that the server has not applied yet, as the server will see it. Returns its duration.
/// Errors: STATE, NOT_FOUND.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_client_pending(
    client: *mut snw_client,
    number: u64,
    command: *mut c_void,
    size: usize,
) -> i32 {
    // SAFETY: unless null, `client` is a live handle; `command` has `size` writable bytes.
    unsafe {
        call(client, |client| {
            client
                .pending_command(number, bytes_mut("command", command, size)?)
                .map(|duration| duration as usize)
        })
    }
}

/// The engine's pointer, which the library only hands back.
#[derive(Clone, Copy)]
pub(super) struct UserPointer(pub *mut c_void);

// SAFETY: it is never dereferenced here, and the header says that hooks run on whichever thread calls.
unsafe impl Send for UserPointer {}

/// Sets the hook that predicts commands; NULL switches prediction off. `user` is passed to it. Any field
/// that the server changes and the hook does not, such as health, counts as a misprediction and causes a replay.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_client_set_predict(
    client: *mut snw_client,
    predict: snw_predict_fn,
    user: *mut c_void,
) -> i32 {
    let wrap = |predict: unsafe extern "C" fn(*mut c_void, *const snw_step) -> i32| -> PredictHook {
        let user = UserPointer(user);
        Box::new(move |step: &mut Step<'_>| {
            let (mut entities, mut types, mut states) =
                ([0; MAX_CONTROLLED], [0; MAX_CONTROLLED], [std::ptr::null_mut(); MAX_CONTROLLED]);
            for (index, subject) in step.subjects.iter_mut().enumerate() {
                entities[index] = subject.slot();
                types[index] = subject.type_index() as u32;
                states[index] = subject.state().as_mut_ptr().cast();
            }
            let step = snw_step {
                size: size_of::<snw_step>() as u32,
                flags: if step.first_run { SNW_FIRST_RUN } else { 0 },
                number: step.number,
                duration: step.duration,
                command: step.command.as_ptr().cast(),
                count: step.subjects.len(),
                entities: entities.as_ptr(),
                types: types.as_ptr(),
                states: states.as_ptr(),
                world: (&raw const step.entities).cast(),
            };
            // SAFETY: the engine's hook takes these, and all that the step points at outlives the call.
            let status = unsafe { predict({ user }.0, &step) };
            // The hook may have assigned whole structs, and so left their padding unset.
            freeze(states.as_ptr());
            if status == 0 { Ok(()) } else { Err(status) }
        })
    };
    // SAFETY: unless null, `client` is a live handle; `user` is only handed back to the hook, which stays
    // callable while it is set.
    unsafe {
        call(client, |client| {
            client.set_predict(predict.map(wrap));
            Ok(())
        })
    }
}

/// Describes the latest misprediction: 1 if there has been one, else 0. `snw_stats.mispredictions` counts them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_client_misprediction(
    client: *mut snw_client,
    misprediction: *mut snw_misprediction,
) -> i32 {
    // SAFETY: unless null, `client` is a live handle; `misprediction` is writable for its `size`.
    unsafe {
        call(client, |client| {
            let out = Output::new(misprediction)?;
            let Some(latest) = client.misprediction() else {
                return Ok(false);
            };
            let mut written = snw_misprediction {
                entity: latest.slot,
                command: latest.command,
                predicted: latest.predicted,
                actual: latest.actual,
                element: latest.element as u32,
                ..snw_misprediction::zeroed()
            };
            copy_text(&latest.field, &mut written.field);
            out.write(written);
            Ok(true)
        })
    }
}

/// # Safety
/// `world` is null or that of a step whose hook is running.
unsafe fn entities_of<'a>(world: *const snw_world) -> Result<&'a Entities<'a>> {
    // SAFETY: a step's world points at its `Entities`, which outlive the hook.
    unsafe { world.cast::<Entities<'a>>().as_ref() }.ok_or_else(|| error!(Argument, "world is null"))
}

/// From a prediction hook: lists the entities in view as of the newest snapshot, in rising order.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_world_entities(
    world: *const snw_world,
    entities: *mut u32,
    capacity: usize,
) -> i32 {
    // SAFETY: unless null, `world` is that of a step whose hook is running; `entities` has room for
    // `capacity` numbers.
    unsafe {
        guard(std::ptr::null_mut(), || {
            let held = entities_of(world)?;
            Ok(Buffer::new("entities", entities, capacity)?.fill(|add| held.for_each_latest(add)))
        })
    }
}

/// From a prediction hook: copies the latest server state of an entity, neither blended nor predicted.
/// `state` or `info` may be NULL. Errors: NOT_FOUND, BUFFER.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_world_read(
    world: *const snw_world,
    entity: u32,
    state: *mut c_void,
    size: usize,
    info: *mut snw_entity_info,
) -> i32 {
    // SAFETY: unless null, `world` is that of a step whose hook is running; `state` has `size` writable
    // bytes; `info` is writable for its `size`.
    unsafe {
        guard(std::ptr::null_mut(), || {
            read_into(state, size, info, |state| entities_of(world)?.latest(entity, state))
        })
    }
}
