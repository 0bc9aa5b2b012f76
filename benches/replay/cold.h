// Leaves the core's caches as a game's own work between two ticks would.
#ifndef COLD_H
#define COLD_H

#include <stddef.h>
#include <stdint.h>

// Several times any second-level cache. The last level, which all cores share, keeps much of what it had.
enum { COLD_BYTES = 4 << 20, CACHE_LINE = 64 };

static inline void make_caches_cold(void) {
    static volatile uint8_t game_memory[COLD_BYTES];
    for (size_t at = 0; at < COLD_BYTES; at += CACHE_LINE) game_memory[at]++;
}

#endif
