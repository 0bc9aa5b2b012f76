// Opens the fixtures in the present folder through the C header, and prints what they hold. Every release must print
// what release 1.0.0 did, which is tests/fixtures/contents-1.txt. Blends may improve, so they are left out.
#include <inttypes.h>

#include "every.h"

enum { MOST_ENTITIES = 1024, MOST_BYTES = 1 << 16, TABLE_KEYS = 65536, SEEKS = 24 };

// The game of the fixtures that are not named every-1.
typedef struct { float position[2], velocity[2], yaw; uint32_t kind, value, secret; } body;
typedef struct { int32_t push[2]; uint32_t serial; } input;
#define BODY_FIELDS                                                                                  \
    SNW_ARRAY(body, velocity, SNW_F32), SNW_FIELD(body, yaw, SNW_F32, .lerp = SNW_LERP_DEGREES),     \
    SNW_FIELD(body, kind, SNW_U32, .bits = 4, .flags = SNW_KIND), SNW_FIELD(body, value, SNW_U32)
static const snw_field body_fields[] = {
    BODY_FIELDS, SNW_ARRAY(body, position, SNW_F32, .lerp = SNW_LERP_LINEAR, .rate = "velocity"),
    SNW_FIELD(body, secret, SNW_U32, .flags = SNW_PRIVATE)};
static const snw_field crate_fields[] = {BODY_FIELDS, SNW_ARRAY(body, position, SNW_F32, .lerp = SNW_LERP_LINEAR)};
static const snw_field input_fields[] = {SNW_ARRAY(input, push, SNW_I32), SNW_FIELD(input, serial, SNW_U32)};
static const snw_type body_types[] = {SNW_TYPE(body, body_fields), SNW_TYPE_WITH(body, crate_fields, .name = "crate")};
static const snw_type input_type = SNW_TYPE(input, input_fields);

static uint64_t hash_bytes(uint64_t hash, const void *data, size_t length) {
    for (size_t i = 0; i < length; i++) hash = scramble(hash ^ ((const uint8_t *)data)[i]);
    return scramble(hash ^ length);
}

#define HASH(hash, ...) hash_bytes(hash, (const uint64_t[]){__VA_ARGS__}, sizeof((const uint64_t[]){__VA_ARGS__}))

// A count and a digest of things in their order.
typedef struct { uint64_t count, digest; } tally;

static void add(tally *t, uint64_t hash) { t->count++, t->digest = HASH(t->digest, hash); }

static void show(const char *name, tally t) {
    printf("  %-16s%6" PRIu64 "  %016" PRIx64 "\n", name, t.count, t.digest);
}

static size_t load(const char *name, uint8_t data[MOST_BYTES]) {
    FILE *file = fopen(name, "rb");
    REQUIRE(file);
    size_t length = fread(data, 1, MOST_BYTES, file);
    REQUIRE(feof(file) && !fclose(file));
    return length;
}

