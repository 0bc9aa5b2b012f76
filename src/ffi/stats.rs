//! Statistics.

use super::boundary::{Growable, Output, growable};
use super::endpoints::{snw_client, snw_client_id, snw_server};
use super::handle::call;
use crate::{ClientId, Stats, Totals};

/// The statistics of one connection. Counts run from its start; bytes leave out IP and UDP headers.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct snw_stats {
    pub size: u32,
    /// The bytes a second now allowed to the peer.
    pub rate: u32,
    /// The smoothed round-trip time.
    pub round_trip: i64,
    /// The mean deviation of the round trip.
    pub jitter: i64,
    /// Client: how far the last frame trailed the snapshots' usual arrival.
    pub delay: i64,
    /// The recent share of datagrams lost on the way to the peer.
    pub loss_out: f32,
    /// The recent share of datagrams lost on the way from the peer.
    pub loss_in: f32,
    pub datagrams_sent: u64,
    pub datagrams_received: u64,
    /// Dropped by the whole server or client as malformed, forged, repeated or too late.
    pub datagrams_dropped: u64,
    pub bytes_sent: u64,
    pub bytes_received: u64,
    /// Of the bytes sent: fixed headers and tags.
    pub header_bytes: u64,
    /// Of the bytes sent: messages of every kind, the library's own included.
    pub message_bytes: u64,
    /// Bytes of snapshots sent by the server, or accepted by the client.
    pub snapshot_bytes: u64,
    /// Bytes of commands sent by the client, or accepted by the server.
    pub command_bytes: u64,
    /// Ticks sent by the server, or received at least in part by the client.
    pub snapshots: u64,
    /// Server: records deferred by the bandwidth limit, once for each tick.
    pub deferred: u64,
    /// Client: times that the server's state differed from what was predicted.
    pub mispredictions: u64,
    /// Client: calls of the prediction hook, replays included.
    pub prediction_steps: u64,
    /// Datagrams that the system refused to send, for the whole server or client. The log names the causes.
    pub send_failures: u64,
    /// The largest datagram now sent to the peer: the configured size, or less if the path drops large ones.
    pub datagram_size: u32,
    pub reserved: u32,
    /// Client: the mispredictions in which a controlled entity differed, and not only another of the predicted set.
    pub controlled_mispredictions: u64,
}

/// The statistics of a whole server, fit for a metrics endpoint. Each `uint64_t` is a counter: it runs from the server's
/// start, takes in the clients that have left, and never falls. The others tell of the present.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct snw_totals {
    pub size: u32,
    /// The clients that have a slot.
    pub clients: u32,
    /// The entities of the last commit.
    pub entities: u32,
    /// The highest recent share of lost datagrams among the clients, either way.
    pub worst_loss: f32,
    /// The longest smoothed round trip among the clients.
    pub worst_round_trip: i64,
    pub commits: u64,
    /// Clients that were given a slot.
    pub joins: u64,
    pub datagrams_sent: u64,
    pub datagrams_received: u64,
    /// Dropped as malformed, forged, repeated or too late.
    pub datagrams_dropped: u64,
    /// Datagrams that the system refused to send.
    pub send_failures: u64,
    /// Within sessions, and without IP and UDP headers.
    pub bytes_sent: u64,
    pub bytes_received: u64,
    /// Of the bytes sent: snapshots.
    pub snapshot_bytes: u64,
    /// Of the bytes sent: messages of every kind, the library's own included.
    pub message_bytes: u64,
    /// One for each tick and client.
    pub snapshots: u64,
    /// Records deferred by a bandwidth limit, once for each tick.
    pub deferred: u64,
}

growable!(snw_stats = 168, snw_totals = 120);

/// Copies the members of a Rust struct to its C form. With no `..`, one that the list lacks does not compile.
macro_rules! copy {
    ($from:ident = $value:expr; $($member:ident),+) => {{
        let $from { $($member),+ } = $value;
        Self { $($member,)+ ..Self::zeroed() }
    }};
}

impl From<Totals> for snw_totals {
    fn from(totals: Totals) -> Self {
        copy!(
            Totals = totals; clients, entities, worst_loss, worst_round_trip, commits, joins, datagrams_sent,
            datagrams_received, datagrams_dropped, send_failures, bytes_sent, bytes_received, snapshot_bytes,
            message_bytes, snapshots, deferred
        )
    }
}

impl From<Stats> for snw_stats {
    fn from(stats: Stats) -> Self {
        copy!(
            Stats = stats;
            rate,
            round_trip,
            jitter,
            delay,
            loss_out,
            loss_in,
            datagrams_sent,
            datagrams_received,
            datagrams_dropped,
            bytes_sent,
            bytes_received,
            header_bytes,
            message_bytes,
            snapshot_bytes,
            command_bytes,
            snapshots,
            deferred,
            mispredictions,
            controlled_mispredictions,
            prediction_steps,
            send_failures,
            datagram_size
        )
    }
}

/// Gives the statistics of one client's connection. With client 0, only `datagrams_dropped` and
/// `send_failures`. Errors: NOT_FOUND.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_stats(
    server: *mut snw_server,
    client: snw_client_id,
    stats: *mut snw_stats,
) -> i32 {
    // SAFETY: unless null, `server` is a live handle; `stats` is writable for its `size`.
    unsafe {
        call(server, |server| {
            let whole = crate::Stats {
                datagrams_dropped: server.datagrams_dropped(),
                send_failures: server.send_failures(),
                ..Default::default()
            };
            Output::new(stats)?
                .write(if client == 0 { whole } else { server.stats(ClientId(client))? }.into());
            Ok(())
        })
    }
}

/// Gives the statistics of the whole server.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_server_totals(server: *mut snw_server, totals: *mut snw_totals) -> i32 {
    // SAFETY: unless null, `server` is a live handle; `totals` is writable for its `size`.
    unsafe { call(server, |server| Output::new(totals).map(|totals| totals.write(server.totals().into()))) }
}

/// Gives the statistics of the client's connection.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn snw_client_stats(client: *mut snw_client, stats: *mut snw_stats) -> i32 {
    // SAFETY: unless null, `client` is a live handle; `stats` is writable for its `size`.
    unsafe { call(client, |client| Output::new(stats).map(|stats| stats.write(client.stats().into()))) }
}
