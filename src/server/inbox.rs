//! One client's commands, from the datagrams to the engine: once and in order.

use std::collections::VecDeque;

use super::referee::Referee;
use super::skip_correction::SkipCorrection;
use super::{Command, Shared};
use crate::bits::widen;
use crate::delta::{StatePool, StateRef, copy_state};
use crate::link::Reorder;
use crate::protocol::commands::{MAX_PENDING_COMMANDS, Received};
use crate::protocol::header::Slack;
use crate::schema::command_lane;
use crate::time::{MILLISECOND, Micros};

pub struct Inbox {
    pool: StatePool,
    arriving: Reorder<StateRef>,
    waiting: VecDeque<StateRef>,
    /// The number of the last command that the engine polled.
    pub polled: u64,
    pub referee: Referee,
    pub skip_correction: SkipCorrection,
    /// The tightest arrival of a held command since the last snapshot.
    pub slack: Option<Slack>,
}

impl Inbox {
    pub fn new(first: u64) -> Self {
        let arriving = Reorder::new(first);
        Self {
            pool: StatePool::default(),
            arriving,
            waiting: VecDeque::new(),
            polled: first - 1,
            referee: Referee::default(),
            skip_correction: SkipCorrection::default(),
            slack: None,
        }
    }

    pub fn expected(&self) -> u64 {
        self.arriving.next_number()
    }

    /// An honest client never runs further ahead of the last command applied.
    pub fn admits(&self, received: &Received) -> bool {
        received.numbers().iter().all(|&number| number <= self.polled + MAX_PENDING_COMMANDS as u64)
    }

    pub fn accept(&mut self, at: Micros, shared: &Shared, received: &Received) {
        for (number, words) in received.iter() {
            if self.arriving.is_new(number) {
                let state = self.pool.allocate(words.len());
                copy_state(words, self.pool.get_mut(state));
                self.arriving.insert(number, state);
            }
        }
        while let Some(state) = self.arriving.pop() {
            self.waiting.push_back(state);
            if shared.protocol.rules.hold_commands {
                let ticks_ahead =
                    target_tick(shared, self.pool.get(state)) as i64 - shared.world.at.tick as i64;
                let early = shared.committed_at + ticks_ahead * shared.protocol.rules.tick_interval - at;
                let milliseconds =
                    early.div_euclid(MILLISECOND).clamp(i16::MIN.into(), i16::MAX.into()) as i16;
                if self.slack.is_none_or(|tightest| milliseconds < tightest.milliseconds) {
                    self.slack = Some(Slack { command: self.arriving.next_number() - 1, milliseconds });
                }
            }
        }
    }

    /// Whether a command waits whose time has come.
    #[inline]
    pub fn has_due(&self, shared: &Shared) -> bool {
        self.waiting
            .front()
            .is_some_and(|&state| target_tick(shared, self.pool.get(state)) <= shared.world.at.tick + 1)
    }

    /// The next command that is due, as the referee allows it. `sent` is the newest tick that the client was sent.
    pub fn take(&mut self, now: Micros, shared: &Shared, sent: u64) -> Option<(Command, &[u32])> {
        if !self.has_due(shared) {
            return None;
        }
        let state = self.waiting.pop_front()?;
        self.polled += 1;
        // The words stay intact until the next datagram is accepted.
        self.pool.release(state);
        let words = self.pool.get(state);
        let claimed = words[command_lane::DURATION].into();
        let duration = self.referee.grant(now, shared, claimed);
        let (tick, view_time) = (target_tick(shared, words), self.referee.view_time(shared, words, sent));
        Some((Command { number: self.polled, duration, cut: duration < claimed, tick, view_time }, words))
    }
}

/// The tick that a command is for: the next one, unless commands are held.
#[inline]
fn target_tick(shared: &Shared, command: &[u32]) -> u64 {
    let next = shared.world.at.tick + 1;
    let held =
        || (widen(command[command_lane::TICK].into(), command_lane::TICK_BITS, next) as i64).max(0) as u64;
    if shared.protocol.rules.hold_commands { held() } else { next }
}
