//! Owns the format of recordings, which `docs/files.md` describes.
//!
//! In: a client's or a server's datagrams, control messages, messages and keyframes, for the `writer`; a file, for the
//! `reader`. Out: the file's bytes from the one, and checked chunks from the other.

pub mod format;
pub mod keyframe;
pub mod reader;
pub mod version1;
pub mod writer;
