// The life of entities and clients, and who sees what.
#include "game.h"

#define OK(call) EQUAL(call, SNW_OK)

static snw_entity_info info_of(snw_client *client, uint32_t entity) {
    snw_entity_info info = SNW_INIT(snw_entity_info);
    OK(snw_client_latest(client, entity, NULL, 0, &info));
    return info;
}

static void entities_spawn_persist_and_are_destroyed(rig *r) {
    struct { pawn state; double other; } strided[] = {{{10, 0}, 0}, {{11, 0}, 0}};
    const uint32_t scattered[] = {900, 2};
    uint32_t ids[4] = {0, 0, 0, 77};
    OK(snw_server_set_many(r->server, NULL, 5, 2, PAWN, strided, sizeof strided[0]));
    OK(snw_server_set_many(r->server, scattered, 0, 2, PAWN, strided, sizeof strided[0]));
    rig_run(r, 150);
    EQUAL(snw_client_entities(r->clients[0], ids, 3), 4);
    EXPECT(ids[0] == 2 && ids[1] == 5 && ids[2] == 6 && ids[3] == 77);
    EXPECT(read_pawn(r->clients[0], 6).x == 11 && read_pawn(r->clients[0], 900).x == 10);
    EQUAL(log_count(&r->logs[0], SNW_EVENT_SPAWN, SNW_NONE), 4);
    EQUAL(log_count(&r->logs[0], SNW_EVENT_WORLD_COMPLETE, SNW_NONE), 1);
    OK(snw_server_remove(r->server, 5));
    FAILS(snw_server_remove(r->server, 5), NOT_FOUND);
    rig_run(r, 3);
    EQUAL(log_count(&r->logs[0], SNW_EVENT_DESTROYED, 5), 1);
    FAILS(snw_client_read(r->clients[0], 5, NULL, 0, NULL), NOT_FOUND);
}

static void a_finished_entity_leaves_its_last_state(rig *r) {
    const pawn refused = {7, 7};
    snw_event event = SNW_INIT(snw_event);
    int destroyed[RIG_CLIENTS] = {0};
    CLIENT(r->clients[1], snw_client_set_rate(r->clients[1], 0, 5));
    set_pawn(r, 1, 10, 9);
    set_pawn(r, 2, 20, 9);
    OK(snw_server_set_controller(r->server, 1, r->ids[0]));
    rig_run(r, 30);
    set_pawn(r, 1, 11, 8);
    OK(snw_server_finish(r->server, 1));
    OK(snw_server_remove(r->server, 2));
    FAILS(snw_server_finish(r->server, 2), NOT_FOUND);
    FAILS(snw_server_set(r->server, 1, PAWN, &refused, sizeof refused), STATE);
    // The log keeps only text, so this polls by itself.
    for (int tick = 0; tick < 30; tick++) {
        rig_deliver(r);
        for (uint32_t i = 0; i < r->count; i++) {
            while (CLIENT(r->clients[i], snw_client_poll(r->clients[i], &event))) {
                EQUAL(event.kind, SNW_EVENT_DESTROYED);
                REQUIRE(event.length == (event.entity == 1 ? sizeof(pawn) : 0));
                const pawn *last = event.data;
                if (event.entity == 1) EXPECT(event.type == PAWN && last->x == 11 && last->ammo == (i == 0 ? 8 : 0));
                destroyed[i]++;
            }
        }
    }
    EXPECT(destroyed[0] == 2 && destroyed[1] == 2);
    FAILS(snw_server_finish(r->server, 1), NOT_FOUND);
}

static void a_reused_number_is_a_new_entity(rig *r) {
    crate box = {{1}};
    set_pawn(r, 1, 1, 9);
    OK(snw_server_set_controller(r->server, 1, r->ids[0]));
    OK(snw_server_set_view(r->server, 1, r->ids[1], SNW_VIEW_HIDDEN));
    rig_run(r, 3);
    uint32_t generation = info_of(r->clients[0], 1).generation;
    OK(snw_server_remove(r->server, 1));
    set_pawn(r, 1, 1, 9);
    rig_run(r, 3);
    EXPECT(info_of(r->clients[0], 1).generation != generation);
    EQUAL(snw_client_controlled(r->clients[0], NULL, 0), 0);
    EQUAL(read_pawn(r->clients[0], 1).ammo, 0);
    EQUAL(read_pawn(r->clients[1], 1).x, 1);
    OK(snw_server_set(r->server, 1, CRATE, &box, sizeof box));
    rig_run(r, 3);
    EQUAL(info_of(r->clients[0], 1).type, CRATE);
    EQUAL(log_count(&r->logs[0], SNW_EVENT_SPAWN, 1), 3);
    EQUAL(log_count(&r->logs[0], SNW_EVENT_DESTROYED, 1), 2);
}

