// The codec alone: round trips, hints, floating-point modes and damaged bytes.
#include <fenv.h>
#include <math.h>
#ifdef __SSE2__
#include <xmmintrin.h>
#endif

#include "sample.h"

enum { ELAPSED = 50000, ROOM = 2048 };

static snw_codec *create_codec(const snw_type *type) {
    snw_codec *codec;
    snw_error error;
    if (snw_codec_create(type, &codec, &error) < 0) fail(__FILE__, __LINE__, error.message);
    REQUIRE(snw_codec_max_bytes(codec) <= ROOM);
    return codec;
}

static int32_t random_change(snw_codec *codec, sample *base, sample *state, uint8_t *data) {
    sample_random(base);
    sample_mutate(memcpy(state, base, sizeof *base), 1 + random_below(8));
    int32_t length = snw_codec_encode(codec, base, state, sizeof *state, ELAPSED, data, ROOM);
    REQUIRE(length > 0);
    return length;
}

static void random_structs_round_trip_within_max_bytes(snw_codec *codec) {
    const int64_t gaps[] = {0, 1, ELAPSED, 3600000000, INT64_MAX};
    size_t most = (size_t)snw_codec_max_bytes(codec);
    for (int i = 0; i < 5000; i++) {
        sample base, state, got;
        uint8_t data[ROOM];
        const sample *baseline = i % 3 ? &base : NULL;
        int64_t elapsed = gaps[i % 5];
        random_change(codec, &base, &state, data);
        int32_t length = snw_codec_encode(codec, baseline, &state, sizeof state, elapsed, data, most);
        if (!EXPECT(length > 0 && (size_t)length <= most)) break;
        memset(&got, 0, sizeof got);
        // Whatever follows belongs to the engine's next record.
        random_fill(data + length, 8);
        EQUAL(snw_codec_decode(codec, baseline, &got, sizeof got, elapsed, data, (size_t)length + 8), length);
        if (!SAME(got, state)) break;
    }
}

static void decoding_works_in_place(snw_codec *codec) {
    for (int i = 0; i < 1000; i++) {
        sample base, state;
        uint8_t data[ROOM];
        int32_t length = random_change(codec, &base, &state, data);
        EQUAL(snw_codec_decode(codec, &base, &base, sizeof base, ELAPSED, data, (size_t)length), length);
        if (!SAME(base, state)) break;
    }
}

static void a_short_buffer_is_refused_untouched(snw_codec *codec) {
    sample base, state;
    uint8_t data[ROOM], zeros[ROOM] = {0};
    snw_error error;
    size_t length = (size_t)random_change(codec, &base, &state, data);
    EQUAL(snw_codec_encode(codec, &base, &state, sizeof state, ELAPSED, data, length), length);
    memset(data, 0, sizeof data);
    FAILS(snw_codec_encode(codec, &base, &state, sizeof state, ELAPSED, data, length - 1), BUFFER);
    EXPECT(snw_codec_last_error(codec, &error) == SNW_OK && error.code == SNW_ERROR_BUFFER);
    SAME(data, zeros);
}

typedef struct { float origin[3], velocity[3]; int32_t time; } mover;

static int32_t mover_bytes(const char *rate, double grid, uint32_t time_unit) {
    const snw_field fields[] = {SNW_ARRAY(mover, origin, SNW_F32, .rate = rate, .grid = grid),
                                SNW_ARRAY(mover, velocity, SNW_F32),
                                SNW_FIELD(mover, time, SNW_I32, .time_unit = time_unit)};
    const snw_type type = SNW_TYPE(mover, fields);
    snw_codec *codec = create_codec(&type);
    mover state = {{100.125f, -20.375f, 7.625f}, {322.5f, -177.5f, 42.5f}, 1000}, base = state;
    int32_t total = 0;
    for (int tick = 0; tick < 100; tick++) {
        uint8_t data[ROOM];
        for (int k = 0; k < 3; k++) state.origin[k] += state.velocity[k] / 20;
        state.time += ELAPSED / 1000;
        total += snw_codec_encode(codec, &base, &state, sizeof state, ELAPSED, data, sizeof data);
        EXPECT(snw_codec_decode(codec, &base, &base, sizeof base, ELAPSED, data, sizeof data) > 0);
        SAME(base, state);
    }
    snw_codec_destroy(codec);
    return total;
}

static void each_hint_makes_a_mover_smaller(void) {
    int32_t plain = mover_bytes(NULL, 0, 0);
    EXPECT(mover_bytes("velocity", 0, 0) < plain);
    EXPECT(mover_bytes(NULL, 0.125, 0) < plain);
    EXPECT(mover_bytes(NULL, 0, 1000) < plain);
    EXPECT(mover_bytes("velocity", 0.125, 1000) < plain / 2);
}

static void set_fpu(int rounding, int flush) {
    REQUIRE(fesetround(rounding) == 0);
#ifdef __SSE2__
    const unsigned flush_to_zero = 0x8000, denormals_are_zero = 0x40, both = flush_to_zero | denormals_are_zero;
    _mm_setcsr((_mm_getcsr() & ~both) | (flush ? both : 0));
#else
    (void)flush;
#endif
}

typedef int32_t change_fn(snw_codec *codec, sample *base, sample *state, uint8_t *data);

