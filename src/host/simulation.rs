//! A simulated link in both directions, between a core and its transport.

use super::simulator::{Conditions, Simulator};
use super::stalls::Stalls;
use crate::link::{Address, Outbox};
use crate::time::Micros;

pub struct Simulation {
    inward: Simulator,
    outward: Simulator,
    /// What has come out of `outward`.
    outbox: Outbox,
}

/// With another seed, so that the two directions do not lose the same datagrams.
fn inward(conditions: Conditions) -> Conditions {
    Conditions { seed: !conditions.seed, ..conditions }
}

impl Simulation {
    pub fn new(conditions: Conditions) -> Self {
        Self {
            inward: Simulator::new(inward(conditions)),
            outward: Simulator::new(conditions),
            outbox: Outbox::default(),
        }
    }

    /// Changes the link for later datagrams. Both directions stall together.
    pub fn set(&mut self, conditions: Conditions, stalls: Stalls) {
        self.inward.set_conditions(inward(conditions));
        self.outward.set_conditions(conditions);
        self.inward.set_stalls(stalls, conditions.seed);
        self.outward.set_stalls(stalls, conditions.seed);
    }

    /// Takes a datagram from the transport. One that is longer than UDP allows is cut, which bounds what is held.
    pub fn receive(&mut self, at: Micros, from: Address, datagram: &[u8]) {
        self.inward.push(at, from, &datagram[..datagram.len().min(u16::MAX.into())]);
    }

    /// Passes each datagram that has reached the core by `now` to `each`, with its time of arrival and its sender.
    pub fn deliver(&mut self, now: Micros, mut each: impl FnMut(Micros, Address, &[u8])) {
        while let Some((at, from, datagram)) = self.inward.pop(now) {
            each(at, from, datagram);
        }
    }

    /// Takes all that the core has sent, and moves what has crossed the link by `now` to [`Self::outbox`].
    pub fn send(&mut self, now: Micros, sent: &mut Outbox) {
        while let Some((to, datagram)) = sent.pop() {
            self.outward.push(now, to, datagram);
        }
        while let Some((_, to, datagram)) = self.outward.pop(now) {
            self.outbox.push(to, &[datagram]);
        }
    }

    /// The datagrams that are ready for the transport.
    #[inline]
    pub fn outbox(&mut self) -> &mut Outbox {
        &mut self.outbox
    }

    /// When the next datagram arrives, in either direction.
    pub fn next_arrival(&self) -> Option<Micros> {
        [&self.inward, &self.outward].into_iter().filter_map(Simulator::next_arrival).min()
    }

    /// Loses all that is under way.
    pub fn clear(&mut self) {
        self.inward.clear();
        self.outward.clear();
        self.outbox.clear();
    }
}
