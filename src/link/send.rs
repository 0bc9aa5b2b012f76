//! A datagram's way out: with the caller's payload, or the link's own when `pacing` says that one is due.

use super::acks::{Contents, WINDOW};
use super::channel::Channel;
use super::channels::Departure;
use super::fragments::Cutting;
use super::frames::{FrameWriter, UNRELIABLE_OVERHEAD};
use super::header::{PacketHeader, UNKNOWN_DELAY, kind};
use super::limits::{BASE_SIZE, KEEP_ALIVE_INTERVAL, MAX_FRAGMENTED};
use super::pacing::{Need, TrafficClass};
use super::{Address, CloseReason, Link, MAX_DATAGRAM, Outbox, Side};
use crate::bits::{BitWriter, SPLICE_PADDING};
use crate::time::{MILLISECOND, Micros};

/// So many unacked datagrams are acked at once, well before the peer's window of them is full.
const MOST_OWED: u32 = WINDOW as u32 / 4;
/// So many unacked reliable bytes are a stream whose window waits for the ack, rather than a message or two.
const MOST_OWED_BYTES: usize = 1024;
/// Transfers leave this many of the window's datagrams to snapshots and messages, and are left as many.
const TRANSFER_HEADROOM: u64 = 64;
/// A backlog is not cut into pieces smaller than this to ride with payloads, since its window counts pieces.
const LEAST_RIDE: usize = 128;
/// A link on which small messages need no more copies than this can do with few keep-alives.
const CLEAN_COPIES: u8 = 3;
/// Of a warning or a close that has no second chance.
const LAST_COPIES: usize = 3;
/// Pings are at least this far apart.
const PING_INTERVAL: Micros = 100 * MILLISECOND;

/// Where datagrams are built; one for each thread that builds them.
pub struct Outbound {
    pub body: Vec<u8>,
    pub outbox: Outbox,
    /// A sealed datagram that goes in fragments.
    whole: Vec<u8>,
}

impl Default for Outbound {
    fn default() -> Self {
        Self {
            body: vec![0; MAX_DATAGRAM + 2 * SPLICE_PADDING],
            outbox: Outbox::default(),
            whole: Vec::new(),
        }
    }
}

impl Outbound {
    /// Lets the body hold so many bits.
    pub fn make_room(&mut self, bits: usize) {
        self.body.resize(self.body.len().max(bits.div_ceil(8) + 2 * SPLICE_PADDING), 0);
    }
}

/// A client's commands, as its link sees them.
pub trait CommandSource {
    /// Whether one has never been sent, or was lost.
    fn has_urgent(&self) -> bool;

    fn has_repeats(&self) -> bool;

    /// Writes those that fit in `limit` bits into the datagram `sequence`, and at least one.
    fn write(&mut self, sequence: u64, limit: usize, writer: &mut BitWriter<'_>);
}

/// A body that is ready to be sealed.
#[derive(Clone, Copy, Default)]
struct Draft {
    bytes: usize,
    has_frames: bool,
    ping: bool,
    older_ack_words: usize,
    contents: Contents,
}

/// Sizes.
impl Link {
    /// What a datagram costs beside its body, as rates count it.
    #[inline]
    pub fn overhead(&self) -> usize {
        self.overhead.total()
    }

    /// The bits of body that a datagram can have on this path, if it may cost `bytes` in all.
    #[inline]
    pub fn body_bits_within(&self, bytes: usize) -> usize {
        8 * bytes.min(self.path_size.current() + self.overhead.transport).saturating_sub(self.overhead())
    }

    /// The bits of body that something can have if it cannot be cut. On a narrow path it goes in fragments.
    #[inline]
    pub fn largest_body_bits(&self) -> usize {
        8 * (self.datagram_size - self.overhead.envelope)
    }

    /// The bits of body that a server's records can have if they cannot be cut.
    pub fn largest_fragmented_bits(&self) -> usize {
        8 * (MAX_FRAGMENTED - self.overhead.envelope)
    }

