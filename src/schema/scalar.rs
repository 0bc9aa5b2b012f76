//! The field types, one row each.
//!
//! The rest of the library asks a row for its size and [`Class`], and names no type but for a fast path. So a type
//! of an existing class is one row here, and a constant for it in the C header and the bindings. For a new class or
//! [`FloatFormat`], the compiler lists the matches that must say how it is converted.

/// Makes [`Scalar`] and its table from rows of `name = number, bytes per element, class;`.
macro_rules! scalars {
    ($($(#[$doc:meta])* $name:ident = $number:literal, $size:literal, $class:expr;)*) => {
        /// How a field's elements are stored. The numbers are those of the C header and the wire.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum Scalar {
            $($(#[$doc])* $name = $number,)*
        }

        const DESCRIPTORS: &[Descriptor] = &[$(Descriptor { scalar: Scalar::$name, size: $size, class: $class },)*];
    };
}

scalars! {
    /// `u8`.
    U8 = 1, 1, Class::Unsigned;
    /// `i8`.
    I8 = 2, 1, Class::Signed;
    /// `u16`.
    U16 = 3, 2, Class::Unsigned;
    /// `i16`.
    I16 = 4, 2, Class::Signed;
    /// `u32`.
    U32 = 5, 4, Class::Unsigned;
    /// `i32`.
    I32 = 6, 4, Class::Signed;
    /// `u64`.
    U64 = 7, 8, Class::Unsigned;
    /// `i64`.
    I64 = 8, 8, Class::Signed;
    /// One byte; anything but zero is true.
    Bool = 9, 1, Class::Bool;
    /// `f32`.
    F32 = 10, 4, Class::Float(FloatFormat::Single);
    /// `f64`.
    F64 = 11, 8, Class::Float(FloatFormat::Double);
    /// Each four `f32` are one unit quaternion.
    Quat = 12, 4, Class::Quaternion;
    /// Bytes up to a terminating zero.
    String = 13, 1, Class::Text;
    /// Opaque bytes.
    Bytes = 14, 1, Class::Opaque;
}

/// One row of the table.
struct Descriptor {
    scalar: Scalar,
    /// Bytes per element.
    size: u8,
    class: Class,
}

const _: () = {
    let mut index = 0;
    while index < DESCRIPTORS.len() {
        let row = &DESCRIPTORS[index];
        assert!(row.scalar as usize == index + 1, "rows are found by number, so they count up from 1");
        assert!(matches!(row.size, 1 | 2 | 4 | 8), "`load` and `store` move 1, 2, 4 or 8 bytes");
        index += 1;
    }
};

/// What an element's bytes mean, which decides how it is checked, converted, coded and blended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Unsigned,
    Signed,
    /// One bit in a state.
    Bool,
    Float(FloatFormat),
    /// Single floats that blend four at a time, as a rotation.
    Quaternion,
    /// Packed four bytes to a word, and zero from the terminator on.
    Text,
    /// Packed four bytes to a word.
    Opaque,
}

/// The IEEE 754 format of a float element.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FloatFormat {
    Single,
    Double,
}

impl FloatFormat {
    /// The bits that an element holds for `value`.
    #[inline]
    pub fn bits(self, value: f64) -> u64 {
        match self {
            Self::Single => (value as f32).to_bits().into(),
            Self::Double => value.to_bits(),
        }
    }

    /// The value of an element that holds these bits.
    #[inline]
    pub fn value(self, stored: u64) -> f64 {
        match self {
            Self::Single => f32::from_bits(stored as u32).into(),
            Self::Double => f64::from_bits(stored),
        }
    }

    /// The largest finite value.
    pub fn largest(self) -> f64 {
        match self {
            Self::Single => f32::MAX.into(),
            Self::Double => f64::MAX,
        }
    }
}

impl Scalar {
    /// The scalar with this number.
    pub fn from_number(number: u32) -> Option<Self> {
        DESCRIPTORS.get(number.checked_sub(1)? as usize).map(|row| row.scalar)
    }

    #[inline(always)]
    fn descriptor(self) -> &'static Descriptor {
        &DESCRIPTORS[self as usize - 1]
    }

    /// Bytes per element.
    pub fn size(self) -> usize {
        self.descriptor().size.into()
    }

    #[inline(always)]
    pub(crate) fn class(self) -> Class {
        self.descriptor().class
    }

    /// Whether this is one of the integer types.
    pub fn is_integer(self) -> bool {
        matches!(self.class(), Class::Unsigned | Class::Signed)
    }

    /// Whether this is a signed integer type.
    pub fn is_signed(self) -> bool {
        matches!(self.class(), Class::Signed)
    }

    /// Whether the elements are floating-point numbers.
    pub fn is_float(self) -> bool {
        matches!(self.class(), Class::Float(_) | Class::Quaternion)
    }

    /// Whether the field is a string or opaque bytes.
    pub fn is_blob(self) -> bool {
        matches!(self.class(), Class::Text | Class::Opaque)
    }

    /// Whether each element is a quantity by itself, and so can be a time or a rate, or have a rate.
    pub(crate) fn is_number(self) -> bool {
        matches!(self.class(), Class::Unsigned | Class::Signed | Class::Float(_))
    }

    /// The format of the elements. It has a meaning only if [`Scalar::is_float`].
    #[inline(always)]
    pub(crate) fn float_format(self) -> FloatFormat {
        match self.class() {
            Class::Float(format) => format,
            _ => FloatFormat::Single,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_numbers_of_the_table_name_a_scalar() {
        for row in DESCRIPTORS {
            assert_eq!(Scalar::from_number(row.scalar as u32), Some(row.scalar));
        }
        for number in [0, DESCRIPTORS.len() as u32 + 1, u32::MAX] {
            assert_eq!(Scalar::from_number(number), None);
        }
    }
}
