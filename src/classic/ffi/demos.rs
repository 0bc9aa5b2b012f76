//! Demos, and the events that they share with a live client.

use std::ffi::{c_char, c_void};

use super::codec::{snw_classic_tables, tables_at};
use crate::aligned::AlignedBytes;
use crate::classic::message::plain_character;
use crate::classic::{CONFIG_STRINGS, Codec, Demo, DemoWriter, Gamestate, Item, Snapshot, Stream};
use crate::error::{Result, ensure};
use crate::ffi::boundary::{
    Buffer, Growable, Output, array, bytes, check_flags, growable, input, raw_text, text,
};
use crate::ffi::handle::{Handle, call, create, destroy, last_error, opaque};
use crate::ffi::snw_error;

/// A kind of snw_classic_event: a level begins. `number` is the client's slot, and `entities` are the
/// baselines.
pub const SNW_CLASSIC_GAMESTATE: u32 = 1;
/// A kind of snw_classic_event: a snapshot. `number` is that of its message. Sets `time`, `flags`, `player`,
/// `entities` and `areas`.
pub const SNW_CLASSIC_SNAPSHOT: u32 = 2;
/// A kind of snw_classic_event: a snapshot of this `time` is lost, because its base is missing.
pub const SNW_CLASSIC_INVALID_SNAPSHOT: u32 = 3;
/// A kind of snw_classic_event: a server command that is no repeat. Sets `number` and `text`.
pub const SNW_CLASSIC_COMMAND: u32 = 4;
/// A kind of snw_classic_event: the server command just polled has changed config string `number` to `text`.
pub const SNW_CLASSIC_CONFIG_STRING: u32 = 5;

/// How many config strings there are.
pub const SNW_CLASSIC_CONFIG_STRINGS: u32 = 1024;

/// Reads a demo.
pub struct snw_classic_demo(Handle<(Demo, Lender)>);
opaque!(snw_classic_demo, (Demo, Lender));

/// Writes a demo.
pub struct snw_classic_writer(Handle<DemoWriter>);
opaque!(snw_classic_writer, DemoWriter);

/// One thing that a server said. Its pointers live until the handle's next poll.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct snw_classic_event {
    pub size: u32,
    /// SNW_CLASSIC_GAMESTATE or a kind after it.
    pub kind: u32,
    pub number: i32,
    /// The server's time in milliseconds.
    pub time: i32,
    /// 1: delayed by the rate. 2: the client is not in the game yet. 4: toggles with each map load or restart.
    pub flags: u32,
    /// The bits that a snapshot's player and entities took.
    pub bits: u32,
    /// ASCII, with any control characters that the server sent; empty if the kind has none.
    pub text: *const c_char,
    pub player: *const c_void,
    /// An array of structs in rising order of number.
    pub entities: *const c_void,
    pub entity_count: usize,
    /// Up to 32 bytes, with a bit set for each hidden area.
    pub areas: *const u8,
    pub area_length: usize,
}

growable!(snw_classic_event = 72);

/// What the last event points at: its text, player, entities and areas.
#[derive(Default)]
pub struct Lender([AlignedBytes; 4]);

impl Lender {
    pub(super) fn event(
        &mut self,
        kind: u32,
        number: i32,
        parts: [&[u8]; 4],
        codec: &Codec,
    ) -> snw_classic_event {
        for (lent, part) in self.0.iter_mut().zip(parts) {
            lent.set(part);
        }
        let [text, player, entities, areas] = self.0.each_ref().map(|lent| lent.get().as_ptr());
        snw_classic_event {
            kind,
            number,
            text: text.cast(),
            player: if parts[1].is_empty() { std::ptr::null() } else { player.cast() },
            entities: entities.cast(),
            entity_count: parts[2].len() / codec.entity.size,
            areas,
            area_length: parts[3].len(),
            ..snw_classic_event::zeroed()
        }
    }

