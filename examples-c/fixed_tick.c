// A fixed-step engine that keeps its own prediction and blending: held commands, plain reads and no hook.
#include <math.h>

#include "loopback.h"

enum { TICK_RATE = 50, TICK = 1000000 / TICK_RATE, FRAME = 7000, SETTLED = 3000000, END = 10000000 };
enum { PLAYER, CART, CART_SPEED = 3, RING = 1024 };

typedef struct { int32_t position; } body_t;
typedef struct { int8_t push; } input_t;

static const snw_field body_fields[] = {SNW_FIELD(body_t, position, SNW_I32)};
static const snw_field input_fields[] = {SNW_FIELD(input_t, push, SNW_I8)};
static const snw_type body_type = SNW_TYPE(body_t, body_fields), input_type = SNW_TYPE(input_t, input_fields);

static body_t predicted[RING];  // after each command, by its number
static unsigned commands, on_time, blends;

static void step(body_t *body, const input_t *input) { body->position += input->push; }

static void server_tick(snw_server *server, int64_t now) {
    static body_t player;
    uint64_t tick = (uint64_t)(now / TICK);
    snw_event event = SNW_INIT(snw_event);
    SERVER(server, snw_server_set(server, PLAYER, 0, &player, sizeof player));
    while (SERVER(server, snw_server_poll(server, &event))) {
        if (event.kind == SNW_EVENT_READY) SERVER(server, snw_server_set_controller(server, PLAYER, event.client));
        if (event.kind != SNW_EVENT_COMMAND) continue;
        step(&player, event.data);
        REQUIRE(player.position == predicted[event.number % RING].position);
        if (now >= SETTLED) commands++, on_time += event.tick == tick;
    }
    body_t cart = {(int32_t)tick * CART_SPEED};
    SERVER(server, snw_server_set(server, PLAYER, 0, &player, sizeof player));
    SERVER(server, snw_server_set(server, CART, 0, &cart, sizeof cart));
    SERVER(server, snw_server_commit(server, now, 0));
}

// Starts from the server's newest word, and replays the commands that it lacks.
static void predict(snw_client *client) {
    snw_status status = SNW_INIT(snw_status);
    body_t body;
    input_t input;
    CLIENT(client, snw_client_status(client, &status));
    CLIENT(client, snw_client_latest(client, PLAYER, &body, sizeof body, NULL));
    for (uint64_t number = status.applied_command + 1; number < status.next_command; number++) {
        CLIENT(client, snw_client_pending(client, number, &input, sizeof input));
        step(&body, &input);
    }
    predicted[(status.next_command - 1) % RING] = body;
}

// The cart's speed is constant, so its blend must be exact even across a lost snapshot.
static void blend_cart(snw_client *client, int64_t time) {
    body_t from, to;
    snw_entity_info before = SNW_INIT(snw_entity_info), after = SNW_INIT(snw_entity_info);
    int result = snw_client_pair(client, CART, time, &from, &to, sizeof from, &before, &after);
    if (result == SNW_ERROR_NOT_FOUND) return;  // the view starts before the first snapshot
    CLIENT(client, result);
    if (after.time <= before.known_time) return;  // nothing newer has come
    double share = (double)(time - before.known_time) / (double)(after.time - before.known_time);
    REQUIRE(fabs(from.position + share * (to.position - from.position) - (double)time / TICK * CART_SPEED) < 1e-6);
    blends++;
}

static void client_frame(snw_client *client) {
    snw_event event = SNW_INIT(snw_event);
    snw_status status = SNW_INIT(snw_status);
    snw_frame frame = SNW_INIT(snw_frame);
    while (CLIENT(client, snw_client_poll(client, &event))) REQUIRE(event.kind != SNW_EVENT_DISCONNECTED);
    CLIENT(client, snw_client_status(client, &status));
    if (status.state != SNW_STATE_PLAYING) return;
    CLIENT(client, snw_client_frame(client, &frame));
    for (uint32_t i = 0; i < frame.commands_due; i++) {
        input_t input = {(int8_t)((int)((frame.command_tick + i) % 7) - 2)};
        CLIENT(client, snw_client_command(client, &input, sizeof input, SNW_AUTO));
        predict(client);
    }
    blend_cart(client, frame.time);
}

int main(void) {
    snw_server *server = create_server(&(snw_server_config){
        .size = sizeof(snw_server_config), .flags = SNW_HOLD_COMMANDS, .tick_rate = TICK_RATE,
        .types = &body_type, .type_count = 1, .command = &input_type});
    snw_client *client = create_client(&(snw_client_config){
        .size = sizeof(snw_client_config), .types = &body_type, .type_count = 1, .command = &input_type});
    snw_conditions link = {.size = sizeof link, .delay = 40000, .jitter = 5000, .loss = 0.02, .seed = 1};
    CLIENT(client, snw_client_simulate(client, &link));
    for (int64_t now = 1000; now <= END; now += 1000) {
        loopback_exchange(server, &client, 1, now);
        if (now % TICK == 0) server_tick(server, now);
        if (now % FRAME == 0) client_frame(client);
    }
    printf("%u commands ran as predicted, %u on their tick; %u blends were exact\n", commands, on_time, blends);
    REQUIRE(commands >= (END - SETTLED) / TICK * 95 / 100 && on_time >= commands * 95 / 100 && blends > 1000);
    REQUIRE(snw_client_destroy(client) == SNW_OK && snw_server_destroy(server) == SNW_OK);
    return 0;
}
