//! Why a session ended.

use crate::bits::{BitReader, BitWriter};
use crate::error::Parsed;

/// Bytes of text that travel with a reason.
pub const MAX_CLOSE_TEXT: usize = 255;

/// Why a session ended. The numbers are those of the C header and the wire.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reason {
    /// The engine refused the join.
    Refused = 1,
    /// The server has no free slot.
    Full = 2,
    /// The two sides differ in protocol version, or in whether they encrypt.
    Version = 3,
    /// The client's types clash with the server's.
    Schema = 4,
    /// The client's content differs from the server's list.
    Content = 5,
    /// The server's key is not the pinned one.
    WrongKey = 6,
    /// The peer went silent.
    TimedOut = 7,
    /// The engine removed the client.
    Kicked = 8,
    /// The client left.
    Left = 9,
    /// The server shut down.
    Shutdown = 10,
    /// The peer broke the protocol or one of its limits.
    Protocol = 11,
    /// The peer answers, but the path keeps losing something. The text says what.
    Stuck = 12,
    /// The server does not know the session: it has restarted, or has given the client up.
    Reset = 13,
}

impl Reason {
    /// The reason with this number; `Protocol` if there is none.
    pub(crate) fn from_number(number: u32) -> Self {
        use Reason::*;
        let known =
            [Refused, Full, Version, Schema, Content, WrongKey, TimedOut, Kicked, Left, Shutdown, Stuck];
        known.into_iter().find(|&reason| reason as u32 == number).unwrap_or(Protocol)
    }
}

/// A reason with its text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CloseReason {
    pub reason: Reason,
    pub text: String,
}

impl CloseReason {
    /// Cuts the text to its limit and blanks control characters, so that it is safe to print.
    pub fn new(reason: Reason, text: &str) -> Self {
        Self { reason, text: printable(text, MAX_CLOSE_TEXT) }
    }

    /// A client cannot claim a reason that only the server can give.
    pub fn told_by_client(self) -> Self {
        let own = matches!(
            self.reason,
            Reason::Schema | Reason::Content | Reason::TimedOut | Reason::Protocol | Reason::Stuck
        );
        Self { reason: if own { self.reason } else { Reason::Left }, ..self }
    }

    pub fn write(&self, writer: &mut BitWriter<'_>) {
        writer.put(self.reason as u64, 8);
        writer.put(self.text.len() as u64, 8);
        writer.bytes(self.text.as_bytes());
    }

    pub fn read(reader: &mut BitReader<'_>) -> Parsed<Self> {
        let reason = Reason::from_number(reader.take(8) as u32);
        let length = reader.take(8);
        let mut text = Vec::new();
        reader.bytes(length as usize, &mut text)?;
        Ok(Self::new(reason, &String::from_utf8_lossy(&text)))
    }
}

/// At most `most` bytes of `text`, with a space for each control character.
pub fn printable(text: &str, most: usize) -> String {
    let kept = text.char_indices().take_while(|(at, character)| at + character.len_utf8() <= most);
    kept.map(|(_, character)| if character.is_control() { ' ' } else { character }).collect()
}