// By the fields' names, since the layout for a client that declares no types is the library's to choose.
static uint64_t hash_entity(snw_client *client, uint32_t entity) {
    uint64_t state[128], sum = 0;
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
static void look(viewer *v) {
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

static void add_table(viewer *v, tally *table) {
    static uint8_t value[MOST_BYTES];
    for (uint32_t key = 0; key < TABLE_KEYS; key++) {
        int32_t length = v->has_key[key] ? CLIENT(v->client, snw_client_table(v->client, key, value, sizeof value)) : 0;
        if (length) add(table, hash_bytes(key, value, (size_t)length));
    }
}

static snw_playback playback_of(snw_client *client) {
    snw_playback playback = SNW_INIT(snw_playback);
    CLIENT(client, snw_client_playback(client, &playback));
    if (playback.fault[0]) fail(__FILE__, __LINE__, playback.fault);
    return playback;
}

static void show_viewer(const viewer *v) {
    show("states", v->states), show("entity events", v->comings), show("messages", v->messages);
    show("table events", v->values), show("levels", v->levels);
}

static snw_client *open_recording(const char *name, const snw_type *types, uint32_t type_count) {
    snw_client_config config = {.size = sizeof config, .recording = name, .types = types, .type_count = type_count};
    snw_client *client = create_client(&config);
    CLIENT(client, snw_client_set_clock(client, 0));
    return client;
}

static void play_to_the_end(const char *name, const snw_type *types, uint32_t type_count) {
    viewer v = {.client = open_recording(name, types, type_count)};
    snw_playback playback = playback_of(v.client);
    printf("%s, played with %s types: %s of %" PRId64 " microseconds from tick %" PRIu64 "\n", name,
           types ? "the game's" : "its own", playback.flags & SNW_WHOLE_WORLD ? "a world" : "a view",
           playback.duration, playback.first_tick);
    // Twice a tick, so that no state goes unseen.
    for (int64_t now = 0; now <= playback.duration + 2 * TICK; now += TICK / 2) {
        CLIENT(v.client, snw_client_set_clock(v.client, now));
        look(&v);
    }
    REQUIRE(v.ended && playback_of(v.client).position == playback.duration);
    show_viewer(&v);
    snw_client_destroy(v.client);
}

// Far and near, forwards and back, and to both ends.
static void seek_about(const char *name) {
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

static void read_recording(const char *name, const snw_type *types, uint32_t type_count) {
    play_to_the_end(name, types, type_count);
    play_to_the_end(name, NULL, 0);
    seek_about(name);
}

// Serves a recording's states again, and returns the bytes that their snapshots took.
static uint64_t serve(match *m, const char *recording, const snw_server_config *config) {
    viewer v = {.client = open_recording(recording, config->types, config->type_count)};
    snw_stats stats = SNW_INIT(snw_stats);
    for (int64_t now = 0; now < 80 * TICK; now += TICK) {
        uint32_t entities[MOST_ENTITIES];
        CLIENT(v.client, snw_client_set_clock(v.client, now));
        look(&v);
        int32_t count = CLIENT(v.client, snw_client_entities(v.client, entities, MOST_ENTITIES));
        uint64_t sent[64][64] = {{0}};
        REQUIRE(count <= (int32_t)COUNT(sent));
        for (int32_t i = 0; i < count; i++) {
            snw_entity_info info = SNW_INIT(snw_entity_info);
            CLIENT(v.client, snw_client_latest(v.client, entities[i], sent[i], sizeof sent[i], &info));
            SERVER(m->server, snw_server_set(m->server, entities[i], info.type, sent[i], sizeof sent[i]));
            SERVER(m->server, snw_server_set_view(m->server, entities[i], m->id, SNW_VIEW_PRIVATE));
        }
        match_tick(m);
        for (int32_t i = 0; i < count; i++) {
            uint64_t got[64] = {0};
            CLIENT(m->client, snw_client_latest(m->client, entities[i], got, sizeof got, NULL));
            REQUIRE(!memcmp(got, sent[i], sizeof got));
        }
    }
    snw_client_destroy(v.client);
    CLIENT(m->client, snw_client_stats(m->client, &stats));
    return stats.snapshot_bytes;
}

// The wire may change, so the bytes that a model saves are compared, and not printed.
static void read_model(const char *name, const char *recording, snw_server_config config) {
    enum { MAGIC_AND_VERSION = 12 };
    static uint8_t model[MOST_BYTES], saved[MOST_BYTES];
    config.flags = SNW_NO_LEARNING;
    match plain = match_start(config);
    config.model = model, config.model_length = load(name, model);
    match taught = match_start(config);
    REQUIRE(serve(&taught, recording, &config) < serve(&plain, recording, &config) * 9 / 10);
    size_t length = (size_t)SERVER(taught.server, snw_server_save_model(taught.server, saved, sizeof saved));
    // Saving it again shows that none of it was lost, for as long as the format is the same.
    if (!memcmp(saved, model, MAGIC_AND_VERSION)) REQUIRE(length == config.model_length && !memcmp(saved, model, length));
    printf("%s carries the states of %s in fewer bytes\n", name, recording);
    match_end(&plain), match_end(&taught);
}

static void read_key(const char *name) {
    uint8_t secret[SNW_KEY_BYTES], derived[SNW_KEY_BYTES], served[SNW_KEY_BYTES];
    snw_error error;
    if (snw_key_load(name, secret, &error) < 0) fail(__FILE__, __LINE__, error.message);
    snw_server_config config = {.size = sizeof config, .types = &every_type, .type_count = 1, .secret_key = secret};
    snw_server *server = create_server(&config);
    SERVER(server, snw_server_public_key(server, served));
    REQUIRE(snw_key_public(secret, derived) == SNW_OK && !memcmp(derived, served, sizeof served));
    printf("%s has the public key ", name);
    for (int i = 0; i < SNW_KEY_BYTES; i++) printf("%02x", derived[i]);
    printf("\n");
    snw_server_destroy(server);
}

static void read_codec(const char *name) {
    static uint8_t file[MOST_BYTES];
    const uint8_t *at = file, *end = file + load(name, file);
    tally states = {0, 0};
    snw_codec *codec;
    REQUIRE(snw_codec_create(&every_type, &codec, NULL) == SNW_OK);
    printf("%s\n", name);
    for (uint32_t number = 0; number < CODEC_CASES; number++) {
        REQUIRE(end - at >= 2);
        int32_t length = at[0] | at[1] << 8;
        REQUIRE(end - (at += 2) >= length);
        codec_case c = codec_case_at(number);
        uint8_t again[CODEC_ROOM];
        every got = {0};
        if (codec_case_encode(codec, &c, again) != length || memcmp(again, at, (size_t)length))
            printf("  case %" PRIu32 " is encoded differently\n", number);
        const every *baseline = c.has_baseline ? &c.baseline : NULL;
        if (snw_codec_decode(codec, baseline, &got, sizeof got, c.elapsed, at, (size_t)length) != length)
            printf("  case %" PRIu32 " does not decode\n", number);
        add(&states, hash_bytes(0, &got, sizeof got));
        at += length;
    }
    REQUIRE(at == end);
    show("states", states);
    snw_codec_destroy(codec);
}

int main(void) {
    read_recording("view-1.snw", body_types, 2);
    read_recording("world-1.snw", body_types, 2);
    read_recording("every-1-view.snw", &every_type, 1);
    read_recording("every-1-world.snw", &every_type, 1);
    read_model("model-1.bin", "world-1.snw",
               (snw_server_config){.types = body_types, .type_count = 2, .command = &input_type});
    read_model("every-1-model.bin", "every-1-world.snw", (snw_server_config){.types = &every_type, .type_count = 1});
    read_key("key-1.txt");
    read_codec("every-1-codec.bin");
    return 0;
}
