// The structs of a recorded id Tech 3 match, registered as that engine would register them.
#ifndef STATES_H
#define STATES_H

#include "snapwire.h"

typedef struct {
    uint32_t trType;
    int32_t trTime, trDuration;
    float trBase[3], trDelta[3];
} motion_t;

typedef struct {
    uint32_t number, eType, eFlags;
    motion_t pos, apos;
    int32_t time, time2;
    float origin[3], origin2[3], angles[3], angles2[3];
    uint32_t otherEntityNum, otherEntityNum2, groundEntityNum;
    int32_t constantLight;
    uint32_t loopSound, modelindex, modelindex2, clientNum, frame, solid, event, eventParm, powerups, weapon;
    uint32_t legsAnim, torsoAnim, generic1;
} entity_t;

typedef struct {
    int32_t commandTime;
    uint32_t pm_type, bobCycle, pm_flags;
    int32_t pm_time;
    float origin[3], velocity[3];
    int32_t weaponTime;
    uint32_t gravity, speed, delta_angles[3], groundEntityNum, legsTimer, legsAnim, torsoTimer, torsoAnim, movementDir;
    float grapplePoint[3];
    uint32_t eFlags, eventSequence, events[2], eventParms[2], externalEvent, externalEventParm, unsent;
    uint32_t clientNum, weapon, weaponstate;
    float viewangles[3];
    int32_t viewheight;
    uint32_t damageEvent, damageYaw, damagePitch, damageCount;
    int32_t stats[16], persistant[16], powerups[16], ammo[16];
    uint32_t generic1, loopSound, jumppad_ent, unsent_tail[4];
} player_t;

typedef struct {
    int32_t serverTime;
    uint32_t angles[3], buttons;
    uint8_t weapon;
    int8_t forwardmove, rightmove, upmove;
} command_t;

enum { ENTITY, PLAYER, TYPE_COUNT };

#define E(m, width) SNW_FIELD(entity_t, m, SNW_U32, .bits = width)
static const snw_field entity_fields[] = {
    SNW_ARRAY(entity_t, pos.trBase, SNW_F32, .rate = "pos.trDelta", .lerp = SNW_LERP_LINEAR),
    SNW_ARRAY(entity_t, origin, SNW_F32),
    SNW_ARRAY(entity_t, pos.trDelta, SNW_F32),
    SNW_FIELD(entity_t, pos.trTime, SNW_I32, .time_unit = 1000),
    SNW_FIELD(entity_t, pos.trDuration, SNW_I32),
    SNW_ARRAY(entity_t, apos.trBase, SNW_F32, .lerp = SNW_LERP_DEGREES),
    SNW_ARRAY(entity_t, apos.trDelta, SNW_F32),
    SNW_FIELD(entity_t, apos.trTime, SNW_I32),
    SNW_FIELD(entity_t, apos.trDuration, SNW_I32),
    SNW_FIELD(entity_t, time, SNW_I32),
    SNW_FIELD(entity_t, time2, SNW_I32),
    SNW_ARRAY(entity_t, origin2, SNW_F32),
    SNW_ARRAY(entity_t, angles, SNW_F32),
    SNW_ARRAY(entity_t, angles2, SNW_F32),
    SNW_FIELD(entity_t, constantLight, SNW_I32),
    SNW_FIELD(entity_t, eType, SNW_U32, .bits = 8, .flags = SNW_KIND),
    E(eFlags, 19), E(pos.trType, 8), E(apos.trType, 8), E(otherEntityNum, 10), E(otherEntityNum2, 10),
    E(groundEntityNum, 10), E(loopSound, 8), E(modelindex, 8), E(modelindex2, 8), E(clientNum, 8), E(frame, 16),
    E(solid, 24), E(event, 10), E(eventParm, 8), E(powerups, 16), E(weapon, 8), E(legsAnim, 8), E(torsoAnim, 8),
    E(generic1, 8),
};

#define P(m, width) SNW_FIELD(player_t, m, SNW_U32, .bits = width)
static const snw_field player_fields[] = {
    SNW_ARRAY(player_t, origin, SNW_F32, .rate = "velocity", .lerp = SNW_LERP_LINEAR),
    SNW_ARRAY(player_t, velocity, SNW_F32),
    SNW_ARRAY(player_t, viewangles, SNW_F32, .grid = 360.0 / 65536, .lerp = SNW_LERP_DEGREES),
    SNW_ARRAY(player_t, grapplePoint, SNW_F32),
    SNW_FIELD(player_t, commandTime, SNW_I32, .time_unit = 1000),
    SNW_FIELD(player_t, pm_time, SNW_I32, .bits = 16),
    SNW_FIELD(player_t, weaponTime, SNW_I32, .bits = 16),
    SNW_FIELD(player_t, viewheight, SNW_I32, .bits = 8),
    SNW_ARRAY(player_t, delta_angles, SNW_U32, .bits = 16),
    SNW_ARRAY(player_t, events, SNW_U32, .bits = 8),
    SNW_ARRAY(player_t, eventParms, SNW_U32, .bits = 8),
    SNW_ARRAY(player_t, stats, SNW_I32, .bits = 16),
    SNW_ARRAY(player_t, persistant, SNW_I32, .bits = 16),
    SNW_ARRAY(player_t, powerups, SNW_I32),
    SNW_ARRAY(player_t, ammo, SNW_I32, .bits = 16),
    P(pm_type, 8), P(bobCycle, 8), P(pm_flags, 16), P(gravity, 16), P(speed, 16), P(groundEntityNum, 10),
    P(legsTimer, 8), P(legsAnim, 8), P(torsoTimer, 12), P(torsoAnim, 8), P(movementDir, 4), P(eFlags, 16),
    P(eventSequence, 16), P(externalEvent, 10), P(externalEventParm, 8), P(clientNum, 8), P(weapon, 5),
    P(weaponstate, 4), P(damageEvent, 8), P(damageYaw, 8), P(damagePitch, 8), P(damageCount, 8), P(generic1, 8),
    P(loopSound, 16), P(jumppad_ent, 10),
};

static const snw_field command_fields[] = {
    SNW_FIELD(command_t, serverTime, SNW_I32, .time_unit = 1000),
    SNW_ARRAY(command_t, angles, SNW_U32, .bits = 16),
    SNW_FIELD(command_t, buttons, SNW_U32, .bits = 16),
    SNW_FIELD(command_t, weapon, SNW_U8),
    SNW_FIELD(command_t, forwardmove, SNW_I8),
    SNW_FIELD(command_t, rightmove, SNW_I8),
    SNW_FIELD(command_t, upmove, SNW_I8),
};

#endif
