//! Copies and comparisons of whole states.

use crate::schema::{OWN_WORDS, VECTOR};

/// Words that are copied in one straight run.
const STRETCH: usize = 4 * VECTOR;

/// Copies as many vectors as both have. For a short state, two runs that overlap beat a loop or a call.
#[inline(always)]
pub fn copy_state(from: &[u32], to: &mut [u32]) {
    let length = from.len().min(to.len());
    let from = &from[..length];
    let to = &mut to[..length];
    if length > 2 * STRETCH {
        to.copy_from_slice(from);
    } else if length >= STRETCH {
        copy_ends::<STRETCH>(from, to);
    } else if length >= 2 * VECTOR {
        copy_ends::<{ 2 * VECTOR }>(from, to);
    } else {
        copy_ends::<VECTOR>(from, to);
    }
}

#[inline(always)]
fn copy_ends<const WORDS: usize>(from: &[u32], to: &mut [u32]) {
    if let (Some(from), Some(to)) = (from.first_chunk::<WORDS>(), to.first_chunk_mut()) {
        *to = *from;
    }
    if let (Some(from), Some(to)) = (from.last_chunk::<WORDS>(), to.last_chunk_mut()) {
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
