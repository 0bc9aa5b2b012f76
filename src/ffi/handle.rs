//! The one guard around every export: it locks, refuses re-entry, and stops panics.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

use parking_lot::Mutex;

use super::basics::snw_error;
use super::boundary::{copy_text, store};
use super::lock::{Lock, Refusal};
use crate::Host;
use crate::endpoint::Endpoint;
use crate::error::{Error, ErrorKind, Result, error};

/// What a successful call returns to C.
pub trait Success {
    fn code(self) -> i32;
}

impl Success for () {
    fn code(self) -> i32 {
        0
    }
}

impl Success for bool {
    fn code(self) -> i32 {
        self.into()
    }
}

impl Success for usize {
    fn code(self) -> i32 {
        self.try_into().unwrap_or(i32::MAX)
    }
}

struct Guarded<T> {
    value: T,
    is_poisoned: bool,
}

pub struct Handle<T> {
    lock: Lock<Guarded<T>>,
    /// Outside `lock`, so that a hook's refused call can reach it. Only the thread that holds `lock` takes it.
    last_error: Mutex<Option<Error>>,
}

/// What every call gives on a handle that another thread was using at a fork.
fn lost() -> Error {
    error!(const State, "a call on this handle was under way at a fork, so the child cannot use it")
}

#[inline(always)]
fn catch<R>(work: impl FnOnce() -> Result<R>) -> Result<R> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| Err(bug(panic)))
}

#[cold]
#[inline(never)]
fn bug(panic: Box<dyn Any + Send>) -> Error {
    let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
    error!(Internal, "a bug in snapwire: {}", text.unwrap_or("it panicked"))
}

/// Runs a call that has no handle. `error` may be null.
///
/// # Safety
/// `error` is null or writable.
pub unsafe fn guard<R: Success>(error: *mut snw_error, work: impl FnOnce() -> Result<R>) -> i32 {
    let mut work = Some(work);
    // SAFETY: `error` is null or has room for an `snw_error`.
    unsafe { run_alone(error, &mut || work.take().map_or(Ok(0), |work| work().map(Success::code))) }
}

/// # Safety
/// As for [`guard`].
#[inline(never)]
unsafe fn run_alone(error: *mut snw_error, work: &mut dyn FnMut() -> Result<i32>) -> i32 {
    let result = catch(work);
    if !error.is_null() {
        // SAFETY: `error` is not null, so it has room for an `snw_error`; the write needs no alignment.
        unsafe { error.write_unaligned(describe(result.as_ref().err())) };
    }
    result.unwrap_or_else(|failure| failure.kind() as i32)
}

fn describe(failure: Option<&Error>) -> snw_error {
    let mut error = snw_error { code: failure.map_or(0, |failure| failure.kind() as i32), message: [0; _] };
    copy_text(failure.map_or("", Error::message), &mut error.message);
    error
}

/// An opaque C type that wraps a [`Handle`].
pub trait Opaque: Sized {
    type Value: Send;

    fn wrap(handle: Handle<Self::Value>) -> Self;
    fn handle(&self) -> &Handle<Self::Value>;
}

macro_rules! opaque {
    ($name:ident, $value:ty) => {
        impl $crate::ffi::handle::Opaque for $name {
            type Value = $value;

            fn wrap(handle: $crate::ffi::handle::Handle<$value>) -> Self {
                Self(handle)
            }

            fn handle(&self) -> &$crate::ffi::handle::Handle<$value> {
                &self.0
            }
        }
    };
}
pub(crate) use opaque;

/// # Safety
/// `out` and `error` are null or writable.
pub unsafe fn create<H: Opaque>(
    out: *mut *mut H,
    error: *mut snw_error,
    make: impl FnOnce() -> Result<H::Value>,
) -> i32 {
    // SAFETY: `error` is null or writable. So is `out`, and the first store refuses it if null or misaligned.
    unsafe {
        guard(error, || {
            store("the place for the handle", out, std::ptr::null_mut())?;
            let lock = Lock::new(Guarded { value: make()?, is_poisoned: false });
            out.write(Box::into_raw(Box::new(H::wrap(Handle { lock, last_error: Mutex::new(None) }))));
            Ok(())
        })
    }
}

struct SharedHandle<H>(*mut H);

