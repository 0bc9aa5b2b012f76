//! Addresses.

use std::ffi::c_char;

use super::boundary::{Buffer, load, store, text};
use super::handle::guard;
use crate::Address;
use crate::error::{Result, ensure, error};

/// Room for any address as text, with its zero.
pub const SNW_ADDRESS_TEXT: usize = 64;

/// Names a peer: the first `length` bytes count. An engine's own transport puts any bytes there, such as
/// a platform's user id. This struct never grows.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct snw_address {
    pub length: u8,
    pub bytes: [u8; 31],
}

impl From<Address> for snw_address {
    fn from(address: Address) -> Self {
        let (length, bytes) = address.parts();
        Self { length, bytes }
    }
}

/// # Safety
/// `address` is null or readable.
#[inline]
pub(super) unsafe fn address_at(address: *const snw_address) -> Result<Address> {
    // SAFETY: `address` is null or a whole `snw_address`, whose bytes past `length` may be unset.
    let address = unsafe { load("the address", address) }?;
    Address::new(
        address
            .bytes
            .get(..address.length.into())
            .ok_or_else(|| error!(Argument, "an address has at most 31 bytes"))?,
    )
}

/// Parses "1.2.3.4:port", "[ipv6]:port" or "[ipv6%interface]:port". It looks up no host names. The interface is an
/// index, or on Unix also a name. Errors: ARGUMENT (also for an unknown interface), SYSTEM.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_address_parse(string: *const c_char, address: *mut snw_address) -> i32 {
    // SAFETY: unless null, `string` ends with a zero; `address` has room for an `snw_address`.
    unsafe {
        guard(std::ptr::null_mut(), || {
            let parsed: Address = text("string", string)?.parse()?;
            store("address", address, parsed.into())
        })
    }
}

/// Writes an IP address as snw_address_parse reads it, and any other in hexadecimal. Returns the length.
/// Errors: BUFFER (never with SNW_ADDRESS_TEXT bytes).
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_address_format(
    address: *const snw_address,
    string: *mut c_char,
    capacity: usize,
) -> i32 {
    // SAFETY: unless null, `address` is an `snw_address`; `string` has `capacity` writable bytes.
    unsafe {
        guard(std::ptr::null_mut(), || {
            let formatted = address_at(address)?.to_string();
            ensure!(formatted.len() < capacity.min(SNW_ADDRESS_TEXT), Buffer, "the address does not fit");
            let length = formatted.len();
            Buffer::new("string", string.cast(), length + 1)?.give((formatted + "\0").as_bytes())?;
            Ok(length)
        })
    }
}
