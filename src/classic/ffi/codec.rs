//! The codec, over messages in the caller's buffers.

use std::ffi::{c_char, c_void};
use std::ptr::slice_from_raw_parts;

use crate::classic::message::LONGEST_MESSAGE;
use crate::classic::{Codec, MAX_LONG_STRING, MessageReader, MessageWriter, Tables, compress, decompress};
use crate::error::{Result, ensure};
use crate::ffi::boundary::{
    Buffer, array, bytes, check_flags, freeze, growable, input, load, optional_bytes, raw_text, store,
    unless_zero,
};
use crate::ffi::handle::{Handle, call, create, destroy, guard, last_error, opaque};
use crate::ffi::{snw_error, snw_type};
use crate::settings::check_range;

/// A flag for writing an entity: it is written even if it equals its base.
pub const SNW_CLASSIC_FORCE: u32 = 1;

/// Codes structs as id Tech 3 does, bit for bit. A read copies the base's unregistered bytes too.
pub struct snw_classic_codec(Handle<Coder>);
opaque!(snw_classic_codec, Coder);

/// A codec with room to work in, so that a call that fails changes nothing.
pub struct Coder {
    codec: Codec,
    message: MessageWriter,
    states: Vec<u8>,
}

/// A fork's structs, with their fields in wire order. Of a field's hints only `bits` counts, and a signed one
/// is sign-extended. NULL, for the whole or for one type, means Quake 3's.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct snw_classic_tables {
    pub size: u32,
    /// The width of an entity's number, 1 to 16. The highest number ends a list. Default 10.
    pub number_bits: u32,
    /// The entity's type. Its first four bytes are its number. Up to 255 fields, each one SNW_F32, SNW_I32 or
    /// SNW_U32.
    pub entity: *const snw_type,
    /// The player's type. Up to 255 fields, each one SNW_F32, SNW_I32 or SNW_U32, and after them any arrays
    /// of up to 32 integers.
    pub player: *const snw_type,
    /// The user command's type. The first field is the time, of 32 bits. Each other is one integer of up to
    /// 32.
    pub command: *const snw_type,
}

growable!(snw_classic_tables = 32);

/// A message in the caller's buffer, and how far it has been written or read. This struct never grows.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct snw_classic_message {
    pub data: *mut c_void,
    /// The room for writing, or the bytes to read; less than 128 KiB.
    pub length: usize,
    /// Start it at 0. A written message has `bits / 8 + 1` bytes.
    pub bits: usize,
}

/// # Safety
/// `tables` is null, or it and its pointers are as the header says.
pub(super) unsafe fn tables_at(tables: *const snw_classic_tables) -> Result<Tables> {
    let mut resolved = Tables::default();
    if !tables.is_null() {
        // SAFETY: `tables` is not null here, so it is readable for its `size`.
        let given = unsafe { input(tables) }?;
        unless_zero(&mut resolved.number_bits, given.number_bits);
        let Tables { entity, player, command, .. } = &mut resolved;
        for (own, given) in [(entity, given.entity), (player, given.player), (command, given.command)] {
            if !given.is_null() {
                // SAFETY: `given` is not null here, so it is an `snw_type` with a live name, fields and
                // defaults.
                *own = unsafe { input(given)?.to_type() }?;
            }
        }
    }
    Ok(resolved)
}

/// # Safety
/// `message` is null or points at such a struct.
unsafe fn message_at(message: *const snw_classic_message) -> Result<snw_classic_message> {
    // SAFETY: `message` is null or a whole struct. It is copied, so it may lie beside any other argument.
    let message = unsafe { load("message", message) }?;
    ensure!(
        message.length < LONGEST_MESSAGE && message.bits <= 8 * message.length,
        Argument,
        "the message has 128 KiB or more, or its bits lie past its length"
    );
    Ok(message)
}

