//! A field's value, apart from its struct.

use serde_json::json;
use snapwire::{Field, Scalar};

use crate::terminal::hex;

pub enum Value {
    Bool(bool),
    Integer(i64),
    /// Of a 64-bit field, which a reader of JSON would round if it were a number.
    Wide(i128),
    Single(f32),
    Double(f64),
    Text(String),
    Bytes(Vec<u8>),
    List(Vec<Value>),
}

impl Value {
    pub fn of(field: &Field, state: &[u8]) -> Self {
        let bytes = &state[field.span()];
        match field.scalar {
            Scalar::String => {
                let text = bytes.split(|&byte| byte == 0).next().unwrap_or_default();
                Self::Text(String::from_utf8_lossy(text).into())
            }
            scalar if scalar.is_blob() => Self::Bytes(bytes.into()),
            scalar if field.count == 1 => Self::element(scalar, bytes),
            scalar => Self::List(bytes.chunks(scalar.size()).map(|one| Self::element(scalar, one)).collect()),
        }
    }

    /// One element, by what its type says of itself.
    pub fn element(scalar: Scalar, bytes: &[u8]) -> Self {
        let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        let spare = 64 - 8 * bytes.len();
        let signed = (bits << spare) as i64 >> spare;
        match scalar.size() {
            _ if scalar == Scalar::Bool => Self::Bool(bits != 0),
            4 if scalar.is_float() => Self::Single(f32::from_bits(bits as u32)),
            8 if scalar.is_float() => Self::Double(f64::from_bits(bits)),
            8 if scalar.is_signed() => Self::Wide(signed.into()),
            8 => Self::Wide(bits.into()),
            _ if scalar.is_signed() => Self::Integer(signed),
            _ => Self::Integer(bits as i64),
        }
    }

    /// The nearest `f64` to an integer or a float; NaN for any other value.
    pub fn number(&self) -> f64 {
        match *self {
            Self::Integer(value) => value as f64,
            Self::Wide(value) => value as f64,
            Self::Single(value) => value.into(),
            Self::Double(value) => value,
            Self::Bool(_) | Self::Text(_) | Self::Bytes(_) | Self::List(_) => f64::NAN,
        }
    }

    /// A message or a table value: text if it reads as text.
    pub fn of_data(data: &[u8]) -> Self {
        let is_binary = |character: char| character.is_ascii_control() && !"\t\n\r\x1b".contains(character);
        match std::str::from_utf8(data) {
            Ok(text) if !text.contains(is_binary) => Self::Text(text.into()),
            _ => Self::Bytes(data.into()),
        }
    }

    pub fn json(&self) -> serde_json::Value {
        match self {
            Self::Bool(value) => json!(value),
            Self::Integer(value) => json!(value),
            Self::Wide(value) => json!(value.to_string()),
            // By way of its shortest digits, so that 0.1 is not 0.10000000149011612.
            Self::Single(value) => Self::Double(value.to_string().parse().unwrap_or(f64::NAN)).json(),
            Self::Double(value) if value.is_nan() => json!("NaN"),
            Self::Double(f64::INFINITY) => json!("Infinity"),
            Self::Double(f64::NEG_INFINITY) => json!("-Infinity"),
            Self::Double(value) => json!(value),
            Self::Text(text) => json!(text),
            Self::Bytes(bytes) => json!(hex(bytes)),
            Self::List(values) => values.iter().map(Self::json).collect(),
        }
    }
}

impl std::fmt::Display for Value {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Text(text) => write!(f, "{text:?}"),
            Self::Bytes(bytes) => write!(f, "0x{}", hex(bytes)),
            Self::List(values) => {
                write!(f, "[{}]", values.iter().map(Self::to_string).collect::<Vec<_>>().join(", "))
            }
            number => match number.json() {
                serde_json::Value::String(text) => f.write_str(&text),
                plain => write!(f, "{plain}"),
            },
        }
    }
}
