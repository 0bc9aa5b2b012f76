//! Memory.

use std::alloc::{GlobalAlloc, Layout, System};
use std::ffi::c_void;
use std::sync::OnceLock;

use super::boundary::{growable, input};
use super::handle::guard;
use crate::error::error;

/// Returns `size` bytes, at least 1, at a multiple of `alignment`, which is a power of two.
pub type snw_allocate_fn =
    Option<unsafe extern "C" fn(user: *mut c_void, size: usize, alignment: usize) -> *mut c_void>;
/// Frees what the snw_allocate_fn gave for this size and alignment.
pub type snw_free_fn =
    Option<unsafe extern "C" fn(user: *mut c_void, memory: *mut c_void, size: usize, alignment: usize)>;

/// An engine's allocator. Any thread may call its functions, at once, and they must not call the library.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct snw_allocator {
    pub size: u32,
    pub reserved: u32,
    /// If it returns NULL, the process is aborted.
    pub allocate: snw_allocate_fn,
    pub free: snw_free_fn,
    /// Passed to both.
    pub user: *mut c_void,
}

growable!(snw_allocator = 32);

struct EngineAllocator {
    allocate: unsafe extern "C" fn(*mut c_void, usize, usize) -> *mut c_void,
    free: unsafe extern "C" fn(*mut c_void, *mut c_void, usize, usize),
    user: *mut c_void,
}

// SAFETY: `user` is only handed back to the engine's functions, which the header says that any thread may call.
unsafe impl Send for EngineAllocator {}
// SAFETY: nothing in it changes, and the header says that those functions may run on several threads at once.
unsafe impl Sync for EngineAllocator {}

/// The first allocation settles it for good, so that all memory is freed by the allocator that gave it.
/// cbindgen:ignore
static CHOSEN: OnceLock<Option<EngineAllocator>> = OnceLock::new();

/// Only the builds for C have it: a Rust program has a global allocator of its own.
/// cbindgen:ignore
#[cfg_attr(snapwire_allocator, global_allocator)]
#[cfg_attr(not(snapwire_allocator), expect(dead_code))]
static ALLOCATOR: ChosenAllocator = ChosenAllocator;

struct ChosenAllocator;

#[inline]
fn engine_allocator() -> Option<&'static EngineAllocator> {
    CHOSEN.get_or_init(|| None).as_ref()
}

// SAFETY: every call goes to one and the same allocator, either the system's or one that keeps the header's rules.
unsafe impl GlobalAlloc for ChosenAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the layout is not empty, as both require.
        unsafe {
            match engine_allocator() {
                Some(engine) => (engine.allocate)(engine.user, layout.size(), layout.align()).cast(),
                None => System.alloc(layout),
            }
        }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: `memory` came from this allocator with this layout.
        unsafe {
            match engine_allocator() {
                Some(engine) => (engine.free)(engine.user, memory.cast(), layout.size(), layout.align()),
                None => System.dealloc(memory, layout),
            }
        }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the layout is not empty, and what is zeroed has just been allocated with it.
        unsafe {
            if engine_allocator().is_none() {
                return System.alloc_zeroed(layout);
            }
            let memory = self.alloc(layout);
            if !memory.is_null() {
                memory.write_bytes(0, layout.size());
            }
            memory
        }
    }

    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: `memory` came from this allocator with `layout`, and the caller keeps `size` valid for its alignment.
        // The copy is no longer than either block.
        unsafe {
            if engine_allocator().is_none() {
                return System.realloc(memory, layout, size);
            }
            let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(memory, layout.size().min(size));
                self.dealloc(memory, layout);
            }
            moved
        }
    }
}

/// Makes the library take its memory from the engine, but for thread stacks and what the C library allocates itself.
/// Rust has one allocator for all of its code, so this holds for every handle in the process, and for good. It must be
/// the first call into the library. Errors: STATE (the library has allocated already, or plain `cargo build` made it).
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_set_allocator(allocator: *const snw_allocator) -> i32 {
    // SAFETY: `allocator` is null or readable for its `size`, and its functions stay callable for good.
    unsafe {
        guard(std::ptr::null_mut(), || {
            let snw_allocator { reserved: 0, allocate: Some(allocate), free: Some(free), user, .. } =
                input(allocator)?
            else {
                return Err(error!(const Argument, "an allocator needs both of its functions"));
            };
            let is_set = cfg!(snapwire_allocator)
                && CHOSEN.set(Some(EngineAllocator { allocate, free, user })).is_ok();
            is_set.then_some(()).ok_or_else(|| error!(const State, "the allocator cannot be set any more"))
        })
    }
}
