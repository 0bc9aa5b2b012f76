//! A join from the address of a session that the server still has, as when a client crashes and dials again.
//!
//! The joiner has proved that it receives at that address. It takes the old session's place only if that has fallen
//! silent; if the old client speaks, both are served.

use super::connection::Stage;
use super::{ClientId, ServerCore};
use crate::link::{CloseReason, Reason};
use crate::time::{MILLISECOND, Micros};

/// A client that runs speaks every 250 ms, so this is two keep-alives missed.
pub const DEAD_SILENCE: Micros = 600 * MILLISECOND;
/// How often a waiting join is looked at.
const LOOK_INTERVAL: Micros = 10 * MILLISECOND;

pub struct Redial {
    joiner: ClientId,
    earlier: ClientId,
    since: Micros,
    join_data: Vec<u8>,
}

impl ServerCore {
    /// Makes a join wait if its address has a session already. Returns whether it does.
    pub(super) fn hold_redial(&mut self, joiner: ClientId, join_data: &[u8]) -> bool {
        let Some(address) = self.roster.at(joiner.index()).map(|connection| connection.link.peer()) else {
            return false;
        };
        let at_address = self.roster.iter().filter(|other| other.known && other.link.peer() == address);
        let Some(earlier) = at_address.min_by_key(|other| other.link.silent_since()).map(|other| other.id)
        else {
            return false;
        };
        self.redials.push(Redial { joiner, earlier, since: self.now, join_data: join_data.to_vec() });
        true
    }

    /// Lets each waiting join go on once the earlier session has spoken, or the engine has been told of its end.
    /// Returns when to call again.
    pub(super) fn settle_redials(&mut self) -> Micros {
        for redial in std::mem::take(&mut self.redials) {
            let joiner = self.roster.at(redial.joiner.index()).filter(|joiner| joiner.id == redial.joiner);
            if !joiner.is_some_and(|joiner| matches!(joiner.stage, Stage::Redialling)) {
                continue;
            }
            match self.roster.get_mut(redial.earlier) {
                Ok(earlier) if !earlier.is_open() || earlier.link.silent_since() <= redial.since => {
                    if earlier.is_open() && self.now - earlier.link.silent_since() >= DEAD_SILENCE {
                        earlier.end(CloseReason::new(
                            Reason::TimedOut,
                            "it fell silent, and its address dialled again",
                        ));
                        self.roster.notice(redial.earlier.index());
                    }
                    self.redials.push(redial);
                }
                _ => self.take_join(redial.joiner, &redial.join_data),
            }
        }
        if self.redials.is_empty() { Micros::MAX } else { self.now + LOOK_INTERVAL }
    }
}
