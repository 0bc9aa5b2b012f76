//! Events, message flags and statistics, which servers and clients share.

use std::ffi::c_void;

use super::basics::SNW_NONE;
use super::boundary::{Growable, check_flags, growable};
use super::transport::snw_address;
use crate::error::{Result, error};
use crate::{
    ClientEvent, Delivery, EntityChange, MessageInfo, Peer, SendOptions, ServerEvent, Stats, Transfer,
    TransferState,
};

/// Names one client's session on a server. It is never 0, and never names another session. It is valid
/// from its first event until its SNW_EVENT_DISCONNECTED is polled.
pub type snw_client_id = u64;

/// Kinds of event. Each says who gets it, and which members of snw_event it sets. A server's events
/// about a client always set `client` and `slot`.
///
/// CONNECTED, both: the client has a slot, and messages can be sent. `slot`. On a server without
/// SNW_APPROVE_JOINS, `data` and `length` are its join data.
pub const SNW_EVENT_CONNECTED: u32 = 1;
/// Both: the client is in the level. On the server snapshots start; on the client the first has come.
pub const SNW_EVENT_READY: u32 = 2;
/// Both: the session's last event. `reason`; `data` is the text, with no control characters.
pub const SNW_EVENT_DISCONNECTED: u32 = 3;
/// Both: `data`, `length`, `flags` (SNW_UNRELIABLE unless it was reliable, SNW_UNORDERED, SNW_EARLIER_LEVEL);
/// `number` is its channel, or 0 if it has none. On a client `tick`. A client polls it within the level that
/// it was sent in, so before the next SNW_EVENT_LEVEL; an unreliable one that comes too late is dropped.
pub const SNW_EVENT_MESSAGE: u32 = 4;
/// Server: `data` is the engine's command struct. `number`, `duration`, `tick`, `time`, `flags` (SNW_COMMAND_CUT).
pub const SNW_EVENT_COMMAND: u32 = 5;
/// Client: an entity has come into view. `entity`, `type`, `tick`.
pub const SNW_EVENT_SPAWN: u32 = 6;
/// Client: an entity still exists but is no longer seen. `entity`, `type`, `tick`.
pub const SNW_EVENT_OUT_OF_VIEW: u32 = 7;
/// Client: an entity that was in view is gone. `entity`, `type`, `tick`.
pub const SNW_EVENT_DESTROYED: u32 = 8;
/// Client: everything that was in view on entering the level has arrived.
pub const SNW_EVENT_WORLD_COMPLETE: u32 = 9;
/// Server, with SNW_APPROVE_JOINS: `data` and `length` are the join data. It has no slot yet.
pub const SNW_EVENT_JOIN: u32 = 10;
/// Client: a level begins, and every entity of the last is gone without an event. `data` is its name.
pub const SNW_EVENT_LEVEL: u32 = 11;
/// Client: `data` is the name of a content that it lacks, or has in another form.
pub const SNW_EVENT_CONTENT: u32 = 12;
/// Client: key `number` of the table has the value `data`, `length`. `tick`.
pub const SNW_EVENT_TABLE: u32 = 13;
/// Both: a transfer has begun or moved on. `number` is its tag; `done`, `total`, `flags` (SNW_OUTGOING).
pub const SNW_EVENT_TRANSFER_PROGRESS: u32 = 14;
/// Both: it is whole. The same, and at the receiver `data` and `length`.
pub const SNW_EVENT_TRANSFER_DONE: u32 = 15;
/// Both: either side cancelled it, or it exceeds the receiver's max_transfer.
pub const SNW_EVENT_TRANSFER_CANCELLED: u32 = 16;
/// Both, with SNW_FOREIGN: `data`, `length`, `address`.
pub const SNW_EVENT_FOREIGN: u32 = 17;
/// Both: the recording could not be written, and has stopped. `data` is the cause.
pub const SNW_EVENT_RECORDING_FAILED: u32 = 18;
/// Client: playback has reached the end, from where it can still seek. `data` is empty, or says where the file
/// is cut or damaged.
pub const SNW_EVENT_PLAYBACK_ENDED: u32 = 19;
/// Server: `number` messages sent with SNW_SKIP_FULL have skipped this client since its last such event. The
/// engine may send it the missing state later, or kick it.
pub const SNW_EVENT_MESSAGES_SKIPPED: u32 = 20;

