//! Time is a count of microseconds.

use crate::error::{Result, ensure};

/// Microseconds, on the link's clock or the game's.
pub type Micros = i64;

pub(crate) const MILLISECOND: Micros = 1000;
pub(crate) const SECOND: Micros = 1_000_000;
/// About 9,000 years either way, which leaves sums and differences room.
pub(crate) const MAX_TIME: Micros = 1 << 58;

pub(crate) fn check_time(what: &str, time: Micros) -> Result<()> {
    ensure!(
        (-MAX_TIME..=MAX_TIME).contains(&time),
        Argument,
        "{what} must lie within 2^58 microseconds of zero"
    );
    Ok(())
}
