//! Bit streams, least significant bit first, moved a machine word at a time.

use crate::error::{Malformed, Parsed, require};

/// The most bits that one `put` or `take` moves.
pub const MAX_RUN: u32 = 56;
/// Spare bytes that a writer needs after its last useful one.
pub const SLACK: usize = 8;
/// Spare bytes that a splice needs after its source, and after its target.
pub const SPLICE_PADDING: usize = 16;

#[inline(always)]
pub const fn low_bits(count: u32) -> u64 {
    (1 << count) - 1
}

/// Tells the compiler that the branch which calls it is seldom taken.
#[cold]
#[inline]
pub const fn rarely() {}

/// The positions of the set bits, rising.
#[inline(always)]
pub fn set_bits(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let position = std::num::NonZeroU64::new(mask)?.trailing_zeros();
        mask &= mask - 1;
        Some(position as usize)
    })
}

/// A set of indices that all lie below a limit. The compiler is told so, and drops its bounds checks.
#[derive(Clone, Copy)]
pub struct BitsBelow {
    mask: u64,
    limit: usize,
}

impl BitsBelow {
    /// Gives `None` if `mask` has a bit at `limit` or above.
    #[inline(always)]
    pub fn new(mask: u64, limit: usize) -> Option<Self> {
        (width(mask) as usize <= limit).then_some(Self { mask, limit })
    }

    /// Those that `class` has too, rising.
    #[inline(always)]
    #[allow(unsafe_code)]
    pub fn among(self, class: u64) -> impl Iterator<Item = usize> {
        // SAFETY: `new` checked that the highest bit of the mask is below the limit.
        set_bits(self.mask & class)
            .inspect(move |&index| unsafe { std::hint::assert_unchecked(index < self.limit) })
    }
}

/// The number of bits up to the highest one set.
#[inline(always)]
pub const fn width(value: u64) -> u32 {
    u64::BITS - value.leading_zeros()
}

#[inline(always)]
pub const fn zigzag(value: i64) -> u64 {
    ((value << 1) ^ (value >> 63)) as u64
}

#[inline(always)]
pub const fn unzigzag(value: u64) -> i64 {
    (value >> 1) as i64 ^ -((value & 1) as i64)
}

/// The counter nearest to `near` whose lowest `count` bits are `low`.
pub const fn widen(low: u64, count: u32, near: u64) -> u64 {
    let unused = u64::BITS - count;
    near.wrapping_add_signed((low.wrapping_sub(near) << unused) as i64 >> unused)
}

/// A place in a [`BitWriter`] to go back to.
#[derive(Clone, Copy)]
pub struct Mark {
    position: usize,
    partial: u64,
}

/// Writes bits into a buffer. Writing past the end loses data but keeps counting, so callers
/// write first, compare [`BitWriter::len`] with their limit and rewind.
pub struct BitWriter<'a> {
    buffer: &'a mut [u8],
    position: usize,
    partial: u64,
}

impl<'a> BitWriter<'a> {
    /// The last [`SLACK`] bytes of `buffer` are scratch space.
    #[inline]
    pub fn new(buffer: &'a mut [u8]) -> Self {
        assert!(buffer.len() >= SLACK);
        Self { buffer, position: 0, partial: 0 }
    }

    /// Goes on after the first `position` bits of `buffer`.
    #[inline]
    pub fn resume(buffer: &'a mut [u8], position: usize) -> Self {
        let partial =
            buffer.get(position >> 3).map_or(0, |&byte| u64::from(byte) & low_bits(position as u32 & 7));
        Self { position, partial, ..Self::new(buffer) }
    }

    /// Runs `write` on a copy of the writer, which the compiler can keep in registers.
    #[inline(always)]
    pub fn locally(&mut self, write: impl FnOnce(&mut BitWriter<'_>)) {
        let mut local =
            BitWriter { buffer: &mut *self.buffer, position: self.position, partial: self.partial };
        write(&mut local);
        self.position = local.position;
        self.partial = local.partial;
    }

    /// Bits written.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.position
    }

    #[inline(always)]
    pub fn byte_len(&self) -> usize {
        self.position.div_ceil(8)
    }

    /// Appends `value`, which must fit in `count` bits.
    #[inline(always)]
    #[allow(unsafe_code)]
    pub fn put(&mut self, value: u64, count: u32) {
        debug_assert!(count <= MAX_RUN && value >> count == 0);
        let fill = (self.position & 7) as u32;
        let word = self.partial | value << fill;
        let at = self.position >> 3;
        self.partial = word >> ((fill + count) & !7);
        self.position += count as usize;
        if at <= self.buffer.len() - SLACK {
            // SAFETY: `new` checked that the buffer holds SLACK bytes, and `at` leaves that many.
            unsafe { self.buffer.as_mut_ptr().add(at).cast::<u64>().write_unaligned(word.to_le()) };
        } else {
            rarely();
        }
    }

    #[inline(always)]
    pub fn flag(&mut self, value: bool) {
        self.put(value.into(), 1);
    }

    pub fn wide(&mut self, value: u64) {
        self.put(value & low_bits(32), 32);
        self.put(value >> 32, 32);
    }

