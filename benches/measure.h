// What the benchmarks share: a stopwatch, options and order statistics.
#ifndef MEASURE_H
#define MEASURE_H

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "../examples-c/check.h"

static inline int64_t nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

// The value of the argument NAME=value, or `fallback` if it is absent or empty.
static inline const char *option(char **argv, const char *name, const char *fallback) {
    size_t length = strlen(name);
    for (; *argv; argv++)
        if (!strncmp(*argv, name, length) && (*argv)[length] == '=' && (*argv)[length + 1]) return *argv + length + 1;
    return fallback;
}

static inline void *allocate(size_t count, size_t size) {
    void *memory = calloc(count ? count : 1, size);
    REQUIRE(memory);
    return memory;
}

static inline int compare_doubles(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

// Sorts the values, and gives the one below which `share` of them lie.
static inline double quantile(double *values, size_t count, double share) {
    if (!count) return 0;
    qsort(values, count, sizeof *values, compare_doubles);
    return values[(size_t)(share * (double)(count - 1) + 0.5)];
}

#endif
