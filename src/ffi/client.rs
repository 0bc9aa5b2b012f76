//! A client's life, its events, its commands and its prediction.

use std::ffi::{c_char, c_void};

use super::basics::{SNW_NONE, snw_error};
use super::boundary::{
    Growable, Output, bytes, bytes_mut, check_flags, growable, input, optional_text, unless_zero,
};
use super::events::{send_options, snw_event, snw_stats};
use super::handle::{Handle, call, create_host, destroy_host, last_error, opaque};
use super::lobby::{contents_at, snw_content};
use super::reads::snw_world;
use super::schema::{declared_types, snw_type};
use super::server::{SNW_FOREIGN, SNW_IO_THREAD, SNW_PLAINTEXT, optional_key};
use crate::error::Result;
use crate::protocol::MAX_CONTROLLED;
use crate::{Client, ClientConfig, PredictHook, Step};

/// A bit of `snw_client_config.flags`: entity events come as the data arrives, not at the view time.
pub const SNW_EVENTS_ON_ARRIVAL: u32 = 256;
/// After each SNW_EVENT_LEVEL the client stays loading until snw_client_ready.
pub const SNW_MANUAL_READY: u32 = 512;

/// As a command's duration: the time since the last command, or one tick if commands are held.
pub const SNW_AUTO: i64 = -1;

/// Values of `snw_status.state`. CONNECTING: the server has not accepted the client yet.
pub const SNW_STATE_CONNECTING: u32 = 1;
/// Accepted, with no snapshot of this level yet.
pub const SNW_STATE_LOADING: u32 = 2;
/// Receiving snapshots.
pub const SNW_STATE_PLAYING: u32 = 3;
/// Over, but still telling the server so.
pub const SNW_STATE_CLOSING: u32 = 4;
pub const SNW_STATE_CLOSED: u32 = 5;

/// A bit of `snw_step.flags`: the command has not been run before, so sounds and effects may fire.
pub const SNW_FIRST_RUN: u32 = 1;

/// One session with a server.
pub struct snw_client(Handle<Client>);
opaque!(snw_client, Client);

/// A first client sets `address`, `types`, `type_count` and `command`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct snw_client_config {
    pub size: u32,
    /// SNW_PLAINTEXT, SNW_IO_THREAD, SNW_FOREIGN, SNW_EVENTS_ON_ARRIVAL, SNW_MANUAL_READY.
    pub flags: u32,
    /// The server: "host:port" or "[ipv6]:port". With NULL the engine moves the datagrams and sets the clock.
    pub address: *const c_char,
    /// The path of a recording to play, in place of an address. See Playback in the conventions.
    pub recording: *const c_char,
    /// Matched with the server's by name. Entities of other types are skipped, as are fields that this
    /// build lacks; fields that the server lacks read as their defaults. Fields of one name must agree in
    /// count and element type, but integers of one sign may differ in size if the server's bits fit. With no types, the server's are taken.
    pub types: *const snw_type,
    /// The type of the commands. With NULL, the server's is taken.
    pub command: *const snw_type,
    /// The server's public key, SNW_KEY_BYTES long; a server with another never gets the join data.
    /// With NULL the session is encrypted, but the server is
    /// not authenticated.
    pub server_key: *const u8,
    /// Up to 4,096 opaque bytes for the server's engine, such as a name or a ticket.
    pub join_data: *const c_void,
    pub join_length: usize,
    /// What the client has, to compare with each level's list; snw_client_ready replaces it.
    pub contents: *const snw_content,
    /// The silence after which the server is given up, 0.5 s to 30 minutes; while the server starts a level,
    /// its `loading_timeout` if that is longer. Once connected, a stall of the client's own counts as at most
    /// a quarter of it, or 250 ms if that is more. Default 10 s.
    pub timeout: i64,
    /// The most bytes of entity history that a server can make this client hold, 1 MiB to 64 GiB. Default 256 MiB.
    pub max_memory: u64,
    /// Only with SNW_PLAINTEXT: makes the bytes the same in every run, for tests. Default: random.
    pub seed: u64,
    pub type_count: u32,
    /// The most bytes a second that the server should send, 2,000 to 1e9. Default: the server's cap.
    pub rate: u32,
    /// The most snapshots a second. Default: one every tick.
    pub snapshot_rate: u32,
    /// Datagrams a second that carry commands and acks, 5 to 1,000. New messages may add a quarter as many,
    /// and a backlog that fills whole datagrams is not limited by it. Default 60.
    pub packet_rate: u32,
    pub content_count: u32,
    /// The largest transfer that the server may send, up to 1 GiB. Default 256 MiB.
    pub max_transfer: u32,
}

