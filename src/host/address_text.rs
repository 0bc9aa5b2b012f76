//! IP addresses as text, where an IPv6 scope may be an interface's name.

#![allow(unsafe_code)]

use std::net::{SocketAddr, SocketAddrV6};
use std::str::FromStr;

use crate::error::{Error, Result, error};
use crate::link::Address;

/// Reads `1.2.3.4:port`, `[ipv6]:port` or `[ipv6%interface]:port`. Any other form gives `None`.
pub(super) fn parse_ip(text: &str) -> Result<Option<SocketAddr>> {
    if let Ok(address) = text.parse() {
        return Ok(Some(address));
    }
    let Some((mut address, name)) = split_scope(text) else { return Ok(None) };
    address.set_scope_id(interface_index(name)?);
    Ok(Some(address.into()))
}

fn split_scope(text: &str) -> Option<(SocketAddrV6, &str)> {
    let (ip, rest) = text.split_once('%')?;
    let (name, port) = rest.rsplit_once(']').filter(|(name, _)| !name.is_empty())?;
    Some((format!("{ip}]{port}").parse().ok()?, name))
}

#[cfg(unix)]
fn interface_index(name: &str) -> Result<u32> {
    let shown = name.escape_debug();
    let unknown = || error!(Argument, "there is no network interface '{shown}'");
    // A C library may cut a long name short, and so find another interface.
    let terminated = std::ffi::CString::new(name).ok().filter(|_| name.len() < libc::IF_NAMESIZE);
    let terminated = terminated.ok_or_else(unknown)?;
    // SAFETY: `terminated` ends with a zero and outlives the call, which only reads it.
    let index = unsafe { libc::if_nametoindex(terminated.as_ptr()) };
    if index != 0 {
        return Ok(index);
    }
    let cause = std::io::Error::last_os_error();
    match cause.raw_os_error() {
        // Linux gives the first; macOS and the BSDs the second.
        Some(libc::ENODEV | libc::ENXIO) => Err(unknown()),
        _ => Err(Error::system(format_args!("look up the network interface '{shown}'"), cause)),
    }
}

/// Windows writes scopes as numbers, and its look-up would add a system library to every static link.
#[cfg(not(unix))]
fn interface_index(name: &str) -> Result<u32> {
    Err(error!(Argument, "give the network interface '{}' by its index on this system", name.escape_debug()))
}

impl FromStr for Address {
    type Err = Error;

    /// Reads `1.2.3.4:port`, `[ipv6]:port` or `[ipv6%interface]:port`, and looks up no host names. The interface is
    /// an index, or on Unix also a name.
    fn from_str(text: &str) -> Result<Self> {
        let address = parse_ip(text)?.map(Self::from);
        address.ok_or_else(|| error!(Argument, "'{}' is not an IP address and port", text.escape_debug()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::ErrorKind;
    use crate::host::socket::resolve;

    #[cfg(target_os = "linux")]
    #[test]
    fn an_interface_has_a_name_and_an_index() {
        // Linux numbers loopback 1 in every network namespace.
        for text in ["[fe80::1%lo]:5", "[fe80::1%1]:5"] {
            assert_eq!(text.parse::<Address>().unwrap().to_string(), "[fe80::1%1]:5");
            assert_eq!(resolve(text).unwrap(), ["[fe80::1%1]:5".parse().unwrap()]);
        }
    }

    #[test]
    fn an_unknown_interface_is_named() {
        for name in ["absent0", "longer-than-any-interface", "lo\0", "4294967296"] {
            let text = format!("[fe80::1%{name}]:5");
            let error = text.parse::<Address>().unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Argument);
            assert!(error.message().contains(&format!("interface '{}'", name.escape_debug())), "{error}");
            assert_eq!(resolve(&text).unwrap_err(), error);
        }
    }

    #[test]
    fn a_name_does_not_excuse_the_rest() {
        let texts =
            ["[fe80::1%]:5", "[fe80::1%lo]", "[fe80::1%lo]:65536", "[1.2.3.4%lo]:5", "[::1]%lo]:5", "%]"];
        for text in texts {
            assert_eq!(parse_ip(text), Ok(None), "{text}");
        }
    }
}
