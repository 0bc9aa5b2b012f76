//! Moves values between an engine's struct and a plain one, whose fields are all arrays of bytes at an offset.
//!
//! Lists, arrays of structs, masks, accessors and references end here. The rest of the library knows only plain structs.

use parking_lot::Mutex;

use super::element::{load, sign_extend, store};
use super::scalar::Scalar;
use super::storage::{Accessors, ListLength};
use crate::aligned::AlignedBytes;
use crate::bits::set_bits;
use crate::error::{Result, ensure, error};

/// A plain struct keeps a list's length, and the tag of each reference, in so many bytes.
pub const COUNTER_BYTES: usize = 4;
/// The tag of a reference that has yet to be linked. A linked one has its entity's generation plus 1, and none has 0.
const UNLINKED: u64 = 1;

/// The generation of the entity that a number stands for, if there is one.
pub type Generations<'a> = &'a dyn Fn(u32) -> Option<u16>;

/// For a struct that only goes to words and back: every reference stays as it is.
pub const UNCHECKED: Generations<'static> = &|_| Some(0);

/// Whose memory a struct is. Only the engine's own is a whole object, on which its accessors can run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Owner {
    Engine,
    Library,
}

#[derive(Debug)]
pub enum Source {
    Bytes,
    /// A string in an array of structs, where the plain struct has no terminator of its own for each.
    Text {
        clamps: bool,
    },
    Mask(u64),
    Accessors(Accessors),
}

#[derive(Debug)]
pub struct Reference {
    pub none: u64,
    pub tags_offset: usize,
}

/// One field of each item. In the plain struct those of all items lie together.
#[derive(Debug)]
pub struct ItemMember {
    pub source: Source,
    pub scalar: Scalar,
    /// Within an item.
    pub offset: usize,
    pub bytes: usize,
    pub plain_offset: usize,
    pub reference: Option<Reference>,
}

/// A list or an array of structs. Any other field is the one member of an array whose only item is the whole struct.
#[derive(Debug)]
pub struct ItemArray {
    pub name: String,
    pub offset: usize,
    pub item_size: usize,
    pub capacity: usize,
    /// With its place in the plain struct.
    pub length: Option<(ListLength, usize)>,
    pub members: Vec<ItemMember>,
}

#[derive(Debug, Default)]
pub struct Adapter {
    pub(super) arrays: Vec<ItemArray>,
    pub(super) plain_size: usize,
    /// The names of the plain fields that are references.
    pub(super) references: Vec<String>,
    /// It is taken out while in use, so that an accessor may read another entity.
    spare: Mutex<AlignedBytes>,
}

fn load_masked(bytes: &[u8], mask: u64) -> u64 {
    let bit_at = |position: usize| u64::from(bytes[position / 8] >> (position % 8) & 1);
    set_bits(mask).enumerate().fold(0, |value, (place, position)| value | bit_at(position) << place)
}

fn store_masked(bytes: &mut [u8], mask: u64, value: u64) {
    for (place, position) in set_bits(mask).enumerate() {
        let byte = &mut bytes[position / 8];
        *byte = *byte & !(1 << (position % 8)) | ((value >> place & 1) as u8) << (position % 8);
    }
}

impl ItemMember {
    fn pack(&self, item: &[u8], owner: Owner, value: &mut [u8]) -> Result<()> {
        match &self.source {
            Source::Bytes => value.copy_from_slice(&item[self.offset..][..self.bytes]),
            Source::Text { clamps } => {
                let text = &item[self.offset..][..self.bytes];
                let end = text.iter().position(|&byte| byte == 0);
                ensure!(end.is_some() || *clamps, Value, "a string has no terminating zero");
                let end = end.unwrap_or(self.bytes - 1);
                value[..end].copy_from_slice(&text[..end]);
            }
            &Source::Mask(mask) => {
                let bits = load_masked(&item[self.offset..], mask);
                store(
                    value,
                    if self.scalar.is_signed() { sign_extend(bits, mask.count_ones()) as u64 } else { bits },
                );
            }
            Source::Accessors(accessors) => {
                if let Some(get) = accessors.get.as_ref().filter(|_| owner == Owner::Engine) {
                    get(item, value).map_err(|code| error!(Hook, "its getter returned {code}"))?;
                }
            }
        }
        Ok(())
    }

