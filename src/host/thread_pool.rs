//! Worker threads that share the building of a tick's datagrams.

#![allow(unsafe_code)]

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use crossbeam_channel::{Receiver, Sender, bounded};

use super::thread::{ProcessBound, Thread};
use crate::error::{Error, Result};
use crate::server::ThreadPool;

type Task<'a> = &'a (dyn Fn() + Sync);

struct Pool {
    /// Dropped before the threads, which end when it is.
    tasks: Sender<Task<'static>>,
    outcomes: Receiver<std::thread::Result<()>>,
    threads: Vec<Thread>,
}

impl Pool {
    fn start(count: usize) -> Result<Self> {
        let (tasks, inbox) = bounded::<Task<'static>>(count);
        let (report, outcomes) = bounded(count);
        let mut pool = Self { tasks, outcomes, threads: Vec::new() };
        for _ in 0..count {
            let inbox = inbox.clone();
            let report = report.clone();
            let work = move || {
                for task in inbox {
                    _ = report.send(catch_unwind(AssertUnwindSafe(task)));
                }
            };
            let thread = Thread::start("snapwire worker", work);
            pool.threads.push(thread.map_err(|cause| Error::system("start a worker thread", cause))?);
        }
        Ok(pool)
    }

    fn run(&self, task: Task<'_>) {
        // SAFETY: every thread that gets the task reports back below, even if it or this one panics, so no
        // use of it outlives this call.
        let shared = unsafe { std::mem::transmute::<Task<'_>, Task<'static>>(task) };
        let sent = self.threads.iter().filter(|_| self.tasks.send(shared).is_ok()).count();
        let own = catch_unwind(AssertUnwindSafe(task));
        if let Err(panic) = self.outcomes.iter().take(sent).fold(own, |first, next| first.and(next)) {
            resume_unwind(panic);
        }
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
            None => task(),
        }
    }
}
