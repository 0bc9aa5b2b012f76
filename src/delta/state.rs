//! Copies and comparisons of whole states.

use crate::schema::{OWN_WORDS, VECTOR};

/// Copies whole vectors, which beats a call to `memcpy` at these sizes.
#[inline(always)]
pub fn copy_state(from: &[u32], to: &mut [u32]) {
    for (to, from) in to.as_chunks_mut::<VECTOR>().0.iter_mut().zip(from.as_chunks::<VECTOR>().0) {
        *to = *from;
    }
}

/// Whether two states of one codec layout are equal. Most that differ do so early.
#[inline(always)]
pub fn same_state(a: &[u32], b: &[u32]) -> bool {
    a.as_chunks::<VECTOR>().0.iter().zip(b.as_chunks::<VECTOR>().0).all(|(a, b)| a == b)
}

/// Whether two states of one codec layout are equal in all but the library's own words.
#[inline(always)]
pub fn same_fields(a: &[u32], b: &[u32]) -> bool {
    a[OWN_WORDS..VECTOR] == b[OWN_WORDS..VECTOR] && same_state(&a[VECTOR..], &b[VECTOR..])
}
