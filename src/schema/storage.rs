//! The ways to keep a field other than as plain bytes at an offset.

use std::fmt;
use std::panic::RefUnwindSafe;
use std::sync::Arc;

type Getter = dyn Fn(&[u8], &mut [u8]) -> Result<(), i32> + Send + Sync + RefUnwindSafe;
type Setter = dyn Fn(&mut [u8], &[u8]) + Send + Sync + RefUnwindSafe;

/// The functions behind which an engine keeps a value.
///
/// They run only on a struct that the engine passes in. A struct that the library lends, such as a step's state or an
/// event's data, lacks the value, so it is never predicted.
#[derive(Clone, Default)]
pub struct Accessors {
    pub(super) get: Option<Arc<Getter>>,
    pub(super) set: Option<Arc<Setter>>,
}

impl Accessors {
    /// `get` is given the struct, and fills in the field's elements. Without it they are zero. Its error fails the
    /// call that ran it, which then changes nothing.
    #[must_use]
    pub fn with_getter(
        self,
        get: impl Fn(&[u8], &mut [u8]) -> Result<(), i32> + Send + Sync + RefUnwindSafe + 'static,
    ) -> Self {
        Self { get: Some(Arc::new(get)), ..self }
    }

    /// `set` is given the struct and the field's elements.
    #[must_use]
    pub fn with_setter(self, set: impl Fn(&mut [u8], &[u8]) + Send + Sync + RefUnwindSafe + 'static) -> Self {
        Self { set: Some(Arc::new(set)), ..self }
    }
}

impl fmt::Debug for Accessors {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Accessors").finish_non_exhaustive()
    }
}

impl PartialEq for Accessors {
    fn eq(&self, other: &Self) -> bool {
        let addresses = |it: &Self| {
            [
                it.get.as_ref().map(|get| Arc::as_ptr(get).addr()),
                it.set.as_ref().map(|set| Arc::as_ptr(set).addr()),
            ]
        };
        addresses(self) == addresses(other)
    }
}

/// Where a struct keeps the number of items that are in use in one of its arrays.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ListLength {
    /// Bytes from the start of the struct.
    pub offset: usize,
    /// The bytes of that integer: 1, 2, 4 or 8.
    pub size: usize,
}

impl ListLength {
    /// An integer of `size` bytes at `offset`.
    pub fn new(offset: usize, size: usize) -> Self {
        Self { offset, size }
    }

    pub(crate) fn span(self) -> std::ops::Range<usize> {
        self.offset..self.offset + self.size
    }
}