// Counts the records that decode to other bits in this mode than in the default one.
static int differences_in_mode(const snw_type *type, change_fn *change, int rounding, int flush) {
    snw_codec *encoder = create_codec(type);
    int differences = 0;
    set_fpu(rounding, flush);
    snw_codec *decoder = create_codec(type);
    set_fpu(FE_TONEAREST, 0);
    for (int i = 0; i < 1000; i++) {
        sample base, state, wanted, got;
        uint8_t data[ROOM];
        size_t length = (size_t)change(encoder, &base, &state, data);
        memset(&wanted, 0, sizeof wanted);
        memset(&got, 0, sizeof got);
        REQUIRE(snw_codec_decode(encoder, &base, &wanted, sizeof wanted, ELAPSED, data, length) > 0);
        set_fpu(rounding, flush);
        int32_t used = snw_codec_decode(decoder, &base, &got, sizeof got, ELAPSED, data, length);
        REQUIRE(fegetround() == rounding);
        set_fpu(FE_TONEAREST, 0);
        differences += used != (int32_t)length || memcmp(&got, &wanted, sizeof got) != 0;
    }
    snw_codec_destroy(encoder);
    snw_codec_destroy(decoder);
    return differences;
}

static void decoding_ignores_the_fpu_mode(const snw_type *type, change_fn *change) {
    for (int flush = 0; flush < 2; flush++) {
        EQUAL(differences_in_mode(type, change, FE_TONEAREST, flush), 0);
        EQUAL(differences_in_mode(type, change, FE_UPWARD, flush), 0);
        EQUAL(differences_in_mode(type, change, FE_DOWNWARD, flush), 0);
        EQUAL(differences_in_mode(type, change, FE_TOWARDZERO, flush), 0);
    }
}

// A stepped field refuses NaN, even if it clamps.
static int32_t finite_change(snw_codec *codec, sample *base, sample *state, uint8_t *data) {
    sample *both[] = {base, state};
    for (int i = 0; i < 2; i++) {
        float x = (float)random_below(2000000) / 1000 - 1000;
        *both[i] = (sample){.origin = {x, x / 7, 1e-40f}, .velocity = {x / 3, -x, x * 1e9f},
                            .f64 = {x / 9.0, x * 1e3}, .quat = {sinf(x) * .6f, sinf(x) * .8f, 0, cosf(x)}};
    }
    int32_t length = snw_codec_encode(codec, base, state, sizeof *state, ELAPSED, data, ROOM);
    REQUIRE(length > 0);
    return length;
}

static void stepped_fields_ignore_the_fpu_mode(void) {
    const snw_field fields[] = {
        SNW_VECTOR(sample, origin, float, SNW_F32, .step = 0.01, .rate = "velocity", .flags = SNW_CLAMP),
        SNW_VECTOR(sample, velocity, float, SNW_F32, .step = 0.3, .flags = SNW_CLAMP),
        SNW_ARRAY(sample, f64, SNW_F64, .step = 0.001, .flags = SNW_CLAMP),
        SNW_ARRAY(sample, quat, SNW_QUAT, .step = 0.001)};
    const snw_type type = SNW_TYPE(sample, fields);
    decoding_ignores_the_fpu_mode(&type, finite_change);
}

static void cut_bytes_are_refused_and_change_nothing(snw_codec *codec) {
    for (int i = 0; i < 100; i++) {
        sample base, state, got;
        uint8_t data[ROOM];
        size_t length = (size_t)random_change(codec, &base, &state, data);
        memcpy(&got, &base, sizeof got);
        for (size_t cut = 0; cut < length; cut++) {
            void *part = exact_copy(data, cut);
            FAILS(snw_codec_decode(codec, &got, &got, sizeof got, ELAPSED, part, cut), FORMAT);
            free(part);
        }
        SAME(got, base);
    }
}

static void random_bytes_give_an_error_or_a_valid_struct(snw_codec *codec) {
    for (int i = 0; i < 20000; i++) {
        sample base, state, got;
        uint8_t data[ROOM];
        int32_t length = random_change(codec, &base, &state, data);
        if (i % 2) random_fill(data, (size_t)length);
        else data[random_below(length)] ^= (uint8_t)(1 << random_below(8));
        memcpy(&got, &base, sizeof got);
        int32_t used = snw_codec_decode(codec, &base, &got, sizeof got, ELAPSED, data, (size_t)length);
        if (used < 0) EXPECT(used == SNW_ERROR_FORMAT && memcmp(&got, &base, sizeof got) == 0);
        else EXPECT(used <= length && snw_codec_encode(codec, NULL, &got, sizeof got, 0, data, ROOM) > 0);
    }
}

int main(void) {
    snw_codec *codec = create_codec(&sample_type);
    random_structs_round_trip_within_max_bytes(codec);
    decoding_works_in_place(codec);
    a_short_buffer_is_refused_untouched(codec);
    each_hint_makes_a_mover_smaller();
    decoding_ignores_the_fpu_mode(&sample_type, random_change);
    stepped_fields_ignore_the_fpu_mode();
    cut_bytes_are_refused_and_change_nothing(codec);
    random_bytes_give_an_error_or_a_valid_struct(codec);
    snw_codec_destroy(codec);
    return finish("codec");
}