    /// Of a datagram that is too long for the path.
    fn cutting(&self, length: usize) -> Cutting {
        let is_large = length > self.datagram_size;
        Cutting::new(length, if is_large { self.path_size.current() } else { BASE_SIZE }, is_large)
    }

    /// What a datagram with this body costs, as rates count it.
    #[inline]
    pub fn cost_of(&self, body_bytes: usize) -> usize {
        let length = body_bytes + self.overhead.envelope;
        if length <= self.path_size.current() {
            return length + self.overhead.transport;
        }
        self.fragmented_cost(length)
    }

    #[inline(never)]
    fn fragmented_cost(&self, length: usize) -> usize {
        let cutting = self.cutting(length);
        cutting.fragments() * (cutting.fragment_size() + self.overhead.transport)
    }

    /// Whether so many more datagrams can go before the peer's acks could no longer name them all.
    #[inline]
    pub fn has_room_for(&self, datagrams: u64) -> bool {
        self.sent.unanswered() + datagrams < WINDOW
    }
}

/// Snapshots and commands.
impl Link {
    /// The bytes that a payload may take now, headers counted. With `None` it waits, and its turn will come.
    #[inline]
    pub fn payload_allowance(&mut self, now: Micros) -> Option<usize> {
        self.pacer.advance(now);
        let allowance = self.pacer.allowance(TrafficClass::Payload).filter(|_| self.has_room_for(1))?;
        self.has_yielded = self.yields(now);
        (!self.has_yielded).then_some(allowance)
    }

    /// Whether a payload must let other datagrams go first, which would otherwise never get through.
    #[inline(always)]
    fn yields(&self, now: Micros) -> bool {
        let is_calm = self.has_room_for(2 * TRANSFER_HEADROOM) && self.channels.struggling().is_none();
        !is_calm && self.yields_under_pressure(now)
    }

    #[inline(never)]
    fn yields_under_pressure(&self, now: Micros) -> bool {
        if !self.has_room_for(2 * TRANSFER_HEADROOM) {
            let share = TRANSFER_HEADROOM as usize * self.path_size.current();
            if self.channels.has_transfer_to_send() && self.pacer.transfer_bytes_in_flight() < share {
                return true;
            }
            if !self.has_yielded && now >= self.messages_due(now) {
                return true;
            }
        }
        // A short queue drops the end of each burst.
        match self.channels.struggling() {
            None => false,
            Some(_) if self.has_yielded => false,
            Some(Channel::TRANSFERS) => now >= self.transfers_due(),
            Some(_) => now >= self.messages_due(now),
        }
    }

    /// The bytes that a payload can take beyond its allowance without breaking the rate's cap.
    #[inline]
    pub fn payload_room(&self) -> usize {
        self.pacer.room(TrafficClass::Payload)
    }

    /// Whether a payload that cannot be smaller may go now. If not, it has no allowance until it may.
    pub fn claim_payload_room(&mut self, bytes: usize) -> bool {
        self.pacer.claim(TrafficClass::Payload, bytes)
    }

    /// Says that the payload would have taken more than it was allowed.
    pub fn on_payload_cut_short(&mut self) {
        self.pacer.forfeit(TrafficClass::Payload);
    }

    /// Says when the next snapshot is due and how far apart they are, so that small things can wait for it.
    #[inline(always)]
    pub fn expect_snapshot(&mut self, at: Micros, interval: Micros) {
        self.pacer.set_payload_interval(interval);
        self.cadence.expect_snapshot(at.max(self.pacer.ready_at(TrafficClass::Payload)), interval);
    }

    pub fn expect_no_snapshot(&mut self) {
        self.pacer.set_waiting(TrafficClass::Payload, false);
        self.cadence.expect_no_snapshot();
    }

