//! A seeded model of one direction of a bad link.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::stalls::Stalls;
use crate::error::Result;
use crate::link::Address;
use crate::random::Random;
use crate::settings::check_range;
use crate::time::{MILLISECOND, Micros, SECOND};

/// Datagrams under way; more are lost. It bounds the memory that a flood takes on a link with a long delay.
const MAX_IN_TRANSIT: usize = 65536;
/// The longest that a reordered datagram is held back: several ticks, so that later ones overtake it.
const REORDER_DELAY: Micros = 100 * MILLISECOND;

/// What a link does to the datagrams of each direction. The default is a perfect link.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Conditions {
    /// One way, up to 10 s.
    pub delay: Micros,
    /// Each datagram's delay varies by up to this much either way, so datagrams may overtake each other.
    pub jitter: Micros,
    /// The share of datagrams lost, 0 to 1.
    pub loss: f64,
    /// The mean number lost in a row; 1 or less makes losses independent.
    pub burst: f64,
    /// The share that arrive twice.
    pub duplicate: f64,
    /// The share held back by up to 100 ms more.
    pub reorder: f64,
    /// Bytes a second, IP and UDP headers counted; 0 is unlimited.
    pub bandwidth: u32,
    /// The longest wait for that bandwidth before a datagram is dropped; 0 is one second.
    pub queue: Micros,
    /// Equal seeds give equal faults.
    pub seed: u64,
}

impl Conditions {
    /// Refuses values out of range.
    pub fn check(&self) -> Result<()> {
        check_range("delay", self.delay, 0..=10 * SECOND)?;
        check_range("jitter", self.jitter, 0..=10 * SECOND)?;
        check_range("queue", self.queue, 0..=60 * SECOND)?;
        check_range("burst", self.burst, 0.0..=1e6)?;
        let shares = [("loss", self.loss), ("duplicate", self.duplicate), ("reorder", self.reorder)];
        shares.into_iter().try_for_each(|(name, share)| check_range(name, share, 0.0..=1.0))
    }
}

/// Ordered by time of arrival, and then by order of sending.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct InTransit {
    arrival: Micros,
    sequence: u64,
    /// An index into `Simulator::buffers`.
    buffer: usize,
}

#[derive(Default)]
struct HeldDatagram {
    peer: Address,
    bytes: Vec<u8>,
}

/// Holds datagrams until their time, and loses, repeats, reorders and stalls them.
pub struct Simulator {
    conditions: Conditions,
    stalls: Stalls,
    stall_seed: u64,
    random: Random,
    losing: bool,
    /// When the bottleneck is next free.
    busy_until: Micros,
    in_transit: BinaryHeap<Reverse<InTransit>>,
    sent: u64,
    buffers: Vec<HeldDatagram>,
    free: Vec<usize>,
}

impl Simulator {
    /// An empty link.
    pub fn new(conditions: Conditions) -> Self {
        Self {
            conditions,
            stalls: Stalls::default(),
            stall_seed: 0,
            random: Random::new(conditions.seed),
            losing: false,
            busy_until: Micros::MIN,
            in_transit: BinaryHeap::new(),
            sent: 0,
            buffers: Vec::new(),
            free: Vec::new(),
        }
    }

    /// Changes the link for later datagrams. The faults start anew only if the seed differs.
    pub fn set_conditions(&mut self, conditions: Conditions) {
        if conditions.seed != self.conditions.seed {
            self.random = Random::new(conditions.seed);
        }
        self.conditions = conditions;
    }

    /// Makes the link stall for later datagrams. Links with equal stalls, seeds and clocks stall together.
    pub fn set_stalls(&mut self, stalls: Stalls, seed: u64) {
        self.stalls = stalls;
        self.stall_seed = seed;
    }

    /// Two states, good and losing, whose long-run share of losses is `loss`.
    fn loses(&mut self) -> bool {
        let Conditions { loss, burst, .. } = self.conditions;
        let chance = match self.losing {
            _ if burst <= 1.0 || loss <= 0.0 || loss >= 1.0 => loss,
            true => 1.0 - 1.0 / burst,
            false => loss / (burst * (1.0 - loss)),
        };
        self.losing = self.random.chance(chance);
        self.losing
    }

