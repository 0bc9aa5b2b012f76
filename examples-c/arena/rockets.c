// Fires rockets among bots on poor links, and checks that each shows at once, never twice and with no jump:  rockets
#include <math.h>

#include "../loopback.h"
#include "bot.h"
#include "server.h"

enum { BOTS = 3, FRAME = 16000, FRAMES = 4000, SERIALS = UINT8_MAX + 1 };
// How far a rocket flies in a frame, and the most of those that one frame may show.
#define STRIDE (ROCKET_SPEED * (float)FRAME / SECOND)
#define MOST_STRIDES 3

typedef struct {
    struct { int last_frame; float position[2]; } rockets[SERIALS];
    int fired, late, twice;
    float longest_step;
} tally_t;

// Notes the shooter's own rockets in a frame's scene.
static void watch(tally_t *tally, const arena_client *shooter, int frame) {
    for (uint32_t i = 0; i < shooter->rocket_count; i++) {
        if (shooter->rockets[i].owner != shooter->slot) continue;
        const float *position = shooter->rockets[i].position;
        float *before = tally->rockets[shooter->rockets[i].serial].position;
        int *last_frame = &tally->rockets[shooter->rockets[i].serial].last_frame;
        // It shows in this frame already, or has come back after it was gone.
        if (*last_frame && *last_frame != frame - 1) tally->twice++;
        if (*last_frame) tally->longest_step = fmaxf(tally->longest_step, distance_between(before, position));
        *last_frame = frame;
        before[0] = position[0];
        before[1] = position[1];
    }
}

static void shoot(tally_t *tally, arena_client *shooter, int frame) {
    if (!client_update(shooter)) return;
    const player_t *body = &shooter->players[shooter->slot].body;
    uint8_t fired = body->rockets;
    input_t input = {{frame / 70 % 2 ? 1 : -1, frame / 110 % 2 ? 1 : -1}, (uint16_t)(frame * 300), FIRE_ROCKET};
    REQUIRE(client_command(shooter, &input));
    watch(tally, shooter, frame);
    if (body->rockets == fired) return;
    tally->fired++;
    tally->late += tally->rockets[body->rockets].last_frame != frame;
}

static bool plays_well(snw_conditions link) {
    static arena_server server;
    static arena_bot bots[BOTS];
    static arena_client shooter;
    snw_client *nets[BOTS + 1];
    tally_t tally = {0};
    // Hits are harmless, since a respawn that the shooter cannot foresee rightly takes a rocket back or moves it.
    server_open(&server, &(server_options){.flags = SNW_PLAINTEXT, .seed = 1, .harmless = true});
    for (uint32_t i = 0; i < BOTS; i++) {
        bot_open(&bots[i], &(client_options){.flags = SNW_PLAINTEXT, .seed = i + 3});
        nets[i] = bots[i].client.net;
    }
    client_open(&shooter, &(client_options){.flags = SNW_PLAINTEXT, .seed = 2});
    nets[BOTS] = shooter.net;
    CLIENT(shooter.net, snw_client_simulate(shooter.net, &link));
    for (int frame = 1; frame <= FRAMES; frame++) {
        loopback_exchange(server.net, nets, BOTS + 1, (int64_t)frame * FRAME);
        server_update(&server);
        for (int i = 0; i < BOTS; i++) bot_update(&bots[i]);
        shoot(&tally, &shooter, frame);
    }
    printf("%d ms round trip, %.0f%% loss: of %d rockets %d showed late and %d twice; the longest step was %.1f strides\n",
           (int)(link.delay / 500), link.loss * 100, tally.fired, tally.late, tally.twice, tally.longest_step / STRIDE);
    for (int i = 0; i < BOTS; i++) client_close(&bots[i].client);
    client_close(&shooter);
    server_close(&server);
    return tally.fired > 50 && !tally.late && !tally.twice && tally.longest_step <= MOST_STRIDES * STRIDE;
}

int main(void) {
    const snw_conditions links[] = {
        {.size = sizeof(snw_conditions), .delay = 1000, .seed = 1},
        {.size = sizeof(snw_conditions), .delay = 75000, .jitter = 20000, .loss = 0.05, .seed = 2},
        {.size = sizeof(snw_conditions), .delay = 150000, .jitter = 20000, .loss = 0.1, .reorder = 0.1, .seed = 3}};
    int failures = 0;
    for (size_t i = 0; i < sizeof links / sizeof links[0]; i++) failures += !plays_well(links[i]);
    return failures != 0;
}
