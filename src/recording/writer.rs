//! Writes a recording's chunks into memory, and decides when a keyframe is due.

use std::borrow::Cow;

use super::format::{Datagram, KeyframeSetting};
use super::format::{MAGIC, Marker, VERSION, kind, write_chunk};
use crate::protocol::Protocol;
use crate::protocol::bytes::{Writer, number_bytes};
use crate::protocol::control::ServerControl;
use crate::protocol::message::{Envelope, MessageInfo};
use crate::protocol::timeline::SubTick;

/// Keyframes take at most a fifth of a file, and are at least this far apart.
const KEYFRAME_SPACING: u64 = 4;
const LEAST_SPACING: u64 = 16 << 10;
/// A setting is written again after this many times its size, so that damage to one copy costs only a part of the file.
const SETTING_SPACING: u64 = 32;

/// A setting as it was last written.
#[derive(Default)]
struct WrittenSetting {
    controls: Vec<u8>,
    offset: u64,
}

/// A recording in the making. The host takes its bytes away.
pub struct RecordingWriter {
    pub pending: Vec<u8>,
    taken: u64,
    marker: Marker,
    /// A chunk is played once the view has passed its timestamp.
    timestamp: SubTick,
    keyframe_at: u64,
    /// The models, then the table and the level.
    settings: [WrittenSetting; 2],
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
        // A timestamp and up to four numbers, of at most ten bytes each.
        let mut head = [0; 50];
        let bytes = [self.timestamp.0].into_iter().chain(numbers.iter().copied()).flat_map(number_bytes);
        let length = head.iter_mut().zip(bytes).map(|(place, byte)| *place = byte).count();
        write_chunk(&mut self.pending, kind, &[&head[..length], data]);
    }

    pub(crate) fn keyframe(
        &mut self,
        KeyframeSetting { models, epoch, level, table }: KeyframeSetting<'_>,
        states: &[u8],
    ) {
        let mut first = Writer::default();
        for &(id, patch) in models.iter().filter(|(id, _)| *id != 0) {
            first.bytes(&ServerControl::Model { id, whole: true, patch }.to_bytes());
        }
        let mut second = Writer::default();
        for update in table {
            second.bytes(&ServerControl::Table(update).to_bytes());
        }
        second.bytes(&ServerControl::Level { epoch, level: Cow::Borrowed(level) }.to_bytes());
        for (index, Writer(controls)) in [first, second].into_iter().enumerate() {
            let offset = self.offset();
            let written = &self.settings[index];
            if !self.has_begun()
                || written.controls != controls
                || offset - written.offset > SETTING_SPACING * controls.len() as u64
            {
                self.chunk(kind::SETTING, &[], &controls);
                self.settings[index] = WrittenSetting { controls, offset };
            }
        }
        write_chunk(&mut self.pending, kind::SYNC, &[&self.marker]);
        self.chunk(kind::KEYFRAME, &[self.settings[0].offset, self.settings[1].offset], states);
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

    pub(crate) fn control(&mut self, control: &ServerControl<'_>) {
        self.chunk(kind::CONTROL, &[], &control.to_bytes());
    }

    pub(crate) fn message(&mut self, info: MessageInfo, Envelope { tick, timed, data }: &Envelope<'_>) {
        self.chunk(kind::MESSAGE, &[info.to_number().into(), tick << 1 | u64::from(*timed)], data);
    }

    pub fn end(&mut self) {
        self.chunk(kind::END, &[], &[]);
    }
}
