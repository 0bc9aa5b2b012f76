//! Types and fields.

use std::ffi::{c_char, c_void};
use std::ptr::with_exposed_provenance_mut;

use super::boundary::{
    bytes, check_flags, freeze, growable, input, inputs, optional_text, text, unless_zero,
};
use crate::error::{Result, ensure, error};
use crate::{Accessors, Field, Lerp, ListLength, Overflow, Scalar, Type};

/// An element type for `snw_field.type`: an unsigned integer of 8 bits.
pub const SNW_U8: u32 = 1;
/// An element type for `snw_field.type`: a signed integer of 8 bits.
pub const SNW_I8: u32 = 2;
/// An element type for `snw_field.type`: an unsigned integer of 16 bits.
pub const SNW_U16: u32 = 3;
/// An element type for `snw_field.type`: a signed integer of 16 bits.
pub const SNW_I16: u32 = 4;
/// An element type for `snw_field.type`: an unsigned integer of 32 bits.
pub const SNW_U32: u32 = 5;
/// An element type for `snw_field.type`: a signed integer of 32 bits.
pub const SNW_I32: u32 = 6;
/// An element type for `snw_field.type`: an unsigned integer of 64 bits.
pub const SNW_U64: u32 = 7;
/// An element type for `snw_field.type`: a signed integer of 64 bits.
pub const SNW_I64: u32 = 8;
/// An element type for `snw_field.type`: a boolean of one byte; anything but zero arrives as 1.
pub const SNW_BOOL: u32 = 9;
/// An element type for `snw_field.type`: a float.
pub const SNW_F32: u32 = 10;
/// An element type for `snw_field.type`: a double.
pub const SNW_F64: u32 = 11;
/// An element type for `snw_field.type`: each four floats are a quaternion, in any order. A step rounds each;
/// only blending makes it unit length. With SNW_EITHER_SIGN it may arrive with the opposite sign.
pub const SNW_QUAT: u32 = 12;
/// An element type for `snw_field.type`: a char array that holds a terminating zero. Bytes after it are not
/// sent.
pub const SNW_STRING: u32 = 13;
/// An element type for `snw_field.type`: an array of opaque bytes.
pub const SNW_BYTES: u32 = 14;
/// An element type for `snw_field.type`: a struct with the fields `members`. SNW_MEMBERS sets it.
pub const SNW_STRUCT: u32 = 255;

/// A blend for `snw_field.lerp`: none; a value holds until the next. The default for all but quaternions.
pub const SNW_LERP_STEP: u32 = 1;
/// A blend for `snw_field.lerp`: along a line, or along a Hermite curve if the field has a rate. The default
/// for quaternions.
pub const SNW_LERP_LINEAR: u32 = 2;
/// A blend for `snw_field.lerp`: an angle in degrees, by the short way.
pub const SNW_LERP_DEGREES: u32 = 3;
/// A blend for `snw_field.lerp`: an angle in radians, by the short way.
pub const SNW_LERP_RADIANS: u32 = 4;
/// A blend for `snw_field.lerp`: an integer angle whose full turn is its bit width, by the short way.
pub const SNW_LERP_WRAPPED: u32 = 5;
/// A blend for `snw_field.lerp`: along a line even if the field has a rate.
pub const SNW_LERP_STRAIGHT: u32 = 6;

/// A bit of `snw_field.flags`: sent only to clients that see the entity privately.
pub const SNW_PRIVATE: u32 = 1;
/// A bit of `snw_field.flags`: a value that does not fit keeps its low bits, rather than failing the call.
pub const SNW_WRAP: u32 = 2;
/// A bit of `snw_field.flags`: a value that does not fit becomes the nearest that does; a string is cut. NaN
/// still fails.
pub const SNW_CLAMP: u32 = 4;
/// A bit of `snw_field.flags`: this integer tells kinds of entity within the type apart; each kind learns its
/// own code tables.
pub const SNW_KIND: u32 = 8;
/// A bit of `snw_field.flags`: this time says as of when the entity's fields with rates hold, so that the codec
/// moves them by its change instead of by game time. It affects coding only. A type has at most one: an integer
/// of up to 32 bits with a `time_unit`, which is public if any public field has a rate.
pub const SNW_CLOCK: u32 = 16;
/// A bit of `snw_field.flags`: this SNW_QUAT with a step may arrive, and be rewound, with the opposite sign, which
/// is the same rotation. A value close to the negation of the entity's last is stored negated, so that the flip
/// costs nothing. Commands, snw_codec_encode and an entity that is set while a client controls it keep their sign.
pub const SNW_EITHER_SIGN: u32 = 32;
/// A bit of `snw_field.flags`, read by clients: only the server changes this field, as with health or score. On a
/// predicted entity it has the server's latest value whatever the hook writes, and it never causes a replay.
pub const SNW_UNPREDICTED: u32 = 64;
/// A bit of `snw_field.flags`, read by clients: the server's entity that has the same values in all such fields takes
/// over a spawn of snw_world_spawn. Use the owner and a count of its shots: public integers, up to four of 32 bits.
pub const SNW_SPAWN_KEY: u32 = 128;
/// A bit of `snw_field.flags`: each integer is the number of another entity, or `none`. It reads as `none` while that
/// entity is gone or not in view, and after its number is used again; to name the new entity, set another value for a
/// tick. It is tied to the entity that the number has at the commit. Other negative values arrive as they are. The number
/// and the generation are sent even if the client cannot see that entity. It is not predicted. SNW_REFERENCE sets it.
pub const SNW_REFERS: u32 = 256;

