// Who sees what: maps, doors, places, viewpoints, audiences and priorities.
#include "game.h"
#include "snapwire_classic.h"

enum { PAWNS = 3 };

static rig *start(int clients) {
    rig *r = game_start(clients);
    for (uint32_t i = 0; i < PAWNS; i++) set_pawn(r, i, 1, 0);
    return r;
}

// The pawns that a client sees, as bits. The server's forecast must agree with what arrives.
static unsigned seen(rig *r, int who) {
    uint32_t listed[PAWNS];
    unsigned forecast = 0, arrived = 0;
    int count = SERVER(r->server, snw_server_visible(r->server, r->ids[who], listed, PAWNS));
    REQUIRE(count <= PAWNS);
    while (count-- > 0) forecast |= 1u << listed[count];
    rig_run(r, 3);
    for (uint32_t i = 0; i < PAWNS; i++) arrived |= (unsigned)(read_pawn(r->clients[who], i).x == 1) << i;
    EQUAL(arrived, forecast);
    return arrived;
}

static void look(rig *r, int who, snw_viewpoint eye) {
    eye.size = sizeof eye;
    EQUAL(snw_server_set_viewpoints(r->server, r->ids[who], &eye, 1), SNW_OK);
}

static void put(rig *r, uint32_t entity, snw_place place) {
    place.size = sizeof place;
    EQUAL(snw_server_set_place(r->server, entity, &place), SNW_OK);
}

static void clusters_doors_and_portals_decide(void) {
    const uint8_t rows[] = {3, 3, 4};  // clusters 0 and 1 see each other
    const uint32_t numbers[] = {0, 1, 2};
    snw_map map = {.size = sizeof map, .cluster_count = 3, .area_count = 3, .rows = rows};
    snw_viewpoint camera = {.size = sizeof camera, .area = 2, .clusters = &numbers[2], .cluster_count = 1};
    rig *r = start(1);
    EQUAL(snw_server_set_map(r->server, &map), SNW_OK);
    for (uint32_t i = 0; i < PAWNS; i++)
        put(r, i, (snw_place){.clusters = &numbers[i], .cluster_count = 1, .areas = &numbers[i], .area_count = 1});
    EQUAL(seen(r, 0), 7);
    look(r, 0, (snw_viewpoint){.clusters = numbers, .cluster_count = 1});
    EQUAL(seen(r, 0), 1);
    EQUAL(snw_server_set_door(r->server, 0, 1, 1), SNW_OK);
    EQUAL(snw_server_set_door(r->server, 1, 2, 1), SNW_OK);
    EQUAL(seen(r, 0), 3);
    EQUAL(snw_server_set_door(r->server, 1, 0, 0), SNW_OK);
    EQUAL(seen(r, 0), 1);
    put(r, 0, (snw_place){.clusters = numbers, .cluster_count = 1, .portal = &camera});
    EQUAL(seen(r, 0), 5);
    put(r, 1, (snw_place){.flags = SNW_EVERYWHERE, .clusters = numbers});
    EQUAL(seen(r, 0), 7);
    rig_destroy(r);
}

static void a_radius_lets_go_late(void) {
    float at[PAWNS][3] = {{0, 0, 0}, {99, 0, 0}, {0, 0, 105}};
    rig *r = start(1);
    EQUAL(snw_server_set_positions(r->server, NULL, 0, PAWNS, at[0], sizeof at[0]), SNW_OK);
    look(r, 0, (snw_viewpoint){.position = at[0], .radius = 100});
    EQUAL(seen(r, 0), 3);
    EQUAL(snw_server_set_positions(r->server, (uint32_t[]){1}, 0, 1, at[2], sizeof at[0]), SNW_OK);
    EQUAL(seen(r, 0), 3);
    at[1][0] = 111;
    FAILS(snw_server_set_positions(r->server, (uint32_t[]){1, 9}, 0, 2, at[1], sizeof at[0]), NOT_FOUND);
    EQUAL(seen(r, 0), 3);
    EQUAL(snw_server_set_positions(r->server, NULL, 1, 1, at[1], sizeof at[0]), SNW_OK);
    EQUAL(seen(r, 0), 1);
    EQUAL(log_count(&r->logs[0], SNW_EVENT_OUT_OF_VIEW, 1), 1);
    EQUAL(snw_server_set_viewpoints(r->server, r->ids[0], NULL, 0), SNW_OK);
    EQUAL(seen(r, 0), 7);
    rig_destroy(r);
}

static void audiences_limit_entities_and_their_messages(void) {
    rig *r = start(2);
    EQUAL(snw_server_set_audience(r->server, 0, SNW_AUDIENCE_ONLY, r->ids, 1), SNW_OK);
    EQUAL(snw_server_set_audience(r->server, 1, SNW_AUDIENCE_EXCEPT, r->ids, 1), SNW_OK);
    EQUAL(seen(r, 0), 5);
    EQUAL(seen(r, 1), 6);
    EQUAL(snw_server_send_to_viewers(r->server, 1, "step", 4, SNW_UNRELIABLE), SNW_OK);
    rig_run(r, 3);
    for (int who = 0; who < 2; who++) EQUAL(log_count(&r->logs[who], SNW_EVENT_MESSAGE, SNW_NONE), who);
    rig_destroy(r);
}

