//! The datagrams that a socket could not send, tallied by cause.

use std::{fmt, io};

use crate::link::Address;

/// Causes named in one report. A UDP send has about ten; any further ones share a line.
const MAX_CAUSES: usize = 16;

#[derive(Clone, Copy, PartialEq)]
pub enum Cause {
    NotIp,
    WrongFamily,
    BufferFull,
    /// The system's error number.
    System(i32),
}

impl Cause {
    pub fn of(error: &io::Error) -> Self {
        match error.kind() {
            // The system's own words, "resource temporarily unavailable", would not point at the buffer.
            io::ErrorKind::WouldBlock => Self::BufferFull,
            _ => Self::System(error.raw_os_error().unwrap_or_default()),
        }
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::NotIp => f.write_str("the address is not an IP address"),
            Self::WrongFamily => f.write_str("the address is IPv6 and the socket is IPv4"),
            Self::BufferFull => f.write_str("the socket's send buffer is full"),
            Self::System(number) => io::Error::from_raw_os_error(number).fmt(f),
        }
    }
}

struct CauseCount {
    cause: Cause,
    count: u64,
    last_to: Address,
}

#[derive(Default)]
pub struct Refusals {
    /// Since the last `take_count`.
    uncounted: u64,
    /// Since the last `report`, as is `others`.
    tallies: Vec<CauseCount>,
    others: u64,
}

impl Refusals {
    #[cold]
    pub fn add(&mut self, to: Address, cause: Cause) {
        self.uncounted += 1;
        if let Some(tally) = self.tallies.iter_mut().find(|tally| tally.cause == cause) {
            tally.count += 1;
            tally.last_to = to;
        } else if self.tallies.len() < MAX_CAUSES {
            self.tallies.push(CauseCount { cause, count: 1, last_to: to });
        } else {
            self.others += 1;
        }
    }

    /// How many there have been since the last call.
    #[inline]
    pub fn take_count(&mut self) -> u64 {
        std::mem::take(&mut self.uncounted)
    }

    pub fn first_cause(&self) -> Option<Cause> {
        self.tallies.first().map(|tally| tally.cause)
    }

    /// Gives a line for each cause since the last call.
    pub fn report(&mut self, mut say: impl FnMut(fmt::Arguments<'_>)) {
        for CauseCount { cause, count, last_to } in self.tallies.drain(..) {
            say(format_args!("datagrams not sent: {count}, the last to {last_to}: {cause}"));
        }
        let others = std::mem::take(&mut self.others);
        if others != 0 {
            say(format_args!("datagrams not sent: {others}, for other causes"));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_report_has_a_line_for_each_cause_up_to_a_bound() {
        let mut refusals = Refusals::default();
        let to = Address::new(&[0xab]).unwrap();
        for number in 0..100 {
            refusals.add(to, Cause::of(&io::ErrorKind::WouldBlock.into()));
            refusals.add(to, Cause::System(number));
        }
        assert_eq!([refusals.take_count(), refusals.take_count()], [200, 0]);
        let mut lines = Vec::new();
        refusals.report(|line| lines.push(line.to_string()));
        refusals.report(|line| lines.push(line.to_string()));
        assert_eq!(lines.len(), MAX_CAUSES + 1);
        assert_eq!(lines[0], "datagrams not sent: 100, the last to ab: the socket's send buffer is full");
        assert_eq!(lines[MAX_CAUSES], "datagrams not sent: 85, for other causes");
    }
}
