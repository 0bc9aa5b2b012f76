//! Sockets, an engine's own transport and clock, and the link simulator.

use std::ffi::{c_char, c_void};

use super::boundary::{Output, array, array_mut, bytes, copy_text, growable, input, place, text};
use super::client::snw_client;
use super::events::snw_client_id;
use super::handle::{call, guard};
use super::server::snw_server;
use crate::endpoint::Endpoint;
use crate::error::{Result, ensure, error};
use crate::{Address, ClientId, Conditions, Host, Preset, Stalls};

/// Room for any address as text, with its zero.
pub const SNW_ADDRESS_TEXT: usize = 64;

/// Typical links, for snw_conditions_preset. The figures are for each direction.
///
/// LAN: 0.5 ms of delay and 0.2 ms of jitter.
pub const SNW_PRESET_LAN: u32 = 1;
/// DSL: 15 ms of delay and 2 ms of jitter; 0.1% lost; 125,000 bytes a second with a queue of 200 ms.
pub const SNW_PRESET_DSL: u32 = 2;
/// Wi-Fi: 15 ms of delay and 8 ms of jitter; 1% lost, in bursts of 2; a stall of 150 ms about every 10 s.
pub const SNW_PRESET_WIFI: u32 = 3;
/// Mobile: 40 ms of delay and 15 ms of jitter; 1% lost, in bursts of 3; 250,000 bytes a second with a queue of
/// 500 ms; a stall of 300 ms about every 20 s.
pub const SNW_PRESET_MOBILE: u32 = 4;

/// Names a peer: the first `length` bytes count. An engine's own transport puts any bytes there, such as
/// a platform's user id. This struct never grows.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct snw_address {
    pub length: u8,
    pub bytes: [u8; 31],
}

/// A datagram for an engine's own transport to send.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct snw_datagram {
    pub size: u32,
    pub length: u32,
    /// From a client it is empty: all its datagrams are for the server.
    pub to: snw_address,
    /// It lives until the next call on the handle.
    pub data: *const c_void,
}

/// What the link simulator does to each direction. All zeros is a perfect link.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct snw_conditions {
    pub size: u32,
    /// Bytes a second, IP and UDP headers counted; a server's clients share them. Default: unlimited.
    pub bandwidth: u32,
    /// One way, up to 10 s: half of the round trip.
    pub delay: i64,
    /// Each datagram's delay varies by up to this much either way, up to 10 s.
    pub jitter: i64,
    /// The longest wait for bandwidth before a datagram is dropped, up to 60 s. Default 1 s.
    pub queue: i64,
    /// The share of datagrams lost, 0 to 1.
    pub loss: f64,
    /// The mean number lost in a row, up to 1e6. Default: losses are independent.
    pub burst: f64,
    /// The share that arrive twice, 0 to 1.
    pub duplicate: f64,
    /// The share held back by up to 100 ms more, 0 to 1.
    pub reorder: f64,
    /// Equal seeds give equal faults.
    pub seed: u64,
    /// In a stall, neither direction delivers anything for this long; then all that was held arrives, in the
    /// order of sending. Up to 60 s, and less than the spacing. A server's clients stall together. Default: none.
    pub stall_length: i64,
    /// The mean time from one stall's start to the next, up to an hour. Default 10 s.
    pub stall_spacing: i64,
}

growable!(snw_datagram = 48, snw_conditions = 88);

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
    // SAFETY: the caller's contract.
    let address = unsafe { &array("the address", address, 1)?[0] };
    Address::new(
        address
            .bytes
            .get(..address.length.into())
            .ok_or_else(|| error!(Argument, "an address has at most 31 bytes"))?,
    )
}

/// # Safety
/// `datagram` is as the header requires.
#[inline]
pub(crate) unsafe fn transmit<E: Endpoint>(host: &mut Host<E>, datagram: *mut snw_datagram) -> Result<bool> {
    // SAFETY: the caller's contract.
    let datagram = unsafe { Output::new(datagram) }?;
    let write = |(to, bytes): (Address, &[u8])| {
        datagram.write(snw_datagram {
            size: 0,
            length: bytes.len() as u32,
            to: to.into(),
            data: bytes.as_ptr().cast(),
        });
    };
    Ok(host.transmit()?.map(write).is_some())
}

