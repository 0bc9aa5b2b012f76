//! Finds what predicts a word: a clock, a rate in any unit, a trend, another word or a constant.

use super::effort::{Effort, spaced};
use super::fit::token;
use super::samples::Row;
use crate::delta::basis::Origin;
use crate::delta::codec_layout::{CodecLayout, Encoding, WordSpec};
use crate::delta::predictor::{Method, Operand, Prediction, Predictor, WHOLE_SHARE, span};
use crate::delta::residual::{Points, Whole};
use crate::delta::rule::{Guess, Rule};
use crate::delta::scale::Scale;

/// The states that guesses are compared on, those that expectations are, and those that only suggest a candidate.
const GUESS_ROWS: usize = 48;
const EXPECTATION_ROWS: usize = 96;
const GLANCE_ROWS: usize = 16;
const PREDICTION_WORK: usize = 70;
/// A clock is at least so wide, so that it seldom wraps.
const CLOCK_BITS: u32 = 12;
const MOST_CLOCKS: usize = 2;
/// Every client gets the model, so it holds no exact value beyond what a table's symbols could tell anyway.
const LARGEST_CONSTANT: u32 = 255;

/// The states of one context, and what is known of all their words.
pub struct Search<'a> {
    effort: &'a Effort,
    codec_layout: &'a CodecLayout,
    origin: Origin,
    trial: Vec<&'a Row>,
    /// The words that are not always zero.
    in_use: Vec<usize>,
    clocks: Vec<Operand>,
}

fn value(spec: &WordSpec, word: u32) -> f64 {
    if matches!(spec.encoding, Encoding::Integer) {
        (word as i32).into()
    } else {
        f32::from_bits(word).into()
    }
}

fn median(values: impl Iterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<_> = values.filter(|value| value.is_finite()).collect();
    let middle = values.len() / 2;
    (values.len() >= 3)
        .then(|| *values.select_nth_unstable_by(middle, f64::total_cmp).1)
        .filter(|it| it.is_normal())
}

fn commonest(values: &[u32]) -> u32 {
    let count = |value: &&u32| values.iter().filter(|other| other == value).count();
    values.iter().max_by_key(count).copied().unwrap_or(0)
}

impl<'a> Search<'a> {
    pub async fn new(
        effort: &'a Effort,
        codec_layout: &'a CodecLayout,
        origin: Origin,
        rows: &[&'a Row],
    ) -> Self {
        let specs = &codec_layout.specs;
        let trial = spaced(rows, EXPECTATION_ROWS);
        let mut any = vec![0; codec_layout.words()];
        effort
            .for_each(
                &trial,
                30 + specs.len(),
                #[inline(always)]
                |_, row: &&Row| {
                    for ((any, new), old) in any.iter_mut().zip(row.state()).zip(row.old()) {
                        *any |= new | old;
                    }
                },
            )
            .await;
        // A rotation's parts trade places, so nothing else may depend on one.
        let is_number =
            |&word: &usize| any[word] != 0 && specs[word].has_symbols() && specs[word].rotation.is_none();
        let in_use = (0..specs.len()).filter(is_number).collect();
        let mut search = Self { effort, codec_layout, origin, trial, in_use, clocks: Vec::new() };
        if origin != Origin::Defaults {
            search.find_clocks().await;
        }
        search
    }

    fn operand(&self, word: usize) -> Operand {
        Operand::new(word, &self.codec_layout.specs[word])
    }

    /// A clock changes often, and nearly always one way.
    async fn find_clocks(&mut self) {
        let rows = spaced(&self.trial, GUESS_ROWS);
        let mut clocks = Vec::new();
        for &word in &self.in_use {
            let spec = &self.codec_layout.specs[word];
            if matches!(spec.encoding, Encoding::Integer) && spec.range.bits() >= CLOCK_BITS {
                self.effort.spend(20 * rows.len()).await;
                let clock = self.operand(word);
                let signs = rows.iter().map(|row| clock.change(row.old(), row.state()).signum());
                let changed = signs.clone().filter(|&sign| sign != 0).count();
                let one_way = signs.sum::<i64>().unsigned_abs() as usize;
                if 3 * changed >= rows.len() && 10 * one_way >= 8 * changed {
                    clocks.push((std::cmp::Reverse(one_way), word));
                }
            }
        }
        clocks.sort_unstable();
        self.clocks = clocks.iter().take(MOST_CLOCKS).map(|&(_, word)| self.operand(word)).collect();
    }

    /// The best prediction for a word. `changed` are the states in which it is not as in the baseline, and `operands`
    /// says which other words it may depend on.
    pub async fn predict(
        &self,
        word: usize,
        changed: &[&Row],
        held: Prediction,
        operands: &(impl Fn(usize) -> bool + Sync),
    ) -> Prediction {
        let spec = &self.codec_layout.specs[word];
        let rows = spaced(changed, GUESS_ROWS);
        let wholes =
            rows.iter().filter(|row| Whole.word(Whole.index(row.state()[word])) == row.state()[word]);
        let is_whole = matches!(spec.encoding, Encoding::Float) && 2 * wholes.count() > rows.len();
        let mut others: Vec<_> =
            self.in_use.iter().copied().filter(|&other| other != word && operands(other)).collect();
        let mut clocks = vec![None];
        clocks.extend(self.clocks.iter().filter(|clock| others.contains(&clock.word())).copied().map(Some));
        if spec.rotation.is_some() {
            others.clear();
        }
        let glance = spaced(&rows, GLANCE_ROWS);
        let mut trial = WordTrial {
            search: self,
            word,
            spec,
            is_whole,
            rows,
            glance,
            others,
            clocks,
            best: None,
            least: 0,
        };
        self.effort.spend(2000).await;
        let absolute = trial.absolute_predictors().await;
        let guessed = trial.best_guess(held.guessed, &absolute).await;
        let expected = trial.best_expectation(held.expected, guessed, absolute).await;
        Prediction { expected, guessed }
    }
}

/// The search for one word's predictors.
struct WordTrial<'a> {
    search: &'a Search<'a>,
    word: usize,
    spec: &'a WordSpec,
    is_whole: bool,
    /// States in which it changed, and a few of them.
    rows: Vec<&'a Row>,
    glance: Vec<&'a Row>,
    /// The words and the clocks that it may depend on.
    others: Vec<usize>,
    clocks: Vec<Option<Operand>>,
    /// The best guess so far, and about the bits that it leaves.
    best: Option<Predictor>,
    least: u32,
}

