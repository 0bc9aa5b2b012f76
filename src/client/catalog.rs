//! The server's types joined to this build's.

use super::ClientConfig;
use crate::error::{Result, error};
use crate::protocol::Protocol;
use crate::schema::{Binding, Layout, Type};

/// One of the server's entity types that this build knows.
pub struct Known {
    /// Its index among this build's types.
    pub index: usize,
    pub binding: Binding,
}

pub struct Catalog {
    pub protocol: Protocol,
    /// This build's types, or the server's if it declared none.
    pub types: Vec<Type>,
    pub command_type: Type,
    /// By the server's type index.
    pub known: Vec<Option<Known>>,
    pub command: Binding,
}

impl Catalog {
    pub fn new(protocol: Protocol, config: &ClientConfig) -> Result<Self> {
        let schema = &protocol.schema;
        let types = match config.types.as_slice() {
            [] => schema.entities.iter().map(|layout| layout.declared.clone()).collect(),
            declared => declared.to_vec(),
        };
        let join = |layout: &Layout| {
            let Some(index) = types.iter().position(|own| own.name == layout.name()) else { return Ok(None) };
            Ok(Some(Known { index, binding: Binding::new(&types[index], layout)? }))
        };
        let known: Vec<_> = schema.entities.iter().map(join).collect::<Result<_>>()?;
        if let (Some(own), Some(sent), true) =
            (types.first(), schema.entities.first(), known.iter().all(Option::is_none))
        {
            return Err(error!(
                Schema,
                "no type has a name in common: the first is '{}' here and '{}' on the server",
                own.name,
                sent.name()
            ));
        }
        let command_type = config.command.as_ref().unwrap_or(&schema.command.declared).clone();
        Ok(Self {
            command: Binding::new(&command_type, &schema.command)?,
            command_type,
            known,
            types,
            protocol,
        })
    }
}
