// Opens the version 1 fixtures in the present folder through the C header, and prints what they hold. Every release
// must print what release 1.0.0 did, which is tests/fixtures/contents-1.txt.
#include "viewer.h"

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
    static uint8_t model[MOST_BYTES];
    config.flags = SNW_NO_LEARNING;
    match plain = match_start(config);
    config.model = model, config.model_length = load(name, model);
    match taught = match_start(config);
    REQUIRE(serve(&taught, recording, &config) < serve(&plain, recording, &config) * 9 / 10);
    require_same_model(taught.server, model, config.model_length);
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
