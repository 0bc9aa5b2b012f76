//! Events.

use std::ffi::c_void;

use super::address::snw_address;
use super::basics::SNW_NONE;
use super::boundary::{Growable, growable};
use super::endpoints::snw_client_id;
use super::messages::{SNW_UNORDERED, SNW_UNRELIABLE};
use crate::{ClientEvent, Delivery, EntityChange, MessageInfo, Peer, ServerEvent, Transfer, TransferState};

/// An event of servers and clients: the client has a slot, and messages can be sent. Sets `slot`, and on a
/// server `client`. On a server without SNW_APPROVE_JOINS, `data` and `length` are its join data.
pub const SNW_EVENT_CONNECTED: u32 = 1;
/// An event of servers and clients: the client is in the level. On the server snapshots start; on the client
/// the first has come. On a server it sets `client` and `slot`.
pub const SNW_EVENT_READY: u32 = 2;
/// An event of servers and clients: the session's last. Sets `reason`; `data` is the text, with no control
/// characters. On a server it also sets `client` and `slot`.
pub const SNW_EVENT_DISCONNECTED: u32 = 3;
/// An event of servers and clients: a message has arrived. Sets `data`, `length`, `flags` (SNW_UNRELIABLE
/// unless it was reliable, SNW_UNORDERED, SNW_EARLIER_LEVEL); `number` is its channel, or 0 if it has none.
/// On a client it also sets `tick`, and on a server `client` and `slot`. A client polls it within the level
/// that it was sent in, so before the next SNW_EVENT_LEVEL; an unreliable one that comes too late is dropped.
pub const SNW_EVENT_MESSAGE: u32 = 4;
/// A server's event: a client's command. `data` is the engine's command struct. Sets `client`, `slot`,
/// `number`, `duration`, `tick`, `time` and `flags` (SNW_COMMAND_CUT).
pub const SNW_EVENT_COMMAND: u32 = 5;
/// A client's event: an entity has come into view, or snw_world_spawn has made one. Sets `entity`, `type` and `tick`.
pub const SNW_EVENT_SPAWN: u32 = 6;
/// A client's event: an entity still exists but is no longer seen. Sets `entity`, `type` and `tick`.
pub const SNW_EVENT_OUT_OF_VIEW: u32 = 7;
/// A client's event: an entity that was in view is gone. Sets `entity`, `type` and `tick`. After snw_server_finish,
/// `data` is its last state, as the struct of its type; otherwise `length` is 0.
pub const SNW_EVENT_DESTROYED: u32 = 8;
/// A client's event: everything that was in view on entering the level has arrived.
pub const SNW_EVENT_WORLD_COMPLETE: u32 = 9;
/// A server's event: with SNW_APPROVE_JOINS, `client` asks to join. `data` and `length` are the join data. It
/// has no slot yet.
pub const SNW_EVENT_JOIN: u32 = 10;
/// A client's event: a level begins, and every entity of the last is gone without an event. `data` is its
/// name.
pub const SNW_EVENT_LEVEL: u32 = 11;
/// A client's event: `data` is the name of a content that the client lacks, or has in another form.
pub const SNW_EVENT_CONTENT: u32 = 12;
/// A client's event: key `number` of the table has the value `data`, `length`. Sets `tick`.
pub const SNW_EVENT_TABLE: u32 = 13;
/// An event of servers and clients: a transfer has begun or moved on. `number` is its tag. Sets `done`,
/// `total` and `flags` (SNW_OUTGOING). On a server it also sets `client` and `slot`.
pub const SNW_EVENT_TRANSFER_PROGRESS: u32 = 14;
/// An event of servers and clients: a transfer is complete. `number` is its tag. Sets `done`, `total`,
/// `flags` (SNW_OUTGOING), and at the receiver `data` and `length`. On a server it also sets `client` and
/// `slot`.
pub const SNW_EVENT_TRANSFER_DONE: u32 = 15;
/// An event of servers and clients: either side cancelled a transfer, or it exceeds the receiver's
/// max_transfer. `number` is its tag. On a server it also sets `client` and `slot`.
pub const SNW_EVENT_TRANSFER_CANCELLED: u32 = 16;
/// An event of servers and clients: with SNW_FOREIGN, a datagram that is not the library's has arrived. Sets
/// `data`, `length` and `address`.
pub const SNW_EVENT_FOREIGN: u32 = 17;
/// An event of servers and clients: the recording could not be written, and has stopped. `data` is the cause.
pub const SNW_EVENT_RECORDING_FAILED: u32 = 18;
/// A client's event: playback has reached the end, from where it can still seek. `data` is empty, or says
/// where the file is cut or damaged.
pub const SNW_EVENT_PLAYBACK_ENDED: u32 = 19;
/// A server's event: `number` messages sent with SNW_SKIP_FULL have skipped this client since its last such
/// event. The engine may send it the missing state later, or kick it. Sets `client` and `slot`.
pub const SNW_EVENT_MESSAGES_SKIPPED: u32 = 20;
/// A client's event: the view time has reached an effect of snw_server_send_effect. `data` is the struct of its
/// type, whose private fields are defaults unless they were sent. Sets `type` and `tick`.
pub const SNW_EVENT_EFFECT: u32 = 21;
/// A client's event: the predicted spawn that had the local number `number` goes on as the server's `entity`, which
/// has no SNW_EVENT_SPAWN of its own. Sets `type` and `tick`.
pub const SNW_EVENT_SPAWN_CONFIRMED: u32 = 22;
/// A client's event: the predicted spawn `entity` is gone, since the server made no such entity. Sets `type` and `tick`.
pub const SNW_EVENT_SPAWN_REFUSED: u32 = 23;
/// A client's event, with SNW_SNAPSHOT_EVENTS: all of a snapshot has arrived, and snw_client_read_at can give its
/// entities. Sets `tick`, which rises, `time` and `flags` (SNW_DEFERRED).
pub const SNW_EVENT_SNAPSHOT: u32 = 24;

