//! Defaults and ranges that servers and clients share.

use std::fmt::Display;
use std::ops::RangeInclusive;

use crate::error::{Result, ensure};
use crate::link::RATES;
use crate::time::{Micros, SECOND};

pub const DEFAULT_RATE: u32 = 1_000_000;
pub const DEFAULT_PACKET_RATE: u32 = 60;
pub const DEFAULT_TIMEOUT: Micros = 10 * SECOND;
pub const PACKET_RATES: RangeInclusive<u32> = 5..=1000;
pub const TIMEOUTS: RangeInclusive<Micros> = SECOND / 2..=1800 * SECOND;

pub fn check_range<T: PartialOrd + Display>(name: &str, value: T, range: RangeInclusive<T>) -> Result<()> {
    ensure!(
        range.contains(&value),
        Argument,
        "{name} is {value}; it must be {} to {}",
        range.start(),
        range.end()
    );
    Ok(())
}

/// Zero leaves the rate to the other side.
pub fn check_rate(rate: u32) -> Result<()> {
    if rate == 0 { Ok(()) } else { check_range("rate", rate, RATES) }
}
