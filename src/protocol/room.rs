//! Whether a type's records fit a datagram, whole or in fragments.

use super::prepared::Protocol;
use super::{framing, header};
use crate::error::{Result, ensure};
use crate::link::{MAX_ENVELOPE, MAX_FRAGMENTED};
use crate::schema::Layout;

/// The bits for records that must arrive together, such as a group's. The rest is for the largest header.
pub const MAX_UNIT_BITS: usize = 8 * (31 << 10);

static_assertions::const_assert!(
    MAX_UNIT_BITS + header::max_bits(super::MAX_CONTROLLED) + framing::MAX_END_BITS
        <= 8 * (MAX_FRAGMENTED - MAX_ENVELOPE)
);

/// What a command's head may take. It decides which types fit, so it must never rise.
const COMMAND_HEAD_BITS: usize = 764;

impl Protocol {
    /// The most bits that one entity of this layout takes in a snapshot.
    pub fn worst_record_bits(layout: &Layout) -> usize {
        layout.raw_bits() + framing::MAX_FRAMING_BITS
    }

    /// Refuses a type whose worst case exceeds a unit, and a command that exceeds one datagram.
    pub fn check_fit(&self, datagram_size: usize) -> Result<()> {
        for layout in &self.schema.entities {
            check_room(layout, "an entity", MAX_UNIT_BITS)?;
        }
        let room = 8 * (datagram_size - MAX_ENVELOPE) - COMMAND_HEAD_BITS - framing::MAX_END_BITS;
        check_room(&self.schema.command, "a datagram", room)
    }

    /// Whether an effect of this layout surely fits one datagram.
    pub fn fits_as_effect(layout: &Layout, datagram_size: usize) -> bool {
        Self::worst_record_bits(layout) + header::max_bits(0) + framing::MAX_END_BITS
            <= 8 * (datagram_size - MAX_ENVELOPE)
    }
}

fn check_room(layout: &Layout, holder: &str, room: usize) -> Result<()> {
    let mut bits = framing::MAX_FRAMING_BITS;
    for info in &layout.word_info {
        bits += info.range.bits() as usize;
        ensure!(
            bits <= room,
            Schema,
            "type '{}', field '{}': the type is too large: at worst it takes {} bytes, and {holder} has room for {}",
            layout.name(),
            info.field.map_or("", |field| &layout.declared.fields[usize::from(field)].name),
            Protocol::worst_record_bits(layout).div_ceil(8),
            room / 8
        );
    }
    Ok(())
}
