//! What a client holds once the server has accepted it.

use super::ClientConfig;
use super::catalog::Catalog;
use super::clock::{CommandClock, Frame, ServerClock, ViewClock};
use super::commands::Commands;
use super::events::News;
use super::lagometer::{Graph, LAG_DEFERRED};
use super::predictor::{PredictHook, Predictor};
use super::reads::Entities;
use super::replica::Replica;
use super::smoothing::Smoothing;
use crate::bits::BitReader;
use crate::delta::Model;
use crate::error::{Malformed, Parsed, Result, require};
use crate::protocol::header::{SnapshotContext, SnapshotHeader};
use crate::protocol::level::Level;
use crate::protocol::record::End;
use crate::protocol::timeline::SubTick;
use crate::protocol::{Protocol, SessionSettings};
use crate::schema::Schema;
use crate::time::{MILLISECOND, Micros};

/// A snapshot datagram that is decoded and awaits acceptance.
pub struct Snapshot {
    pub header: SnapshotHeader,
    pub end: End,
    pub bits: usize,
}

#[derive(Clone, Copy, Default)]
pub struct GameCounts {
    pub snapshots: u64,
    pub snapshot_bits: u64,
    pub command_bits: u64,
}

pub struct Game {
    pub catalog: Catalog,
    pub builtin: Model,
    /// The newest model with its number, and the one before, which the server uses until it hears of the newest.
    pub models: [(u32, Model); 2],
    pub slot: u32,
    /// The level; zero until the server names one.
    pub epoch: u32,
    pub level: Level,
    /// Whether the server has yet to be told that the level is loaded.
    pub awaits_ready: bool,
    pub replica: Replica,
    pub commands: Commands,
    pub predictor: Predictor,
    pub view: ViewClock,
    pub server_clock: ServerClock,
    pub command_clock: CommandClock,
    /// The lagometer's frames and snapshots.
    pub graphs: [Graph; 2],
    /// When the last command was made.
    pub commanded_at: Option<Micros>,
    pub counts: GameCounts,
}

impl Game {
    pub fn new(config: &ClientConfig, slot: u32, rules: SessionSettings, schema: &[u8]) -> Result<Self> {
        let catalog = Catalog::new(Protocol::new(Schema::from_bytes(schema)?, rules), config)?;
        let builtin = catalog.protocol.builtin_model();
        Ok(Self {
            models: [(0, builtin.clone()), (0, builtin.clone())],
            builtin,
            catalog,
            slot,
            epoch: 0,
            level: Level::default(),
            awaits_ready: false,
            replica: Replica::new(&rules, config.max_memory),
            commands: Commands::new(1),
            predictor: Predictor::default(),
            view: ViewClock::default(),
            server_clock: ServerClock::default(),
            command_clock: CommandClock::new(rules.tick_interval),
            graphs: Default::default(),
            commanded_at: None,
            counts: GameCounts::default(),
        })
    }

    pub fn begin_level(&mut self, config: &ClientConfig, epoch: u32, level: Level) {
        (self.epoch, self.level, self.awaits_ready) = (epoch, level, true);
        self.renew_replica(config);
        self.commands = Commands::new(self.commands.next_number());
        self.predictor.reset();
        self.server_clock = ServerClock::default();
        self.view = ViewClock::default();
        self.command_clock = CommandClock::new(self.catalog.protocol.rules.tick_interval);
        self.commanded_at = None;
    }

    /// Returns the old one. The profile goes on.
    pub fn renew_replica(&mut self, config: &ClientConfig) -> Replica {
        let mut fresh = Replica::new(&self.catalog.protocol.rules, config.max_memory);
        fresh.profile = self.replica.profile.take();
        std::mem::replace(&mut self.replica, fresh)
    }

    pub fn install(&mut self, id: u32, whole: bool, patch: &[u8]) -> Parsed<()> {
        require(id > self.models[0].0)?;
        let model = if whole { &self.builtin } else { &self.models[0].1 }
            .patched(&self.catalog.protocol.codec_layouts, patch)?;
        self.models[1] = std::mem::replace(&mut self.models[0], (id, model));
        Ok(())
    }

    /// Whether a snapshot of this level has arrived.
    #[inline]
    pub fn has_entered(&self) -> bool {
        self.replica.timeline.newest().is_some()
    }

