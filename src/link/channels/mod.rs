//! Messages and transfers, from the caller's bytes to frames and back.
//!
//! [`Channels`] owns every queue of a session. Messages, the peer's frames and the outcomes of datagrams go in; frames
//! for the room that the pacer allows, and whole messages, come out. A reliable channel is a stream of bytes that can
//! be cut anywhere, and again when it is lost. No channel waits for another: they take turns to go first.

mod buffers;
mod departure;
mod limits;
mod receiver;
mod resend;
mod sender;
mod transfers;
mod unreliable;

pub use departure::{Departure, MAX_COPIES, copies_for};
pub use resend::{Reorder, Resend};
pub use sender::COPY_SPACING;
pub use transfers::{MAX_TRANSFER, Transfer, TransferState};
pub use unreliable::Life;

use super::MAX_DATAGRAM;
use super::acks::PacketOutcome;
use super::channel::{Channel, ChannelSet};
use super::frames::{FrameContext, FrameWriter, Frames, OFFSET_BITS};
use super::pacing::Need;
use crate::bits::widen;
use crate::error::{Parsed, Result, ensure, require};
use crate::time::Micros;
use buffers::Spares;
use limits::{MAX_QUEUED_BYTES, MAX_QUEUED_MESSAGES};
use receiver::Receiver;
use sender::Sender;
use transfers::Transfers;
use unreliable::UnreliableMessages;

/// The bytes of a message that are the protocol's own.
pub const MAX_MESSAGE_HEAD: usize = 16;
/// The places in the round: each reliable channel but that of transfers, whose place the unreliable messages take.
const TURNS: usize = Channel::COUNT;
const UNRELIABLE_TURN: usize = Channel::TRANSFERS.0 as usize;

pub struct Channels {
    /// Boxed, so that what an idle link touches lies in few cache lines.
    senders: Box<[Sender; Channel::COUNT]>,
    receivers: Box<[Receiver; Channel::COUNT]>,
    /// Those with unacked bytes, with whole messages to take, and with credit that the peer has yet to ack.
    sending: ChannelSet,
    readable: ChannelSet,
    crediting: ChannelSet,
    unreliable: UnreliableMessages,
    transfers: Transfers,
    /// Who goes first in the next datagram, if it has anything.
    turn: usize,
    /// Whether all that is unsent is timed, and so of no use before the next snapshot.
    awaits_snapshot: bool,
    /// Whether the peer may use more than the control channel.
    is_open: bool,
    is_overrun: bool,
    spares: Spares,
    numbers: Vec<u64>,
}

impl Channels {
    pub fn new(largest_control: usize) -> Self {
        let largest = |channel| match channel {
            Channel::CONTROL => largest_control,
            Channel::TRANSFERS => MAX_DATAGRAM,
            _ => 0,
        };
        let channels: [Channel; Channel::COUNT] = std::array::from_fn(|index| Channel(index as u8));
        Self {
            senders: Box::new(channels.map(Sender::new)),
            receivers: Box::new(channels.map(|channel| Receiver::new(channel, largest(channel)))),
            sending: ChannelSet::default(),
            readable: ChannelSet::default(),
            crediting: ChannelSet::default(),
            unreliable: UnreliableMessages::new(),
            transfers: Transfers::default(),
            turn: 0,
            awaits_snapshot: false,
            is_open: false,
            is_overrun: false,
            spares: Spares::default(),
            numbers: Vec::new(),
        }
    }

    /// Lets the peer send the engine's messages and transfers, up to these sizes.
    pub fn open(&mut self, largest_message: usize, largest_transfer: u32) {
        self.is_open = true;
        self.transfers.set_largest_incoming(largest_transfer);
        for receiver in &mut self.receivers[Channel::ordered(0).index()..=Channel::UNORDERED.index()] {
            receiver.set_largest(largest_message + MAX_MESSAGE_HEAD);
        }
    }

    /// Fails if the channel has no room for a message of this length.
    pub fn check_room(&self, channel: Channel, length: usize) -> Result<()> {
        let sender = &self.senders[channel.index()];
        ensure!(
            sender.queued_messages() < MAX_QUEUED_MESSAGES
                && sender.queued_bytes() + length <= MAX_QUEUED_BYTES,
            Full,
            "the reliable queue is full until the peer acknowledges more"
        );
        Ok(())
    }

    pub fn check_unreliable_room(&self) -> Result<()> {
        ensure!(self.unreliable.has_room(), Full, "the unreliable queue is full");
        Ok(())
    }