/// # Safety
/// `conditions` is as the header requires.
pub(crate) unsafe fn simulate<E: Endpoint>(
    host: &mut Host<E>,
    conditions: *const snw_conditions,
) -> Result<()> {
    if conditions.is_null() {
        return host.simulate(Conditions::default());
    }
    // SAFETY: the caller's contract.
    let link = unsafe { input(conditions) }?;
    let snw_conditions { bandwidth, delay, jitter, queue, loss, burst, duplicate, reorder, seed, .. } = link;
    host.simulate_with_stalls(
        Conditions { delay, jitter, loss, burst, duplicate, reorder, bandwidth, queue, seed },
        Stalls::new(link.stall_length, link.stall_spacing),
    )
}

fn preset_conditions(preset: u32) -> Result<snw_conditions> {
    let preset = match preset {
        SNW_PRESET_LAN => Preset::Lan,
        SNW_PRESET_DSL => Preset::Dsl,
        SNW_PRESET_WIFI => Preset::Wifi,
        SNW_PRESET_MOBILE => Preset::Mobile,
        _ => return Err(error!(Argument, "{preset} is not an SNW_PRESET_ constant")),
    };
    let Conditions { delay, jitter, loss, burst, duplicate, reorder, bandwidth, queue, seed } =
        preset.conditions();
    let Stalls { length: stall_length, spacing: stall_spacing } = preset.stalls();
    Ok(snw_conditions {
        size: 0,
        bandwidth,
        delay,
        jitter,
        queue,
        loss,
        burst,
        duplicate,
        reorder,
        seed,
        stall_length,
        stall_spacing,
    })
}

pub(crate) fn native_socket<E: Endpoint>(host: &Host<E>) -> Result<i64> {
    #[cfg(unix)]
    return host.socket().map(|socket| std::os::fd::AsRawFd::as_raw_fd(socket).into());
    #[cfg(windows)]
    return host.socket().map(|socket| std::os::windows::io::AsRawSocket::as_raw_socket(socket) as i64);
}

/// Parses "1.2.3.4:port" or "[ipv6]:port". It looks up no names.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_address_parse(string: *const c_char, address: *mut snw_address) -> i32 {
    // SAFETY: the pointers are as the header requires.
    unsafe {
        guard(std::ptr::null_mut(), || {
            let parsed: std::net::SocketAddr =
                text("string", string)?.parse().map_err(|_| error!(Argument, "not an address"))?;
            place("address", address).map(|address| *address = Address::from(parsed).into())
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
    // SAFETY: the pointers are as the header requires.
    unsafe {
        guard(std::ptr::null_mut(), || {
            let formatted = address_at(address)?.to_string();
            ensure!(formatted.len() < capacity.min(SNW_ADDRESS_TEXT), Buffer, "the address does not fit");
            copy_text(&formatted, array_mut("string", string, formatted.len() + 1)?);
            Ok(formatted.len())
        })
    }
}

/// With client 0, the address of the server's socket, with the port that the system picked for port 0.
/// Otherwise that client's address. Errors: STATE (no socket), NOT_FOUND, SYSTEM.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_address(
    server: *mut snw_server,
    client: snw_client_id,
    address: *mut snw_address,
) -> i32 {
    // SAFETY: the pointers are as the header requires.
    unsafe {
        call(server, |server| {
            let found =
                if client == 0 { server.local_address() } else { server.client_address(ClientId(client)) }?;
            place("address", address).map(|address| *address = found.into())
        })
    }
}

/// The link's clock: the time since creation, or since the engine first set it. It serves as a portable timer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_clock(server: *mut snw_server, now: *mut i64) -> i32 {
    // SAFETY: the pointers are as the header requires.
    unsafe { call(server, |server| place("now", now).map(|now| *now = server.clock())) }
}

/// Sends what is due now, rather than at the next poll or commit.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_flush(server: *mut snw_server) -> i32 {
    // SAFETY: the pointer is as the header requires.
    unsafe { call(server, |server| Ok(server.flush())) }
}

/// Returns the microseconds that the server may be left alone if no datagram arrives, at most a second.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_timeout(server: *mut snw_server) -> i32 {
    // SAFETY: the pointer is as the header requires.
    unsafe { call(server, |server| Ok(server.timeout() as usize)) }
}

/// Sleeps until there may be something to poll, or for `most`, rounded up to milliseconds. Other threads
/// wait meanwhile. Errors: STATE (no socket).
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_wait(server: *mut snw_server, most: i64) -> i32 {
    // SAFETY: the pointer is as the header requires.
    unsafe { call(server, |server| server.wait(most)) }
}

