//! Noticing that this process is the child of a fork, without a system call.

#![allow(unsafe_code)]

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::Duration;

/// The forks between the process that loaded the library and this one.
static DEPTH: AtomicUsize = AtomicUsize::new(0);
/// Threads that are about to fork.
static FORKING: AtomicUsize = AtomicUsize::new(0);
/// Threads inside [`without_fork`].
static BUSY: AtomicUsize = AtomicUsize::new(0);

/// Between two looks at those counts: short beside the fork itself.
const PAUSE: Duration = Duration::from_micros(100);

/// The process in which something was made. Unlike a process id, it differs from that of every ancestor.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Process(usize);

impl Process {
    pub fn current() -> Self {
        #[cfg(unix)]
        handlers::register();
        Self(DEPTH.load(Relaxed))
    }

    /// False in the child of a fork. The count changes only while the child has one thread, so any order will do.
    #[inline]
    pub fn is_current(self) -> bool {
        self.0 == DEPTH.load(Relaxed)
    }

    /// For keeping it in an atomic.
    #[inline]
    pub fn to_number(self) -> usize {
        self.0
    }

    #[inline]
    pub fn from_number(number: usize) -> Self {
        Self(number)
    }
}

/// Makes a fork wait for `work`, so that the child finds no lock held by it and nothing half changed.
pub fn without_fork(work: impl FnOnce()) {
    struct Busy;
    impl Drop for Busy {
        fn drop(&mut self) {
            BUSY.fetch_sub(1, SeqCst);
        }
    }
    loop {
        BUSY.fetch_add(1, SeqCst);
        let busy = Busy;
        if FORKING.load(SeqCst) == 0 {
            return work();
        }
        drop(busy);
        std::thread::sleep(PAUSE);
    }
}

#[cfg(unix)]
mod handlers {
    use std::sync::atomic::AtomicBool;
    use std::time::Instant;

    use super::*;

    /// Far longer than any work of an I/O thread. It ends the wait of a crash handler that forks on that very thread.
    const LONGEST_WAIT: Duration = Duration::from_secs(5);

    /// It takes no lock, which a fork could leave held. Two threads may both register; the handlers bear that.
    pub fn register() {
        static REGISTERED: AtomicBool = AtomicBool::new(false);
        if REGISTERED.load(SeqCst) {
            return;
        }
        // SAFETY: the handlers touch only atomics, the clock and sleep, so they may run at any fork. glibc drops them
        // when the library is unloaded, and musl never unloads one.
        let result = unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
        assert_eq!(result, 0, "no memory for the fork handlers");
        REGISTERED.store(true, SeqCst);
    }

    extern "C" fn before() {
        FORKING.fetch_add(1, SeqCst);
        let started = Instant::now();
        while BUSY.load(SeqCst) != 0 && started.elapsed() < LONGEST_WAIT {
            std::thread::sleep(PAUSE);
        }
    }

    extern "C" fn in_parent() {
        FORKING.fetch_sub(1, SeqCst);
    }

    extern "C" fn in_child() {
        FORKING.store(0, SeqCst);
        BUSY.store(0, SeqCst);
        DEPTH.fetch_add(1, SeqCst);
    }
}
