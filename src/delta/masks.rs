//! The commonest change masks of a block, each sent as one symbol.

use crate::bits::{BitReader, BitWriter, set_bits};
use crate::error::{Parsed, require};

/// A list's length is sent in 7 bits.
pub const MAX_MASKS: usize = 127;
/// The symbol after which a mask is spelled out. Listed masks count from 1.
pub const UNLISTED: u8 = 0;
/// Four for each mask, so that few collide.
const PLACES: usize = 512;

#[derive(Default)]
pub struct MaskList {
    masks: Box<[u64]>,
    /// Symbols by a hash of their masks. Of two that collide the later is spelled out.
    places: Box<[u8]>,
}

#[inline(always)]
fn place(mask: u64) -> usize {
    (mask.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - PLACES.ilog2())) as usize
}

impl MaskList {
    /// Lists the first masks that have a place of their own.
    pub fn choose(candidates: impl Iterator<Item = u64>) -> Self {
        let mut taken = [false; PLACES];
        let free = candidates.filter(|&mask| !std::mem::replace(&mut taken[place(mask)], true));
        Self::new(free.take(MAX_MASKS).collect())
    }

    fn new(masks: Box<[u64]>) -> Self {
        let mut places = vec![UNLISTED; if masks.is_empty() { 0 } else { PLACES }].into_boxed_slice();
        for (index, &mask) in masks.iter().enumerate().rev() {
            places[place(mask)] = index as u8 + 1;
        }
        Self { masks, places }
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.masks.is_empty()
    }

    #[inline(always)]
    pub fn symbol(&self, mask: u64) -> u8 {
        let symbol = self.places.get(place(mask)).copied().unwrap_or(UNLISTED);
        if self.mask(symbol) == Some(mask) { symbol } else { UNLISTED }
    }

    #[inline(always)]
    pub fn mask(&self, symbol: u8) -> Option<u64> {
        self.masks.get(usize::from(symbol).wrapping_sub(1)).copied()
    }

    fn union(&self) -> u64 {
        self.masks.iter().fold(0, |union, mask| union | mask)
    }

    /// The bits that `write` takes.
    pub fn bits(&self) -> usize {
        7 + 64 + self.masks.len() * self.union().count_ones() as usize
    }

    pub fn write(&self, writer: &mut BitWriter<'_>) {
        let union = self.union();
        writer.put(self.masks.len() as u64, 7);
        writer.wide(union);
        for mask in &self.masks {
            for bit in set_bits(union) {
                writer.flag(mask >> bit & 1 == 1);
            }
        }
    }

    /// `allowed` has a bit for each word of the block.
    pub fn read(reader: &mut BitReader<'_>, allowed: u64) -> Parsed<Self> {
        let count = reader.take(7);
        let union = reader.wide();
        require(union & !allowed == 0)?;
        let masks = (0..count).map(|_| set_bits(union).map(|bit| reader.take(1) << bit).sum()).collect();
        reader.check().map(|()| Self::new(masks))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bits::to_bytes;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::seeded(64))]

        #[test]
        fn a_list_survives_the_wire_and_names_only_its_masks(masks in prop::collection::vec(any::<u64>(), 1..300)) {
            let list = MaskList::choose(masks.iter().copied());
            let bytes = to_bytes(|writer| list.write(writer));
            let copy = MaskList::read(&mut BitReader::new(&bytes), u64::MAX).unwrap();
            prop_assert_eq!(bytes.len(), list.bits().div_ceil(8));
            prop_assert_eq!(list.symbol(masks[0]), 1);
            for mask in masks {
                prop_assert_eq!(copy.mask(list.symbol(mask)), list.masks.contains(&mask).then_some(mask));
            }
        }
    }

    #[test]
    fn a_mask_with_a_word_past_the_block_is_malformed() {
        let bytes = to_bytes(|writer| MaskList::choose([0b1001].into_iter()).write(writer));
        assert!(MaskList::read(&mut BitReader::new(&bytes), 0b1111).is_ok());
        assert!(MaskList::read(&mut BitReader::new(&bytes), 0b111).is_err());
    }
}