static void only_the_controller_sees_private_fields(rig *r) {
    set_pawn(r, 3, 1, 50);
    OK(snw_server_set_view(r->server, 3, r->ids[1], SNW_VIEW_HIDDEN));
    for (int owner = 1; owner >= 0; owner--) {
        uint32_t id = 0;
        OK(snw_server_set_controller(r->server, 3, r->ids[owner]));
        rig_run(r, 3);
        EXPECT(snw_client_controlled(r->clients[owner], &id, 1) == 1 && id == 3);
        EQUAL(snw_client_controlled(r->clients[!owner], NULL, 0), 0);
        EQUAL(info_of(r->clients[owner], 3).flags, SNW_ENTITY_PRIVATE | SNW_ENTITY_CONTROLLED);
        EQUAL(read_pawn(r->clients[owner], 3).ammo, 50);
        EQUAL(read_pawn(r->clients[!owner], 3).ammo, owner ? 0 : -1);
    }
    for (uint32_t i = 1; i <= 16; i++) {
        set_pawn(r, 10 + i, 0, 0);
        EQUAL(snw_server_set_controller(r->server, 10 + i, r->ids[0]), i < 16 ? SNW_OK : SNW_ERROR_LIMIT);
    }
}

static void every_change_of_view_takes_effect(rig *r) {
    const int32_t ammo_by_view[] = {0, -1, 0, 50};
    set_pawn(r, 0, 7, 50);
    for (uint32_t pair = 0; pair < 32; pair++) {
        uint32_t view = pair % 2 ? pair / 8 : pair / 2 % 4;
        OK(snw_server_set_view(r->server, 0, r->ids[0], view));
        rig_run(r, 1);
        EQUAL(read_pawn(r->clients[0], 0).ammo, ammo_by_view[view]);
        EXPECT(read_pawn(r->clients[1], 0).x == 7 && read_pawn(r->clients[1], 0).ammo == 0);
    }
    EQUAL(log_count(&r->logs[0], SNW_EVENT_OUT_OF_VIEW, 0), 6);
    EQUAL(log_count(&r->logs[0], SNW_EVENT_DESTROYED, 0), 0);
}

static unsigned seen_bits(rig *r) {
    unsigned bits = 0;
    rig_run(r, 2);
    for (uint32_t i = 0; i < 12; i++) bits |= (unsigned)(read_pawn(r->clients[0], i).x == 1) << i;
    return bits;
}

static void visible_sets_limit_one_client(rig *r) {
    const uint32_t listed[] = {9, 1, 1, 500};
    const uint8_t bits[] = {0x05, 0x08};
    for (uint32_t i = 0; i < 12; i++) set_pawn(r, i, 1, 0);
    EQUAL(seen_bits(r), 0xfff);
    OK(snw_server_set_visible(r->server, r->ids[0], listed, COUNT(listed)));
    EQUAL(seen_bits(r), 0x202);
    EQUAL(log_count(&r->logs[0], SNW_EVENT_OUT_OF_VIEW, SNW_NONE), 10);
    OK(snw_server_set_visible_bits(r->server, r->ids[0], bits, sizeof bits));
    EQUAL(seen_bits(r), 0x805);
    OK(snw_server_set_visible(r->server, r->ids[0], NULL, 0));
    OK(snw_server_set_view(r->server, 4, r->ids[0], SNW_VIEW_PUBLIC));
    EQUAL(seen_bits(r), 0x010);
    EQUAL(snw_client_entities(r->clients[1], NULL, 0), 12);
    OK(snw_server_set_visible_bits(r->server, r->ids[0], NULL, 0));
    EQUAL(seen_bits(r), 0xfff);
}

