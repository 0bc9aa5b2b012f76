//! Gathers samples of traffic, and turns them into a better model a little at a time.

use super::codec::{set_bits, summarise};
use super::fit::{Sample, improve};
use super::guess::Elapsed;
use super::model::{Coding, ContextKey, FRAMING_TABLES, Model, ORIGINS, Origin};
use super::patch::{MAX_KIND_CONTEXTS, MAX_TABLES};
use super::shape::{BLOCK, LaneSpec, Shape, ShapeId};
use super::vector::Cpu;
use crate::schema::VECTOR;
use crate::slots::IntegerMap;

/// Records of one kind that go to the shared context before it gets its own.
const SIGHTINGS_FOR_A_CONTEXT: u32 = 80;
/// The newest samples of one coding that are used.
const MAX_SAMPLES_EACH: usize = 2500;
const END: u32 = u32::MAX;
/// In units of about one sample's work.
const WORK_PER_TABLE: usize = 120;

/// The samples of one context: for each coding, the newest of a chain.
struct Group {
    shape: ShapeId,
    key: ContextKey,
    heads: Vec<u32>,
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
    /// Each with the index of the one before it in its chain.
    samples: Vec<(Sample, u32)>,
    groups: Vec<Group>,
    /// For a shape, origin and kind: how often it was seen, and its group.
    sightings: IntegerMap<u32, (u32, Option<usize>)>,
    framing: [Option<u32>; FRAMING_TABLES],
    round: Option<Round>,
    chain: Vec<Sample>,
}

impl Trainer {
    pub fn sample_count(&self) -> usize {
        self.samples.len()
    }

    pub fn is_training(&self) -> bool {
        self.round.is_some()
    }

    /// Forgets the samples, and keeps their memory.
    pub fn clear(&mut self) {
        self.samples.clear();
        self.groups.iter_mut().for_each(|group| group.heads.fill(END));
        self.framing = Default::default();
    }

    fn group(&mut self, id: ShapeId, shape: &Shape, key: ContextKey) -> usize {
        let code = u32::from(id.0) << 16 | (key.origin as u32) << 9 | key.kind.map_or(256, u32::from);
        let (seen, group) = self.sightings.entry(code).or_default();
        if group.is_none() {
            *seen = seen.saturating_add(1);
            if key.kind.is_some()
                && (*seen <= SIGHTINGS_FOR_A_CONTEXT || self.groups.len() >= MAX_KIND_CONTEXTS / ORIGINS)
            {
                return self.group(id, shape, ContextKey { kind: None, ..key });
            }
        }
        *group.get_or_insert_with(|| {
            self.groups.push(Group { shape: id, key, heads: vec![END; shape.coding_count()] });
            self.groups.len() - 1
        })
    }

    pub fn add_framing(&mut self, table: usize, symbol: u8) {
        let before = self.framing[table].replace(self.samples.len() as u32).unwrap_or(END);
        self.samples.push((Sample { word: symbol.into(), ..Sample::default() }, before));
    }

    /// Samples one body as the codec would write it. Strings and bytes are never looked at.
    #[inline(always)]
    #[allow(clippy::too_many_arguments)]
    pub fn add(
        &mut self,
        cpu: Cpu,
        id: ShapeId,
        shape: &Shape,
        origin: Origin,
        old: &[u32],
        new: &[u32],
        elapsed: Elapsed,
    ) {
        let plain = |word: u32| Sample { word, old: 0, hinted: 0 };
        let kind = shape.kind_lane.map(|lane| if origin == Origin::Defaults { new[lane] } else { old[lane] });
        let group = self.group(id, shape, ContextKey { origin, kind: kind.map(|kind| kind as u8) });
        let kinds = kind
            .filter(|_| origin == Origin::Defaults)
            .map(|kind| (self.group(id, shape, ContextKey { origin, kind: None }), kind));
        let mut add = |group: usize, coding: usize, sample: Sample| {
            let before = std::mem::replace(&mut self.groups[group].heads[coding], self.samples.len() as u32);
            self.samples.push((sample, before));
        };
        kinds.into_iter().for_each(|(shared, kind)| add(shared, shape.kind_coding(), plain(kind)));
        for first in (0..new.len()).step_by(BLOCK) {
            let mask = cpu.changes(&old[first..], &new[first..new.len().min(first + BLOCK)])
                & shape.spelled(origin, first);
            add(group, shape.summary_coding(first / BLOCK), plain(summarise(mask).into()));
            for byte in set_bits(summarise(mask).into()) {
                add(
                    group,
                    shape.mask_coding(first / VECTOR + byte),
                    plain(u32::from((mask >> (8 * byte)) as u8)),
                );
            }
            for lane in set_bits(mask).map(|bit| first + bit).filter(|&lane| shape.lanes[lane].has_symbols())
            {
                let hinted = shape.lanes[lane].hint.map_or(0, |hint| hint.guess(lane, old, new, elapsed));
                add(group, lane, Sample { word: new[lane], old: old[lane], hinted });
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
    pub fn advance(&mut self, cpu: Cpu, shapes: &[Shape], work: usize) -> Option<(Model, f32)> {
        let (round, mut done) = (self.round.as_mut()?, 0);
        let mut improved =
            |head: u32, current: &Coding, lane: Option<&LaneSpec>, horizon: f32, done: &mut usize| {
                let links = std::iter::successors(self.samples.get(head as usize), |(_, before)| {
                    self.samples.get(*before as usize)
                });
                self.chain.clear();
                self.chain.extend(links.take(MAX_SAMPLES_EACH).map(|(sample, _)| *sample));
                *done += self.chain.len() + if self.chain.len() < 3 { 0 } else { WORK_PER_TABLE };
                let chain = Some(&self.chain).filter(|chain| chain.len() >= 3)?;
                cpu.tuned(
                    #[inline(always)]
                    || improve(current, lane, chain, horizon),
                )
            };
        while let Some(Group { shape: id, key, heads }) = self.groups.get(round.group) {
            let (shape, tables) = (&shapes[id.index()], &mut round.model.shapes[id.index()]);
            while let Some(&head) = heads.get(round.coding) {
                if done >= work {
                    return None;
                }
                let (index, lane) = (round.coding, shape.coded_lane(round.coding));
                if head != END
                    && round.tables < MAX_TABLES - FRAMING_TABLES
                    && let Some((coding, saved)) =
                        improved(head, &tables.codings(*key)[index], lane.as_ref(), round.horizon, &mut done)
                {
                    round.changed.get_or_insert_with(|| tables.codings(*key).to_vec())[index] = coding;
                    (round.saved_bits, round.tables) = (round.saved_bits + saved, round.tables + 1);
                }
                round.coding += 1;
            }
            if let Some(codings) = round.changed.take() {
                done += 2 * codings.len();
                let has_room = round.model.kind_contexts() < MAX_KIND_CONTEXTS;
                _ = has_room && round.model.shapes[id.index()].set(shape, *key, codings);
            }
            (round.group, round.coding) = (round.group + 1, 0);
        }
        for (coding, head) in round.model.framing.iter_mut().zip(self.framing) {
            if let Some((better, saved)) =
                improved(head.unwrap_or(END), coding, None, round.horizon, &mut done)
            {
                (*coding, round.saved_bits) = (better, round.saved_bits + saved);
            }
        }
        self.round.take().map(|round| (round.model, round.saved_bits))
    }
}
