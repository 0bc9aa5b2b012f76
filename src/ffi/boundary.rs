//! Pointers from C, checked before they are used.
//!
//! C's memory may be uninitialised, or hold padding. What the boundary fills itself is written through raw
//! pointers ([`Buffer`], [`Output`], [`store`]), so it is never read and may overlap the call's other arguments.
//! What the core takes as a slice goes through [`freeze`] first.

use std::ffi::{CStr, c_char, c_void};
use std::marker::PhantomData;

use crate::error::{Error, Result, ensure, error};

/// No release's struct is larger; a greater `size` is an uninitialised one.
const MAX_STRUCT: usize = 4096;

/// Makes the compiler take the memory behind `pointer` as initialised, with the bytes that it happens to hold.
///
/// The block has no instruction, so it changes no byte, but the compiler must assume that it stored some. That
/// holds even if link-time optimisation inlines an export into its C caller. Rust has no such operation of its
/// own: this rests on inline assembly being opaque, and Miri and MemorySanitizer still see the bytes as unset.
/// Nor does it make a slice exclusive: one over an engine's struct spans the unregistered bytes too, and the
/// library only refrains from touching them.
#[inline(always)]
pub fn freeze<T>(pointer: *const T) {
    #[cfg(all(
        not(miri),
        any(
            target_arch = "x86",
            target_arch = "x86_64",
            target_arch = "arm",
            target_arch = "aarch64",
            target_arch = "riscv64"
        )
    ))]
    // SAFETY: the template is only a comment, so it touches no register, flag or memory.
    unsafe {
        std::arch::asm!("/* {0} */", in(reg) pointer, options(nostack, preserves_flags));
    }
    // The nearest thing elsewhere, though the standard library promises only its best effort.
    #[cfg(not(all(
        not(miri),
        any(
            target_arch = "x86",
            target_arch = "x86_64",
            target_arch = "arm",
            target_arch = "aarch64",
            target_arch = "riscv64"
        )
    )))]
    std::hint::black_box(pointer);
}

/// A C struct that starts with its `u32` size.
///
/// # Safety
/// All zeros, and any other bytes, must be a valid value.
pub unsafe trait Growable: Copy {
    const NAME: &'static str;

    fn zeroed() -> Self {
        // SAFETY: whoever implements the trait promises that all zeros are a valid `Self`.
        unsafe { std::mem::zeroed() }
    }
}

/// Marks structs as [`Growable`], and pins the size that each has on 64-bit targets.
macro_rules! growable {
    ($($name:ident = $size:expr),+ $(,)?) => {$(
        // SAFETY: each is `repr(C)` and holds only numbers, raw pointers and optional function pointers.
        unsafe impl $crate::ffi::boundary::Growable for $name {
            const NAME: &'static str = stringify!($name);
        }
        static_assertions::const_assert_eq!(std::mem::offset_of!($name, size), 0);
        #[cfg(target_pointer_width = "64")]
        static_assertions::const_assert_eq!(size_of::<$name>(), $size);
    )+};
}
pub(crate) use growable;

/// # Safety
/// `pointer` is null or points at a struct that starts with its size.
#[inline]
unsafe fn size_at<T: Growable>(pointer: *const T) -> Result<usize> {
    // SAFETY: a pointer that is not null has the four bytes of `size`, and the read needs no alignment.
    let size = (!pointer.is_null()).then(|| unsafe { pointer.cast::<u32>().read_unaligned() } as usize);
    size.filter(|size| (4..=MAX_STRUCT).contains(size)).ok_or_else(|| bad_size(T::NAME, size))
}

#[cold]
#[inline(never)]
fn bad_size(name: &str, size: Option<usize>) -> Error {
    match size {
        None => error!(Argument, "the {name} is null"),
        Some(size) => error!(Argument, "{name}.size is {size}; set it to the struct's sizeof"),
    }
}

/// Copies a struct of any release: a shorter one is extended with zeros, and a longer one must end in zeros.
///
/// # Safety
/// `pointer` is null or points at as many bytes as its size says.
pub unsafe fn input<T: Growable>(pointer: *const T) -> Result<T> {
    let mut value = T::zeroed();
    // SAFETY: `pointer` has the bytes that its size says, `value` is a whole `T`, and any bytes make a `T`.
    unsafe { copy_in(T::NAME, pointer.cast(), size_at(pointer)?, (&raw mut value).cast(), size_of::<T>()) }?;
    Ok(value)
}

