//! The engine's structs, and the canonical states that stand for them.
//!
//! Owns the field types, the checks on a declaration, each type's layout as 32-bit words, and the schema's bytes.
//! In come an engine's [`Type`]s or a server's schema, and then the bytes of structs. Out go a [`Schema`] of
//! [`Layout`]s for the codec, and [`Binding`]s, which match fields by name and turn a struct into a state, or a
//! state or a blend of two back into a struct.

mod adapter;
mod binding;
mod blend;
mod comparison;
mod element;
mod field;
mod flatten;
mod flips;
mod layout;
mod links;
mod rotation;
mod runs;
mod scalar;
mod state;
mod storage;
mod types;
mod validate;
mod wire;

pub(crate) use adapter::UNCHECKED;
pub(crate) use binding::Binding;
pub(crate) use blend::{Blender, Offsets, Span, is_continuous};
pub(crate) use comparison::{Comparison, Difference, SpawnKey};
pub(crate) use element::round_to_single;
pub use field::{Field, Lerp, Overflow, Type};
pub(crate) use flips::FlippableQuaternions;
pub(crate) use layout::{Layout, Number, WordRange};
pub use scalar::Scalar;
pub(crate) use state::{OWN_WORDS, VECTOR, command_word, entity_word, wide};
pub use storage::{Accessors, ListLength};
pub(crate) use types::Schema;
pub(crate) use validate::{MAX_CIRCLES, check_type, check_types};
