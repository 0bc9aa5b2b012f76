//! A handle's lock, which its own holder and the child of a fork never wait for in vain.

use std::ops::{Deref, DerefMut};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, SeqCst};

use parking_lot::lock_api::GetThreadId;
use parking_lot::{Mutex, MutexGuard, RawThreadId};

use crate::host::fork::Process;

/// In place of a process: no chain of forks is that long.
const LOST: usize = usize::MAX;
/// In place of a thread, whose number is never zero.
const NOBODY: usize = 0;

pub struct Lock<T> {
    mutex: Mutex<T>,
    /// The thread that holds the mutex. Each thread looks only for its own number, so any order will do.
    holder: AtomicUsize,
    /// Threads that wait for the mutex. In the child of a fork, an unlock could hand it to one that is not there.
    waiting: AtomicUsize,
    /// The last process in which the mutex was found usable, or [`LOST`].
    process: AtomicUsize,
}

/// Why waiting for the lock would never end.
#[derive(Clone, Copy)]
pub enum Refusal {
    /// This thread holds it.
    Reentered,
    /// A call was under way at a fork, so the value may be half changed.
    Lost,
}

pub struct Held<'a, T> {
    holder: &'a AtomicUsize,
    guard: MutexGuard<'a, T>,
}

#[inline(always)]
fn this_thread() -> usize {
    RawThreadId::INIT.nonzero_thread_id().get()
}

impl<T> Lock<T> {
    pub fn new(value: T) -> Self {
        Self {
            mutex: Mutex::new(value),
            holder: AtomicUsize::new(NOBODY),
            waiting: AtomicUsize::new(0),
            process: Process::current().to_number().into(),
        }
    }

    /// Waits for the lock.
    #[inline(always)]
    pub fn lock(&self) -> Result<Held<'_, T>, Refusal> {
        let guard = match self.try_guard() {
            Some(guard) => guard,
            None => self.wait()?,
        };
        Ok(self.hold(guard))
    }

    pub fn try_lock(&self) -> Option<Held<'_, T>> {
        self.try_guard().map(|guard| self.hold(guard))
    }

    #[inline(always)]
    fn try_guard(&self) -> Option<MutexGuard<'_, T>> {
        if self.is_usable() { self.mutex.try_lock() } else { None }
    }

    #[inline(always)]
    fn hold<'a>(&'a self, guard: MutexGuard<'a, T>) -> Held<'a, T> {
        self.holder.store(this_thread(), Relaxed);
        Held { holder: &self.holder, guard }
    }

    #[cold]
    #[inline(never)]
    fn wait(&self) -> Result<MutexGuard<'_, T>, Refusal> {
        if !self.is_usable() {
            return Err(Refusal::Lost);
        }
        if self.holder.load(Relaxed) == this_thread() {
            return Err(Refusal::Reentered);
        }
        self.waiting.fetch_add(1, SeqCst);
        let guard = self.mutex.lock();
        self.waiting.fetch_sub(1, SeqCst);
        Ok(guard)
    }

    #[inline(always)]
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

impl<T> Deref for Held<'_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        &self.guard
    }
}

impl<T> DerefMut for Held<'_, T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        &mut self.guard
    }
}

impl<T> Drop for Held<'_, T> {
    /// Runs before the guard unlocks the mutex.
    #[inline(always)]
    fn drop(&mut self) {
        self.holder.store(NOBODY, Relaxed);
    }
}
