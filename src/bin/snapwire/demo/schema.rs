//! Quake 3's structs, as its engine would declare them to snapwire.

use snapwire::classic::{Snapshot, Tables, number_of};
use snapwire::{Field, Lerp, Micros, Type};

/// No entity has this number, since it ends their list.
pub const PLAYER_ENTITY: u32 = 1023;
const ENTITY_SIZE: usize = 208;

pub fn types() -> Vec<Type> {
    let tables = Tables::default();
    [tables.entity, tables.player].map(declare).into()
}

pub fn type_of(entity: u32) -> usize {
    usize::from(entity == PLAYER_ENTITY)
}

pub fn time(snapshot: &Snapshot) -> Micros {
    Micros::from(snapshot.time) * 1000
}

/// Each entity and its struct, in rising order.
pub fn states(snapshot: &Snapshot) -> impl Iterator<Item = (u32, &[u8])> {
    let entities = snapshot.entities.chunks_exact(ENTITY_SIZE).map(|state| (number_of(state), state));
    entities.chain([(PLAYER_ENTITY, &snapshot.player[..])])
}

/// Joins the elements that Quake 3 lists one by one into arrays.
fn declare(mut listed: Type) -> Type {
    listed.fields.sort_by_key(|field| field.offset);
    let mut fields = Vec::<Field>::new();
    for field in &listed.fields {
        let name = field.name.split('[').next().unwrap_or_default();
        match fields.last_mut() {
            Some(array) if array.name == name => array.count += 1,
            _ => fields.push(field.clone().with(|field| field.name = name.into())),
        }
    }
    for field in fields.iter_mut() {
        hint(&listed.name, field);
    }
    Type::new(&listed.name, listed.size, fields)
}

/// None of these loses a bit.
fn hint(type_name: &str, field: &mut Field) {
    match (type_name, field.name.as_str()) {
        ("entity", "pos.trBase") => {
            field.rate = Some("pos.trDelta".into());
            field.lerp = Lerp::Linear;
        }
        ("player", "origin") => {
            field.rate = Some("velocity".into());
            field.lerp = Lerp::Linear;
        }
        (_, "apos.trBase") => field.lerp = Lerp::Degrees,
        (_, "viewangles") => {
            field.grid = 360.0 / 65536.0;
            field.lerp = Lerp::Degrees;
        }
        (_, "pos.trTime" | "commandTime") => field.time_unit = 1000,
        (_, "eType") => field.kind = true,
        _ => {}
    }
}