static void groups_arrive_together_or_are_refused(rig *r) {
    snw_conditions lossy = {.size = sizeof lossy, .loss = 0.3, .seed = 1};
    crate boxes[6] = {{{0}}};
    int fresh = 0;
    OK(snw_server_set_many(r->server, NULL, 0, 6, CRATE, boxes, sizeof boxes[0]));
    OK(snw_server_set_group(r->server, 0, 7));
    OK(snw_server_set_group(r->server, 5, 7));
    // With this one, the group is larger than a datagram.
    OK(snw_server_set_group(r->server, 2, 7));
    FAILS(snw_server_set_group(r->server, 99, 7), NOT_FOUND);
    rig_run(r, 3);
    OK(snw_client_simulate(r->clients[0], &lossy));
    for (int i = 0; i < 100; i++) {
        random_fill(boxes, sizeof boxes);
        OK(snw_server_set_many(r->server, NULL, 0, 6, CRATE, boxes, sizeof boxes[0]));
        rig_run(r, 1);
        EQUAL(info_of(r->clients[0], 0).tick, info_of(r->clients[0], 5).tick);
        EQUAL(info_of(r->clients[0], 0).tick, info_of(r->clients[0], 2).tick);
        fresh += info_of(r->clients[0], 0).time == r->now;
    }
    EXPECT(fresh > 20 && fresh < 95);

    uint32_t next = 10;
    do OK(snw_server_set(r->server, next, CRATE, boxes, sizeof boxes[0]));
    while (snw_server_set_group(r->server, next, 7) == SNW_OK && ++next < 200);
    // The limit of 31 KiB is on the worst case, which is somewhat larger than the structs.
    const size_t bytes = (3 + next - 10) * sizeof(crate);
    EXPECT(bytes > 24 * 1024 && bytes <= 31 * 1024);
    FAILS(snw_server_set_group(r->server, next, 7), LIMIT);
    OK(snw_server_set_group(r->server, 5, 0));
    OK(snw_server_set_group(r->server, next, 7));
}

static void pair_brackets_a_time(rig *r) {
    snw_entity_info a = SNW_INIT(snw_entity_info), b = SNW_INIT(snw_entity_info);
    int64_t born = r->now + TICK;
    pawn from, to;
    set_pawn(r, 0, 1, 0);
    rig_run(r, 3);
    set_pawn(r, 0, 2, 0);
    rig_run(r, 1);
    OK(snw_client_pair(r->clients[0], 0, born + 1, &from, &to, sizeof to, &a, &b));
    EXPECT(from.x == 1 && to.x == 2 && a.time == born && a.known_time == r->now - TICK && b.time == r->now);
    OK(snw_client_pair(r->clients[0], 0, INT64_MAX, &from, &to, sizeof to, NULL, NULL));
    EXPECT(from.x == 2 && to.x == 2);
    FAILS(snw_client_pair(r->clients[0], 0, born - 1, &from, &to, sizeof to, NULL, NULL), NOT_FOUND);
}

// Moves pawn 0 until it meets pawn 1.
static int32_t move_to_wall(void *user, const snw_step *step) {
    pawn wall, *self = step->states[0];
    uint32_t ids[2];
    EXPECT(snw_world_entities(step->world, ids, 2) == 2 && ids[0] == 0 && ids[1] == 1);
    FAILS(snw_world_read(step->world, 2, &wall, sizeof wall, NULL), NOT_FOUND);
    FAILS(snw_world_read(step->world, 1, &wall, sizeof wall - 1, NULL), BUFFER);
    OK(snw_world_read(step->world, 1, &wall, sizeof wall, NULL));
    self->x += ((const input *)step->command)->dx;
    if (self->x > wall.x) self->x = wall.x;
    *(int *)user += (step->flags & SNW_FIRST_RUN) != 0;
    return 0;
}

