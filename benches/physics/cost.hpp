// Times the library's share of a client's frame.
#ifndef BENCH_PHYSICS_COST_HPP
#define BENCH_PHYSICS_COST_HPP

#include "feel.hpp"

// Plays a match among 100 crates, in which one client predicts its player and a list of crates, `predicted` in all.
// Prints one JSON object.
void print_cost(Run run, uint32_t predicted);

#endif
