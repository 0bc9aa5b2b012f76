//! Client: configuration and status.

use std::ffi::{c_char, c_void};

use super::basics::{SNW_ERROR_ARGUMENT, SNW_ERROR_REENTERED, SNW_ERROR_STATE, SNW_NONE, snw_error};
use super::boundary::{Growable, Output, bytes, check_flags, growable, input, optional_text, unless_zero};
use super::endpoints::{SNW_FOREIGN, SNW_IO_THREAD, SNW_PLAINTEXT, snw_client, snw_server};
use super::events::snw_event;
use super::handle::{call, create, create_host, destroy_host, last_error};
use super::keys::optional_key;
use super::lobby::{contents_at, snw_content};
use super::schema::{command_type, entity_types, snw_type};
use crate::error::{Result, error};
use crate::{Client, ClientConfig};

/// A bit of `snw_client_config.flags`: entity events and typed effects come as the data arrives, not at the view time.
pub const SNW_EVENTS_ON_ARRIVAL: u32 = 256;
/// A bit of `snw_client_config.flags`: after each SNW_EVENT_LEVEL the client stays loading until
/// snw_client_ready.
pub const SNW_MANUAL_READY: u32 = 512;
/// A bit of `snw_client_config.flags`: each snapshot that has arrived whole gives SNW_EVENT_SNAPSHOT.
pub const SNW_SNAPSHOT_EVENTS: u32 = 2048;

/// A value of `snw_status.state`: the server has not accepted the client yet.
pub const SNW_STATE_CONNECTING: u32 = 1;
/// A value of `snw_status.state`: accepted, with no snapshot of this level yet.
pub const SNW_STATE_LOADING: u32 = 2;
/// A value of `snw_status.state`: receiving snapshots.
pub const SNW_STATE_PLAYING: u32 = 3;
/// A value of `snw_status.state`: the session is over, but the client is still telling the server so.
pub const SNW_STATE_CLOSING: u32 = 4;
/// A value of `snw_status.state`: the session is over, and nothing more is sent.
pub const SNW_STATE_CLOSED: u32 = 5;

/// A client's settings. A first client sets `address`, `types`, `type_count` and `command`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct snw_client_config {
    pub size: u32,
    /// SNW_PLAINTEXT, SNW_IO_THREAD, SNW_FOREIGN, SNW_EVENTS_ON_ARRIVAL, SNW_MANUAL_READY, SNW_SNAPSHOT_EVENTS.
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

/// A client's state and progress, from snw_client_status.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct snw_status {
    pub size: u32,
    /// An SNW_STATE_ constant.
    pub state: u32,
    /// The server's time per tick.
    pub tick_interval: i64,
    /// The newest tick of which anything has arrived.
    pub tick: u64,
    /// The game time of `tick`.
    pub time: i64,
    /// The newest tick that arrived whole with nothing deferred.
    pub complete_tick: u64,
    /// The tick of the latest server state of the controlled entities.
    pub applied_tick: u64,
    /// The last command that the server had applied by `applied_tick`.
    pub applied_command: u64,
    /// The number that the next command will have. Those between `applied_command` and it are pending.
    pub next_command: u64,
    /// The public key that the server proved, pinned or not; zeros in plaintext.
    pub server_key: [u8; 32],
    /// The client's place among the server's clients, or SNW_NONE.
    pub slot: u32,
    pub reserved: u32,
    /// The server tick that prediction starts from: the newest for which all of the predicted set has arrived. With
    /// no set, that is `applied_tick` once the events are polled.
    pub rollback_tick: u64,
    /// The last command that the server had applied by `rollback_tick`.
    pub rollback_command: u64,
}

growable!(snw_client_config = 120, snw_status = 120);

