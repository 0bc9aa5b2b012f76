//! The result of a command, or of a part of one.

/// A failure's message names its cause.
pub type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;
