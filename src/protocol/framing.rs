//! Which entity each record of a snapshot is for.
//!
//! The *movers* of the reference datagram are implied: each has the usual record, and nothing but its body is sent.
//! A *lead* names every other record by its gap from the last one named, and every mover that has another header or no
//! record. Named records rise in entity order, in one or more runs. The implied bodies follow the first run.
//! Records that are coded against another entity have a run of their own after that, so that their sources come first.

use super::prepared::Protocol;
use super::record::{self, End, RecordHeader};
use super::timeline::TickTime;
use crate::bits::{BitReader, BitWriter, unzigzag, zigzag};
use crate::delta::{FRAMING_TABLES, Form, Model, Token, untoken};
use crate::entity_set::bit_of;
use crate::error::{Malformed, Parsed, require};
use crate::huffman::{Decoder, Encoder, Lengths, MAX_CODE_BITS, SYMBOLS};
use crate::time::Micros;

/// What a record's framing may take. It decides which types fit a datagram, so it must never rise.
pub const MAX_FRAMING_BITS: usize = 253;
pub const MAX_END_BITS: usize = MAX_CODE_BITS as usize;

// Two markers, a lead with its gap, a header with an age and a source or another age, and a time correction.
static_assertions::const_assert!(5 * MAX_CODE_BITS as usize + 20 + 31 + 20 + 92 <= MAX_FRAMING_BITS);

/// The model's framing tables.
const LEADS: usize = 0;
const HEADERS: usize = 1;
const MOVER_HEADERS: usize = 2;
/// A source of the record's own kind is named by its distance, and any other by its number.
const SIBLINGS: usize = 3;
const SOURCES: usize = 4;
const SOURCE_PRECISION: u32 = 3;

/// A gap's symbol keeps its leading one and this many bits after it.
const GAP_PRECISION: u32 = 1;
/// Two for each of an entity number's 22 bits.
const GAP_CLASSES: u8 = 44;
/// The lead symbols that name no entity: the three kinds of end, two that start a run, and one that turns corrections on.
const END: u8 = 2 * GAP_CLASSES;
const PRESENT_RUN: u8 = END + 3;
const PAST_RUN: u8 = END + 4;
const UNEVEN: u8 = END + 5;
/// Each lead from this one on begins a typed effect.
pub(super) const FIRST_EFFECT_LEAD: u8 = 128;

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
    /// The entity that it is coded against, if its header says so.
    pub source: u32,
}

/// A datagram's movers among the 64 entities from `64 * word` on.
#[derive(Clone, Copy)]
pub struct MoverWord {
    pub word: u32,
    pub movers: u64,
    /// Those that no lead named.
    pub implied: u64,
    /// Those whose records were usual. The client has their change from an earlier tick.
    pub steady: u64,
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
    /// No record up to this age needs a correction, or is followed by one.
    even_age: u16,
    /// Put back a copy of it when the bits are rewound.
    pub state: FramingState,
    symbols: Option<&'a mut Vec<FramingSymbol>>,
}

