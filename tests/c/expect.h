// Checks that go on after a failure, so that one run shows every fault.
#ifndef EXPECT_H
#define EXPECT_H

#include <string.h>

#include "../../examples-c/check.h"

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define EXPECT(condition) expect(!!(condition), __FILE__, __LINE__, #condition)
#define EQUAL(actual, wanted) expect_equal((long long)(actual), (long long)(wanted), __FILE__, __LINE__, #actual)
#define FAILS(call, code) expect_equal((call), SNW_ERROR_##code, __FILE__, __LINE__, #call)
#define MENTIONS(text, word) expect_mention((text), (word), __FILE__, __LINE__)
// By bits, which tells NaNs and zeros apart.
#define SAME(a, b) expect(memcmp(&(a), &(b), sizeof(a)) == 0, __FILE__, __LINE__, #a " differs from " #b)

static int checks, failures;

static inline int expect(int holds, const char *file, int line, const char *what) {
    checks++;
    if (!holds && failures++ < 50) fprintf(stderr, "%s:%d: %s\n", file, line, what);
    return holds;
}

static inline int expect_equal(long long actual, long long wanted, const char *file, int line, const char *what) {
    char text[512] = "";
    if (actual != wanted) snprintf(text, sizeof text, "%s is %lld, not %lld", what, actual, wanted);
    return expect(actual == wanted, file, line, text);
}

static inline int expect_mention(const char *message, const char *word, const char *file, int line) {
    char text[512];
    snprintf(text, sizeof text, "\"%s\" does not mention %s", message, word);
    return expect(strstr(message, word) != NULL, file, line, text);
}

static inline int finish(const char *name) {
    printf("%s: %d of %d checks passed\n", name, checks - failures, checks);
    return failures != 0;
}

// SplitMix64 from a fixed seed, so that a failure repeats everywhere.
static inline uint64_t random_bits(void) {
    static uint64_t state;
    uint64_t z = state += 0x9e3779b97f4a7c15u;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9u;
    z = (z ^ z >> 27) * 0x94d049bb133111ebu;
    return z ^ z >> 31;
}

static inline int random_below(int limit) { return (int)(random_bits() % (uint64_t)limit); }

static inline void random_fill(void *data, size_t length) {
    for (size_t i = 0; i < length; i++) ((uint8_t *)data)[i] = (uint8_t)random_bits();
}

// No larger than `length`, so that the sanitizer sees a copy past the end.
static inline void *exact_copy(const void *data, size_t length) {
    void *copy = malloc(length ? length : 1);
    REQUIRE(copy);
    return memcpy(copy, data, length);
}

#endif
