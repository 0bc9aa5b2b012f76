// An engine's own loop: its tick numbers and rate, immediate mode, its own interpolation, and the server's totals.
#include "game.h"

enum { FIRST_TICK = 1000000 };

static rig *start(uint32_t server_flags) {
    const snw_server_config server = {.size = sizeof server, .flags = server_flags, .types = game_types, .type_count = 2,
                                      .tick_rate = 1e6 / TICK};
    const snw_client_config client = {.size = sizeof client, .flags = SNW_SNAPSHOT_EVENTS, .types = game_types,
                                      .type_count = 2};
    rig *r = calloc(1, sizeof *r);
    REQUIRE(r);
    r->server = create_server(&server);
    r->clients[r->count++] = create_client(&client);
    SERVER(r->server, snw_server_set_tick(r->server, FIRST_TICK));
    rig_run(r, 20);
    r->ids[0] = log_last(&r->server_log, SNW_EVENT_CONNECTED)->client;
    return r;
}

static const snw_event *last_snapshot(rig *r) { return log_last(&r->logs[0], SNW_EVENT_SNAPSHOT); }

static void ticks_have_the_engines_numbers_and_rate(void) {
    rig *r = start(0);
    EQUAL(last_snapshot(r)->tick, FIRST_TICK + 19);
    r->now += 10 * TICK;
    EQUAL(snw_server_set_tick(r->server, FIRST_TICK + 30), SNW_OK);
    rig_run(r, 1);
    EXPECT(last_snapshot(r)->tick == FIRST_TICK + 30 && last_snapshot(r)->time == r->now && !last_snapshot(r)->flags);
    EQUAL(status_of(r->clients[0]).tick, FIRST_TICK + 30);
    EQUAL(snw_server_set_tick_rate(r->server, 40), SNW_OK);
    rig_run(r, 5);
    EQUAL(status_of(r->clients[0]).tick_interval, 25000);
    rig_destroy(r);
}

static void what_is_not_set_is_removed_and_listed_as_changed(void) {
    rig *r = start(SNW_IMMEDIATE);
    snw_client *client = r->clients[0];
    uint32_t listed[4];
    pawn state;
    for (uint32_t entity = 1; entity <= 3; entity++) set_pawn(r, entity, 7, 0);
    rig_run(r, 1);
    const uint64_t tick = last_snapshot(r)->tick;
    set_pawn(r, 1, 7, 0);
    set_pawn(r, 3, 8, 0);
    rig_run(r, 1);

    EXPECT(snw_client_changed(client, tick, listed, 2) == 3 && listed[0] == 1 && listed[1] == 2);
    EXPECT(snw_client_changed(client, tick, listed, 4) == 1 && listed[0] == 3);
    EXPECT(snw_client_changed(client, UINT64_MAX, listed, 4) == 2 && listed[0] == 2 && listed[1] == 3);
    EQUAL(snw_client_changed(client, UINT64_MAX, NULL, 0), 0);
    EQUAL(snw_client_entities_at(client, tick, NULL, 0), 3);
    EXPECT(snw_client_entities_at(client, tick + 1, listed, 4) == 2 && listed[0] == 1 && listed[1] == 3);
    EXPECT(snw_client_read_at(client, 3, tick, &state, sizeof state, NULL) >= 0 && state.x == 7);
    FAILS(snw_client_read_at(client, 2, tick + 1, &state, sizeof state, NULL), NOT_FOUND);
    rig_run(r, 200);
    FAILS(snw_client_entities_at(client, tick, NULL, 0), NOT_FOUND);
    rig_destroy(r);
}

static void a_client_has_what_was_submitted_for_it(void) {
    rig *r = start(SNW_IMMEDIATE);
    pawn state = {.x = 5};
    FAILS(snw_server_submit(r->server, 1, r->ids[0] + 1, PAWN, &state, sizeof state), NOT_FOUND);
    SERVER(r->server, snw_server_submit(r->server, 1, r->ids[0], PAWN, &state, sizeof state));
    rig_run(r, 1);
    state.x = 0;
    EXPECT(snw_client_latest(r->clients[0], 1, &state, sizeof state, NULL) >= 0 && state.x == 5);
    rig_run(r, 1);
    EQUAL(snw_client_entities_at(r->clients[0], last_snapshot(r)->tick, NULL, 0), 0);
    rig_destroy(r);

    r = start(0);
    FAILS(snw_server_submit(r->server, 1, r->ids[0], PAWN, &state, sizeof state), STATE);
    rig_destroy(r);
}

static void a_snapshot_tells_of_deferred_entities(void) {
    static crate boxes[50];
    rig *r = start(0);
    int deferred = 0;
    random_fill(boxes, sizeof boxes);
    SERVER(r->server, snw_server_set_rate(r->server, r->ids[0], 10000, 0));
    SERVER(r->server, snw_server_set_many(r->server, NULL, 0, COUNT(boxes), CRATE, boxes, sizeof boxes[0]));
    for (int i = 0; i < 20; i++) {
        rig_run(r, 1);
        deferred += last_snapshot(r)->flags == SNW_DEFERRED;
    }
    EXPECT(deferred > 0);
    rig_destroy(r);
}

static void totals_keep_the_clients_that_left(void) {
    snw_totals before = SNW_INIT(snw_totals), after = SNW_INIT(snw_totals);
    rig *r = game_start(2);
    set_pawn(r, 0, 1, 0);
    rig_run(r, 1);
    EQUAL(snw_server_totals(r->server, &before), SNW_OK);
    EXPECT(before.clients == 2 && before.joins == 2 && before.entities == 1 && before.commits == 41);
    EQUAL(before.bytes_sent, server_stats(r->server, r->ids[0]).bytes_sent + server_stats(r->server, r->ids[1]).bytes_sent);
    SERVER(r->server, snw_server_kick(r->server, r->ids[0], NULL));
    rig_run(r, 2);
    EQUAL(snw_server_totals(r->server, &after), SNW_OK);
    EXPECT(after.clients == 1 && after.joins == 2 && after.bytes_sent > before.bytes_sent);
    rig_destroy(r);
}

int main(void) {
    ticks_have_the_engines_numbers_and_rate();
    what_is_not_set_is_removed_and_listed_as_changed();
    a_client_has_what_was_submitted_for_it();
    a_snapshot_tells_of_deferred_entities();
    totals_keep_the_clients_that_left();
    return finish("engine_loop");
}
