//! A trial of one context's states, word by word, so that a candidate predictor is judged in a few vector operations.
//!
//! The arithmetic is only about right. That is enough to choose, and the tables are then fitted to exact guesses.

use super::effort::{Effort, spaced};
use super::samples::Row;
use crate::delta::codec_layout::{CodecLayout, Encoding, WordSpec};
use crate::delta::predictor::Operand;

pub const TRIAL_ROWS: usize = 128;

/// One number for each state of a trial, and zeros after the last.
pub type Column<T = f32> = [T; TRIAL_ROWS];

#[inline(always)]
pub fn column<T>(each: impl FnMut(usize) -> T) -> Column<T> {
    std::array::from_fn(each)
}

#[inline(always)]
pub fn count(holds: impl Fn(usize) -> bool) -> usize {
    (0..TRIAL_ROWS).map(|row| u32::from(holds(row))).sum::<u32>() as usize
}

/// One word in each state of a trial.
pub struct WordColumns {
    pub word: usize,
    pub operand: Operand,
    pub is_integer: bool,
    pub new: Column<u32>,
    pub old: Column<u32>,
    /// Those two as numbers.
    pub new_value: Column,
    pub old_value: Column,
    /// Its change since the baseline, and the one before that.
    pub change: Column,
    pub earlier_change: Column,
}

impl WordColumns {
    fn new(word: usize, spec: &WordSpec, rows: &[&Row]) -> Box<Self> {
        let mut states = [[0; TRIAL_ROWS]; 3];
        for (index, row) in rows.iter().enumerate() {
            for (state, value) in states.iter_mut().zip(row.history(word)) {
                state[index] = value;
            }
        }
        let [new, old, older] = states;
        let is_integer = matches!(spec.encoding, Encoding::Integer);
        let value = |words: &Column<u32>| match is_integer {
            true => column(|row| words[row] as i32 as f32),
            false => {
                column(|row| Some(f32::from_bits(words[row])).filter(|it| it.abs() < 1e9).unwrap_or(0.0))
            }
        };
        let (new_value, old_value) = (value(&new), value(&old));
        let unused = spec.range.mask.leading_zeros();
        let difference = |to: &Column<u32>, from: &Column<u32>| {
            column(|row| ((to[row].wrapping_sub(from[row]) << unused) as i32 >> unused) as f32)
        };
        let (change, earlier_change) = if is_integer {
            (difference(&new, &old), difference(&old, &older))
        } else {
            let older_value = value(&older);
            (column(|row| new_value[row] - old_value[row]), column(|row| old_value[row] - older_value[row]))
        };
        let operand = Operand::new(word, spec);
        Box::new(Self { word, operand, is_integer, new, old, new_value, old_value, change, earlier_change })
    }

    pub fn changes(&self) -> usize {
        count(|row| self.new[row] != self.old[row])
    }
}

pub struct Trial<'a> {
    pub rows: Vec<&'a Row>,
    /// Of the numbers that are not always zero.
    #[allow(clippy::vec_box, reason = "each is 3 KiB, which a growing vector would copy")]
    pub words: Vec<Box<WordColumns>>,
}

impl<'a> Trial<'a> {
    pub async fn new(effort: &Effort, codec_layout: &CodecLayout, rows: &[&'a Row]) -> Self {
        let rows = spaced(rows, TRIAL_ROWS);
        let mut any = vec![0; codec_layout.words()];
        effort
            .for_each(
                &rows,
                30 + any.len() / 2,
                #[inline(always)]
                |_, row| {
                    for ((any, new), old) in any.iter_mut().zip(row.state()).zip(row.old()) {
                        *any |= new | old;
                    }
                },
            )
            .await;
        let mut words = Vec::new();
        for (word, spec) in
            codec_layout.specs.iter().enumerate().filter(|(word, spec)| any[*word] != 0 && spec.has_symbols())
        {
            effort.spend(1500 + 20 * rows.len()).await;
            words.push(WordColumns::new(word, spec, &rows));
        }
        Self { rows, words }
    }
}
