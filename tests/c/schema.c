// Field tables: which are refused, what each kind of field carries, and how differing builds match.
#include <math.h>

#include "rig.h"
#include "sample.h"

typedef struct { int32_t health, armor; float origin[3], speed[3]; double wide[3]; uint8_t bulk[66000]; } monster;

static void refused(const snw_field *fields, uint32_t count, const char *culprit) {
    snw_type type = {.size = sizeof type, .struct_size = sizeof(monster), .name = "monster",
                     .fields = fields, .field_count = count};
    snw_server_config config = {.size = sizeof config, .types = &type, .type_count = 1};
    snw_server *server = NULL;
    snw_error error;
    FAILS(snw_server_create(&config, &server, &error), SCHEMA);
    EXPECT(server == NULL && error.code == SNW_ERROR_SCHEMA);
    MENTIONS(error.message, "monster");
    MENTIONS(error.message, culprit);
    snw_server_destroy(server);
}

#define REFUSED(culprit, ...) \
    refused((const snw_field[]){__VA_ARGS__}, COUNT(((const snw_field[]){__VA_ARGS__})), culprit)
#define INT_AT(label, at) {.size = sizeof(snw_field), .name = label, .offset = at, .element_size = 4, .type = SNW_I32}

static void bad_tables_are_refused_by_name(void) {
    REFUSED("overlapper", INT_AT("first", 0), INT_AT("overlapper", 3));
    REFUSED("outside", INT_AT("outside", sizeof(monster) - 3));
    REFUSED("wrapped", INT_AT("wrapped", UINT32_MAX - 1));
    REFUSED("twin", INT_AT("twin", 0), INT_AT("twin", 4));
    REFUSED("wide", SNW_ARRAY(monster, wide, SNW_F32));
    REFUSED("origin", SNW_ARRAY(monster, origin, SNW_F32, .rate = "absent"));
    REFUSED("origin", SNW_ARRAY(monster, origin, SNW_F32, .rate = "speed"),
            SNW_ARRAY(monster, speed, SNW_F32, .flags = SNW_PRIVATE));
    REFUSED("origin", SNW_ARRAY(monster, origin, SNW_F32, .rate = "armor"), SNW_FIELD(monster, armor, SNW_I32));
    REFUSED("bulk", SNW_FIELD(monster, health, SNW_I32), SNW_ARRAY(monster, bulk, SNW_BYTES));
    // Few enough values, but too many bytes.
    REFUSED("bulk", {.size = sizeof(snw_field), .name = "bulk", .element_size = 8, .count = 4000, .type = SNW_U64});
    REFUSED("origin", SNW_ARRAY(monster, origin, SNW_QUAT));
    REFUSED("origin", SNW_ARRAY(monster, origin, SNW_F32, .step = NAN));
    REFUSED("origin", SNW_ARRAY(monster, origin, SNW_F32, .step = -1));
    REFUSED("health", SNW_FIELD(monster, health, SNW_I32, .bits = 33));
    REFUSED("health", SNW_FIELD(monster, health, 99));
    REFUSED("health", SNW_FIELD(monster, health, SNW_I32, .lerp = 99));
    REFUSED("health", SNW_FIELD(monster, health, SNW_I32, .flags = SNW_WRAP | SNW_CLAMP));
    REFUSED("rate_scale", SNW_FIELD(monster, health, SNW_I32, .rate_scale = 2));
    REFUSED("rate_scale", SNW_FIELD(monster, health, SNW_I32, .rate = "armor", .rate_scale = NAN),
            SNW_FIELD(monster, armor, SNW_I32));
    REFUSED("clock", SNW_FIELD(monster, health, SNW_I32, .flags = SNW_CLOCK));
    REFUSED("either sign", {.size = sizeof(snw_field), .name = "lossless", .element_size = 4, .count = 4,
                            .type = SNW_QUAT, .flags = SNW_EITHER_SIGN});
}

static rig *start(const snw_type *server_type, const snw_type *client_type) {
    rig *r = rig_create(server_type, 1, NULL);
    rig_join(r, client_type, 1, NULL);
    return r;
}

