// A struct with every lossless kind of field, and random values that favour the awkward ones.
#ifndef SAMPLE_H
#define SAMPLE_H

#include "expect.h"

typedef struct { float x, y, z; } vec3;

typedef struct {
    uint64_t u64, u40;
    int64_t i64, clock;
    double f64[2], f64_rate[2];
    uint32_t u32;
    int32_t i32, i11;
    float f32[3], quat[4], gridded, seconds;
    vec3 origin, velocity;
    uint16_t u16, yaw;
    int16_t i16[3];
    uint8_t u8, u1, kind, flag, blob[9];
    int8_t i8;
    char text[12];
} sample;

static const snw_field sample_fields[] = {
    SNW_FIELD(sample, u64, SNW_U64), SNW_FIELD(sample, u40, SNW_U64, .bits = 40),
    SNW_FIELD(sample, i64, SNW_I64), SNW_FIELD(sample, clock, SNW_I64, .time_unit = 1000),
    SNW_ARRAY(sample, f64, SNW_F64, .rate = "f64_rate"), SNW_ARRAY(sample, f64_rate, SNW_F64),
    SNW_FIELD(sample, u32, SNW_U32), SNW_FIELD(sample, i32, SNW_I32), SNW_FIELD(sample, i11, SNW_I32, .bits = 11),
    SNW_ARRAY(sample, f32, SNW_F32), SNW_ARRAY(sample, quat, SNW_QUAT),
    SNW_FIELD(sample, gridded, SNW_F32, .grid = 0.1), SNW_FIELD(sample, seconds, SNW_F32, .time_unit = 1000000),
    SNW_VECTOR(sample, origin, float, SNW_F32, .rate = "velocity", .grid = 0.125, .lerp = SNW_LERP_LINEAR),
    SNW_VECTOR(sample, velocity, float, SNW_F32),
    SNW_FIELD(sample, u16, SNW_U16), SNW_FIELD(sample, yaw, SNW_U16, .lerp = SNW_LERP_WRAPPED),
    SNW_ARRAY(sample, i16, SNW_I16), SNW_FIELD(sample, u8, SNW_U8), SNW_FIELD(sample, u1, SNW_U8, .bits = 1),
    SNW_FIELD(sample, kind, SNW_U8, .flags = SNW_KIND), SNW_FIELD(sample, flag, SNW_BOOL),
    SNW_ARRAY(sample, blob, SNW_BYTES), SNW_FIELD(sample, i8, SNW_I8), SNW_ARRAY(sample, text, SNW_STRING),
};
static const snw_type sample_type = SNW_TYPE(sample, sample_fields);

static inline void random_float(uint8_t *to, size_t size) {
    // Zeros, infinities, quiet and signalling NaNs, denormals, the least normal and the greatest.
    static const uint32_t odd32[] = {0, 0x80000000, 0x7f800000, 0xff800000, 0x7fc00000, 0xffa12345,
                                     1, 0x807fffff, 0x00800000, 0x7f7fffff};
    static const uint64_t odd64[] = {0, 0x8000000000000000, 0x7ff0000000000000, 0xfff0000000000000,
                                     0x7ff8000000000000, 0xfff4000000012345, 1, 0x800fffffffffffff,
                                     0x0010000000000000, 0x7fefffffffffffff};
    double wide = (random_below(4001) - 2000) * (random_below(2) ? 0.125 : 0.1);
    float narrow = (float)wide;
    int pick = random_below(30);
    if (pick < 10) memcpy(to, size == 4 ? (const void *)&odd32[pick] : (const void *)&odd64[pick], size);
    else if (pick < 25) memcpy(to, size == 4 ? (const void *)&narrow : (const void *)&wide, size);
    else random_fill(to, size);
}

// Changes about one value in `rarity`. Padding is left alone, so whole structs can be compared.
static inline void sample_mutate(sample *s, int rarity) {
    for (const snw_field *f = sample_fields; f < sample_fields + COUNT(sample_fields); f++)
        for (uint32_t i = 0; i < f->count; i++) {
            static const uint8_t edges[] = {0, 0xff};
            uint8_t *at = (uint8_t *)s + f->offset + i * f->element_size;
            if (random_below(rarity)) continue;
            if (f->type == SNW_F32 || f->type == SNW_F64) random_float(at, f->element_size);
            else if (f->type == SNW_QUAT) continue;
            else if (random_below(3)) random_fill(at, f->element_size);
            else memset(at, edges[random_below(2)], f->element_size);
        }
    if (!random_below(rarity)) {
        static const float turns[][4] = {{0, 0, 0, 1}, {-.5f, .5f, -.5f, -.5f}, {.6f, -0.f, -.8f, 0}};
        memcpy(s->quat, turns[random_below(3)], sizeof s->quat);
    }
    s->u40 &= 0xffffffffff;
    if (s->i11 < -1024 || s->i11 > 1023) s->i11 = (s->i11 & 2047) - 1024;
    s->u1 &= 1;
    s->flag &= 1;
    s->text[sizeof s->text - 1] = 0;
    memset(s->text + strlen(s->text), 0, sizeof s->text - strlen(s->text));
}

static inline void sample_random(sample *s) {
    memset(s, 0, sizeof *s);
    sample_mutate(s, 1);
}

#endif
