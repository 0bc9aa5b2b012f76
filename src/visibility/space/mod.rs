//! Entities by position: a binary trie over their coordinates, with up to 64 entities in a leaf.
//!
//! Its shape follows where the entities are now. It does not depend on any radius, so it serves near and far views
//! at once and is never rebuilt.

mod bucket;
mod lanes;
mod region;
mod slab;
mod tree;

pub use tree::Space;

pub type Position = [f32; 3];

#[inline(always)]
pub fn distance_squared(a: Position, b: Position) -> f32 {
    let [x, y, z] = [a[0] - b[0], a[1] - b[1], a[2] - b[2]];
    x * x + y * y + z * z
}
