//! The headless client, and queries.

use std::ffi::{c_char, c_void};

use super::codec::{snw_classic_tables, tables_at};
use super::demos::{Lender, give_config_string, snw_classic_event};
use crate::classic::{Client, ClientConfig, Event, Query, query};
use crate::error::error;
use crate::ffi::boundary::{
    Buffer, Output, bytes, check_flags, growable, input, optional_text, raw_text, store, unless_zero,
};
use crate::ffi::handle::{Handle, call, create, destroy, guard, last_error, opaque};
use crate::ffi::{boundary, native_socket, simulate, snw_conditions, snw_datagram, snw_error, transmit};

/// A kind of snw_classic_event that only a client gives: the server has accepted it.
pub const SNW_CLASSIC_CONNECTED: u32 = 6;
/// A kind of snw_classic_event that only a client gives: the last event. `number` is SNW_REASON_REFUSED,
/// _KICKED, _TIMED_OUT, _STUCK, _LEFT or _PROTOCOL. Sets `text`, which names a wait that did not end.
pub const SNW_CLASSIC_DISCONNECTED: u32 = 7;
/// A kind of snw_classic_event that only a client gives: the demo has ended early; `text` says why. The
/// session goes on.
pub const SNW_CLASSIC_RECORDING_FAILED: u32 = 8;

/// What snw_classic_query asks for: an info string with `hostname`, `mapname`, `clients` and so on.
pub const SNW_CLASSIC_QUERY_INFO: u32 = 1;
/// What snw_classic_query asks for: the public info string, then a line for each player: `SCORE PING "NAME"`.
pub const SNW_CLASSIC_QUERY_STATUS: u32 = 2;

/// A bit of `snw_classic_status.flags`: checksum mode, not legacy mode; certain from the first gamestate on.
pub const SNW_CLASSIC_CHECKSUMS: u32 = 1;
/// A bit of `snw_classic_status.flags`: a demo is being written.
pub const SNW_CLASSIC_RECORDING: u32 = 2;

/// One session with a Quake 3 server that has `sv_pure` 0.
pub struct snw_classic_client(Handle<(Client, Lender)>);
opaque!(snw_classic_client, (Client, Lender));

/// A classic client's settings. A first client sets only `address`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct snw_classic_client_config {
    pub size: u32,
    /// None yet.
    pub flags: u32,
    /// The server: "host:port" or "[ipv6]:port". With NULL the engine moves the datagrams and sets the clock.
    pub address: *const c_char,
    /// An info string, or NULL. The library sets `protocol`, `challenge` and `qport`, and has defaults for `name`,
    /// `rate`, `snaps` and `cl_guid`; with those it has at most 890 bytes.
    pub userinfo: *const c_char,
    /// The game's name in the challenge. Default: the server's if it is asked, or else "Quake3Arena".
    pub game: *const c_char,
    /// Default: Quake 3's.
    pub tables: *const snw_classic_tables,
    /// The longest silence, and the longest wait for a step of the join, a snapshot or a command's acknowledgement:
    /// 0.5 s to 30 minutes. Default 30 s.
    pub timeout: i64,
    /// Makes `qport` and the default `cl_guid` the same in every run, for tests. Default: random.
    pub seed: u64,
    /// With 0 the server is asked, and checksum mode is preferred. A number gets the mode that the server has for it.
    pub protocol: u32,
    pub reserved: u32,
}

/// A client's state and running counts.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct snw_classic_status {
    pub size: u32,
    /// An SNW_STATE_ constant. PLAYING: in the game, so that moves count.
    pub state: u32,
    /// SNW_CLASSIC_CHECKSUMS, SNW_CLASSIC_RECORDING.
    pub flags: u32,
    /// -1, not SNW_NONE, before the first gamestate.
    pub slot: i32,
    /// 0 until it is known.
    pub protocol: u32,
    /// The newest snapshot's time plus the time since, in milliseconds; 0 unless playing.
    pub server_time: i32,
    /// Client commands that are not acknowledged yet.
    pub pending_commands: u32,
    pub reserved: u32,
    /// Datagrams that arrived, good or bad.
    pub datagrams: u64,
    /// The bytes of all datagrams that arrived.
    pub bytes: u64,
    /// Datagrams that were damaged, late, repeated or a stranger's, or found 1,024 events unpolled.
    pub dropped: u64,
    /// The server's messages that were never read.
    pub lost: u64,
    /// Valid snapshots.
    pub snapshots: u64,
}

growable!(snw_classic_client_config = 64, snw_classic_status = 72);

