// Plays a recording through the C header, and prints counts and digests of what it holds. Blends may improve, so they
// are left out.
#ifndef VIEWER_H
#define VIEWER_H

#include <inttypes.h>

#include "every.h"

// A position counts ticks at the first rate, so a recording whose rate is halved plays for longer than its duration.
enum { SLOWEST = 2 };
enum { MOST_ENTITIES = 1024, MOST_STATE = 4096, MOST_BYTES = 1 << 16, TABLE_KEYS = 65536, SEEKS = 24 };

static inline uint64_t hash_bytes(uint64_t hash, const void *data, size_t length) {
    for (size_t i = 0; i < length; i++) hash = scramble(hash ^ ((const uint8_t *)data)[i]);
    return scramble(hash ^ length);
}

#define HASH(hash, ...) hash_bytes(hash, (const uint64_t[]){__VA_ARGS__}, sizeof((const uint64_t[]){__VA_ARGS__}))

// A count and a digest of things in their order.
typedef struct { uint64_t count, digest; } tally;

static inline void add(tally *t, uint64_t hash) { t->count++, t->digest = HASH(t->digest, hash); }

static inline void show(const char *name, tally t) {
    printf("  %-16s%6" PRIu64 "  %016" PRIx64 "\n", name, t.count, t.digest);
}

static inline size_t load(const char *name, uint8_t data[MOST_BYTES]) {
    FILE *file = fopen(name, "rb");
    REQUIRE(file);
    size_t length = fread(data, 1, MOST_BYTES, file);
    REQUIRE(feof(file) && !fclose(file));
    return length;
}

// By the fields' names, since the layout for a client that declares no types is the library's to choose.
static inline uint64_t hash_entity(snw_client *client, uint32_t entity) {
    uint64_t state[MOST_STATE / 8] = {0}, sum = 0;
    snw_entity_info info = SNW_INIT(snw_entity_info);
    snw_field field = SNW_INIT(snw_field);
    CLIENT(client, snw_client_latest(client, entity, state, sizeof state, &info));
    for (uint32_t i = 0; CLIENT(client, snw_client_field(client, info.type, i, &field)); i++) {
        uint64_t name = hash_bytes(field.type, field.name, strlen(field.name));
        sum += hash_bytes(name, (uint8_t *)state + field.offset, field.count * field.element_size);
    }
    uint32_t flags = info.flags & (SNW_ENTITY_PRIVATE | SNW_ENTITY_CONTROLLED);
    return HASH(sum, entity, info.type, info.tick, (uint64_t)info.time, info.generation, info.teleports, flags);
}

typedef struct {
    snw_client *client;
    tally states, messages, values, levels;
    // Events about entities. Their order within a tick is not promised, so the digest is a sum.
    tally comings;
    uint8_t has_key[TABLE_KEYS];
    int ended;
} viewer;

// Takes in the events, and every entity as it now stands.
static inline void look(viewer *v) {
    snw_client *client = v->client;
    snw_event event = SNW_INIT(snw_event);
    while (CLIENT(client, snw_client_poll(client, &event))) {
        uint64_t data = hash_bytes(0, event.data, event.length);
        switch (event.kind) {
        case SNW_EVENT_MESSAGE: add(&v->messages, HASH(data, event.tick, event.flags & SNW_UNRELIABLE)); break;
        case SNW_EVENT_TABLE: add(&v->values, HASH(data, event.number)), v->has_key[event.number] = 1; break;
        case SNW_EVENT_LEVEL: add(&v->levels, data); break;
        case SNW_EVENT_SPAWN:
        case SNW_EVENT_OUT_OF_VIEW:
        case SNW_EVENT_DESTROYED:
            v->comings.count++, v->comings.digest += HASH(event.kind, event.entity, event.type, event.tick);
            break;
        case SNW_EVENT_PLAYBACK_ENDED:
        case SNW_EVENT_DISCONNECTED:
            if (event.length) fail(__FILE__, __LINE__, event.data);
            v->ended = 1;
        }
    }
    uint32_t entities[MOST_ENTITIES];
    int32_t count = CLIENT(client, snw_client_entities(client, entities, MOST_ENTITIES));
    REQUIRE(count <= MOST_ENTITIES);
    for (int32_t i = 0; i < count; i++) add(&v->states, hash_entity(client, entities[i]));
}

