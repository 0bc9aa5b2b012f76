//! The checks on a field table, the same for an engine's own and for one that a server sent.

use super::field::{Field, Lerp, Overflow, Type};
use super::scalar::Class;
use super::state::{MAX_FIELDS, MAX_WORDS, OWN_WORDS};
use crate::error::{Error, Result, ensure, error};

/// A name's length is sent in 6 bits.
pub const MAX_NAME: usize = 63;
/// A record names its type in at most 8 bits.
pub const MAX_TYPES: usize = 256;
pub const MAX_STRUCT_SIZE: usize = 1 << 24;
pub const MAX_SEND_INTERVAL: u32 = 255;
/// The most words that the fields of a spawn key hold.
pub const MAX_KEY_WORDS: usize = 4;
pub const MAX_CIRCLES: u32 = 8;
/// Enough for a position's velocity, acceleration and jerk. The bound also ends the walk round a cycle.
const MAX_RATE_CHAIN: usize = 3;

pub fn check_types(types: &[Type]) -> Result<()> {
    ensure!(types.len() <= MAX_TYPES, Schema, "{} entity types; the limit is {MAX_TYPES}", types.len());
    for (index, declared) in types.iter().enumerate() {
        let repeated = types[..index].iter().any(|earlier| earlier.name == declared.name);
        ensure!(!repeated, Schema, "type '{}': another type has this name", declared.name.escape_debug());
    }
    types.iter().try_for_each(check_type)
}

pub fn check_type(declared: &Type) -> Result<()> {
    let name = declared.name.escape_debug();
    let plain = check_whole(declared).and_then(|()| declared.plain());
    let declared = &*plain.map_err(|error| error.within(format_args!("type '{name}'")))?;
    let within = |field: &Field, error: Error| {
        error.within(format_args!("type '{name}', field '{}'", field.name.escape_debug()))
    };
    let mut words = OWN_WORDS;
    for field in &declared.fields {
        check_field(field, declared.size).map_err(|error| within(field, error))?;
        words += field.word_count();
        if words > MAX_WORDS {
            return Err(within(field, error!(Schema, "the type is too large: over {MAX_WORDS} values")));
        }
    }
    let count = declared.fields.len();
    ensure!(count <= MAX_FIELDS, Schema, "type '{name}': the type is too large: over {MAX_FIELDS} fields");
    let key_words: usize =
        declared.fields.iter().filter(|field| field.spawn_key).map(Field::word_count).sum();
    ensure!(
        key_words <= MAX_KEY_WORDS,
        Schema,
        "type '{name}': a spawn key has at most {MAX_KEY_WORDS} values"
    );
    for (index, field) in declared.fields.iter().enumerate() {
        check_neighbours(field, &declared.fields[..index])
            .and_then(|()| check_private_clock(field, &declared.fields))
            .and_then(|()| rate_depth(field, &declared.fields))
            .map_err(|error| within(field, error))?;
    }
    Ok(())
}

fn check_name(name: &str) -> Result<()> {
    ensure!((1..=MAX_NAME).contains(&name.len()), Schema, "a name has 1 to {MAX_NAME} bytes");
    ensure!(!name.contains(char::is_control), Schema, "a name has no control characters");
    Ok(())
}

fn check_whole(declared: &Type) -> Result<()> {
    check_name(&declared.name)?;
    let size = declared.size;
    ensure!((1..=MAX_STRUCT_SIZE).contains(&size), Schema, "its size is {size}, not 1 to {MAX_STRUCT_SIZE}");
    let defaults = declared.defaults.as_ref().map_or(size, Vec::len);
    ensure!(defaults == size, Schema, "its defaults have {defaults} bytes, not {size}");
    ensure!((1e-3..=1e3).contains(&declared.priority), Schema, "priority must be 0.001 to 1000");
    let interval = declared.send_interval;
    ensure!(
        (1..=MAX_SEND_INTERVAL).contains(&interval),
        Schema,
        "send_interval must be 1 to {MAX_SEND_INTERVAL}"
    );
    Ok(())
}

