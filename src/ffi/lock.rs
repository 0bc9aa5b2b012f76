//! A handle's lock, which the child of a fork never waits for in vain.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, SeqCst};

use parking_lot::{ReentrantMutex, ReentrantMutexGuard};

use crate::host::fork::Process;

/// In place of a process: no chain of forks is that long.
const LOST: usize = usize::MAX;

pub struct Lock<T> {
    mutex: ReentrantMutex<T>,
    /// Threads that wait for the mutex. In the child of a fork, an unlock could hand it to one that is not there.
    waiting: AtomicUsize,
    /// The last process in which the mutex was found usable, or [`LOST`].
    process: AtomicUsize,
}

impl<T> Lock<T> {
    pub fn new(value: T) -> Self {
        let process = Process::current().to_number().into();
        Self { mutex: ReentrantMutex::new(value), waiting: AtomicUsize::new(0), process }
    }

    /// Waits for the lock. Gives `None` if a call was under way at a fork: the value may be half changed.
    #[inline]
    pub fn lock(&self) -> Option<ReentrantMutexGuard<'_, T>> {
        self.is_usable().then(|| self.mutex.try_lock().unwrap_or_else(|| self.wait()))
    }

    pub fn try_lock(&self) -> Option<ReentrantMutexGuard<'_, T>> {
        self.is_usable().then(|| self.mutex.try_lock()).flatten()
    }

    #[cold]
    fn wait(&self) -> ReentrantMutexGuard<'_, T> {
        self.waiting.fetch_add(1, SeqCst);
        let guard = self.mutex.lock();
        self.waiting.fetch_sub(1, SeqCst);
        guard
    }

    #[inline]
    fn is_usable(&self) -> bool {
        let seen = self.process.load(Acquire);
        Process::from_number(seen).is_current() || self.judge_after_fork(seen)
    }

    /// The first verdict holds: no thread of the child can have taken the lock before it.
    #[cold]
    fn judge_after_fork(&self, seen: usize) -> bool {
        let was_in_use = seen == LOST || self.mutex.is_locked() || self.waiting.load(SeqCst) != 0;
        let verdict = if was_in_use { LOST } else { Process::current().to_number() };
        self.process.compare_exchange(seen, verdict, SeqCst, SeqCst).err().unwrap_or(verdict) != LOST
    }
}
