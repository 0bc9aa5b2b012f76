//! The datagrams in flight. One is lost only when the ack of a later one proves it (RFC 9002), never by time alone.

use std::collections::VecDeque;

use super::ack::{Acks, HEADER_ACK_BITS};
use super::round_trip::RoundTrip;
use super::window::WINDOW;
use crate::time::{MILLISECOND, Micros, SECOND};

/// A datagram given up for lost is remembered this long, in case it was only late.
const LATE_ACK_PATIENCE: Micros = 3 * SECOND;
/// How much later than a missing datagram an acked one must have left, to prove the loss: at least, and at most.
const LEAST_REORDERING: Micros = 5 * MILLISECOND;
const MOST_REORDERING: Micros = 200 * MILLISECOND;
/// A peer may sit on an ack until its next snapshot, which is at most about a second away.
const MOST_ACK_DELAY: Micros = 1500 * MILLISECOND;
/// What a new session assumes, so that its first messages go in several copies.
const ASSUMED_LOSS: f32 = 0.05;

/// What a datagram carries.
#[derive(Clone, Copy, Debug, Default)]
pub struct Contents {
    /// A snapshot or commands.
    pub payload: bool,
    /// Something that is sent again if it is lost.
    pub resendable: bool,
    /// A piece of a transfer.
    pub transfer: bool,
    /// Padding, to try a larger size on the path.
    pub probe: bool,
}

impl Contents {
    fn awaits_ack(self) -> bool {
        self.payload || self.resendable || self.probe
    }
}

#[derive(Clone, Copy, Debug)]
struct SentPacket {
    at: Micros,
    cost: u16,
    size: u16,
    /// The low bits of the ack in its header.
    ack: u32,
    contents: Contents,
    acked: bool,
}

#[derive(Clone, Copy, Debug)]
struct Departed {
    sequence: u64,
    at: Micros,
}

/// What became of one datagram.
#[derive(Clone, Copy, Debug)]
pub struct PacketOutcome {
    pub sequence: u64,
    pub acked: bool,
    /// Whether this ack undoes an earlier outcome, which said that it was lost.
    pub reverses: bool,
    pub sent_at: Micros,
    /// The bytes that rates count, and the length of its largest part on the wire.
    pub cost: u16,
    pub size: u16,
    pub contents: Contents,
}

impl PacketOutcome {
    /// Itself, if it is the first outcome of a datagram that arrived and had at most a payload. The copy spells that
    /// out in constants, so that inlined code drops its tests of them.
    #[inline(always)]
    pub fn as_plain_delivery(&self) -> Option<Self> {
        let Contents { payload, resendable, transfer, probe } = self.contents;
        let contents = Contents { payload, ..Contents::default() };
        let is_plain = self.acked && !(self.reverses || resendable || transfer || probe);
        is_plain.then_some(Self { acked: true, reverses: false, contents, ..*self })
    }
}

#[derive(Debug)]
pub struct SentPackets {
    packets: VecDeque<SentPacket>,
    /// The sequence of `packets[0]`.
    first: u64,
    /// Every datagram before this has had an outcome.
    undecided: u64,
    newest_acked: u64,
    newest_acked_sent_at: Micros,
    /// The low bits of the ack that the newest acked datagram carried.
    delivered_ack: u32,
    /// The newest datagram with something resendable, until its outcome.
    last_resendable: Option<Departed>,
    /// When the oldest datagram left that awaits an ack and has had no outcome.
    awaited_since: Option<Micros>,
    round_trip: RoundTrip,
    /// The longest that acks have lately taken, the peer's wait included.
    ack_time: Micros,
    /// By how much datagrams have lately been overtaken.
    reordering: Micros,
    loss: f32,
    /// What is left of the assumed loss.
    doubt: f32,
}

impl SentPackets {
    /// Both directions start at the sequence `first`.
    pub fn new(first: u64) -> Self {
        Self {
            packets: VecDeque::new(),
            first,
            undecided: first,
            newest_acked: first - 1,
            newest_acked_sent_at: Micros::MIN,
            delivered_ack: (first - 1) as u32,
            last_resendable: None,
            awaited_since: None,
            round_trip: RoundTrip::default(),
            ack_time: 0,
            reordering: 0,
            loss: 0.0,
            doubt: ASSUMED_LOSS,
        }
    }