    #[inline]
    pub fn entities(&self) -> Entities<'_> {
        Entities { catalog: &self.catalog, replica: &self.replica }
    }

    #[inline]
    pub fn read_snapshot(&mut self, sequence: u64, reader: &mut BitReader<'_>) -> Parsed<Snapshot> {
        self.decode_snapshot(sequence, reader, |game, context| {
            require(!game.awaits_ready && context.command < game.commands.next_number())?;
            // Only a late datagram may name an older command than the newest did.
            require(context.command >= game.commands.applied || context.at.tick < game.replica.authority.tick)
        })
    }

    #[inline]
    pub fn decode_snapshot(
        &mut self,
        sequence: u64,
        reader: &mut BitReader<'_>,
        check: impl FnOnce(&Self, &SnapshotContext) -> Parsed<()>,
    ) -> Parsed<Snapshot> {
        let protocol = &self.catalog.protocol;
        let (header, reference_tick) = self.replica.read_header(protocol, sequence, reader)?;
        let context = header.context;
        require(self.epoch != 0 && context.epoch == self.epoch).and_then(|()| check(self, &context))?;
        let (_, model) = self.models.iter().find(|(id, _)| *id == context.model).ok_or(Malformed)?;
        let end = self.replica.read_records(protocol, model, context.at, reference_tick, reader)?;
        Ok(Snapshot { header, end, bits: reader.position() })
    }

    #[inline]
    pub fn apply_snapshot(
        &mut self,
        at: Micros,
        sequence: u64,
        snapshot: &Snapshot,
        round_trip: Micros,
        news: &mut News,
    ) {
        let tick = snapshot.header.context.at.tick;
        if tick > self.replica.newest().tick {
            self.server_clock.on_tick(at, tick as Micros * self.catalog.protocol.rules.tick_interval);
        }
        if let Some(slack) = snapshot.header.slack
            && let Some(timing) = self.commands.timing_of(slack.command)
        {
            let slack = Micros::from(slack.milliseconds) * MILLISECOND;
            self.command_clock.on_slack(at, timing, slack, &self.server_clock);
        }
        self.graphs[1].push(if snapshot.end == End::Deferred { LAG_DEFERRED.into() } else { round_trip });
        self.store_snapshot(sequence, snapshot, news);
        self.commands.retire_through(self.replica.authority.command);
    }

    #[inline]
    pub fn store_snapshot(&mut self, sequence: u64, snapshot: &Snapshot, news: &mut News) {
        let had_joined = self.replica.joined;
        news.entered |= !self.has_entered();
        self.counts.snapshots += u64::from(self.replica.apply(sequence, &snapshot.header, snapshot.end));
        self.counts.snapshot_bits += snapshot.bits as u64;
        self.replica.profile.iter_mut().for_each(|profile| profile.add_datagrams(1, snapshot.bits as u64));
        if !had_joined && self.replica.joined {
            news.complete = Some(self.replica.newest().tick);
        }
    }

    /// Brings the prediction up to the newest server state and the newest command.
    #[inline]
    pub fn predict(
        &mut self,
        hook: Option<&mut PredictHook>,
        now: Micros,
        smoothing: &Smoothing,
    ) -> Result<()> {
        let entities = Entities { catalog: &self.catalog, replica: &self.replica };
        hook.map_or(Ok(()), |hook| self.predictor.catch_up(hook, entities, &self.commands, now, smoothing))
    }

    /// Moves the clock that held commands are made by, and returns its pace.
    pub fn steer(&mut self, now: Micros, round_trip: Micros) -> Micros {
        self.server_clock.update(now);
        self.command_clock.update(now, &self.server_clock, round_trip)
    }

    pub fn frame(&mut self, now: Micros, smoothing: &Smoothing, round_trip: Micros) -> Frame {
        let SessionSettings { tick_interval, hold_commands, .. } = self.catalog.protocol.rules;
        self.server_clock.update(now);
        let (mut frame, in_hand) =
            self.view.advance(now, &self.server_clock, &self.replica, tick_interval, smoothing);
        self.graphs[0].push(in_hand);
        if hold_commands {
            let clock = SubTick::of_pace(self.steer(now, round_trip), tick_interval);
            frame.command_tick = self.command_clock.next_target();
            frame.commands_due = (clock.tick() + 1).saturating_sub(frame.command_tick) as u32;
            frame.command_fraction = clock.fraction();
            if let Some(view) = &mut self.view.fixed {
                view.frame = frame;
            }
        }
        frame
    }
}
