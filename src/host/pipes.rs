//! Carries datagrams between a server and the clients in its own process.

use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;

use crate::link::{Address, Outbox};
use crate::time::Micros;

/// A moment, by both clocks that the other end may run on.
#[derive(Clone, Copy)]
pub struct Moment {
    system: Instant,
    engine: Option<Micros>,
}

impl Moment {
    /// `engine` is the engine's clock, for an end that runs on it.
    pub fn now(engine: Option<Micros>) -> Self {
        Self { system: Instant::now(), engine }
    }

    /// How long ago `earlier` was by this moment's clock, if it was read on that clock too.
    fn since(self, earlier: Self) -> Option<Micros> {
        match self.engine {
            Some(now) => earlier.engine.map(|then| now - then),
            None => Some(self.system.saturating_duration_since(earlier.system).as_micros() as Micros),
        }
    }
}

/// Like a socket's buffer, it holds a few thousand datagrams and then drops them.
#[derive(Default)]
struct Direction {
    datagrams: Outbox,
    sent_at: Vec<Moment>,
}

/// One end.
struct Pipe {
    peer: Address,
    directions: Arc<[Mutex<Direction>; 2]>,
    /// The index of the direction that this end reads.
    incoming: usize,
}

impl Pipe {
    fn has_arrivals(&self) -> bool {
        !self.directions[self.incoming].lock().datagrams.is_empty()
    }
}

#[derive(Default)]
pub struct Pipes {
    ends: Vec<Pipe>,
    made: u32,
    /// Takes the place of a direction that is read, so that the peer need not wait meanwhile.
    spare: Direction,
    last_drain: Option<Moment>,
}

impl Pipes {
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    /// Joins a server's pipes to a new client's.
    pub fn connect(&mut self, client: &mut Self) {
        self.free_abandoned();
        let directions = Arc::<[Mutex<Direction>; 2]>::default();
        self.made = self.made.wrapping_add(1);
        self.ends.push(Pipe {
            peer: Address::local(self.made),
            directions: Arc::clone(&directions),
            incoming: 0,
        });
        client.ends.push(Pipe { peer: Address::default(), directions, incoming: 1 });
    }

    pub fn has_arrivals(&self) -> bool {
        self.ends.iter().any(Pipe::has_arrivals)
    }

    /// Takes the datagrams for its peers out of `outbox`, and drops those for local clients that are gone.
    pub fn send(&mut self, now: Moment, outbox: &mut Outbox) {
        outbox.divert(|to, datagram| {
            let Some(pipe) = self.ends.iter().find(|pipe| pipe.peer == to) else { return to.is_local() };
            let mut outgoing = pipe.directions[1 - pipe.incoming].lock();
            if outgoing.datagrams.has_room_for_replies() {
                outgoing.datagrams.push(to, &[datagram]);
                outgoing.sent_at.push(now);
            }
            true
        });
    }

    /// Gives `each` every datagram that has arrived, with its sender and how long it has waited. Without that age, the
    /// wait for the reader's next frame would pass for the link's delay.
    pub fn drain(&mut self, now: Moment, mut each: impl FnMut(Address, Micros, &[u8])) {
        // An age beyond this shows that the two ends were given different clocks.
        let longest = self.last_drain.replace(now).and_then(|last| now.since(last)).unwrap_or(0);
        for pipe in &self.ends {
            std::mem::swap(&mut self.spare, &mut pipe.directions[pipe.incoming].lock());
            for sent_at in self.spare.sent_at.drain(..) {
                let Some((_, datagram)) = self.spare.datagrams.pop() else { break };
                let age = now.since(sent_at).filter(|age| (0..=longest).contains(age));
                each(pipe.peer, age.unwrap_or(0), datagram);
            }
        }
    }

    /// Frees the pipes whose other ends are gone, and that have been read. Call it only before `connect`, so that some
    /// pipe is left to drop what is still sent to them.
    fn free_abandoned(&mut self) {
        let is_abandoned = |pipe: &Pipe| Arc::strong_count(&pipe.directions) == 1 && !pipe.has_arrivals();
        self.ends.retain(|pipe| !is_abandoned(pipe));
    }
}
