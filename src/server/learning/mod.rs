//! Owns the model that snapshots and commands are coded with, and decides when to sample, train and offer a new one.
//!
//! In: one client's snapshot and commands at a time, as samples. Out: which client to sample, and the newest model.

mod audit;
mod models;
mod sample;

pub use models::{ModelOffer, VersionedModel};
pub use sample::{SampledDelta, SnapshotSample};

use std::sync::Arc;
use std::task::Poll;

use crate::bits::{BitWriter, SLACK};
use crate::delta::{Model, Trained, Trainer};
use crate::error::Result;
use crate::protocol::commands::CommandList;
use crate::protocol::framing::FramingSymbol;
use crate::protocol::{Protocol, model_file};
use crate::server::client_id::ClientId;
use crate::server::world::{EffectInput, World};
use crate::time::{MILLISECOND, Micros, SECOND};
use audit::{Audit, Verdict};
use models::OFFER_TICKS;

/// A round is trained when this many samples are in. After the last, sampling rests, then starts anew.
const ROUNDS: [usize; 4] = [2500, 10_000, 40_000, 160_000];
const REST: Micros = 600 * SECOND;
/// A quiet server, whose ticks are short, makes do with half of them after this long.
const PATIENCE: Micros = 30 * SECOND;
/// After the first round, samples are spread at this many a second or fewer, to see more of the game.
const SAMPLES_A_SECOND: i64 = 12_000;
/// A model must pay for itself within this time, or within three times the time that its samples took.
const PAYBACK: Micros = 60 * SECOND;
/// Learning takes no more instructions in a tick than the tick itself takes at least: some for any tick, for each
/// version that it makes, for each client, for each of a client's records, and for coding one client's records.
const WORK: usize = 5000;
const WORK_PER_VERSION: usize = 600;
const WORK_PER_CLIENT: usize = 3000;
const WORK_PER_RECORD: usize = 200;
const CODING_WORK: usize = 900;
/// What it takes to sample a record.
const SAMPLING_WORK: usize = 700;
/// A few records are coded with the built-in model too, this often.
const AUDIT_INTERVAL: Micros = 500 * MILLISECOND;
const AUDITED_RECORDS: usize = 8;
const AUDIT_WORK: usize = 2000;
/// Each fresh start within [`PAYBACK`] of the last spreads the samples twice as wide, up to so many times. They then
/// span a game that changes back and forth.
const MOST_SPREADS: u32 = 6;
/// The most commands sampled from one datagram, so that one client's backlog cannot fill a round.
const COMMANDS_PER_DATAGRAM: usize = 64;

pub struct Learner {
    builtin: Arc<Model>,
    offer: ModelOffer,
    sampled: Option<ClientId>,
    /// The index of the connection that was sampled last.
    turn: usize,
    /// The usual number of records in a snapshot, and of versions in a tick.
    records: LowMean,
    versions: LowMean,
    trainer: Trainer,
    round: usize,
    /// The tick at which sampling may go on, and the one at which these samples began.
    resume_at: u64,
    began_at: u64,
    /// How many snapshots they are, and the ticks that one stands for.
    snapshots: u32,
    stride: u64,
    spreads: u32,
    audit: Audit,
    audit_at: u64,
    /// Whether the last sample went to the audit.
    has_audited: bool,
    /// Whether rounds are left to [`Learner::train_now`].
    is_on_demand: bool,
}

/// A running mean that is quick to fall, so that bursts do not count.
#[derive(Default)]
struct LowMean(f32);

impl LowMean {
    fn add(&mut self, value: usize) {
        let value = value as f32;
        self.0 += (value - self.0) / if value < self.0 { 4.0 } else { 16.0 };
    }

    fn times(&self, factor: usize) -> usize {
        (self.0 * factor as f32) as usize
    }
}

fn ticks_in(time: Micros, world: &World) -> u64 {
    (time / world.tick_interval()) as u64
}

impl Learner {
    /// A server that starts with a model file goes straight to the last round.
    pub fn new(protocol: &Protocol, file: Option<&[u8]>) -> Result<Self> {
        let builtin = Arc::new(protocol.builtin_model());
        let mut newest = VersionedModel { id: 0, model: Arc::clone(&builtin) };
        if let Some(file) = file {
            let model = model_file::read(protocol, &builtin, file)?;
            newest = VersionedModel { id: 1, model: Arc::new(model) };
        }
        let whole = newest.model.to_patch(&protocol.codec_layouts, &builtin);
        Ok(Self {
            trainer: Trainer::new(protocol.cpu, Arc::clone(&protocol.codec_layouts), Arc::clone(&builtin)),
            builtin,
            offer: ModelOffer { newest, patch: whole.clone(), whole, open_at: 0 },
            sampled: None,
            turn: 0,
            records: LowMean::default(),
            versions: LowMean::default(),
            round: if file.is_some() { ROUNDS.len() - 1 } else { 0 },
            resume_at: 0,
            began_at: 0,
            snapshots: 0,
            stride: 1,
            spreads: 0,
            audit: Audit::default(),
            audit_at: 0,
            has_audited: false,
            is_on_demand: false,
        })
    }

