//! A datagram's way in: opened and read without any effect, then accepted whole.

use super::acks::{Acks, WINDOW};
use super::frames::Frames;
use super::header::{LONG_BITS, PacketHeader, SHORT_ACK_BITS, SHORT_SEQUENCE_BITS, UNKNOWN_DELAY, kind};
use super::limits::MAX_FRAGMENTED;
use super::pacing::PathState;
use super::{Link, MAX_DATAGRAM, PacketOutcome, Side};
use crate::bits::{BitReader, SLACK, low_bits, widen};
use crate::error::{Malformed, Parsed, require};
use crate::time::{MILLISECOND, Micros};

/// The plaintext of the datagram being read.
pub struct Plain(Vec<u8>);

impl Default for Plain {
    fn default() -> Self {
        Self(vec![0; MAX_DATAGRAM + SLACK])
    }
}

impl Plain {
    pub fn first(&self, length: usize) -> &[u8] {
        &self.0[..length]
    }
}

/// What reading one datagram leaves behind; one serves all the links of an endpoint.
#[derive(Default)]
pub struct Inbound {
    pub frames: Frames,
    /// What the last accepted datagram settled of those sent.
    pub outcomes: Vec<PacketOutcome>,
}

/// A datagram that is authentic and no replay.
#[derive(Clone, Copy)]
pub struct Opened {
    header: PacketHeader,
    pub sequence: u64,
    /// `None` if it cannot be widened with certainty.
    ack: Option<u64>,
    length: usize,
    /// Whether no later datagram has arrived before it.
    pub newest: bool,
    /// Datagrams that it has overtaken, or that were lost before it.
    pub skipped: u64,
}

impl Opened {
    #[inline]
    pub fn has_frames(&self) -> bool {
        self.header.kind & kind::FRAMES != 0
    }

    #[inline]
    pub fn has_payload(&self) -> bool {
        self.header.kind & kind::PAYLOAD != 0
    }
}

impl Link {
    /// Takes a fragment, and returns the datagram that it completes.
    pub fn reassemble(&mut self, fragment: &[u8]) -> Parsed<Option<Vec<u8>>> {
        self.reassembler.add(fragment, self.connection, self.largest_incoming())
    }

    fn largest_incoming(&self) -> usize {
        if self.side == Side::Client { MAX_FRAGMENTED } else { self.datagram_size }
    }

