//! The state of one session, and its timers. `send` and `receive` add its two directions.

use super::acks::{ReceivedPackets, SentPackets};
use super::channels::{Life, copies_for};
use super::fragments::Reassembler;
use super::limits::RATES;
use super::liveness::{Silence, Watchdog};
use super::pacing::{Cadence, Pacer, PathSize, TrafficClass};
use super::{Address, Channels, Cipher, CloseReason, Reason, Terms};
use crate::stats::Stats;
use crate::time::{MILLISECOND, Micros, SECOND};

/// The most bytes of a datagram that are not body.
pub const MAX_ENVELOPE: usize = super::header::CLIENT_HEADER_BYTES + super::handshake::TAG_BYTES;

/// Just below its wrap on the wire, so that every connection exercises the wrap.
const FIRST_SEQUENCE: u64 = (1 << 16) - 24;
/// Past this the two sides could no longer agree on a sequence's upper bits.
const MAX_UNANSWERED: u64 = 1 << 14;
/// How long an unreliable message is worth sending, from its first chance to go.
pub const UNRELIABLE_LIFE: Micros = 500 * MILLISECOND;
/// A client's round trips also show queues on the way down, which it cannot drain. So delay always leaves it this
/// many bytes for each datagram of its packet rate.
const COMMAND_DATAGRAM_BYTES: Micros = 160;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Client,
    Server,
}

impl Side {
    fn header_bytes(self) -> usize {
        if self == Self::Client { super::header::CLIENT_HEADER_BYTES } else { super::header::HEADER_BYTES }
    }
}

/// What a link is set up with.
#[derive(Clone, Copy)]
pub struct LinkConfig {
    pub side: Side,
    pub rate: u32,
    pub packet_interval: Micros,
    /// The largest incoming message on the control channel.
    pub largest_control: usize,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Traffic {
    pub(super) datagrams_sent: u64,
    pub(super) datagrams_received: u64,
    pub(super) bytes_sent: u64,
    pub(super) bytes_received: u64,
    pub(super) body_bytes_sent: u64,
    pub(super) frame_bits_sent: u64,
}

/// The most bytes that a datagram has beside its body.
#[derive(Clone, Copy)]
pub(super) struct Overhead {
    /// The link's own long header and trailer.
    pub(super) envelope: usize,
    /// The IP and UDP headers.
    pub(super) transport: usize,
}

impl Overhead {
    #[inline]
    pub(super) fn total(self) -> usize {
        self.envelope + self.transport
    }
}

pub struct Link {
    pub(super) side: Side,
    pub(super) cipher: Cipher,
    pub(super) connection: u32,
    pub(super) datagram_size: usize,
    pub(super) peer: Address,
    pub(super) overhead: Overhead,

    pub(super) sent: SentPackets,
    pub(super) received: ReceivedPackets,
    pub(super) channels: Channels,
    pub(super) pacer: Pacer,
    pub(super) cadence: Cadence,
    pub(super) path_size: PathSize,
    pub(super) reassembler: Reassembler,

    pub(super) silence: Silence,
    pub(super) payload_watchdog: Watchdog,
    /// When this side last asked for acks, and whether the peer has asked since the last datagram.
    pub(super) pinged_at: Micros,
    pub(super) is_pinged: bool,
    /// Whether the last payload let other datagrams go first.
    pub(super) has_yielded: bool,
    /// A challenge to echo.
    pub(super) response: Option<u64>,
    /// The sequences of the peer's newest payload, and of its newest warning that it may fall silent.
    pub(super) newest_payload: u64,
    pub(super) newest_pause: u64,
    pub(super) flushed_at: Micros,
    /// The last two pauses between the engine's calls.
    pub(super) flush_gaps: [Micros; 2],
    pub(super) traffic: Traffic,
}

impl Link {
    pub fn new(now: Micros, peer: Address, cipher: Cipher, terms: Terms, config: LinkConfig) -> Self {
        let is_client = config.side == Side::Client;
        let for_commands =
            if is_client { COMMAND_DATAGRAM_BYTES * SECOND / config.packet_interval } else { 0 };
        let envelope = config.side.header_bytes() + cipher.trailer_bytes();
        let overhead = Overhead { envelope, transport: peer.header_bytes() };
        Self {
            side: config.side,
            cipher,
            connection: terms.connection,
            datagram_size: terms.datagram_size.into(),
            peer,
            overhead,
            sent: SentPackets::new(FIRST_SEQUENCE),
            received: ReceivedPackets::new(now, FIRST_SEQUENCE),
            channels: Channels::new(config.largest_control),
            pacer: Pacer::new(now, config.rate, (for_commands as u32).max(*RATES.start()), overhead.total()),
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
            flush_gaps: [0; 2],
            traffic: Traffic::default(),
        }
    }

    /// The most bytes that an unreliable message can have, with its head.
    pub fn largest_unreliable(datagram_size: usize) -> usize {
        datagram_size - MAX_ENVELOPE - super::frames::UNRELIABLE_OVERHEAD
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
        self.overhead.transport = peer.header_bytes();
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
        let mut first_chance = now.max(self.pacer.ready_at(TrafficClass::Messages));
        if is_timed {
            first_chance = first_chance.max(self.cadence.snapshot_overdue_at());
        }
        let life =
            Life { expires: first_chance + UNRELIABLE_LIFE, copies: is_repeated.then(|| self.copies()) };
        self.channels.send_unreliable(head, body, is_timed, life);
    }

    /// How many datagrams a small message should travel in, at the measured loss.
    #[inline]
    pub fn copies(&self) -> u8 {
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
    #[inline(always)]
    pub fn failure(&self, now: Micros, timeout: Micros) -> Option<CloseReason> {
        let has_failed = now - self.silence.since() >= timeout
            || self.sent.unanswered() > MAX_UNANSWERED
            || self.channels.is_overrun()
            || self.payload_watchdog.has_tripped()
            || self.channels.stuck_channel().is_some();
        if has_failed { self.describe_failure(now, timeout) } else { None }
    }

    #[cold]
    fn describe_failure(&self, now: Micros, timeout: Micros) -> Option<CloseReason> {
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
