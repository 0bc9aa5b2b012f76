//! Which words differ between two states, by the widest compare that the processor has.

#![allow(unsafe_code)]

#[cfg(target_arch = "x86")]
use std::arch::x86::*;
#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::*;

use crate::schema::VECTOR;

type Vector = [u32; VECTOR];

/// What the processor can do, found once per handle.
#[derive(Clone, Copy, Debug)]
pub struct Cpu {
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    avx2: bool,
}

impl Cpu {
    pub fn detect() -> Self {
        Self {
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            avx2: is_x86_feature_detected!("avx2")
                && is_x86_feature_detected!("bmi1")
                && is_x86_feature_detected!("bmi2")
                && is_x86_feature_detected!("lzcnt")
                && is_x86_feature_detected!("popcnt"),
        }
    }

    /// Runs `work` compiled for this processor. Mark the closure `#[inline(always)]`.
    #[inline(always)]
    pub fn tuned<R>(self, work: impl FnOnce() -> R) -> R {
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        if self.avx2 {
            #[target_feature(enable = "avx2,bmi1,bmi2,lzcnt,popcnt")]
            #[inline(never)]
            fn with_avx2<R>(work: impl FnOnce() -> R) -> R {
                work()
            }
            // SAFETY: only `detect` sets `avx2`, and only if the processor has all five features of `with_avx2`.
            return unsafe { with_avx2(work) };
        }
        // Where there are two versions, inlining this one would copy it into both versions of its caller.
        #[cfg_attr(any(target_arch = "x86", target_arch = "x86_64"), inline(never))]
        fn plain<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        plain(work)
    }

    /// One bit for each word that differs. The shorter slice holds up to 64 words, in whole vectors.
    #[inline(always)]
    pub fn changes(self, old: &[u32], new: &[u32]) -> u64 {
        let old = old.as_chunks::<VECTOR>().0;
        let new = new.as_chunks::<VECTOR>().0;
        let mut bytes = 0;
        // A fixed count unrolls into a straight run that leaves early.
        for index in 0..8 {
            let (Some(old), Some(new)) = (old.get(index), new.get(index)) else { break };
            bytes |= u64::from(self.compare(old, new)) << (index * VECTOR);
        }
        bytes
    }

    #[inline(always)]
    fn compare(self, old: &Vector, new: &Vector) -> u8 {
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        if self.avx2 {
            // SAFETY: only `detect` sets `self.avx2`, and only if the processor has AVX2, which is all that `avx2` needs.
            return unsafe { avx2(old, new) };
        }
        baseline(old, new)
    }
}

/// Asks for the cache line of `item`, which will be needed soon.
#[inline(always)]
pub fn prefetch<T>(item: &T) {
    // SAFETY: the build targets SSE, and a prefetch has no effect that a program can see.
    #[cfg(target_feature = "sse2")]
    unsafe {
        _mm_prefetch::<_MM_HINT_T0>(std::ptr::from_ref(item).cast())
    };
    _ = item;
}

#[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
#[target_feature(enable = "avx2")]
#[inline]
fn avx2(old: &Vector, new: &Vector) -> u8 {
    // SAFETY: each array is 32 readable bytes, and these loads need no alignment.
    let (old, new) =
        unsafe { (_mm256_loadu_si256(old.as_ptr().cast()), _mm256_loadu_si256(new.as_ptr().cast())) };
    !_mm256_movemask_ps(_mm256_castsi256_ps(_mm256_cmpeq_epi32(old, new))) as u8
}

#[cfg(target_feature = "sse2")]
#[inline(always)]
fn baseline(old: &Vector, new: &Vector) -> u8 {
    // SAFETY: the build targets SSE2; words 0 and 4 each start 16 readable bytes; the loads need no alignment.
    let equal = |at: usize| unsafe {
        let old = _mm_loadu_si128(old[at..].as_ptr().cast());
        let new = _mm_loadu_si128(new[at..].as_ptr().cast());
        _mm_movemask_ps(_mm_castsi128_ps(_mm_cmpeq_epi32(old, new)))
    };
    !(equal(0) | equal(4) << 4) as u8
}

#[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
#[inline(always)]
fn baseline(old: &Vector, new: &Vector) -> u8 {
    use std::arch::aarch64::*;
    const BITS: Vector = [1, 2, 4, 8, 16, 32, 64, 128];
    // SAFETY: the build targets NEON; words 0 and 4 of each array start four readable words.
    unsafe {
        let differing = |at: usize| {
            let equal = vceqq_u32(vld1q_u32(old[at..].as_ptr()), vld1q_u32(new[at..].as_ptr()));
            vbicq_u32(vld1q_u32(BITS[at..].as_ptr()), equal)
        };
        vaddvq_u32(vorrq_u32(differing(0), differing(4))) as u8
    }
}

#[cfg(not(any(target_feature = "sse2", all(target_arch = "aarch64", target_feature = "neon"))))]
use scalar as baseline;

#[cfg(any(test, not(any(target_feature = "sse2", all(target_arch = "aarch64", target_feature = "neon")))))]
fn scalar(old: &Vector, new: &Vector) -> u8 {
    (0..VECTOR).fold(0, |mask, word_index| mask | u8::from(old[word_index] != new[word_index]) << word_index)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_vector_compare_agrees_with_the_scalar_one() {
        let cpu = Cpu::detect();
        for mask in 0..=255u8 {
            for bit in 0..32 {
                let old: Vector = std::array::from_fn(|word_index| 0x7fc0_0000 * (word_index as u32 & 1));
                let new = std::array::from_fn(|word_index| {
                    old[word_index] ^ u32::from(mask >> word_index & 1) << bit
                });
                assert_eq!([scalar(&old, &new), baseline(&old, &new), cpu.compare(&old, &new)], [mask; 3]);
            }
        }
    }
}
