//! A server's messages, from a demo or a channel: gamestates, commands and snapshots.

use std::sync::Arc;

use super::codec::{Codec, number_of};
use super::message::{MAX_LONG_STRING, MAX_STRING, MessageReader};
use super::text::words;
use crate::error::{Result, ensure, error};

/// How many config strings there are.
pub const CONFIG_STRINGS: usize = 1024;
/// The original's limit: a bit for each of 256 areas.
pub(super) const MAX_AREA_BYTES: usize = 32;
/// As many as the original's client keeps, so any base that a server may name.
pub(super) const KEPT_SNAPSHOTS: usize = 32;
/// A server sends one of each at most; this bounds what a message can make a reader hold.
const MAX_STATES_IN_A_MESSAGE: usize = 8;

pub(super) mod operation {
    pub const PADDING: u32 = 1;
    pub const GAMESTATE: u32 = 2;
    pub const CONFIG_STRING: u32 = 3;
    pub const BASELINE: u32 = 4;
    pub const COMMAND: u32 = 5;
    pub const DOWNLOAD: u32 = 6;
    pub const SNAPSHOT: u32 = 7;
    pub const END: u32 = 8;
    pub const VOICE: [u32; 2] = [9, 10];
}

/// What a level starts with.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Gamestate {
    /// By index; those past the end are empty.
    pub config_strings: Vec<String>,
    /// The entities that have a baseline, one after another in rising order of number.
    pub baselines: Vec<u8>,
    /// The client's slot.
    pub slot: i32,
    /// The checksum feed, which keys user commands.
    pub feed: i32,
}

impl Gamestate {
    pub(super) fn baseline(&self, size: usize, number: u32) -> Option<&[u8]> {
        let mut low = 0;
        let mut high = self.baselines.len() / size;
        while low < high {
            let middle = low.midpoint(high);
            let state = &self.baselines[middle * size..][..size];
            match number_of(state).cmp(&number) {
                std::cmp::Ordering::Less => low = middle + 1,
                std::cmp::Ordering::Equal => return Some(state),
                std::cmp::Ordering::Greater => high = middle,
            }
        }
        None
    }
}

/// What a client sees in one frame of the server.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Snapshot {
    /// The number of its message.
    pub sequence: i32,
    /// The server's time in milliseconds.
    pub time: i32,
    /// 1: delayed by the rate. 2: the client is not in the game yet. 4: toggles with each map load or restart.
    pub flags: u8,
    /// Up to 32 bytes, with a bit set for each hidden area.
    pub areas: Vec<u8>,
    /// The player's struct.
    pub player: Vec<u8>,
    /// The entities' structs, one after another in rising order of number.
    pub entities: Vec<u8>,
    /// The bits that its player and entities took, if it was read.
    pub bits: usize,
    /// How many messages back its base was, if it was read; 0 for none.
    pub distance: u8,
}

/// One thing that a server said.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Item {
    /// A level begins.
    Gamestate(Arc<Gamestate>),
    /// A server command that is no repeat, with its number.
    Command(i32, String),
    /// A command has changed the config string of this index to this text.
    ConfigString(u16, String),
    /// A snapshot.
    Snapshot(Arc<Snapshot>),
    /// A snapshot of this server time, which is lost because its base is missing.
    InvalidSnapshot(i32),
}

#[derive(Clone)]
struct ConfigChange {
    index: u16,
    value: String,
}

/// All that reading a server's next message depends on.
#[derive(Clone, Default)]
pub struct Stream {
    /// With its config strings kept up to date.
    gamestate: Option<Arc<Gamestate>>,
    last_command: i32,
    snapshots: [Option<Arc<Snapshot>>; KEPT_SNAPSHOTS],
    /// A long config string, as far as its pieces have come.
    pieces: Option<ConfigChange>,
}

impl Stream {
    /// The last gamestate, with its config strings as they are now.
    pub fn gamestate(&self) -> Option<&Gamestate> {
        self.gamestate.as_deref()
    }

    /// A config string as it is now.
    pub fn config_string(&self, index: usize) -> &str {
        self.gamestate().and_then(|gamestate| gamestate.config_strings.get(index)).map_or("", String::as_str)
    }

    /// The number of the newest server command.
    pub fn last_command(&self) -> i32 {
        self.last_command
    }

    /// Reads an unscrambled message, all or nothing. Returns the client command that it acknowledges, and its items.
    pub fn read(&mut self, codec: &Codec, sequence: i32, message: &[u8]) -> Result<(i32, Vec<Item>)> {
        let mut next = self.clone();
        let mut message = MessageReader::new(message);
        let mut items = Vec::new();
        let mut states = 0;
        let acknowledged = message.value(32)? as i32;
        loop {
            let code = message.value(8)?;
            states += usize::from(matches!(code, operation::GAMESTATE | operation::SNAPSHOT));
            ensure!(
                states <= MAX_STATES_IN_A_MESSAGE,
                Format,
                "the message has too many gamestates and snapshots"
            );
            match code {
                operation::PADDING => {}
                operation::GAMESTATE => items.push(
                    next.read_gamestate(codec, &mut message).map_err(|error| error.within("gamestate"))?,
                ),
                operation::COMMAND => {
                    next.take_command(message.value(32)? as i32, message.string(MAX_STRING)?, &mut items)?
                }
                operation::SNAPSHOT => items.push(
                    next.read_snapshot(codec, sequence, &mut message)
                        .map_err(|error| error.within("snapshot"))?,
                ),
                operation::DOWNLOAD => skip_download(&mut message)?,
                code if operation::VOICE.contains(&code) => skip_voice(&mut message)?,
                operation::END => break,
                code => return Err(error!(Format, "there is no operation {code}")),
            }
        }
        *self = next;
        Ok((acknowledged, items))
    }

