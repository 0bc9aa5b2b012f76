//! When the server samples its traffic, trains, and offers clients a new model.

use std::sync::Arc;

use super::bodies::Key;
use super::world::World;
use super::{ClientId, ServerCore};
use crate::delta::{CodecLayoutId, Elapsed, Model, Origin, Trainer};
use crate::protocol::commands::{Received, elapsed_after};
use crate::protocol::{Protocol, model_file};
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

/// A model with its number. Number 0 is the built-in one.
#[derive(Clone)]
pub struct Edition {
    pub id: u32,
    pub model: Arc<Model>,
}

/// The newest model, and the bytes that give it to a client.
pub struct Offer {
    pub edition: Edition,
    /// Against the built-in model, and against the edition before.
    pub whole: Vec<u8>,
    pub patch: Vec<u8>,
}

/// What one client was sent in one tick.
#[derive(Default)]
pub struct Picks {
    pub bodies: Vec<(CodecLayoutId, Key)>,
    /// The index of a framing table, and a symbol.
    pub symbols: Vec<(usize, u8)>,
}

#[derive(Default)]
pub struct Learner {
    trainer: Trainer,
    round: usize,
    /// The tick at which sampling may go on, and the one at which these samples began.
    resume_at: u64,
    began_at: u64,
    snapshots: u32,
    turn: usize,
    /// A trained model that is serialised in the next tick.
    trained: Option<Model>,
}

impl Learner {
    /// A server that starts with a model goes straight to the last round.
    pub fn new(has_model: bool) -> Self {
        Self { round: if has_model { ROUNDS.len() - 1 } else { 0 }, ..Self::default() }
    }

    fn sample(&mut self, protocol: &Protocol, world: &World, picks: &mut Picks) {
        let before = self.trainer.sample_count();
        self.snapshots += 1;
        if self.snapshots == 1 {
            self.began_at = world.at.tick;
        }
        picks.symbols.drain(..).for_each(|(table, symbol)| self.trainer.add_framing(table, symbol));
        protocol.cpu.tuned(
            #[inline(always)]
            || {
                for (id, key) in picks.bodies.drain(..) {
                    let codec_layout = protocol.codec_layout(id);
                    let (origin, old, new, elapsed) = key.states(world, codec_layout);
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
        self.resume_at = world.at.tick + pause as u64;
    }

    /// Samples the commands of one datagram from the client whose snapshot is being sampled.
    pub fn sample_commands(&mut self, protocol: &Protocol, received: &Received) {
        let (id, mut previous) = (protocol.command_codec_layout(), None);
        let codec_layout = protocol.codec_layout(id);
        let room = if self.trainer.sample_count() < ROUNDS[self.round] { 64 } else { 0 };
        for (number, words) in received.iter().take(room) {
            let (origin, old, elapsed) = match previous.replace((number, words)) {
                Some((before, old)) if before + 1 == number => (Origin::Itself, old, elapsed_after(old)),
                _ => (Origin::Defaults, &codec_layout.defaults[..], Elapsed::micros(0)),
            };
            self.trainer.add(protocol.cpu, id, codec_layout, origin, old, words, elapsed);
        }
    }
}

impl ServerCore {
    /// Picks the client to sample in this tick, in turn.
    pub(super) fn choose_sample(&mut self) -> Option<ClientId> {
        let learner = &mut self.learner;
        if !self.shared.config.learns
            || learner.trainer.is_training()
            || self.shared.world.at.tick < learner.resume_at
        {
            return None;
        }
        let connections = &self.roster.connections;
        let playing =
            |index: &usize| connections[*index].as_ref().is_some_and(|connection| connection.is_playing());
        learner.turn = (learner.turn + 1..connections.len()).chain(0..connections.len()).find(playing)?;
        connections[learner.turn].as_ref().map(|connection| connection.id)
    }

    /// Does this tick's share of the learning.
    pub(super) fn learn(&mut self) {
        let (learner, shared) = (&mut self.learner, &mut self.shared);
        let (protocol, tick) = (&shared.protocol, shared.world.at.tick);
        let ticks_in = |time: Micros| (time / protocol.rules.tick_interval) as u64;
        if let Some(model) = learner.trained.take() {
            let (whole, patch) = (
                model.to_patch(&protocol.codec_layouts, &shared.builtin),
                model.to_patch(&protocol.codec_layouts, &shared.offer.edition.model),
            );
            shared.offer = Offer {
                edition: Edition { id: shared.offer.edition.id + 1, model: Arc::new(model) },
                whole,
                patch,
            };
        } else if let Some(picks) =
            self.workers.iter_mut().map(|worker| &mut worker.picks).find(|picks| !picks.symbols.is_empty())
        {
            learner.sample(protocol, &shared.world, picks);
            let (count, wanted) = (learner.trainer.sample_count(), ROUNDS[learner.round]);
            if count >= wanted || (count >= wanted / 3 && tick - learner.began_at >= ticks_in(PATIENCE)) {
                let payback = ticks_in(PAYBACK).max(3 * (tick - learner.began_at));
                // An early model is soon replaced.
                let payback = if learner.round == 0 { payback / 3 } else { payback };
                learner.trainer.begin(&shared.offer.edition.model, payback as f32 / learner.snapshots as f32);
            }
        } else if let Some((model, saved_bits)) = learner.trainer.advance(
            protocol.cpu,
            &protocol.codec_layouts,
            WORK + WORK_PER_CLIENT * self.roster.connections.len(),
        ) {
            learner.trained = (saved_bits >= LEAST_SAVING).then_some(model);
            learner.resume_at = tick + 2;
            if learner.round + 1 < ROUNDS.len() {
                learner.round += 1;
            } else {
                learner.trainer.clear();
                (learner.snapshots, learner.resume_at) = (0, tick + ticks_in(REST));
            }
        }
    }

    /// The newest model as a file, for [`ServerConfig::model`](crate::ServerConfig::model).
    pub fn save_model(&self) -> Vec<u8> {
        model_file::write(&self.schema_bytes, &self.shared.offer.whole)
    }
}
