//! One session between two peers: sequence, acks, round trip, encryption and messages. It knows no entities.

mod address;
mod backoff;
mod bulk;
mod cipher;
mod closing;
mod farewell;
mod flight;
mod frames;
mod handshake;
mod header;
mod meter;
mod notices;
mod outbox;
mod receive;
mod resend;
mod send;
mod strangers;
mod stream;
mod transfers;
mod window;

pub use address::Address;
pub use cipher::ServerKey;
pub(crate) use cipher::{Cipher, KEY_BYTES};
pub(crate) use closing::Closing;
pub use farewell::Reason;
pub(crate) use farewell::{Farewell, printable};
pub(crate) use flight::Fate;
pub(crate) use handshake::{Hello, Initiator, Progress, Responder, Terms};
pub(crate) use header::{connection_id, kind};
pub(crate) use outbox::Outbox;
pub(crate) use receive::{Inbound, Opened, Plain};
pub(crate) use resend::{MAX_COPIES, Reorder, Resend};
pub(crate) use send::Outbound;
pub use strangers::ServerStatus;
pub(crate) use strangers::{Foreign, MAX_NAME, check_name};
pub(crate) use transfers::MAX_TRANSFER;
pub use transfers::{Transfer, TransferState};

use crate::error::{Result, ensure};
use crate::time::{MILLISECOND, Micros, SECOND};
use flight::Flight;
use meter::Meter;
use notices::{MAX_NOTICES, Notice, Notices};
use stream::{SMALL_MESSAGE, Spares, Stream, StreamLimits};
use window::{SeenWindow, WINDOW};

/// The largest datagram: an Ethernet frame less IPv4 and UDP headers.
pub(crate) const MAX_DATAGRAM: usize = 1472;
pub(crate) const DATAGRAM_SIZES: std::ops::RangeInclusive<usize> = 512..=MAX_DATAGRAM;
/// The most bytes of a datagram that are not body.
pub(crate) const MAX_ENVELOPE: usize = header::CLIENT_HEADER_BYTES + cipher::TAG_BYTES;
/// Bytes a second. The least lets a whole datagram through.
pub(crate) const RATES: std::ops::RangeInclusive<u32> = 2000..=1_000_000_000;
/// Reliable messages, or datagram-sized pieces of larger ones, that wait for an ack.
pub(crate) const MAX_QUEUED_CHUNKS: usize = 4096;
/// The bytes of a message that are the protocol's own.
pub(crate) const MAX_MESSAGE_HEAD: usize = 16;

/// Just below its wrap on the wire, so that every connection exercises the wrap.
const FIRST_SEQUENCE: u64 = (1 << 16) - 24;
const LANES: usize = 3;
const NOTICE_LIFE: Micros = 500 * MILLISECOND;

/// The reliable lanes. Order holds within each, and none waits for another.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Lane {
    Control,
    Messages,
    Bulk,
}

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
    /// The largest incoming message on the control lane.
    pub largest_control: usize,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Traffic {
    pub datagrams_sent: u64,
    pub datagrams_received: u64,
    pub bytes_sent: u64,
    pub bytes_received: u64,
    pub body_bytes_sent: u64,
    pub message_bits_sent: u64,
}

pub(crate) struct Link {
    side: Side,
    cipher: Cipher,
    connection: u32,
    datagram_size: usize,
    packet_interval: Micros,
    pub peer: Address,
    pub meter: Meter,
    backoff: backoff::Backoff,
    pub flight: Flight,
    pub traffic: Traffic,
    pub incoming_loss: f32,

    seen: SeenWindow,
    /// When the datagram with the highest sequence arrived, and when any last did.
    newest_at: Micros,
    pub heard_at: Micros,
    updated_at: Micros,
    /// Whether the peer's present silence has once been put down to this side not listening.
    excused: bool,
    /// Since when, and for how many datagrams, an ack is owed.
    owed_since: Option<Micros>,
    owed: u32,
    owes_pieces: bool,
    /// The acks in the last four datagrams sent.
    acked_up_to: [u64; 4],
    sent_at: Micros,
    repeated_at: Micros,
    blocked_until: Micros,
    contended_until: Micros,
    /// When it last sent a datagram of its own.
    spoke_at: Micros,
    /// Whether the last datagram left new or lost messages behind.
    backlog: bool,
    /// A challenge to echo.
    response: Option<u64>,