/// Why a session ended, in `snw_event.reason`. REFUSED: by the server's engine.
pub const SNW_REASON_REFUSED: u32 = 1;
/// The server has no free slot.
pub const SNW_REASON_FULL: u32 = 2;
/// The two sides differ in protocol version, or in whether they encrypt.
pub const SNW_REASON_VERSION: u32 = 3;
/// The client's types clash with the server's.
pub const SNW_REASON_SCHEMA: u32 = 4;
/// The client's content differs from the server's list.
pub const SNW_REASON_CONTENT: u32 = 5;
/// The server's key is not the pinned one.
pub const SNW_REASON_WRONG_KEY: u32 = 6;
pub const SNW_REASON_TIMED_OUT: u32 = 7;
pub const SNW_REASON_KICKED: u32 = 8;
pub const SNW_REASON_LEFT: u32 = 9;
pub const SNW_REASON_SHUTDOWN: u32 = 10;
/// The peer broke the protocol or one of its limits.
pub const SNW_REASON_PROTOCOL: u32 = 11;
/// The peer answers, but something cannot get through, or a client is too many levels behind. The text says
/// what is stuck.
pub const SNW_REASON_STUCK: u32 = 12;
/// Client: the server does not know the session. It has given the client up, or has restarted with the same
/// `secret_key` or in plaintext. Connecting again may work.
pub const SNW_REASON_RESET: u32 = 13;

/// Flags for sending. With none, a message arrives once, and in order on channel 0. SNW_CHANNEL(n) picks another
/// channel; no channel waits for another.
///
/// UNRELIABLE: it goes in one datagram, which may be lost. It has at most datagram_size - 50 bytes.
pub const SNW_UNRELIABLE: u32 = 1;
/// Like UNRELIABLE, but repeated for up to half a second until acked. It arrives at most once.
pub const SNW_REPEATED: u32 = 2;
/// From a server: the client gets it when its view time reaches the next commit. A reliable one holds back
/// those sent after it on its channel.
pub const SNW_TIMED: u32 = 4;
/// An effect, such as an explosion: SNW_REPEATED and SNW_TIMED.
pub const SNW_ONE_SHOT: u32 = 6;
/// Reliable, but without order: it arrives once, as soon as it is whole. It takes no channel.
pub const SNW_UNORDERED: u32 = 32;
/// For snw_server_send and snw_server_broadcast: a client whose queue is full is skipped, where otherwise the
/// call would fail for all. The call returns how many were, and SNW_EVENT_MESSAGES_SKIPPED names each.
pub const SNW_SKIP_FULL: u32 = 64;
/// The number of ordered channels in each direction.
pub const SNW_CHANNELS: u32 = 8;
/// Where SNW_CHANNEL(n) puts the channel within the flags.
pub const SNW_CHANNEL_SHIFT: u32 = 8;

/// In a command's `flags`: the client ran past its time allowance, and `duration` is less than it claimed.
pub const SNW_COMMAND_CUT: u32 = 8;
/// In a transfer's `flags`: this side sends it.
pub const SNW_OUTGOING: u32 = 16;
/// In a message's `flags`, on a server: the client sent it before it knew of the present level.
pub const SNW_EARLIER_LEVEL: u32 = 128;

