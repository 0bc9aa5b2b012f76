//! The client's commands, kept until the server has applied them and no replay needs them.

use std::collections::VecDeque;

use crate::bits::BitWriter;
use crate::client::clock::CommandTiming;
use crate::delta::{Coder, StatePool, StateRef, copy_state};
use crate::link::{CommandSource, MAX_COPIES, PacketOutcome, Resend};
use crate::protocol::commands::{CommandList, CommandReferences, MAX_PENDING_COMMANDS};

#[derive(Clone, Copy)]
struct PendingCommand {
    state: StateRef,
    /// The tick that it is for, or 0 if commands are not held.
    tick: u64,
    timing: CommandTiming,
}

pub struct PendingCommands {
    pool: StatePool,
    /// From the number `first` on: applied ones that a replay may need, and then the pending ones.
    commands: VecDeque<PendingCommand>,
    first: u64,
    applied: u64,
    unacked: Resend<()>,
    references: CommandReferences,
    /// The newest acked datagram with commands.
    reference: Option<u64>,
    numbers: Vec<u64>,
    list: CommandList,
    /// The mean of the last datagram, which tells how many of a backlog are worth coding for the next.
    bits_each: usize,
}

impl PendingCommands {
    pub fn new(first: u64) -> Self {
        Self {
            pool: StatePool::default(),
            commands: VecDeque::new(),
            first,
            applied: first - 1,
            unacked: Resend::new(first, MAX_PENDING_COMMANDS),
            references: CommandReferences::default(),
            reference: None,
            numbers: Vec::new(),
            list: CommandList::default(),
            bits_each: 1,
        }
    }

    /// The last command that the server has applied.
    #[inline]
    pub fn applied(&self) -> u64 {
        self.applied
    }

    pub fn next_number(&self) -> u64 {
        self.first + self.commands.len() as u64
    }

    pub fn is_full(&self) -> bool {
        self.next_number() - self.applied > MAX_PENDING_COMMANDS as u64
    }

    fn entry(&self, number: u64) -> Option<PendingCommand> {
        self.commands.get(usize::try_from(number.checked_sub(self.first)?).ok()?).copied()
    }

    /// A command's target tick and words.
    pub fn get(&self, number: u64) -> Option<(u64, &[u32])> {
        self.entry(number).map(|command| (command.tick, self.pool.get(command.state)))
    }

    pub fn timing_of(&self, number: u64) -> Option<CommandTiming> {
        self.entry(number).filter(|_| number > self.applied).map(|command| command.timing)
    }

    /// The target tick of the newest command.
    pub fn last_tick(&self) -> u64 {
        self.commands.back().map_or(0, |command| command.tick)
    }

    /// The number and words of the newest command that is for this tick or an earlier one.
    pub fn in_force_at(&self, tick: u64) -> Option<(u64, &[u32])> {
        let index = self.commands.partition_point(|command| command.tick <= tick).checked_sub(1)?;
        Some((self.first + index as u64, self.pool.get(self.commands[index].state)))
    }

    /// Adds a command for prediction to try. Follow it with `queue` or `withdraw`.
    pub fn stage(&mut self, words: &[u32], tick: u64) {
        let state = self.pool.allocate(words.len());
        copy_state(words, self.pool.get_mut(state));
        self.commands.push_back(PendingCommand { state, tick, timing: CommandTiming::default() });
    }

    pub fn queue(&mut self, timing: CommandTiming) {
        if let Some(staged) = self.commands.back_mut() {
            staged.timing = timing;
            self.unacked.push((), MAX_COPIES);
        }
    }

    pub fn withdraw(&mut self) {
        if let Some(staged) = self.commands.pop_back() {
            self.pool.release(staged.state);
        }
    }

    /// Notes that the commands through `number` are applied, and forgets those before `keep_from`.
    #[inline]
    pub fn retire_through(&mut self, number: u64, keep_from: u64) {
        while self.applied < number.min(self.next_number() - 1) {
            self.applied += 1;
            self.unacked.retire(self.applied);
        }
        let oldest = self.applied.saturating_sub(MAX_PENDING_COMMANDS as u64);
        while self.first < keep_from.clamp(oldest, self.applied + 1)
            && let Some(PendingCommand { state, .. }) = self.commands.pop_front()
        {
            self.pool.release(state);
            self.first += 1;
        }
    }

    #[inline]
    pub fn on_outcome(&mut self, outcome: &PacketOutcome) {
        self.unacked.on_outcome(outcome, drop);
        if outcome.acked && outcome.contents.payload {
            self.reference = self.reference.max(Some(outcome.sequence));
        }
    }

    /// The queue as the link sends from it, coded with the model that has this number.
    pub fn outgoing<'a>(&'a mut self, coder: Coder<'a>, model: u32) -> OutgoingCommands<'a> {
        OutgoingCommands { commands: self, coder, model, bits: 0 }
    }
}

pub struct OutgoingCommands<'a> {
    commands: &'a mut PendingCommands,
    coder: Coder<'a>,
    model: u32,
    bits: u64,
}

impl OutgoingCommands<'_> {
    pub fn bits_written(&self) -> u64 {
        self.bits
    }
}

impl CommandSource for OutgoingCommands<'_> {
    #[inline]
    fn has_urgent(&self) -> bool {
        self.commands.unacked.has_urgent()
    }

    #[inline]
    fn has_repeats(&self) -> bool {
        self.commands.unacked.has_repeats()
    }

    fn write(&mut self, sequence: u64, limit: usize, writer: &mut BitWriter<'_>) {
        let mut numbers = std::mem::take(&mut self.commands.numbers);
        let mut list = std::mem::take(&mut self.commands.list);
        let mark = writer.mark();
        let mut count = limit / self.commands.bits_each + 1;
        loop {
            self.commands.unacked.candidates(true, &mut numbers);
            numbers.truncate(count);
            numbers.sort_unstable();
            list.begin(sequence, self.model, &self.commands.references, self.commands.reference);
            for &number in &numbers {
                if let Some((_, words)) = self.commands.get(number) {
                    list.push(number, words);
                }
            }
            list.write(self.coder, writer);
            if writer.len() <= limit || numbers.len() <= 1 {
                break;
            }
            count = (numbers.len() * limit / writer.len()).clamp(1, numbers.len() - 1);
            writer.rewind(mark);
        }
        for &number in &numbers {
            self.commands.unacked.mark_sent(number, Some(sequence));
        }
        self.commands.bits_each = (writer.len() / numbers.len().max(1)).max(1);
        list.keep_sent(&mut self.commands.references);
        self.commands.numbers = numbers;
        self.commands.list = list;
        self.bits += writer.len() as u64;
    }
}
