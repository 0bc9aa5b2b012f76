//! Quake 3's demos.
//!
//! Owns their reading and their types as a snapwire schema. In comes a demo's path. Out go its items with a tally of
//! them, or a recording of its match with the bytes of both codings.

mod reading;
mod recode;
pub mod schema;
mod timing;

pub use reading::{DemoTally, Reading, is_named, level_name};
pub use recode::{Comparison, convert};
