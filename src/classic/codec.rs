//! id Tech 3's deltas: entities, players and user commands.

use super::message::{Flags, MessageReader, MessageWriter, put, take};
use super::tables::{MAX_FIELDS, StructKind, StructLayout, Tables, WireField};
use crate::bits::{BitReader, BitWriter, MAX_RUN, low_bits, set_bits, width};
use crate::error::{Result, ensure, error};

/// The original sends a float that is a small whole number in this many bits.
const SMALL_BITS: u32 = 13;
const SMALL_BIAS: i32 = 1 << (SMALL_BITS - 1);
/// The most unchanged fields skipped in one look, so that the flags and the longest value are all in the window.
const LONGEST_GAP: u32 = 9;

/// Codes an engine's structs as id Tech 3 does, bit for bit. States are the structs' bytes.
pub struct Codec {
    tables: Tables,
    pub(super) entity: StructLayout,
    pub(super) player: StructLayout,
    pub(super) command: StructLayout,
    /// Serves as any struct of zeros.
    pub(super) zeros: Vec<u8>,
}

#[inline(always)]
fn word(state: &[u8], offset: usize) -> u32 {
    u32::from_ne_bytes(state[offset..offset + 4].try_into().unwrap_or_default())
}

#[inline(always)]
fn set_word(state: &mut [u8], offset: usize, value: u32) {
    state[offset..offset + 4].copy_from_slice(&value.to_ne_bytes());
}

/// An entity's number, from its state.
#[inline(always)]
pub fn number_of(entity: &[u8]) -> u32 {
    word(entity, 0)
}

impl WireField {
    /// Where an element's bytes lie in a word of this machine.
    fn low_bytes(&self) -> std::ops::Range<usize> {
        if cfg!(target_endian = "big") { 4 - usize::from(self.size)..4 } else { 0..self.size.into() }
    }

    #[inline(always)]
    fn extend(&self, value: u32) -> u32 {
        ((value << self.sign_shift) as i32 >> self.sign_shift) as u32
    }

    #[inline(always)]
    fn put(&self, writer: &mut BitWriter<'_>, flags: Flags, value: u32) {
        if self.bits != 0 {
            return put(writer, flags, value, self.bits.into());
        }
        let float = f32::from_bits(value);
        let biased = (float as i32).wrapping_add(SMALL_BIAS) as u32;
        if biased >> SMALL_BITS == 0 && float as i32 as f32 == float {
            put(writer, flags.then(false), biased, SMALL_BITS);
        } else {
            put(writer, flags.then(true), value, 32);
        }
    }

    #[inline(always)]
    fn take(&self, reader: &mut BitReader<'_>, window: u64) -> u32 {
        let float = u32::from(self.bits == 0);
        reader.skip(float);
        match self.bits {
            0 if window & 1 == 0 => {
                ((take(reader, window >> 1, SMALL_BITS) as i32 - SMALL_BIAS) as f32).to_bits()
            }
            0 | 32 => take(reader, window >> float, 32),
            bits => self.extend(take(reader, window, u32::from(bits) % 32)),
        }
    }
}

/// Which fields differ between two states.
#[derive(Default)]
struct ChangedFields {
    /// A bit for each field.
    masks: [u64; MAX_FIELDS.div_ceil(64)],
    /// The fields up to the last that differs.
    count: u32,
}

#[inline(always)]
fn changes(fields: &[WireField], from: &[u8], to: &[u8]) -> ChangedFields {
    let mut masks = [0; _];
    let mut count = 0;
    for (index, (mask, fields)) in (0..).zip(masks.iter_mut().zip(fields.chunks(64))) {
        let differs = |field: &WireField| word(from, field.offset.into()) != word(to, field.offset.into());
        *mask = fields.iter().rev().fold(0, |mask, field| mask << 1 | u64::from(differs(field)));
        count = if *mask == 0 { count } else { 64 * index + width(*mask) };
    }
    ChangedFields { masks, count }
}

/// `ZERO` gives zero a flag of its own, as entities have.
#[inline(always)]
fn put_fields<const ZERO: bool>(writer: &mut BitWriter<'_>, fields: &[WireField], masks: &[u64], to: &[u8]) {
    let mut next = 0;
    for index in
        masks.iter().enumerate().flat_map(|(block, &mask)| set_bits(mask).map(move |bit| 64 * block + bit))
    {
        let field = &fields[index];
        let mut unchanged = (index - next) as u32;
        next = index + 1;
        // Up to 8 can go with the field's own flags, which leaves room for three of those in `Flags`.
        while unchanged > 8 {
            let run = unchanged.min(MAX_RUN);
            writer.put(0, run);
            unchanged -= run;
        }
        let value = word(to, field.offset.into());
        match ZERO {
            true if value << u32::from(field.bits == 0) == 0 => writer.put(1 << unchanged, unchanged + 2),
            true => field.put(writer, Flags { bits: 3 << unchanged, count: unchanged + 2 }, value),
            false => field.put(writer, Flags { bits: 1 << unchanged, count: unchanged + 1 }, value),
        }
    }
}

