//! Length-capped prefix codes over byte-sized symbols, decoded by one table look-up.
//!
//! Frequent symbols have a code of at most [`MAX_LENGTH`] bits. Every other symbol is the escape
//! code followed by its eight bits, so any table can carry any symbol.

use crate::bits::{BitReader, BitWriter, set_bits, width};
use crate::error::{Parsed, require};

pub const SYMBOLS: usize = 256;
pub const MAX_LENGTH: u32 = 8;
/// The most bits that any symbol takes.
pub const MAX_CODE_BITS: u32 = MAX_LENGTH + 8;

const ESCAPE: usize = SYMBOLS;
const CODE_SPACE: u32 = 1 << MAX_LENGTH;
/// In a decoder's entry, beside the length: the symbol's eight bits follow the code.
const ESCAPED: u8 = 0x40;

/// A code as its lengths: the symbols that have a code of their own, in rising order, then the escape.
#[derive(Clone)]
pub struct Lengths {
    listed: Vec<Listed>,
    escape: u8,
}

/// A symbol with the length of its own code.
#[derive(Clone, Copy)]
struct Listed {
    symbol: u8,
    length: u8,
}

impl Lengths {
    /// A short code for `counts`. Symbols seen fewer than `least` times are left to the escape.
    pub fn fit(counts: &[u32], least: u32) -> Self {
        Self::fit_within(counts, least, MAX_LENGTH)
    }

    /// A code for `counts` that is a little longer than the shortest, for a decoder of few cache lines where the symbols are few.
    pub fn fit_compact(counts: &[u32], least: u32) -> Self {
        Self::fit_within(counts, least, 2)
    }

    /// No code is more than `spare` bits longer than a fixed-length one.
    fn fit_within(counts: &[u32], least: u32, spare: u32) -> Self {
        // Codes of MAX_LENGTH bits number only 256, and the frequent symbols need room for shorter ones.
        const MOST_LISTED: usize = 160;
        let mut weighted = [0u64; SYMBOLS + 1];
        let mut used = 0;
        let mut escaped = 1;
        let total: u64 = counts.iter().map(|&count| u64::from(count)).sum();
        // Below this share a symbol would claim more code space than it saves.
        let least = u64::from(least.max(1)).max(total / u64::from(4 * CODE_SPACE));
        for_each_seen(counts, |symbol, count| {
            if u64::from(count) >= least && used < MOST_LISTED {
                weighted[used] = u64::from(count) << 9 | symbol as u64;
                used += 1;
            } else {
                escaped += u64::from(count);
            }
        });
        weighted[used] = escaped << 9 | ESCAPE as u64;
        let weighted = &mut weighted[..=used];
        weighted.sort_unstable();
        let lengths = capped_lengths(weighted, (width(used as u64) + spare).min(MAX_LENGTH) as usize);

        let mut code = Self { listed: Vec::with_capacity(used), escape: 0 };
        // A set gives the symbols in order for less than a second sort.
        let mut listed = [0u64; SYMBOLS / 64];
        let mut by_symbol = [0; SYMBOLS];
        for (&entry, &length) in weighted.iter().zip(&lengths) {
            match (entry & 0x1ff) as usize {
                ESCAPE => code.escape = length,
                symbol => {
                    listed[symbol / 64] |= 1 << (symbol % 64);
                    by_symbol[symbol] = length;
                }
            }
        }
        for (index, &mask) in listed.iter().enumerate() {
            for symbol in set_bits(mask).map(|bit| 64 * index + bit) {
                code.listed.push(Listed { symbol: symbol as u8, length: by_symbol[symbol] });
            }
        }
        code
    }

    /// The bits that symbols with these counts take.
    pub fn cost(&self, counts: &[u32]) -> u64 {
        let escaped = u64::from(self.escape) + 8;
        let all = counts.iter().map(|&count| u64::from(count)).sum::<u64>() * escaped;
        let saved = |&Listed { symbol, length }: &Listed| {
            counts
                .get(usize::from(symbol))
                .map_or(0, |&count| u64::from(count) * (escaped - u64::from(length)))
        };
        all - self.listed.iter().map(saved).sum::<u64>()
    }

