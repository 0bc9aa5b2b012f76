//! Large transfers, one at a time in each direction, as messages on a channel of their own.

use std::collections::VecDeque;

use super::limits::MAX_QUEUED_MESSAGES;
use super::receiver::Receiver;
use super::sender::{LEAST_CUT, Sender};
use crate::error::{Malformed, Parsed, Result, ensure, error, require};

pub const MAX_TRANSFER: u32 = 1 << 30;
/// Outgoing transfers that are unfinished, or whose end the engine has not polled.
const MAX_QUEUED: usize = 16;

/// The first byte of each message on the channel.
const BEGIN: u8 = 0;
const DATA: u8 = 1;
const ABORT: u8 = 2;
/// From the receiver, with the serial number of the transfer that it does not want.
const STOP: u8 = 3;
/// Likewise, of the transfer that it has whole. Acks cannot say so: a refused transfer is acked too.
const TAKEN: u8 = 4;

/// How a transfer stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TransferState {
    /// Under way.
    Progress,
    /// Whole. At the receiver, the event's data is the content.
    Done,
    /// Cancelled by either side, or too large for the receiver.
    Cancelled,
}

/// News of a transfer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Transfer {
    /// The sender's name for it.
    pub tag: u32,
    /// Whether this side sends it.
    pub outgoing: bool,
    /// How it stands.
    pub state: TransferState,
    /// The bytes that have arrived.
    pub done: u32,
    /// Its length.
    pub total: u32,
}

impl Transfer {
    fn is_under_way(&self) -> bool {
        self.state == TransferState::Progress
    }
}

struct Sending {
    status: Transfer,
    data: Vec<u8>,
    /// Counts the transfers that have begun; `None` until this one has.
    serial: Option<u32>,
    /// The bytes put on the channel.
    queued: usize,
    reported: u32,
}

impl Sending {
    fn end(&mut self, state: TransferState) {
        self.status.state = state;
        self.data = Vec::new();
        if state == TransferState::Done {
            self.status.done = self.status.total;
        }
    }
}

struct Receiving {
    status: Transfer,
    data: Vec<u8>,
    reported: Option<u32>,
}

#[derive(Default)]
pub struct Transfers {
    sending: VecDeque<Sending>,
    receiving: Option<Receiving>,
    /// Transfers begun by this side, and by the peer.
    own_serial: u32,
    peer_serial: u32,
    largest_incoming: u32,
}

impl Transfers {
    pub fn set_largest_incoming(&mut self, bytes: u32) {
        self.largest_incoming = bytes;
    }

    #[inline]
    pub fn is_idle(&self) -> bool {
        self.sending.is_empty() && self.receiving.is_none()
    }

    pub fn start(&mut self, tag: u32, data: &[u8]) -> Result<()> {
        ensure!(data.len() <= MAX_TRANSFER as usize, Limit, "a transfer has at most {MAX_TRANSFER} bytes");
        ensure!(self.sending.len() < MAX_QUEUED, Full, "{MAX_QUEUED} transfers are queued already");
        ensure!(
            self.sending.iter().all(|queued| queued.status.tag != tag),
            State,
            "a transfer with tag {tag} is queued already"
        );
        let total = data.len() as u32;
        let status = Transfer { tag, outgoing: true, state: TransferState::Progress, done: 0, total };
        self.sending.push_back(Sending { status, data: data.to_vec(), serial: None, queued: 0, reported: 0 });
        Ok(())
    }

    pub fn cancel(&mut self, tag: u32, outgoing: bool, sender: &mut Sender) -> Result<()> {
        let is_meant =
            |status: &Transfer| (status.tag, status.outgoing) == (tag, outgoing) && status.is_under_way();
        if let Some(sending) = self.sending.iter_mut().find(|sending| is_meant(&sending.status)) {
            sending.end(TransferState::Cancelled);
            if sending.serial.is_some() {
                sender.push(&[ABORT], &[]);
            }
            return Ok(());
        }
        let receiving = self.receiving.as_mut().filter(|receiving| is_meant(&receiving.status));
        let receiving = receiving.ok_or_else(|| error!(NotFound, "no such transfer is under way"))?;
        receiving.status.state = TransferState::Cancelled;
        sender.push(&[STOP], &self.peer_serial.to_le_bytes());
        Ok(())
    }

    /// Reads the channel, as far as the engine has taken what has ended. Answers go to `sender`.
    pub fn read(&mut self, receiver: &mut Receiver, sender: &mut Sender) -> Parsed<()> {
        while let Some((&kind, rest)) = receiver.peek().and_then(<[u8]>::split_first) {
            if kind == BEGIN && self.receiving.as_ref().is_some_and(|held| !held.status.is_under_way()) {
                break;
            }
            let verdict = self.take(kind, rest);
            receiver.pop();
            if let Some(verdict) = verdict? {
                // A peer that begins transfers and acks nothing must not grow the channel.
                require(sender.queued_messages() < MAX_QUEUED_MESSAGES)?;
                sender.push(&[verdict], &self.peer_serial.to_le_bytes());
            }
        }
        Ok(())
    }

