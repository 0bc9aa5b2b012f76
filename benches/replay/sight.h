// Tells the library where a frame's entities and viewers are, as an id Tech 3 server would.
#ifndef SIGHT_H
#define SIGHT_H

#include "snapwire_classic.h"
#include "truth.h"

static inline int is_for(const record_t *record, uint32_t client) {
    if (record->entity.number == client) return 0;
    if (record->flags & ONLY_CLIENT && (uint32_t)record->client != client) return 0;
    if (record->flags & NOT_CLIENT && (uint32_t)record->client == client) return 0;
    return !(record->flags & CLIENT_MASK) || (client < 32 && (uint32_t)record->client >> client & 1);
}

// With no map, only the position is given, which weights the entity when the rate is short.
static inline void place_entity(snw_server *server, snw_bsp *bsp, uint32_t entity, const record_t *record) {
    float centre[3];
    for (int axis = 0; axis < 3; axis++) centre[axis] = (record->min[axis] + record->max[axis]) / 2;
    snw_place place = {.size = sizeof place, .position = centre};
    snw_viewpoint camera = {.size = sizeof camera, .position = record->entity.origin2};
    if (bsp) {
        REQUIRE(snw_bsp_touch(bsp, record->min, record->max, &place) == SNW_OK);
        place.flags = record->flags & TO_EVERYONE ? SNW_EVERYWHERE : 0;
    }
    if (bsp && (record->flags & (PORTAL | TO_EVERYONE)) == PORTAL) {
        REQUIRE(snw_bsp_locate(bsp, &camera) == SNW_OK);
        place.portal = &camera;
        place.position = record->entity.origin;
        place.portal_range = (float)record->entity.generic1;
    }
    SERVER(server, snw_server_set_place(server, entity, &place));
}

static inline void set_audience(snw_server *server, const snw_client_id *ids, const frame_t *frame, const record_t *record) {
    snw_client_id barred[TRACE_VIEWS];
    size_t count = 0;
    for (uint32_t view = 0; view < frame->view_count; view++)
        if (!is_for(record, frame->views[view].player.clientNum)) barred[count++] = ids[view];
    SERVER(server, snw_server_set_audience(server, frame->view_count + record->entity.number, SNW_AUDIENCE_EXCEPT, barred, count));
}

static inline void describe_frame(snw_server *server, snw_bsp *bsp, const snw_client_id *ids, const frame_t *frame) {
    for (const record_t *record = frame->records; record != frame->records + frame->record_count; record++) {
        place_entity(server, bsp, frame->view_count + record->entity.number, record);
        if (bsp) set_audience(server, ids, frame, record);
    }
    for (uint32_t view = 0; view < frame->view_count; view++) {
        const player_t *player = &frame->views[view].player;
        float eye[3] = {player->origin[0], player->origin[1], player->origin[2] + (float)player->viewheight};
        snw_viewpoint viewpoint = {.size = sizeof viewpoint, .position = eye};
        if (bsp) REQUIRE(snw_bsp_locate(bsp, &viewpoint) == SNW_OK);
        SERVER(server, snw_server_set_viewpoints(server, ids[view], &viewpoint, 1));
    }
}

static inline void set_doors(snw_server *server, const frame_t *frame, uint32_t open) {
    for (uint32_t door = 0; door < frame->door_count; door++)
        SERVER(server, snw_server_set_door(server, frame->doors[2 * door], frame->doors[2 * door + 1], open));
}

static inline snw_bsp *load_map(const char *path) {
    size_t length;
    uint8_t *bytes = read_file(path, &length);
snw_bsp *bsp;
    snw_error error;
    if (snw_bsp_create(bytes, length, &bsp, &error) < 0) fail(path, 0, error.message);
    free(bytes);
    return bsp;
}

#endif
