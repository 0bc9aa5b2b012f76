//! Makes the plain type that stands for an engine's own on the wire, and the [`Adapter`] between the two.

use std::borrow::Cow;

use super::adapter::{Adapter, COUNTER_BYTES, ItemArray, ItemMember, Owner, Reference, Source};
use super::field::{Field, Lerp, Overflow, Type};
use super::scalar::{Class, Scalar};
use super::state::MAX_WORDS;
use crate::bits::width;
use crate::error::{Result, ensure};

/// A generation plus 1.
const TAG_BITS: u32 = 17;

/// The plain field that has a reference's tags.
pub fn tag_name(reference: &str) -> String {
    format!("{reference}.generation")
}

impl Type {
    pub(crate) fn is_plain(&self) -> bool {
        self.fields.iter().all(Field::is_plain)
    }

    /// The type as the wire has it.
    pub(crate) fn plain(&self) -> Result<Cow<'_, Self>> {
        Ok(if self.is_plain() { Cow::Borrowed(self) } else { Cow::Owned(flatten(self)?.0) })
    }
}

pub fn flatten(declared: &Type) -> Result<(Type, Adapter)> {
    let mut flat = Flattening::default();
    check_places(&declared.fields, declared.size)?;
    for field in &declared.fields {
        flat.add(field, declared.size).map_err(|error| error.within(named(field)))?;
    }
    let Flattening { fields, adapter } = flat;
    let mut plain = Type { size: adapter.plain_size, fields, defaults: None, ..declared.clone() };
    if let Some(defaults) = &declared.defaults {
        let packed = adapter.pack(defaults, Owner::Library, plain.defaults.insert(vec![0; plain.size]));
        packed.map_err(|error| error.within("in the defaults"))?;
    }
    Ok((plain, adapter))
}

fn named(field: &Field) -> String {
    format!("field '{}'", field.name.escape_debug())
}

/// Checks that the fields lie within `size` bytes, and that no bit is in two of them.
fn check_places(fields: &[Field], size: usize) -> Result<()> {
    // Each is a first bit, the bit after the last, and a field. Lists may share a length.
    let mut stretches = Vec::new();
    let mut lengths = Vec::new();
    for field in fields {
        let length = field.length.filter(|length| !lengths.contains(length));
        lengths.extend(length);
        let ends = [field.span().end, length.map_or(0, |length| length.offset.saturating_add(length.size))];
        ensure!(
            ends[0].max(ends[1]) <= size,
            Schema,
            "{}: it is out of bounds of the struct's {size} bytes",
            named(field)
        );
        let bytes = (field.mask == 0).then(|| field.span()).into_iter().chain(length.map(|it| it.span()));
        stretches
            .extend(bytes.filter(|span| !span.is_empty()).map(|span| (8 * span.start, 8 * span.end, field)));
        let bits = crate::bits::set_bits(field.mask).map(|bit| 8 * field.span().start + bit);
        stretches.extend(bits.map(|bit| (bit, bit + 1, field)));
    }
    stretches.sort_by_key(|stretch| stretch.0);
    for ((_, end, field), (start, _, other)) in stretches.iter().zip(stretches.iter().skip(1)) {
        ensure!(end <= start, Schema, "{}: it overlaps {}", named(other), named(field));
    }
    Ok(())
}

fn check_storage(field: &Field) -> Result<()> {
    let scalar = field.scalar;
    ensure!(
        (1..=4 * MAX_WORDS).contains(&field.count),
        Schema,
        "it must have 1 to {} elements",
        4 * MAX_WORDS
    );
    if field.mask != 0 {
        let most = if scalar == Scalar::Bool { 1 } else { 8 * scalar.size() as u32 };
        let is_alone = field.count == 1 && field.length.is_none() && field.accessors.is_none();
        ensure!(
            is_alone && (scalar.is_integer() || scalar == Scalar::Bool),
            Schema,
            "a mask is for one integer or bool at an offset"
        );
        ensure!(field.mask.count_ones() <= most, Schema, "its mask has more bits than {scalar:?}");
    }
    ensure!(
        field.accessors.is_none() || (field.length.is_none() && field.members.is_empty()),
        Schema,
        "a list or an array of structs has no accessors"
    );
    ensure!(
        field.refers.is_none() || (scalar.is_integer() && scalar.size() <= 4 && !field.blends()),
        Schema,
        "a reference is an integer of up to 32 bits that does not blend"
    );
    if let Some(length) = field.length {
        ensure!(matches!(length.size, 1 | 2 | 4 | 8), Schema, "a list's length has 1, 2, 4 or 8 bytes");
        ensure!(scalar != Scalar::String, Schema, "a string ends at its zero, and has no length");
    }
    Ok(())
}

#[derive(Default)]
struct Flattening {
    fields: Vec<Field>,
    adapter: Adapter,
}