    /// Sends a datagram into the link; `peer` comes out with it.
    pub fn push(&mut self, now: Micros, peer: Address, datagram: &[u8]) {
        let Conditions { delay, jitter, duplicate, reorder, bandwidth, queue, .. } = self.conditions;
        let mut leaves = now;
        if bandwidth != 0 {
            leaves = now.max(self.busy_until);
            if leaves - now > if queue == 0 { SECOND } else { queue } {
                return;
            }
            leaves += (datagram.len() + peer.header_bytes()) as i64 * SECOND / i64::from(bandwidth);
            self.busy_until = leaves;
        }
        if self.loses() || self.in_transit.len() >= MAX_IN_TRANSIT {
            return;
        }
        for _ in 0..=u8::from(self.random.chance(duplicate)) {
            let held =
                if self.random.chance(reorder) { self.random.fraction() * REORDER_DELAY as f64 } else { 0.0 };
            let varied = (2.0 * self.random.fraction() - 1.0) * jitter as f64;
            let index = self.free.pop().unwrap_or_else(|| {
                self.buffers.push(Default::default());
                self.buffers.len() - 1
            });
            let buffer = &mut self.buffers[index];
            buffer.peer = peer;
            datagram.clone_into(&mut buffer.bytes);
            self.sent += 1;
            let due = leaves + (delay + (varied + held) as i64).max(0);
            let arrival = self.stalls.release(self.stall_seed, due);
            self.in_transit.push(Reverse(InTransit { arrival, sequence: self.sent, buffer: index }));
        }
    }

    /// Loses all that is under way.
    pub(super) fn clear(&mut self) {
        self.free.extend(self.in_transit.drain().map(|Reverse(lost)| lost.buffer));
    }

    /// When the next datagram arrives.
    pub fn next_arrival(&self) -> Option<Micros> {
        self.in_transit.peek().map(|Reverse(next)| next.arrival)
    }

    /// The next datagram that has arrived by `now`, and when it did.
    pub fn pop(&mut self, now: Micros) -> Option<(Micros, Address, &[u8])> {
        self.next_arrival().filter(|&at| at <= now)?;
        let Reverse(next) = self.in_transit.pop()?;
        self.free.push(next.buffer);
        let held = &self.buffers[next.buffer];
        Some((next.arrival, held.peer, &held.bytes))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const STALLS: Stalls = Stalls::new(200 * MILLISECOND, 2 * SECOND);

    /// Sends a datagram each millisecond for a minute. Gives when each arrived, and when it was sent.
    fn arrivals(conditions: Conditions, stalls: Stalls, seed: u64) -> Vec<(Micros, Micros)> {
        let mut link = Simulator::new(conditions);
        link.set_stalls(stalls, seed);
        for now in (0..60_000).map(|step| step * MILLISECOND) {
            link.push(now, Address::default(), &now.to_le_bytes());
        }
        let sent = |bytes: &[u8]| Micros::from_le_bytes(bytes.try_into().unwrap());
        std::iter::from_fn(|| link.pop(Micros::MAX).map(|(at, _, bytes)| (at, sent(bytes)))).collect()
    }

    fn stall_ends(arrivals: &[(Micros, Micros)]) -> Vec<Micros> {
        let silences = arrivals.windows(2).filter(|pair| pair[1].0 - pair[0].0 >= STALLS.length);
        silences.map(|pair| pair[1].0).collect()
    }

    #[test]
    fn a_stall_loses_nothing_and_ends_in_the_order_of_sending() {
        let jittery = Conditions { delay: 5000, jitter: 5000, ..Conditions::default() };
        let arrivals = arrivals(jittery, STALLS, 1);
        let ends = stall_ends(&arrivals);
        assert_eq!((arrivals.len(), ends.len()), (60_000, 30));
        assert!(ends.windows(2).any(|pair| (pair[1] - pair[0] - STALLS.spacing).abs() > SECOND / 2));
        for end in ends {
            let held: Vec<_> = arrivals.iter().filter(|(at, _)| *at == end).collect();
            assert!(held.is_sorted() && (190..=210).contains(&held.len()));
        }
    }

    #[test]
    fn only_their_own_seed_places_stalls() {
        let other = Conditions { delay: 3000, loss: 0.2, seed: 9, ..Conditions::default() };
        let ends = |conditions, seed| stall_ends(&arrivals(conditions, STALLS, seed));
        assert_eq!(ends(Conditions::default(), 1), ends(other, 1));
        assert_ne!(ends(other, 1), ends(other, 2));
    }

    #[test]
    fn stalls_leave_the_other_faults_alone() {
        let bad = Conditions { jitter: 9000, loss: 0.1, burst: 3.0, duplicate: 0.1, ..Conditions::default() };
        let mut expected = arrivals(bad, Stalls::default(), 1);
        for (at, _) in &mut expected {
            *at = STALLS.release(1, *at);
        }
        expected.sort();
        assert_eq!(arrivals(bad, STALLS, 1), expected);
    }
}
