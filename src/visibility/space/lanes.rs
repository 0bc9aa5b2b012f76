//! Compares eight floats at once. The compiler vectorises the arithmetic by itself, but not the making of a mask.

#![allow(unsafe_code)]

#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::{_mm_cmple_ps, _mm_loadu_ps, _mm_movemask_ps, _mm_set1_ps};

pub const LANES: usize = 8;

/// One bit for each value that is at most `limit`.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub fn at_most(values: &[f32; LANES], limit: f32) -> u64 {
    let half = |values: &[f32; 4]| {
        // SAFETY: every x86-64 processor has SSE, and the load reads the array's four floats at any alignment.
        unsafe { _mm_movemask_ps(_mm_cmple_ps(_mm_loadu_ps(values.as_ptr()), _mm_set1_ps(limit))) as u64 }
    };
    let halves = values.as_chunks().0;
    half(&halves[0]) | half(&halves[1]) << 4
}

#[cfg(not(target_arch = "x86_64"))]
pub use portable_at_most as at_most;

#[cfg(any(test, not(target_arch = "x86_64")))]
#[inline(always)]
pub fn portable_at_most(values: &[f32; LANES], limit: f32) -> u64 {
    (0..LANES).fold(0, |mask, lane| mask | u64::from(values[lane] <= limit) << lane)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_versions_give_every_mask() {
        for mask in 0..256 {
            let values = std::array::from_fn(|lane| if mask >> lane & 1 == 1 { 2.0 } else { f32::INFINITY });
            assert_eq!([at_most(&values, 2.0), portable_at_most(&values, 2.0)], [mask; 2]);
        }
    }
}
