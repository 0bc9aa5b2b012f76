// A type with every kind of field and hint, and a match played with it. The fixtures named every-1 hold what
// release 1.0.0 made of these very values, so a new kind of field needs a new type and new files.
#ifndef EVERY_H
#define EVERY_H

#include "../../examples-c/loopback.h"

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
enum { TICK = 50000, ENTITIES = 6, CODEC_CASES = 240, CODEC_ROOM = 2048 };

// It has no padding, so whole structs can be compared.
typedef struct {
    uint64_t u64, u40;
    int64_t i64, micros;
    double f64, f64_rate, f64_step, f64_grid, f64_seconds;
    uint32_t u32, millis;
    int32_t i32, i11, counter, counter_rate;
    float f32, grid, seconds, degrees, radians, straight, straight_rate, narrow;
    float origin[3], velocity[3], stepped[2], stepped_rate[2], quat[4], quat_step[4];
    uint16_t u16, yaw, wrapped;
    int16_t i16;
    uint8_t u8, u1, kind, flag, secret, blob[9], many[36];
    int8_t i8, clamped;
    char text[12];
} every;

static const snw_field every_fields[] = {
    SNW_FIELD(every, u64, SNW_U64),
    SNW_FIELD(every, u40, SNW_U64, .bits = 40),
    SNW_FIELD(every, i64, SNW_I64),
    SNW_FIELD(every, micros, SNW_I64, .time_unit = 1),
    SNW_FIELD(every, f64, SNW_F64, .rate = "f64_rate"),
    SNW_FIELD(every, f64_rate, SNW_F64),
    SNW_FIELD(every, f64_step, SNW_F64, .step = 0.001),
    SNW_FIELD(every, f64_grid, SNW_F64, .grid = 0.25),
    SNW_FIELD(every, f64_seconds, SNW_F64, .time_unit = 1000000),
    SNW_FIELD(every, u32, SNW_U32),
    SNW_FIELD(every, millis, SNW_U32, .time_unit = 1000),
    SNW_FIELD(every, i32, SNW_I32),
    SNW_FIELD(every, i11, SNW_I32, .bits = 11),
    SNW_FIELD(every, counter, SNW_I32, .rate = "counter_rate"),
    SNW_FIELD(every, counter_rate, SNW_I32),
    SNW_FIELD(every, f32, SNW_F32),
    SNW_FIELD(every, grid, SNW_F32, .grid = 0.1),
    SNW_FIELD(every, seconds, SNW_F32, .time_unit = 1000000),
    SNW_FIELD(every, degrees, SNW_F32, .lerp = SNW_LERP_DEGREES),
    SNW_FIELD(every, radians, SNW_F32, .lerp = SNW_LERP_RADIANS, .step = 0.01),
    SNW_FIELD(every, straight, SNW_F32, .lerp = SNW_LERP_STRAIGHT, .rate = "straight_rate", .grid = 0.125),
    SNW_FIELD(every, straight_rate, SNW_F32),
    SNW_FIELD(every, narrow, SNW_F32, .step = 0.5, .bits = 8, .flags = SNW_CLAMP),
    SNW_ARRAY(every, origin, SNW_F32, .lerp = SNW_LERP_LINEAR, .rate = "velocity"),
    SNW_ARRAY(every, velocity, SNW_F32),
    SNW_ARRAY(every, stepped, SNW_F32, .step = 0.01, .bits = 24, .rate = "stepped_rate"),
    SNW_ARRAY(every, stepped_rate, SNW_F32, .step = 0.1),
    SNW_ARRAY(every, quat, SNW_QUAT),
    SNW_ARRAY(every, quat_step, SNW_QUAT, .step = 0.003),
    SNW_FIELD(every, u16, SNW_U16, .lerp = SNW_LERP_STEP),
    SNW_FIELD(every, yaw, SNW_U16, .lerp = SNW_LERP_WRAPPED),
    SNW_FIELD(every, wrapped, SNW_U16, .bits = 5, .flags = SNW_WRAP),
    SNW_FIELD(every, i16, SNW_I16),
    SNW_FIELD(every, u8, SNW_U8),
    SNW_FIELD(every, u1, SNW_U8, .bits = 1),
    SNW_FIELD(every, kind, SNW_U8, .bits = 3, .flags = SNW_KIND),
    SNW_FIELD(every, flag, SNW_BOOL),
    SNW_FIELD(every, secret, SNW_U8, .flags = SNW_PRIVATE),
    SNW_ARRAY(every, blob, SNW_BYTES),
    SNW_ARRAY(every, many, SNW_U8),
    SNW_FIELD(every, i8, SNW_I8),
    SNW_FIELD(every, clamped, SNW_I8, .bits = 6, .flags = SNW_CLAMP),
    SNW_ARRAY(every, text, SNW_STRING),
};
static const every every_defaults = {.i32 = -7, .f32 = 1.5f, .quat = {0, 0, 0, 1}, .secret = 9, .text = "none"};
static const snw_type every_type = SNW_TYPE_WITH(every, every_fields, .name = "every", .defaults = &every_defaults);

