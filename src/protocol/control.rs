//! The library's own messages, on the control channel.

use std::borrow::Cow;

use super::bytes::{Reader, Writer};
use super::level::Level;
use super::limits::{
    HISTORY_TICKS, MAX_CLIENTS, MAX_ENTITIES, MAX_MESSAGE, MAX_PREDICTED, MAX_SPAWNS, SessionSettings,
    TICK_INTERVALS,
};
use crate::error::{Malformed, Parsed, require};
use crate::link::{Channel, Link};
use crate::settings::TIMEOUTS;
use crate::time::Micros;

pub const MAX_JOIN_DATA: usize = 4096;
pub const MAX_TABLE_VALUE: usize = 16 << 10;
pub const MAX_TABLE_BYTES: usize = 1 << 20;
/// The largest control message from a client, and from a server.
pub const LARGEST_REQUEST: usize = MAX_JOIN_DATA + 64;
pub const LARGEST_CONTROL: usize = 4 << 20;

/// What a client asks of its snapshots; zero leaves the choice to the server.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RateRequest {
    pub rate: u32,
    pub snapshot_rate: u32,
}

/// The entities that a client predicts, and so needs from one tick.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SetRequest<'a> {
    /// Snapshots name the request by it.
    pub serial: u16,
    /// In rising order.
    pub entities: Cow<'a, [u32]>,
}

impl SetRequest<'_> {
    fn write<'w>(&self, writer: &'w mut Writer) -> &'w mut Writer {
        writer.number(self.serial).number(self.entities.len() as u64);
        let mut next = 0;
        for &entity in self.entities.iter() {
            writer.number(entity - next);
            next = entity + 1;
        }
        writer
    }

    fn read(reader: &mut Reader<'_>) -> Parsed<Self> {
        let serial = reader.number()?;
        let count: usize = reader.number()?;
        require(count <= MAX_PREDICTED + MAX_SPAWNS)?;
        let mut entities = Vec::with_capacity(count);
        let mut next = 0u32;
        for _ in 0..count {
            let entity = next.saturating_add(reader.number()?);
            require(entity < MAX_ENTITIES)?;
            entities.push(entity);
            next = entity + 1;
        }
        Ok(Self { serial, entities: entities.into() })
    }
}

/// From client to server.
#[derive(Debug, PartialEq)]
pub enum Request<'a> {
    Join {
        /// The silence after which the client gives up.
        timeout: Micros,
        data: &'a [u8],
    },
    Rates(RateRequest),
    /// Datagrams may now name this model.
    Installed {
        model: u32,
    },
    /// The level is loaded; its commands start at this number.
    Ready {
        epoch: u32,
        first_command: u64,
    },
    Predict(SetRequest<'a>),
}

impl<'a> Request<'a> {
    pub fn send(&self, link: &mut Link) {
        let mut writer = Writer::default();
        match *self {
            Self::Join { timeout, data } => writer.number(0u8).number(timeout as u64).bytes(data),
            Self::Installed { model } => writer.number(3u8).number(model),
            Self::Rates(requested) => {
                writer.number(1u8).number(requested.rate).number(requested.snapshot_rate)
            }
            Self::Ready { epoch, first_command } => writer.number(2u8).number(epoch).number(first_command),
            Self::Predict(ref set) => set.write(writer.number(4u8)),
        };
        link.channels_mut().send(Channel::CONTROL, &[], &writer.0, false);
    }

    pub fn parse(bytes: &'a [u8]) -> Parsed<Self> {
        let mut reader = Reader(bytes);
        let request = match reader.number::<u8>()? {
            0 => Self::Join { timeout: read_timeout(&mut reader)?, data: reader.bytes(MAX_JOIN_DATA)? },
            3 => Self::Installed { model: reader.number()? },
            1 => Self::Rates(RateRequest { rate: reader.number()?, snapshot_rate: reader.number()? }),
            2 => Self::Ready { epoch: reader.number()?, first_command: reader.number()? },
            4 => Self::Predict(SetRequest::read(&mut reader)?),
            _ => return Err(Malformed),
        };
        reader.finish().map(|()| request)
    }
}

