//! A connection's messages: reliable commands both ways, moves, and the server's clock.

use std::collections::VecDeque;

use super::channel::{Netchan, scramble};
use super::codec::Codec;
use super::message::{MAX_STRING, MessageReader, MessageWriter, plain_character};
use super::stream::{Item, Stream};
use super::text::info_value;
use crate::error::{Result, ensure};
use crate::link::{Address, Outbox};
use crate::time::{MILLISECOND, Micros};

/// Each side remembers this many commands, as in the original.
const KEPT_COMMANDS: usize = 64;
/// Later commands wait for these to be acknowledged, which keeps a message well within its limit.
const COMMAND_BYTES_IN_A_MESSAGE: usize = 4096;
/// The most that the original's server takes in one message.
const MAX_MOVES: usize = 32;
/// Moves that are sent again, to cover loss.
const REPEATED_MOVES: usize = 4;
/// Milliseconds that stamps may run ahead of the estimate in order to differ.
const MAX_LEAD: i32 = 100;
/// A snapshot's flag.
pub const NOT_IN_GAME: u8 = 2;
/// The config string that holds `sv_serverid` and `sv_pure`.
pub const SYSTEM_INFO: usize = 1;

mod operation {
    pub const MOVE: u32 = 2;
    pub const MOVE_WITHOUT_DELTA: u32 = 3;
    pub const COMMAND: u32 = 4;
    pub const END: u32 = 5;
}

fn hash(command: &str) -> u32 {
    let sum: u32 = command.bytes().zip(119..151).map(|(byte, weight)| u32::from(byte) * weight).sum();
    sum ^ sum >> 10 ^ sum >> 20
}

#[derive(Default)]
struct ClientCommand {
    number: i32,
    text: String,
}

/// The server's time in a snapshot, and when that arrived.
#[derive(Clone, Copy)]
struct ClockSample {
    server_time: i32,
    arrival: Micros,
}

#[derive(Default)]
pub struct Session {
    pub channel: Netchan,
    pub stream: Stream,
    /// The texts of the server's commands by number, which key what is sent.
    heard: Vec<String>,
    /// The last command that the server has.
    acknowledged: ClientCommand,
    pub pending: VecDeque<String>,
    /// The newest moves' structs, oldest first.
    moves: Vec<u8>,
    /// How many of those have not been sent.
    unsent: usize,
    /// The time of the last move.
    stamp: Option<i32>,
    /// From the newest snapshot, while the client is in the game.
    clock: Option<ClockSample>,
    /// Whether the newest message held a snapshot that can serve as a base.
    has_base: bool,
    message: MessageWriter,
}

impl Session {
    /// The server's time in milliseconds, while the client is in the game.
    pub fn server_time(&self, now: Micros) -> Option<i32> {
        self.clock
            .map(|sample| sample.server_time.wrapping_add(((now - sample.arrival) / MILLISECOND) as i32))
    }

    pub fn is_in_game(&self) -> bool {
        self.clock.is_some()
    }

    pub fn add_command(&mut self, text: &[u8]) -> Result<()> {
        ensure!(text.len() <= MAX_STRING, Limit, "a command has at most {MAX_STRING} bytes");
        ensure!(!text.contains(&0), Argument, "a command holds no zero");
        // One place is kept for the `disconnect` command.
        ensure!(self.pending.len() < KEPT_COMMANDS - 1, Full, "too many commands are unacknowledged");
        self.pending.push_back(text.iter().map(|&byte| char::from(plain_character(byte))).collect());
        Ok(())
    }

    /// Returns false if the client is not in the game.
    pub fn add_move(&mut self, codec: &Codec, command: &[u8], now: Micros) -> Result<bool> {
        codec.command.check(command)?;
        let Some(estimate) = self.server_time(now) else { return Ok(false) };
        // The server runs only a move that is later than the one before.
        let stamp = match self.stamp.map(|last| (last, last.wrapping_sub(estimate))) {
            Some((last, lead @ 0..)) => last.wrapping_add((lead < MAX_LEAD).into()),
            _ => estimate,
        };
        let size = codec.command.size;
        if self.moves.len() == MAX_MOVES * size {
            self.moves.drain(..size);
        }
        let place = self.moves.len() + usize::from(codec.command.fields[0].offset);
        self.moves.extend_from_slice(&command[..size]);
        self.moves[place..][..4].copy_from_slice(&stamp.to_ne_bytes());
        self.stamp = Some(stamp);
        self.unsent = MAX_MOVES.min(self.unsent + 1);
        Ok(true)
    }

