//! Server: configuration and clients.

use std::ffi::{c_char, c_void};

use super::basics::snw_error;
use super::boundary::{
    Buffer, Output, check_flags, copy_out, growable, input, optional_bytes, optional_text, unless_zero,
};
use super::endpoints::{SNW_FOREIGN, SNW_IO_THREAD, SNW_PLAINTEXT, snw_client_id, snw_server};
use super::events::snw_event;
use super::handle::{call, call_inlined, create_host, destroy_host, last_error};
use super::keys::optional_key;
use super::schema::{command_type, entity_types, snw_type};
use crate::error::Result;
use crate::{ClientId, Server, ServerConfig, ServerEvent, ServerKey};

/// A bit of `snw_server_config.flags`: each command waits for the tick that it is for, and clients steer
/// their clocks to be just in time. For fixed-step engines; see `snw_frame.commands_due`.
pub const SNW_HOLD_COMMANDS: u32 = 2;
/// A bit of `snw_server_config.flags`: interpolated reads and rewinds show a controlled entity as its
/// commands arrive, rather than evened out by showing its states up to 120 ms late. The plain reads always
/// do.
pub const SNW_NO_SKIP_CORRECTION: u32 = 4;
/// A bit of `snw_server_config.flags`: each join waits, as SNW_EVENT_JOIN, for snw_server_accept or
/// snw_server_refuse.
pub const SNW_APPROVE_JOINS: u32 = 32;
/// A bit of `snw_server_config.flags`: status queries get no answer.
pub const SNW_NO_STATUS: u32 = 64;
/// A bit of `snw_server_config.flags`: the server keeps to the built-in code tables, or to `model`, and
/// learns none from its traffic.
pub const SNW_NO_LEARNING: u32 = 128;
/// A bit of `snw_server_config.flags`: each commit removes the entities that were not set since the last, and ends
/// what snw_server_set_for did not set again. An entity that is set in every tick keeps its controller, place and the rest.
pub const SNW_IMMEDIATE: u32 = 1024;

/// A server's settings. A first server sets `address`, `types`, `type_count`, `command` and `tick_rate`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct snw_server_config {
    pub size: u32,
    /// SNW_PLAINTEXT to SNW_NO_LEARNING, and SNW_IMMEDIATE.
    pub flags: u32,
    /// Where to listen: "host:port", or ":port" for every address of both IP versions. With NULL the
    /// engine moves the datagrams and sets the clock.
    pub address: *const c_char,
    /// Up to 256 entity types. An index into this array names a type.
    pub types: *const snw_type,
    /// The type of the clients' commands, or NULL for commands with no fields. It has no accessors and no references.
    pub command: *const snw_type,
    /// The server's secret key, SNW_KEY_BYTES long. Default: a new one.
    pub secret_key: *const u8,
    /// What status queries give, up to 63 bytes.
    pub name: *const c_char,
    /// What snw_server_save_model gave, to start tuned; or NULL.
    pub model: *const c_void,
    pub model_length: usize,
    /// Ticks a second, 1 to 1000. Clients keep time by it. Default 60.
    pub tick_rate: f64,
    /// How long replaced states are kept, as baselines and for rewinding: up to 600 s, and clamped to 4 to 512
    /// ticks. It should exceed the round trip plus the longest deferral. Default 2 s.
    pub history: i64,
    /// The silence after which a playing client is dropped, 0.5 s to 30 minutes. A stall of the server's own
    /// counts as at most a quarter of it, or 250 ms if that is more. Default 10 s.
    pub timeout: i64,
    /// The silence after which a client that is loading, or whose join awaits an answer, is dropped; 0.5 s to
    /// 30 minutes. Clients also wait this long, if their own `timeout` is shorter, for a server that blocks
    /// after snw_server_set_level. Default 120 s.
    pub loading_timeout: i64,
    /// How far a client's commands may run ahead of the clock, up to 60 s and at least two ticks. Beyond
    /// it their durations are cut. Default 500 ms.
    pub command_allowance: i64,
    /// The oldest view time that a command may claim, up to 60 s; the history limits it too. Default 1 s.
    pub max_rewind: i64,
    /// Only with SNW_PLAINTEXT: makes the bytes the same in every run, for tests. Default: random.
    pub seed: u64,
    pub type_count: u32,
    /// 1 to 16,384. Default 64.
    pub max_clients: u32,
    /// Entities are numbered below this, 1 to 4,194,304. Default 16,384.
    pub max_entities: u32,
    /// The largest datagram either way, 512 to 1,472 bytes. On a path that drops large ones a session falls
    /// back to 512 and probes upwards; `snw_stats.datagram_size` gives its present size. Default 1,200.
    pub datagram_size: u32,
    /// The most bytes a second to one client, IP and UDP headers counted; 2,000 to 1e9. Snapshots, messages
    /// and transfers share it 6:3:1, and each may use what the others leave. Default 1,000,000.
    pub rate: u32,
    /// The most datagrams a second to one client that carry messages or acks alone, 5 to 1,000. It does not
    /// limit snapshots, or a backlog that fills whole datagrams. Default 60.
    pub packet_rate: u32,
    /// The largest reliable message either way, up to 1 MiB. Default 64 KiB.
    pub max_message: u32,
    /// Threads that build and seal datagrams, the caller's included, 1 to 64. The bytes are the same with any
    /// number. Default 1: none is started.
    pub threads: u32,
    /// So many of the highest slots are given only when snw_server_accept names them; up to max_clients.
    pub reserved_slots: u32,
    /// The largest transfer that a client may send, up to 1 GiB. Default 4 MiB.
    pub max_transfer: u32,
}

