//! One session between two peers: sequences, acks, encryption, pacing and messages. It knows no entities.
//!
//! A [`Link`] routes between its parts. `receive` takes a datagram to `acks`, and its frames and the outcomes that it
//! proves to `channels` and `pacing`. `send` asks `pacing` for room, and has `channels` or the caller's payload fill it.

mod acks;
mod address;
mod channels;
mod close_reason;
mod closing;
mod connectionless;
mod fragments;
mod frames;
mod handshake;
mod header;
mod liveness;
mod outbox;
mod pacing;
mod receive;
mod send;

pub(crate) use acks::PacketOutcome;
pub use address::Address;
pub(crate) use channels::{
    Channel, Channels, MAX_COPIES, MAX_MESSAGE_HEAD, MAX_TRANSFER, ORDERED_CHANNELS, Reorder, Resend,
};
pub use channels::{Transfer, TransferState};
pub use close_reason::Reason;
pub(crate) use close_reason::{CloseReason, printable};
pub(crate) use closing::Closing;
pub use connectionless::ServerStatus;
pub(crate) use connectionless::{Foreign, MAX_NAME, check_name};
pub use handshake::ServerKey;
pub(crate) use handshake::{Cipher, Hello, Initiator, KEY_BYTES, Progress, ResetDetector, Responder, Terms};
pub(crate) use header::{connection_id, kind};
pub(crate) use liveness::Silence;
pub(crate) use outbox::Outbox;
pub(crate) use pacing::RATES;
pub(crate) use receive::{Inbound, Opened, Plain};
pub(crate) use send::{CommandSource, Outbound};

use crate::stats::Stats;
use crate::time::{MILLISECOND, Micros, SECOND};
use acks::{ReceivedPackets, SentPackets};
use channels::{Life, copies_for};
use fragments::Reassembler;
use liveness::Watchdog;
use pacing::{Cadence, Class, Pacer, PathSize};

/// The largest datagram: an Ethernet frame less IPv4 and UDP headers.
pub(crate) const MAX_DATAGRAM: usize = 1472;
pub(crate) const DATAGRAM_SIZES: std::ops::RangeInclusive<usize> = pacing::BASE_SIZE..=MAX_DATAGRAM;
/// The most bytes of a datagram that are not body.
pub(crate) const MAX_ENVELOPE: usize = header::CLIENT_HEADER_BYTES + handshake::TAG_BYTES;

/// Just below its wrap on the wire, so that every connection exercises the wrap.
const FIRST_SEQUENCE: u64 = (1 << 16) - 24;
/// Past this the two sides could no longer agree on a sequence's upper bits.
const MAX_UNANSWERED: u64 = 1 << 14;
/// How long an unreliable message is worth sending, from its first chance to go.
const UNRELIABLE_LIFE: Micros = 500 * MILLISECOND;
/// A client's round trips also show queues on the way down, which it cannot drain. So delay always leaves it this
/// many bytes for each datagram of its packet rate.
const COMMAND_DATAGRAM_BYTES: Micros = 160;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Side {
    Client,
    Server,
}

impl Side {
    fn other(self) -> Self {
        if self == Self::Client { Self::Server } else { Self::Client }
    }

    fn header_bytes(self) -> usize {
        if self == Self::Client { header::CLIENT_HEADER_BYTES } else { header::HEADER_BYTES }
    }
}

/// What a link is set up with.
#[derive(Clone, Copy)]
pub(crate) struct LinkConfig {
    pub side: Side,
    pub rate: u32,
    pub packet_interval: Micros,
    /// The largest incoming message on the control channel.
    pub largest_control: usize,
}

#[derive(Clone, Copy, Default)]
struct Traffic {
    datagrams_sent: u64,
    datagrams_received: u64,
    bytes_sent: u64,
    bytes_received: u64,
    body_bytes_sent: u64,
    frame_bits_sent: u64,
}

pub(crate) struct Link {
    side: Side,
    cipher: Cipher,
    connection: u32,
    datagram_size: usize,
    peer: Address,

    sent: SentPackets,
    received: ReceivedPackets,
    channels: Channels,
    pacer: Pacer,
    cadence: Cadence,
    path_size: PathSize,
    reassembler: Reassembler,

    silence: Silence,
    payload_watchdog: Watchdog,
    /// When this side last asked for acks, and whether the peer has asked since the last datagram.
    pinged_at: Micros,
    is_pinged: bool,
    /// Whether the last payload let other datagrams go first.
    has_yielded: bool,
    /// A challenge to echo.
    response: Option<u64>,
    /// The sequences of the peer's newest payload, and of its newest warning that it may fall silent.
    newest_payload: u64,
    newest_pause: u64,
    flushed_at: Micros,
    traffic: Traffic,
}

impl Link {
    pub fn new(now: Micros, peer: Address, cipher: Cipher, terms: Terms, config: LinkConfig) -> Self {
        let is_client = config.side == Side::Client;
        let for_commands =
            if is_client { COMMAND_DATAGRAM_BYTES * SECOND / config.packet_interval } else { 0 };
        let overhead = peer.header_bytes() + config.side.header_bytes() + cipher.trailer_bytes();
        Self {
            side: config.side,
            cipher,
            connection: terms.connection,
            datagram_size: terms.datagram_size.into(),
            peer,
            sent: SentPackets::new(FIRST_SEQUENCE),
            received: ReceivedPackets::new(now, FIRST_SEQUENCE),
            channels: Channels::new(config.largest_control),
            pacer: Pacer::new(now, config.rate, (for_commands as u32).max(*RATES.start()), overhead),
            cadence: Cadence::new(now, config.packet_interval, is_client),
            path_size: PathSize::new(terms.datagram_size.into()),
            reassembler: Reassembler::default(),
            silence: Silence::new(now),
            payload_watchdog: Watchdog::default(),
            pinged_at: now,
            is_pinged: false,
            has_yielded: false,
            response: None,
            newest_payload: 0,
            newest_pause: 0,
            flushed_at: now,
            traffic: Traffic::default(),
        }
    }

