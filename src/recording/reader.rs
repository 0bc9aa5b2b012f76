//! A recording's file, read a chunk at a time. It keeps no index: keyframes are found by their marker.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use super::format::{FormatVersion, MAGIC, MAX_CHUNK, Marker, VERSION, kind, split_timestamp, write_chunk};
use crate::error::{Error, Result, ensure, error};
use crate::protocol::bytes::Reader;
use crate::protocol::timeline::SubTick;

/// How much is searched for a marker at once: the least distance between two keyframes.
const SCAN_BYTES: usize = 16 << 10;

/// Why there is no chunk at a place.
#[derive(Clone, Debug, PartialEq)]
pub enum ChunkFault {
    Cut,
    Damaged,
    Unreadable(String),
}

impl From<io::Error> for ChunkFault {
    fn from(cause: io::Error) -> Self {
        if cause.kind() == io::ErrorKind::UnexpectedEof {
            Self::Cut
        } else {
            Self::Unreadable(cause.to_string())
        }
    }
}

impl ChunkFault {
    pub fn at(&self, offset: u64) -> Error {
        match self {
            Self::Cut => error!(Format, "the recording is cut short at byte {offset}"),
            Self::Damaged => error!(Format, "the recording is damaged at byte {offset}"),
            Self::Unreadable(cause) => {
                Error::system(format_args!("read the recording at byte {offset}"), cause)
            }
        }
    }
}

/// A chunk whose checksum is right. Its body is [`RecordingReader::body`].
#[derive(Clone, Copy)]
pub struct Chunk {
    pub kind: u8,
    pub next: u64,
}

pub struct RecordingReader {
    file: BufReader<File>,
    /// Where the file stands, and its length when it was opened.
    at: u64,
    length: u64,
    body: Vec<u8>,
    /// The whole chunk that comes before each keyframe.
    sync: Vec<u8>,
    version: FormatVersion,
}

impl RecordingReader {
    pub const FIRST_CHUNK: u64 = MAGIC.len() as u64 + 4;

    pub fn open(path: &Path) -> Result<Self> {
        let mut start = Vec::new();
        let opened = File::open(path).and_then(|file| {
            let length = file.metadata()?.len();
            let mut file = BufReader::new(file);
            file.by_ref().take(Self::FIRST_CHUNK).read_to_end(&mut start)?;
            Ok(Self {
                file,
                at: start.len() as u64,
                length,
                body: Vec::new(),
                sync: Vec::new(),
                version: FormatVersion::Current,
            })
        });
        let reader = opened.map_err(|cause| Error::system("read it", cause))?;
        ensure!(!start.is_empty(), Format, "the file is empty");
        ensure!(start.iter().zip(MAGIC).all(|(a, b)| a == b), Format, "this is not a snapwire recording");
        let version = start
            .get(MAGIC.len()..)
            .and_then(<[u8]>::first_chunk)
            .ok_or_else(|| ChunkFault::Cut.at(reader.at))?;
        let version = u32::from_le_bytes(*version);
        ensure!(
            version <= VERSION,
            Format,
            "the recording has version {version}, which is newer than this library"
        );
        ensure!(version != 0, Format, "the recording is damaged: it has no version");
        Ok(if version == 1 { Self { version: FormatVersion::First, ..reader } } else { reader })
    }

    pub fn version(&self) -> FormatVersion {
        self.version
    }

    #[inline]
    pub fn length(&self) -> u64 {
        self.length
    }

    /// The body of the chunk that was read last.
    #[inline]
    pub fn body(&self) -> &[u8] {
        &self.body
    }

    pub fn take_body(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.body)
    }

    pub fn set_marker(&mut self, marker: Marker) {
        write_chunk(&mut self.sync, kind::SYNC, &[&marker]);
    }

    /// Replaces `body` with up to `length` bytes from `offset` on.
    fn fetch(&mut self, offset: u64, length: usize) -> io::Result<()> {
        self.file.seek_relative(offset as i64 - self.at as i64)?;
        self.at = offset;
        self.body.clear();
        let length = (length as u64).min(self.length - offset) as usize;
        while self.body.len() < length {
            let buffered = self.file.fill_buf()?;
            let count = buffered.len().min(length - self.body.len());
            if count == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
            self.body.extend_from_slice(&buffered[..count]);
            self.file.consume(count);
            self.at += count as u64;
        }
        Ok(())
    }

    pub fn chunk(&mut self, offset: u64) -> Result<Chunk, ChunkFault> {
        // A kind, one byte of length and the checksum.
        const SMALLEST_CHUNK: usize = 6;
        if self.length.saturating_sub(offset) < SMALLEST_CHUNK as u64 {
            return Err(ChunkFault::Cut);
        }
        self.fetch(offset, SMALLEST_CHUNK)?;
        let mut head = Reader(&self.body[1..]);
        let length =
            head.number::<usize>().ok().filter(|&length| length <= MAX_CHUNK).ok_or(ChunkFault::Damaged)?;
        let start = SMALLEST_CHUNK - head.0.len();
        let next = offset + (start + length + 4) as u64;
        if next > self.length {
            return Err(ChunkFault::Cut);
        }
        self.fetch(offset, start + length + 4)?;
        let (checked, checksum) = self.body.split_at(start + length);
        if crc32fast::hash(checked).to_le_bytes() != checksum {
            return Err(ChunkFault::Damaged);
        }
        let kind = self.body[0];
        self.body.truncate(start + length);
        self.body.drain(..start);
        Ok(Chunk { kind, next })
    }

    /// The place and timestamp of the first whole keyframe whose marker starts in `from..before`.
    pub fn keyframe_from(&mut self, mut from: u64, before: u64) -> Option<(u64, SubTick)> {
        while from < before.min(self.length) {
            self.fetch(from, SCAN_BYTES + self.sync.len()).ok()?;
            let found = self
                .body
                .windows(self.sync.len())
                .position(|window| window[2] == self.sync[2] && window == self.sync);
            let Some(start) = found.map(|at| from + at as u64) else {
                from += SCAN_BYTES as u64;
                continue;
            };
            from = start + self.sync.len() as u64;
            if start < before
                && self.chunk(from).is_ok_and(|chunk| chunk.kind == kind::KEYFRAME)
                && let Ok((timestamp, _)) = split_timestamp(&self.body)
            {
                return Some((from, timestamp));
            }
        }
        None
    }

    /// By bisection, the last keyframe with a timestamp before `sub_tick`; or else the one at `first`.
    pub fn keyframe_before(&mut self, first: u64, sub_tick: SubTick) -> u64 {
        let mut low = first;
        let mut high = self.length;
        while low < high {
            let middle = if high - low > SCAN_BYTES as u64 { low.midpoint(high) } else { low };
            match self.keyframe_from(middle, high) {
                Some((offset, timestamp)) if timestamp < sub_tick => low = offset,
                _ => high = middle,
            }
        }
        low
    }
}