/// # Safety
/// `from` has `size` readable bytes, and `to` has `room` writable ones.
#[inline(never)]
unsafe fn copy_in(name: &str, from: *const u8, size: usize, to: *mut u8, room: usize) -> Result<()> {
    let known = size.min(room);
    freeze(from);
    // SAFETY: `known` exceeds neither side, `to` is a local of `input`, and the tail ends at `from`'s `size`.
    let tail = unsafe {
        std::ptr::copy_nonoverlapping(from, to, known);
        std::slice::from_raw_parts(from.add(known), size - known)
    };
    ensure!(
        tail.iter().all(|&byte| byte == 0),
        Argument,
        "the {name} sets a member that this library is too old to know"
    );
    Ok(())
}

/// As [`input`], for an array whose stride is its first element's size.
///
/// # Safety
/// `pointer` is null or points at `count` such structs.
pub unsafe fn for_each_input<T: Growable>(
    pointer: *const T,
    count: usize,
    mut each: impl FnMut(usize, T) -> Result<()>,
) -> Result<()> {
    const MOST: usize = 65536;
    ensure!(count <= MOST, Argument, "{count} is too many for an array of {}", T::NAME);
    for index in 0..count {
        // SAFETY: `index` is below `count`, so the element is in the array, and its size is checked before it is read.
        unsafe {
            let stride = size_at(pointer)?;
            let element = pointer.byte_add(index * stride);
            ensure!(
                size_at(element)? == stride,
                Argument,
                "element {index} of an array of {} has another size than the first",
                T::NAME
            );
            each(index, input(element)?)?;
        }
    }
    Ok(())
}

/// # Safety
/// As for [`for_each_input`].
pub unsafe fn inputs<T: Growable>(pointer: *const T, count: usize) -> Result<Vec<T>> {
    let mut all = Vec::new();
    // SAFETY: `pointer` is null or has `count` structs, which are copied here.
    unsafe { for_each_input(pointer, count, |_, element| Ok(all.push(element))) }.map(|()| all)
}

/// A checked place for a growable struct, so that a call can fail before it has any effect.
pub struct Output<T> {
    pointer: *mut u8,
    size: usize,
    kind: PhantomData<T>,
}

impl<T: Growable> Output<T> {
    /// # Safety
    /// `pointer` is null or points at as many writable bytes as its size says, for as long as this lives.
    #[inline]
    pub unsafe fn new(pointer: *mut T) -> Result<Self> {
        // SAFETY: `pointer` is null or a struct whose `size` is set; nothing else of it is read.
        unsafe { size_at(pointer) }.map(|size| Self { pointer: pointer.cast(), size, kind: PhantomData })
    }

    /// # Safety
    /// As for [`Output::new`]; null gives `None`.
    #[inline]
    pub unsafe fn optional(pointer: *mut T) -> Result<Option<Self>> {
        // SAFETY: `pointer` has as many writable bytes as its size says while the `Output` lives.
        (!pointer.is_null()).then(|| unsafe { Self::new(pointer) }).transpose()
    }

    /// Keeps the caller's size, and zeroes any members that this release lacks.
    #[inline]
    pub fn write(self, value: T) {
        let source = (&raw const value).cast::<u8>();
        let known = self.size.min(size_of::<T>());
        // SAFETY: `new` established `size` writable bytes, at least four; `value` has `known` readable ones.
        unsafe {
            if self.size == size_of::<T>() {
                std::ptr::copy_nonoverlapping(source.add(4), self.pointer.add(4), size_of::<T>() - 4);
            } else {
                std::ptr::copy_nonoverlapping(source.add(4), self.pointer.add(4), known - 4);
                self.pointer.add(known).write_bytes(0, self.size - known);
            }
        }
    }
}

#[inline]
fn check_array<T>(name: &str, pointer: *const T, count: usize) -> Result<()> {
    let is_sound =
        !pointer.is_null() && pointer.is_aligned() && count <= isize::MAX as usize / size_of::<T>();
    if is_sound { Ok(()) } else { Err(bad_array(name, pointer.is_null())) }
}

#[cold]
#[inline(never)]
fn bad_array(name: &str, is_null: bool) -> Error {
    error!(Argument, "{name} is {}", if is_null { "null" } else { "misaligned or impossibly long" })
}

