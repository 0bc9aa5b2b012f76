//! Fits the codings of one context to its states.

use super::effort::Effort;
use super::fit::{self, Improvement, Stakes, WordSample};
use super::samples::Row;
use super::search::Search;
use crate::bits::set_bits;
use crate::delta::codec::summarise;
use crate::delta::codec_layout::{BLOCK, CodecLayout};
use crate::delta::coding::Coding;
use crate::delta::masks::UNLISTED;
use crate::delta::model::{ContextKey, LayoutModel};
use crate::delta::predictor::{Method, Prediction};
use crate::entity_map::IntegerMap;
use crate::huffman::SYMBOLS;
use crate::schema::VECTOR;

/// One or two samples say nothing of a distribution.
const LEAST_SAMPLES: u32 = 3;
/// A search takes time, so it is made only for a word that will take so many bits.
const WORTH_A_SEARCH: f32 = 500.0;

pub struct ContextFit<'a> {
    effort: &'a Effort,
    codec_layout: &'a CodecLayout,
    tables: &'a LayoutModel,
    key: ContextKey,
    rows: &'a [&'a Row],
    /// How many times the traffic to come exceeds these states.
    horizon: f32,
    /// For each block, each state's mask under the codings as they stand.
    masks: Vec<Vec<u64>>,
    pub codings: Vec<Coding>,
    pub tables_changed: usize,
    pub saved_bits: f32,
}