static inline void add_table(viewer *v, tally *table) {
    static uint8_t value[MOST_BYTES];
    for (uint32_t key = 0; key < TABLE_KEYS; key++) {
        int32_t length = v->has_key[key] ? CLIENT(v->client, snw_client_table(v->client, key, value, sizeof value)) : 0;
        if (length) add(table, hash_bytes(key, value, (size_t)length));
    }
}

static inline snw_playback playback_of(snw_client *client) {
    snw_playback playback = SNW_INIT(snw_playback);
    CLIENT(client, snw_client_playback(client, &playback));
    if (playback.fault[0]) fail(__FILE__, __LINE__, playback.fault);
    return playback;
}

static inline void show_viewer(const viewer *v) {
    show("states", v->states), show("entity events", v->comings), show("messages", v->messages);
    show("table events", v->values), show("levels", v->levels);
}

static inline snw_client *open_recording(const char *name, const snw_type *types, uint32_t type_count) {
    snw_client_config config = {.size = sizeof config, .recording = name, .types = types, .type_count = type_count};
    snw_client *client = create_client(&config);
    CLIENT(client, snw_client_set_clock(client, 0));
    return client;
}

static inline void play_to_the_end(const char *name, const snw_type *types, uint32_t type_count) {
    viewer v = {.client = open_recording(name, types, type_count)};
    snw_playback playback = playback_of(v.client);
    printf("%s, played with %s types: %s of %" PRId64 " microseconds from tick %" PRIu64 "\n", name,
           types ? "the game's" : "its own", playback.flags & SNW_WHOLE_WORLD ? "a world" : "a view",
           playback.duration, playback.first_tick);
    // Twice a tick, so that no state goes unseen.
    for (int64_t now = 0; now <= playback.duration + 2 * TICK || !v.ended; now += TICK / 2) {
        REQUIRE(now <= SLOWEST * (playback.duration + TICK));
        CLIENT(v.client, snw_client_set_clock(v.client, now));
        look(&v);
    }
    REQUIRE(v.ended && playback_of(v.client).position == playback.duration);
    show_viewer(&v);
    snw_client_destroy(v.client);
}

// Far and near, forwards and back, and to both ends.
static inline void seek_about(const char *name) {
    viewer v = {.client = open_recording(name, NULL, 0)};
    int64_t duration = playback_of(v.client).duration;
    tally table = {0, 0};
    printf("%s, sought\n", name);
    look(&v);
    for (int i = 1; i <= 3 * SEEKS; i++) {
        int64_t place = i <= SEEKS ? i * 7 % (SEEKS + 1) : llabs(i - 2 * SEEKS);
        CLIENT(v.client, snw_client_seek(v.client, duration * place / SEEKS));
        look(&v);
        add_table(&v, &table);
        REQUIRE(playback_of(v.client).position <= duration);
    }
    show_viewer(&v), show("table values", table);
    snw_client_destroy(v.client);
}

static inline void read_recording(const char *name, const snw_type *types, uint32_t type_count) {
    play_to_the_end(name, types, type_count);
    play_to_the_end(name, NULL, 0);
    seek_about(name);
}

// Saving a model again shows that none of it was lost, for as long as the format is the same.
static inline void require_same_model(snw_server *server, const uint8_t *model, size_t length) {
    enum { MAGIC_AND_VERSION = 12 };
    static uint8_t saved[MOST_BYTES];
    size_t saved_length = (size_t)SERVER(server, snw_server_save_model(server, saved, sizeof saved));
    if (!memcmp(saved, model, MAGIC_AND_VERSION)) REQUIRE(saved_length == length && !memcmp(saved, model, length));
}

#endif
