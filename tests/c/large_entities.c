// An entity larger than a datagram arrives whole or not at all. A command must still fit one.
#include "rig.h"

typedef struct { uint8_t cells[16384]; } chunk;
static const snw_field chunk_fields[] = {SNW_ARRAY(chunk, cells, SNW_BYTES)};
static const snw_type chunk_type = SNW_TYPE(chunk, chunk_fields);

static void a_large_entity_is_never_seen_in_part(void) {
    enum { STATES = 20 };
    static chunk sent[STATES], got;
    const snw_conditions lossy = {.size = sizeof lossy, .loss = 0.05, .seed = 1};
    rig *r = rig_create(&chunk_type, 1, NULL);
    snw_client *client = rig_join(r, &chunk_type, 1, NULL);
    CLIENT(client, snw_client_simulate(client, &lossy));
    for (int i = 0; i < STATES; i++) {
        random_fill(&sent[i], sizeof got);
        sent[i].cells[0] = (uint8_t)i;
        SERVER(r->server, snw_server_set(r->server, 0, 0, &sent[i], sizeof got));
        for (int tick = 0; tick < 10; tick++) {
            rig_run(r, 1);
            if (snw_client_latest(client, 0, &got, sizeof got, NULL) < 0) continue;
            REQUIRE(got.cells[0] <= i);
            SAME(got, sent[got.cells[0]]);
        }
    }
    rig_run(r, 200);
    CLIENT(client, snw_client_latest(client, 0, &got, sizeof got, NULL));
    SAME(got, sent[STATES - 1]);
    rig_destroy(r);
}

static void a_large_command_is_refused(void) {
    const snw_server_config config = {.size = sizeof config, .command = &chunk_type};
    snw_server *server;
    snw_error error;
    FAILS(snw_server_create(&config, &server, &error), SCHEMA);
    MENTIONS(error.message, "chunk");
}

int main(void) {
    a_large_entity_is_never_seen_in_part();
    a_large_command_is_refused();
    return finish("large_entities");
}
