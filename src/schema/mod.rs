//! Types and fields: validation, the canonical state, matching by name, quantising and blending.

mod binding;
mod blend;
mod element;
mod field;
mod layout;
mod rotation;
mod validate;
mod wire;

pub(crate) use binding::Binding;
pub(crate) use blend::{Offsets, Span, is_continuous};
pub(crate) use element::round_to_single;
pub use field::{Field, Lerp, Overflow, Scalar, Type};
pub(crate) use layout::{Layout, Number, OWN_LANES, Range, Role, VECTOR, command_lane, entity_lane, wide};
pub(crate) use validate::{MAX_LANES, check_type, check_types};

use crate::error::{Result, ensure};

static_assertions::assert_cfg!(
    target_endian = "little",
    "a struct's bytes are copied as little-endian words"
);

/// Lanes in all the types of a schema; it bounds what a server can make a client hold.
const MAX_SCHEMA_LANES: usize = 16384;

/// The server's types in canonical form.
#[derive(Clone, Debug)]
pub(crate) struct Schema {
    pub entities: Vec<Layout>,
    pub command: Layout,
}

impl Schema {
    /// Validates an engine's declarations. With no command type, commands have no fields.
    pub fn new(types: &[Type], command: Option<&Type>) -> Result<Self> {
        let empty = Type::new("command", 1, Vec::new());
        let command = command.unwrap_or(&empty);
        check_types(types)?;
        check_type(command)?;
        let entities = types.iter().map(|declared| lay_out(declared, Role::Entity)).collect::<Result<_>>()?;
        Self::of_layouts(entities, lay_out(command, Role::Command)?)
    }

    fn of_layouts(entities: Vec<Layout>, command: Layout) -> Result<Self> {
        let schema = Self { entities, command };
        check_lane_count(schema.all().map(|layout| layout.lanes.len()).sum())?;
        if let Some(field) = schema.command.declared.fields.iter().find(|field| field.private || field.kind) {
            let name = schema.command.name();
            return Err(crate::error::error!(
                Schema,
                "type '{name}', field '{}': a command has no private fields and no kind",
                field.name
            ));
        }
        Ok(schema)
    }

    /// The entity types, then the command type.
    pub fn all(&self) -> impl Iterator<Item = &Layout> {
        self.entities.iter().chain([&self.command])
    }
}

fn check_lane_count(lanes: usize) -> Result<()> {
    ensure!(
        lanes <= MAX_SCHEMA_LANES,
        Schema,
        "the types hold {lanes} values; the limit is {MAX_SCHEMA_LANES}"
    );
    Ok(())
}

fn lay_out(declared: &Type, role: Role) -> Result<Layout> {
    let mut layout = Layout::new(declared, role);
    if let Some(bytes) = &declared.defaults {
        let binding = Binding::new(declared, &layout)?;
        binding.gather(bytes, &mut layout.defaults).map_err(|error| error.within("in the defaults"))?;
    }
    Ok(layout)
}

#[allow(unsafe_code)]
pub(crate) fn words_as_bytes(words: &[u32]) -> &[u8] {
    // SAFETY: the same memory and lifetime; u32 has no padding and u8 needs no alignment.
    unsafe { std::slice::from_raw_parts(words.as_ptr().cast(), size_of_val(words)) }
}

#[allow(unsafe_code)]
pub(crate) fn words_as_bytes_mut(words: &mut [u32]) -> &mut [u8] {
    // SAFETY: as in `words_as_bytes`; the borrow is exclusive, and any bytes make a valid u32.
    unsafe { std::slice::from_raw_parts_mut(words.as_mut_ptr().cast(), size_of_val(words)) }
}