/// Starts connecting. A host name is looked up here, which may block. `error` may be NULL. Errors: LIMIT, SCHEMA, SYSTEM.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_classic_client_create(
    config: *const snw_classic_client_config,
    client: *mut *mut snw_classic_client,
    error: *mut snw_error,
) -> i32 {
    // SAFETY: unless null, `config` is readable for its `size`, with live strings and tables; `client` has
    // room for a handle; `error` has room for an `snw_error`.
    unsafe {
        create(client, error, || {
            let given = input(config)?;
            check_flags("flags", given.flags, 0).and_then(|()| check_flags("reserved", given.reserved, 0))?;
            let mut config = ClientConfig {
                address: optional_text("address", given.address)?.map(String::from),
                userinfo: optional_text("userinfo", given.userinfo)?.unwrap_or_default().into(),
                game: optional_text("game", given.game)?.map(String::from),
                tables: tables_at(given.tables)?,
                protocol: given.protocol,
                seed: (given.seed != 0).then_some(given.seed),
                ..ClientConfig::default()
            };
            unless_zero(&mut config.timeout, given.timeout);
            Ok((Client::new(&config)?, Lender::default()))
        })
    }
}

/// Frees a client, or does nothing with NULL. It finishes any demo, and with a socket tells the server.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_classic_client_destroy(client: *mut snw_classic_client) -> i32 {
    // SAFETY: `client` is null or a live handle, which no thread uses after this call.
    unsafe { destroy(client) }
}

/// Copies the code and message of the last call on this client that failed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_classic_client_last_error(
    client: *mut snw_classic_client,
    error: *mut snw_error,
) -> i32 {
    // SAFETY: unless null, `client` is a live handle; `error` has room for an `snw_error`.
    unsafe { last_error(client, error) }
}

/// Receives, sends, and gives the next event: 1 if there is one, else 0. Call it until it gives 0, 20 or more
/// times a second. A map change gives a new SNW_CLASSIC_GAMESTATE, and the client enters the game again by itself.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_classic_client_poll(
    client: *mut snw_classic_client,
    event: *mut snw_classic_event,
) -> i32 {
    // SAFETY: unless null, `client` is a live handle; `event` is writable for its `size`.
    unsafe {
        call(client, |(client, lender)| {
            let output = Output::new(event)?;
            let Some(event) = client.poll() else { return Ok(false) };
            let mut own = |kind, number, text: &str| {
                lender.event(kind, number, [text.as_bytes(), &[], &[], &[]], client.codec())
            };
            output.write(match event {
                Event::Connected => own(SNW_CLASSIC_CONNECTED, 0, ""),
                Event::Disconnected(reason, text) => own(SNW_CLASSIC_DISCONNECTED, reason as i32, &text),
                Event::RecordingFailed(text) => own(SNW_CLASSIC_RECORDING_FAILED, 0, &text),
                Event::Item(item) => lender.item(&item, client.codec()),
            });
            Ok(true)
        })
    }
}

/// Gives the state and counts as of the last message read, which may be ahead of the events.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_classic_client_status(
    client: *mut snw_classic_client,
    status: *mut snw_classic_status,
) -> i32 {
    // SAFETY: unless null, `client` is a live handle; `status` is writable for its `size`.
    unsafe {
        call(client, |(client, _)| {
            let output = Output::new(status)?;
            let status = client.status();
            Ok(output.write(snw_classic_status {
                size: 0,
                state: status.state as u32,
                flags: (u32::from(status.checksums) * SNW_CLASSIC_CHECKSUMS)
                    | (u32::from(status.recording) * SNW_CLASSIC_RECORDING),
                slot: status.slot.unwrap_or(-1),
                protocol: status.protocol,
                server_time: status.server_time.unwrap_or(0),
                pending_commands: status.pending_commands as u32,
                reserved: 0,
                datagrams: status.datagrams,
                bytes: status.bytes,
                dropped: status.dropped,
                lost: status.lost,
                snapshots: status.snapshots,
            }))
        })
    }
}

/// Sends a user command (snw_q3_command, or the tables' own) with the server's time in place of its own. Returns 1,
/// or 0 if it is ignored because the client is not playing. Up to 125 messages go out a second, each with the
/// newest 32 moves at most. Errors: STATE (the session is over).
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_classic_client_move(
    client: *mut snw_classic_client,
    command: *const c_void,
) -> i32 {
    // SAFETY: unless null, `client` is a live handle; `command` is a whole command of the tables' size.
    unsafe {
        call(client, |(client, _)| client.send_move(bytes("command", command, client.codec().command.size)?))
    }
}

/// Queues a reliable command of up to 1,023 bytes, such as `say "hello"`. By default a server ignores a game
/// command within a second of the command before. Errors: LIMIT, FULL (63 are unacknowledged), STATE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_classic_client_command(
    client: *mut snw_classic_client,
    text: *const c_char,
) -> i32 {
    // SAFETY: unless null, `client` is a live handle; `text` ends with a zero.
    unsafe { call(client, |(client, _)| client.command(raw_text("text", text)?)) }
}

/// Copies a config string, as of the last message read, with its zero. Returns its length; with NULL and 0,
/// only that. Errors: LIMIT, BUFFER.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_classic_client_config_string(
    client: *mut snw_classic_client,
    index: u32,
    text: *mut c_char,
    capacity: usize,
) -> i32 {
    // SAFETY: unless null, `client` is a live handle; `text` has `capacity` writable bytes.
    unsafe { call(client, |(client, _)| give_config_string(client.stream(), index, text, capacity)) }
}

