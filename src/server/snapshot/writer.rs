//! Writes one client's records into a datagram: its own framing around deltas that all clients use.

use super::delta_cache::RecordCoder;
use super::due::DueRecords;
use super::in_flight::SentWord;
use super::record::{CodedDelta, Record};
use crate::bits::{BitReader, BitWriter, set_bits};
use crate::entity_set::entities_of;
use crate::protocol::framing::FramingWriter;
use crate::protocol::profile::{Coded, Profile};
use crate::protocol::record::{End, RecordContent};

/// Codes the records. Returns false, and stops, if their bodies alone exceed `limit` bits.
#[inline(always)]
pub fn code_within(records: &mut [Record], limit: usize, coder: &mut RecordCoder<'_>) -> bool {
    let mut bits = 0;
    for record in records {
        if !record.is_coded && !record.is_replaced {
            if bits > limit {
                return false;
            }
            coder.code(record);
        }
        bits += record.delta.bits as usize;
    }
    bits <= limit
}

#[inline(always)]
fn write_body(delta: CodedDelta, bodies: &[u8], writer: &mut BitWriter<'_>) {
    writer.splice(bodies, delta.offset as usize, delta.bits as usize);
}

/// Writes a complete tick, given the words of its `reference`. Adds its own to `sent`.
#[inline(always)]
pub fn write_whole(
    due: &mut DueRecords,
    reference: &[SentWord],
    coder: &RecordCoder<'_>,
    framing: &mut FramingWriter<'_>,
    sent: &mut Vec<SentWord>,
    writer: &mut BitWriter<'_>,
) {
    let mut present = 0;
    writer.locally(
        #[inline(always)]
        |writer| present = write_named(due, reference, coder, framing, sent, writer),
    );
    let past = &due.records[present..];
    let has_more = !past.is_empty() || !due.sourced.is_empty();
    if has_more {
        framing.write_run(due.sourced.is_empty(), writer);
    } else {
        framing.write_end(End::Complete, writer);
    }
    writer.locally(
        #[inline(always)]
        |writer| write_implied(due, coder, writer),
    );
    if has_more {
        for record in &due.sourced {
            framing.write(&record.framed, false, writer);
            framing.write_source(&record.framed, writer);
            write_body(record.delta, coder.bytes(), writer);
        }
        for record in past {
            write_anywhere(record, coder.bytes(), framing, writer);
        }
        framing.write_end(End::Complete, writer);
    }
    // Clears what the last splice copied past its end.
    writer.put(0, 0);
}

/// Writes the records of the present that need a lead, and notes the others. Returns how many listed ones it passed.
#[inline(always)]
fn write_named(
    due: &mut DueRecords,
    mut reference: &[SentWord],
    coder: &RecordCoder<'_>,
    framing: &mut FramingWriter<'_>,
    sent: &mut Vec<SentWord>,
    writer: &mut BitWriter<'_>,
) -> usize {
    let bodies = coder.bytes();
    let usual_header = framing.usual_header();
    let mut listed = due.records.iter();
    due.implied.clear();
    for word in &mut due.words {
        let expected = pass_movers(&mut reference, word.word, framing, writer);
        let mut movers = word.usual;
        let mut steady = word.usual;
        word.implied = word.usual & expected;
        for bit in set_bits(word.listed | (word.usual ^ expected)) {
            let of_mover = expected >> bit & 1 == 1;
            let record = match word.listed >> bit & 1 == 1 {
                true => listed.next(),
                false => (!of_mover).then(|| coder.shared().record(&word.shared, bit)),
            };
            let Some(record) = record.filter(|record| !record.is_replaced) else {
                if of_mover {
                    framing.write_absence(64 * word.word + bit as u32, writer);
                }
                continue;
            };
            movers |= u64::from(record.framed.header.is_mover()) << bit;
            let is_usual = record.framed.header == usual_header;
            steady |= u64::from(is_usual) << bit;
            if of_mover && is_usual {
                word.implied |= 1 << bit;
                due.implied.push(record.delta);
                continue;
            }
            framing.write(&record.framed, of_mover, writer);
            if record.delta.bits != 0 {
                write_body(record.delta, bodies, writer);
            }
        }
        if movers != 0 {
            sent.push(SentWord { word: word.word, usual: word.usual, movers, steady });
        }
    }
    pass_movers(&mut reference, u32::MAX, framing, writer);
    due.records.len() - listed.len()
}

/// Says that the reference's movers before this word have no records. Returns those in it.
#[inline(always)]
fn pass_movers(
    reference: &mut &[SentWord],
    word: u32,
    framing: &mut FramingWriter<'_>,
    writer: &mut BitWriter<'_>,
) -> u64 {
    while let Some((next, rest)) = reference.split_first().filter(|(next, _)| next.word <= word) {
        *reference = rest;
        if next.word == word {
            return next.movers;
        }
        for mover in entities_of(next.word, next.movers) {
            framing.write_absence(mover, writer);
        }
    }
    0
}

#[inline(always)]
fn write_implied(due: &DueRecords, coder: &RecordCoder<'_>, writer: &mut BitWriter<'_>) {
    let bodies = coder.bytes();
    let shared = coder.shared().deltas();
    let mut listed = due.implied.iter();
    for &word in &due.words {
        for bit in set_bits(word.implied) {
            if word.usual >> bit & 1 == 1 {
                write_body(shared[word.shared.place(bit)], bodies, writer);
            } else if let Some(&delta) = listed.next() {
                write_body(delta, bodies, writer);
            }
        }
    }
}

/// Writes a record in any order, once nothing is implied.
#[inline(never)]
pub fn write_anywhere(
    record: &Record,
    bodies: &[u8],
    framing: &mut FramingWriter<'_>,
    writer: &mut BitWriter<'_>,
) {
    framing.write_anywhere(&record.framed, writer);
    write_body(record.delta, bodies, writer);
}

/// Adds the states of records that were sent to a profile.
#[cold]
pub fn measure(records: &[Record], coder: &RecordCoder<'_>, profile: &mut Profile) {
    let RecordCoder { protocol, basis, .. } = coder;
    for record in records {
        let RecordContent::Version { form, .. } = record.framed.header.content() else { continue };
        let codec_layout = basis.store.version(record.version).codec_layout;
        let state_coder = protocol.coder(coder.model, codec_layout);
        let bits = BitReader::new(&coder.bytes()[record.delta.offset as usize..]);
        let basis = record.key(basis).basis(basis.store, &state_coder);
        profile.add_state(
            protocol,
            state_coder,
            Coded { entity: record.entity(), codec_layout, form, basis, bits },
        );
    }
}