// SplitMix64's output function.
static inline uint64_t scramble(uint64_t z) {
    z = (z + 1) * 0x9e3779b97f4a7c15u;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9u;
    z = (z ^ z >> 27) * 0x94d049bb133111ebu;
    return z ^ z >> 31;
}

static inline void put_float(uint8_t *at, uint32_t size, double wide) {
    float narrow = (float)wide;
    memcpy(at, size == 4 ? (const void *)&narrow : (const void *)&wide, size);
}

// A quarter each are whole, on a grid, rough, and (if lossless) zeros, infinities, NaNs, denormals or any bits.
static inline void put_random_float(uint8_t *at, const snw_field *field, uint64_t bits) {
    static const uint32_t odd32[] = {0, 0x80000000, 0xff800000, 0x7fc00000, 0xffa12345, 1, 0x7f7fffff};
    static const uint64_t odd64[] = {0, 0x8000000000000000, 0xfff0000000000000, 0x7ff8000000000000,
                                     0xfff4000000012345, 1, 0x7fefffffffffffff};
    static const double divisors[] = {1, 8, 10, 77};
    uint64_t sort = bits % 4, odd = bits / 4 % 12;
    uint32_t size = field->element_size;
    if (sort < 3 || field->step) put_float(at, size, ((int)(bits >> 53) - 1024) / divisors[sort]);
    else if (odd >= COUNT(odd32)) memcpy(at, &bits, size);
    else memcpy(at, size == 4 ? (const void *)&odd32[odd] : (const void *)&odd64[odd], size);
}

// Each field takes new values about once in `calm` ticks.
static inline every every_noise(uint32_t entity, uint32_t tick, uint32_t calm) {
    static const float turns[][4] = {{0, 0, 0, 1}, {-.5f, .5f, -.5f, -.5f}, {.6f, -0.f, -.8f, 0}};
    every e;
    memset(&e, 0, sizeof e);
    for (uint32_t index = 0; index < COUNT(every_fields); index++) {
        const snw_field *field = &every_fields[index];
        uint64_t seed = scramble((uint64_t)entity << 48 | (uint64_t)index << 32 | (tick + index) / calm);
        for (uint32_t i = 0; i < field->count; i++) {
            uint8_t *at = (uint8_t *)&e + field->offset + i * field->element_size;
            uint64_t bits = scramble(seed + i), short_bits = bits >> bits % 64;
            if (field->type == SNW_QUAT) memcpy(at, &turns[seed % 3][i], sizeof(float));
            else if (field->type == SNW_F32 || field->type == SNW_F64) put_random_float(at, field, bits);
            else if (field->type == SNW_STRING) *at = i < seed % field->count ? 'a' + bits % 26 : 0;
            else memcpy(at, bits & 64 ? &bits : &short_bits, field->element_size);
        }
    }
    e.u40 &= 0xffffffffff, e.u1 &= 1, e.kind &= 7, e.flag &= 3;
    e.i11 = (e.i11 & 2047) - 1024;
    return e;
}

