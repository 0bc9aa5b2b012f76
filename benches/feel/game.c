// The server takes datagrams as they arrive, and polls once a tick. The client reads its own once a frame.
#include "game.h"

#include "../../examples-c/loopback.h"
#include "../measure.h"
#include "wire.h"

enum { PLAYER, CART, RING = 2048 };
#define USUAL_JITTER MILLISECOND
#define HEAVY_JITTER_MOST (100 * MILLISECOND)
#define SLOW_FRAME (SECOND / 4)
// Keeps frames from falling on the very microsecond of a tick.
#define FRAME_PHASE 1700

typedef struct { float position; } body_t;
typedef struct { int8_t push; } input_t;

static const snw_field body_fields[] = {SNW_FIELD(body_t, position, SNW_F32, .lerp = SNW_LERP_LINEAR)};
static const snw_field input_fields[] = {SNW_FIELD(input_t, push, SNW_I8)};
static const snw_type body_type = SNW_TYPE(body_t, body_fields), input_type = SNW_TYPE(input_t, input_fields);

typedef struct {
    const script_t *script;
    snw_server *server;
    snw_client *client;
    wire_t up, down;
    body_t player;
    int64_t now, commits, missed_ticks, last_frame;
    int64_t made_at[RING];  // each command, by its number
    uint64_t random;
    course_t course;
} game_t;

static bool suffers_at(const game_t *game, kind_t kind, int64_t time) {
    return game->script->kind == kind && time >= START && time < START + game->script->length;
}

static bool suffers(const game_t *game, kind_t kind) { return suffers_at(game, kind, game->now); }

static bool server_stalled(const game_t *game) { return suffers(game, SERVER_STALL) || suffers(game, SERVER_CATCH_UP); }

static int64_t random_up_to(game_t *game, int64_t most) {
    game->random = game->random * 6364136223846793005u + 1442695040888963407u;
    return (int64_t)(game->random >> 33) % (most + 1);
}

static void launch(game_t *game, wire_t *wire, const snw_datagram *datagram) {
    const script_t *script = game->script;
    if (suffers(game, OUTAGE_BOTH) || suffers(game, wire == &game->up ? OUTAGE_UP : OUTAGE_DOWN)) return;
    int64_t arrival = game->now;
    if (!script->link) {
        arrival += game->now < START ? script->latency_before : script->latency;
        arrival += random_up_to(game, suffers(game, HEAVY_JITTER) ? HEAVY_JITTER_MOST : USUAL_JITTER);
    }
    if (suffers_at(game, LINK_STALL, arrival)) arrival = START + script->length;
    wire_send(wire, arrival, datagram->data, datagram->length);
}

static void move(body_t *body, const input_t *input, int64_t duration) {
    body->position += (float)(input->push * duration) / SECOND;
}

static int32_t predict(void *user, const snw_step *step) {
    (void)user;
    move(step->states[0], step->command, step->duration);
    return 0;
}

// Each datagram gets the time at which a server that waits on its socket would have read it.
static void server_receive(game_t *game) {
    snw_address from = loopback_address(0);
    for (parcel_t *parcel; (parcel = wire_take(&game->up, game->now)); free(parcel)) {
        int64_t at = parcel->arrival;
        if (suffers_at(game, SERVER_STALL, at) || suffers_at(game, SERVER_CATCH_UP, at)) at = START + game->script->length;
        SERVER(game->server, snw_server_set_clock(game->server, at));
        SERVER(game->server, snw_server_receive(game->server, &from, parcel->bytes, parcel->length));
    }
    SERVER(game->server, snw_server_set_clock(game->server, game->now));
}

static void server_transmit(game_t *game) {
    snw_datagram datagram = SNW_INIT(snw_datagram);
    while (SERVER(game->server, snw_server_transmit(game->server, &datagram))) launch(game, &game->down, &datagram);
}

// Game time counts the commits, so a server that misses ticks plays in slow motion.
static void server_tick(game_t *game) {
    snw_server *server = game->server;
    snw_event event = SNW_INIT(snw_event);
    server_receive(game);
    while (SERVER(server, snw_server_poll(server, &event))) {
        if (event.kind == SNW_EVENT_READY) SERVER(server, snw_server_set_controller(server, PLAYER, event.client));
        if (event.kind == SNW_EVENT_COMMAND) move(&game->player, event.data, event.duration);
    }
    int64_t time = ++game->commits * SECOND / game->script->rates.tick_rate;
    body_t cart = {(float)time / 10000};
    SERVER(server, snw_server_set(server, PLAYER, 0, &game->player, sizeof game->player));
    SERVER(server, snw_server_set(server, CART, 0, &cart, sizeof cart));
    SERVER(server, snw_server_commit(server, time, 0));
    server_transmit(game);
}