    fn unpack(&self, value: &[u8], owner: Owner, item: &mut [u8]) {
        match &self.source {
            Source::Bytes => item[self.offset..][..self.bytes].copy_from_slice(value),
            Source::Text { .. } => {
                item[self.offset..][..self.bytes].copy_from_slice(value);
                // A peer's string must end, whatever it sent.
                item[self.offset + self.bytes - 1] = 0;
            }
            &Source::Mask(mask) => store_masked(&mut item[self.offset..], mask, load(value)),
            Source::Accessors(accessors) => {
                if let Some(set) = accessors.set.as_ref().filter(|_| owner == Owner::Engine) {
                    set(item, value);
                }
            }
        }
    }

    /// For the first `items` items: the places of each reference's number and tag in the plain struct, and its none.
    fn references(&self, items: usize) -> impl Iterator<Item = (std::ops::Range<usize>, usize, u64)> {
        let size = self.scalar.size();
        self.reference.iter().flat_map(move |reference| {
            (0..items * self.bytes / size).map(move |index| {
                let start = self.plain_offset + index * size;
                (start..start + size, reference.tags_offset + index * COUNTER_BYTES, reference.none)
            })
        })
    }
}

impl ItemArray {
    fn pack(&self, state: &[u8], owner: Owner, plain: &mut [u8]) -> Result<()> {
        let mut count = self.capacity;
        if let Some((length, plain_offset)) = self.length {
            let given = load(&state[length.span()]);
            ensure!(given <= count as u64, Value, "its length is {given}, and it has room for {count}");
            store(&mut plain[plain_offset..][..COUNTER_BYTES], given);
            count = given as usize;
        }
        let items = &state[self.offset..][..count * self.item_size];
        for member in &self.members {
            let values = plain[member.plain_offset..].chunks_exact_mut(member.bytes);
            for (item, value) in items.chunks_exact(self.item_size).zip(values) {
                member.pack(item, owner, value)?;
            }
            for (number, tag, none) in member.references(count) {
                let is_none = plain[number.clone()] == none.to_le_bytes()[..number.len()];
                store(&mut plain[tag..][..COUNTER_BYTES], if is_none { 0 } else { UNLINKED });
            }
        }
        Ok(())
    }

    fn unpack(&self, plain: &mut [u8], owner: Owner, generations: Generations<'_>, state: &mut [u8]) {
        let mut count = self.capacity;
        if let Some((length, plain_offset)) = self.length {
            // A peer's list must fit, whatever it sent.
            count = count.min(load(&plain[plain_offset..][..COUNTER_BYTES]) as usize);
            store(&mut state[length.span()], count as u64);
        }
        let items = &mut state[self.offset..][..count * self.item_size];
        for member in &self.members {
            for (number, tag, none) in member.references(count) {
                let wanted = load(&plain[tag..][..COUNTER_BYTES]).checked_sub(1);
                let is_negative = member.scalar.is_signed() && plain[number.end - 1] >= 0x80;
                if is_negative {
                    continue;
                }
                if wanted.is_none()
                    || wanted != generations(load(&plain[number.clone()]) as u32).map(u64::from)
                {
                    store(&mut plain[number], none);
                }
            }
            let values = plain[member.plain_offset..].chunks_exact(member.bytes);
            for (item, value) in items.chunks_exact_mut(self.item_size).zip(values) {
                member.unpack(value, owner, item);
            }
        }
    }
}

impl Adapter {
    /// `plain` is all zeros.
    pub(super) fn pack(&self, state: &[u8], owner: Owner, plain: &mut [u8]) -> Result<()> {
        for array in &self.arrays {
            let packed = array.pack(state, owner, plain);
            packed.map_err(|error| error.within(format_args!("field '{}'", array.name)))?;
        }
        Ok(())
    }

    pub(super) fn unpack(
        &self,
        plain: &mut [u8],
        owner: Owner,
        generations: Generations<'_>,
        state: &mut [u8],
    ) {
        for array in &self.arrays {
            array.unpack(plain, owner, generations, state);
        }
    }

    /// Runs `with` on a plain struct of zeros, whose elements are aligned for accessors.
    pub(super) fn with_plain<R>(&self, with: impl FnOnce(&mut [u8]) -> R) -> R {
        let mut buffer = std::mem::take(&mut *self.spare.lock());
        let result = with(buffer.zeroed(self.plain_size));
        *self.spare.lock() = buffer;
        result
    }
}
