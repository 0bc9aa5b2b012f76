// Prediction and rewind: a duel in the arena, over a poor link.
#include "../../examples-c/arena/client.h"
#include "../../examples-c/arena/server.h"
#include "../../examples-c/loopback.h"
#include "../measure.h"
#include "feel.h"

enum { SHOOTER, TARGET, CLIENTS };
enum { FRAME_RATE = 144, ONE_WAY = 75000, JITTER = 20000, RING = 2048 };
// A controlled entity is drawn from states up to this much older than the view time.
enum { LOOK_BACK = 120000 };
#define LOSS 0.05
#define EXTRAPOLATION_GOAL 0.01
#define WARM_UP (5 * SECOND)
#define RECOVERY (30 * SECOND)  // of a clean link, before the delay is measured again

typedef struct {
    bool lossless, no_rewind, improve;
    int64_t length, fixed_delay;
} setup_t;

// Mispredictions, steps and commands are both clients'; the rest is the shooter's.
typedef struct {
    double mispredictions, steps, commands, rewind_checks, rewind_mismatches;
    double shots, hits, frames, extrapolated, delay_sum, improved_delay;
} result_t;

typedef struct {
    arena_server server;
    arena_client clients[CLIENTS];
    snw_client *nets[CLIENTS];
    struct { uint64_t command; player_t body; } drawn[RING];  // the target, in the frame of each command
    uint64_t held[RING];                                      // ticks that reached the shooter whole
    int64_t now, frames, next_turn[CLIENTS];
    int8_t heading[CLIENTS];
    uint32_t random;
    result_t result;
} duel_t;

static void check_rewind(void *user, arena_server *server, const snw_event *command) {
    duel_t *duel = user;
    if (command->slot != duel->clients[SHOOTER].slot || duel->drawn[command->number % RING].command != command->number)
        return;
    const player_t *drawn = &duel->drawn[command->number % RING].body;
    player_t then;
    SERVER(server->net,
           snw_server_rewind(server->net, duel->clients[TARGET].slot, command->time, &then, sizeof then, NULL));
    duel->result.rewind_checks++;
    // `reload` is private, so the shooter never sees it.
    duel->result.rewind_mismatches += memcmp(then.position, drawn->position, sizeof then.position) ||
                                      memcmp(then.velocity, drawn->velocity, sizeof then.velocity) ||
                                      then.aim != drawn->aim;
}

// Each strafes in its own lane, turning at random; no wall comes between the lanes.
static input_t strafe(duel_t *duel, int who) {
    const arena_client *client = &duel->clients[who];
    float x = client->players[client->slot].body.position[0];
    if (duel->now >= duel->next_turn[who]) {
        duel->heading[who] = x < 380 ? 1 : x > 580 ? -1 : duel->heading[who] > 0 ? -1 : 1;
        duel->next_turn[who] = duel->now + SECOND * 3 / 10 + random_below(&duel->random, SECOND * 6 / 10);
    }
    if (x < 360) duel->heading[who] = 1;
    if (x > 600) duel->heading[who] = -1;
    return (input_t){.move = {duel->heading[who], 0}};
}

// Whether the shooter has every state that the server's rewind to this tick may use.
static bool holds_all_around(const duel_t *duel, uint64_t tick) {
    for (uint64_t needed = tick - (LOOK_BACK + TICK - 1) / TICK - 1; needed <= tick + 1; needed++)
        if (duel->held[needed % RING] != needed) return false;
    return true;
}

static void shooter_frame(duel_t *duel) {
    arena_client *client = &duel->clients[SHOOTER];
    snw_status status = SNW_INIT(snw_status);
    uint32_t target = duel->clients[TARGET].slot;
    if (!client_update(client)) return;
    CLIENT(client->net, snw_client_status(client->net, &status));
    duel->held[status.complete_tick % RING] = status.complete_tick;
    input_t input = strafe(duel, SHOOTER);
    if (duel->now >= WARM_UP) {
        REQUIRE(target < MAX_PLAYERS && client->players[target].present);
        const player_t *drawn = &client->players[target].body;
        if (holds_all_around(duel, client->frame.tick)) {
            duel->drawn[status.next_command % RING].command = status.next_command;
            duel->drawn[status.next_command % RING].body = *drawn;
        }
        input.aim = aim_at(client->players[client->slot].body.position, drawn->position);
        input.buttons = FIRE_RAIL;
        duel->result.frames++;
        duel->result.extrapolated += (client->frame.flags & SNW_FRAME_EXTRAPOLATED) != 0;
        duel->result.delay_sum += (double)client->frame.delay;
    }
    REQUIRE(client_command(client, &input));
}

static void target_frame(duel_t *duel) {
    if (!client_update(&duel->clients[TARGET])) return;
    input_t input = strafe(duel, TARGET);
    REQUIRE(client_command(&duel->clients[TARGET], &input));
}

// Moves each player to its lane before any snapshot shows it, so that nothing touches it afterwards.
static void place(void *user, uint32_t slot, player_t *body) {
    (void)user;
    body->position[0] = WIDTH / 2;
    body->position[1] = slot ? 230 : 40;
}

// The clock stops at every frame, and otherwise every millisecond.
static void advance(duel_t *duel, int64_t length) {
    for (int64_t end = duel->now + length; duel->now < end;) {
        int64_t frame = (duel->frames + 1) * SECOND / FRAME_RATE, millisecond = (duel->now / 1000 + 1) * 1000;
        duel->now = frame < millisecond ? frame : millisecond;
        loopback_exchange(duel->server.net, duel->nets, CLIENTS, duel->now);
        server_update(&duel->server);
        if (duel->now == frame) {
            duel->frames++;
            shooter_frame(duel);
            target_frame(duel);
        }
        loopback_exchange(duel->server.net, duel->nets, CLIENTS, duel->now);
    }
}

