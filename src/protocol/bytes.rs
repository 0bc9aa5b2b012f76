//! Byte-aligned numbers and strings, for messages and files.

use crate::error::{Malformed, Parsed, require};

/// Seven bits to a byte, lowest first; the top bit says that more follow.
pub fn number_bytes(mut number: u64) -> impl Iterator<Item = u8> {
    let mut done = false;
    std::iter::from_fn(move || {
        let byte = (!done).then(|| number as u8 & 0x7f | u8::from(number > 0x7f) << 7);
        number >>= 7;
        done = number == 0;
        byte
    })
}

#[derive(Default)]
pub struct Writer(pub Vec<u8>);

impl Writer {
    pub fn number(&mut self, number: impl Into<u64>) -> &mut Self {
        self.0.extend(number_bytes(number.into()));
        self
    }

    /// Bytes after their length.
    pub fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.number(bytes.len() as u64).0.extend_from_slice(bytes);
        self
    }
}

pub struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    /// A number that fits `T`.
    pub fn number<T: TryFrom<u64>>(&mut self) -> Parsed<T> {
        let length = self.0.iter().take(10).position(|byte| byte & 0x80 == 0).ok_or(Malformed)? + 1;
        let number =
            self.take(length)?.iter().rev().fold(0u64, |number, byte| number << 7 | u64::from(byte & 0x7f));
        T::try_from(number).map_err(|_| Malformed)
    }

    pub fn flag(&mut self) -> Parsed<bool> {
        Ok(self.number::<u8>()? != 0)
    }

    pub fn take(&mut self, length: usize) -> Parsed<&'a [u8]> {
        self.0.split_off(..length).ok_or(Malformed)
    }

    pub fn bytes(&mut self, most: usize) -> Parsed<&'a [u8]> {
        let length = self.number()?;
        require(length <= most)?;
        self.take(length)
    }

    pub fn finish(&self) -> Parsed<()> {
        require(self.0.is_empty())
    }
}
