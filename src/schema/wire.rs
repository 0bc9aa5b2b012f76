//! A schema as bytes, for connections and files.

use super::field::{Field, Lerp, Overflow, Type};
use super::layout::{Layout, TypeRole};
use super::scalar::Scalar;
use super::state::{MAX_FIELDS, MAX_WORDS, OWN_WORDS};
use super::types::{Schema, check_word_count};
use super::validate::{MAX_NAME, MAX_TYPES, check_type, check_types};
use crate::bits::{BitReader, BitWriter, to_bytes};
use crate::error::{Malformed, Parsed, Result, error, require};

/// Stands before a field's scalar, none of which has this number, and says that properties follow.
const EXTENDED: u32 = 0;

/// The codes of what a field can have beyond version 1. A new one takes the next number.
mod property {
    pub const END: u64 = 0;
    pub const RATE_SCALE: u64 = 1;
    pub const CLOCK: u64 = 2;
    pub const EITHER_SIGN: u64 = 3;
}

impl Schema {
    pub fn to_bytes(&self) -> Vec<u8> {
        to_bytes(|writer| {
            writer.number(self.entities.len() as u64);
            for layout in self.all() {
                write_layout(writer, layout);
            }
        })
    }

    /// Reads and validates a peer's schema. Its fields get the offsets that a C compiler would give them.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let mut reader = BitReader::new(bytes);
        let mut read_all = || -> Parsed<Vec<_>> {
            let count = reader.number_to(MAX_TYPES)?;
            let types = (0..=count).map(|_| read_type(&mut reader)).collect::<Parsed<_>>()?;
            reader.finish().map(|()| types)
        };
        let damaged = || error!(Format, "the schema is damaged");
        let (mut types, mut defaults): (Vec<_>, Vec<_>) =
            read_all().map_err(|_| damaged())?.into_iter().unzip();
        let (command, command_defaults) = types.pop().zip(defaults.pop()).ok_or_else(damaged)?;
        // Before the checks, whose time grows with the square of a type's fields.
        check_word_count(defaults.iter().chain([&command_defaults]).map(Vec::len).sum())?;
        check_types(&types)?;
        check_type(&command)?;
        let lay_out = |declared: &Type, defaults: &[u32], role| {
            let mut layout = Layout::new(declared, role);
            for (word_index, &word) in (OWN_WORDS..layout.word_info.len()).zip(defaults) {
                layout.defaults[word_index] = layout.word_info[word_index].range.wrap(word);
            }
            layout
        };
        Self::of_layouts(
            types
                .iter()
                .zip(&defaults)
                .map(|(declared, words)| lay_out(declared, words, TypeRole::Entity))
                .collect(),
            lay_out(&command, &command_defaults, TypeRole::Command),
        )
    }
}

fn write_name(writer: &mut BitWriter<'_>, name: &str) {
    writer.put(name.len() as u64, 6);
    writer.bytes(name.as_bytes());
}

fn read_name(reader: &mut BitReader<'_>) -> Parsed<String> {
    const { assert!(MAX_NAME == 63) };
    let mut bytes = Vec::new();
    let length = reader.take(6) as usize;
    reader.bytes(length, &mut bytes)?;
    String::from_utf8(bytes).map_err(|_| Malformed)
}

fn write_layout(writer: &mut BitWriter<'_>, layout: &Layout) {
    write_name(writer, layout.name());
    writer.number(layout.declared.send_interval.into());
    writer.number(layout.declared.fields.len() as u64);
    for (field, first_word) in layout.fields() {
        write_name(writer, &field.name);
        write_name(writer, field.rate.as_deref().unwrap_or_default());
        write_properties(writer, field);
        let choices = [field.scalar as u32, field.lerp as u32, field.overflow as u32];
        for number in choices.into_iter().chain([field.count as u32, field.bits, field.time_unit]) {
            writer.number(number.into());
        }
        writer.number(field.step.to_bits());
        writer.number(field.grid.to_bits());
        writer.flag(field.private);
        writer.flag(field.kind);
        for &word in &layout.defaults[first_word..][..field.word_count()] {
            writer.number(word.into());
        }
    }
}

/// Writes nothing for a field that version 1 could declare: a model holds the digest of its schema's bytes.
fn write_properties(writer: &mut BitWriter<'_>, field: &Field) {
    let properties = [
        (field.rate_scale != 1.0).then_some((property::RATE_SCALE, field.rate_scale.to_bits())),
        field.clock.then_some((property::CLOCK, 1)),
        field.either_sign.then_some((property::EITHER_SIGN, 1)),
    ];
    if properties.iter().all(Option::is_none) {
        return;
    }
    writer.number(EXTENDED.into());
    for (code, value) in properties.into_iter().flatten() {
        writer.number(code);
        writer.number(value);
    }
    writer.number(property::END);
}