static void set_links(duel_t *duel, int64_t jitter, double loss) {
    for (uint32_t i = 0; i < CLIENTS; i++) {
        snw_conditions link = {.size = sizeof link, .delay = ONE_WAY, .jitter = jitter, .loss = loss, .seed = i + 1};
        CLIENT(duel->nets[i], snw_client_simulate(duel->nets[i], &link));
    }
}

static result_t run(setup_t setup) {
    duel_t *duel = allocate(1, sizeof *duel);
    server_open(&duel->server, &(server_options){.flags = SNW_PLAINTEXT, .seed = 1, .lossless = setup.lossless,
                                                 .no_rewind = setup.no_rewind, .harmless = true, .user = duel,
                                                 .on_command = check_rewind, .on_spawn = place});
    for (uint32_t i = 0; i < CLIENTS; i++) {
        client_options options = {.flags = SNW_PLAINTEXT, .seed = i + 2, .lossless = setup.lossless};
        client_open(&duel->clients[i], &options);
        duel->nets[i] = duel->clients[i].net;
    }
    snw_smoothing smoothing = {.size = sizeof smoothing, .delay = setup.fixed_delay};
    CLIENT(duel->nets[SHOOTER], snw_client_set_smoothing(duel->nets[SHOOTER], &smoothing));
    loopback_set_clock(duel->server.net, duel->nets, CLIENTS, 0);
    set_links(duel, JITTER, LOSS);
    advance(duel, WARM_UP + setup.length);

    result_t result = duel->result;
    for (int i = 0; i < CLIENTS; i++) {
        snw_stats stats = SNW_INIT(snw_stats);
        snw_status status = SNW_INIT(snw_status);
        CLIENT(duel->nets[i], snw_client_stats(duel->nets[i], &stats));
        CLIENT(duel->nets[i], snw_client_status(duel->nets[i], &status));
        REQUIRE(status.state == SNW_STATE_PLAYING);
        result.mispredictions += (double)stats.mispredictions;
        result.steps += (double)stats.prediction_steps;
        result.commands += (double)(status.next_command - 1);
    }
    result.shots = duel->server.seats[duel->clients[SHOOTER].slot].shots;
    result.hits = duel->server.seats[duel->clients[SHOOTER].slot].hits;
    if (setup.improve) {
        set_links(duel, 0, 0);
        advance(duel, RECOVERY);
        duel->result.frames = duel->result.delay_sum = 0;
        advance(duel, 10 * SECOND);
        result.improved_delay = duel->result.delay_sum / duel->result.frames;
    }
    for (int i = 0; i < CLIENTS; i++) client_close(&duel->clients[i]);
    server_close(&duel->server);
    free(duel);
    return result;
}

// Bisects to the millisecond: more delay never means more extrapolation.
static int best_fixed_delay_ms(int64_t length) {
    enum { MOST = 256 };
    int fails = 0, passes = MOST;
    while (passes - fails > 1) {
        int middle = (fails + passes) / 2;
        result_t result = run((setup_t){.length = length, .fixed_delay = middle * 1000});
        printf("fixed delay %3d ms: %.4f of frames extrapolated\n", middle, result.extrapolated / result.frames);
        *(result.extrapolated <= EXTRAPOLATION_GOAL * result.frames ? &passes : &fails) = middle;
    }
    REQUIRE(passes < MOST);
    return passes;
}

bool measure_duel(double minutes, char *json, size_t capacity) {
    int64_t length = (int64_t)(minutes * 60e6);
    result_t quantized = run((setup_t){.length = length, .improve = true});
    result_t lossless = run((setup_t){.length = length, .lossless = true});
    result_t no_rewind = run((setup_t){.length = length, .no_rewind = true});
    int best = best_fixed_delay_ms(length);
    double mispredictions = quantized.mispredictions + lossless.mispredictions;
    double mismatches = quantized.rewind_mismatches + lossless.rewind_mismatches;
    snprintf(json, capacity,
             "\"minutes\": %g, \"mispredictions\": %.0f, \"mispredictions_lossless\": %.0f, "
             "\"mispredictions_quantized\": %.0f, \"steps_per_command\": %.4f, "
             "\"rewind_mismatches\": %.0f, \"rewind_checks\": %.0f, \"hit_rate_rewind\": %.4f, "
             "\"hit_rate_no_rewind\": %.4f, \"shots\": %.0f, "
             "\"extrapolated_share\": %.4f, \"delay_ms\": %.1f, \"best_fixed_delay_ms\": %d, "
             "\"delay_ms_after_improving\": %.1f",
             minutes, mispredictions, lossless.mispredictions, quantized.mispredictions,
             (quantized.steps + lossless.steps) / (quantized.commands + lossless.commands),
             mismatches, quantized.rewind_checks + lossless.rewind_checks, quantized.hits / quantized.shots,
             no_rewind.hits / no_rewind.shots, quantized.shots,
             quantized.extrapolated / quantized.frames, quantized.delay_sum / quantized.frames / 1000, best,
             quantized.improved_delay / 1000);
    REQUIRE(quantized.rewind_checks > 0 && lossless.rewind_checks > 0);
    return mispredictions == 0 && mismatches == 0;
}
