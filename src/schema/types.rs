//! All the types of one server, checked and laid out.

use super::binding::Binding;
use super::field::Type;
use super::layout::{Layout, TypeRole};
use super::validate::{check_type, check_types};
use crate::error::{Result, ensure, error};

/// Words in all the types of a schema; it bounds what a server can make a client hold.
const MAX_SCHEMA_WORDS: usize = 65536;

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
        let mut fields = command.fields.iter().flat_map(|field| field.members.iter().chain([field]));
        if let Some(field) = fields.find(|field| field.accessors.is_some() || field.refers.is_some()) {
            return Err(error!(
                Schema,
                "type '{}', field '{}': a server's command has no accessors and no references",
                command.name,
                field.name
            ));
        }
        let entities =
            types.iter().map(|declared| lay_out(declared, TypeRole::Entity)).collect::<Result<_>>()?;
        Self::of_layouts(entities, lay_out(command, TypeRole::Command)?)
    }

    pub(super) fn of_layouts(entities: Vec<Layout>, command: Layout) -> Result<Self> {
        let schema = Self { entities, command };
        check_word_count(schema.all().map(|layout| layout.word_info.len()).sum())?;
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

pub fn check_word_count(words: usize) -> Result<()> {
    ensure!(
        words <= MAX_SCHEMA_WORDS,
        Schema,
        "the types hold {words} values; the limit is {MAX_SCHEMA_WORDS}"
    );
    Ok(())
}

fn lay_out(declared: &Type, role: TypeRole) -> Result<Layout> {
    let declared = &*declared.plain()?;
    let mut layout = Layout::new(declared, role);
    if let Some(bytes) = &declared.defaults {
        let binding = Binding::new(declared, &layout)?;
        binding.gather(bytes, &mut layout.defaults).map_err(|error| error.within("in the defaults"))?;
    }
    Ok(layout)
}
