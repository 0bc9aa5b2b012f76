//! What a connection is lent while it is served.

use crate::link::Outbound;
use crate::server::snapshot::SnapshotScratch;

/// The working memory and the results of one thread that builds datagrams.
///
/// It shares no cache line with another, nor a pair of lines, which some processors fetch together.
#[derive(Default)]
#[repr(align(128))]
pub struct Worker {
    pub outbound: Outbound,
    pub scratch: SnapshotScratch,
    /// Connections that it found to have ended, or to have a command due.
    pub noticed: Vec<usize>,
}