    streams: [Stream; LANES],
    notices: Notices,
    /// Whether the peer may use more than the control lane.
    lanes_open: bool,
    spares: Spares,
    transfers: transfers::Transfers,
    bulk: bulk::BulkWindow,
}

impl Link {
    pub fn new(now: Micros, peer: Address, cipher: Cipher, terms: Terms, config: LinkConfig) -> Self {
        let limits = |window, largest_incoming, small| StreamLimits {
            window,
            small,
            largest_incoming,
            waiting: MAX_QUEUED_CHUNKS,
            waiting_bytes: 1 << 20,
        };
        Self {
            side: config.side,
            cipher,
            connection: terms.connection,
            datagram_size: terms.datagram_size.into(),
            packet_interval: config.packet_interval,
            peer,
            meter: Meter::new(now, config.rate, 50 * MILLISECOND),
            backoff: backoff::Backoff::new(now),
            flight: Flight::new(FIRST_SEQUENCE),
            traffic: Traffic::default(),
            incoming_loss: 0.0,
            seen: SeenWindow::new(FIRST_SEQUENCE),
            newest_at: now,
            heard_at: now,
            owed_since: None,
            owed: 0,
            owes_pieces: false,
            acked_up_to: [FIRST_SEQUENCE - 1; 4],
            sent_at: now,
            repeated_at: now,
            blocked_until: now,
            contended_until: now,
            spoke_at: now,
            backlog: true,
            response: None,
            streams: [
                limits(64, config.largest_control, SMALL_MESSAGE),
                limits(256, 0, SMALL_MESSAGE),
                limits(WINDOW as usize, MAX_DATAGRAM, 0),
            ]
            .map(Stream::new),
            notices: Notices::new(),
            lanes_open: false,
            spares: Spares::default(),
            transfers: transfers::Transfers::default(),
            bulk: bulk::BulkWindow::new(),
            updated_at: now,
            excused: false,
        }
    }

    /// The most bytes of message that one datagram of `datagram_size` carries.
    pub fn chunk_size_for(datagram_size: usize) -> usize {
        datagram_size - MAX_ENVELOPE - frames::PIECE_OVERHEAD
    }

    pub fn chunk_size(&self) -> usize {
        Self::chunk_size_for(self.datagram_size)
    }

    /// Lets the peer send the engine's messages and transfers, up to these sizes.
    pub fn open_lanes(&mut self, bytes: usize, transfer: u32) {
        (self.lanes_open, self.transfers.largest_incoming) = (true, transfer);
        self.streams[Lane::Messages as usize].set_largest_incoming(bytes + MAX_MESSAGE_HEAD);
    }

    /// Moves the session to an address that has answered a challenge. The new path is unknown.
    pub fn migrate(&mut self, now: Micros, peer: Address) {
        (self.peer, self.backoff) = (peer, backoff::Backoff::new(now));
    }

    /// Whether any transfer is under way or has news.
    #[inline]
    pub fn has_transfers(&self) -> bool {
        !self.transfers.is_idle()
    }

    /// Bytes that wait on a lane for an ack.
    pub fn queued_bytes(&self, lane: Lane) -> usize {
        self.streams[lane as usize].outgoing_bytes()
    }

    /// Chunks that wait on a lane for an ack.
    pub fn queued_chunks(&self, lane: Lane) -> usize {
        self.streams[lane as usize].outgoing.len()
    }

    /// Fails if the engine's lane has no room for a message of this length.
    pub fn check_room(&self, length: usize) -> Result<()> {
        let chunks = (length + MAX_MESSAGE_HEAD).div_ceil(self.chunk_size());
        let queued = self.streams[Lane::Messages as usize].outgoing.len();
        ensure!(
            queued + chunks <= MAX_QUEUED_CHUNKS,
            Full,
            "the reliable queue is full until the peer acknowledges more"
        );
        Ok(())
    }

    /// Queues the reliable message `head` + `body`.
    pub fn send(&mut self, lane: Lane, head: &[u8], body: &[u8]) {
        let chunk_size = self.chunk_size();
        self.streams[lane as usize].send(head, body, chunk_size, &mut self.spares);
    }

