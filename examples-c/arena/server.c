#include "server.h"

#include <math.h>
#include <string.h>

enum { CLIENT_RATE = 25000, RAIL_DAMAGE = 35, BLAST_DAMAGE = 70, BLAST_PUSH = 400 };

void server_open(arena_server *server, const server_options *options) {
    snw_server_config config = {
        .size = sizeof config, .flags = options->flags, .address = options->address, .seed = options->seed,
        .types = options->lossless ? lossless_types : quantized_types, .type_count = TYPE_COUNT,
        .command = &input_type, .tick_rate = TICK_RATE, .max_clients = MAX_PLAYERS, .max_entities = MAX_ENTITIES,
        .rate = CLIENT_RATE};
    *server = (arena_server){.net = create_server(&config), .options = *options, .random = (uint32_t)options->seed};
}

void server_close(arena_server *server) { REQUIRE(snw_server_destroy(server->net) == SNW_OK); }

// The game time of the coming commit.
static int64_t game_time(const arena_server *server) { return (int64_t)(server->tick + 1) * TICK; }

static void publish_player(arena_server *server, uint32_t slot) {
    const seat_t *seat = &server->seats[slot];
    snw_server *net = server->net;
    SERVER(net, snw_server_set(net, slot, TYPE_PLAYER, &seat->body, sizeof seat->body));
    SERVER(net, snw_server_set(net, FIRST_SCORE + slot, TYPE_SCORE, &seat->score, sizeof seat->score));
}

// Clients predict from rounded values, so the server must step from the same ones.
static void quantize(arena_server *server, player_t *body) {
    SERVER(server->net, snw_server_quantize(server->net, TYPE_PLAYER, body, sizeof *body));
}

static void spawn(arena_server *server, uint32_t slot) {
    seat_t *seat = &server->seats[slot];
    seat->body = (player_t){.aim = seat->body.aim, .rockets = seat->body.rockets};
    do {
        seat->body.position[0] = (float)random_below(&server->random, WIDTH);
        seat->body.position[1] = (float)random_below(&server->random, HEIGHT);
    } while (touches_wall(seat->body.position));
    if (server->options.on_spawn) server->options.on_spawn(server->options.user, slot, &seat->body);
    seat->body.health = FULL_HEALTH;
    publish_player(server, slot);
}

static void hurt(arena_server *server, uint32_t victim, uint32_t attacker, int damage) {
    player_t *body = &server->seats[victim].body;
    if (body->health > damage) {
        body->health = (uint8_t)(body->health - damage);
        return;
    }
    server->seats[attacker].score.frags += victim == attacker ? -1 : 1;
    spawn(server, victim);
    SERVER(server->net, snw_server_teleport(server->net, victim));
}

static void show(arena_server *server, uint32_t entity, const effect_t *effect) {
    uint8_t bytes[EFFECT_BYTES];
    pack_effect(effect, bytes);
    int result = snw_server_send_to_viewers(server->net, entity, bytes, sizeof bytes, SNW_ONE_SHOT);
    if (result != SNW_ERROR_FULL) SERVER(server->net, result);  // the game survives a lost effect
}

// Finds a player where the shooter saw it. False if it was not there, or has died or left since.
static bool find_target(arena_server *server, uint32_t slot, int64_t view_time, player_t *target) {
    *target = server->seats[slot].body;
    if (server->options.no_rewind) return true;
    snw_entity_info then = SNW_INIT(snw_entity_info), now = SNW_INIT(snw_entity_info);
    int result = snw_server_rewind(server->net, slot, view_time, target, sizeof *target, &then);
    if (result == SNW_ERROR_NOT_FOUND) return false;
    SERVER(server->net, result);
    result = snw_server_rewind(server->net, slot, game_time(server), NULL, 0, &now);
    if (result == SNW_ERROR_NOT_FOUND) return false;
    SERVER(server->net, result);
    return !(then.flags & SNW_ENTITY_GONE) && then.teleports == now.teleports;
}