    pub(super) fn item(&mut self, item: &Item, codec: &Codec) -> snw_classic_event {
        let mut event = |kind, number, parts| self.event(kind, number, parts, codec);
        match item {
            Item::Gamestate(gamestate) => {
                event(SNW_CLASSIC_GAMESTATE, gamestate.slot, [&[], &[], &gamestate.baselines, &[]])
            }
            Item::Command(number, text) => {
                event(SNW_CLASSIC_COMMAND, *number, [text.as_bytes(), &[], &[], &[]])
            }
            Item::ConfigString(index, text) => {
                event(SNW_CLASSIC_CONFIG_STRING, (*index).into(), [text.as_bytes(), &[], &[], &[]])
            }
            Item::InvalidSnapshot(time) => {
                snw_classic_event { time: *time, ..event(SNW_CLASSIC_INVALID_SNAPSHOT, 0, [&[]; 4]) }
            }
            Item::Snapshot(snapshot) => snw_classic_event {
                time: snapshot.time,
                flags: snapshot.flags.into(),
                bits: snapshot.bits as u32,
                ..event(
                    SNW_CLASSIC_SNAPSHOT,
                    snapshot.sequence,
                    [&[], &snapshot.player, &snapshot.entities, &snapshot.areas],
                )
            },
        }
    }
}

/// # Safety
/// `text` is null or has `capacity` writable bytes.
pub(super) unsafe fn give_config_string(
    stream: &Stream,
    index: u32,
    text: *mut c_char,
    capacity: usize,
) -> Result<usize> {
    ensure!((index as usize) < CONFIG_STRINGS, Limit, "there is no config string {index}");
    let value = stream.config_string(index as usize);
    if capacity != 0 {
        // SAFETY: `text` is null or has `capacity` writable bytes.
        unsafe { Buffer::new("text", text.cast(), capacity) }?.give(format!("{value}\0").as_bytes())?;
    }
    Ok(value.len())
}

/// Opens a demo of protocol 66 to 71. `tables` and `error` may be NULL. Errors: SYSTEM, SCHEMA, FORMAT (no gamestate at
/// its start; or, with Quake 3's tables, a suffix that names another protocol).
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_classic_demo_create(
    path: *const c_char,
    tables: *const snw_classic_tables,
    demo: *mut *mut snw_classic_demo,
    error: *mut snw_error,
) -> i32 {
    // SAFETY: unless null, `path` ends with a zero; `tables` is readable for its `size`, with live types;
    // `demo` has room for a handle; `error` has room for an `snw_error`.
    unsafe {
        create(demo, error, || {
            Ok((Demo::open(text("path", path)?.as_ref(), &tables_at(tables)?)?, Lender::default()))
        })
    }
}

/// Frees a demo, or does nothing with NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_classic_demo_destroy(demo: *mut snw_classic_demo) -> i32 {
    // SAFETY: `demo` is null or a live handle, which no thread uses after this call.
    unsafe { destroy(demo) }
}

/// Copies the code and message of the last call on this demo that failed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_classic_demo_last_error(
    demo: *mut snw_classic_demo,
    error: *mut snw_error,
) -> i32 {
    // SAFETY: unless null, `demo` is a live handle; `error` has room for an `snw_error`.
    unsafe { last_error(demo, error) }
}

/// Gives the next event: 1 if there is one, or 0 at the end. An error names the place and the cause of a cut or of
/// damage; polling on skips a damaged message. Errors: FORMAT, SYSTEM.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_classic_demo_poll(
    demo: *mut snw_classic_demo,
    event: *mut snw_classic_event,
) -> i32 {
    // SAFETY: unless null, `demo` is a live handle; `event` is writable for its `size`.
    unsafe {
        call(demo, |(demo, lender)| {
            let output = Output::new(event)?;
            Ok(demo.next_item()?.map(|item| output.write(lender.item(&item, demo.codec()))).is_some())
        })
    }
}

/// Copies a config string, as of the last message read, with its zero. Returns its length; with NULL and 0, only
/// that. Errors: LIMIT, BUFFER.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_classic_demo_config_string(
    demo: *mut snw_classic_demo,
    index: u32,
    text: *mut c_char,
    capacity: usize,
) -> i32 {
    // SAFETY: unless null, `demo` is a live handle; `text` has `capacity` writable bytes.
    unsafe { call(demo, |(demo, _)| give_config_string(demo.stream(), index, text, capacity)) }
}

