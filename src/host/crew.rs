//! Worker threads that share the building of a tick's datagrams.

#![allow(unsafe_code)]

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::thread::JoinHandle;

use crossbeam_channel::{Receiver, Sender, bounded};

use crate::error::{Error, Result};
use crate::server::Crew;

type Task<'a> = &'a (dyn Fn() + Sync);

pub struct Threads {
    /// `None` only while dropping.
    tasks: Option<Sender<Task<'static>>>,
    outcomes: Receiver<std::thread::Result<()>>,
    threads: Vec<JoinHandle<()>>,
}

impl Threads {
    pub fn start(count: usize) -> Result<Self> {
        let ((tasks, inbox), (report, outcomes)) = (bounded::<Task<'static>>(count), bounded(count));
        let mut crew = Self { tasks: Some(tasks), outcomes, threads: Vec::new() };
        for _ in 0..count {
            let (inbox, report) = (inbox.clone(), report.clone());
            let work =
                move || inbox.iter().for_each(|task| _ = report.send(catch_unwind(AssertUnwindSafe(task))));
            let thread = std::thread::Builder::new().name("snapwire worker".into()).spawn(work);
            crew.threads.push(thread.map_err(|cause| Error::system("start a worker thread", cause))?);
        }
        Ok(crew)
    }
}

impl Crew for Threads {
    fn run(&self, task: Task<'_>) {
        // SAFETY: every thread that gets the task reports back below, even if it or this one panics, so no
        // use of it outlives this call.
        let shared = unsafe { std::mem::transmute::<Task<'_>, Task<'static>>(task) };
        let sent = self
            .tasks
            .iter()
            .flat_map(|tasks| self.threads.iter().filter(move |_| tasks.send(shared).is_ok()))
            .count();
        let own = catch_unwind(AssertUnwindSafe(task));
        if let Err(panic) = self.outcomes.iter().take(sent).fold(own, |first, next| first.and(next)) {
            resume_unwind(panic);
        }
    }
}

impl Drop for Threads {
    fn drop(&mut self) {
        self.tasks = None;
        self.threads.drain(..).for_each(|thread| _ = thread.join());
    }
}