static void fire_rail(arena_server *server, uint32_t shooter, int64_t view_time) {
    seat_t *seat = &server->seats[shooter];
    float from[2] = {seat->body.position[0], seat->body.position[1]}, direction[2];
    aim_direction(seat->body.aim, direction);
    float reach = ray_to_wall(from, direction);
    uint32_t victim = SNW_NONE;
    for (uint32_t slot = 0; slot < MAX_PLAYERS; slot++) {
        player_t target;
        if (slot == shooter || !server->seats[slot].client || !find_target(server, slot, view_time, &target)) continue;
        float distance = ray_to_player(from, direction, target.position);
        if (distance < reach) reach = distance, victim = slot;
    }
    show(server, shooter, &(effect_t){victim == SNW_NONE ? MESSAGE_MISS : MESSAGE_HIT, (uint8_t)shooter,
                                      {from[0], from[1]},
                                      {from[0] + direction[0] * reach, from[1] + direction[1] * reach}});
    seat->shots++;
    if (victim == SNW_NONE) return;
    seat->hits++;
    if (!server->options.harmless) hurt(server, victim, shooter, RAIL_DAMAGE);
}

// A rocket is set once: its flight costs no further bytes.
static void fire_rocket(arena_server *server, uint32_t shooter) {
    uint32_t index = server->next_rocket++ % MAX_ROCKETS;
    if (server->flying[index]) return;
    rocket_t *rocket = &server->rockets[index];
    *rocket = launch_rocket(&server->seats[shooter].body, shooter, game_time(server));
    SERVER(server->net, snw_server_set(server->net, FIRST_ROCKET + index, TYPE_ROCKET, rocket, sizeof *rocket));
    server->flying[index] = true;
}

static void remove_rocket(arena_server *server, uint32_t index) {
    SERVER(server->net, snw_server_remove(server->net, FIRST_ROCKET + index));
    server->flying[index] = false;
}

static void explode(arena_server *server, uint32_t index, const float at[2]) {
    uint8_t owner = server->rockets[index].owner;
    show(server, FIRST_ROCKET + index, &(effect_t){MESSAGE_EXPLOSION, owner, {at[0], at[1]}, {at[0], at[1]}});
    remove_rocket(server, index);
    for (uint32_t slot = 0; slot < MAX_PLAYERS && !server->options.harmless; slot++) {
        player_t *body = &server->seats[slot].body;
        float direction[2], distance = distance_between(at, body->position), force = 1 - distance / BLAST_RADIUS;
        if (!server->seats[slot].client || force <= 0) continue;
        aim_direction(aim_at(at, body->position), direction);
        if (ray_to_wall(at, direction) < distance) continue;
        for (int axis = 0; axis < 2; axis++) body->velocity[axis] += direction[axis] * force * BLAST_PUSH;
        quantize(server, body);
        hurt(server, slot, owner, (int)(force * BLAST_DAMAGE));
    }
}

// Sweeps the stretch that the rocket has flown in this tick.
static void fly(arena_server *server, uint32_t index) {
    const rocket_t *rocket = &server->rockets[index];
    if (rocket->path.start == game_time(server)) return;
    float from[3], velocity[3];
    REQUIRE(snw_trajectory_evaluate(&rocket->path, game_time(server) - TICK, from, velocity) == SNW_OK);
    float speed = hypotf(velocity[0], velocity[1]), direction[2] = {velocity[0] / speed, velocity[1] / speed};
    float reach = ray_to_wall(from, direction) - 1;  // the blast starts outside the wall
    for (uint32_t slot = 0; slot < MAX_PLAYERS; slot++)
        if (server->seats[slot].client && slot != rocket->owner)
            reach = fminf(reach, ray_to_player(from, direction, server->seats[slot].body.position));
    if (reach <= speed / TICK_RATE)
        explode(server, index, (float[2]){from[0] + direction[0] * reach, from[1] + direction[1] * reach});
}

static void run_command(arena_server *server, const snw_event *event) {
    player_t *body = &server->seats[event->slot].body;
    if (server->options.on_command) server->options.on_command(server->options.user, server, event);
    int shot = move_player(body, event->data, event->duration);
    quantize(server, body);
    if (shot == FIRE_RAIL) fire_rail(server, event->slot, event->time);
    if (shot == FIRE_ROCKET) fire_rocket(server, event->slot);
}

static void log_line(const arena_server *server, uint32_t slot, const char *verb, const char *text) {
    if (server->options.log) fprintf(server->options.log, "player %u %s%s\n", (unsigned)slot, verb, text);
}

