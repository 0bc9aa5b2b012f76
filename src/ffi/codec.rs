//! The delta codec by itself.

use std::ffi::c_void;

use super::basics::snw_error;
use super::boundary::{Buffer, bytes, bytes_mut, input, optional_bytes};
use super::handle::{Handle, call, create, destroy, last_error, opaque};
use super::schema::snw_type;
use crate::Codec;
use crate::error::ensure;

/// Codes one struct against another, for engines that keep their own transport and loop.
pub struct snw_codec(Handle<Codec>);
opaque!(snw_codec, Codec);

/// Makes a codec for all the fields of a type, with the built-in tables. `error` may be NULL. Errors: SCHEMA, VALUE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_codec_create(
    r#type: *const snw_type,
    codec: *mut *mut snw_codec,
    error: *mut snw_error,
) -> i32 {
    // SAFETY: unless null, `type` is readable for its `size`, with a live name, fields and defaults; `codec`
    // has room for a handle; `error` has room for an `snw_error`.
    unsafe { create(codec, error, || Codec::new(&input(r#type)?.to_type()?)) }
}

/// Frees a codec, or does nothing with NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_codec_destroy(codec: *mut snw_codec) -> i32 {
    // SAFETY: `codec` is null or a live handle, which no thread uses after this call.
    unsafe { destroy(codec) }
}

/// Copies the code and message of the last call on this codec that failed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_codec_last_error(codec: *mut snw_codec, error: *mut snw_error) -> i32 {
    // SAFETY: unless null, `codec` is a live handle; `error` has room for an `snw_error`.
    unsafe { last_error(codec, error) }
}

/// Returns the most bytes that snw_codec_encode writes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_codec_max_bytes(codec: *mut snw_codec) -> i32 {
    // SAFETY: `codec` is null or a live handle, and the call takes no other pointer.
    unsafe { call(codec, |codec| Ok(codec.max_bytes())) }
}

/// Codes `state` against `baseline`, which is `elapsed` older, or against the defaults if that is NULL.
/// Both hold `size` bytes. Returns the bytes written to `data`. Errors: VALUE, BUFFER.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_codec_encode(
    codec: *mut snw_codec,
    baseline: *const c_void,
    state: *const c_void,
    size: usize,
    elapsed: i64,
    data: *mut c_void,
    capacity: usize,
) -> i32 {
    // SAFETY: unless null, `codec` is a live handle; `baseline` has `size` readable bytes; `state` has `size`
    // readable bytes; `data` has `capacity` writable bytes. The inputs are done with before `data` is
    // written.
    unsafe {
        call(codec, |codec| {
            let coded = codec.encode(
                optional_bytes("baseline", baseline, size)?,
                bytes("state", state, size)?,
                elapsed,
            )?;
            Buffer::new("data", data.cast(), capacity.min(coded.len()))?.give(coded)
        })
    }
}

/// Undoes snw_codec_encode, given the same baseline and elapsed time; `state` may be the baseline itself.
/// Returns the bytes used. They have no checksum: damaged ones may decode to other values. Errors: FORMAT, VALUE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_codec_decode(
    codec: *mut snw_codec,
    baseline: *const c_void,
    state: *mut c_void,
    size: usize,
    elapsed: i64,
    data: *const c_void,
    length: usize,
) -> i32 {
    // SAFETY: unless null, `codec` is a live handle; `baseline` has `size` readable bytes; `state` has `size`
    // writable bytes; `data` has `length` readable bytes. The inputs are done with before `state` is
    // borrowed.
    unsafe {
        call(codec, |codec| {
            ensure!(
                size >= codec.state_size(),
                Argument,
                "the type has {} bytes, not {size}",
                codec.state_size()
            );
            let used = codec.unpack(
                optional_bytes("baseline", baseline, size)?,
                bytes("data", data, length)?,
                elapsed,
            )?;
            codec.unpacked(bytes_mut("state", state, size)?);
            Ok(used)
        })
    }
}