// SAFETY: a handle's lock lets any thread use it, and its value is `Send`.
unsafe impl<H: Opaque> Send for SharedHandle<H> {}

/// As [`create`] for a server or client, whose I/O thread it starts if `make` says so.
///
/// # Safety
/// As for [`create`]. The handle must be freed by [`destroy_host`].
pub unsafe fn create_host<E: Endpoint, H: Opaque<Value = Host<E>> + 'static>(
    out: *mut *mut H,
    error: *mut snw_error,
    make: impl FnOnce() -> Result<(Host<E>, bool)>,
) -> i32 {
    let mut threaded = false;
    // SAFETY: `out` is read only after `create` has stored a handle there. `destroy_host` joins the thread before
    // it frees the handle, so the thread's pointer is always live; and the thread never waits for the lock, so
    // that join cannot deadlock.
    unsafe {
        let created = create(out, error, || make().inspect(|made| threaded = made.1).map(|made| made.0));
        if created < 0 || !threaded {
            return created;
        }
        let shared = SharedHandle(*out);
        let keep_alive = move || {
            let whole = &shared;
            let handle = (*whole.0).handle();
            if let Some(mut guarded) = handle.lock.try_lock() {
                handle.run_locked(&mut guarded, |host| {
                    host.keep_alive();
                    Ok(0)
                });
            }
        };
        let started = call(*out, |host| host.start_io_thread(keep_alive));
        if started < 0 {
            last_error(*out, error);
            destroy(out.replace(std::ptr::null_mut()));
        }
        started
    }
}

/// # Safety
/// As for [`destroy`].
pub unsafe fn destroy_host<E: Endpoint, H: Opaque<Value = Host<E>>>(handle: *mut H) -> i32 {
    // SAFETY: `handle` is null or live, and its I/O thread, the only other user, is joined before it is freed.
    unsafe {
        if let Some(Ok(mut guarded)) = handle.as_ref().map(|shared| shared.handle().lock.lock()) {
            guarded.value.stop_io_thread();
        }
        destroy(handle)
    }
}

/// # Safety
/// `handle` is null, or came from [`create`] and has not been destroyed.
#[inline]
pub unsafe fn call<H: Opaque, R: Success>(
    handle: *mut H,
    work: impl FnOnce(&mut H::Value) -> Result<R>,
) -> i32 {
    let mut work = Some(work);
    // SAFETY: `handle` is null or a live box from `create`, to which only shared references are ever made.
    run_shared(unsafe { handle.as_ref() }, &mut |value| {
        work.take().map_or(Ok(0), |work| work(value).map(Success::code))
    })
}

/// [`call`] with a copy of the guard of its own, which halves the guard's cost. For exports that run for each
/// datagram or entity.
///
/// # Safety
/// As for [`call`].
#[inline(always)]
pub unsafe fn call_inlined<H: Opaque, R: Success>(
    handle: *mut H,
    work: impl FnOnce(&mut H::Value) -> Result<R>,
) -> i32 {
    // SAFETY: `handle` is null or a live box from `create`, to which only shared references are ever made.
    run(unsafe { handle.as_ref() }, |value| work(value).map(Success::code))
}

/// One copy serves most exports of a handle, which keeps the library small.
#[inline(never)]
fn run_shared<H: Opaque>(handle: Option<&H>, work: &mut dyn FnMut(&mut H::Value) -> Result<i32>) -> i32 {
    run(handle, work)
}

#[inline(always)]
fn run<H: Opaque>(handle: Option<&H>, work: impl FnOnce(&mut H::Value) -> Result<i32>) -> i32 {
    let Some(handle) = handle.map(H::handle) else { return ErrorKind::Argument as i32 };
    match handle.lock.lock() {
        Ok(mut guarded) => handle.run_locked(&mut guarded, work),
        Err(refusal) => handle.refuse(refusal),
    }
}

impl<T> Handle<T> {
    #[inline(always)]
    fn run_locked(&self, guarded: &mut Guarded<T>, work: impl FnOnce(&mut T) -> Result<i32>) -> i32 {
        if guarded.is_poisoned {
            return ErrorKind::Internal as i32;
        }
        match catch(|| work(&mut guarded.value)) {
            Ok(code) => code,
            Err(failure) => self.fail(guarded, failure),
        }
    }