    #[inline]
    pub fn next_sequence(&self) -> u64 {
        self.first + self.packets.len() as u64
    }

    /// Datagrams sent since the newest that was acked.
    #[inline]
    pub fn unanswered(&self) -> u64 {
        self.next_sequence() - 1 - self.newest_acked
    }

    #[inline]
    pub fn newest_acked(&self) -> u64 {
        self.newest_acked
    }

    /// How far `ack` is past the newest ack that the peer is known to have had.
    #[inline]
    pub fn ack_lead(&self, ack: u64) -> u32 {
        (ack as u32).wrapping_sub(self.delivered_ack)
    }

    #[inline]
    pub fn round_trip(&self) -> &RoundTrip {
        &self.round_trip
    }

    /// The smoothed share of datagrams lost.
    pub fn loss(&self) -> f32 {
        self.loss
    }

    /// The loss to guard against: what was measured, and more while little has been.
    #[inline]
    pub fn expected_loss(&self) -> f32 {
        self.loss + self.doubt
    }

    #[inline(always)]
    pub fn on_sent(&mut self, now: Micros, cost: usize, size: usize, ack: u64, contents: Contents) {
        if contents.resendable || contents.probe {
            self.last_resendable = Some(Departed { sequence: self.next_sequence(), at: now });
        }
        if contents.awaits_ack() {
            self.awaited_since.get_or_insert(now);
        }
        self.packets.push_back(SentPacket {
            at: now,
            cost: cost as u16,
            size: size as u16,
            ack: ack as u32,
            contents,
            acked: false,
        });
    }

    /// Takes a datagram's acks, and adds to `outcomes` what they deliver and then what they prove lost.
    /// Returns a sample of the round trip if they give one.
    #[inline]
    pub fn on_acks(
        &mut self,
        now: Micros,
        acks: Acks<'_>,
        outcomes: &mut Vec<PacketOutcome>,
    ) -> Option<Micros> {
        let sample = self.measure(now, acks);
        if self.acks_only_the_oldest(acks) {
            self.deliver_oldest(now, outcomes);
        } else {
            self.settle(now, acks, outcomes);
        }
        // Left to decay, they would become subnormal numbers, which are slow.
        if self.loss < 1e-6 {
            self.loss = 0.0;
        }
        if self.doubt < 1e-6 {
            self.doubt = 0.0;
        }
        self.last_resendable.take_if(|departed| departed.sequence < self.undecided);
        if self.awaited_since.is_some() {
            self.awaited_since = self.find_awaited_since();
        }
        sample
    }

    /// Whether the only news is of the datagram next in turn, as on a clean link. No loss can follow from that.
    #[inline]
    fn acks_only_the_oldest(&self, acks: Acks<'_>) -> bool {
        acks.newest == self.first && self.newest_acked < self.first
    }

    /// What [`Self::settle`] comes to for such acks.
    #[inline]
    fn deliver_oldest(&mut self, now: Micros, outcomes: &mut Vec<PacketOutcome>) {
        let Some(packet) = self.packets.pop_front() else { return };
        let packet = SentPacket { acked: true, ..packet };
        outcomes.push(packet.outcome(self.first));
        self.newest_acked = self.first;
        self.newest_acked_sent_at = packet.at;
        self.delivered_ack = packet.ack;
        self.first += 1;
        if packet.contents.awaits_ack() {
            self.note_ack_time(now - packet.at);
        }
        self.decide(packet);
    }

