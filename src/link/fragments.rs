//! A sealed datagram in parts, for what cannot be cut and is larger than the path carries: a large entity, command or
//! unreliable message on a path that has turned out narrow. The whole is authenticated once it is together again.

use super::header::{CONNECTION_AT, kind};
use super::limits::BASE_SIZE;
use super::{Address, MAX_DATAGRAM, Outbox};
use crate::error::{Malformed, Parsed, require};

/// The kind, the part's index and the count of parts, the datagram's sequence, and the connection id.
pub const HEAD_BYTES: usize = 8;
const PART_BYTES: usize = BASE_SIZE - HEAD_BYTES;
const MAX_PARTS: usize = MAX_DATAGRAM.div_ceil(PART_BYTES);
/// Datagrams that may be incomplete at once; the oldest gives way.
const MAX_INCOMPLETE: usize = 64;

pub fn part_count(length: usize) -> usize {
    length.div_ceil(PART_BYTES)
}

pub fn split(datagram: &[u8], sequence: u16, connection: u32, to: Address, outbox: &mut Outbox) {
    let count = part_count(datagram.len()) as u8;
    for (index, part) in (0..).zip(datagram.chunks(PART_BYTES)) {
        let place = [kind::FRAGMENT, count << 4 | index];
        outbox.push(to, &[&place, &sequence.to_le_bytes(), &connection.to_le_bytes(), part]);
    }
}

struct Incomplete {
    sequence: u16,
    /// A bit for each part that has yet to come.
    missing: u8,
    bytes: Vec<u8>,
}

#[derive(Default)]
pub struct Reassembler {
    /// Oldest first.
    incomplete: Vec<Incomplete>,
}

impl Reassembler {
    /// Returns the datagram that this fragment completes.
    pub fn add(&mut self, fragment: &[u8], connection: u32) -> Parsed<Option<Vec<u8>>> {
        let (head, part) = fragment.split_first_chunk::<HEAD_BYTES>().ok_or(Malformed)?;
        let count = usize::from(head[1] >> 4);
        let index = usize::from(head[1] & 15);
        let sequence = u16::from_le_bytes([head[2], head[3]]);
        require(head[CONNECTION_AT..] == connection.to_le_bytes() && index < count && count <= MAX_PARTS)?;
        require(part.len() == PART_BYTES || (index + 1 == count && part.len() < PART_BYTES))?;

        let known = self.incomplete.iter().position(|incomplete| incomplete.sequence == sequence);
        let mut whole = match known {
            Some(place) => self.incomplete.remove(place),
            None => Incomplete { sequence, missing: (1 << count) - 1, bytes: Vec::new() },
        };
        let start = index * PART_BYTES;
        whole.bytes.resize(whole.bytes.len().max(start + part.len()), 0);
        whole.bytes[start..][..part.len()].copy_from_slice(part);
        whole.missing &= !(1 << index);
        if whole.missing == 0 {
            return Ok(Some(whole.bytes));
        }
        if self.incomplete.len() == MAX_INCOMPLETE {
            self.incomplete.remove(0);
        }
        self.incomplete.push(whole);
        Ok(None)
    }
}
