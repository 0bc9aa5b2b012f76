//! A sealed datagram in fragments, for what cannot be cut and is larger than the path carries: a large entity or
//! group, or a command or an unreliable message on a path that has turned out narrow. The whole is authenticated once
//! it is together again.
//!
//! One lost fragment would lose them all, so a datagram above the configured size also gets parity fragments. Each is
//! the exclusive or of a few others, which lie apart so that a burst of losses takes only one of them.

use super::header::{CONNECTION_AT, kind};
use super::limits::{BASE_SIZE, MAX_FRAGMENTED};
use super::{Address, MAX_DATAGRAM, Outbox};
use crate::error::{Malformed, Parsed, require};

/// The kind, the fragment's index, the datagram's sequence, the connection id and the datagram's length.
const HEAD_BYTES: usize = 10;
/// At 20% loss, over half of the datagrams of eight fragments then arrive, and one in six would without parity.
const FRAGMENTS_PER_PARITY: usize = 4;
const MAX_FRAGMENTS: usize = MAX_FRAGMENTED.div_ceil(BASE_SIZE - HEAD_BYTES);
/// Datagrams that are remembered at once; the oldest gives way.
const MAX_ASSEMBLIES: usize = 64;

static_assertions::const_assert!(
    MAX_FRAGMENTS + MAX_FRAGMENTS.div_ceil(FRAGMENTS_PER_PARITY) <= u128::BITS as usize
);

/// How a datagram is cut. All of its fragments have one size, so the last is padded with zeros.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Cutting {
    length: usize,
    piece: usize,
    has_parity: bool,
}

impl Cutting {
    /// Into fragments of at most `size` bytes.
    pub fn new(length: usize, size: usize, has_parity: bool) -> Self {
        Self { length, piece: length.div_ceil(length.div_ceil(size - HEAD_BYTES)), has_parity }
    }

    fn pieces(self) -> usize {
        self.length.div_ceil(self.piece)
    }

    fn parities(self) -> usize {
        if self.has_parity { self.pieces().div_ceil(FRAGMENTS_PER_PARITY) } else { 0 }
    }

    pub fn fragments(self) -> usize {
        self.pieces() + self.parities()
    }

    pub fn fragment_size(self) -> usize {
        HEAD_BYTES + self.piece
    }

    /// The pieces that a parity fragment covers.
    fn covered_by(self, parity: usize) -> impl Iterator<Item = usize> + Clone {
        (parity..self.pieces()).step_by(self.parities())
    }

    /// Adds the piece `from` of `bytes` to the piece `to`, by exclusive or.
    fn add_piece(self, bytes: &mut [u8], from: usize, to: usize) {
        for offset in 0..self.piece {
            bytes[to * self.piece + offset] ^= bytes[from * self.piece + offset];
        }
    }

    /// Sends `datagram`, which it uses as working memory.
    pub fn split(
        self,
        datagram: &mut Vec<u8>,
        sequence: u16,
        connection: u32,
        to: Address,
        outbox: &mut Outbox,
    ) {
        datagram.resize(self.fragments() * self.piece, 0);
        for parity in 0..self.parities() {
            for piece in self.covered_by(parity) {
                self.add_piece(datagram, piece, self.pieces() + parity);
            }
        }
        let length = (self.length as u16).to_le_bytes();
        for (index, piece) in (0..).zip(datagram.chunks(self.piece)) {
            outbox.push(
                to,
                &[
                    &[kind::FRAGMENT, index],
                    &sequence.to_le_bytes(),
                    &connection.to_le_bytes(),
                    &length,
                    piece,
                ],
            );
        }
    }
}

struct Assembly {
    sequence: u16,
    cutting: Cutting,
    /// A bit for each fragment that has come.
    arrived: u128,
    /// Empty once it is whole, when it stays only to absorb the rest of its fragments.
    bytes: Vec<u8>,
}