/// Where a client stands.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct snw_status {
    pub size: u32,
    /// An SNW_STATE_ constant.
    pub state: u32,
    /// The server's time per tick.
    pub tick_interval: i64,
    /// The newest tick of which anything has arrived, and its game time.
    pub tick: u64,
    pub time: i64,
    /// The newest tick that arrived whole with nothing deferred.
    pub complete_tick: u64,
    /// The tick of the newest word on the controlled entities, and the last command applied by then.
    pub applied_tick: u64,
    pub applied_command: u64,
    /// The number that the next command will have. Those between `applied_command` and it are pending.
    pub next_command: u64,
    /// The public key that the server proved, pinned or not; zeros in plaintext.
    pub server_key: [u8; 32],
    /// The client's place among the server's clients, or SNW_NONE.
    pub slot: u32,
    pub reserved: u32,
}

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
    /// The controlled entities, at least one, in rising order: their numbers, their types, and their
    /// structs to step in place. Bytes that no field covers are zero.
    pub count: usize,
    pub entities: *const u32,
    pub types: *const u32,
    pub states: *const *mut c_void,
    /// Every entity as the server last sent it, for collisions.
    pub world: *const snw_world,
}

growable!(snw_client_config = 120, snw_status = 104, snw_step = 72);

/// Applies one command as the server will. It returns 0, or anything else to fail the call that ran it.
pub type snw_predict_fn = Option<unsafe extern "C" fn(user: *mut c_void, step: *const snw_step) -> i32>;

impl snw_client_config {
    /// # Safety
    /// Its pointers are as the header says.
    unsafe fn resolve(self) -> Result<ClientConfig> {
        check_flags(
            "flags",
            self.flags,
            SNW_PLAINTEXT | SNW_IO_THREAD | SNW_FOREIGN | SNW_EVENTS_ON_ARRIVAL | SNW_MANUAL_READY,
        )?;
        let mut config = ClientConfig::default();
        // SAFETY: the caller's contract.
        unsafe {
            config.address = optional_text("address", self.address)?.map(Into::into);
            config.recording = optional_text("recording", self.recording)?.map(Into::into);
            (config.types, config.command) = declared_types(self.types, self.type_count, self.command)?;
            config.contents = contents_at(self.contents, self.content_count as usize)?;
            config.server_key = optional_key(self.server_key)?;
            crate::settings::check_range(
                "join_length",
                self.join_length,
                0..=crate::protocol::control::MAX_JOIN_DATA,
            )?;
            config.join_data = bytes("join_data", self.join_data, self.join_length)?.into();
        }
        config.plaintext = self.flags & SNW_PLAINTEXT != 0;
        config.events_on_arrival = self.flags & SNW_EVENTS_ON_ARRIVAL != 0;
        config.takes_foreign = self.flags & SNW_FOREIGN != 0;
        unless_zero(&mut config.max_transfer, self.max_transfer);
        config.manual_ready = self.flags & SNW_MANUAL_READY != 0;
        config.seed = (self.seed != 0).then_some(self.seed);
        (config.rate, config.snapshot_rate) = (self.rate, self.snapshot_rate);
        unless_zero(&mut config.timeout, self.timeout);
        unless_zero(&mut config.max_memory, self.max_memory);
        unless_zero(&mut config.packet_rate, self.packet_rate);
        Ok(config)
    }
}

/// Makes a client, which connects as it is polled. Looking up a host name may block. `error` may be NULL.
/// Errors: SCHEMA, SYSTEM, FORMAT (a recording that is empty, foreign, newer or damaged at its start).
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_client_create(
    config: *const snw_client_config,
    client: *mut *mut snw_client,
    error: *mut snw_error,
) -> i32 {
    // SAFETY: the pointers are as the header requires.
    unsafe {
        create_host(client, error, || {
            input(config)
                .and_then(|config| Ok((Client::new(&config.resolve()?)?, config.flags & SNW_IO_THREAD != 0)))
        })
    }
}

/// Frees a client, or does nothing with NULL. With its own socket it tells the server, without waiting for an ack.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_client_destroy(client: *mut snw_client) -> i32 {
    // SAFETY: the pointer is as the header requires.
    unsafe { destroy_host(client) }
}