static void commands_are_predicted_until_applied(rig *r) {
    snw_client *client = r->clients[0];
    int first_runs = 0;
    input pending;
    pawn latest;
    set_pawn(r, 0, 0, 0);
    set_pawn(r, 1, 25, 0);
    OK(snw_server_set_controller(r->server, 0, r->ids[0]));
    OK(snw_client_set_predict(client, move_to_wall, &first_runs));
    rig_run(r, 3);
    for (int i = 0; i < 3; i++) EXPECT(move_by(client, 10 + i) >= 0);
    EQUAL(read_pawn(client, 0).x, 25);
    EXPECT(snw_client_latest(client, 0, &latest, sizeof latest, NULL) == SNW_OK && latest.x == 0);
    EXPECT(snw_client_pending(client, 2, &pending, sizeof pending) == TICK && pending.dx == 11);
    FAILS(snw_client_pending(client, 4, &pending, sizeof pending), NOT_FOUND);
    // The server ignores the commands, so the prediction must be taken back.
    rig_run(r, 10);
    EXPECT(read_pawn(client, 0).x == 0 && first_runs == 3);
    EQUAL(log_count(&r->server_log, SNW_EVENT_COMMAND, SNW_NONE), 3);
    FAILS(snw_client_pending(client, 2, &pending, sizeof pending), NOT_FOUND);
    EXPECT(status_of(client).applied_command == 3 && status_of(client).next_command == 4);
    EXPECT(client_stats(client).mispredictions >= 1 && client_stats(client).prediction_steps >= 3);
}

static void status_and_stats_agree_with_the_server(rig *r) {
    snw_client_id ids[2];
    snw_stats before = server_stats(r->server, r->ids[1]), client_before = client_stats(r->clients[1]);
    set_pawn(r, 0, 1, 0);
    rig_run(r, 10);
    snw_stats after = server_stats(r->server, r->ids[1]), client_after = client_stats(r->clients[1]);
    snw_status status = status_of(r->clients[1]);
    EXPECT(status.slot == 1 && status.tick_interval == TICK && status.time == r->now);
    EQUAL(status.complete_tick, status.tick);
    EQUAL(after.snapshots - before.snapshots, 10);
    EQUAL(client_after.snapshots - client_before.snapshots, 10);
    EQUAL(client_after.bytes_received - client_before.bytes_received, after.bytes_sent - before.bytes_sent);
    EXPECT(snw_server_clients(r->server, ids, 2) == 2 && ids[0] == r->ids[0] && ids[1] == r->ids[1]);
}

static void endings_deliver_last_messages_and_reasons(rig *r) {
    OK(snw_server_send(r->server, r->ids[0], "warning", 7, 0));
    OK(snw_server_kick(r->server, r->ids[0], "go\naway"));
    OK(snw_client_send(r->clients[1], "thanks", 6, 0));
    OK(snw_client_disconnect(r->clients[1], "bedtime"));
    rig_run(r, 100);
    const snw_event *kicked = log_last(&r->logs[0], SNW_EVENT_DISCONNECTED);
    MENTIONS(log_last(&r->logs[0], SNW_EVENT_MESSAGE)->data, "warning");
    EXPECT(kicked->reason == SNW_REASON_KICKED && strstr(kicked->data, "away") && !strchr(kicked->data, '\n'));
    MENTIONS(log_last(&r->server_log, SNW_EVENT_MESSAGE)->data, "thanks");
    EQUAL(log_count(&r->server_log, SNW_EVENT_DISCONNECTED, SNW_NONE), 2);
    for (const snw_event *e = r->server_log.events; e < r->server_log.events + r->server_log.count; e++) {
        if (e->kind != SNW_EVENT_DISCONNECTED) continue;
        EQUAL(e->reason, e->client == r->ids[0] ? SNW_REASON_KICKED : SNW_REASON_LEFT);
        if (e->client == r->ids[1]) MENTIONS(e->data, "bedtime");
    }
    for (int i = 0; i < 2; i++) EQUAL(status_of(r->clients[i]).state, SNW_STATE_CLOSED);
    EQUAL(snw_server_clients(r->server, NULL, 0), 0);
}

int main(void) {
    void (*const tests[])(rig *) = {
        entities_spawn_persist_and_are_destroyed, a_finished_entity_leaves_its_last_state,
        a_reused_number_is_a_new_entity,
        only_the_controller_sees_private_fields, every_change_of_view_takes_effect, visible_sets_limit_one_client,
        groups_arrive_together_or_are_refused, pair_brackets_a_time, commands_are_predicted_until_applied,
        status_and_stats_agree_with_the_server, endings_deliver_last_messages_and_reasons};
    for (size_t i = 0; i < COUNT(tests); i++) {
        rig *r = game_start(2);
        tests[i](r);
        rig_destroy(r);
    }
    return finish("entities");
}
