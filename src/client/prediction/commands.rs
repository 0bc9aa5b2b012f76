//! The client's commands, kept until the server has applied them.

use std::collections::VecDeque;

use crate::bits::BitWriter;
use crate::client::clock::CommandTiming;
use crate::delta::{Coder, StatePool, StateRef, copy_state};
use crate::link::{CommandSource, MAX_COPIES, PacketOutcome, Resend};
use crate::protocol::commands::{CommandList, CommandReferences, MAX_PENDING_COMMANDS};

#[derive(Clone, Copy)]
struct PendingCommand {
    state: StateRef,
    timing: CommandTiming,
}

pub struct PendingCommands {
    pool: StatePool,
    /// Those after `applied`.
    pending: VecDeque<PendingCommand>,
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
            pending: VecDeque::new(),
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
        self.applied + 1 + self.pending.len() as u64
    }

    pub fn is_full(&self) -> bool {
        self.pending.len() == MAX_PENDING_COMMANDS
    }

    fn entry(&self, number: u64) -> Option<PendingCommand> {
        self.pending.get(usize::try_from(number.checked_sub(self.applied + 1)?).ok()?).copied()
    }

    pub fn get(&self, number: u64) -> Option<&[u32]> {
        self.entry(number).map(|command| self.pool.get(command.state))
    }

    pub fn timing_of(&self, number: u64) -> Option<CommandTiming> {
        self.entry(number).map(|command| command.timing)
    }

    pub fn push(&mut self, words: &[u32], timing: CommandTiming) {
        let state = self.pool.allocate(words.len());
        copy_state(words, self.pool.get_mut(state));
        self.pending.push_back(PendingCommand { state, timing });
        self.unacked.push((), MAX_COPIES);
    }

    /// Forgets the commands through `number`, which is one that was made.
    #[inline]
    pub fn retire_through(&mut self, number: u64) {
        while self.applied < number
            && let Some(PendingCommand { state, .. }) = self.pending.pop_front()
        {
            self.pool.release(state);
            self.applied += 1;
            self.unacked.retire(self.applied);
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
                if let Some(words) = self.commands.get(number) {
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
