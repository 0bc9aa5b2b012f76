//! Spreads training over ticks. It is written as plain `async` code, which waits here whenever a tick's share is spent.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::task::Poll;

use crate::vector::Cpu;

/// What it takes to stop and go on. All work is counted in instructions, roughly.
const RESUMING: usize = 200;

#[derive(Clone)]
pub struct Effort {
    cpu: Cpu,
    left: Arc<AtomicUsize>,
}

impl Effort {
    pub fn new(cpu: Cpu) -> Self {
        Self { cpu, left: Arc::default() }
    }

    pub fn cpu(&self) -> Cpu {
        self.cpu
    }

    /// Sets what may be done until the next wait.
    pub fn allow(&self, work: usize) {
        self.left.store(work, Relaxed);
    }

    /// Call it before doing so much. It waits for the next tick unless this one has room.
    pub async fn spend(&self, work: usize) {
        let mut must_wait = work > self.left.load(Relaxed);
        std::future::poll_fn(
            |_| if std::mem::take(&mut must_wait) { Poll::Pending } else { Poll::Ready(()) },
        )
        .await;
        self.left.store(self.left.load(Relaxed).saturating_sub(work), Relaxed);
    }

    /// Calls `each` with every item and its index, at `work` apiece. Mark the closure `#[inline(always)]`.
    pub async fn for_each<T>(&self, items: &[T], work: usize, mut each: impl FnMut(usize, &T)) {
        let mut done = 0;
        while done < items.len() {
            self.spend(work + RESUMING).await;
            let left = self.left.load(Relaxed);
            let count = (left / work).min(items.len() - done - 1);
            self.left.store(left - count * work, Relaxed);
            self.cpu.tuned(
                #[inline(always)]
                || {
                    for (index, item) in (done..).zip(&items[done..=done + count]) {
                        each(index, item);
                    }
                },
            );
            done += count + 1;
        }
    }
}

/// At most `most` items, evenly spaced.
pub fn spaced<T: Copy>(items: &[T], most: usize) -> Vec<T> {
    let count = items.len().min(most);
    let stride = ((items.len() as u64) << 16) / count.max(1) as u64;
    (0..count as u64).map(|index| items[((index * stride) >> 16) as usize]).collect()
}