#[inline(always)]
fn take_fields<const ZERO: bool>(
    message: &mut MessageReader<'_>,
    fields: &[WireField],
    to: &mut [u8],
) -> Result<()> {
    let mut reader = message.0.clone();
    let window = reader.peek();
    let count = take(&mut reader, window, 8) as usize;
    let Some(fields) = fields.get(..count) else {
        message.0 = reader;
        message.check()?;
        return Err(error!(Format, "a delta counts {count} fields, and there are {}", fields.len()));
    };
    let mut index = 0;
    while index < count {
        let window = reader.peek();
        let unchanged = (window | 1 << LONGEST_GAP).trailing_zeros();
        index += unchanged as usize;
        reader.skip(unchanged);
        let Some(field) = fields.get(index) else { break };
        if unchanged == LONGEST_GAP {
            continue;
        }
        let window = window >> unchanged;
        let flags = 1 + u32::from(ZERO);
        reader.skip(flags);
        let value = if ZERO && window & 2 == 0 { 0 } else { field.take(&mut reader, window >> flags) };
        set_word(to, field.offset.into(), value);
        index += 1;
    }
    // The last run of zeros may have gone on into what follows the fields.
    message.0.skip((reader.position() - message.0.position() - (index - count)) as u32);
    message.check()
}

impl Codec {
    /// Checks the tables.
    pub fn new(tables: &Tables) -> Result<Self> {
        ensure!((1..=16).contains(&tables.number_bits), Schema, "an entity's number has 1 to 16 bits");
        let entity = StructLayout::new(&tables.entity, StructKind::Entity)?;
        let player = StructLayout::new(&tables.player, StructKind::Player)?;
        let command = StructLayout::new(&tables.command, StructKind::Command)?;
        let zeros = vec![0; entity.size.max(player.size).max(command.size)];
        Ok(Self { tables: tables.clone(), entity, player, command, zeros })
    }

    /// The tables that it was made from.
    pub fn tables(&self) -> &Tables {
        &self.tables
    }

    /// The number that ends a list of entities; those of entities are below it.
    #[inline(always)]
    pub fn end_number(&self) -> u32 {
        low_bits(self.tables.number_bits) as u32
    }

    #[inline(always)]
    pub(super) fn checked_number(&self, entity: &[u8]) -> Result<u32> {
        self.entity.check(entity)?;
        self.check_number(number_of(entity))
    }

    #[inline(always)]
    fn check_number(&self, number: u32) -> Result<u32> {
        ensure!(
            number < self.end_number(),
            Value,
            "an entity's number must be below {}, not {number}",
            self.end_number()
        );
        Ok(number)
    }

    /// Writes an entity against `from`, or against zeros. If they are the same it writes nothing, unless `force`.
    pub fn write_entity(
        &self,
        message: &mut MessageWriter,
        from: Option<&[u8]>,
        to: &[u8],
        force: bool,
    ) -> Result<()> {
        let from = from.unwrap_or(&self.zeros);
        let number = self.checked_number(to)?;
        let size = self.entity.size;
        self.entity.check(from)?;
        let from = &from[..size];
        let to = &to[..size];
        let ChangedFields { masks, count } =
            if from == to { Default::default() } else { changes(&self.entity.fields, from, to) };
        if count != 0 || force {
            message.with(
                #[inline(always)]
                |writer| {
                    put(writer, Flags::NONE, number, self.tables.number_bits);
                    if count == 0 {
                        return writer.put(0, 2);
                    }
                    put(writer, Flags { bits: 0b10, count: 2 }, count, 8);
                    put_fields::<true>(
                        writer,
                        &self.entity.fields,
                        &masks[..count.div_ceil(64) as usize],
                        to,
                    );
                },
            );
        }
        Ok(())
    }

    /// Writes that an entity is gone.
    pub fn write_removal(&self, message: &mut MessageWriter, entity: &[u8]) -> Result<()> {
        message.value(self.checked_number(entity)?, self.tables.number_bits);
        message.value(1, 1);
        Ok(())
    }

    /// Reads the number before an entity's delta; `None` at the end of a list.
    #[inline(always)]
    pub fn read_number(&self, message: &mut MessageReader<'_>) -> Result<Option<u32>> {
        let window = message.0.peek();
        let number = take(&mut message.0, window, self.tables.number_bits.min(16));
        message.check().map(|()| Some(number).filter(|&number| number != self.end_number()))
    }

