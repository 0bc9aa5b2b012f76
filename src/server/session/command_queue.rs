//! One client's commands, from the datagrams to the engine: once and in order.

use std::collections::VecDeque;

use super::command_validator::CommandValidator;
use super::events::Command;
use super::skip_correction::SkipCorrection;
use crate::server::world::World;

use crate::delta::{StatePool, StateRef, copy_state};
use crate::link::Reorder;
use crate::protocol::commands::{CommandList, MAX_PENDING_COMMANDS};
use crate::protocol::header::Slack;
use crate::schema::command_word;
use crate::time::{MILLISECOND, Micros, SECOND};

/// The furthest ahead of its tick that a held command arrives: the client's margin, and its run-on in a stall.
const MOST_EARLY: Micros = 2 * SECOND;

pub struct CommandQueue {
    pool: StatePool,
    arriving: Reorder<StateRef>,
    waiting: VecDeque<StateRef>,

    polled: u64,
    validator: CommandValidator,
    skip_correction: SkipCorrection,

    slack: Option<Slack>,
}

impl CommandQueue {
    pub fn new(first: u64) -> Self {
        let arriving = Reorder::new(first);
        Self {
            pool: StatePool::default(),
            arriving,
            waiting: VecDeque::new(),
            polled: first - 1,
            validator: CommandValidator::default(),
            skip_correction: SkipCorrection::default(),
            slack: None,
        }
    }

    /// The number of the last command that the engine polled.
    #[inline]
    pub fn polled(&self) -> u64 {
        self.polled
    }

    /// The tightest arrival of a held command since the last snapshot.
    #[inline]
    pub fn slack(&self) -> Option<Slack> {
        self.slack
    }

    #[inline]
    pub fn on_snapshot_sent(&mut self) {
        self.slack = None;
    }

    /// Ends a tick. Returns the milliseconds by which others should show what this client controls late.
    #[inline]
    pub fn end_tick(&mut self, tick_length: Micros, tick_interval: Micros) -> i8 {
        self.skip_correction.end_tick(self.validator.end_tick(), tick_length, tick_interval)
    }

    /// The number of the next command to arrive.
    pub fn expected(&self) -> u64 {
        self.arriving.next_number()
    }

    /// An honest client never runs further ahead of the last command applied.
    pub fn admits(&self, received: &CommandList) -> bool {
        received.numbers().iter().all(|&number| number <= self.polled + MAX_PENDING_COMMANDS as u64)
    }

    pub fn accept(&mut self, at: Micros, world: &World, received: &CommandList) {
        for (number, words) in received.iter() {
            if self.arriving.is_new(number) {
                let state = self.pool.allocate(words.len());
                copy_state(words, self.pool.get_mut(state));
                self.arriving.insert(number, state);
            }
        }
        while let Some(state) = self.arriving.pop() {
            self.waiting.push_back(state);
            if world.protocol().rules.hold_commands {
                let ticks_ahead =
                    target_tick(world, self.pool.get(state)) as i64 - world.store().at().tick as i64;
                let early = world.committed_at() + ticks_ahead * world.tick_interval() - at;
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
    pub fn has_due(&self, world: &World) -> bool {
        self.waiting
            .front()
            .is_some_and(|&state| target_tick(world, self.pool.get(state)) <= world.upcoming_tick())
    }

    /// The next command that is due, as the validator allows it. `sent` is the newest tick that the client was sent.
    pub fn take(&mut self, now: Micros, world: &World, sent: u64) -> Option<(Command, &[u32])> {
        if !self.has_due(world) {
            return None;
        }
        let state = self.waiting.pop_front()?;
        self.polled += 1;
        // The words stay intact until the next datagram is accepted.
        self.pool.release(state);
        let words = self.pool.get(state);
        let claimed = words[command_word::DURATION].into();
        let duration = self.validator.grant(now, world, claimed);
        let tick = world.tick_settings().to_engine(target_tick(world, words));
        let view_time = self.validator.view_time(world, words, sent);
        Some((Command { number: self.polled, duration, cut: duration < claimed, tick, view_time }, words))
    }
}

/// The tick that a command is for: the next one, unless commands are held.
#[inline]
fn target_tick(world: &World, command: &[u32]) -> u64 {
    let next = world.upcoming_tick();
    let rules = &world.protocol().rules;
    if !rules.hold_commands {
        return next;
    }
    // Only the low bits travel. An outage can make a command far later than one is ever early.
    let range = 1 << command_word::TICK_BITS;
    let ahead = u64::from(command[command_word::TICK]).wrapping_sub(next) % range;
    let is_early = ahead <= (MOST_EARLY / world.tick_interval()) as u64 + 2;
    if is_early { next + ahead } else { (next + ahead).saturating_sub(range) }
}
