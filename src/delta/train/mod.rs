//! Owns samples of traffic, and turns them into a better model a little at a time.
//!
//! In: states with their bases, framing symbols, and each tick's share of work. Out: a model with its patches.
//!
//! For each codec layout, `kinds` finds the word that selects a context. For each context, `search` finds the words'
//! predictors, and `fit` their tables. A change is taken only if it saves more than it takes to send.

mod columns;
mod context;
mod effort;
mod fit;
mod kinds;
mod samples;
mod search;

use std::collections::BTreeMap;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use super::basis::{Basis, Origin};
use super::codec::Coder;
use super::codec_layout::{BLOCK, CodecLayout, CodecLayoutId};
use super::model::{ContextKey, FRAMING_TABLES, MAX_KIND_CONTEXTS, MAX_TABLES, Model};
use super::patch::PatchWriter;
use super::rule::Guess;
use crate::vector::Cpu;
use context::ContextFit;
use effort::{Effort, spaced};
use fit::{Stakes, WordSample};
use samples::{FREEING_WORK, Ring, RingKey, Row, Samples};

/// A kind with fewer states than this goes to the shared context.
const ROWS_FOR_A_CONTEXT: usize = 100;
/// Predictors are looked for again when a context has this many times the states, until it has enough.
const SEARCH_GROWTH: usize = 3;
const LEAST_SEARCHED: usize = 16;
const ENOUGH_SEARCHED: usize = 300;
/// The states of the rare kinds that a shared context is fitted to.
const MAX_SHARED_ROWS: usize = 1500;
/// A model that saves fewer bits than this for each client is not sent.
const LEAST_SAVING: f32 = 2000.0;

/// A model that is worth sending.
pub struct Trained {
    pub model: Model,
    /// Against the built-in model, and against the one that it improves on.
    pub whole: Vec<u8>,
    pub patch: Vec<u8>,
}

/// What a round leaves.
struct Outcome {
    material: Material,
    trained: Option<Trained>,
}

#[derive(Default)]
struct Material {
    samples: Samples,
    /// By codec layout and context.
    progress: BTreeMap<(usize, ContextKey), Progress>,
}

/// On how many states a context's tables were last fitted, and its predictors found.
#[derive(Default)]
struct Progress {
    fitted: usize,
    searched: usize,
}

pub struct Trainer {
    codec_layouts: Arc<[CodecLayout]>,
    builtin: Arc<Model>,
    effort: Effort,
    /// The samples since the last round began, and about how many symbols all of them take.
    fresh: Samples,
    symbols: usize,
    /// A round has it while it runs.
    material: Material,
    round: Option<Pin<Box<dyn Future<Output = Outcome> + Send + Sync>>>,
    /// Samples that are freed a few at a time.
    spent: Vec<Ring>,
}

impl Trainer {
    pub fn new(cpu: Cpu, codec_layouts: Arc<[CodecLayout]>, builtin: Arc<Model>) -> Self {
        Self {
            codec_layouts,
            builtin,
            effort: Effort::new(cpu),
            fresh: Samples::default(),
            symbols: 0,
            material: Material::default(),
            round: None,
            spent: Vec::new(),
        }
    }

    /// About how many symbols the samples take.
    #[inline]
    pub fn sample_count(&self) -> usize {
        self.symbols
    }

    #[inline]
    pub fn is_training(&self) -> bool {
        self.round.is_some()
    }

    #[inline]
    pub fn has_work(&self) -> bool {
        self.round.is_some() || !self.spent.is_empty()
    }

    /// Forgets the samples. No round may be running.
    pub fn clear(&mut self) {
        let fresh = std::mem::take(&mut self.fresh).rings;
        let earlier = std::mem::take(&mut self.material).samples.rings;
        self.spent.extend(fresh.into_values().chain(earlier.into_values()));
        self.symbols = 0;
    }

    pub fn add_framing(&mut self, table: usize, symbol: u8) {
        self.fresh.framing[table][usize::from(symbol)] += 1;
        self.symbols += 1;
    }

    /// Samples one body. `coder` has the newest model. Strings and bytes are looked at only for whether they changed.
    pub fn add(&mut self, id: CodecLayoutId, coder: Coder<'_>, basis: &Basis<'_>, new: &[u32]) {
        for first in (0..coder.codec_layout.words()).step_by(BLOCK) {
            self.symbols += 2 + coder.cpu.changes(&basis.old[first..], &new[first..]).count_ones() as usize;
        }
        let kind = coder.tables.kind(if basis.origin.sends_kind() { new } else { basis.old });
        self.fresh.add(id, coder.codec_layout, kind, basis, new);
    }