    /// Applies the delta that follows an entity's number to `state`, which holds its base. Returns false for a removal.
    pub fn read_entity(
        &self,
        message: &mut MessageReader<'_>,
        number: u32,
        state: &mut [u8],
    ) -> Result<bool> {
        self.entity.check(state)?;
        self.check_number(number)?;
        let flags = message.0.peek();
        if flags & 1 != 0 {
            message.0.skip(1);
            return message.check().map(|()| false);
        }
        message.0.skip(2);
        set_word(state, 0, number);
        if flags & 2 != 0 {
            take_fields::<true>(message, &self.entity.fields, state)?;
        }
        message.check().map(|()| true)
    }

    /// Writes a player against `from`, or against zeros.
    pub fn write_player(&self, message: &mut MessageWriter, from: Option<&[u8]>, to: &[u8]) -> Result<()> {
        let from = from.unwrap_or(&self.zeros);
        let StructLayout { fields, arrays, .. } = &self.player;
        self.player.check(from).and_then(|()| self.player.check(to))?;
        let ChangedFields { masks, count } = changes(fields, from, to);
        let span = |array: &WireField| {
            usize::from(array.offset)..usize::from(array.offset) + 4 * usize::from(array.count)
        };
        let differs = |array: &WireField| from[span(array)] != to[span(array)];
        message.with(
            #[inline(always)]
            |writer| {
                put(writer, Flags::NONE, count, 8);
                put_fields::<false>(writer, fields, &masks, to);
                let any = arrays.iter().any(differs);
                writer.flag(any);
                for array in arrays.iter().filter(|_| any) {
                    let mask = span(array)
                        .step_by(4)
                        .rev()
                        .fold(0, |mask, at| mask << 1 | u32::from(word(from, at) != word(to, at)));
                    put(
                        writer,
                        Flags::NONE.then(mask != 0),
                        mask,
                        if mask == 0 { 0 } else { array.count.into() },
                    );
                    for index in set_bits(mask.into()) {
                        put(writer, Flags::NONE, word(to, span(array).start + 4 * index), array.bits.into());
                    }
                }
            },
        );
        Ok(())
    }

    /// Applies a player's delta to `state`, which holds its base.
    pub fn read_player(&self, message: &mut MessageReader<'_>, state: &mut [u8]) -> Result<()> {
        self.player.check(state)?;
        take_fields::<false>(message, &self.player.fields, state)?;
        let any = message.0.flag();
        for array in self.player.arrays.iter().filter(|_| any) {
            let mask = if message.0.flag() { message.value(array.count.into())? } else { 0 };
            for index in set_bits(mask.into()) {
                set_word(
                    state,
                    usize::from(array.offset) + 4 * index,
                    array.extend(message.value(array.bits.into())?),
                );
            }
        }
        message.check()
    }

    /// Writes a user command against the one before it in the message, or against zeros.
    pub fn write_command(
        &self,
        message: &mut MessageWriter,
        key: u32,
        from: Option<&[u8]>,
        to: &[u8],
    ) -> Result<()> {
        let from = from.unwrap_or(&self.zeros);
        self.command.check(from).and_then(|()| self.command.check(to))?;
        let value = |state: &[u8], field: &WireField| {
            let bytes = &state[field.offset.into()..][..field.size.into()];
            let mut whole = [0; 4];
            whole[field.low_bytes()].copy_from_slice(bytes);
            u32::from_ne_bytes(whole)
        };
        let time = value(to, &self.command.fields[0]);
        let fields = &self.command.fields[1..];
        let passed = time.wrapping_sub(value(from, &self.command.fields[0]));
        message.value((passed < 256).into(), 1);
        if passed < 256 {
            message.value(passed, 8)
        } else {
            message.value(time, 32)
        }
        let any = fields.iter().any(|field| value(from, field) != value(to, field));
        message.value(any.into(), 1);
        for field in fields.iter().filter(|_| any) {
            let differs = value(from, field) != value(to, field);
            message.value(differs.into(), 1);
            message.value(value(to, field) ^ key ^ time, if differs { field.bits.into() } else { 0 });
        }
        Ok(())
    }

    /// Applies a user command's delta to `state`, which holds the command before it, or zeros.
    pub fn read_command(&self, message: &mut MessageReader<'_>, key: u32, state: &mut [u8]) -> Result<()> {
        self.command.check(state)?;
        let offset = usize::from(self.command.fields[0].offset);
        let time = if message.value(1)? == 1 {
            word(state, offset).wrapping_add(message.value(8)?)
        } else {
            message.value(32)?
        };
        set_word(state, offset, time);
        let any = message.value(1)? == 1;
        for field in self.command.fields[1..].iter().filter(|_| any) {
            if message.value(1)? == 1 {
                let value = field.extend(
                    (message.value(field.bits.into())? ^ key ^ time) & low_bits(field.bits.into()) as u32,
                );
                // A move has no -128, so that it can be negated.
                let value = if field.size == 1 && value as i32 == -128 { -127i32 as u32 } else { value };
                state[field.offset.into()..][..field.size.into()]
                    .copy_from_slice(&value.to_ne_bytes()[field.low_bytes()]);
            }
        }
        Ok(())
    }
}
