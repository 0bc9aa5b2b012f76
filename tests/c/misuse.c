// Each mistake gives an error or a counted drop, and the session goes on. NULL is in null_pointers.c.
#include <math.h>

#include "game.h"

#define BAD(call) FAILS(call, ARGUMENT)

static void stale_ids_do_not_name_the_slots_next_client(rig *r) {
    snw_stats stats = SNW_INIT(snw_stats);
    snw_client_id stale = r->ids[0];
    snw_address address;
    EQUAL(snw_server_kick(r->server, stale, NULL), SNW_OK);
    rig_run(r, 100);
    FAILS(move_by(r->clients[0], 1), STATE);
    FAILS(snw_client_send(r->clients[0], "x", 1, 0), STATE);
    snw_client_destroy(r->clients[--r->count]);
    EQUAL(status_of(rig_join(r, game_types, 2, &input_type)).slot, 0);
    FAILS(snw_server_send(r->server, stale, "x", 1, 0), NOT_FOUND);
    FAILS(snw_server_kick(r->server, stale, NULL), NOT_FOUND);
    FAILS(snw_server_kick(r->server, UINT64_MAX, NULL), NOT_FOUND);
    FAILS(snw_server_stats(r->server, stale, &stats), NOT_FOUND);
    FAILS(snw_server_address(r->server, stale, &address), NOT_FOUND);
    FAILS(snw_server_set_controller(r->server, 0, stale), NOT_FOUND);
    FAILS(snw_server_set_view(r->server, 0, stale, SNW_VIEW_HIDDEN), NOT_FOUND);
    FAILS(snw_server_set_for(r->server, 0, stale, &(pawn){0}, sizeof(pawn)), NOT_FOUND);
    FAILS(snw_server_set_circle(r->server, 0, 1, &stale, 1), NOT_FOUND);
    FAILS(snw_server_set_visible(r->server, stale, NULL, 0), NOT_FOUND);
    FAILS(snw_server_set_visible_bits(r->server, stale, "", 1), NOT_FOUND);
}

static void wrong_sizes_and_numbers_are_refused(rig *r) {
    static const char large[65537];
    const uint32_t beyond = 1024;
    uint32_t listed;
    snw_address too_long = {32, {0}};
    pawn state = {9, 9};
    input command = {1};
    BAD(snw_server_set(r->server, 0, PAWN, &state, sizeof state - 1));
    BAD(snw_server_set(r->server, 0, 2, &state, sizeof state));
    BAD(snw_server_quantize(r->server, PAWN, &state, sizeof state - 1));
    BAD(snw_server_set_many(r->server, NULL, 0, 2, PAWN, &state, 1));
    BAD(snw_server_set_many(r->server, NULL, 0, 3, PAWN, &state, SIZE_MAX / 2 + 1));
    BAD(snw_server_receive(r->server, &too_long, "x", 1));
    FAILS(snw_server_set(r->server, beyond, PAWN, &state, sizeof state), LIMIT);
    FAILS(snw_server_set_visible(r->server, r->ids[0], &beyond, 1), LIMIT);
    FAILS(snw_server_send(r->server, r->ids[0], large, sizeof large, 0), LIMIT);
    FAILS(snw_client_send(r->clients[0], large, 1151, SNW_UNRELIABLE), LIMIT);
    FAILS(snw_client_read(r->clients[0], 0, &state, sizeof state - 1, NULL), BUFFER);
    FAILS(snw_client_read(r->clients[0], SNW_NONE, &state, sizeof state, NULL), NOT_FOUND);
    FAILS(snw_client_read_at(r->clients[0], 0, status_of(r->clients[0]).tick, &state, 1, NULL), BUFFER);
    FAILS(snw_server_rewind_many(r->server, PAWN, r->now, NULL, 0, &listed, &state, sizeof state - 1, 1), BUFFER);
    BAD(snw_server_rewind_many(r->server, 2, r->now, NULL, 0, &listed, &state, sizeof state, 1));
    EQUAL(state.x, 9);
    BAD(snw_client_command(r->clients[0], &command, sizeof command - 1, TICK));
    BAD(snw_client_command(r->clients[0], &command, sizeof command, -2));
    BAD(snw_client_command(r->clients[0], &command, sizeof command, 1000001));
    FAILS(move_by(r->clients[0], 128), VALUE);
    EQUAL(status_of(r->clients[0]).next_command, 1);
}

