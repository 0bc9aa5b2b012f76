//! Carries datagrams between a server and the clients in its own process.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::link::{Address, Outbox};

/// One end. Like a socket's buffer, each direction holds a few thousand datagrams and then drops them.
struct Pipe {
    peer: Address,
    directions: Arc<[Mutex<Outbox>; 2]>,
    /// The index of the direction that this end reads.
    incoming: usize,
}

#[derive(Default)]
pub struct Pipes {
    ends: Vec<Pipe>,
    made: u32,
    /// Takes the place of a direction that is read, so that the peer need not wait meanwhile.
    spare: Outbox,
}

impl Pipes {
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    /// Joins a server's pipes to a new client's.
    pub fn connect(&mut self, client: &mut Self) {
        self.free_abandoned();
        let directions = Arc::<[Mutex<Outbox>; 2]>::default();
        self.made = self.made.wrapping_add(1);
        self.ends.push(Pipe {
            peer: Address::local(self.made),
            directions: Arc::clone(&directions),
            incoming: 0,
        });
        client.ends.push(Pipe { peer: Address::default(), directions, incoming: 1 });
    }

    pub fn has_arrivals(&self) -> bool {
        self.ends.iter().any(|pipe| !pipe.directions[pipe.incoming].lock().is_empty())
    }

    /// Takes the datagrams for its peers out of `outbox`, and drops those for local clients that are gone.
    pub fn send(&mut self, outbox: &mut Outbox) {
        outbox.divert(|to, datagram| {
            let Some(pipe) = self.ends.iter().find(|pipe| pipe.peer == to) else { return to.is_local() };
            let mut outgoing = pipe.directions[1 - pipe.incoming].lock();
            if outgoing.has_room_for_replies() {
                outgoing.push(to, &[datagram]);
            }
            true
        });
    }

    /// Gives `each` every datagram that has arrived, with its sender.
    pub fn drain(&mut self, mut each: impl FnMut(Address, &[u8])) {
        for pipe in &self.ends {
            std::mem::swap(&mut self.spare, &mut pipe.directions[pipe.incoming].lock());
            while let Some((_, datagram)) = self.spare.pop() {
                each(pipe.peer, datagram);
            }
        }
    }

    /// Frees the pipes whose other ends are gone, and that have been read. Call it only before `connect`, so that some
    /// pipe is left to drop what is still sent to them.
    fn free_abandoned(&mut self) {
        let is_abandoned = |pipe: &Pipe| {
            Arc::strong_count(&pipe.directions) == 1 && pipe.directions[pipe.incoming].lock().is_empty()
        };
        self.ends.retain(|pipe| !is_abandoned(pipe));
    }
}
