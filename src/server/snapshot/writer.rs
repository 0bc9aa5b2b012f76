//! Writes one client's records into a datagram: its own framing around deltas that all clients use.

use super::delta_cache::RecordCoder;
use super::record::Record;
use crate::bits::{BitReader, BitWriter};
use crate::protocol::framing::FramingWriter;
use crate::protocol::profile::{Coded, Profile};
use crate::protocol::record::{Baseline, End, RecordContent};
use crate::server::world::DeltaInput;

/// Codes the records. Returns false, and stops, if their bodies alone exceed `limit` bits.
#[inline(always)]
pub fn code_within(records: &mut [Record], limit: usize, coder: &mut RecordCoder<'_>) -> bool {
    let mut bits = 0;
    for record in records {
        if !record.is_coded {
            if bits > limit {
                return false;
            }
            coder.code(record);
        }
        bits += usize::from(record.delta.bits);
    }
    bits <= limit
}

#[inline(always)]
pub fn write_body(record: &Record, bodies: &[u8], writer: &mut BitWriter<'_>) {
    writer.splice(&bodies[record.delta.offset as usize..], record.delta.bits.into());
}

#[inline(always)]
fn write_bodies(records: &[Record], bodies: &[u8], writer: &mut BitWriter<'_>) {
    for record in records {
        write_body(record, bodies, writer);
    }
}

/// Writes a complete tick: the records of the `present`, in entity order, and then those of the `past`.
/// `implied` are the reference's movers.
#[inline(always)]
pub fn write_whole(
    present: &[Record],
    past: &[Record],
    mut implied: &[u32],
    bodies: &[u8],
    framing: &mut FramingWriter<'_>,
    writer: &mut BitWriter<'_>,
) {
    // The bodies of usual movers wait for the next lead, which tells the client how many there are.
    let mut rest = present;
    loop {
        let usual = rest
            .iter()
            .zip(implied)
            .take_while(|(record, mover)| record.entity() == **mover && record.is_usual);
        let (movers, later) = rest.split_at(usual.count());
        implied = &implied[movers.len()..];
        rest = later;
        let mover = implied.first().copied();
        let record = rest.first().filter(|record| mover.is_none_or(|mover| record.entity() <= mover));
        let of_mover = mover.is_some() && record.is_none_or(|record| Some(record.entity()) == mover);
        match (record, mover) {
            (Some(record), _) => framing.write_lead(&record.framed, of_mover, writer),
            (None, Some(mover)) => framing.write_absence(mover, writer),
            (None, None) if past.is_empty() => framing.write_end(End::Complete, writer),
            (None, None) => framing.write_run(true, writer),
        }
        write_bodies(movers, bodies, writer);
        implied = &implied[usize::from(of_mover)..];
        if let Some(record) = record {
            framing.write_header(&record.framed, of_mover, writer);
            write_body(record, bodies, writer);
            rest = &rest[1..];
        } else if mover.is_none() {
            break;
        }
    }
    if !past.is_empty() {
        for record in past {
            write_anywhere(record, bodies, framing, writer);
        }
        framing.write_end(End::Complete, writer);
    }
    // Clears what the last splice copied past its end.
    writer.put(0, 0);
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
    write_body(record, bodies, writer);
}

/// Adds the states of records that were sent to a profile.
#[cold]
pub fn measure(records: &[Record], coder: &RecordCoder<'_>, profile: &mut Profile) {
    let RecordCoder { protocol, basis, .. } = coder;
    for record in records {
        let RecordContent::Version { baseline, form } = record.framed.header.content else { continue };
        let codec_layout = basis.store.version(record.version).codec_layout;
        let DeltaInput { old, elapsed, .. } =
            record.key(basis.tick).states(basis.store, protocol.codec_layout(codec_layout));
        let coded = Coded {
            entity: record.entity(),
            codec_layout,
            form,
            baseline: (!matches!(baseline, Baseline::Defaults(_))).then_some(old),
            elapsed,
            bits: BitReader::new(&coder.bytes()[record.delta.offset as usize..]),
        };
        profile.add_state(protocol, protocol.coder(coder.model, codec_layout), coded);
    }
}
