//! Finds what predicts a word: a clock, a rate in any unit, a trend, another word or a constant.

use std::cmp::Reverse;

use super::columns::{Column, TRIAL_ROWS, Trial, WordColumns, column, count};
use super::effort::{Effort, spaced};
use super::samples::Row;
use crate::delta::basis::Origin;
use crate::delta::codec_layout::{CodecLayout, Encoding, WordSpec};
use crate::delta::guess::TREND_ONE;
use crate::delta::predictor::{Method, Operand, Prediction, Predictor, WHOLE_SHARE, span};
use crate::delta::residual::{Points, Whole};
use crate::delta::scale::Scale;

/// About the instructions that it takes to judge a candidate by its columns, and by exact guesses.
const COLUMN_WORK: usize = 700;
const EXACT_WORK: usize = 70;
/// Fewer changes than this say nothing of what predicts a word.
const LEAST_CHANGES: usize = 8;
const GLANCE_ROWS: usize = 6;
/// A clock is at least so wide, so that it seldom wraps.
const CLOCK_BITS: u32 = 12;
const MOST_CLOCKS: usize = 2;
/// Every client gets the model, so it holds no exact value beyond what a table's symbols could tell anyway.
const LARGEST_CONSTANT: u32 = 255;
/// Costs count in 128ths of a bit.
const BIT: u32 = 128;
/// A predictor takes time and may fit by chance. So it must save this much for each change, and this much in all.
const MARGIN_EACH: u32 = BIT * 5 / 8;
const MARGIN: u32 = 14 * BIT;
/// What any further refinement must save.
const REFINEMENT: u32 = 2 * BIT;

/// What time is measured by: game time, or a word.
struct Clock {
    operand: Option<Operand>,
    /// The time since the baseline, and that over the time before it.
    span: Column,
    ratio: Column,
}

/// The states of one context, and what is known of all their words.
pub struct Search<'a> {
    effort: &'a Effort,
    codec_layout: &'a CodecLayout,
    origin: Origin,
    trial: Trial<'a>,
    clocks: Vec<Clock>,
}

/// The median of the first few quotients that exist.
fn median_ratio(dividends: &Column, divisors: &Column) -> Option<f64> {
    let ratios = dividends.iter().zip(divisors).map(|(dividend, divisor)| dividend / divisor);
    let mut ratios: Vec<_> = ratios.filter(|ratio| ratio.is_normal()).collect();
    let stride = ratios.len().div_ceil(24).max(1);
    ratios = ratios.into_iter().step_by(stride).collect();
    let middle = ratios.len() / 2;
    let median =
        (ratios.len() >= LEAST_CHANGES / 2).then(|| *ratios.select_nth_unstable_by(middle, f32::total_cmp).1);
    median.map(f64::from).filter(|ratio| (1e-10..1e5).contains(&ratio.abs()))
}

