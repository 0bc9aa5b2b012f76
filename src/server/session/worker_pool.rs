//! Serves every connection, on one thread or on several.

use super::connection::Connection;
use super::connection_table::ConnectionTable;
use super::run_queue::{RUNS_PER_SHARE, RunOutput, RunQueue};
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
    /// Runs `task` on this thread, with the number 0, and on each of them that wakes before that returns, with its own
    /// number from 1. Returns when all are done.
    fn run(&self, task: &(dyn Fn(usize) + Sync));
}

pub struct WorkerPool {
    /// The first is the caller's, and collects the datagrams of all.
    workers: Vec<Worker>,
    thread_pool: Option<Box<dyn ThreadPool>>,
    run_outputs: Vec<RunOutput>,
}

impl WorkerPool {
    pub fn new(threads: u32) -> Self {
        Self {
            workers: (0..threads).map(|_| Worker::default()).collect(),
            thread_pool: None,
            run_outputs: Vec::new(),
        }
    }

    pub fn set_thread_pool(&mut self, thread_pool: Box<dyn ThreadPool>) {
        self.thread_pool = Some(thread_pool);
        self.run_outputs.resize_with(RUNS_PER_SHARE * self.workers.len(), RunOutput::default);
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

    /// Serves every connection. Threads change no byte, nor the order of datagrams and events.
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
        let deadline = if self.thread_pool.is_some() && committed && connections.len() > 1 {
            self.serve_on_threads(now, world, learner, connections);
            self.join_runs()
        } else {
            serve(&mut self.workers[0], now, world, learner, committed, connections)
        };
        let noticed = &mut self.workers[0].noticed;
        for &index in noticed.iter() {
            table.notice(index);
        }
        noticed.clear();
        deadline
    }

    #[inline(never)]
    fn serve_on_threads(
        &mut self,
        now: Micros,
        world: &World,
        learner: &Learner,
        connections: &mut [Option<Box<Connection>>],
    ) {
        let Some(thread_pool) = &self.thread_pool else { return };
        let queue =
            parking_lot::Mutex::new(RunQueue::new(&mut self.workers, connections, &mut self.run_outputs));
        thread_pool.run(&|thread| {
            let Some(worker) = queue.lock().take_worker(thread) else { return };
            // The lock is held only while a run is taken.
            for (run, output) in std::iter::from_fn(|| queue.lock().take_run(thread)) {
                output.swap_with(worker);
                output.deadline = serve(worker, now, world, learner, true, run);
                output.swap_with(worker);
            }
        });
    }

    /// Hands the output of every run to the caller's worker, and returns the earliest deadline.
    #[inline(never)]
    fn join_runs(&mut self) -> Micros {
        let caller = &mut self.workers[0];
        let mut deadline = Micros::MAX;
        for output in &mut self.run_outputs {
            caller.outbound.outbox.append(&mut output.outbox);
            caller.noticed.append(&mut output.noticed);
            deadline = deadline.min(std::mem::replace(&mut output.deadline, Micros::MAX));
        }
        deadline
    }
}

/// Returns when to call again.
fn serve(
    worker: &mut Worker,
    now: Micros,
    world: &World,
    learner: &Learner,
    committed: bool,
    connections: &mut [Option<Box<Connection>>],
) -> Micros {
    world.protocol().cpu.tuned(
        #[inline(always)]
        || {
            let mut deadline = Micros::MAX;
            for connection in connections.iter_mut().flatten() {
                deadline = deadline.min(connection.service(now, world, learner, committed, worker));
            }
            deadline
        },
    )
}