    /// Sends the first `bits` of the outbound body as a payload. Messages ride with it if it `is_last` of its tick.
    #[inline(never)]
    pub fn send_payload(&mut self, now: Micros, bits: usize, is_last: bool, outbound: &mut Outbound) {
        if self.response.is_some() || !self.channels.is_idle() || !self.received.fit_in_header() {
            return self.send_payload_with_frames(now, bits, is_last, outbound);
        }
        let contents = Contents { payload: true, ..Contents::default() };
        let draft = Draft { bytes: bits.div_ceil(8), contents, ..Draft::default() };
        self.pacer.spend(TrafficClass::Payload, self.cost_of(draft.bytes));
        if is_last {
            self.end_payloads();
        }
        self.seal_inlined(now, self.peer, draft, outbound);
    }

    #[inline(never)]
    fn send_payload_with_frames(&mut self, now: Micros, bits: usize, is_last: bool, outbound: &mut Outbound) {
        let mut writer = BitWriter::resume(&mut outbound.body[..], bits);
        let mut frames = FrameWriter::new(&mut writer, self.body_bits_within(self.payload_room()));
        let mut draft = self.write_signals(&mut frames);
        draft.contents.payload = true;
        let own_bytes = frames.body_bytes();
        self.pacer.spend(TrafficClass::Payload, self.cost_of(own_bytes));
        // An overdue ping must be small, so it gets the messages' share first.
        if is_last && !self.channels.is_idle() && now < self.ping_due() {
            let allowance = self.pacer.passenger_allowance(TrafficClass::Messages);
            let room = (self.body_bits_within(usize::MAX) / 8).saturating_sub(own_bytes);
            if allowance > 0 && (room >= LEAST_RIDE || self.need() < Need::Now) {
                frames.set_limit(self.body_bits_within(self.overhead() + own_bytes + allowance));
                let departure = self.departure(now);
                draft.contents.resendable |= self.channels.write_messages(&mut frames, departure);
            }
            if frames.body_bytes() > own_bytes {
                self.pacer.spend(TrafficClass::Messages, frames.body_bytes() - own_bytes);
            }
        }
        if is_last {
            self.end_payloads();
        }
        let draft = self.finish(draft, bits, frames);
        self.seal(now, self.peer, draft, outbound);
    }

    /// Notes that the last payload of a tick has taken its passengers.
    #[inline(always)]
    fn end_payloads(&mut self) {
        self.channels.on_snapshot_sent();
        self.cadence.on_payload_sent(self.channels.need(usize::MAX));
    }

    pub fn on_command_made(&mut self, now: Micros, more_are_due: bool) {
        self.cadence.on_command(now, more_are_due);
    }

    /// When a datagram with commands is due.
    #[inline]
    pub fn commands_due(&self, now: Micros, commands: &impl CommandSource) -> Micros {
        let is_urgent = commands.has_urgent();
        if !self.has_room_for(1) || !(is_urgent || commands.has_repeats()) {
            return Micros::MAX;
        }
        let for_command = if is_urgent { self.cadence.command_due(now) } else { Micros::MAX };
        self.cadence
            .due(now, self.carrier_need())
            .min(for_command)
            .max(self.pacer.ready_at(TrafficClass::Payload))
    }

    /// Commands go in any small datagram that is due. A backlog of messages has its own.
    fn carrier_need(&self) -> Need {
        match self.need() {
            Need::Soon if self.pacer.ready_at(TrafficClass::Messages) == Micros::MIN => Need::Soon,
            _ => Need::Ride,
        }
    }

    /// Sends a client's commands if they are due.
    #[inline]
    pub fn send_commands(&mut self, now: Micros, commands: &mut impl CommandSource, outbound: &mut Outbound) {
        self.pacer.advance(now);
        if now < self.commands_due(now, commands) {
            return;
        }
        let mut is_first = true;
        while (is_first || commands.has_urgent())
            && let Some(allowance) = self.payload_allowance(now)
        {
            if std::mem::take(&mut is_first) {
                match commands.has_urgent() && now >= self.cadence.command_due(now) {
                    true => self.cadence.take_command_turn(now),
                    false => self.cadence.take_turn(now, self.carrier_need()),
                }
            }
            let mut writer = BitWriter::new(&mut outbound.body[..]);
            commands.write(self.next_sequence(), self.body_bits_within(allowance), &mut writer);
            self.send_payload(now, writer.len(), true, outbound);
        }
    }
}

/// The link's own datagrams.
impl Link {
    fn need(&self) -> Need {
        self.channels.need(self.body_bits_within(usize::MAX) / 8).max(self.need_for_acks())
    }