    /// Authenticates a datagram, and returns a reader that stands at its payload.
    #[inline(always)]
    pub fn open<'a>(&self, datagram: &[u8], plain: &'a mut Plain) -> Parsed<(Opened, BitReader<'a>)> {
        let (header, header_bytes) = PacketHeader::parse(datagram, self.side == Side::Server)?;
        let (associated, sealed) = datagram.split_at_checked(header_bytes).ok_or(Malformed)?;
        if datagram.len() > self.datagram_size {
            require(datagram.len() <= self.largest_incoming())?;
            plain.0.resize(MAX_FRAGMENTED + SLACK, 0);
        }
        let bits = if header.is_short() { SHORT_SEQUENCE_BITS } else { LONG_BITS };
        let mut sequence = widen(header.sequence.into(), bits, self.received.newest());
        // The trailer holds only for the true sequence. One that was overtaken by many lies a whole wrap further back.
        let body = loop {
            if self.received.is_new(sequence)
                && let Ok(body) = self.cipher.open(sequence, associated, sealed, &mut plain.0[..])
            {
                break body;
            }
            sequence = sequence.saturating_sub(1 << bits);
            require(sequence + WINDOW > self.received.newest())?;
        };
        let newest = sequence > self.received.newest();
        let ack = self.widen_ack(&header, newest);
        require(ack.is_none_or(|ack| ack < self.sent.next_sequence()))?;
        let opened = Opened {
            header,
            sequence,
            ack,
            length: datagram.len(),
            newest,
            skipped: sequence.saturating_sub(self.received.newest() + 1),
        };
        Ok((opened, BitReader::padded(&plain.0[..], body)))
    }

    /// Acks never go back, so a short one counts up from the newest so far. If its datagram was overtaken, it may lie
    /// any distance before that.
    #[inline(always)]
    fn widen_ack(&self, header: &PacketHeader, is_newest: bool) -> Option<u64> {
        let ack = u64::from(header.ack);
        if !header.is_short() {
            return Some(widen(ack, LONG_BITS, self.sent.next_sequence()));
        }
        let least = self.sent.newest_acked();
        is_newest.then(|| least + (ack.wrapping_sub(least) & low_bits(SHORT_ACK_BITS)))
    }

    /// Reads the rest of a datagram, after its payload.
    #[inline(always)]
    pub fn read_frames(
        &self,
        opened: &Opened,
        reader: &mut BitReader<'_>,
        inbound: &mut Inbound,
    ) -> Parsed<()> {
        inbound.frames.clear();
        if opened.has_frames() {
            inbound.frames.read(&self.channels, reader)?;
        }
        reader.finish()
    }

    /// Applies a datagram that was read whole, and will ack it.
    #[inline]
    pub fn accept(&mut self, now: Micros, opened: &Opened, inbound: &mut Inbound) {
        self.received.insert(now, opened.sequence);
        self.silence.end(now);
        self.traffic.datagrams_received += 1;
        self.traffic.bytes_received += opened.length as u64;
        self.is_pinged |= opened.header.ping;
        if opened.has_payload() {
            self.newest_payload = self.newest_payload.max(opened.sequence);
            self.received.owe();
        }
        self.take_acks(now, opened, inbound);
        if opened.has_frames() {
            self.take_frames(opened, &inbound.frames);
        }
    }

    #[inline(never)]
    fn take_frames(&mut self, opened: &Opened, frames: &Frames) {
        self.is_pinged |= frames.is_padded;
        self.response = frames.challenge.or(self.response);
        if frames.pause {
            self.newest_pause = self.newest_pause.max(opened.sequence);
        }
        if frames.concern_channels() {
            if !opened.has_payload() {
                self.received.owe();
            }
            self.received.owe_bytes(frames.reliable_bytes());
            self.channels.accept(frames);
        }
    }

    #[inline]
    fn take_acks(&mut self, now: Micros, opened: &Opened, inbound: &mut Inbound) {
        let Inbound { frames, outcomes } = inbound;
        let PacketHeader { ack_bits, ack_delay, .. } = opened.header;
        let delay = (ack_delay != UNKNOWN_DELAY).then(|| Micros::from(ack_delay) * MILLISECOND);
        outcomes.clear();
        let Some(newest) = opened.ack else { return };
        let acks = Acks { newest, bits: ack_bits, older: &frames.older_acks, delay };
        let sample = self.sent.on_acks(now, acks, outcomes);
        // The usual case gets a copy without loops, and without the code for losses, messages and probes.
        if let [only] = &outcomes[..]
            && let Some(delivery) = only.as_plain_delivery()
        {
            self.take_outcomes(now, &[delivery], sample);
        } else if !outcomes.is_empty() {
            self.take_any_outcomes(now, outcomes, sample);
        }
    }

    #[inline(never)]
    fn take_any_outcomes(&mut self, now: Micros, outcomes: &[PacketOutcome], sample: Option<Micros>) {
        self.take_outcomes(now, outcomes, sample);
    }

    #[inline(always)]
    fn take_outcomes(&mut self, now: Micros, outcomes: &[PacketOutcome], sample: Option<Micros>) {
        let mut narrowing = None;
        for outcome in outcomes {
            narrowing = narrowing.max(self.path_size.on_outcome(now, outcome));
            match (outcome.contents.payload, outcome.acked) {
                (true, true) => self.payload_watchdog.on_progress(),
                (true, false) => self.payload_watchdog.on_loss(now),
                (false, _) => {}
            }
            if outcome.contents.resendable {
                self.channels.on_outcome(now, outcome);
            }
        }
        let path = PathState {
            round_trip: self.sent.round_trip(),
            loss: self.sent.loss(),
            proven_size: self.path_size.proven(),
        };
        self.pacer.on_acks(now, outcomes, sample, path);
        if let Some(narrowing) = narrowing {
            self.pacer.on_narrowing(now, narrowing);
        }
    }
}