static void relay_chat(arena_server *server, const snw_event *event) {
    seat_t *seat = &server->seats[event->slot];
    if (game_time(server) < seat->next_chat) return;  // or one player could fill everybody's queue
    seat->next_chat = game_time(server) + SECOND / 2;
    char message[MESSAGE_HEADER + MAX_CHAT + 1] = {MESSAGE_CHAT, (char)event->slot}, *text = message + MESSAGE_HEADER;
    printable(text, MAX_CHAT + 1, event->data, event->length);
    log_line(server, event->slot, "says: ", text);
    // Not a broadcast, which one full queue would keep from everybody.
    for (const seat_t *to = server->seats; to < server->seats + MAX_PLAYERS; to++) {
        if (!to->client) continue;
        int result = snw_server_send(server->net, to->client, message, MESSAGE_HEADER + strlen(text), 0);
        if (result != SNW_ERROR_FULL && result != SNW_ERROR_NOT_FOUND) SERVER(server->net, result);
    }
}

static void join(arena_server *server, const snw_event *event) {
    server->seats[event->slot] = (seat_t){.client = event->client};
    spawn(server, event->slot);
    int result = snw_server_set_controller(server->net, event->slot, event->client);
    if (result != SNW_ERROR_NOT_FOUND) SERVER(server->net, result);  // it may be gone already
    log_line(server, event->slot, "joined", "");
}

static void leave(arena_server *server, const snw_event *event) {
    server->seats[event->slot].client = 0;
    SERVER(server->net, snw_server_remove(server->net, event->slot));
    SERVER(server->net, snw_server_remove(server->net, FIRST_SCORE + event->slot));
    // Their frags must not go to the slot's next player.
    for (uint32_t i = 0; i < MAX_ROCKETS; i++)
        if (server->flying[i] && server->rockets[i].owner == event->slot) remove_rocket(server, i);
    log_line(server, event->slot, "left: ", event->data);
}

// Who sees what is decided each tick, after the states are set and before the commit. Scores have no place,
// so everybody sees them.
static void update_visibility(arena_server *server) {
    snw_server *net = server->net;
    for (uint32_t slot = 0; slot < MAX_PLAYERS; slot++) {
        const seat_t *seat = &server->seats[slot];
        if (!seat->client) continue;
        float position[3] = {seat->body.position[0], seat->body.position[1], 0};
        snw_viewpoint eye = {.size = sizeof eye, .position = position, .radius = SIGHT, .hysteresis = SIGHT_MARGIN};
        SERVER(net, snw_server_set_positions(net, NULL, slot, 1, position, sizeof position));
        int result = snw_server_set_viewpoints(net, seat->client, &eye, 1);
        if (result != SNW_ERROR_NOT_FOUND) SERVER(net, result);  // it may be gone already
    }
    for (uint32_t i = 0; i < MAX_ROCKETS; i++) {
        if (!server->flying[i]) continue;
        float position[3];
        REQUIRE(snw_trajectory_evaluate(&server->rockets[i].path, game_time(server), position, NULL) == SNW_OK);
        SERVER(net, snw_server_set_positions(net, NULL, FIRST_ROCKET + i, 1, position, sizeof position));
    }
}

static void run_tick(arena_server *server) {
    for (uint32_t i = 0; i < MAX_ROCKETS; i++)
        if (server->flying[i]) fly(server, i);
    for (uint32_t slot = 0; slot < MAX_PLAYERS; slot++)
        if (server->seats[slot].client) publish_player(server, slot);
    update_visibility(server);
    SERVER(server->net, snw_server_commit(server->net, game_time(server), 0));
    server->tick++;
    if (server->options.on_commit) server->options.on_commit(server->options.user, server);
}

int64_t server_update(arena_server *server) {
    snw_event event = SNW_INIT(snw_event);
    while (SERVER(server->net, snw_server_poll(server->net, &event))) {
        if (event.kind == SNW_EVENT_READY) join(server, &event);
        if (event.slot >= MAX_PLAYERS || server->seats[event.slot].client != event.client) continue;
        if (event.kind == SNW_EVENT_COMMAND) run_command(server, &event);
        if (event.kind == SNW_EVENT_MESSAGE) relay_chat(server, &event);
        if (event.kind == SNW_EVENT_DISCONNECTED) leave(server, &event);
    }
    int64_t now;
    SERVER(server->net, snw_server_clock(server->net, &now));
    if (now - server->next_tick > SECOND) server->next_tick = now;  // a long stall is not made up for
    for (; server->next_tick <= now; server->next_tick += TICK) run_tick(server);
    return server->next_tick - now;
}