impl<'a> Search<'a> {
    pub async fn new(
        effort: &'a Effort,
        codec_layout: &'a CodecLayout,
        origin: Origin,
        rows: &[&'a Row],
    ) -> Self {
        let trial = Trial::new(effort, codec_layout, rows).await;
        effort.spend(5000 + 300 * trial.words.len()).await;
        let of_rows = |each: fn(&Row) -> f32| column(|row| trial.rows.get(row).map_or(0.0, |row| each(row)));
        let mut clocks = vec![Clock {
            operand: None,
            span: of_rows(|row| span(None, &row.basis(), &[]) as f32),
            ratio: of_rows(|row| f32::from(row.basis().elapsed.trend) / f32::from(TREND_ONE)),
        }];
        // A clock changes often, and nearly always one way.
        let mut found = Vec::new();
        for word in trial.words.iter().filter(|_| origin != Origin::Defaults) {
            let spec = &codec_layout.specs[word.word];
            if word.is_integer
                && spec.range.bits() >= CLOCK_BITS
                && spec.rotation.is_none()
                && !spec.is_generation()
            {
                let one_way = count(|row| word.change[row] > 0.0).max(count(|row| word.change[row] < 0.0));
                if 3 * one_way >= trial.rows.len() && 10 * one_way >= 9 * word.changes() {
                    found.push((Reverse(one_way), word));
                }
            }
        }
        found.sort_by_key(|(rank, _)| *rank);
        clocks.extend(found.into_iter().take(MOST_CLOCKS).map(|(_, word)| {
            let ratio =
                |row: usize| Some(word.change[row] / word.earlier_change[row]).filter(|it| it.is_finite());
            Clock {
                operand: Some(word.operand),
                span: word.change,
                ratio: column(|row| ratio(row).unwrap_or(0.0)),
            }
        }));
        Self { effort, codec_layout, origin, trial, clocks }
    }

    /// The best prediction for a word, if the trial has enough to go by. `may_use` says which words it may depend on.
    pub async fn predict(
        &self,
        word: usize,
        may_use: &(impl Fn(usize) -> bool + Sync),
    ) -> Option<Prediction> {
        let specs = &self.codec_layout.specs;
        let spec = &specs[word];
        let own = self
            .trial
            .words
            .iter()
            .find(|own| own.word == word)
            .filter(|own| own.changes() >= LEAST_CHANGES)?;
        self.effort.spend(3000).await;
        // A rotation's parts trade places, so nothing depends on one, and one depends on a clock at most.
        let is_usable = |other: &&WordColumns| {
            may_use(other.word) && specs[other.word].rotation.or(spec.rotation).is_none()
        };
        let wholes = count(|row| {
            own.new[row] != own.old[row] && own.new_value[row] == own.new_value[row] as i32 as f32
        });
        let is_whole = matches!(spec.encoding, Encoding::Float) && 2 * wholes > own.changes();
        let mut trial = WordTrial {
            search: self,
            spec,
            own,
            is_whole,
            resolution: match spec.encoding {
                Encoding::Gridded(grid) => grid.spacing() as f32 / 2.0,
                Encoding::Float if !is_whole => 1e-4,
                _ => 0.5,
            },
            others: self.trial.words.iter().map(|other| &**other).filter(is_usable).collect(),
            clocks: self
                .clocks
                .iter()
                .filter(|clock| clock.operand.is_none_or(|it| may_use(it.word())))
                .collect(),
            guessed: None,
            least: 0,
            expected: None,
            most: 0,
        };
        trial.run().await;
        // One predictor for both is quicker.
        let expected = trial.expected.map(|(expected, hits)| match trial.guessed {
            Some((guessed, own_hits)) if own_hits + 2 >= hits => guessed,
            _ => expected,
        });
        Some(Prediction { expected, guessed: trial.guessed.map(|(guessed, _)| guessed) })
    }
}

/// The search for one word's predictors.
struct WordTrial<'a> {
    search: &'a Search<'a>,
    spec: &'a WordSpec,
    own: &'a WordColumns,
    is_whole: bool,
    /// A miss below this costs nothing.
    resolution: f32,
    /// The words and the clocks that it may depend on.
    others: Vec<&'a WordColumns>,
    clocks: Vec<&'a Clock>,
    /// The best guess so far with its hits, and the cost that another must get below.
    guessed: Option<(Predictor, usize)>,
    least: u32,
    /// The best expectation so far with its hits, and the hits that another must exceed.
    expected: Option<(Predictor, usize)>,
    most: usize,
}