    /// Starts improving on `model`, for traffic to come that is `horizon` times the samples.
    pub fn begin(&mut self, model: Arc<Model>, horizon: f32) {
        let material = std::mem::take(&mut self.material);
        let next = self.fresh.successor();
        let fresh = std::mem::replace(&mut self.fresh, next);
        let round = Round {
            effort: self.effort.clone(),
            codec_layouts: Arc::clone(&self.codec_layouts),
            horizon,
            tables: model.learnt_tables(),
            model: Model::clone(&model),
            material,
            saved_bits: 0.0,
        };
        self.round = Some(Box::pin(round.run(fresh, model, Arc::clone(&self.builtin))));
    }

    /// Does about `work` instructions' worth. At the end of a round, it gives the model if that is worth sending.
    pub fn advance(&mut self, work: usize) -> Poll<Option<Trained>> {
        let Some(round) = &mut self.round else {
            if let Some(ring) = self.spent.last_mut() {
                ring.rows.truncate(ring.rows.len().saturating_sub(work / FREEING_WORK));
                self.spent.pop_if(|ring| ring.rows.is_empty());
            }
            return Poll::Pending;
        };
        self.effort.allow(work);
        let outcome = std::task::ready!(round.as_mut().poll(&mut Context::from_waker(Waker::noop())));
        self.round = None;
        self.material = outcome.material;
        Poll::Ready(outcome.trained)
    }
}

/// A model in the making.
struct Round {
    effort: Effort,
    codec_layouts: Arc<[CodecLayout]>,
    horizon: f32,
    material: Material,
    model: Model,
    tables: usize,
    saved_bits: f32,
}

fn rings_of(codec_layout: usize) -> std::ops::RangeInclusive<RingKey> {
    let key = |origin, kind| RingKey { codec_layout: codec_layout as u16, origin, kind };
    key(Origin::Itself, 0)..=key(Origin::Source, u8::MAX)
}

impl Round {
    async fn run(mut self, fresh: Samples, before: Arc<Model>, builtin: Arc<Model>) -> Outcome {
        self.material.samples.absorb(fresh, &self.effort).await;
        let mut sampled: Vec<_> =
            self.material.samples.rings.keys().map(|key| usize::from(key.codec_layout)).collect();
        sampled.dedup();
        for index in sampled {
            if self.codec_layouts[index].kind_word.is_none() {
                self.find_kind(index).await;
            }
            for origin in Origin::ALL {
                self.fit_origin(index, origin).await;
            }
        }
        for (coding, counts) in self.model.framing.iter_mut().zip(self.material.samples.framing.iter()) {
            if let Some(better) = fit::improve_plain(&self.effort, coding, counts, self.horizon).await {
                *coding = better.coding;
                self.saved_bits += better.saved_bits;
            }
        }
        let mut trained = None;
        if self.saved_bits >= LEAST_SAVING {
            let whole = self.patch_of(&builtin).await;
            let patch = self.patch_of(&before).await;
            trained = Some(Trained { model: self.model, whole, patch });
        }
        Outcome { material: self.material, trained }
    }

    async fn patch_of(&self, base: &Model) -> Vec<u8> {
        let mut writer = PatchWriter::new(&self.codec_layouts, &self.model, base);
        while let Some(bits) = writer.advance() {
            self.effort.spend(100 + if bits == 0 { 0 } else { 3000 + 8 * bits }).await;
        }
        writer.finish()
    }

    /// If another word tells the kinds apart better, sorts the samples by it and starts the contexts afresh.
    async fn find_kind(&mut self, index: usize) {
        let codec_layout = &self.codec_layouts[index];
        let rings = &mut self.material.samples.rings;
        let tables = &mut self.model.codec_layouts[index];
        let mut rows = Vec::new();
        for (_, ring) in rings.range(rings_of(index)) {
            self.effort.spend(4 * ring.rows.len()).await;
            rows.extend(&ring.rows);
        }
        let found = kinds::find(&self.effort, codec_layout, &rows, tables.kind_word).await;
        if found != tables.kind_word {
            self.effort.spend(100 * codec_layout.coding_count()).await;
            tables.restart(codec_layout, found);
            self.material.progress.retain(|(fitted, _), _| *fitted != index);
        }
        // Samples are sorted by the model that was in use when they were taken.
        let Some(kind_word) = found else { return };
        let mut strays = Vec::new();
        for (key, ring) in rings.range_mut(rings_of(index)) {
            self.effort.spend(15 * ring.rows.len()).await;
            let before = ring.rows.len();
            strays.extend(ring.rows.extract_if(.., |row| row.kind(kind_word) != key.kind));
            ring.seen = ring.seen * ring.rows.len() / before.max(1);
        }
        rings.retain(|_, ring| !ring.rows.is_empty());
        for row in strays {
            self.effort.spend(150).await;
            let ring = rings
                .entry(RingKey {
                    codec_layout: index as u16,
                    origin: row.origin(),
                    kind: row.kind(kind_word),
                })
                .or_default();
            ring.rows.push(row);
            ring.seen += 1;
        }
    }