static void sized_structs_are_used_only_as_far_as_known(rig *r) {
    struct { snw_status known; uint64_t later; } status;
    struct { snw_server_config known; uint64_t later; } config = {{.size = sizeof config}, 0};
    snw_server *server = NULL;
    memset(&status, 0x55, sizeof status);
    status.known.size = 0;
    BAD(snw_client_status(r->clients[0], &status.known));
    // No release had a shorter struct, so it may be refused, but nothing past it may be written.
    status.known.size = offsetof(snw_status, tick);
    int32_t result = snw_client_status(r->clients[0], &status.known);
    EQUAL(status.known.state, result == SNW_OK ? SNW_STATE_PLAYING : 0x55555555);
    EQUAL(status.known.tick, 0x5555555555555555);
    status.known.size = sizeof status;
    EQUAL(snw_client_status(r->clients[0], &status.known), SNW_OK);
    EXPECT(status.known.state == SNW_STATE_PLAYING && status.known.size == sizeof status);
    EQUAL(snw_server_create(&config.known, &server, NULL), SNW_OK);
    snw_server_destroy(server);
    // A setting from a later release must not be ignored in silence.
    config.later = 1;
    BAD(snw_server_create(&config.known, &server, NULL));
    config.known.size = 0;
    BAD(snw_server_create(&config.known, &server, NULL));
}

static void unknown_flags_and_settings_are_refused(rig *r) {
    const uint32_t unknown = 1u << 30;
    snw_server_config config = {.size = sizeof config, .flags = unknown};
    snw_server_config no_rate = {.size = sizeof no_rate, .tick_rate = NAN};
    snw_client_config client_config = {.size = sizeof client_config, .flags = unknown};
    snw_conditions conditions = {.size = sizeof conditions, .loss = 1.5};
    const snw_field fields[] = {SNW_FIELD(pawn, ammo, SNW_I32, .flags = unknown)};
    const snw_type type = SNW_TYPE(pawn, fields);
    snw_server *server;
    snw_client *client;
    snw_codec *codec;
    snw_error error;
    BAD(snw_codec_create(&type, &codec, &error));
    MENTIONS(error.message, "ammo");
    BAD(snw_server_create(&config, &server, NULL));
    BAD(snw_server_create(&no_rate, &server, NULL));
    BAD(snw_client_create(&client_config, &client, NULL));
    BAD(snw_server_commit(r->server, r->now + 100 * TICK, unknown));
    BAD(snw_server_send(r->server, r->ids[0], "x", 1, unknown));
    BAD(snw_server_broadcast(r->server, "x", 1, unknown));
    BAD(snw_client_send(r->clients[0], "x", 1, unknown));
    BAD(snw_server_set_view(r->server, 0, r->ids[0], 4));
    BAD(snw_server_simulate(r->server, &conditions));
    BAD(snw_client_simulate(r->clients[0], &conditions));
}

#define SET(...) \
    snw_client_set_predicted(r->clients[0], &(snw_predicted_set){.size = sizeof(snw_predicted_set), __VA_ARGS__})

static void a_bad_predicted_set_changes_nothing(rig *r) {
    static const uint32_t many[1025], types[] = {CRATE, 2};
    EQUAL(SET(.entities = many, .entity_count = 1024), SNW_OK);
    FAILS(SET(.entities = many, .entity_count = 1025), LIMIT);
    BAD(SET(.flags = 2));
    BAD(SET(.max_replay = 1025));
    BAD(SET(.radius = -1, .position = "x"));
    BAD(SET(.radius = NAN, .position = "x"));
    BAD(SET(.radius = 1));
    BAD(SET(.radius = 1, .position = "y"));
    BAD(SET(.radius = 1, .position = "cargo"));
    BAD(SET(.radius = 1, .position = "x", .types = &types[0], .type_count = 1));
    BAD(SET(.radius = 1, .position = "x", .types = &types[1], .type_count = 1));
    rig_run(r, 3);
    EQUAL(snw_client_predicted(r->clients[0], NULL, 0), 1);
}