/// Why a session ended, in `snw_event.reason`: the server's engine refused the join.
pub const SNW_REASON_REFUSED: u32 = 1;
/// Why a session ended, in `snw_event.reason`: the server has no free slot.
pub const SNW_REASON_FULL: u32 = 2;
/// Why a session ended, in `snw_event.reason`: the two sides differ in protocol version, or in whether they
/// encrypt.
pub const SNW_REASON_VERSION: u32 = 3;
/// Why a session ended, in `snw_event.reason`: the client's types clash with the server's.
pub const SNW_REASON_SCHEMA: u32 = 4;
/// Why a session ended, in `snw_event.reason`: the client's content differs from the server's list.
pub const SNW_REASON_CONTENT: u32 = 5;
/// Why a session ended, in `snw_event.reason`: the server's key is not the pinned one.
pub const SNW_REASON_WRONG_KEY: u32 = 6;
/// Why a session ended, in `snw_event.reason`: the peer was silent for longer than the timeout.
pub const SNW_REASON_TIMED_OUT: u32 = 7;
/// Why a session ended, in `snw_event.reason`: the server's engine removed the client.
pub const SNW_REASON_KICKED: u32 = 8;
/// Why a session ended, in `snw_event.reason`: the client left.
pub const SNW_REASON_LEFT: u32 = 9;
/// Why a session ended, in `snw_event.reason`: the server shut down.
pub const SNW_REASON_SHUTDOWN: u32 = 10;
/// Why a session ended, in `snw_event.reason`: the peer broke the protocol or one of its limits.
pub const SNW_REASON_PROTOCOL: u32 = 11;
/// Why a session ended, in `snw_event.reason`: the peer answers, but something cannot get through, or a
/// client is too many levels behind. The text says what is stuck.
pub const SNW_REASON_STUCK: u32 = 12;
/// Why a session ended, in `snw_event.reason`: the server does not know the session. Only a client gets this.
/// The server has given the client up, or has restarted with the same `secret_key` or in plaintext.
/// Connecting again may work.
pub const SNW_REASON_RESET: u32 = 13;

/// In a command's `flags`: the client ran past its time allowance, and `duration` is less than it claimed.
pub const SNW_COMMAND_CUT: u32 = 8;
/// In a transfer's `flags`: this side sends it.
pub const SNW_OUTGOING: u32 = 16;
/// In a message's `flags`, on a server: the client sent it before it knew of the present level.
pub const SNW_EARLIER_LEVEL: u32 = 128;
/// In a snapshot's `flags`: the bandwidth limit has left some entities with older states.
pub const SNW_DEFERRED: u32 = 256;

/// What a poll gives. Members that its kind does not set are 0 or SNW_NONE.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct snw_event {
    pub size: u32,
    /// An SNW_EVENT_ constant.
    pub kind: u32,
    pub client: snw_client_id,
    /// A command's number, counting from 1; a message's channel; a table's key; a transfer's tag; the count
    /// of skipped messages; or a predicted spawn's local number.
    pub number: u64,
    /// The tick that it is for. A held command that came late names one that is past.
    pub tick: u64,
    /// The time that a command covers.
    pub duration: i64,
    /// A command's view time, for snw_server_rewind; or a snapshot's game time.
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
    /// A transfer's bytes that have arrived.
    pub done: u32,
    /// A transfer's length in bytes.
    pub total: u32,
    pub reserved: u32,
    /// Who sent a foreign datagram; on a server also the client of SNW_EVENT_JOIN or SNW_EVENT_CONNECTED.
    pub address: snw_address,
}

growable!(snw_event = 128);

fn flag(set: bool, flag: u32) -> u32 {
    if set { flag } else { 0 }
}

impl snw_event {
    fn of(kind: u32, data: &[u8]) -> Self {
        let length = data.len();
        let data = data.as_ptr().cast();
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
            ServerEvent::MessagesSkipped { peer, count: number } => {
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
            ClientEvent::SpawnConfirmed { change, local } => {
                Self { number: local.into(), ..about(SNW_EVENT_SPAWN_CONFIRMED, change) }
            }
            ClientEvent::SpawnRefused(change) => about(SNW_EVENT_SPAWN_REFUSED, change),
            ClientEvent::Snapshot { tick, time, deferred } => {
                Self { tick, time, flags: flag(deferred, SNW_DEFERRED), ..of(SNW_EVENT_SNAPSHOT) }
            }
            ClientEvent::OutOfView(change) => about(SNW_EVENT_OUT_OF_VIEW, change),
            ClientEvent::Destroyed(change) => about(SNW_EVENT_DESTROYED, change),
            ClientEvent::Effect { type_index, tick } => {
                Self { r#type: type_index as u32, tick, ..of(SNW_EVENT_EFFECT) }
            }
            ClientEvent::Message { tick, .. } => {
                Self { tick, ..of(SNW_EVENT_MESSAGE) }.about_message(message)
            }
        }
    }
}