/// Copies a field's elements from the struct `state` to `value`, and returns 0. With any other result, the call that
/// ran it fails with SNW_ERROR_HOOK and changes nothing.
pub type snw_get_fn =
    Option<unsafe extern "C" fn(user: *mut c_void, state: *const c_void, value: *mut c_void) -> i32>;
/// Copies a field's elements from `value` into the struct `state`.
pub type snw_set_fn =
    Option<unsafe extern "C" fn(user: *mut c_void, state: *mut c_void, value: *const c_void)>;

/// One member of an engine's struct. The SNW_FIELD macros fill the members through `type`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct snw_field {
    pub size: u32,
    /// Bytes from the start of the struct.
    pub offset: u32,
    /// 1 to 63 bytes. Server and client match fields by it.
    pub name: *const c_char,
    /// The field that holds this one's change per second (see `rate_scale`), with as many elements; or NULL.
    /// It is public if this one is, and may have a rate itself, in a chain of up to three.
    pub rate: *const c_char,
    /// The sizeof of one element, which must suit `type`.
    pub element_size: u32,
    /// Elements in the field. Default 1.
    pub count: u32,
    /// The type of each element, such as SNW_U8 or SNW_F32.
    pub r#type: u32,
    /// SNW_PRIVATE, SNW_WRAP, SNW_CLAMP, SNW_KIND, SNW_CLOCK, SNW_EITHER_SIGN, SNW_UNPREDICTED, SNW_SPAWN_KEY, SNW_REFERS.
    pub flags: u32,
    /// The width of an integer, or of a float's signed count of steps. Default: all its bits, or 32.
    pub bits: u32,
    /// SNW_LERP_STEP to SNW_LERP_STRAIGHT.
    pub lerp: u32,
    /// Rounds a float to multiples of this, 1e-12 to 1e12. Default: lossless.
    pub step: f64,
    /// A lossless hint that most of a float's values are multiples of this. Default 1.
    pub grid: f64,
    /// Marks a time that runs with the game's: the microseconds in one of its units, such as 1000.
    pub time_unit: u32,
    pub reserved: u32,
    /// The value of `rate` times this is the change per second: 50.0 / 256 for a velocity in 1/256 units a tick at
    /// 50 Hz. 1e-12 to 1e12, of either sign. Default 1.
    pub rate_scale: f64,
    /// Read by clients: how far each predicted element of a number or a quaternion may be from the server's before
    /// that causes a replay. Default: it must be equal.
    pub tolerance: f64,
    /// The value is only these bits of the bytes at `offset`, lowest byte first. Default: all of the element.
    pub mask: u64,
    /// For SNW_BITFIELD: a struct in which only the value's bits are set. It stands for `offset` and `mask`.
    pub bitfield: *const c_void,
    /// With SNW_REFERS: the value that stands for no entity, such as -1.
    pub none: i64,
    /// With SNW_STRUCT: the fields of each struct. They are sent as "name.member", take on this field's SNW_PRIVATE,
    /// SNW_UNPREDICTED and `circle` unless they are private themselves, and hold no list or SNW_STRUCT of their own.
    pub members: *const snw_field,
    pub member_count: u32,
    /// Read by servers: 1 to 8 makes the field private, and sends it also to that circle of snw_server_set_circle.
    pub circle: u32,
    /// Makes an array a list: an integer of `length_size` bytes at this offset says how many items are in use. Only
    /// those are read, sent and written. They do not blend. An item is one element, so make a list of vectors or of
    /// strings with SNW_STRUCT.
    pub length_offset: u32,
    pub length_size: u32,
    /// With either of these the value is behind functions, in place of `offset`. They are hooks, and run only on a
    /// struct that the engine passes in, to a rewind or snw_server_quantize too. A step's states and an event's data
    /// lack the value, so it is not predicted.
    pub get: snw_get_fn,
    pub set: snw_set_fn,
    /// Passed to `get` and `set`. It must outlive every handle made with this field.
    pub user: *mut c_void,
}