impl snw_client_config {
    /// # Safety
    /// Its pointers are as the header says.
    unsafe fn resolve(self) -> Result<ClientConfig> {
        check_flags(
            "flags",
            self.flags,
            SNW_PLAINTEXT
                | SNW_IO_THREAD
                | SNW_FOREIGN
                | SNW_EVENTS_ON_ARRIVAL
                | SNW_MANUAL_READY
                | SNW_SNAPSHOT_EVENTS,
        )?;
        let mut config = ClientConfig::default();
        // SAFETY: unless null, `address` and `recording` end with a zero, `types` has `type_count` structs,
        // `command` one and `contents` `content_count`, `server_key` has SNW_KEY_BYTES bytes and `join_data`
        // `join_length`. All are copied.
        unsafe {
            config.address = optional_text("address", self.address)?.map(Into::into);
            config.recording = optional_text("recording", self.recording)?.map(Into::into);
            config.types = entity_types(self.types, self.type_count)?;
            config.command = command_type(self.command)?;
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
        config.snapshot_events = self.flags & SNW_SNAPSHOT_EVENTS != 0;
        config.seed = (self.seed != 0).then_some(self.seed);
        config.rate = self.rate;
        config.snapshot_rate = self.snapshot_rate;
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
    // SAFETY: unless null, `config` is readable for its `size`, with live strings and tables; `client` has
    // room for a handle; `error` has room for an `snw_error`.
    unsafe {
        create_host(client, error, || {
            input(config)
                .and_then(|config| Ok((Client::new(&config.resolve()?)?, config.flags & SNW_IO_THREAD != 0)))
        })
    }
}

/// Makes a client of a server in this process, for a listen server. It joins, plays and is destroyed like any other, and
/// either handle may be destroyed first. It has no socket, no encryption and no limit on its rate, and draws one
/// snapshot behind the newest. It runs by the system's clock until snw_client_set_clock. The config has no `address`
/// or `recording`; its `server_key`, `packet_rate` and SNW_IO_THREAD do not count. `error` may be NULL. Errors: SCHEMA.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_connect_local(
    server: *mut snw_server,
    config: *const snw_client_config,
    client: *mut *mut snw_client,
    error: *mut snw_error,
) -> i32 {
    // SAFETY: unless null, `server` is a live handle; `config` is readable for its `size`, with live strings and
    // tables; `client` has room for a handle; `error` has room for an `snw_error`.
    unsafe {
        create(client, error, || {
            let config = input(config)?.resolve()?;
            let mut made = None;
            let status = call(server, |server| Ok(made = Some(server.connect_local(&config))));
            made.unwrap_or_else(|| {
                Err(match status {
                    SNW_ERROR_ARGUMENT => error!(Argument, "the server is null"),
                    SNW_ERROR_REENTERED => {
                        error!(Reentered, "a hook called into the server that is running it")
                    }
                    SNW_ERROR_STATE => error!(State, "the server was lost at a fork"),
                    _ => error!(Internal, "a bug in snapwire has made the server unusable"),
                })
            })
        })
    }
}

/// Frees a client, or does nothing with NULL. With its own socket it tells the server, without waiting for an ack.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_client_destroy(client: *mut snw_client) -> i32 {
    // SAFETY: `client` is null or a live handle, which no thread uses after this call.
    unsafe { destroy_host(client) }
}

/// Copies the code and message of the last call on this client that failed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_client_last_error(client: *mut snw_client, error: *mut snw_error) -> i32 {
    // SAFETY: unless null, `client` is a live handle; `error` has room for an `snw_error`.
    unsafe { last_error(client, error) }
}

/// Takes in datagrams and gives the next event: 1 if there is one, else 0. Call it until it gives 0, once
/// a frame; that last call brings the prediction up to date. Errors: HOOK, VALUE (after a predicted step).
///
/// Events come by level, then by tick, and within a tick as table values, spawns, messages, effects, removals.
/// An entity that replaces another of its number comes right after that one's removal. What is not timed is given
/// as it arrives, and so is what loss has made late. A timed message or an effect waits up to 250 ms for a lost
/// snapshot, so it follows the spawns of its tick unless they were deferred by the bandwidth limit.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_client_poll(client: *mut snw_client, event: *mut snw_event) -> i32 {
    // SAFETY: unless null, `client` is a live handle; `event` is writable for its `size`.
    unsafe {
        call(client, |client| {
            let event = Output::new(event)?;
            let Some(polled) = client.poll()? else { return Ok(false) };
            event.write(snw_event::from_client(polled, client.event_data(), client.message_info()));
            Ok(true)
        })
    }
}

/// Gives the client's state, its slot, and its latest ticks and commands.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_client_status(client: *mut snw_client, status: *mut snw_status) -> i32 {
    // SAFETY: unless null, `client` is a live handle; `status` is writable for its `size`.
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
                rollback_tick: now.rollback_tick,
                rollback_command: now.rollback_command,
                next_command: now.next_command,
                server_key: now.server_key.unwrap_or_default(),
                slot: now.slot.unwrap_or(SNW_NONE),
                ..snw_status::zeroed()
            });
            Ok(())
        })
    }
}

/// Changes the config's `rate` and `snapshot_rate`. Errors: FULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_client_set_rate(client: *mut snw_client, rate: u32, snapshot_rate: u32) -> i32 {
    // SAFETY: `client` is null or a live handle, and the call takes no other pointer.
    unsafe { call(client, |client| client.set_rate(rate, snapshot_rate)) }
}

/// Leaves, after delivering the queued messages for up to a second. The server is told `text`, which may
/// be NULL. Poll until the state is SNW_STATE_CLOSED.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_client_disconnect(client: *mut snw_client, text: *const c_char) -> i32 {
    // SAFETY: unless null, `client` is a live handle; `text` ends with a zero.
    unsafe {
        call(client, |client| {
            optional_text("text", text).map(|text| client.disconnect(text.unwrap_or_default()))
        })
    }
}
