//! What a client holds once the server has accepted it.

use super::ClientConfig;
use super::catalog::Catalog;
use super::commands::Commands;
use super::predictor::{PredictHook, Predictor};
use super::reads::Entities;
use super::replica::Replica;
use crate::bits::BitReader;
use crate::delta::Model;
use crate::error::{Parsed, Result, require};
use crate::protocol::header::Header;
use crate::protocol::record::End;
use crate::protocol::{Protocol, Rules};
use crate::schema::Schema;
use crate::time::Micros;

/// A snapshot datagram that is decoded and awaits acceptance.
pub struct Snapshot {
    header: Header,
    end: End,
    bits: usize,
}

#[derive(Clone, Copy, Default)]
pub struct GameCounts {
    pub snapshots: u64,
    pub snapshot_bits: u64,
    pub command_bits: u64,
}

pub struct Game {
    pub catalog: Catalog,
    pub model: Model,
    pub slot: u32,
    /// The level; zero until the server names one.
    pub epoch: u32,
    pub replica: Replica,
    pub commands: Commands,
    pub predictor: Predictor,
    /// When the last command was made.
    pub commanded_at: Option<Micros>,
    pub counts: GameCounts,
}

impl Game {
    pub fn new(config: &ClientConfig, slot: u32, rules: Rules, schema: &[u8]) -> Result<Self> {
        let catalog = Catalog::new(Protocol::new(Schema::from_bytes(schema)?, rules), config)?;
        Ok(Self {
            model: catalog.protocol.builtin_model(),
            catalog,
            slot,
            epoch: 0,
            replica: Replica::new(rules.history, config.max_memory),
            commands: Commands::new(1),
            predictor: Predictor::default(),
            commanded_at: None,
            counts: GameCounts::default(),
        })
    }

    pub fn begin_level(&mut self, config: &ClientConfig, epoch: u32) {
        self.epoch = epoch;
        self.replica = Replica::new(self.catalog.protocol.rules.history, config.max_memory);
        self.commands = Commands::new(self.commands.next_number());
        self.predictor.reset();
        self.commanded_at = None;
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
        let protocol = &self.catalog.protocol;
        let (header, reference_tick) = self.replica.read_header(protocol, sequence, reader)?;
        let context = header.context;
        require(
            context.epoch == self.epoch
                && context.model == 0
                && context.command < self.commands.next_number(),
        )?;
        // Only a late datagram may name an older command than the newest did.
        require(context.command >= self.commands.applied || context.at.tick < self.replica.authority.tick)?;
        let end = self.replica.read_records(protocol, &self.model, context.at, reference_tick, reader)?;
        Ok(Snapshot { header, end, bits: reader.position() })
    }

    #[inline]
    pub fn apply_snapshot(&mut self, sequence: u64, snapshot: &Snapshot) {
        self.counts.snapshots += u64::from(self.replica.apply(sequence, &snapshot.header, snapshot.end));
        self.counts.snapshot_bits += snapshot.bits as u64;
        self.commands.retire_through(self.replica.authority.command);
    }

    /// Brings the prediction up to the newest server state and the newest command.
    #[inline]
    pub fn predict(&mut self, hook: Option<&mut PredictHook>) -> Result<()> {
        let entities = Entities { catalog: &self.catalog, replica: &self.replica };
        hook.map_or(Ok(()), |hook| self.predictor.catch_up(hook, entities, &self.commands))
    }
}