static void bad_prediction_hints_are_refused(rig *r) {
    typedef struct { float real; uint8_t bytes[4]; uint32_t numbers[5]; } odd;
    const snw_field fields[] = {
        SNW_FIELD(odd, real, SNW_F32, .tolerance = -1),
        SNW_FIELD(odd, real, SNW_F32, .tolerance = NAN),
        SNW_ARRAY(odd, bytes, SNW_BYTES, .tolerance = 1),
        SNW_FIELD(odd, real, SNW_F32, .flags = SNW_SPAWN_KEY),
        SNW_ARRAY(odd, bytes, SNW_U8, .flags = SNW_SPAWN_KEY | SNW_PRIVATE),
        SNW_ARRAY(odd, numbers, SNW_U32, .flags = SNW_SPAWN_KEY)};
    (void)r;
    for (size_t i = 0; i < COUNT(fields); i++) {
        const snw_field one[] = {fields[i]};
        const snw_type type = SNW_TYPE(odd, one);
        snw_codec *codec;
        snw_error error;
        FAILS(snw_codec_create(&type, &codec, &error), SCHEMA);
        MENTIONS(error.message, fields[i].flags ? "spawn key" : "tolerance");
    }
}

static void bad_views_and_ticks_are_refused(rig *r) {
    const pawn state = {9, 9}, too_wide = {40000, 0};
    const uint64_t tick = status_of(r->clients[0]).tick;
    FAILS(snw_server_set_for(r->server, 1, r->ids[0], &state, sizeof state), NOT_FOUND);
    FAILS(snw_server_set_for(r->server, 0, r->ids[0], &too_wide, sizeof too_wide), VALUE);
    BAD(snw_server_set_for(r->server, 0, r->ids[0], &state, sizeof state - 1));
    FAILS(snw_server_set_circle(r->server, 1, 1, r->ids, 1), NOT_FOUND);
    BAD(snw_server_set_circle(r->server, 0, 0, r->ids, 1));
    BAD(snw_server_set_circle(r->server, 0, 9, r->ids, 1));
    BAD(snw_server_set_tick(r->server, 0));
    BAD(snw_server_set_tick(r->server, tick));
    BAD(snw_server_set_tick(r->server, tick + 1025));
    BAD(snw_server_set_tick(r->server, UINT64_MAX));
    BAD(snw_server_set_tick_rate(r->server, 0));
    BAD(snw_server_set_tick_rate(r->server, 1001));
    BAD(snw_server_set_tick_rate(r->server, NAN));
}

static void a_local_client_has_no_other_source(rig *r) {
    snw_server *other = create_server(&(snw_server_config){.size = sizeof(snw_server_config), .address = "127.0.0.1:0"});
    char address[SNW_ADDRESS_TEXT];
    server_address(other, address);
    snw_client_config remote = {.size = sizeof remote, .address = address};
    snw_client_config recorded = {.size = sizeof recorded, .recording = "none.snw"};
    snw_client *client;
    BAD(snw_server_connect_local(r->server, &remote, &client, NULL));
    BAD(snw_server_connect_local(r->server, &recorded, &client, NULL));
    snw_server_destroy(other);
}

