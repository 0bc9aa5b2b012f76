//! Reading demos: `.dm_66` to `.dm_71`.

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;

use super::codec::Codec;
use super::message::MAX_MESSAGE;
use super::stream::{Item, Stream};
use super::tables::Tables;
use crate::error::{Error, Result, ensure, error};

/// The protocol that a file's suffix names, in any letter case: 68 for `.dm_68`.
pub fn demo_protocol(path: &Path) -> Option<u32> {
    path.extension()?.to_str()?.to_ascii_lowercase().strip_prefix("dm_")?.parse().ok()
}

/// Refuses a suffix that names another protocol, unless the tables are a fork's.
pub(super) fn check_suffix(path: &Path, tables: &Tables) -> Result<()> {
    if *tables != Tables::default() {
        return Ok(());
    }
    ensure!(
        !path.extension().is_some_and(|suffix| suffix.eq_ignore_ascii_case("dm3")),
        Format,
        "{}: the .dm3 demo format (Quake 3's first releases) is not supported; .dm_66 to .dm_71 are",
        path.display()
    );
    match demo_protocol(path) {
        Some(protocol) if !(66..=71).contains(&protocol) => {
            let game = match protocol {
                40..=48 => " (Quake 3 before 1.31)",
                73 | 90 | 91 => " (Quake Live)",
                _ => "",
            };
            Err(error!(
                Format,
                "{}: protocol {protocol}{game} is not supported; 66 to 71 are",
                path.display()
            ))
        }
        _ => Ok(()),
    }
}

/// A demo, read a message at a time.
pub struct Demo {
    source: Box<dyn Read + Send>,
    codec: Codec,
    stream: Stream,
    items: std::vec::IntoIter<Item>,
    message: Vec<u8>,
    messages: u64,
    offset: u64,
    has_ended: bool,
}

impl Demo {
    /// Opens a file.
    pub fn open(path: &Path, tables: &Tables) -> Result<Self> {
        check_suffix(path, tables)?;
        let file = File::open(path)
            .map_err(|cause| Error::system(format_args!("read {}", path.display()), cause))?;
        Self::new(Box::new(BufReader::new(file)), tables).map_err(|error| error.within(path.display()))
    }

    /// Reads the first message, which must have a gamestate.
    pub fn new(source: Box<dyn Read + Send>, tables: &Tables) -> Result<Self> {
        let codec = Codec::new(tables)?;
        let items = Vec::new().into_iter();
        let mut demo = Self {
            source,
            codec,
            stream: Stream::default(),
            items,
            message: Vec::new(),
            messages: 0,
            offset: 0,
            has_ended: false,
        };
        demo.read_message().map_err(|error| error.within("this is no demo, or its start is damaged"))?;
        ensure!(demo.offset != 0, Format, "the demo is empty");
        ensure!(demo.stream.gamestate().is_some(), Format, "the demo does not start with a gamestate");
        Ok(demo)
    }

    /// The next item, or `None` at the end. An error gives the place and the cause of a cut or of damage. After a
    /// damaged message it can go on to the next.
    pub fn next_item(&mut self) -> Result<Option<Item>> {
        while self.items.len() == 0 && !self.has_ended {
            self.read_message()?;
        }
        Ok(self.items.next())
    }

    /// The codec of its tables.
    pub fn codec(&self) -> &Codec {
        &self.codec
    }

    /// The gamestate and config strings as of the last message read.
    pub fn stream(&self) -> &Stream {
        &self.stream
    }

    /// The whole records read so far.
    pub fn messages(&self) -> u64 {
        self.messages
    }

    /// Their bytes in the file.
    pub fn offset(&self) -> u64 {
        self.offset
    }

    fn fetch(&mut self, length: usize) -> Result<bool> {
        self.message.clear();
        let read = self.source.by_ref().take(length as u64).read_to_end(&mut self.message);
        read.map(|count| count == length).map_err(|cause| Error::system("read the demo", cause))
    }

    fn read_message(&mut self) -> Result<()> {
        let number = self.messages + 1;
        let offset = self.offset;
        let at = |error: Error| error.within(format_args!("message {number}, at byte {offset}"));
        let cut = || at(error!(Format, "the demo is cut short"));
        // Only a sound record's length leads to another.
        self.has_ended = true;
        if !self.fetch(8).map_err(at)? {
            return if self.message.is_empty() { Ok(()) } else { Err(cut()) };
        }
        let [sequence, length] = [0, 1].map(|index| i32::from_le_bytes(self.message.as_chunks().0[index]));
        if length == -1 {
            return Ok(());
        }
        let length = usize::try_from(length)
            .ok()
            .filter(|&length| length <= MAX_MESSAGE)
            .ok_or_else(|| at(error!(Format, "its length is {length}")))?;
        if !self.fetch(length).map_err(at)? {
            return Err(cut());
        }
        self.has_ended = false;
        self.messages = number;
        self.offset = offset + 8 + length as u64;
        self.items = self.stream.read(&self.codec, sequence, &self.message).map_err(at)?.1.into_iter();
        Ok(())
    }
}
