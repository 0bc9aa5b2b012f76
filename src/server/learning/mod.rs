//! Owns the model that snapshots and commands are coded with, and decides when to sample, train and offer a new one.
//!
//! In: one client's snapshot and commands at a time, as samples. Out: which client to sample, and the newest model.

mod models;
mod sample;

pub use models::{ModelOffer, VersionedModel};
pub use sample::SnapshotSample;

use std::sync::Arc;

use crate::delta::{Elapsed, Model, Origin, Trainer};
use crate::error::Result;
use crate::protocol::commands::{Received, elapsed_after};
use crate::protocol::framing::FramingSymbol;
use crate::protocol::{Protocol, model_file};
use crate::server::client_id::ClientId;
use crate::server::world::{DeltaInput, VersionStore, World};
use crate::time::{Micros, SECOND};

/// A round is trained when this many samples are in. After the last, sampling rests, then starts anew.
const ROUNDS: [usize; 3] = [2500, 16_000, 96_000];
const REST: Micros = 600 * SECOND;
/// A quiet server, whose ticks are short, makes do with a third of them after this long.
const PATIENCE: Micros = 30 * SECOND;
/// After the first round, samples are spread at this many a second or fewer, to see more of the game.
const SAMPLES_A_SECOND: i64 = 12_000;
/// A model must pay for itself within this time, or within three times the time that its samples took.
const PAYBACK: Micros = 60 * SECOND;
/// Training work in one tick, in samples; more for a busier server, whose ticks are longer.
const WORK: usize = 1200;
const WORK_PER_CLIENT: usize = 16;
/// A model that saves fewer bits than this for each client is not sent.
const LEAST_SAVING: f32 = 2000.0;
/// The most commands sampled from one datagram, so that one client's backlog cannot fill a round.
const COMMANDS_PER_DATAGRAM: usize = 64;

pub struct Learner {
    builtin: Arc<Model>,
    offer: ModelOffer,
    sampled: Option<ClientId>,
    trainer: Trainer,
    round: usize,
    /// The tick at which sampling may go on, and the one at which these samples began.
    resume_at: u64,
    began_at: u64,
    snapshots: u32,
    /// The index of the connection that was sampled last.
    turn: usize,
    /// A trained model that is serialised in the next tick.
    trained: Option<Model>,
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
            builtin,
            offer: ModelOffer { newest, patch: whole.clone(), whole },
            sampled: None,
            trainer: Trainer::default(),
            round: if file.is_some() { ROUNDS.len() - 1 } else { 0 },
            resume_at: 0,
            began_at: 0,
            snapshots: 0,
            turn: 0,
            trained: None,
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

    /// Picks the client to sample in this tick, in turn. `playing_after` gives the next one after a connection index.
    #[inline]
    pub fn choose_client(&mut self, world: &World, playing_after: impl FnOnce(usize) -> Option<ClientId>) {
        let wants_samples =
            world.config().learns && !self.trainer.is_training() && world.tick() >= self.resume_at;
        self.sampled = if wants_samples { playing_after(self.turn) } else { None };
        if let Some(client) = self.sampled {
            self.turn = client.index();
        }
    }

    fn add_sample(&mut self, protocol: &Protocol, store: &VersionStore, sample: &mut SnapshotSample) {
        let before = self.trainer.sample_count();
        self.snapshots += 1;
        if self.snapshots == 1 {
            self.began_at = store.at().tick;
        }
        for FramingSymbol { table, symbol } in sample.symbols.drain(..) {
            self.trainer.add_framing(table, symbol);
        }
        protocol.cpu.tuned(
            #[inline(always)]
            || {
                for key in sample.deltas.drain(..) {
                    let id = store.version(key.version).codec_layout;
                    let codec_layout = protocol.codec_layout(id);
                    let DeltaInput { origin, old, new, elapsed } = key.states(store, codec_layout);
                    self.trainer.add(protocol.cpu, id, codec_layout, origin, old, new, elapsed);
                }
            },
        );
        let added = (self.trainer.sample_count() - before) as i64;
        let pause = if self.round == 0 {
            0
        } else {
            added * SECOND / SAMPLES_A_SECOND / protocol.rules.tick_interval
        };
        self.resume_at = store.at().tick + pause as u64;
    }

    /// Samples the commands of one datagram from the client whose snapshot is being sampled.
    pub fn sample_commands(&mut self, protocol: &Protocol, received: &Received) {
        let id = protocol.command_codec_layout();
        let mut previous = None;
        let codec_layout = protocol.codec_layout(id);
        let room = if self.trainer.sample_count() < ROUNDS[self.round] { COMMANDS_PER_DATAGRAM } else { 0 };
        for (number, words) in received.iter().take(room) {
            let (origin, old, elapsed) = match previous.replace((number, words)) {
                Some((before, old)) if before + 1 == number => (Origin::Itself, old, elapsed_after(old)),
                _ => (Origin::Defaults, &codec_layout.defaults[..], Elapsed::micros(0)),
            };
            self.trainer.add(protocol.cpu, id, codec_layout, origin, old, words, elapsed);
        }
    }

    /// Does this tick's share of the learning.
    pub fn learn(&mut self, world: &World, sample: Option<&mut SnapshotSample>, connections: usize) {
        let protocol = world.protocol();
        let tick = world.tick();
        let ticks_in = |time: Micros| (time / protocol.rules.tick_interval) as u64;
        if let Some(model) = self.trained.take() {
            let whole = model.to_patch(&protocol.codec_layouts, &self.builtin);
            let patch = model.to_patch(&protocol.codec_layouts, &self.offer.newest.model);
            self.offer = ModelOffer {
                newest: VersionedModel { id: self.offer.newest.id + 1, model: Arc::new(model) },
                whole,
                patch,
            };
        } else if let Some(sample) = sample {
            for key in sample.effects.drain(..) {
                let (id, DeltaInput { origin, old, new, elapsed }) = world.effects().states(key, protocol);
                self.trainer.add(protocol.cpu, id, protocol.codec_layout(id), origin, old, new, elapsed);
            }
            self.add_sample(protocol, world.store(), sample);
            let count = self.trainer.sample_count();
            let wanted = ROUNDS[self.round];
            if count >= wanted || (count >= wanted / 3 && tick - self.began_at >= ticks_in(PATIENCE)) {
                let payback = ticks_in(PAYBACK).max(3 * (tick - self.began_at));
                // An early model is soon replaced.
                let payback = if self.round == 0 { payback / 3 } else { payback };
                self.trainer.begin(&self.offer.newest.model, payback as f32 / self.snapshots as f32);
            }
        } else if let Some((model, saved_bits)) =
            self.trainer.advance(protocol.cpu, &protocol.codec_layouts, WORK + WORK_PER_CLIENT * connections)
        {
            self.trained = (saved_bits >= LEAST_SAVING).then_some(model);
            self.resume_at = tick + 2;
            if self.round + 1 < ROUNDS.len() {
                self.round += 1;
            } else {
                self.trainer.clear();
                self.snapshots = 0;
                self.resume_at = tick + ticks_in(REST);
            }
        }
    }
}
