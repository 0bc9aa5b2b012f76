//! Which entity each record of a snapshot is for.
//!
//! The *movers* of the reference datagram are implied: each has the usual record, and nothing but its body is sent.
//! A *lead* names every other record by its gap from the last one named, and every mover that has another header or no
//! record. Records rise in entity order, in one or more runs.

use super::prepared::Protocol;
use super::record::{self, End, RecordContent, RecordHeader};
use super::timeline::TickTime;
use crate::bits::{BitReader, BitWriter};
use crate::delta::{FRAMING_TABLES, Model, Token, untoken};
use crate::error::{Malformed, Parsed, require};
use crate::huffman::{Decoder, Encoder, Lengths, MAX_CODE_BITS, SYMBOLS};
use crate::time::Micros;

/// What a record's framing may take. It decides which types fit a datagram, so it must never rise.
pub const MAX_FRAMING_BITS: usize = 253;
pub const MAX_END_BITS: usize = MAX_CODE_BITS as usize;

// Two markers, a lead with its gap, a header with two ages, and a time correction.
static_assertions::const_assert!(4 * MAX_CODE_BITS as usize + 20 + 2 * 31 + 92 <= MAX_FRAMING_BITS);

/// The model's framing tables.
const LEADS: usize = 0;
const HEADERS: usize = 1;
const MOVER_HEADERS: usize = 2;

/// A gap's symbol keeps its leading one and this many bits after it.
const GAP_PRECISION: u32 = 1;
/// Two for each of an entity number's 22 bits.
const GAP_CLASSES: u8 = 44;
/// The lead symbols that name no entity: the three kinds of end, two that start a run, and one that turns corrections on.
const END: u8 = 2 * GAP_CLASSES;
const PRESENT_RUN: u8 = END + 3;
const PAST_RUN: u8 = END + 4;
const UNEVEN: u8 = END + 5;

/// The corrections that are remembered, since all records of one age have the same.
const CORRECTIONS: usize = 8;

/// All that leads a record's body.
#[derive(Clone, Copy)]
pub struct FramedRecord {
    pub entity: u32,
    pub header: RecordHeader,
    /// Whether it may have been replaced before the datagram's tick.
    pub is_past: bool,
    /// The game time of a version's tick.
    pub time: Micros,
}

/// What the framing remembers within one datagram, the same on both sides.
#[derive(Clone, Copy)]
pub struct FramingState {
    /// Gaps count from here.
    next_entity: u32,
    /// The last header of an entity that is no mover.
    header: RecordHeader,
    is_past: bool,
    /// Whether ticks differ in length, so that a version's time does not follow from its age.
    is_uneven: bool,
    corrected_ages: [u16; CORRECTIONS],
}

impl FramingState {
    #[inline(always)]
    fn new(reference_age: u16) -> Self {
        let header = RecordHeader::usual(reference_age);
        Self { next_entity: 0, header, is_past: false, is_uneven: false, corrected_ages: [0; CORRECTIONS] }
    }

    /// Whether a correction follows a version of this age.
    #[inline(always)]
    fn take_correction(&mut self, age: u16) -> bool {
        std::mem::replace(&mut self.corrected_ages[usize::from(age) % CORRECTIONS], age) != age
    }
}

/// A symbol that was written, for the learner.
#[derive(Clone, Copy)]
pub struct FramingSymbol {
    pub table: usize,
    pub symbol: u8,
}

pub struct FramingWriter<'a> {
    protocol: &'a Protocol,
    tables: [&'a Encoder; FRAMING_TABLES],
    at: TickTime,
    reference_age: u16,
    /// Put back a copy of it when the bits are rewound.
    pub state: FramingState,
    /// Whether the last lead said that a header follows.
    has_header: bool,
    symbols: Option<&'a mut Vec<FramingSymbol>>,
}

impl<'a> FramingWriter<'a> {
    /// Notes what it writes in `symbols`, if given.
    #[inline(always)]
    pub fn new(
        protocol: &'a Protocol,
        model: &'a Model,
        at: TickTime,
        reference_age: u16,
        symbols: Option<&'a mut Vec<FramingSymbol>>,
    ) -> Self {
        let tables = model.framing.each_ref().map(|coding| &coding.table.encoder);
        Self {
            protocol,
            tables,
            at,
            reference_age,
            state: FramingState::new(reference_age),
            has_header: false,
            symbols,
        }
    }