    /// Queues the reliable message `head` + `body`, which is not empty.
    pub fn send(&mut self, channel: Channel, head: &[u8], body: &[u8], is_timed: bool) {
        self.note_queued(is_timed);
        self.senders[channel.index()].push(head, body);
        self.sending.set(channel, true);
    }

    pub(super) fn send_unreliable(&mut self, head: &[u8], body: &[u8], is_timed: bool, life: Life) {
        self.note_queued(is_timed);
        let mut bytes = self.spares.filled(head);
        bytes.extend_from_slice(body);
        self.unreliable.push(bytes, life);
    }

    fn note_queued(&mut self, is_timed: bool) {
        self.awaits_snapshot = is_timed && (self.awaits_snapshot || self.urgent_bytes() == 0);
    }

    /// Bytes that wait on a channel for an ack.
    pub fn queued_bytes(&self, channel: Channel) -> usize {
        self.senders[channel.index()].queued_bytes()
    }

    /// Of those, the ones that have never been sent.
    #[inline]
    pub fn unsent_bytes(&self, channel: Channel) -> usize {
        self.senders[channel.index()].unsent_bytes()
    }

    /// Whether every reliable message has been acked.
    #[inline]
    pub fn is_drained(&self) -> bool {
        self.sending.without(Channel::TRANSFERS).is_empty()
    }

    /// Whether there is nothing to send or to send again, transfers aside.
    #[inline(always)]
    pub(super) fn is_idle(&self) -> bool {
        self.is_drained() && self.crediting.is_empty() && self.unreliable.is_idle()
    }

    /// The oldest whole message of the control channel.
    #[inline]
    pub fn peek_control(&self) -> Option<&[u8]> {
        self.receivers[Channel::CONTROL.index()].peek()
    }

    pub fn take_control(&mut self) -> Option<Vec<u8>> {
        let message = self.peek_control()?.to_vec();
        self.receivers[Channel::CONTROL.index()].pop();
        self.refresh_receiver(Channel::CONTROL);
        Some(message)
    }

    /// Whether a message of the engine's waits to be taken.
    #[inline]
    pub fn has_messages(&self) -> bool {
        !self.engine_readable().is_empty() || self.unreliable.has_waiting()
    }

    #[inline]
    fn engine_readable(&self) -> ChannelSet {
        self.readable.without(Channel::CONTROL).without(Channel::TRANSFERS)
    }

    /// Offers `take` the oldest message of each channel, then each unreliable one, which has no channel. Removes the
    /// first that it answers.
    #[inline]
    pub fn take_message<T>(
        &mut self,
        mut take: impl FnMut(Option<Channel>, &[u8]) -> Option<T>,
    ) -> Option<T> {
        for channel in self.engine_readable().iter() {
            if let Some(taken) = self.receivers[channel.index()].take(|message| take(Some(channel), message))
            {
                self.refresh_receiver(channel);
                return Some(taken);
            }
        }
        self.unreliable.take(&mut self.spares, |message| take(None, message))
    }

    /// Whether an unreliable message waits that `is_meant` picks.
    pub fn has_unreliable(&self, is_meant: impl Fn(&[u8]) -> bool) -> bool {
        self.unreliable.any_waiting(is_meant)
    }

    /// Whether the peer should hear that it may send more.
    #[inline]
    pub fn owes_credit(&self) -> bool {
        self.crediting.iter().any(|channel| self.receivers[channel.index()].owes_credit())
    }

    fn refresh_receiver(&mut self, channel: Channel) {
        let receiver = &self.receivers[channel.index()];
        self.readable.set(channel, receiver.peek().is_some());
        self.crediting.set(channel, receiver.has_unacked_credit());
        self.is_overrun |= receiver.is_overrun();
    }

    /// Whether the peer has broken a limit.
    #[inline]
    pub(super) fn is_overrun(&self) -> bool {
        self.is_overrun
    }

    /// A channel whose oldest bytes keep getting lost, and wait for another try.
    #[inline]
    pub(super) fn struggling(&self) -> Option<Channel> {
        self.sending.iter().find(|channel| self.senders[channel.index()].is_struggling())
    }

    #[inline]
    pub(super) fn stuck_channel(&self) -> Option<Channel> {
        self.sending.iter().find(|channel| self.senders[channel.index()].is_stuck())
    }