    /// The most bytes that an unreliable message can have, with its head.
    pub fn largest_unreliable(datagram_size: usize) -> usize {
        datagram_size - MAX_ENVELOPE - frames::UNRELIABLE_OVERHEAD
    }

    pub fn datagram_size(&self) -> usize {
        self.datagram_size
    }

    #[inline]
    pub fn peer(&self) -> Address {
        self.peer
    }

    /// Moves the session to an address that has answered a challenge. The new path is unknown.
    pub fn migrate(&mut self, now: Micros, peer: Address) {
        self.peer = peer;
        self.pacer.on_new_path(now, self.overhead());
    }

    #[inline]
    pub fn channels(&self) -> &Channels {
        &self.channels
    }

    #[inline]
    pub fn channels_mut(&mut self) -> &mut Channels {
        &mut self.channels
    }

    /// Queues an unreliable message. The caller has checked its size, and that there is room.
    pub fn send_unreliable(
        &mut self,
        now: Micros,
        head: &[u8],
        body: &[u8],
        is_repeated: bool,
        is_timed: bool,
    ) {
        // At a low rate its first chance comes only when the debt for earlier messages is paid.
        let mut first_chance = now.max(self.pacer.ready_at(Class::Messages));
        if is_timed {
            first_chance = first_chance.max(self.cadence.snapshot_overdue_at());
        }
        let life =
            Life { expires: first_chance + UNRELIABLE_LIFE, copies: is_repeated.then(|| self.copies()) };
        self.channels.send_unreliable(head, body, is_timed, life);
    }

    #[inline]
    fn copies(&self) -> u8 {
        copies_for(self.sent.expected_loss())
    }

    /// The bytes a second that may go now.
    #[inline]
    pub fn pace(&self) -> u32 {
        self.pacer.pace()
    }

    pub fn set_rate(&mut self, rate: u32) {
        self.pacer.set_rate(rate);
    }

    /// The silence after which the peer gives up.
    pub fn set_peer_timeout(&mut self, timeout: Micros) {
        self.cadence.set_peer_timeout(timeout);
    }

    #[inline]
    pub fn round_trip(&self) -> Micros {
        self.sent.round_trip().smoothed()
    }

    #[inline]
    pub fn next_sequence(&self) -> u64 {
        self.sent.next_sequence()
    }

    /// Whether any datagram of the session has come from the peer.
    #[inline]
    pub fn has_heard(&self) -> bool {
        self.traffic.datagrams_received > 0
    }

    /// When the peer's present silence began, leaving out this side's own stalls.
    #[inline]
    pub fn silent_since(&self) -> Micros {
        self.silence.since()
    }

    /// Whether the peer may be busy loading: it has said so, and has sent no payload since.
    #[inline]
    pub fn is_peer_paused(&self) -> bool {
        self.newest_pause > self.newest_payload
    }

    /// Takes the peer to be paused from its newest datagram on.
    pub fn expect_pause(&mut self) {
        self.newest_pause = self.received.newest();
    }

    /// Runs the timers. `timeout` is the silence after which the peer is given up.
    #[inline]
    pub fn update(&mut self, now: Micros, timeout: Micros) {
        self.silence.check(now, timeout);
        self.channels.expire(now);
    }

    /// Why the session cannot go on, if it cannot.
    #[inline]
    pub fn failure(&self, now: Micros, timeout: Micros) -> Option<CloseReason> {
        let silent = now - self.silence.since();
        if silent >= timeout {
            return Some(CloseReason::new(
                Reason::TimedOut,
                &format!("nothing heard for {} ms", silent / MILLISECOND),
            ));
        }
        if self.sent.unanswered() > MAX_UNANSWERED {
            return Some(CloseReason::new(Reason::TimedOut, "the peer acknowledges nothing"));
        }
        if self.channels.is_overrun() {
            return Some(CloseReason::new(Reason::Protocol, "a message exceeds its size limit"));
        }
        let what = match self.side {
            _ if !self.payload_watchdog.has_tripped() => self.channels.stuck()?,
            Side::Server => "every snapshot".into(),
            Side::Client => "every command".into(),
        };
        let size = self.path_size.current();
        let text =
            format!("the path keeps losing {what} in datagrams of up to {size} bytes, while others arrive");
        Some(CloseReason::new(Reason::Stuck, &text))
    }

    /// The figures that the link knows.
    pub fn stats(&self) -> Stats {
        let traffic = self.traffic;
        Stats {
            round_trip: self.round_trip(),
            jitter: self.sent.round_trip().variation(),
            loss_out: self.sent.loss(),
            loss_in: self.received.loss(),
            rate: self.pace(),
            datagram_size: self.path_size.current() as u32,
            datagrams_sent: traffic.datagrams_sent,
            datagrams_received: traffic.datagrams_received,
            bytes_sent: traffic.bytes_sent,
            bytes_received: traffic.bytes_received,
            header_bytes: traffic.bytes_sent - traffic.body_bytes_sent,
            message_bytes: traffic.frame_bits_sent / 8,
            ..Stats::default()
        }
    }
}
