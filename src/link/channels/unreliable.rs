//! Unreliable messages: sent once or repeated for a short life, never cut, and delivered at most once.

use std::collections::VecDeque;

use super::buffers::Spares;
use super::departure::Departure;
use super::limits::FIRST_OFFSET;
use super::resend::Resend;
use super::sender::COPY_SPACING;
use crate::link::acks::{PacketOutcome, SeenWindow, WINDOW};
use crate::link::frames::FrameWriter;
use crate::time::Micros;

/// Messages that wait at either end.
const MAX_WAITING: usize = WINDOW as usize;

/// How long a message is worth sending, and how often.
#[derive(Clone, Copy)]
pub struct Life {
    pub expires: Micros,
    /// With `None` it goes once, even if it is lost.
    pub copies: Option<u8>,
}

struct UnreliableMessage {
    bytes: Vec<u8>,
    life: Life,
}

pub struct UnreliableMessages {
    outgoing: Resend<UnreliableMessage>,
    /// When any last went out.
    written_at: Micros,
    seen: Box<SeenWindow>,
    waiting: VecDeque<Vec<u8>>,
}

impl UnreliableMessages {
    pub fn new() -> Self {
        Self {
            outgoing: Resend::new(FIRST_OFFSET, MAX_WAITING),
            written_at: 0,
            seen: Box::new(SeenWindow::new(FIRST_OFFSET)),
            waiting: VecDeque::new(),
        }
    }

    #[inline]
    pub fn is_idle(&self) -> bool {
        self.outgoing.is_empty()
    }

    pub fn has_room(&self) -> bool {
        self.outgoing.len() < MAX_WAITING
    }

    pub fn push(&mut self, bytes: Vec<u8>, life: Life) {
        self.outgoing.push(UnreliableMessage { bytes, life }, life.copies.unwrap_or(1));
    }

    #[inline(never)]
    pub fn expire(&mut self, now: Micros, spares: &mut Spares) {
        while let Some((number, _)) = self.outgoing.front().filter(|(_, message)| message.life.expires <= now)
        {
            self.retire(number, spares);
        }
    }

    fn retire(&mut self, number: u64, spares: &mut Spares) {
        if let Some(message) = self.outgoing.retire(number) {
            spares.recycle(message.bytes);
        }
    }

    /// The bytes that are new or lost.
    pub fn urgent_bytes(&self) -> usize {
        self.outgoing.urgent().map(|message| message.bytes.len()).sum()
    }

    pub fn has_repeats(&self) -> bool {
        self.outgoing.has_repeats()
    }

    /// The length of the message that would be written first.
    pub fn first_length(&self) -> Option<usize> {
        self.outgoing.urgent().next().map(|message| message.bytes.len())
    }

    /// Writes what is new or lost, as far as there is room. Returns whether any of it is sent again if it is lost.
    pub fn write_urgent(
        &mut self,
        frames: &mut FrameWriter<'_, '_>,
        departure: Departure,
        numbers: &mut Vec<u64>,
        spares: &mut Spares,
    ) -> bool {
        let mut resendable = false;
        self.outgoing.candidates(false, numbers);
        for &number in numbers.iter() {
            let Some(message) =
                self.outgoing.get(number).filter(|message| frames.unreliable(number, &message.bytes))
            else {
                break;
            };
            let is_repeated = message.life.copies.is_some();
            self.outgoing.mark_sent(number, is_repeated.then_some(departure.sequence));
            if !is_repeated {
                self.retire(number, spares);
            }
            resendable |= is_repeated;
        }
        resendable
    }

    /// Writes further copies of what earlier datagrams carried. Returns whether it wrote any.
    pub fn write_repeats(
        &mut self,
        frames: &mut FrameWriter<'_, '_>,
        departure: Departure,
        numbers: &mut Vec<u64>,
    ) -> bool {
        if self.is_idle() || departure.now - self.written_at < COPY_SPACING {
            return false;
        }
        self.written_at = departure.now;
        let before = frames.len();
        self.outgoing.repeats(departure.sequence, numbers);
        for &number in numbers.iter() {
            match self.outgoing.get(number).is_some_and(|message| frames.unreliable(number, &message.bytes)) {
                true => self.outgoing.mark_sent(number, Some(departure.sequence)),
                false => self.outgoing.forgo_copy(number),
            }
        }
        frames.len() > before
    }

    pub fn on_outcome(&mut self, outcome: &PacketOutcome, spares: &mut Spares) {
        self.outgoing.on_outcome(outcome, |message| spares.recycle(message.bytes));
    }

    pub fn newest_seen(&self) -> u64 {
        self.seen.newest()
    }

    /// When the engine does not take them, the oldest give way.
    pub fn receive(&mut self, number: u64, bytes: &[u8], spares: &mut Spares) {
        if !self.seen.is_new(number) {
            return;
        }
        self.seen.insert(number);
        if self.waiting.len() == MAX_WAITING
            && let Some(oldest) = self.waiting.pop_front()
        {
            spares.recycle(oldest);
        }
        self.waiting.push_back(spares.filled(bytes));
    }

    #[inline]
    pub fn has_waiting(&self) -> bool {
        !self.waiting.is_empty()
    }

    pub fn any_waiting(&self, is_meant: impl Fn(&[u8]) -> bool) -> bool {
        self.waiting.iter().any(|message| is_meant(message))
    }

    /// Removes the oldest message that `take` answers.
    #[inline]
    pub fn take<T>(&mut self, spares: &mut Spares, mut take: impl FnMut(&[u8]) -> Option<T>) -> Option<T> {
        let (index, taken) =
            self.waiting.iter().enumerate().find_map(|(index, message)| Some((index, take(message)?)))?;
        spares.recycle(self.waiting.remove(index)?);
        Some(taken)
    }
}