    /// What it is that the path keeps losing, if anything.
    pub(super) fn stuck(&self) -> Option<String> {
        let channel = self.stuck_channel()?;
        Some(match (channel, channel.ordered_number()) {
            (_, Some(number)) => format!("a message on channel {number}"),
            (Channel::UNORDERED, _) => "an unordered message".into(),
            (Channel::TRANSFERS, _) => "a transfer".into(),
            _ => "the join, the level or the table".into(),
        })
    }
}

impl FrameContext for Channels {
    fn named(&self, number: u64) -> Parsed<Channel> {
        require(number < Channel::COUNT as u64 && (self.is_open || number == 0))?;
        Ok(Channel(number as u8))
    }

    fn widen_offset(&self, channel: Channel, low_bits: u64) -> u64 {
        widen(low_bits, OFFSET_BITS, self.receivers[channel.index()].next_offset())
    }

    fn widen_credit(&self, channel: Channel, low_bits: u64) -> u64 {
        widen(low_bits, OFFSET_BITS, self.senders[channel.index()].credit())
    }

    fn widen_unreliable(&self, low_bits: u64) -> Parsed<u64> {
        require(self.is_open)?;
        Ok(widen(low_bits, OFFSET_BITS, self.unreliable.newest_seen()))
    }

    fn admits(&self, channel: Channel, offset: u64, length: usize) -> bool {
        self.receivers[channel.index()].admits(offset, length)
    }
}

/// Frames in.
impl Channels {
    /// Applies frames that were read whole.
    pub(super) fn accept(&mut self, frames: &Frames) {
        for (head, bytes) in frames.segments() {
            self.receivers[head.channel.index()].receive(head, bytes, &mut self.spares);
            self.refresh_receiver(head.channel);
        }
        for (number, bytes) in frames.unreliable() {
            self.unreliable.receive(number, bytes, &mut self.spares);
        }
        for &(channel, offset) in frames.credits() {
            self.senders[channel.index()].raise_credit(offset);
        }
        self.read_transfers();
    }

    /// Takes the outcome of a datagram with something resendable.
    pub(super) fn on_outcome(&mut self, now: Micros, outcome: &PacketOutcome) {
        for channel in self.sending.iter() {
            let sender = &mut self.senders[channel.index()];
            sender.on_outcome(now, outcome);
            self.sending.set(channel, sender.queued_bytes() > 0);
        }
        for channel in self.crediting.iter() {
            self.receivers[channel.index()].on_outcome(outcome);
            self.refresh_receiver(channel);
        }
        self.unreliable.on_outcome(outcome, &mut self.spares);
        self.awaits_snapshot &= outcome.acked;
        if outcome.contents.transfer {
            self.transfers.note_progress(&self.senders[Channel::TRANSFERS.index()]);
        }
    }

    #[inline]
    pub(super) fn expire(&mut self, now: Micros) {
        if !self.unreliable.is_idle() {
            self.unreliable.expire(now, &mut self.spares);
        }
    }
}

/// Frames out.
impl Channels {
    fn message_senders(&self) -> impl Iterator<Item = &Sender> {
        self.sending.without(Channel::TRANSFERS).iter().map(|channel| &self.senders[channel.index()])
    }

    /// About how many bytes are new or lost, and may be sent.
    fn urgent_bytes(&self) -> usize {
        self.message_senders().map(Sender::urgent_bytes).sum::<usize>() + self.unreliable.urgent_bytes()
    }

    /// How pressing it is to send. `full` is the bytes of a full datagram.
    #[inline(always)]
    pub(super) fn need(&self, full: usize) -> Need {
        if self.is_idle() { Need::Nothing } else { self.busy_need(full) }
    }

    #[inline(never)]
    fn busy_need(&self, full: usize) -> Need {
        match self.urgent_bytes() {
            urgent if urgent >= full => Need::Now,
            urgent if (urgent > 0 && !self.awaits_snapshot) || self.owes_credit() => Need::Soon,
            1.. => Need::Ride,
            _ if self.message_senders().any(Sender::has_repeats) || self.unreliable.has_repeats() => {
                Need::Ride
            }
            _ => Need::Nothing,
        }
    }

    /// What could not ride with the snapshot has no more reason to wait.
    #[inline]
    pub(super) fn on_snapshot_sent(&mut self) {
        self.awaits_snapshot = false;
    }

    fn first_in_line(&self) -> Option<usize> {
        (0..TURNS).map(|step| (self.turn + step) % TURNS).find(|&turn| match turn {
            UNRELIABLE_TURN => self.unreliable.urgent_bytes() > 0,
            _ => self.senders[turn].urgent_bytes() > 0,
        })
    }

