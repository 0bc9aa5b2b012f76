// Writes the fixtures named squad-2 into the present folder, which must not hold them yet. Those in tests/fixtures
// came from the first library with format version 2, and are never written again.
#include "squad.h"

typedef struct {
    match match;
    // The number of the next commit, and the length of a tick in units of TICK.
    uint64_t tick;
    uint32_t tick_length;
} game;

static void submit(game *g) {
    snw_server *server = g->match.server;
    for (uint32_t entity = 0; entity < SOLDIERS; entity++) {
        const soldier state = soldier_at(entity, g->tick);
        if (entity == FALLEN && g->tick % 30 > 20) continue;
        SERVER(server, snw_server_set(server, entity, SOLDIER, &state, sizeof state));
        SERVER(server, snw_server_set_circle(server, entity, 2, &g->match.id, entity % 2 == 0));
        if (entity == FALLEN && g->tick % 30 == 20) SERVER(server, snw_server_finish(server, entity));
    }
    const soldier disguise = disguise_at(g->tick);
    const chart map = chart_at(g->tick);
    const blast effect = blast_at(g->tick);
    SERVER(server, snw_server_set_for(server, DISGUISED, g->match.id, &disguise, sizeof disguise));
    SERVER(server, snw_server_set(server, THE_CHART, CHART, &map, sizeof map));
    if (g->tick % 2) SERVER(server, snw_server_send_effect(server, BLAST, &effect, sizeof effect, NULL));
}

static void play(game *g, uint32_t ticks) {
    for (uint64_t end = g->tick + ticks; g->tick < end; g->tick++) {
        g->match.tick += g->tick_length - 1;
        SERVER(g->match.server, snw_server_set_tick(g->match.server, g->tick));
        submit(g);
        match_tick(&g->match);
    }
}

int main(void) {
    static uint8_t model[1 << 16];
    const snw_server_config config = {.types = squad_types, .type_count = COUNT(squad_types), .max_entities = THE_CHART + 1};
    game g = {match_start(config), 21, 1};
    snw_server *server = g.match.server;
    // Long enough that the recordings start with a learnt model.
    play(&g, 1200);
    SERVER(server, snw_server_record(server, "squad-2-world.snw"));
    CLIENT(g.match.client, snw_client_record(g.match.client, "squad-2-view.snw"));
    play(&g, 70);
    // Ticks with no commit.
    g.tick += 4;
    g.match.tick += 4;
    play(&g, 40);
    SERVER(server, snw_server_set_tick_rate(server, 1e6 / (2 * TICK)));
    play(&g, 1);
    g.tick_length = 2;
    play(&g, 40);
    SERVER(server, snw_server_set_level(server, &(snw_level){.size = sizeof(snw_level), .name = "second"}));
    play(&g, 40);

    FILE *file = fopen("squad-2-model.bin", "wbx");
    const size_t length = (size_t)SERVER(server, snw_server_save_model(server, model, sizeof model));
    REQUIRE(file && fwrite(model, length, 1, file) && !fclose(file));
    match_end(&g.match);
    return 0;
}
