// The predicted set, the restore hook, tolerances, spawns, switching, and rewinding many.
#include "rig.h"

typedef struct { float x; int32_t health; } body;
typedef struct { float x; uint8_t serial; } shot;
typedef struct { int8_t push; uint8_t fire; } input;
enum { BODY, SHOT };
enum { PLAYER, NEAR, FAR, MARKER, FIRED };

static const snw_field body_fields[] = {SNW_FIELD(body, x, SNW_F32, .lerp = SNW_LERP_LINEAR, .tolerance = 0.5),
                                        SNW_FIELD(body, health, SNW_I32, .flags = SNW_UNPREDICTED)};
static const snw_field shot_fields[] = {SNW_FIELD(shot, x, SNW_F32),
                                        SNW_FIELD(shot, serial, SNW_U8, .bits = 4, .flags = SNW_SPAWN_KEY)};
static const snw_field input_fields[] = {SNW_FIELD(input, push, SNW_I8), SNW_FIELD(input, fire, SNW_U8)};
static const snw_type types[] = {SNW_TYPE(body, body_fields), SNW_TYPE(shot, shot_fields)};
static const snw_type input_type = SNW_TYPE(input, input_fields);

#define SET(...) \
    CLIENT(client, snw_client_set_predicted(client, &(snw_predicted_set){.size = sizeof(snw_predicted_set), __VA_ARGS__}))

static rig *r;
static snw_client *client;
// What the hooks saw. The steps' pointers are stale.
static struct seen { int steps, replayed, restores; snw_step step, restore; float restored_x; int32_t spawned; } seen;

// Pushes every body, and tries to heal it. `fire` is the serial of a shot.
static int32_t predict(void *user, const snw_step *step) {
    const input *command = step->command;
    EXPECT(user == &seen);
    seen.steps++;
    seen.replayed += !(step->flags & SNW_FIRST_RUN);
    seen.step = *step;
    for (size_t i = 0; i < step->count; i++) {
        if (step->types[i] != BODY) continue;
        ((body *)step->states[i])->x += command->push;
        ((body *)step->states[i])->health = 100;
    }
    if (command->fire) seen.spawned = snw_world_spawn(step->world, SHOT, &(shot){9, command->fire}, sizeof(shot), NULL);
    return 0;
}

static int32_t restore(void *user, const snw_step *step) {
    body *last = step->states[step->count - 1];
    EXPECT(!step->command && step->entities[0] == PLAYER);
    FAILS(snw_world_spawn(step->world, SHOT, &(shot){0, 1}, sizeof(shot), NULL), STATE);
    seen.restores++;
    seen.restore = *step;
    seen.restored_x = last->x;
    last->x = -1000;
    return user != NULL;
}

static void set_body(uint32_t entity, float x, int32_t health) {
    SERVER(r->server, snw_server_set(r->server, entity, BODY, &(body){x, health}, sizeof(body)));
}

static void set_shot(uint32_t entity, float x, uint8_t serial) {
    SERVER(r->server, snw_server_set(r->server, entity, SHOT, &(shot){x, serial}, sizeof(shot)));
}

static body drawn(uint32_t entity) {
    body state;
    CLIENT(client, snw_client_read(client, entity, &state, sizeof state, NULL));
    return state;
}

static int32_t command(int8_t push, uint8_t fire) {
    return snw_client_command(client, &(input){push, fire}, sizeof(input), TICK);
}

// One bit for each member.
static uint32_t predicted(void) {
    uint32_t entities[8], bits = 0;
    for (int i = CLIENT(client, snw_client_predicted(client, entities, 8)); i-- > 0;) bits |= 1u << entities[i];
    return bits;
}

// A tick whose snapshot leaves before the client's commands arrive.
static void tick_without_commands(void) {
    snw_event event = SNW_INIT(snw_event);
    loopback_set_clock(r->server, r->clients, 1, r->now += TICK);
    SERVER(r->server, snw_server_commit(r->server, r->now, 0));
    loopback_to_clients(r->server, r->clients, 1);
    while (CLIENT(client, snw_client_poll(client, &event))) log_add(&r->logs[0], &event);
}

static void start(uint32_t flags) {
    REQUIRE((r = calloc(1, sizeof *r)));
    r->server = create_server(&(snw_server_config){.size = sizeof(snw_server_config), .flags = flags, .types = types,
                                                   .type_count = 2, .command = &input_type, .tick_rate = 1e6 / TICK});
    client = rig_join(r, types, 2, &input_type);
    set_body(PLAYER, 0, 50);
    set_body(NEAR, 5, 50);
    set_body(FAR, 50, 50);
    set_shot(MARKER, 1, 0);
    SERVER(r->server, snw_server_set_controller(r->server, PLAYER, r->ids[0]));
    CLIENT(client, snw_client_set_predict(client, predict, &seen));
    rig_run(r, 20);
    seen = (struct seen){0};
}