impl WordTrial<'_> {
    async fn run(&mut self) {
        let own = self.own;
        let rows = self.search.trial.rows.len();
        // Against zero is a guess too, which takes no predictor.
        let plain = self.cost(&own.change).min(self.cost(&own.new_value));
        self.least = plain.saturating_sub(MARGIN + MARGIN_EACH * own.changes() as u32);
        // An expectation takes time in every state, so it must be right in clearly more of them.
        self.most = TRIAL_ROWS - own.changes() + 3 + rows / 3;
        self.try_constant();
        if self.spec.hint.is_some() {
            self.try_exact(Method::Hinted).await;
        }
        if self.spec.ends_rotation(own.word) {
            self.try_exact(Method::Sphere).await;
        }
        if own.is_integer && self.spec.rotation.is_none() {
            if matches!(self.search.origin, Origin::Sibling | Origin::Source) {
                self.try_exact(Method::Source).await;
            }
            if let Some(scale) = self.time_scale().await {
                self.try_exact(Method::Time(scale)).await;
            }
        }
        self.try_copies().await;
        // A guess that is nearly always exact leaves nothing to find.
        let is_exact = self.guessed.is_some_and(|(_, hits)| hits + rows / 32 >= TRIAL_ROWS);
        if self.search.origin != Origin::Defaults && !is_exact {
            self.try_motions().await;
        }
    }

    /// About the bits of these misses, over the states in which the word changed, with a constant added to each.
    fn cost(&self, misses: &Column) -> u32 {
        let WordColumns { new, old, .. } = self.own;
        // A float's zero has a symbol of its own.
        let free = if self.own.is_integer { 1 << 31 } else { 0 };
        let logarithm = |row: usize| (misses[row].abs() + self.resolution).to_bits() >> 16;
        (0..TRIAL_ROWS)
            .map(|row| if new[row] == old[row] || new[row] == free { 0 } else { logarithm(row) })
            .sum()
    }

    /// `hits` count the rows past the trial's end too.
    fn try_expectation(&mut self, predictor: Predictor, hits: usize) {
        if hits > self.most {
            self.most = hits + 1;
            self.expected = Some((predictor, hits));
        }
    }

    /// Judges a predictor by how far it is off in each state.
    fn try_misses(&mut self, predictor: Predictor, misses: &Column) {
        let can_hit = self.own.is_integer || self.is_whole;
        let hits = count(|row| misses[row].abs() < if can_hit { 0.5 } else { f32::MIN_POSITIVE });
        self.try_expectation(predictor, hits);
        let cost = self.cost(misses);
        if cost < self.least {
            self.least = cost.saturating_sub(REFINEMENT);
            self.guessed = Some((predictor, hits));
        }
    }

    fn is_small(&self, word: u32) -> bool {
        let unused = self.spec.range.mask.leading_zeros();
        match self.own.is_integer {
            true => ((word << unused) as i32 >> unused).unsigned_abs() <= LARGEST_CONSTANT,
            false => {
                Whole.word(Whole.index(word)) == word && Whole.index(word).unsigned_abs() <= LARGEST_CONSTANT
            }
        }
    }

    /// The commonest of a few of the values in the states where the word changed, and how often the trial has it.
    fn commonest(&self, values: &Column<u32>) -> (u32, usize) {
        let rows = self.search.trial.rows.len();
        let changed = (0..rows).filter(|&row| self.own.new[row] != self.own.old[row]);
        let tally = |value: u32| (value, values[..rows].iter().filter(|&&other| other == value).count());
        let candidates = changed.step_by(self.own.changes() / 5).map(|row| tally(values[row]));
        candidates
            .max_by_key(|&(_, hits)| hits)
            .map_or((0, 0), |(value, hits)| (value, hits + TRIAL_ROWS - rows))
    }

    fn signed(&self, word: u32) -> u32 {
        let unused = self.spec.range.mask.leading_zeros();
        ((word << unused) as i32 >> unused) as u32
    }

    fn try_constant(&mut self) {
        let (value, hits) = self.commonest(&self.own.new);
        if self.is_small(value) {
            self.try_expectation(Predictor { offset: self.signed(value), ..Method::Constant.into() }, hits);
        }
    }

    /// Tries a method by its exact guesses. An integer's gets the offset that makes it right most often.
    async fn try_exact(&mut self, method: Method) {
        let own = self.own;
        let mut predictor = Predictor::from(method);
        let mut guesses = [0; TRIAL_ROWS];
        let rows = &self.search.trial.rows;
        self.search
            .effort
            .for_each(
                rows,
                EXACT_WORK,
                #[inline(always)]
                |index, row| {
                    guesses[index] = predictor.predict(self.spec, own.word, &row.basis(), row.state())
                },
            )
            .await;
        self.search.effort.spend(4 * COLUMN_WORK).await;
        if !own.is_integer {
            return self
                .try_misses(predictor, &column(|row| own.new_value[row] - f32::from_bits(guesses[row])));
        }
        let misses = column(|row| self.signed(own.new[row].wrapping_sub(guesses[row])));
        let (offset, hits) = self.commonest(&misses);
        // A clock may count from any origin, but that of a private one could be a secret.
        let is_public_clock =
            matches!(method, Method::Time(_)) && own.word < self.search.codec_layout.public_words;
        if is_public_clock || (self.is_small(offset) && hits > count(|row| misses[row] == 0) + 4) {
            predictor.offset = offset;
        }
        let miss = |row: usize| {
            if row < rows.len() { misses[row].wrapping_sub(predictor.offset) as i32 as f32 } else { 0.0 }
        };
        self.try_misses(predictor, &column(miss));
    }

    /// The word's units in a microsecond, if it grows with game time.
    async fn time_scale(&self) -> Option<Scale> {
        let own = self.own;
        let rows = &self.search.trial.rows;
        if self.spec.range.bits() < CLOCK_BITS || self.spec.is_generation() {
            return None;
        }
        self.search.effort.spend(3000).await;
        let changed: Vec<_> =
            (0..rows.len()).filter(|&row| own.new[row] != own.old[row] && own.new[row] != 0).collect();
        let (earlier, later) = changed.split_at(changed.len() / 2);
        let mut changes = [0.0; TRIAL_ROWS];
        let mut times = [0.0; TRIAL_ROWS];
        for (pair, (&from, &to)) in earlier.iter().zip(later).enumerate() {
            changes[pair] = self.signed(own.new[to].wrapping_sub(own.new[from])) as i32 as f32;
            times[pair] = rows[to].time().wrapping_sub(rows[from].time()) as f32;
        }
        let slope = median_ratio(&changes, &times).filter(|&slope| slope > 0.0)?;
        let agreeing = count(|pair| (changes[pair] / times[pair] / slope as f32 - 1.0).abs() < 0.05);
        (2 * agreeing > earlier.len()).then(|| Scale::round(slope))
    }

    /// Tries the earlier words of its sort, as its value and as its change. Later ones get their turn to depend on it.
    async fn try_copies(&mut self) {
        let own = self.own;
        let changed: Vec<_> = (0..TRIAL_ROWS).filter(|&row| own.new[row] != own.old[row]).collect();
        // Most words are ruled out by a glance.
        let glance = spaced(&changed, GLANCE_ROWS);
        let mostly = |holds: &dyn Fn(usize) -> bool| {
            2 * glance.iter().filter(|&&row| holds(row)).count() >= GLANCE_ROWS
        };
        let is_alike = |other: &&WordColumns| other.word < own.word && other.is_integer == own.is_integer;
        for other in self.others.clone().into_iter().filter(is_alike) {
            self.search.effort.spend(250).await;
            let miss = |row: usize| match own.is_integer {
                true => own.new[row].wrapping_sub(other.new[row]) as i32 as f32,
                false => own.new_value[row] - other.new_value[row],
            };
            // A word that is zero is no more than that constant.
            if mostly(&|row| other.new[row] != 0 && 4.0 * miss(row).abs() < own.change[row].abs()) {
                self.search.effort.spend(COLUMN_WORK).await;
                self.try_misses(Method::Copy(other.operand).into(), &column(miss));
            }
            if own.is_integer
                && self.search.origin != Origin::Defaults
                && mostly(&|row| own.change[row].abs() == other.change[row].abs())
            {
                self.search.effort.spend(COLUMN_WORK).await;
                for sign in [1i16, -1] {
                    let method =
                        Method::Timer { scale: Scale::new(sign.into(), 0, 0), clock: Some(other.operand) };
                    let hits = count(|row| own.change[row] == f32::from(sign) * other.change[row]);
                    self.try_expectation(method.into(), hits);
                }
            }
        }
    }

    /// Tries a motion, which changes the word by `factor` times `feature`.
    async fn try_motion(&mut self, method: Method, factor: f32, feature: &Column) {
        self.search.effort.spend(COLUMN_WORK).await;
        let predictor = Predictor { method, offset: 0, is_whole: self.is_whole };
        self.try_misses(predictor, &column(|row| self.own.change[row] - factor * feature[row]));
    }

    /// The two words whose signs best agree with the word's changes, or best oppose them.
    async fn likely_rates(&self) -> Vec<&WordColumns> {
        let own = self.own;
        let mut rates = Vec::new();
        for &other in &self.others {
            self.search.effort.spend(COLUMN_WORK / 2).await;
            let product = |row: usize| own.change[row] * (other.old_value[row] + other.new_value[row]);
            let agreement = count(|row| product(row) > 0.0).abs_diff(count(|row| product(row) < 0.0));
            // What is constant drives no more than a timer does.
            if 2 * agreement > own.changes()
                && count(|row| other.new[row] == other.new[0]) < self.search.trial.rows.len() * 7 / 8
            {
                let is_declared = self.spec.hint.is_some_and(|hint| hint.rate_words().contains(&other.word));
                rates.push((Reverse((is_declared, agreement)), other));
            }
        }
        rates.sort_by_key(|(rank, _)| *rank);
        rates.into_iter().take(2).map(|(_, other)| other).collect()
    }

    /// The scales that might turn a feature into the word's change: the roundest near the estimate, and a close one.
    async fn scales(&self, feature: &Column) -> Vec<Scale> {
        self.search.effort.spend(2500).await;
        median_ratio(&self.own.change, feature).map_or_else(Vec::new, Scale::around)
    }

    async fn try_motions(&mut self) {
        let own = self.own;
        let rates: Vec<_> = self.likely_rates().await.into_iter().map(|rate| rate.word).collect();
        let is_one_way = 3 * count(|row| own.change[row] > 0.0).abs_diff(count(|row| own.change[row] < 0.0))
            > own.changes();
        for clock in self.clocks.clone() {
            if self.search.origin == Origin::Steady {
                let trend = column(|row| own.earlier_change[row] * clock.ratio[row]);
                for share in [8, 6, 4, 2] {
                    let method = Method::Trend { share, clock: clock.operand };
                    self.try_motion(method, f32::from(share) / f32::from(WHOLE_SHARE), &trend).await;
                }
            }
            if is_one_way {
                for scale in self.scales(&clock.span).await {
                    self.try_motion(
                        Method::Timer { scale, clock: clock.operand },
                        scale.value(),
                        &clock.span,
                    )
                    .await;
                }
            }
            for rate in self.others.clone().into_iter().filter(|other| rates.contains(&other.word)) {
                self.try_rate(rate, clock).await;
            }
        }
    }

    async fn try_rate(&mut self, rate: &WordColumns, clock: &Clock) {
        let travel = |old_share: u8| {
            let share = f32::from(old_share) / f32::from(WHOLE_SHARE);
            column(|row| {
                (rate.new_value[row] + share * (rate.old_value[row] - rate.new_value[row])) * clock.span[row]
            })
        };
        let method =
            |old_share, scale| Method::Rate { rate: rate.operand, old_share, scale, clock: clock.operand };
        let mean = travel(WHOLE_SHARE / 2);
        let cost = |factor: f32| self.cost(&column(|row| self.own.change[row] - factor * mean[row]));
        let scales = self.scales(&mean).await;
        self.search.effort.spend(scales.len() * COLUMN_WORK).await;
        // The rounder come first, and are likelier to be true.
        let costs =
            (0..).zip(&scales).map(|(place, scale)| (cost(scale.value()) + place * REFINEMENT, *scale));
        let Some((least, scale)) = costs.min_by_key(|(cost, _)| *cost) else { return };
        if least < self.least + BIT * self.own.changes() as u32 {
            for old_share in [4, 8, 3, 6, 2, 0] {
                self.try_motion(method(old_share, scale), scale.value(), &travel(old_share)).await;
            }
        }
    }
}
