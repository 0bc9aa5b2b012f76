//! An engine's field tables, checked and made ready for the inner loops.

use crate::error::{Result, ensure};
use crate::{Field, Scalar, Type};

/// The count of fields is one byte on the wire.
pub const MAX_FIELDS: usize = 255;
/// Far above Quake 3's largest struct, of 468 bytes, and small enough for an offset to fit 16 bits.
const MAX_STRUCT: usize = 16384;

/// The structs of an id Tech 3 engine, with their fields in wire order. Of a field's hints only `bits` counts.
/// Start from [`Tables::default`], which is Quake 3's.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Tables {
    /// Its first four bytes are the entity's number. Each field is one `F32`, `I32` or `U32`.
    pub entity: Type,
    /// Fields of one `F32`, `I32` or `U32` each, and after them any arrays of up to 32 integers.
    pub player: Type,
    /// The first field is the time, of 32 bits. Each other is one integer of up to 32.
    pub command: Type,
    /// The width of an entity's number, 1 to 16. The highest number ends a list.
    pub number_bits: u32,
}

#[derive(Clone, Copy)]
pub struct WireField {
    pub offset: u16,
    /// Bytes in an element.
    pub size: u8,
    /// Elements.
    pub count: u8,
    /// 0 for a float.
    pub bits: u8,
    /// The bits that its sign is extended over.
    pub sign_shift: u8,
}

pub struct StructLayout {
    pub size: usize,
    pub fields: Vec<WireField>,
    pub arrays: Vec<WireField>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum StructKind {
    Entity,
    Player,
    Command,
}

fn wire(field: &Field, kind: StructKind, struct_size: usize) -> Result<WireField> {
    let scalar = field.scalar;
    let size = field.scalar.size();
    ensure!(
        field.is_plain(),
        Schema,
        "it must be plain bytes at an offset: no list, mask, accessor or reference"
    );
    match kind {
        StructKind::Command => {
            ensure!(scalar.is_integer() && size <= 4, Schema, "it must be an integer of up to 32 bits");
        }
        _ => {
            ensure!(
                matches!(scalar, Scalar::F32 | Scalar::I32 | Scalar::U32),
                Schema,
                "it must be F32, I32 or U32"
            );
        }
    }
    let is_array = kind == StructKind::Player && scalar.is_integer() && (2..=32).contains(&field.count);
    ensure!(
        field.count == 1 || is_array,
        Schema,
        "list each element by itself; only a player has arrays, of up to 32 integers"
    );
    ensure!(
        field.offset <= struct_size && field.span().end <= struct_size,
        Schema,
        "it lies outside the struct"
    );
    ensure!(
        kind != StructKind::Entity || field.offset >= 4,
        Schema,
        "the first four bytes are the entity's number"
    );
    ensure!(
        field.bits as usize <= 8 * size && (scalar.is_integer() || field.bits.is_multiple_of(32)),
        Schema,
        "it cannot have {} bits",
        field.bits
    );
    let bits = if scalar.is_integer() { field.width() } else { 0 };
    Ok(WireField {
        offset: field.offset as u16,
        size: size as u8,
        count: field.count as u8,
        bits: bits as u8,
        sign_shift: if scalar.is_signed() { (32 - bits as u8) % 32 } else { 0 },
    })
}

impl StructLayout {
    pub fn new(declared: &Type, kind: StructKind) -> Result<Self> {
        let name = declared.name.escape_debug();
        let mut layout = Self { size: declared.size, fields: Vec::new(), arrays: Vec::new() };
        ensure!(
            (4..=MAX_STRUCT).contains(&declared.size),
            Schema,
            "type '{name}' must have 4 to {MAX_STRUCT} bytes"
        );
        ensure!(
            (1..=MAX_FIELDS).contains(&declared.fields.len()),
            Schema,
            "type '{name}' must have 1 to {MAX_FIELDS} fields"
        );
        for field in &declared.fields {
            let place = format_args!("type '{name}', field '{}'", field.name.escape_debug());
            let wire = wire(field, kind, declared.size).map_err(|error| error.within(place))?;
            ensure!(
                wire.count > 1 || layout.arrays.is_empty(),
                Schema,
                "{place}: it must come before the arrays"
            );
            if wire.count > 1 { &mut layout.arrays } else { &mut layout.fields }.push(wire);
        }
        ensure!(
            kind != StructKind::Command || layout.fields[0].bits == 32,
            Schema,
            "type '{name}' must start with a time of 32 bits"
        );
        Ok(layout)
    }

    #[inline(always)]
    pub fn check(&self, state: &[u8]) -> Result<()> {
        ensure!(
            state.len() >= self.size,
            Argument,
            "the struct has {} bytes, not {}",
            self.size,
            state.len()
        );
        Ok(())
    }
}