    #[inline(never)]
    fn settle(&mut self, now: Micros, acks: Acks<'_>, outcomes: &mut Vec<PacketOutcome>) {
        for (index, &word) in acks.older.iter().enumerate().rev() {
            self.acknowledge(
                acks.newest - 1 - u64::from(HEADER_ACK_BITS) - 32 * index as u64,
                word,
                outcomes,
            );
        }
        self.acknowledge(acks.newest, u32::from(acks.bits) << 1 | 1, outcomes);
        if let Some(oldest) =
            outcomes.iter().find(|outcome| outcome.contents.awaits_ack() && !outcome.reverses)
        {
            self.note_ack_time(now - oldest.sent_at);
        }
        // Acks without a delay may have had no room for older news.
        let oldest_named = acks.newest - u64::from(HEADER_ACK_BITS) - 32 * acks.older.len() as u64;
        self.detect_losses(if acks.delay.is_some() { 0 } else { oldest_named }, outcomes);
        self.forget_settled(now);
    }

    #[inline]
    fn note_ack_time(&mut self, taken: Micros) {
        self.ack_time = taken.max(self.ack_time + (taken - self.ack_time) / 32);
    }

    #[inline]
    fn get(&self, sequence: u64) -> Option<&SentPacket> {
        // One before the first wraps round to beyond the last.
        self.packets.get(usize::try_from(sequence.wrapping_sub(self.first)).ok()?)
    }

    #[inline]
    fn measure(&mut self, now: Micros, acks: Acks<'_>) -> Option<Micros> {
        let packet = self.get(acks.newest).filter(|_| acks.newest > self.newest_acked)?;
        let sample = (now - packet.at - acks.delay?).max(0);
        self.round_trip.add(sample);
        Some(sample)
    }

    /// Acks `from - k` for each set bit `k`, oldest first.
    #[inline]
    fn acknowledge(&mut self, from: u64, bits: u32, outcomes: &mut Vec<PacketOutcome>) {
        let Some(span) = from.checked_sub(self.first) else { return };
        let mut bits = bits & (u32::MAX >> (31 - span.min(31)));
        while bits != 0 {
            let back = 31 - bits.leading_zeros();
            bits ^= 1 << back;
            let sequence = from - u64::from(back);
            let packet = &mut self.packets[(sequence - self.first) as usize];
            if std::mem::replace(&mut packet.acked, true) {
                continue;
            }
            let outcome = PacketOutcome { reverses: sequence < self.undecided, ..packet.outcome(sequence) };
            if sequence > self.newest_acked {
                self.newest_acked = sequence;
                self.newest_acked_sent_at = outcome.sent_at;
                self.delivered_ack = packet.ack;
            } else {
                let overtaken_by = self.newest_acked_sent_at - outcome.sent_at;
                self.reordering = self.reordering.max(overtaken_by + LEAST_REORDERING).min(MOST_REORDERING);
            }
            if outcome.reverses && !outcome.contents.probe {
                self.loss = (self.loss - 1.0 / 64.0).max(0.0);
            }
            outcomes.push(outcome);
        }
    }

    #[inline]
    fn detect_losses(&mut self, oldest_judged: u64, outcomes: &mut Vec<PacketOutcome>) {
        let proved_until = self.newest_acked_sent_at.saturating_sub(self.reordering.max(LEAST_REORDERING));
        while let Some(&packet) = self.get(self.undecided) {
            if !packet.acked {
                if packet.at > proved_until || self.undecided < oldest_judged {
                    break;
                }
                outcomes.push(packet.outcome(self.undecided));
            }
            self.decide(packet);
        }
    }

    /// Counts the first outcome of the oldest undecided datagram.
    #[inline]
    fn decide(&mut self, packet: SentPacket) {
        if !packet.contents.probe {
            self.loss += (f32::from(u8::from(!packet.acked)) - self.loss) / 64.0;
            self.doubt -= self.doubt / 32.0;
        }
        self.reordering -= self.reordering / 256;
        self.undecided += 1;
    }

    #[inline]
    fn find_awaited_since(&self) -> Option<Micros> {
        let mut sequence = self.undecided;
        // Bare datagrams go four times a second, so the search is short unless the peer has been silent.
        loop {
            let packet = self.get(sequence)?;
            if !packet.acked && packet.contents.awaits_ack() {
                return Some(packet.at);
            }
            sequence += 1;
        }
    }