/// # Safety
/// Unless null, `codec` is a live handle, and `message` is writable with `length` bytes of `data`.
#[inline]
unsafe fn append(
    codec: *mut snw_classic_codec,
    message: *mut snw_classic_message,
    write: impl FnOnce(&Codec, &mut MessageWriter) -> Result<()>,
) -> i32 {
    // SAFETY: `codec` is null or live. `message_at` has checked `message` before it is written, and that its `bits`
    // lie within the `length` bytes of `data`. Those are read only as far as they have been written.
    unsafe {
        call(codec, |coder| {
            let snw_classic_message { data, length, bits } = message_at(message)?;
            let start = bits / 8;
            let partial = bits % 8;
            let first = if partial == 0 { 0 } else { bytes("data", data, start + 1)?[start] };
            coder.message.restart(first, partial);
            write(&coder.codec, &mut coder.message)?;
            let written = coder.message.bytes()?;
            Buffer::new("data", data.cast(), length)?.skip(start).give(written)?;
            (*message).bits = 8 * start + coder.message.bit_length();
            Ok(())
        })
    }
}

/// # Safety
/// Unless null, `codec` is a live handle, and `message` is writable with `length` bytes of `data`.
#[inline]
unsafe fn consume(
    codec: *mut snw_classic_codec,
    message: *mut snw_classic_message,
    read: impl FnOnce(&mut Coder, &mut MessageReader<'_>) -> Result<usize>,
) -> i32 {
    // SAFETY: `codec` is null or live. `message_at` has checked `message` before it is written. `data` has `length`
    // readable bytes, and every `read` is done with them before it writes an output.
    unsafe {
        call(codec, |coder| {
            let snw_classic_message { data, length, bits } = message_at(message)?;
            let mut reader = MessageReader::new(bytes("data", data, length)?);
            reader.0.skip(bits as u32);
            let result = read(coder, &mut reader)?;
            (*message).bits = reader.bit_position();
            Ok(result)
        })
    }
}

impl Coder {
    /// Runs `read` on a copy of `from`, and stores that in `to` if it says so.
    ///
    /// # Safety
    /// `from` is null or readable, and `to` writable, for `size` bytes.
    #[inline]
    unsafe fn change(
        &mut self,
        from: *const c_void,
        to: *mut c_void,
        size: usize,
        read: impl FnOnce(&Codec, &mut [u8]) -> Result<bool>,
    ) -> Result<usize> {
        ensure!(!to.is_null(), Argument, "to is null");
        // SAFETY: `from` and `to` have `size` bytes. `from` is copied before `to` is written, so they may be the same.
        unsafe {
            optional_bytes("from", from, size)?
                .unwrap_or(&self.codec.zeros[..size])
                .clone_into(&mut self.states);
            let stands = read(&self.codec, &mut self.states)?;
            if stands {
                Buffer::new("to", to.cast(), size)?.give(&self.states)?;
            }
            Ok(stands.into())
        }
    }
}

/// A null among them gives a state that is too short.
///
/// # Safety
/// `list` holds `count` pointers, each null or to `size` readable bytes.
unsafe fn states_at<'a>(
    name: &'static str,
    list: *const *const c_void,
    count: usize,
    size: usize,
) -> Result<impl Iterator<Item = &'a [u8]>> {
    let state = move |&at: &*const c_void| {
        freeze(at);
        // SAFETY: `at` is null or has `size` readable bytes, which are frozen.
        unsafe { slice_from_raw_parts(at.cast(), size).as_ref() }.unwrap_or_default()
    };
    // SAFETY: `list` is null or has `count` pointers, which nothing changes during the call.
    Ok(unsafe { array(name, list, count) }?.iter().map(state))
}

/// # Safety
/// `baselines` is null or holds a struct for every number of an entity.
unsafe fn baselines_at<'a>(
    codec: &Codec,
    baselines: *const c_void,
) -> Result<impl Fn(u32) -> Option<&'a [u8]> + use<'a>> {
    let size = codec.entity.size;
    // SAFETY: `baselines` is null or has a struct of `size` bytes for each number below the end marker.
    let all = unsafe { optional_bytes("baselines", baselines, size * codec.end_number() as usize) }?;
    Ok(move |number: u32| all?.get(number as usize * size..)?.get(..size))
}

