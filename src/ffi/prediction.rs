//! Client: prediction.

use std::cell::RefCell;
use std::ffi::{c_char, c_void};

use super::basics::snw_error;
use super::boundary::{Buffer, Growable, Output, bytes, copy_text, freeze, growable};
use super::endpoints::snw_client;
use super::handle::{call, guard};
use super::reads::{read_into, snw_entity_info};
use crate::client::Spawner;
use crate::error::{Result, error};
use crate::{Entities, PredictHook, Step};

/// The first of the local numbers that predicted spawns have. No entity of a server has so high a number.
pub const SNW_FIRST_LOCAL_ENTITY: u32 = 1073741824;

/// A bit of `snw_step.flags`: this step has not been run before, so sounds and effects may fire.
pub const SNW_FIRST_RUN: u32 = 1;

/// What a prediction hook can read and spawn into.
pub struct snw_world(());

/// What an `snw_world` points at.
struct StepWorld<'a, 'b> {
    entities: Entities<'a>,
    spawner: RefCell<&'b mut Spawner<'a>>,
}

/// One command to apply to the predicted entities. It and all that it points at live until the hook returns.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct snw_step {
    pub size: u32,
    /// SNW_FIRST_RUN.
    pub flags: u32,
    pub number: u64,
    pub duration: i64,
    /// The engine's command struct, as the server will see it. NULL for the restore hook.
    pub command: *const c_void,
    /// The number of predicted entities: at least one, except for the restore hook.
    pub count: usize,
    /// Their numbers: the controlled ones in rising order, the predicted set in rising order, then the spawns.
    pub entities: *const u32,
    /// The type of each of `entities`.
    pub types: *const u32,
    /// The struct of each of `entities`, to step in place. Bytes that no field covers are zero.
    pub states: *const *mut c_void,
    /// Every entity as the server last sent it, for collisions.
    pub world: *const snw_world,
    /// How many of `entities` the client controls.
    pub controlled: usize,
    /// The server tick whose states this step makes, or that the restore hook is given. It is an estimate unless the
    /// server has SNW_HOLD_COMMANDS.
    pub tick: u64,
    /// The game time of those states.
    pub time: i64,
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

growable!(snw_step = 96, snw_misprediction = 104);

/// Applies one command as the server will. It returns 0, or anything else to fail the call that ran it.
pub type snw_predict_fn = Option<unsafe extern "C" fn(user: *mut c_void, step: *const snw_step) -> i32>;

/// The engine's pointer, which the library only hands back.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct UserPointer(pub *mut c_void);

// SAFETY: it is never dereferenced here, and the header says that hooks run on whichever thread calls.
unsafe impl Send for UserPointer {}

/// An engine's hook, with the arrays that its steps point at.
struct CHook {
    function: unsafe extern "C" fn(*mut c_void, *const snw_step) -> i32,
    user: UserPointer,
    entities: Vec<u32>,
    types: Vec<u32>,
    states: Vec<UserPointer>,
}

impl CHook {
    fn boxed(function: snw_predict_fn, user: *mut c_void) -> Option<PredictHook> {
        let mut hook = Self {
            function: function?,
            user: UserPointer(user),
            entities: Vec::new(),
            types: Vec::new(),
            states: Vec::new(),
        };
        Some(Box::new(move |step: &mut Step<'_>| hook.run(step)))
    }

    fn run(&mut self, step: &mut Step<'_>) -> Result<(), i32> {
        self.entities.clear();
        self.types.clear();
        self.states.clear();
        for subject in step.subjects.iter_mut() {
            self.entities.push(subject.slot());
            self.types.push(subject.type_index() as u32);
            self.states.push(UserPointer(subject.state().as_mut_ptr().cast()));
        }
        let world = StepWorld { entities: step.entities, spawner: RefCell::new(&mut step.spawner) };
        let given = snw_step {
            size: size_of::<snw_step>() as u32,
            flags: if step.first_run { SNW_FIRST_RUN } else { 0 },
            number: step.number,
            duration: step.duration,
            command: if step.command.is_empty() { std::ptr::null() } else { step.command.as_ptr().cast() },
            count: self.entities.len(),
            entities: self.entities.as_ptr(),
            types: self.types.as_ptr(),
            states: self.states.as_ptr().cast(),
            world: (&raw const world).cast(),
            controlled: step.controlled,
            tick: step.tick,
            time: step.time,
        };
        // SAFETY: the engine's hook takes these, and all that the step points at outlives the call.
        let status = unsafe { (self.function)(self.user.0, &given) };
        // The hook may have assigned whole structs, and so left their padding unset.
        freeze(self.states.as_ptr());
        if status == 0 { Ok(()) } else { Err(status) }
    }
}

/// Sets the hook that predicts commands; NULL switches prediction off. `user` is passed to it. Any field that the
/// server changes and the hook does not counts as a misprediction and causes a replay, unless it is SNW_UNPREDICTED.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_client_set_predict(
    client: *mut snw_client,
    predict: snw_predict_fn,
    user: *mut c_void,
) -> i32 {
    // SAFETY: unless null, `client` is a live handle; `user` is only handed back to the hook, which stays
    // callable while it is set.
    unsafe { call(client, |client| Ok(client.set_predict(CHook::boxed(predict, user)))) }
}

/// Sets a hook for an engine that keeps a physics world of its own; NULL removes it. It must make that world hold
/// the step's entities, in the step's states, and no other that moves. It runs before the first step, before each replay, and whenever
/// the entities have changed, other than by snw_world_spawn. What it writes to the states is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_client_set_restore(
    client: *mut snw_client,
    restore: snw_predict_fn,
    user: *mut c_void,
) -> i32 {
    // SAFETY: unless null, `client` is a live handle; `user` is only handed back to the hook, which stays
    // callable while it is set.
    unsafe { call(client, |client| Ok(client.set_restore(CHook::boxed(restore, user)))) }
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
unsafe fn world_at<'a>(world: *const snw_world) -> Result<&'a StepWorld<'a, 'a>> {
    // SAFETY: a step's world points at its `StepWorld`, which outlives the hook.
    unsafe { world.cast::<StepWorld<'a, 'a>>().as_ref() }.ok_or_else(|| error!(Argument, "world is null"))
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
            let held = world_at(world)?.entities;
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
            read_into(state, size, info, |state| world_at(world)?.entities.latest(entity, state))
        })
    }
}

/// From a prediction hook, on its own thread: makes an entity that the server will make too, such as a rocket, with the
/// same values in its SNW_SPAWN_KEY fields. `state` is the entity at the end of this step, and later steps have it.
/// Call it in replays too. Returns its number, which is local until SNW_EVENT_SPAWN_CONFIRMED. `error` may be NULL.
/// Errors: SCHEMA (the type has no key), VALUE, LIMIT (256 at once), STATE (from the restore hook).
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_world_spawn(
    world: *const snw_world,
    r#type: u32,
    state: *const c_void,
    size: usize,
    error: *mut snw_error,
) -> i32 {
    // SAFETY: unless null, `world` is that of a step whose hook is running on this thread; `state` has `size`
    // readable bytes; `error` has room for an `snw_error`.
    unsafe {
        guard(error, || {
            let spawned =
                world_at(world)?.spawner.borrow_mut().spawn(r#type as usize, bytes("state", state, size)?);
            spawned.map(|number| number as usize)
        })
    }
}
