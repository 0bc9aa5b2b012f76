//! What a server and a client have in common, as their host sees them.

use crate::link::{Address, Outbox};
use crate::recording::writer::RecordingWriter;
use crate::time::Micros;

/// Running counts that the log watches.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Health {
    pub dropped: u64,
    pub deferred: u64,
    pub mispredictions: u64,
    /// The number of the newest model.
    pub model: u32,
}

/// A protocol machine that takes datagrams and time, and gives datagrams.
pub trait Endpoint {
    /// Moves the link's clock; it never goes back.
    fn advance(&mut self, now: Micros);

    /// Takes a datagram that arrived at `at`, which is no later than the clock. A bad one is counted and dropped.
    fn receive(&mut self, at: Micros, from: Address, datagram: &[u8]);

    /// Runs the timers and builds the datagrams that are due.
    fn flush(&mut self);

    fn outbox(&mut self) -> &mut Outbox;

    /// When `flush` next has work to do.
    fn deadline(&self) -> Micros;

    /// Builds a bare datagram for each peer that is due one, and changes nothing that the engine can read.
    fn keep_alive(&mut self);

    /// Sends the farewells that dropping the endpoint would otherwise lose.
    fn abandon(&mut self);

    /// For the child of a fork: ends every session without a datagram, since its keys and sequences stay with the parent.
    fn disown_sessions(&mut self);

    /// Counts datagrams that the system refused to send.
    fn count_send_failures(&mut self, count: u64);

    fn health(&self) -> Health;

    fn start_recording(&mut self, recording_writer: RecordingWriter);

    fn recording_writer(&mut self) -> Option<&mut RecordingWriter>;

    /// Stops recording. A failure becomes an event.
    fn end_recording(&mut self, failure: Option<String>);
}
