//! The figures of one connection.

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
    /// Calls of the prediction hook, replays included.
    pub prediction_steps: u64,
    /// Datagrams that the system refused to send, for the whole server or client. The log names the causes.
    pub send_failures: u64,
    /// The largest datagram now sent to the peer: the configured size, or less if the path drops large ones.
    pub datagram_size: u32,
}