/// One struct of the engine's. SNW_TYPE fills it.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct snw_type {
    pub size: u32,
    /// The sizeof of the struct, up to 16 MiB.
    pub struct_size: u32,
    /// 1 to 63 bytes. Server and client match entity types by it.
    pub name: *const c_char,
    /// The fields, which hold at most 16,381 values and 31 KiB. Those of a command fit one datagram.
    pub fields: *const snw_field,
    /// A struct of default values, or NULL for zeros.
    pub defaults: *const c_void,
    pub field_count: u32,
    /// The fewest ticks between two states of one entity, 1 to 255. Default 1. For what the game itself moves only
    /// every n ticks, give n. Entities with blended fields are then drawn and rewound about 1.25 intervals late, so
    /// that they move evenly. It holds back no spawn, removal or teleport, and nothing that is controlled or grouped.
    pub send_interval: u32,
    /// The weight of these entities when a tick exceeds a client's rate, 0.001 to 1000. Default 1.
    pub priority: f64,
}

growable!(snw_field = 160, snw_type = 48);

impl snw_field {
    /// # Safety
    /// Its pointers are as the header says, for a member of a struct of `struct_size` bytes.
    unsafe fn to_field(self, name: &str, struct_size: usize) -> Result<Field> {
        let scalar = self.scalar()?;
        let known = SNW_PRIVATE | SNW_WRAP | SNW_CLAMP | SNW_KIND | SNW_CLOCK | SNW_EITHER_SIGN;
        check_flags("flags", self.flags, known | SNW_UNPREDICTED | SNW_SPAWN_KEY | SNW_REFERS)?;
        check_flags("reserved", self.reserved, 0)?;
        let mut field = Field::new(name, self.offset as usize, scalar, self.count.max(1) as usize);
        field.bits = self.bits;
        field.step = self.step;
        field.grid = self.grid;
        field.time_unit = self.time_unit;
        field.private = self.flags & SNW_PRIVATE != 0 || self.circle != 0;
        field.circle = self.circle;
        field.kind = self.flags & SNW_KIND != 0;
        field.clock = self.flags & SNW_CLOCK != 0;
        field.either_sign = self.flags & SNW_EITHER_SIGN != 0;
        field.unpredicted = self.flags & SNW_UNPREDICTED != 0;
        field.spawn_key = self.flags & SNW_SPAWN_KEY != 0;
        field.tolerance = self.tolerance;
        unless_zero(&mut field.rate_scale, self.rate_scale);
        // SAFETY: `rate` is null or a string that ends with a zero, and it is copied here.
        field.rate = unsafe { optional_text("rate", self.rate) }?.map(Into::into);
        field.lerp =
            Lerp::from_number(self.lerp).ok_or_else(|| error!(Schema, "unknown lerp {}", self.lerp))?;
        field.overflow = match self.flags & (SNW_WRAP | SNW_CLAMP) {
            0 => Overflow::Refuse,
            SNW_WRAP => Overflow::Wrap,
            SNW_CLAMP => Overflow::Clamp,
            _ => return Err(error!(Schema, "it cannot both wrap and clamp")),
        };
        // SAFETY: its `members`, `bitfield` and accessors are as the header says.
        unsafe { self.add_storage(&mut field, struct_size) }?;
        Ok(field)
    }