impl Assembly {
    /// Returns the datagram that this fragment completes.
    fn add(&mut self, index: usize, piece: &[u8]) -> Option<Vec<u8>> {
        let cutting = self.cutting;
        if self.bytes.is_empty() || self.arrived >> index & 1 == 1 {
            return None;
        }
        self.bytes[index * cutting.piece..][..cutting.piece].copy_from_slice(piece);
        self.arrived |= 1 << index;
        let parity = index.checked_sub(cutting.pieces()).unwrap_or(index % cutting.parities());
        let group = cutting.covered_by(parity).chain([cutting.pieces() + parity]);
        let arrived = self.arrived;
        let mut missing = group.clone().filter(|&other| arrived >> other & 1 == 0);
        if let (Some(lost), None) = (missing.next(), missing.next()) {
            for other in group.filter(|&other| other != lost) {
                cutting.add_piece(&mut self.bytes, other, lost);
            }
            self.arrived |= 1 << lost;
        }
        (self.arrived.trailing_ones() as usize >= cutting.pieces()).then(|| {
            self.bytes.truncate(cutting.length);
            std::mem::take(&mut self.bytes)
        })
    }
}

#[derive(Default)]
pub struct Reassembler {
    /// Oldest first.
    assemblies: Vec<Assembly>,
}

impl Reassembler {
    /// Returns the datagram that this fragment completes, which has at most `largest` bytes.
    pub fn add(&mut self, fragment: &[u8], connection: u32, largest: usize) -> Parsed<Option<Vec<u8>>> {
        let (head, piece) = fragment.split_first_chunk::<HEAD_BYTES>().ok_or(Malformed)?;
        let index = usize::from(head[1]);
        let sequence = u16::from_le_bytes([head[2], head[3]]);
        let length = usize::from(u16::from_le_bytes([head[8], head[9]]));
        require(head[CONNECTION_AT..][..4] == connection.to_le_bytes() && length <= largest)?;
        require((1..=length.min(MAX_DATAGRAM)).contains(&piece.len()))?;
        let cutting = Cutting { length, piece: piece.len(), has_parity: true };
        require(cutting.pieces() <= MAX_FRAGMENTS && index < cutting.fragments())?;

        let known =
            self.assemblies.iter().position(|held| (held.sequence, held.cutting) == (sequence, cutting));
        let place = known.unwrap_or_else(|| {
            if self.assemblies.len() == MAX_ASSEMBLIES {
                self.assemblies.remove(0);
            }
            let bytes = vec![0; cutting.fragments() * cutting.piece];
            self.assemblies.push(Assembly { sequence, cutting, arrived: 0, bytes });
            self.assemblies.len() - 1
        });
        Ok(self.assemblies[place].add(index, piece))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::seeded(128))]

        #[test]
        fn a_datagram_survives_a_burst_of_losses_in_any_order(
            length in BASE_SIZE + 1..=MAX_FRAGMENTED,
            size in BASE_SIZE..=MAX_DATAGRAM,
            has_parity: bool,
            start: usize,
            turn: usize,
        ) {
            let datagram: Vec<u8> = (0..length).map(|index| (index * 7 + index / 256) as u8).collect();
            let cutting = Cutting::new(length, size, has_parity);
            let mut outbox = Outbox::default();
            cutting.split(&mut datagram.clone(), 9, 77, Address::default(), &mut outbox);
            let mut fragments: Vec<_> = outbox.waiting().map(|(_, bytes)| bytes.to_vec()).collect();
            prop_assert!(fragments.iter().all(|fragment| fragment.len() <= size));
            let start = start % (cutting.pieces() - cutting.parities() + 1);
            fragments.drain(start..start + cutting.parities());
            let turn = turn % fragments.len();
            fragments.rotate_left(turn);

            let mut reassembler = Reassembler::default();
            let twice = fragments.iter().flat_map(|fragment| [fragment, fragment]);
            let whole: Vec<_> = twice.filter_map(|it| reassembler.add(it, 77, MAX_FRAGMENTED).unwrap()).collect();
            prop_assert_eq!(whole, [datagram]);
        }
    }
}