    fn read_gamestate(&mut self, codec: &Codec, message: &mut MessageReader<'_>) -> Result<Item> {
        *self = Self { last_command: message.value(32)? as i32, ..Self::default() };
        let mut gamestate =
            Gamestate { config_strings: vec![String::new(); CONFIG_STRINGS], ..Gamestate::default() };
        let mut baselines = Vec::new();
        loop {
            match message.value(8)? {
                operation::CONFIG_STRING => {
                    let index = message.value(16)? as usize;
                    ensure!(index < CONFIG_STRINGS, Format, "there is no config string {index}");
                    gamestate.config_strings[index] = message.string(MAX_LONG_STRING)?;
                }
                operation::BASELINE => {
                    let number = message.value(codec.tables().number_bits)?;
                    ensure!(number != codec.end_number(), Format, "there is no entity {number}");
                    let mut state = vec![0; codec.entity.size];
                    baselines.resize(baselines.len().max(number as usize + 1), Vec::new());
                    let stands = codec.read_entity(message, number, &mut state)?;
                    baselines[number as usize] = if stands { state } else { Vec::new() };
                }
                operation::END => break,
                code => return Err(error!(Format, "there is no item {code}")),
            }
        }
        gamestate.slot = message.value(32)? as i32;
        gamestate.feed = message.value(32)? as i32;
        gamestate.baselines = baselines.concat();
        Ok(Item::Gamestate(Arc::clone(self.gamestate.insert(Arc::new(gamestate)))))
    }

    fn take_command(&mut self, number: i32, text: String, items: &mut Vec<Item>) -> Result<()> {
        if number <= self.last_command {
            return Ok(());
        }
        self.last_command = number;
        let mut parts = words(&text);
        let name = parts.next().unwrap_or_default();
        let index = parts.next().and_then(|index| index.parse::<u16>().ok());
        let value = parts.collect::<Vec<_>>().join(" ");
        let index = index.filter(|&index| usize::from(index) < CONFIG_STRINGS);
        // A demo may begin among the pieces of a string; those make no string.
        let mut changed = None;
        match (name, index, &mut self.pieces) {
            ("cs", Some(index), _) => changed = Some(ConfigChange { index, value }),
            ("bcs0", _, pieces) => *pieces = index.map(|index| ConfigChange { index, value }),
            ("bcs1" | "bcs2", Some(index), Some(begun)) if index == begun.index => {
                begun.value += &value;
                ensure!(
                    begun.value.len() <= MAX_LONG_STRING,
                    Format,
                    "a config string has more than {MAX_LONG_STRING} characters"
                );
                changed = self.pieces.take_if(|_| name == "bcs2");
            }
            _ => {}
        }
        items.push(Item::Command(number, text));
        if let Some(ConfigChange { index, value }) = changed
            && let Some(gamestate) = &mut self.gamestate
        {
            Arc::make_mut(gamestate).config_strings[usize::from(index)].clone_from(&value);
            items.push(Item::ConfigString(index, value));
        }
        Ok(())
    }

    fn read_snapshot(
        &mut self,
        codec: &Codec,
        sequence: i32,
        message: &mut MessageReader<'_>,
    ) -> Result<Item> {
        let time = message.value(32)? as i32;
        let distance = message.value(8)? as i32;
        let flags = message.value(8)? as u8;
        let length = message.value(8)?;
        ensure!(length as usize <= MAX_AREA_BYTES, Format, "its area mask has {length} bytes");
        let areas = (0..length).map(|_| Ok(message.value(8)? as u8)).collect::<Result<_>>()?;
        let wanted = sequence.wrapping_sub(distance);
        let base = self.snapshots[wanted as usize % KEPT_SNAPSHOTS]
            .as_deref()
            .filter(|base| distance != 0 && base.sequence == wanted);
        let start = message.bit_position();
        let size = codec.entity.size;
        let mut player = base.map_or(&codec.zeros[..codec.player.size], |base| &base.player).to_vec();
        codec.read_player(message, &mut player)?;
        let from = base.map_or(&[][..], |base| &base.entities).chunks_exact(size);
        let mut entities = Vec::new();
        codec.read_entities(
            message,
            from,
            &|number| self.gamestate()?.baseline(size, number),
            &mut entities,
        )?;
        if self.gamestate.is_none() || (distance != 0 && base.is_none()) {
            return Ok(Item::InvalidSnapshot(time));
        }
        let bits = message.bit_position() - start;
        let distance = distance as u8;
        let snapshot = Snapshot { sequence, time, flags, areas, player, entities, bits, distance };
        Ok(Item::Snapshot(Arc::clone(
            self.snapshots[sequence as usize % KEPT_SNAPSHOTS].insert(Arc::new(snapshot)),
        )))
    }
}

fn skip_bytes(message: &mut MessageReader<'_>, count: u32) -> Result<()> {
    for _ in 0..count {
        message.value(8)?;
    }
    Ok(())
}

fn skip_download(message: &mut MessageReader<'_>) -> Result<()> {
    if message.value(16)? == 0 && (message.value(32)? as i32) < 0 {
        return message.string(MAX_STRING).map(|_| ());
    }
    message.value(16).and_then(|length| skip_bytes(message, length))
}

fn skip_voice(message: &mut MessageReader<'_>) -> Result<()> {
    // The sender, generation, sequence and count of frames.
    skip_bytes(message, 8)?;
    let length = message.value(16)?;
    message.value(2).and_then(|_| skip_bytes(message, length))
}
