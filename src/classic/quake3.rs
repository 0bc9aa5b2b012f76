//! Quake 3's own tables, in wire order.

use super::tables::Tables;
use crate::Scalar::{self, F32, I8, I32, U8, U32};
use crate::{Field, Type};

struct FieldRow {
    name: &'static str,
    offset: u16,
    scalar: Scalar,
    bits: u8,
}

const fn row(name: &'static str, offset: u16, scalar: Scalar, bits: u8) -> FieldRow {
    FieldRow { name, offset, scalar, bits }
}

const ENTITY: [FieldRow; 51] = [
    row("pos.trTime", 16, I32, 32),
    row("pos.trBase[0]", 24, F32, 0),
    row("pos.trBase[1]", 28, F32, 0),
    row("pos.trDelta[0]", 36, F32, 0),
    row("pos.trDelta[1]", 40, F32, 0),
    row("pos.trBase[2]", 32, F32, 0),
    row("apos.trBase[1]", 64, F32, 0),
    row("pos.trDelta[2]", 44, F32, 0),
    row("apos.trBase[0]", 60, F32, 0),
    row("event", 180, U32, 10),
    row("angles2[1]", 132, F32, 0),
    row("eType", 4, U32, 8),
    row("torsoAnim", 200, U32, 8),
    row("eventParm", 184, U32, 8),
    row("legsAnim", 196, U32, 8),
    row("groundEntityNum", 148, U32, 10),
    row("pos.trType", 12, U32, 8),
    row("eFlags", 8, U32, 19),
    row("otherEntityNum", 140, U32, 10),
    row("weapon", 192, U32, 8),
    row("clientNum", 168, U32, 8),
    row("angles[1]", 120, F32, 0),
    row("pos.trDuration", 20, I32, 32),
    row("apos.trType", 48, U32, 8),
    row("origin[0]", 92, F32, 0),
    row("origin[1]", 96, F32, 0),
    row("origin[2]", 100, F32, 0),
    row("solid", 176, U32, 24),
    row("powerups", 188, U32, 16),
    row("modelindex", 160, U32, 8),
    row("otherEntityNum2", 144, U32, 10),
    row("loopSound", 156, U32, 8),
    row("generic1", 204, U32, 8),
    row("origin2[2]", 112, F32, 0),
    row("origin2[0]", 104, F32, 0),
    row("origin2[1]", 108, F32, 0),
    row("modelindex2", 164, U32, 8),
    row("angles[0]", 116, F32, 0),
    row("time", 84, I32, 32),
    row("apos.trTime", 52, I32, 32),
    row("apos.trDuration", 56, I32, 32),
    row("apos.trBase[2]", 68, F32, 0),
    row("apos.trDelta[0]", 72, F32, 0),
    row("apos.trDelta[1]", 76, F32, 0),
    row("apos.trDelta[2]", 80, F32, 0),
    row("time2", 88, I32, 32),
    row("angles[2]", 124, F32, 0),
    row("angles2[0]", 128, F32, 0),
    row("angles2[2]", 136, F32, 0),
    row("constantLight", 152, I32, 32),
    row("frame", 172, U32, 16),
];

const PLAYER: [FieldRow; 48] = [
    row("commandTime", 0, I32, 32),
    row("origin[0]", 20, F32, 0),
    row("origin[1]", 24, F32, 0),
    row("bobCycle", 8, U32, 8),
    row("velocity[0]", 32, F32, 0),
    row("velocity[1]", 36, F32, 0),
    row("viewangles[1]", 156, F32, 0),
    row("viewangles[0]", 152, F32, 0),
    row("weaponTime", 44, I32, 16),
    row("origin[2]", 28, F32, 0),
    row("velocity[2]", 40, F32, 0),
    row("legsTimer", 72, U32, 8),
    row("pm_time", 16, I32, 16),
    row("eventSequence", 108, U32, 16),
    row("torsoAnim", 84, U32, 8),
    row("movementDir", 88, U32, 4),
    row("events[0]", 112, U32, 8),
    row("legsAnim", 76, U32, 8),
    row("events[1]", 116, U32, 8),
    row("pm_flags", 12, U32, 16),
    row("groundEntityNum", 68, U32, 10),
    row("weaponstate", 148, U32, 4),
    row("eFlags", 104, U32, 16),
    row("externalEvent", 128, U32, 10),
    row("gravity", 48, U32, 16),
    row("speed", 52, U32, 16),
    row("delta_angles[1]", 60, U32, 16),
    row("externalEventParm", 132, U32, 8),
    row("viewheight", 164, I32, 8),
    row("damageEvent", 168, U32, 8),
    row("damageYaw", 172, U32, 8),
    row("damagePitch", 176, U32, 8),
    row("damageCount", 180, U32, 8),
    row("generic1", 440, U32, 8),
    row("pm_type", 4, U32, 8),
    row("delta_angles[0]", 56, U32, 16),
    row("delta_angles[2]", 64, U32, 16),
    row("torsoTimer", 80, U32, 12),
    row("eventParms[0]", 120, U32, 8),
    row("eventParms[1]", 124, U32, 8),
    row("clientNum", 140, U32, 8),
    row("weapon", 144, U32, 5),
    row("viewangles[2]", 160, F32, 0),
    row("grapplePoint[0]", 92, F32, 0),
    row("grapplePoint[1]", 96, F32, 0),
    row("grapplePoint[2]", 100, F32, 0),
    row("jumppad_ent", 448, U32, 10),
    row("loopSound", 444, U32, 16),
];

const PLAYER_ARRAYS: [FieldRow; 4] = [
    row("stats", 184, I32, 16),
    row("persistant", 248, I32, 16),
    row("ammo", 376, I32, 16),
    row("powerups", 312, I32, 32),
];

const COMMAND: [FieldRow; 9] = [
    row("serverTime", 0, I32, 32),
    row("angles[0]", 4, U32, 16),
    row("angles[1]", 8, U32, 16),
    row("angles[2]", 12, U32, 16),
    row("forwardmove", 21, I8, 8),
    row("rightmove", 22, I8, 8),
    row("upmove", 23, I8, 8),
    row("buttons", 16, U32, 16),
    row("weapon", 20, U8, 8),
];

fn fields(rows: &[FieldRow], count: usize) -> Vec<Field> {
    let field = |&FieldRow { name, offset, scalar, bits }: &FieldRow| {
        Field::new(name, offset.into(), scalar, count).with(|field| field.bits = bits.into())
    };
    rows.iter().map(field).collect()
}

impl Default for Tables {
    /// Quake 3's, for protocols 66 to 71.
    fn default() -> Self {
        Self {
            entity: Type::new("entity", 208, fields(&ENTITY, 1)),
            player: Type::new("player", 468, [fields(&PLAYER, 1), fields(&PLAYER_ARRAYS, 16)].concat()),
            command: Type::new("command", 24, fields(&COMMAND, 1)),
            number_bits: 10,
        }
    }
}