    pub fn check_notice_room(&self) -> Result<()> {
        ensure!(self.notices.outgoing.len() < MAX_NOTICES, Full, "the unreliable queue is full");
        Ok(())
    }

    /// Queues an unreliable message of at most one chunk.
    pub fn send_notice(&mut self, now: Micros, head: &[u8], body: &[u8], repeated: bool) {
        let mut bytes = self.spares.filled(head);
        bytes.extend_from_slice(body);
        self.notices.outgoing.push(Notice { bytes, expires: now + NOTICE_LIFE, repeated }, MAX_COPIES);
    }

    #[inline]
    pub fn peek(&self, lane: Lane) -> Option<&[u8]> {
        self.streams[lane as usize].peek()
    }

    #[inline]
    pub fn take(&mut self, lane: Lane) -> Option<Vec<u8>> {
        self.streams[lane as usize].take()
    }

    /// Whether a message of the engine's waits to be taken.
    #[inline]
    pub fn has_messages(&self) -> bool {
        self.peek(Lane::Messages).is_some() || !self.notices.waiting.is_empty()
    }

    /// Takes the oldest unreliable message that `wanted` accepts.
    #[inline]
    pub fn take_notice(&mut self, wanted: impl Fn(&[u8]) -> bool) -> Option<Vec<u8>> {
        let index = self.notices.waiting.iter().position(|notice| wanted(notice))?;
        self.notices.waiting.remove(index)
    }

    /// Hands back the buffer of a message that was taken.
    pub fn recycle(&mut self, buffer: Vec<u8>) {
        self.spares.recycle(buffer);
    }

    /// Whether every control and engine message has been acked.
    #[inline]
    pub fn is_drained(&self) -> bool {
        self.streams[..Lane::Bulk as usize].iter().all(|stream| stream.outgoing.is_empty())
    }

    /// Why the session cannot go on, if it cannot.
    #[inline]
    pub fn failure(&self, now: Micros, timeout: Micros) -> Option<Farewell> {
        // Past this the two sides could no longer agree on a sequence's upper bits.
        const MAX_UNANSWERED: u64 = 1 << 14;
        if now - self.heard_at >= timeout || self.flight.unanswered() > MAX_UNANSWERED {
            let silent = (now - self.heard_at) / MILLISECOND;
            return Some(Farewell::new(Reason::TimedOut, &format!("nothing heard for {silent} ms")));
        }
        let overrun = self.streams.iter().any(|stream| stream.overrun);
        overrun.then(|| Farewell::new(Reason::Protocol, "a message exceeds its size limit"))
    }

    /// Runs the timers, and leaves in `fates` the datagrams that they gave up on.
    #[inline]
    pub fn update(&mut self, now: Micros, fates: &mut Vec<Fate>) {
        // After a long pause of this side's own, as for loading, the peer gets a fresh time-out.
        if now - std::mem::replace(&mut self.updated_at, now) > 2 * SECOND
            && !std::mem::replace(&mut self.excused, true)
        {
            self.heard_at = now;
        }
        fates.clear();
        self.notices.expire(now, &mut self.spares);
        self.settle(now, fates);
    }

    #[inline]
    fn settle(&mut self, now: Micros, fates: &mut Vec<Fate>) {
        self.flight.settle(now, fates);
        for fate in fates.iter() {
            if self.side == Side::Server {
                if fate.sequence > self.flight.newest_acked {
                    self.backoff.on_silence(now);
                }
                self.backoff.on_fate(now, fate, &mut self.meter);
            }
            if fate.bulk {
                self.bulk.on_fate(fate, self.flight.loss);
            }
            self.streams.iter_mut().for_each(|stream| stream.on_fate(fate, &mut self.spares));
            self.notices.outgoing.on_fate(fate, |notice| self.spares.recycle(notice.bytes));
        }
    }

    /// When the link next has work to do.
    #[inline]
    pub fn deadline(&self, now: Micros, has_payload: bool) -> Micros {
        self.next_send(now, has_payload)
            .min(self.next_bulk(now))
            .min(self.flight.loss_deadline().unwrap_or(Micros::MAX))
    }
}
