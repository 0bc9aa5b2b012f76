// The smallest game with a private field, two types and a command to predict.
#ifndef GAME_H
#define GAME_H

#include "rig.h"

typedef struct { int32_t x, ammo; } pawn;
typedef struct { uint8_t cargo[400]; } crate;
typedef struct { int32_t dx; } input;
enum { PAWN, CRATE };

static const snw_field pawn_fields[] = {SNW_FIELD(pawn, x, SNW_I32, .bits = 16),
                                        SNW_FIELD(pawn, ammo, SNW_I32, .flags = SNW_PRIVATE)};
static const snw_field crate_fields[] = {SNW_ARRAY(crate, cargo, SNW_BYTES)};
static const snw_field input_fields[] = {SNW_FIELD(input, dx, SNW_I32, .bits = 8)};
static const snw_type game_types[] = {SNW_TYPE(pawn, pawn_fields), SNW_TYPE(crate, crate_fields)};
static const snw_type input_type = SNW_TYPE(input, input_fields);

static inline rig *game_start(int clients) {
    rig *r = rig_create(game_types, 2, &input_type);
    while (clients-- > 0) REQUIRE(status_of(rig_join(r, game_types, 2, &input_type)).state == SNW_STATE_PLAYING);
    return r;
}

static inline void set_pawn(rig *r, uint32_t entity, int32_t x, int32_t ammo) {
    pawn state = {x, ammo};
    SERVER(r->server, snw_server_set(r->server, entity, PAWN, &state, sizeof state));
}

// Both members are -1 if the read fails.
static inline pawn read_pawn(snw_client *client, uint32_t entity) {
    pawn state = {-1, -1};
    snw_client_read(client, entity, &state, sizeof state, NULL);
    return state;
}

static inline int32_t move_by(snw_client *client, int32_t dx) {
    input command = {dx};
    return snw_client_command(client, &command, sizeof command, TICK);
}

#endif
