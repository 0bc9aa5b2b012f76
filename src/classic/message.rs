//! A message: a bit stream whose whole bytes go through a fixed Huffman code.

use crate::bits::{BitReader, BitWriter, SLACK, low_bits};
use crate::error::{Result, ensure};

/// The longest message of Quake 3, in bytes.
pub const MAX_MESSAGE: usize = 16384;
/// The longest that a fork may use.
pub(super) const LONGEST_MESSAGE: usize = 1 << 17;
/// The most characters of a string.
pub const MAX_STRING: usize = 1023;
/// The most characters of a long string.
pub const MAX_LONG_STRING: usize = 8191;
/// The bits of the longest codeword.
const LONGEST_CODE: u32 = 11;

/// Each byte's codeword, first bit lowest, below a leading one.
const CODEWORDS: [u16; 256] = [
    0x6, 0x3b, 0xc8, 0xec, 0x1a1, 0x111, 0x90, 0x7f, 0x35, 0xb4, 0xe9, 0x8b, 0x93, 0x6d, 0x139, 0x2ac, 0xa5,
    0x258, 0x3f0, 0x3f8, 0x5dd, 0x7f3, 0x62b, 0x723, 0x2f4, 0x58d, 0x4ab, 0x763, 0x5eb, 0x143, 0x24f, 0x1d4,
    0x77, 0x4d3, 0x244, 0x6cd, 0x7c5, 0x7f9, 0x70d, 0x7cd, 0x294, 0x5ac, 0x433, 0x414, 0x671, 0x6f0, 0x3f4,
    0x178, 0xa7, 0x1c3, 0x1ef, 0x397, 0x153, 0x1b1, 0x20d, 0x361, 0x207, 0x2f1, 0x399, 0x591, 0x523, 0x2bc,
    0x344, 0x5f3, 0x1cf, 0xd0, 0xfc, 0x84, 0x121, 0x151, 0x280, 0x270, 0x33d, 0x463, 0x6d7, 0x771, 0x39d,
    0x6ab, 0x5c7, 0x733, 0x32c, 0x49d, 0x56b, 0x76b, 0x5d3, 0x571, 0x5e3, 0x633, 0x4d7, 0x6cb, 0x370, 0x2a8,
    0x2c7, 0x305, 0x2eb, 0x1d8, 0x2f3, 0x13c, 0x3ab, 0x38f, 0x297, 0xb0, 0x141, 0x34f, 0x5c, 0x128, 0x2bd,
    0x2c4, 0x198, 0x28f, 0x10c, 0x1b3, 0x185, 0x18c, 0x147, 0x179, 0xd9, 0xc0, 0x117, 0x119, 0x14b, 0x1e1,
    0x1a3, 0x173, 0x16f, 0xe8, 0x88, 0xe5, 0x5f, 0xa9, 0xcc, 0xfd, 0x10f, 0x183, 0x101, 0x187, 0x167, 0x1e7,
    0x157, 0x174, 0x3cb, 0x3c4, 0x281, 0x24d, 0x331, 0x563, 0x380, 0x7d7, 0x42b, 0x545, 0x46b, 0x43d, 0x72b,
    0x4f9, 0x4e3, 0x645, 0x52b, 0x431, 0x7eb, 0x5b9, 0x314, 0x5f9, 0x533, 0x42c, 0x6dd, 0x5c1, 0x71d, 0x5d1,
    0x338, 0x461, 0x6e3, 0x745, 0x66b, 0x4cd, 0x4cb, 0x54d, 0x238, 0x7c1, 0x63d, 0x7bc, 0x4c5, 0x7ac, 0x7e3,
    0x699, 0x7d3, 0x614, 0x603, 0x5bc, 0x69d, 0x781, 0x663, 0x48d, 0x154, 0x303, 0x15d, 0x60, 0x89, 0x7c7,
    0x707, 0x1b8, 0x3f1, 0x62c, 0x445, 0x403, 0x51d, 0x5c5, 0x74d, 0x41d, 0x200, 0x7b9, 0x4dd, 0x581, 0x50d,
    0x4b9, 0x5cd, 0x794, 0x5bd, 0x594, 0x78d, 0x558, 0x7bd, 0x4c1, 0x7dd, 0x4f8, 0x2d1, 0x291, 0x499, 0x6f8,
    0x423, 0x471, 0x6d3, 0x791, 0xc9, 0x631, 0x507, 0x661, 0x623, 0x118, 0x605, 0x6c1, 0x5d7, 0x4f0, 0x6c5,
    0x700, 0x7d1, 0x7a8, 0x61d, 0xd00, 0x405, 0x758, 0x6f9, 0x5a8, 0x6b9, 0x68d, 0xaf, 0x64,
];