/// A key's new value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TableUpdate<'a> {
    pub key: u16,
    pub tick: u64,
    pub timed: bool,
    pub value: &'a [u8],
}

/// From server to client.
#[derive(Debug, PartialEq)]
pub enum ServerControl<'a> {
    Accept {
        slot: u32,
        rules: SessionSettings,
        /// How long the server may be silent while it loads a level.
        loading_timeout: Micros,
        schema: &'a [u8],
    },
    /// Nothing after this takes effect until the engine has polled so many reliable messages in all.
    Fence {
        messages: u64,
    },
    Level {
        epoch: u32,
        level: Cow<'a, Level>,
    },
    Table(TableUpdate<'a>),
    /// A patch of the model before this one, or if `whole` of the built-in model.
    Model {
        id: u32,
        whole: bool,
        patch: &'a [u8],
    },
}

impl<'a> ServerControl<'a> {
    pub fn send(&self, link: &mut Link) {
        let is_timed = matches!(self, Self::Table(update) if update.timed);
        link.channels_mut().send(Channel::CONTROL, &[], &self.to_bytes(), is_timed);
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut writer = Writer::default();
        match *self {
            Self::Accept { slot, rules, loading_timeout, schema } => {
                rules.write(writer.number(0u8).number(slot)).number(loading_timeout as u64).bytes(schema)
            }
            Self::Fence { messages } => writer.number(4u8).number(messages),
            Self::Level { epoch, ref level } => level.write(writer.number(1u8).number(epoch)),
            Self::Model { id, whole, patch } => writer.number(3u8).number(id).number(whole).bytes(patch),
            Self::Table(TableUpdate { key, tick, timed, value }) => {
                writer.number(2u8).number(key).number(tick).number(timed).bytes(value)
            }
        };
        writer.0
    }

    pub fn parse(bytes: &'a [u8]) -> Parsed<Self> {
        let mut reader = Reader(bytes);
        let order = match reader.number::<u8>()? {
            0 => Self::Accept {
                slot: reader.number().and_then(|slot| require(slot < MAX_CLIENTS).map(|()| slot))?,
                rules: SessionSettings::read(&mut reader)?,
                loading_timeout: read_timeout(&mut reader)?,
                schema: reader.bytes(LARGEST_CONTROL)?,
            },
            4 => Self::Fence { messages: reader.number()? },
            1 => Self::Level { epoch: reader.number()?, level: Cow::Owned(Level::read(&mut reader)?) },
            3 => Self::Model {
                id: reader.number()?,
                whole: reader.flag()?,
                patch: reader.bytes(LARGEST_CONTROL)?,
            },
            2 => Self::Table(TableUpdate {
                key: reader.number()?,
                tick: reader.number()?,
                timed: reader.flag()?,
                value: reader.bytes(MAX_TABLE_VALUE)?,
            }),
            _ => return Err(Malformed),
        };
        reader.finish().map(|()| order)
    }
}

fn read_timeout(reader: &mut Reader<'_>) -> Parsed<Micros> {
    let timeout = reader.number()?;
    require(TIMEOUTS.contains(&timeout))?;
    Ok(timeout)
}

impl SessionSettings {
    pub fn write<'w>(&self, writer: &'w mut Writer) -> &'w mut Writer {
        writer.number(self.tick_interval as u64).number(self.history).number(self.max_entities);
        writer.number(self.max_message).number(self.hold_commands)
    }

    pub fn read(reader: &mut Reader<'_>) -> Parsed<Self> {
        let rules = Self {
            tick_interval: reader.number()?,
            history: reader.number()?,
            max_entities: reader.number()?,
            max_message: reader.number()?,
            hold_commands: reader.flag()?,
        };
        require(TICK_INTERVALS.contains(&rules.tick_interval) && HISTORY_TICKS.contains(&rules.history))?;
        require(
            (1..=MAX_ENTITIES).contains(&rules.max_entities) && rules.max_message as usize <= MAX_MESSAGE,
        )?;
        Ok(rules)
    }
}
