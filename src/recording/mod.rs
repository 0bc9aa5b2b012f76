//! Recordings as bytes. `docs/files.md` gives the format.

pub mod keyframe;
pub mod reader;
pub mod writer;
