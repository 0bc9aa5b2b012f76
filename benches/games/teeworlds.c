// A Teeworlds deathmatch at 25 snapshots a second, to 16 clients.
#include "teeworlds_types.h"

// An entity's number is its type's first plus its id. Player infos come last, and each client has its own.
enum { IDS = 128, FIRST_PLAYER_INFO = (ENTITY_TYPES - 1) * IDS, ENTITIES = FIRST_PLAYER_INFO + MAX_CLIENTS * MAX_CLIENTS };

typedef struct {
    // `type` is an index into `object_types`.
    uint8_t type, count;
    // Each of the last three has a bit for each client.
    uint16_t id, seen, privately, arrived;
    int32_t values[MAX_VALUES];
} item_t;

typedef struct {
    uint32_t tick, count;
    item_t *items;
    const item_t *entities[ENTITIES];
} frame_t;

typedef struct {
    session_t session;
    frame_t *frames;
    int hinted;
} game_t;

static uint8_t type_index(uint8_t number) {
    uint8_t index = 0;
    while (index < OBJECT_TYPES && object_types[index].number != number) index++;
    REQUIRE(index < OBJECT_TYPES);
    return index;
}

static void load_item(frame_t *frame, item_t *item, file_t *file) {
    memcpy(item, take(file, 8), 8);
    uint8_t number = item->type;
    item->type = type_index(number);
    REQUIRE(item->count <= MAX_VALUES && item->id < (number == PLAYER_INFO ? MAX_CLIENTS : IDS));
    memcpy(item->values, take(file, 4u * item->count), 4u * item->count);
    if (number == PLAYER_INFO) {
        for (uint32_t client = 0; client < MAX_CLIENTS; client++)
            if (item->seen >> client & 1) frame->entities[FIRST_PLAYER_INFO + client * MAX_CLIENTS + item->id] = item;
    } else if (number < FIRST_EVENT) {
        frame->entities[item->type * IDS + item->id] = item;
    }
}

static void load(game_t *game, file_t file, uint32_t most) {
    uint32_t count = 0;
    for (; file.position < file.length && (!most || count < most); count++) {
        if (count % 1024 == 0) game->frames = realloc(game->frames, (count + 1024) * sizeof(frame_t));
        REQUIRE(game->frames);
        frame_t *frame = memset(&game->frames[count], 0, sizeof *frame);
        memcpy(frame, take(&file, 8), 8);
        frame->items = allocate(frame->count, sizeof(item_t));
        for (uint32_t index = 0; index < frame->count; index++) load_item(frame, &frame->items[index], &file);
    }
    REQUIRE(count);
    game->session.result.frames = count;
}

static const item_t *seen_by(const frame_t *frame, uint32_t client, uint32_t entity) {
    const item_t *item = frame->entities[entity];
    if (entity >= FIRST_PLAYER_INFO && (entity - FIRST_PLAYER_INFO) / MAX_CLIENTS != client) return NULL;
    return item && item->seen >> client & 1 ? item : NULL;
}

static int is_item(const item_t *item, uint32_t client, uint32_t type, const int32_t *values) {
    int same = item->type == type;
    for (uint32_t index = 0; same && index < item->count; index++) {
        int is_hidden = is_private_value(object_types[type].number, index) && !(item->privately >> client & 1);
        same = values[index] == (is_hidden ? 0 : item->values[index]);
    }
    return same;
}

// The world stands still after its last frame.
static const frame_t *frame_of(const game_t *game, uint64_t tick) {
    uint32_t frames = game->session.result.frames;
    return &game->frames[(tick < frames ? tick : frames) - 1];
}

static void check_tick(void *user, uint32_t client, const snw_status *status) {
    game_t *game = user;
    result_t *result = &game->session.result;
    int is_complete = status->complete_tick == status->tick;
    for (uint32_t entity = 0; entity < ENTITIES; entity++) {
        int32_t values[MAX_VALUES];
        snw_entity_info info = SNW_INIT(snw_entity_info);
        if (snw_client_latest(game->session.clients[client], entity, values, sizeof values, &info) < 0) {
            result->mismatches += is_complete && seen_by(frame_of(game, status->tick), client, entity);
            continue;
        }
        const item_t *item = seen_by(frame_of(game, is_complete ? status->tick : info.known_tick), client, entity);
        result->states_checked++;
        result->mismatches += !item || !is_item(item, client, info.type, values);
    }
}

static void count_effect(game_t *game, uint32_t client, uint64_t tick, uint32_t type, const int32_t *values) {
    result_t *result = &game->session.result;
    uint64_t *verdict = &result->effects_wrong;
    const frame_t *frame = tick && tick <= result->frames ? frame_of(game, tick) : NULL;
    for (uint32_t index = 0; frame && type >= ENTITY_TYPES && index < frame->count; index++) {
        item_t *item = &frame->items[index];
        if (!(item->seen >> client & 1) || !is_item(item, client, type, values)) continue;
        verdict = &result->effects_twice;
        if (item->arrived >> client & 1) continue;
        item->arrived |= (uint16_t)(1 << client);
        verdict = &result->effects_arrived;
        break;
    }
    ++*verdict;
}

