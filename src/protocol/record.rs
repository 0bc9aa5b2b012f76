//! What leads each record of a snapshot: its entity, its ticks and its baseline.
//!
//! One symbol gives the gap to the entity, and says whether the record is the usual one: a version
//! of this tick, against the version that stood at the reference tick. Any other has a second symbol, for its header.

use super::header::entity_bits;
use super::prepared::Protocol;
use crate::bits::{BitReader, BitWriter, low_bits, width};
use crate::delta::{CodecLayoutId, FRAMING_TABLES, Form, Model, Token, untoken};
use crate::error::{Malformed, Parsed, require};
use crate::huffman::{Decoder, Encoder, Lengths, MAX_CODE_BITS, SYMBOLS};
use crate::time::Micros;

/// Two symbols, the gap, the age and either the codec layout or the baseline's tick, and a time correction.
pub const MAX_FRAMING_BITS: usize = 2 * MAX_CODE_BITS as usize + 20 + 17 + 2 * 92;
pub const MAX_END_BITS: usize = MAX_CODE_BITS as usize;

/// A gap's symbol keeps its leading one and this many bits after it.
const GAP_PRECISION: u32 = 1;
/// Two for each of an entity number's 22 bits.
const GAP_CLASSES: u8 = 44;
/// The lead symbols from here on end the records.
const END: u8 = 2 * GAP_CLASSES;

/// Ages from here on follow the record header symbol as a number.
const OLD: u64 = 4;
const AGES: u8 = OLD as u8 + 1;
/// Kinds of record header below this have no body; the rest count baseline, form and time correction.
const VERSION_KINDS: u8 = 3;
const FORMS: u8 = 1 << Form::BITS;
/// The kinds of version that have no time correction. As many again have one.
const UNCORRECTED_KINDS: u8 = FORMS * (naming::DEFAULTS + 1);

/// How a record header's symbol names the baseline.
mod naming {
    /// The version that stood until the tick before the record's.
    pub const TICK_BEFORE: u8 = 0;
    pub const REFERENCE_TICK: u8 = 1;
    /// The distance to its last tick follows.
    pub const OTHER_TICK: u8 = 2;
    pub const PREVIOUS: u8 = 3;
    /// There is none, and the codec layout follows.
    pub const DEFAULTS: u8 = 4;
}

/// How a tick's datagram ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    /// The last part, and nothing was deferred.
    Complete = 0,
    Deferred = 1,
    MoreParts = 2,
}

