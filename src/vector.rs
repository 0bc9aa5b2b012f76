//! Which words differ between two states, and whether any is out of range, by the widest vectors at hand.

#![allow(unsafe_code)]

#[cfg(target_arch = "x86")]
use std::arch::x86::*;
#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::*;

/// States are stored in whole vectors of this many words, padded with zeros.
pub const VECTOR: usize = 8;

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
        let length = old.len().min(new.len()).min(64);
        let old = &old[..length];
        let new = &new[..length];
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        if self.avx2 {
            // SAFETY: only `detect` sets `self.avx2`, and only if the processor has AVX2, which is all that this needs.
            return unsafe { avx2::changes(old, new) };
        }
        changes_by(baseline, old, new)
    }

    /// Whether any word, with its bias added, has a bit that its limits call excess.
    #[inline(always)]
    pub fn exceeds(self, words: &[u32], limits: &[Limits]) -> bool {
        let words = words.as_chunks::<VECTOR>().0;
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        if self.avx2 {
            // SAFETY: only `detect` sets `self.avx2`, and only if the processor has AVX2, which is all that this needs.
            return unsafe { avx2::exceeds(words, limits) };
        }
        words.iter().zip(limits).any(|(words, limits)| limits.are_exceeded_by(words))
    }
}

/// The ranges of one vector of words.
#[derive(Clone, Debug)]
pub struct Limits {
    pub biases: Vector,
    pub excess: Vector,
}

impl Limits {
    #[inline(always)]
    fn are_exceeded_by(&self, words: &Vector) -> bool {
        (0..VECTOR)
            .fold(0, |over, index| over | words[index].wrapping_add(self.biases[index]) & self.excess[index])
            != 0
    }
}

#[inline(always)]
fn changes_by(compare: impl Fn(&Vector, &Vector) -> u8, old: &[u32], new: &[u32]) -> u64 {
    let pairs = old.as_chunks::<VECTOR>().0.iter().zip(new.as_chunks::<VECTOR>().0);
    pairs.rev().fold(0, |mask, (old, new)| mask << VECTOR | u64::from(compare(old, new)))
}

/// One bit for each word that differs, for code that is not tuned to the processor.
#[inline(always)]
pub fn vector_changes(old: &Vector, new: &Vector) -> u8 {
    baseline(old, new)
}

/// Asks for the cache line of `item`, which will be needed soon.
#[inline(always)]
pub fn prefetch<T>(item: *const T) {
    // SAFETY: the build targets SSE, and a prefetch of any address has no effect that a program can see.
    #[cfg(target_feature = "sse2")]
    unsafe {
        _mm_prefetch::<_MM_HINT_T0>(item.cast())
    };
    _ = item;
}

#[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
mod avx2 {
    use super::*;

    /// The words whose compares pack into one vector of bytes.
    const PACKED: usize = 4 * VECTOR;

    #[target_feature(enable = "avx2")]
    #[inline]
    fn load(words: &Vector) -> __m256i {
        // SAFETY: the array is 32 readable bytes, and this load needs no alignment.
        unsafe { _mm256_loadu_si256(words.as_ptr().cast()) }
    }

    #[target_feature(enable = "avx2")]
    #[inline]
    fn compare(old: &Vector, new: &Vector) -> u8 {
        !_mm256_movemask_ps(_mm256_castsi256_ps(_mm256_cmpeq_epi32(load(old), load(new)))) as u8
    }

    #[target_feature(enable = "avx2")]
    #[inline]
    fn compare_packed(old: &[u32; PACKED], new: &[u32; PACKED]) -> u64 {
        let equal = |index: usize| {
            _mm256_cmpeq_epi32(load(&old.as_chunks().0[index]), load(&new.as_chunks().0[index]))
        };
        let bytes = _mm256_packs_epi16(
            _mm256_packs_epi32(equal(0), equal(1)),
            _mm256_packs_epi32(equal(2), equal(3)),
        );
        // Packing works on each half of a vector by itself.
        let in_order = _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
        u64::from(!_mm256_movemask_epi8(in_order) as u32)
    }

    /// Both have the same length, of up to 64 words.
    #[target_feature(enable = "avx2")]
    #[inline]
    pub fn changes(old: &[u32], new: &[u32]) -> u64 {
        match (old.first_chunk().zip(new.first_chunk()), old.last_chunk().zip(new.last_chunk())) {
            (Some(first), Some(last)) => {
                compare_packed(first.0, first.1) | compare_packed(last.0, last.1) << (old.len() - PACKED)
            }
            _ => changes_by(|old, new| compare(old, new), old, new),
        }
    }

    #[target_feature(enable = "avx2")]
    #[inline]
    pub fn exceeds(words: &[Vector], limits: &[Limits]) -> bool {
        let mut over = _mm256_setzero_si256();
        for (words, limits) in words.iter().zip(limits) {
            let biased = _mm256_add_epi32(load(words), load(&limits.biases));
            over = _mm256_or_si256(over, _mm256_and_si256(biased, load(&limits.excess)));
        }
        _mm256_testz_si256(over, over) == 0
    }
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
                assert_eq!(
                    [scalar(&old, &new), baseline(&old, &new), cpu.changes(&old, &new) as u8],
                    [mask; 3]
                );
            }
        }
    }

    #[test]
    fn every_word_of_every_length_has_its_own_bit() {
        for length in (VECTOR..=64).step_by(VECTOR) {
            for changed in 0..length {
                let old = vec![7; length];
                let mut new = old.clone();
                new[changed] = 1 << 31;
                assert_eq!(
                    [Cpu::detect().changes(&old, &new), changes_by(baseline, &old, &new)],
                    [1 << changed; 2]
                );
            }
        }
    }

    #[test]
    fn one_word_out_of_range_is_found_wherever_it_is() {
        let signed_bytes = vec![Limits { biases: [128; VECTOR], excess: [!255; VECTOR] }; 3];
        for place in 0..3 * VECTOR {
            for (value, is_over) in [(127, false), (128, true), (-128, false), (-129, true)] {
                let mut words = [0; 3 * VECTOR];
                words[place] = value as u32;
                assert_eq!(Cpu::detect().exceeds(&words, &signed_bytes), is_over);
                assert_eq!(signed_bytes[0].are_exceeded_by(&words.as_chunks().0[place / VECTOR]), is_over);
            }
        }
    }
}