static void carry(rig *r, const void *sent, size_t sent_size, void *got, size_t got_size) {
    SERVER(r->server, snw_server_set(r->server, 0, 0, sent, sent_size));
    rig_run(r, 1);
    CLIENT(r->clients[0], snw_client_latest(r->clients[0], 0, got, got_size, NULL));
}
#define CARRY(r, sent, got) carry(r, &sent, sizeof sent, &got, sizeof got)

static void lossless_fields_arrive_bit_for_bit(void) {
    rig *r = start(&sample_type, &sample_type);
    sample sent, got;
    sample_random(&sent);
    for (int i = 0; i < 1500; i++) {
        sample_mutate(&sent, 1 + i % 8);
        memset(&got, 0, sizeof got);
        CARRY(r, sent, got);
        if (!SAME(got, sent)) break;
    }
    rig_destroy(r);
}

typedef struct {
    int32_t strict, wrapped, clamped;
    float stepped, capped, turn[4];
    uint8_t flag;
    char label[4], cut[4];
} lossy;
static const snw_field lossy_fields[] = {
    SNW_FIELD(lossy, strict, SNW_I32, .bits = 4), SNW_FIELD(lossy, wrapped, SNW_I32, .bits = 4, .flags = SNW_WRAP),
    SNW_FIELD(lossy, clamped, SNW_I32, .bits = 4, .flags = SNW_CLAMP), SNW_FIELD(lossy, stepped, SNW_F32, .step = .01),
    SNW_FIELD(lossy, capped, SNW_F32, .step = .5, .bits = 8, .flags = SNW_CLAMP), SNW_FIELD(lossy, flag, SNW_BOOL),
    SNW_ARRAY(lossy, turn, SNW_QUAT, .step = .001), SNW_ARRAY(lossy, label, SNW_STRING),
    SNW_ARRAY(lossy, cut, SNW_STRING, .flags = SNW_CLAMP),
};
static const snw_type lossy_type = SNW_TYPE(lossy, lossy_fields);

static void misfits_wrap_clamp_or_fail_by_name(void) {
    rig *r = start(&lossy_type, &lossy_type);
    lossy sent = {-8, 25, -99, 1.234f, 1e9f, {0, 0, 0, 1}, 7, {'a', 0, 'z', 'z'}, {'a', 'b', 'c', 'd'}}, got = {0};
    lossy bad[] = {sent, sent, sent, sent, sent};
    const char *culprits[] = {"strict", "strict", "stepped", "stepped", "label"};
    CARRY(r, sent, got);
    EXPECT(got.strict == -8 && got.wrapped == -7 && got.clamped == -8 && got.flag == 1);
    EXPECT(got.stepped == 1.23f && got.capped == 63.5f);
    EXPECT(!strcmp(got.label, "a") && got.label[2] != 'z' && !strcmp(got.cut, "abc"));
    bad[0].strict = 8;
    bad[1].strict = -9;
    bad[2].stepped = NAN;
    bad[3].stepped = 1e30f;
    memset(bad[4].label, 'x', sizeof bad[4].label);
    for (size_t i = 0; i < COUNT(bad); i++) {
        FAILS(snw_server_set(r->server, 0, 0, &bad[i], sizeof bad[i]), VALUE);
        MENTIONS(server_message(r->server), culprits[i]);
        FAILS(snw_server_quantize(r->server, 0, &bad[i], sizeof bad[i]), VALUE);
        EQUAL(bad[i].wrapped, 25);
    }
    rig_destroy(r);
}

static void quantize_is_idempotent_and_matches_the_wire(void) {
    rig *r = start(&lossy_type, &lossy_type);
    for (int i = 0; i < 1000; i++) {
        lossy raw, once, twice, got;
        float angle = (float)random_below(6283) / 1000;
        memset(&raw, 0, sizeof raw);
        memset(&got, 0, sizeof got);
        raw.wrapped = raw.clamped = random_below(200) - 100;
        raw.capped = raw.stepped = ldexpf((float)(random_below(1 << 24) - (1 << 23)), -random_below(32));
        raw.turn[i % 4] = sinf(angle);
        raw.turn[(i + 1) % 4] = cosf(angle);
        SERVER(r->server, snw_server_quantize(r->server, 0, memcpy(&once, &raw, sizeof raw), sizeof raw));
        SERVER(r->server, snw_server_quantize(r->server, 0, memcpy(&twice, &once, sizeof raw), sizeof raw));
        CARRY(r, raw, got);
        if (!SAME(twice, once) || !SAME(got, once) || !EXPECT(fabsf(once.stepped - raw.stepped) <= .01f)) break;
    }
    rig_destroy(r);
}

