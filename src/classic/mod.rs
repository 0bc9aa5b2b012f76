//! id Tech 3's formats. Nothing else in the library depends on this.

mod bsp;
#[doc(hidden)]
pub mod ffi;

pub use bsp::{Bsp, Touched};
