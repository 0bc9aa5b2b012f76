//! The fields whose bytes are their words, copied between a struct and a state in as few runs as can be.

#![allow(unsafe_code)]

use std::ptr::copy_nonoverlapping;

/// Adjacent fields, in bytes. The length is a whole number of words.
#[derive(Clone, Debug)]
struct Run {
    in_struct: usize,
    in_state: usize,
    length: usize,
}

#[derive(Clone, Debug, Default)]
pub struct CopyRuns {
    runs: Vec<Run>,
    /// No run ends past these, so that one check serves them all.
    struct_bytes: usize,
    state_words: usize,
}

impl CopyRuns {
    /// Adds `words` words that lie `offset` bytes into the struct.
    pub fn add(&mut self, offset: usize, first_word: usize, words: usize) {
        let run = Run { in_struct: offset, in_state: 4 * first_word, length: 4 * words };
        self.struct_bytes = self.struct_bytes.max(offset.saturating_add(run.length));
        self.state_words = self.state_words.max(first_word + words);
        match self.runs.last_mut() {
            Some(last)
                if last.in_struct + last.length == offset && last.in_state + last.length == run.in_state =>
            {
                last.length += run.length;
            }
            _ if words == 0 => {}
            _ => self.runs.push(run),
        }
    }

    #[inline(always)]
    pub fn gather(&self, state: &[u8], words: &mut [u32]) {
        assert!(state.len() >= self.struct_bytes && words.len() >= self.state_words);
        for run in &self.runs {
            // SAFETY: `add` and the assertion keep the run, which has a word or more, within both slices. One of
            // them is exclusive, so they are apart; and any bytes make a u32.
            unsafe {
                copy(
                    state.as_ptr().add(run.in_struct),
                    words.as_mut_ptr().cast::<u8>().add(run.in_state),
                    run.length,
                )
            };
        }
    }

    #[inline(always)]
    pub fn scatter(&self, words: &[u32], state: &mut [u8]) {
        assert!(state.len() >= self.struct_bytes && words.len() >= self.state_words);
        for run in &self.runs {
            // SAFETY: `add` and the assertion keep the run, which has a word or more, within both slices. One of
            // them is exclusive, so they are apart.
            unsafe {
                copy(
                    words.as_ptr().cast::<u8>().add(run.in_state),
                    state.as_mut_ptr().add(run.in_struct),
                    run.length,
                )
            };
        }
    }
}

/// Copies a short run as two pieces of a fixed size that overlap, which costs less than a call to `memcpy`.
///
/// # Safety
/// `length` is at least 4. `from` has so many readable bytes and `to` so many writable ones, and they are apart.
#[inline(always)]
unsafe fn copy(from: *const u8, to: *mut u8, length: usize) {
    // SAFETY: each arm's pieces are no longer than `length`.
    unsafe {
        if length < 32 {
            match length {
                16.. => copy_ends::<16, 16>(from, to, length),
                8.. => copy_ends::<8, 8>(from, to, length),
                _ => copy_ends::<4, 4>(from, to, length),
            }
        } else if length < 128 {
            match length {
                64.. => copy_ends::<64, 64>(from, to, length),
                _ => copy_ends::<32, 32>(from, to, length),
            }
        } else if length <= 192 {
            copy_ends::<128, 64>(from, to, length);
        } else if length <= 256 {
            copy_ends::<128, 128>(from, to, length);
        } else {
            copy_nonoverlapping(from, to, length);
        }
    }
}

/// Copies the `FIRST` and the `LAST` bytes.
///
/// # Safety
/// `length` is at least either. `from` has so many readable bytes and `to` so many writable ones, and they are apart.
#[inline(always)]
unsafe fn copy_ends<const FIRST: usize, const LAST: usize>(from: *const u8, to: *mut u8, length: usize) {
    // SAFETY: both pieces lie within the first `length` bytes.
    unsafe {
        copy_nonoverlapping(from, to, FIRST);
        copy_nonoverlapping(from.add(length - LAST), to.add(length - LAST), LAST);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_of_any_length_is_copied_whole_and_alone() {
        for length in 1..100 {
            let mut runs = CopyRuns::default();
            runs.add(5, 2, length);
            let words: Vec<u32> = (1..=length as u32 + 3).map(|word| word * 0x0101_0101).collect();
            let mut state = vec![0; 4 * length + 9];
            runs.scatter(&words, &mut state);
            let copied = words[2..][..length].iter().flat_map(|word| word.to_le_bytes());
            assert_eq!(state, Vec::from_iter([0; 5].into_iter().chain(copied).chain([0; 4])));

            let mut back = vec![0; words.len()];
            runs.gather(&state, &mut back);
            assert_eq!(back, [&[0; 2], &words[2..][..length], &[0]].concat());
        }
    }

    #[test]
    #[should_panic]
    fn a_struct_that_is_too_short_is_refused() {
        let mut runs = CopyRuns::default();
        runs.add(4, 0, 2);
        runs.scatter(&[0; 2], &mut [0; 11]);
    }
}