typedef struct { int32_t x, speed, tick; float turn[4]; } tee;
static const snw_field tee_fields[] = {
    SNW_FIELD(tee, speed, SNW_I32), SNW_FIELD(tee, tick, SNW_I32, .time_unit = 20000, .flags = SNW_CLOCK),
    SNW_ARRAY(tee, turn, SNW_QUAT, .step = 1.0 / 1024, .flags = SNW_EITHER_SIGN),
    SNW_FIELD(tee, x, SNW_I32, .rate = "speed", .rate_scale = -50.0 / 256),
};
static const snw_type tee_type = SNW_TYPE(tee, tee_fields);

static snw_field learnt_field(rig *r, uint32_t index) {
    snw_field field = SNW_INIT(snw_field);
    EQUAL(snw_client_field(r->clients[0], 0, index, &field), 1);
    return field;
}

static void a_client_learns_the_scale_the_clock_and_the_sign(void) {
    rig *r = rig_create(&tee_type, 1, NULL);
    rig_join(r, NULL, 0, NULL);
    EXPECT(learnt_field(r, 0).rate_scale == 0 && learnt_field(r, 3).rate_scale == -50.0 / 256);
    EXPECT(learnt_field(r, 1).flags == SNW_CLOCK && learnt_field(r, 2).flags == SNW_EITHER_SIGN);
    rig_destroy(r);
}

// Such a table has a shorter stride, so the next field's size lies where rate_scale would.
static void a_table_from_before_rate_scale_is_read(void) {
    enum { OLD_SIZE = offsetof(snw_field, rate_scale) };
    const snw_field fields[] = {SNW_FIELD(tee, x, SNW_I32, .rate = "speed"), SNW_FIELD(tee, speed, SNW_I32)};
    uint8_t *table = malloc(COUNT(fields) * OLD_SIZE);
    REQUIRE(table);
    for (size_t i = 0; i < COUNT(fields); i++) {
        snw_field field = fields[i];
        field.size = OLD_SIZE;
        memcpy(table + i * OLD_SIZE, &field, OLD_SIZE);
    }
    snw_type type = SNW_TYPE(tee, fields);
    type.fields = (const void *)table;
    rig *r = rig_create(&type, 1, NULL);
    rig_join(r, NULL, 0, NULL);
    snw_field x = learnt_field(r, 1);
    EXPECT(!strcmp(x.rate, "speed") && x.rate_scale == 0);
    rig_destroy(r);
    free(table);
}

static void a_flip_is_undone_by_the_server_and_kept_by_the_codec(void) {
    const tee first = {1, 2, 3, {.5f, -.5f, .5f, .5f}}, flipped = {1, 2, 3, {-.5f, .5f, -.5f, -.5f}};
    tee got;
    rig *r = start(&tee_type, &tee_type);
    CARRY(r, first, got);
    CARRY(r, flipped, got);
    SAME(got, first);
    rig_destroy(r);

    snw_codec *codec;
    uint8_t data[128];
    REQUIRE(snw_codec_create(&tee_type, &codec, NULL) == SNW_OK);
    int32_t length = snw_codec_encode(codec, &first, &flipped, sizeof flipped, 20000, data, sizeof data);
    EQUAL(snw_codec_decode(codec, &first, &got, sizeof got, 20000, data, (size_t)length), length);
    SAME(got, flipped);
    snw_codec_destroy(codec);
}

#pragma pack(push, 1)
typedef struct { uint8_t before; double mass; uint8_t between; uint32_t id; uint8_t after; } packed;
#pragma pack(pop)