/// Names a baseline: the newest version that the client holds at a given tick.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Baseline {
    /// The defaults of this codec layout.
    None(CodecLayoutId),
    /// The one whose last tick this was.
    Until(u64),
    /// The one before this version, however long ago it left the view.
    Previous,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RecordContent {
    OutOfView,
    Destroyed,
    /// The version of this tick, which the client has acked, still stands.
    Rests,
    /// `correction` is the version's time less what the header's tick and interval imply.
    Version {
        baseline: Baseline,
        form: Form,
        correction: Micros,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RecordHeader {
    /// Since when the record has been as it is.
    pub tick: u64,
    pub content: RecordContent,
}

/// The state of the framing within one datagram.
#[derive(Clone, Copy)]
pub struct Framing<'a> {
    protocol: &'a Protocol,
    tick: u64,
    pub reference_tick: u64,
    /// Gaps count from here and wrap, so any order of entities can be written.
    next_entity: u32,
    entity_mask: u32,
}

impl<'a> Framing<'a> {
    #[inline]
    pub fn new(protocol: &'a Protocol, tick: u64, reference_tick: u64) -> Self {
        Self {
            protocol,
            tick,
            reference_tick,
            next_entity: 0,
            entity_mask: low_bits(entity_bits(&protocol.rules)) as u32,
        }
    }

    #[inline(always)]
    pub fn usual(&self) -> RecordHeader {
        let baseline = Baseline::Until(self.reference_tick);
        RecordHeader {
            tick: self.tick,
            content: RecordContent::Version { baseline, form: Form::Changed, correction: 0 },
        }
    }

    fn type_bits(&self) -> u32 {
        width(self.protocol.schema.entities.len().saturating_sub(1) as u64)
    }

    /// Writes all that leads a record. Returns whether it is the usual one.
    #[inline(always)]
    pub fn write(
        &mut self,
        tables: [&Encoder; FRAMING_TABLES],
        entity: u32,
        header: RecordHeader,
        writer: &mut BitWriter<'_>,
    ) -> bool {
        let usual = header == self.usual();
        self.write_lead(tables[0], entity, usual, writer);
        if !usual {
            self.write_record_header(tables[1], header, writer);
        }
        usual
    }

    /// Writes the entity of a record, and returns the symbol. All but the usual record then need `write_record_header`.
    #[inline(always)]
    pub fn write_lead(
        &mut self,
        table: &Encoder,
        entity: u32,
        usual: bool,
        writer: &mut BitWriter<'_>,
    ) -> u8 {
        let gap = entity.wrapping_sub(std::mem::replace(&mut self.next_entity, entity + 1));
        if gap < 2 << GAP_PRECISION {
            // The smallest gaps are symbols of their own.
            let lead = 2 * gap as u8 + u8::from(!usual);
            table.put(writer, lead);
            return lead;
        }
        let gap = Token::of(gap & self.entity_mask, GAP_PRECISION);
        let lead = 2 * gap.symbol + u8::from(!usual);
        table.put_with(writer, lead, gap.raw, gap.raw_bits);
        lead
    }

    /// Returns the symbol.
    #[inline(always)]
    pub fn write_record_header(
        &self,
        table: &Encoder,
        header: RecordHeader,
        writer: &mut BitWriter<'_>,
    ) -> u8 {
        let age = self.tick - header.tick;
        let RecordContent::Version { baseline, form, correction } = header.content else {
            return write_kind(
                table,
                age,
                writer,
                match header.content {
                    RecordContent::OutOfView => 0,
                    RecordContent::Destroyed => 1,
                    _ => 2,
                },
            );
        };
        let naming = match baseline {
            Baseline::Until(tick) if tick + 1 == header.tick => naming::TICK_BEFORE,
            Baseline::Until(tick) if tick == self.reference_tick => naming::REFERENCE_TICK,
            Baseline::Until(_) => naming::OTHER_TICK,
            Baseline::Previous => naming::PREVIOUS,
            Baseline::None(_) => naming::DEFAULTS,
        };
        let symbol = write_kind(
            table,
            age,
            writer,
            VERSION_KINDS + (UNCORRECTED_KINDS * u8::from(correction != 0) + FORMS * naming + form as u8),
        );
        match baseline {
            Baseline::Until(tick) if naming == naming::OTHER_TICK => writer.number(header.tick - tick - 2),
            Baseline::None(codec_layout) => {
                writer.put(codec_layout.type_index() as u64, self.type_bits());
                let has_private = self.protocol.schema.entities[codec_layout.type_index()].has_private();
                writer.put(codec_layout.is_private().into(), has_private.into());
            }
            _ => {}
        }
        if correction != 0 {
            writer.signed(correction);
        }
        symbol
    }

    /// Returns the symbol.
    #[inline(always)]
    pub fn write_end(tables: [&Encoder; FRAMING_TABLES], end: End, writer: &mut BitWriter<'_>) -> u8 {
        tables[0].put(writer, END + end as u8);
        END + end as u8
    }

    /// The next record's entity and record header, or the end.
    #[inline(always)]
    pub fn read(
        &mut self,
        tables: [&Decoder; FRAMING_TABLES],
        reader: &mut BitReader<'_>,
    ) -> Parsed<Result<(u32, RecordHeader), End>> {
        let bits = reader.peek();
        let (lead, length) = tables[0].symbol(bits);
        if lead >= END {
            reader.skip(length);
            let end = [End::Complete, End::Deferred, End::MoreParts].get(usize::from(lead - END));
            return end.map(|&end| Err(end)).ok_or(Malformed);
        }
        let (gap, used) = untoken(lead / 2, GAP_PRECISION, bits >> length);
        reader.skip(length + used);
        let entity = self.next_entity.wrapping_add(gap) & self.entity_mask;
        self.next_entity = entity + 1;
        let header = if lead & 1 == 0 { self.usual() } else { self.read_record_header(tables[1], reader)? };
        require(entity < self.protocol.rules.max_entities).and(reader.check())?;
        Ok(Ok((entity, header)))
    }

    #[inline(always)]
    fn read_record_header(&self, table: &Decoder, reader: &mut BitReader<'_>) -> Parsed<RecordHeader> {
        let symbol = table.take(reader);
        let kind = symbol / AGES;
        let mut age = u64::from(symbol % AGES);
        if age == OLD {
            age = age.saturating_add(reader.number());
        }
        require(age < self.tick && kind < VERSION_KINDS + 2 * UNCORRECTED_KINDS)?;
        let tick = self.tick - age;
        let Some(kind) = kind.checked_sub(VERSION_KINDS) else {
            return Ok(RecordHeader {
                tick,
                content: [RecordContent::OutOfView, RecordContent::Destroyed, RecordContent::Rests]
                    [usize::from(kind)],
            });
        };
        let baseline = match kind % UNCORRECTED_KINDS / FORMS {
            naming::TICK_BEFORE => Baseline::Until(tick - 1),
            naming::REFERENCE_TICK => Baseline::Until(self.reference_tick),
            naming::OTHER_TICK => Baseline::Until(tick.saturating_sub(reader.number().saturating_add(2))),
            naming::PREVIOUS => Baseline::Previous,
            _ => {
                let type_index = reader.take(self.type_bits()) as usize;
                let layout = self.protocol.schema.entities.get(type_index).ok_or(Malformed)?;
                Baseline::None(CodecLayoutId::new(type_index, layout.has_private() && reader.flag()))
            }
        };
        let correction = if kind >= UNCORRECTED_KINDS { reader.signed() } else { 0 };
        Ok(RecordHeader {
            tick,
            content: RecordContent::Version { baseline, form: Form::from_bits(kind.into()), correction },
        })
    }
}

#[inline(always)]
fn write_kind(table: &Encoder, age: u64, writer: &mut BitWriter<'_>, kind: u8) -> u8 {
    let symbol = kind * AGES + age.min(OLD) as u8;
    table.put(writer, symbol);
    if age >= OLD {
        writer.number(age - OLD);
    }
    symbol
}

#[inline(always)]
pub fn encoders(model: &Model) -> [&Encoder; FRAMING_TABLES] {
    model.framing.each_ref().map(|coding| &coding.table.encoder)
}

#[inline(always)]
pub fn decoders(model: &Model) -> [&Decoder; FRAMING_TABLES] {
    model.framing.each_ref().map(|coding| &coding.table.decoder)
}

impl Protocol {
    /// The model that serves until one is learnt.
    pub fn builtin_model(&self) -> Model {
        Model::builtin(&self.codec_layouts, builtin_tables())
    }
}

fn builtin_tables() -> [Lengths; FRAMING_TABLES] {
    let lead = |symbol: usize| match symbol as u8 {
        0 => 4096,
        END => 1024,
        symbol if symbol < END => 4096 / (4 + u32::from(symbol / 2).pow(2) / 4 + u32::from(symbol)),
        symbol => 64 * u32::from(symbol <= END + 2),
    };
    let record_header = |symbol: usize| {
        let kind = symbol as u8 / AGES;
        let age = u32::from(symbol as u8 % AGES);
        let Some(version) = kind.checked_sub(VERSION_KINDS) else { return 300 };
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
    [
        Lengths::fit(&std::array::from_fn::<_, SYMBOLS, _>(lead), 1),
        Lengths::fit(&std::array::from_fn::<_, SYMBOLS, _>(record_header), 1),
    ]
}