/// # Safety
/// `pointer` is null or points at `count` values that nothing changes during `'a`.
#[inline]
pub unsafe fn array<'a, T>(name: &str, pointer: *const T, count: usize) -> Result<&'a [T]> {
    if count == 0 {
        return Ok(&[]);
    }
    check_array(name, pointer, count)?;
    freeze(pointer);
    // SAFETY: `pointer` is aligned and not null, its `count` values are frozen, and nothing changes them.
    Ok(unsafe { std::slice::from_raw_parts(pointer, count) })
}

/// For what the core fills in part, such as an engine's struct. Other outputs are a [`Buffer`].
///
/// # Safety
/// `pointer` is null or has room for `count` values that nothing else touches during `'a`. Any bytes make a `T`.
#[inline]
pub unsafe fn array_mut<'a, T>(name: &str, pointer: *mut T, count: usize) -> Result<&'a mut [T]> {
    if count == 0 {
        return Ok(&mut []);
    }
    check_array(name, pointer, count)?;
    freeze(pointer);
    // SAFETY: `pointer` is aligned and not null, its `count` values are frozen, and nothing else touches them.
    Ok(unsafe { std::slice::from_raw_parts_mut(pointer, count) })
}

/// # Safety
/// `pointer` is null or has `length` bytes that nothing changes during `'a`.
#[inline]
pub unsafe fn bytes<'a>(name: &str, pointer: *const c_void, length: usize) -> Result<&'a [u8]> {
    // SAFETY: `pointer` is null or has `length` unchanging bytes, each of which is a `u8` once frozen.
    unsafe { array(name, pointer.cast(), length) }
}

/// # Safety
/// `pointer` is null or has `length` bytes that nothing else touches during `'a`.
#[inline]
pub unsafe fn bytes_mut<'a>(name: &str, pointer: *mut c_void, length: usize) -> Result<&'a mut [u8]> {
    // SAFETY: `pointer` is null or has `length` bytes for this call alone, each of which is a `u8` once frozen.
    unsafe { array_mut(name, pointer.cast(), length) }
}

/// # Safety
/// As for [`bytes`]; null gives `None`.
#[inline]
pub unsafe fn optional_bytes<'a>(
    name: &str,
    pointer: *const c_void,
    length: usize,
) -> Result<Option<&'a [u8]>> {
    // SAFETY: `pointer` is not null here, so it has `length` unchanging bytes.
    (!pointer.is_null()).then(|| unsafe { bytes(name, pointer, length) }).transpose()
}

/// # Safety
/// As for [`bytes_mut`]; null gives `None`.
#[inline]
pub unsafe fn optional_bytes_mut<'a>(
    name: &str,
    pointer: *mut c_void,
    length: usize,
) -> Result<Option<&'a mut [u8]>> {
    // SAFETY: `pointer` is not null here, so it has `length` bytes for this call alone.
    (!pointer.is_null()).then(|| unsafe { bytes_mut(name, pointer, length) }).transpose()
}

/// Copies one value in.
///
/// # Safety
/// `pointer` is null or points at a `T`, which any bytes make.
#[inline]
pub unsafe fn load<T: Copy>(name: &str, pointer: *const T) -> Result<T> {
    // SAFETY: `pointer` is null or has one `T`, and the borrow ends with the copy.
    unsafe { array(name, pointer, 1) }.map(|one| one[0])
}

/// Copies one value out, without reading what was there.
///
/// # Safety
/// `pointer` is null or has room for a `T`.
#[inline]
pub unsafe fn store<T: Copy>(name: &str, pointer: *mut T, value: T) -> Result<()> {
    check_array(name, pointer, 1)?;
    // SAFETY: `pointer` is aligned and not null, so it has room for the value.
    unsafe { pointer.write(value) };
    Ok(())
}

/// # Safety
/// `position` is null or points at three floats.
pub unsafe fn position_at(name: &str, position: *const f32) -> Result<[f32; 3]> {
    // SAFETY: three floats in a row are a `[f32; 3]`, with a float's alignment.
    unsafe { load(name, position.cast()) }
}

/// A caller's array to fill. No reference to it is made, and nothing in it is read.
pub struct Buffer<T> {
    pointer: *mut T,
    capacity: usize,
}