static void tick_is_due(game_t *game, int64_t number) {
    if (suffers(game, SERVER_CATCH_UP)) game->missed_ticks++;
    if (server_stalled(game) || (suffers(game, HALF_TICK_RATE) && number % 2 == 0)) return;
    for (; game->missed_ticks; game->missed_ticks--) server_tick(game);
    server_tick(game);
}

// The time that the pending commands cover.
static int64_t input_lag(const game_t *game, uint64_t applied, uint64_t newest) {
    const rates_t *rates = &game->script->rates;
    if (rates->held) return (int64_t)(newest - applied) * SECOND / rates->tick_rate;
    return game->made_at[newest % RING] - game->made_at[applied % RING];
}

static void client_play(game_t *game, const snw_status *status) {
    snw_client *client = game->client;
    snw_frame frame = SNW_INIT(snw_frame);
    uint64_t next = status->next_command;
    CLIENT(client, snw_client_frame(client, &frame));
    for (uint32_t due = game->script->rates.held ? frame.commands_due : 1; due; due--) {
        input_t input = {game->now / SECOND % 2 ? 100 : -100};
        int result = snw_client_command(client, &input, sizeof input, SNW_AUTO);
        if (result == SNW_ERROR_FULL) break;
        CLIENT(client, result);
        game->made_at[next++ % RING] = game->now;
    }
    game->course.samples[game->course.count++] =
        (sample_t){game->now, frame.delay, input_lag(game, status->applied_command, next - 1),
                   (frame.flags & SNW_FRAME_EXTRAPOLATED) != 0};
}

static void client_frame(game_t *game) {
    snw_client *client = game->client;
    snw_event event = SNW_INIT(snw_event);
    snw_status status = SNW_INIT(snw_status);
    snw_datagram datagram = SNW_INIT(snw_datagram);
    CLIENT(client, snw_client_set_clock(client, game->now));
    for (parcel_t *parcel; (parcel = wire_take(&game->down, game->now)); free(parcel))
        CLIENT(client, snw_client_receive(client, parcel->bytes, parcel->length));
    while (CLIENT(client, snw_client_poll(client, &event)))
        game->course.disconnected |= event.kind == SNW_EVENT_DISCONNECTED;
    CLIENT(client, snw_client_status(client, &status));
    if (status.state == SNW_STATE_PLAYING) client_play(game, &status);
    while (CLIENT(client, snw_client_transmit(client, &datagram))) launch(game, &game->up, &datagram);
}

static void frame_is_due(game_t *game) {
    if (suffers(game, HITCH) || (suffers(game, SLOW_CLIENT) && game->now - game->last_frame < SLOW_FRAME)) return;
    if (game->script->link) {
        // The simulator is the server's, and gives up what is due only when asked.
        server_receive(game);
        server_transmit(game);
    }
    game->last_frame = game->now;
    client_frame(game);
}

static int64_t tick_time(const script_t *script, int64_t number) {
    int64_t time = number * SECOND / script->rates.tick_rate;
    if (time <= START || !script->server_speed) return time;
    return START + (int64_t)((double)(time - START) / script->server_speed);
}

static void open_game(game_t *game) {
    const script_t *script = game->script;
    game->server = create_server(&(snw_server_config){
        .size = sizeof(snw_server_config), .flags = SNW_PLAINTEXT | (script->rates.held ? SNW_HOLD_COMMANDS : 0),
        .tick_rate = script->rates.tick_rate, .types = &body_type, .type_count = 1, .command = &input_type,
        .max_clients = 1, .max_entities = 2, .seed = 1});
    game->client = create_client(&(snw_client_config){
        .size = sizeof(snw_client_config), .flags = SNW_PLAINTEXT, .types = &body_type, .type_count = 1,
        .command = &input_type, .seed = 2});
    CLIENT(game->client, snw_client_set_predict(game->client, predict, NULL));
    SERVER(game->server, snw_server_set(game->server, PLAYER, 0, &game->player, sizeof game->player));
    loopback_set_clock(game->server, &game->client, 1, 0);
    if (script->link) SERVER(game->server, snw_server_simulate(game->server, script->link));
}

// Ticks and frames keep to their grids through a disturbance: a new phase between them would change the lag for good.
course_t play(const script_t *script) {
    game_t game = {.script = script};
    int frame_rate = script->rates.frame_rate;
    game.course.samples = allocate((size_t)(script->end * frame_rate / SECOND + 2), sizeof(sample_t));
    open_game(&game);
    for (int64_t ticks = 1, frames = 0; game.now < script->end && !game.course.disconnected;) {
        int64_t tick = tick_time(script, ticks), frame = FRAME_PHASE + frames * SECOND / frame_rate;
        game.now = tick < frame ? tick : frame;
        if (game.now == tick) tick_is_due(&game, ticks++);
        if (game.now == frame) frames++, frame_is_due(&game);
    }
    wire_clear(&game.up);
    wire_clear(&game.down);
    REQUIRE(snw_client_destroy(game.client) == SNW_OK && snw_server_destroy(game.server) == SNW_OK);
    return game.course;
}
