//! The snapshots in a recording of version 1, which are those of release 1.0. Only playback reads them.
//!
//! `docs/files.md` gives the format. Bodies, keyframes and models are coded as they are today.

use crate::bits::{BitReader, low_bits};
use crate::delta::{FRAMING_TABLES, Form, Model, untoken};
use crate::error::{Malformed, Parsed, require};
use crate::huffman::{Lengths, SYMBOLS};
use crate::protocol::framing::FramedRecord;
use crate::protocol::header::{SnapshotContext, SnapshotHeader, entity_bits};
use crate::protocol::record::{
    Baseline, End, MAX_AGE, RecordContent, RecordHeader, age_of, read_codec_layout,
};
use crate::protocol::timeline::TickTime;
use crate::protocol::{Protocol, SessionSettings};

const MAX_DISTANCE: usize = 255;
const MAX_PART: usize = 255;

/// The lead symbols from here on end the records.
const END: u8 = 88;
/// Ages from here on follow the header's symbol as a number.
const OLD: u8 = 4;
const AGES: u8 = OLD + 1;
/// Kinds of header below this have no body.
const FIRST_VERSION: u8 = 3;
const FORMS: u8 = 4;
/// The kinds of version that have no time correction. As many again have one.
const UNCORRECTED_KINDS: u8 = 5 * FORMS;

mod naming {
    pub const TICK_BEFORE: u8 = 0;
    pub const REFERENCE_TICK: u8 = 1;
    pub const OTHER_TICK: u8 = 2;
    pub const PREVIOUS: u8 = 3;
    pub const DEFAULTS: u8 = 4;
}

/// `find` gives the context so many datagrams back.
pub fn read_header(
    rules: &SessionSettings,
    find: impl FnOnce(u64) -> Option<SnapshotContext>,
    reader: &mut BitReader<'_>,
) -> Parsed<SnapshotHeader> {
    let distance = reader.number_to(MAX_DISTANCE)? as u64;
    let reference =
        if distance == 0 { SnapshotContext::default() } else { find(distance).ok_or(Malformed)? };
    let mut header = SnapshotHeader { context: reference, ..SnapshotHeader::default() };
    let mut differences = [0; 3];
    if reader.flag() {
        differences = differences.map(|_| reader.signed());
        header.part = reader.number_to(MAX_PART)? as u32;
        if reader.flag() {
            header.read_rare(rules, reader)?;
        }
    }
    let commands = reader.number();
    header.read_tail(rules, distance, &reference, differences, commands, reader)?;
    Ok(header)
}

pub enum Item {
    Record(FramedRecord),
    /// The entity's version of this tick still stands.
    Rests {
        entity: u32,
        tick: u64,
    },
    End(End),
}

pub struct ItemReader<'a> {
    protocol: &'a Protocol,
    model: &'a Model,
    at: TickTime,
    reference_age: u16,
    /// Gaps count from here, and wrap.
    next_entity: u32,
}

impl<'a> ItemReader<'a> {
    pub fn new(protocol: &'a Protocol, model: &'a Model, at: TickTime, reference_tick: u64) -> Self {
        Self { protocol, model, at, reference_age: age_of(reference_tick, at.tick), next_entity: 0 }
    }

    pub fn read(&mut self, reader: &mut BitReader<'_>) -> Parsed<Item> {
        let lead = self.model.framing[0].table.decoder.take(reader);
        if let Some(end) = lead.checked_sub(END) {
            let end = [End::Complete, End::Deferred, End::MoreParts].get(usize::from(end));
            return end.map(|&end| Item::End(end)).ok_or(Malformed);
        }
        let (gap, used) = untoken(lead / 2, 1, reader.peek());
        reader.skip(used);
        let rules = &self.protocol.rules;
        let entity = self.next_entity.wrapping_add(gap) & low_bits(entity_bits(rules)) as u32;
        self.next_entity = entity + 1;
        require(entity < rules.max_entities).and(reader.check())?;
        let header = RecordHeader::usual(self.reference_age);
        let usual = FramedRecord { entity, header, is_past: false, time: self.at.time, source: 0 };
        if lead & 1 == 0 { Ok(Item::Record(usual)) } else { self.read_unusual(usual, reader) }
    }