fn check_field(field: &Field, size: usize) -> Result<()> {
    let scalar = field.scalar;
    check_name(&field.name)?;
    ensure!(field.count > 0, Schema, "it has no elements");
    let end = field.count.checked_mul(scalar.size()).and_then(|bytes| bytes.checked_add(field.offset));
    ensure!(end.is_some_and(|end| end <= size), Schema, "it is out of bounds of the struct's {size} bytes");
    let is_quaternion = scalar.class() == Class::Quaternion;
    ensure!(!is_quaternion || field.count.is_multiple_of(4), Schema, "a quaternion has four floats");

    for (hint, spacing) in [("step", field.step), ("grid", field.grid)] {
        ensure!(spacing == 0.0 || scalar.is_float(), Schema, "{hint} is for floats");
        ensure!(spacing == 0.0 || (1e-12..=1e12).contains(&spacing), Schema, "{hint} must be 1e-12 to 1e12");
    }
    ensure!(field.grid == 0.0 || !field.is_stepped(), Schema, "it has both a step and a grid");
    ensure!(
        !field.either_sign || (is_quaternion && field.is_stepped()),
        Schema,
        "only a quaternion with a step can have either sign"
    );
    let counted = scalar.is_integer() || field.is_stepped();
    ensure!(field.bits == 0 || counted, Schema, "bits is for integers, and for floats with a step");
    let most_bits = if field.is_stepped() { 32 } else { scalar.size() as u32 * 8 };
    ensure!(field.bits <= most_bits, Schema, "{} bits exceed its {most_bits}", field.bits);
    let cut_string = scalar.class() == Class::Text && field.overflow == Overflow::Clamp;
    ensure!(
        field.overflow == Overflow::Refuse || counted || cut_string,
        Schema,
        "wrap and clamp are for integers and floats with a step, and clamp for strings"
    );

    let number = scalar.is_number();
    ensure!(field.time_unit == 0 || number, Schema, "only a number can be a time");
    ensure!(field.rate.is_none() || number, Schema, "only a number can have a rate");
    ensure!(field.time_unit == 0 || field.rate.is_none(), Schema, "a time cannot have a rate");
    ensure!(field.rate_scale == 1.0 || field.rate.is_some(), Schema, "rate_scale is for fields with a rate");
    ensure!(
        (1e-12..=1e12).contains(&field.rate_scale.abs()),
        Schema,
        "rate_scale must be 1e-12 to 1e12, of either sign"
    );
    let blend_suits = match field.lerp {
        Lerp::Default | Lerp::Step => true,
        Lerp::Linear | Lerp::Straight => number || is_quaternion,
        Lerp::Degrees | Lerp::Radians => number,
        Lerp::Wrapped => scalar.is_integer() && field.width() <= 32,
    };
    ensure!(blend_suits, Schema, "lerp {:?} does not suit a field of type {scalar:?}", field.lerp);
    let small_integer = scalar.is_integer() && field.count == 1 && field.width() <= 32;
    ensure!(
        !field.kind || (small_integer && !field.private),
        Schema,
        "a kind is one public integer of up to 32 bits"
    );
    ensure!(
        !field.kind || (field.rate.is_none() && field.time_unit == 0),
        Schema,
        "a kind has no rate and is no time"
    );
    ensure!(
        !field.clock || (small_integer && field.time_unit != 0),
        Schema,
        "a clock is one integer of up to 32 bits with a time_unit"
    );
    ensure!(field.tolerance == 0.0 || number || is_quaternion, Schema, "only a number has a tolerance");
    ensure!(field.circle <= MAX_CIRCLES, Schema, "circle must be 0 to {MAX_CIRCLES}");
    ensure!(field.circle == 0 || field.private, Schema, "a field with a circle is private");
    ensure!(field.tolerance >= 0.0, Schema, "tolerance must be 0 or more");
    ensure!(
        !field.spawn_key || (scalar.is_integer() && !field.private),
        Schema,
        "a spawn key is made of public integers"
    );
    Ok(())
}

fn check_neighbours(field: &Field, earlier: &[Field]) -> Result<()> {
    for other in earlier {
        ensure!(other.name != field.name, Schema, "duplicate name");
        let apart = other.span().end <= field.offset || field.span().end <= other.offset;
        ensure!(apart, Schema, "it overlaps field '{}'", other.name);
        ensure!(!(other.kind && field.kind), Schema, "field '{}' is the kind already", other.name);
        ensure!(!(other.clock && field.clock), Schema, "field '{}' is the clock already", other.name);
    }
    Ok(())
}

/// A client that gets a field with a rate needs the clock to decode it.
fn check_private_clock(field: &Field, fields: &[Field]) -> Result<()> {
    if field.clock
        && field.private
        && let Some(moved) = fields.iter().find(|other| other.rate.is_some() && !other.private)
    {
        return Err(error!(Schema, "it is a private clock, and public field '{}' has a rate", moved.name));
    }
    Ok(())
}

/// How many rates stand behind a field: 0 for none, 2 for a position with velocity and acceleration.
pub fn rate_depth<'a>(mut field: &'a Field, fields: &'a [Field]) -> Result<usize> {
    for depth in 0..=MAX_RATE_CHAIN {
        let Some(name) = &field.rate else { return Ok(depth) };
        let rate = fields.iter().find(|other| &other.name == name);
        let rate = rate.ok_or_else(|| error!(Schema, "unknown rate '{}'", name.escape_debug()))?;
        ensure!(rate.scalar.is_number(), Schema, "its rate '{name}' is not a number");
        ensure!(
            rate.count == field.count,
            Schema,
            "its rate '{name}' has {} elements, not {}",
            rate.count,
            field.count
        );
        ensure!(field.private || !rate.private, Schema, "it is public and its rate '{name}' is private");
        field = rate;
    }
    Err(error!(Schema, "its rates form a cycle, or a chain of more than {MAX_RATE_CHAIN}"))
}