    #[inline(always)]
    fn need_for_acks(&self) -> Need {
        match self.received.owed() {
            MOST_OWED.. => Need::Now,
            _ if self.is_pinged
                || self.response.is_some()
                || self.received.owed_bytes() >= MOST_OWED_BYTES =>
            {
                Need::Soon
            }
            1.. => Need::Ride,
            0 => Need::Nothing,
        }
    }

    /// When to ask for acks that are overdue. Their answer shows what was lost.
    #[inline(always)]
    fn ping_due(&self) -> Micros {
        let payload_grace = KEEP_ALIVE_INTERVAL + self.cadence.payload_interval();
        let overdue_at = self.sent.overdue_at(payload_grace);
        if overdue_at >= self.pinged_at + KEEP_ALIVE_INTERVAL {
            return overdue_at;
        }
        // The longer the peer has not answered, the less use there is in asking often.
        let interval =
            (self.pinged_at.saturating_sub(overdue_at) / 2).clamp(PING_INTERVAL, KEEP_ALIVE_INTERVAL);
        overdue_at.max(self.pinged_at + interval)
    }

    #[inline(always)]
    fn keep_alive_due(&self) -> Micros {
        self.cadence.keep_alive_due(!self.is_pinged && self.copies() <= CLEAN_COPIES)
    }

    fn messages_due(&self, now: Micros) -> Micros {
        self.messages_due_by(self.cadence.due(now, self.need()).min(self.ping_due()))
    }

    /// When the window and the rate let a datagram of messages go that is wanted at `due`.
    #[inline(always)]
    fn messages_due_by(&self, due: Micros) -> Micros {
        if due == Micros::MAX || !self.has_room_for(1) {
            Micros::MAX
        } else {
            due.max(self.pacer.ready_at(TrafficClass::Messages))
        }
    }

    #[inline]
    fn transfers_due(&self) -> Micros {
        let probe_at = self.path_size.next_probe().map_or(Micros::MAX, |(at, _)| at);
        let due = if self.channels.has_transfer_to_send() { Micros::MIN } else { probe_at };
        if due == Micros::MAX || !self.has_room_for(TRANSFER_HEADROOM) {
            return Micros::MAX;
        }
        due.max(self.pacer.ready_at(TrafficClass::Transfers))
    }

    /// When the link next has something of its own to send.
    #[inline(never)]
    pub fn deadline(&self, now: Micros) -> Micros {
        if self.has_only_timers() {
            self.messages_due_by(self.ping_due()).min(self.keep_alive_due())
        } else {
            self.busy_deadline(now)
        }
    }

    #[inline(never)]
    fn busy_deadline(&self, now: Micros) -> Micros {
        self.messages_due(now).min(self.transfers_due()).min(self.keep_alive_due())
    }

    /// Whether nothing waits to be sent, so that only a ping or a keep-alive can fall due.
    #[inline(always)]
    fn has_only_timers(&self) -> bool {
        self.channels.is_idle()
            && self.need_for_acks() == Need::Nothing
            && !self.channels.has_transfer_to_send()
            && self.path_size.next_probe().is_none()
    }

    /// Sends what is due of the link's own, and returns when to call again.
    #[inline(always)]
    pub fn flush(&mut self, now: Micros, outbound: &mut Outbound) -> Micros {
        let deadline = self.deadline(now);
        if now < deadline && self.channels.is_idle() && !self.channels.has_transfers() {
            self.note_flush(now);
            return deadline;
        }
        self.flush_due(now, outbound)
    }

    /// Returns how long the engine usually leaves the link alone. One stall is not made up for, as that would be a burst.
    #[inline]
    fn note_flush(&mut self, now: Micros) -> Micros {
        let gap = now - std::mem::replace(&mut self.flushed_at, now);
        if gap >= MILLISECOND {
            self.flush_gaps = [self.flush_gaps[1], gap];
        }
        self.flush_gaps[0].min(self.flush_gaps[1])
    }

