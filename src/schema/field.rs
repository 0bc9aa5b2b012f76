//! What an engine declares about its structs.

/// How a field's elements are stored. The numbers are those of the C header and the wire.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scalar {
    /// `u8`.
    U8 = 1,
    /// `i8`.
    I8 = 2,
    /// `u16`.
    U16 = 3,
    /// `i16`.
    I16 = 4,
    /// `u32`.
    U32 = 5,
    /// `i32`.
    I32 = 6,
    /// `u64`.
    U64 = 7,
    /// `i64`.
    I64 = 8,
    /// One byte; anything but zero is true.
    Bool = 9,
    /// `f32`.
    F32 = 10,
    /// `f64`.
    F64 = 11,
    /// Each four `f32` are one unit quaternion.
    Quat = 12,
    /// Bytes up to a terminating zero.
    String = 13,
    /// Opaque bytes.
    Bytes = 14,
}

impl Scalar {
    /// The scalar with this number.
    pub fn from_number(number: u32) -> Option<Self> {
        use Scalar::*;
        let all = [U8, I8, U16, I16, U32, I32, U64, I64, Bool, F32, F64, Quat, String, Bytes];
        all.into_iter().find(|&scalar| scalar as u32 == number)
    }

    /// Bytes per element.
    pub fn size(self) -> usize {
        match self {
            Self::U8 | Self::I8 | Self::Bool | Self::String | Self::Bytes => 1,
            Self::U16 | Self::I16 => 2,
            Self::U32 | Self::I32 | Self::F32 | Self::Quat => 4,
            Self::U64 | Self::I64 | Self::F64 => 8,
        }
    }

    /// Whether this is one of the eight integer types.
    pub fn is_integer(self) -> bool {
        self as u32 <= Self::I64 as u32
    }

    /// Whether this is a signed integer type.
    pub fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    /// Whether the elements are floating-point numbers.
    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64 | Self::Quat)
    }

    /// Whether the field is a string or opaque bytes.
    pub fn is_blob(self) -> bool {
        matches!(self, Self::String | Self::Bytes)
    }
}

/// How a field is drawn between two states.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Lerp {
    /// [`Lerp::Linear`] for quaternions, else [`Lerp::Step`].
    #[default]
    Default = 0,
    /// The earlier value until the later one's tick.
    Step = 1,
    /// Along a line, or a Hermite curve if the field has a rate.
    Linear = 2,
    /// An angle in degrees, by the short way.
    Degrees = 3,
    /// An angle in radians, by the short way.
    Radians = 4,
    /// An integer angle whose full turn is its bit width, by the short way.
    Wrapped = 5,
    /// Along a line even if the field has a rate.
    Straight = 6,
}

impl Lerp {
    /// The blend with this number.
    pub fn from_number(number: u32) -> Option<Self> {
        use Lerp::*;
        [Default, Step, Linear, Degrees, Radians, Wrapped, Straight].get(number as usize).copied()
    }
}

/// What becomes of a value that does not fit its field.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Overflow {
    /// The call fails and names the field.
    #[default]
    Refuse = 0,
    /// The low bits are kept.
    Wrap = 1,
    /// The nearest value that fits is kept; a string is cut.
    Clamp = 2,
}

/// One member of an engine's struct. Start from [`Field::new`] and set the hints that apply.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Field {
    /// The name that the two sides match.
    pub name: String,
    /// Bytes from the start of the struct.
    pub offset: usize,
    /// The type of each element.
    pub scalar: Scalar,
    /// Elements in the field; bytes for a string.
    pub count: usize,
    /// Bits of an integer or of a quantised float's step count; 0 for the full width.
    pub bits: u32,
    /// Rounds a float to multiples of this; 0 is lossless.
    pub step: f64,
    /// A lossless hint: most values are multiples of this.
    pub grid: f64,
    /// Marks a time, and gives the microseconds in one of its units.
    pub time_unit: u32,
    /// The field that holds this one's change per second.
    pub rate: Option<String>,
    /// How the field is drawn between two states.
    pub lerp: Lerp,
    /// What becomes of a value that does not fit.
    pub overflow: Overflow,
    /// Sent only to clients that see the entity privately.
    pub private: bool,
    /// Tells kinds of entity within one type apart, so that each kind learns its own code tables.
    pub kind: bool,
}

impl Field {
    /// A field of `count` elements with no hints.
    pub fn new(name: &str, offset: usize, scalar: Scalar, count: usize) -> Self {
        Self {
            name: name.into(),
            offset,
            scalar,
            count,
            bits: 0,
            step: 0.0,
            grid: 0.0,
            time_unit: 0,
            rate: None,
            lerp: Lerp::Default,
            overflow: Overflow::Refuse,
            private: false,
            kind: false,
        }
    }

    /// This field after `change`, for declaring hints in one expression.
    #[must_use]
    pub fn with(mut self, change: impl FnOnce(&mut Self)) -> Self {
        change(&mut self);
        self
    }

    /// The bytes that the field occupies in its struct.
    pub fn span(&self) -> std::ops::Range<usize> {
        self.offset..self.offset + self.count * self.scalar.size()
    }

    /// Whether it is drawn between its states.
    pub(crate) fn blends(&self) -> bool {
        match self.lerp {
            Lerp::Step => false,
            Lerp::Default => self.scalar == Scalar::Quat,
            _ => true,
        }
    }

    pub(crate) fn is_stepped(&self) -> bool {
        self.step != 0.0
    }

    /// Bits per element in the canonical state.
    pub(crate) fn width(&self) -> u32 {
        match self.scalar {
            Scalar::Bool => 1,
            _ if self.bits != 0 => self.bits,
            _ if self.is_stepped() => 32,
            scalar => scalar.size() as u32 * 8,
        }
    }

    /// Words of the canonical state per element.
    pub(crate) fn stride(&self) -> usize {
        self.width().div_ceil(32) as usize
    }

    pub(crate) fn lane_count(&self) -> usize {
        if self.scalar.is_blob() { self.count.div_ceil(4) } else { self.count * self.stride() }
    }
}

/// One struct of the engine's: an entity type or the command type.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Type {
    /// The name that the two sides match.
    pub name: String,
    /// The size of the struct in bytes.
    pub size: usize,
    /// The members that are replicated.
    pub fields: Vec<Field>,
    /// A struct of default values; `None` is all zeros.
    pub defaults: Option<Vec<u8>>,
    /// The weight of these entities when a tick does not fit a client's rate.
    pub priority: f32,
    /// The fewest ticks between two states of one entity. One that blends is drawn about that much later.
    pub send_interval: u32,
}

impl Type {
    /// A type with zero defaults, priority 1 and no send interval.
    pub fn new(name: &str, size: usize, fields: Vec<Field>) -> Self {
        Self { name: name.into(), size, fields, defaults: None, priority: 1.0, send_interval: 1 }
    }
}
