// Plays from what its client draws: it walks into a crate, shoves it a while, picks another, and shoots as it goes.
#ifndef PHYSICS_BOT_HPP
#define PHYSICS_BOT_HPP

#include <random>

#include "scene.hpp"

class Bot {
public:
    explicit Bot(uint64_t seed) : random_(seed) {}

    Input play(const Scene &scene, int64_t now);

private:
    int64_t between(int64_t least, int64_t most) { return least + int64_t(random_() % uint64_t(most - least)); }

    std::mt19937_64 random_;
    size_t target_ = 0;
    int64_t next_target_at_ = 0;
    int64_t next_shot_at_ = 0;
    int64_t next_paint_at_ = 0;
    uint16_t shots_ = 0;
};

#endif