    fn scalar(&self) -> Result<Scalar> {
        if self.r#type == SNW_STRUCT {
            return Ok(Scalar::Bytes);
        }
        let scalar = Scalar::from_number(self.r#type)
            .ok_or_else(|| error!(Schema, "unknown element type {}", self.r#type))?;
        let given = self.element_size;
        let wanted = scalar.size();
        // The size of what is not plain bytes at an offset is that of its type.
        let is_implied = given == 0
            && (self.mask != 0 || !self.bitfield.is_null() || self.get.is_some() || self.set.is_some());
        ensure!(
            given as usize == wanted || is_implied,
            Schema,
            "its elements have {given} bytes, and those of {scalar:?} have {wanted}"
        );
        Ok(scalar)
    }

    /// # Safety
    /// As for [`snw_field::to_field`].
    unsafe fn add_storage(self, field: &mut Field, struct_size: usize) -> Result<()> {
        field.mask = self.mask;
        field.refers = (self.flags & SNW_REFERS != 0).then_some(self.none);
        field.length = (self.length_size != 0)
            .then_some(ListLength { offset: self.length_offset as usize, size: self.length_size as usize });
        field.accessors = self.accessors();
        ensure!(
            (self.r#type == SNW_STRUCT) == (self.member_count != 0),
            Schema,
            "a field has members if and only if its type is SNW_STRUCT"
        );
        // SAFETY: `bitfield` is null or a whole struct, and `members` has `member_count` fields of an element.
        unsafe {
            if !self.bitfield.is_null() {
                locate_bitfield(bytes("bitfield", self.bitfield, struct_size)?, field)?;
            }
            let members = inputs(self.members, self.member_count as usize)?;
            ensure!(
                members.iter().all(|it| it.member_count == 0),
                Schema,
                "an array of structs holds no other"
            );
            field.item_size = if members.is_empty() { 0 } else { self.element_size as usize };
            for member in members {
                let name = text("a field's name", member.name)?;
                let place = format_args!("member '{}'", name.escape_debug());
                field
                    .members
                    .push(member.to_field(name, field.item_size).map_err(|error| error.within(place))?);
            }
        }
        Ok(())
    }

    fn accessors(&self) -> Option<Accessors> {
        let user = self.user.expose_provenance();
        let mut accessors = None::<Accessors>;
        if let Some(get) = self.get {
            accessors = Some(Accessors::default().with_getter(move |state, value| {
                // SAFETY: the engine's getter takes its own struct, and room for the field's elements.
                let code = unsafe {
                    get(with_exposed_provenance_mut(user), state.as_ptr().cast(), value.as_mut_ptr().cast())
                };
                freeze(value.as_ptr());
                if code == 0 { Ok(()) } else { Err(code) }
            }));
        }
        if let Some(set) = self.set {
            accessors = Some(accessors.unwrap_or_default().with_setter(move |state, value| {
                // SAFETY: the engine's setter takes its own struct, and the field's elements.
                unsafe {
                    set(with_exposed_provenance_mut(user), state.as_mut_ptr().cast(), value.as_ptr().cast())
                };
                freeze(state.as_ptr());
            }));
        }
        accessors
    }
}

/// Gives a field the offset and the mask of the bits that are set in `probe`.
fn locate_bitfield(probe: &[u8], field: &mut Field) -> Result<()> {
    let offset = probe.iter().position(|&byte| byte != 0).unwrap_or(0);
    let (near, far) = probe[offset..].split_at(size_of::<u64>().min(probe.len() - offset));
    let mask = near.iter().rev().fold(0u64, |mask, &byte| mask << 8 | u64::from(byte));
    let is_one_run =
        mask != 0 && mask.leading_zeros() + mask.count_ones() + mask.trailing_zeros() == u64::BITS;
    ensure!(
        is_one_run && far.iter().all(|&byte| byte == 0),
        Schema,
        "its bitfield must be one run of bits within 8 bytes, in a struct that is otherwise zero; declare the table at file scope"
    );
    field.offset = offset;
    field.mask = mask;
    Ok(())
}

impl snw_type {
    /// # Safety
    /// Its pointers are as the header says.
    pub(crate) unsafe fn to_type(self) -> Result<Type> {
        // SAFETY: `name` and each field's strings end with a zero, and `fields` has `field_count` structs.
        // `defaults` has `struct_size` bytes, within which `check_type` has placed every field.
        unsafe {
            let name = text("a type's name", self.name)?;
            let in_type = |error: crate::Error| error.within(format_args!("type '{}'", name.escape_debug()));
            let mut declared = Type::new(name, self.struct_size as usize, Vec::new());
            for field in inputs(self.fields, self.field_count as usize).map_err(in_type)? {
                let field_name = text("a field's name", field.name).map_err(in_type)?;
                let place =
                    format_args!("type '{}', field '{}'", name.escape_debug(), field_name.escape_debug());
                declared
                    .fields
                    .push(field.to_field(field_name, declared.size).map_err(|error| error.within(place))?);
            }
            unless_zero(&mut declared.send_interval, self.send_interval);
            unless_zero(&mut declared.priority, self.priority as f32);
            if !self.defaults.is_null() {
                crate::schema::check_type(&declared)?;
                let given = bytes("defaults", self.defaults, declared.size)?;
                let mut defaults = vec![0; declared.size];
                let lengths = declared.fields.iter().filter_map(|field| field.length.map(ListLength::span));
                for span in declared.fields.iter().map(Field::span).chain(lengths) {
                    defaults[span.clone()].copy_from_slice(&given[span]);
                }
                declared.defaults = Some(defaults);
            }
            Ok(declared)
        }
    }
}

/// # Safety
/// `types` is null or has `count` structs, whose pointers are as the header says.
pub(super) unsafe fn entity_types(types: *const snw_type, count: u32) -> Result<Vec<Type>> {
    // SAFETY: `types` is null or has `count` structs, each with a live name, field table and defaults.
    unsafe { inputs(types, count as usize)?.into_iter().map(|declared| declared.to_type()).collect() }
}

/// # Safety
/// `command` is null or a struct whose pointers are as the header says.
pub(super) unsafe fn command_type(command: *const snw_type) -> Result<Option<Type>> {
    // SAFETY: `command` is not null here, so it is a struct with a live name, field table and defaults.
    (!command.is_null()).then(|| unsafe { input(command)?.to_type() }).transpose()
}
