//! Counts the steps of the loops whose length the tests bound. Outside tests it is nothing.

#[cfg(test)]
thread_local! {
    static STEPS: std::cell::Cell<usize> = const { std::cell::Cell::new(0) };
}

#[inline(always)]
pub fn count(_steps: usize) {
    #[cfg(test)]
    STEPS.set(STEPS.get() + _steps);
}

/// The steps that `task` takes.
#[cfg(test)]
pub fn of(task: impl FnOnce()) -> usize {
    let before = STEPS.get();
    task();
    STEPS.get() - before
}