impl<T: Copy> Buffer<T> {
    /// # Safety
    /// `pointer` is null or has room for `capacity` values, for as long as this lives.
    #[inline]
    pub unsafe fn new(name: &str, pointer: *mut T, capacity: usize) -> Result<Self> {
        if capacity == 0 {
            return Ok(Self { pointer: std::ptr::dangling_mut(), capacity });
        }
        check_array(name, pointer, capacity).map(|()| Self { pointer, capacity })
    }

    /// Stores what `produce` gives, as far as there is room, and returns the full count.
    pub fn fill(self, produce: impl FnOnce(&mut dyn FnMut(T))) -> usize {
        let mut count = 0;
        produce(&mut |item| {
            if count < self.capacity {
                // SAFETY: `count` is within the capacity, and `new` checked the pointer's alignment.
                unsafe { self.pointer.add(count).write(item) };
            }
            count += 1;
        });
        count
    }
}

impl Buffer<u8> {
    /// The room after the first `count` bytes.
    #[cfg(feature = "classic")]
    #[inline]
    pub fn skip(self, count: usize) -> Self {
        let count = count.min(self.capacity);
        Self { pointer: self.pointer.wrapping_add(count), capacity: self.capacity - count }
    }

    /// Copies all of `bytes`, and returns their length.
    #[inline]
    pub fn give(self, bytes: &[u8]) -> Result<usize> {
        let length = bytes.len();
        let room = self.capacity;
        ensure!(length <= room, Buffer, "{length} bytes are needed, and the buffer has {room}");
        // SAFETY: the bytes fit, and the pointer is not null. Nothing can write to `bytes` while they are borrowed,
        // so they lie outside the buffer.
        unsafe { std::ptr::copy_nonoverlapping(bytes.as_ptr(), self.pointer, length) };
        Ok(length)
    }
}

/// Copies a value and returns its length; with null and 0, only the length.
///
/// # Safety
/// `out` is null or has room for `capacity` bytes.
pub unsafe fn copy_out(value: &[u8], out: *mut c_void, capacity: usize) -> Result<usize> {
    if out.is_null() && capacity == 0 {
        return Ok(value.len());
    }
    // SAFETY: the buffer is no longer than `out`'s `capacity`.
    unsafe { Buffer::new("the buffer", out.cast(), capacity.min(value.len())) }?.give(value)
}

/// # Safety
/// `pointer` is null, which gives `None`, or a string that ends with a zero and lives for `'a`.
pub unsafe fn optional_text<'a>(name: &str, pointer: *const c_char) -> Result<Option<&'a str>> {
    // SAFETY: `pointer` is not null here, so it is a string that ends with a zero and lives for `'a`.
    let text = (!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer) }.to_str());
    text.transpose().map_err(|_| error!(Argument, "{name} is not UTF-8"))
}

/// # Safety
/// As for [`optional_text`]; null is an error.
pub unsafe fn text<'a>(name: &str, pointer: *const c_char) -> Result<&'a str> {
    // SAFETY: `pointer` is null or a string that ends with a zero and lives for `'a`.
    unsafe { optional_text(name, pointer) }?.ok_or_else(|| error!(Argument, "{name} is null"))
}

/// Text in any encoding.
///
/// # Safety
/// As for [`text`].
#[cfg(feature = "classic")]
pub unsafe fn raw_text<'a>(name: &str, pointer: *const c_char) -> Result<&'a [u8]> {
    ensure!(!pointer.is_null(), Argument, "{name} is null");
    // SAFETY: null was refused above, so `pointer` is a string that ends with a zero and lives for `'a`.
    Ok(unsafe { CStr::from_ptr(pointer) }.to_bytes())
}

/// Copies as many whole characters as fit before a terminating zero.
#[inline(never)]
pub fn copy_text(text: &str, buffer: &mut [c_char]) {
    let length = (0..buffer.len()).rev().find(|&length| text.is_char_boundary(length)).unwrap_or(0);
    buffer.fill(0);
    for (place, &byte) in buffer.iter_mut().zip(&text.as_bytes()[..length]) {
        *place = byte as c_char;
    }
}

#[inline(never)]
pub fn check_flags(name: &str, flags: u32, known: u32) -> Result<()> {
    ensure!(flags & !known == 0, Argument, "{name} has unknown bits {:#x}", flags & !known);
    Ok(())
}

/// Replaces a default with a member of a C config, unless that is zero.
pub fn unless_zero<T: Default + PartialEq>(setting: &mut T, given: T) {
    if given != T::default() {
        *setting = given;
    }
}