static void calls_out_of_order_are_refused(rig *r) {
    snw_client_config config = {.size = sizeof config, .types = game_types, .type_count = 2, .command = &input_type};
    snw_client *early = create_client(&config);
    int64_t socket, time;
    uint64_t tick;
    FAILS(move_by(early, 1), STATE);
    FAILS(snw_client_send(early, "x", 1, 0), STATE);
    FAILS(snw_client_entities(early, NULL, 0), STATE);
    FAILS(snw_client_read(early, 0, NULL, 0, NULL), STATE);
    FAILS(snw_client_read_at(early, 0, 1, NULL, 0, NULL), STATE);
    FAILS(snw_client_entities_at(early, 1, NULL, 0), STATE);
    FAILS(snw_client_changed(early, UINT64_MAX, NULL, 0), STATE);
    FAILS(snw_client_draw_time(early, 0, &time), STATE);
    FAILS(snw_client_pending_tick(early, 1, &tick), STATE);
    FAILS(snw_client_wait(early, 0), STATE);
    FAILS(snw_client_socket(early, &socket), STATE);
    FAILS(snw_server_wait(r->server, 0), STATE);
    FAILS(snw_server_socket(r->server, &socket), STATE);
    FAILS(snw_server_set_controller(r->server, 1, r->ids[0]), NOT_FOUND);
    BAD(snw_server_commit(r->server, r->now - 1, 0));
    BAD(snw_server_set_clock(r->server, r->now - 1));
    BAD(snw_client_set_clock(r->clients[0], r->now - 1));
    snw_client_destroy(early);
}

static void a_partly_bad_batch_sets_nothing(rig *r) {
    const pawn states[] = {{1, 0}, {2, 0}, {40000, 0}};
    const uint32_t ids[] = {0, 1024};
    FAILS(snw_server_set_many(r->server, NULL, 0, 3, PAWN, states, sizeof states[0]), VALUE);
    FAILS(snw_server_set_many(r->server, ids, 0, 2, PAWN, states, sizeof states[0]), LIMIT);
    FAILS(snw_server_set_many(r->server, NULL, 1023, 2, PAWN, states, sizeof states[0]), LIMIT);
    FAILS(snw_server_set_many(r->server, NULL, UINT32_MAX, 2, PAWN, states, sizeof states[0]), LIMIT);
}

static void receive_on_both(rig *r, const void *data, size_t length) {
    snw_address from = loopback_address(0);
    void *copy = exact_copy(data, length);
    EQUAL(snw_server_receive(r->server, &from, copy, length), SNW_OK);
    EQUAL(snw_client_receive(r->clients[0], copy, length), SNW_OK);
    free(copy);
}

static void expect_drops(rig *r, size_t count) {
    rig_run(r, 1);
    EQUAL(server_stats(r->server, 0).datagrams_dropped, count);
    EQUAL(client_stats(r->clients[0]).datagrams_dropped, count);
}

static void random_datagrams_are_counted_drops(rig *r) {
    uint8_t data[2000];
    for (int i = 0; i < 2000; i++) {
        size_t length = (size_t)random_below(i % 2 ? 40 : 2000);
        random_fill(data, length);
        receive_on_both(r, data, length);
    }
    expect_drops(r, 2000);
}

static void cut_datagrams_are_counted_drops(rig *r) {
    snw_datagram up = SNW_INIT(snw_datagram), down = SNW_INIT(snw_datagram);
    loopback_set_clock(r->server, r->clients, 1, r->now += TICK);
    REQUIRE(move_by(r->clients[0], 1) >= 0 && snw_server_commit(r->server, r->now, 0) >= 0);
    REQUIRE(snw_client_transmit(r->clients[0], &up) == 1 && snw_server_transmit(r->server, &down) == 1);
    void *command = exact_copy(up.data, up.length), *snapshot = exact_copy(down.data, down.length);
    for (size_t cut = 0; cut < up.length; cut++) receive_on_both(r, command, cut);
    for (size_t cut = 0; cut < down.length; cut++) receive_on_both(r, snapshot, cut);
    expect_drops(r, up.length + down.length);
    free(command);
    free(snapshot);
}

typedef struct { snw_client *client; enum { BEHAVE, FAIL, REENTER, DESTROY, OVERFLOW } deed; } hook_plan;