/// Makes a codec for a fork's tables, or with NULL for Quake 3's. `error` may be NULL. Errors: SCHEMA.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_classic_codec_create(
    tables: *const snw_classic_tables,
    codec: *mut *mut snw_classic_codec,
    error: *mut snw_error,
) -> i32 {
    // SAFETY: unless null, `tables` is readable for its `size`, with live types; `codec` has room for a
    // handle; `error` has room for an `snw_error`.
    unsafe {
        create(codec, error, || {
            Ok(Coder {
                codec: Codec::new(&tables_at(tables)?)?,
                message: MessageWriter::with_limit(LONGEST_MESSAGE),
                states: Vec::new(),
            })
        })
    }
}

/// Frees a codec, or does nothing with NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_classic_codec_destroy(codec: *mut snw_classic_codec) -> i32 {
    // SAFETY: `codec` is null or a live handle, which no thread uses after this call.
    unsafe { destroy(codec) }
}

/// Copies the code and message of the last call on this codec that failed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_classic_codec_last_error(
    codec: *mut snw_classic_codec,
    error: *mut snw_error,
) -> i32 {
    // SAFETY: unless null, `codec` is a live handle; `error` has room for an `snw_error`.
    unsafe { last_error(codec, error) }
}

/// Writes the low `bits` of a value, 1 to 32. Errors: BUFFER.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_classic_codec_write_value(
    codec: *mut snw_classic_codec,
    message: *mut snw_classic_message,
    value: u32,
    bits: u32,
) -> i32 {
    // SAFETY: unless null, `codec` is a live handle; `message` is writable, with `length` bytes of `data`.
    unsafe {
        append(codec, message, |_, writer| {
            check_range("bits", bits, 1..=32).map(|()| writer.value(value, bits))
        })
    }
}

/// Reads a value of `bits` bits, 1 to 32, with no sign extension. Errors: FORMAT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_classic_codec_read_value(
    codec: *mut snw_classic_codec,
    message: *mut snw_classic_message,
    value: *mut u32,
    bits: u32,
) -> i32 {
    // SAFETY: unless null, `codec` is a live handle; `message` is writable, with `length` bytes of `data`;
    // `value` has room for one `u32`.
    unsafe {
        consume(codec, message, |_, reader| {
            check_range("bits", bits, 1..=32)?;
            store("value", value, reader.value(bits)?)?;
            Ok(0)
        })
    }
}

/// Writes a string of any bytes; `%` and those above 127 become `.`. The original reads up to 1,023, or 8,191
/// in a gamestate. Errors: LIMIT, BUFFER.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_classic_codec_write_string(
    codec: *mut snw_classic_codec,
    message: *mut snw_classic_message,
    text: *const c_char,
) -> i32 {
    // SAFETY: unless null, `codec` is a live handle; `message` is writable, with `length` bytes of `data`;
    // `text` ends with a zero.
    unsafe { append(codec, message, |_, writer| writer.string(raw_text("text", text)?, MAX_LONG_STRING)) }
}

/// Reads a string into `text` with its zero, and returns its length. Errors: FORMAT, BUFFER.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_classic_codec_read_string(
    codec: *mut snw_classic_codec,
    message: *mut snw_classic_message,
    text: *mut c_char,
    capacity: usize,
) -> i32 {
    // SAFETY: unless null, `codec` is a live handle; `message` is writable, with `length` bytes of `data`;
    // `text` has `capacity` writable bytes.
    unsafe {
        consume(codec, message, |_, reader| {
            let read = reader.string(MAX_LONG_STRING)? + "\0";
            Ok(Buffer::new("text", text.cast(), capacity)?.give(read.as_bytes())? - 1)
        })
    }
}

