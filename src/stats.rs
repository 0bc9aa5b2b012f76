//! The figures of one connection, and of a whole server.

use crate::time::Micros;

/// Counts run from the start of the session. Bytes leave out the IP and UDP headers.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Stats {
    /// The smoothed round trip.
    pub round_trip: Micros,
    /// The mean deviation of the round trip.
    pub jitter: Micros,
    /// How far the last frame trailed the snapshots' usual arrival.
    pub delay: Micros,
    /// The recent share of sent datagrams that were lost.
    pub loss_out: f32,
    /// The recent share of the peer's datagrams that were lost.
    pub loss_in: f32,
    /// The bytes a second now allowed to the peer.
    pub rate: u32,
    /// Datagrams sent.
    pub datagrams_sent: u64,
    /// Datagrams accepted.
    pub datagrams_received: u64,
    /// Datagrams that the whole server or client dropped as malformed, forged, repeated or too late.
    pub datagrams_dropped: u64,
    /// All bytes sent.
    pub bytes_sent: u64,
    /// All bytes accepted.
    pub bytes_received: u64,
    /// Of the bytes sent: fixed headers and tags.
    pub header_bytes: u64,
    /// Of the bytes sent: messages of every kind, the library's own included.
    pub message_bytes: u64,
    /// Bytes of snapshots, sent by the server or accepted by the client.
    pub snapshot_bytes: u64,
    /// Bytes of commands, sent by the client or accepted by the server.
    pub command_bytes: u64,
    /// Ticks sent by the server, or received at least in part by the client.
    pub snapshots: u64,
    /// Records that the server deferred because of the bandwidth limit, once for each tick.
    pub deferred: u64,
    /// Times that the server's state differed from what the client had predicted.
    pub mispredictions: u64,
    /// Those of them in which a controlled entity differed.
    pub controlled_mispredictions: u64,
    /// Calls of the prediction hook, replays included.
    pub prediction_steps: u64,
    /// Datagrams that the system refused to send, for the whole server or client. The log names the causes.
    pub send_failures: u64,
    /// The largest datagram now sent to the peer: the configured size, or less if the path drops large ones.
    pub datagram_size: u32,
}

/// The figures of a whole server. Counts run from its start, take in the clients that have left, and never fall.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Totals {
    /// The clients that have a slot now.
    pub clients: u32,
    /// The entities of the last commit.
    pub entities: u32,
    /// The longest smoothed round trip among those clients.
    pub worst_round_trip: Micros,
    /// The highest recent share of lost datagrams among them, either way.
    pub worst_loss: f32,
    /// Commits.
    pub commits: u64,
    /// Clients that were given a slot.
    pub joins: u64,
    /// Datagrams sent within sessions.
    pub datagrams_sent: u64,
    /// Datagrams accepted within sessions.
    pub datagrams_received: u64,
    /// Datagrams dropped as malformed, forged, repeated or too late.
    pub datagrams_dropped: u64,
    /// Datagrams that the system refused to send.
    pub send_failures: u64,
    /// The bytes of the datagrams sent, without IP and UDP headers.
    pub bytes_sent: u64,
    /// The bytes of the datagrams accepted.
    pub bytes_received: u64,
    /// Of the bytes sent: snapshots.
    pub snapshot_bytes: u64,
    /// Of the bytes sent: messages of every kind.
    pub message_bytes: u64,
    /// Snapshots sent, one for each tick and client.
    pub snapshots: u64,
    /// Records deferred by a bandwidth limit, once for each tick.
    pub deferred: u64,
}

impl Totals {
    pub(crate) fn add(&mut self, stats: &Stats) {
        self.datagrams_sent += stats.datagrams_sent;
        self.datagrams_received += stats.datagrams_received;
        self.bytes_sent += stats.bytes_sent;
        self.bytes_received += stats.bytes_received;
        self.snapshot_bytes += stats.snapshot_bytes;
        self.message_bytes += stats.message_bytes;
        self.snapshots += stats.snapshots;
        self.deferred += stats.deferred;
    }
}
