// Teeworlds' net objects as snapwire types. Each is an array of 32-bit integers.
#ifndef TEEWORLDS_TYPES_H
#define TEEWORLDS_TYPES_H

#include "games.h"

enum { MAX_VALUES = 22, TICK_US = 20000, PLAYER_INFO = 11, CHARACTER = 10, FIRST_EVENT = 17 };

typedef struct {
    // Teeworlds' own number for the type.
    uint8_t number;
    const char *name;
    const char *values[MAX_VALUES + 1];
} object_type_t;

static const object_type_t object_types[] = {
    {2, "projectile", {"x", "y", "velx", "vely", "type", "start_tick"}},
    {3, "laser", {"x", "y", "from_x", "from_y", "start_tick"}},
    {4, "pickup", {"x", "y", "type"}},
    {5, "flag", {"x", "y", "team"}},
    {6, "game_data", {"start_tick", "flags", "end_tick"}},
    {7, "team_data", {"red_score", "blue_score"}},
    {8, "flag_data", {"red_carrier", "blue_carrier", "red_drop_tick", "blue_drop_tick"}},
    {CHARACTER, "character",
     {"tick", "x", "y", "velx", "vely", "angle", "direction", "jumped", "hooked_player", "hook_state", "hook_tick",
      "hook_x", "hook_y", "hook_dx", "hook_dy", "health", "armor", "ammo", "weapon", "emote", "attack_tick",
      "triggered_events"}},
    {PLAYER_INFO, "player_info", {"flags", "score", "latency"}},
    {17, "explosion", {"x", "y"}},
    {18, "spawn", {"x", "y"}},
    {19, "hammer_hit", {"x", "y"}},
    {20, "death", {"x", "y", "client"}},
    {21, "sound", {"x", "y", "sound"}},
    {22, "damage", {"x", "y", "client", "angle", "health", "armor", "self"}},
};

enum { OBJECT_TYPES = sizeof object_types / sizeof *object_types, ENTITY_TYPES = 9 };

// A character's health, armor and ammo.
static inline int is_private_value(uint8_t type, uint32_t value) {
    return type == CHARACTER && value >= 15 && value <= 17;
}

static inline void add_hints(uint8_t type, snw_field *field) {
    const char *name = field->name;
    if (!strcmp(name, "tick") || !strcmp(name, "start_tick") || !strcmp(name, "attack_tick")) field->time_unit = TICK_US;
#ifdef SNW_CLOCK
    if (type != CHARACTER) return;
    if (!strcmp(name, "tick")) field->flags |= SNW_CLOCK;
    if (!strcmp(name, "x") || !strcmp(name, "y")) {
        field->rate = *name == 'x' ? "velx" : "vely";
        field->rate_scale = 1e6 / TICK_US / 256;
    }
#else
    (void)type;
#endif
}

typedef struct {
    snw_type types[OBJECT_TYPES];
    snw_field fields[OBJECT_TYPES][MAX_VALUES];
} schema_t;

static inline void describe_types(schema_t *schema, int hinted) {
    for (uint32_t index = 0; index < OBJECT_TYPES; index++) {
        const object_type_t *object = &object_types[index];
        uint32_t count = 0;
        for (; object->values[count]; count++) {
            snw_field *field = &schema->fields[index][count];
            *field = (snw_field){.size = sizeof *field, .name = object->values[count], .offset = 4 * count,
                                 .element_size = 4, .type = SNW_I32,
                                 .flags = is_private_value(object->number, count) ? SNW_PRIVATE : 0};
            if (hinted) add_hints(object->number, field);
        }
        schema->types[index] = (snw_type){.size = sizeof(snw_type), .name = object->name, .struct_size = 4 * count,
                                          .fields = schema->fields[index], .field_count = count};
    }
}

#endif