/// The codeword above its length.
const ENCODING: [u16; 256] = {
    let mut table = [0; 256];
    let mut byte = 0;
    while byte < 256 {
        let length = CODEWORDS[byte].ilog2();
        table[byte] = (CODEWORDS[byte] ^ 1 << length) << 4 | length as u16;
        byte += 1;
    }
    table
};

/// The length of the one pattern that is no codeword: more than any value takes.
const NO_CODEWORD: u8 = 64;

/// By the next bits: the length of their codeword, and its byte. Apart, neither needs unpacking.
static DECODING: [[u8; 1 << LONGEST_CODE]; 2] = {
    let mut table = [[NO_CODEWORD; 1 << LONGEST_CODE]; 2];
    let mut byte = 0;
    while byte < 256 {
        let mut index = (ENCODING[byte] >> 4) as usize;
        let length = ENCODING[byte] & 15;
        while index < 1 << LONGEST_CODE {
            table[0][index] = length as u8;
            table[1][index] = byte as u8;
            index += 1 << length;
        }
        byte += 1;
    }
    table
};

/// Up to 12 raw bits that go before a value, first bit lowest.
#[derive(Clone, Copy)]
pub(super) struct Flags {
    pub bits: u64,
    pub count: u32,
}

impl Flags {
    pub const NONE: Self = Self { bits: 0, count: 0 };

    /// These flags, and then one more.
    #[inline(always)]
    pub fn then(self, flag: bool) -> Self {
        Self { bits: self.bits | u64::from(flag) << self.count, count: self.count + 1 }
    }
}

/// Writes `flags`, then the low `bits` of `value`.
#[inline(always)]
pub(super) fn put(writer: &mut BitWriter<'_>, flags: Flags, value: u32, bits: u32) {
    let raw = bits % 8;
    let mut code = flags.bits | (u64::from(value) & low_bits(raw)) << flags.count;
    let mut length = flags.count + raw;
    let mut rest = value >> raw;
    for _ in 0..bits / 8 {
        let entry = ENCODING[usize::from(rest as u8)];
        code |= u64::from(entry >> 4) << length;
        length += u32::from(entry & 15);
        rest >>= 8;
    }
    writer.put(code, length);
}

/// Reads a value of `bits` bits from `window`, which holds at least the reader's next 44.
#[inline(always)]
pub(super) fn take(reader: &mut BitReader<'_>, mut window: u64, bits: u32) -> u32 {
    let raw = bits % 8;
    let mut value = (window & low_bits(raw)) as u32;
    let mut used = raw;
    window >>= raw;
    let mut byte = |place: u32| {
        let index = (window & low_bits(LONGEST_CODE)) as usize;
        let length = DECODING[0][index].into();
        value |= u32::from(DECODING[1][index]) << place << raw;
        window = window.wrapping_shr(length);
        used += length;
    };
    // Unrolled, so that each byte has a constant shift even where `bits` is not known.
    if bits >= 8 {
        byte(0);
        if bits >= 16 {
            byte(8);
            if bits >= 24 {
                byte(16);
                if bits >= 32 {
                    byte(24);
                }
            }
        }
    }
    // Past the end of any message, so that the next check fails.
    if used >= NO_CODEWORD.into() {
        crate::bits::rarely();
        used = 8 * LONGEST_MESSAGE as u32;
    }
    reader.skip(used);
    value
}

