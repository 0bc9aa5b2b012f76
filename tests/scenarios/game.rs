//! The structs of a small game, and a seeded source of choices.

use snapwire::{Field, Lerp, Micros, Scalar, Step, Type};
use std::mem::offset_of;

pub const MS: Micros = 1000;
pub const SECOND: Micros = 1_000_000;
pub const BODY: usize = 0;
pub const CRATE: usize = 1;

/// A struct of numbers with no padding.
pub trait Plain: Copy + Default {
    #[allow(unsafe_code)]
    fn bytes(&self) -> &[u8] {
        // SAFETY: the implementers have no padding.
        unsafe { std::slice::from_raw_parts((&raw const *self).cast(), size_of::<Self>()) }
    }

    #[allow(unsafe_code)]
    fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: the implementers have no padding, and any bytes make one.
        unsafe { std::slice::from_raw_parts_mut((&raw mut *self).cast(), size_of::<Self>()) }
    }

    fn from(bytes: &[u8]) -> Self {
        let mut value = Self::default();
        value.bytes_mut().copy_from_slice(bytes);
        value
    }
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Body {
    pub position: [f32; 2],
    pub velocity: [f32; 2],
    pub yaw: f32,
    pub kind: u32,
    pub value: u32,
    pub secret: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Input {
    pub push: [i32; 2],
    pub serial: u32,
}

impl Plain for Body {}
impl Plain for Input {}

impl Body {
    pub fn at(x: f32) -> Self {
        Self { position: [x, 0.0], ..Self::default() }
    }

    pub fn valued(value: u32) -> Self {
        Self { value, ..Self::default() }
    }

    pub fn apply(&mut self, input: &Input, duration: Micros) {
        for axis in 0..2 {
            self.velocity[axis] = input.push[axis] as f32;
            self.position[axis] += self.velocity[axis] * duration as f32 / 1e6;
        }
    }
}

/// `BODY` has every field; `CRATE` is the same struct with no rate and nothing private.
pub fn types() -> Vec<Type> {
    let field = |name, offset, scalar| Field::new(name, offset, scalar, 1);
    let position = Field::new("position", offset_of!(Body, position), Scalar::F32, 2)
        .with(|field| field.lerp = Lerp::Linear);
    let common = [
        Field::new("velocity", offset_of!(Body, velocity), Scalar::F32, 2),
        field("yaw", offset_of!(Body, yaw), Scalar::F32).with(|field| field.lerp = Lerp::Degrees),
        field("kind", offset_of!(Body, kind), Scalar::U32).with(|field| (field.kind, field.bits) = (true, 4)),
        field("value", offset_of!(Body, value), Scalar::U32),
    ];
    let own = [
        position.clone().with(|field| field.rate = Some("velocity".into())),
        field("secret", offset_of!(Body, secret), Scalar::U32).with(|field| field.private = true),
    ];
    vec![
        Type::new("body", size_of::<Body>(), [&common[..], &own].concat()),
        Type::new("crate", size_of::<Body>(), [&common[..], &[position]].concat()),
    ]
}

pub fn command_type() -> Type {
    let fields = vec![
        Field::new("push", 0, Scalar::I32, 2),
        Field::new("serial", offset_of!(Input, serial), Scalar::U32, 1),
    ];
    Type::new("input", size_of::<Input>(), fields)
}

/// Moves every controlled entity.
pub fn predict(step: &mut Step<'_>) -> Result<(), i32> {
    for subject in step.subjects.iter_mut() {
        let mut body = <Body as Plain>::from(subject.state());
        body.apply(&Plain::from(step.command), step.duration);
        subject.state().copy_from_slice(body.bytes());
    }
    Ok(())
}

pub struct Dice(pub u64);

impl Dice {
    pub fn below(&mut self, limit: u32) -> u32 {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (((self.0 >> 32) * u64::from(limit)) >> 32) as u32
    }

    pub fn one_in(&mut self, odds: u32) -> bool {
        self.below(odds) == 0
    }

    pub fn bytes(&mut self, length: usize) -> Vec<u8> {
        (0..length).map(|_| self.below(256) as u8).collect()
    }
}