    #[inline(always)]
    fn note(&mut self, table: usize, symbol: u8) {
        if let Some(symbols) = &mut self.symbols {
            crate::bits::rarely();
            symbols.push(FramingSymbol { table, symbol });
        }
    }

    #[inline(always)]
    fn write_marker(&mut self, symbol: u8, writer: &mut BitWriter<'_>) {
        self.tables[LEADS].put(writer, symbol);
        self.note(LEADS, symbol);
    }

    #[inline(always)]
    fn write_gap(&mut self, entity: u32, has_header: bool, writer: &mut BitWriter<'_>) {
        let gap = Token::of(entity - self.state.next_entity, GAP_PRECISION);
        let symbol = 2 * gap.symbol + u8::from(has_header);
        self.tables[LEADS].put_with(writer, symbol, gap.raw, gap.raw_bits);
        self.note(LEADS, symbol);
        self.state.next_entity = entity + 1;
    }

    /// Says that a mover has no record. The bodies of the movers before it follow.
    #[inline(always)]
    pub fn write_absence(&mut self, mover: u32, writer: &mut BitWriter<'_>) {
        self.write_gap(mover, false, writer);
    }

    /// Starts a run. The bodies of the remaining movers follow, and after them nothing is implied.
    pub fn write_run(&mut self, is_past: bool, writer: &mut BitWriter<'_>) {
        self.write_marker(if is_past { PAST_RUN } else { PRESENT_RUN }, writer);
        self.state.next_entity = 0;
        self.state.is_past = is_past;
    }

    /// The bodies of the remaining movers follow.
    #[inline(always)]
    pub fn write_end(&mut self, end: End, writer: &mut BitWriter<'_>) {
        self.write_marker(END + end as u8, writer);
    }

    /// A version's time less what its age implies, if a correction could follow it.
    #[inline(always)]
    fn correction(&self, record: &FramedRecord) -> Option<Micros> {
        let RecordHeader { age, content } = record.header;
        let is_dated = age != 0 && matches!(content, RecordContent::Version { .. });
        is_dated.then(|| record.time.wrapping_sub(self.at.extrapolate(self.at.tick - u64::from(age))))
    }

    /// Names a record of this run. The bodies of the movers before it follow, and then its header.
    #[inline(always)]
    pub fn write_lead(&mut self, record: &FramedRecord, of_mover: bool, writer: &mut BitWriter<'_>) {
        if !self.state.is_uneven && self.correction(record).is_some_and(|correction| correction != 0) {
            self.state.is_uneven = true;
            self.write_marker(UNEVEN, writer);
        }
        self.has_header =
            of_mover || std::mem::replace(&mut self.state.header, record.header) != record.header;
        self.write_gap(record.entity, self.has_header, writer);
    }

    /// Writes what the last lead left to say of its record. The body follows.
    #[inline(always)]
    pub fn write_header(&mut self, record: &FramedRecord, of_mover: bool, writer: &mut BitWriter<'_>) {
        if self.has_header {
            let table = if of_mover { MOVER_HEADERS } else { HEADERS };
            let spelled = record.header.spell(self.reference_age);
            record.header.write(&spelled, self.protocol, self.tables[table], writer);
            self.note(table, spelled.symbol);
        }
        if self.state.is_uneven
            && let Some(correction) = self.correction(record)
            && self.state.take_correction(record.header.age)
        {
            writer.signed(correction);
        }
    }

    /// Frames a record in any order, in a datagram that implies nothing.
    #[inline(always)]
    pub fn write_anywhere(&mut self, record: &FramedRecord, writer: &mut BitWriter<'_>) {
        if record.entity < self.state.next_entity || record.is_past != self.state.is_past {
            self.write_run(record.is_past, writer);
        }
        self.write_lead(record, false, writer);
        self.write_header(record, false, writer);
    }
}

/// A lead that has been read.
#[derive(Clone, Copy)]
struct Lead {
    /// Above all entities, for a marker.
    entity: u32,
    symbol: u8,
}

pub struct FramingReader<'a> {
    protocol: &'a Protocol,
    tables: [&'a Decoder; FRAMING_TABLES],
    at: TickTime,
    reference_age: u16,
    state: FramingState,
    corrections: [Micros; CORRECTIONS],
    /// Those of the reference that have not been passed.
    implied: &'a [u32],
    /// The lead that waits for the movers before it.
    lead: Option<Lead>,
}

