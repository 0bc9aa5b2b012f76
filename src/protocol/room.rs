//! Whether a type's records fit a datagram.

use super::prepared::Protocol;
use super::{framing, header};
use crate::error::{Result, ensure};
use crate::link::MAX_ENVELOPE;
use crate::schema::Layout;

impl Protocol {
    /// The most bits that one entity of this layout takes in a snapshot.
    pub fn worst_record_bits(layout: &Layout) -> usize {
        layout.raw_bits() + framing::MAX_FRAMING_BITS
    }

    /// The bits that any datagram has for records, when its header lists `controlled` entities.
    pub fn record_room(datagram_size: usize, controlled: usize) -> usize {
        8 * (datagram_size - MAX_ENVELOPE) - header::max_bits(controlled) - framing::MAX_END_BITS
    }

    /// Refuses a type whose worst case exceeds one datagram.
    pub fn check_fit(&self, datagram_size: usize) -> Result<()> {
        let room = Self::record_room(datagram_size, 1);
        for layout in self.schema.all() {
            let needed = Self::worst_record_bits(layout);
            let mut bits = framing::MAX_FRAMING_BITS;
            for info in &layout.word_info {
                bits += info.range.bits() as usize;
                ensure!(
                    bits <= room,
                    Schema,
                    "type '{}', field '{}': the type is too large: at worst it takes {} bytes, and a datagram has room for {}",
                    layout.name(),
                    info.field.map_or("", |field| &layout.declared.fields[usize::from(field)].name),
                    needed.div_ceil(8),
                    room / 8
                );
            }
        }
        Ok(())
    }
}