    fn read_unusual(&self, mut record: FramedRecord, reader: &mut BitReader<'_>) -> Parsed<Item> {
        let symbol = self.model.framing[1].table.decoder.take(reader);
        let kind = symbol / AGES;
        let mut age = u64::from(symbol % AGES);
        if age == u64::from(OLD) {
            age = age.saturating_add(reader.number());
        }
        require(age < self.at.tick && kind < FIRST_VERSION + 2 * UNCORRECTED_KINDS)?;
        let tick = self.at.tick - age;
        let age = age.min(MAX_AGE.into()) as u16;
        record.time = self.at.extrapolate(tick);
        let content = match kind.checked_sub(FIRST_VERSION) {
            None if kind == 0 => RecordContent::OutOfView,
            None if kind == 1 => RecordContent::Destroyed,
            None => return Ok(Item::Rests { entity: record.entity, tick }),
            Some(kind) => {
                let baseline = match kind % UNCORRECTED_KINDS / FORMS {
                    naming::TICK_BEFORE => Baseline::Until(age + 1),
                    naming::REFERENCE_TICK => Baseline::Until(self.reference_age),
                    naming::OTHER_TICK => {
                        let further = reader.number_to(MAX_AGE.into())? as u16;
                        Baseline::Until(age.saturating_add(further).saturating_add(2))
                    }
                    naming::PREVIOUS => Baseline::Held(age + 1),
                    _ => Baseline::Defaults(read_codec_layout(self.protocol, reader)?),
                };
                if kind >= UNCORRECTED_KINDS {
                    record.time = record.time.wrapping_add(reader.signed());
                }
                RecordContent::Version { baseline, form: Form::from_bits(kind.into()) }
            }
        };
        Ok(Item::Record(FramedRecord { header: RecordHeader::new(age, content), ..record }))
    }
}

/// Model 0, which the recording's models are patches of.
pub fn builtin_model(protocol: &Protocol) -> Model {
    let lead = |symbol: usize| match symbol as u8 {
        0 => 4096,
        END => 1024,
        symbol if symbol < END => 4096 / (4 + u32::from(symbol / 2).pow(2) / 4 + u32::from(symbol)),
        symbol => 64 * u32::from(symbol <= END + 2),
    };
    let header = |symbol: usize| {
        let age = symbol as u8 % AGES;
        let Some(version) = (symbol as u8 / AGES).checked_sub(FIRST_VERSION) else { return 300 };
        let weight = match (version % UNCORRECTED_KINDS / FORMS, Form::from_bits(version.into())) {
            (naming::TICK_BEFORE, Form::Changed) => 600,
            (naming::REFERENCE_TICK | naming::OTHER_TICK | naming::DEFAULTS, Form::Changed) => 240,
            (naming::PREVIOUS, Form::Changed | Form::Same | Form::Succeeded) => 120,
            (naming::TICK_BEFORE | naming::REFERENCE_TICK | naming::OTHER_TICK, Form::Succeeded) => 30,
            _ => 0,
        };
        let weight = if version < UNCORRECTED_KINDS {
            weight
        } else {
            weight / 8 * u32::from(age > 0 && version < 2 * UNCORRECTED_KINDS)
        };
        weight * if age == 0 { 2 } else { 1 }
    };
    let mut weights = [[0; SYMBOLS]; FRAMING_TABLES];
    weights[0] = std::array::from_fn(lead);
    weights[1] = std::array::from_fn(header);
    Model::builtin(&protocol.codec_layouts, weights.map(|weights| Lengths::fit(&weights, 1)))
}