    #[inline]
    fn forget_settled(&mut self, now: Micros) {
        while self.first < self.undecided {
            let oldest = &self.packets[0];
            let may_be_late = now - oldest.at <= LATE_ACK_PATIENCE && self.packets.len() as u64 <= 2 * WINDOW;
            if !oldest.acked && may_be_late {
                break;
            }
            self.packets.pop_front();
            self.first += 1;
        }
    }

    /// How long an ack may take before the peer is asked for one.
    #[inline]
    pub fn ack_timeout(&self) -> Micros {
        let usual = self.round_trip.smoothed() + 4 * self.round_trip.variation();
        let observed = (self.ack_time + self.ack_time / 4).min(usual + MOST_ACK_DELAY);
        usual.max(observed) + 20 * MILLISECOND
    }

    /// When an ack is overdue. Snapshots and commands get `payload_grace` more, since the next one's ack
    /// will tell what became of them.
    #[inline(always)]
    pub fn overdue_at(&self, payload_grace: Micros) -> Micros {
        let Some(awaited_since) = self.awaited_since else { return Micros::MAX };
        let since =
            self.last_resendable.map_or(Micros::MAX, |tail| tail.at).min(awaited_since + payload_grace);
        since + self.ack_timeout()
    }
}

impl SentPacket {
    #[inline]
    fn outcome(&self, sequence: u64) -> PacketOutcome {
        let Self { at, cost, size, contents, acked, .. } = *self;
        PacketOutcome { sequence, acked, reverses: false, sent_at: at, cost, size, contents }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FIRST: u64 = 1000;

    fn sent_every_10_ms(count: i64) -> SentPackets {
        let mut sent = SentPackets::new(FIRST);
        for index in 0..count {
            sent.on_sent(
                index * 10 * MILLISECOND,
                100,
                72,
                FIRST + index as u64,
                Contents { payload: true, ..Contents::default() },
            );
        }
        sent
    }

    fn ack(sent: &mut SentPackets, now: Micros, newest: u64, bits: u16) -> Vec<(u64, bool, bool)> {
        let mut outcomes = Vec::new();
        sent.on_acks(now, Acks { newest: FIRST + newest, bits, older: &[], delay: Some(0) }, &mut outcomes);
        outcomes.iter().map(|outcome| (outcome.sequence - FIRST, outcome.acked, outcome.reverses)).collect()
    }

    #[test]
    fn a_late_ack_is_no_loss() {
        let mut sent = sent_every_10_ms(3);
        assert_eq!(ack(&mut sent, 60 * SECOND, 0, 0), [(0, true, false)]);
        assert_eq!(ack(&mut sent, 120 * SECOND, 2, 0b11), [(1, true, false), (2, true, false)]);
        assert_eq!(sent.loss(), 0.0);
    }

    #[test]
    fn the_short_way_for_the_oldest_datagram_equals_the_long_one() {
        let mut short = sent_every_10_ms(40);
        let mut long = sent_every_10_ms(40);
        for index in 0..40 {
            let now = (100 + 11 * index) * MILLISECOND;
            let acks = Acks { newest: FIRST + index as u64, bits: u16::MAX >> 1, older: &[], delay: Some(0) };
            assert!(short.acks_only_the_oldest(acks));
            let [mut short_outcomes, mut long_outcomes] = [Vec::new(), Vec::new()];
            short.deliver_oldest(now, &mut short_outcomes);
            long.settle(now, acks, &mut long_outcomes);
            assert_eq!(format!("{short:?} {short_outcomes:?}"), format!("{long:?} {long_outcomes:?}"));
        }
    }

    #[test]
    fn a_wrong_verdict_is_undone_and_not_repeated() {
        let mut sent = sent_every_10_ms(4);
        assert_eq!(ack(&mut sent, 100 * MILLISECOND, 1, 0), [(1, true, false), (0, false, false)]);
        assert!(sent.loss() > 0.0);
        assert_eq!(ack(&mut sent, 110 * MILLISECOND, 1, 0b1), [(0, true, true)]);
        assert_eq!(sent.loss(), 0.0);
        assert_eq!(ack(&mut sent, 120 * MILLISECOND, 3, 0b110), [(3, true, false)]);
    }
}