static void a_set_is_chosen_by_list_or_distance(void) {
    SET(.entities = (uint32_t[]){FAR, 99, PLAYER, FAR}, .entity_count = 4);
    EQUAL(predicted(), 0);
    rig_run(r, 1);
    EQUAL(predicted(), 1 << FAR);
    SET(.radius = 8, .position = "x");
    rig_run(r, 1);
    EQUAL(predicted(), 1 << NEAR | 1 << MARKER);
    SET(.radius = 8, .position = "x", .types = (uint32_t[]){BODY}, .type_count = 1);
    // It leaves a quarter further out than it enters.
    const struct { float x; uint32_t is_member; } path[] = {{9.9f, 1}, {10.1f, 0}, {8.1f, 0}, {8, 1}};
    for (size_t i = 0; i < COUNT(path); i++) {
        set_body(NEAR, path[i].x, 50);
        rig_run(r, 1);
        EQUAL(predicted(), path[i].is_member << NEAR);
    }
    EQUAL(snw_client_set_predicted(client, NULL), SNW_OK);
    rig_run(r, 1);
    EQUAL(predicted(), 0);
}

static void a_correction_restores_and_replays_the_whole_set(void) {
    SET(.entities = (uint32_t[]){NEAR}, .entity_count = 1);
    rig_run(r, 2);
    EQUAL(snw_client_set_restore(client, restore, NULL), SNW_OK);
    for (int i = 0; i < 3; i++) EQUAL(command(1, 0), SNW_OK);
    EXPECT(seen.restores == 1 && seen.steps == 3 && seen.step.count == 2 && seen.step.controlled == 1);
    EXPECT(seen.step.tick == status_of(client).rollback_tick + 3 && seen.step.time == r->now + 3 * TICK);
    EXPECT(drawn(PLAYER).x == 3 && drawn(NEAR).x == 8 && drawn(FAR).x == 50);
    tick_without_commands();
    EXPECT(seen.restores == 1 && seen.replayed == 0);
    set_body(NEAR, 20, 50);
    tick_without_commands();
    EXPECT(seen.restores == 2 && seen.replayed == 3 && seen.restored_x == 20);
    EXPECT(seen.restore.tick == status_of(client).rollback_tick && seen.restore.time == r->now);
    EXPECT(drawn(PLAYER).x == 3 && drawn(NEAR).x == 23);

    EQUAL(snw_client_set_restore(client, restore, &seen), SNW_OK);
    FAILS(command(1, 0), HOOK);
    EQUAL(snw_client_set_restore(client, NULL, NULL), SNW_OK);
    EQUAL(command(1, 0), SNW_OK);
    EQUAL(drawn(NEAR).x, 24);
}

static void prediction_waits_at_the_replay_limit(void) {
    SET(.max_replay = 4);
    for (int i = 0; i < 10; i++) EQUAL(command(1, 0), SNW_OK);
    EXPECT(seen.steps == 4 && drawn(PLAYER).x == 4);
}

static void only_a_predicted_field_beyond_its_tolerance_causes_a_replay(void) {
    EQUAL(command(1, 0), SNW_OK);
    EQUAL(drawn(PLAYER).health, 50);
    set_body(PLAYER, 0.5f, 7);
    tick_without_commands();
    EXPECT(seen.replayed == 0 && client_stats(client).mispredictions == 0 && drawn(PLAYER).health == 7);
    set_body(PLAYER, 2, 7);
    tick_without_commands();
    EXPECT(seen.replayed == 1 && client_stats(client).mispredictions == 1 && drawn(PLAYER).x == 3);
}

