// A client's two hooks, and the Bullet world that they keep in line with the library's predicted states.
#ifndef PHYSICS_PREDICTION_HPP
#define PHYSICS_PREDICTION_HPP

#include "snapwire.hpp"
#include "world.hpp"

class Prediction {
public:
    // Makes the world hold the step's entities, in the step's states, and other resting crates as obstacles.
    void restore(const snw::Step &step);
    // Runs one server tick. Returns 0, or the library's error.
    int32_t step(const snw::Step &step);

    // The steps that were run again after a correction.
    uint64_t replayed_steps() const { return replayed_steps_; }

private:
    void add_missing(const snw::Step &step);
    void add_obstacles(const snw::World &latest);

    World world_;
    uint64_t replayed_steps_ = 0;
};

#endif