    /// Gives the items of the message that a datagram completes, if it does.
    pub fn receive(&mut self, codec: &Codec, at: Micros, datagram: &[u8]) -> Result<Option<Vec<Item>>> {
        let Some((sequence, mut message)) = self.channel.receive(datagram)? else { return Ok(None) };
        let number = MessageReader::new(&message).value(32)? as i32;
        let delivered = number.wrapping_sub(self.acknowledged.number) as u32 as usize;
        ensure!(delivered <= self.pending.len(), Format, "it acknowledges a command that was not sent");
        if !self.channel.checksums {
            let text = delivered.checked_sub(1).map_or(&self.acknowledged.text, |index| &self.pending[index]);
            scramble(&mut message, 4, self.channel.challenge ^ sequence, text);
        }
        let (_, items) = self.stream.read(codec, sequence, &message)?;
        if let Some(text) = self.pending.drain(..delivered).next_back() {
            self.acknowledged = ClientCommand { number, text };
        }
        self.channel.received = sequence;
        self.has_base = false;
        self.heard.resize(KEPT_COMMANDS, String::new());
        for item in &items {
            match item {
                Item::Command(number, text) => self.heard[*number as usize % KEPT_COMMANDS].clone_from(text),
                Item::Gamestate(_) => {
                    // The server's time may start again, and a move with the old time would block all others.
                    self.moves.clear();
                    self.unsent = 0;
                    self.stamp = None;
                    self.clock = None;
                    self.has_base = false;
                }
                Item::Snapshot(snapshot) => {
                    let sample = ClockSample { server_time: snapshot.time, arrival: at };
                    self.clock = (snapshot.flags & NOT_IN_GAME == 0).then_some(sample);
                    self.has_base = true;
                }
                _ => {}
            }
        }
        Ok(Some(items))
    }

    pub fn send(&mut self, codec: &Codec, to: Address, outbox: &mut Outbox) -> Result<()> {
        let Self { stream, message, channel, .. } = self;
        let id = info_value(stream.config_string(SYSTEM_INFO), "sv_serverid");
        let id = id.and_then(|id| id.parse().ok()).unwrap_or(0);
        let last_command = stream.last_command();
        let heard = self.heard.get(last_command as usize % KEPT_COMMANDS).map_or("", String::as_str);
        message.clear();
        for value in [id, channel.received, last_command] {
            message.value(value as u32, 32);
        }
        let mut number = self.acknowledged.number;
        let mut bytes = 0;
        for text in &self.pending {
            number = number.wrapping_add(1);
            bytes += text.len();
            if bytes > COMMAND_BYTES_IN_A_MESSAGE {
                break;
            }
            message.value(operation::COMMAND, 8);
            message.value(number as u32, 32);
            message.string(text.as_bytes(), MAX_STRING)?;
        }
        if let Some(gamestate) = stream.gamestate() {
            // Only a move enters the game and asks for deltas, so one of zeros stands in for the engine's.
            let size = codec.command.size;
            let all = if self.moves.is_empty() { &codec.zeros[..size] } else { &self.moves };
            let count = (all.len() / size).min(std::mem::take(&mut self.unsent) + REPEATED_MOVES);
            message.value(if self.has_base { operation::MOVE } else { operation::MOVE_WITHOUT_DELTA }, 8);
            message.value(count as u32, 8);
            let key = (gamestate.feed ^ channel.received) as u32 ^ hash(heard);
            let mut before = None;
            for command in all[all.len() - count * size..].chunks_exact(size) {
                codec.write_command(message, key, before.replace(command), command)?;
            }
        }
        message.value(operation::END, 8);
        let mut bytes = message.bytes()?.to_vec();
        if !channel.checksums {
            scramble(&mut bytes, 12, channel.challenge ^ id ^ channel.received, heard);
        }
        channel.send(&bytes, to, outbox);
        Ok(())
    }
}