static void a_spawn_is_taken_over_and_never_shows_twice(void) {
    snw_entity_info info = SNW_INIT(snw_entity_info);
    EQUAL(command(0, 3), SNW_OK);
    const uint32_t local = (uint32_t)seen.spawned;
    EXPECT(seen.spawned >= SNW_FIRST_LOCAL_ENTITY);
    EXPECT(snw_client_read(client, local, NULL, 0, &info) >= 0 && info.type == SHOT && info.flags & SNW_ENTITY_PREDICTED);
    set_body(PLAYER, 2, 50);
    tick_without_commands();
    EXPECT(seen.replayed == 1 && (uint32_t)seen.spawned == local);
    set_shot(FIRED, 9, 3);
    for (int i = 0; i < 10; i++) {
        rig_run(r, 1);
        CLIENT(client, snw_client_frame(client, NULL));
        EQUAL(snw_client_read_many(client, SHOT, NULL, NULL, sizeof(shot), 0), 2);
    }
    const snw_event *event = log_last(&r->logs[0], SNW_EVENT_SPAWN_CONFIRMED);
    EXPECT(event->number == local && event->entity == FIRED && event->type == SHOT);
    EQUAL(log_count(&r->logs[0], SNW_EVENT_SPAWN, local), 1);
    EQUAL(log_count(&r->logs[0], SNW_EVENT_SPAWN, FIRED), 0);
    EQUAL(log_count(&r->logs[0], SNW_EVENT_SPAWN_REFUSED, SNW_NONE), 0);
    FAILS(snw_client_read(client, local, NULL, 0, NULL), NOT_FOUND);
}

static void a_spawn_with_another_key_is_refused(void) {
    EQUAL(command(0, 3), SNW_OK);
    set_shot(FIRED, 9, 4);
    rig_run(r, 5);
    EQUAL(log_count(&r->logs[0], SNW_EVENT_SPAWN_REFUSED, (uint32_t)seen.spawned), 1);
    EQUAL(log_count(&r->logs[0], SNW_EVENT_SPAWN, FIRED), 1);
    FAILS(snw_client_read(client, (uint32_t)seen.spawned, NULL, 0, NULL), NOT_FOUND);
}

static int32_t spawn_badly(void *user, const snw_step *step) {
    snw_error error;
    (void)user;
    FAILS(snw_world_spawn(step->world, BODY, &(body){0, 0}, sizeof(body), &error), SCHEMA);
    MENTIONS(error.message, "spawn key");
    FAILS(snw_world_spawn(step->world, 2, &(shot){0, 1}, sizeof(shot), NULL), ARGUMENT);
    FAILS(snw_world_spawn(step->world, SHOT, NULL, sizeof(shot), NULL), ARGUMENT);
    FAILS(snw_world_spawn(step->world, SHOT, &(shot){0, 1}, 1, NULL), ARGUMENT);
    FAILS(snw_world_spawn(step->world, SHOT, &(shot){0, 16}, sizeof(shot), NULL), VALUE);
    EXPECT(snw_world_spawn(step->world, SHOT, &(shot){0, 1}, sizeof(shot), NULL) >= 0);
    FAILS(snw_world_spawn(step->world, SHOT, &(shot){0, 1}, sizeof(shot), NULL), VALUE);
    return 1;
}

static void bad_spawns_and_those_of_a_failed_step_leave_nothing(void) {
    CLIENT(client, snw_client_set_predict(client, spawn_badly, NULL));
    FAILS(command(0, 0), HOOK);
    EQUAL(snw_client_entities(client, NULL, 0), 4);
}

static void spawns_have_a_limit(void) {
    for (int i = 0; i < 256; i++) EXPECT(command(0, 1) == SNW_OK && seen.spawned >= 0);
    EQUAL(command(0, 1), SNW_OK);
    FAILS(seen.spawned, LIMIT);
}

// How far ahead of the view an entity is drawn, a tick later.
static int64_t next_lead(uint32_t entity) {
    snw_frame frame = SNW_INIT(snw_frame);
    int64_t time;
    rig_run(r, 1);
    CLIENT(client, snw_client_frame(client, &frame));
    EQUAL(command(0, 0), SNW_OK);
    CLIENT(client, snw_client_draw_time(client, entity, &time));
    return time - frame.time;
}

static void a_switch_takes_its_time_both_ways(void) {
    enum { DELAY = 5 * TICK, TICKS = 10 };
    const snw_smoothing smoothing = {.size = sizeof smoothing, .delay = DELAY, .switch_time = TICKS * TICK};
    CLIENT(client, snw_client_set_smoothing(client, &smoothing));
    for (int i = 0; i < 50; i++) EQUAL(next_lead(NEAR), 0);
    int64_t lead = 0;
    for (uint32_t joins = 2; joins-- > 0;) {
        SET(.entities = (uint32_t[]){NEAR}, .entity_count = joins);
        for (int i = 0; i < TICKS + 2; i++) {
            int64_t before = lead;
            lead = next_lead(NEAR);
            EXPECT(llabs(lead - before) <= 2 * DELAY / TICKS);
        }
        EXPECT(joins ? lead >= DELAY - TICK : lead == 0);
    }
}