    /// An Exp-Golomb code: one bit for zero, and two more for each doubling.
    #[inline]
    pub fn number(&mut self, value: u64) {
        if value < low_bits(NUMBER_ESCAPE) {
            let extra = width(value + 1) - 1;
            self.put(((value + 1) & low_bits(extra)) << (extra + 1) | 1 << extra, 2 * extra + 1);
        } else {
            self.put(0, NUMBER_ESCAPE);
            self.wide(value);
        }
    }

    /// A number that is seldom 0 or 1: up to 3 it takes three bits, and up to 11 five.
    #[inline]
    pub fn count(&mut self, value: u64) {
        self.number(value >> 2);
        self.put(value & 3, 2);
    }

    #[inline]
    pub fn signed(&mut self, value: i64) {
        self.number(zigzag(value));
    }

    /// Appends `count` bits from the byte `offset` of `source`, which has [`SPLICE_PADDING`] bytes after them.
    /// Some other write must follow it.
    #[inline(always)]
    pub fn splice(&mut self, source: &[u8], mut offset: usize, mut count: usize) {
        const STRIDE: usize = SPLICE_PADDING - 2;
        while count > 8 * STRIDE {
            self.splice_short(source, offset, 8 * STRIDE);
            offset += STRIDE;
            count -= 8 * STRIDE;
        }
        self.splice_short(source, offset, count);
    }

    /// Appends up to 112 bits with one copy. The next write replaces whatever that left past their end.
    #[inline(always)]
    fn splice_short(&mut self, source: &[u8], offset: usize, count: usize) {
        let piece: [u8; SPLICE_PADDING] =
            source[offset..offset + SPLICE_PADDING].try_into().expect("its length");
        let fill = self.position & 7;
        let start = self.position >> 3;
        self.position += count;
        let Some(target) = self.buffer.get_mut(start..start + SPLICE_PADDING) else { return rarely() };
        target
            .copy_from_slice(&(u128::from_le_bytes(piece) << fill | u128::from(self.partial)).to_le_bytes());
        let last = target[(fill + count) / 8 % SPLICE_PADDING];
        self.partial = u64::from(last) & low_bits(self.position as u32 & 7);
    }

    pub fn bytes(&mut self, bytes: &[u8]) {
        let mut source = BitReader::new(bytes);
        for piece in bytes.chunks(MAX_RUN as usize / 8) {
            let count = 8 * piece.len() as u32;
            self.put(source.take(count), count);
        }
    }

    #[inline(always)]
    pub fn mark(&self) -> Mark {
        Mark { position: self.position, partial: self.partial }
    }

    #[inline(always)]
    pub fn rewind(&mut self, mark: Mark) {
        self.position = mark.position;
        self.partial = mark.partial;
        self.put(0, 0);
    }
}

/// The run of zeros after which a number is a plain 64-bit value.
const NUMBER_ESCAPE: u32 = 28;

/// Runs `write` on a buffer that is large enough, for data off the hot path.
pub fn to_bytes(write: impl Fn(&mut BitWriter<'_>)) -> Vec<u8> {
    let mut buffer = vec![0; 4096];
    loop {
        let mut writer = BitWriter::new(&mut buffer);
        write(&mut writer);
        let length = writer.byte_len();
        if length + 2 * SPLICE_PADDING <= buffer.len() {
            buffer.truncate(length);
            return buffer;
        }
        buffer.resize(length + 2 * SPLICE_PADDING, 0);
    }
}

/// Reads bits. Past the end it yields zeros or the padding, and [`BitReader::check`] fails.
#[derive(Clone)]
pub struct BitReader<'a> {
    bytes: &'a [u8],
    position: usize,
    end: usize,
    /// The last eight bytes, or all if there are fewer, and where they start.
    tail: u64,
    tail_start: usize,
}

impl<'a> BitReader<'a> {
    #[inline]
    pub fn new(bytes: &'a [u8]) -> Self {
        Self::padded(bytes, bytes.len())
    }

