//! All the types of one server, checked and laid out.

use super::binding::Binding;
use super::field::Type;
use super::layout::{Layout, Role};
use super::validate::{check_type, check_types};
use crate::error::{Result, ensure, error};

/// Lanes in all the types of a schema; it bounds what a server can make a client hold.
const MAX_SCHEMA_LANES: usize = 16384;

/// The server's types in canonical form.
#[derive(Clone, Debug)]
pub struct Schema {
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

    pub(super) fn of_layouts(entities: Vec<Layout>, command: Layout) -> Result<Self> {
        let schema = Self { entities, command };
        check_lane_count(schema.all().map(|layout| layout.lanes.len()).sum())?;
        if let Some(field) = schema.command.declared.fields.iter().find(|field| field.private || field.kind) {
            let name = schema.command.name();
            return Err(error!(
                Schema,
                "type '{name}', field '{}': a command has no private fields and no kind", field.name
            ));
        }
        Ok(schema)
    }

    /// The entity types, then the command type.
    pub fn all(&self) -> impl Iterator<Item = &Layout> {
        self.entities.iter().chain([&self.command])
    }
}

pub fn check_lane_count(lanes: usize) -> Result<()> {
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
