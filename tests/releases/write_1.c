// Writes the fixtures named every-1 into the present folder, which must not hold them yet. Those in tests/fixtures
// came from the library of release 1.0.0, and are never written again.
#include "every.h"

static FILE *create(const char *name) {
    FILE *file = fopen(name, "wbx");
    REQUIRE(file);
    return file;
}

// Each case is its length as a u16, then its bytes.
static void write_codec(void) {
    FILE *file = create("every-1-codec.bin");
    snw_codec *codec;
    snw_error error;
    if (snw_codec_create(&every_type, &codec, &error) < 0) fail(__FILE__, __LINE__, error.message);
    for (uint32_t number = 0; number < CODEC_CASES; number++) {
        codec_case c = codec_case_at(number);
        uint8_t data[CODEC_ROOM];
        int32_t result = codec_case_encode(codec, &c, data);
        uint16_t length = (uint16_t)result;
        REQUIRE(result > 0 && fwrite(&length, sizeof length, 1, file) && fwrite(data, length, 1, file));
    }
    REQUIRE(!fclose(file) && !snw_codec_destroy(codec));
}

static void play(match *m, uint32_t ticks) {
    static const uint32_t deliveries[] = {0, SNW_UNRELIABLE, SNW_REPEATED, SNW_TIMED, SNW_ONE_SHOT};
    snw_server *server = m->server;
    for (uint32_t end = m->tick + ticks; m->tick < end; match_tick(m)) {
        uint32_t tick = m->tick;
        for (uint32_t entity = 0; entity < ENTITIES; entity++) {
            every state = every_at(entity, tick);
            SERVER(server, snw_server_set(server, entity * 100, 0, &state, sizeof state));
        }
        every noise = every_noise(0, tick, 1);
        SERVER(server, snw_server_set_controller(server, 0, m->id));
        SERVER(server, snw_server_set_view(server, 100, m->id, tick / 20 % 2 ? SNW_VIEW_HIDDEN : SNW_VIEW_RULES));
        if (tick % 30 < 3) SERVER(server, snw_server_remove(server, 200));
        if (tick % 17 == 0) SERVER(server, snw_server_teleport(server, 300));
        if (tick % 3 == 0) SERVER(server, snw_server_broadcast(server, &noise, tick % 40, deliveries[tick % 5]));
        if (tick % 7 == 0) SERVER(server, snw_server_set_table(server, tick % 4, &noise, tick % 5 * 9, 0));
        if (tick % 11 == 0) SERVER(server, snw_server_set_table(server, 65535, &noise, 8, SNW_TIMED));
    }
}

static void write_match(void) {
    static uint8_t model[1 << 16];
    match m = match_start((snw_server_config){.types = &every_type, .type_count = 1});
    // Long enough that the recordings start with a learnt model.
    play(&m, 600);
    SERVER(m.server, snw_server_record(m.server, "every-1-world.snw"));
    CLIENT(m.client, snw_client_record(m.client, "every-1-view.snw"));
    play(&m, 100);
    SERVER(m.server, snw_server_set_level(m.server, &(snw_level){.size = sizeof(snw_level), .name = "second"}));
    play(&m, 60);
    FILE *file = create("every-1-model.bin");
    size_t length = (size_t)SERVER(m.server, snw_server_save_model(m.server, model, sizeof model));
    REQUIRE(fwrite(model, length, 1, file) && !fclose(file));
    match_end(&m);
}

int main(void) {
    write_codec();
    write_match();
    return 0;
}
