//! One state against another, and the model that makes it short.

mod builtin;
mod codec;
mod fit;
mod guess;
mod masks;
mod model;
mod patch;
mod pool;
mod residual;
mod codec_layout;
mod standalone;
mod trainer;
mod vector;

pub(crate) use codec::{Coder, Form};
pub(crate) use codec_layout::{CodecLayout, CodecLayoutId, codec_layouts_of};
pub(crate) use guess::{Elapsed, Hint};
pub(crate) use model::{FRAMING_TABLES, Model, Origin};
pub(crate) use pool::{StatePool, StateRef};
pub(crate) use residual::{Token, untoken};
pub use standalone::Codec;
pub(crate) use trainer::Trainer;
pub(crate) use vector::{Cpu, prefetch};

use crate::schema::{OWN_LANES, VECTOR};

/// Copies whole vectors, which beats a call to `memcpy` at these sizes.
#[inline(always)]
pub(crate) fn copy_state(from: &[u32], to: &mut [u32]) {
    for (to, from) in to.as_chunks_mut::<VECTOR>().0.iter_mut().zip(from.as_chunks::<VECTOR>().0) {
        *to = *from;
    }
}

/// Whether two states of one codec layout are equal. Most that differ do so early.
#[inline(always)]
pub(crate) fn same_state(a: &[u32], b: &[u32]) -> bool {
    a.as_chunks::<VECTOR>().0.iter().zip(b.as_chunks::<VECTOR>().0).all(|(a, b)| a == b)
}

/// The same, but for the library's own lanes.
#[inline(always)]
pub(crate) fn same_fields(a: &[u32], b: &[u32]) -> bool {
    a[OWN_LANES..VECTOR] == b[OWN_LANES..VECTOR] && same_state(&a[VECTOR..], &b[VECTOR..])
}