impl<'a> FramingWriter<'a> {
    /// The last `even_age` ticks up to `at` were as long as it. Notes what it writes in `symbols`, if given.
    #[inline(always)]
    pub fn new(
        protocol: &'a Protocol,
        model: &'a Model,
        at: TickTime,
        reference_age: u16,
        even_age: u16,
        symbols: Option<&'a mut Vec<FramingSymbol>>,
    ) -> Self {
        let tables = model.framing.each_ref().map(|coding| &coding.table.encoder);
        Self {
            protocol,
            tables,
            at,
            reference_age,
            even_age,
            state: FramingState::new(reference_age),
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
    pub(super) fn write_marker(&mut self, symbol: u8, writer: &mut BitWriter<'_>) {
        self.tables[LEADS].put(writer, symbol);
        self.note(LEADS, symbol);
    }

    /// The bits of the lead that names an entity, and their number.
    #[inline(always)]
    fn lead(&mut self, entity: u32, has_header: bool) -> (u64, u32) {
        let gap = Token::of(entity - self.state.next_entity, GAP_PRECISION);
        let symbol = 2 * gap.symbol + u8::from(has_header);
        self.note(LEADS, symbol);
        self.state.next_entity = entity + 1;
        let (code, length) = self.tables[LEADS].code(symbol);
        (code | u64::from(gap.raw) << length, length + gap.raw_bits)
    }

    /// The header of a record that a mover implies.
    #[inline(always)]
    pub fn usual_header(&self) -> RecordHeader {
        RecordHeader::usual(self.reference_age)
    }

    /// Says that a mover has no record.
    #[inline(always)]
    pub fn write_absence(&mut self, mover: u32, writer: &mut BitWriter<'_>) {
        let (bits, count) = self.lead(mover, false);
        writer.put(bits, count);
    }

    /// Ends a run, and starts another.
    pub fn write_run(&mut self, is_past: bool, writer: &mut BitWriter<'_>) {
        self.write_marker(if is_past { PAST_RUN } else { PRESENT_RUN }, writer);
        self.state.next_entity = 0;
        self.state.is_past = is_past;
    }

    /// Ends the last run.
    #[inline(always)]
    pub fn write_end(&mut self, end: End, writer: &mut BitWriter<'_>) {
        self.write_marker(END + end as u8, writer);
    }

    /// Names a record of this run. Its body follows.
    #[inline(always)]
    pub fn write(&mut self, record: &FramedRecord, of_mover: bool, writer: &mut BitWriter<'_>) {
        let header = record.header;
        let correction =
            if header.age() > self.even_age { self.begin_correction(record, writer) } else { None };
        if of_mover || std::mem::replace(&mut self.state.header, header) != header {
            let (bits, count) = self.lead(record.entity, true);
            let table = if of_mover { MOVER_HEADERS } else { HEADERS };
            let spelled = header.spell(self.reference_age);
            let (code, length) = self.tables[table].code(spelled.symbol);
            writer.put(bits | code << count, count + length);
            header.write(&spelled, self.protocol, writer);
            self.note(table, spelled.symbol);
        } else {
            let (bits, count) = self.lead(record.entity, false);
            writer.put(bits, count);
        }
        if let Some(correction) = correction {
            writer.signed(correction);
        }
    }

    /// Names the source of the record that was just named.
    #[inline(always)]
    pub fn write_source(&mut self, record: &FramedRecord, writer: &mut BitWriter<'_>) {
        let (table, number) = match record.header.form() {
            Form::Succeeded => (SIBLINGS, zigzag(i64::from(record.entity) - i64::from(record.source)) as u32),
            _ => (SOURCES, record.source),
        };
        let token = Token::of(number, SOURCE_PRECISION);
        self.tables[table].put_with(writer, token.symbol, token.raw, token.raw_bits);
        self.note(table, token.symbol);
    }

    /// Turns corrections on if the record needs one. Returns the one that follows its header, if any does.
    #[inline(always)]
    fn begin_correction(&mut self, record: &FramedRecord, writer: &mut BitWriter<'_>) -> Option<Micros> {
        let age = record.header.age();
        // The version's time less what its age implies.
        let correction = record.time.wrapping_sub(self.at.extrapolate(self.at.tick - u64::from(age)));
        if !record.header.is_version() {
            return None;
        }
        if correction != 0 && !std::mem::replace(&mut self.state.is_uneven, true) {
            self.write_marker(UNEVEN, writer);
            self.even_age = 0;
        }
        (self.state.is_uneven && self.state.take_correction(age)).then_some(correction)
    }

    /// Names a record in any order, once nothing is implied.
    #[inline(always)]
    pub fn write_anywhere(&mut self, record: &FramedRecord, writer: &mut BitWriter<'_>) {
        if record.entity < self.state.next_entity || record.is_past != self.state.is_past {
            self.write_run(record.is_past, writer);
        }
        self.write(record, false, writer);
    }
}

/// What a lead stands for.
pub enum Framed {
    /// Its body follows.
    Record(FramedRecord),
    /// The end of a run, and of the datagram if it says so.
    Marker(Option<End>),
    /// The lead of a typed effect, which leaves the run as it is.
    Effect(u8),
}

pub struct FramingReader<'a> {
    protocol: &'a Protocol,
    tables: [&'a Decoder; FRAMING_TABLES],
    at: TickTime,
    reference_age: u16,
    state: FramingState,
    corrections: [Micros; CORRECTIONS],
    /// The reference's movers that the leads have not passed; `None` after the first run.
    ahead: Option<&'a [MoverWord]>,
    movers: &'a mut Vec<MoverWord>,
}

impl<'a> FramingReader<'a> {
    /// Fills the empty list `movers` with the datagram's, given those of its `reference`.
    #[inline(always)]
    pub fn new(
        protocol: &'a Protocol,
        model: &'a Model,
        at: TickTime,
        reference_age: u16,
        reference: &'a [MoverWord],
        movers: &'a mut Vec<MoverWord>,
    ) -> Self {
        let tables = model.framing.each_ref().map(|coding| &coding.table.decoder);
        let state = FramingState::new(reference_age);
        let corrections = [0; CORRECTIONS];
        Self { protocol, tables, at, reference_age, state, corrections, ahead: Some(reference), movers }
    }

    /// Takes the reference's movers up to this word for the datagram's, until a lead says otherwise.
    #[inline(always)]
    fn pass_movers(&mut self, word: u32) {
        while let Some([next, rest @ ..]) = self.ahead
            && next.word <= word
        {
            if next.movers != 0 {
                self.movers.push(MoverWord { implied: next.movers, steady: next.movers, ..*next });
            }
            self.ahead = Some(rest);
        }
    }

    /// After the first marker, the movers whose bodies follow it.
    #[inline(always)]
    pub fn take_implied(&mut self) -> Option<&[MoverWord]> {
        self.pass_movers(u32::MAX);
        self.ahead.take().map(|_| &self.movers[..])
    }

    /// Notes that a lead names this entity. Returns whether it is one of the reference's movers.
    #[inline(always)]
    fn name(&mut self, entity: u32) -> bool {
        self.pass_movers(entity / 64);
        let Some(last) = self.movers.last_mut().filter(|last| last.word == entity / 64) else { return false };
        let is_mover = last.implied & bit_of(entity) != 0 && self.ahead.is_some();
        if is_mover {
            last.implied &= !bit_of(entity);
            last.movers &= !bit_of(entity);
            last.steady &= !bit_of(entity);
        }
        is_mover
    }

    #[inline(always)]
    pub fn read(&mut self, reader: &mut BitReader<'_>) -> Parsed<Framed> {
        loop {
            reader.check()?;
            let bits = reader.peek();
            let (symbol, length) = self.tables[LEADS].symbol(bits);
            if symbol < END {
                let (gap, used) = untoken(symbol / 2, GAP_PRECISION, bits >> length);
                reader.skip(length + used);
                let entity = self.state.next_entity + gap;
                self.state.next_entity = entity + 1;
                require(entity < self.protocol.rules.max_entities)?;
                let of_mover = self.name(entity);
                let has_header = symbol & 1 == 1;
                if has_header || !of_mover {
                    return self.read_named(entity, has_header, of_mover, reader).map(Framed::Record);
                }
                continue;
            }
            reader.skip(length);
            match symbol {
                UNEVEN => self.state.is_uneven = true,
                FIRST_EFFECT_LEAD.. => return Ok(Framed::Effect(symbol)),
                PRESENT_RUN | PAST_RUN => {
                    self.state.next_entity = 0;
                    self.state.is_past = symbol == PAST_RUN;
                    return Ok(Framed::Marker(None));
                }
                _ => {
                    let end = [End::Complete, End::Deferred, End::MoreParts].get(usize::from(symbol - END));
                    return end.map(|&end| Framed::Marker(Some(end))).ok_or(Malformed);
                }
            }
        }
    }

    #[inline(always)]
    fn read_named(
        &mut self,
        entity: u32,
        has_header: bool,
        of_mover: bool,
        reader: &mut BitReader<'_>,
    ) -> Parsed<FramedRecord> {
        let mut header = self.state.header;
        if has_header {
            let symbol = self.tables[if of_mover { MOVER_HEADERS } else { HEADERS }].take(reader);
            header = RecordHeader::read(symbol, self.reference_age, self.protocol, reader)?;
            if !of_mover {
                self.state.header = header;
            }
        }
        if header.is_mover() && self.ahead.is_some() {
            add_mover(self.movers, entity, header == RecordHeader::usual(self.reference_age));
        }
        let age = header.age();
        require(u64::from(age) < self.at.tick)?;
        let mut time = self.at.extrapolate(self.at.tick - u64::from(age));
        if self.state.is_uneven && age != 0 && header.is_version() {
            let correction = &mut self.corrections[usize::from(age) % CORRECTIONS];
            if self.state.take_correction(age) {
                *correction = reader.signed();
            }
            time = time.wrapping_add(*correction);
        }
        let source = if header.has_source() { self.read_source(entity, header, reader) } else { 0 };
        Ok(FramedRecord { entity, header, is_past: self.state.is_past, time, source })
    }

    #[inline(always)]
    fn read_source(&self, entity: u32, header: RecordHeader, reader: &mut BitReader<'_>) -> u32 {
        let is_sibling = header.form() == Form::Succeeded;
        let symbol = self.tables[if is_sibling { SIBLINGS } else { SOURCES }].take(reader);
        let (number, used) = untoken(symbol, SOURCE_PRECISION, reader.peek());
        reader.skip(used);
        if is_sibling { entity.wrapping_sub(unzigzag(number.into()) as u32) } else { number }
    }
}

/// Adds a mover that is in the list's last word, or past it.
#[inline(always)]
pub fn add_mover(movers: &mut Vec<MoverWord>, entity: u32, is_steady: bool) {
    let steady = u64::from(is_steady) << (entity % 64);
    match movers.last_mut().filter(|last| last.word == entity / 64) {
        Some(last) => {
            last.movers |= bit_of(entity);
            last.steady |= steady;
        }
        None => movers.push(MoverWord { word: entity / 64, movers: bit_of(entity), implied: 0, steady }),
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
        let numbers = |symbol: usize| 4096 / (16 + symbol as u32) * u32::from(symbol < 64);
        let numbers: [u32; SYMBOLS] = std::array::from_fn(numbers);
        let weights =
            [leads, record::builtin_weights(false), record::builtin_weights(true), numbers, numbers];
        Model::builtin(&self.codec_layouts, weights.map(|weights| Lengths::fit(&weights, 1)))
    }
}