/// What a poll gives. Members that its kind does not set are 0 or SNW_NONE.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct snw_event {
    pub size: u32,
    /// An SNW_EVENT_ constant.
    pub kind: u32,
    pub client: snw_client_id,
    /// A command's number, counting from 1; a message's channel; a table's key; a transfer's tag; or the count
    /// of skipped messages.
    pub number: u64,
    /// The tick that it is for. A held command that came late names one that is past.
    pub tick: u64,
    /// The time that a command covers.
    pub duration: i64,
    /// A command's view time, for snw_server_rewind.
    pub time: i64,
    /// Aligned for any struct, and followed by a zero byte. It lives until the handle's next poll.
    pub data: *const c_void,
    pub length: usize,
    /// The client's place among the server's clients, from 0 to max_clients - 1.
    pub slot: u32,
    pub entity: u32,
    /// An index into the config's types.
    pub r#type: u32,
    pub flags: u32,
    /// An SNW_REASON_ constant.
    pub reason: u32,
    /// A transfer's bytes that have arrived, and its length.
    pub done: u32,
    pub total: u32,
    pub reserved: u32,
    /// Who sent a foreign datagram.
    pub address: snw_address,
}

/// The figures of one connection. Counts run from its start; bytes leave out IP and UDP headers.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct snw_stats {
    pub size: u32,
    /// The bytes a second now allowed to the peer.
    pub rate: u32,
    /// Smoothed.
    pub round_trip: i64,
    /// The mean deviation of the round trip.
    pub jitter: i64,
    /// Client: how far the last frame trailed the snapshots' usual arrival.
    pub delay: i64,
    /// The recent share of datagrams lost on the way to the peer, and from it.
    pub loss_out: f32,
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
    /// Sent by the server, or accepted by the client.
    pub snapshot_bytes: u64,
    /// Sent by the client, or accepted by the server.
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
}

growable!(snw_event = 128, snw_stats = 160);

/// `server_flags` are those that only a server may give, if this is one.
pub(super) fn send_options(flags: u32, server_flags: u32) -> Result<SendOptions> {
    const DELIVERIES: u32 = SNW_UNRELIABLE | SNW_REPEATED | SNW_UNORDERED;
    check_flags("flags", flags, DELIVERIES | server_flags | u32::from(u8::MAX) << SNW_CHANNEL_SHIFT)?;
    let delivery = match flags & DELIVERIES {
        0 => Delivery::Reliable,
        SNW_UNRELIABLE => Delivery::Unreliable,
        SNW_REPEATED => Delivery::Repeated,
        SNW_UNORDERED => Delivery::Unordered,
        _ => {
            return Err(error!(
                Argument,
                "a message is at most one of SNW_UNRELIABLE, SNW_REPEATED and SNW_UNORDERED"
            ));
        }
    };
    Ok(SendOptions {
        delivery,
        channel: (flags >> SNW_CHANNEL_SHIFT) as u8,
        timed: flags & SNW_TIMED != 0,
        skips_full: flags & SNW_SKIP_FULL != 0,
    })
}

fn flag(set: bool, flag: u32) -> u32 {
    if set { flag } else { 0 }
}

