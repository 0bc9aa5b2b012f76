// Opens the version 2 fixtures in the present folder through the C header, checks each value against the game that
// made it, and prints what they hold. Every release must print tests/fixtures/contents-2.txt.
#include "squad.h"
#include "viewer.h"

static soldier expected(uint32_t entity, uint64_t tick, int is_view) {
    soldier state = is_view && entity == DISGUISED ? disguise_at(tick) : soldier_at(entity, tick);
    if (is_view && entity % 2) state.orders = 0;
    return state;
}

static uint64_t check_states(snw_client *client, int is_view) {
    uint32_t entities[SOLDIERS + 1];
    const int32_t count = CLIENT(client, snw_client_entities(client, entities, COUNT(entities)));
    REQUIRE(count <= (int32_t)COUNT(entities));
    for (int32_t i = 0; i < count; i++) {
        snw_entity_info info = SNW_INIT(snw_entity_info);
        uint64_t got[MOST_STATE / 8] = {0};
        CLIENT(client, snw_client_latest(client, entities[i], got, sizeof got, &info));
        if (entities[i] == THE_CHART) {
            const chart map = chart_at(info.tick);
            REQUIRE(!memcmp(got, &map, sizeof map));
        } else {
            const soldier state = expected(entities[i], info.tick, is_view);
            REQUIRE(!memcmp(got, &state, sizeof state));
        }
    }
    return (uint64_t)count;
}

static void check_values(const char *name, int is_view) {
    snw_client *client = open_recording(name, squad_types, COUNT(squad_types));
    const int64_t duration = playback_of(client).duration;
    uint64_t states = 0, effects = 0, last_states = 0;
    for (int64_t now = 0; now <= SLOWEST * duration; now += TICK / 2) {
        snw_event event = SNW_INIT(snw_event);
        CLIENT(client, snw_client_set_clock(client, now));
        while (CLIENT(client, snw_client_poll(client, &event))) {
            if (event.kind == SNW_EVENT_EFFECT) {
                const blast effect = blast_at(event.tick);
                REQUIRE(event.length == sizeof effect && !memcmp(event.data, &effect, sizeof effect));
                effects++;
            } else if (event.kind == SNW_EVENT_DESTROYED && event.length) {
                REQUIRE(((const soldier *)event.data)->clock == soldier_at(FALLEN, event.tick - 1).clock);
                last_states++;
            }
        }
        states += check_states(client, is_view);
    }
    printf("%s has %" PRIu64 " true states, %" PRIu64 " effects and %" PRIu64 " last states\n", name, states, effects,
           last_states);
    snw_client_destroy(client);
}

// Returns the bytes that the snapshots took.
static uint64_t serve(match *m) {
    snw_stats stats = SNW_INIT(snw_stats);
    for (uint64_t tick = 0; tick < 80; tick++) {
        for (uint32_t entity = 0; entity < SOLDIERS; entity++) {
            const soldier state = soldier_at(entity, tick);
            SERVER(m->server, snw_server_set(m->server, entity, SOLDIER, &state, sizeof state));
        }
        match_tick(m);
        soldier got = {0};
        const soldier sent = expected(1, tick, 1);
        CLIENT(m->client, snw_client_latest(m->client, 1, &got, sizeof got, NULL));
        REQUIRE(!memcmp(&got, &sent, sizeof got));
    }
    CLIENT(m->client, snw_client_stats(m->client, &stats));
    return stats.snapshot_bytes;
}

static void read_model(const char *name) {
    static uint8_t model[MOST_BYTES];
    snw_server_config config = {.flags = SNW_NO_LEARNING, .types = squad_types, .type_count = COUNT(squad_types)};
    match plain = match_start(config);
    config.model = model;
    config.model_length = load(name, model);
    match taught = match_start(config);
    REQUIRE(serve(&taught) < serve(&plain) * 9 / 10);
    require_same_model(taught.server, model, config.model_length);
    printf("%s carries the soldiers in fewer bytes\n", name);
    match_end(&plain);
    match_end(&taught);
}

int main(void) {
    check_values("squad-2-view.snw", 1);
    check_values("squad-2-world.snw", 0);
    read_recording("squad-2-view.snw", squad_types, COUNT(squad_types));
    read_recording("squad-2-world.snw", squad_types, COUNT(squad_types));
    read_model("squad-2-model.bin");
    return 0;
}
