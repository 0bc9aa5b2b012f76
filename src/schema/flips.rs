//! Undoes flips of a quaternion's sign, which change all its words and not the rotation.

use super::layout::{Layout, WordRange};

/// A quaternion with a step, as signed counts of it.
type Steps = [u32; 4];

/// The quaternions of one type that may arrive with either sign.
pub struct FlippableQuaternions {
    first_words: Vec<(usize, WordRange)>,
}

impl FlippableQuaternions {
    pub fn of(layout: &Layout) -> Self {
        let fields = layout.fields().filter(|(field, _)| field.either_sign);
        let first_words = fields.flat_map(|(field, first)| (first..first + field.count).step_by(4));
        Self { first_words: first_words.map(|first| (first, layout.word_info[first].range)).collect() }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.first_words.is_empty()
    }

    /// Negates each quaternion of `state` that is nearly the negation of the one in `previous`.
    pub fn undo_flips(&self, previous: &[u32], state: &mut [u32]) {
        for &(first, range) in &self.first_words {
            let [before, now] =
                [previous, state].map(|words| std::array::from_fn(|part| words[first + part]));
            if is_flip(before, now)
                && let Some(negated) = negation(now, range)
            {
                state[first..first + 4].copy_from_slice(&negated);
            }
        }
    }
}

/// Whether the cosine between the two is below -0.9: a flip, with a turn of up to 52 degrees.
fn is_flip(before: Steps, now: Steps) -> bool {
    let dot = |a: [i64; 4], b: [i64; 4]| i128::from((0..4).map(|part| a[part] * b[part]).sum::<i64>());
    let before = shortened(before);
    let now = shortened(now);
    let along = dot(before, now);
    along < 0 && 100 * along * along > 81 * dot(before, before) * dot(now, now)
}

/// The same direction in 24 bits and a sign, so that the square of a dot product fits 128.
fn shortened(steps: Steps) -> [i64; 4] {
    let magnitudes = steps.iter().fold(0, |all, &part| all | (part as i32).unsigned_abs());
    let excess = 8u32.saturating_sub(magnitudes.leading_zeros());
    steps.map(|part| i64::from(part as i32) >> excess)
}

/// `None` if a part is the least of its range, which has no opposite.
fn negation(steps: Steps, range: WordRange) -> Option<Steps> {
    (!steps.contains(&range.bias.wrapping_neg())).then(|| steps.map(u32::wrapping_neg))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn steps(parts: [i32; 4]) -> Steps {
        parts.map(|part| part as u32)
    }

    #[test]
    fn a_flip_is_a_cosine_below_the_threshold_at_any_length() {
        for length in [1, 1000, i32::MAX / 100] {
            for other in [1, 7, i32::MAX / 100] {
                let before = steps([0, 100 * other, 0, 0]);
                assert!(is_flip(before, steps([42, -91, 0, 0].map(|part| part * length))));
                assert!(!is_flip(before, steps([45, -89, 0, 0].map(|part| part * length))));
                assert!(!is_flip(before, steps([0, 100 * length, 0, 0])));
            }
        }
        assert!(is_flip(steps([i32::MAX; 4]), steps([i32::MIN; 4])));
        assert!(!is_flip([0; 4], steps([-1; 4])) && !is_flip(steps([-1; 4]), [0; 4]));
    }

    #[test]
    fn the_least_value_has_no_negation() {
        for (bits, least) in [(2, -2), (11, -1024), (32, i32::MIN)] {
            let range = WordRange::new(bits, true);
            assert_eq!(negation(steps([0, 1, least, 0]), range), None);
            assert_eq!(negation(steps([0, 1, least + 1, 0]), range), Some(steps([0, -1, -(least + 1), 0])));
        }
    }
}