    /// How many symbols have a code of their own.
    pub fn symbols(&self) -> usize {
        self.listed.len()
    }

    pub fn write(&self, writer: &mut BitWriter<'_>) {
        writer.number(self.listed.len() as u64);
        writer.put(u64::from(self.escape), 4);
        let mut next = 0;
        for &Listed { symbol, length } in &self.listed {
            writer.number(u64::from(symbol) - next);
            writer.put(u64::from(length - 1), 3);
            next = u64::from(symbol) + 1;
        }
    }

    pub fn read(reader: &mut BitReader<'_>) -> Parsed<Self> {
        let count = reader.number_to(SYMBOLS - 1)?;
        let mut code = Self { listed: Vec::with_capacity(count), escape: reader.take(4) as u8 };
        require(u32::from(code.escape) <= MAX_LENGTH)?;
        let mut next = 0;
        let mut space = CODE_SPACE >> code.escape;
        for _ in 0..count {
            let symbol = next + reader.number_to(SYMBOLS)?;
            let length = reader.take(3) as u8 + 1;
            require(symbol < SYMBOLS)?;
            code.listed.push(Listed { symbol: symbol as u8, length });
            space += CODE_SPACE >> length;
            next = symbol + 1;
        }
        require(space == CODE_SPACE).and(reader.check()).map(|()| code)
    }
}

/// Calls `each` with every symbol whose count is not zero, in rising order. Most are zero, in long runs.
#[inline(always)]
pub fn for_each_seen(counts: &[u32], mut each: impl FnMut(usize, u32)) {
    const RUN: usize = 16;
    for (index, run) in counts.chunks(RUN).enumerate() {
        if run.first_chunk::<RUN>().is_some_and(|run| run.iter().fold(0, |any, count| any | count) == 0) {
            continue;
        }
        for (within, &count) in run.iter().enumerate() {
            if count != 0 {
                each(index * RUN + within, count);
            }
        }
    }
}

/// Code lengths for weights in rising order (held above the low nine bits), capped and complete.
fn capped_lengths(weighted: &[u64], cap: usize) -> [u8; SYMBOLS + 1] {
    let leaves = weighted.len();
    let mut lengths = [0u8; SYMBOLS + 1];
    if leaves == 1 {
        return lengths;
    }
    // Huffman's two-queue construction: branches are made in rising order of weight too.
    let mut branch_weights = [0u64; SYMBOLS];
    let mut branch_parents = [0u8; SYMBOLS];
    let mut leaf = 0;
    let mut branch = 0;
    for made in 0..leaves - 1 {
        for _ in 0..2 {
            if leaf < leaves && (branch == made || weighted[leaf] >> 9 <= branch_weights[branch]) {
                branch_weights[made] += weighted[leaf] >> 9;
                lengths[leaf] = made as u8;
                leaf += 1;
            } else {
                branch_weights[made] += branch_weights[branch];
                branch_parents[branch] = made as u8;
                branch += 1;
            }
        }
    }
    let mut depths = [0u8; SYMBOLS];
    for branch in (0..leaves - 2).rev() {
        depths[branch] = depths[usize::from(branch_parents[branch])] + 1;
    }
    let mut at_length = [0u32; MAX_LENGTH as usize + 1];
    for &parent in &lengths[..leaves] {
        at_length[usize::from(depths[usize::from(parent)] + 1).min(cap)] += 1;
    }
    // Capping overdraws the code space. Each round pairs a longest code with a shorter one, freeing one unit.
    let space: u32 = (1..=cap).map(|length| at_length[length] << (cap - length)).sum();
    for _ in 1 << cap..space {
        let shorter = (1..cap).rev().find(|&length| at_length[length] > 0).unwrap_or(1);
        at_length[cap] -= 1;
        at_length[shorter] -= 1;
        at_length[shorter + 1] += 2;
    }
    let mut leaf = 0;
    for length in (1..=MAX_LENGTH as usize).rev() {
        lengths[leaf..leaf + at_length[length] as usize].fill(length as u8);
        leaf += at_length[length] as usize;
    }
    lengths
}