    /// Reads the first `length` bytes; [`SLACK`] more after them keep every load on the fast path.
    #[inline]
    pub fn padded(bytes: &'a [u8], length: usize) -> Self {
        let tail = match bytes.last_chunk() {
            Some(last) => u64::from_le_bytes(*last),
            None => bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)),
        };
        Self { bytes, position: 0, end: length * 8, tail, tail_start: bytes.len().saturating_sub(8) }
    }

    /// At least [`MAX_RUN`] bits from the current position.
    #[inline(always)]
    #[allow(unsafe_code)]
    pub fn peek(&self) -> u64 {
        let at = self.position >> 3;
        if at >= self.tail_start {
            // No call here: it would make every loop that reads bits spill its registers.
            rarely();
            let passed = self.position - 8 * self.tail_start;
            return if passed < 64 { self.tail >> passed } else { 0 };
        }
        // SAFETY: `at` lies before `tail_start`, which `padded` put eight bytes before the end of `bytes`.
        let word = unsafe { self.bytes.as_ptr().add(at).cast::<u64>().read_unaligned() };
        u64::from_le(word) >> (self.position & 7)
    }

    #[inline(always)]
    pub fn skip(&mut self, count: u32) {
        self.position += count as usize;
    }

    #[inline(always)]
    pub fn take(&mut self, count: u32) -> u64 {
        let value = self.peek() & low_bits(count);
        self.skip(count);
        value
    }

    #[inline(always)]
    pub fn flag(&mut self) -> bool {
        self.take(1) != 0
    }

    pub fn wide(&mut self) -> u64 {
        self.take(32) | self.take(32) << 32
    }

    #[inline]
    pub fn number(&mut self) -> u64 {
        let bits = self.peek();
        let extra = bits.trailing_zeros();
        if extra >= NUMBER_ESCAPE {
            self.skip(NUMBER_ESCAPE);
            return self.wide();
        }
        self.skip(2 * extra + 1);
        (1 << extra | bits >> (extra + 1) & low_bits(extra)) - 1
    }

    /// A number that must not exceed `most`.
    #[inline]
    pub fn number_to(&mut self, most: usize) -> Parsed<usize> {
        usize::try_from(self.number()).ok().filter(|&value| value <= most).ok_or(Malformed)
    }

    #[inline]
    pub fn count(&mut self) -> u64 {
        self.number() << 2 | self.take(2)
    }

    #[inline]
    pub fn signed(&mut self) -> i64 {
        unzigzag(self.number())
    }

    /// Appends `count` bytes to `out`.
    pub fn bytes(&mut self, count: usize, out: &mut Vec<u8>) -> Parsed<()> {
        require(count <= self.remaining() / 8)?;
        let start = out.len();
        out.resize(start + count, 0);
        for piece in out[start..].chunks_mut(MAX_RUN as usize / 8) {
            piece.copy_from_slice(&self.take(piece.len() as u32 * 8).to_le_bytes()[..piece.len()]);
        }
        Ok(())
    }

    #[inline(always)]
    pub fn position(&self) -> usize {
        self.position
    }

    pub fn remaining(&self) -> usize {
        self.end.saturating_sub(self.position)
    }

    /// Fails if anything was read past the end.
    #[inline(always)]
    pub fn check(&self) -> Parsed<()> {
        require(self.position <= self.end)
    }

    /// Fails unless the reader stands in the last byte.
    pub fn finish(&self) -> Parsed<()> {
        self.check().and(require(self.remaining() < 8))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn a_bit_at_the_limit_is_refused() {
        assert!(BitsBelow::new(1, 0).is_none() && BitsBelow::new(1 << 63, 63).is_none());
        assert!(BitsBelow::new(0b1101, 4).unwrap().among(!1).eq([2, 3]));
        assert!(BitsBelow::new(1 << 63, 64).unwrap().among(u64::MAX).eq([63]));
    }

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn what_is_written_is_read_back(
            items in prop::collection::vec((any::<u64>(), 0..=MAX_RUN, 0..64u32, any::<Vec<u8>>()), 0..80),
        ) {
            let bytes = to_bytes(|writer| {
                for (value, count, shift, bytes) in &items {
                    writer.put(value & low_bits(*count), *count);
                    let mark = writer.mark();
                    writer.wide(u64::MAX);
                    writer.rewind(mark);
                    writer.number(value >> shift);
                    writer.signed(*value as i64 >> shift);
                    writer.bytes(bytes);
                    writer.splice(&[bytes, &[0xff; SPLICE_PADDING][..]].concat(), 0, 8 * bytes.len());
                    writer.put(0, 0);
                }
            });
            let mut reader = BitReader::new(&bytes);
            for (value, count, shift, bytes) in &items {
                prop_assert_eq!(reader.take(*count), value & low_bits(*count));
                prop_assert_eq!(reader.number(), value >> shift);
                prop_assert_eq!(reader.signed(), *value as i64 >> shift);
                let mut read = Vec::new();
                reader.bytes(2 * bytes.len(), &mut read).unwrap();
                prop_assert_eq!(read, bytes.repeat(2));
            }
            prop_assert!(reader.finish().is_ok());
            reader.take(8);
            prop_assert!(reader.check().is_err());
        }

        #[test]
        fn a_reader_sees_its_bytes_and_then_zeros(bytes in prop::collection::vec(any::<u8>(), 0..24)) {
            let bit = |at: usize| bytes.get(at / 8).map_or(0, |byte| u64::from(byte >> (at % 8) & 1));
            let mut reader = BitReader::new(&bytes);
            for start in 0..8 * bytes.len() + 80 {
                let expected: u64 = (0..MAX_RUN as usize).map(|index| bit(start + index) << index).sum();
                prop_assert_eq!(reader.peek() & low_bits(MAX_RUN), expected);
                reader.skip(1);
            }
        }

        #[test]
        fn a_truncated_counter_widens_across_its_wrap(near in any::<u64>(), offset in -32768..32768i64) {
            let counter = near.wrapping_add_signed(offset);
            prop_assert_eq!(widen(counter & 0xffff, 16, near), counter);
        }
    }
}
