//! The C boundary of `classic`, which has a header of its own.

#![allow(
    unsafe_code,
    missing_docs,
    non_camel_case_types,
    non_snake_case,
    clippy::missing_safety_doc,
    clippy::unit_arg
)]

// The topics of the header, in its order. The first line of each file is its heading.
mod structs;
mod codec;
mod demos;
mod client;
mod bsp;

pub use {bsp::*, client::*, codec::*, demos::*, structs::*};