static void packed_structs_keep_their_unregistered_bytes(void) {
    const snw_field fields[] = {SNW_FIELD(packed, mass, SNW_F64), SNW_FIELD(packed, id, SNW_U32)};
    const packed defaults = {9, 2.5, 9, 77, 9};
    const snw_type type = SNW_TYPE_WITH(packed, fields, .name = "packed", .defaults = &defaults);
    rig *r = start(&type, &type);
    packed sent = {1, 2.5, 2, 0, 3}, got = {4, 0, 5, 1, 6}, wanted = {4, 2.5, 5, 0, 6};
    CARRY(r, sent, got);
    SAME(got, wanted);
    SERVER(r->server, snw_server_quantize(r->server, 0, &got, sizeof got));
    SAME(got, wanted);
    rig_destroy(r);
}

typedef struct { int32_t health; float speed; int16_t dropped; uint8_t team; } old_unit;
typedef struct { uint64_t team; int32_t added; float speed; int64_t health; } new_unit;
static const snw_field old_fields[] = {SNW_FIELD(old_unit, health, SNW_I32), SNW_FIELD(old_unit, speed, SNW_F32),
                                       SNW_FIELD(old_unit, dropped, SNW_I16), SNW_FIELD(old_unit, team, SNW_U8)};
static const snw_field new_fields[] = {SNW_FIELD(new_unit, team, SNW_U64), SNW_FIELD(new_unit, added, SNW_I32),
                                       SNW_FIELD(new_unit, speed, SNW_F32), SNW_FIELD(new_unit, health, SNW_I64)};
static const snw_type old_type = SNW_TYPE_WITH(old_unit, old_fields, .name = "unit");

static void differing_builds_match_by_name(void) {
    const new_unit defaults = {.added = 42};
    const snw_type server_types[] = {old_type, sample_type};
    const snw_type client_types[] = {
        lossy_type, SNW_TYPE_WITH(new_unit, new_fields, .name = "unit", .defaults = &defaults)};
    rig *r = rig_create(server_types, 2, NULL);
    snw_client *client = rig_join(r, client_types, 2, NULL), *viewer = rig_join(r, NULL, 0, NULL);
    old_unit sent = {-5, 1.5f, 9, 200};
    new_unit got = {0};
    sample unknown;
    sample_random(&unknown);
    SERVER(r->server, snw_server_set(r->server, 1, 1, &unknown, sizeof unknown));
    CARRY(r, sent, got);
    EXPECT(got.health == -5 && got.speed == 1.5f && got.team == 200 && got.added == 42);
    EQUAL(snw_client_entities(client, NULL, 0), 1);
    EQUAL(log_count(&r->logs[0], SNW_EVENT_SPAWN, SNW_NONE), 1);
    EQUAL(log_last(&r->logs[0], SNW_EVENT_SPAWN)->type, 1);
    FAILS(snw_client_latest(client, 1, NULL, 0, NULL), NOT_FOUND);
    EQUAL(snw_client_entities(viewer, NULL, 0), 2);
    rig_destroy(r);
}

static void a_clash_names_the_field(void) {
    const snw_field fields[] = {SNW_FIELD(old_unit, speed, SNW_U32)};
    const snw_type type = SNW_TYPE_WITH(old_unit, fields, .name = "unit");
    rig *r = start(&old_type, &type);
    const snw_event *end = log_last(&r->logs[0], SNW_EVENT_DISCONNECTED);
    EQUAL(end->reason, SNW_REASON_SCHEMA);
    MENTIONS(end->data, "unit");
    MENTIONS(end->data, "speed");
    EQUAL(log_count(&r->logs[0], SNW_EVENT_READY, SNW_NONE), 0);
    rig_destroy(r);
}

int main(void) {
    bad_tables_are_refused_by_name();
    lossless_fields_arrive_bit_for_bit();
    misfits_wrap_clamp_or_fail_by_name();
    quantize_is_idempotent_and_matches_the_wire();
    a_client_learns_the_scale_the_clock_and_the_sign();
    a_table_from_before_rate_scale_is_read();
    a_flip_is_undone_by_the_server_and_kept_by_the_codec();
    packed_structs_keep_their_unregistered_bytes();
    differing_builds_match_by_name();
    a_clash_names_the_field();
    return finish("schema");
}