impl snw_event {
    fn of(kind: u32, data: &[u8]) -> Self {
        let (data, length) = (data.as_ptr().cast(), data.len());
        Self { kind, data, length, slot: SNW_NONE, entity: SNW_NONE, r#type: SNW_NONE, ..Self::zeroed() }
    }

    fn about(self, transfer: Transfer) -> Self {
        let kind = match transfer.state {
            TransferState::Progress => SNW_EVENT_TRANSFER_PROGRESS,
            TransferState::Done => SNW_EVENT_TRANSFER_DONE,
            TransferState::Cancelled => SNW_EVENT_TRANSFER_CANCELLED,
        };
        Self {
            kind,
            number: transfer.tag.into(),
            done: transfer.done,
            total: transfer.total,
            flags: flag(transfer.outgoing, SNW_OUTGOING),
            ..self
        }
    }

    fn about_message(self, info: MessageInfo) -> Self {
        let flags = flag(!info.delivery.is_reliable(), SNW_UNRELIABLE)
            | flag(info.delivery == Delivery::Unordered, SNW_UNORDERED)
            | flag(info.from_earlier_level, SNW_EARLIER_LEVEL);
        Self { flags, number: info.channel.into(), ..self }
    }

    pub(super) fn from_server(event: ServerEvent, data: &[u8], message: MessageInfo) -> Self {
        let of = |kind, peer: Peer| Self {
            client: peer.id.0,
            slot: peer.slot.unwrap_or(SNW_NONE),
            ..Self::of(kind, data)
        };
        match event {
            ServerEvent::Connected(peer) => of(SNW_EVENT_CONNECTED, peer),
            ServerEvent::Join(peer) => of(SNW_EVENT_JOIN, peer),
            ServerEvent::Transfer(peer, transfer) => of(0, peer).about(transfer),
            ServerEvent::Foreign(from) => Self { address: from.into(), ..Self::of(SNW_EVENT_FOREIGN, data) },
            ServerEvent::RecordingFailed => Self::of(SNW_EVENT_RECORDING_FAILED, data),
            ServerEvent::Ready(peer) => of(SNW_EVENT_READY, peer),
            ServerEvent::Disconnected(peer, reason) => {
                Self { reason: reason as u32, ..of(SNW_EVENT_DISCONNECTED, peer) }
            }
            ServerEvent::Command(peer, command) => Self {
                number: command.number,
                duration: command.duration,
                tick: command.tick,
                time: command.view_time,
                flags: flag(command.cut, SNW_COMMAND_CUT),
                ..of(SNW_EVENT_COMMAND, peer)
            },
            ServerEvent::Message { from, .. } => of(SNW_EVENT_MESSAGE, from).about_message(message),
            ServerEvent::MessagesSkipped(peer, number) => {
                Self { number, ..of(SNW_EVENT_MESSAGES_SKIPPED, peer) }
            }
        }
    }

    pub(super) fn from_client(event: ClientEvent, data: &[u8], message: MessageInfo) -> Self {
        let of = |kind| Self::of(kind, data);
        let about = |kind, change: EntityChange| Self {
            entity: change.slot,
            r#type: change.type_index as u32,
            tick: change.tick,
            ..of(kind)
        };
        match event {
            ClientEvent::Connected { slot } => Self { slot, ..of(SNW_EVENT_CONNECTED) },
            ClientEvent::RecordingFailed => of(SNW_EVENT_RECORDING_FAILED),
            ClientEvent::PlaybackEnded => of(SNW_EVENT_PLAYBACK_ENDED),
            ClientEvent::Level => of(SNW_EVENT_LEVEL),
            ClientEvent::Content => of(SNW_EVENT_CONTENT),
            ClientEvent::Table { key, tick } => Self { number: key.into(), tick, ..of(SNW_EVENT_TABLE) },
            ClientEvent::Transfer(transfer) => of(0).about(transfer),
            ClientEvent::Foreign(from) => Self { address: from.into(), ..of(SNW_EVENT_FOREIGN) },
            ClientEvent::Ready => of(SNW_EVENT_READY),
            ClientEvent::WorldComplete => of(SNW_EVENT_WORLD_COMPLETE),
            ClientEvent::Disconnected(reason) => Self { reason: reason as u32, ..of(SNW_EVENT_DISCONNECTED) },
            ClientEvent::Spawn(change) => about(SNW_EVENT_SPAWN, change),
            ClientEvent::OutOfView(change) => about(SNW_EVENT_OUT_OF_VIEW, change),
            ClientEvent::Destroyed(change) => about(SNW_EVENT_DESTROYED, change),
            ClientEvent::Message { tick, .. } => {
                Self { tick, ..of(SNW_EVENT_MESSAGE) }.about_message(message)
            }
        }
    }
}

impl From<Stats> for snw_stats {
    fn from(stats: Stats) -> Self {
        macro_rules! copy {
            ($($member:ident),+) => { Self { $($member: stats.$member,)+ ..Self::zeroed() } };
        }
        copy!(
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
            prediction_steps,
            send_failures,
            datagram_size
        )
    }
}