/// Calls `each(symbol, code, length)` for the canonical codes, bit-reversed for the stream.
fn canonical(lengths: &Lengths, mut each: impl FnMut(usize, u32, u32)) {
    // Codes are counted left-aligned in MAX_LENGTH bits, shortest first.
    let mut next = [0u32; MAX_LENGTH as usize + 2];
    next[usize::from(lengths.escape) + 1] = CODE_SPACE >> lengths.escape;
    for &Listed { length, .. } in &lengths.listed {
        next[usize::from(length) + 1] += CODE_SPACE >> length;
    }
    for length in 1..next.len() {
        next[length] += next[length - 1];
    }
    let mut deal = |symbol: usize, length: u8| {
        each(symbol, REVERSED[usize::from(next[usize::from(length)] as u8)].into(), length.into());
        next[usize::from(length)] += CODE_SPACE >> length;
    };
    for &Listed { symbol, length } in &lengths.listed {
        deal(symbol.into(), length);
    }
    deal(ESCAPE, lengths.escape);
}

/// Each byte with its bits in reverse order, for which x86 has no instruction.
static REVERSED: [u8; 256] = {
    let mut reversed = [0; 256];
    let mut byte = 0;
    while byte < reversed.len() {
        reversed[byte] = (byte as u8).reverse_bits();
        byte += 1;
    }
    reversed
};

/// All the bits of a symbol, with the escape if it needs one.
#[derive(Clone, Copy)]
#[repr(C, align(4))]
struct Code {
    bits: u16,
    length: u16,
}

/// Symbol to code.
#[derive(Clone)]
pub struct Encoder([Code; SYMBOLS]);

impl Encoder {
    pub fn new(lengths: &Lengths) -> Self {
        // The escape is the last code of its length.
        let before = lengths.listed.iter().filter(|listed| listed.length <= lengths.escape);
        let space: u32 = before.map(|listed| CODE_SPACE >> listed.length).sum();
        let escape = u16::from((space as u8).reverse_bits());
        let length = u16::from(lengths.escape);
        let mut table = [Code { bits: escape, length: length + 8 }; SYMBOLS];
        for (symbol, code) in (0..).zip(&mut table) {
            code.bits |= symbol << length;
        }
        canonical(lengths, |symbol, code, length| {
            if let Some(entry) = table.get_mut(symbol) {
                *entry = Code { bits: code as u16, length: length as u16 };
            }
        });
        Self(table)
    }

    /// The bits of `symbol` and their number.
    #[inline(always)]
    pub fn code(&self, symbol: u8) -> (u64, u32) {
        let code = &self.0[usize::from(symbol)];
        (code.bits.into(), code.length.into())
    }

    #[inline(always)]
    pub fn put(&self, writer: &mut BitWriter<'_>, symbol: u8) {
        self.put_with(writer, symbol, 0, 0);
    }

    /// Writes a symbol and the raw bits that follow it in one go.
    #[inline(always)]
    pub fn put_with(&self, writer: &mut BitWriter<'_>, symbol: u8, raw: u32, raw_bits: u32) {
        let (code, length) = self.code(symbol);
        writer.put(code | u64::from(raw) << length, length + raw_bits);
    }
}

#[derive(Clone, Copy)]
#[repr(C, align(2))]
struct Decoded {
    /// Of the code and the raw bits after it; or of the escape, with [`ESCAPED`].
    length: u8,
    symbol: u8,
}

/// The next bits to a symbol. Only as many are looked at as the longest code has, so most tables are one cache line.
#[derive(Clone)]
#[repr(C)]
pub struct Decoder {
    index_mask: u8,
    table: [Decoded; CODE_SPACE as usize],
}