impl<'a> FramingReader<'a> {
    #[inline(always)]
    pub fn new(
        protocol: &'a Protocol,
        model: &'a Model,
        at: TickTime,
        reference_age: u16,
        implied: &'a [u32],
    ) -> Self {
        let tables = model.framing.each_ref().map(|coding| &coding.table.decoder);
        let state = FramingState::new(reference_age);
        Self {
            protocol,
            tables,
            at,
            reference_age,
            state,
            corrections: [0; CORRECTIONS],
            implied,
            lead: None,
        }
    }

    /// The next record, whose body the caller must read; or the end.
    #[inline(always)]
    pub fn read(&mut self, reader: &mut BitReader<'_>) -> Parsed<Result<FramedRecord, End>> {
        loop {
            let lead = match self.lead {
                Some(lead) => lead,
                None => self.read_lead(reader)?,
            };
            let mut of_mover = false;
            if let Some((&entity, rest)) = self.implied.split_first()
                && entity <= lead.entity
            {
                self.implied = rest;
                if entity < lead.entity {
                    self.lead = Some(lead);
                    let header = RecordHeader::usual(self.reference_age);
                    return Ok(Ok(FramedRecord { entity, header, is_past: false, time: self.at.time }));
                }
                of_mover = true;
            }
            self.lead = None;
            match lead.symbol {
                ..END if of_mover && lead.symbol & 1 == 0 => {}
                ..END => return self.read_named(lead, of_mover, reader).map(Ok),
                PRESENT_RUN | PAST_RUN => {
                    self.state.next_entity = 0;
                    self.state.is_past = lead.symbol == PAST_RUN;
                }
                symbol => {
                    let end = [End::Complete, End::Deferred, End::MoreParts].get(usize::from(symbol - END));
                    return reader.check().and(end.map(|&end| Err(end)).ok_or(Malformed));
                }
            }
        }
    }

    #[inline(always)]
    fn read_lead(&mut self, reader: &mut BitReader<'_>) -> Parsed<Lead> {
        loop {
            reader.check()?;
            let bits = reader.peek();
            let (symbol, length) = self.tables[LEADS].symbol(bits);
            if symbol < END {
                let (gap, used) = untoken(symbol / 2, GAP_PRECISION, bits >> length);
                reader.skip(length + used);
                let entity = self.state.next_entity + gap;
                self.state.next_entity = entity + 1;
                return require(entity < self.protocol.rules.max_entities).map(|()| Lead { entity, symbol });
            }
            reader.skip(length);
            if symbol != UNEVEN {
                return Ok(Lead { entity: u32::MAX, symbol });
            }
            self.state.is_uneven = true;
        }
    }

    #[inline(always)]
    fn read_named(&mut self, lead: Lead, of_mover: bool, reader: &mut BitReader<'_>) -> Parsed<FramedRecord> {
        let mut header = self.state.header;
        if lead.symbol & 1 == 1 {
            let symbol = self.tables[if of_mover { MOVER_HEADERS } else { HEADERS }].take(reader);
            header = RecordHeader::read(symbol, self.reference_age, self.protocol, reader)?;
            if !of_mover {
                self.state.header = header;
            }
        }
        require(u64::from(header.age) < self.at.tick)?;
        let mut time = self.at.extrapolate(self.at.tick - u64::from(header.age));
        if self.state.is_uneven && header.age != 0 && matches!(header.content, RecordContent::Version { .. })
        {
            let correction = &mut self.corrections[usize::from(header.age) % CORRECTIONS];
            if self.state.take_correction(header.age) {
                *correction = reader.signed();
            }
            time = time.wrapping_add(*correction);
        }
        Ok(FramedRecord { entity: lead.entity, header, is_past: self.state.is_past, time })
    }
}

impl Protocol {
    /// The model that serves until one is learnt.
    pub fn builtin_model(&self) -> Model {
        let lead = |symbol: usize| match symbol as u8 {
            0 => 4096,
            END => 1536,
            symbol if symbol < END => 4096 / (4 + u32::from(symbol / 2).pow(2) / 4 + u32::from(symbol)),
            symbol => 64 * u32::from(symbol <= UNEVEN),
        };
        let leads: [u32; SYMBOLS] = std::array::from_fn(lead);
        let weights = [leads, record::builtin_weights(false), record::builtin_weights(true)];
        Model::builtin(&self.codec_layouts, weights.map(|weights| Lengths::fit(&weights, 1)))
    }
}
