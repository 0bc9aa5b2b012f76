//! When something small earns a datagram of its own, and when it waits to ride with a snapshot or with commands.
//! A datagram costs 48 bytes before its first bit of content.

use crate::link::limits::KEEP_ALIVE_INTERVAL;
use crate::time::{MILLISECOND, Micros};

/// A first copy waits for a snapshot that is due this soon. An engine mostly sends just before it commits.
const SHORT_WAIT: Micros = 5 * MILLISECOND;
/// A snapshot is waited for until it is this late, or half its interval if that is more.
const LATENESS: Micros = 20 * MILLISECOND;
/// A client's first copies may add one datagram to so many of its packet rate. More frequent ones ride with commands.
const EARLY_SHARE: Micros = 4;
/// Commands that are made this close together belong to one frame.
const BATCH: Micros = MILLISECOND / 2;

/// The most pressing thing that waits to be sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Need {
    Nothing,
    /// An ack, a further copy, or a timed message: it loses nothing by waiting for the next payload.
    Ride,
    /// A first copy, a proved loss, or a question or answer that the other side waits for.
    Soon,
    /// Enough to fill a datagram.
    Now,
}

/// Allows one event a period. It adds the period to its last deadline, so no rate loses its remainder.
struct Timer {
    period: Micros,
    next: Micros,
}

impl Timer {
    /// An event that comes late is made up for, by one period at most.
    fn fire(&mut self, now: Micros) {
        self.next = (self.next + self.period).max(now);
    }
}

#[derive(Clone, Copy)]
struct ExpectedPayload {
    at: Micros,
    interval: Micros,
    overdue_at: Micros,
}

pub struct Cadence {
    regular: Timer,
    /// Only a client has it, whose regular datagrams are spoken for by commands.
    early: Option<Timer>,
    snapshot: Option<ExpectedPayload>,
    /// Whether the last snapshot had no room for what waited. The next may have none either.
    was_crowded: bool,
    commanded_at: Option<Micros>,
    /// Until when the engine is expected to make more commands in this frame.
    batch_ends: Micros,
    /// When a command last went out as it was made.
    prompt_at: Micros,
    sent_at: Micros,
    /// The longest silence that the peer takes calmly.
    longest_silence: Micros,
}

impl Cadence {
    pub fn new(now: Micros, packet_interval: Micros, sends_commands: bool) -> Self {
        Self {
            regular: Timer { period: packet_interval, next: now },
            early: sends_commands.then_some(Timer { period: EARLY_SHARE * packet_interval, next: now }),
            snapshot: None,
            was_crowded: false,
            commanded_at: None,
            batch_ends: Micros::MIN,
            prompt_at: Micros::MIN,
            sent_at: now,
            longest_silence: KEEP_ALIVE_INTERVAL,
        }
    }

    /// Four datagrams in a row may then be lost before the peer gives up.
    pub fn set_peer_timeout(&mut self, timeout: Micros) {
        self.longest_silence = (timeout / 5).max(KEEP_ALIVE_INTERVAL);
    }

    /// Says when the next snapshot should leave, and how far apart they are.
    #[inline]
    pub fn expect_snapshot(&mut self, at: Micros, interval: Micros) {
        let overdue_at = at + LATENESS.max(interval / 2);
        self.snapshot = Some(ExpectedPayload { at, interval, overdue_at });
    }

    pub fn expect_no_snapshot(&mut self) {
        self.snapshot = None;
    }

    /// When it is no longer worth waiting for the next snapshot.
    #[inline]
    pub fn snapshot_overdue_at(&self) -> Micros {
        self.snapshot.map_or(Micros::MIN, |next| next.overdue_at)
    }

    /// If a snapshot is about to go, until when other datagrams wait for it. A short queue drops the end of a burst.
    #[inline]
    pub fn behind_snapshot(&self, now: Micros) -> Option<Micros> {
        let next = self.snapshot.filter(|next| next.interval > 4 * SHORT_WAIT)?;
        (next.at - SHORT_WAIT..next.at + SHORT_WAIT).contains(&now).then_some(next.at + SHORT_WAIT)
    }

    /// About how far apart payloads are.
    #[inline]
    pub fn payload_interval(&self) -> Micros {
        self.snapshot.map_or(self.regular.period, |next| next.interval)
    }

    pub fn on_command(&mut self, now: Micros, more_are_due: bool) {
        self.batch_ends = if more_are_due { now + BATCH } else { Micros::MIN };
        self.commanded_at = Some(now);
    }

    /// When a datagram with an unsent command may go.
    #[inline]
    pub fn command_due(&self, now: Micros) -> Micros {
        // The rest of a batch, of which the first took the turn, has no next frame to wait for.
        if self.commanded_at.is_some_and(|at| at == now || at < self.prompt_at + BATCH) {
            self.regular.next.max(self.batch_ends)
        } else {
            self.regular.next.max(self.command_overdue_at())
        }
    }

    /// Until then the regular turns are kept for new commands. An engine polls before it makes the frame's command,
    /// which would be a frame late if the poll took its turn.
    #[inline]
    fn command_overdue_at(&self) -> Micros {
        self.commanded_at.map_or(Micros::MIN, |at| at + self.regular.period * 3 / 2)
    }

    /// When a datagram without a new snapshot or command is due.
    #[inline]
    pub fn due(&self, now: Micros, need: Need) -> Micros {
        match need {
            Need::Nothing => Micros::MAX,
            Need::Now => now,
            Need::Soon => {
                let slot = self.early.as_ref().map_or(Micros::MAX, |early| early.next).min(self.regular.next);
                match self.snapshot.filter(|_| !self.was_crowded) {
                    Some(next) if slot.max(now) >= next.at - SHORT_WAIT => slot.max(next.at + SHORT_WAIT),
                    _ => slot,
                }
            }
            Need::Ride => {
                // Copies in one burst would be lost together.
                let spaced = self.regular.next.max(self.sent_at + self.regular.period * 3 / 4);
                spaced.max(self.command_overdue_at()).max(self.snapshot_overdue_at())
            }
        }
    }

    /// When a bare datagram is due. On a clean link, a snapshot that comes soon enough makes it needless.
    #[inline]
    pub fn keep_alive_due(&self, is_clean: bool) -> Micros {
        let usual = self.sent_at + KEEP_ALIVE_INTERVAL;
        if is_clean {
            usual.max(self.snapshot_overdue_at().min(self.sent_at + self.longest_silence))
        } else {
            usual
        }
    }

    /// Notes what still waits after a payload.
    #[inline]
    pub fn on_payload_sent(&mut self, left: Need) {
        self.was_crowded = left >= Need::Soon;
    }

    /// Notes any datagram.
    #[inline]
    pub fn on_sent(&mut self, now: Micros) {
        self.sent_at = now;
    }

    /// Counts a datagram with a new command against the packet rate.
    pub fn take_command_turn(&mut self, now: Micros) {
        if self.commanded_at == Some(now) {
            self.prompt_at = now;
        }
        self.regular.fire(now);
    }

    /// Counts a datagram that went for this need against the packet rate.
    pub fn take_turn(&mut self, now: Micros, need: Need) {
        let spares_regular = now < self.command_overdue_at().max(self.regular.next);
        match (need, &mut self.early) {
            (Need::Now | Need::Nothing, _) => {}
            (Need::Soon, Some(early)) if spares_regular && now >= early.next => early.fire(now),
            _ => self.regular.fire(now),
        }
    }
}
