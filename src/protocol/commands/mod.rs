//! User commands in a client's datagram. Each is coded against the one before it, and the first against the last
//! command of a *reference*: an earlier datagram that the server has acked.

mod references;

pub use references::CommandReferences;

use crate::bits::{BitReader, BitWriter, low_bits, widen};
use crate::delta::{Basis, Coder, Elapsed, Form, Origin, TREND_ONE};
use crate::error::{Malformed, Parsed, require};
use crate::schema::command_word;
use crate::time::Micros;
use references::{LATENESS, MAX_DISTANCE, Reference};

/// Commands that a client may have made and not yet seen applied.
pub const MAX_PENDING_COMMANDS: usize = 1024;
pub const MAX_COMMAND_DURATION: Micros = 1_000_000;

/// Of the first command's number, where there is no reference.
const NUMBER_BITS: u32 = 20;
/// Puts the wrap of the wire's number early, so that a short session can exercise it.
const NUMBER_BIAS: u64 = (1 << NUMBER_BITS) - 32;
/// How far a command can lie from the one that it is coded against. Each datagram since the reference can have moved
/// the pending commands on by their whole count.
const MAX_JUMP: u64 = (MAX_DISTANCE + 1) * MAX_PENDING_COMMANDS as u64;
/// The most that a trend can be scaled by.
const MAX_TREND_STEPS: u64 = (u16::MAX / TREND_ONE) as u64;

/// A set bit leads a coded command, and a clear and a set one end the list. After two clear bits, two more say what comes.
const END: u64 = 0b10;
const JUMP: u64 = 1;

static_assertions::const_assert!(MAX_COMMAND_DURATION < 1 << command_word::DURATION_BITS);

/// What the last of `numbers` is coded against. `earlier` has the words of all the others, each as long as `defaults`.
#[inline]
fn basis<'a>(numbers: &[u64], earlier: &'a [u32], defaults: &'a [u32]) -> Basis<'a> {
    let [ref others @ .., baseline, number] = *numbers else {
        return Basis::new(Origin::Defaults, defaults, Elapsed::micros(0));
    };
    let (earlier, old) = earlier.split_at(earlier.len() - defaults.len());
    // Commands between the two are taken to last as long as the baseline.
    let steps = number.saturating_sub(baseline);
    let elapsed = Elapsed::micros(steps as Micros * Micros::from(old[command_word::DURATION]));
    if others.last().is_some_and(|before| before + 1 == baseline) {
        let trend = steps.min(MAX_TREND_STEPS) as u16 * TREND_ONE;
        Basis::steady(old, &earlier[earlier.len() - defaults.len()..], Elapsed { trend, ..elapsed })
    } else {
        Basis::new(Origin::Itself, old, elapsed)
    }
}

/// The commands of one datagram, as it is written or once it is read. Both sides hold the same list.
#[derive(Default)]
pub struct CommandList {
    sequence: u64,
    model: u32,
    /// The datagrams back to the reference, or 0 for none.
    distance: u64,
    reference_model: u32,
    /// The list starts with so many commands of the reference, which do not travel: its last, and the one before that.
    inherited: usize,
    numbers: Vec<u64>,
    /// The words of one command, and those of all.
    size: usize,
    words: Vec<u32>,
    /// While it is read: the number of the next command.
    next: u64,
}

impl CommandList {
    /// Starts the list of the datagram `sequence`. `acked` is the newest datagram with commands that the server has.
    pub fn begin(&mut self, sequence: u64, model: u32, references: &CommandReferences, acked: Option<u64>) {
        let acked = acked.filter(|acked| sequence - acked <= MAX_DISTANCE);
        self.inherit(sequence, acked.and_then(|acked| references.get(acked)));
        self.model = model;
    }

    #[inline]
    fn inherit(&mut self, sequence: u64, reference: Option<Reference<'_>>) {
        self.sequence = sequence;
        self.distance = 0;
        self.numbers.clear();
        self.words.clear();
        if let Some(reference) = reference {
            self.distance = sequence - reference.sequence;
            self.reference_model = reference.model;
            self.numbers.extend(reference.numbers);
            self.words.extend_from_slice(reference.words);
        }
        self.inherited = self.numbers.len();
    }

    /// Commands are added in rising order of number.
    pub fn push(&mut self, number: u64, words: &[u32]) {
        self.size = words.len();
        self.numbers.push(number);
        self.words.extend_from_slice(words);
    }

    /// Those of the datagram's own commands.
    pub fn numbers(&self) -> &[u64] {
        &self.numbers[self.inherited..]
    }

    pub fn iter(&self) -> impl Iterator<Item = (u64, &[u32])> {
        (self.inherited..self.numbers.len()).map(|index| (self.numbers[index], self.words_of(index)))
    }

    #[inline]
    fn words_of(&self, index: usize) -> &[u32] {
        &self.words[index * self.size..][..self.size]
    }

    /// Whether the command at `index` comes straight after the one before it in the list.
    #[inline]
    fn follows(&self, index: usize) -> bool {
        index > 0 && self.numbers[index - 1] + 1 == self.numbers[index]
    }