/// Copies the code and message of the last call on this client that failed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_client_last_error(client: *mut snw_client, error: *mut snw_error) -> i32 {
    // SAFETY: the pointers are as the header requires.
    unsafe { last_error(client, error) }
}

/// Takes in datagrams and gives the next event: 1 if there is one, else 0. Call it until it gives 0, once
/// a frame; that last call brings the prediction up to date. Errors: HOOK, VALUE (after a predicted step).
///
/// Events come by level, then by tick, and within a tick as table values, spawns, messages, removals. An entity
/// that replaces another of its number comes right after that one's removal. What is not timed is given as it
/// arrives, and so is what loss has made late. A timed message waits up to 250 ms for a lost snapshot, so it follows
/// the spawns of its tick unless the rate has deferred them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_client_poll(client: *mut snw_client, event: *mut snw_event) -> i32 {
    // SAFETY: the pointers are as the header requires.
    unsafe {
        call(client, |client| {
            let event = Output::new(event)?;
            Ok(client
                .poll()?
                .map(|polled| {
                    event.write(snw_event::from_client(polled, client.event_data(), client.message_info()))
                })
                .is_some())
        })
    }
}

/// Where the client stands.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_client_status(client: *mut snw_client, status: *mut snw_status) -> i32 {
    // SAFETY: the pointers are as the header requires.
    unsafe {
        call(client, |client| {
            let now = client.status();
            Output::new(status)?.write(snw_status {
                state: now.state as u32,
                tick_interval: now.tick_interval,
                tick: now.tick,
                time: now.time,
                complete_tick: now.complete_tick,
                applied_tick: now.applied_tick,
                applied_command: now.applied_command,
                next_command: now.next_command,
                server_key: now.server_key.unwrap_or_default(),
                slot: now.slot.unwrap_or(SNW_NONE),
                ..snw_status::zeroed()
            });
            Ok(())
        })
    }
}

/// The figures of the connection.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_client_stats(client: *mut snw_client, stats: *mut snw_stats) -> i32 {
    // SAFETY: the pointers are as the header requires.
    unsafe { call(client, |client| Output::new(stats).map(|stats| stats.write(client.stats().into()))) }
}

/// Predicts a command and sends it; the server polls each once and in order. It covers `duration`, up to
/// a second, or SNW_AUTO. Errors: STATE (before SNW_EVENT_READY), FULL (1,024 are pending), VALUE, HOOK.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_client_command(
    client: *mut snw_client,
    command: *const c_void,
    size: usize,
    duration: i64,
) -> i32 {
    // SAFETY: the pointers are as the header requires.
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
    // SAFETY: the pointers are as the header requires.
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
                (entities[index], types[index]) = (subject.slot(), subject.type_index() as u32);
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
            if status == 0 { Ok(()) } else { Err(status) }
        })
    };
    // SAFETY: the pointer is as the header requires.
    unsafe {
        call(client, |client| {
            client.set_predict(predict.map(wrap));
            Ok(())
        })
    }
}

/// Queues a message for the server. `flags`: at most one of SNW_CHANNEL(n), SNW_UNORDERED, SNW_UNRELIABLE and
/// SNW_REPEATED. There is a queue for each channel and one for unordered messages, of 4,096 unacked messages
/// or 6 MiB each, and one of 1,024 unreliable messages. Errors: STATE, LIMIT (too large), FULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_client_send(
    client: *mut snw_client,
    data: *const c_void,
    length: usize,
    flags: u32,
) -> i32 {
    // SAFETY: the pointers are as the header requires.
    unsafe { call(client, |client| client.send_with(send_options(flags, 0)?, bytes("data", data, length)?)) }
}

/// Changes the config's `rate` and `snapshot_rate`. Errors: FULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_client_set_rate(client: *mut snw_client, rate: u32, snapshot_rate: u32) -> i32 {
    // SAFETY: the pointer is as the header requires.
    unsafe { call(client, |client| client.set_rate(rate, snapshot_rate)) }
}

/// Leaves, after delivering the queued messages for up to a second. The server is told `text`, which may
/// be NULL. Poll until the state is SNW_STATE_CLOSED.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_client_disconnect(client: *mut snw_client, text: *const c_char) -> i32 {
    // SAFETY: the pointers are as the header requires.
    unsafe {
        call(client, |client| {
            optional_text("text", text).map(|text| client.disconnect(text.unwrap_or_default()))
        })
    }
}
