//! Version, results and errors.

use std::ffi::c_char;

/// The version of this header: major * 10000 + minor * 100 + patch.
pub const SNW_VERSION: u32 = 10100;

/// A result: success.
pub const SNW_OK: i32 = 0;
/// A result: an argument is null, out of range or inconsistent.
pub const SNW_ERROR_ARGUMENT: i32 = -1;
/// A result: the call does not suit the handle's present state.
pub const SNW_ERROR_STATE: i32 = -2;
/// A result: a type or field table is invalid.
pub const SNW_ERROR_SCHEMA: i32 = -3;
/// A result: a value does not fit its field.
pub const SNW_ERROR_VALUE: i32 = -4;
/// A result: no such entity, client or key.
pub const SNW_ERROR_NOT_FOUND: i32 = -5;
/// A result: a queue is full for now; try again later.
pub const SNW_ERROR_FULL: i32 = -6;
/// A result: a stated limit would be exceeded.
pub const SNW_ERROR_LIMIT: i32 = -7;
/// A result: the caller's buffer is too small.
pub const SNW_ERROR_BUFFER: i32 = -8;
/// A result: bytes or a file are damaged or of another format.
pub const SNW_ERROR_FORMAT: i32 = -9;
/// A result: the operating system refused.
pub const SNW_ERROR_SYSTEM: i32 = -10;
/// A result: the engine's hook reported a failure.
pub const SNW_ERROR_HOOK: i32 = -11;
/// A result: a hook called into the handle that is running it.
pub const SNW_ERROR_REENTERED: i32 = -12;
/// A result: a bug in the library. Every later call on the handle fails too, but it can be destroyed.
pub const SNW_ERROR_INTERNAL: i32 = -13;

/// No slot, entity or type.
pub const SNW_NONE: u32 = 4294967295;

/// A result code with its message. This struct never grows.
#[repr(C)]
pub struct snw_error {
    /// SNW_OK or an SNW_ERROR_ code.
    pub code: i32,
    /// Says what went wrong; empty after success.
    pub message: [c_char; 252],
}

/// The SNW_VERSION of the library that is running.
#[unsafe(no_mangle)]
pub extern "C" fn snw_version() -> u32 {
    SNW_VERSION
}

/// A few words for a result code. The string is static.
#[unsafe(no_mangle)]
pub extern "C" fn snw_result_name(result: i32) -> *const c_char {
    let name = match result {
        SNW_OK.. => c"ok",
        SNW_ERROR_ARGUMENT => c"bad argument",
        SNW_ERROR_STATE => c"wrong state",
        SNW_ERROR_SCHEMA => c"bad schema",
        SNW_ERROR_VALUE => c"value does not fit",
        SNW_ERROR_NOT_FOUND => c"not found",
        SNW_ERROR_FULL => c"queue full",
        SNW_ERROR_LIMIT => c"over a limit",
        SNW_ERROR_BUFFER => c"buffer too small",
        SNW_ERROR_FORMAT => c"bad format",
        SNW_ERROR_SYSTEM => c"system error",
        SNW_ERROR_HOOK => c"hook failed",
        SNW_ERROR_REENTERED => c"re-entered",
        SNW_ERROR_INTERNAL => c"internal error",
        _ => c"unknown error",
    };
    name.as_ptr()
}