    /// The datagram's own commands, each after what it is coded against.
    pub fn deltas<'a>(&'a self, defaults: &'a [u32]) -> impl Iterator<Item = (Basis<'a>, &'a [u32])> {
        (self.inherited..self.numbers.len()).map(|index| {
            (basis(&self.numbers[..=index], &self.words[..index * self.size], defaults), self.words_of(index))
        })
    }

    pub fn keep_sent(&self, references: &mut CommandReferences) {
        self.keep(references, 0);
    }

    pub fn keep_received(&self, references: &mut CommandReferences) {
        self.keep(references, LATENESS);
    }

    /// Stores what later datagrams can inherit from this one.
    fn keep(&self, references: &mut CommandReferences, lateness: u64) {
        let Some(&last) = self.numbers().last() else { return };
        let count = 1 + usize::from(self.follows(self.numbers.len() - 1));
        let reference = Reference {
            sequence: self.sequence,
            model: self.model,
            numbers: last + 1 - count as u64..last + 1,
            words: &self.words[self.words.len() - count * self.size..],
        };
        references.add(reference, self.distance, lateness);
    }

    pub fn write(&self, coder: Coder<'_>, writer: &mut BitWriter<'_>) {
        let is_usual = self.distance != 0 && self.model == self.reference_model;
        writer.flag(is_usual);
        if is_usual {
            writer.count(self.distance - 1);
        } else {
            writer.number(self.model.into());
            writer.number(self.distance);
        }
        if self.distance == 0 {
            let first = self.numbers.first().copied().unwrap_or(0);
            writer.put((first + NUMBER_BIAS) & low_bits(NUMBER_BITS), NUMBER_BITS);
        }
        for (index, (basis, new)) in (self.inherited..).zip(self.deltas(&coder.codec_layout.defaults)) {
            if index > 0 && !self.follows(index) {
                writer.put(JUMP << 2, 4);
                writer.signed(self.numbers[index].wrapping_sub(self.numbers[index - 1] + 1) as i64);
            }
            let mark = writer.mark();
            writer.flag(true);
            let form = coder.encode_apart(&basis, new, writer);
            if form != Form::Changed {
                writer.rewind(mark);
                writer.put((form as u64) << 2, 4);
                coder.encode_apart(&basis, new, writer);
            }
        }
        writer.put(END, 2);
    }

    /// Starts to read the datagram `sequence`, and returns the id of its model. `expected` is the number that the
    /// server takes next.
    pub fn read_head(
        &mut self,
        sequence: u64,
        references: &CommandReferences,
        expected: u64,
        reader: &mut BitReader<'_>,
    ) -> Parsed<u32> {
        let (model, distance) = if reader.flag() {
            (None, reader.count().saturating_add(1))
        } else {
            (Some(u32::try_from(reader.number()).map_err(|_| Malformed)?), reader.number())
        };
        require(distance <= MAX_DISTANCE.min(sequence))?;
        if distance == 0 {
            self.inherit(sequence, None);
            let biased = widen(reader.take(NUMBER_BITS), NUMBER_BITS, expected + NUMBER_BIAS);
            self.next = biased.saturating_sub(NUMBER_BIAS);
        } else {
            let reference = references.get(sequence - distance).ok_or(Malformed)?;
            self.next = reference.numbers.end;
            self.inherit(sequence, Some(reference));
        }
        self.model = model.unwrap_or(self.reference_model);
        Ok(self.model)
    }

    /// Reads the rest, with that model's coder.
    pub fn read_commands(&mut self, coder: Coder<'_>, reader: &mut BitReader<'_>) -> Parsed<()> {
        self.size = coder.codec_layout.words();
        let mut has_jumped = false;
        loop {
            let form = if reader.flag() {
                Form::Changed
            } else if reader.flag() {
                return reader.check();
            } else {
                match reader.take(2) {
                    0 => return Err(Malformed),
                    JUMP => {
                        let jump = reader.signed();
                        require(!has_jumped && jump.unsigned_abs() <= MAX_JUMP)?;
                        self.next = self.next.checked_add_signed(jump).ok_or(Malformed)?;
                        has_jumped = true;
                        continue;
                    }
                    form => Form::from_bits(form),
                }
            };
            require(self.numbers().len() < MAX_PENDING_COMMANDS).and(reader.check())?;
            self.numbers.push(self.next);
            let start = self.words.len();
            self.words.resize(start + self.size, 0);
            let (earlier, new) = self.words.split_at_mut(start);
            let basis = basis(&self.numbers, earlier, &coder.codec_layout.defaults);
            coder.decode_apart(form, &basis, new, reader, &mut |_, _| {})?;
            self.next += 1;
            has_jumped = false;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::schema::VECTOR;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::seeded(64))]

        /// Each datagram is lost, or overtaken by up to `LATENESS`. Its ack may or may not reach the client.
        #[test]
        fn the_server_has_what_the_client_names_and_keeps_little(
            fates in prop::collection::vec((prop::option::of(0..=LATENESS), 0..100u64), 0..600),
            ack_odds in 0..100u64,
        ) {
            let [mut client, mut server] = [CommandReferences::default(), CommandReferences::default()];
            let mut acked = None;
            let mut on_the_way = Vec::new();
            for (sequence, (lateness, luck)) in (1000..).zip(fates) {
                let mut list = CommandList::default();
                list.begin(sequence, 0, &client, acked);
                prop_assert_eq!(list.distance != 0, acked.is_some_and(|acked| sequence - acked <= MAX_DISTANCE));
                list.push(sequence, &[sequence as u32; VECTOR]);
                list.keep_sent(&mut client);
                on_the_way.extend(lateness.map(|lateness| (sequence + lateness, luck < ack_odds, list)));
                for (_, is_acked, list) in on_the_way.extract_if(.., |(due, ..)| *due == sequence) {
                    if list.distance != 0 {
                        let words = server.get(list.sequence - list.distance).map(|reference| reference.words);
                        prop_assert_eq!(words, Some(&list.words[..list.inherited * VECTOR]));
                    }
                    list.keep_received(&mut server);
                    acked = acked.max(is_acked.then_some(list.sequence));
                }
                prop_assert!(server.len() as u64 <= MAX_DISTANCE + LATENESS + 1);
                prop_assert!(client.len() as u64 <= MAX_DISTANCE + 1);
            }
        }
    }
}