    /// The model that every client starts with.
    pub fn builtin(&self) -> VersionedModel {
        VersionedModel { id: 0, model: Arc::clone(&self.builtin) }
    }

    #[inline]
    pub fn offer(&self) -> &ModelOffer {
        &self.offer
    }

    /// Whether this client's traffic is wanted in this tick.
    #[inline]
    pub fn samples(&self, client: ClientId) -> bool {
        self.sampled == Some(client)
    }

    /// The newest model as a file.
    pub fn save(&self, world: &World) -> Vec<u8> {
        model_file::write(world.schema_bytes(), &self.offer.whole)
    }

    /// Trains on all the samples so far, at once. From then on it samples without end, and neither trains nor starts
    /// afresh by itself.
    pub fn train_now(&mut self, world: &World) {
        self.is_on_demand = true;
        self.audit_at = u64::MAX;
        self.round = ROUNDS.len() - 1;
        self.finish_round(world);
        if self.snapshots != 0 {
            self.begin_round(world);
            self.finish_round(world);
        }
        self.resume_at = 0;
    }

    fn finish_round(&mut self, world: &World) {
        while self.trainer.is_training() {
            if let Poll::Ready(Some(Trained { model, whole, patch })) = self.trainer.advance(usize::MAX) {
                self.publish(world, model, whole, patch);
            }
        }
    }

    /// Picks the client to sample in this tick, in turn. `playing_after` gives the next one after a connection index.
    #[inline]
    pub fn choose_client(&mut self, world: &World, playing_after: impl FnOnce(usize) -> Option<ClientId>) {
        let is_due = world.tick() >= self.resume_at.min(self.audit_at);
        let wants_samples = is_due && world.config().learns;
        self.sampled = if wants_samples { playing_after(self.turn) } else { None };
        if let Some(client) = self.sampled {
            self.turn = client.index();
        }
    }

    /// Samples the commands of one datagram from the client whose snapshot is being sampled.
    pub fn sample_commands(&mut self, world: &World, received: &CommandList) {
        if world.tick() < self.resume_at || !self.wants_samples() {
            return;
        }
        let id = world.protocol().command_codec_layout();
        let coder = world.protocol().coder(&self.offer.newest.model, id);
        for (basis, words) in received.deltas(&coder.codec_layout.defaults).take(COMMANDS_PER_DATAGRAM) {
            self.trainer.add(id, coder, &basis, words);
        }
    }

    /// Does this tick's share of the learning.
    #[inline]
    pub fn learn(&mut self, world: &World, sample: Option<&mut SnapshotSample>, connections: usize) {
        if sample.is_some() || self.trainer.has_work() {
            self.do_work(world, sample, connections);
        }
    }

    fn do_work(&mut self, world: &World, sample: Option<&mut SnapshotSample>, connections: usize) {
        self.versions.add(world.store().changes().ordinals());
        let of_each_client = WORK_PER_CLIENT + self.records.times(WORK_PER_RECORD);
        let mut work = WORK
            + self.versions.times(WORK_PER_VERSION)
            + connections * of_each_client
            + self.records.times(CODING_WORK);
        if let Some(sample) = sample {
            let records = sample.deltas.len() + sample.effects.len();
            self.records.add(records);
            let may_gather = world.tick() >= self.resume_at;
            // Where snapshots are rare, an audit is due at each, and must not take them all.
            self.has_audited = world.tick() >= self.audit_at && !(self.has_audited && may_gather);
            if self.has_audited {
                work -= self.audit(world, sample, work);
            } else if may_gather {
                self.gather(world, sample);
                work = work.saturating_sub(SAMPLING_WORK * (2 + records));
            }
            sample.symbols.clear();
            sample.deltas.clear();
            sample.effects.clear();
        }
        if work >= WORK {
            self.train(world, work);
        }
    }

    /// While one round is trained, the next one's samples are taken.
    fn wants_samples(&self) -> bool {
        let round = self.round + usize::from(self.trainer.is_training());
        self.is_on_demand || ROUNDS.get(round).is_some_and(|&wanted| self.trainer.sample_count() < wanted)
    }

