// Plays the example with bots, and judges what each of their clients draws.
#ifndef BENCH_PHYSICS_FEEL_HPP
#define BENCH_PHYSICS_FEEL_HPP

#include "../../examples-c/physics/match.hpp"

struct Run {
    MatchOptions match;
    // Only spawns and their duplicates are counted before this, while the clients join and their clocks settle.
    int64_t warm_up = 2 * SECOND;
    int64_t length;
    int64_t frame;
};

// Plays `seeds` matches, from the run's seed on, and prints one JSON object for all of them.
void print_feel(Run run, uint32_t seeds, double radius);

#endif
