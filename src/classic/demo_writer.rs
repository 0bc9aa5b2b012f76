//! Writing demos, from gamestates, commands and snapshots.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use super::codec::Codec;
use super::demo::check_suffix;
use super::message::{MAX_LONG_STRING, MAX_STRING, MessageWriter};
use super::stream::{CONFIG_STRINGS, Gamestate, MAX_AREA_BYTES, Snapshot, operation};
use super::tables::Tables;
use crate::error::{Error, Result, ensure, error};
use crate::host::unshared_file::UnsharedFile;

/// The original's client holds this many bytes of config strings.
const MAX_CONFIG_BYTES: usize = 16000;
/// It keeps 32 snapshots, and a server reaches back no further than this.
const MAX_DISTANCE: i32 = 28;

/// Writes a demo. It numbers the messages and commands itself. A call that is refused writes nothing.
pub struct DemoWriter {
    /// `None` once it is finished, or a write has failed.
    target: Option<Box<dyn Write + Send>>,
    codec: Codec,
    message: MessageWriter,
    gamestate: Option<Gamestate>,
    base: Option<Snapshot>,
    sequence: i32,
    last_command: i32,
}

impl DemoWriter {
    /// Starts a new file; it never replaces one.
    pub fn create(path: &Path, tables: &Tables) -> Result<Self> {
        check_suffix(path, tables).and_then(|()| Codec::new(tables))?;
        let file = File::create_new(path)
            .map_err(|cause| Error::system(format_args!("create {}", path.display()), cause))?;
        Self::new(Box::new(UnsharedFile::new(file)), tables)
    }

    /// Starts a demo in any target.
    pub fn new(target: Box<dyn Write + Send>, tables: &Tables) -> Result<Self> {
        let codec = Codec::new(tables)?;
        let message = MessageWriter::default();
        Ok(Self {
            target: Some(target),
            codec,
            message,
            gamestate: None,
            base: None,
            sequence: 0,
            last_command: 0,
        })
    }

    /// The codec of its tables.
    pub fn codec(&self) -> &Codec {
        &self.codec
    }

    fn begin(&mut self, code: u32) -> Result<()> {
        ensure!(
            code == operation::GAMESTATE || self.gamestate.is_some(),
            State,
            "a demo starts with a gamestate"
        );
        self.message.clear();
        self.message.value(0, 32);
        self.message.value(code, 8);
        Ok(())
    }

    fn write(&mut self, record: &[u8]) -> Result<()> {
        let target = self
            .target
            .as_mut()
            .ok_or_else(|| error!(State, "the demo is finished, or a write has failed"))?;
        target.write_all(record).and_then(|()| target.flush()).map_err(|cause| {
            self.target = None;
            Error::system("write the demo", cause)
        })
    }

    fn end(&mut self) -> Result<()> {
        self.message.value(operation::END, 8);
        let bytes = self.message.bytes()?;
        let sequence = self.sequence.wrapping_add(1);
        self.write(&[&sequence.to_le_bytes(), &(bytes.len() as i32).to_le_bytes(), bytes].concat())?;
        self.sequence = sequence;
        Ok(())
    }

    fn check_list(&self, entities: &[u8]) -> Result<()> {
        let size = self.codec.entity.size;
        let mut least = 0;
        ensure!(
            entities.len().is_multiple_of(size),
            Argument,
            "the entities are not a whole number of structs"
        );
        for entity in entities.chunks_exact(size) {
            let number = self.codec.checked_number(entity)?;
            ensure!(least <= number, Argument, "entity {number} is out of order");
            least = number + 1;
        }
        Ok(())
    }

    /// Begins a level.
    pub fn gamestate(&mut self, gamestate: &Gamestate) -> Result<()> {
        let texts = || (0..).zip(&gamestate.config_strings).filter(|(_, text)| !text.is_empty());
        ensure!(
            gamestate.config_strings.len() <= CONFIG_STRINGS,
            Limit,
            "there are {CONFIG_STRINGS} config strings"
        );
        ensure!(
            texts().map(|(_, text)| text.len() + 1).sum::<usize>() < MAX_CONFIG_BYTES,
            Limit,
            "the config strings have {MAX_CONFIG_BYTES} bytes or more"
        );
        self.check_list(&gamestate.baselines).and_then(|()| self.begin(operation::GAMESTATE))?;
        self.message.value(self.last_command as u32, 32);
        for (index, text) in texts() {
            self.message.value(operation::CONFIG_STRING, 8);
            self.message.value(index, 16);
            self.message.string(text.as_bytes(), MAX_LONG_STRING)?;
        }
        for baseline in gamestate.baselines.chunks_exact(self.codec.entity.size) {
            self.message.value(operation::BASELINE, 8);
            self.codec.write_entity(&mut self.message, None, baseline, true)?;
        }
        self.message.value(operation::END, 8);
        self.message.value(gamestate.slot as u32, 32);
        self.message.value(gamestate.feed as u32, 32);
        self.end()?;
        self.gamestate = Some(gamestate.clone());
        self.base = None;
        Ok(())
    }

    /// Adds a server command. A config string changes by the command `cs INDEX "text"`.
    pub fn command(&mut self, text: &[u8]) -> Result<()> {
        self.begin(operation::COMMAND)?;
        self.message.value(self.last_command.wrapping_add(1) as u32, 32);
        self.message.string(text, MAX_STRING)?;
        self.end()?;
        self.last_command = self.last_command.wrapping_add(1);
        Ok(())
    }

    /// Adds a snapshot, coded against the one before. Its `sequence`, `bits` and `distance` are not used.
    pub fn snapshot(&mut self, snapshot: &Snapshot) -> Result<()> {
        ensure!(
            snapshot.areas.len() <= MAX_AREA_BYTES,
            Limit,
            "an area mask has at most {MAX_AREA_BYTES} bytes"
        );
        self.check_list(&snapshot.entities).and_then(|()| self.begin(operation::SNAPSHOT))?;
        let sequence = self.sequence.wrapping_add(1);
        let size = self.codec.entity.size;
        let base = self.base.as_ref().filter(|base| sequence.wrapping_sub(base.sequence) <= MAX_DISTANCE);
        self.message.value(snapshot.time as u32, 32);
        let head = [
            base.map_or(0, |base| sequence.wrapping_sub(base.sequence) as u8),
            snapshot.flags,
            snapshot.areas.len() as u8,
        ];
        for &byte in head.iter().chain(&snapshot.areas) {
            self.message.value(byte.into(), 8);
        }
        self.codec.write_player(&mut self.message, base.map(|base| &base.player[..]), &snapshot.player)?;
        let from = base.map_or(&[][..], |base| &base.entities).chunks_exact(size);
        let to = snapshot.entities.chunks_exact(size);
        self.codec.write_entities(&mut self.message, from, to, &|number| {
            self.gamestate.as_ref()?.baseline(size, number)
        })?;
        self.end()?;
        self.base = Some(Snapshot { sequence, ..snapshot.clone() });
        Ok(())
    }

    /// Writes the end marker, as dropping it does.
    pub fn finish(&mut self) -> Result<()> {
        self.write(&[0xff; 8])?;
        self.target = None;
        Ok(())
    }
}

impl Drop for DemoWriter {
    fn drop(&mut self) {
        _ = self.finish();
    }
}