// Calm noise, in which the fields with a rate or a time unit move nearly as their hints say. The arithmetic is on
// integers, with one last division, so that every compiler gives the same bits.
static inline every every_at(uint32_t entity, uint32_t tick) {
    every e = every_noise(entity, tick, 24);
    int32_t speed = 37 * (int32_t)entity - 90 + (int32_t)(tick / 16 % 3);
    int32_t way = speed * (int32_t)tick + (int32_t)(scramble(tick) % 3);
    e.micros = (int64_t)tick * TICK + 5000000000;
    e.millis = tick * (TICK / 1000) + tick % 2;
    e.seconds = (float)(e.f64_seconds = tick / 20.0);
    e.counter = way, e.counter_rate = speed * 20;
    e.f64 = way / 20.0, e.f64_rate = speed;
    e.straight = (float)(way / 8.0), e.straight_rate = (float)(speed * 20 / 8.0);
    for (int i = 0; i < 3; i++) e.origin[i] = (float)(way * i / 20.0), e.velocity[i] = (float)(speed * i);
    for (int i = 0; i < 2; i++) e.stepped[i] = (float)(way / 60.0), e.stepped_rate[i] = (float)(speed / 3.0);
    return e;
}

typedef struct {
    every baseline, state;
    int has_baseline;
    int64_t elapsed;
} codec_case;

// By turns: steady motion, against the defaults, no change, all changed, and an elapsed time that misleads the hints.
static inline codec_case codec_case_at(uint32_t number) {
    static const int64_t gaps[] = {0, 1, 16667, 4000000, 4000001, 3600000000, INT64_MAX};
    uint32_t entity = number % ENTITIES, ticks = 1 + number % 4;
    codec_case c = {every_at(entity, number), every_at(entity, number + ticks), 1, ticks * TICK};
    if (number % 5 == 1) c.has_baseline = 0;
    if (number % 5 == 2) c.state = c.baseline;
    if (number % 5 == 3) c.baseline = every_noise(entity, number, 1), c.state = every_noise(entity, number + 1, 1);
    if (number % 5 == 4) c.elapsed = gaps[number % COUNT(gaps)];
    if (number == 1) c.state = every_defaults;
    return c;
}

static inline int32_t codec_case_encode(snw_codec *codec, const codec_case *c, uint8_t data[CODEC_ROOM]) {
    const every *baseline = c->has_baseline ? &c->baseline : NULL;
    return snw_codec_encode(codec, baseline, &c->state, sizeof c->state, c->elapsed, data, CODEC_ROOM);
}

// A server and one client that has joined it, with nothing between them.
typedef struct {
    snw_server *server;
    snw_client *client;
    snw_client_id id;
    uint32_t tick;
} match;

static inline void match_tick(match *m) {
    snw_event event = SNW_INIT(snw_event);
    int64_t now = (int64_t)++m->tick * TICK;
    SERVER(m->server, snw_server_commit(m->server, now, 0));
    for (int64_t part = 0; part < TICK; part += TICK / 2) {
        loopback_exchange(m->server, &m->client, 1, now + part);
        while (SERVER(m->server, snw_server_poll(m->server, &event)))
            if (event.kind == SNW_EVENT_READY) m->id = event.client;
        while (CLIENT(m->client, snw_client_poll(m->client, &event))) REQUIRE(event.kind != SNW_EVENT_DISCONNECTED);
    }
}

static inline match match_start(snw_server_config config) {
    snw_client_config client = {.size = sizeof client, .flags = SNW_PLAINTEXT, .seed = 2,
                                .types = config.types, .type_count = config.type_count};
    config.size = sizeof config, config.flags |= SNW_PLAINTEXT, config.seed = 1, config.tick_rate = 1e6 / TICK;
    match m = {create_server(&config), create_client(&client), 0, 0};
    while (m.tick < 20) match_tick(&m);
    REQUIRE(m.id);
    return m;
}

static inline void match_end(match *m) {
    REQUIRE(snw_client_destroy(m->client) == SNW_OK && snw_server_destroy(m->server) == SNW_OK);
}

#endif