static void held_commands_can_step_by_tick(void) {
    SET(.flags = SNW_STEP_BY_TICK);
    rig_run(r, 1);
    CLIENT(client, snw_client_frame(client, NULL));
    uint64_t tick, base = status_of(client).rollback_tick;
    EQUAL(command(1, 0), SNW_OK);
    EQUAL(snw_client_pending_tick(client, 1, &tick), SNW_OK);
    EXPECT(tick > base && seen.step.tick == tick && seen.step.duration == TICK);
    EQUAL(seen.steps, tick - base);
    FAILS(snw_client_pending_tick(client, 2, &tick), NOT_FOUND);
}

static void an_engine_can_step_the_set_from_plain_data(void) {
    CLIENT(client, snw_client_set_predict(client, NULL, NULL));
    SET(.entities = (uint32_t[]){NEAR}, .entity_count = 1);
    EQUAL(command(1, 0), SNW_OK);
    rig_run(r, 3);
    EQUAL(command(2, 0), SNW_OK);
    set_body(NEAR, 6, 50);
    tick_without_commands();
    snw_status status = status_of(client);
    body state;
    input pending;
    EXPECT(predicted() == 1 << NEAR && status.rollback_tick == status.tick && status.rollback_command == 1);
    EXPECT(snw_client_read_at(client, NEAR, status.rollback_tick, &state, sizeof state, NULL) >= 0 && state.x == 6);
    EXPECT(snw_client_read_at(client, NEAR, status.rollback_tick - 1, &state, sizeof state, NULL) >= 0 && state.x == 5);
    FAILS(snw_client_read_at(client, NEAR, 1, NULL, 0, NULL), NOT_FOUND);
    FAILS(snw_client_pending(client, 1, &pending, sizeof pending), NOT_FOUND);
    EXPECT(snw_client_pending(client, 2, &pending, sizeof pending) == TICK && pending.push == 2);
}

static void many_are_rewound_as_one_is(void) {
    struct { int32_t own; body state; } rows[3] = {{7, {0, 0}}, {7, {0, 0}}, {7, {-1, 0}}};
    const int64_t then = r->now + TICK / 2;
    uint32_t listed[3] = {0};
    body one;
    set_body(NEAR, 7, 50);
    rig_run(r, 2);
    SERVER(r->server, snw_server_remove(r->server, FAR));
    set_body(FIRED, 1, 1);
    rig_run(r, 2);
    SERVER(r->server, snw_server_rewind(r->server, NEAR, then, &one, sizeof one, NULL));
    EQUAL(snw_server_rewind_many(r->server, BODY, then, NULL, 0, listed, &rows[0].state, sizeof rows[0], 2), 3);
    EXPECT(listed[1] == NEAR && one.x == 6 && rows[1].own == 7 && rows[2].state.x == -1);
    SAME(rows[1].state, one);
    const uint32_t among[] = {FAR, MARKER, FIRED, NEAR, SNW_NONE};
    EQUAL(snw_server_rewind_many(r->server, BODY, then, among, COUNT(among), listed, &rows[0].state, sizeof rows[0], 3), 2);
    EXPECT(listed[0] == FAR && listed[1] == NEAR && rows[0].state.x == 50);
    EQUAL(snw_server_rewind_many(r->server, BODY, then, among, 0, NULL, NULL, sizeof one, 0), 0);
}

int main(void) {
    const struct { void (*run)(void); uint32_t server_flags; } tests[] = {
        {a_set_is_chosen_by_list_or_distance, 0},
        {a_correction_restores_and_replays_the_whole_set, 0},
        {prediction_waits_at_the_replay_limit, 0},
        {only_a_predicted_field_beyond_its_tolerance_causes_a_replay, 0},
        {a_spawn_is_taken_over_and_never_shows_twice, 0},
        {a_spawn_with_another_key_is_refused, 0},
        {bad_spawns_and_those_of_a_failed_step_leave_nothing, 0},
        {spawns_have_a_limit, 0},
        {a_switch_takes_its_time_both_ways, 0},
        {held_commands_can_step_by_tick, SNW_HOLD_COMMANDS},
        {an_engine_can_step_the_set_from_plain_data, 0},
        {many_are_rewound_as_one_is, 0}};
    for (size_t i = 0; i < COUNT(tests); i++) {
        start(tests[i].server_flags);
        tests[i].run();
        rig_destroy(r);
    }
    return finish("prediction");
}
