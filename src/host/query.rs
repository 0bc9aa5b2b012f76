//! Asking servers for their status over UDP: one by its address, or all that hear a broadcast.

use std::net::SocketAddr;
use std::ops::ControlFlow;
use std::time::Instant;

use super::entropy::entropy;
use super::refusals::Cause;
use super::socket::{Socket, resolve};
use crate::error::{Error, Result, error};
use crate::link::{Address, Outbox, ServerStatus};
use crate::time::{MILLISECOND, Micros, SECOND};

/// Longer than most round trips, and short enough for four tries in a second.
const RETRY_INTERVAL: Micros = 250 * MILLISECOND;
/// More than a LAN has. Anyone who hears the query can answer under any number of addresses.
const MAX_DISCOVERED: usize = 1024;

/// A server's answer to a status query.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ServerInfo {
    /// Where it came from, which is where to connect.
    pub address: Address,
    /// What it says.
    pub status: ServerStatus,
    /// Of the query that was answered.
    pub round_trip: Micros,
}

/// A status query that is repeated until a timeout.
struct Inquiry {
    socket: Socket,
    targets: Vec<SocketAddr>,
    timeout: Micros,
    /// Each try has its own token, so a late answer is timed against the right one.
    secret: u64,
    /// When each try was sent.
    tries: Vec<Micros>,
}

impl Inquiry {
    fn new(address: &str, timeout: Micros) -> Result<Self> {
        crate::settings::check_range("timeout", timeout, 1..=60 * SECOND)?;
        let targets = resolve(address)?;
        let secret = u64::from_le_bytes(entropy(None)()?.as_chunks().0[0]);
        Ok(Self { socket: Socket::toward(&targets)?, targets, timeout, secret, tries: Vec::new() })
    }

    /// Gives `each` the answers until it breaks or the time is up.
    fn run(&mut self, mut each: impl FnMut(ServerInfo) -> ControlFlow<()>) {
        let started = Instant::now();
        let clock = || started.elapsed().as_micros() as Micros;
        let token = |sent_at: Micros| self.secret ^ sent_at as u64;
        let mut outbox = Outbox::default();
        let mut is_done = false;
        loop {
            self.socket.drain(|address, datagram| {
                let parse = |&at: &Micros| Some((ServerStatus::parse(token(at), datagram)?, at));
                if !is_done && let Some((status, sent_at)) = self.tries.iter().rev().find_map(parse) {
                    is_done = each(ServerInfo { address, status, round_trip: clock() - sent_at }).is_break();
                }
            });
            let now = clock();
            if is_done || (now >= self.timeout && !self.tries.is_empty()) {
                return;
            }
            if now >= self.tries.len() as Micros * RETRY_INTERVAL {
                self.tries.push(now);
                for &target in &self.targets {
                    outbox.push(target.into(), &[&ServerStatus::query(token(now))]);
                }
                self.socket.send(&mut outbox);
            }
            self.socket.wait((self.tries.len() as Micros * RETRY_INTERVAL).min(self.timeout) - now);
        }
    }

    /// The cause, if the system refused every query.
    fn refusal(&mut self) -> Option<Cause> {
        let refusals = self.socket.refusals();
        let none_left = refusals.take_count() == (self.tries.len() * self.targets.len()) as u64;
        refusals.first_cause().filter(|_| none_left)
    }
}

impl ServerInfo {
    pub(crate) fn of(address: &str, timeout: Micros) -> Result<Self> {
        let mut inquiry = Inquiry::new(address, timeout)?;
        let mut first = None;
        inquiry.run(|answer| {
            first = Some(answer);
            ControlFlow::Break(())
        });
        first.ok_or_else(|| match inquiry.refusal() {
            Some(cause) => error!(NotFound, "no answer from {address}: cannot send to it: {cause}"),
            None => error!(NotFound, "no answer from {address}"),
        })
    }
}

impl ServerStatus {
    /// Asks the server at `host:port`, and blocks for up to `timeout`. Returns the round trip too.
    pub fn ask(address: &str, timeout: Micros) -> Result<(Self, Micros)> {
        ServerInfo::of(address, timeout).map(|answer| (answer.status, answer.round_trip))
    }

    /// Asks all servers that hear a broadcast or multicast `host:port`, such as `255.255.255.255:27960`, and blocks
    /// for `timeout`.
    ///
    /// Each server is listed once, in the order of first answers, with its latest status and shortest round trip.
    /// Servers after the first 1,024 are left out.
    pub fn discover(address: &str, timeout: Micros) -> Result<Vec<ServerInfo>> {
        let mut inquiry = Inquiry::new(address, timeout)?;
        inquiry.socket.udp().set_broadcast(true).map_err(|cause| Error::system("allow broadcasts", cause))?;
        let mut found = Vec::new();
        inquiry.run(|answer| {
            list(&mut found, answer);
            ControlFlow::Continue(())
        });
        match inquiry.refusal() {
            Some(cause) => Err(Error::system(format_args!("send to {address}"), cause)),
            None => Ok(found),
        }
    }
}

fn list(found: &mut Vec<ServerInfo>, answer: ServerInfo) {
    if let Some(known) = found.iter_mut().find(|known| known.address == answer.address) {
        known.status = answer.status;
        known.round_trip = known.round_trip.min(answer.round_trip);
    } else if found.len() < MAX_DISCOVERED {
        found.push(answer);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_list_is_bounded_and_has_each_servers_latest_status_and_shortest_round_trip() {
        let mut found = Vec::new();
        for (players, round_trip) in [(1, 30), (2, 10), (3, 20)] {
            for number in 0..MAX_DISCOVERED + 5 {
                let address = Address::new(&number.to_le_bytes()).unwrap();
                let status = ServerStatus { players, ..Default::default() };
                list(&mut found, ServerInfo { address, status, round_trip });
            }
        }
        assert_eq!(found.len(), MAX_DISCOVERED);
        assert!(found.iter().all(|answer| answer.status.players == 3 && answer.round_trip == 10));
    }
}
