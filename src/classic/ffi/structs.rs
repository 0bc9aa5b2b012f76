//! Quake 3's own structs.

/// Quake 3's trajectory, as the preset tables lay it out, under the names that its engines use. It never
/// grows.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct snw_q3_trajectory {
    pub trType: i32,
    pub trTime: i32,
    pub trDuration: i32,
    pub trBase: [f32; 3],
    pub trDelta: [f32; 3],
}

/// Quake 3's entity, as the preset tables lay it out, under the names that its engines use. It never grows.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct snw_q3_entity {
    pub number: i32,
    pub eType: i32,
    pub eFlags: i32,
    pub pos: snw_q3_trajectory,
    pub apos: snw_q3_trajectory,
    pub time: i32,
    pub time2: i32,
    pub origin: [f32; 3],
    pub origin2: [f32; 3],
    pub angles: [f32; 3],
    pub angles2: [f32; 3],
    pub otherEntityNum: i32,
    pub otherEntityNum2: i32,
    pub groundEntityNum: i32,
    pub constantLight: i32,
    pub loopSound: i32,
    pub modelindex: i32,
    pub modelindex2: i32,
    pub clientNum: i32,
    pub frame: i32,
    pub solid: i32,
    pub event: i32,
    pub eventParm: i32,
    pub powerups: i32,
    pub weapon: i32,
    pub legsAnim: i32,
    pub torsoAnim: i32,
    pub generic1: i32,
}

/// Quake 3's player, as the preset tables lay it out, under the names that its engines use. The members named
/// `unsent` do not travel. It never grows.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct snw_q3_player {
    pub commandTime: i32,
    pub pm_type: i32,
    pub bobCycle: i32,
    pub pm_flags: i32,
    pub pm_time: i32,
    pub origin: [f32; 3],
    pub velocity: [f32; 3],
    pub weaponTime: i32,
    pub gravity: i32,
    pub speed: i32,
    pub delta_angles: [i32; 3],
    pub groundEntityNum: i32,
    pub legsTimer: i32,
    pub legsAnim: i32,
    pub torsoTimer: i32,
    pub torsoAnim: i32,
    pub movementDir: i32,
    pub grapplePoint: [f32; 3],
    pub eFlags: i32,
    pub eventSequence: i32,
    pub events: [i32; 2],
    pub eventParms: [i32; 2],
    pub externalEvent: i32,
    pub externalEventParm: i32,
    pub unsent1: i32,
    pub clientNum: i32,
    pub weapon: i32,
    pub weaponstate: i32,
    pub viewangles: [f32; 3],
    pub viewheight: i32,
    pub damageEvent: i32,
    pub damageYaw: i32,
    pub damagePitch: i32,
    pub damageCount: i32,
    pub stats: [i32; 16],
    pub persistant: [i32; 16],
    pub powerups: [i32; 16],
    pub ammo: [i32; 16],
    pub generic1: i32,
    pub loopSound: i32,
    pub jumppad_ent: i32,
    pub unsent2: [i32; 4],
}

/// Quake 3's user command, as the preset tables lay it out, under the names that its engines use. Its angles
/// are in 1/65,536 of a turn. It never grows.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct snw_q3_command {
    pub serverTime: i32,
    pub angles: [i32; 3],
    pub buttons: i32,
    pub weapon: u8,
    pub forwardmove: i8,
    pub rightmove: i8,
    pub upmove: i8,
}

static_assertions::assert_eq_size!(snw_q3_entity, [u8; 208]);
static_assertions::assert_eq_size!(snw_q3_player, [u8; 468]);
static_assertions::assert_eq_size!(snw_q3_command, [u8; 24]);
