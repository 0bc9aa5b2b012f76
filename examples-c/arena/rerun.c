// Records one bot's view on a poor link, and checks that playback draws what it drew:  rerun
#include <string.h>

#include "../loopback.h"
#include "bot.h"
#include "server.h"

enum { BOTS = 8, FRAME = 16000, FRAMES = 2000, MOMENTS_PER_TICK = 1024 };

typedef struct { uint64_t moment; uint32_t hash; } drawing_t;

// FNV-1a.
static uint32_t mix(uint32_t hash, const void *bytes, size_t length) {
    for (size_t i = 0; i < length; i++) hash = (hash ^ ((const uint8_t *)bytes)[i]) * 16777619u;
    return hash;
}

// All that a frame reads, but for the client's own player and rockets, which it predicts.
static drawing_t drawing_of(snw_client *net, const snw_frame *frame, uint32_t own) {
    uint32_t entities[MAX_SHOWN], hash = mix(2166136261u, &frame->time, sizeof frame->time);
    int count = CLIENT(net, snw_client_entities(net, entities, MAX_SHOWN));
    for (int i = 0; i < count; i++) {
        union { player_t body; score_t score; rocket_t rocket; } state;
        snw_entity_info info = SNW_INIT(snw_entity_info);
        memset(&state, 0, sizeof state);
        CLIENT(net, snw_client_read(net, entities[i], &state, sizeof state, &info));
        if (entities[i] == own || (info.type == TYPE_ROCKET && state.rocket.owner == own)) continue;
        hash = mix(mix(hash, &entities[i], sizeof entities[i]), &state, sizeof state);
    }
    return (drawing_t){frame->tick * MOMENTS_PER_TICK + (uint64_t)(frame->fraction * MOMENTS_PER_TICK), hash};
}

// Returns the number of drawings.
static int record(const char *path, drawing_t *drawings, uint32_t *own) {
    static arena_server server;
    static arena_bot bots[BOTS];
    const arena_client *watched = &bots[0].client;
    snw_client *nets[BOTS];
    uint64_t last = UINT64_MAX;
    int count = 0;
    server_open(&server, &(server_options){.flags = SNW_PLAINTEXT, .seed = 1});
    for (uint32_t i = 0; i < BOTS; i++) {
        snw_conditions link = {.size = sizeof link, .delay = 50000, .jitter = 20000, .loss = 0.1, .reorder = 0.1, .seed = i + 1};
        bot_open(&bots[i], &(client_options){.flags = SNW_PLAINTEXT, .seed = i + 2});
        nets[i] = bots[i].client.net;
        CLIENT(nets[i], snw_client_simulate(nets[i], &link));
    }
    CLIENT(nets[0], snw_client_record(nets[0], path));
    for (int64_t frame = 0; frame < FRAMES; frame++) {
        loopback_exchange(server.net, nets, BOTS, frame * FRAME);
        server_update(&server);
        for (int i = 0; i < BOTS; i++) bot_update(&bots[i]);
        if (!watched->ready) continue;
        drawing_t drawing = drawing_of(nets[0], &watched->frame, watched->slot);
        // What arrives while the view stands still is played only once it moves on.
        if (drawing.moment > last) drawings[count++] = drawing;
        last = drawing.moment;
    }
    *own = watched->slot;
    CLIENT(nets[0], snw_client_record(nets[0], NULL));
    for (int i = 0; i < BOTS; i++) client_close(&bots[i].client);
    server_close(&server);
    return count;
}

int main(int argc, char **argv) {
    static drawing_t live[FRAMES];
    char path[4096];
    uint32_t own;
    int compared = 0, wrong = 0;
    REQUIRE(argc == 1);
    snprintf(path, sizeof path, "%s.snw", argv[0]);
    remove(path);
    int count = record(path, live, &own);
    snw_client *net = create_client(&(snw_client_config){.size = sizeof(snw_client_config), .recording = path,
                                                         .types = quantized_types, .type_count = TYPE_COUNT});
    snw_playback playback = SNW_INIT(snw_playback);
    snw_frame frame = SNW_INIT(snw_frame);
    CLIENT(net, snw_client_set_clock(net, 0));
    CLIENT(net, snw_client_playback(net, &playback));
    // Forwards it plays through; backwards each seek starts from a keyframe.
    for (int n = 0; n < 2 * count; n += n < count ? 1 : 7) {
        const drawing_t *expected = &live[n < count ? n : 2 * count - 1 - n];
        int64_t moments = (int64_t)(expected->moment - playback.first_tick * MOMENTS_PER_TICK);
        int64_t position = (moments * TICK + MOMENTS_PER_TICK - 1) / MOMENTS_PER_TICK;
        if (position >= playback.duration) continue;
        CLIENT(net, snw_client_seek(net, position));
        CLIENT(net, snw_client_frame(net, &frame));
        drawing_t drawn = drawing_of(net, &frame, own);
        wrong += drawn.moment != expected->moment || drawn.hash != expected->hash;
        compared++;
    }
    printf("%d of %d played frames differ from the live ones\n", wrong, compared);
    snw_client_destroy(net);
    remove(path);
    return wrong || compared < FRAMES;
}