growable!(snw_server_config = 160);

impl snw_server_config {
    /// # Safety
    /// Its pointers are as the header says.
    unsafe fn resolve(self) -> Result<ServerConfig> {
        check_flags(
            "flags",
            self.flags,
            SNW_PLAINTEXT
                | SNW_HOLD_COMMANDS
                | SNW_NO_SKIP_CORRECTION
                | SNW_IO_THREAD
                | SNW_FOREIGN
                | SNW_APPROVE_JOINS
                | SNW_NO_STATUS
                | SNW_NO_LEARNING
                | SNW_IMMEDIATE,
        )?;
        let mut config = ServerConfig::default();
        // SAFETY: unless null, `address` and `name` end with a zero, `types` has `type_count` structs and
        // `command` one, `model` has `model_length` bytes, and `secret_key` has SNW_KEY_BYTES. All are
        // copied.
        unsafe {
            config.address = optional_text("address", self.address)?.map(Into::into);
            config.types = entity_types(self.types, self.type_count)?;
            config.command = command_type(self.command)?;
            config.name = optional_text("name", self.name)?.unwrap_or_default().into();
            config.model = optional_bytes("model", self.model, self.model_length)?.map(Into::into);
            config.key = optional_key(self.secret_key)?.map(ServerKey::from_secret);
        }
        config.plaintext = self.flags & SNW_PLAINTEXT != 0;
        config.hold_commands = self.flags & SNW_HOLD_COMMANDS != 0;
        config.skip_correction = self.flags & SNW_NO_SKIP_CORRECTION == 0;
        unless_zero(&mut config.command_allowance, self.command_allowance);
        unless_zero(&mut config.max_rewind, self.max_rewind);
        config.takes_foreign = self.flags & SNW_FOREIGN != 0;
        unless_zero(&mut config.max_transfer, self.max_transfer);
        config.approves_joins = self.flags & SNW_APPROVE_JOINS != 0;
        config.answers_queries = self.flags & SNW_NO_STATUS == 0;
        config.reserved_slots = self.reserved_slots;
        config.learns = self.flags & SNW_NO_LEARNING == 0;
        config.immediate = self.flags & SNW_IMMEDIATE != 0;
        config.seed = (self.seed != 0).then_some(self.seed);
        unless_zero(&mut config.tick_rate, self.tick_rate);
        unless_zero(&mut config.history, self.history);
        unless_zero(&mut config.timeout, self.timeout);
        unless_zero(&mut config.loading_timeout, self.loading_timeout);
        unless_zero(&mut config.max_clients, self.max_clients);
        unless_zero(&mut config.max_entities, self.max_entities);
        unless_zero(&mut config.datagram_size, self.datagram_size);
        unless_zero(&mut config.rate, self.rate);
        unless_zero(&mut config.packet_rate, self.packet_rate);
        unless_zero(&mut config.max_message, self.max_message);
        unless_zero(&mut config.threads, self.threads);
        Ok(config)
    }
}