    #[inline(never)]
    fn flush_due(&mut self, now: Micros, outbound: &mut Outbound) -> Micros {
        if let Some(later) = self.cadence.behind_snapshot(now) {
            return later;
        }
        let since_last = self.note_flush(now);
        self.pacer.advance(now);
        if self.channels.struggling() == Some(Channel::TRANSFERS) {
            self.flush_transfers(now, since_last, outbound);
        }
        let mut is_backlog = false;
        // The end of a backlog goes with the rest of it.
        while (now >= self.messages_due(now)
            || (is_backlog && self.need() == Need::Soon && self.has_room_for(1)))
            && let Some(allowance) = self.pacer.allowance(TrafficClass::Messages)
        {
            let need = if is_backlog { Need::Now } else { self.need() };
            if now >= self.ping_due() {
                self.send_ping(now, allowance, outbound);
            } else if self.send_messages(now, allowance, outbound) {
                self.cadence.take_turn(now, need);
                is_backlog = need == Need::Now;
            } else {
                break;
            }
        }
        self.flush_transfers(now, since_last, outbound);
        self.pacer.set_waiting(TrafficClass::Messages, self.need() > Need::Ride);
        self.pacer.set_waiting(TrafficClass::Transfers, self.transfers_due() != Micros::MAX);
        self.keep_alive(now, outbound);
        self.deadline(now).max(now + 1)
    }

    fn flush_transfers(&mut self, now: Micros, since_last: Micros, outbound: &mut Outbound) {
        while now >= self.transfers_due()
            && let Some(allowance) = self.pacer.allowance(TrafficClass::Transfers)
        {
            match self.path_size.next_probe().filter(|(at, _)| now >= *at) {
                Some((_, size))
                    if self.pacer.claim(TrafficClass::Transfers, size + self.overhead.transport) =>
                {
                    self.send_probe(now, size, outbound);
                }
                Some(_) => break,
                None => self.send_transfer(now, allowance, since_last, outbound),
            }
        }
    }

    #[inline]
    fn departure(&self, now: Micros) -> Departure {
        Departure { now, sequence: self.next_sequence(), copies: self.copies() }
    }

    /// Writes what every datagram carries if it has room: a response, credit and older acks.
    #[inline]
    fn write_signals(&mut self, frames: &mut FrameWriter<'_, '_>) -> Draft {
        self.response.take_if(|token| frames.response(*token));
        let resendable = self.channels.write_credits(frames, self.sent.next_sequence());
        let older_ack_words =
            frames.older_acks(self.received.older_words(), |index| self.received.older_word(index));
        Draft {
            older_ack_words,
            contents: Contents { resendable, ..Contents::default() },
            ..Draft::default()
        }
    }

    /// Returns false if the next message has to wait for more room.
    fn send_messages(&mut self, now: Micros, allowance: usize, outbound: &mut Outbound) -> bool {
        let uncut_bytes = self.channels.uncuttable_length().map_or(0, |length| length + UNRELIABLE_OVERHEAD);
        let limit = self.body_bits_within(allowance).max(8 * uncut_bytes);
        if !self.pacer.claim(TrafficClass::Messages, self.cost_of(limit / 8)) {
            return false;
        }
        let mut writer = BitWriter::new(&mut outbound.body[..]);
        let mut frames = FrameWriter::new(&mut writer, limit - 8 * uncut_bytes);
        let mut draft = self.write_signals(&mut frames);
        frames.set_limit(limit);
        let departure = self.departure(now);
        draft.contents.resendable |= self.channels.write_messages(&mut frames, departure);
        let draft = self.finish(draft, 0, frames);
        self.pacer.spend(TrafficClass::Messages, self.cost_of(draft.bytes));
        self.seal(now, self.peer, draft, outbound);
        true
    }