    /// The length of the message that goes first, if it is one that cannot be cut.
    pub(super) fn uncuttable_length(&self) -> Option<usize> {
        self.first_in_line().filter(|&turn| turn == UNRELIABLE_TURN)?;
        self.unreliable.first_length()
    }

    /// Tells the peer of room that has come free. Returns whether it wrote any frame.
    #[inline]
    pub(super) fn write_credits(&mut self, frames: &mut FrameWriter<'_, '_>, sequence: u64) -> bool {
        let mut wrote = false;
        for channel in self.crediting.iter() {
            wrote |= self.receivers[channel.index()].write_credit(frames, sequence);
        }
        wrote
    }

    /// Writes what is new or lost, and then further copies. Returns whether any of it is sent again if it is lost.
    pub(super) fn write_messages(&mut self, frames: &mut FrameWriter<'_, '_>, departure: Departure) -> bool {
        let mut resendable = false;
        if let Some(first) = self.first_in_line() {
            for step in 0..TURNS {
                let turn = (first + step) % TURNS;
                let before = frames.len();
                resendable |= match turn {
                    UNRELIABLE_TURN => {
                        self.unreliable.write_urgent(frames, departure, &mut self.numbers, &mut self.spares)
                    }
                    _ => self.senders[turn].write_urgent(frames, departure),
                };
                if step == 0 && frames.len() == before {
                    // It keeps its turn, and the others leave it the rate.
                    return false;
                }
            }
            self.turn = (first + 1) % TURNS;
        }
        for channel in self.sending.without(Channel::TRANSFERS).iter() {
            resendable |= self.senders[channel.index()].write_repeats(frames, departure);
        }
        resendable | self.unreliable.write_repeats(frames, departure, &mut self.numbers)
    }
}

/// Transfers.
impl Channels {
    pub fn start_transfer(&mut self, tag: u32, data: &[u8]) -> Result<()> {
        self.transfers.start(tag, data)
    }

    pub fn cancel_transfer(&mut self, tag: u32, outgoing: bool) -> Result<()> {
        let result = self.transfers.cancel(tag, outgoing, &mut self.senders[Channel::TRANSFERS.index()]);
        self.refresh_transfers();
        result
    }

    /// Whether any transfer is under way or has news.
    #[inline]
    pub fn has_transfers(&self) -> bool {
        !self.transfers.is_idle()
    }

    /// The next news of a transfer, with the content if one has arrived whole.
    #[inline]
    pub fn transfer_event(&mut self) -> Option<(Transfer, Vec<u8>)> {
        let event = self.transfers.next_event()?;
        self.read_transfers();
        Some(event)
    }

    fn read_transfers(&mut self) {
        let index = Channel::TRANSFERS.index();
        if self.receivers[index].peek().is_some() {
            self.is_overrun |=
                self.transfers.read(&mut self.receivers[index], &mut self.senders[index]).is_err();
            self.refresh_receiver(Channel::TRANSFERS);
            self.refresh_transfers();
        }
    }

    fn refresh_transfers(&mut self) {
        self.sending.set(Channel::TRANSFERS, self.queued_bytes(Channel::TRANSFERS) > 0);
    }

    #[inline(always)]
    pub(super) fn has_transfer_to_send(&self) -> bool {
        (self.sending.contains(Channel::TRANSFERS) || self.has_transfers()) && self.has_transfer_bytes()
    }

    #[inline(never)]
    fn has_transfer_bytes(&self) -> bool {
        let sender = &self.senders[Channel::TRANSFERS.index()];
        sender.urgent_bytes() > 0 || (sender.unsent_bytes() == 0 && self.transfers.has_more())
    }

    /// Whether the next piece starts a transfer.
    pub(super) fn begins_transfer(&self) -> bool {
        self.transfers.is_about_to_begin()
    }

    /// Fills a datagram with lost and new pieces. Only what fits is queued, so that a cancel takes effect at once.
    pub(super) fn write_transfer(&mut self, frames: &mut FrameWriter<'_, '_>, departure: Departure) {
        let sender = &mut self.senders[Channel::TRANSFERS.index()];
        loop {
            sender.write_urgent(frames, departure);
            if sender.unsent_bytes() > 0 || !self.transfers.feed(sender, frames.segment_room()) {
                break;
            }
        }
        self.refresh_transfers();
    }
}