/// The socket's descriptor or SOCKET, for the engine's own select. Do not read or close it. Errors: STATE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_socket(server: *mut snw_server, socket: *mut i64) -> i32 {
    // SAFETY: the pointers are as the header requires.
    unsafe { call(server, |server| Ok(*place("socket", socket)? = native_socket(server)?)) }
}

/// Own transport: sets the link's clock, which may start anywhere but never goes back.
/// Errors: STATE (the server has an address).
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_set_clock(server: *mut snw_server, now: i64) -> i32 {
    // SAFETY: the pointer is as the header requires.
    unsafe { call(server, |server| server.set_clock(now)) }
}

/// Own transport: hands over a datagram. A bad one is dropped and counted, and is no error. Errors: STATE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_receive(
    server: *mut snw_server,
    from: *const snw_address,
    data: *const c_void,
    length: usize,
) -> i32 {
    // SAFETY: the pointers are as the header requires.
    unsafe { call(server, |server| server.receive(address_at(from)?, bytes("data", data, length)?)) }
}

/// Own transport: gives the next datagram to send: 1 if there is one, else 0. Call it until it gives 0
/// after each commit, and whenever the timeout has passed. Errors: STATE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_transmit(server: *mut snw_server, datagram: *mut snw_datagram) -> i32 {
    // SAFETY: the pointers are as the header requires.
    unsafe { call(server, |server| transmit(server, datagram)) }
}

/// Fills `conditions` with an SNW_PRESET_ link and a seed of 0. Change what you like, and pass it to a simulate call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_conditions_preset(preset: u32, conditions: *mut snw_conditions) -> i32 {
    // SAFETY: the pointer is as the header requires.
    unsafe { guard(std::ptr::null_mut(), || Ok(Output::new(conditions)?.write(preset_conditions(preset)?))) }
}

/// Puts a simulated link on both directions, with either kind of transport; NULL makes it perfect again.
/// Up to 65,536 datagrams are under way in each direction.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_simulate(
    server: *mut snw_server,
    conditions: *const snw_conditions,
) -> i32 {
    // SAFETY: the pointers are as the header requires.
    unsafe { call(server, |server| simulate(server, conditions)) }
}

/// As snw_server_clock.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_client_clock(client: *mut snw_client, now: *mut i64) -> i32 {
    // SAFETY: the pointers are as the header requires.
    unsafe { call(client, |client| place("now", now).map(|now| *now = client.clock())) }
}

/// As snw_server_flush.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_client_flush(client: *mut snw_client) -> i32 {
    // SAFETY: the pointer is as the header requires.
    unsafe { call(client, |client| Ok(client.flush())) }
}

/// As snw_server_timeout.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_client_timeout(client: *mut snw_client) -> i32 {
    // SAFETY: the pointer is as the header requires.
    unsafe { call(client, |client| Ok(client.timeout() as usize)) }
}

/// As snw_server_wait.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_client_wait(client: *mut snw_client, most: i64) -> i32 {
    // SAFETY: the pointer is as the header requires.
    unsafe { call(client, |client| client.wait(most)) }
}

/// As snw_server_socket.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_client_socket(client: *mut snw_client, socket: *mut i64) -> i32 {
    // SAFETY: the pointers are as the header requires.
    unsafe { call(client, |client| Ok(*place("socket", socket)? = native_socket(client)?)) }
}

/// As snw_server_set_clock.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_client_set_clock(client: *mut snw_client, now: i64) -> i32 {
    // SAFETY: the pointer is as the header requires.
    unsafe { call(client, |client| client.set_clock(now)) }
}

/// As snw_server_receive, for a datagram from the server.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_client_receive(
    client: *mut snw_client,
    data: *const c_void,
    length: usize,
) -> i32 {
    // SAFETY: the pointers are as the header requires.
    unsafe { call(client, |client| client.receive(Address::default(), bytes("data", data, length)?)) }
}

/// As snw_server_transmit; call it once a frame.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_client_transmit(client: *mut snw_client, datagram: *mut snw_datagram) -> i32 {
    // SAFETY: the pointers are as the header requires.
    unsafe { call(client, |client| transmit(client, datagram)) }
}

/// As snw_server_simulate.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_client_simulate(
    client: *mut snw_client,
    conditions: *const snw_conditions,
) -> i32 {
    // SAFETY: the pointers are as the header requires.
    unsafe { call(client, |client| simulate(client, conditions)) }
}