impl Decoder {
    /// `raw_bits` says how many bits follow a symbol. The table counts them in, so the place of the next symbol
    /// waits for one look-up only.
    pub fn new(lengths: &Lengths, raw_bits: impl Fn(u8) -> u32) -> Self {
        let longest = lengths.listed.iter().map(|listed| listed.length).fold(lengths.escape, u8::max);
        let mut table = [Decoded { length: 0, symbol: 0 }; CODE_SPACE as usize];
        let size = 1usize << longest;
        canonical(lengths, |symbol, code, length| {
            let entry = match u8::try_from(symbol) {
                Ok(symbol) => Decoded { length: (length + raw_bits(symbol)) as u8, symbol },
                Err(_) => Decoded { length: length as u8 | ESCAPED, symbol: 0 },
            };
            let mut place = code as usize;
            while place < size {
                table[place % CODE_SPACE as usize] = entry;
                place += 1 << length;
            }
        });
        Self { index_mask: (size - 1) as u8, table }
    }

    /// The symbol at the bottom of `bits` and its length, in a code with no raw bits.
    #[inline(always)]
    pub fn symbol(&self, bits: u64) -> (u8, u32) {
        let (symbol, length) = self.symbol_with(bits, |_| 0);
        (symbol as u8, length as u32)
    }

    /// The symbol at the bottom of `bits`, and its length with its raw bits. `raw_bits` is what `new` was given.
    /// Both are whole registers, since widening them after the branch costs an instruction each.
    #[inline(always)]
    pub fn symbol_with(&self, bits: u64, raw_bits: impl FnOnce(u8) -> u32) -> (usize, usize) {
        let entry = &self.table[usize::from(bits as u8 & self.index_mask)];
        if entry.length < ESCAPED {
            return (entry.symbol.into(), entry.length.into());
        }
        // A branch costs less than working out both cases for every symbol.
        crate::bits::rarely();
        let length = usize::from(entry.length - ESCAPED);
        let symbol = bits >> length & 0xff;
        (symbol as usize, length + 8 + raw_bits(symbol as u8) as usize)
    }

    #[inline(always)]
    pub fn take(&self, reader: &mut BitReader<'_>) -> u8 {
        let (symbol, length) = self.symbol(reader.peek());
        reader.skip(length);
        symbol
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bits::to_bytes;
    use proptest::prelude::*;

    #[test]
    fn dyadic_counts_get_their_ideal_lengths() {
        let code = Lengths::fit(&[16, 8, 4, 2, 1], 1);
        let listed: Vec<_> = code.listed.iter().map(|listed| (listed.symbol, listed.length)).collect();
        assert_eq!(listed, [(0, 1), (1, 2), (2, 3), (3, 4), (4, 5)]);
    }

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn every_symbol_survives_any_table(
            shaped in prop::collection::vec((any::<u32>(), 0..32u32), 0..=SYMBOLS),
            floor in 0..32u32,
            spare in 0..=MAX_LENGTH,
        ) {
            let counts: Vec<u32> = shaped.iter().map(|(count, shift)| count >> shift.max(&floor)).collect();
            let fitted = Lengths::fit_within(&counts, 1, spare);
            let encoder = Encoder::new(&fitted);
            let bytes = to_bytes(|writer| {
                fitted.write(writer);
                for symbol in 0..=255 { encoder.put(writer, symbol); }
            });
            let mut reader = BitReader::new(&bytes);
            let decoder = Decoder::new(&Lengths::read(&mut reader).unwrap(), |_| 0);
            for symbol in 0..=255 {
                prop_assert_eq!(decoder.take(&mut reader), symbol);
            }
            let bits = |(symbol, &count): (usize, &u32)| u64::from(encoder.code(symbol as u8).1) * u64::from(count);
            prop_assert_eq!(fitted.cost(&counts), counts.iter().enumerate().map(bits).sum::<u64>());
        }
    }
}
