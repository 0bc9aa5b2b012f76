//! The link simulator.

use super::boundary::{Output, growable, input};
use super::endpoints::{snw_client, snw_server};
use super::handle::{call, guard};
use crate::endpoint::Endpoint;
use crate::error::{Result, error};
use crate::{Conditions, Host, Preset, Stalls};

/// A typical LAN link, for snw_conditions_preset. In each direction: 0.5 ms of delay and 0.2 ms of jitter.
pub const SNW_PRESET_LAN: u32 = 1;
/// A typical DSL link, for snw_conditions_preset. In each direction: 15 ms of delay and 2 ms of jitter; 0.1%
/// lost; 125,000 bytes a second with a queue of 200 ms.
pub const SNW_PRESET_DSL: u32 = 2;
/// A typical Wi-Fi link, for snw_conditions_preset. In each direction: 15 ms of delay and 8 ms of jitter; 1%
/// lost, in bursts of 2; a stall of 150 ms about every 10 s.
pub const SNW_PRESET_WIFI: u32 = 3;
/// A typical mobile link, for snw_conditions_preset. In each direction: 40 ms of delay and 15 ms of jitter;
/// 1% lost, in bursts of 3; 250,000 bytes a second with a queue of 500 ms; a stall of 300 ms about every 20
/// s.
pub const SNW_PRESET_MOBILE: u32 = 4;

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

growable!(snw_conditions = 88);

/// # Safety
/// `conditions` is null or readable for its `size`.
pub(crate) unsafe fn simulate<E: Endpoint>(
    host: &mut Host<E>,
    conditions: *const snw_conditions,
) -> Result<()> {
    if conditions.is_null() {
        return host.simulate(Conditions::default());
    }
    // SAFETY: `conditions` is not null here, so it is readable for its `size`.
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

/// Fills `conditions` with an SNW_PRESET_ link and a seed of 0. Change what you like, and pass it to a simulate call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_conditions_preset(preset: u32, conditions: *mut snw_conditions) -> i32 {
    // SAFETY: unless null, `conditions` is writable for its `size`.
    unsafe { guard(std::ptr::null_mut(), || Ok(Output::new(conditions)?.write(preset_conditions(preset)?))) }
}

/// Puts a simulated link on both directions, with either kind of transport; NULL makes it perfect again. Up
/// to 65,536 datagrams are under way in each direction.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_simulate(
    server: *mut snw_server,
    conditions: *const snw_conditions,
) -> i32 {
    // SAFETY: unless null, `server` is a live handle; `conditions` is readable for its `size`.
    unsafe { call(server, |server| simulate(server, conditions)) }
}

/// Puts a simulated link on both directions, with either kind of transport; NULL makes it perfect again. Up
/// to 65,536 datagrams are under way in each direction.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_client_simulate(
    client: *mut snw_client,
    conditions: *const snw_conditions,
) -> i32 {
    // SAFETY: unless null, `client` is a live handle; `conditions` is readable for its `size`.
    unsafe { call(client, |client| simulate(client, conditions)) }
}
