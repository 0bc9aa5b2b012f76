//! The server's types joined to this build's.

use std::cell::OnceCell;
use std::ffi::CString;

use crate::client::config::ClientConfig;
use crate::error::{Result, error};
use crate::protocol::Protocol;
use crate::protocol::sampling::TypeSampling;
use crate::schema::{Binding, Comparison, Layout, Type};

/// One of the server's entity types that this build knows.
pub struct BoundType {
    /// Its index among this build's types.
    pub index: usize,
    pub binding: Binding,
    pub comparison: Comparison,
    pub sampling: TypeSampling,
    pub has_private: bool,
}

pub struct TypeBindings {
    protocol: Protocol,
    /// This build's types, or the server's if it declared none.
    types: Vec<Type>,
    command_type: Type,
    /// By the server's type index.
    bound: Vec<Option<BoundType>>,
    are_all_plain: bool,
    command: Binding,
    /// Every type's and field's name with a zero after it, to lend to C.
    c_names: OnceCell<Vec<CString>>,
}

/// A type of the server's as this client's own.
fn adopt(layout: &Layout) -> Result<Type> {
    let mut declared = layout.declared.clone();
    let mut defaults = vec![0; declared.size];
    Binding::new(&declared, layout)?.scatter(&layout.defaults, &mut defaults);
    declared.defaults = defaults.iter().any(|&byte| byte != 0).then_some(defaults);
    Ok(declared)
}

impl TypeBindings {
    #[inline]
    pub fn protocol(&self) -> &Protocol {
        &self.protocol
    }

    #[inline]
    pub fn types(&self) -> &[Type] {
        &self.types
    }

    #[inline]
    pub fn command_type(&self) -> &Type {
        &self.command_type
    }

    #[inline]
    pub fn command(&self) -> &Binding {
        &self.command
    }

    /// Whether every entity's struct is its plain one.
    #[inline]
    pub fn are_all_plain(&self) -> bool {
        self.are_all_plain
    }

    /// This build's form of the server's type with this index, if it has one.
    #[inline]
    pub fn bound(&self, wire_type: usize) -> Option<&BoundType> {
        self.bound[wire_type].as_ref()
    }

    /// The server's index and this build's form of the type with this index among this build's.
    pub fn find(&self, type_index: usize) -> Option<(usize, &BoundType)> {
        let bound = self.bound.iter().enumerate();
        bound
            .filter_map(|(wire_type, bound)| Some((wire_type, bound.as_ref()?)))
            .find(|it| it.1.index == type_index)
    }

    pub fn c_name(&self, name: &str) -> Option<&CString> {
        let all = || {
            let types = self.types.iter().chain([&self.command_type]);
            let names = types.flat_map(|own| own.fields.iter().map(|field| &field.name).chain([&own.name]));
            let mut names: Vec<_> = names.filter_map(|name| CString::new(name.as_str()).ok()).collect();
            names.sort_unstable();
            names
        };
        let names = self.c_names.get_or_init(all);
        names.get(names.partition_point(|held| held.as_bytes() < name.as_bytes()))
    }

    /// Calls `each` with a line for every type and field that only one side has, since those are silently skipped.
    #[cold]
    pub fn for_each_mismatch(&self, each: &mut dyn FnMut(std::fmt::Arguments<'_>)) {
        let schema = &self.protocol.schema;
        let entities = schema.entities.iter().zip(&self.bound);
        let pairs =
            entities.map(|(sent, bound)| (sent, bound.as_ref().map(|bound| &self.types[bound.index])));
        for (Layout { declared: sent, .. }, own) in pairs.chain([(&schema.command, Some(&self.command_type))])
        {
            let Some(own) = own else {
                each(format_args!("type '{}' is only on the server", sent.name));
                continue;
            };
            let Ok(own) = own.plain() else { continue };
            let own = &*own;
            for (has, lacks, side) in [(sent, own, "server"), (own, sent, "client")] {
                for field in has
                    .fields
                    .iter()
                    .filter(|field| lacks.fields.iter().all(|other| other.name != field.name))
                {
                    each(format_args!("field '{}' of type '{}' is only on the {side}", field.name, has.name));
                }
            }
        }
    }

    pub fn new(protocol: Protocol, config: &ClientConfig) -> Result<Self> {
        let schema = &protocol.schema;
        let types = match config.types.as_slice() {
            [] => schema.entities.iter().map(adopt).collect::<Result<_>>()?,
            declared => declared.to_vec(),
        };
        let join = |layout: &Layout| {
            let Some(index) = types.iter().position(|own| own.name == layout.name()) else { return Ok(None) };
            Ok(Some(BoundType {
                index,
                binding: Binding::new(&types[index], layout)?,
                comparison: Comparison::new(&*types[index].plain()?, layout),
                sampling: TypeSampling::new(layout, protocol.rules.tick_interval),
                has_private: layout.has_private(),
            }))
        };
        let bound: Vec<_> = schema.entities.iter().map(join).collect::<Result<_>>()?;
        if let Some(own) = types.first()
            && let Some(sent) = schema.entities.first()
            && bound.iter().all(Option::is_none)
        {
            return Err(error!(
                Schema,
                "no type has a name in common: the first is '{}' here and '{}' on the server",
                own.name,
                sent.name()
            ));
        }
        let command_type = config.command.clone().map_or_else(|| adopt(&schema.command), Ok)?;
        Ok(Self {
            command: Binding::new(&command_type, &schema.command)?,
            command_type,
            c_names: OnceCell::new(),
            are_all_plain: bound.iter().flatten().all(|bound| bound.binding.is_plain()),
            bound,
            types,
            protocol,
        })
    }
}