static int32_t hook(void *user, const snw_step *step) {
    const hook_plan *plan = user;
    ((pawn *)step->states[0])->x += plan->deed == OVERFLOW ? 40000 : 1;
    if (plan->deed == DESTROY) FAILS(snw_client_destroy(plan->client), REENTERED);
    if (plan->deed == REENTER) {
        snw_event event = SNW_INIT(snw_event);
        FAILS(snw_client_poll(plan->client, &event), REENTERED);
        FAILS(move_by(plan->client, 1), REENTERED);
        FAILS(snw_client_set_predict(plan->client, NULL, NULL), REENTERED);
        FAILS(snw_client_set_restore(plan->client, NULL, NULL), REENTERED);
        FAILS(snw_client_set_predicted(plan->client, NULL), REENTERED);
    }
    return plan->deed == FAIL;
}

static void a_bad_hook_leaves_the_client_usable(rig *r) {
    const int32_t results[] = {SNW_OK, SNW_ERROR_HOOK, SNW_OK, SNW_OK, SNW_ERROR_VALUE};
    snw_event event = SNW_INIT(snw_event);
    hook_plan plan = {r->clients[0], BEHAVE};
    int accepted = 0;
    EQUAL(snw_server_set_controller(r->server, 0, r->ids[0]), SNW_OK);
    EQUAL(snw_client_set_predict(plan.client, hook, &plan), SNW_OK);
    rig_run(r, 3);
    for (plan.deed = BEHAVE; plan.deed <= OVERFLOW; plan.deed++) {
        EQUAL(move_by(plan.client, 1), results[plan.deed]);
        accepted += results[plan.deed] == SNW_OK;
        EQUAL(read_pawn(plan.client, 0).x, 5 + accepted);
        EQUAL(status_of(plan.client).next_command, 1 + accepted);
    }
    // A correction that arrives while a command is pending makes the poll replay it.
    rig_deliver(r);
    plan.deed = BEHAVE;
    EQUAL(move_by(plan.client, 1), SNW_OK);
    set_pawn(r, 0, 100, 0);
    loopback_set_clock(r->server, r->clients, 1, r->now += TICK);
    SERVER(r->server, snw_server_commit(r->server, r->now, 0));
    loopback_to_clients(r->server, r->clients, 1);
    plan.deed = FAIL;
    FAILS(snw_client_poll(plan.client, &event), HOOK);
    plan.deed = BEHAVE;
    EQUAL(snw_client_poll(plan.client, &event), 0);
    EQUAL(read_pawn(plan.client, 0).x, 101);
    EQUAL(snw_client_set_predict(plan.client, NULL, NULL), SNW_OK);
    set_pawn(r, 0, 5, 0);
}

static void expect_an_unchanged_live_session(rig *r) {
    rig_run(r, 5);
    EQUAL(snw_client_entities(r->clients[0], NULL, 0), 1);
    EQUAL(read_pawn(r->clients[0], 0).x, 5);
    EQUAL(log_count(&r->logs[0], SNW_EVENT_MESSAGE, SNW_NONE), 0);
    EQUAL(log_count(&r->server_log, SNW_EVENT_MESSAGE, SNW_NONE), 0);
    set_pawn(r, 0, 6, 0);
    rig_run(r, 2);
    EQUAL(read_pawn(r->clients[0], 0).x, 6);
}

int main(void) {
    void (*const tests[])(rig *) = {
        stale_ids_do_not_name_the_slots_next_client, wrong_sizes_and_numbers_are_refused,
        sized_structs_are_used_only_as_far_as_known, unknown_flags_and_settings_are_refused,
        calls_out_of_order_are_refused, a_partly_bad_batch_sets_nothing, random_datagrams_are_counted_drops,
        cut_datagrams_are_counted_drops, a_bad_hook_leaves_the_client_usable, a_bad_predicted_set_changes_nothing,
        bad_prediction_hints_are_refused, bad_views_and_ticks_are_refused, a_local_client_has_no_other_source};
    for (size_t i = 0; i < COUNT(tests); i++) {
        rig *r = game_start(1);
        set_pawn(r, 0, 5, 0);
        rig_run(r, 3);
        tests[i](r);
        expect_an_unchanged_live_session(r);
        rig_destroy(r);
    }
    return finish("misuse");
}