impl<'a> ContextFit<'a> {
    pub fn new(
        effort: &'a Effort,
        codec_layout: &'a CodecLayout,
        tables: &'a LayoutModel,
        key: ContextKey,
        rows: &'a [&'a Row],
        horizon: f32,
    ) -> Self {
        let codings = tables.codings(key).to_vec();
        Self {
            effort,
            codec_layout,
            tables,
            key,
            rows,
            horizon,
            masks: Vec::new(),
            codings,
            tables_changed: 0,
            saved_bits: 0.0,
        }
    }

    pub fn take(&mut self, index: usize, better: Option<Improvement>) {
        if let Some(Improvement { coding, saved_bits }) = better {
            self.codings[index] = coding;
            self.tables_changed += 1;
            self.saved_bits += saved_bits;
        }
    }

    /// Fits every coding but the kind's. It looks for new predictors only if it `searches`.
    pub async fn run(&mut self, searches: bool) {
        let Self { effort, codec_layout, key, rows, .. } = *self;
        let changes = self.find_changes().await;
        let search = match searches {
            true => Some(Search::new(effort, codec_layout, key.origin, rows).await),
            false => None,
        };
        for (word, spec) in codec_layout.specs.iter().enumerate() {
            if spec.has_symbols()
                && (changes[word] >= LEAST_SAMPLES || self.codings[word].prediction().expected.is_some())
            {
                self.fit_word(word, search.as_ref()).await;
            }
        }
        for block in 0..self.masks.len() {
            self.fit_masks(block).await;
        }
    }

    /// Fills in the masks as they are with no expectations. Returns how often each word changes.
    async fn find_changes(&mut self) -> Vec<u32> {
        let words = self.codec_layout.words();
        let cpu = self.effort.cpu();
        let mut changes = vec![0; words];
        for first in (0..words).step_by(BLOCK) {
            let spelled = self.tables.spelled(self.key.origin, first);
            let mut masks = Vec::with_capacity(self.rows.len());
            self.effort
                .for_each(
                    self.rows,
                    120,
                    #[inline(always)]
                    |_, row: &&Row| {
                        let mask = cpu.changes(&row.old()[first..], &row.state()[first..]) & spelled;
                        masks.push(mask);
                        for bit in set_bits(mask) {
                            changes[first + bit] += 1;
                        }
                    },
                )
                .await;
            self.masks.push(masks);
        }
        changes
    }

    /// The states whose masks name the word.
    async fn named(&self, word: usize) -> Vec<u32> {
        let mut named = Vec::new();
        self.effort
            .for_each(
                &self.masks[word / BLOCK],
                9,
                #[inline(always)]
                |row, mask: &u64| {
                    if mask >> (word % BLOCK) & 1 == 1 {
                        named.push(row as u32);
                    }
                },
            )
            .await;
        named
    }

    /// The word in each state where it is not as expected, given those in which it `changed`.
    async fn misses(&self, word: usize, changed: &[u32], prediction: Prediction) -> Vec<WordSample> {
        let spec = &self.codec_layout.specs[word];
        let all: Vec<_> = prediction.expected.map_or(0..0, |_| 0..self.rows.len() as u32).collect();
        let mut misses = Vec::with_capacity(changed.len());
        let work = 30 + 60 * usize::from(prediction != Prediction::default());
        self.effort
            .for_each(
                if all.is_empty() { changed } else { &all },
                work,
                #[inline(always)]
                |_, &index: &u32| {
                    let row = self.rows[index as usize];
                    let [new, old] = [row.state()[word], row.old()[word]];
                    let mut value = old;
                    if let Some(expected) = &prediction.expected {
                        value = expected.predict(spec, word, &row.basis(), row.state());
                    }
                    if value == new {
                        return;
                    }
                    if let Some(guessed) =
                        prediction.guessed.as_ref().filter(|_| prediction.guessed != prediction.expected)
                    {
                        value = guessed.predict(spec, word, &row.basis(), row.state());
                    }
                    misses.push(WordSample { row: index, word: new, old, hinted: value });
                },
            )
            .await;
        misses
    }

    /// For each word, whether it needs the new value of `word`, however indirectly.
    fn dependants(&self, word: usize) -> Vec<bool> {
        let specs = &self.codec_layout.specs;
        let predicted = |&other: &usize| {
            self.codings[other].guessed().is_some() || self.codings[other].prediction.is_some()
        };
        let block = word / BLOCK * BLOCK..specs.len().min(word / BLOCK * BLOCK + BLOCK);
        let mut open: Vec<_> = block.filter(predicted).collect();
        let mut depends = vec![false; specs.len()];
        depends[word] = true;
        while let Some(found) = open
            .iter()
            .position(|&other| self.codings[other].operands(&specs[other], other).any(|it| depends[it]))
        {
            depends[open.swap_remove(found)] = true;
        }
        depends
    }

    async fn fit_word(&mut self, word: usize, search: Option<&Search<'_>>) {
        let spec = &self.codec_layout.specs[word];
        let held = self.codings[word].clone();
        let changed = self.named(word).await;
        let before = Prediction { expected: held.prediction().expected, guessed: held.guessed() };
        let mut misses = self.misses(word, &changed, before).await;
        let mut stakes = Stakes::of(self.effort, &held, spec, &misses, self.horizon).await;
        let search = search.filter(|_| stakes.bits_to_come() >= WORTH_A_SEARCH);
        let mut prediction = before;
        if let Some(search) = search {
            self.effort.spend(2000).await;
            let dependants = self.dependants(word);
            let may_use = |other: usize| other / BLOCK <= word / BLOCK && !dependants[other];
            let is_usable = |found: &Prediction| {
                found
                    .expected
                    .into_iter()
                    .chain(found.guessed)
                    .flat_map(|it| it.operands(spec, word))
                    .all(may_use)
            };
            prediction = search.predict(word, &may_use).await.filter(is_usable).unwrap_or(before);
        } else if changed.len() < LEAST_SAMPLES as usize {
            prediction.expected = None;
        }
        let mut new_misses = None;
        if prediction != before {
            let misses_now = self.misses(word, &changed, prediction).await;
            stakes.change_prediction(misses.len(), misses_now.len(), self.rows.len());
            new_misses = Some(misses_now);
        }
        // A declared hint needs no predictor of its own, and is quicker without.
        let is_declared = prediction.guessed == Some(Method::Hinted.into());
        let guesses = fit::guesses(
            spec,
            prediction.guessed.is_some(),
            (search.is_none() && held.table.is_learnt).then_some(held.guess),
        );
        let better =
            fit::improve_word(self.effort, spec, new_misses.as_ref().unwrap_or(&misses), &guesses, stakes)
                .await;
        if better.is_some() {
            misses = new_misses.unwrap_or(misses);
        }
        let with_prediction = |Improvement { coding, saved_bits }| {
            let guessed = prediction.guessed.filter(|_| Coding::guessed(&coding).is_some() && !is_declared);
            Improvement { coding: coding.with_prediction(Prediction { guessed, ..prediction }), saved_bits }
        };
        self.take(word, better.map(with_prediction));
        if self.codings[word].prediction().expected.is_some() {
            let masks = &mut self.masks[word / BLOCK];
            let bit = 1 << (word % BLOCK);
            self.effort
                .for_each(
                    &changed,
                    6,
                    #[inline(always)]
                    |_, &row| masks[row as usize] &= !bit,
                )
                .await;
            self.effort
                .for_each(
                    &misses,
                    6,
                    #[inline(always)]
                    |_, miss| masks[miss.row as usize] |= bit,
                )
                .await;
        }
    }

    /// Fits a block's list, and then the tables of the masks that are left to be spelled.
    async fn fit_masks(&mut self, block: usize) {
        let Self { effort, codec_layout, tables, key, horizon, .. } = *self;
        let held = &tables.find_or_builtin(key).blocks[block];
        let mut counts =
            IntegerMap::<u64, u32>::with_capacity_and_hasher(self.rows.len() / 2, Default::default());
        effort
            .for_each(
                &self.masks[block],
                45,
                #[inline(always)]
                |_, &mask| *counts.entry(mask).or_default() += 1,
            )
            .await;
        effort.spend(10 * counts.len()).await;
        let seen = Vec::from_iter(counts);
        let better = fit::improve_list(effort, held, &seen, horizon).await;
        self.take(codec_layout.list_coding(block), better);

        let list = &self.codings[codec_layout.list_coding(block)].table.masks;
        let mut summaries = [0; SYMBOLS];
        let mut bytes = vec![[0; SYMBOLS]; VECTOR];
        effort
            .for_each(
                &seen,
                60,
                #[inline(always)]
                |_, &(mask, count): &(u64, u32)| {
                    if list.symbol(mask) == UNLISTED {
                        summaries[usize::from(summarise(mask))] += count;
                        for byte in set_bits(summarise(mask).into()) {
                            bytes[byte][usize::from((mask >> (8 * byte)) as u8)] += count;
                        }
                    }
                },
            )
            .await;
        let first = block * BLOCK / VECTOR;
        let of_bytes =
            (first..codec_layout.words() / VECTOR).map(|byte| codec_layout.mask_coding(byte)).zip(&bytes);
        for (index, counts) in of_bytes.chain([(codec_layout.summary_coding(block), &summaries)]) {
            let better = fit::improve_plain(effort, &self.codings[index], counts, horizon).await;
            self.take(index, better);
        }
    }
}