    #[cold]
    #[inline(never)]
    fn fail(&self, guarded: &mut Guarded<T>, failure: Error) -> i32 {
        guarded.is_poisoned = failure.kind() == ErrorKind::Internal;
        self.keep(failure)
    }

    #[cold]
    #[inline(never)]
    fn refuse(&self, refusal: Refusal) -> i32 {
        match refusal {
            Refusal::Reentered => {
                self.keep(error!(Reentered, "a hook called into the handle that is running it"))
            }
            Refusal::Lost => lost().kind() as i32,
        }
    }

    /// Makes a failure the last error, and returns its code.
    fn keep(&self, failure: Error) -> i32 {
        self.last_error.lock().insert(failure).kind() as i32
    }
}

/// # Safety
/// As for [`call`]; `error` is null or writable.
pub unsafe fn last_error<H: Opaque>(handle: *mut H, error: *mut snw_error) -> i32 {
    // SAFETY: `handle` is null or a live box from `create`, and the reference is shared.
    let Some(handle) = (unsafe { handle.as_ref() }).filter(|_| !error.is_null()) else {
        return ErrorKind::Argument as i32;
    };
    let handle = handle.handle();
    let described = match handle.lock.lock() {
        Err(Refusal::Lost) => describe(Some(&lost())),
        Ok(_) | Err(Refusal::Reentered) => describe(handle.last_error.lock().as_ref()),
    };
    // SAFETY: `error` is not null, so it has room for an `snw_error`; the write needs no alignment.
    unsafe { error.write_unaligned(described) };
    0
}

/// # Safety
/// As for [`call`], and no other thread uses the handle from now on.
pub unsafe fn destroy<H: Opaque>(handle: *mut H) -> i32 {
    // SAFETY: `handle` is null or a live box from `create`, and `shared` is not used once that is freed.
    let Some(shared) = (unsafe { handle.as_ref() }) else { return 0 };
    match shared.handle().lock.lock() {
        Ok(_) => {}
        // What a fork caught half changed cannot be dropped, so it is leaked.
        Err(Refusal::Lost) => return 0,
        Err(Refusal::Reentered) => {
            let failure = error!(Reentered, "a hook tried to destroy the handle that is running it");
            return shared.handle().keep(failure);
        }
    }
    // SAFETY: it came from `Box::into_raw`, no call is running on it, and the caller gives it up.
    unsafe {
        guard(std::ptr::null_mut(), || {
            drop(Box::from_raw(handle));
            Ok(())
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Counter(Handle<u32>);
    opaque!(Counter, u32);

    #[test]
    fn a_call_within_a_call_is_refused_and_can_ask_why() {
        let mut handle = std::ptr::null_mut::<Counter>();
        let mut error = snw_error { code: 0, message: [0; _] };
        // SAFETY: the handle is used between its creation and its last destruction; the first is refused.
        unsafe {
            assert_eq!(create(&mut handle, &mut error, || Ok(1)), 0);
            let outer = call_inlined(handle, |_| {
                assert_eq!(call(handle, |_| Ok(())), ErrorKind::Reentered as i32);
                assert_eq!(destroy(handle), ErrorKind::Reentered as i32);
                assert_eq!(last_error(handle, &mut error), 0);
                Ok(true)
            });
            assert_eq!((outer, error.code), (1, ErrorKind::Reentered as i32));
            assert_eq!(call(handle, |_| Ok(())), 0);
            assert_eq!(destroy(handle), 0);
        }
    }

    #[test]
    fn a_panic_poisons_the_handle_and_it_can_still_be_destroyed() {
        let (mut handle, mut error) =
            (std::ptr::null_mut::<Counter>(), snw_error { code: 0, message: [0; _] });
        // SAFETY: the handle is used between its creation and its destruction.
        unsafe {
            assert_eq!(create(&mut handle, &mut error, || Ok(1)), 0);
            assert_eq!(call(handle, |_| -> Result<()> { panic!("on purpose") }), ErrorKind::Internal as i32);
            assert_eq!(call(handle, |_| Ok(())), ErrorKind::Internal as i32);
            assert_eq!(last_error(handle, &mut error), 0);
            assert_eq!(std::ffi::CStr::from_ptr(error.message.as_ptr()), c"a bug in snapwire: on purpose");
            assert_eq!(destroy(handle), 0);
        }
    }
}