impl WordTrial<'_> {
    fn is_integer(&self) -> bool {
        matches!(self.spec.encoding, Encoding::Integer)
    }

    fn change(&self, row: &Row) -> f64 {
        match self.is_integer() {
            true => self.search.operand(self.word).change(row.old(), row.state()) as f64,
            false => value(self.spec, row.state()[self.word]) - value(self.spec, row.old()[self.word]),
        }
    }

    /// About the bits that the word takes against a predictor's guesses, or against its old values.
    async fn cost(&self, predictor: Option<&Predictor>) -> u32 {
        let rule = Rule::new(Guess::Old, 0, self.spec.range);
        let mut bits = 0;
        self.search
            .effort
            .for_each(
                &self.rows,
                PREDICTION_WORK + 30,
                #[inline(always)]
                |_, row: &&Row| {
                    let guess = predictor.map_or(
                        row.old()[self.word],
                        #[inline(always)]
                        |it| it.predict(self.spec, self.word, &row.basis(), row.state()),
                    );
                    let token = token(self.spec, &rule, row.state()[self.word], guess);
                    bits += token.raw_bits + u32::from(token.symbol != 0);
                },
            )
            .await;
        bits
    }

    async fn try_guess(&mut self, predictor: Predictor) {
        let bits = self.cost(Some(&predictor)).await;
        if bits < self.least {
            self.least = bits;
            self.best = Some(predictor);
        }
    }

    async fn try_motion(&mut self, method: Method) {
        self.try_guess(Predictor { method, offset: 0, is_whole: self.is_whole }).await;
    }

    /// A predictor with the offset that most often makes it exact, if the model may hold that.
    fn with_offset(&self, method: Method) -> Option<Predictor> {
        let plain = Predictor::from(method);
        let miss = |row: &&Row| {
            row.state()[self.word].wrapping_sub(plain.predict(
                self.spec,
                self.word,
                &row.basis(),
                row.state(),
            ))
        };
        let unused = self.spec.range.mask.leading_zeros();
        let misses: Vec<_> =
            self.glance.iter().map(miss).map(|miss| ((miss << unused) as i32 >> unused) as u32).collect();
        let offset = commonest(&misses);
        let is_small = match method {
            Method::Time(_) | Method::Source => true,
            _ if self.is_integer() => (offset as i32).unsigned_abs() <= LARGEST_CONSTANT,
            _ => {
                Whole.word(Whole.index(offset)) == offset
                    && Whole.index(offset).unsigned_abs() <= LARGEST_CONSTANT
            }
        };
        is_small.then_some(Predictor { offset, ..plain })
    }

    /// The candidates that do not start from the old value, or do so by a declared hint.
    async fn absolute_predictors(&self) -> Vec<Predictor> {
        let effort = self.search.effort;
        let mut methods = vec![Method::Constant];
        if self.is_integer() && self.spec.rotation.is_none() {
            methods.extend(self.spec.hint.map(|_| Method::Hinted));
            methods.extend(
                matches!(self.search.origin, Origin::Sibling | Origin::Source).then_some(Method::Source),
            );
            effort.spend(3000).await;
            methods.extend(self.time_scale().map(Method::Time));
        }
        let mut predictors = Vec::new();
        for method in methods {
            effort.spend(2400).await;
            predictors.extend(self.with_offset(method));
        }
        predictors.extend(self.nearest_word().await.map(|other| Predictor::from(Method::Copy(other))));
        predictors
    }

    /// The word's units in a microsecond, if it grows with game time.
    fn time_scale(&self) -> Option<Scale> {
        let (earlier, later) = self.glance.split_at(self.glance.len() / 2);
        let slopes = earlier.iter().zip(later).map(|(earlier, later)| {
            let change = self.search.operand(self.word).change(earlier.state(), later.state());
            change as f64 / later.basis().elapsed.time.wrapping_sub(earlier.basis().elapsed.time) as f64
        });
        let slope =
            median(slopes.clone()).filter(|&slope| slope > 0.0 && self.spec.range.bits() >= CLOCK_BITS)?;
        let agreeing = slopes.filter(|other| (other / slope - 1.0).abs() < 0.1).count();
        (2 * agreeing > earlier.len()).then(|| Scale::round(slope))
    }

    /// The earlier word of the same sort whose values are nearest. Later ones get their turn to depend on this one.
    async fn nearest_word(&self) -> Option<Operand> {
        let specs = &self.search.codec_layout.specs;
        let rows = spaced(&self.glance, 6);
        let is_alike = |&other: &usize| {
            other < self.word && matches!(specs[other].encoding, Encoding::Integer) == self.is_integer()
        };
        let others: Vec<_> = self.others.iter().copied().filter(is_alike).collect();
        let mut nearest = None;
        self.search
            .effort
            .for_each(
                &others,
                110,
                #[inline(always)]
                |_, &other: &usize| {
                    let distance = |row: &&Row| {
                        (row.state()[self.word].wrapping_sub(row.state()[other]) as i32).unsigned_abs()
                    };
                    let bits: u32 = rows.iter().map(|row| u32::BITS - distance(row).leading_zeros()).sum();
                    if nearest.is_none_or(|(least, _)| bits < least) {
                        nearest = Some((bits, other));
                    }
                },
            )
            .await;
        nearest.map(|(_, other)| self.search.operand(other))
    }

    /// The two words whose signs best agree with the word's changes, or best oppose them.
    async fn likely_rates(&self) -> Vec<usize> {
        let specs = &self.search.codec_layout.specs;
        let sign = |number: f64| i32::from(number > 0.0) - i32::from(number < 0.0);
        let signs: Vec<_> = self.glance.iter().map(|row| sign(self.change(row))).collect();
        let mut rates = Vec::new();
        self.search
            .effort
            .for_each(
                &self.others,
                30 * GLANCE_ROWS,
                #[inline(always)]
                |_, &other: &usize| {
                    let rate = |row: &Row| {
                        value(&specs[other], row.old()[other]) + value(&specs[other], row.state()[other])
                    };
                    let agreement: i32 =
                        self.glance.iter().zip(&signs).map(|(row, own)| own * sign(rate(row))).sum();
                    if 2 * agreement.unsigned_abs() as usize > signs.len() {
                        let is_declared =
                            self.spec.hint.is_some_and(|hint| hint.rate_words().contains(&other));
                        rates.push((
                            std::cmp::Reverse((is_declared, agreement.abs())),
                            other.abs_diff(self.word),
                            other,
                        ));
                    }
                },
            )
            .await;
        rates.sort_unstable();
        rates.into_iter().take(2).map(|(.., other)| other).collect()
    }

    /// The word's change for each unit of a clock, and of a rate if there is one.
    async fn scale(&self, rate: Option<usize>, clock: Option<Operand>) -> Option<Scale> {
        self.search.effort.spend(100 * self.rows.len()).await;
        let specs = &self.search.codec_layout.specs;
        let ratios = self.rows.iter().map(|row| {
            let mean = |rate: usize| {
                (value(&specs[rate], row.old()[rate]) + value(&specs[rate], row.state()[rate])) / 2.0
            };
            self.change(row) / (span(clock, &row.basis(), row.state()) as f64 * rate.map_or(1.0, mean))
        });
        median(ratios).filter(|ratio| (1e-10..1e5).contains(&ratio.abs())).map(Scale::round)
    }

    async fn best_guess(&mut self, held: Option<Predictor>, absolute: &[Predictor]) -> Option<Predictor> {
        // A predictor takes time, so it must save a third of a bit.
        self.least = self.cost(None).await.saturating_sub(self.rows.len() as u32 / 3);
        let declared = self.spec.hint.map(|_| Method::Hinted);
        let sphere = self.spec.ends_rotation(self.word).then_some(Method::Sphere);
        for predictor in declared.into_iter().chain(sphere).map(Predictor::from).chain(held) {
            self.try_guess(predictor).await;
        }
        for &predictor in absolute.iter().filter(|it| !matches!(it.method, Method::Constant | Method::Hinted))
        {
            self.try_guess(predictor).await;
        }
        if self.search.origin != Origin::Defaults {
            self.try_motions().await;
        }
        self.best
    }

    async fn try_motions(&mut self) {
        let rates = self.likely_rates().await;
        let changes = self.glance.iter().map(|row| self.change(row).signum());
        let is_one_way = changes.sum::<f64>().abs() > self.glance.len() as f64 / 3.0;
        for clock in self.clocks.clone() {
            if is_one_way && let Some(scale) = self.scale(None, clock).await {
                self.try_motion(Method::Timer { scale, clock }).await;
            }
            for &rate in &rates {
                if let Some(scale) = self.scale(Some(rate), clock).await {
                    let rate = self.search.operand(rate);
                    self.try_motion(Method::Rate { rate, old_share: WHOLE_SHARE / 2, scale, clock }).await;
                }
            }
            if self.search.origin == Origin::Steady {
                self.try_motion(Method::Trend { share: 6, clock }).await;
            }
        }
        let rate = |method: Option<Method>| match method {
            Some(Method::Hinted) => {
                self.spec.hint.and_then(|hint| hint.single_rate()).map(|rate| Method::Rate {
                    rate: self.search.operand(rate.into()),
                    old_share: WHOLE_SHARE / 2,
                    scale: Scale::new(1, 0, 2),
                    clock: None,
                })
            }
            method => method,
        };
        match rate(self.best.map(|best| best.method)) {
            Some(Method::Rate { rate, scale, clock, .. }) => {
                for old_share in [8, 6, 3, 2, 0] {
                    self.try_motion(Method::Rate { rate, old_share, scale, clock }).await;
                }
            }
            Some(Method::Trend { clock, .. }) => {
                for share in [8, 4, 2] {
                    self.try_motion(Method::Trend { share, clock }).await;
                }
            }
            None if self.search.origin == Origin::Steady => {
                self.try_motion(Method::Trend { share: 3, clock: None }).await
            }
            _ => {}
        }
    }

    /// Moves with or against an earlier word, if one seems to.
    fn linked_word(&self) -> Option<Predictor> {
        let rows = spaced(&self.glance, 3);
        let own = self.search.operand(self.word);
        let others = self.others.iter().filter(|&&other| other < self.word && self.is_integer());
        let mut links = others.flat_map(|&other| [1, -1].map(|sign| (self.search.operand(other), sign)));
        let (other, sign) = links.find(|(other, sign)| {
            rows.iter()
                .all(|row| own.change(row.old(), row.state()) == sign * other.change(row.old(), row.state()))
        })?;
        Some(Method::Timer { scale: Scale::new(sign as i32, 0, 0), clock: Some(other) }.into())
    }

    async fn hits(&self, predictor: Option<&Predictor>) -> usize {
        let mut hits = 0;
        self.search
            .effort
            .for_each(
                &self.search.trial,
                if predictor.is_some() { PREDICTION_WORK } else { 20 },
                #[inline(always)]
                |_, row: &&Row| {
                    let expected = predictor.map_or(
                        row.old()[self.word],
                        #[inline(always)]
                        |it| it.predict(self.spec, self.word, &row.basis(), row.state()),
                    );
                    hits += usize::from(expected == row.state()[self.word]);
                },
            )
            .await;
        hits
    }

    async fn best_expectation(
        &self,
        held: Option<Predictor>,
        guessed: Option<Predictor>,
        mut candidates: Vec<Predictor>,
    ) -> Option<Predictor> {
        let rows = self.search.trial.len();
        // An expectation takes time in every state, so it must be right in clearly more of them.
        let mut most = self.hits(None).await + 2 + rows / 16;
        if most >= rows {
            return None;
        }
        self.search.effort.spend(50 * self.others.len()).await;
        candidates.splice(..0, guessed.into_iter().chain(held.filter(|_| held != guessed)));
        candidates.extend(self.linked_word().filter(|_| self.search.origin != Origin::Defaults));
        let mut best = None;
        for candidate in candidates {
            let hits = self.hits(Some(&candidate)).await;
            if hits > most {
                most = hits + 1;
                best = Some(candidate);
            }
        }
        best
    }
}