/// Starts a new demo; it never replaces a file. `tables` and `error` may be NULL. Errors: SYSTEM, SCHEMA, FORMAT (the suffix).
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_classic_writer_create(
    path: *const c_char,
    tables: *const snw_classic_tables,
    writer: *mut *mut snw_classic_writer,
    error: *mut snw_error,
) -> i32 {
    // SAFETY: unless null, `path` ends with a zero; `tables` is readable for its `size`, with live types;
    // `writer` has room for a handle; `error` has room for an `snw_error`.
    unsafe { create(writer, error, || DemoWriter::create(text("path", path)?.as_ref(), &tables_at(tables)?)) }
}

/// Writes the end marker and frees a writer, or does nothing with NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_classic_writer_destroy(writer: *mut snw_classic_writer) -> i32 {
    // SAFETY: `writer` is null or a live handle, which no thread uses after this call.
    unsafe { destroy(writer) }
}

/// Copies the code and message of the last call on this writer that failed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_classic_writer_last_error(
    writer: *mut snw_classic_writer,
    error: *mut snw_error,
) -> i32 {
    // SAFETY: unless null, `writer` is a live handle; `error` has room for an `snw_error`.
    unsafe { last_error(writer, error) }
}

/// Begins a level. `config_strings` go by index, and NULL is an empty one; together they have under 16,000
/// bytes. `baselines` is an array of structs in rising order of number. Errors: LIMIT (16 KiB a message),
/// VALUE, STATE, SYSTEM.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_classic_writer_gamestate(
    writer: *mut snw_classic_writer,
    slot: i32,
    config_strings: *const *const c_char,
    string_count: usize,
    baselines: *const c_void,
    baseline_count: usize,
) -> i32 {
    // SAFETY: unless null, `writer` is a live handle; `config_strings` has `string_count` pointers, each null
    // or a string; `baselines` has `baseline_count` entity structs.
    unsafe {
        call(writer, |writer| {
            ensure!(string_count <= CONFIG_STRINGS, Limit, "there are {CONFIG_STRINGS} config strings");
            let plain = |&text| {
                raw_text("", text)
                    .unwrap_or_default()
                    .iter()
                    .map(|&byte| char::from(plain_character(byte)))
                    .collect()
            };
            let config_strings =
                array("config_strings", config_strings, string_count)?.iter().map(plain).collect();
            let baselines =
                bytes("baselines", baselines, baseline_count.saturating_mul(writer.codec().entity.size))?
                    .into();
            writer.gamestate(&Gamestate { config_strings, baselines, slot, feed: 0 })
        })
    }
}

/// Adds a server command of up to 1,023 bytes. A config string changes by `cs INDEX "text"`. Errors: LIMIT
/// (16 KiB a message), VALUE, STATE, SYSTEM.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_classic_writer_command(
    writer: *mut snw_classic_writer,
    text: *const c_char,
) -> i32 {
    // SAFETY: unless null, `writer` is a live handle; `text` ends with a zero.
    unsafe { call(writer, |writer| writer.command(raw_text("text", text)?)) }
}

/// Adds a snapshot, from an event's `time`, `flags`, `player`, `entities` and `areas`. Errors: LIMIT (16 KiB
/// a message), VALUE, STATE, SYSTEM.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_classic_writer_snapshot(
    writer: *mut snw_classic_writer,
    snapshot: *const snw_classic_event,
) -> i32 {
    // SAFETY: unless null, `writer` is a live handle; `snapshot` is readable for its `size`, with a whole
    // player and as many entities and areas as it counts.
    unsafe {
        call(writer, |writer| {
            let given = input(snapshot)?;
            let codec = writer.codec();
            check_flags("flags", given.flags, 0xff)?;
            let snapshot = Snapshot {
                time: given.time,
                flags: given.flags as u8,
                areas: array("areas", given.areas, given.area_length)?.into(),
                player: bytes("player", given.player, codec.player.size)?.into(),
                entities: bytes(
                    "entities",
                    given.entities,
                    given.entity_count.saturating_mul(codec.entity.size),
                )?
                .into(),
                ..Snapshot::default()
            };
            writer.snapshot(&snapshot)
        })
    }
}