    /// Returns the verdict that the peer is owed, if any.
    fn take(&mut self, kind: u8, rest: &[u8]) -> Parsed<Option<u8>> {
        let open = self.receiving.as_mut().filter(|receiving| receiving.status.is_under_way());
        match (kind, rest.as_chunks::<4>().0, open) {
            (BEGIN, &[tag, total], None) => {
                Ok(self.begin(u32::from_le_bytes(tag), u32::from_le_bytes(total)))
            }
            (DATA, _, Some(Receiving { status, data, .. })) => {
                require(data.len() + rest.len() <= status.total as usize)?;
                data.extend_from_slice(rest);
                status.done = data.len() as u32;
                if status.done < status.total {
                    return Ok(None);
                }
                status.state = TransferState::Done;
                Ok(Some(TAKEN))
            }
            (ABORT, _, Some(receiving)) => {
                receiving.status.state = TransferState::Cancelled;
                Ok(None)
            }
            (DATA | ABORT, _, None) => Ok(None),
            (STOP | TAKEN, &[serial], _) => {
                let serial = Some(u32::from_le_bytes(serial));
                if let Some(sending) = self.current_mut().filter(|sending| sending.serial == serial) {
                    sending.end(if kind == TAKEN { TransferState::Done } else { TransferState::Cancelled });
                }
                Ok(None)
            }
            _ => Err(Malformed),
        }
    }

    fn begin(&mut self, tag: u32, total: u32) -> Option<u8> {
        let (state, verdict) = match total {
            _ if total > self.largest_incoming => (TransferState::Cancelled, Some(STOP)),
            0 => (TransferState::Done, Some(TAKEN)),
            _ => (TransferState::Progress, None),
        };
        self.peer_serial = self.peer_serial.wrapping_add(1);
        let status = Transfer { tag, outgoing: false, state, done: 0, total };
        self.receiving = Some(Receiving { status, data: Vec::new(), reported: None });
        verdict
    }

    /// The next news of a transfer, with the content if one has arrived whole.
    #[inline]
    pub fn next_event(&mut self) -> Option<(Transfer, Vec<u8>)> {
        if let Some(ended) = self.receiving.take_if(|receiving| !receiving.status.is_under_way()) {
            let content = if ended.status.state == TransferState::Done { ended.data } else { Vec::new() };
            return Some((ended.status, content));
        }
        if let Some(moved) = self.receiving.as_mut().filter(|held| held.reported != Some(held.status.done)) {
            moved.reported = Some(moved.status.done);
            return Some((moved.status, Vec::new()));
        }
        let has_news =
            |sending: &Sending| !sending.status.is_under_way() || sending.reported != sending.status.done;
        let index = self.sending.iter().position(has_news)?;
        let status = self.sending[index].status;
        self.sending[index].reported = status.done;
        if !status.is_under_way() {
            self.sending.remove(index);
        }
        Some((status, Vec::new()))
    }

    #[inline]
    fn current(&self) -> Option<&Sending> {
        self.sending.iter().find(|sending| sending.status.is_under_way())
    }

    fn current_mut(&mut self) -> Option<&mut Sending> {
        self.sending.iter_mut().find(|sending| sending.status.is_under_way())
    }

    /// Whether there is anything to put on the channel.
    #[inline]
    pub fn has_more(&self) -> bool {
        self.current().is_some_and(|sending| sending.serial.is_none() || sending.queued < sending.data.len())
    }

    pub fn is_about_to_begin(&self) -> bool {
        self.current().is_some_and(|sending| sending.serial.is_none())
    }

    /// Puts the next message on the channel, of at most `room` bytes. Returns whether it did.
    pub fn feed(&mut self, sender: &mut Sender, room: usize) -> bool {
        let next_serial = self.own_serial.wrapping_add(1);
        let has_more = self.has_more();
        let Some(sending) = self.current_mut().filter(|_| has_more && room >= LEAST_CUT) else {
            return false;
        };
        if sending.serial.is_none() {
            sending.serial = Some(next_serial);
            let head = [sending.status.tag, sending.status.total].map(u32::to_le_bytes);
            sender.push(&[BEGIN], head.as_flattened());
            self.own_serial = next_serial;
        } else {
            let rest = &sending.data[sending.queued..];
            let piece = &rest[..rest.len().min(room - 1)];
            sender.push(&[DATA], piece);
            sending.queued += piece.len();
        }
        true
    }

    /// Counts what the peer has acked.
    pub fn note_progress(&mut self, sender: &Sender) {
        if let Some(sending) = self.current_mut() {
            let acked = sending.queued.saturating_sub(sender.queued_bytes());
            sending.status.done = sending.status.done.max(acked as u32);
        }
    }
}
