//! A recording as bytes: a run of checksummed chunks. `docs/files.md` gives the format.

use crate::error::{Malformed, Parsed, require};
use crate::protocol::SessionSettings;
use crate::protocol::bytes::{Reader, number_bytes};
use crate::protocol::control::TableUpdate;
use crate::protocol::level::Level;
use crate::protocol::timeline::{MAX_TICK, SubTick};

pub const MAGIC: &[u8; 8] = b"SNWRECRD";
pub const VERSION: u32 = 2;
/// Bounds the memory that a damaged length can ask for.
pub const MAX_CHUNK: usize = 1 << 30;
/// Random for each file, so that no player's text can pass for the start of a keyframe.
pub type Marker = [u8; 8];

/// How snapshots and keyframes are coded. Only a recording can have any but the current way.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FormatVersion {
    First,
    Current,
}

/// The first byte of a chunk.
pub mod kind {
    pub const HEAD: u8 = 0;
    pub const SYNC: u8 = 1;
    pub const SETTING: u8 = 2;
    pub const KEYFRAME: u8 = 3;
    pub const DATAGRAM: u8 = 4;
    pub const CONTROL: u8 = 5;
    pub const MESSAGE: u8 = 6;
    pub const END: u8 = 7;
}

/// What a recording says of itself.
pub struct Head<'a> {
    pub marker: Marker,
    /// The client whose view it is; `None` for a server's whole world.
    pub slot: Option<u32>,
    pub rules: SessionSettings,
    pub schema: &'a [u8],
}

impl<'a> Head<'a> {
    pub fn parse(body: &'a [u8]) -> Parsed<Self> {
        let mut reader = Reader(body);
        Ok(Self {
            marker: reader.take(size_of::<Marker>())?.try_into().map_err(|_| Malformed)?,
            slot: reader.number::<u32>()?.checked_sub(1),
            rules: SessionSettings::read(&mut reader)?,
            schema: reader.bytes(MAX_CHUNK)?,
        })
    }
}

/// A datagram that a client accepted, or a tick of a server's world.
#[derive(Clone, Copy, Default)]
pub struct Datagram<'a> {
    pub sequence: u64,
    /// The snapshot's tick, or 0 if it has none; and whether no part of that tick follows.
    pub tick: u64,
    pub ends_tick: bool,
    /// Its length on the wire, and how much of that is the link's header and tag.
    pub bytes: u32,
    pub envelope: u32,
    pub snapshot: &'a [u8],
}

impl<'a> Datagram<'a> {
    pub fn parse(mut reader: Reader<'a>) -> Parsed<Self> {
        let sequence = reader.number()?;
        // The lowest bit is `ends_tick`.
        let tick: u64 = reader.number()?;
        require(tick >> 1 < MAX_TICK)?;
        let bytes = reader.number()?;
        let envelope = reader.number()?;
        Ok(Self { sequence, tick: tick >> 1, ends_tick: tick & 1 == 1, bytes, envelope, snapshot: reader.0 })
    }
}

/// The sub-tick that a chunk's body starts with, and the rest.
pub fn split_timestamp(body: &[u8]) -> Parsed<(SubTick, Reader<'_>)> {
    let mut reader = Reader(body);
    let timestamp = SubTick(reader.number()?);
    require(timestamp.tick() < MAX_TICK).map(|()| (timestamp, reader))
}

pub fn write_chunk(out: &mut Vec<u8>, kind: u8, parts: &[&[u8]]) {
    let start = out.len();
    out.push(kind);
    out.extend(number_bytes(parts.iter().map(|part| part.len() as u64).sum()));
    for part in parts {
        out.extend_from_slice(part);
    }
    out.extend(crc32fast::hash(&out[start..]).to_le_bytes());
}

/// What a keyframe needs beside its states, as control messages that many keyframes can share.
pub struct KeyframeSetting<'a> {
    /// Each as a patch of the built-in model, oldest first.
    pub models: &'a [(u32, &'a [u8])],
    pub epoch: u32,
    pub level: &'a Level,
    pub table: Vec<TableUpdate<'a>>,
}