/// Writes an entity's number and its delta against `from`, or against zeros if that is NULL. With `to` NULL
/// it writes that `from` is gone. `flags`: SNW_CLASSIC_FORCE. Errors: VALUE (the number), BUFFER.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_classic_codec_write_entity(
    codec: *mut snw_classic_codec,
    message: *mut snw_classic_message,
    from: *const c_void,
    to: *const c_void,
    flags: u32,
) -> i32 {
    // SAFETY: unless null, `codec` is a live handle; `message` is writable, with `length` bytes of `data`;
    // `from` is a whole entity struct; `to` is a whole entity struct.
    unsafe {
        append(codec, message, |codec, writer| {
            let size = codec.entity.size;
            check_flags("flags", flags, SNW_CLASSIC_FORCE)?;
            match optional_bytes("to", to, size)? {
                Some(to) => codec.write_entity(writer, optional_bytes("from", from, size)?, to, flags != 0),
                None => codec.write_removal(writer, bytes("from", from, size)?),
            }
        })
    }
}

/// Reads the delta after an entity's `number`, which is a value of `number_bits`. Returns 1, or 0 for a
/// removal, which leaves `to` alone. A NULL `from` is zeros, and `to` may be `from`. Errors: FORMAT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_classic_codec_read_entity(
    codec: *mut snw_classic_codec,
    message: *mut snw_classic_message,
    number: u32,
    from: *const c_void,
    to: *mut c_void,
) -> i32 {
    // SAFETY: unless null, `codec` is a live handle; `message` is writable, with `length` bytes of `data`;
    // `from` is a whole entity struct; `to` has room for a whole entity struct.
    unsafe {
        consume(codec, message, |coder, reader| {
            coder.change(from, to, coder.codec.entity.size, |codec, state| {
                codec.read_entity(reader, number, state)
            })
        })
    }
}

/// Writes a snapshot's list and its end. `from` and `to` point at entities in rising order of number.
/// `baselines` is NULL for zeros, or an array with a struct for every number. Errors: VALUE, BUFFER.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_classic_codec_write_entities(
    codec: *mut snw_classic_codec,
    message: *mut snw_classic_message,
    from: *const *const c_void,
    from_count: usize,
    to: *const *const c_void,
    to_count: usize,
    baselines: *const c_void,
) -> i32 {
    // SAFETY: unless null, `codec` is a live handle; `message` is writable, with `length` bytes of `data`;
    // `from` has `from_count` pointers to entity structs; `to` has `to_count` pointers to entity structs;
    // `baselines` has a struct for every entity number.
    unsafe {
        append(codec, message, |codec, writer| {
            let size = codec.entity.size;
            codec.write_entities(
                writer,
                states_at("from", from, from_count, size)?,
                states_at("to", to, to_count, size)?,
                &baselines_at(codec, baselines)?,
            )
        })
    }
}

/// Reads a snapshot's list of entities into an array of `capacity` structs, unchanged ones included, and
/// returns their count. `from` points at the base's entities in rising order of number, and `to` may hold
/// them. `baselines` is NULL for zeros, or an array with a struct for every number. Errors: FORMAT, BUFFER
/// (they exceed `capacity`).
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_classic_codec_read_entities(
    codec: *mut snw_classic_codec,
    message: *mut snw_classic_message,
    from: *const *const c_void,
    from_count: usize,
    to: *mut c_void,
    capacity: usize,
    baselines: *const c_void,
) -> i32 {
    // SAFETY: unless null, `codec` is a live handle; `message` is writable, with `length` bytes of `data`;
    // `from` has `from_count` pointers to entity structs; `to` has room for `capacity` of them, and is
    // written last; `baselines` has a struct for every entity number.
    unsafe {
        consume(codec, message, |Coder { codec, states, .. }, reader| {
            let size = codec.entity.size;
            codec.read_entities(
                reader,
                states_at("from", from, from_count, size)?,
                &baselines_at(codec, baselines)?,
                states,
            )?;
            Ok(Buffer::new("to", to.cast(), capacity.saturating_mul(size))?.give(states)? / size)
        })
    }
}

