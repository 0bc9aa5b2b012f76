//! Server keys and content digests.

use std::ffi::{c_char, c_void};

use super::basics::snw_error;
use super::boundary::{bytes, load, store, text};
use super::endpoints::snw_server;
use super::handle::{call, guard};
use crate::error::{Result, error};
use crate::{Content, ServerKey};

/// The bytes of a secret or public key.
pub const SNW_KEY_BYTES: usize = 32;

/// # Safety
/// `key` is null or points at SNW_KEY_BYTES bytes.
pub(super) unsafe fn optional_key(key: *const u8) -> Result<Option<[u8; SNW_KEY_BYTES]>> {
    // SAFETY: `key` is not null here, so it has SNW_KEY_BYTES bytes, which need no alignment.
    (!key.is_null()).then(|| unsafe { load("the key", key.cast()) }).transpose()
}

/// # Safety
/// `out` is null or has room for SNW_KEY_BYTES.
unsafe fn give(name: &str, out: *mut u8, key: &[u8; SNW_KEY_BYTES]) -> Result<()> {
    // SAFETY: `out` is null or has room for a key, and an array of bytes needs no alignment.
    unsafe { store(name, out.cast(), *key) }
}

/// # Safety
/// `secret_key` is null or points at SNW_KEY_BYTES.
unsafe fn key_at(secret_key: *const u8) -> Result<ServerKey> {
    // SAFETY: `secret_key` is null or has SNW_KEY_BYTES bytes, which are copied.
    unsafe { optional_key(secret_key) }?
        .map(ServerKey::from_secret)
        .ok_or_else(|| error!(Argument, "secret_key is null"))
}

/// Makes a secret key of SNW_KEY_BYTES, for `snw_server_config.secret_key`. Errors: SYSTEM.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_key_generate(secret_key: *mut u8) -> i32 {
    // SAFETY: unless null, `secret_key` has room for SNW_KEY_BYTES bytes.
    unsafe { guard(std::ptr::null_mut(), || give("secret_key", secret_key, ServerKey::generate()?.secret())) }
}

/// Derives the public key, which clients pin as `snw_client_config.server_key`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_key_public(secret_key: *const u8, public_key: *mut u8) -> i32 {
    // SAFETY: unless null, `secret_key` has SNW_KEY_BYTES bytes; `public_key` has room for SNW_KEY_BYTES
    // bytes.
    unsafe { guard(std::ptr::null_mut(), || give("public_key", public_key, key_at(secret_key)?.public())) }
}

/// Writes a key to a new text file, which on Unix only its owner can read. It never replaces a file.
/// `error` may be NULL. Errors: SYSTEM.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_key_save(
    path: *const c_char,
    secret_key: *const u8,
    error: *mut snw_error,
) -> i32 {
    // SAFETY: unless null, `path` ends with a zero; `secret_key` has SNW_KEY_BYTES bytes; `error` has room
    // for an `snw_error`.
    unsafe { guard(error, || key_at(secret_key)?.save(text("path", path)?.as_ref())) }
}

/// Reads a key file. `error` may be NULL. Errors: SYSTEM, FORMAT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_key_load(
    path: *const c_char,
    secret_key: *mut u8,
    error: *mut snw_error,
) -> i32 {
    // SAFETY: unless null, `path` ends with a zero; `secret_key` has room for SNW_KEY_BYTES bytes; `error`
    // has room for an `snw_error`.
    unsafe {
        guard(error, || {
            give("secret_key", secret_key, ServerKey::load(text("path", path)?.as_ref())?.secret())
        })
    }
}

/// Copies the public key of a running server. Errors: STATE (plaintext).
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_public_key(server: *mut snw_server, public_key: *mut u8) -> i32 {
    // SAFETY: unless null, `server` is a live handle; `public_key` has room for SNW_KEY_BYTES bytes.
    unsafe {
        call(server, |server| {
            give(
                "public_key",
                public_key,
                server.public_key().ok_or_else(|| error!(State, "a plaintext server has no key"))?,
            )
        })
    }
}

/// Writes the 32 bytes of the BLAKE2s digest of `data`, for `snw_content.digest`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_digest(data: *const c_void, length: usize, digest: *mut u8) -> i32 {
    // SAFETY: unless null, `data` has `length` readable bytes; `digest` has room for 32 bytes.
    unsafe {
        guard(std::ptr::null_mut(), || {
            give("digest", digest, &Content::digest_of(bytes("data", data, length)?))
        })
    }
}
