//! User commands in a client's datagram: runs of consecutive numbers, each of which decodes alone.

use crate::bits::{BitReader, BitWriter, low_bits, widen};
use crate::delta::{Basis, Coder, Elapsed, Form, Origin};
use crate::error::{Parsed, require};
use crate::schema::command_word;
use crate::time::Micros;

/// Commands that a client may have made and not yet seen applied.
pub const MAX_PENDING_COMMANDS: usize = 1024;
pub const MAX_COMMAND_DURATION: Micros = 1_000_000;

const NUMBER_BITS: u32 = 20;
/// Puts the wrap of the wire's number early, so that every session exercises it.
const NUMBER_BIAS: u64 = (1 << NUMBER_BITS) - 32;

/// A set bit leads a coded command. After a clear bit, two more say what else comes.
const END: u64 = 0;
const NEW_RUN: u64 = 1;
const OTHER_BITS: u32 = 3;

static_assertions::const_assert!(MAX_COMMAND_DURATION < 1 << command_word::DURATION_BITS);

/// A command's guesses take the duration of the one before it as the time that has passed.
#[inline]
pub fn elapsed_after(previous: &[u32]) -> Elapsed {
    Elapsed::micros(previous[command_word::DURATION].into())
}

/// Writes commands in rising order of number.
pub fn write<'a>(
    coder: Coder<'a>,
    commands: impl Iterator<Item = (u64, &'a [u32])>,
    writer: &mut BitWriter<'_>,
) {
    let mut previous: Option<(u64, &[u32])> = None;
    for (number, words) in commands {
        let (origin, old) = match previous.replace((number, words)) {
            Some((before, old)) if before + 1 == number => (Origin::Itself, old),
            earlier => {
                if earlier.is_some() {
                    writer.put(NEW_RUN << 1, OTHER_BITS);
                }
                writer.put((number + NUMBER_BIAS) & low_bits(NUMBER_BITS), NUMBER_BITS);
                (Origin::Defaults, &coder.codec_layout.defaults[..])
            }
        };
        let mark = writer.mark();
        writer.flag(true);
        let form = coder.encode_apart(&Basis::new(origin, old, elapsed_after(old)), words, writer);
        if form != Form::Changed {
            writer.rewind(mark);
            writer.put((form as u64) << 1, OTHER_BITS);
            coder.encode_apart(&Basis::new(origin, old, elapsed_after(old)), words, writer);
        }
    }
    writer.put(END, OTHER_BITS);
}

/// Commands that are read but not yet accepted.
#[derive(Default)]
pub struct Received {
    numbers: Vec<u64>,
    words: Vec<u32>,
}

impl Received {
    pub fn clear(&mut self) {
        self.numbers.clear();
        self.words.clear();
    }

    pub fn numbers(&self) -> &[u64] {
        &self.numbers
    }

    pub fn iter(&self) -> impl Iterator<Item = (u64, &[u32])> {
        let size = self.words.len().checked_div(self.numbers.len()).unwrap_or(1);
        self.numbers.iter().copied().zip(self.words.chunks_exact(size))
    }

    /// `expected` is the number that the server takes next.
    pub fn read(&mut self, coder: Coder<'_>, expected: u64, reader: &mut BitReader<'_>) -> Parsed<()> {
        let size = coder.codec_layout.words();
        let read_number = |reader: &mut BitReader<'_>| {
            let near = expected + NUMBER_BIAS;
            widen(reader.take(NUMBER_BITS), NUMBER_BITS, near).saturating_sub(NUMBER_BIAS)
        };
        let mut number = read_number(reader);
        let mut in_run = false;
        loop {
            let form = match if reader.flag() { None } else { Some(reader.take(OTHER_BITS - 1)) } {
                None => Form::Changed,
                Some(END) => return reader.check(),
                Some(NEW_RUN) => {
                    number = read_number(reader);
                    in_run = false;
                    continue;
                }
                Some(form) => Form::from_bits(form),
            };
            require(self.numbers.len() < MAX_PENDING_COMMANDS).and(reader.check())?;
            let start = self.words.len();
            self.words.resize(start + size, 0);
            let (earlier, new) = self.words.split_at_mut(start);
            let old = in_run.then(|| &earlier[start - size..]);
            let basis = Basis::of(coder.codec_layout, old, old.map_or(Elapsed::micros(0), elapsed_after));
            coder.decode_apart(form, &basis, new, reader, &mut |_, _| {})?;
            self.numbers.push(number);
            number += 1;
            in_run = true;
        }
    }
}