/// What a character of a string becomes on the wire.
pub fn plain_character(byte: u8) -> u8 {
    if byte == b'%' || byte > 127 { b'.' } else { byte }
}

/// Builds a message. Writing past its limit is noticed by [`MessageWriter::bytes`].
pub struct MessageWriter {
    buffer: Vec<u8>,
    bits: usize,
}

impl Default for MessageWriter {
    fn default() -> Self {
        Self::with_limit(MAX_MESSAGE)
    }
}

impl MessageWriter {
    /// An empty message of at most `limit` bytes.
    pub fn with_limit(limit: usize) -> Self {
        Self { buffer: vec![0; limit.clamp(1, LONGEST_MESSAGE) + SLACK], bits: 0 }
    }

    /// Starts anew.
    pub fn clear(&mut self) {
        self.restart(0, 0);
    }

    /// Starts anew with the low `bits` of `byte`.
    pub(super) fn restart(&mut self, byte: u8, bits: usize) {
        self.buffer[0] = byte & low_bits(bits as u32) as u8;
        self.bits = bits;
    }

    #[inline(always)]
    pub(super) fn with<R>(&mut self, write: impl FnOnce(&mut BitWriter<'_>) -> R) -> R {
        let mut writer = BitWriter::resume(&mut self.buffer, self.bits);
        let result = write(&mut writer);
        self.bits = writer.len();
        result
    }

    /// The bits written.
    pub fn bit_length(&self) -> usize {
        self.bits
    }

    /// Writes the low `bits` of `value`, up to 32.
    pub fn value(&mut self, value: u32, bits: u32) {
        self.with(|writer| put(writer, Flags::NONE, value, bits.min(32)));
    }

    /// Writes a string of at most `most` characters, which ends at its first zero.
    pub fn string(&mut self, text: &[u8], most: usize) -> Result<()> {
        let text = text.split(|&byte| byte == 0).next().unwrap_or_default();
        ensure!(text.len() <= most, Limit, "a string has at most {most} characters, not {}", text.len());
        for &byte in text.iter().chain([&0]) {
            self.value(plain_character(byte).into(), 8);
        }
        Ok(())
    }

    /// The message, with the spare byte that the original's reader needs.
    pub fn bytes(&self) -> Result<&[u8]> {
        let length = self.bits / 8 + 1;
        let limit = self.buffer.len() - SLACK;
        ensure!(length <= limit, Limit, "a message has at most {limit} bytes, not {length}");
        Ok(&self.buffer[..length])
    }
}

/// Reads a message.
#[derive(Clone)]
pub struct MessageReader<'a>(pub(super) BitReader<'a>);

impl<'a> MessageReader<'a> {
    /// Reads up to 128 KiB.
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(BitReader::new(&bytes[..bytes.len().min(LONGEST_MESSAGE - 1)]))
    }

    /// The bits read.
    pub fn bit_position(&self) -> usize {
        self.0.position()
    }

    #[inline(always)]
    pub(super) fn check(&self) -> Result<()> {
        ensure!(
            self.0.check().is_ok(),
            Format,
            "the message ends early, or holds a pattern that is no codeword"
        );
        Ok(())
    }

    /// Reads a value of up to 32 bits.
    pub fn value(&mut self, bits: u32) -> Result<u32> {
        let window = self.0.peek();
        let value = take(&mut self.0, window, bits.min(32));
        self.check().map(|()| value)
    }

    /// Reads a string of at most `most` characters. It is all ASCII, but may hold control characters.
    pub fn string(&mut self, most: usize) -> Result<String> {
        let mut text = String::new();
        loop {
            match self.value(8)? as u8 {
                0 => return Ok(text),
                byte => text.push(plain_character(byte).into()),
            }
            ensure!(text.len() <= most, Format, "a string has more than {most} characters");
        }
    }
}
