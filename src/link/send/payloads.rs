//! Snapshots and commands: when one may go, and the messages that ride with it.

use super::{CommandSource, Draft, Outbound, TRANSFER_HEADROOM};
use crate::bits::BitWriter;
use crate::link::Link;
use crate::link::acks::Contents;
use crate::link::channel::Channel;
use crate::link::frames::FrameWriter;
use crate::link::pacing::{Need, TrafficClass};
use crate::time::Micros;

/// A backlog is not cut into pieces smaller than this to ride with payloads, since its window counts pieces.
const LEAST_RIDE: usize = 128;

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
