//! Deals a tick's connections out to threads, a short run at a time.
//!
//! Each thread has a share, the same in every tick, so that its connections stay in its caches. One that has finished
//! takes runs from the far end of the fullest share, so that all end together however late one woke.

use std::iter::Zip;
use std::slice::{ChunksMut, IterMut};

use super::connection::Connection;
use super::worker::Worker;
use crate::link::Outbox;
use crate::time::Micros;

/// The most that a config may ask for.
const MAX_THREADS: usize = 64;
/// The threads end within one run of each other.
pub const RUNS_PER_SHARE: usize = 32;

type Slot = Option<Box<Connection>>;

/// What serving one run leaves behind. These are joined in order, so it changes nothing which thread took which.
pub struct RunOutput {
    pub outbox: Outbox,
    pub noticed: Vec<usize>,
    pub deadline: Micros,
}

impl Default for RunOutput {
    fn default() -> Self {
        Self { outbox: Outbox::default(), noticed: Vec::new(), deadline: Micros::MAX }
    }
}

impl RunOutput {
    /// Lends its buffers to a worker. A second call takes them back.
    pub fn swap_with(&mut self, worker: &mut Worker) {
        std::mem::swap(&mut self.outbox, &mut worker.outbound.outbox);
        std::mem::swap(&mut self.noticed, &mut worker.noticed);
    }
}

type Runs<'a> = Zip<ChunksMut<'a, Slot>, IterMut<'a, RunOutput>>;

pub struct RunQueue<'a> {
    /// Arrays, so that a tick allocates nothing.
    workers: [Option<&'a mut Worker>; MAX_THREADS],
    shares: [Option<Runs<'a>>; MAX_THREADS],
}

impl<'a> RunQueue<'a> {
    /// `outputs` has [`RUNS_PER_SHARE`] for each worker, and `connections` is not empty.
    pub fn new(workers: &'a mut [Worker], connections: &'a mut [Slot], outputs: &'a mut [RunOutput]) -> Self {
        assert!(workers.len() <= MAX_THREADS);
        let share_length = connections.len().div_ceil(workers.len());
        let run_length = share_length.div_ceil(RUNS_PER_SHARE);
        let mut workers = workers.iter_mut();
        let mut shares = connections
            .chunks_mut(share_length)
            .zip(outputs.chunks_mut(RUNS_PER_SHARE))
            .map(|(share, outputs)| share.chunks_mut(run_length).zip(outputs));
        Self {
            workers: std::array::from_fn(|_| workers.next()),
            shares: std::array::from_fn(|_| shares.next()),
        }
    }

    /// The working memory of a thread, which it gets once.
    pub fn take_worker(&mut self, thread: usize) -> Option<&'a mut Worker> {
        self.workers[thread].take()
    }

    pub fn take_run(&mut self, thread: usize) -> Option<(&'a mut [Slot], &'a mut RunOutput)> {
        if let Some(run) = self.shares[thread].as_mut().and_then(Iterator::next) {
            return Some(run);
        }
        self.shares.iter_mut().flatten().max_by_key(|runs| runs.len())?.next_back()
    }
}
