//! A finished body's last steps: its header, its tag, fragments if it needs them, and the accounts.

use super::{Draft, Outbound};
use crate::link::frames::FrameWriter;
use crate::link::header::{PacketHeader, UNKNOWN_DELAY, kind};
use crate::link::{Address, Link, Side};
use crate::time::{MILLISECOND, Micros};

impl Link {
    /// Ends a body whose frames began at bit `start`.
    #[inline]
    pub(super) fn finish(&mut self, draft: Draft, start: usize, frames: FrameWriter<'_, '_>) -> Draft {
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
    pub(super) fn seal(&mut self, now: Micros, to: Address, draft: Draft, outbound: &mut Outbound) {
        self.seal_inlined(now, to, draft, outbound);
    }

    /// [`Self::seal`] for a draft that is mostly constant, most of which then folds away.
    #[inline(always)]
    pub(super) fn seal_inlined(&mut self, now: Micros, to: Address, draft: Draft, outbound: &mut Outbound) {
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
