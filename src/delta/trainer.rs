//! Gathers samples of traffic, and turns them into a better model a little at a time.

use super::codec::summarise;
use super::codec_layout::{BLOCK, CodecLayout, CodecLayoutId, WordSpec};
use super::coding::Coding;
use super::fit::{WordSample, improve, improve_list};
use super::guess::Elapsed;
use super::masks::UNLISTED;
use super::model::{ContextKey, FRAMING_TABLES, LayoutModel, Model, ORIGINS, Origin};
use super::patch::{MAX_KIND_CONTEXTS, MAX_TABLES};
use crate::bits::set_bits;
use crate::entity_map::IntegerMap;
use crate::schema::VECTOR;
use crate::vector::Cpu;

/// Records of one kind that go to the shared context before it gets its own, so that rare kinds take none.
const RECORDS_FOR_A_CONTEXT: u32 = 80;
/// The newest samples of one coding that are used, which bounds the memory and the time that one table takes.
const MAX_SAMPLES_EACH: usize = 2500;
/// What fitting a table takes beyond its samples, in units of about one sample's work.
const WORK_PER_TABLE: usize = 120;

/// The newest samples of one coding.
#[derive(Clone, Default)]
struct Ring<T> {
    items: Vec<T>,
    seen: usize,
}

impl<T> Ring<T> {
    #[inline(always)]
    fn push(&mut self, item: T) {
        if self.items.len() < MAX_SAMPLES_EACH {
            self.items.push(item);
        } else {
            self.items[self.seen % MAX_SAMPLES_EACH] = item;
        }
        self.seen += 1;
    }

    fn clear(&mut self) {
        self.items.clear();
        self.seen = 0;
    }

    /// How many samples each one that is kept stands for.
    fn weight(&self) -> f32 {
        self.seen as f32 / self.items.len() as f32
    }
}

impl Ring<WordSample> {
    fn push_plain(&mut self, word: u32) {
        self.push(WordSample { word, old: 0, hinted: 0 });
    }

    fn improve(
        &self,
        cpu: Cpu,
        current: &Coding,
        spec: Option<&WordSpec>,
        horizon: f32,
        done: &mut usize,
    ) -> Option<(Coding, f32)> {
        // One or two samples say nothing of a distribution.
        if self.items.len() < 3 {
            return None;
        }
        *done += self.items.len() + WORK_PER_TABLE;
        cpu.tuned(
            #[inline(always)]
            || improve(current, spec, &self.items, horizon * self.weight()),
        )
    }
}

/// The samples of one context.
struct Group {
    codec_layout: CodecLayoutId,
    key: ContextKey,
    /// By coding.
    samples: Vec<Ring<WordSample>>,
    /// By block.
    masks: Vec<Ring<u64>>,
}

impl Group {
    /// Fits a block's list, and makes samples of the masks that are left to be spelled.
    fn improve_list(
        &mut self,
        codec_layout: &CodecLayout,
        tables: &LayoutModel,
        block: usize,
        horizon: f32,
        done: &mut usize,
    ) -> Option<(Coding, f32)> {
        let masks = &self.masks[block];
        let held = &tables.find_or_builtin(self.key).blocks[block];
        let mut counts = IntegerMap::<u64, u32>::default();
        for &mask in &masks.items {
            *counts.entry(mask).or_default() += 1;
        }
        *done += masks.items.len() / 2 + 4 * counts.len();
        let better = improve_list(held, &mut Vec::from_iter(counts), horizon * masks.weight());
        let list = better.as_ref().map(|(coding, _)| &coding.table).or(held.list.as_ref());
        for &mask in
            masks.items.iter().filter(|&&mask| list.is_none_or(|list| list.masks.symbol(mask) == UNLISTED))
        {
            self.samples[codec_layout.summary_coding(block)].push_plain(summarise(mask).into());
            for byte in set_bits(summarise(mask).into()) {
                let coding = codec_layout.mask_coding(block * BLOCK / VECTOR + byte);
                self.samples[coding].push_plain(u32::from((mask >> (8 * byte)) as u8));
            }
        }
        better
    }
}

/// What the samples have shown of one context.
#[derive(Default)]
struct ContextUse {
    /// Records counted until it got a group.
    seen: u32,
    group: Option<usize>,
}

/// A model in the making.
struct Round {
    model: Model,
    horizon: f32,
    /// The next group and coding, and that group's codings if any has changed.
    group: usize,
    coding: usize,
    changed: Option<Vec<Coding>>,
    tables: usize,
    saved_bits: f32,
}

#[derive(Default)]
pub struct Trainer {
    sample_count: usize,
    groups: Vec<Group>,
    /// By codec layout, origin and kind.
    uses: IntegerMap<u32, ContextUse>,
    framing: [Ring<WordSample>; FRAMING_TABLES],
    round: Option<Round>,
}

impl Trainer {
    pub fn sample_count(&self) -> usize {
        self.sample_count
    }

    pub fn is_training(&self) -> bool {
        self.round.is_some()
    }

    /// Forgets the samples, and keeps their memory.
    pub fn clear(&mut self) {
        self.sample_count = 0;
        for group in &mut self.groups {
            for ring in &mut group.samples {
                ring.clear();
            }
            for ring in &mut group.masks {
                ring.clear();
            }
        }
        for ring in &mut self.framing {
            ring.clear();
        }
    }