impl Flattening {
    /// Gives a field the next place in the plain struct, and returns that.
    fn place(&mut self, field: Field) -> usize {
        let offset = self.adapter.plain_size.next_multiple_of(field.scalar.size());
        let field = Field { offset, ..field };
        self.adapter.plain_size = field.span().end;
        self.fields.push(field);
        offset
    }

    /// Places an array of counters that is sent to whomever `field` is.
    fn place_counters(&mut self, name: &str, count: usize, bits: u32, field: &Field) -> usize {
        const { assert!(COUNTER_BYTES == size_of::<u32>()) };
        let &Field { private, circle, unpredicted, .. } = field;
        self.place(Field { bits, private, circle, unpredicted, ..Field::new(name, 0, Scalar::U32, count) })
    }

    fn add(&mut self, field: &Field, struct_size: usize) -> Result<()> {
        check_storage(field)?;
        let has_members = !field.members.is_empty();
        let per_item = if field.scalar.class() == Class::Quaternion && !has_members { 4 } else { 1 };
        ensure!(field.count.is_multiple_of(per_item), Schema, "a quaternion has four floats");
        let mut array = ItemArray {
            name: field.name.clone(),
            offset: field.offset,
            item_size: per_item * field.element_size(),
            capacity: field.count / per_item,
            length: None,
            members: Vec::new(),
        };
        if let Some(length) = field.length {
            let bits = width(array.capacity as u64);
            array.length =
                Some((length, self.place_counters(&format!("{}.length", field.name), 1, bits, field)));
        }
        if has_members {
            ensure!(field.item_size != 0, Schema, "its structs have no size");
            check_places(&field.members, field.item_size)?;
            for member in &field.members {
                let added = self.add_struct_member(field, member, &mut array);
                added.map_err(|error| error.within(named(member)))?;
            }
        } else if field.length.is_some() {
            self.add_member(Field { offset: 0, count: per_item, ..field.clone() }, &mut array)?;
        } else {
            array = ItemArray { offset: 0, item_size: struct_size, capacity: 1, ..array };
            self.add_member(field.clone(), &mut array)?;
        }
        self.adapter.arrays.push(array);
        Ok(())
    }

    fn add_struct_member(&mut self, whole: &Field, member: &Field, array: &mut ItemArray) -> Result<()> {
        check_storage(member)?;
        ensure!(
            member.length.is_none() && member.members.is_empty(),
            Schema,
            "an array of structs holds no list and no other such array"
        );
        let qualified = |name: &String| format!("{}.{name}", whole.name);
        let member = Field {
            name: qualified(&member.name),
            rate: member.rate.as_ref().map(qualified),
            private: member.private || whole.private,
            circle: if member.private { member.circle } else { whole.circle },
            unpredicted: member.unpredicted || whole.unpredicted,
            ..member.clone()
        };
        self.add_member(member, array)
    }

    /// `field` describes the member in one item.
    fn add_member(&mut self, mut field: Field, array: &mut ItemArray) -> Result<()> {
        let bytes = field.count * field.scalar.size();
        let offset = field.offset;
        let total = bytes.saturating_mul(array.capacity).saturating_add(self.adapter.plain_size);
        ensure!(total <= 16 * MAX_WORDS, Schema, "the type is too large: over {MAX_WORDS} values");
        if array.length.is_some() {
            // An item that comes or goes would blend with the zeros of an unused one.
            ensure!(
                matches!(field.lerp, Lerp::Default | Lerp::Step),
                Schema,
                "the items of a list do not blend"
            );
            field.lerp = Lerp::Step;
        }
        let none = field.refers.take();
        field.unpredicted |= field.accessors.is_some() || none.is_some();
        let source = match (field.accessors.take(), std::mem::take(&mut field.mask)) {
            (Some(accessors), _) => Source::Accessors(accessors),
            (None, 0) if field.scalar == Scalar::String && array.capacity > 1 => {
                Source::Text { clamps: std::mem::take(&mut field.overflow) == Overflow::Clamp }
            }
            (None, 0) => Source::Bytes,
            (None, mask) => {
                if field.bits == 0 && field.scalar.is_integer() {
                    field.bits = mask.count_ones();
                }
                Source::Mask(mask)
            }
        };
        if field.scalar == Scalar::String && array.capacity > 1 {
            ensure!(
                matches!(source, Source::Text { .. }),
                Schema,
                "a string in an array of structs has no accessors"
            );
            field.scalar = Scalar::Bytes;
        }
        field.length = None;
        field.count *= array.capacity;
        let plain_offset = self.place(field.clone());
        let reference = none.map(|none| {
            self.adapter.references.push(field.name.clone());
            let tags_offset = self.place_counters(&tag_name(&field.name), field.count, TAG_BITS, &field);
            Reference { none: none as u64, tags_offset }
        });
        array.members.push(ItemMember {
            source,
            scalar: field.scalar,
            offset,
            bytes,
            plain_offset,
            reference,
        });
        Ok(())
    }
}
