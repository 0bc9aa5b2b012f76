//! Serves every connection, on one thread or on several.

use super::connection::Connection;
use super::connection_table::ConnectionTable;
use super::worker::Worker;
use crate::link::Outbound;
use crate::protocol::Protocol;
use crate::protocol::profile::{Cost, Profile};
use crate::server::learning::{Learner, SnapshotSample};
use crate::server::snapshot::SnapshotScratch;
use crate::server::world::World;
use crate::time::Micros;

/// Threads that the host lends.
pub(crate) trait ThreadPool: Send {
    /// Runs `task` on each of them and on this one, and returns when all are done.
    fn run(&self, task: &(dyn Fn() + Sync));
}

pub struct WorkerPool {
    /// The first is the caller's, and collects the datagrams of all.
    workers: Vec<Worker>,
    thread_pool: Option<Box<dyn ThreadPool>>,
}

impl WorkerPool {
    pub fn new(threads: u32) -> Self {
        Self { workers: (0..threads).map(|_| Worker::default()).collect(), thread_pool: None }
    }

    pub fn set_thread_pool(&mut self, thread_pool: Box<dyn ThreadPool>) {
        self.thread_pool = Some(thread_pool);
    }

    /// Where the caller's thread builds datagrams.
    #[inline]
    pub fn outbound(&mut self) -> &mut Outbound {
        &mut self.workers[0].outbound
    }

    #[inline]
    pub fn scratch(&mut self) -> &mut SnapshotScratch {
        &mut self.workers[0].scratch
    }

    /// This tick's sample for the learner, whichever worker took it.
    #[inline]
    pub fn sample(&mut self) -> Option<&mut SnapshotSample> {
        self.workers.iter_mut().find_map(|worker| worker.scratch.sample())
    }

    pub fn set_profiling(&mut self, protocol: &Protocol, on: bool) {
        for worker in &mut self.workers {
            worker.scratch.set_profile(on.then(|| Profile::new(protocol)));
        }
    }

    pub fn costs(&self, protocol: &Protocol) -> Vec<Cost> {
        let profiles: Vec<_> = self.workers.iter().filter_map(|worker| worker.scratch.profile()).collect();
        Profile::costs(protocol, &profiles)
    }

    /// Each worker takes a run of connections, and their datagrams are joined in order, so threads change no byte.
    ///
    /// Returns when to call again.
    pub fn service(
        &mut self,
        now: Micros,
        world: &World,
        learner: &Learner,
        committed: bool,
        table: &mut ConnectionTable,
    ) -> Micros {
        let connections = table.entries_mut();
        let mut used = 1;
        match self.thread_pool.as_ref().filter(|_| committed && connections.len() > 1) {
            None => serve(&mut self.workers[0], now, world, learner, committed, connections),
            Some(thread_pool) => {
                let shares = connections.len().div_ceil(self.workers.len());
                used = connections.len().div_ceil(shares);
                let jobs =
                    parking_lot::Mutex::new(self.workers.iter_mut().zip(connections.chunks_mut(shares)));
                thread_pool.run(&|| {
                    // The lock is held only while a run is taken.
                    for (worker, run) in std::iter::from_fn(|| jobs.lock().next()) {
                        serve(worker, now, world, learner, true, run);
                    }
                });
            }
        }
        let (first, others) = self.workers[..used].split_first_mut().expect("there is a worker");
        for other in others {
            first.outbound.outbox.append(&mut other.outbound.outbox);
            first.noticed.append(&mut other.noticed);
            first.deadline = first.deadline.min(other.deadline);
        }
        for index in first.noticed.drain(..) {
            table.notice(index);
        }
        first.deadline
    }
}

fn serve(
    worker: &mut Worker,
    now: Micros,
    world: &World,
    learner: &Learner,
    committed: bool,
    connections: &mut [Option<Box<Connection>>],
) {
    worker.deadline = Micros::MAX;
    world.protocol().cpu.tuned(
        #[inline(always)]
        || {
            for connection in connections.iter_mut().flatten() {
                let next = connection.service(now, world, learner, committed, worker);
                worker.deadline = worker.deadline.min(next);
            }
        },
    );
}