/// Records what arrives from now on as a demo, or with NULL finishes that, as the end of the session does. It never
/// replaces a file. Errors: STATE, SYSTEM, LIMIT, FORMAT (the suffix).
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_classic_client_record(
    client: *mut snw_classic_client,
    path: *const c_char,
) -> i32 {
    // SAFETY: unless null, `client` is a live handle; `path` ends with a zero.
    unsafe { call(client, |(client, _)| client.record(optional_text("path", path)?.map(AsRef::as_ref))) }
}

/// Leaves, after delivering the queued commands for up to a second. Poll until SNW_CLASSIC_DISCONNECTED.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_classic_client_disconnect(client: *mut snw_classic_client) -> i32 {
    // SAFETY: `client` is null or a live handle, and the call takes no other pointer.
    unsafe { call(client, |(client, _)| Ok(client.disconnect())) }
}

/// Sleeps until there may be something to poll, or for `most` microseconds, rounded up to milliseconds. Other
/// threads wait meanwhile. Errors: STATE (no socket).
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_classic_client_wait(client: *mut snw_classic_client, most: i64) -> i32 {
    // SAFETY: `client` is null or a live handle, and the call takes no other pointer.
    unsafe { call(client, |(client, _)| client.wait(most)) }
}

/// Returns the microseconds that the client may be left alone if no datagram arrives, at most a second.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_classic_client_timeout(client: *mut snw_classic_client) -> i32 {
    // SAFETY: `client` is null or a live handle, and the call takes no other pointer.
    unsafe { call(client, |(client, _)| Ok(client.timeout() as usize)) }
}

/// Gives the socket's descriptor or SOCKET, for the engine's own select. Do not read or close it. Errors:
/// STATE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_classic_client_socket(client: *mut snw_classic_client, socket: *mut i64) -> i32 {
    // SAFETY: unless null, `client` is a live handle; `socket` has room for one `i64`.
    unsafe { call(client, |(client, _)| store("socket", socket, native_socket(&client.0)?)) }
}

/// For an engine's own transport: sets the link's clock, which may start anywhere but never goes back.
/// Errors: STATE (the client has an address).
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_classic_client_set_clock(client: *mut snw_classic_client, now: i64) -> i32 {
    // SAFETY: `client` is null or a live handle, and the call takes no other pointer.
    unsafe { call(client, |(client, _)| client.set_clock(now)) }
}

/// For an engine's own transport: hands over a datagram from the server. A bad one is dropped and counted,
/// and is no error. Errors: STATE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_classic_client_receive(
    client: *mut snw_classic_client,
    data: *const c_void,
    length: usize,
) -> i32 {
    // SAFETY: unless null, `client` is a live handle; `data` has `length` readable bytes.
    unsafe { call(client, |(client, _)| client.receive(bytes("data", data, length)?)) }
}

/// For an engine's own transport: gives the next datagram to send: 1 if there is one, else 0. Call it until
/// it gives 0 once a frame, and whenever the timeout has passed. Errors: STATE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_classic_client_transmit(
    client: *mut snw_classic_client,
    datagram: *mut snw_datagram,
) -> i32 {
    // SAFETY: unless null, `client` is a live handle; `datagram` is writable for its `size`.
    unsafe { call(client, |(client, _)| transmit(&mut client.0, datagram)) }
}

/// Puts a simulated link on both directions, with either kind of transport; NULL makes it perfect again. Up
/// to 65,536 datagrams are under way in each direction.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_classic_client_simulate(
    client: *mut snw_classic_client,
    conditions: *const snw_conditions,
) -> i32 {
    // SAFETY: unless null, `client` is a live handle; `conditions` is readable for its `size`.
    unsafe { call(client, |(client, _)| simulate(&mut client.0, conditions)) }
}

/// Asks a server without joining it, and blocks for up to `timeout`, at most 60 s. Copies the answer with its zero,
/// and returns its length. It is ASCII, with any control characters that the server sent. `error` may be NULL.
/// Errors: NOT_FOUND (no answer), BUFFER (never with 16 KiB), SYSTEM.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_classic_query(
    address: *const c_char,
    timeout: i64,
    what: u32,
    text: *mut c_char,
    capacity: usize,
    error: *mut snw_error,
) -> i32 {
    // SAFETY: unless null, `address` ends with a zero; `text` has `capacity` writable bytes; `error` has room
    // for an `snw_error`. `address` is done with before `text` is written.
    unsafe {
        guard(error, || {
            let what = match what {
                SNW_CLASSIC_QUERY_INFO => Query::Info,
                SNW_CLASSIC_QUERY_STATUS => Query::Status,
                _ => return Err(error!(Argument, "there is no query {what}")),
            };
            let buffer = Buffer::new("text", text.cast(), capacity)?;
            let (answer, _) = query(boundary::text("address", address)?, what, timeout)?;
            buffer.give((answer + "\0").as_bytes()).map(|length| length - 1)
        })
    }
}