    /// It carries no message, so that it gets through a path that drops large datagrams.
    fn send_ping(&mut self, now: Micros, allowance: usize, outbound: &mut Outbound) {
        let mut writer = BitWriter::new(&mut outbound.body[..]);
        let mut frames = FrameWriter::new(&mut writer, self.body_bits_within(allowance));
        let draft = Draft { ping: true, ..self.write_signals(&mut frames) };
        let draft = self.finish(draft, 0, frames);
        self.pacer.spend(TrafficClass::Messages, self.cost_of(draft.bytes));
        self.seal(now, self.peer, draft, outbound);
    }

    fn send_transfer(&mut self, now: Micros, allowance: usize, since_last: Micros, outbound: &mut Outbound) {
        if self.channels.begins_transfer() {
            self.pacer.on_transfer_begun();
        }
        let limit =
            self.body_bits_within(allowance.min(self.overhead() + self.pacer.largest_transfer_piece()));
        let mut writer = BitWriter::new(&mut outbound.body[..]);
        let mut frames = FrameWriter::new(&mut writer, limit / 2);
        let mut draft = self.write_signals(&mut frames);
        frames.set_limit(limit);
        let departure = Departure { copies: 1, ..self.departure(now) };
        self.channels.write_transfer(&mut frames, departure);
        draft.contents = Contents { resendable: true, transfer: true, ..draft.contents };
        let draft = self.finish(draft, 0, frames);
        let cost = self.cost_of(draft.bytes);
        self.pacer.spend(TrafficClass::Transfers, cost);
        self.pacer.on_transfer_sent(cost, self.sent.round_trip(), since_last);
        self.seal(now, self.peer, draft, outbound);
    }

    fn send_probe(&mut self, now: Micros, size: usize, outbound: &mut Outbound) {
        let mut writer = BitWriter::new(&mut outbound.body[..]);
        let mut frames = FrameWriter::new(&mut writer, 8 * (size - self.overhead.envelope));
        frames.pad();
        let draft = Draft { contents: Contents { probe: true, ..Contents::default() }, ..Draft::default() };
        let draft = self.finish(draft, 0, frames);
        self.pacer.spend(TrafficClass::Transfers, size + self.overhead.transport);
        self.path_size.on_probe_sent(now, size, self.pace());
        self.seal(now, self.peer, draft, outbound);
    }

    /// Sends a bare datagram if one is due, and touches nothing else. The pacer keeps room for these.
    #[inline]
    pub fn keep_alive(&mut self, now: Micros, outbound: &mut Outbound) {
        if now >= self.keep_alive_due() {
            let draft = Draft { ping: now >= self.ping_due(), ..Draft::default() };
            self.seal(now, self.peer, draft, outbound);
        }
    }

    /// Sends one signal in a datagram of its own, whatever the rate.
    fn signal(
        &mut self,
        now: Micros,
        to: Address,
        outbound: &mut Outbound,
        write: impl FnOnce(&mut FrameWriter<'_, '_>),
    ) {
        let mut writer = BitWriter::new(&mut outbound.body[..]);
        let mut frames = FrameWriter::new(&mut writer, self.body_bits_within(usize::MAX));
        write(&mut frames);
        let draft = self.finish(Draft::default(), 0, frames);
        self.pacer.advance(now);
        self.pacer.spend(TrafficClass::Messages, self.cost_of(draft.bytes));
        self.seal(now, to, draft, outbound);
    }

    pub fn send_close(&mut self, now: Micros, close_reason: &CloseReason, outbound: &mut Outbound) {
        self.signal(now, self.peer, outbound, |frames| frames.close(close_reason));
    }

    /// For an end that cannot wait for acks: one more try for the messages, and then the close.
    pub fn send_last_words(&mut self, now: Micros, close_reason: &CloseReason, outbound: &mut Outbound) {
        self.pacer.advance(now);
        while self.channels.need(1) == Need::Now
            && let Some(allowance) = self.pacer.allowance(TrafficClass::Messages)
            && self.send_messages(now, allowance, outbound)
        {}
        for _ in 0..LAST_COPIES {
            self.send_close(now, close_reason, outbound);
        }
    }

