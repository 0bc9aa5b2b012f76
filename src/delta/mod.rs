//! One state against another, and the model that makes it short.
//!
//! Owns the coding of a state's changes, the built-in and learnt models, their training, and the pool that states are
//! kept in. In come a schema's layouts, and a state with its baseline. Out go the bits of a record's body, or the
//! state again, and models as patches. It knows nothing of clients, acks or datagrams.

mod alphabet;
mod builtin;
mod codec;
mod codec_layout;
mod coding;
mod context;
mod fit;
mod guess;
mod masks;
mod model;
mod patch;
mod pool;
mod residual;
mod rule;
mod standalone;
mod state;
mod step;
mod trainer;

pub(crate) use codec::{Coder, Form};
pub(crate) use codec_layout::{CodecLayout, CodecLayoutId, codec_layouts_of};
pub(crate) use guess::{Elapsed, Hint};
pub(crate) use model::{FRAMING_TABLES, Model, Origin};
pub(crate) use pool::{StatePool, StateRef};
pub(crate) use residual::{Token, untoken};
pub use standalone::Codec;
pub(crate) use state::{copy_state, same_fields, same_state};
pub(crate) use trainer::Trainer;
