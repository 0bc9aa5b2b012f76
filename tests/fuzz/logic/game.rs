//! Types that use every scalar and hint, and states for them.

use snapwire::{Field, Lerp, ListLength, Overflow, Scalar, Type};

/// The size of every struct.
pub const SIZE: usize = 256;
const ITEM_COUNT_AT: usize = SIZE - 1;

fn packed(name: &str, mut fields: Vec<Field>) -> Type {
    let mut end = 0usize;
    for field in &mut fields {
        field.offset = end.next_multiple_of(field.scalar.size());
        end = field.span().end;
    }
    Type::new(name, SIZE, fields)
}

fn field(name: &str, scalar: Scalar, count: usize, hints: impl FnOnce(&mut Field)) -> Field {
    Field::new(name, 0, scalar, count).with(hints)
}

pub fn types() -> Vec<Type> {
    use {Overflow::*, Scalar::*};
    let rate = |name: &str| Some(name.into());
    let everything = vec![
        field("at", F32, 3, |f| (f.lerp, f.rate) = (Lerp::Linear, rate("v"))),
        field("v", F32, 3, |f| (f.lerp, f.rate, f.grid) = (Lerp::Straight, rate("a"), 0.25)),
        field("a", F32, 3, |f| (f.step, f.bits, f.overflow) = (0.125, 12, Clamp)),
        field("kind", U8, 1, |f| (f.kind, f.bits, f.overflow) = (true, 2, Wrap)),
        field("i8", I8, 2, |f| (f.bits, f.overflow, f.unpredicted) = (5, Clamp, true)),
        field("turn", U16, 1, |f| (f.lerp, f.rate) = (Lerp::Wrapped, rate("spin"))),
        field("spin", I16, 1, |f| f.lerp = Lerp::Degrees),
        field("ammo", U32, 5, |f| f.private = true),
        field("team", U8, 1, |f| (f.private, f.circle) = (true, 1)),
        field("shot", U16, 1, |f| f.spawn_key = true),
        field("ms", I32, 1, |f| f.time_unit = 1000),
        field("u64", U64, 1, |f| (f.lerp, f.rate) = (Lerp::Linear, rate("far"))),
        field("us", I64, 1, |f| (f.time_unit, f.lerp) = (1, Lerp::Linear)),
        field("on", Bool, 3, |_| ()),
        field("yaw", F32, 1, |f| f.lerp = Lerp::Degrees),
        field("s", F32, 1, |f| f.time_unit = 1_000_000),
        field("far", F64, 1, |f| f.lerp = Lerp::Radians),
        field("fine", F64, 1, |f| (f.step, f.overflow, f.rate) = (0.01, Wrap, rate("spin"))),
        field("q", Quat, 4, |_| ()),
        field("qs", Quat, 4, |f| (f.step, f.bits, f.overflow, f.either_sign) = (0.001, 11, Clamp, true)),
        field("name", String, 12, |f| f.overflow = Clamp),
        field("blob", Bytes, 7, |f| f.lerp = Lerp::Step),
    ];
    let adapted = vec![
        field("at", F32, 2, |f| (f.lerp, f.tolerance) = (Lerp::Linear, 0.5)),
        field("cell", I16, 1, |f| (f.rate, f.rate_scale) = (rate("drift"), 0.25)),
        field("drift", I16, 1, |_| ()),
        field("as_of", U32, 1, |f| (f.time_unit, f.clock) = (1000, true)),
        Field::structs("slots", 0, 2, 3, vec![Field::new("id", 0, U8, 1), Field::new("count", 1, I8, 1)]),
        field("flags", I8, 1, |f| f.mask = 0x74),
        field("items", U16, 5, |f| f.length = Some(ListLength::new(ITEM_COUNT_AT, 1))),
        field("other", U8, 2, |f| f.refers = Some(0)),
    ];
    let mut prop = packed("prop", adapted);
    prop.send_interval = 2;
    prop.priority = 0.5;
    prop.defaults = Some(state(&prop, 3));
    vec![packed("all", everything), prop]
}

pub fn command_type() -> Type {
    let fields = vec![
        field("push", Scalar::I8, 2, |_| ()),
        field("aim", Scalar::F32, 2, |_| ()),
        field("ms", Scalar::I32, 1, |f| f.time_unit = 1000),
        field("say", Scalar::String, 5, |f| f.overflow = Overflow::Clamp),
    ];
    packed("input", fields)
}

/// A state that fits `declared`. As `phase` counts up, some fields change often and others seldom.
pub fn state(declared: &Type, phase: u32) -> Vec<u8> {
    let mut state = vec![0; declared.size];
    for (field, index) in declared.fields.iter().zip(0u32..) {
        let size = field.scalar.size();
        for (place, element) in state[field.offset..].chunks_exact_mut(size).zip(0..field.count as u32) {
            let value = phase / (1 + index % 4) * (1 + element + index);
            let bits = match field.scalar {
                Scalar::F32 | Scalar::Quat => (value as f32 * 0.37).to_bits().into(),
                Scalar::F64 => (f64::from(value) * 0.37).to_bits(),
                _ => u64::from(value),
            };
            place.copy_from_slice(&bits.to_le_bytes()[..size]);
        }
    }
    state[ITEM_COUNT_AT] = (phase % 6) as u8;
    state
}