static void check_event(void *user, uint32_t client, const snw_event *event) {
    if (event->kind == SNW_EVENT_EFFECT) count_effect(user, client, event->tick, event->type, event->data);
    if (event->kind != SNW_EVENT_MESSAGE) return;
    int16_t message[1 + MAX_VALUES] = {0};
    int32_t values[MAX_VALUES];
    REQUIRE(event->length <= sizeof message);
    memcpy(message, event->data, event->length);
    for (uint32_t index = 0; index < MAX_VALUES; index++) values[index] = message[1 + index];
    count_effect(user, client, event->tick, (uint32_t)message[0], values);
}

static void send_event(game_t *game, const item_t *item) {
    session_t *session = &game->session;
    snw_server *server = session->server;
    snw_client_id clients[MAX_CLIENTS];
    snw_reach reach = {.size = sizeof reach, .audience = SNW_AUDIENCE_ONLY, .clients = clients};
    for (uint32_t client = 0; client < MAX_CLIENTS; client++)
        if (item->seen >> client & 1) clients[reach.client_count++] = session->ids[client];
    session->result.effects_sent += reach.client_count;
    if (game->hinted) {
        SERVER(server, snw_server_send_effect(server, item->type, item->values, sizeof item->values, &reach));
        return;
    }
    int16_t message[1 + MAX_VALUES] = {item->type};
    for (uint32_t index = 0; index < item->count; index++) message[1 + index] = (int16_t)item->values[index];
    for (uint32_t index = 0; index < reach.client_count; index++)
        SERVER(server, snw_server_send(server, clients[index], message, 2 + 2u * item->count, SNW_ONE_SHOT));
}

static void set_entity(session_t *session, uint32_t entity, const item_t *item) {
    snw_server *server = session->server;
    SERVER(server, snw_server_set(server, entity, item->type, item->values, sizeof item->values));
    if (object_types[item->type].number != CHARACTER) return;
    for (uint32_t client = 0; client < MAX_CLIENTS; client++) {
        uint32_t view = (item->seen & item->privately) >> client & 1 ? SNW_VIEW_PRIVATE : SNW_VIEW_RULES;
        SERVER(server, snw_server_set_view(server, entity, session->ids[client], view));
    }
}

static void serve(game_t *game, const frame_t *frame) {
    session_t *session = &game->session;
    snw_server *server = session->server;
    for (uint32_t entity = 0; entity < ENTITIES; entity++) {
        if (frame->entities[entity]) set_entity(session, entity, frame->entities[entity]);
        else if (frame != game->frames && frame[-1].entities[entity]) SERVER(server, snw_server_remove(server, entity));
    }
    for (uint32_t client = 0; client < MAX_CLIENTS; client++) {
        uint32_t visible[ENTITIES], count = 0;
        for (uint32_t entity = 0; entity < ENTITIES; entity++)
            if (seen_by(frame, client, entity)) visible[count++] = entity;
        SERVER(server, snw_server_set_visible(server, session->ids[client], visible, count));
    }
    for (uint32_t index = 0; index < frame->count; index++)
        if (frame->items[index].type >= ENTITY_TYPES) send_event(game, &frame->items[index]);
    SERVER(server, snw_server_commit(server, (int64_t)frame->tick * TICK_US, 0));
}

result_t play_teeworlds(file_t file, const options_t *options, int hinted) {
    const int64_t interval = 2 * TICK_US;
    const snw_conditions link = {.size = sizeof link, .delay = 40000, .jitter = 5000, .loss = 0.02};
    game_t game = {.hinted = hinted,
                   .session = {.options = options, .result.clients = MAX_CLIENTS, .on_event = check_event,
                               .on_tick = check_tick, .game = &game}};
    session_t *session = &game.session;
    schema_t schema;
    describe_types(&schema, hinted);
    load(&game, file, options->frames);
    uint32_t frames = session->result.frames;
    session->result.seconds = frames * (double)interval / 1e6;
    begin_session(session, schema.types, hinted ? OBJECT_TYPES : ENTITY_TYPES, 1e6 / (double)interval, link);
    for (uint32_t index = 0; index < frames; index++) {
        serve(&game, &game.frames[index]);
        run_until(session, session->now + interval);
    }
    int64_t time = (int64_t)game.frames[frames - 1].tick * TICK_US;
    result_t result = end_session(session, hinted ? "teeworlds, hinted" : "teeworlds", time, interval);
    for (uint32_t index = 0; index < frames; index++) free(game.frames[index].items);
    free(game.frames);
    return result;
}
