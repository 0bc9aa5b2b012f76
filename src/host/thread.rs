//! Starting threads, and leaving them alone in the child of a fork, where they do not exist.

use std::mem::ManuallyDrop;
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Barrier};
use std::thread::JoinHandle;

use super::fork::Process;

/// Joined when it is dropped.
pub struct Thread(Option<JoinHandle<()>>);

impl Thread {
    /// Returns once the thread runs: its start-up takes locks of the runtime, which a fork must not find held.
    pub fn start(name: &str, work: impl FnOnce() + Send + 'static) -> std::io::Result<Self> {
        let running = Arc::new(Barrier::new(2));
        let shared = Arc::clone(&running);
        let handle = std::thread::Builder::new().name(name.into()).spawn(move || {
            shared.wait();
            work();
        })?;
        running.wait();
        Ok(Self(Some(handle)))
    }
}

impl Drop for Thread {
    fn drop(&mut self) {
        if let Some(handle) = self.0.take() {
            _ = handle.join();
        }
    }
}

/// Holds threads and their channels. The child of a fork leaks them: to drop them would join a thread that is not
/// there, or take a lock that one held.
pub struct ProcessBound<T> {
    value: ManuallyDrop<T>,
    owner: Process,
}

impl<T> ProcessBound<T> {
    pub fn new(value: T) -> Self {
        Self { value: ManuallyDrop::new(value), owner: Process::current() }
    }

    #[inline]
    pub fn is_inherited(&self) -> bool {
        !self.owner.is_current()
    }
}

impl<T> Deref for ProcessBound<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> DerefMut for ProcessBound<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.value
    }
}

impl<T> Drop for ProcessBound<T> {
    #[allow(unsafe_code)]
    fn drop(&mut self) {
        if !self.is_inherited() {
            // SAFETY: this is the only place that drops the value, and nothing uses it afterwards.
            unsafe { ManuallyDrop::drop(&mut self.value) };
        }
    }
}