/// Makes a server; with an address it listens at once. `error` may be NULL.
/// Errors: SCHEMA (also for a model of another schema), VALUE, FORMAT (a damaged model), SYSTEM.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_create(
    config: *const snw_server_config,
    server: *mut *mut snw_server,
    error: *mut snw_error,
) -> i32 {
    // SAFETY: unless null, `config` is readable for its `size`, with live strings and tables; `server` has
    // room for a handle; `error` has room for an `snw_error`.
    unsafe {
        create_host(server, error, || {
            input(config)
                .and_then(|config| Ok((Server::new(&config.resolve()?)?, config.flags & SNW_IO_THREAD != 0)))
        })
    }
}

/// Frees a server, or does nothing with NULL. With its own socket it tells the clients, without waiting for acks.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_destroy(server: *mut snw_server) -> i32 {
    // SAFETY: `server` is null or a live handle, which no thread uses after this call.
    unsafe { destroy_host(server) }
}

/// Copies the code and message of the last call on this server that failed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_last_error(server: *mut snw_server, error: *mut snw_error) -> i32 {
    // SAFETY: unless null, `server` is a live handle; `error` has room for an `snw_error`.
    unsafe { last_error(server, error) }
}

/// Takes in datagrams and gives the next event: 1 if there is one, else 0. Call it until it gives 0,
/// at least once a tick.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_poll(server: *mut snw_server, event: *mut snw_event) -> i32 {
    // SAFETY: unless null, `server` is a live handle; `event` is writable for its `size`.
    unsafe {
        call_inlined(server, |server| {
            let event = Output::new(event)?;
            let Some(polled) = server.poll() else { return Ok(false) };
            let mut written = snw_event::from_server(polled, server.event_data(), server.message_info());
            if let ServerEvent::Join(peer) | ServerEvent::Connected(peer) = polled {
                written.address = server.client_address(peer.id)?.into();
            }
            event.write(written);
            Ok(true)
        })
    }
}

/// Sets one client's caps on bytes and snapshots a second; 0 is the config's `rate`, and every tick. The
/// client may ask for less. Errors: NOT_FOUND.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_set_rate(
    server: *mut snw_server,
    client: snw_client_id,
    rate: u32,
    snapshot_rate: u32,
) -> i32 {
    // SAFETY: `server` is null or a live handle, and the call takes no other pointer.
    unsafe { call(server, |server| server.set_rate(ClientId(client), rate, snapshot_rate)) }
}

/// Removes a client, after delivering its queued messages for up to a second. It is told `text`, which
/// may be NULL and is cut to 255 bytes. SNW_EVENT_DISCONNECTED follows. Errors: NOT_FOUND.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_kick(
    server: *mut snw_server,
    client: snw_client_id,
    text: *const c_char,
) -> i32 {
    // SAFETY: unless null, `server` is a live handle; `text` ends with a zero.
    unsafe {
        call(server, |server| server.kick(ClientId(client), optional_text("text", text)?.unwrap_or_default()))
    }
}

/// Lists the clients that have a slot, in slot order.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_clients(
    server: *mut snw_server,
    clients: *mut snw_client_id,
    capacity: usize,
) -> i32 {
    // SAFETY: unless null, `server` is a live handle; `clients` has room for `capacity` numbers.
    unsafe {
        call(server, |server| {
            Ok(Buffer::new("clients", clients, capacity)?
                .fill(|add| server.clients().for_each(|id| add(id.0))))
        })
    }
}

/// Copies the newest learnt model, for `snw_server_config.model`, and returns its length; with NULL and 0,
/// only the length, which holds until the next commit. Errors: BUFFER.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_save_model(
    server: *mut snw_server,
    data: *mut c_void,
    capacity: usize,
) -> i32 {
    // SAFETY: unless null, `server` is a live handle; `data` has `capacity` writable bytes.
    unsafe { call(server, |server| copy_out(&server.save_model(), data, capacity)) }
}
