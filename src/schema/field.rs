//! What an engine declares about its structs.

use super::scalar::{Class, Scalar};
use super::storage::{Accessors, ListLength};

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
    /// Marks the time as of which the fields with rates hold, so that the codec moves them by its change instead of
    /// by game time. It affects coding only. It is one integer of up to 32 bits with a `time_unit`.
    pub clock: bool,
    /// The field that holds this one's change per second, in the unit that `rate_scale` gives.
    pub rate: Option<String>,
    /// The rate's value times this is the change per second. 1e-12 to 1e12, of either sign; 1 at first.
    pub rate_scale: f64,
    /// How the field is drawn between two states.
    pub lerp: Lerp,
    /// What becomes of a value that does not fit.
    pub overflow: Overflow,
    /// Sent only to clients that see the entity privately.
    pub private: bool,
    /// Tells kinds of entity within one type apart, so that each kind learns its own code tables.
    pub kind: bool,
    /// Lets a quaternion with a step arrive negated, which is the same rotation, so that a flip of its sign costs
    /// nothing. Commands, the standalone codec and an entity that is set while a client controls it keep their sign.
    pub either_sign: bool,
    /// For a client: how far a predicted element may be from the server's before that causes a replay.
    pub tolerance: f64,
    /// For a client: only the server changes it. On a predicted entity it has the server's value, and causes no replay.
    pub unpredicted: bool,
    /// For a client: the type's key fields tell which of the server's entities takes over a
    /// [predicted spawn](crate::Step::spawn). They are public integers, of at most four words in all.
    pub spawn_key: bool,
    /// For a server: 1 to 8 sends this private field also to the clients in that
    /// [circle](crate::ServerCore::set_circle) of the entity.
    pub circle: u32,
    /// Unless 0, the value is only these bits of the little-endian bytes at `offset`: a bitfield, or flags in a word.
    pub mask: u64,
    /// Reaches the value through functions, in place of `offset`.
    pub accessors: Option<Accessors>,
    /// Makes each element the number of another entity, and gives the value that stands for none. It reads as none
    /// while that entity is gone or not in view, and after its number is used again.
    pub refers: Option<i64>,
    /// Makes it a list: only so many of its items are sent. They do not blend.
    pub length: Option<ListLength>,
    /// For an array of structs, as [`Field::structs`] makes one: the fields of each.
    pub members: Vec<Field>,
    /// For an array of structs: the size of each.
    pub item_size: usize,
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
            clock: false,
            rate: None,
            rate_scale: 1.0,
            lerp: Lerp::Default,
            overflow: Overflow::Refuse,
            private: false,
            kind: false,
            either_sign: false,
            tolerance: 0.0,
            unpredicted: false,
            spawn_key: false,
            circle: 0,
            mask: 0,
            accessors: None,
            refers: None,
            length: None,
            members: Vec::new(),
            item_size: 0,
        }
    }

    /// An array of `count` structs of `item_size` bytes. Its members are sent as fields named `name.member`, and take
    /// on its `private`, `circle` and `unpredicted`. None of them is a list or an array of structs.
    pub fn structs(name: &str, offset: usize, item_size: usize, count: usize, members: Vec<Self>) -> Self {
        Self { members, item_size, ..Self::new(name, offset, Scalar::Bytes, count) }
    }

    /// This field after `change`, for declaring hints in one expression.
    #[must_use]
    pub fn with(mut self, change: impl FnOnce(&mut Self)) -> Self {
        change(&mut self);
        self
    }

    /// The bytes that the field occupies in its struct.
    pub fn span(&self) -> std::ops::Range<usize> {
        match self.mask {
            _ if self.accessors.is_some() => 0..0,
            0 => self.offset..self.offset.saturating_add(self.count.saturating_mul(self.element_size())),
            mask => self.offset..self.offset.saturating_add(mask.ilog2() as usize / 8 + 1),
        }
    }

    pub(crate) fn element_size(&self) -> usize {
        if self.members.is_empty() { self.scalar.size() } else { self.item_size }
    }

    /// Whether it is nothing but its elements, one after another at its offset.
    pub(crate) fn is_plain(&self) -> bool {
        self.mask == 0
            && self.accessors.is_none()
            && self.refers.is_none()
            && self.length.is_none()
            && self.members.is_empty()
    }

    /// Whether it is drawn between its states.
    pub(crate) fn blends(&self) -> bool {
        match self.lerp {
            Lerp::Step => false,
            Lerp::Default => self.scalar.class() == Class::Quaternion,
            _ => true,
        }
    }

    /// The length of a full turn, for an angle.
    pub(crate) fn turn(&self) -> Option<f64> {
        match self.lerp {
            Lerp::Degrees => Some(360.0),
            Lerp::Radians => Some(std::f64::consts::TAU),
            Lerp::Wrapped => Some((1u64 << self.width()) as f64),
            _ => None,
        }
    }

    /// Whether it could hold a place.
    pub(crate) fn is_position(&self) -> bool {
        self.scalar.is_number() && self.count <= 3
    }

    pub(crate) fn is_stepped(&self) -> bool {
        self.step != 0.0
    }

    /// Bits per element in the canonical state.
    pub(crate) fn width(&self) -> u32 {
        match self.scalar.class() {
            Class::Bool => 1,
            _ if self.bits != 0 => self.bits,
            _ if self.is_stepped() => 32,
            _ => self.scalar.size() as u32 * 8,
        }
    }

    /// Words of the canonical state per element.
    pub(crate) fn stride(&self) -> usize {
        self.width().div_ceil(32) as usize
    }

    pub(crate) fn word_count(&self) -> usize {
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
