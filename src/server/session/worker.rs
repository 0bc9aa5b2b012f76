//! What a connection is lent while it is served.

use crate::link::Outbound;
use crate::server::snapshot::SnapshotScratch;
use crate::time::Micros;

/// The working memory and the results of one thread that builds datagrams.
#[derive(Default)]
pub struct Worker {
    pub outbound: Outbound,
    pub scratch: SnapshotScratch,
    /// Connections that it found to have ended, or to have a command due.
    pub noticed: Vec<usize>,
    pub deadline: Micros,
}