/// Writes a player's delta against `from`, or against zeros if that is NULL. Errors: BUFFER.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_classic_codec_write_player(
    codec: *mut snw_classic_codec,
    message: *mut snw_classic_message,
    from: *const c_void,
    to: *const c_void,
) -> i32 {
    // SAFETY: unless null, `codec` is a live handle; `message` is writable, with `length` bytes of `data`;
    // `from` is a whole player struct; `to` is a whole player struct.
    unsafe {
        append(codec, message, |codec, writer| {
            codec.write_player(
                writer,
                optional_bytes("from", from, codec.player.size)?,
                bytes("to", to, codec.player.size)?,
            )
        })
    }
}

/// Reads a player's delta into `to`. A NULL `from` is zeros, and `to` may be `from`. Errors: FORMAT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_classic_codec_read_player(
    codec: *mut snw_classic_codec,
    message: *mut snw_classic_message,
    from: *const c_void,
    to: *mut c_void,
) -> i32 {
    // SAFETY: unless null, `codec` is a live handle; `message` is writable, with `length` bytes of `data`;
    // `from` is a whole player struct; `to` has room for a whole player struct.
    unsafe {
        consume(codec, message, |coder, reader| {
            let read = |codec: &Codec, state: &mut [u8]| codec.read_player(reader, state).map(|()| true);
            coder.change(from, to, coder.codec.player.size, read).map(|_| 0)
        })
    }
}

/// Writes a user command's delta against `from`, or against zeros if that is NULL, scrambled with `key`.
/// Errors: BUFFER.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_classic_codec_write_command(
    codec: *mut snw_classic_codec,
    message: *mut snw_classic_message,
    key: u32,
    from: *const c_void,
    to: *const c_void,
) -> i32 {
    // SAFETY: unless null, `codec` is a live handle; `message` is writable, with `length` bytes of `data`;
    // `from` is a whole command struct; `to` is a whole command struct.
    unsafe {
        append(codec, message, |codec, writer| {
            codec.write_command(
                writer,
                key,
                optional_bytes("from", from, codec.command.size)?,
                bytes("to", to, codec.command.size)?,
            )
        })
    }
}

/// Reads a user command's delta, scrambled with `key`, into `to`. A NULL `from` is zeros, and `to` may be
/// `from`. Errors: FORMAT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_classic_codec_read_command(
    codec: *mut snw_classic_codec,
    message: *mut snw_classic_message,
    key: u32,
    from: *const c_void,
    to: *mut c_void,
) -> i32 {
    // SAFETY: unless null, `codec` is a live handle; `message` is writable, with `length` bytes of `data`;
    // `from` is a whole command struct; `to` has room for a whole command struct.
    unsafe {
        consume(codec, message, |coder, reader| {
            let read = |codec: &Codec, to: &mut [u8]| codec.read_command(reader, key, to).map(|()| true);
            coder.change(from, to, coder.codec.command.size, read).map(|_| 0)
        })
    }
}

/// Codes up to 65,535 bytes with the connect packet's adaptive Huffman code. Returns the length. Errors: LIMIT, BUFFER.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_classic_compress(
    data: *const c_void,
    length: usize,
    coded: *mut c_void,
    capacity: usize,
) -> i32 {
    // SAFETY: unless null, `data` has `length` readable bytes; `coded` has `capacity` writable bytes.
    unsafe {
        guard(std::ptr::null_mut(), || {
            let result = compress(bytes("data", data, length)?)?;
            Buffer::new("coded", coded.cast(), capacity)?.give(&result)
        })
    }
}

/// Decodes bytes in the connect packet's adaptive Huffman code, and returns their length. Errors: FORMAT,
/// BUFFER.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_classic_decompress(
    coded: *const c_void,
    length: usize,
    data: *mut c_void,
    capacity: usize,
) -> i32 {
    // SAFETY: unless null, `coded` has `length` readable bytes; `data` has `capacity` writable bytes.
    unsafe {
        guard(std::ptr::null_mut(), || {
            let result = decompress(bytes("coded", coded, length)?)?;
            Buffer::new("data", data.cast(), capacity)?.give(&result)
        })
    }
}