/// Takes only what [`write_properties`] writes: at least one, in rising order, and none with its default value.
fn read_properties(reader: &mut BitReader<'_>, field: &mut Field) -> Parsed<()> {
    let mut last = property::END;
    loop {
        let code = reader.number();
        if code == property::END {
            return require(last != property::END);
        }
        require(code > last)?;
        last = code;
        match (code, reader.number()) {
            (property::RATE_SCALE, bits) if bits != 1f64.to_bits() => field.rate_scale = f64::from_bits(bits),
            (property::CLOCK, 1) => field.clock = true,
            (property::EITHER_SIGN, 1) => field.either_sign = true,
            _ => return Err(Malformed),
        }
    }
}

fn read_type(reader: &mut BitReader<'_>) -> Parsed<(Type, Vec<u32>)> {
    let mut declared = Type::new(&read_name(reader)?, 0, Vec::new());
    declared.send_interval = read_u32(reader)?;
    let mut defaults = Vec::new();
    for _ in 0..reader.number_to(MAX_FIELDS)? {
        let field = read_field(reader, declared.size)?;
        declared.size = field.span().end;
        require(defaults.len() + field.word_count() <= 2 * MAX_WORDS)?;
        for _ in 0..field.word_count() {
            defaults.push(read_u32(reader)?);
        }
        reader.check()?;
        declared.fields.push(field);
    }
    let alignment = declared.fields.iter().map(|field| field.scalar.size()).max().unwrap_or(1);
    declared.size = declared.size.max(1).next_multiple_of(alignment);
    Ok((declared, defaults))
}

fn read_field(reader: &mut BitReader<'_>, after: usize) -> Parsed<Field> {
    let name = read_name(reader)?;
    let rate = read_name(reader)?;
    let mut field = Field::new(&name, 0, Scalar::U8, 0);
    let mut scalar = read_u32(reader)?;
    if scalar == EXTENDED {
        read_properties(reader, &mut field)?;
        scalar = read_u32(reader)?;
    }
    field.scalar = Scalar::from_number(scalar).ok_or(Malformed)?;
    field.offset = after.next_multiple_of(field.scalar.size());
    field.rate = (!rate.is_empty()).then_some(rate);
    field.lerp = Lerp::from_number(read_u32(reader)?).ok_or(Malformed)?;
    field.overflow = [Overflow::Refuse, Overflow::Wrap, Overflow::Clamp][reader.number_to(2)?];
    field.count = reader.number_to(4 * MAX_WORDS)?;
    field.bits = reader.number_to(64)? as u32;
    field.time_unit = read_u32(reader)?;
    field.step = f64::from_bits(reader.number());
    field.grid = f64::from_bits(reader.number());
    field.private = reader.flag();
    field.kind = reader.flag();
    Ok(field)
}

fn read_u32(reader: &mut BitReader<'_>) -> Parsed<u32> {
    u32::try_from(reader.number()).map_err(|_| Malformed)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A schema whose command has a time with these numbers before its scalar.
    fn time_after(numbers: &[u64]) -> Vec<u8> {
        to_bytes(|writer| {
            writer.number(0);
            write_name(writer, "input");
            writer.number(1);
            writer.number(1);
            write_name(writer, "time");
            write_name(writer, "");
            for &number in numbers.iter().chain(&[Scalar::I32 as u64, 0, 0, 1, 0, 1000, 0, 0]) {
                writer.number(number);
            }
            writer.put(0, 2);
            writer.number(0);
        })
    }

    #[test]
    fn properties_are_written_only_when_used() {
        for (clock, numbers) in [(false, &[][..]), (true, &[0, 2, 1, 0])] {
            let mut time = Field::new("time", 0, Scalar::I32, 1);
            time.time_unit = 1000;
            time.clock = clock;
            let schema = Schema::new(&[], Some(&Type::new("input", 4, vec![time.clone()]))).unwrap();
            assert_eq!(schema.to_bytes(), time_after(numbers));
            assert_eq!(Schema::from_bytes(&time_after(numbers)).unwrap().command.declared.fields, [time]);
        }
    }

    #[test]
    fn malformed_properties_are_refused() {
        let cases: [(&str, &[u64]); 9] = [
            ("none", &[0, 0]),
            ("unknown", &[0, 99, 1, 0]),
            ("repeated", &[0, 2, 1, 2, 1, 0]),
            ("out of order", &[0, 2, 1, 1, 2f64.to_bits(), 0]),
            ("a flag of 0", &[0, 2, 0, 0]),
            ("a flag of 2", &[0, 2, 2, 0]),
            ("the default scale", &[0, 1, 1f64.to_bits(), 0]),
            ("two lists", &[0, 2, 1, 0, 0, 3, 1, 0]),
            ("no end", &[0, 2, 1]),
        ];
        for (case, numbers) in cases {
            let error = Schema::from_bytes(&time_after(numbers)).expect_err(case);
            assert!(error.to_string().contains("damaged"), "{case}: {error}");
        }
        let whole = time_after(&[0, 2, 1, 0]);
        assert!((0..whole.len()).all(|length| Schema::from_bytes(&whole[..length]).is_err()));
        let unsuited = Schema::from_bytes(&time_after(&[0, 1, 2f64.to_bits(), 0])).unwrap_err();
        assert!(unsuited.to_string().contains("rate_scale"), "{unsuited}");
    }
}
