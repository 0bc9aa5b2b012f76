//! The link's own datagrams: messages, transfers, acks, pings, probes and signals, and when each is due.

use super::{Draft, Outbound, TRANSFER_HEADROOM};
use crate::bits::BitWriter;
use crate::link::acks::{Contents, WINDOW};
use crate::link::channel::Channel;
use crate::link::channels::Departure;
use crate::link::frames::{FrameWriter, UNRELIABLE_OVERHEAD};
use crate::link::limits::KEEP_ALIVE_INTERVAL;
use crate::link::pacing::{Need, TrafficClass};
use crate::link::{Address, CloseReason, Link};
use crate::time::{MILLISECOND, Micros};

/// So many unacked datagrams are acked at once, well before the peer's window of them is full.
const MOST_OWED: u32 = WINDOW as u32 / 4;
/// So many unacked reliable bytes are a stream whose window waits for the ack, rather than a message or two.
const MOST_OWED_BYTES: usize = 1024;
/// A link on which small messages need no more copies than this can do with few keep-alives.
const CLEAN_COPIES: u8 = 3;
/// Of a warning or a close that has no second chance.
const LAST_COPIES: usize = 3;
/// Pings are at least this far apart.
const PING_INTERVAL: Micros = 100 * MILLISECOND;

impl Link {
    pub(super) fn need(&self) -> Need {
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
    pub(super) fn ping_due(&self) -> Micros {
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

    pub(super) fn messages_due(&self, now: Micros) -> Micros {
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
    pub(super) fn transfers_due(&self) -> Micros {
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
}
