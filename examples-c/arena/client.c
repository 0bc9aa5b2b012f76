#include "client.h"

#include <math.h>
#include <string.h>

static void add_effect(arena_client *client, effect_t effect) {
    uint32_t index = client->effect_count++ % MAX_EFFECTS;
    client->effects[index].what = effect;
    client->effects[index].time = client->now;
}

static int32_t predict(void *user, const snw_step *step) {
    arena_client *client = user;
    // The player's rockets follow it among the states. As trajectories, they need no stepping.
    if (!step->controlled) return 0;
    if (step->types[0] != TYPE_PLAYER) return 1;
    player_t *body = step->states[0];
    int shot = move_player(body, step->command, step->duration);
    // Also in a replay, which would otherwise take the rocket back.
    if (shot == FIRE_ROCKET) {
        rocket_t rocket = launch_rocket(body, client->slot, step->time);
        if (snw_world_spawn(step->world, TYPE_ROCKET, &rocket, sizeof rocket, NULL) < 0) return 1;
    }
    // The player's own beam shows at once, but not again in each replay.
    if (shot == FIRE_RAIL && step->flags & SNW_FIRST_RUN) {
        float direction[2], *from = body->position;
        aim_direction(body->aim, direction);
        float reach = ray_to_wall(from, direction);
        add_effect(client, (effect_t){MESSAGE_MISS, (uint8_t)client->slot, {from[0], from[1]},
                                      {from[0] + direction[0] * reach, from[1] + direction[1] * reach}});
    }
    return 0;
}

void client_set_prediction(arena_client *client, bool on) {
    CLIENT(client->net, snw_client_set_predict(client->net, on ? predict : NULL, client));
    client->predicting = on;
}

void client_open(arena_client *client, const client_options *options) {
    snw_client_config config = {
        .size = sizeof config, .flags = options->flags, .address = options->address,
        .types = options->lossless ? lossless_types : quantized_types, .type_count = TYPE_COUNT,
        .command = &input_type, .seed = options->flags & SNW_PLAINTEXT ? options->seed : 0};
    *client = (arena_client){.net = create_client(&config), .slot = SNW_NONE, .frame = SNW_INIT(snw_frame)};
    client_set_prediction(client, true);
}

void client_close(arena_client *client) { REQUIRE(snw_client_destroy(client->net) == SNW_OK); }

static void take_message(arena_client *client, const uint8_t *bytes, size_t length) {
    if (length < MESSAGE_HEADER || bytes[1] >= MAX_PLAYERS) return;
    if (bytes[0] == MESSAGE_CHAT) {
        uint32_t line = client->chat_count++ % CHAT_LINES;
        client->chat[line].player = bytes[1];
        printable(client->chat[line].text, MAX_CHAT + 1, bytes + MESSAGE_HEADER, length - MESSAGE_HEADER);
    } else if (bytes[0] <= MESSAGE_EXPLOSION && length == EFFECT_BYTES) {
        effect_t effect = unpack_effect(bytes);
        // A predicted beam has been drawn already; only its hit is news.
        if (client->predicting && effect.player == client->slot) memcpy(effect.from, effect.to, sizeof effect.from);
        add_effect(client, effect);
    }
}

// The player's own rockets are drawn at the predicted time, and all others at the view time.
static void add_rocket(arena_client *client, uint32_t entity, const rocket_t *rocket) {
    const snw_trajectory *path = &rocket->path;
    float *position = client->rockets[client->rocket_count].position;
    float *velocity = client->rockets[client->rocket_count].velocity;
    int64_t time;
    CLIENT(client->net, snw_client_draw_time(client->net, entity, &time));
    if (snw_trajectory_evaluate(path, time, position, velocity) != SNW_OK) return;
    // A predicted rocket meets a wall before its removal arrives, and waits there.
    float speed = hypotf(velocity[0], velocity[1]), direction[2] = {velocity[0] / speed, velocity[1] / speed};
    float reach = ray_to_wall(path->base, direction);
    if (time > path->start && distance_between(path->base, position) > reach)
        for (int axis = 0; axis < 2; axis++) position[axis] = path->base[axis] + direction[axis] * reach;
    client->rockets[client->rocket_count].owner = rocket->owner;
    client->rockets[client->rocket_count].serial = rocket->serial;
    client->rocket_count++;
}

static void read_entity(arena_client *client, uint32_t entity) {
    union { player_t body; score_t score; rocket_t rocket; } state;
    snw_entity_info info = SNW_INIT(snw_entity_info);
    memset(&state, 0, sizeof state);
    CLIENT(client->net, snw_client_read(client->net, entity, &state, sizeof state, &info));
    if (info.type == TYPE_PLAYER && entity < MAX_PLAYERS) {
        client->players[entity].present = true;
        client->players[entity].body = state.body;
    } else if (info.type == TYPE_SCORE && entity - FIRST_SCORE < MAX_PLAYERS) {
        client->players[entity - FIRST_SCORE].score = state.score;
    } else if (info.type == TYPE_ROCKET && client->rocket_count < MAX_ROCKETS) {
        add_rocket(client, entity, &state.rocket);
    }
}

static void read_scene(arena_client *client) {
    uint32_t entities[MAX_SHOWN];
    int count = CLIENT(client->net, snw_client_entities(client->net, entities, MAX_SHOWN));
    memset(client->players, 0, sizeof client->players);
    client->rocket_count = 0;
    for (int i = 0; i < count && i < MAX_SHOWN; i++) read_entity(client, entities[i]);
}

bool client_update(arena_client *client) {
    snw_client *net = client->net;
    snw_event event = SNW_INIT(snw_event);
    CLIENT(net, snw_client_clock(net, &client->now));
    while (CLIENT(net, snw_client_poll(net, &event))) {
        if (event.kind == SNW_EVENT_CONNECTED) client->slot = event.slot;
        if (event.kind == SNW_EVENT_READY) client->ready = true;
        if (event.kind == SNW_EVENT_MESSAGE) take_message(client, event.data, event.length);
        if (event.kind == SNW_EVENT_DISCONNECTED) {
            client->closed = true;
            printable(client->farewell, sizeof client->farewell, event.data, strlen(event.data));
        }
    }
    if (!client->ready || client->closed) return false;

    CLIENT(net, snw_client_frame(net, &client->frame));
    read_scene(client);
    return client->slot < MAX_PLAYERS && client->players[client->slot].present;
}

bool client_command(arena_client *client, const input_t *input) {
    int result = snw_client_command(client->net, input, sizeof *input, SNW_AUTO);
    if (result == SNW_ERROR_FULL) return false;
    CLIENT(client->net, result);
    read_scene(client);  // so that this very frame shows the input, and any rocket that it fired
    return true;
}

void client_say(arena_client *client, const char *text) {
    if (!client->ready || client->closed) return;
    int result = snw_client_send(client->net, text, strlen(text), 0);
    if (result != SNW_ERROR_FULL) CLIENT(client->net, result);
}
