//! A level's name and the content that its clients must have.

use blake2::{Blake2s256, Digest};

use super::bytes::{Reader, Writer};
use crate::error::{Malformed, Parsed, Result, ensure, require};
use crate::link::{MAX_NAME, check_name, printable};

pub const MAX_CONTENTS: usize = 4096;
const MAX_CONTENT_NAME: usize = 255;

/// A file, or anything else that server and client must agree on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Content {
    /// Up to 255 bytes. From a server it is any text: never use it as a path unchecked.
    pub name: String,
    /// Any digest that both sides compute alike, such as [`Content::digest_of`].
    pub digest: [u8; 32],
}

impl Content {
    /// BLAKE2s-256.
    pub fn digest_of(bytes: &[u8]) -> [u8; 32] {
        Blake2s256::digest(bytes).into()
    }
}

/// What a server says of its level.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Level {
    /// Up to 63 bytes.
    pub name: String,
    /// Up to 4,096 things that a client must have.
    pub contents: Vec<Content>,
    /// Whether a client that differs stays, loading, to fetch them; otherwise it is disconnected.
    pub allows_downloads: bool,
}

impl Level {
    pub(crate) fn check(&self) -> Result<()> {
        check_name("a level's name", &self.name)?;
        ensure!(self.contents.len() <= MAX_CONTENTS, Limit, "a level lists at most {MAX_CONTENTS} contents");
        let sound =
            self.contents.iter().all(|content| printable(&content.name, MAX_CONTENT_NAME) == content.name);
        ensure!(
            sound,
            Argument,
            "a content's name has at most {MAX_CONTENT_NAME} bytes, and no control characters"
        );
        Ok(())
    }

    pub(crate) fn write<'w>(&self, writer: &'w mut Writer) -> &'w mut Writer {
        writer.bytes(self.name.as_bytes()).number(self.allows_downloads).number(self.contents.len() as u64);
        self.contents
            .iter()
            .fold(writer, |writer, content| writer.bytes(content.name.as_bytes()).bytes(&content.digest))
    }

    pub(crate) fn read(reader: &mut Reader<'_>) -> Parsed<Self> {
        let text = |reader: &mut Reader<'_>, most| {
            Ok(printable(&String::from_utf8_lossy(reader.bytes(most)?), most))
        };
        let name = text(reader, MAX_NAME)?;
        let allows_downloads = reader.flag()?;
        let count = reader.number::<usize>()?;
        require(count <= MAX_CONTENTS)?;
        let content = |_| {
            Ok(Content {
                name: text(reader, MAX_CONTENT_NAME)?,
                digest: reader.bytes(32)?.try_into().map_err(|_| Malformed)?,
            })
        };
        Ok(Self { name, allows_downloads, contents: (0..count).map(content).collect::<Parsed<_>>()? })
    }
}