    /// Warns the peer that this side may fall silent before its next payload.
    pub fn send_pause(&mut self, now: Micros, outbound: &mut Outbound) {
        for _ in 0..LAST_COPIES {
            self.signal(now, self.peer, outbound, |frames| frames.pause());
        }
    }

    /// Asks whoever is at `to` to echo `token`.
    pub fn send_challenge(&mut self, now: Micros, to: Address, token: u64, outbound: &mut Outbound) {
        self.signal(now, to, outbound, |frames| frames.challenge(token));
    }

    /// Ends a body whose frames began at bit `start`.
    #[inline]
    fn finish(&mut self, draft: Draft, start: usize, frames: FrameWriter<'_, '_>) -> Draft {
        self.traffic.frame_bits_sent += (frames.len() - start) as u64;
        Draft { bytes: frames.body_bytes(), has_frames: frames.finish(), ..draft }
    }

    #[inline(always)]
    fn header(&self, now: Micros, draft: &Draft) -> PacketHeader {
        let flag = |is_set: bool, flag: u8| if is_set { flag } else { 0 };
        let mut header = PacketHeader {
            kind: kind::DATA
                | flag(draft.contents.payload, kind::PAYLOAD)
                | flag(draft.has_frames, kind::FRAMES),
            ping: draft.ping,
            sequence: self.next_sequence() as u16,
            ack: self.received.newest() as u16,
            ack_bits: self.received.header_bits(),
            ack_delay: match u8::try_from((now - self.received.newest_at()) / MILLISECOND) {
                Ok(delay) if !self.received.omits_news(draft.older_ack_words) => delay,
                _ => UNKNOWN_DELAY,
            },
        };
        // What fills the path keeps one size, so that the acks of such datagrams and of probes speak for them all.
        let is_full =
            draft.bytes + self.overhead.envelope >= self.path_size.current() || draft.contents.probe;
        if !is_full && header.can_be_short(self.sent.unanswered(), self.sent.ack_lead(self.received.newest()))
        {
            header.kind |= kind::SHORT;
        }
        header
    }

    /// Puts the header on a body, seals it and counts it as sent.
    #[inline(never)]
    fn seal(&mut self, now: Micros, to: Address, draft: Draft, outbound: &mut Outbound) {
        self.seal_inlined(now, to, draft, outbound);
    }

    /// [`Self::seal`] for a draft that is mostly constant, most of which then folds away.
    #[inline(always)]
    fn seal_inlined(&mut self, now: Micros, to: Address, draft: Draft, outbound: &mut Outbound) {
        let sequence = self.next_sequence();
        let connection = (self.side == Side::Client).then_some(self.connection);
        let (header, header_bytes) = self.header(now, &draft).to_bytes(connection);
        let header = &header[..header_bytes];
        let body = &outbound.body[..draft.bytes];
        let length = header.len() + body.len() + self.cipher.trailer_bytes();
        let (size, cost, parts, bytes_sent) = if length <= self.path_size.current() || draft.contents.probe {
            outbound.outbox.push_with(to, |bytes| self.cipher.seal(sequence, header, body, bytes));
            (length, body.len() + self.overhead(), 1, length)
        } else {
            outbound.whole.clear();
            self.cipher.seal(sequence, header, body, &mut outbound.whole);
            let cutting = self.cutting(length);
            cutting.split(&mut outbound.whole, sequence as u16, self.connection, to, &mut outbound.outbox);
            let size = cutting.fragment_size();
            (size, self.cost_of(body.len()), cutting.fragments(), cutting.fragments() * size)
        };
        self.sent.on_sent(now, cost, size, self.received.newest(), draft.contents);
        self.received.on_reported(draft.older_ack_words);
        self.cadence.on_sent(now);
        self.is_pinged = false;
        if draft.ping {
            self.pinged_at = now;
        }
        self.traffic.datagrams_sent += parts as u64;
        self.traffic.bytes_sent += bytes_sent as u64;
        self.traffic.body_bytes_sent += body.len() as u64;
    }
}