    /// Fits the context of each kind that has enough states, and then the one that the others share.
    async fn fit_origin(&mut self, index: usize, origin: Origin) {
        // Fitting changes all else.
        let rings = std::mem::take(&mut self.material.samples.rings);
        let of_origin: Vec<_> =
            rings.range(rings_of(index)).filter(|(key, _)| key.origin == origin).collect();
        let mut shared = Vec::new();
        let mut shared_seen = 0;
        let mut kinds = Vec::new();
        for &(key, ring) in &of_origin {
            self.effort.spend(200 + 8 * ring.rows.len()).await;
            let tables = &self.model.codec_layouts[index];
            let own = ContextKey { origin, kind: Some(key.kind) };
            if let Some(kind_word) = tables.kind_word.filter(|_| origin.sends_kind()) {
                let kind = |row: &Row| WordSample { word: row.state()[kind_word], ..WordSample::default() };
                kinds.extend(ring.rows.iter().map(kind));
            }
            let has_room = tables.keys.len() < 256 && self.model.kind_contexts() < MAX_KIND_CONTEXTS;
            let gets_own = tables.kind_word.is_some() && ring.rows.len() >= ROWS_FOR_A_CONTEXT && has_room;
            if gets_own || tables.find(own).is_some() {
                self.fit(index, own, &Vec::from_iter(&ring.rows), ring.seen, &[]).await;
            } else {
                shared.extend(&ring.rows);
                shared_seen += ring.seen;
            }
        }
        if !of_origin.is_empty() {
            self.effort.spend(10 * shared.len()).await;
            self.fit(
                index,
                ContextKey { origin, kind: None },
                &spaced(&shared, MAX_SHARED_ROWS),
                shared_seen,
                &kinds,
            )
            .await;
        }
        self.material.samples.rings = rings;
    }

    /// `rows` stand for so many that were `seen`. `kinds` are those that this context sends ahead.
    async fn fit(&mut self, index: usize, key: ContextKey, rows: &[&Row], seen: usize, kinds: &[WordSample]) {
        let codec_layout = &self.codec_layouts[index];
        let tables = &self.model.codec_layouts[index];
        let progress = self.material.progress.entry((index, key)).or_default();
        let has_grown = 2 * rows.len() >= 3 * progress.fitted || !kinds.is_empty();
        if !has_grown || self.tables + codec_layout.coding_count() + FRAMING_TABLES > MAX_TABLES {
            return;
        }
        self.effort.spend(30 * codec_layout.coding_count()).await;
        let horizon = self.horizon * seen.max(1) as f32 / rows.len().max(1) as f32;
        let mut fit = ContextFit::new(&self.effort, codec_layout, tables, key, rows, horizon);
        let searches = progress.searched < ENOUGH_SEARCHED
            && rows.len() >= (SEARCH_GROWTH * progress.searched).max(LEAST_SEARCHED);
        progress.fitted = rows.len();
        if searches {
            progress.searched = rows.len();
        }
        fit.run(searches).await;
        let kind_coding = codec_layout.kind_coding();
        if let Some(spec) =
            codec_layout.coded_word(kind_coding, tables.kind_word).filter(|_| !kinds.is_empty())
        {
            let stakes =
                Stakes::of(&self.effort, &fit.codings[kind_coding], &spec, kinds, self.horizon).await;
            let better = fit::improve_word(&self.effort, &spec, kinds, &[Guess::Plain], stakes).await;
            fit.take(kind_coding, better);
        }
        let ContextFit { codings, tables_changed, saved_bits, .. } = fit;
        if tables_changed != 0 {
            self.effort.spend(100 * codings.len()).await;
            let is_set = self.model.codec_layouts[index].set(codec_layout, key, codings);
            debug_assert!(is_set, "there was room, and no predictor waits for itself");
            self.tables += tables_changed;
            self.saved_bits += saved_bits;
        }
    }
}
