//! One client's commands, from the datagrams to the engine: once and in order.

use std::collections::VecDeque;

use crate::delta::{StatePool, StateRef, copy_state};
use crate::link::Reorder;
use crate::protocol::commands::{MAX_PENDING_COMMANDS, Received};

pub struct Inbox {
    pool: StatePool,
    arriving: Reorder<StateRef>,
    waiting: VecDeque<StateRef>,
    /// The number of the last command that the engine polled.
    pub polled: u64,
}

impl Inbox {
    pub fn new(first: u64) -> Self {
        let arriving = Reorder::new(first, MAX_PENDING_COMMANDS);
        Self { pool: StatePool::default(), arriving, waiting: VecDeque::new(), polled: first - 1 }
    }

    pub fn expected(&self) -> u64 {
        self.arriving.next_number()
    }

    /// An honest client never runs further ahead of the last command applied.
    pub fn admits(&self, received: &Received) -> bool {
        received.numbers().iter().all(|&number| number <= self.polled + MAX_PENDING_COMMANDS as u64)
    }

    pub fn accept(&mut self, received: &Received) {
        for (number, words) in received.iter() {
            if self.arriving.is_new(number) {
                let state = self.pool.allocate(words.len());
                copy_state(words, self.pool.get_mut(state));
                self.arriving.insert(number, state);
            }
        }
        self.waiting.extend(std::iter::from_fn(|| self.arriving.pop()));
    }

    pub fn has_waiting(&self) -> bool {
        !self.waiting.is_empty()
    }

    /// The next command and its number.
    pub fn take(&mut self) -> Option<(u64, &[u32])> {
        let state = self.waiting.pop_front()?;
        self.polled += 1;
        // The words stay intact until the next datagram is accepted.
        self.pool.release(state);
        Some((self.polled, self.pool.get(state)))
    }
}