static void a_near_message_spares_the_far(void) {
    const float here[3] = {0, 0, 0}, far[3] = {0, 101, 0};
    rig *r = start(2);
    look(r, 0, (snw_viewpoint){.position = far});
    look(r, 1, (snw_viewpoint){.position = here});
    EQUAL(snw_server_send_near(r->server, here, 100, "bang", 4, SNW_UNRELIABLE), SNW_OK);
    rig_run(r, 3);
    for (int who = 0; who < 2; who++) EQUAL(log_count(&r->logs[who], SNW_EVENT_MESSAGE, SNW_NONE), who);
    MENTIONS(log_last(&r->logs[1], SNW_EVENT_MESSAGE)->data, "bang");
    rig_destroy(r);
}

static void priority_shares_a_short_rate(void) {
    enum { CRATES = 8, FAVOURITE = 5, PLAIN = 2 };
    int updates[CRATES] = {0};
    uint64_t ticks[CRATES] = {0};
    rig *r = game_start(1);
    EQUAL(snw_server_set_rate(r->server, r->ids[0], 30000, 0), SNW_OK);
    for (int tick = 0; tick < 300; tick++) {
        crate crates[CRATES];
        random_fill(crates, sizeof crates);
        EQUAL(snw_server_set_many(r->server, NULL, 0, CRATES, CRATE, crates, sizeof crates[0]), SNW_OK);
        if (!tick) EQUAL(snw_server_set_priority(r->server, FAVOURITE, r->ids[0], 20), SNW_OK);
        rig_run(r, 1);
        for (uint32_t i = 0; i < CRATES; i++) {
            snw_entity_info info = SNW_INIT(snw_entity_info);
            if (snw_client_latest(r->clients[0], i, NULL, 0, &info) == SNW_OK && info.tick != ticks[i])
                ticks[i] = info.tick, updates[i]++;
        }
    }
    EXPECT(updates[PLAIN] > 0 && updates[FAVOURITE] > 2 * updates[PLAIN]);
    FAILS(snw_server_set_priority(r->server, CRATES, 0, 1), NOT_FOUND);
    rig_destroy(r);
}

// Where each part of the tiny map starts, in 32-bit words.
enum { PLANES = 2 + 2 * 17, NODES = PLANES + 4, LEAVES = NODES + 9, VIS = LEAVES + 2 * 12, WORDS = VIS + 3 };

// Two rooms that cannot see each other: cluster and area 0 where x >= 0, and 1 behind that plane.
static void write_map(uint8_t bytes[4 * WORDS]) {
    const int lumps[][3] = {{2, PLANES, NODES}, {3, NODES, LEAVES}, {4, LEAVES, VIS}, {16, VIS, WORDS}};
    int32_t words[WORDS] = {0x50534249, 46, [PLANES] = 0x3f800000, [NODES + 1] = -1, -2, [LEAVES + 12] = 1, 1,
                            [VIS] = 2, 2, 0x00020001};
    for (size_t i = 0; i < COUNT(lumps); i++) {
        words[2 + 2 * lumps[i][0]] = 4 * lumps[i][1];
        words[3 + 2 * lumps[i][0]] = 4 * (lumps[i][2] - lumps[i][1]);
    }
    for (int i = 0; i < 4 * WORDS; i++) bytes[i] = (uint8_t)((uint32_t)words[i / 4] >> 8 * (i % 4));
}

static void a_bsp_map_feeds_the_rules(void) {
    const float boxes[PAWNS][2][3] = {{{1, 0, 0}, {2, 1, 1}}, {{-2, 0, 0}, {-1, 1, 1}}, {{-1, 0, 0}, {1, 1, 1}}};
    uint8_t bytes[4 * WORDS];
    snw_bsp *bsp;
    snw_error error;
    snw_map map = SNW_INIT(snw_map);
    write_map(bytes);
    FAILS(snw_bsp_create(bytes, sizeof bytes - 1, &bsp, &error), FORMAT);
    MENTIONS(error.message, "vis");
    REQUIRE(snw_bsp_create(bytes, sizeof bytes, &bsp, &error) == SNW_OK);
    EXPECT(snw_bsp_map(bsp, &map) == SNW_OK && map.cluster_count == 2 && map.area_count == 2);
    rig *r = start(1);
    EQUAL(snw_server_set_map(r->server, &map), SNW_OK);
    for (uint32_t i = 0; i < PAWNS; i++) {
        snw_place place = SNW_INIT(snw_place);
        EQUAL(snw_bsp_touch(bsp, boxes[i][0], boxes[i][1], &place), SNW_OK);
        EQUAL(place.cluster_count, i == 2 ? 2 : 1);
        put(r, i, place);
    }
    for (uint32_t room = 0; room < 2; room++) {
        snw_viewpoint eye = {.size = sizeof eye, .position = boxes[room][0]};
        EXPECT(snw_bsp_locate(bsp, &eye) == SNW_OK && eye.area == room && eye.clusters[0] == room);
        look(r, 0, eye);
        EQUAL(seen(r, 0), 4 | 1 << room);
    }
    FAILS(snw_bsp_locate(bsp, &(snw_viewpoint)SNW_INIT(snw_viewpoint)), ARGUMENT);
    EXPECT(snw_bsp_last_error(bsp, &error) == SNW_OK && error.code == SNW_ERROR_ARGUMENT);
    MENTIONS(error.message, "position");
    EQUAL(snw_bsp_destroy(bsp), SNW_OK);
    rig_destroy(r);
}

int main(void) {
    clusters_doors_and_portals_decide();
    a_radius_lets_go_late();
    audiences_limit_entities_and_their_messages();
    a_near_message_spares_the_far();
    priority_shares_a_short_rate();
    a_bsp_map_feeds_the_rules();
    return finish("visibility");
}
