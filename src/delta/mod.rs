//! One state against another, and the model that makes it short.
//!
//! Owns the coding of a state's changes, the built-in and learnt models, their training, and the pool that states are
//! kept in. In come a schema's layouts, and a state with its baseline. Out go the bits of a record's body, or the
//! state again, and models as patches. It knows nothing of clients, acks or datagrams.

mod alphabet;
mod basis;
mod builtin;
mod codec;
mod codec_layout;
mod coding;
mod context;
mod explain;
mod guess;
mod masks;
mod model;
mod patch;
mod pool;
mod predicted;
mod predictor;
mod residual;
mod rotation;
mod rule;
mod scale;
mod standalone;
mod state;
mod step;
#[cfg(test)]
mod tests;
mod train;

pub(crate) use basis::{Basis, Origin};
pub(crate) use codec::{Coder, Form};
pub(crate) use codec_layout::{CodecLayout, CodecLayoutId, codec_layouts_of};
pub use explain::{LearntRule, LearntType};
pub(crate) use guess::{Elapsed, Hint, TREND_ONE};
pub(crate) use model::{FRAMING_TABLES, Model};
pub(crate) use pool::{StatePool, StateRef};
pub(crate) use residual::{Token, untoken};
pub use standalone::Codec;
pub(crate) use state::{copy_state, same_fields, same_state};
pub(crate) use train::{Trained, Trainer};
