//! The client's clocks. The arrivals of ticks and the server's reports on commands go in; the sub-tick to draw and the
//! tick to command come out.
//!
//! They count in pace: a tick's number times the tick interval. Unlike game time, that never pauses or jumps.
//! [`ServerClock`] estimates the pace that is arriving now. [`ViewClock`] trails it and [`CommandClock`] leads it, each
//! by as much as its [`JitterEstimator`] finds needful.

mod command;
mod jitter;
mod line;
mod server;
mod slew;
mod view;

pub use command::{CommandClock, CommandTiming};
pub use server::ServerClock;
pub use view::{FixedView, Frame, ViewClock};
