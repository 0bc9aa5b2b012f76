// Typed effects: their recipients, their private fields, and the client's own layout.
#include "game.h"

enum { NOTHING = -1, MOST_WAITING = 16384 };

// Sends a pawn as an effect, and gives the ammo that each client got with it.
static void expect_ammo(rig *r, const snw_reach *reach, int32_t first, int32_t second) {
    const pawn sent = {12, 34};
    const int32_t expected[] = {first, second};
    int32_t ammo[] = {NOTHING, NOTHING};
    uint64_t tick = status_of(r->clients[0]).tick + 1;
    snw_event event = SNW_INIT(snw_event);
    EQUAL(snw_server_send_effect(r->server, PAWN, &sent, sizeof sent, reach), SNW_OK);
    for (int round = 0; round < 5; round++) {
        rig_deliver(r);
        for (uint32_t i = 0; i < r->count; i++)
            while (CLIENT(r->clients[i], snw_client_poll(r->clients[i], &event))) {
                const pawn *got = event.data;
                REQUIRE(event.kind == SNW_EVENT_EFFECT && event.length == sizeof *got);
                EXPECT(event.type == PAWN && event.tick == tick && event.entity == SNW_NONE);
                EXPECT(got->x == sent.x && ammo[i] == NOTHING);
                ammo[i] = got->ammo;
            }
    }
    for (uint32_t i = 0; i < r->count; i++) EQUAL(ammo[i], expected[i]);
}

static void the_reach_picks_the_clients(void) {
    rig *r = game_start(2);
    const float here[3] = {0}, there[3] = {500};
    const snw_viewpoint viewpoints[] = {{.size = sizeof(snw_viewpoint), .position = here},
                                        {.size = sizeof(snw_viewpoint), .position = there}};
    set_pawn(r, 3, 0, 0);
    SERVER(r->server, snw_server_set_controller(r->server, 3, r->ids[1]));
    for (int i = 0; i < 2; i++) SERVER(r->server, snw_server_set_viewpoints(r->server, r->ids[i], &viewpoints[i], 1));
    rig_run(r, 5);
    const uint32_t size = sizeof(snw_reach);
    expect_ammo(r, NULL, 0, 0);
    expect_ammo(r, &(snw_reach){.size = size, .flags = SNW_TO_VIEWERS, .entity = 3}, 0, 34);
    expect_ammo(r, &(snw_reach){.size = size, .position = there, .range = 100}, NOTHING, 0);
    expect_ammo(r, &(snw_reach){.size = size, .clients = r->ids, .client_count = 1}, NOTHING, 0);
    expect_ammo(r, &(snw_reach){.size = size, .audience = SNW_AUDIENCE_ONLY}, NOTHING, NOTHING);
    expect_ammo(r, &(snw_reach){.size = size, .flags = SNW_WITH_PRIVATE, .audience = SNW_AUDIENCE_ONLY,
                                .clients = r->ids, .client_count = 1}, 34, NOTHING);
    rig_destroy(r);
}

static void an_effect_has_the_clients_layout(void) {
    typedef struct { int64_t unsent; int16_t x; } slim;
    const snw_field fields[] = {SNW_FIELD(slim, unsent, SNW_I64), SNW_FIELD(slim, x, SNW_I16)};
    const slim defaults = {77, 0};
    const snw_type type = SNW_TYPE_WITH(slim, fields, .name = "pawn", .defaults = &defaults);
    rig *r = game_start(0);
    snw_client *client = rig_join(r, &type, 1, NULL);
    const crate unknown = {{1}};
    const pawn known = {-5, 9};
    EQUAL(snw_server_send_effect(r->server, CRATE, &unknown, sizeof unknown, NULL), SNW_OK);
    EQUAL(snw_server_send_effect(r->server, PAWN, &known, sizeof known, NULL), SNW_OK);
    rig_deliver(r);
    snw_event event = SNW_INIT(snw_event);
    REQUIRE(snw_client_poll(client, &event) == 1 && event.kind == SNW_EVENT_EFFECT && event.length == sizeof(slim));
    EQUAL(((const slim *)event.data)->x, -5);
    EQUAL(((const slim *)event.data)->unsent, 77);
    EQUAL(snw_client_poll(client, &event), 0);
    rig_destroy(r);
}

static int32_t send_with(rig *r, snw_reach reach) {
    const pawn state = {0, 0};
    reach.size = sizeof reach;
    return snw_server_send_effect(r->server, PAWN, &state, sizeof state, &reach);
}

static void misuse_sends_nothing(void) {
    rig *r = game_start(1);
    const float here[3] = {0};
    const snw_client_id stranger = r->ids[0] + 1;
    const pawn wide = {1 << 20, 0};
    EQUAL(snw_server_send_effect(NULL, PAWN, &wide, sizeof wide, NULL), SNW_ERROR_ARGUMENT);
    EQUAL(snw_server_send_effect(r->server, PAWN, NULL, sizeof wide, NULL), SNW_ERROR_ARGUMENT);
    EQUAL(snw_server_send_effect(r->server, PAWN, &wide, sizeof wide - 1, NULL), SNW_ERROR_ARGUMENT);
    EQUAL(snw_server_send_effect(r->server, 2, &wide, sizeof wide, NULL), SNW_ERROR_ARGUMENT);
    EQUAL(snw_server_send_effect(r->server, PAWN, &wide, sizeof wide, NULL), SNW_ERROR_VALUE);
    EQUAL(send_with(r, (snw_reach){.flags = 4}), SNW_ERROR_ARGUMENT);
    EQUAL(send_with(r, (snw_reach){.audience = 2}), SNW_ERROR_ARGUMENT);
    EQUAL(send_with(r, (snw_reach){.client_count = 1}), SNW_ERROR_ARGUMENT);
    EQUAL(send_with(r, (snw_reach){.position = here, .range = -1}), SNW_ERROR_ARGUMENT);
    EQUAL(send_with(r, (snw_reach){.position = here, .range = 1, .flags = SNW_TO_VIEWERS}), SNW_ERROR_ARGUMENT);
    EQUAL(send_with(r, (snw_reach){.flags = SNW_TO_VIEWERS}), SNW_ERROR_NOT_FOUND);
    EQUAL(send_with(r, (snw_reach){.clients = &stranger, .client_count = 1}), SNW_ERROR_NOT_FOUND);
    for (int i = 0; i < MOST_WAITING; i++) REQUIRE(send_with(r, (snw_reach){.audience = SNW_AUDIENCE_ONLY}) == SNW_OK);
    EQUAL(snw_server_send_effect(r->server, PAWN, &(pawn){0, 0}, sizeof(pawn), NULL), SNW_ERROR_FULL);
    rig_run(r, 5);
    EQUAL(log_count(&r->logs[0], SNW_EVENT_EFFECT, SNW_NONE), 0);
    rig_destroy(r);
}

int main(void) {
    the_reach_picks_the_clients();
    an_effect_has_the_clients_layout();
    misuse_sends_nothing();
    return finish("effects");
}