    fn group(&mut self, id: CodecLayoutId, codec_layout: &CodecLayout, key: ContextKey) -> usize {
        // Packed for the map's integer hash. 256 is no kind's low byte.
        let code = u32::from(id.0) << 16 | (key.origin as u32) << 9 | key.kind.map_or(256, u32::from);
        let ContextUse { seen, group } = self.uses.entry(code).or_default();
        if group.is_none() {
            *seen = seen.saturating_add(1);
            if key.kind.is_some()
                && (*seen <= RECORDS_FOR_A_CONTEXT || self.groups.len() >= MAX_KIND_CONTEXTS / ORIGINS)
            {
                return self.group(id, codec_layout, ContextKey { kind: None, ..key });
            }
        }
        *group.get_or_insert_with(|| {
            self.groups.push(Group {
                codec_layout: id,
                key,
                samples: vec![Ring::default(); codec_layout.coding_count()],
                masks: vec![Ring::default(); codec_layout.words().div_ceil(BLOCK)],
            });
            self.groups.len() - 1
        })
    }

    pub fn add_framing(&mut self, table: usize, symbol: u8) {
        self.framing[table].push_plain(symbol.into());
        self.sample_count += 1;
    }

    /// Samples one body as the codec would write it. Strings and bytes are never looked at.
    #[inline(always)]
    #[allow(clippy::too_many_arguments)]
    pub fn add(
        &mut self,
        cpu: Cpu,
        id: CodecLayoutId,
        codec_layout: &CodecLayout,
        origin: Origin,
        old: &[u32],
        new: &[u32],
        elapsed: Elapsed,
    ) {
        let kind = codec_layout
            .kind_word
            .map(|word_index| if origin == Origin::Defaults { new[word_index] } else { old[word_index] });
        let group = self.group(id, codec_layout, ContextKey { origin, kind: kind.map(|kind| kind as u8) });
        if let Some(kind) = kind.filter(|_| origin == Origin::Defaults) {
            let shared = self.group(id, codec_layout, ContextKey { origin, kind: None });
            self.groups[shared].samples[codec_layout.kind_coding()].push_plain(kind);
        }
        let group = &mut self.groups[group];
        for first in (0..new.len()).step_by(BLOCK) {
            let mask = cpu.changes(&old[first..], &new[first..new.len().min(first + BLOCK)])
                & codec_layout.spelled(origin, first);
            group.masks[first / BLOCK].push(mask);
            self.sample_count += 2 + mask.count_ones() as usize;
            for word_index in set_bits(mask)
                .map(|bit| first + bit)
                .filter(|&word_index| codec_layout.specs[word_index].has_symbols())
            {
                let hinted = codec_layout.specs[word_index]
                    .hint
                    .map_or(0, |hint| hint.guess(word_index, old, new, elapsed));
                group.samples[word_index].push(WordSample {
                    word: new[word_index],
                    old: old[word_index],
                    hinted,
                });
            }
        }
    }

    /// Starts improving on `model`, for traffic to come that is `horizon` times the samples.
    pub fn begin(&mut self, model: &Model, horizon: f32) {
        self.round = Some(Round {
            model: model.clone(),
            horizon,
            group: 0,
            coding: 0,
            changed: None,
            tables: model.learnt_tables(),
            saved_bits: 0.0,
        });
    }

    /// Does about `work` samples' worth of the round. At its end, returns the model and the bits that it should save.
    pub fn advance(&mut self, cpu: Cpu, codec_layouts: &[CodecLayout], work: usize) -> Option<(Model, f32)> {
        let round = self.round.as_mut()?;
        let mut done = 0;
        while let Some(group) = self.groups.get_mut(round.group) {
            let id = group.codec_layout;
            let key = group.key;
            let codec_layout = &codec_layouts[id.index()];
            let tables = &mut round.model.codec_layouts[id.index()];
            while round.coding < group.samples.len() {
                if done >= work {
                    return None;
                }
                let index = round.coding;
                let spec = codec_layout.coded_word(round.coding);
                let better = match codec_layout.listed_block(index) {
                    Some(block) => group.improve_list(codec_layout, tables, block, round.horizon, &mut done),
                    None => group.samples[index].improve(
                        cpu,
                        &tables.codings(key)[index],
                        spec.as_ref(),
                        round.horizon,
                        &mut done,
                    ),
                };
                if spec.is_none() {
                    // Each round makes the samples of mask bytes anew.
                    group.samples[index].clear();
                }
                if let Some((coding, saved)) = better.filter(|_| round.tables < MAX_TABLES - FRAMING_TABLES) {
                    round.changed.get_or_insert_with(|| tables.codings(key).to_vec())[index] = coding;
                    round.saved_bits += saved;
                    round.tables += 1;
                }
                round.coding += 1;
            }
            if let Some(codings) = round.changed.take() {
                done += 2 * codings.len();
                let has_room = round.model.kind_contexts() < MAX_KIND_CONTEXTS;
                if has_room {
                    round.model.codec_layouts[id.index()].set(codec_layout, key, codings);
                }
            }
            round.group += 1;
            round.coding = 0;
        }
        if done >= work {
            return None;
        }
        for (coding, samples) in round.model.framing.iter_mut().zip(&self.framing) {
            if let Some((better, saved)) = samples.improve(cpu, coding, None, round.horizon, &mut 0) {
                *coding = better;
                round.saved_bits += saved;
            }
        }
        self.round.take().map(|round| (round.model, round.saved_bits))
    }
}
