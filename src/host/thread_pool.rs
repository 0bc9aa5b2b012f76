//! Worker threads that share the building of a tick's datagrams.

#![allow(unsafe_code)]

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, bounded};

use super::thread::{ProcessBound, Thread};
use crate::error::{Error, Result};
use crate::server::ThreadPool;

type Task<'a> = &'a (dyn Fn(usize) + Sync);
type Outcome = std::thread::Result<()>;

/// How long the caller watches for the end of a thread's last piece of work before it sleeps. Being woken takes
/// about as long.
const SPIN: Duration = Duration::from_micros(100);

struct Pool {
    /// Dropped before the threads, which end when it is.
    tasks: Sender<Task<'static>>,
    /// For taking back what no thread has begun.
    unclaimed: Receiver<Task<'static>>,
    outcomes: Receiver<Outcome>,
    threads: Vec<Thread>,
}

impl Pool {
    fn start(count: usize) -> Result<Self> {
        let (tasks, inbox) = bounded::<Task<'static>>(count);
        let (report, outcomes) = bounded(count);
        let mut pool = Self { tasks, unclaimed: inbox.clone(), outcomes, threads: Vec::new() };
        for number in 1..=count {
            let inbox = inbox.clone();
            let report = report.clone();
            let work = move || {
                for task in inbox {
                    _ = report.send(catch_unwind(AssertUnwindSafe(|| task(number))));
                }
            };
            let thread = Thread::start("snapwire worker", work);
            pool.threads.push(thread.map_err(|cause| Error::system("start a worker thread", cause))?);
        }
        Ok(pool)
    }

    fn run(&self, task: Task<'_>) {
        // SAFETY: each copy that is sent is either taken back or reported on below, even if a task panics, so no
        // use of it outlives this call.
        let shared = unsafe { std::mem::transmute::<Task<'_>, Task<'static>>(task) };
        let sent = self.threads.iter().filter(|_| self.tasks.send(shared).is_ok()).count();
        let mut outcome = catch_unwind(AssertUnwindSafe(|| task(0)));
        // No work is left, so a thread that has yet to wake is not waited for.
        let begun = sent - self.unclaimed.try_iter().count();
        let spin_until = Instant::now() + SPIN;
        for _ in 0..begun {
            outcome = outcome.and(self.next_outcome(spin_until));
        }
        if let Err(panic) = outcome {
            resume_unwind(panic);
        }
    }

    fn next_outcome(&self, spin_until: Instant) -> Outcome {
        while self.outcomes.is_empty() && Instant::now() < spin_until {
            std::hint::spin_loop();
        }
        // It fails only once every thread has ended.
        self.outcomes.recv().unwrap_or(Ok(()))
    }
}

/// `None` if the child of a fork could not start threads of its own. The caller then does all the work.
pub struct Threads(RefCell<Option<ProcessBound<Pool>>>);

impl Threads {
    pub fn start(count: usize) -> Result<Self> {
        Ok(Self(RefCell::new(Some(ProcessBound::new(Pool::start(count)?)))))
    }
}

impl ThreadPool for Threads {
    fn run(&self, task: Task<'_>) {
        let mut pool = self.0.borrow_mut();
        if let Some(inherited) = pool.take_if(|pool| pool.is_inherited()) {
            *pool = Pool::start(inherited.threads.len()).ok().map(ProcessBound::new);
        }
        match &*pool {
            Some(pool) => pool.run(task),
            None => task(0),
        }
    }
}