    fn gather(&mut self, world: &World, sample: &SnapshotSample) {
        let protocol = world.protocol();
        let tick = world.tick();
        let before = self.trainer.sample_count();
        self.snapshots += 1;
        if self.snapshots == 1 {
            self.began_at = tick;
        }
        for &FramingSymbol { table, symbol } in &sample.symbols {
            self.trainer.add_framing(table, symbol);
        }
        for SampledDelta { key, .. } in &sample.deltas {
            let id = world.store().version(key.version).codec_layout;
            let coder = protocol.coder(&self.offer.newest.model, id);
            self.trainer.add(id, coder, &key.basis(world.store(), &coder), world.store().words(key.version));
        }
        for &key in &sample.effects {
            let EffectInput { codec_layout, basis, words } = world.effects().input(key, protocol);
            self.trainer.add(
                codec_layout,
                protocol.coder(&self.offer.newest.model, codec_layout),
                &basis,
                words,
            );
        }
        let count = self.trainer.sample_count();
        if self.round != 0 || self.spreads != 0 {
            self.resume_at = tick
                + ticks_in((((count - before) as i64) << self.spreads) * SECOND / SAMPLES_A_SECOND, world);
        }
        self.stride = sample.stride.max(1);
        if !self.wants_samples() {
            self.resume_at = u64::MAX;
        }
        if !self.trainer.is_training() && !self.is_on_demand {
            self.begin_round_if_due(world);
        }
    }

    fn begin_round_if_due(&mut self, world: &World) {
        let waited = world.tick() - self.began_at;
        let is_patient = self.round + 1 == ROUNDS.len() || waited < ticks_in(PATIENCE, world) << self.round;
        if self.trainer.sample_count() >= ROUNDS[self.round] / if is_patient { 1 } else { 2 } {
            self.begin_round(world);
        }
    }

    fn begin_round(&mut self, world: &World) {
        let waited = world.tick() - self.began_at;
        let payback = ticks_in(PAYBACK, world).max(3 * waited);
        // An early model is soon replaced.
        let payback = if self.round == 0 { payback / 3 } else { payback };
        let horizon = payback as f32 / self.stride as f32 / self.snapshots as f32;
        self.trainer.begin(Arc::clone(&self.offer.newest.model), horizon);
        self.resume_at = if self.wants_samples() { 0 } else { u64::MAX };
    }

    fn train(&mut self, world: &World, work: usize) {
        let Poll::Ready(trained) = self.trainer.advance(work) else { return };
        if let Some(Trained { model, whole, patch }) = trained {
            self.publish(world, model, whole, patch);
        }
        if self.round + 1 < ROUNDS.len() {
            self.round += 1;
            self.resume_at = 0;
        } else {
            self.trainer.clear();
            self.snapshots = 0;
            self.resume_at = world.tick() + ticks_in(REST, world);
        }
    }

    fn publish(&mut self, world: &World, model: Model, whole: Vec<u8>, patch: Vec<u8>) {
        let newest = VersionedModel { id: self.offer.newest.id + 1, model: Arc::new(model) };
        self.offer = ModelOffer { newest, whole, patch, open_at: world.tick() + OFFER_TICKS };
        self.audit = Audit::default();
    }

    /// Codes a few of the sample's records with the built-in model, and starts afresh if the newest no longer fits.
    /// Returns how much of the `work` it took.
    fn audit(&mut self, world: &World, sample: &SnapshotSample, work: usize) -> usize {
        self.audit_at = world.tick() + ticks_in(AUDIT_INTERVAL, world).max(2);
        if sample.model == 0 || sample.model != self.offer.newest.id || self.trainer.is_training() {
            return 0;
        }
        let count = sample.deltas.len().min(AUDITED_RECORDS).min(work / AUDIT_WORK);
        for index in 0..count {
            let place = (world.tick() as usize).wrapping_add(index * sample.deltas.len() / count);
            let SampledDelta { key, bits } = &sample.deltas[place % sample.deltas.len()];
            let coder =
                world.protocol().coder(&self.builtin, world.store().version(key.version).codec_layout);
            // Bits past the end of a buffer are still counted.
            let mut nowhere = [0; SLACK];
            let mut writer = BitWriter::new(&mut nowhere);
            coder.encode_apart(
                &key.basis(world.store(), &coder),
                world.store().words(key.version),
                &mut writer,
            );
            let verdict = self.audit.add(*bits as usize, writer.len());
            if verdict != Verdict::Fits {
                self.start_afresh(world, verdict);
                break;
            }
        }
        count * AUDIT_WORK
    }

    #[cold]
    fn start_afresh(&mut self, world: &World, verdict: Verdict) {
        if verdict == Verdict::Harms {
            let codec_layouts = &world.protocol().codec_layouts;
            let model = self.offer.newest.model.restarted(codec_layouts);
            let whole = model.to_patch(codec_layouts, &self.builtin);
            let patch = model.to_patch(codec_layouts, &self.offer.newest.model);
            self.publish(world, model, whole, patch);
        }
        let is_soon = world.tick() - self.began_at < ticks_in(PAYBACK, world) << self.spreads;
        self.spreads = if is_soon { (self.spreads + 1).min(MOST_SPREADS) } else { 0 };
        self.audit = Audit::default();
        self.trainer.clear();
        self.round = 0;
        self.snapshots = 0;
        self.resume_at = 0;
    }
}
