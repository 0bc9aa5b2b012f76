//! A recording as bytes: a run of checksummed chunks. `docs/files.md` gives the format.

use std::borrow::Cow;

use crate::error::{Malformed, Parsed, require};
use crate::protocol::bytes::{Reader, Writer, number_bytes};
use crate::protocol::control::{ServerControl, TableUpdate};
use crate::protocol::level::Level;
use crate::protocol::message::{Envelope, MessageInfo};
use crate::protocol::timeline::{MAX_TICK, SubTick};
use crate::protocol::{Protocol, SessionSettings};

pub const MAGIC: &[u8; 8] = b"SNWRECRD";
pub const VERSION: u32 = 1;
pub const MAX_CHUNK: usize = 1 << 30;
/// Random for each file, so that no player's text can pass for the start of a keyframe.
pub type Marker = [u8; 8];

/// Keyframes take at most a fifth of a file, and are at least this far apart.
const KEYFRAME_SPACING: u64 = 4;
const LEAST_SPACING: u64 = 16 << 10;
/// A setting is written again after this many times its size, so that damage to one copy costs only a stretch.
const SETTING_SPACING: u64 = 32;

pub mod kind {
    pub const HEAD: u8 = 0;
    pub const SYNC: u8 = 1;
    pub const SETTING: u8 = 2;
    pub const KEYFRAME: u8 = 3;
    pub const DATAGRAM: u8 = 4;
    pub const ORDER: u8 = 5;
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
        let (sequence, tick): (u64, u64) = (reader.number()?, reader.number()?);
        require(tick >> 1 < MAX_TICK)?;
        let (bytes, envelope) = (reader.number()?, reader.number()?);
        Ok(Self { sequence, tick: tick >> 1, ends_tick: tick & 1 == 1, bytes, envelope, snapshot: reader.0 })
    }
}

/// The sub-tick that a chunk's body starts with, and the rest.
pub fn stamped(body: &[u8]) -> Parsed<(SubTick, Reader<'_>)> {
    let mut reader = Reader(body);
    let timestamp = SubTick(reader.number()?);
    require(timestamp.tick() < MAX_TICK).map(|()| (timestamp, reader))
}

pub fn write_chunk(out: &mut Vec<u8>, kind: u8, parts: &[&[u8]]) {
    let start = out.len();
    out.push(kind);
    out.extend(number_bytes(parts.iter().map(|part| part.len() as u64).sum()));
    parts.iter().for_each(|part| out.extend_from_slice(part));
    out.extend(crc32fast::hash(&out[start..]).to_le_bytes());
}

/// What a keyframe needs beside its states, as orders that many keyframes can share.
pub struct Setting<'a> {
    /// Each as a patch of the built-in model, oldest first.
    pub models: &'a [(u32, &'a [u8])],
    pub epoch: u32,
    pub level: &'a Level,
    pub table: Vec<TableUpdate<'a>>,
}

/// A recording in the making. The host takes its bytes away.
pub struct RecordingWriter {
    pub pending: Vec<u8>,
    taken: u64,
    marker: Marker,
    /// A chunk is played once the view has passed its timestamp.
    timestamp: SubTick,
    keyframe_at: u64,
    /// The models and the level as last written, each with its place in the file.
    settings: [(Vec<u8>, u64); 2],
}

impl RecordingWriter {
    pub fn new(marker: Marker) -> Self {
        let pending = [MAGIC, &VERSION.to_le_bytes()[..]].concat();
        Self {
            pending,
            taken: 0,
            marker,
            timestamp: SubTick(0),
            keyframe_at: 0,
            settings: Default::default(),
        }
    }

    fn offset(&self) -> u64 {
        self.taken + self.pending.len() as u64
    }

    pub fn clear_pending(&mut self) {
        self.taken = self.offset();
        self.pending.clear();
    }

    /// Whether the first keyframe is written. Nothing else may come before it.
    pub fn has_begun(&self) -> bool {
        self.keyframe_at != 0
    }

    pub fn wants_keyframe(&self) -> bool {
        self.offset() >= self.keyframe_at
    }

    pub(crate) fn advance(&mut self, timestamp: SubTick) {
        self.timestamp = self.timestamp.max(timestamp);
    }

    pub(crate) fn head(&mut self, slot: Option<u32>, protocol: &Protocol) {
        let mut head = Writer(self.marker.into());
        protocol.rules.write(head.number(slot.map_or(0, |slot| slot + 1))).bytes(&protocol.schema.to_bytes());
        write_chunk(&mut self.pending, kind::HEAD, &[&head.0]);
    }

    fn chunk(&mut self, kind: u8, numbers: &[u64], data: &[u8]) {
        let mut head = [0; 50];
        let bytes = [self.timestamp.0].into_iter().chain(numbers.iter().copied()).flat_map(number_bytes);
        let length = head.iter_mut().zip(bytes).map(|(place, byte)| *place = byte).count();
        write_chunk(&mut self.pending, kind, &[&head[..length], data]);
    }

    pub(crate) fn keyframe(&mut self, Setting { models, epoch, level, table }: Setting<'_>, states: &[u8]) {
        let [mut first, mut second] = [Writer::default(), Writer::default()];
        for &(id, patch) in models.iter().filter(|(id, _)| *id != 0) {
            first.bytes(&ServerControl::Model { id, whole: true, patch }.to_bytes());
        }
        table.into_iter().for_each(|update| _ = second.bytes(&ServerControl::Table(update).to_bytes()));
        second.bytes(&ServerControl::Level { epoch, level: Cow::Borrowed(level) }.to_bytes());
        for (index, Writer(orders)) in [first, second].into_iter().enumerate() {
            let (offset, (written, at)) = (self.offset(), &self.settings[index]);
            if !self.has_begun() || *written != orders || offset - at > SETTING_SPACING * orders.len() as u64
            {
                self.chunk(kind::SETTING, &[], &orders);
                self.settings[index] = (orders, offset);
            }
        }
        write_chunk(&mut self.pending, kind::SYNC, &[&self.marker]);
        self.chunk(kind::KEYFRAME, &[self.settings[0].1, self.settings[1].1], states);
        self.keyframe_at = self.offset() + (KEYFRAME_SPACING * states.len() as u64).max(LEAST_SPACING);
    }

    pub(crate) fn datagram(
        &mut self,
        Datagram { sequence, tick, ends_tick, bytes, envelope, snapshot }: Datagram<'_>,
    ) {
        self.chunk(
            kind::DATAGRAM,
            &[sequence, tick << 1 | u64::from(ends_tick), bytes.into(), envelope.into()],
            snapshot,
        );
    }

    pub(crate) fn order(&mut self, order: &ServerControl<'_>) {
        self.chunk(kind::ORDER, &[], &order.to_bytes());
    }

    pub(crate) fn message(&mut self, info: MessageInfo, Envelope { tick, timed, data }: &Envelope<'_>) {
        self.chunk(kind::MESSAGE, &[info.to_number().into(), tick << 1 | u64::from(*timed)], data);
    }

    pub fn end(&mut self) {
        self.chunk(kind::END, &[], &[]);
    }
}
